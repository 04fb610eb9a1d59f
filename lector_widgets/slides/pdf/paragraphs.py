"""Grouping of lines into paragraphs, with each character's box and style.

A PDF does not distinguish soft wraps from paragraph breaks, so both are inferred from the layout.
"""

import re
from bisect import bisect
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lector_widgets.slides.model import Paragraph, Style, Styles
from lector_widgets.slides.pdf.glyphs import Glyphs
from lector_widgets.slides.pdf.lines import Line
from lector_widgets.slides.text_editing import (
    CONTINUATION_START,
    SENTENCE_END,
    UNFINISHED_END,
    get_line_separator,
    group_adjacent,
    is_unspaced,
)

# Distances are in ems.
_ALIGNMENT_TOLERANCE = 0.35
_MAX_PITCH = 2.05
_TIGHT_PITCH = 1.3
_MIN_PROSE_WIDTH = 10

_CLAUSE = re.compile("[ぁ-ゖ][、，]")
_CODE_STATEMENT = re.compile(
    r"^(?:>>>|[$#%] |//|https?:)|^[a-z_][\w.\[\]]*(?: ?(?:[-+*/:]?=|<-)|\(.*\);?$)|[{}]$",
    re.I | re.A,
)

_HYPHENATED_WORD = re.compile(r"([^\W\d_][\w-]*)[-‐\xad]$")
_WORD = re.compile(r"[\w-]*")
# Words that start a compound far more often than they start a longer word.
_COMPOUND_PREFIXES = {"non", "self", "well", "high", "low", "long", "cross", "real", "two"}
_MIN_COLOR_DIFFERENCE = 60  # in any channel


def find_paragraphs(
    lines: list[Line], glyphs: Glyphs, width: float, height: float
) -> list[Paragraph]:
    """Return the paragraphs of a page that measures `width` × `height` points."""
    if not lines:
        return []
    page_text = " ".join(line.text for line in lines).lower()
    groups = list(_group_paragraph_lines(lines, width))
    contents = [_join_lines(group, page_text) for group in groups]
    # The extra last row is for spaces, whose glyph index is -1.
    boxes = np.vstack([glyphs.boxes / (width, height, width, height), np.full(4, np.nan)])
    boxes = boxes.clip(0, 1).astype(np.float32)
    styles = np.append(_compute_styles(glyphs, [indices for _, indices in contents]), np.uint8(0))
    for line in lines:
        for glyph, style in line.scripts.items():
            if not glyphs.is_ocr[glyph]:  # OCR only estimates sizes and baselines
                styles[glyph] |= style.value
    return [
        Paragraph(text, boxes[indices], styles[indices], group[0].size / height)
        for group, (text, indices) in zip(groups, contents, strict=True)
    ]


def _join_lines(lines: list[Line], page_text: str) -> tuple[str, list[int]]:
    text, indices = lines[0].text, lines[0].glyphs.copy()
    for previous, line in pairwise(lines):
        if match := _HYPHENATED_WORD.search(previous.text.rpartition(" ")[2]):
            if _is_soft_hyphen(match[1], _WORD.findall(line.text)[0], page_text):
                text = text[:-1]
                indices.pop()
        elif get_line_separator(previous.text, line.text):
            text += " "
            indices.append(-1)
        text += line.text
        indices += line.glyphs
    return text, indices


def _is_soft_hyphen(prefix: str, suffix: str, page_text: str) -> bool:
    """Return whether the hyphen between `prefix` and `suffix` only wraps a word, not a compound."""
    if (prefix + suffix).lower() in page_text:
        return True
    is_compound = "-" in prefix + suffix or f"{prefix}-{suffix}".lower() in page_text
    is_fragment = len(prefix) > 1 and prefix.lower() not in _COMPOUND_PREFIXES
    return suffix[:1].islower() and is_fragment and not is_compound


def _compute_styles(glyphs: Glyphs, paragraphs: list[list[int]]) -> Styles:
    """Flag code, and emphasis relative to the most common style of the paragraph or page."""
    keys = glyphs.colors << 2 | glyphs.bold << 1 | glyphs.italic
    key_list = keys.tolist()
    counts = Counter(keys[~glyphs.monospaced].tolist())
    base_keys = keys.copy()
    for indices in paragraphs:
        glyph_ids = [index for index in indices if index >= 0]
        used = {key_list[index] for index in glyph_ids}
        # A paragraph in a single style, such as a heading, is compared with the page.
        candidates = used if len(used) > 1 else counts or used
        base_keys[glyph_ids] = max(sorted(candidates), key=counts.__getitem__)
    adds_weight_or_slant = keys & ~base_keys & 3 > 0
    is_recolored = np.abs(_unpack_rgb(keys) - _unpack_rgb(base_keys)).max(1) > _MIN_COLOR_DIFFERENCE
    # Colors in code are syntax highlighting.
    emphasis = adds_weight_or_slant | (is_recolored & ~glyphs.monospaced)
    styles: Styles = (emphasis * Style.EMPHASIS + glyphs.monospaced * Style.CODE).astype(np.uint8)
    return styles


