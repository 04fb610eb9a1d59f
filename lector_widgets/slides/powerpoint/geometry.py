"""Conversion of preset and custom shape geometry to SVG path data.

As in DrawingML's formulas, `w` and `h` are a shape's width and height.
"""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element

from lector_widgets.slides.powerpoint.package import (
    DEGREE,
    HUNDRED_PERCENT,
    MISSING,
    find_child,
    find_choice,
    get_flag,
    get_number,
)

Point = tuple[float, float]
AdjustmentGetter = Callable[[int, float], float]
"""Maps an adjustment's number and default to its value as a fraction."""

_PRESET_ALIASES = {
    "flowChartAlternateProcess": "roundRect",
    "flowChartConnector": "ellipse",
    "flowChartDecision": "diamond",
    "flowChartExtract": "triangle",
    "flowChartInputOutput": "parallelogram",
    "flowChartPreparation": "hexagon",
    "straightConnector1": "line",
    "cloud": "ellipse",
    "cloudCallout": "ellipse",
    "smileyFace": "ellipse",
    "curvedLeftArrow": "leftArrow",
    "curvedRightArrow": "rightArrow",
    "curvedUpArrow": "upArrow",
    "curvedDownArrow": "downArrow",
    "notchedRightArrow": "rightArrow",
    "stripedRightArrow": "rightArrow",
    "irregularSeal1": "star12",
    "irregularSeal2": "star14",
}
_POLYGON_SIDES = {"pentagon": 5, "heptagon": 7, "decagon": 10, "dodecagon": 12}

_PATH_COMMANDS = {"moveTo": "M", "lnTo": "L", "cubicBezTo": "C", "quadBezTo": "Q", "close": "Z"}
_UNITS_PER_RADIAN = math.degrees(DEGREE)
_FORMULAS: dict[str, Callable[..., float]] = {
    "val": lambda x: x,
    "*/": lambda x, y, z: x * y / z if z else 0,
    "+-": lambda x, y, z: x + y - z,
    "+/": lambda x, y, z: (x + y) / z if z else 0,
    "?:": lambda x, y, z: y if x > 0 else z,
    "abs": abs,
    "min": min,
    "max": max,
    "mod": math.hypot,
    "pin": lambda x, y, z: min(max(x, y), z),
    "sqrt": lambda x: math.sqrt(abs(x)),
    "sin": lambda x, y: x * math.sin(y / _UNITS_PER_RADIAN),
    "cos": lambda x, y: x * math.cos(y / _UNITS_PER_RADIAN),
    "tan": lambda x, y: x * math.tan(y / _UNITS_PER_RADIAN),
    "at2": lambda x, y: math.atan2(y, x) * _UNITS_PER_RADIAN,
    "cat2": lambda x, y, z: x * math.cos(math.atan2(z, y)),
    "sat2": lambda x, y, z: x * math.sin(math.atan2(z, y)),
}


class ShapePath(NamedTuple):
    data: str
    filled: bool
    stroked: bool = True


def create_shape_paths(properties: Element, width: float, height: float) -> list[ShapePath]:
    """Return the paths of the geometry in the spPr `properties`. Unknown presets are rectangles."""
    geometry = find_choice(properties, {"prstGeom", "custGeom"})
    if geometry.tag == "custGeom":
        guides = _Guides(geometry, find_child(properties, "xfrm", "ext"))
        paths = find_child(geometry, "pathLst")
        return [_create_custom_path(path, guides, width, height) for path in paths]
    name = geometry.get("prst", "rect")
    area, lines = _create_preset(name, width, height, _Guides(geometry, MISSING))
    return [path for path in (ShapePath(area, True), ShapePath(lines, False)) if path.data]


class _Guides(dict[str, float]):
    """The shape guides (named values) of a geometry."""

    def __init__(self, geometry: Element, extent: Element) -> None:
        w, h = get_number(extent, "cx"), get_number(extent, "cy")
        self.update(l=0, t=0, r=w, b=h, w=w, h=h, hc=w / 2, vc=h / 2, ss=min(w, h), ls=max(w, h))
        self.update(c=360 * DEGREE, **{"3c": 1080 * DEGREE, "5c": 1800 * DEGREE})
        for guide in geometry.iter("gd"):
            name, *operands = guide.get("fmla", "").split()
            try:
                self[guide.get("name", "")] = _FORMULAS[name](*(self[term] for term in operands))
            except TypeError as error:
                raise ValueError(f"the formula {name} has {len(operands)} terms") from error

    def __missing__(self, name: str) -> float:
        dividend, operator, divisor = name.rpartition("d")  # wd2 is half the width
        return self[dividend] / float(divisor) if operator else float(name)


