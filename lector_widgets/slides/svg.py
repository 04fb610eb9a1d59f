"""Affine transforms and SVG serialization. All text from a user's file is escaped."""

import html
import math
import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lector_widgets.slides.text_layout import Layout, Span, get_font_family, is_full_width

MIME_TYPE = "image/svg+xml"

_INVALID_XML_CHARACTERS = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_GOTHIC_FONTS = "'Hiragino Sans','Yu Gothic',Meiryo,'Noto Sans CJK JP'"
_MINCHO_FONTS = "'Hiragino Mincho ProN','Yu Mincho','Noto Serif CJK JP'"
# Kerning and ligatures would move characters out of the boxes that the layout gave them.
_STYLESHEET = (
    "<style>text{font-kerning:none;font-variant-ligatures:none;text-rendering:geometricPrecision}"
    f".sans{{font-family:Arial,Helvetica,'Liberation Sans',{_GOTHIC_FONTS},sans-serif}}"
    f".serif{{font-family:'Times New Roman',Times,'Liberation Serif',{_MINCHO_FONTS},serif}}"
    f".mono{{font-family:Menlo,Consolas,'Liberation Mono',{_GOTHIC_FONTS},monospace}}</style>"
)


class Matrix(NamedTuple):
    """The affine transform of (x, y) to (ax + cy + e, bx + dy + f).

    As in SVG, y increases downward, angles are clockwise, and the operation that is appended last
    is applied first.
    """

    a: float = 1
    b: float = 0
    c: float = 0
    d: float = 1
    e: float = 0
    f: float = 0

    def translate(self, x: float, y: float) -> "Matrix":
        a, b, c, d, e, f = self
        return Matrix(a, b, c, d, a * x + c * y + e, b * x + d * y + f)

    def scale(self, x: float, y: float) -> "Matrix":
        a, b, c, d, e, f = self
        return Matrix(a * x, b * x, c * y, d * y, e, f)

    def rotate(self, degrees: float) -> "Matrix":
        a, b, c, d, e, f = self
        cos, sin = math.cos(math.radians(degrees)), math.sin(math.radians(degrees))
        return Matrix(
            a * cos + c * sin, b * cos + d * sin, c * cos - a * sin, d * cos - b * sin, e, f
        )

    @property
    def is_mirrored(self) -> bool:
        return self.a * self.d < self.b * self.c

    def transform_boxes(self, boxes: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the bounding box of each transformed row of left, top, right, bottom."""
        a, b, c, d, e, f = self
        # Each edge of the result uses the box's minimum or maximum, by the coefficient's sign.
        weights = [
            [max(a, 0), max(b, 0), min(a, 0), min(b, 0)],
            [max(c, 0), max(d, 0), min(c, 0), min(d, 0)],
            [min(a, 0), min(b, 0), max(a, 0), max(b, 0)],
            [min(c, 0), min(d, 0), max(c, 0), max(d, 0)],
        ]
        transformed: NDArray[np.float64] = boxes @ np.array(weights) + (e, f, e, f)
        return transformed


def _escape_text(text: str) -> str:
    """Return `text` as XML character data."""
    return html.escape(_INVALID_XML_CHARACTERS.sub("", text))


def format_element(name: str, content: str = "", /, **attributes: str | float | None) -> str:
    """Return the element `name` around the markup `content`. `_` in an attribute becomes `-`."""
    formatted = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{_format_attribute(value)}"'
        for key, value in attributes.items()
        if value is not None
    )
    return f"<{name}{formatted}>{content}</{name}>" if content else f"<{name}{formatted}/>"


def apply_transform(content: str, matrix: Matrix) -> str:
    """Return `content` in a group with the transform `matrix`, or "" if it is empty."""
    numbers = " ".join(f"{round(number, 4):g}" for number in matrix)
    return format_element("g", content, transform=f"matrix({numbers})") if content else ""


def render_document(parts: Iterable[str], size: tuple[float, float], pixel_width: int) -> bytes:
    """Return an SVG document, `pixel_width` pixels wide, of a page whose `size` is in points."""
    width, height = size
    return format_element(
        "svg",
        _STYLESHEET + "".join(parts),
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {width:g} {height:g}",
        width=pixel_width,
        height=pixel_width * height / width,
    ).encode()


def render_text(layout: Layout, matrix: Matrix, *, is_vertical: bool = False) -> str:
    """Render `layout` under `matrix`. `is_vertical` keeps Japanese upright in rotated lines."""
    elements = (_render_span(span, is_vertical) for span in layout.iter_spans() if span.width > 0)
    return apply_transform("".join(elements), matrix)


def _render_span(span: Span, is_vertical: bool) -> str:
    font, is_asian = span.font, is_full_width(span.text[0])
    position: dict[str, str | float] = {"x": span.left, "y": span.baseline}
    if is_vertical and is_asian:
        center = span.baseline - 0.34 * font.glyph_size
        transform = f"translate({span.left:.2f} {center:.2f}) rotate(-90)"
        position = {"transform": transform, "writing_mode": "tb"}
    return format_element(
        "text",
        _escape_text(span.text),
        **position,
        class_=get_font_family(font.asian_face) if is_asian else font.family,
        font_size=font.glyph_size,
        fill=font.color,
        font_weight="bold" if font.bold else None,
        font_style="italic" if font.italic else None,
        text_decoration="underline" if font.underline else None,
        textLength=span.width,
        lengthAdjust="spacingAndGlyphs",
    )


def _format_attribute(value: str | float) -> str:
    return _escape_text(value) if isinstance(value, str) else f"{round(value, 2):g}"
