"""Recognition of a deck's blank pages, and layout of the recognized lines as paragraphs."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import median

import numpy as np
from numpy.typing import NDArray
from PIL.Image import Image

from lector_widgets import cache
from lector_widgets.progress import create_progress_bar
from lector_widgets.slides.model import Page, Paragraph
from lector_widgets.slides.ocr import engine
from lector_widgets.slides.ocr.engine import OcrLine
from lector_widgets.slides.pdf.glyphs import Glyphs
from lector_widgets.slides.pdf.lines import find_lines
from lector_widgets.slides.pdf.paragraphs import find_paragraphs
from lector_widgets.slides.text_editing import group_adjacent, is_unspaced
from lector_widgets.slides.text_normalization import correct_katakana, is_ocr_noise

_MIN_CONFIDENCE = 0.85
_MIN_SHORT_CONFIDENCE = 0.95  # stricter, because a texture can be misread as a short line
_MAX_SHORT_LENGTH = 4
_LETTER_WIDTH = 0.5  # ems
_LINE_HEIGHT = 1.2  # in ems, of the detector's line box
_FINE_PRINT_SIZE = 0.02  # as a fraction of the height: 11 points on a typical slide
_MAX_SIZE_RATIO = 1.2
_MERGED_LABELS = re.compile(r"(?:[a-z][A-Z][A-Za-z]*?){3}[A-Za-z]{3}")  # as in a toolbar

_MAX_BLANK_CONTRAST = 16  # in gray levels; an image within this range is blank


def recognize_blank_pages(
    name: str,
    pages: Mapping[int, Page],
    blank: Sequence[int],
    render_page: Callable[[int, int], Image],
    *,
    cached: bool,
) -> dict[int, Page]:
    """Return `pages` with OCR text added to those in `blank`.

    `render_page` takes a page number and the length in pixels of the longer side.
    """
    result = dict(pages)
    with create_progress_bar(len(blank), f"OCR of {name}", "page") as bar:
        for number in blank:
            image, existing = (
                render_page(number, engine.IMAGE_SIDE_PIXELS),
                pages[number].paragraphs,
            )
            recognized = build_paragraphs(recognize_page(image, cached=cached), *image.size)
            # A footer in the text layer keeps its exact text, to be removed as boilerplate.
            added = [p for p in recognized if not any(_is_overlapping(p, q) for q in existing)]
            result[number] = replace(pages[number], paragraphs=added + existing)
            bar.update()
    return result


def recognize_page(image: Image, *, cached: bool) -> list[OcrLine]:
    """Run OCR on `image`. Results are cached by page, for interrupted runs and revised decks."""
    if np.ptp(np.asarray(image.convert("L"))) <= _MAX_BLANK_CONTRAST:
        return []
    entry = cache.get_entry_path(
        "slides", f"OCR {engine.get_installed_version()} {image.size}", image.tobytes()
    )
    if cached and (arrays := cache.load_arrays(entry)):
        return [OcrLine(*row) for row in json.loads(arrays["lines"].tobytes())]
    lines = engine.recognize_lines(image)
    if cached:
        cache.store_arrays(entry, {"lines": np.frombuffer(json.dumps(lines).encode(), np.uint8)})
    return lines


def _is_overlapping(a: Paragraph, b: Paragraph) -> bool:
    return all(a.bounds[i] < b.bounds[i + 2] and b.bounds[i] < a.bounds[i + 2] for i in (0, 1))


class _PositionedLine:
    """An `OcrLine` with an axis-aligned box for each character except spaces."""

    def __init__(self, ocr_line: OcrLine) -> None:
        self.text = ocr_line.text.strip()
        low, high = np.min(ocr_line.corners, 0), np.max(ocr_line.corners, 0)
        self.left, self.top, self.right, self.bottom = map(float, np.r_[low, high])
        axis = int(self.bottom - self.top > 1.5 * (self.right - self.left))
        # Boxes are contiguous, because gaps between estimated boxes would be read as spaces.
        centers = np.sort(np.array(ocr_line.centers)[:, axis])
        edges = np.r_[low[axis], (centers[1:] + centers[:-1]) / 2, high[axis]]
        self.boxes = np.tile(np.r_[low, high], (len(centers), 1))
        self.boxes[:, axis], self.boxes[:, axis + 2] = edges[:-1], edges[1:]
        self.direction = (1 - axis, axis)
        self.origins = self.boxes[:, :2].copy()
        self.origins[:, 1 - axis] = (low + high)[1 - axis] / 2
        # The height depends on ascenders and descenders, and the length on the typeface.
        em_count = sum(1 if is_unspaced(character) else _LETTER_WIDTH for character in self.text)
        self.size = float(np.sqrt((high - low).prod() / em_count / _LINE_HEIGHT))


def build_paragraphs(ocr_lines: list[OcrLine], width: int, height: int) -> list[Paragraph]:
    """Join the reliable `ocr_lines` into paragraphs, by the rules for the lines of a PDF."""
    lines = [_PositionedLine(ocr_line) for ocr_line in ocr_lines if _is_reliable(ocr_line)]
    if not lines:
        return []
    if width > height:
        # Text this small, on a slide with much larger text, is user interface in a screenshot.
        min_size = min(_FINE_PRINT_SIZE * height, max(line.size for line in lines) / 2.5)
        lines = [line for line in lines if line.size > min_size]
    glyphs = _create_glyphs(_sort_by_column(lines))
    paragraphs = find_paragraphs(find_lines(glyphs), glyphs, width, height)
    return [replace(paragraph, text=correct_katakana(paragraph.text)) for paragraph in paragraphs]


def _is_reliable(ocr_line: OcrLine) -> bool:
    length = len("".join(ocr_line.text.split()))
    threshold = _MIN_CONFIDENCE if length > _MAX_SHORT_LENGTH else _MIN_SHORT_CONFIDENCE
    has_positions = len(ocr_line.centers) == length
    has_words = not is_ocr_noise(ocr_line.text) and not _MERGED_LABELS.search(ocr_line.text)
    return has_positions and has_words and ocr_line.confidence >= threshold


def _sort_by_column(lines: list[_PositionedLine]) -> list[_PositionedLine]:
    """Reorder `lines`, which the engine reads across columns, to run down each column."""
    columns: list[list[_PositionedLine]] = []
    for line in lines:
        column = next((c for c in reversed(columns) if _is_directly_below(c[-1], line)), None)
        if column is None:
            columns.append([line])
        else:
            column.append(line)
    return [line for column in columns for line in column]


def _is_directly_below(above: _PositionedLine, line: _PositionedLine) -> bool:
    overlapping = line.left < above.right and above.left < line.right
    return overlapping and -0.6 < (line.top - above.bottom) / line.size < 1


def _quantize_sizes(lines: list[_PositionedLine]) -> list[float]:
    """Return each line's size, equalized among similar lines so that none is taken for a title."""
    sizes = sorted(line.size for line in lines)
    groups = group_adjacent(sizes, lambda group, size: size < _MAX_SIZE_RATIO * median(group))
    medians = {size: median(group) for group in groups for size in group}
    return [medians[line.size] for line in lines]


def _create_glyphs(lines: list[_PositionedLine]) -> Glyphs:
    words = [word for line in lines for word in line.text.split()]
    counts = [len(line.boxes) for line in lines]
    all_false: NDArray[np.bool_] = np.zeros(sum(counts), bool)
    return Glyphs(
        text="".join(words),
        space_before=np.array([index == 0 for word in words for index in range(len(word))]),
        boxes=np.vstack([line.boxes for line in lines]),
        origins=np.vstack([line.origins for line in lines]),
        directions=np.repeat([line.direction for line in lines], counts, axis=0).astype(float),
        sizes=np.repeat(_quantize_sizes(lines), counts),
        colors=all_false.astype(np.int64),
        bold=all_false,
        italic=all_false,
        monospaced=all_false,
        is_ocr=all_false,  # noise is already filtered
        unmapped_count=0,
    )
