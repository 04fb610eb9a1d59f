"""Extraction of a slide's shapes and paragraphs, in reading order.

The shape tree contains groups, placeholders, equations, tables, charts and SmartArt.
"""

import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import accumulate
from xml.etree.ElementTree import Element, fromstring

import numpy as np

from lector_widgets.errors import InputWarning
from lector_widgets.slides.model import Page, Paragraph, Role, Style, Styles
from lector_widgets.slides.powerpoint.package import (
    MISSING,
    find_child,
    find_choice,
    get_flag,
    merge_elements,
)
from lector_widgets.slides.powerpoint.presentation import FILL_TAGS, SlideContext
from lector_widgets.slides.powerpoint.shapes import (
    Frame,
    GroupSpace,
    Shape,
    ShapeText,
    create_shape_text,
    iter_table_shapes,
    read_chart,
)
from lector_widgets.slides.powerpoint.text import (
    create_list_style,
    read_blocks,
    resolve_font_reference,
)
from lector_widgets.slides.svg import Matrix
from lector_widgets.slides.text_layout import Block, Font, get_font_family, is_full_width

_TextUnit = list[Paragraph]  # a text box, table or diagram, whose paragraphs stay together

_ROLE_RANKS = {"title": 0, None: 1, "footer": 2}

_FOOTER_TYPES = ("ftr", "hdr", "dt", "sldNum")
_PLACEHOLDER_ROLES: dict[str, Role] = {"title": "title", **dict.fromkeys(_FOOTER_TYPES, "footer")}
_MASTER_STYLES = {"title": "titleStyle", "footer": "otherStyle", None: "bodyStyle"}

_SHAPE_TAGS = frozenset({"sp", "pic", "cxnSp", "grpSp", "graphicFrame", "AlternateContent"})
_AUTOFIT_TAGS = frozenset({"normAutofit", "spAutoFit", "noAutofit"})
_UNSUPPORTED_SHAPE_FILL = fromstring(
    '<spPr><solidFill><srgbClr val="808080"><alpha val="15000"/></srgbClr></solidFill></spPr>'
)

_MIN_CHROMA = 40  # the channel range above which a color is not gray
_MIN_RISE, _MIN_DROP = 0.1, 0.05  # in ems; Keynote lowers a subscript by only 0.06


def read_page(context: SlideContext) -> Page:
    """Return the text of the slide itself, without that of its layout and master."""
    texts = [(shape, shape.text) for shape in read_slide_shapes(context) if shape.text]
    body_font = _find_base_font([text for shape, text in texts if not shape.role])
    units: dict[object, list[Paragraph]] = {}
    for shape, text in texts:
        base_font = _find_base_font([text]) if shape.role else body_font
        unit = id(shape) if shape.container is None else shape.container
        units.setdefault(unit, []).extend(_iter_paragraphs(text, shape.role, base_font, context))
    ordered = _sort_reading_order([unit for unit in units.values() if unit])
    return Page([paragraph for unit in ordered for paragraph in unit], context.presentation.aspect)


def _find_base_font(texts: list[ShapeText]) -> Font:
    """Return the most common weight, slant, underline and color of the characters in `texts`."""
    counts: Counter[Font] = Counter()
    for text in texts:
        for block in text.layout.blocks:
            for run_text, font in block.runs:
                key = Font(0, font.color, "", "", font.bold, font.italic, font.underline)
                counts[key] += len(run_text.strip())
    return max(counts, key=counts.__getitem__, default=Font(0))


def _iter_paragraphs(
    text: ShapeText, role: Role, base_font: Font, context: SlideContext
) -> Iterator[Paragraph]:
    width, height = context.presentation.size
    to_page = Matrix().scale(1 / width, 1 / height)
    boxes_in_points = text.matrix.transform_boxes(text.layout.compute_boxes())
    boxes = to_page.transform_boxes(boxes_in_points).clip(0, 1).astype(np.float32)
    for block in text.layout.blocks:
        block_boxes, boxes = boxes[: len(block.text)], boxes[len(block.text) :]
        if all(font.is_transparent or not run_text.strip() for run_text, font in block.runs):
            continue
        styles = _compute_styles(block, base_font)
        sizes: Counter[float] = Counter()
        for run_text, font in block.runs:
            sizes[font.size] += len(run_text.strip())
        size = max(sizes, key=sizes.__getitem__) / height
        is_code = role is None and 2 * np.count_nonzero(styles & Style.CODE.value) > len(styles)
        lines = block.text.split("\n") if is_code else [block.text.replace("\n", " ")]
        starts = accumulate((len(line) + 1 for line in lines), initial=0)
        for line, start in zip(lines, starts, strict=False):
            if line.strip():
                span = slice(start, start + len(line))
                yield Paragraph(line, block_boxes[span], styles[span], size, role)


