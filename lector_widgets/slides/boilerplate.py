"""Detection and removal of boilerplate: headers, footers, page numbers and navigation bars.

`drop_repeated_lines` uses only the text, so it also applies to decks without positions.
`drop_margin_boilerplate` uses the position of each paragraph on the page.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise

from lector_widgets.slides.model import Page, Paragraph
from lector_widgets.slides.text_editing import LETTER, group_adjacent, replace_matches
from lector_widgets.slides.text_normalization import normalize_paragraph

PAGE_NUMBER = re.compile(
    r"(?:(?:p\.?|page|slide|no\.|#|ページ|スライド) ?|[-–(<\[] ?|\d{1,2} ?[-–] ?)?(\d{1,4})"
    r"(?: ?(?:/|of) ?\d{0,4})?(?: ?(?:[-–)>\]]|ページ|頁))?",
    re.I,
)
_TWO_LETTERS = re.compile(r"[^\W\d_]{2}")
# Wingdings maps these letters to bullet glyphs, and text extractors return the letters.
_LETTER_BULLET = re.compile(r"^[lnqpuvw](?: (?![=<>≤≥≠∈∧∨→↔≡⊕×]|[-−+*/|] )|$)")
_BULLETED_SENTENCE = re.compile(r"[lnqpuvw] (?:[A-Z][a-z]|[ぁ-\u9fff]{2})")
_OUTER_NUMBER = re.compile(r"^\d+ | \d+(?: ?/ ?\d+)?$")
_MAX_SHORT_LINE_LENGTH = 16
_END_LINE_COUNT = 2  # lines from either end of a body
_MIN_LIST_LINES = 3
_MIN_RECURRENCES = 3
_NUMBER = re.compile(r"\d+")  # a page number or date may vary within a footer

# Positions are fractions of the page.
_MARGIN_WIDTH = 0.13
_EDGE_WIDTH = 0.08
_POSITION_TOLERANCE = 0.012

Bodies = dict[int, list[Paragraph]]
SlideParagraph = tuple[int, Paragraph]  # with its slide index, which overlays share


def drop_repeated_lines(titles: Mapping[int, str], bodies: Bodies) -> Bodies:
    """Return `bodies` without the lines that start or end most slides of the deck."""
    while True:
        bodies = _remove_letter_bullets(bodies)
        dropped = _find_page_numbers(bodies) | _find_footers(titles, bodies)
        if not dropped:
            return bodies
        bodies = {page: [p for p in body if p not in dropped] for page, body in bodies.items()}


def mask_recurring_bodies(bodies: Sequence[str], counted: Sequence[bool]) -> list[bool]:
    """Return `counted`, with False for each repeat of a multi-line body such as an agenda.

    `counted` is the mask of the slides that contribute to a deck's statistics.
    """
    indices: defaultdict[str, list[int]] = defaultdict(list)
    for index, body in enumerate(bodies):
        if counted[index] and "\n" in body:
            indices[body].append(index)
    repeats = {i for group in indices.values() if len(group) >= _MIN_RECURRENCES for i in group[1:]}
    return [is_counted and index not in repeats for index, is_counted in enumerate(counted)]


def _assign_slide_indices(pages: Sequence[Sequence[str]]) -> list[int]:
    """Return a slide index for each page. Overlays, which build up one slide, share an index."""
    indices: list[int] = []
    previous_lines: set[str] = set()
    for texts in pages:
        lines = {text for text in texts if text and not PAGE_NUMBER.fullmatch(text)}
        shared_length = sum(map(len, lines & previous_lines))
        # Footers alone make pages similar, so an overlay must contain over 90% of the last page.
        is_superset = shared_length > 0.9 * sum(map(len, previous_lines))
        is_overlay = is_superset and bool(texts) and len(previous_lines) > 1
        indices.append(indices[-1] + (not is_overlay) if indices else 0)
        previous_lines = lines
    return indices


def _get_end_lines(body: list[Paragraph]) -> list[Paragraph]:
    return body[:_END_LINE_COUNT] + body[_END_LINE_COUNT:][-_END_LINE_COUNT:]


def _find_page_numbers(bodies: Bodies) -> set[Paragraph]:
    """Return the numbers at a constant offset from the page, mostly at either end of a body."""
    by_offset: defaultdict[int, dict[int, Paragraph]] = defaultdict(dict)
    end_pages: defaultdict[int, set[int]] = defaultdict(set)
    for page, body in bodies.items():
        end_lines = _get_end_lines(body)
        for paragraph in body + end_lines:
            if match := PAGE_NUMBER.fullmatch(paragraph.text):
                offset = int(match[1]) - page
                by_offset[offset][page] = paragraph
                if paragraph in end_lines:
                    end_pages[offset].add(page)
    # Hidden slides shift the count, so one deck can have several offsets.
    offsets = [offset for offset, pages in end_pages.items() if len(pages) >= 3]
    if sum(len(end_pages[offset]) for offset in offsets) < 0.3 * len(bodies):
        return set()
    return {paragraph for offset in offsets for paragraph in by_offset[offset].values()}


def _find_footers(titles: Mapping[int, str], bodies: Bodies) -> set[Paragraph]:
    indices = _assign_slide_indices([[titles[n], *(p.text for p in bodies[n])] for n in bodies])
    # Pages with the same title often share a line, so they also count once.
    slide_keys = {page: titles[page] or index for page, index in zip(bodies, indices, strict=True)}
    line_keys = {p: _strip_page_number(p.text) for body in bodies.values() for p in body}
    counts = Counter(line_keys.values())
    slides_by_line: defaultdict[str, set[str | int]] = defaultdict(set)
    end_counts: Counter[str] = Counter()
    for page, body in bodies.items():
        for paragraph in body:
            slides_by_line[line_keys[paragraph]].add(slide_keys[page])
        end_lines = _get_end_lines(body)
        end_counts.update({line_keys[p] for p in end_lines if _TWO_LETTERS.search(p.text)})
    min_count = max(4, 0.5 * len(set(slide_keys.values())))
    repeated = {text for text, keys in slides_by_line.items() if len(keys) >= min_count}
    # A short line may label a recurring diagram, unless it is almost always at an end.
    footers = set()
    for text in repeated:
        is_long = len(text) > _MAX_SHORT_LINE_LENGTH
        if end_counts[text] > (0.5 * len(slides_by_line[text]) if is_long else 0.9 * counts[text]):
            footers.add(text)
    # If the slides contain nothing but the repeated lines, those lines are content.
    lines = {page: {line_keys[p] for p in body} for page, body in bodies.items() if body}
    if sum(not page_lines <= repeated for page_lines in lines.values()) < 2:
        return set()
    footers -= _find_agenda_lines(lines, repeated)
    # Slides copied from another year's deck have a slightly different footer.
    footers |= {text for text in end_counts if any(_is_similar(text, footer) for footer in footers)}
    return {paragraph for paragraph, text in line_keys.items() if text in footers}


def _find_agenda_lines(lines: Mapping[int, set[str]], repeated: set[str]) -> set[str]:
    """Return the `repeated` lines that form whole slides, whereas a footer accompanies content."""
    content_pages = {page for page in lines if not lines[page] <= repeated}
    by_pages: defaultdict[frozenset[int], list[str]] = defaultdict(list)
    for text in repeated:
        by_pages[frozenset(page for page in lines if text in lines[page])].append(text)
    agenda: set[str] = set()
    for pages, texts in by_pages.items():
        avoids_content = 3 * len(pages & content_pages) < len(content_pages)
        is_list = len(texts) >= _MIN_LIST_LINES and len(pages) < 0.75 * len(lines)
        if avoids_content or is_list:
            agenda.update(texts)
    return agenda


def _is_similar(text: str, footer: str) -> bool:
    words, footer_words = set(text.split()), set(footer.split())
    return len(footer_words) > 4 and len(words & footer_words) > 0.7 * len(words | footer_words)


def _strip_page_number(text: str) -> str:
    """Remove a leading or trailing number, except from a short line such as "Step 1"."""
    return _OUTER_NUMBER.sub("", text) if len(text) > _MAX_SHORT_LINE_LENGTH else text


def _remove_letter_bullets(bodies: Bodies) -> Bodies:
    texts = (paragraph.text for body in bodies.values() for paragraph in body)
    counts = Counter(text[0] for text in texts if _BULLETED_SENTENCE.match(text))
    letters = {letter for letter, count in counts.items() if count >= 3}
    if not letters:
        return bodies

    def remove_bullet(paragraph: Paragraph) -> Paragraph:
        if paragraph.text[0] not in letters:
            return paragraph
        return normalize_paragraph(replace_matches(paragraph, _LETTER_BULLET, ""))

    return {page: [p for p in map(remove_bullet, body) if p.text] for page, body in bodies.items()}


def drop_margin_boilerplate(pages: Sequence[Page]) -> list[Page]:
    """Return `pages` without the text that their template repeats in the margins."""
    indices = _assign_slide_indices([[p.text for p in page.paragraphs] for page in pages])
    slide_count = len(set(indices))
    marginal: list[SlideParagraph] = []
    headings: set[Paragraph] = set()
    for slide, page in zip(indices, pages, strict=True):
        marginal += [(slide, p) for p in _find_margin_paragraphs(page)]
        headings.update(_find_headings(page))

    by_text: defaultdict[str, list[SlideParagraph]] = defaultdict(list)
    for slide, paragraph in marginal:
        by_text[_NUMBER.sub("0", paragraph.text)].append((slide, paragraph))
    dropped: set[Paragraph] = set()
    repeated: set[Paragraph] = set()
    min_count = max(min(slide_count, 3), 2, 0.4 * slide_count)
    for row in (row for items in by_text.values() for row in _cluster_by_position(items, 1)):
        for group in _cluster_by_position(row, 0):
            count = len({slide for slide, _ in group})
            paragraphs = [paragraph for _, paragraph in group]
            # A title may repeat. A running header is the largest text only on untitled pages.
            if 2 * len(headings.intersection(paragraphs)) > len(paragraphs):
                continue
            if count > 1:
                repeated.update(paragraphs)
            if count >= min_count or _is_page_numbering(paragraphs, slide_count):
                dropped.update(paragraphs)

    # A running header (section) or footer (author) may repeat on only a range of pages.
    at_edge = [item for item in marginal if _get_edge_distance(item[1]) < _EDGE_WIDTH]
    for row in _cluster_by_position(at_edge, 1):
        remaining = [(slide, p) for slide, p in row if p not in dropped and p not in headings]
        repeating_slides = {slide for slide, p in remaining if p in repeated}
        if len(repeating_slides) >= max(4, 0.45 * slide_count):
            dropped.update(p for _, p in remaining)
        elif len({slide for slide, p in row if p in dropped}) >= 0.4 * slide_count:
            dropped.update(p for _, p in remaining if p in repeated)

    dropped.update(p for page in pages for p in page.paragraphs if p.role == "footer")
    return [
        replace(page, paragraphs=[p for p in page.paragraphs if p not in dropped]) for page in pages
    ]


def _find_margin_paragraphs(page: Page) -> list[Paragraph]:
    """Return the paragraphs in a margin, except items of a list that extends from the body."""
    marginal = dict.fromkeys(filter(_is_marginal, page.paragraphs))
    items = [pair for pair in pairwise(page.paragraphs) if _are_list_neighbors(*pair)]
    for neighbor, item in (*items, *(pair[::-1] for pair in reversed(items))):
        if neighbor not in marginal:
            marginal.pop(item, None)
    return list(marginal)


def _are_list_neighbors(upper: Paragraph, lower: Paragraph) -> bool:
    return (
        abs(upper.size - lower.size) < 0.02 * upper.size
        and not (upper.role or lower.role)
        and abs(upper.bounds[0] - lower.bounds[0]) < 0.003
        and -0.5 * upper.size < lower.bounds[1] - upper.bounds[3] < upper.size
    )


def _is_marginal(paragraph: Paragraph) -> bool:
    left, _, right, _ = paragraph.bounds
    in_sidebar = (right < _MARGIN_WIDTH or left > 1 - _MARGIN_WIDTH) and paragraph.size < 0.03
    return not paragraph.role and (_get_edge_distance(paragraph) < _MARGIN_WIDTH or in_sidebar)


def _find_headings(page: Page) -> list[Paragraph]:
    """Return the paragraphs in the top quarter of `page` that are large enough to be a title."""
    candidates = [p for p in page.paragraphs if p.bounds[1] < 0.25 and LETTER.search(p.text)]
    min_size = max([0.032, *(0.85 * paragraph.size for paragraph in candidates)])
    return [paragraph for paragraph in candidates if paragraph.size >= min_size]


def _is_page_numbering(paragraphs: list[Paragraph], slide_count: int) -> bool:
    """Return whether `paragraphs` are ascending page numbers, even if most pages have none."""
    matches = [PAGE_NUMBER.fullmatch(paragraph.text) for paragraph in paragraphs]
    numbers = [int(match[1]) for match in matches if match]
    return len(set(numbers)) >= min(3, slide_count) and numbers == sorted(numbers)


def _get_center(paragraph: Paragraph, axis: int) -> float:
    return (paragraph.bounds[axis] + paragraph.bounds[axis + 2]) / 2


def _get_edge_distance(paragraph: Paragraph) -> float:
    """Return the distance from the center of `paragraph` to the top or bottom of the page."""
    return 0.5 - abs(_get_center(paragraph, 1) - 0.5)


def _cluster_by_position(items: list[SlideParagraph], axis: int) -> list[list[SlideParagraph]]:
    """Group `items` by their centers along `axis` (0 is x, 1 is y), each group in slide order."""
    # A longer number widens a footer, which shifts its center horizontally.
    tolerance = _POSITION_TOLERANCE if axis else 3 * _POSITION_TOLERANCE
    centers = {item: _get_center(item[1], axis) for item in items}
    ordered = sorted(items, key=centers.__getitem__)
    groups = group_adjacent(ordered, lambda run, item: centers[item] - centers[run[0]] < tolerance)
    return [sorted(group, key=lambda item: item[0]) for group in groups]
