"""Rendering of a PowerPoint slide's shapes, images and text as SVG."""

import base64
import functools
import hashlib
import io
import math
from collections.abc import Hashable, Iterator
from pathlib import Path
from xml.etree.ElementTree import Element

from lector_widgets.slides import svg
from lector_widgets.slides.limits import MAX_PIXELS
from lector_widgets.slides.powerpoint.geometry import create_shape_paths
from lector_widgets.slides.powerpoint.package import (
    DEGREE,
    MISSING,
    POINT,
    Package,
    find_child,
    find_choice,
    get_fraction,
    get_number,
    merge_elements,
)
from lector_widgets.slides.powerpoint.pages import (
    read_inherited_shapes,
    read_slide_shapes,
    skip_invalid_shape,
)
from lector_widgets.slides.powerpoint.presentation import (
    FILL_TAGS,
    Presentation,
    SlideContext,
    Theme,
)
from lector_widgets.slides.powerpoint.shapes import Frame, Shape
from lector_widgets.slides.svg import Matrix

_DASH_PATTERNS = {"dot": (1, 3), "sysDot": (1, 1), "sysDash": (3, 1), "lgDash": (8, 3), "solid": ()}
_ARROWHEAD_SIZES = {"sm": 2, "lg": 5}
_ARROWHEAD_PATHS = {
    "triangle": "M0 0L10 5L0 10Z",
    "stealth": "M0 0L10 5L0 10L3 5Z",
    "arrow": "M1 0L10 5L1 10L0 8L6 5L0 2Z",
    "diamond": "M0 5L5 0L10 5L5 10Z",
    "oval": "M0 5a5 5 0 0 1 10 0a5 5 0 0 1-10 0",
}

_IMAGE_FORMATS = ("PNG", "JPEG", "GIF", "BMP", "TIFF", "WEBP", "WMF")
_MAX_IMAGE_SIDE = 2560
_MAX_PNG_COLORS = 256  # for line art, PNG is both sharper and smaller

Crop = tuple[float, float, float, float]

_MISSING_IMAGE_COLOR = "#80808026"


def render_svg(path: Path, version: Hashable, page: int, pixel_width: int) -> bytes:
    """Render the visible slide `page` as SVG. `path` is parsed again only if `version` changes."""
    presentation = _load_presentation(path, version)
    context = presentation.read_slide(presentation.visible_slides[page - 1])
    return _render_slide(context, pixel_width)


def compute_slide_digests(path: Path, pixel_width: int) -> Iterator[bytes]:
    """Yield a digest of each visible slide's SVG and of its chart values, which the SVG omits."""
    presentation = Presentation(path)
    for context in map(presentation.read_slide, presentation.visible_slides):
        names = (element.get("id", "") for element in context.slide.iter("chart"))
        charts = map(presentation.package.get_part, names)
        values = ["".join(point.itertext()).strip() for c in charts for point in c.iter("pt")]
        yield hashlib.sha256(_render_slide(context, pixel_width) + ascii(values).encode()).digest()


@functools.lru_cache(maxsize=8)
def _load_presentation(path: Path, version: Hashable) -> Presentation:
    return Presentation(path)


def _render_slide(context: SlideContext, pixel_width: int) -> bytes:
    width, height = size = context.presentation.size
    painter = _Painter(context.theme)
    parts = [svg.format_element("rect", width=width, height=height, fill="#ffffff")]
    shapes = [_create_background(context), *read_inherited_shapes(context)]
    resolution = pixel_width / width
    for shape in shapes + read_slide_shapes(context):
        with skip_invalid_shape(context):
            parts.append(_render_shape(shape.fallback or shape, context, painter, resolution))
        if (text := shape.text) and not shape.fallback:
            parts.append(svg.render_text(text.layout, text.matrix, is_vertical=text.is_vertical))
    return svg.render_document([painter.render_definitions(), *parts], size, pixel_width)


