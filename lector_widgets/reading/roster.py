"""The students of a participant list, gradebook or id list, without summary and staff rows."""

import csv
import io
import re
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import dropwhile
from pathlib import Path
from typing import NamedTuple, TypeAlias

import pandas as pd
import polars as pl

from lector_widgets.errors import InputError, InputWarning, SettingError
from lector_widgets.formatting import format_count, format_names
from lector_widgets.reading.cell_parsing import (
    SUMMARY_LABEL_PATTERN,
    get_numbered_rows,
    nullify_missing,
    reject_invalid_rows,
    to_pandas,
)
from lector_widgets.reading.grade_values import parse_scores
from lector_widgets.reading.gradebook_columns import (
    FIRST_NAME_HEADINGS,
    FULL_NAME_HEADINGS,
    INSTITUTION_ID_HEADINGS,
    LAST_NAME_HEADINGS,
    ROLE_HEADINGS,
    STUDENT_ID,
    find_columns,
    find_moodle_items,
    find_result_columns,
    is_canvas_header,
)
from lector_widgets.reading.student_ids import to_local_canvas_id
from lector_widgets.tables import Column, Source, Table, read_header
from lector_widgets.tables.column_selection import select_table
from lector_widgets.tables.decoding import read_text
from lector_widgets.tables.delimited import strip_code_fence
from lector_widgets.tables.header import is_header, locate_columns
from lector_widgets.tables.headerless import detect_separator
from lector_widgets.tables.sources import open_grids

_MAXIMUM_LABEL = (
    r"(?i)^(?:(?:points|marks) (?:possible|available)|possible (?:points|marks)|out of|full marks"
    r"|max(?:imum|\.)? (?:points|possible)|満点|配点):?$"
)
_STATISTIC_LABEL = (
    r"(?i)^(?:(?:class|course|overall|section|group|cohort) )?"
    r"(?:averages?|avg\.?|mean|median|totals?|maximum|minimum|highest|lowest|count|variance"
    r"|(?:max|min)\.? (?:score|mark|grade)|std?\.? ?dev\.?|standard deviation|weight(?:ing)?s?"
    r"|pass (?:rate|mark)|number of students)(?: (?:score|mark|grade)s?)?(?: ?\(.*\))?:?$"
    r"|^(?:クラス|全体|全)?の?(?:平均|最高|最低|最大|最小|合計)[点値]?$|^(?:標準偏差|人数|受験者数)$"
)
_EXTREME_LABEL = r"(?i)^(?:max|min)\.?:?$"  # also given names, and so possible logins
_TEST_STUDENT = r"(?i)^(?:student, test|test student|テスト ?(?:学生|受講者))$|_previewuser$"
_CANVAS_TEST_LOGIN = r"^[0-9a-f]{40}$"
_STAFF_ROLE = r"(?i)teacher|instructor|\bta\b|assistant|designer|observer|manager|教師|教員|講師"
_STUDENT_ROLE = r"(?i)student|learner|学生|受講"

Roster: TypeAlias = "Source | Iterable[str | int]"

IDENTITY_ATTRS = ("names", "aliases", "notes")
"""The keys of `attrs` that serve the join to a log, and are kept when a table is read again."""

_MAX_TITLE_ROWS = 3
_TEXT_SUFFIXES = (".txt", ".csv", ".tsv")
_LIST_HEADINGS = (*FULL_NAME_HEADINGS, "students", "ids", "participants", "roster", "class list")


class StudentRows(NamedTuple):
    """The result of `StudentTable.read_rows`. A column of the source is named by its index."""

    table: Table
    rows: pl.DataFrame  # student, name, number and the requested columns
    skipped: list[str]  # the labels of the other rows
    maxima: pl.DataFrame  # the rows such as "Points Possible"
    aliases: dict[str, dict[str, str]]  # a platform's other ids, by heading and then by student

    def warn_skipped(self) -> None:
        """Report the rows that are not students."""
        if self.skipped:
            warnings.warn(
                f"{self.table.origin.name}: left out {format_count(len(self.skipped), 'row')} of "
                f"summaries, test students or staff: {format_names(self.skipped)}.",
                InputWarning,
                stacklevel=4,
            )


