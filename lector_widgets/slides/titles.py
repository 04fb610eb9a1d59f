"""Detection of each slide's title from the size and position of its text."""

import math
import re
from collections.abc import Sequence
from statistics import median

import numpy as np

from lector_widgets.slides.model import Page, Paragraph, Style
from lector_widgets.slides.text_editing import LETTER, UNSPACED, group_adjacent, is_unspaced

# Positions and font sizes are fractions of the page.
_MAX_HEADING_TOP = 0.25
_MAX_FIRST_LINE_TOP = 0.1
_MIN_TITLE_SIZE = 0.032
_SIZE_TOLERANCE = 0.08
_MIN_SIZE_RATIO = 0.72
_LARGER_RATIO = 1.1
_MAX_SPARSE_BLOCKS = 5  # a page with more text blocks may be a diagram
_MAX_TITLE_LENGTH = 160
_NAME = re.compile(rf"[^\W\d_]{{2}}|[A-Z{UNSPACED}]")
_SENTENCE = re.compile(r"。|\w{3}\. [A-Z].* .* .*\.$")

TextBlock = list[Paragraph]  # adjacent paragraphs of one font size


def find_titles(pages: Sequence[Page]) -> list[TextBlock]:
    """Return the paragraphs of each page's title, or an empty list where it is ambiguous."""
    page_blocks = [_group_blocks(page) for page in pages]
    headings = [
        [p for p in page.paragraphs if p.role == "title"] or _find_heading(blocks)
        for page, blocks in zip(pages, page_blocks, strict=True)
    ]
    # In some themes titles are no larger than the body, and only their position identifies them.
    reference = _find_reference_heading(
        [h or _find_top_line(blocks) for h, blocks in zip(headings, page_blocks, strict=True)]
    )
    titles = []
    for blocks, heading in zip(page_blocks, headings, strict=True):
        if heading and heading[0].role == "title":
            titles.append(heading)
        elif reference is None:
            titles.append(heading or _find_display_text(blocks))
        else:
            # Away from the typical position, text much smaller than the titles is a label.
            candidate = heading or _find_display_text(blocks)
            min_size = _MIN_SIZE_RATIO * reference.size
            is_large = candidate and (
                candidate[0].size > min_size or _is_dominant(candidate, blocks)
            )
            titles.append(_find_title_at(blocks, reference) or (candidate if is_large else []))
    median_size = median([title[0].size for title in titles if title] or [0])
    return [
        [] if title and _is_label(title, blocks, median_size) else title
        for title, blocks in zip(titles, page_blocks, strict=True)
    ]


