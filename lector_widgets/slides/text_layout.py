"""Font metrics, line breaking and character positions. Lengths are in points.

No font file is read, so the layout is identical on all machines.
"""

import functools
import re
import unicodedata
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, groupby
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lector_widgets.slides.text_editing import MONOSPACED_FONT

Family = Literal["sans", "serif", "mono"]

# Advances of printable ASCII in thousandths of an em. Arial, Helvetica and Liberation Sans share
# theirs, as do the Times faces, so nearly every browser has a font that matches them.
_SANS_ADVANCES = """
    278 278 355 556 556 889 667 191 333 333 389 584 278 333 278 278 556 556 556 556 556 556 556
    556 556 556 278 278 584 584 584 556 1015 667 667 722 722 667 611 778 722 278 500 667 556 833
    722 778 667 778 722 667 611 722 667 944 667 667 611 278 278 278 469 556 333 556 556 500 556
    556 278 556 556 222 222 500 222 833 556 556 556 556 333 500 278 556 500 722 500 500 500 334
    260 334 584
"""
_SANS_BOLD_ADVANCES = """
    278 333 474 556 556 889 722 238 333 333 389 584 278 333 278 278 556 556 556 556 556 556 556
    556 556 556 333 333 584 584 584 611 975 722 722 722 722 667 611 778 722 278 556 722 611 833
    722 778 667 778 722 667 611 722 667 944 667 667 611 333 278 333 584 556 333 556 611 556 611
    556 333 611 611 278 278 556 278 889 611 611 611 611 389 556 333 611 556 778 556 556 500 389
    280 389 584
"""
_SERIF_ADVANCES = """
    250 333 408 500 500 833 778 180 333 333 500 564 250 333 250 278 500 500 500 500 500 500 500
    500 500 500 278 278 564 564 564 444 921 722 667 667 722 611 556 722 722 333 389 722 611 889
    722 722 556 722 667 556 611 722 722 944 722 722 611 333 278 333 469 500 333 444 500 444 500
    444 333 500 500 278 278 500 278 778 500 500 500 500 333 389 278 500 500 722 500 500 444 480
    200 480 541
"""
_SYMBOL_ADVANCES = {"•": 0.35, "∫": 0.3, "‘": 0.22, "’": 0.22, "“": 0.33, "”": 0.33, "…": 1, "—": 1}
_MONO_ADVANCE = 0.6
_OTHER_ADVANCE = 0.58
_SCRIPT_SCALE = 0.66

_SERIF_FONT = re.compile(
    r"times|georgia|cambria|garamond|palatino|antiqua|century(?! gothic)"
    r"|mincho|明朝|(?<!sans.)serif",
    re.I,
)
# The width of common faces relative to those above, so that lines wrap as in the original.
_WIDTH_FACTORS = {"calibri": 0.91, "consolas": 0.916, "gill sans": 0.92}
_WIDTH_FACTORS |= {"narrow": 0.82, "verdana": 1.14}
_NARROW_KANA_FONT = re.compile(r"\bUI\b|\b(MS |HG)P|^ＭＳ Ｐ", re.I)

_LINE_HEIGHT = 1.2
_BASELINE_FRACTION = 0.8  # of the line height, above the baseline
_ASCENT, _DESCENT = 0.9, 0.22
_TAB_WIDTH = 72.0
_MAX_LINE_LENGTH = 1000  # in characters; keeps the layout of a long paragraph linear in time
_WIDTH_TOLERANCE = 1.02  # widths are estimates, so a line that almost fits probably did
_NO_BREAK_BEFORE = frozenset(
    "、。，．・：；？！ー々）」』】〕〉》ぁぃぅぇぉっゃゅょァィゥェォッャュョ,.:;?!)]"
)
_NO_BREAK_AFTER = frozenset("（「『【〔〈《([")
_SPAN_TEXT = re.compile(r"\S+(?: \S+)*")