class StudentTable:
    """A table with one row per student, whose columns are converted to text on request."""

    def __init__(
        self, source: Source, id_column: Column = STUDENT_ID, encoding: str | None = None
    ) -> None:
        self._grids = list(open_grids(source, [id_column], encoding=encoding))
        self.header = self._grids[0].header
        items = [] if id_column.heading else find_moodle_items(self.header)
        if items and not is_header(self.header, [id_column]):
            columns = [Column("name", heading=self.header[0])]
            self._grids = list(open_grids(source, columns, encoding=encoding))
        self.name = self._grids[0].origin.name
        self._is_moodle = bool(items)
        self._id_indices = find_columns(self.header, id_column.names)
        self._name_indices = self._find_name_columns()
        self._profile_indices: list[int] = []
        if items:
            self._name_indices = [0, 1]
            self._profile_indices = [*range(items[0]), *range(items[-1] + 1, len(self.header))]
            self._id_indices += self._find_email_columns(range(2, items[0]))
        else:
            locate_columns(self.header, [id_column], self.name)
        self._is_canvas = not id_column.heading and is_canvas_header(self.header)
        if self._is_canvas:
            self._id_indices = [index for index in self._id_indices if index]
            self._name_indices = self._name_indices if len(self._name_indices) > 1 else [0]
        self._role_indices = find_columns(self.header, ROLE_HEADINGS)[:1]

    @property
    def value_indices(self) -> list[int]:
        """The indices of the columns that have a heading and hold no id, name or nested value."""
        excluded = {*self._id_indices, *self._name_indices, *self._role_indices}
        excluded.update(self._profile_indices)
        dtypes = self._grids[0].cells.dtypes
        return [
            index
            for index, heading in enumerate(self.header)
            if heading.strip() and index not in excluded and not dtypes[index].is_nested()
        ]

    def read_rows(self, value_indices: Sequence[int] = ()) -> StudentRows:
        """Return the students, with their cells in the columns at `value_indices`."""
        label_indices = [*self._id_indices, *self._name_indices]
        table = self._select_columns([*label_indices, *self._role_indices, *value_indices])
        rows = get_numbered_rows(table).with_columns(nullify_missing(pl.col(pl.String)).name.keep())
        first_id = label_indices[0]
        rows = rows.filter(pl.col(str(first_id)).ne_missing(self.header[first_id].strip()))
        student, name = self._build_identity(rows)
        label = pl.coalesce(student, *map(str, label_indices), pl.lit(""))
        rows = rows.with_columns(student=student, name=name, label=label)
        rows = rows.with_columns(is_skipped=self._build_skip_mask(rows).fill_null(False))
        is_skipped = pl.col("is_skipped") | pl.col("number").is_in(
            _find_extreme_rows(rows, [str(index) for index in value_indices])
        )
        other_rows = rows.filter(is_skipped)
        skipped = other_rows.select(pl.coalesce("name", "label").replace("", "(no id)"))
        maxima = other_rows.filter(pl.col("label").str.contains(_MAXIMUM_LABEL))
        rows = rows.filter(~is_skipped)
        labels = skipped.to_series().to_list()
        return StudentRows(table, rows, labels, maxima, self._list_aliases(rows))

    def _list_aliases(self, rows: pl.DataFrame) -> dict[str, dict[str, str]]:
        aliases = {}
        for index in self._id_indices if self._is_canvas or self._is_moodle else ():
            heading = self.header[index].strip()
            ids = dict(rows.select("student", str(index)).drop_nulls().rows())
            if self._is_canvas and find_columns([heading], ["ID"]):
                ids = {student: to_local_canvas_id(value) for student, value in ids.items()}
            aliases[heading] = ids
        return aliases

    def _find_email_columns(self, indices: Iterable[int]) -> list[int]:
        cells = self._grids[0].cells
        return [
            index
            for index in indices
            if index not in self._id_indices
            and cells.to_series(index).cast(pl.String).str.contains(r"\S@\S").any()
        ]

    def _find_name_columns(self) -> list[int]:
        first = find_columns(self.header, FIRST_NAME_HEADINGS)[:1]
        last = find_columns(self.header, LAST_NAME_HEADINGS)[:1]
        full = find_columns(self.header, FULL_NAME_HEADINGS)[:1]
        return first + last if first and last else full or first + last

    def _select_columns(self, indices: Sequence[int]) -> Table:
        # Headings can repeat, so columns are selected by index. The "#", which `Column` ignores,
        # keeps a row of numbers from being dropped as a repeated header.
        header = [f"#{index}" for index in range(len(self.header))]
        grids = (replace(grid, header=header) for grid in self._grids)
        return select_table(grids, [Column(str(index)) for index in dict.fromkeys(indices)])

    def _build_identity(self, rows: pl.DataFrame) -> tuple[pl.Expr, pl.Expr]:
        """Return the expressions for a row's id and name."""
        indices = [index for index in self._id_indices if rows[str(index)].count()]
        if self._is_moodle:
            # Any id column may be blank or hidden. Namesakes are then told apart by their rows.
            name = pl.concat_str("0", "1", separator=" ", ignore_nulls=True).replace("", None)
            numbered = pl.when(name.is_duplicated()).then(pl.format("{} (row {})", name, "number"))
            return pl.coalesce(*map(str, indices), numbered, name), name
        if not indices:
            heading = self.header[self._id_indices[0]]
            raise InputError(f"{self.name}: the column {heading!r} is empty. Fill in the ids.")
        name_indices = self._name_indices
        # If there is another id column, a "Student" column whose cells contain spaces has names.
        if len(indices) > 1 and _is_mostly_names(rows[str(indices[0])]):
            name_indices, indices = name_indices or indices[:1], indices[1:]
        if indices[0] not in find_columns(self.header, INSTITUTION_ID_HEADINGS):
            indices = indices[:1]
        parts = [pl.lit(None, pl.String), *(pl.col(str(index)) for index in name_indices)]
        name = pl.concat_str(parts, separator=" ", ignore_nulls=True).replace("", None)
        return pl.coalesce(map(str, indices)), name

    def _build_skip_mask(self, rows: pl.DataFrame) -> pl.Expr:
        label, name = pl.col("label"), pl.col("name").fill_null("")
        pattern = f"(?:{SUMMARY_LABEL_PATTERN})|(?:{_STATISTIC_LABEL})|(?:{_MAXIMUM_LABEL})"
        mask = label.str.contains(pattern) | label.str.contains(_TEST_STUDENT)
        mask |= name.str.contains(_TEST_STUDENT)
        mask |= pl.col("student").is_null() & label.str.contains(_EXTREME_LABEL)
        if self._is_canvas:  # independent of the export's language
            is_test_login = pl.col("student").str.contains(_CANVAS_TEST_LOGIN)
            mask |= pl.col("student").is_null() | (is_test_login & (is_test_login.sum() == 1))
        for index in self._role_indices:
            role = pl.col(str(index)).fill_null("")
            mask |= role.str.contains(_STAFF_ROLE) & ~role.str.contains(_STUDENT_ROLE)
        return mask


