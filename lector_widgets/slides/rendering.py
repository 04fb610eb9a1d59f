"""Rendering of a slide of any format to a `Picture`, with a box for each character."""

import functools
import math
import re
import warnings
from bisect import bisect_left
from collections.abc import Callable, Iterator
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import numpy as np

from lector_widgets.errors import InputError, InputWarning
from lector_widgets.slides import libreoffice, limits, svg
from lector_widgets.slides.model import Boxes, Deck, Page, Paragraph, Picture, Slide, Style
from lector_widgets.slides.source import Source, open_source
from lector_widgets.slides.svg import Matrix
from lector_widgets.slides.text_editing import join_paragraphs
from lector_widgets.slides.text_layout import Block, Font, Layout, Run, compute_layout
from lector_widgets.slides.text_normalization import normalize_paragraph
from lector_widgets.validation import validate_page

# The page of a plain text slide, in points.
_WIDTH, _HEIGHT, _MARGIN = 960, 540, 56
_COLUMN_WIDTH = _WIDTH - 2 * _MARGIN
_BODY_COLOR, _TITLE_COLOR, _ACCENT_COLOR, _NUMBER_COLOR = "#24292f", "#14304f", "#2f6fb3", "#8c959f"

BlockFactory = Callable[[Slide, float], list[Block]]  # takes a slide and a font size

_CONSUMED = "\0"  # replaces the characters that are already matched
_MIN_DISTINCTIVE_LENGTH = 6  # a shorter match is accepted only near its expected position
_MAX_MATCH_DISTANCE = 0.15  # as a fraction of the page
_MAX_CHARACTER_DISTANCE = 2.5  # in character sizes: more than a space, less than a line break


def render_slide(deck: Deck, page: int, width: int = 1280, wait: bool = True) -> Picture:
    """Render one `page` of `deck`, `width` pixels wide.

    A PowerPoint slide is rendered by LibreOffice if it is installed, and otherwise as SVG from its
    shapes. With `wait=False`, LibreOffice runs in the background and the SVG is returned
    immediately with `final=False`. Slides without a page image are rendered as plain text.

    Raises:
        InputError: If `page` does not exist, or the file was changed or removed since it was read.
    """
    validate_page(deck.material, page, [slide.page for slide in deck.slides])
    slide = next(slide for slide in deck.slides if slide.page == page)
    limits.validate_image_size(deck.material, page, width, round(width / slide.aspect))
    if page in deck.images:
        with open_source(deck, deck.images[page], deck.image_digests[page]) as source:
            return _render_image_file(source.path, slide, width)
    if deck.images or deck.path is None or deck.path.suffix.lower() not in (".pdf", ".pptx"):
        return _render_text_slide(slide, width)
    with open_source(deck, deck.path, deck.digest) as source:
        if deck.path.suffix.lower() == ".pdf":
            return _render_pdf_page(source.path, slide, width, slide.boxes)
        return _render_powerpoint(source, slide, width, wait)


def _render_image_file(path: Path, slide: Slide, width: int) -> Picture:
    from lector_widgets.slides.images import files

    image = files.load_image(path, max(width, round(width / slide.aspect)))
    return Picture(*files.encode_jpeg(image), slide.aspect, slide.boxes)


def _render_powerpoint(source: Source, slide: Slide, width: int, wait: bool) -> Picture:
    executable = libreoffice.find_executable()
    if executable and not source.pdf_path.exists():
        conversion = libreoffice.CONVERSION_QUEUE.submit(source, executable)
        if not wait and not conversion.done():
            return _render_shapes(source, slide, width, final=False)
        if error := conversion.exception():
            _warn_conversion_failed(source, str(error))
    if executable and source.pdf_path.exists():
        try:
            boxes = _align_with_pdf(source.pdf_path, slide)
            return _render_pdf_page(source.pdf_path, slide, width, boxes)
        except InputError:  # a corrupt cache entry, which the next request recreates
            source.pdf_path.unlink(missing_ok=True)
    return _render_shapes(source, slide, width, final=True)


def _render_pdf_page(path: Path, slide: Slide, width: int, boxes: Boxes) -> Picture:
    from lector_widgets.slides import pdf

    return Picture(*pdf.render_jpeg(path, slide.page, width), slide.aspect, boxes)


@functools.lru_cache(maxsize=512)
def _align_with_pdf(pdf_path: Path, slide: Slide) -> Boxes:
    from lector_widgets.slides import pdf

    return align_boxes(slide, pdf.read_pages(pdf_path, [slide.page])[0])