class Font(NamedTuple):
    """The formatting of a run of text. Lengths are in points."""

    size: float
    color: str = "#000000"
    face: str = ""
    asian_face: str = ""
    bold: bool = False
    italic: bool = False
    underline: bool = False
    rise: float = 0  # of a superscript, in ems; negative for a subscript

    @property
    def family(self) -> Family:
        return get_font_family(self.face)

    @property
    def is_transparent(self) -> bool:
        return self.color[7:] == "00"

    @property
    def glyph_size(self) -> float:
        return self.size * _SCRIPT_SCALE if self.rise else self.size

    def get_advances(self, text: str) -> list[float]:
        """Return the advance width of each character of `text`."""
        table, size = _get_advance_table(self.face, self.asian_face, self.bold), self.glyph_size
        return [table[character] * size for character in text]


@functools.lru_cache(maxsize=256)
def get_font_family(face: str) -> Family:
    """Return the generic font family that the typeface name `face` suggests."""
    if MONOSPACED_FONT.search(face):
        return "mono"
    return "serif" if _SERIF_FONT.search(face) else "sans"


@functools.cache
def is_full_width(character: str) -> bool:
    """Return whether `character` is one em wide, as Japanese characters and symbols are."""
    width = unicodedata.east_asian_width(character)
    is_math_operator = "\u2200" <= character <= "\u22ff"
    is_symbol = character >= "\u2190" and not is_math_operator
    return width in ("W", "F") or (width == "A" and is_symbol)


class _AdvanceTable(dict[str, float]):
    """The advance widths of one typeface's characters in ems, computed on demand."""

    def __init__(self, face: str, asian_face: str, bold: bool) -> None:
        self.is_monospaced = get_font_family(face) == "mono"
        factors = (factor for name, factor in _WIDTH_FACTORS.items() if name in face.lower())
        self.width_factor = next(factors, 1.0)
        self.kana_width = 0.82 if _NARROW_KANA_FONT.search(asian_face) else 1.0
        sans_table = _SANS_BOLD_ADVANCES if bold else _SANS_ADVANCES
        table = _SERIF_ADVANCES if get_font_family(face) == "serif" else sans_table
        self.ascii = {chr(code): int(width) / 1000 for code, width in enumerate(table.split(), 32)}

    def __missing__(self, character: str) -> float:
        if unicodedata.category(character) in ("Mn", "Cc", "Cf"):
            width = 0.0
        elif is_full_width(character):
            width = self.kana_width if "\u3001" <= character <= "\u30ff" else 1.0
        elif self.is_monospaced:
            width = _MONO_ADVANCE * self.width_factor
        elif character in _SYMBOL_ADVANCES:
            width = _SYMBOL_ADVANCES[character]
        else:
            base = unicodedata.normalize("NFKD", character)[0]
            width = self.ascii.get(base, _OTHER_ADVANCE) * self.width_factor
        self[character] = width
        return width


_get_advance_table = functools.lru_cache(maxsize=64)(_AdvanceTable)


class Run(NamedTuple):
    """Text in one font. A line feed in it forces a new line."""

    text: str
    font: Font


@dataclass(frozen=True)
class Block:
    """A paragraph to lay out. An empty paragraph has one empty run, which sets its height."""

    runs: Sequence[Run]
    align: float = 0  # 0 is left, 0.5 centered and 1 right
    margin: float = 0
    indent: float = 0  # of the first line or its bullet, from the margin
    bullet: Run | None = None
    spacing: float = 1  # as a multiple of the default line height
    pitch: float | None = None  # a fixed line height, which overrides `spacing`
    space_before: float = 0
    space_after: float = 0

    @cached_property
    def text(self) -> str:
        return "".join(run.text for run in self.runs)

    @cached_property
    def fonts(self) -> list[Font]:
        """The font of each character."""
        return [run.font for run in self.runs for _ in run.text]


class Line(NamedTuple):
    """A line of `block` from index `start`. `edges` has each character's left, then the end."""

    block: Block
    start: int
    edges: list[float]
    baseline: float


class Span(NamedTuple):
    """A part of one line in a single font and script."""

    text: str
    font: Font
    left: float
    baseline: float
    width: float


