"""A presentation's slides, with the layout, master and theme from which each inherits."""

import colorsys
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from xml.etree.ElementTree import Element

from lector_widgets.slides import limits
from lector_widgets.slides.powerpoint.package import (
    DEGREE,
    MISSING,
    POINT,
    Package,
    find_child,
    find_choice,
    get_flag,
    get_fraction,
    get_number,
    merge_elements,
)

FILL_TAGS = frozenset({"noFill", "solidFill", "gradFill", "blipFill", "pattFill", "grpFill"})

_COLOR_TAGS = frozenset({"srgbClr", "schemeClr", "sysClr", "prstClr", "scrgbClr", "hslClr"})
_HEX_COLOR = re.compile("[0-9a-fA-F]{6}")
_GAMMA = 2.2


class Theme:
    """The colors, fonts and fills of a theme, with one slide's color map applied."""

    def __init__(self, root: Element, color_map: Element) -> None:
        self._elements = find_child(root, "themeElements")
        self._color_map = color_map.attrib

    def resolve_color(self, parent: Element, placeholder: Element = MISSING) -> str | None:
        """Return the color in `parent` as #rrggbb or #rrggbbaa, or None if it has none.

        `placeholder` contains the color that replaces phClr in a theme style.
        """
        element = find_choice(parent, _COLOR_TAGS)
        if element is MISSING:
            return None
        color = self._resolve_base_color(element, placeholder)
        return _apply_color_transforms(color, element) if len(element) else color

    def resolve_typeface(self, name: str) -> str:
        """Return the typeface `name`, with a theme reference such as +mn-lt resolved."""
        if not name.startswith("+"):
            return name
        font_tag = "majorFont" if "mj" in name else "minorFont"
        fonts = find_child(self._elements, "fontScheme", font_tag)
        if not name.endswith("ea"):
            return find_child(fonts, "latin").get("typeface", "")
        japanese = next((font for font in fonts if font.get("script") == "Jpan"), MISSING)
        return find_child(fonts, "ea").get("typeface") or japanese.get("typeface", "")

    def resolve_style(self, reference: Element) -> Element:
        """Return the fill or line style of `reference`, which is a fillRef, bgRef or lnRef."""
        background, index = divmod(int(get_number(reference, "idx")), 1000)
        fills = "bgFillStyleLst" if background else "fillStyleLst"
        list_tag = "lnStyleLst" if reference.tag == "lnRef" else fills
        styles = find_child(self._elements, "fmtScheme", list_tag)
        return styles[index - 1] if 0 < index <= len(styles) else MISSING

    def _resolve_base_color(self, element: Element, placeholder: Element) -> str:
        value = element.get("val", "")
        if element.tag == "schemeClr":
            if value == "phClr":
                return self.resolve_color(placeholder) or "#000000"
            scheme = find_child(self._elements, "clrScheme")
            entry = find_choice(scheme, {self._color_map.get(value, value)})
            element = find_choice(entry, _COLOR_TAGS)
            value = element.get("val", "")
        match element.tag:
            case "sysClr":
                value = element.get("lastClr", "ffffff" if value == "window" else "")
            case "prstClr":
                return _parse_preset_color(value)
            case "scrgbClr":
                linear_rgb = (max(get_fraction(element, channel), 0) for channel in "rgb")
                return _format_hex_color(*(channel ** (1 / _GAMMA) for channel in linear_rgb))
            case "hslClr":
                lightness, saturation = get_fraction(element, "lum"), get_fraction(element, "sat")
                hue = get_number(element, "hue", 360 * DEGREE)
                return _format_hex_color(*colorsys.hls_to_rgb(hue, lightness, saturation))
        return f"#{value.lower()}" if _HEX_COLOR.fullmatch(value) else "#000000"


def _parse_preset_color(name: str) -> str:
    from PIL import ImageColor

    name = re.sub("^dk", "dark", re.sub("^lt", "light", name)).lower()
    rgb = ImageColor.getrgb(name if name in ImageColor.colormap else "black")
    return _format_hex_color(*(value / 255 for value in rgb))


