"""Extraction of styled paragraphs from HTML, to which every markup format is converted first."""

import re
from collections import Counter
from dataclasses import replace
from html.parser import HTMLParser
from typing import NamedTuple

import numpy as np

from lector_widgets.slides.model import WIDESCREEN_ASPECT_RATIO, Page, Paragraph, Style
from lector_widgets.slides.text_editing import UNSPACED, create_plain_paragraph, replace_matches

_HEADING_TAG = re.compile("h([1-6])")
_BLOCK_TAG = re.compile(
    "h[1-6r]|p|div|li|[uod]l|d[td]|t[dhr]|table|caption|pre|blockquote|section|article|aside"
    "|header|footer|figure|figcaption|details|summary|center|text"
)
_VOID_TAG = re.compile("br|hr|img|input|link|meta|source|track|wbr|col|embed|area")
_HIDDEN_TAG = re.compile("style|script|template|iframe|video|audio|title|r[tp]|s|del")
_EMPHASIS_TAG = re.compile("h[1-6]|strong|b|em|i|u|mark|ins|dfn|dt|th")
_CODE_TAG = re.compile("code|pre|kbd|samp|tt")
_SCRIPT_TAGS = {"sup": Style.SUPERSCRIPT, "sub": Style.SUBSCRIPT}
_EMPHASIS_CSS = re.compile(r"(?<![\w-])color\s*:|bold|italic|underline")
_HIDING_CSS = re.compile(r"display\s*:\s*none")
_JAPANESE_WRAP = re.compile(rf"(?<=[{UNSPACED}])\n *(?=[{UNSPACED}])")


class HtmlParagraph(NamedTuple):
    """A paragraph, and its level from 1 to 6 if it is a heading."""

    paragraph: Paragraph
    heading_level: int = 0


class _Element(NamedTuple):
    """An open tag, with the properties that it inherits."""

    tag: str = ""
    style: int = 0
    level: int = 0  # of a heading
    hidden: bool = False
    preformatted: bool = False


def parse_slide_html(html: str) -> Page:
    """Return the visible text of `html` as a page. The first top-ranking heading is the title."""
    items = parse_paragraphs(html)
    paragraphs = [item.paragraph for item in items]
    if headings := [(level, index) for index, (_, level) in enumerate(items) if level]:
        _, index = min(headings)
        paragraphs[index] = replace(paragraphs[index], role="title")
    return Page(paragraphs, WIDESCREEN_ASPECT_RATIO)


def parse_paragraphs(html: str) -> list[HtmlParagraph]:
    """Return the visible paragraphs of `html`. Each cell and each line of code is one."""
    parser = _ParagraphParser()
    parser.feed(html)
    parser.close()
    parser.end_line()
    return parser.paragraphs


class _ParagraphParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.paragraphs: list[HtmlParagraph] = []
        self._stack = [_Element()]
        self._open_counts: Counter[str] = Counter()  # so that a stray end tag needs no search
        self._runs: list[tuple[str, int]] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag == "br" and self._stack[-1].level:
            self.handle_data("\n")
        elif tag == "br" or _BLOCK_TAG.fullmatch(tag):
            self.end_line()
        if not _VOID_TAG.fullmatch(tag):
            self._open_counts[tag] += 1
            attributes = {name: value or "" for name, value in attrs}
            self._stack.append(_create_element(tag, attributes, self._stack[-1]))

    def handle_endtag(self, tag: str) -> None:
        if _BLOCK_TAG.fullmatch(tag):
            self.end_line()
        open_count = self._open_counts[tag]
        while open_count and self._open_counts[tag] == open_count:
            self._open_counts[self._stack.pop().tag] -= 1

    def handle_data(self, data: str) -> None:
        element = self._stack[-1]
        if not element.hidden:
            for number, line in enumerate(data.split("\n") if element.preformatted else [data]):
                if number:
                    self.end_line()
                self._runs.append((line, element.style))

    def end_line(self) -> None:
        runs, self._runs = self._runs, []
        text = "".join(part for part, _ in runs)
        if not text.strip():
            return
        styles = np.repeat([style for _, style in runs], [len(part) for part, _ in runs])
        paragraph = replace(create_plain_paragraph(text), styles=styles.astype(np.uint8))
        paragraph = replace_matches(paragraph, _JAPANESE_WRAP, "")
        self.paragraphs.append(HtmlParagraph(paragraph, self._stack[-1].level))


def _create_element(tag: str, attributes: dict[str, str], parent: _Element) -> _Element:
    css, heading = attributes.get("style", ""), _HEADING_TAG.fullmatch(tag)
    is_styled = tag in ("span", "font") and ("color" in attributes or _EMPHASIS_CSS.search(css))
    is_emphasis = bool(is_styled or _EMPHASIS_TAG.fullmatch(tag))
    is_notes = "notes" in attributes.get("class", "").split()
    is_hidden = bool(is_notes or _HIDDEN_TAG.fullmatch(tag) or _HIDING_CSS.search(css))
    style = is_emphasis * Style.EMPHASIS | bool(_CODE_TAG.fullmatch(tag)) * Style.CODE
    return _Element(
        tag,
        style=parent.style | style | _SCRIPT_TAGS.get(tag, 0),
        level=int(heading[1]) if heading else parent.level,
        hidden=parent.hidden or is_hidden,
        preformatted=parent.preformatted or tag == "pre",
    )
