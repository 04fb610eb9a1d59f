"""Loading of a `Deck` from a file, through the disk cache, or from a table of slides."""

import json
import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from lector_widgets import cache
from lector_widgets.cache import Arrays
from lector_widgets.errors import InputError, SettingError
from lector_widgets.file_io import compute_file_digest
from lector_widgets.formatting import format_count
from lector_widgets.slides import formats, limits
from lector_widgets.slides.boilerplate import drop_margin_boilerplate, drop_repeated_lines
from lector_widgets.slides.ligatures import restore_ligatures
from lector_widgets.slides.model import WIDESCREEN_ASPECT_RATIO, Deck, Page, Paragraph, Slide
from lector_widgets.slides.ocr import INSTALL_HINT, get_installed_version
from lector_widgets.slides.source import verify_digest
from lector_widgets.slides.text_editing import (
    create_plain_paragraph,
    get_line_separator,
    join_paragraphs,
)
from lector_widgets.slides.text_normalization import normalize_paragraph
from lector_widgets.slides.titles import find_titles
from lector_widgets.tables import Column, Table, read_table
from lector_widgets.tables.schema import MATERIAL_COLUMN

if TYPE_CHECKING:
    import pandas as pd

_MATERIAL_ALIASES = ("contents name", "file", "file name", "lecture")
_PAGE_ALIASES = ("page no", "page number", "page n", "slide no", "slide number", "slide")
_TITLE_ALIASES = ("slide title", "heading", "タイトル", "見出し", "題名", "表題")
_BODY_ALIASES = ("text", "body text", "slide text", "content", "本文", "テキスト", "内容")
_TABLE_COLUMNS = (
    MATERIAL_COLUMN.with_aliases(*_MATERIAL_ALIASES, "教材名", "資料名", "ファイル名", "講義"),
    Column("page", (*_PAGE_ALIASES, "ページ", "ページ番号", "頁", "スライド番号", "スライド")),
    Column("title", _TITLE_ALIASES, required=False),
    Column("body", _BODY_ALIASES),
)

_MAX_PAGE_RANGES = 12  # page ranges in one message
# The cache quantizes boxes to 16 bits, which is finer than any screen's resolution.
_BOX_SCALE = 2**16 - 2
_NAN_SENTINEL = 2**16 - 1


def load_deck(
    material: str, path: Path, *, cached: bool, ocr: bool = False, encoding: str | None = None
) -> tuple[Deck, list[str]]:
    """Return the deck in `path`, and messages about its hidden slides and blank pages.

    With `ocr`, which requires the extra, the blank pages of a PDF are rendered and recognized.
    """
    with formats.translate_os_errors(path):
        formats.validate_format(path)
        digest = compute_file_digest(path)
    is_pdf = path.suffix.lower() == ".pdf"
    ocr = ocr and is_pdf
    options = ocr and get_installed_version(), encoding if formats.is_text_format(path) else None
    entry = cache.get_entry_path("slides", path.suffix.lower(), digest, repr(options))
    arrays = cache.load_arrays(entry) if cached else None
    if arrays is None:
        arrays = _parse_deck(path, cached=cached, ocr=ocr, encoding=encoding)
        # Otherwise a file replaced during parsing would be cached under the old digest.
        verify_digest(path, digest)
        if cached:
            cache.store_arrays(entry, arrays)
    # Uncached slides are also deserialized, so that cached and uncached results are identical.
    slides, garbled, hidden = _deserialize_slides(arrays)
    blank = find_blank_pages(slides)
    messages = [*describe_blank_pages(path.name, blank, garbled, used_ocr=ocr, supports_ocr=is_pdf)]
    messages += [f"{path.name}: {cause}" for cause in json.loads(arrays["problems"].tobytes())]
    if hidden:
        messages.append(
            f"{path.name}: skipped {format_count(len(hidden), 'hidden slide')} "
            f"({format_page_ranges(hidden, 'slide')} of the file). Pages are numbered as in an "
            "exported PDF. If students saw hidden slides, unhide them or add the PDF that they "
            "read."
        )
    deck = Deck(material, slides, path, digest=digest, cached=cached, hidden_slides=tuple(hidden))
    return deck, messages


def load_table(
    source: "Path | pd.DataFrame", encoding: str | None = None
) -> tuple[list[Deck], list[str]]:
    """Return the decks in a table, and messages about the skipped rows."""
    materials, messages = read_table_pages(source, encoding)
    return [Deck(name, assemble_slides(name, pages)) for name, pages in materials.items()], messages


def is_slide_table(path: Path, encoding: str | None = None) -> bool:
    """Return whether `path` has the columns of a table of slides, unlike logs and grades."""
    try:
        read_table(path, _TABLE_COLUMNS, encoding)
    except InputError as error:
        if isinstance(error, SettingError) and error.setting == "encoding":
            raise
        return False
    return True