def _create_background(context: SlideContext) -> Shape:
    roots = context.slide, context.layout, context.master
    layers = (find_child(root, "cSld", "bg") for root in roots)
    background = next((layer for layer in layers if len(layer)), MISSING)
    style, reference = Element("style"), merge_elements(find_child(background, "bgRef"))
    reference.tag = "fillRef"
    style.append(reference)
    return Shape(Frame(*context.presentation.size, Matrix()), find_child(background, "bgPr"), style)


class _Painter:
    """Converts one slide's fills and lines to SVG paint, and collects their definitions."""

    def __init__(self, theme: Theme) -> None:
        self._theme = theme
        self._ids: dict[str, str] = {}  # by the markup of each definition

    def render_definitions(self) -> str:
        elements = (text.replace('id=""', f'id="{name}"', 1) for text, name in self._ids.items())
        return svg.format_element("defs", "".join(elements))

    def resolve_fill(self, fill: Element, reference: Element) -> str | None:
        """Return the SVG paint of `fill`. `reference` holds the color for a theme fill."""
        if fill.tag == "gradFill":
            return self._define_gradient(fill, reference)
        if fill.tag == "pattFill":  # a hatch pattern is approximated by a translucent fill
            color = self._theme.resolve_color(find_child(fill, "fgClr"), reference)
            return color and color[:7] + "50"
        return self._theme.resolve_color(fill, reference)

    def resolve_stroke(self, reference: Element, lines: list[Element]) -> dict[str, str | float]:
        """Return the stroke attributes of a shape's line, or {} if it has no line."""
        line = merge_elements(*lines, self._theme.resolve_style(reference))
        fill = find_choice(line, FILL_TAGS)
        color = self._theme.resolve_color(
            find_child(fill, "gsLst", "gs") if fill.tag == "gradFill" else fill, reference
        )
        if color is None:
            return {}
        width = max(get_number(line, "w", POINT, 0.75), 0.5)
        attributes: dict[str, str | float] = {"stroke": color, "stroke_width": width}
        if dashes := _DASH_PATTERNS.get(find_child(line, "prstDash").get("val", "solid"), (4, 3)):
            attributes["stroke_dasharray"] = " ".join(f"{dash * width:.2f}" for dash in dashes)
        for name, attribute in (("headEnd", "marker_start"), ("tailEnd", "marker_end")):
            if (end := find_child(line, name)).get("type") in _ARROWHEAD_PATHS:
                attributes[attribute] = self._define_arrowhead(end, color, width)
        return attributes

    def define_clip_path(self, path: str) -> str:
        return self._define("clipPath", svg.format_element("path", d=path))

    def _define_arrowhead(self, end: Element, color: str, width: float) -> str:
        length, breadth = (_ARROWHEAD_SIZES.get(end.get(name, ""), 3) for name in ("len", "w"))
        return self._define(
            "marker",
            svg.format_element("path", d=_ARROWHEAD_PATHS[end.attrib["type"]], fill=color),
            viewBox="0 0 10 10",
            preserveAspectRatio="none",
            refX=7,
            refY=5,
            markerUnits="userSpaceOnUse",
            markerWidth=length * max(width, 2),
            markerHeight=breadth * max(width, 2),
            orient="auto-start-reverse",
        )

    def _define_gradient(self, fill: Element, reference: Element) -> str:
        stops = ""
        for stop in sorted(find_child(fill, "gsLst"), key=lambda stop: get_fraction(stop, "pos")):
            color = self._theme.resolve_color(stop, reference)
            stops += svg.format_element("stop", offset=get_fraction(stop, "pos"), stop_color=color)
        if fill.find("path") is not None:
            return self._define("radialGradient", stops, r=0.7)
        angle = math.radians(get_number(find_child(fill, "lin"), "ang", DEGREE, 90))
        x, y = math.cos(angle) / 2, math.sin(angle) / 2
        return self._define("linearGradient", stops, x1=0.5 - x, y1=0.5 - y, x2=0.5 + x, y2=0.5 + y)

    def _define(self, name: str, content: str, **attributes: str | float) -> str:
        markup = svg.format_element(name, content, id="", **attributes)
        return f"url(#{self._ids.setdefault(markup, f'd{len(self._ids)}')})"


