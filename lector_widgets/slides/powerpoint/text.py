"""Parsing of a text body's paragraphs, bullets and equations, with their inherited properties."""

import re
from collections.abc import Iterator, Sequence
from xml.etree.ElementTree import Element, SubElement

from lector_widgets.slides.powerpoint.package import (
    MISSING,
    POINT,
    find_child,
    find_choice,
    get_flag,
    get_fraction,
    get_number,
    merge_elements,
)
from lector_widgets.slides.powerpoint.presentation import FILL_TAGS, SlideContext, Theme
from lector_widgets.slides.text_layout import Block, Font, Run

_BULLET_TAGS = frozenset({"buNone", "buChar", "buAutoNum", "buBlip"})
_WINGDINGS = dict(zip("lnpqu§Øüv", "●■□❑◆▪➢✓❖", strict=True))
_ROMAN_DIGITS = ("", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix")
_NUMBER_FORMATS = {"ParenBoth": "({})", "ParenR": "{})", "Period": "{}."}

_MATH_RISES = {"sup": 0.3, "sub": -0.25, "lim": -0.25, "deg": 0.3}

_Fragment = tuple[str, float, Element]  # text, baseline offset in ems, and run properties

_ALIGNMENTS = {"ctr": 0.5, "r": 1.0}
_HYPERLINK_FILL = Element("solidFill")
_HYPERLINK_FILL.append(Element("schemeClr", val="hlink"))
_LINE_BREAK = re.compile("\r\n?|_x000[ABD]_")


def read_blocks(
    body: Element, list_styles: Sequence[Element], context: SlideContext, autofit: Element = MISSING
) -> list[Block]:
    """Return the paragraphs of the txBody `body`. `list_styles` are inherited, nearest first."""
    scale, reduction = (
        get_fraction(autofit, "fontScale", 1),
        get_fraction(autofit, "lnSpcReduction"),
    )
    list_styles = [style for style in (find_child(body, "lstStyle"), *list_styles) if len(style)]
    bullets = _BulletGenerator(context.theme)
    blocks = []
    for paragraph in body.findall("p"):
        local_properties = find_child(paragraph, "pPr")
        level = int(get_number(local_properties, "lvl"))
        inherited = (find_child(style, f"lvl{level + 1}pPr") for style in list_styles)
        properties = merge_elements(local_properties, *inherited)
        defaults = merge_elements(*properties.findall("defRPr"))
        fragments = [item for item in _iter_fragments(paragraph, context.slide_number) if item[0]]
        runs = [
            Run(text, _resolve_font(merge_elements(style, defaults), context.theme, scale, rise))
            for text, rise, style in fragments or [("", 0, find_child(paragraph, "endParaRPr"))]
        ]
        font, line_spacing = runs[0].font, find_child(properties, "lnSpc")
        block = Block(
            runs,
            align=_get_alignment(paragraph, properties),
            margin=get_number(properties, "marL", POINT),
            indent=get_number(properties, "indent", POINT),
            bullet=bullets.create_next(properties, level, font) if fragments else None,
            spacing=get_fraction(find_child(line_spacing, "spcPct"), "val", 1) - reduction,
            pitch=get_number(find_child(line_spacing, "spcPts"), "val", 100) or None,
            space_before=_compute_spacing(find_child(properties, "spcBef"), font.size),
            space_after=_compute_spacing(find_child(properties, "spcAft"), font.size),
        )
        blocks.append(block)
    return blocks


def create_list_style(run_style: Element) -> Element:
    """Return a list style that applies the run properties `run_style` to every level."""
    defaults = Element("defRPr", run_style.attrib)
    defaults.extend(run_style)
    style = Element("lstStyle")
    for level in range(1, 10):
        SubElement(style, f"lvl{level}pPr").append(defaults)
    return style


def resolve_font_reference(reference: Element) -> Element:
    """Return the run properties of the fontRef `reference`: a theme font and a color."""
    run_style = Element("rPr")
    if len(reference):
        SubElement(run_style, "solidFill").extend(reference)
    if reference.get("idx") == "major":
        run_style.extend([Element("latin", typeface="+mj-lt"), Element("ea", typeface="+mj-ea")])
    return run_style


def _iter_fragments(paragraph: Element, slide_number: int) -> Iterator[_Fragment]:
    for element in paragraph:
        run_style = find_child(element, "rPr")
        if element.tag == "br":
            yield "\n", 0, run_style
        elif element.tag == "fld" and element.get("type") == "slidenum":
            yield str(slide_number), 0, run_style
        elif element.tag in ("r", "fld"):
            yield _LINE_BREAK.sub("\n", find_child(element, "t").text or ""), 0, run_style
        elif element.tag == "m":
            yield from _iter_math_fragments(element)
        elif element.tag == "AlternateContent":
            yield from _iter_fragments(find_child(element, "Choice"), slide_number)


def _resolve_font(run_style: Element, theme: Theme, scale: float, rise: float) -> Font:
    is_link = run_style.find("hlinkClick") is not None
    fill = _HYPERLINK_FILL if is_link else find_choice(run_style, FILL_TAGS)
    if fill.tag == "noFill" and len(outline := find_child(run_style, "ln", "solidFill")):
        fill = outline  # unfilled text has the color of its outline
    elif fill.tag == "gradFill":
        fill = find_child(fill, "gsLst", "gs")
    return Font(
        size=max(get_number(run_style, "sz", 100, 18) * scale, 1),
        color=theme.resolve_color(fill) or ("#00000000" if fill.tag == "noFill" else "#000000"),
        face=theme.resolve_typeface(find_child(run_style, "latin").get("typeface", "+mn-lt")),
        asian_face=theme.resolve_typeface(find_child(run_style, "ea").get("typeface", "+mn-ea")),
        bold=get_flag(run_style, "b"),
        italic=get_flag(run_style, "i"),
        underline=is_link or run_style.get("u", "none") != "none",
        rise=rise or get_fraction(run_style, "baseline"),
    )


def _get_alignment(paragraph: Element, properties: Element) -> float:
    if find_child(paragraph, "m", "oMathPara") is not MISSING:
        return 0.5
    return _ALIGNMENTS.get(properties.get("algn", ""), 0)


def _compute_spacing(spacing: Element, size: float) -> float:
    line_count = get_fraction(find_child(spacing, "spcPct"), "val")
    return get_number(find_child(spacing, "spcPts"), "val", 100, default=1.2 * size * line_count)


class _BulletGenerator:
    """Creates the bullets and numbers of one text body, which are drawn but not extracted."""

    def __init__(self, theme: Theme) -> None:
        self._theme = theme
        self._counts: dict[int, int] = {}

    def create_next(self, properties: Element, level: int, font: Font) -> Run | None:
        """Return the bullet of the next paragraph, whose first run has `font`, or None."""
        bullet = find_choice(properties, _BULLET_TAGS)
        count = self._counts.get(level, 0)
        self._counts = {outer: self._counts[outer] for outer in self._counts if outer < level}
        if bullet.tag == "buAutoNum":
            self._counts[level] = count + 1
            start = int(get_number(bullet, "startAt", default=1))
            symbol = _format_list_number(count + start, bullet.get("type", ""))
        elif bullet.tag in ("buChar", "buBlip"):
            symbol = bullet.get("char") or "•"
            typeface = find_child(properties, "buFont").get("typeface", "")
            if "dings" in typeface or symbol >= "\uf000":
                symbol = _WINGDINGS.get(chr(ord(symbol[0]) & 0xFF), "•")
        else:
            return None
        size = font.size * get_fraction(find_choice(properties, {"buSzPct", "buSzTx"}), "val", 1)
        color = self._theme.resolve_color(find_choice(properties, {"buClr", "buClrTx"}))
        return Run(symbol, Font(size, color or font.color))


def _format_list_number(count: int, scheme: str) -> str:
    text = str(count)
    if scheme.startswith("alpha"):
        text = chr(ord("a") + (count - 1) % 26)
    elif scheme.startswith("roman") and 0 < count < 40:
        text = "x" * (count // 10) + _ROMAN_DIGITS[count % 10]
    elif scheme.startswith("circle") and 0 < count <= 20:
        text = chr(ord("①") + count - 1)
    templates = (value for suffix, value in _NUMBER_FORMATS.items() if scheme.endswith(suffix))
    return next(templates, "{}").format(text.upper() if "Uc" in scheme else text)


def _iter_math_fragments(element: Element, rise: float = 0) -> Iterator[_Fragment]:
    """Yield an Office Math `element` as linear text, with the operators its structure implies."""
    rise = _MATH_RISES.get(element.tag, rise)
    properties = find_child(element, f"{element.tag}Pr")
    run_properties = find_child(properties, "ctrlPr", "rPr")
    parts = [part for part in element if not part.tag.endswith("Pr")]
    opening = separator = closing = ""
    match element.tag:
        case "r":
            # A run has math properties and then text properties, under the same local name.
            yield find_child(element, "t").text or "", rise, [MISSING, *element.findall("rPr")][-1]
            return
        case "d":
            opening = _get_math_symbol(properties, "begChr", "(")
            closing = _get_math_symbol(properties, "endChr", ")")
            separator = _get_math_symbol(properties, "sepChr", "|")
        case "f":
            separator = "/"
        case "num" | "den" if any(sign in "".join(element.itertext()) for sign in "+-−"):
            opening, closing = "(", ")"
        case "nary":
            opening = _get_math_symbol(properties, "chr", "∫")
        case "rad":
            opening = "√"
        case "func" | "mr":
            separator = " "
        case "m" | "eqArr" | "oMathPara":
            separator = "; "
    yield opening, rise, run_properties
    for index, part in enumerate(parts):
        yield separator if index else "", rise, run_properties
        yield from _iter_math_fragments(part, rise)
    yield closing, rise, run_properties


def _get_math_symbol(properties: Element, name: str, default: str) -> str:
    return next(iter(find_child(properties, name).attrib.values()), default)