def _parse_deck(path: Path, *, cached: bool, ocr: bool, encoding: str | None) -> Arrays:
    all_pages = formats.read_all_pages(path, encoding)
    hidden = [number for number, page in enumerate(all_pages, start=1) if page.hidden]
    pages = dict(enumerate((page for page in all_pages if not page.hidden), start=1))
    slides = assemble_slides(path.name, pages)
    # Pages that contain only a footer are blank once the boilerplate is removed.
    if ocr and (blank := find_blank_pages(slides)):
        from lector_widgets.slides import pdf
        from lector_widgets.slides.ocr.pages import recognize_blank_pages

        render_page = partial(pdf.rasterize_page, path)
        pages = recognize_blank_pages(path.name, pages, blank, render_page, cached=cached)
        slides = assemble_slides(path.name, pages)
    garbled = [number for number, page in pages.items() if page.garbled]
    problems = json.dumps([problem for page in all_pages for problem in page.problems])
    arrays = _serialize_slides(slides, garbled, hidden)
    return {**arrays, "problems": np.frombuffer(problems.encode(), np.uint8)}


def _serialize_slides(slides: list[Slide], garbled: list[int], hidden: list[int]) -> Arrays:
    """Return the cache arrays for `slides` and the numbers of the garbled and hidden pages."""
    rows = [(s.page, s.title, s.body, s.aspect, s.start, s.end, s.is_prose) for s in slides]
    boxes = np.concatenate([slide.boxes for slide in slides]).clip(0, 1) * _BOX_SCALE
    return {
        "text": np.frombuffer(json.dumps([rows, garbled], ensure_ascii=False).encode(), np.uint8),
        "boxes": np.nan_to_num(boxes.round(), nan=_NAN_SENTINEL).astype(np.uint16),
        "hidden": np.array(hidden, np.int32),
        "styles": np.concatenate([slide.styles for slide in slides]),
    }


def _deserialize_slides(arrays: Arrays) -> tuple[list[Slide], list[int], list[int]]:
    """Invert `_serialize_slides`."""
    rows, garbled = json.loads(arrays["text"].tobytes())
    boxes = arrays["boxes"].astype(np.float32) / np.float32(_BOX_SCALE)
    boxes[arrays["boxes"] == _NAN_SENTINEL] = np.nan
    slides, start = [], 0
    for page, title, body, *properties in rows:
        span = slice(start, start + len(title) + 1 + len(body))
        slides.append(Slide(page, title, body, boxes[span], arrays["styles"][span], *properties))
        start = span.stop
    return slides, garbled, arrays["hidden"].tolist()


def assemble_slides(name: str, pages: Mapping[int, Page]) -> list[Slide]:
    """Normalize the text of `pages`, remove boilerplate, and separate titles from bodies."""
    limits.validate_page_count(name, len(pages))
    numbers = sorted(pages)
    for number in numbers:
        length = sum(len(paragraph.text) for paragraph in pages[number].paragraphs)
        limits.validate_page_length(name, number, length)
    if any(page.is_prose or page.start is not None for page in pages.values()):
        return [_assemble_prose(number, pages[number]) for number in numbers]
    restored = restore_ligatures([pages[number] for number in numbers])
    cleaned = drop_margin_boilerplate([_normalize_page(page) for page in restored])
    titles, bodies = {}, {}
    for number, page, title in zip(numbers, cleaned, find_titles(cleaned), strict=True):
        titles[number] = normalize_paragraph(join_paragraphs(title, _get_title_separator))
        bodies[number] = [paragraph for paragraph in page.paragraphs if paragraph not in title]
    bodies = drop_repeated_lines({number: title.text for number, title in titles.items()}, bodies)
    return [_create_slide(n, titles[n], bodies[n], pages[n].aspect) for n in numbers]


def _assemble_prose(number: int, page: Page) -> Slide:
    """Return a page of running text, whose title is declared and whose repetitions are content."""
    paragraphs = _normalize_page(page).paragraphs
    title = join_paragraphs([p for p in paragraphs if p.role == "title"], _get_title_separator)
    slide = _create_slide(number, title, [p for p in paragraphs if p.role != "title"], page.aspect)
    return replace(slide, start=page.start, end=page.end, is_prose=True)


def _normalize_page(page: Page) -> Page:
    paragraphs = map(normalize_paragraph, page.paragraphs)
    return replace(page, paragraphs=[paragraph for paragraph in paragraphs if paragraph.text])


def _get_title_separator(before: str, after: str) -> str:
    """Return the separator of two title lines: a space, unless a Japanese phrase continues."""
    is_continuation = any("ぁ" <= character <= "ゖ" for character in (before[-1], after[0]))
    return get_line_separator(before, after) if is_continuation else " "


def _create_slide(number: int, title: Paragraph, lines: list[Paragraph], aspect: float) -> Slide:
    body = join_paragraphs(lines, lambda *_: "\n")
    combined = join_paragraphs([title, body], lambda *_: "\n")
    return Slide(number, title.text, body.text, combined.boxes, combined.styles, aspect)


def find_blank_pages(slides: Sequence[Slide]) -> list[int]:
    """Return the page numbers of the slides with neither a title nor a body."""
    return [slide.page for slide in slides if not slide.title and not slide.body]


