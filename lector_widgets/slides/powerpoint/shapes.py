"""Positioned shapes with laid-out text, and the conversion of tables and charts to shapes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice
from typing import NamedTuple
from xml.etree.ElementTree import Element, SubElement, fromstring

from lector_widgets.slides.model import Role
from lector_widgets.slides.powerpoint.package import (
    DEGREE,
    MISSING,
    POINT,
    find_child,
    get_flag,
    get_number,
    merge_elements,
)
from lector_widgets.slides.powerpoint.presentation import SlideContext
from lector_widgets.slides.powerpoint.text import (
    create_list_style,
    read_blocks,
    resolve_font_reference,
)
from lector_widgets.slides.svg import Matrix
from lector_widgets.slides.text_layout import Block, Layout, compute_layout

_ANCHORS = {"ctr": 0.5, "b": 1.0}
_DEFAULT_INSETS = {"lIns": 7.2, "tIns": 3.6, "rIns": 7.2, "bIns": 3.6}

_CELL_INSET_NAMES = {"marL": "lIns", "marT": "tIns", "marR": "rIns", "marB": "bIns"}

_MAX_CHART_LABELS = 100  # series names and categories; a chart with more displays only a sample
_MAX_LABEL_LENGTH = 200
_MAX_CHART_FONT_SIZE = 14
_CHART_LINE_HEIGHT = 1.3

# The second path of each pair is for the types that Office 2016 added, such as waterfall.
_SERIES_NAME_PATHS = ("chart/plotArea/*/ser/tx//v", "chart/plotArea/*/series/tx//v")
_CATEGORY_PATHS = ("chart/plotArea/*/ser/cat", "chartData/data/strDim")


class Frame(NamedTuple):
    """A rectangle at (0, 0), in points, and its transform to slide coordinates."""

    width: float
    height: float
    matrix: Matrix

    def crop(self, left: float, top: float, width: float, height: float) -> "Frame":
        return Frame(width, height, self.matrix.translate(left, top))


class GroupSpace(NamedTuple):
    """The coordinate system of a group, which scales its shapes but not their text or lines."""

    matrix: Matrix = Matrix()
    scale_x: float = 1
    scale_y: float = 1

    def create_frame(self, transform: Element) -> Frame:
        """Return the frame that the xfrm element `transform` describes."""
        x, y, width, height = _read_rectangle(transform, "off", "ext")
        scale_x, scale_y = self.scale_x, self.scale_y
        matrix = self.matrix.translate((x + width / 2) * scale_x, (y + height / 2) * scale_y)
        angle = get_number(transform, "rot", DEGREE)
        if 45 <= angle % 180 < 135:
            scale_x, scale_y = scale_y, scale_x
        width, height = width * scale_x, height * scale_y
        flips = (-1 if get_flag(transform, name) else 1 for name in ("flipH", "flipV"))
        matrix = matrix.rotate(angle).scale(*flips).translate(-width / 2, -height / 2)
        return Frame(width, height, matrix)

    def create_child_space(self, transform: Element) -> "GroupSpace":
        """Return the coordinate system of a child group whose xfrm element is `transform`."""
        frame = self.create_frame(transform)
        x, y, width, height = _read_rectangle(transform, "chOff", "chExt")
        scale_x = frame.width / width if width else self.scale_x
        scale_y = frame.height / height if height else self.scale_y
        return GroupSpace(frame.matrix.translate(-x * scale_x, -y * scale_y), scale_x, scale_y)


class ShapeText(NamedTuple):
    """Laid-out text, and its transform to slide coordinates."""

    layout: Layout
    matrix: Matrix
    is_vertical: bool  # Japanese vertical writing


@dataclass(frozen=True)
class Shape:
    """A shape, picture, connector or table cell."""

    frame: Frame
    properties: Element  # the spPr, merged with the inherited properties
    style: Element = MISSING
    text: ShapeText | None = None
    role: Role = None
    container: Element | None = None  # the table or diagram that contains it
    fallback: "Shape | None" = None  # PowerPoint's image of the shape, which is drawn instead


def create_shape_text(blocks: Sequence[Block], frame: Frame, properties: Element) -> ShapeText:
    """Lay out `blocks` in `frame`, according to the bodyPr element `properties`."""
    width, height, matrix = frame
    if matrix.is_mirrored:  # a flipped shape keeps its text readable
        matrix = matrix.translate(width, 0).scale(-1, 1)
    left, top, right, bottom = (
        get_number(properties, name, POINT, default) for name, default in _DEFAULT_INSETS.items()
    )
    width, height = width - left - right, height - top - bottom
    matrix = matrix.translate(left + width / 2, top + height / 2)
    matrix = matrix.rotate(get_number(properties, "rot", DEGREE))
    direction = properties.get("vert", "horz")
    if direction != "horz":
        matrix = matrix.rotate(270 if direction == "vert270" else 90)
        width, height = height, width
    layout = compute_layout(blocks, width, wrap=properties.get("wrap") != "none")
    offset = (height - layout.height) * _ANCHORS.get(properties.get("anchor", ""), 0)
    is_vertical = direction not in ("horz", "vert", "vert270")
    return ShapeText(layout, matrix.translate(-width / 2, offset - height / 2), is_vertical)


def _read_rectangle(transform: Element, offset_tag: str, size_tag: str) -> tuple[float, ...]:
    """Return x, y, width and height in points."""
    offset, size = find_child(transform, offset_tag), find_child(transform, size_tag)
    width, height = (abs(get_number(size, name, POINT)) for name in ("cx", "cy"))
    return get_number(offset, "x", POINT), get_number(offset, "y", POINT), width, height


def _format_style_region(name: str, text_color: str, tint: int, bold: str = "off") -> str:
    border = '<ln w="12700"><solidFill><schemeClr val="lt1"/></solidFill></ln>'
    return f"""<{name}><tcTxStyle b="{bold}"><schemeClr val="{text_color}"/></tcTxStyle><tcStyle>
        <tcBdr><insideH>{border}</insideH><insideV>{border}</insideV></tcBdr><fill><solidFill>
        <schemeClr val="accent1"><tint val="{tint}%"/></schemeClr></solidFill></fill>
        </tcStyle></{name}>"""


# PowerPoint's default, Medium Style 2, which other programs reference but do not define.
_DEFAULT_TABLE_STYLE = fromstring(
    '<tblStyle styleId="{5C22544A-7EE6-4342-B048-85BDC9FD1C3A}">'
    + _format_style_region("wholeTbl", "dk1", 20)
    + _format_style_region("band1H", "dk1", 40)
    + _format_style_region("firstRow", "lt1", 100, bold="on")
    + "</tblStyle>"
)


class _Cell(NamedTuple):
    rows: range
    columns: range
    properties: Element
    regions: list[Element]  # the applicable parts of the table style, by precedence
    blocks: list[Block]

    @property
    def body_properties(self) -> Element:
        """The cell's properties as a bodyPr element."""
        attributes = self.properties.items()
        return Element("bodyPr", {_CELL_INSET_NAMES.get(k, k): value for k, value in attributes})


