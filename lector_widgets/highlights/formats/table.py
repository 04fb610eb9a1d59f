"""Tabular highlights: rows of offsets or quotes, and matrices of students × words.

The rows include the CSV exports of Hypothesis, Perusall and OpenStax.
"""

import re
import warnings
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lector_widgets.array_types import BoolArray, IndexArray
from lector_widgets.errors import InputError, InputWarning
from lector_widgets.formatting import format_count, format_names
from lector_widgets.highlights.formats import MAX_OFFSET, HighlightRecords
from lector_widgets.highlights.sections import Section, find_runs
from lector_widgets.highlights.text_sources import extract_html_text
from lector_widgets.reading.cell_parsing import reject_summary_rows
from lector_widgets.slides.limits import validate_text_file_size
from lector_widgets.tables import Column, Source, Table, read_table
from lector_widgets.tables.decoding import read_text
from lector_widgets.tables.headerless import blank_title_lines, detect_separator
from lector_widgets.tables.schema import MATERIAL_COLUMN, STUDENT_COLUMN

_HYPOTHESIS_QUOTE, _OPENSTAX_QUOTE = "Quote/description", "highlighted_content"
_PERUSALL_PARENT = "In response to comment ID"
_OPTIONAL_COLUMNS = {
    "section": (
        *("section_id", "source_id", "節", "章", *MATERIAL_COLUMN.names),
        *("document", "url", "uri", "chapter", "file"),
    ),
    "start": ("start_offset", "begin", "開始", "開始位置"),
    "end": ("end_offset", "stop", "終了", "終了位置"),
    "quote": ("exact", "highlighted_text", "selected_text", "highlight", "引用", "ハイライト"),
    "prefix": (),
    "suffix": (),
    "colour": ("color", "色"),
    "page": ("page_no", "page_number", "slide", "ページ"),
    "type": (),
    _HYPOTHESIS_QUOTE: (),
    _OPENSTAX_QUOTE: (),
    _PERUSALL_PARENT: (),
}
HIGHLIGHT_COLUMNS = [
    STUDENT_COLUMN.with_aliases("reader", "author"),
    *(Column(name, aliases, required=False) for name, aliases in _OPTIONAL_COLUMNS.items()),
]


def read_highlight_table(source: Source, encoding: str | None = None) -> HighlightRecords:
    """Read a row per highlight. A row with no quote or offset only registers a reader."""
    table = read_table(source, HIGHLIGHT_COLUMNS, encoding)
    rows = pd.DataFrame(table.cells.to_dict(as_series=False), dtype="string")
    _validate_columns(table)
    reject_summary_rows(table, "student")
    students = set(rows["student"].dropna())
    skipped = Counter({"blank row or repeated header": table.left_out})
    rows["place"] = [table.origin.at(number) for number in table.numbers]
    if _OPENSTAX_QUOTE in rows:
        rows["quote"] = rows[_OPENSTAX_QUOTE].map(extract_html_text, na_action="ignore")
    if _HYPOTHESIS_QUOTE in rows:
        rows = _convert_hypothesis_rows(rows, skipped)
    if _PERUSALL_PARENT in rows:
        is_reply = rows[_PERUSALL_PARENT].notna()
        skipped["reply"] += int(is_reply.sum())
        rows = _mark_page_labels(rows[~is_reply])
    for name in rows.columns.intersection(["start", "end", "page"]):
        rows[name] = _parse_integer_column(rows, name)
    has_highlight = rows.filter(["quote", "start", "end"]).notna().any(axis=1)
    skipped["row without a highlight"] = int((~has_highlight).sum())
    return HighlightRecords(rows[has_highlight], students, skipped)


def _validate_columns(table: Table) -> None:
    columns = set(table.cells.columns)
    if not ({"start", "end"} <= columns or columns & {"quote", _HYPOTHESIS_QUOTE, _OPENSTAX_QUOTE}):
        raise InputError(
            f"{table.origin.name}: no column identifies the highlighted text; the header has "
            f"{format_names([*table.cells.columns, *table.unused], 20)}. "
            "Name two columns 'start' and 'end', or one 'quote'. In Python, "
            "pass a word matrix as a DataFrame with the students in its index."
        )


def _convert_hypothesis_rows(rows: pd.DataFrame, skipped: Counter[str]) -> pd.DataFrame:
    """Normalize a Hypothesis export, and move its replies and page notes to `skipped`."""
    rows = _mark_page_labels(rows.assign(quote=rows[_HYPOTHESIS_QUOTE]))
    if "type" in rows:
        kinds = rows["type"].str.casefold()
        is_comment = kinds.isin(["reply", "page note"])
        skipped.update(kinds[is_comment])
        rows = rows[~is_comment]
    return rows


def _mark_page_labels(rows: pd.DataFrame) -> pd.DataFrame:
    """Treat pages as printed labels, which are only hints, and drop those such as "xii"."""
    rows = rows.assign(page_is_label=True)
    if "page" in rows:
        rows["page"] = rows["page"].where(rows["page"].str.fullmatch(r"[0-9]{1,6}", na=False))
    return rows


