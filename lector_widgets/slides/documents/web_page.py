"""Reader for HTML files: a reveal.js deck by slide, and any other page by section."""

import re
from dataclasses import replace
from pathlib import Path
from textwrap import dedent

from lector_widgets.errors import InputError
from lector_widgets.file_io.archives import open_binary
from lector_widgets.slides import limits
from lector_widgets.slides.documents import html_content
from lector_widgets.slides.documents.html_content import Element
from lector_widgets.slides.documents.sections import paginate_document
from lector_widgets.slides.formats import read_text_file, translate_os_errors
from lector_widgets.slides.html_text import parse_slide_html
from lector_widgets.slides.markdown.deck import DeckSettings, parse_deck, parse_separator
from lector_widgets.slides.markdown.rendering import preprocess_markdown
from lector_widgets.slides.model import WIDESCREEN_ASPECT_RATIO, Page

_REPORT_ATTRIBUTE = b'data-lector-report="'
_HEAD_BYTES = 1024  # the HTML standard requires the charset declaration within these
_CODE_PAGE = re.compile(rb"""charset=["']?(windows-125[0-8]|iso-8859-[2-9]|koi8-[ru])\b""", re.I)
_REPORT_CAUSE = "is a report that Lector wrote, and not a material."


def read_pages(path: Path, encoding: str | None = None) -> list[Page]:
    """Return a page for each slide of a reveal.js deck, or else the pages of the sections."""
    if _is_report(path):
        raise InputError(f"{path.name} {_REPORT_CAUSE} Open it in a web browser.")
    root = _parse_file(path, encoding)
    if slides := _find_reveal_slides(root):
        limits.validate_page_count(path.name, len(slides))
        return [page for slide in slides for page in _parse_reveal_slide(path.name, slide)]
    paragraphs = html_content.extract_paragraphs(html_content.select_content(root))
    return paginate_document(path.name, [paragraphs])


def describe_exclusion(path: Path, encoding: str | None = None) -> str | None:
    """Return why `path` is no material: it is a report, a table or empty. Otherwise None."""
    if _is_report(path):
        return f"{path.name} {_REPORT_CAUSE}"
    root = _parse_file(path, encoding)
    if slides := _find_reveal_slides(root):
        if all(slide.get("data-markdown") for slide in slides):
            file_name = slides[0].get("data-markdown")
            return f"{path.name} only loads slides from {file_name!r}, so it was not read."
        return None
    content = html_content.select_content(root)
    rows = html_content.list_table_rows(content)
    row_lengths = [html_content.count_characters(row.itertext()) for row in rows]
    length = html_content.count_characters(content.itertext())
    return html_content.describe_missing_prose(path.name, length, row_lengths)


def _is_report(path: Path) -> bool:
    return _REPORT_ATTRIBUTE in _read_head(path)


def _read_head(path: Path) -> bytes:
    with translate_os_errors(path), open_binary(path) as file:
        return file.read(_HEAD_BYTES)


def _parse_file(path: Path, encoding: str | None) -> Element:
    """Parse `path`. A single-byte code page is hard to detect, so its declaration is used."""
    if not encoding and (code_page := _CODE_PAGE.search(_read_head(path))):
        encoding = code_page[1].decode()
    return html_content.parse_html(path.name, read_text_file(path, encoding))


def _find_reveal_slides(root: Element) -> list[Element]:
    """Return the slides of a reveal.js deck in order, with those of each vertical stack."""
    slides: list[Element] = []
    containers = [root for deck in root.find_class("reveal") for root in deck.find_class("slides")]
    for section in containers[0].findall("section") if containers else []:
        stack = section.findall("section")
        if _is_hidden(section):
            for slide in stack:
                slide.set("data-visibility", "hidden")
        slides += stack or [section]
    return slides


def _is_hidden(slide: Element) -> bool:
    return bool(slide.get("data-visibility") == "hidden")


def _parse_reveal_slide(name: str, slide: Element) -> list[Page]:
    """Return the page of a `section`, or its pages if it holds Markdown with separators."""
    if _is_hidden(slide):
        return [Page([], WIDESCREEN_ASPECT_RATIO, hidden=True)]
    if file_name := slide.get("data-markdown"):
        problem = f"the slides in {file_name!r} are not included, so later page numbers may differ."
        return [replace(parse_slide_html(""), problems=(problem,))]
    if slide.get("data-markdown") is None:
        html_content.remove_hidden_elements(slide)
        slide.attrib.clear()  # a page saved from a browser hides all slides but the current one
        return [parse_slide_html(html_content.serialize_html(slide))]
    template = next(slide.iter("textarea", "script"), slide)
    source = preprocess_markdown(name, dedent(template.text_content()))
    patterns = slide.get("data-separator", "---"), slide.get("data-separator-vertical", "")
    separators = frozenset(map(parse_separator, patterns)) - {""}
    return parse_deck(name, source, DeckSettings("reveal", separators))
