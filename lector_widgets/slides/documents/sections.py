"""Division of a document's paragraphs into sections at headings, and of sections into pages."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from lector_widgets.errors import InputError
from lector_widgets.slides import limits
from lector_widgets.slides.html_text import HtmlParagraph
from lector_widgets.slides.model import WIDESCREEN_ASPECT_RATIO, Page, Paragraph, Style
from lector_widgets.slides.text_editing import LETTER, SENTENCE_END, UNSPACED, replace_matches

CELL_SEPARATOR = " | "
"""Separates the cells of a table's row, which is one paragraph."""

# The capacity of a page's image. A Japanese character takes two columns.
LINE_COLUMNS = 96
PAGE_LINES = 16
_PARAGRAPH_SPACING = 0.35  # in lines

_SECTION_LEVEL_COUNT = 3
_MAX_HEADING_LENGTH = 200  # a longer one is a paragraph in a heading's style
_MAX_BOLD_HEADING_LENGTH = 80
_CONTENTS_HEADING = re.compile(r"(?:table of )?contents|目 ?次", re.I)
_WHITESPACE = re.compile(r"\s{2,}|[\n\t]")
_WIDE_CHARACTER = re.compile(f"[{UNSPACED}\uac00-\ud7af]")
# In order of preference: the end of a sentence, the end of a clause or word, and any character.
_BREAKS = (
    re.compile(r"(?<=\w{3})[.!?][\"'”’)]* (?![a-z])|[。！？][」』）]*"),
    re.compile(r"[ 、，]"),
    re.compile(r"."),
)


def paginate_document(name: str, chapters: Iterable[Sequence[HtmlParagraph]]) -> list[Page]:
    """Return the pages of the document `name`. Each of `chapters` starts a new section.

    Every page of a section has the section's heading as its title.
    """
    chapters = list(chapters)
    items = [item for chapter in chapters for item in chapter]
    limits.validate_document_length(name, sum(len(item.paragraph.text) for item in items))
    if not items:
        raise InputError(f"{name} has no text. If it holds scanned pages, export it as PDF.")
    levels = sorted(item.heading_level for item in items if item.heading_level)
    pages = []
    for chapter in chapters:
        for heading, body in _split_sections(chapter, levels):
            if heading and _is_table_of_contents(heading, body):
                continue
            title = [replace(heading, role="title")] if heading else []
            pages += [
                Page([*title, *paragraphs], WIDESCREEN_ASPECT_RATIO, is_prose=True)
                for paragraphs in _fill_pages(body)
            ]
    return pages


def _split_sections(
    chapter: Sequence[HtmlParagraph], levels: Sequence[int]
) -> list[tuple[Paragraph | None, list[Paragraph]]]:
    """Return (heading, body) pairs. `levels` has the sorted level of each heading in the file."""
    section_levels = list(dict.fromkeys(levels))[:_SECTION_LEVEL_COUNT]
    sections: list[tuple[Paragraph | None, list[Paragraph]]] = []
    for paragraph, level in chapter:
        paragraph = replace_matches(paragraph, _WHITESPACE, " ")
        is_heading = level in section_levels and len(paragraph.text) <= _MAX_HEADING_LENGTH
        # Notes with at most a title in a heading's style have their headings typed in bold.
        if is_heading or (len(levels) <= 1 and _is_bold_heading(paragraph)):
            sections.append((paragraph, []))
        elif sections:
            sections[-1][1].append(paragraph)
        else:
            sections.append((None, [paragraph]))
    return sections


def _is_table_of_contents(heading: Paragraph, body: Sequence[Paragraph]) -> bool:
    has_sentence = any(line.text.rstrip().endswith((".", "。")) for line in body)
    return bool(_CONTENTS_HEADING.fullmatch(heading.text.strip())) and not has_sentence


def _is_bold_heading(paragraph: Paragraph) -> bool:
    text = paragraph.text.strip()
    if len(text) > _MAX_BOLD_HEADING_LENGTH or CELL_SEPARATOR in text or SENTENCE_END.search(text):
        return False
    styles = paragraph.styles[[match.start() for match in LETTER.finditer(paragraph.text)]]
    return len(styles) > 1 and bool((styles == Style.EMPHASIS).all())


def _fill_pages(paragraphs: Sequence[Paragraph]) -> list[list[Paragraph]]:
    """Return at least one page of `paragraphs`. Only one that exceeds a whole page is split."""
    pages: list[list[Paragraph]] = [[]]
    used_lines = 0.0
    for part in (part for paragraph in paragraphs for part in _split_paragraph(paragraph)):
        line_count = math.ceil(_count_columns(part.text) / LINE_COLUMNS)
        if pages[-1] and used_lines + line_count > PAGE_LINES:
            pages.append([])
            used_lines = 0
        pages[-1].append(part)
        used_lines += line_count + _PARAGRAPH_SPACING
    return pages


def _split_paragraph(paragraph: Paragraph) -> Iterator[Paragraph]:
    """Yield `paragraph` in parts of similar length that each fit a page."""
    text, start = paragraph.text, 0
    part_count = math.ceil(_count_columns(text) / (LINE_COLUMNS * PAGE_LINES))
    while start < len(text):
        stop = len(text)
        if part_count > 1:
            # The break nearest to an equal share of the remaining text.
            length = (len(text) - start) // part_count
            stop = _find_break(text, start + length, radius=length // 4)
        span = slice(start, stop)
        boxes, styles = paragraph.boxes[span], paragraph.styles[span]
        yield replace(paragraph, text=text[span], boxes=boxes, styles=styles)
        start, part_count = stop, part_count - 1


def _find_break(text: str, offset: int, radius: int) -> int:
    """Return the best offset at which to split `text` within `radius` characters of `offset`."""
    for pattern in _BREAKS:
        if ends := [m.end() for m in pattern.finditer(text, offset - radius, offset + radius)]:
            return min(ends, key=lambda end: abs(end - offset))
    return offset


def _count_columns(text: str) -> int:
    return len(text) + (0 if text.isascii() else len(_WIDE_CHARACTER.findall(text)))