def _apply_color_transforms(color: str, transforms: Element) -> str:
    rgb = tuple(value / 255 for value in bytes.fromhex(color[1:7]))
    alpha = color[7:]
    for transform in transforms:
        amount = get_fraction(transform, "val")
        if transform.tag == "alpha":
            alpha = _format_hex_color(amount)[1:] if amount < 1 else ""
        elif transform.tag in ("tint", "shade"):
            # PowerPoint mixes with white or black in linear light.
            amount = _clip_to_unit(amount)
            white = 1 - amount if transform.tag == "tint" else 0
            rgb = tuple((_clip_to_unit(c) ** _GAMMA * amount + white) ** (1 / _GAMMA) for c in rgb)
        elif transform.tag in ("lumMod", "lumOff", "satMod"):
            hue, lightness, saturation = colorsys.rgb_to_hls(*rgb)
            lightness *= amount if transform.tag == "lumMod" else 1
            lightness += amount if transform.tag == "lumOff" else 0
            saturation *= amount if transform.tag == "satMod" else 1
            rgb = colorsys.hls_to_rgb(hue, _clip_to_unit(lightness), _clip_to_unit(saturation))
    return _format_hex_color(*rgb) + alpha


def _clip_to_unit(value: float) -> float:
    return min(max(value, 0.0), 1.0)


def _format_hex_color(*channels: float) -> str:
    return "#" + bytes(round(255 * _clip_to_unit(value)) for value in channels).hex()


@dataclass(frozen=True)
class SlideContext:
    """The XML of one slide, with its layout, master and theme."""

    presentation: "Presentation"
    slide_number: int  # as PowerPoint counts, hidden slides included
    name: str
    slide: Element
    layout: Element
    master: Element
    theme: Theme


class Presentation:
    """A PowerPoint file, whose slides are parsed on demand."""

    def __init__(self, path: Path) -> None:
        self.package = package = Package(path)
        self._name = package.find_related_part("", "officeDocument")
        self.root = package.get_part(self._name)
        if self.root.tag != "presentation":
            raise package.make_corruption_error("it holds no presentation")
        self._slides = [slide.get("id", "") for slide in find_child(self.root, "sldIdLst")]
        limits.validate_page_count(path.name, len(self._slides))
        size = find_child(self.root, "sldSz")
        width, height = get_number(size, "cx", POINT, 720), get_number(size, "cy", POINT, 540)
        self.size = max(width, 1), max(height, 1)
        self.aspect = self.size[0] / self.size[1]

    def __len__(self) -> int:
        return len(self._slides)

    @cached_property
    def visible_slides(self) -> list[int]:
        """The number of the slide on each page of an exported PDF, which omits hidden slides."""
        roots = enumerate(map(self.package.read_root, self._slides), start=1)
        return [slide_number for slide_number, root in roots if get_flag(root, "show", True)]

    @property
    def table_styles(self) -> Element:
        return self.package.get_part(self.package.find_related_part(self._name, "tableStyles"))

    def read_slide(self, slide_number: int) -> SlideContext:
        """Return the slide `slide_number`, counting from 1 and including hidden slides."""
        package, name = self.package, self._slides[slide_number - 1]
        layout_name = package.find_related_part(name, "slideLayout")
        master_name = package.find_related_part(layout_name, "slideMaster")
        slide, layout, master = map(package.get_part, (name, layout_name, master_name))
        if slide is MISSING:
            raise package.make_corruption_error(f"slide {slide_number} is missing")
        character_count = sum(len(element.text or "") for element in slide.iter("t"))
        limits.validate_page_length(package.path.name, slide_number, character_count)
        overrides = (
            find_child(root, "clrMapOvr", "overrideClrMapping") for root in (slide, layout)
        )
        color_map = merge_elements(*overrides, find_child(master, "clrMap"))
        theme = Theme(package.get_part(package.find_related_part(master_name, "theme")), color_map)
        return SlideContext(self, slide_number, name, slide, layout, master, theme)
