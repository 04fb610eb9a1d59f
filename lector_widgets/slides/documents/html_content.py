"""Selection of the content of an HTML document, without its navigation and hidden elements."""

import re
from collections.abc import Iterable
from typing import Any, TypeAlias

from lxml import etree, html

from lector_widgets.errors import InputError
from lector_widgets.slides import limits
from lector_widgets.slides.documents.sections import CELL_SEPARATOR
from lector_widgets.slides.html_text import HtmlParagraph, parse_paragraphs
from lector_widgets.slides.markdown.rendering import convert_tex_to_text

Element: TypeAlias = Any  # lxml has no type annotations

_OMITTED_TAGS = frozenset(
    {"script", "style", "template", "noscript", "nav", "footer", "dialog", "svg", "canvas"}
    | {"button", "select", "textarea", "object", "annotation", "annotation-xml"}
)
# Values of `role`, which may have the prefix `doc-`, and of `epub:type`.
_OMITTED_ROLES = frozenset(
    {"navigation", "banner", "contentinfo", "search", "dialog", "toc", "landmarks", "index"}
    | {"pagebreak", "page-list", "noteref", "backlink", "cover", "copyright-page"}
)
# The classes and ids that Pandoc, Quarto, bookdown, Sphinx, MkDocs, Marp and Moodle write.
_OMITTED_NAMES = frozenset(
    {"toc", "table-of-contents", "toctree-wrapper", "navbar", "navigation", "book-summary"}
    | {"breadcrumb", "breadcrumbs", "book_toc", "sphinxsidebar", "skip-link", "footer"}
    | {"headerlink", "anchorjs-link", "anchor-section", "footnote-ref", "footnote-back"}
    | {"hidden", "sr-only", "visually-hidden", "screen-reader-only", "accesshide", "linenos"}
    | {"quarto-title-meta", "quarto-title-authors", "bespoke-marp-note"}
)
_HIDING_CSS = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden")
_FOOTNOTE_LINK = re.compile(r"#(?:foot|end)note-")  # as Mammoth writes them
_HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6")
_EXTERNAL_LINK = re.compile(r"\w+:|//")
_MAX_ROW_LENGTH = 400  # a longer row belongs to a page layout, or holds paragraphs
_MIN_TABLE_ROWS = 5
_MIN_TABLE_FRACTION = 0.8
_MIN_LINK_LIST_LENGTH = 3
_EMBEDDED_FILE = re.compile(r"(?<=;base64,)[\w+/=]+")
_MATHML_SCRIPTS = {"msup": ("sup",), "msub": ("sub",), "msubsup": ("sub", "sup")}


def parse_html(name: str, source: str) -> Element:
    """Return the root of the HTML or XHTML `source`. Nothing is fetched or run."""
    data = _EMBEDDED_FILE.sub("", source).encode()
    limits.validate_tag_count(name, [data])
    parser = html.HTMLParser(encoding="utf-8", remove_comments=True, huge_tree=True)
    root = etree.fromstring(data, parser) if data.strip() else None
    # The parser discards the rest of the file after a fatal error, such as too deep nesting.
    for error in parser.error_log.filter_from_fatals():
        raise InputError(
            f"{name} cannot be parsed at line {error.line} ({error.message.strip()}). "
            "Open it in a web browser, and print it to PDF."
        )
    if root is None:
        return html.Element("html")
    # Without a `<body>` tag, the parser leaves HTML5 elements such as `main` in the head.
    etree.strip_elements(root, "title", with_tail=False)
    return root


def select_content(root: Element) -> Element:
    """Return the element of `root` with the main content, after removing all else from it."""
    regions = [
        element
        for element in root.xpath(".//main | .//*[@role='main']")
        if element.get("hidden") is None and element.text_content().strip()
    ]
    outermost = [region for region in regions if not {*region.iterancestors()} & {*regions}]
    content = outermost[0] if len(outermost) == 1 else root
    remove_hidden_elements(content)
    return content


def remove_hidden_elements(root: Element) -> None:
    """Remove navigation, notes and invisible elements below `root`, and simplify its formulas."""
    for element in [element for element in root.iterdescendants("*") if _is_omitted(element)]:
        element.drop_tree()
    for element in filter(_is_link_list, _find_outermost(root, "ul", "ol")):
        element.drop_tree()
    for element in root.find_class("math"):
        if not len(element):
            element.tag, element.text = "code", convert_tex_to_text(element.text or "")
    for formula in _find_outermost(root, "math"):
        _simplify_mathml(formula)


