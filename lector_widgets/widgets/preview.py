"""The static preview of a widget in a saved notebook: simple plots, and their MIME encoding.

Pillow draws a plot in milliseconds and needs no browser. Its default font has no Japanese glyphs,
so the only text is fixed labels and numbers.
"""

import base64
import io
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image, ImageDraw, ImageFont, ImageOps

PREVIEW_WIDTH = 640
_MAX_SVG_BYTES = 60_000  # an SVG slide can embed photographs
_SCALE = 2  # supersampling factor, since Pillow does not antialias
_MARGIN, _TITLE_HEIGHT, _AXIS_HEIGHT = 20, 48, 40
_TEXT_COLOR, _AXIS_COLOR, _BORDER_COLOR = "#212121", "#616161", "#d6d6d6"
_BLUE, _AMBER = "#2f7fd1", "#e69f00"

Preview: TypeAlias = Image.Image | str | None
"""A raster image, SVG source, or None if there is nothing to show."""


class PreviewPlot:
    """A titled plot whose coordinates run from 0 to 1, rightward and upward.

    `axis_labels` are those of the left end, the middle and the right end of the horizontal axis.
    Each `render_` method returns the finished image.
    """

    def __init__(self, title: str, axis_labels: Sequence[str] = (), height: int = 240) -> None:
        bottom_margin = _AXIS_HEIGHT if axis_labels else _MARGIN if height else 0
        image_size = _SCALE * np.array([PREVIEW_WIDTH, _TITLE_HEIGHT + height + bottom_margin])
        self._image = Image.new("RGB", tuple(image_size), "white")
        self._canvas = ImageDraw.Draw(self._image)
        self._origin = _SCALE * np.array([_MARGIN, _TITLE_HEIGHT + height])
        self._size = _SCALE * np.array([PREVIEW_WIDTH - 2 * _MARGIN, height])
        border = (0, 0, *(image_size - 1))
        self._canvas.rectangle(border, outline=_BORDER_COLOR, width=_SCALE)
        title_position = _SCALE * _MARGIN, _SCALE * _TITLE_HEIGHT / 2
        self._draw_text(title, *title_position, "lm", 15, _TEXT_COLOR)
        if axis_labels:
            self._canvas.line(self._to_pixels([0, 1], [0, 0]), _AXIS_COLOR, _SCALE)
        for label, position, anchor in zip(
            axis_labels, (0, 0.5, 1), ("lm", "mm", "rm"), strict=False
        ):
            ((x, y),) = self._to_pixels([position], [0])
            self._draw_text(label, x, y + _SCALE * _AXIS_HEIGHT / 2, anchor, 13, _AXIS_COLOR)

    def render_image(self) -> Image.Image:
        """Return the image with a palette of 64 colors, which keeps its file small."""
        return self._image.reduce(_SCALE).quantize(64, Image.Quantize.FASTOCTREE)

    def render_heatmap(self, values: NDArray[Any]) -> Image.Image:
        """Plot students × columns, with rows sorted by total: their order would reveal the ids."""
        scale = np.quantile(values[values > 0].astype(np.float32), 0.98) if values.any() else 1
        row_order = np.argsort(-values.sum(axis=1, dtype=float))
        scaled = np.divide(values[row_order], scale, dtype=np.float32)
        levels = Image.fromarray((255 * scaled.clip(0, 1)).astype(np.uint8))
        # BOX averages where there are more cells than pixels, and keeps sharp edges otherwise.
        levels = levels.resize(tuple(self._size), Image.Resampling.BOX)
        top_left = self._origin[0], self._origin[1] - self._size[1]
        self._image.paste(ImageOps.colorize(levels, "#f5f8fc", "#123f73", _BLUE), top_left)
        return self.render_image()

    def render_points(self, x: NDArray[Any], y: NDArray[Any]) -> Image.Image:
        radius = _SCALE * float(np.clip(45 / np.sqrt(len(x)), 1.5, 4))
        for center in self._to_pixels(x.clip(0, 1), y.clip(0, 1)):
            self._canvas.circle(center, radius, _BLUE, "white")
        return self.render_image()

    def render_bars(self, heights: NDArray[Any]) -> Image.Image:
        bar_width = 1 / len(heights)
        for index in np.flatnonzero(heights):
            edges = [(index + 0.06) * bar_width, (index + 0.94) * bar_width]
            self._canvas.rectangle(self._to_pixels(edges, [heights[index], 0]), _BLUE)
        return self.render_image()

    def render_arcs(self, endpoints: NDArray[Any], weights: NDArray[Any]) -> Image.Image:
        """Plot an arc for each row `(start, end)`: blue if it points left, and amber if right."""
        angles, max_length = np.linspace(0, np.pi, 48), np.abs(np.diff(endpoints)).max(initial=1e-9)
        for (start, end), weight in zip(endpoints, weights, strict=True):
            x = (start + end) / 2 + (end - start) / 2 * np.cos(angles)
            y = 0.97 * abs(end - start) / max_length * np.sin(angles)
            width = round(_SCALE * (0.5 + 4 * weight))
            self._canvas.line(
                self._to_pixels(x, y), _BLUE if end < start else _AMBER, width, "curve"
            )
        return self.render_image()

    def _to_pixels(self, x: ArrayLike, y: ArrayLike) -> list[Any]:
        pixels = self._origin + np.column_stack([x, np.negative(y)]) * self._size
        return [*map(tuple, pixels.tolist())]

    def _draw_text(self, text: str, x: float, y: float, anchor: str, size: int, color: str) -> None:
        self._canvas.text((x, y), text, color, ImageFont.load_default(_SCALE * size), anchor)


def render_message(message: str) -> Image.Image:
    """Return a preview that has one line of text and no plot."""
    return PreviewPlot(message, height=0).render_image()


def decode_slide_image(data: bytes, mime_type: str) -> Preview:
    """Return an encoded slide image as a preview, reduced to `PREVIEW_WIDTH`."""
    if mime_type == "image/svg+xml":
        return data.decode()
    image = Image.open(io.BytesIO(data))
    image.thumbnail((PREVIEW_WIDTH, PREVIEW_WIDTH), reducing_gap=1)
    return image


def encode_preview(preview: Preview, fallback_message: str) -> dict[str, str]:
    """Return the MIME bundle entry of `preview`, or of the message if it is None or too large."""
    if isinstance(preview, str) and len(preview.encode()) <= _MAX_SVG_BYTES:
        return {"image/svg+xml": preview}
    image = preview if isinstance(preview, Image.Image) else render_message(fallback_message)
    buffer, image_format = io.BytesIO(), "png" if image.mode == "P" else "jpeg"
    image.save(buffer, image_format)
    return {f"image/{image_format}": base64.b64encode(buffer.getvalue()).decode()}