def _render_shape(shape: Shape, context: SlideContext, painter: _Painter, resolution: float) -> str:
    """Return the fill and outline of `shape` as SVG. `resolution` is in pixels per point."""
    width, height, matrix = shape.frame
    reference = find_child(shape.style, "fillRef")
    fill = find_choice(shape.properties, FILL_TAGS)
    if fill is MISSING:
        fill = context.theme.resolve_style(reference)
    paint = painter.resolve_fill(fill, reference)
    line_reference = find_child(shape.style, "lnRef")
    stroke = painter.resolve_stroke(line_reference, shape.properties.findall("ln"))
    if fill.tag != "blipFill" and paint is None and not stroke:
        return ""
    paths = create_shape_paths(shape.properties, width, height)
    parts = []
    if fill.tag == "blipFill":
        image = _render_image(context.presentation.package, fill, width, height, resolution)
        clip = painter.define_clip_path("".join(path.data for path in paths if path.filled))
        parts.append(svg.format_element("g", image, clip_path=clip))
        paint = None if image else _MISSING_IMAGE_COLOR
    for data, filled, stroked in paths:
        attributes = {"fill": paint if filled and paint else "none", **(stroke if stroked else {})}
        parts.append(svg.format_element("path", d=data, **attributes))
    return svg.apply_transform("".join(parts), matrix)


def _render_image(
    package: Package, fill: Element, width: float, height: float, resolution: float
) -> str:
    """Return the cropped, downscaled image of the blipFill `fill`.

    Returns "" if the image is external, corrupt, too large or in an unsupported format.
    """
    blip = find_child(fill, "blip")
    left, top, right, bottom = (get_fraction(find_child(fill, "srcRect"), side) for side in "ltrb")
    if not blip.get("embed") or left + right >= 1 or top + bottom >= 1:
        return ""
    # A negative crop adds padding.
    crop = (max(left, 0), max(top, 0), 1 - max(right, 0), 1 - max(bottom, 0))
    full_width, full_height = width / (1 - left - right), height / (1 - top - bottom)
    width, height = full_width * (crop[2] - crop[0]), full_height * (crop[3] - crop[1])
    pixels = (min(math.ceil(side * resolution), _MAX_IMAGE_SIDE) for side in (width, height))
    uri = _create_data_uri(package, blip.attrib["embed"], crop, *pixels)
    return uri and svg.format_element(
        "image",
        x=(crop[0] - left) * full_width,
        y=(crop[1] - top) * full_height,
        width=width,
        height=height,
        preserveAspectRatio="none",
        opacity=get_fraction(find_child(blip, "alphaModFix"), "amt", 1),
        href=uri,
    )


@functools.lru_cache(maxsize=256)
def _create_data_uri(package: Package, name: str, crop: Crop, width: int, height: int) -> str:
    from PIL import Image

    image: Image.Image
    try:
        image = Image.open(io.BytesIO(package.read_media(name)), formats=_IMAGE_FORMATS)
        image.draft("RGB", (int(width / (crop[2] - crop[0])), int(height / (crop[3] - crop[1]))))
        if image.width * image.height > MAX_PIXELS:  # `draft` has already downscaled a JPEG
            return ""
        mode = "RGBA" if image.has_transparency_data else "RGB"
        image.load()
        image = image if image.mode == mode else image.convert(mode)
    except (OSError, SyntaxError, ValueError, Image.DecompressionBombError):
        return ""
    left, top, right, bottom = (
        fraction * side for fraction, side in zip(crop, 2 * image.size, strict=True)
    )
    size = max(min(width, round(right - left)), 1), max(min(height, round(bottom - top)), 1)
    image = image.resize(size, Image.Resampling.BILINEAR, (left, top, right, bottom), 2)
    if mode == "RGBA" and image.getchannel("A").getextrema() == (255, 255):
        image = image.convert("RGB")
    data = io.BytesIO()
    if image.mode == "RGBA" or image.getcolors(_MAX_PNG_COLORS):
        image_format = "png"
        image.save(data, image_format, compress_level=1)
    else:
        image_format = "jpeg"
        image.save(data, image_format, quality=85, subsampling=0)
    return f"data:image/{image_format};base64,{base64.b64encode(data.getvalue()).decode()}"