def _render_shapes(source: Source, slide: Slide, width: int, *, final: bool) -> Picture:
    from lector_widgets.slides.powerpoint.rendering import render_svg

    # The text layout is the one that produced `slide.boxes`, so they need no alignment.
    data = render_svg(source.path, source, slide.page, width)
    return Picture(data, svg.MIME_TYPE, slide.aspect, slide.boxes, final)


@functools.cache
def _warn_conversion_failed(source: Source, cause: str) -> None:
    """Warn once for each `source` and `cause`."""
    warnings.warn(
        f"LibreOffice could not convert {source.path.name} ({cause}), so its slides are drawn "
        "from their shapes. For exact pictures, export the deck as PDF.",
        InputWarning,
        stacklevel=4,
    )


def _render_text_slide(slide: Slide, width: int) -> Picture:
    """Render the title and body of `slide` on a 16:9 page, at the largest size that fits."""
    if slide.is_prose and slide.body.strip():
        title = _fit_layout(_create_title_blocks, slide, 24, height=58)
        title_top = 24.0
        body_top = title_top + title.height + 28 if slide.title else 44
    elif slide.body.strip():
        title = _fit_layout(_create_title_blocks, slide, 34, height=88)
        title_top = 36 + (56 - min(title.height, 56)) / 2
        body_top = title_top + title.height + 38 if slide.title else _MARGIN
    else:
        title = _fit_layout(_create_title_blocks, slide, 46, height=300)
        title_top, body_top = (_HEIGHT - title.height) / 2 - 12, _MARGIN
    create_blocks, size = (
        (_create_prose_blocks, 19) if slide.is_prose else (_create_body_blocks, 24)
    )
    body = _fit_layout(create_blocks, slide, size, height=_HEIGHT - 44 - body_top)

    parts = [svg.format_element("rect", width=_WIDTH, height=_HEIGHT, fill="#ffffff")]
    if slide.title:
        y = title_top + title.height + 10
        rule = svg.format_element("rect", x=_MARGIN, y=y, width=72, height=4, fill=_ACCENT_COLOR)
        parts.append(rule)
    number_block = Block([Run(str(slide.page), Font(12, _NUMBER_COLOR))], align=1)
    layouts = [(title, title_top), (body, body_top)]
    for layout, top in (*layouts, (compute_layout([number_block], _COLUMN_WIDTH), _HEIGHT - 32)):
        parts.append(svg.render_text(layout, Matrix().translate(_MARGIN, top)))

    to_page = Matrix().scale(1 / _WIDTH, 1 / _HEIGHT)
    boxes = np.full((len(slide.text), 4), np.nan, dtype=np.float32)
    boxes[[character != "\n" for character in slide.text]] = np.concatenate(
        [to_page.translate(_MARGIN, y).transform_boxes(text.compute_boxes()) for text, y in layouts]
    ).clip(0, 1)
    data = svg.render_document(parts, (_WIDTH, _HEIGHT), width)
    return Picture(data, svg.MIME_TYPE, _WIDTH / _HEIGHT, boxes)


def _fit_layout(create_blocks: BlockFactory, slide: Slide, size: float, height: float) -> Layout:
    while (layout := compute_layout(create_blocks(slide, size), _COLUMN_WIDTH)).height > height:
        # The height of wrapped text is proportional to the square of the font size.
        size *= min(math.sqrt(height / layout.height), 0.95)
    return layout


def _create_title_blocks(slide: Slide, size: float) -> list[Block]:
    font = Font(size, _TITLE_COLOR, bold=True)
    return [Block([Run(line, font)]) for line in slide.title.split("\n")]


def _create_body_blocks(slide: Slide, size: float) -> list[Block]:
    lines = slide.body.split("\n")
    bullet = Run("•", Font(size, _ACCENT_COLOR)) if len(lines) > 1 else None
    margin = size if bullet else 0
    blocks, start = [], len(slide.title) + 1
    for line in lines:
        if (slide.styles[start : start + len(line)] & Style.CODE).all():
            block = Block([Run(line, Font(0.85 * size, _BODY_COLOR, "monospace"))], margin=margin)
        else:
            runs = [Run(line, Font(size, _BODY_COLOR))]
            block = Block(runs, 0, margin, -margin, bullet, spacing=1.1, space_before=0.45 * size)
        blocks.append(block)
        start += len(line) + 1
    return blocks