def _create_custom_path(path: Element, guides: _Guides, width: float, height: float) -> ShapePath:
    scale_x = width / (get_number(path, "w") or guides["w"] or 1)
    scale_y = height / (get_number(path, "h") or guides["h"] or 1)
    data, point = [], (0.0, 0.0)
    for command in path:
        if command.tag == "arcTo":
            rx, ry = guides[command.attrib["wR"]] * scale_x, guides[command.attrib["hR"]] * scale_y
            start, sweep = (guides[command.attrib[name]] / DEGREE for name in ("stAng", "swAng"))
            text, point = _trace_arc(point, rx, ry, start, sweep)
            data.append(text)
            continue
        data.append(_PATH_COMMANDS[command.tag])
        for vertex in command:
            point = guides[vertex.attrib["x"]] * scale_x, guides[vertex.attrib["y"]] * scale_y
            data.append(f"{point[0]:.2f} {point[1]:.2f} ")
    return ShapePath("".join(data), path.get("fill") != "none", get_flag(path, "stroke", True))


def _create_preset(name: str, w: float, h: float, guides: Mapping[str, float]) -> tuple[str, str]:
    """Return the path data of the filled area and of the open lines of the preset `name`."""

    def adjust(index: int, default: float) -> float:
        fallback = default * HUNDRED_PERCENT
        if index == 1:  # a shape's only adjustment has no number
            fallback = guides.get("adj", fallback)
        return guides.get(f"adj{index}", fallback) / HUNDRED_PERCENT

    name = _PRESET_ALIASES.get(name, name)
    if lines := _create_open_path(name, w, h, adjust):
        return "", lines
    if name in ("can", "flowChartMagneticDisk"):
        r = min(w, h) * adjust(1, 0.25) / 2 if name == "can" else h / 6
        start = _format_polyline((0, r))
        top, rim = (_trace_arc((0, r), w / 2, r, 180, sweep)[0] for sweep in (180, -180))
        bottom, _ = _trace_arc((w, h - r), w / 2, r, 0, 180)
        return f"{start}{top}V{h - r:.2f}{bottom}Z", start + rim
    if points := _get_arrow_points(name, w, h, adjust) or _get_polygon_points(name, w, h, adjust):
        return _format_polyline(*points) + "Z", ""
    return _create_curved_path(name, w, h, adjust), ""


def _trace_arc(
    origin: Point, rx: float, ry: float, start: float, sweep: float
) -> tuple[str, Point]:
    """Return the path data of an arc from `origin`, and its end point. Angles are in degrees."""
    x, y = _get_ellipse_point(rx, ry, start)
    data, end = "", origin
    for angle in (start + sweep / 2, start + sweep):  # in two halves: an SVG arc cannot be 360°
        dx, dy = _get_ellipse_point(rx, ry, angle)
        end = origin[0] - x + dx, origin[1] - y + dy
        data += f"A{rx:.2f} {ry:.2f} 0 0 {int(sweep > 0)} {end[0]:.2f} {end[1]:.2f}"
    return data, end


def _get_ellipse_point(rx: float, ry: float, degrees: float) -> Point:
    angle = math.radians(degrees)
    parameter = math.atan2(rx * math.sin(angle), ry * math.cos(angle))
    return rx * math.cos(parameter), ry * math.sin(parameter)


def _format_polyline(*points: Point) -> str:
    return "M" + " ".join(f"{x:.2f} {y:.2f}" for x, y in points)