def extract_paragraphs(content: Element) -> list[HtmlParagraph]:
    """Return the paragraphs of `content`, with one for each short row of a table."""
    for row in list_table_rows(content):
        for element in list(row.iter("p", "div", "br", "ul", "ol", "li")):
            element.tag, element.tail = "span", f" {element.tail or ''}"
        cells = list(row.iterchildren("td", "th"))
        for cell in cells:
            cell.tag = "b" if cell.tag == "th" else "span"
            cell.tail = None if cell is cells[-1] else CELL_SEPARATOR
    etree.strip_attributes(content, "class")  # `notes` hides an element only on a slide
    for body in content.iter("body"):
        body.attrib.clear()
    return [
        item
        for item in parse_paragraphs(serialize_html(content))
        if item.paragraph.text.replace("|", "").strip()
    ]


def serialize_html(element: Element) -> str:
    """Return the markup of `element`, without the text that follows it."""
    return str(html.tostring(element, encoding="unicode", with_tail=False))


def list_table_rows(content: Element) -> list[Element]:
    """Return the rows of the tables in `content` that hold data, and not a page layout."""
    return [
        row
        for row in content.iter("tr")
        if next(row.iter("table", "pre", *_HEADING_TAGS), None) is None
        and count_characters(row.itertext()) <= _MAX_ROW_LENGTH
    ]


def count_characters(texts: Iterable[str]) -> int:
    """Return the number of characters in `texts`, except whitespace."""
    return sum(len(word) for text in texts for word in text.split())


def describe_missing_prose(name: str, length: int, row_lengths: list[int]) -> str | None:
    """Return why a document of `length` characters is no material, or None if it is one.

    A file that is nearly all table rows is an export, such as a log or a gradebook.
    """
    if not length:
        return f"{name} has no text of its own, so it was not read."
    if len(row_lengths) >= _MIN_TABLE_ROWS and sum(row_lengths) >= _MIN_TABLE_FRACTION * length:
        return (
            f"{name} holds only a table, so it was not read as a material. Save a log or grades "
            "as CSV or XLSX, and a material as PDF."
        )
    return None


def _find_outermost(root: Element, *tags: str) -> list[Element]:
    """Return the elements with one of `tags` that are inside no other such element."""
    elements, walker = [], etree.iterwalk(root, events=("start",), tag=tags)
    for _, element in walker:
        elements.append(element)
        walker.skip_subtree()
    return elements


def _is_omitted(element: Element) -> bool:
    """Return whether `element` is navigation, a note or invisible."""
    tag, attributes = element.tag, element.attrib
    if tag in _OMITTED_TAGS:
        return bool(tag != "footer" or element.getparent().tag != "blockquote")
    if tag == "header" and element.find(".//nav") is not None:
        return True
    if not attributes:
        return False
    roles = f"{attributes.get('role', '')} {attributes.get('epub:type', '')}".split()
    if _OMITTED_ROLES.intersection(role.removeprefix("doc-") for role in roles):
        return True
    if tag == "body":  # scripts often hide it until they have loaded
        return False
    classes = attributes.get("class", "").lower().split()
    # Pandoc derives a section's id from its heading, which may be "Navigation".
    is_section = tag in ("section", *_HEADING_TAGS) or "section" in classes
    names = classes if is_section else [*classes, attributes.get("id", "").lower()]
    return bool(
        attributes.get("hidden") not in (None, "until-found")
        or attributes.get("aria-hidden") == "true"
        or _HIDING_CSS.search(attributes.get("style", ""))
        or _OMITTED_NAMES.intersection(names)
        or (tag == "div" and attributes.get("id") == "sidebar")
        or _FOOTNOTE_LINK.match(attributes.get("href", ""))
        or ("notes" in classes and (tag == "aside" or _is_on_slide(element)))
    )


def _is_on_slide(element: Element) -> bool:
    return any(
        parent.tag == "slide" or "slide" in parent.get("class", "").split()
        for parent in element.iterancestors()
    )


def _is_link_list(element: Element) -> bool:
    """Return whether a list has only links within the site, as a menu or table of contents does."""
    links = [a for a in element.iter("a") if not _EXTERNAL_LINK.match(a.get("href", "//"))]
    link_length = count_characters(link.text_content() for link in links)
    return len(links) >= _MIN_LINK_LIST_LENGTH and link_length == count_characters(
        element.itertext()
    )


def _simplify_mathml(formula: Element) -> None:
    """Turn `formula` into code whose scripts and fractions survive as plain text."""
    for element in formula.iter("*"):
        element.text = (element.text or "").strip()
        if element is not formula:
            element.tail = None
    for element in list(formula.iter("mfrac", *_MATHML_SCRIPTS)):
        for script, tag in zip(element[1:], _MATHML_SCRIPTS.get(element.tag, ()), strict=False):
            script.tag = tag
        if element.tag == "mfrac" and len(element) == 2:
            for operand in element:
                if len(operand) > 1 and operand.tag == "mrow":
                    operand.text, operand[-1].tail = "(", ")"
            element[0].tail = "/"
    formula.tag = "code"