def _create_prose_blocks(slide: Slide, size: float) -> list[Block]:
    """Return paragraphs without bullets, with emphasis in bold and code in a monospaced font."""
    blocks, start = [], len(slide.title) + 1
    for line in slide.body.split("\n") if slide.body else []:
        styles = slide.styles[start : start + len(line)]
        runs = []
        for style, group in groupby(zip(line, styles.tolist(), strict=True), itemgetter(1)):
            font = Font(size, _BODY_COLOR, bold=bool(style & Style.EMPHASIS))
            font = Font(0.9 * size, _BODY_COLOR, "monospace") if style & Style.CODE else font
            runs.append(Run("".join(character for character, _ in group), font))
        is_code = (styles & Style.CODE).all()
        blocks.append(Block(runs, spacing=1.1, space_before=0 if is_code else 0.45 * size))
        start += len(line) + 1
    return blocks


def align_boxes(slide: Slide, page: Page) -> Boxes:
    """Return the box on `page` of each character of `slide.text`, in any reading order.

    A character that `page` lacks, as in an equation rendered as an image, keeps its box in `slide`.
    """
    rendered = join_paragraphs(list(map(normalize_paragraph, page.paragraphs)), lambda *_: "")
    text, matcher = slide.text, _TextMatcher(rendered)
    boxes = slide.boxes.copy()
    lines = [("".join(text[index] for index in line), line) for line in _iter_line_indices(text)]
    # Match complete lines first, and long before short, so that a fragment or a label does not
    # consume words that belong to a sentence.
    for query, line in sorted(lines, key=lambda pair: (pair[0] not in matcher, -len(pair[0]))):
        offset = 0
        while offset < len(line):
            matched = matcher.consume_prefix(query[offset:], slide.boxes[line[offset]])
            boxes[line[offset : offset + len(matched)]] = matched
            offset += max(len(matched), 1)
    _fill_space_boxes(text, boxes)
    return boxes


class _TextMatcher:
    """Matches substrings against a paragraph without spaces, using each character at most once."""

    def __init__(self, paragraph: Paragraph) -> None:
        self._text = "".join(paragraph.text.split())
        self._boxes = paragraph.boxes[[i for i, c in enumerate(paragraph.text) if not c.isspace()]]

    def __contains__(self, query: str) -> bool:
        return query in self._text

    def consume_prefix(self, query: str, expected_box: Boxes) -> Boxes:
        """Consume the longest prefix of `query` nearest to `expected_box`, and return its boxes."""
        lengths = range(1, len(query) + 1)
        length = bisect_left(lengths, True, key=lambda n: query[:n] not in self)
        while length:
            starts = list(self._find_occurrences(query[:length]))
            distances = np.nan_to_num(np.abs(self._boxes[starts] - expected_box).max(axis=1), nan=1)
            if length >= _MIN_DISTINCTIVE_LENGTH or distances.min() < _MAX_MATCH_DISTANCE:
                start = starts[distances.argmin()]
                self._text = self._text[:start] + _CONSUMED * length + self._text[start + length :]
                return self._boxes[start : start + length]
            length -= 1
        return self._boxes[:0]

    def _find_occurrences(self, query: str) -> Iterator[int]:
        index = -1
        while (index := self._text.find(query, index + 1)) >= 0:
            yield index


def _iter_line_indices(text: str) -> Iterator[list[int]]:
    """Yield the indices of each line's characters, except spaces, which PDFs do not store."""
    for line in re.finditer(".+", text):
        yield [index for index in range(*line.span()) if not text[index].isspace()]


def _fill_space_boxes(text: str, boxes: Boxes) -> None:
    """Set each space's box to the gap between its neighbors, or to NaN at a line wrap."""
    for space in re.finditer(r"(?<=\S) (?=\S)", text):
        index = space.start()
        _, top, left, bottom = boxes[index - 1].tolist()
        right, next_top, _, next_bottom = boxes[index + 1].tolist()
        is_same_line = left <= right and top < (next_top + next_bottom) / 2 < bottom
        boxes[index] = (left, top, right, bottom) if is_same_line else np.nan


def compute_span_boxes(picture: Picture, start: int, end: int) -> list[list[float]]:
    """Return a box for each horizontal or vertical line of the characters `start:end`."""
    line_boxes: list[list[float]] = []
    previous_center = (math.inf, math.inf)
    for left, top, right, bottom in picture.boxes[start:end].tolist():
        if not (right > left and bottom > top):  # also skips NaN
            continue
        center = ((left + right) / 2 * picture.aspect, (top + bottom) / 2)
        size = max((right - left) * picture.aspect, bottom - top)
        if math.dist(center, previous_center) > _MAX_CHARACTER_DISTANCE * size:
            line_boxes.append([left, top, right, bottom])
        box = line_boxes[-1]
        box[:] = min(box[0], left), min(box[1], top), max(box[2], right), max(box[3], bottom)
        previous_center = center
    return [[round(edge, 4) for edge in box] for box in line_boxes]
