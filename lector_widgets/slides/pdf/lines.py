"""Grouping of glyphs into lines, with their spaces, list markers and superscripts.

A line ends where the text leaves its baseline or has a wide gap.
"""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from numpy.typing import NDArray

from lector_widgets.slides.model import Style
from lector_widgets.slides.pdf.glyphs import Glyphs
from lector_widgets.slides.pdf.objects import PageObject, get_page_matrix
from lector_widgets.slides.text_editing import BULLET, NUMBERING, UNSPACED, is_unspaced

# Distances are in ems.
_WORD_GAP = 0.14
_JAPANESE_GAP = 0.26
_MIXED_GAP = 0.6  # Japanese is set loosely beside Latin letters and punctuation
_CELL_GAP = 1.25
_MAX_BASELINE_SHIFT = 0.62
_MIN_RISE, _MIN_DROP = 0.2, 0.05  # of a superscript and a subscript, from the baseline
_MAX_SCRIPT_SCALE = 0.87  # the largest size of either, relative to its base
_UNSPACED_RUN = re.compile(f"[{UNSPACED}]+")
_KANA_OR_KANJI = re.compile("[ぁ-ゖァ-ヺー\u4e00-\u9fff]+")

_MAX_MARKER_GAP = 4  # in ems, from a bullet to its text
_MIN_BARE_MARKER_GAP = 0.45  # in ems
_MARKER = re.compile(rf"(?:{BULLET}|{NUMBERING}) ?")
_BARE_MARKER = re.compile(r"(?:\d{1,2}|[^\w\s]|o) (?=\w)")
_WORD = re.compile(rf"\w{{3}}|[{UNSPACED}]{{2}}")

# Bullets that are shapes or images, as in browsers and Beamer. Distances are in ems.
_MIN_BULLET_SIZE, _MAX_BULLET_SIZE = 0.15, 0.8
_MAX_BULLET_DISTANCE = 2.2  # from a bullet to its text
_BULLET_TOLERANCE = 0.08
_BULLET_RISE = 0.33  # of a bullet's center above the baseline