@dataclass
class Layout:
    """Blocks stacked vertically from (0, 0)."""

    blocks: Sequence[Block]
    lines: list[Line] = field(default_factory=list)
    bullets: list[Span] = field(default_factory=list)
    height: float = 0

    def compute_boxes(self) -> NDArray[np.float64]:
        """Return left, top, right and bottom for each character of each block, in order."""
        coordinates: list[float] = []
        for block, start, edges, baseline in self.lines:
            fonts = block.fonts[start : start + len(edges)]
            for left, right, font in zip(edges, edges[1:], fonts, strict=False):
                y, size = baseline - font.rise * font.size, font.glyph_size
                coordinates += (left, y - _ASCENT * size, right, y + _DESCENT * size)
        return np.array(coordinates, dtype=np.float64).reshape(-1, 4)

    def iter_spans(self) -> Iterator[Span]:
        """Yield the spans to draw. Tabs and repeated spaces become gaps between spans."""
        yield from self.bullets
        for block, start, edges, baseline in self.lines:
            text = block.text[start : start + len(edges) - 1]
            index, fonts = 0, block.fonts[start : start + len(text)]
            for (_, font), group in groupby(zip(map(is_full_width, text), fonts, strict=False)):
                end = index + len(list(group))
                for match in _SPAN_TEXT.finditer(text, index, end):
                    left, right = edges[match.start()], edges[match.end()]
                    yield Span(match[0], font, left, baseline - font.rise * font.size, right - left)
                index = end


def compute_layout(blocks: Sequence[Block], width: float, *, wrap: bool = True) -> Layout:
    """Lay out `blocks` in a column of `width` points."""
    layout = Layout(blocks)
    for index, block in enumerate(blocks):
        if index:
            layout.height += blocks[index - 1].space_after + block.space_before
        _append_block(layout, block, width, wrap)
    return layout


def _append_block(layout: Layout, block: Block, width: float, wrap: bool) -> None:
    text = block.text
    advances = [advance for run in block.runs for advance in run.font.get_advances(run.text)]
    left = bullet_left = max(block.margin + block.indent, 0)
    bullet_width = sum(block.bullet.font.get_advances(block.bullet.text)) if block.bullet else 0
    if block.bullet:
        left = max(bullet_left - min(block.indent, 0), bullet_left + bullet_width)
    start = 0
    while True:
        limit = min(start + _MAX_LINE_LENGTH, len(text))
        stop = text.find("\n", start, limit) + 1 or limit
        edges = _compute_edges(text[start:stop], advances[start:stop], left)
        if wrap and stop > start and edges[-1] > width * _WIDTH_TOLERANCE:
            stop = start + _find_line_break(text[start:stop], bisect_right(edges, width + 0.01) - 1)
            del edges[stop - start + 1 :]
        shift = block.align * (width - edges[len(text[start:stop].rstrip())])
        size = max(font.size for font in block.fonts[start:stop] or [block.runs[-1].font])
        height = block.pitch or _LINE_HEIGHT * size * block.spacing
        baseline = layout.height + _BASELINE_FRACTION * height
        layout.lines.append(Line(block, start, [edge + shift for edge in edges], baseline))
        if block.bullet and start == 0 and text.strip():
            layout.bullets.append(Span(*block.bullet, bullet_left + shift, baseline, bullet_width))
        layout.height += height
        if stop == len(text) and (stop == start or text[-1] != "\n"):
            return
        start, left = stop, block.margin


def _compute_edges(text: str, advances: list[float], left: float) -> list[float]:
    if "\t" not in text:
        return list(accumulate(advances, initial=left))
    edges = [left]
    for character, advance in zip(text, advances, strict=True):
        next_tab_stop = (edges[-1] // _TAB_WIDTH + 1) * _TAB_WIDTH
        edges.append(next_tab_stop if character == "\t" else edges[-1] + advance)
    return edges


def _find_line_break(text: str, max_length: int) -> int:
    """Return the index at which to break `text`, of which `max_length` characters fit."""
    max_length = max(max_length, 1)
    rest = text[max_length:]
    if space_count := len(rest) - len(rest.lstrip()):
        return max_length + space_count  # trailing spaces may overflow the line
    for index in range(min(max_length, len(text) - 1), 0, -1):
        last, first = text[index - 1], text[index]
        can_break = last in " \t-" or is_full_width(last) or is_full_width(first)
        if can_break and first not in _NO_BREAK_BEFORE and last not in _NO_BREAK_AFTER:
            return index
    return max_length