def _compute_styles(block: Block, base_font: Font) -> Styles:
    styles: list[int] = []
    for run_text, font in block.runs:
        flags = Style.EMPHASIS.value if _is_emphasized(font, base_font) else 0
        if font.rise >= _MIN_RISE:
            flags |= Style.SUPERSCRIPT.value
        elif font.rise <= -_MIN_DROP:
            flags |= Style.SUBSCRIPT.value
        # Japanese is set in the run's Asian face, whatever its Latin one is.
        latin, asian = (
            flags | (Style.CODE.value if get_font_family(face) == "mono" else 0)
            for face in (font.face, font.asian_face)
        )
        styles += [asian if is_full_width(character) else latin for character in run_text]
    return np.array(styles, dtype=np.uint8)


def _is_emphasized(font: Font, base_font: Font) -> bool:
    channels = bytes.fromhex(font.color[1:7])
    is_colored = font.color != base_font.color and max(channels) - min(channels) > _MIN_CHROMA
    return (
        font.bold > base_font.bold
        or (font.italic > base_font.italic and "Math" not in font.face)
        or font.underline > base_font.underline
        or (is_colored and font.family != "mono")  # colors in code are syntax highlighting
    )


def _sort_reading_order(units: list[_TextUnit]) -> list[_TextUnit]:
    """Sort `units` for reading: the title first, footers last, and the rest by recursive XY-cut."""
    extents = [_compute_extent(unit) for unit in units]
    pending = [
        [index for index, unit in enumerate(units) if _ROLE_RANKS[unit[0].role] == rank]
        for rank in (2, 1, 0)
    ]
    ordered: list[int] = []
    while pending:
        group = pending.pop()
        (gap, first, second) = max(_split_at_widest_gap(group, extents, axis) for axis in (0, 1))
        if gap > 0:
            pending += [second, first]
        else:
            ordered += sorted(group, key=lambda index: (extents[index][1], extents[index][0]))
    return [units[index] for index in ordered]


def _compute_extent(unit: _TextUnit) -> list[float]:
    lefts, tops, rights, bottoms = zip(*(paragraph.bounds for paragraph in unit), strict=True)
    return [min(lefts), min(tops), max(rights), max(bottoms)]


def _split_at_widest_gap(
    group: list[int], extents: list[list[float]], axis: int
) -> tuple[float, list[int], list[int]]:
    """Return the widest gap in `group` along `axis`, and the indices before and after it."""
    group = sorted(group, key=lambda index: extents[index][axis])
    max_gap, split_index, max_end = 0.0, 0, 0.0
    for position, index in enumerate(group):
        if position and extents[index][axis] - max_end > max_gap:
            max_gap, split_index = extents[index][axis] - max_end, position
        max_end = max(max_end, extents[index][axis + 2])
    # Row order is the default, so a gap between columns has a quarter of the weight.
    return max_gap * (1 if axis else 0.25), group[:split_index], group[split_index:]


def read_slide_shapes(context: SlideContext) -> list[Shape]:
    """Return the visible shapes of the slide itself, back to front."""
    return _read_visible_shapes(context, list(find_child(context.slide, "cSld", "spTree")))


def read_inherited_shapes(context: SlideContext) -> list[Shape]:
    """Return the visible shapes of the master and the layout, back to front."""
    elements: list[Element] = []
    for part, parent in ((context.slide, context.layout), (context.layout, context.master)):
        if not get_flag(part, "showMasterSp", True):
            break
        tree = find_child(parent, "cSld", "spTree")
        elements[:0] = [shape for shape in tree if _find_placeholder(shape) is MISSING]
    return _read_visible_shapes(context, elements)