class _GlyphSequence:
    """A page's glyphs without overprinted copies, positioned along their writing direction.

    Most attributes are lists, which are faster to index than arrays.
    """

    def __init__(self, glyphs: Glyphs) -> None:
        order = _drop_overprinted(glyphs)
        self.glyphs: list[int] = order.tolist()
        self.text = "".join([glyphs.text[index] for index in self.glyphs])
        unspaced = np.zeros(len(self.text), bool)
        for match in _UNSPACED_RUN.finditer(self.text):
            unspaced[match.start() : match.end()] = True

        sizes, boxes = glyphs.sizes[order], glyphs.boxes[order]
        origins, directions = glyphs.origins[order], glyphs.directions[order]
        is_vertical = _detect_vertical_writing(boxes, sizes, unspaced)
        tops = (boxes[:, :2] + boxes[:, 2:]) / 2 - np.outer(sizes, (0, 0.5))
        origins[is_vertical], directions[is_vertical] = tops[is_vertical], (0, 1)
        starts = (origins * directions).sum(1)
        ends = np.maximum(boxes[:, :2] * directions, boxes[:, 2:] * directions).sum(1)
        ends[is_vertical] = (starts + sizes)[is_vertical]
        baselines = origins[:, 1] * directions[:, 0] - origins[:, 0] * directions[:, 1]

        em = np.maximum(sizes[1:], sizes[:-1])
        gaps = starts[1:] - ends[:-1]
        # From a subscript up to a superscript, as in SO₄²⁻, the step is in the ems of their base.
        earlier_sizes = np.pad(sizes, (2, 0))
        base_em = np.maximum.reduce([em, earlier_sizes[:-3], earlier_sizes[1:-2]])
        rises = (np.diff(baselines) < 0) & (np.abs(gaps) < _WORD_GAP * base_em)
        leaves_baseline = (
            (np.abs(np.diff(baselines)) > _MAX_BASELINE_SHIFT * np.where(rises, base_em, em))
            | (np.diff(starts) < -em)
            | ((directions[1:] * directions[:-1]).sum(1) < 0.99)
        )
        is_code = glyphs.monospaced[order]
        max_gaps = np.where(is_code[1:] & is_code[:-1], 2 * _CELL_GAP, _CELL_GAP)
        has_wide_gap = gaps > max_gaps * np.minimum(sizes[1:], sizes[:-1])

        self.breaks: list[int] = (np.flatnonzero(leaves_baseline | has_wide_gap) + 1).tolist()
        # The gap before each character, in ems. It is infinite at a change of baseline.
        self.gaps: list[float] = [0, *np.where(leaves_baseline, np.inf, gaps / em).tolist()]
        self.starts: list[float] = starts.tolist()
        self.ends: list[float] = ends.tolist()
        self.sizes: list[float] = sizes.tolist()
        self.is_code: list[bool] = is_code.tolist()
        self.style_keys: list[int] = (glyphs.colors << 1 | glyphs.bold)[order].tolist()
        self.baselines, self.directions = baselines, directions
        self._space_before: list[bool] = glyphs.space_before[order].tolist()
        self._word_gaps = _compute_word_gaps(self.text, unspaced)

    def find_scripts(self, start: int, stop: int) -> dict[int, Style]:
        """Return the superscript and subscript glyphs in `start:stop`, which adjoin their base."""
        sizes = self.sizes[start:stop]
        if min(sizes) > _MAX_SCRIPT_SCALE * max(sizes):
            return {}
        scripts: dict[int, Style] = {}
        # The backward pass finds what precedes its base: footnote labels and mass numbers.
        for indices in (range(start, stop), range(stop - 1, start - 1, -1)):
            base = indices[0]
            for previous, index in pairwise(indices):
                later = max(previous, index)
                is_apart = self._space_before[later] or self.gaps[later] > 2 * _WORD_GAP
                is_detached = is_apart and previous == base
                style = None if is_detached else self._classify_script(index, base)
                if style is None:
                    base = index
                elif indices.step > 0 or style is Style.SUPERSCRIPT:
                    scripts.setdefault(self.glyphs[index], style)
        return scripts

    def _classify_script(self, index: int, base: int) -> Style | None:
        if self.sizes[index] > _MAX_SCRIPT_SCALE * self.sizes[base]:
            return None
        rise = (self.baselines[base] - self.baselines[index]) / self.sizes[base]
        if rise > _MIN_RISE:
            return Style.SUPERSCRIPT
        return Style.SUBSCRIPT if rise < -_MIN_DROP else None

    def insert_spaces(self, start: int, stop: int) -> tuple[str, list[int]]:
        """Return the text of `start:stop` with spaces between words, and its glyph indices."""
        gaps = sorted(self.gaps[start + 1 : stop])
        # Letter spacing widens every gap, so it is added to the threshold for a space.
        is_alphabetic = len(gaps) > 2 and self.text[start:stop].isalpha()
        tracking = max(gaps[len(gaps) // 3], 0) if is_alphabetic or len(gaps) > 7 else 0
        text, glyphs = [self.text[start]], [self.glyphs[start]]
        for index in range(start + 1, stop):
            gap, word_gap = self.gaps[index], self._word_gaps[index] + tracking
            if gap > word_gap or (self._space_before[index] and gap > -0.3):
                text.append(" ")
                glyphs.append(-1)
            text.append(self.text[index])
            glyphs.append(self.glyphs[index])
        return "".join(text), glyphs


def _compute_word_gaps(text: str, unspaced: NDArray[np.bool_]) -> list[float]:
    """Return the minimum gap before each character, in ems, that represents a space."""
    gaps = [_WORD_GAP, *np.where(unspaced[1:] | unspaced[:-1], _MIXED_GAP, _WORD_GAP).tolist()]
    for match in _KANA_OR_KANJI.finditer(text):
        gaps[match.start() + 1 : match.end()] = [_JAPANESE_GAP] * (len(match[0]) - 1)
    return gaps


def _drop_overprinted(glyphs: Glyphs) -> NDArray[np.intp]:
    """Return the indices of the glyphs that are not repainted nearby as shadows or fake bold."""
    codes = np.frombuffer(glyphs.text.encode("utf-32-le", "surrogatepass"), np.uint32)
    mask = np.ones(len(codes), bool)
    min_sides = (glyphs.boxes[:, 2:] - glyphs.boxes[:, :2]).min(1)
    tolerance = np.minimum(0.5 * min_sides, 0.2 * glyphs.sizes)
    # Sorting along one axis makes a glyph and its copy adjacent, unless a letter of another line
    # sorts between them. Sorting within overlapping horizontal bands prevents that.
    for shift in (0, 0.5):
        band = np.floor(glyphs.origins[:, 1] / glyphs.sizes + shift)
        order = np.lexsort((glyphs.origins[:, 0], band, codes))
        a, b = np.minimum(order[1:], order[:-1]), np.maximum(order[1:], order[:-1])
        distance = np.abs(glyphs.origins[a] - glyphs.origins[b]).max(1)
        is_ligature = (b == a + 1) & (distance == 0)  # the letters of "ff" share one origin
        mask[a[(codes[a] == codes[b]) & (distance < tolerance[a]) & ~is_ligature]] = False
    return np.flatnonzero(mask)


def _detect_vertical_writing(
    boxes: NDArray[np.float64], sizes: NDArray[np.float64], unspaced: NDArray[np.bool_]
) -> NDArray[np.bool_]:
    """Return a mask of the Japanese characters that form vertical lines."""
    steps = np.diff(boxes[:, :2] + boxes[:, 2:], axis=0) / (2 * sizes[1:, None])
    is_below = (np.abs(steps[:, 0]) < 0.3) & (np.abs(steps[:, 1] - 0.95) < 0.22)
    is_below &= unspaced[1:] & unspaced[:-1]
    is_adjacent = (np.abs(steps[:, 1]) < 0.3) & (np.abs(steps[:, 0] - 0.8) < 0.4)
    in_row = _mask_step_endpoints(is_adjacent)
    is_below &= ~in_row[1:] & ~in_row[:-1]
    return _mask_step_endpoints(is_below)


def _mask_step_endpoints(steps: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Convert a mask of the steps between characters to a mask of the characters at both ends."""
    ends: NDArray[np.bool_] = np.append(steps, False) | np.append(False, steps)
    return ends


@dataclass(slots=True, eq=False)
class Line:
    """Text on one baseline. Positions are measured along and across `direction`."""

    text: str
    glyphs: list[int]  # the glyph index of each character; -1 for a space
    direction: tuple[float, float]
    baseline: float
    start: float
    indent: float  # where the text starts after its bullet or number
    first_word_width: float  # of the shortest prefix that could have fit on the previous line
    end: float
    size: float
    has_marker: bool  # starts with a bullet or number
    is_code: bool
    style_key: int | None  # the weight and color, if the whole line shares them
    scripts: dict[int, Style]  # the glyphs that are superscripts or subscripts


def find_lines(glyphs: Glyphs) -> list[Line]:
    """Return the lines of `glyphs`, in content order."""
    if not glyphs.text:
        return []
    sequence = _GlyphSequence(glyphs)
    starts = [0]
    for index in sequence.breaks:
        is_marker = _MARKER.fullmatch(sequence.text[starts[-1] : index])
        if sequence.gaps[index] > _MAX_MARKER_GAP or not is_marker:
            starts.append(index)
    lines = (_create_line(sequence, *span) for span in pairwise([*starts, len(sequence.text)]))
    # OCR misreads the dots and axes of a figure as letters.
    return [line for line in lines if not glyphs.is_ocr[line.glyphs[0]] or _WORD.search(line.text)]


def _create_line(sequence: _GlyphSequence, start: int, stop: int) -> Line:
    text, glyphs = sequence.insert_spaces(start, stop)
    marker = _find_list_marker(sequence, start, text)
    if marker == "o ":  # Office draws its hollow bullet with this letter
        text = f"◦{text[1:]}"
    text_start = min(start + len(marker.strip()), stop - 1)
    first_word = text[len(marker) :].partition(" ")[0]
    word_length = 1 if is_unspaced(sequence.text[text_start]) else len(first_word) or 1
    style_keys = set(sequence.style_keys[text_start:stop])
    is_code = sum(sequence.is_code[text_start:stop]) > 0.8 * (stop - text_start)
    # Code within a sentence is often set smaller than the sentence.
    indices = [index for index in range(text_start, stop) if is_code or not sequence.is_code[index]]
    reference = sorted(indices, key=sequence.sizes.__getitem__)[len(indices) * 2 // 3]
    return Line(
        text=text,
        glyphs=glyphs,
        direction=tuple(sequence.directions[start].tolist()),
        baseline=float(sequence.baselines[reference]),
        start=sequence.starts[start],
        indent=sequence.starts[text_start],
        first_word_width=sequence.ends[text_start + word_length - 1] - sequence.starts[text_start],
        end=max(sequence.ends[start:stop]),
        size=sequence.sizes[reference],
        has_marker=bool(marker),
        is_code=is_code,
        style_key=style_keys.pop() if len(style_keys) == 1 else None,
        scripts=sequence.find_scripts(text_start, stop),
    )


def _find_list_marker(sequence: _GlyphSequence, start: int, text: str) -> str:
    """Return the bullet or number at the start of `text`, or ""."""
    if marker := _MARKER.match(text):
        return marker[0]
    # A bare number or symbol is a list marker if a gap follows it, as in Beamer's ball bullets.
    if bare_marker := _BARE_MARKER.match(text):
        next_index = start + bare_marker.end() - 1
        if sequence.gaps[next_index] > _MIN_BARE_MARKER_GAP and not sequence.is_code[next_index]:
            return bare_marker[0]
    return ""


def mark_drawn_bullets(lines: list[Line], page: pdfium.PdfPage, objects: list[PageObject]) -> None:
    """Set `has_marker` on the horizontal `lines` that follow a small, roughly square shape."""
    bounds = [item.bounds for item in objects if item.object_type != raw.FPDF_PAGEOBJ_TEXT]
    matrix = np.reshape(get_page_matrix(page).get(), (3, 2))
    corners = np.reshape(bounds, (-1, 2, 2)) @ matrix[:2] + matrix[2]
    sides = np.ptp(corners, axis=1)
    is_square = sides.max(1) < 1.5 * sides.min(1)
    (x, y), side = corners[is_square].mean(1).T, sides[is_square].max(1)
    bullets: dict[Line, tuple[float, float, float]] = {}
    for line in lines:
        if line.direction[0] > 0.99 and not line.has_marker:
            em, distance = line.size, line.start - x
            is_small = (side > _MIN_BULLET_SIZE * em) & (side < _MAX_BULLET_SIZE * em)
            is_aligned = np.abs(line.baseline - _BULLET_RISE * em - y) < 0.25 * em
            is_close = (distance > side / 2) & (distance < _MAX_BULLET_DISTANCE * em)
            for index in np.flatnonzero(is_small & is_aligned & is_close)[-1:]:
                bullets[line] = x[index], line.baseline - y[index], line.start
    # An arrowhead may point at one line, but list items share their position and bullet offset.
    positions = np.array(list(bullets.values()))
    for line, position in bullets.items():
        is_similar = np.abs(positions - position).max(1) < _BULLET_TOLERANCE * line.size
        line.has_marker = bool(is_similar.sum() > 1)