def _create_open_path(name: str, w: float, h: float, adjust: AdjustmentGetter) -> str:
    x, y, x2 = w * adjust(1, 0.5), h * adjust(2, 0.5), w * adjust(3, 0.5)
    match name:
        case "line":
            return _format_polyline((0, 0), (w, h))
        case "bentConnector2":
            return _format_polyline((0, 0), (w, 0), (w, h))
        case "bentConnector3":
            return _format_polyline((0, 0), (x, 0), (x, h), (w, h))
        case "bentConnector4":
            return _format_polyline((0, 0), (x, 0), (x, y), (w, y), (w, h))
        case "bentConnector5":
            return _format_polyline((0, 0), (x, 0), (x, y), (x2, y), (x2, h), (w, h))
        case "curvedConnector2":
            return "M0 0Q" + _format_polyline((w, 0), (w, h))[1:]
        case "curvedConnector3" | "curvedConnector4" | "curvedConnector5":
            return "M0 0C" + _format_polyline((x, 0), (x, h), (w, h))[1:]
        case "leftBracket" | "rightBracket":
            tip_x = w if name == "leftBracket" else 0
            return _format_polyline((tip_x, 0), (w - tip_x, 0), (w - tip_x, h), (tip_x, h))
        case "leftBrace" | "rightBrace":
            tip_x, r = w if name == "leftBrace" else 0, min(min(w, h) * adjust(1, 0.083), h / 4)
            upper, lower = ((w / 2, r), (w / 2, y - r)), ((w / 2, y + r), (w / 2, h - r))
            return _format_polyline((tip_x, 0), *upper, (w - tip_x, y), *lower, (tip_x, h))
        case "bracketPair" | "bracePair":
            r = min(w, h) / 8
            left = (r, 0), (0, r), (0, h - r), (r, h)
            return _format_polyline(*left) + _format_polyline(*((w - x, y) for x, y in left))
        case "arc":
            return _create_arc(w, h, adjust, 270, 0)
    return ""


def _create_arc(w: float, h: float, adjust: AdjustmentGetter, start: float, end: float) -> str:
    """Return an elliptical arc between two adjustable angles, by default `start` and `end`."""
    unit = HUNDRED_PERCENT / DEGREE
    start, end = adjust(1, start / unit) * unit, adjust(2, end / unit) * unit
    x, y = _get_ellipse_point(w / 2, h / 2, start)
    origin = w / 2 + x, h / 2 + y
    return (
        _format_polyline(origin) + _trace_arc(origin, w / 2, h / 2, start, (end - start) % 360)[0]
    )


def _get_arrow_points(name: str, w: float, h: float, adjust: AdjustmentGetter) -> Sequence[Point]:
    if name in ("upArrow", "downArrow", "upDownArrow"):
        horizontal = name.replace("up", "left").replace("down", "right").replace("Down", "Right")
        return [(x, y) for y, x in _get_arrow_points(horizontal, h, w, adjust)]
    if name not in ("leftArrow", "rightArrow", "leftRightArrow"):
        return []
    edge, head = h * (1 - adjust(1, 0.5)) / 2, min(min(w, h) * adjust(2, 0.5), w)
    tip = [(head, h - edge), (head, h), (0, h / 2), (head, 0), (head, edge)]
    tail = [(0, h - edge), (0, edge)]
    left, right = (tail if name == "rightArrow" else tip), (tail if name == "leftArrow" else tip)
    return [*left, *((w - x, h - y) for x, y in right)]