def iter_table_shapes(table: Element, frame: Frame, context: SlideContext) -> Iterator[Shape]:
    """Yield the cells of `table` in row order, each merged cell once, and then their borders."""
    widths = (get_number(column, "w", POINT) for column in find_child(table, "tblGrid"))
    xs = list(accumulate(widths, initial=0.0))
    heights = [get_number(row, "h", POINT) for row in table.findall("tr")]
    table_cells = list(_read_cells(table, len(heights), len(xs) - 1, context))
    for cell in sorted(table_cells, key=lambda cell: len(cell.rows)):
        if "vert" not in cell.properties.attrib:  # a row's declared height is a minimum
            width = xs[cell.columns.stop] - xs[cell.columns.start]
            text = create_shape_text(cell.blocks, Frame(width, 0, Matrix()), cell.body_properties)
            margins = (get_number(cell.properties, name, POINT, 3.6) for name in ("marT", "marB"))
            min_height = text.layout.height + sum(margins)
            heights[cell.rows[-1]] += max(min_height - sum(heights[row] for row in cell.rows), 0)
    ys = list(accumulate(heights, initial=0.0))
    borders: list[Shape] = []
    for cell in table_cells:
        left, top = xs[cell.columns.start], ys[cell.rows.start]
        box = frame.crop(left, top, xs[cell.columns.stop] - left, ys[cell.rows.stop] - top)
        fills = (find_child(region, "tcStyle", "fill") for region in cell.regions)
        text = create_shape_text(cell.blocks, box, cell.body_properties)
        yield Shape(box, merge_elements(cell.properties, *fills), text=text, container=table)
        borders += _iter_borders(cell, box, len(heights), len(xs) - 1)
    yield from borders