def _is_mostly_names(cells: pl.Series) -> bool:
    return 2 * int(cells.str.contains(r"^\D+\s\D+$").sum()) > cells.count()


def _find_extreme_rows(rows: pl.DataFrame, value_columns: list[str]) -> list[int]:
    """Return the numbers of the rows labelled Max or Min that are statistics, not students.

    Such a row is a statistic if every other id contains a digit, or if it lies outside the block
    of students and its values bound theirs.
    """
    is_extreme = pl.col("label").str.contains(_EXTREME_LABEL)
    students = rows.filter(~pl.col("is_skipped") & ~is_extreme)
    candidates = rows.filter(is_extreme)
    if students.is_empty() or candidates.is_empty():
        return []
    if students["label"].str.contains(r"\d").all():
        return candidates["number"].to_list()
    is_outside = ~pl.col("number").is_between(students["number"][0], students["number"][-1])
    numbers = []
    for row in candidates.filter(is_outside).iter_rows(named=True):
        sign = 1 if row["label"].lower().startswith("max") else -1
        is_bound = []
        for column in value_columns:
            values = parse_scores(rows[column].drop_nulls().unique()).values
            student_values = [sign * values[cell] for cell in students[column] if cell in values]
            if student_values and row[column] in values:
                is_bound.append(sign * values[row[column]] >= max(student_values))
        if is_bound and all(is_bound):
            numbers.append(row["number"])
    return numbers