def _get_polygon_points(name: str, w: float, h: float, adjust: AdjustmentGetter) -> Sequence[Point]:
    min_side = min(w, h)
    inset = min_side * adjust(1, 0.25)
    match name:
        case "triangle":
            return [(0, h), (w * adjust(1, 0.5), 0), (w, h)]
        case "rtTriangle":
            return [(0, 0), (w, h), (0, h)]
        case "diamond":
            return [(0, h / 2), (w / 2, 0), (w, h / 2), (w / 2, h)]
        case "parallelogram":
            return [(0, h), (inset, 0), (w, 0), (w - inset, h)]
        case "trapezoid":
            return [(0, h), (inset, 0), (w - inset, 0), (w, h)]
        case "hexagon":
            return [(0, h / 2), (inset, 0), (w - inset, 0), (w, h / 2), (w - inset, h), (inset, h)]
        case "octagon":
            inset = min_side * adjust(1, 0.293)
            half = [(0, h - inset), (0, inset), (inset, 0), (w - inset, 0)]
            return [*half, *((w - x, h - y) for x, y in half)]
        case "plus" | "mathPlus":
            inset = inset if name == "plus" else min_side * 0.38
            left_arm = [(inset, h - inset), (0, h - inset), (0, inset), (inset, inset)]
            half = [*left_arm, (inset, 0), (w - inset, 0)]
            return [*half, *((w - x, h - y) for x, y in half)]
        case "homePlate" | "chevron":
            inset = min_side * adjust(1, 0.5)
            notch = inset if name == "chevron" else 0
            return [(0, 0), (w - inset, 0), (w, h / 2), (w - inset, h), (0, h), (notch, h / 2)]
        case "snip1Rect" | "snipRoundRect":
            inset = min_side * adjust(1 if name == "snip1Rect" else 2, 0.167)
            return [(0, 0), (w - inset, 0), (w, inset), (w, h), (0, h)]
        case "flowChartOffpageConnector":
            return [(0, 0), (w, 0), (w, 0.8 * h), (w / 2, h), (0, 0.8 * h)]
    if star := re.fullmatch(r"star(\d\d?)", name):
        inner_radius = 2 * adjust(1, 0.19 if int(star[1]) < 6 else 0.36)
        return _get_radial_points(w, h, [1, inner_radius] * int(star[1]))
    return _get_radial_points(w, h, [1] * _POLYGON_SIDES.get(name, 0))


def _get_radial_points(w: float, h: float, radii: Sequence[float]) -> list[Point]:
    polar_points = ((radius, math.tau * index / len(radii)) for index, radius in enumerate(radii))
    return [(w / 2 * (1 + r * math.sin(a)), h / 2 * (1 - r * math.cos(a))) for r, a in polar_points]


def _create_curved_path(name: str, w: float, h: float, adjust: AdjustmentGetter) -> str:
    min_side = min(w, h)
    match name:
        case "ellipse":
            return _create_rounded_box(w, h, w / 2, h / 2)
        case "chord":
            return _create_arc(w, h, adjust, 45, 270) + "Z"
        case "pie":
            return f"{_create_arc(w, h, adjust, 0, 270)}L{w / 2:.2f} {h / 2:.2f}Z"
        case "donut":
            inset = min_side * adjust(1, 0.25)
            hole, _ = _trace_arc((inset, h / 2), w / 2 - inset, h / 2 - inset, 180, -360)
            return _create_rounded_box(w, h, w / 2, h / 2) + _format_polyline((inset, h / 2)) + hole
        case "roundRect" | "round1Rect" | "round2SameRect" | "round2DiagRect":
            r = min_side * min(adjust(1, 0.167), 0.5)
            return _create_rounded_box(w, h, r, r)
        case "flowChartTerminator":
            return _create_rounded_box(w, h, min_side / 2, min_side / 2)
        case "wedgeRectCallout" | "wedgeRoundRectCallout" | "wedgeEllipseCallout":
            r = min_side * adjust(3, 0.167) if "Round" in name else 0
            rx, ry = (w / 2, h / 2) if "Ellipse" in name else (r, r)
            return _create_rounded_box(w, h, rx, ry, (adjust(1, -0.208), adjust(2, 0.625)))
    return _format_polyline((0, 0), (w, 0), (w, h), (0, h)) + "Z"


def _create_rounded_box(w: float, h: float, rx: float, ry: float, tail: Point = (0, 0)) -> str:
    """Return a rounded rectangle. `tail` is a callout's tip, relative to the size and center."""
    x, y = tail
    side = (1 if x > 0 else 3) if abs(x) > abs(y) else (2 if y > 0 else 0)
    data, point = _format_polyline((0, ry)), (0.0, ry)
    for index, end in enumerate([(w - rx, 0.0), (w, h - ry), (rx, h), (0.0, ry)]):
        corner, (x0, y0) = _trace_arc(point, rx, ry, 180 + 90 * index, 90)
        points = [end]
        if index == side and max(abs(x), abs(y)) > 0.5:
            base = [(x0 + (end[0] - x0) * t, y0 + (end[1] - y0) * t) for t in (0.38, 0.62)]
            points[:0] = base[0], (w * (0.5 + x), h * (0.5 + y)), base[1]
        data, point = f"{data}{corner}L{_format_polyline(*points)[1:]}", end
    return data + "Z"