def _unpack_rgb(style_keys: NDArray[np.int64]) -> NDArray[np.int64]:
    return np.stack([style_keys >> shift & 255 for shift in (2, 10, 18)], axis=1)


class _BlockMetrics(NamedTuple):
    """The measurements of a block of lines, which approximate its original text box."""

    ends: list[float]
    max_width: float
    pitch: float  # the minimum line pitch; a larger one is spacing between paragraphs
    page_width: float


def _group_paragraph_lines(lines: list[Line], page_width: float) -> Iterator[list[Line]]:
    """Yield the lines of each paragraph."""
    for block in group_adjacent(lines, lambda block, line: _is_below(block[-1], line)):
        metrics = _BlockMetrics(
            ends=sorted(line.end for line in block),
            max_width=max(line.end - line.indent for line in block),
            pitch=min((_compute_pitch(a, b) for a, b in pairwise(block)), default=0),
            page_width=page_width,
        )
        yield from group_adjacent(block, partial(_is_soft_wrap, metrics=metrics))


def _is_below(previous: Line, line: Line) -> bool:
    """Return whether `line` is directly below `previous`, with the same size and direction."""
    (previous_x, previous_y), (x, y) = previous.direction, line.direction
    return (
        abs(previous_x - x) + abs(previous_y - y) < 0.05
        and abs(previous.size - line.size) < 0.11 * line.size
        and 0.75 < _compute_pitch(previous, line) < 3
        and line.start < previous.end
        and previous.start < line.end
    )


def _compute_pitch(previous: Line, line: Line) -> float:
    return (line.baseline - previous.baseline) / line.size


def _is_soft_wrap(paragraph: list[Line], line: Line, metrics: _BlockMetrics) -> bool:
    """Return whether `line` continues `paragraph`."""
    previous, em = paragraph[-1], line.size
    pitch = _compute_pitch(previous, line)
    is_unfinished = bool(UNFINISHED_END.search(previous.text))
    if line.has_marker or pitch > _MAX_PITCH or SENTENCE_END.search(previous.text):
        return False
    is_statement = _CODE_STATEMENT.search(line.text) and not is_unfinished
    if is_statement or (previous.is_code and line.is_code):
        return False

    tolerance, offset = _ALIGNMENT_TOLERANCE * em, previous.start - line.start
    is_flush = abs(previous.indent - line.start) < tolerance
    is_ragged = abs(offset) > 0.05 * em and not (is_flush and previous.has_marker)
    is_centered = (
        is_ragged and abs(previous.start + previous.end - line.start - line.end) < tolerance
    )
    # After a typed bullet or a first-line indent, the next line starts further left.
    is_outdented = len(paragraph) == 1 and -_ALIGNMENT_TOLERANCE < offset / em < 2.2
    is_right_aligned = is_ragged and abs(previous.end - line.end) < 0.1 * em
    if not (is_flush or is_centered or is_outdented or is_right_aligned):
        return False

    width = previous.end - previous.indent
    is_left_aligned = not (is_centered or is_right_aligned)
    free_width = metrics.ends[-1] - previous.end if is_left_aligned else metrics.max_width - width
    is_japanese = is_unspaced(previous.text[-1]) or is_unspaced(line.text[0])
    # Line-breaking rules for punctuation can move two more characters to the next line.
    is_full = free_width < line.first_word_width + (2.2 if is_japanese else 0.6) * em
    is_long = width > _MIN_PROSE_WIDTH * em
    is_hanging = paragraph[0].has_marker and is_flush
    has_gap = pitch > metrics.pitch + 0.15
    if has_gap and not (is_full and is_long and pitch < metrics.pitch + 0.4):
        return False
    if is_unfinished:
        return is_full or is_hanging or is_long
    if previous.style_key and line.style_key and previous.style_key != line.style_key:
        return False
    if is_japanese:
        at_margin = is_long and _ends_at_margin(previous, metrics)
        # A heading has no clauses, so this is a sentence that the next line completes.
        completes = is_long and _CLAUSE.search(previous.text) and "。" in line.text
        continues = bool(completes or CONTINUATION_START.match(line.text))
        return is_full and (is_hanging or at_margin or continues)
    if is_centered and not is_long and len(metrics.ends) <= 3 and pitch < _TIGHT_PITCH:
        return True  # a label in a shape
    if line.text[0].islower():
        is_sentence = not paragraph[0].text[0].islower() and (is_full or is_long or is_centered)
        return is_hanging or (is_full and is_long) or is_sentence
    overflows = previous.end + line.first_word_width > 0.88 * metrics.page_width
    return is_full and not has_gap and (is_hanging or (is_long and overflows))


def _ends_at_margin(line: Line, metrics: _BlockMetrics) -> bool:
    """Return whether `line` ends with another or near the page edge, as wrapped Japanese does."""
    ends, tolerance = metrics.ends, 1.1 * line.size
    aligned_count = bisect(ends, line.end + tolerance) - bisect(ends, line.end - tolerance)
    return aligned_count > 1 or line.end > 0.8 * metrics.page_width