def _read_cells(
    table: Element, row_count: int, column_count: int, context: SlideContext
) -> Iterator[_Cell]:
    options = find_child(table, "tblPr")
    style_id = find_child(options, "tableStyleId").text
    styles = (*context.presentation.table_styles, _DEFAULT_TABLE_STYLE)
    style = next((item for item in styles if item.get("styleId") == style_id), MISSING)
    defaults = find_child(context.master, "txStyles", "otherStyle")
    for y, row in enumerate(table.findall("tr")):
        for x, cell in enumerate(row.findall("tc")[:column_count]):
            if get_flag(cell, "hMerge") or get_flag(cell, "vMerge"):
                continue
            rows = range(y, min(y + max(int(get_number(cell, "rowSpan")), 1), row_count))
            columns = range(x, min(x + max(int(get_number(cell, "gridSpan")), 1), column_count))
            edges = {
                "firstRow": y == 0,
                "lastRow": rows.stop == row_count,
                "firstCol": x == 0,
                "lastCol": columns.stop == column_count,
            }
            names = [edge for edge, applies in edges.items() if applies and get_flag(options, edge)]
            if get_flag(options, "bandRow"):
                names.append(f"band{(y - get_flag(options, 'firstRow')) % 2 + 1}H")
            regions = [find_child(style, region) for region in (*names, "wholeTbl")]
            text_style = merge_elements(*(find_child(region, "tcTxStyle") for region in regions))
            run_properties = resolve_font_reference(text_style)
            run_properties.attrib.update(text_style.attrib)
            list_styles = [create_list_style(run_properties), defaults]
            blocks = read_blocks(find_child(cell, "txBody"), list_styles, context)
            yield _Cell(rows, columns, find_child(cell, "tcPr"), regions, blocks)


def _iter_borders(cell: _Cell, box: Frame, row_count: int, column_count: int) -> Iterator[Shape]:
    w, h = box.width, box.height
    sides = (
        ("lnL", "left" if cell.columns.start == 0 else "insideV", box.crop(0, 0, 0, h)),
        ("lnR", "right" if cell.columns.stop == column_count else "insideV", box.crop(w, 0, 0, h)),
        ("lnT", "top" if cell.rows.start == 0 else "insideH", box.crop(0, 0, w, 0)),
        ("lnB", "bottom" if cell.rows.stop == row_count else "insideH", box.crop(0, h, w, 0)),
    )
    for tag, side, frame in sides:
        inherited = (find_child(region, "tcStyle", "tcBdr", side, "ln") for region in cell.regions)
        line = merge_elements(find_child(cell.properties, tag), *inherited)
        if len(line):
            line.tag = "ln"
            properties = Element("spPr")
            properties.extend([Element("prstGeom", prst="line"), line])
            yield Shape(frame, properties)


def read_chart(chart: Element, frame: Frame, context: SlideContext) -> ShapeText | None:
    """Return the titles, series names and categories of `chart` as a list in `frame`, or None."""
    body = Element("txBody")
    for title in (*chart.findall("chart/title/tx"), *chart.findall("chart/plotArea/*/title/tx")):
        body.extend(paragraph for paragraph in title.findall("rich/p") if paragraph.findtext("r/t"))
        body.extend(_create_label_paragraph(cell.text) for cell in title.iter("v") if cell.text)
    texts = islice(_iter_chart_labels(chart), _MAX_CHART_LABELS**2)
    labels = dict.fromkeys(filter(None, map(str.strip, texts)))
    body.extend(map(_create_label_paragraph, islice(labels, _MAX_CHART_LABELS)))
    if not len(body):
        return None
    size = min(_MAX_CHART_FONT_SIZE, frame.height / (_CHART_LINE_HEIGHT * (len(body) + 1)))
    defaults = Element("rPr", sz=str(round(100 * size)))
    SubElement(SubElement(defaults, "solidFill"), "schemeClr", val="tx1")
    style = create_list_style(defaults)
    for level in style:
        level.set("algn", "ctr")
    blocks = read_blocks(body, [style], context)
    return create_shape_text(blocks, frame, Element("bodyPr", anchor="ctr"))


def _iter_chart_labels(chart: Element) -> Iterator[str]:
    for path in _SERIES_NAME_PATHS:
        yield from (cell.text or "" for cell in chart.iterfind(path))
    for path in _CATEGORY_PATHS:
        for categories in chart.iterfind(path):
            # Formatted numbers, such as dates, are stored as serial numbers and not as displayed.
            number_format = find_child(categories, "numRef", "numCache", "formatCode")
            if number_format is MISSING or number_format.text == "General":
                yield from ("".join(point.itertext()) for point in categories.iter("pt"))


def _create_label_paragraph(text: str) -> Element:
    paragraph = Element("p")
    SubElement(SubElement(paragraph, "r"), "t").text = text[:_MAX_LABEL_LENGTH]
    return paragraph
