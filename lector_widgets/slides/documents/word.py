"""Reader for DOCX files, which Mammoth converts to HTML.

Mammoth omits tracked deletions, comments, headers and footers. It also omits equations and text
with ruby, and keeps hidden text, so those are rewritten in a copy first.
"""

import io
import zipfile
from pathlib import Path
from xml.parsers.expat import ExpatError

from lxml import etree

from lector_widgets.slides.documents import html_content
from lector_widgets.slides.documents.html_content import Element
from lector_widgets.slides.documents.sections import paginate_document
from lector_widgets.slides.documents.xml_parts import parse_part, read_parts
from lector_widgets.slides.model import Page
from lector_widgets.slides.zip_container import make_corruption_error, open_container

_STYLE_MAP = """
p[style-name^='toc'] => !
p[style-name^='contents'] => !
p[style-name='table of figures'] => !
p[style-name='Title'] => h1:fresh
p[style-name='Source Code'] => pre:fresh
p[style-name='Preformatted Text'] => pre:fresh
p[style-name='HTML Preformatted'] => pre:fresh
r[style-name='Verbatim Char'] => code
r[style-name='Emphasis'] => em
r.LectorFormula => code
u => u
"""
_OUTLINE_STYLE = "LectorOutline"
_STYLE_MAP += "\n".join(f"p.{_OUTLINE_STYLE}{level} => h{level + 1}:fresh" for level in range(6))
_MAX_STYLE_DEPTH = 20  # bounds a cycle of `basedOn`
_MATH_OPERATORS = {"sup": "^", "sub": "_", "den": "/"}
_CONVERSION_ERRORS = (
    ExpatError,
    OSError,
    LookupError,
    ValueError,
    TypeError,
    AttributeError,
    RecursionError,
)


def read_pages(path: Path) -> list[Page]:
    """Return the pages of the document's sections, with tracked changes accepted."""
    import mammoth

    parts = _parse_parts(path)
    styles = {
        _get_value(style, attribute="styleId"): style
        for root in parts.values()
        for style in root.iterfind("{*}style")
    }
    copy = io.BytesIO()
    with zipfile.ZipFile(copy, "w") as archive:
        for name, root in parts.items():
            _simplify_part(root, styles)
            archive.writestr(name, etree.tostring(root))
    try:
        result = mammoth.convert_to_html(
            copy, style_map=_STYLE_MAP, include_embedded_style_map=False, convert_image=lambda _: []
        )
    except _CONVERSION_ERRORS as error:
        raise make_corruption_error(path, ".docx", error) from error
    content = html_content.select_content(html_content.parse_html(path.name, result.value))
    return paginate_document(path.name, [html_content.extract_paragraphs(content)])


def describe_exclusion(path: Path, encoding: str | None = None) -> str | None:
    """Return why `path` is no material: it is a table or has no text. Otherwise None."""
    bodies = [body for root in _parse_parts(path).values() for body in root.iterfind("{*}body")]
    if not bodies:
        raise make_corruption_error(path, ".docx", "it has no document body")

    def count_characters(element: Element) -> int:
        return html_content.count_characters(text.text or "" for text in element.iter("{*}t"))

    row_lengths = [count_characters(row) for row in bodies[0].iterfind("{*}tbl/{*}tr")]
    return html_content.describe_missing_prose(path.name, count_characters(bodies[0]), row_lengths)


def _parse_parts(path: Path) -> dict[str, Element]:
    with open_container(path, ".docx") as archive:
        names = [name for name in archive.namelist() if name.endswith((".xml", ".rels"))]
        parts = read_parts(path, archive, [n for n in names if not n.startswith("customXml/")])
    return {name: parse_part(path, name, data) for name, data in parts.items()}


def _simplify_part(root: Element, styles: dict[str | None, Element]) -> None:
    """Rewrite the elements of `root` that Mammoth would lose or wrongly keep."""
    namespace = f"{{{etree.QName(root).namespace}}}"
    for ruby in list(root.iter("{*}ruby")):
        ruby[:] = ruby.findall("{*}rubyBase/{*}r/{*}t")
    etree.strip_tags(root, "{*}ruby", "{*}fldSimple", "{*}oMathPara")
    for formula in list(root.iter("{*}oMath")):
        text = _convert_formula(formula)
        formula.clear()
        formula.tag = f"{namespace}r"
        properties = etree.SubElement(formula, f"{namespace}rPr")
        etree.SubElement(properties, f"{namespace}rStyle", {f"{namespace}val": "LectorFormula"})
        etree.SubElement(formula, f"{namespace}t").text = text
    for paragraph in list(root.iter(f"{namespace}p")):
        paragraph_style = _get_value(paragraph.find("{*}pPr/{*}pStyle"))
        is_hidden = _find_style_property(styles, paragraph_style, "{*}rPr/{*}vanish")
        for run in paragraph.iter(f"{namespace}r"):
            run_style = _get_value(run.find("{*}rPr/{*}rStyle"))
            inherited = _find_style_property(styles, run_style, "{*}rPr/{*}vanish")
            flags = (run.find("{*}rPr/{*}vanish"), inherited, is_hidden)
            flag = next((flag for flag in flags if flag is not None), None)
            if flag is not None and _get_value(flag) not in ("0", "false", "off"):
                etree.strip_elements(run, "{*}t", "{*}sym", "{*}footnoteReference")
        outline = paragraph.find("{*}pPr/{*}outlineLvl")
        if outline is None:
            outline = _find_style_property(styles, paragraph_style, "{*}pPr/{*}outlineLvl")
        is_contents = (paragraph_style or "").lower().startswith(("toc", "contents"))
        if _get_value(outline) in list("012345") and not is_contents:
            properties = paragraph.find("{*}pPr")
            etree.strip_elements(properties, "{*}pStyle")
            style_id = f"{_OUTLINE_STYLE}{_get_value(outline)}"
            etree.SubElement(properties, f"{namespace}pStyle", {f"{namespace}val": style_id})


def _find_style_property(
    styles: dict[str | None, Element], style_id: str | None, path: str
) -> Element | None:
    """Return the element at `path` in the style `style_id` or in a style that it is based on."""
    for _ in range(_MAX_STYLE_DEPTH):
        if style_id is None or (style := styles.get(style_id)) is None:
            break
        if (element := style.find(path)) is not None:
            return element
        style_id = _get_value(style.find("{*}basedOn"))
    return None


def _get_value(element: Element | None, attribute: str = "val") -> str | None:
    """Return an attribute in the namespace of `element`, or None if either is absent."""
    if element is None:
        return None
    value: str | None = element.get(f"{{{etree.QName(element).namespace}}}{attribute}")
    return value


def _convert_formula(element: Element) -> str:
    """Return an equation as one line of text, such as `x^2` or `(a+b)/c`."""
    tag = etree.QName(element).localname
    if tag in ("t", "del"):
        return (element.text or "") if tag == "t" else ""
    text = "".join(map(_convert_formula, element.iterchildren("*")))
    if tag == "d":
        return f"({text})"
    if tag in ("nary", "rad"):
        symbol = _get_value(element.find("{*}naryPr/{*}chr")) or ("∫" if tag == "nary" else "√")
        return f"{symbol}{text}" if tag == "nary" or text.isalnum() else f"{symbol}({text})"
    if text and tag in ("num", *_MATH_OPERATORS):
        return _MATH_OPERATORS.get(tag, "") + (text if text.isalnum() else f"({text})")
    return text
