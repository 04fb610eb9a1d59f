"""Extraction of a PDF page's characters, with their positions and styles, in content order."""

import ctypes
import math
import re
import string
from dataclasses import dataclass
from itertools import compress, repeat
from typing import Any, NamedTuple

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from numpy.typing import NDArray

from lector_widgets.slides.ligatures import UNMAPPED_BASE
from lector_widgets.slides.pdf.objects import get_fill_color, get_page_matrix
from lector_widgets.slides.text_editing import MONOSPACED_FONT

# PDF writers rarely set the descriptor's flags, so names are the main evidence.
_BOLD = re.compile(r"bold|black|heavy|demi|-medi(?!um)|W[6-9]\b|^(cm|sf|ec)(ss)?bx", re.I)
_ITALIC = re.compile(r"ital|oblique|-(bold)?it\b|^(cm|sf|ec)(ti|sl|ssi|si)\d", re.I)
_DINGBAT = re.compile(r"wingdings|webdings|dingbats|monotype ?sorts|fontawesome|^msam", re.I)
_MATHEMATICAL = re.compile(r"math|symbol|mt-?extra|^(cm|lm|tx|px)(ex|sy|mi)|^msbm", re.I)
_ITALIC_FLAG = 1 << 6

_LINE_END_HYPHEN = 2  # PDFium's code for a hyphen at the end of a line
# TeX's bitmap fonts have no Unicode map, but their codes are ASCII apart from the ligatures.
_TEX_LIGATURES = dict(zip((11, 12, 14, 15, 27, 28, 29, 30, 31), map(ord, "ﬀﬁﬃﬄﬀﬁﬂﬃﬄ"), strict=True))
# Office maps the stretched operators of equations to glyph ids, which are in these ranges.
_GLYPH_NUMBERS = (range(0x180, 0x2B0), range(0x530, 0x1D00))
_ASCII_LETTERS = frozenset(string.ascii_letters.encode())
_MIN_FONT_SIZE = 0.003  # of the page height; smaller text is hidden, like an equation's source


@dataclass(frozen=True, slots=True)
class _FontTraits:
    """The properties of a font that affect text extraction."""

    bold: bool
    italic: bool
    monospaced: bool
    dingbat: bool  # its glyphs are bullets and icons, whatever their character codes
    mathematical: bool
    named: bool  # False for TeX's bitmap fonts


def _read_font_traits(font: Any) -> _FontTraits:
    """Return the traits of the PDFium handle `font`."""
    buffer = ctypes.create_string_buffer(256)
    raw.FPDFFont_GetBaseFontName(font, buffer, len(buffer))
    name = buffer.value.decode("latin-1").rpartition("+")[2]
    mathematical = bool(_MATHEMATICAL.search(name))
    italic = bool(_ITALIC.search(name) or max(raw.FPDFFont_GetFlags(font), 0) & _ITALIC_FLAG)
    return _FontTraits(
        bold=bool(_BOLD.search(name)),
        italic=italic and not mathematical,
        monospaced=bool(MONOSPACED_FONT.search(name)),
        dingbat=bool(_DINGBAT.search(name)),
        mathematical=mathematical,
        named=bool(name),
    )


@dataclass(frozen=True, eq=False)
class Glyphs:
    """Parallel arrays over the non-space characters, in points from the page's top left."""

    text: str
    space_before: NDArray[np.bool_]  # whether a space precedes the character in the file
    boxes: NDArray[np.float64]
    origins: NDArray[np.float64]
    directions: NDArray[np.float64]  # unit vectors along the baseline
    sizes: NDArray[np.float64]
    colors: NDArray[np.int64]
    bold: NDArray[np.bool_]
    italic: NDArray[np.bool_]
    monospaced: NDArray[np.bool_]
    is_ocr: NDArray[np.bool_]  # whether the character is in an invisible OCR layer
    unmapped_count: int  # characters omitted because their font has no Unicode mapping


class _TextRun(NamedTuple):
    """The properties that the characters of one text object share."""

    font: _FontTraits
    traits: tuple[float, ...]  # direction (2), size, color, bold, italic, monospaced, OCR