def _parse_integer_column(rows: pd.DataFrame, name: str) -> "pd.Series[int]":
    cells = rows[name].str.normalize("NFKC").replace(["NA", "N/A", "NULL", "null", "NaN"], None)
    digits = cells.str.replace(r",00?$", "", regex=True)
    numbers = pd.to_numeric(digits, errors="coerce").astype(float)
    # "1.000" is one in English and a thousand in German.
    is_integer = (numbers % 1 == 0) & (numbers.abs() < MAX_OFFSET)
    is_invalid = cells.notna() & (~is_integer | cells.str.fullmatch(r"[1-9]\d{0,2}\.000", na=False))
    if is_invalid.any():
        row = rows[is_invalid].iloc[0]
        raise InputError(
            f"{row['place']}: the {name} {row[name][:40]!r} is not a whole number. "
            "Write it in digits alone, or leave it blank."
        )
    return numbers.astype("Int64")


@dataclass(frozen=True, eq=False)
class WordMatrix:
    """A mask of the words that each student highlighted. `origin` names its source in messages."""

    origin: str
    section: str | None
    students: list[str]
    mask: BoolArray

    def create_placeholder_section(self, name: str) -> Section:
        """Return a section of numbered words, for a matrix that has no text."""
        text = " ".join(f"w{number}" for number in range(self.mask.shape[1]))
        return Section(name, text, given_words=_find_whitespace_tokens(text))

    def align_section(self, section: Section) -> Section:
        """Return `section` with a word per column: its own words, or else split at whitespace."""
        column_count = self.mask.shape[1]
        if len(section.words) == column_count:
            return section
        tokens = _find_whitespace_tokens(section.text)
        if len(tokens) != column_count or section.given_words is not None:
            raise InputError(
                f"{self.origin} has {column_count:,} columns, but {section.name!r} has "
                f"{len(section.words):,} words ({len(tokens):,} if split at spaces). Give the "
                "text with a space between the matrix's words and nowhere else. "
                "In Python, text= can also be left out."
            )
        return replace(section, given_words=tokens)

    def to_records(self, section: Section) -> HighlightRecords:
        """Return a highlight for each run of highlighted words."""
        rows, first, stop = find_runs(self.mask)
        columns = {
            "student": np.array(self.students, object)[rows],
            "section": section.name,
            "start": section.words[first, 0],
            "end": section.words[stop - 1, 1],
        }
        return HighlightRecords(pd.DataFrame(columns), set(self.students))


def read_matrix_file(path: Path, encoding: str | None = None) -> WordMatrix:
    """Read a headerless word matrix, as Winchell et al. publish. The file stem is its section."""
    validate_text_file_size(path)
    lines = enumerate(blank_title_lines(read_text(path, encoding)).replace('"', "").split("\n"), 1)
    nonblank_lines = {number: line.strip(" ") for number, line in lines if line.strip(",;|\t ")}
    separator = detect_separator(next(iter(nonblank_lines.values())))
    rows: list[NDArray[np.float64]] = []
    for number, line in nonblank_lines.items():
        cells = line.rstrip(f"{separator or ''} \t").split(separator)
        try:
            rows.append(np.array([cell.replace(",", ".") for cell in cells], float))
        except ValueError as error:
            raise InputError(
                f"{path}, line {number}: a cell is blank or not a number. Write 0 or 1 in each."
            ) from error
        if len(rows[-1]) != len(rows[0]):
            raise InputError(
                f"{path}, line {number}: there are {len(cells):,} cells, but the first line has "
                f"{len(rows[0]):,}. Give every student a 0 or 1 for every word."
            )
    width = min(len(line.split(separator)) for line in nonblank_lines.values())
    if separator and (blank_count := width - len(rows[0])):
        message = f"{path}: left out {format_count(blank_count, 'blank column')} at the end."
        fix = "If that is a word that nobody marked, write 0 in it."
        warnings.warn(f"{message} {fix}", InputWarning, stacklevel=5)
    return replace(read_matrix(np.array(rows), str(path)), section=path.stem)


def read_matrix(values: "pd.DataFrame | NDArray[np.generic]", origin: str) -> WordMatrix:
    """Read an array or DataFrame. Student ids are its index, or else the row numbers from 0."""
    if values.ndim != 2 or not values.shape[1]:
        raise InputError(f"{origin} has the shape {values.shape}. Give students × words.")
    frame = pd.DataFrame(values)
    cells = frame.to_numpy(object if frame.isna().any(axis=None) else None)
    invalid_cells = np.argwhere(~frame.isin([0, 1]).to_numpy(bool))
    if len(invalid_cells):
        row, column = invalid_cells[0]
        raise InputError(
            f"{origin}, row {row + 1}, column {column + 1}: {cells[row, column]} is not 0 or 1. "
            "A word matrix has no header and no column of ids; any other table needs a header "
            "such as student, start, end."
        )
    return WordMatrix(origin, None, [str(name) for name in frame.index], cells.astype(bool))


def _find_whitespace_tokens(text: str) -> IndexArray:
    return np.array([word.span() for word in re.finditer(r"\S+", text)], np.int64).reshape(-1, 2)