def describe_blank_pages(
    name: str,
    blank: Sequence[int],
    garbled: Sequence[int] = (),
    *,
    used_ocr: bool,
    supports_ocr: bool = True,
) -> Iterator[str]:
    """Yield messages with the cause and fix for the `blank` pages, some of which are `garbled`."""
    if not supports_ocr:
        fix = "If there are words in pictures there, export the deck as PDF, which OCR can read."
    elif used_ocr:
        fix = "OCR found no words there either. If there are some, give the text as a table."
    elif get_installed_version():
        fix = "OCR is switched off. In Python, leave out ocr=False to read the words shown there."
    else:
        fix = f"To read the words shown there, add OCR: in Lector's folder, run {INSTALL_HINT}"
    if unreadable := sorted(set(blank) & set(garbled)):
        yield (
            f"{name} has unreadable text on {format_page_ranges(unreadable)}: its fonts do not "
            f"say which characters they draw. {fix}"
        )
    if textless := sorted(set(blank) - set(garbled)):
        yield f"{name} has no text on {format_page_ranges(textless)}. {fix}"


def format_page_ranges(numbers: list[int], noun: str = "page") -> str:
    """Format the sorted `numbers` [1, 2, 3, 7] as "pages 1-3, 7"."""
    present = set(numbers)
    starts = [n for n in numbers if n - 1 not in present]
    ends = [n for n in numbers if n + 1 not in present]
    ranges = [f"{a}" if a == b else f"{a}-{b}" for a, b in zip(starts, ends, strict=True)]
    suffix = " and others" if len(ranges) > _MAX_PAGE_RANGES else ""
    return f"{noun}{'s' if len(numbers) > 1 else ''} {', '.join(ranges[:_MAX_PAGE_RANGES])}{suffix}"


def read_table_pages(
    source: "Path | pd.DataFrame", encoding: str | None = None
) -> tuple[dict[str, dict[int, Page]], list[str]]:
    """Return each material's pages by page number, and messages about the skipped rows."""
    table = read_table(source, _TABLE_COLUMNS, encoding)
    origin = table.origin
    texts: dict[str, dict[int, tuple[str, str]]] = {}
    first_rows: dict[tuple[str, int], int] = {}
    empty_rows, duplicate_rows = [], []
    for row_number, row in zip(table.numbers, table.cells.fill_null("").to_dicts(), strict=True):
        material, text = row["material"], (row.get("title", ""), row["body"])
        if not row["page"] and not any(text):
            empty_rows.append(row_number)
            continue
        location = origin.at(row_number)
        if not material:
            raise InputError(f"{location}: the material is blank. Name it in every row.")
        page = _parse_page_number(row["page"], location)
        first_row = first_rows.setdefault((material, page), row_number)
        if texts.setdefault(material, {}).setdefault(page, text) != text:
            raise InputError(
                f"{location}: page {page} of {material!r} has other text in "
                f"{origin.unit} {first_row}. Give each page one row."
            )
        if first_row != row_number:
            duplicate_rows.append(row_number)
    if not texts:
        raise InputError(
            f"{origin.name}: there are no slides under the header. Add a row for each."
        )
    materials = {
        material: {page: _create_table_page(*pages[page]) for page in sorted(pages)}
        for material, pages in texts.items()
    }
    textless = [
        f"{origin.name}: {material!r} has no text on any page. If it is not a deck, delete it."
        for material, pages in materials.items()
        if not any(page.paragraphs for page in pages.values())
    ]
    skipped = {"with no page or text": empty_rows, "repeating an earlier one": duplicate_rows}
    return materials, _describe_table_problems(table, skipped) + textless


def _parse_page_number(text: str, location: str) -> int:
    match = re.fullmatch(r"0*([1-9][0-9]{0,8})(?:[.,]00?)?", unicodedata.normalize("NFKC", text))
    if not match:
        raise InputError(
            f"{location}: the page is {repr(text[:40]) if text else 'blank'}. "
            "Write a whole number, counting the first page as 1."
        )
    return int(match[1])


def _create_table_page(title: str, body: str) -> Page:
    heading = [create_plain_paragraph(" ".join(title.splitlines()), "title")] if title else []
    lines = [create_plain_paragraph(line) for line in body.splitlines() if line.strip()]
    return Page(heading + lines, WIDESCREEN_ASPECT_RATIO)


def _describe_table_problems(table: Table, skipped_rows: Mapping[str, list[int]]) -> list[str]:
    name, unit = table.origin.name, table.origin.unit
    messages = [
        f"{name}: left out {format_count(len(rows), 'row')} {cause}, first in {unit} {rows[0]}."
        for cause, rows in skipped_rows.items()
        if rows
    ]
    if table.left_out:
        row_count = format_count(table.left_out, "row")
        messages.append(f"{name}: left out {row_count} with no slide, or a header again.")
    if "title" not in table.cells.columns and table.unused:
        messages.append(
            f"{name}: there is no 'title' column. If titles are in "
            f"{' or '.join(map(repr, table.unused))}, rename it."
        )
    return messages