def read_glyphs(page: pdfium.PdfPage, text_page: pdfium.PdfTextPage) -> Glyphs:
    """Return the non-space characters whose centers are inside `page`."""
    handle = text_page.raw
    count = text_page.count_chars()
    rectangles = (raw.FS_RECTF * count)()
    x, y = ctypes.c_double(), ctypes.c_double()
    x_pointer, y_pointer = ctypes.byref(x), ctypes.byref(y)
    fonts: dict[bytes, _FontTraits] = {}
    runs: list[_TextRun] = []
    characters: list[str] = []
    rows: list[float] = []
    unmapped_count, has_space, address = 0, False, b""
    for index, code in enumerate(map(raw.FPDFText_GetUnicode, repeat(handle), range(count))):
        if code in (9, 10, 13, 32, 0xA0, 0x3000):
            has_space = has_space or not raw.FPDFText_IsGenerated(handle, index)
            continue
        if (object_address := bytes(raw.FPDFText_GetTextObject(handle, index))) != address:
            address = object_address
            runs.append(_read_run(handle, index, fonts))
        font = runs[-1].font
        if font.dingbat:
            code = ord("•")
        elif code == _LINE_END_HYPHEN and raw.FPDFText_IsHyphen(handle, index):
            code = ord("-")
        elif font.mathematical and any(code in block for block in _GLYPH_NUMBERS):
            continue
        elif raw.FPDFText_HasUnicodeMapError(handle, index):
            if font.named or code > 126:
                unmapped_count += not font.mathematical
                if font.mathematical or not _has_adjacent_letter(handle, index, count):
                    continue
                code = UNMAPPED_BASE + code % 0xFFFE  # it may be a ligature
            code = _TEX_LIGATURES.get(code, code)
        elif 0xDC00 <= code <= 0xDFFF and characters and "\ud800" <= characters[-1] <= "\udbff":
            characters[-1] = chr(0x10000 + (ord(characters[-1]) - 0xD800) * 1024 + code - 0xDC00)
            continue
        raw.FPDFText_GetLooseCharBox(handle, index, rectangles[len(characters)])
        raw.FPDFText_GetCharOrigin(handle, index, x_pointer, y_pointer)
        characters.append(chr(min(code, 0x10FFFF)))
        rows += x.value, y.value, has_space, len(runs) - 1
        has_space = False

    table = np.array(rows).reshape(-1, 4)
    traits = np.array([run.traits for run in runs]).reshape(-1, 8)[table[:, 3].astype(int)]
    matrix = np.reshape(get_page_matrix(page).get(), (3, 2))
    linear, offset = matrix[:2], matrix[2]
    corners = np.frombuffer(rectangles, np.float32).reshape(-1, 2, 2)[: len(table)]
    corners = corners @ linear + offset
    boxes = np.hstack([corners.min(1), corners.max(1)])
    centers = corners.mean(1)
    mask = ((centers >= 0) & (centers <= page.get_size())).all(1)
    mask &= traits[:, 2] > _MIN_FONT_SIZE * page.get_height()
    table, traits = table[mask], traits[mask]
    return Glyphs(
        text="".join(compress(characters, mask.tolist())),
        space_before=table[:, 2] > 0,
        boxes=boxes[mask],
        origins=table[:, :2] @ linear + offset,
        directions=traits[:, :2] @ linear,
        sizes=traits[:, 2],
        colors=traits[:, 3].astype(np.int64),
        bold=traits[:, 4] > 0,
        italic=traits[:, 5] > 0,
        monospaced=traits[:, 6] > 0,
        is_ocr=traits[:, 7] > 0,
        unmapped_count=unmapped_count,
    )


def _has_adjacent_letter(text_page: Any, index: int, count: int) -> bool:
    """Return whether a character next to the one at `index` is a readable ASCII letter."""
    return any(
        0 <= neighbor < count
        and not raw.FPDFText_HasUnicodeMapError(text_page, neighbor)
        and raw.FPDFText_GetUnicode(text_page, neighbor) in _ASCII_LETTERS
        for neighbor in (index - 1, index + 1)
    )


def _read_run(text_page: Any, index: int, fonts: dict[bytes, _FontTraits]) -> _TextRun:
    text_object = raw.FPDFText_GetTextObject(text_page, index)
    handle = raw.FPDFTextObj_GetFont(text_object)
    if (font := fonts.get(bytes(handle))) is None:
        font = fonts[bytes(handle)] = _read_font_traits(handle)
    matrix = raw.FS_MATRIX()
    raw.FPDFText_GetMatrix(text_page, index, matrix)
    nominal_size = raw.FPDFText_GetFontSize(text_page, index)
    length = math.copysign(math.hypot(matrix.a, matrix.b) or 1, nominal_size)
    size = abs(nominal_size * (matrix.a * matrix.d - matrix.b * matrix.c) / length)
    red, green, blue, _ = get_fill_color(text_object)
    # A font without a bold or italic face is emulated by an outline or a shear matrix.
    mode = raw.FPDFTextObj_GetTextRenderMode(text_object)
    is_outlined = mode == raw.FPDF_TEXTRENDERMODE_FILL_STROKE
    is_slanted = abs(matrix.a * matrix.c + matrix.b * matrix.d) > 0.1 * length**2
    flags = font.bold or is_outlined, font.italic or is_slanted, font.monospaced
    is_ocr = mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE
    color = red << 16 | green << 8 | blue
    return _TextRun(font, (matrix.a / length, matrix.b / length, size, color, *flags, is_ocr))