def read_roster(source: Roster, *, encoding: str | None = None) -> pd.DataFrame:
    """Return the class list, indexed by student, with `name` if the source has names.

    `source` is a participant list or gradebook, as a file or a DataFrame; a file of ids with no
    header; or the ids themselves. `attrs["skipped"]` lists summary, test and staff rows.

    Example:
        >>> read_roster("participants.csv").index
    """
    table = StudentTable(_add_missing_header(source, encoding), encoding=encoding)
    # The result columns distinguish a row of maxima from a student whose id is "max".
    students = table.read_rows(find_result_columns(table.header))
    cause = "{name!r} has no student id. Give the id, or delete the row."
    is_unidentified = pl.col("student").is_null() & pl.col("name").is_not_null()
    reject_invalid_rows(students.table, students.rows, is_unidentified, cause)
    rows = students.rows.drop_nulls("student").unique("student", keep="first", maintain_order=True)
    if rows.is_empty():
        raise _make_roster_error(students.table.origin.name, "it lists no students")
    students.warn_skipped()
    roster = to_pandas(rows.select("student", *(["name"] if rows["name"].count() else [])))
    roster = roster.set_index("student")
    roster.attrs = {"skipped": students.skipped}
    if students.aliases:
        roster.attrs["aliases"] = students.aliases
    if isinstance(source, pd.DataFrame):
        roster.attrs |= {key: source.attrs[key] for key in IDENTITY_ATTRS if key in source.attrs}
    return roster


def _add_missing_header(source: Roster, encoding: str | None) -> Source:
    """Return `source` if it is a table with an id heading, or else a table of its ids."""
    if isinstance(source, str | Path):
        return _read_id_file(Path(source).expanduser(), encoding)
    if isinstance(source, pd.DataFrame):
        if is_header([*map(str, source.columns), str(source.index.name)], [STUDENT_ID]):
            return source
        if isinstance(source.index, pd.RangeIndex) and source.shape[1] != 1:
            return source  # StudentTable raises the error that names the expected headings
        source = source.iloc[:, 0] if isinstance(source.index, pd.RangeIndex) else source.index
    if not isinstance(source, Iterable):
        raise InputError(f"roster must be a path, a table or a list of ids; got {source!r}.")
    if not (ids := list(source)):
        raise _make_roster_error("The roster", "it lists no students")
    return pd.DataFrame({"student": ids})


def _read_id_file(path: Path, encoding: str | None) -> Source:
    suffix = path.suffix.lower()
    if not path.is_file():
        raise _make_roster_error(str(path), "there is no such file")
    if suffix != ".txt" and is_header(read_header(path, [STUDENT_ID], encoding), [STUDENT_ID]):
        return path
    if suffix in _TEXT_SUFFIXES:
        text = strip_code_fence(read_text(path, encoding)).removeprefix("```csv")
        try:
            rows = list(csv.reader(io.StringIO(text), delimiter=detect_separator(text) or ","))
        except csv.Error as error:
            raise _make_roster_error(str(path), f"it is not a list of ids ({error})") from error
    else:
        grid = next(open_grids(path, [STUDENT_ID], encoding=encoding))
        rows = [grid.header, *([str(cell or "") for cell in row] for row in grid.cells.rows())]
    rows = [[cell.strip() for cell in row] for row in rows if any(map(str.strip, row))]
    for index, row in enumerate(rows):
        if is_header(row, [STUDENT_ID]):
            body = pd.DataFrame(rows[index + 1 :]).reindex(columns=range(len(row)))
            return body.set_axis(row, axis=1)
    return pd.DataFrame({"student": _extract_ids(path, rows)})


def _extract_ids(path: Path, rows: list[list[str]]) -> list[str]:
    """Return the ids in the first column of `rows`, or in their only row, without any title."""
    cells = rows[0] if len(rows) == 1 else [next(filter(None, row)) for row in rows]
    ids = [cell for cell in cells if cell]
    # Digits in the ids below it mark a first cell without any as a heading.
    has_digits = all(re.search(r"\d", cell) for cell in ids[_MAX_TITLE_ROWS:] or ids[-1:])

    def is_title(cell: str) -> bool:
        is_heading = bool(find_columns([cell], _LIST_HEADINGS))
        return " " in cell or is_heading or (has_digits and not re.search(r"\d", cell))

    ids = [*dropwhile(is_title, ids[:_MAX_TITLE_ROWS]), *ids[_MAX_TITLE_ROWS:]]
    if not ids or " " in ids[0] or 2 * len(set(ids)) < len(ids):
        raise _make_roster_error(str(path), "no column of student ids was found")
    return ids


def _make_roster_error(name: str, cause: str) -> SettingError:
    return SettingError(
        f'{name}: {cause}. Set roster to a file such as "participants.csv", with a column named '
        "'student' or with one id on each line.",
        "roster",
    )