@contextmanager
def skip_invalid_shape(context: SlideContext) -> Iterator[None]:
    """Turn an error from a shape's invalid values into an `InputWarning`, and skip the shape."""
    try:
        yield
    except (ArithmeticError, LookupError, RecursionError, ValueError) as error:
        location = f"{context.presentation.package.path.name}, slide {context.slide_number},"
        message = f"{location} has a shape that cannot be read ({error}). It was left out."
        warnings.warn(message, InputWarning, stacklevel=1)


def _read_visible_shapes(context: SlideContext, elements: list[Element]) -> list[Shape]:
    shapes = []
    for element in elements:
        with skip_invalid_shape(context):
            members = _iter_shapes(element, context, GroupSpace())
            shapes += [shape for shape in members if _is_on_slide(shape, context)]
    return shapes


def _is_on_slide(shape: Shape, context: SlideContext) -> bool:
    width, height, matrix = shape.frame
    left, top, right, bottom = matrix.transform_boxes(np.array([[0, 0, width, height]]))[0]
    page_width, page_height = context.presentation.size
    return bool(right >= 0 and bottom >= 0 and left < page_width and top < page_height)


def _iter_shapes(
    element: Element, context: SlideContext, space: GroupSpace, fill: Element = MISSING
) -> Iterator[Shape]:
    """Yield the shapes in `element`, recursively. `fill` is that of the enclosing group."""
    if element.tag not in _SHAPE_TAGS or not len(element):
        return
    if get_flag(find_child(element[0], "cNvPr"), "hidden"):
        return
    if element.tag == "grpSp":
        properties = find_child(element, "grpSpPr")
        child_space = space.create_child_space(find_child(properties, "xfrm"))
        group_fill = find_choice(properties, FILL_TAGS - {"grpFill"})
        child_fill = fill if group_fill is MISSING else group_fill
        for member in element:
            yield from _iter_shapes(member, context, child_space, child_fill)
    elif element.tag == "AlternateContent":
        yield from _iter_alternate_content(element, context, space, fill)
    elif element.tag == "graphicFrame":
        yield from _iter_graphic_shapes(element, context, space)
    else:
        yield _read_shape(element, context, space, fill)


def _iter_alternate_content(
    element: Element, context: SlideContext, space: GroupSpace, fill: Element
) -> Iterator[Shape]:
    """Yield the Choice if it has text, as a shape with equations does, and else the Fallback."""
    preferred, fallback = (
        [shape for member in branch for shape in _iter_shapes(member, context, space, fill)]
        for branch in (find_child(element, "Choice"), find_child(element, "Fallback"))
    )
    if not any(shape.text for shape in preferred):
        yield from fallback or preferred
        return
    # The Fallback is an image, in which words cannot be highlighted, so only pure math uses it.
    text_nodes = find_child(element, "Choice").findall(".//p/r/t")
    if len(preferred) == len(fallback) == 1 and not any((t.text or "").strip() for t in text_nodes):
        preferred = [replace(preferred[0], fallback=fallback[0])]
    yield from preferred


def _read_shape(element: Element, context: SlideContext, space: GroupSpace, fill: Element) -> Shape:
    lineage, list_styles, role = _resolve_inheritance(element, context)
    properties = merge_elements(*(find_child(node, "spPr") for node in lineage))
    if (picture := find_child(element, "blipFill")) is not MISSING:
        properties.insert(0, picture)
    elif find_choice(properties, FILL_TAGS).tag == "grpFill":
        properties.insert(0, fill)
    frame = space.create_frame(find_child(properties, "xfrm"))
    style, body = find_child(element, "style"), find_child(element, "txBody")
    if not any(node.text for node in body.iter("t")):
        return Shape(frame, properties, style)
    if (reference := find_child(style, "fontRef")) is not MISSING:
        list_styles.insert(0, create_list_style(resolve_font_reference(reference)))
    body_properties = merge_elements(*(find_child(node, "txBody", "bodyPr") for node in lineage))
    blocks = read_blocks(body, list_styles, context, find_choice(body_properties, _AUTOFIT_TAGS))
    text_transform = find_child(element, "txXfrm")  # SmartArt has a separate frame for the text
    text_frame = frame if text_transform is MISSING else space.create_frame(text_transform)
    text = create_shape_text(blocks, text_frame, body_properties)
    return Shape(frame, properties, style, text, role)


