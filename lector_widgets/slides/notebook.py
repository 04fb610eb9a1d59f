"""Reader for Jupyter notebooks, which are split into slides as in RISE and nbconvert."""

import json
import re
from html import escape
from pathlib import Path
from typing import NamedTuple

from lector_widgets.errors import InputError
from lector_widgets.slides import limits
from lector_widgets.slides.formats import read_text_file
from lector_widgets.slides.html_text import parse_slide_html
from lector_widgets.slides.markdown.deck import split_sections
from lector_widgets.slides.markdown.rendering import (
    create_parser,
    preprocess_markdown,
)
from lector_widgets.slides.model import Page

_START_TYPES = ("slide", "subslide")
_HIDDEN_TYPES = ("skip", "notes")
_SLIDE_METADATA = re.compile(r'"slide_type"\s*:\s*"(?:sub)?slide"')
_HEADING = re.compile(r"(?:\s|<!--.*?-->)*<h[1-3]")


class _Cell(NamedTuple):
    cell_type: str
    slide_type: str | None
    source: str


def read_pages(path: Path, encoding: str | None = None) -> list[Page]:
    """Return a page for each slide and subslide, or for each section if none is marked."""
    cells = [cell for cell in _read_cells(path, encoding) if cell.slide_type not in _HIDDEN_TYPES]
    cells = [cell._replace(source=preprocess_markdown(path.name, cell.source)) for cell in cells]
    limits.validate_source_length(path.name, sum(len(cell.source) for cell in cells))
    if any(cell.slide_type in _START_TYPES for cell in cells):
        parts = [(cell.slide_type in _START_TYPES, _render_cell(cell)) for cell in cells]
    else:
        parts = _split_unmarked_cells(cells)
    slides: list[list[str]] = []
    for starts_slide, html in parts:
        if starts_slide or (html and not slides):
            slides.append([])
        if html:
            slides[-1].append(html)
    limits.validate_page_count(path.name, len(slides))
    return [parse_slide_html("".join(slide)) for slide in slides]


def is_deck(path: Path, encoding: str | None = None) -> bool:
    """Return whether any cell is marked as a slide, even in invalid JSON, which reading reports."""
    return bool(_SLIDE_METADATA.search(read_text_file(path, encoding)))


def _read_cells(path: Path, encoding: str | None) -> list[_Cell]:
    text = read_text_file(path, encoding)
    try:
        return [
            _Cell(
                cell["cell_type"],
                ((cell.get("metadata") or {}).get("slideshow") or {}).get("slide_type"),
                "".join(cell["source"]),
            )
            for cell in json.loads(text, parse_int=str)["cells"]
        ]
    except json.JSONDecodeError as error:
        raise InputError(
            f"{path.name} is damaged at line {error.lineno} ({error.msg}). "
            "Download it again, or restore it from a copy."
        ) from error
    except (KeyError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{path.name} is not a notebook of format 4. Open it in Jupyter and save it again."
        ) from error


def _split_unmarked_cells(cells: list[_Cell]) -> list[tuple[bool, str]]:
    """Return (starts a slide, HTML) pairs, split at headings or else at each Markdown cell."""
    parts = []
    for cell in cells:
        sources = split_sections(cell.source) if cell.cell_type == "markdown" else [cell.source]
        parts += [(cell.cell_type, _render_cell(cell._replace(source=text))) for text in sources]
    if any(_HEADING.match(html) for _, html in parts):
        return [(bool(_HEADING.match(html)), html) for _, html in parts]
    return [(cell_type == "markdown" and bool(html), html) for cell_type, html in parts]


def _render_cell(cell: _Cell) -> str:
    if cell.cell_type == "code" and cell.source.strip():
        return f"<pre>{escape(cell.source)}</pre>"
    return str(create_parser().render(cell.source)) if cell.cell_type == "markdown" else ""