def _find_reference_heading(headings: list[TextBlock]) -> Paragraph | None:
    """Return a heading whose position and size at least 30% of the pages share, or None."""
    candidates = [h[0] for h in headings if h and h[0].size and h[0].bounds[1] < _MAX_HEADING_TOP]
    sample = candidates[:: len(candidates) // 50 + 1]
    votes = {heading: sum(_matches_heading(p, heading) for p in candidates) for heading in sample}
    best = max(votes, key=votes.__getitem__, default=None)
    return best if best and votes[best] >= max(2, 0.3 * len(headings)) else None


def _matches_heading(paragraph: Paragraph, heading: Paragraph) -> bool:
    return _is_same_size(heading.size, paragraph.size) and _has_same_position(paragraph, heading)


def _has_same_position(paragraph: Paragraph, reference: Paragraph) -> bool:
    is_same_row = abs(paragraph.bounds[1] - reference.bounds[1]) < 0.8 * reference.size
    return is_same_row and _compute_misalignment(paragraph, reference) < 0.025


def _compute_misalignment(first: Paragraph, second: Paragraph) -> float:
    """Return the least horizontal distance between the left edges, right edges or centers."""
    left, right = first.bounds[0] - second.bounds[0], first.bounds[2] - second.bounds[2]
    return min(abs(left), abs(right), abs(left + right) / 2)


def _find_title_at(blocks: list[TextBlock], reference: Paragraph) -> TextBlock:
    """Return the block at the position of `reference`, which may have been shrunk to fit."""
    for block in blocks:
        first = block[0]
        if not _has_same_position(first, reference):
            continue
        if _is_same_size(first.size, reference.size):
            return next((part for part in (block, block[:1]) if _is_title_candidate(part)), [])
        other_blocks = [other for other in blocks if other is not block]
        is_largest = not other_blocks or first.size > _compute_body_size(other_blocks)
        if block is blocks[0] and is_largest and first.size > 0.55 * reference.size:
            return block if _is_title_candidate(block) else []
    return []


def _is_label(title: TextBlock, blocks: list[TextBlock], median_size: float) -> bool:
    """Return whether `title`, if far below `median_size`, is a symbol or a diagram label."""
    if title[0].role or title[0].size >= _MIN_SIZE_RATIO * median_size:
        return False
    is_symbol = not any(_NAME.search(paragraph.text) for paragraph in title)
    return is_symbol or (len(blocks) > _MAX_SPARSE_BLOCKS and title[0].size < 0.55 * median_size)


def _is_dominant(block: TextBlock, blocks: list[TextBlock]) -> bool:
    """Return whether `block` is the page's first, and over 1.5 times the size of all others."""
    other_sizes = [other[0].size for other in blocks[1:]]
    return block is blocks[0] and bool(other_sizes) and block[0].size > 1.5 * max(other_sizes)


def _find_top_line(blocks: list[TextBlock]) -> TextBlock:
    """Return the first block if it is short and alone at the very top of the page."""
    is_at_top = blocks and blocks[0][0].bounds[1] <= _MAX_FIRST_LINE_TOP
    if not is_at_top or not _is_title_candidate(blocks[0]):
        return []
    is_alone = len(blocks) == 1 or blocks[1][0].bounds[1] > blocks[0][-1].bounds[3]
    min_size = max(_MIN_TITLE_SIZE, 0.85 * _compute_body_size(blocks[1:]) if blocks[1:] else 0)
    return blocks[0] if is_alone and blocks[0][0].size > min_size else []


def _group_blocks(page: Page) -> list[TextBlock]:
    """Group adjacent paragraphs of one size. Return the groups that have letters, top first."""
    positioned = [p for p in page.paragraphs if p.size and not math.isnan(p.bounds[0])]
    blocks = group_adjacent(positioned, lambda run, p: _is_continuation(run[-1], p, page.aspect))
    text_blocks = [block for block in blocks if any(LETTER.search(p.text) for p in block)]
    return sorted(text_blocks, key=lambda block: block[0].bounds[1])


def _is_continuation(first: Paragraph, second: Paragraph, aspect: float) -> bool:
    if not _is_same_size(first.size, second.size) or _is_code(first) != _is_code(second):
        return False
    a, b, em = first.bounds, second.bounds, first.size
    is_below = b[1] > a[1] + 0.5 * em and b[1] - a[3] < 0.5 * em and b[0] < a[2] and a[0] < b[2]
    is_adjacent = abs(a[3] - b[3]) < 0.3 * em and 0 < (b[0] - a[2]) * aspect < 2.5 * em
    # The lines of a text box share an edge or their center; a body and its title need not.
    return (is_below and _compute_misalignment(first, second) * aspect < 0.6 * em) or is_adjacent


def _find_heading(blocks: list[TextBlock]) -> TextBlock:
    """Return the largest block near the top of the page, if it is larger than the body."""
    top_blocks = [block for block in blocks if block[0].bounds[1] < _MAX_HEADING_TOP]
    candidates = list(filter(_is_title_candidate, top_blocks))
    if not candidates:
        return []
    largest = max(block[0].size for block in candidates)
    best = next(block for block in candidates if _is_same_size(block[0].size, largest))
    other_blocks = [block for block in blocks if block is not best]
    size, top = best[0].size, best[0].bounds[1]
    for first, last in ((block[0], block[-1]) for block in other_blocks):
        is_above = last.bounds[3] < top and first.size > 0.75 * size
        if is_above or (first.bounds[1] < top + size and first.size * _LARGER_RATIO > size):
            return []
    if other_blocks and size < _LARGER_RATIO * _compute_body_size(other_blocks):
        return []
    # On a title slide, a much larger title may be below a small label.
    display = _find_display_text(other_blocks)
    return [] if display and display[0].size > 1.5 * size else best


def _find_display_text(blocks: list[TextBlock]) -> TextBlock:
    """Return the one prominent block of a sparse page, such as a title or section slide."""
    if not 0 < len(blocks) <= 8:
        return []
    best = max(blocks, key=lambda block: block[0].size)
    size, top = best[0].size, best[0].bounds[1]
    other_blocks = [block for block in blocks if block is not best]
    length_above = sum(len(p.text) for block in other_blocks for p in block if p.bounds[1] < top)
    is_largest = all(size > _LARGER_RATIO * block[0].size for block in other_blocks)
    is_prominent = is_largest and size > _MIN_TITLE_SIZE and top < 0.7 and length_above < 80
    return best if is_prominent and _is_title_candidate(best) else []


def _is_title_candidate(block: TextBlock) -> bool:
    text = " ".join(paragraph.text for paragraph in block)
    height = block[-1].bounds[3] - block[0].bounds[1]
    is_listing = len(block) > 1 and _is_code(block[0])
    return (
        (1 if is_unspaced(text[0]) else 2) <= len(text) <= _MAX_TITLE_LENGTH
        and height < 4.4 * block[0].size
        and not is_listing
        and not _SENTENCE.search(text)
    )


def _is_code(paragraph: Paragraph) -> bool:
    return 2 * int(np.count_nonzero(paragraph.styles & Style.CODE)) > len(paragraph.text)


def _compute_body_size(blocks: list[TextBlock]) -> float:
    return median(p.size for block in blocks for p in block for _ in range(len(p.text) // 4 + 1))


def _is_same_size(first: float, second: float) -> bool:
    return abs(first - second) <= _SIZE_TOLERANCE * max(first, second)