def _iter_graphic_shapes(
    element: Element, context: SlideContext, space: GroupSpace
) -> Iterator[Shape]:
    frame = space.create_frame(find_child(element, "xfrm"))
    data = find_child(element, "graphic", "graphicData")
    if (table := data.find("tbl")) is not None:
        yield from iter_table_shapes(table, frame, context)
    elif (links := data.find("relIds")) is not None:
        yield from _iter_diagram_shapes(links, frame, context)
    elif (link := data.find("chart")) is not None:
        chart = context.presentation.package.get_part(link.get("id", ""))
        yield Shape(frame, _UNSUPPORTED_SHAPE_FILL, text=read_chart(chart, frame, context))
    elif (preview := data.find(".//pic")) is not None:
        yield replace(_read_shape(preview, context, space, MISSING), frame=frame)
    else:
        yield Shape(frame, _UNSUPPORTED_SHAPE_FILL)


def _iter_diagram_shapes(links: Element, frame: Frame, context: SlideContext) -> Iterator[Shape]:
    """Yield the shapes of a SmartArt diagram's cached drawing, or a list if it has none."""
    package = context.presentation.package
    model = package.get_part(links.get("dm", ""))
    link = next(model.iter("dataModelExt"), MISSING).get("relId", "")
    drawing = find_child(package.get_part(package.get_target(context.name, link)), "spTree")
    space = GroupSpace(frame.matrix)
    shapes = [shape for node in drawing for shape in _iter_shapes(node, context, space)]
    if not shapes:
        body = Element("txBody")
        body.extend(node for node in model.findall("ptLst/pt/t/p") if node.find("r") is not None)
        text = create_shape_text(read_blocks(body, [], context), frame, MISSING)
        shapes = [Shape(frame, _UNSUPPORTED_SHAPE_FILL, text=text)]
    for shape in shapes:
        yield replace(shape, container=links)


def _find_placeholder(shape: Element) -> Element:
    """Return the ph element of `shape`, or `MISSING`."""
    return find_child(shape[0], "nvPr", "ph") if len(shape) else MISSING


def _resolve_inheritance(
    shape: Element, context: SlideContext
) -> tuple[list[Element], list[Element], Role]:
    """Return `shape` with its layout and master ancestors, its list styles, and its role."""
    defaults = find_child(context.presentation.root, "defaultTextStyle")
    element = _find_placeholder(shape)
    if element is MISSING:
        return [shape], [defaults], None
    index = element.get("idx", "0")
    layout_shape = _match_placeholder(context.layout, _get_base_type(element), index)
    typed_element = element if "type" in element.attrib else _find_placeholder(layout_shape)
    base_type = _get_base_type(typed_element)
    ancestors = [layout_shape, _match_placeholder(context.master, base_type, None)]
    role = _PLACEHOLDER_ROLES.get(base_type)
    list_styles = [find_child(ancestor, "txBody", "lstStyle") for ancestor in ancestors]
    list_styles += [find_child(context.master, "txStyles", _MASTER_STYLES[role]), defaults]
    return [shape, *ancestors], list_styles, role


def _get_base_type(element: Element) -> str:
    """Return the type of the master placeholder from which the ph `element` inherits."""
    name = element.get("type", "body")
    return "title" if name == "ctrTitle" else name if name in _PLACEHOLDER_ROLES else "body"


def _match_placeholder(root: Element, base_type: str, index: str | None) -> Element:
    """Return the placeholder in `root` that best matches `base_type` and `index`, or `MISSING`."""
    best, best_score = MISSING, 0
    for shape in find_child(root, "cSld", "spTree"):
        if (element := _find_placeholder(shape)) is not MISSING:
            index_score = (3 if base_type == "body" else 1) * (element.get("idx", "0") == index)
            score = 2 * (_get_base_type(element) == base_type) + index_score
            if score > best_score:
                best, best_score = shape, score
    return best
