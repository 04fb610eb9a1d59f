"""Every id, login, e-mail address and name in a course's tables, including unused ones."""

import json
import warnings
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import polars as pl

from lector_widgets.course import Course
from lector_widgets.errors import InputError, InputWarning
from lector_widgets.file_io.archives import get_content_suffix, open_binary
from lector_widgets.reading import gradebook_columns as headings
from lector_widgets.reading.logs import list_all_students
from lector_widgets.reading.roster import read_roster
from lector_widgets.students.document_check import RECORDS_HEADING
from lector_widgets.students.identifiers import EMAIL, FULL_NAME, compute_key, is_common_number
from lector_widgets.tables import Column, is_table_file
from lector_widgets.tables.schema import Grid
from lector_widgets.tables.sources import open_grids

# A reader needs one id and one name for each student; this check needs every spelling.
_ID_HEADINGS = (
    *(heading for heading in headings.STUDENT_ID.names if heading != "ID"),
    *("user login", "integration id", "netid", "org defined id", "account", "actor", "mail"),
    *("student email", "user email", "matrikelnummer", "メール", "ログインID", "ユーザー名"),
    *("学号", "학번"),
)
# These may also describe a material, a quiz or a row.
_AMBIGUOUS_HEADINGS = {"id": ("id", "uid"), "name": ("name", "名前", "이름")}
_FULL_NAME_HEADINGS = (
    *(name for name in headings.FULL_NAME_HEADINGS if name not in _AMBIGUOUS_HEADINGS["name"]),
    *("learner name", "display name", "sortable name", "actor name", "affected user"),
    *("学生氏名", "学生名", "フリガナ", "ふりがな", "カナ氏名", "氏名カナ", "英字氏名"),
    *("姓名", "성명"),
)
_FIRST_NAME_HEADINGS = (
    *headings.FIRST_NAME_HEADINGS,
    *("preferred name", "vorname", "prénom", "nombre", "メイ"),
)
_LAST_NAME_HEADINGS = (*headings.LAST_NAME_HEADINGS, "nachname", "nom", "apellidos", "セイ")
_STAFF_ROLE = r"(?i)teacher|instructor|lecturer|professor|教員|教師|講師"
_STREAM_SUFFIXES = (".json", ".jsonl", ".ndjson", ".log")
_ANNOTATION_USER_KEYS = ("user", "creator", "user_info")


class CourseIdentifiers:
    """The identifiers of a course's students, excluded accounts and students in no view included.

    An account that a table gives a teacher's role is omitted, since slides name their author.
    """

    def __init__(self, course: Course) -> None:
        self.ids: set[str] = set()
        self.names: set[str] = set()
        self._staff: set[str] = set()
        settings, contents = course.settings, course.contents
        self._encoding = settings.get("encoding")
        self._platforms = contents.platforms.keys() & contents.tables["events"]
        custom_heading = (settings.get("columns") or {}).get("student")
        self._headings = {
            "id": (*_ID_HEADINGS, *filter(None, [custom_heading])),
            "name": _FULL_NAME_HEADINGS,
            "first": _FIRST_NAME_HEADINGS,
            "last": _LAST_NAME_HEADINGS,
        }
        self._add_loaded_ids(course)
        kinds = {path: kind for kind, paths in contents.tables.items() for path in paths}
        kinds |= {
            path: "skipped"
            for path in contents.skipped_files
            if path not in kinds and is_table_file(path, self._encoding)
        }
        for path, kind in kinds.items():
            try:
                self._read_file(path, kind)
            except (InputError, OSError, ValueError) as error:
                message = f"The report is not checked against any ids or names in {path.name}."
                warnings.warn(f"{message} {error}", InputWarning, stacklevel=2)
        staff_keys = set(map(compute_key, self._staff))
        if staff_keys:
            self.ids = {value for value in self.ids if compute_key(value) not in staff_keys}
            self.names = {value for value in self.names if compute_key(value) not in staff_keys}

    def _add_loaded_ids(self, course: Course) -> None:
        """Add the ids in the settings and in the loaded tables, which may not come from a file."""
        self.ids.update(course.excluded_students)
        with suppress(InputError):  # reported when the tabs are built
            if course.is_available("events"):
                self.ids.update(list_all_students(course.logs))
                self.names.update(course.logs.student_names)
            if course.has_tables("events"):  # with the excluded accounts
                self.ids.update(course.raw_logs.students)
                self.names.update(course.raw_logs.student_names)
        self.names.update(course.student_names)
        if course.is_cached("grades") and course.grades.index.name == "student":
            self.ids.update(map(str, course.grades.index))
        if course.is_cached("highlights"):
            self.ids.update(course.highlights.students)

    def _read_file(self, path: Path, kind: str) -> None:
        if kind == "roster":  # which may be a list of ids with no header
            with warnings.catch_warnings(action="ignore", category=InputWarning):
                self._add_ids(read_roster(path, encoding=self._encoding).index)
        suffix = get_content_suffix(path)
        if path in self._platforms and suffix in _STREAM_SUFFIXES:
            return  # its actors are in the loaded logs, and it may be too large to parse at once
        if suffix == ".json":
            with open_binary(path) as stream:
                json.load(stream, object_hook=self._read_annotation)
        elif kind not in ("lectures", "materials") and is_table_file(path, self._encoding):
            is_class_list = kind in ("grades", "roster") or bool(
                RECORDS_HEADING.search(path.stem) or "student" in path.stem.lower()
            )
            groups = [*self._headings.values(), *_AMBIGUOUS_HEADINGS.values()]
            any_heading = Column("student", tuple(name for group in groups for name in group))
            for grid in open_grids(
                path, [any_heading], encoding=self._encoding, skip_malformed=True
            ):
                if grid.cells.height:
                    self._read_grid(grid, is_class_list)

    def _read_annotation(self, record: dict[str, Any]) -> dict[str, Any]:
        for user in filter(None, map(record.get, _ANNOTATION_USER_KEYS)):
            values = user.values() if isinstance(user, dict) else [user]
            self._add_ids(value for value in values if isinstance(value, str))
        return record

    def _read_grid(self, grid: Grid, is_class_list: bool) -> None:
        keys = [_normalize_heading(heading) for heading in grid.header]

        def get_columns(aliases: Iterable[str]) -> list[pl.Series]:
            expected = set(map(_normalize_heading, aliases))
            columns = (grid.cells[:, index] for index, key in enumerate(keys) if key in expected)
            return [_cast_text(column) for column in columns if not column.dtype.is_nested()]

        ids, names, first_names, last_names = map(get_columns, self._headings.values())
        names += [first + " " + last for first in first_names for last in last_names]
        person = next(iter([*ids, *names]), None)
        ambiguous_ids, ambiguous_names = map(get_columns, _AMBIGUOUS_HEADINGS.values())
        if person is None:
            person = next(filter(self._is_id_column, ambiguous_ids), None)
        for columns, candidates in (ids, ambiguous_ids), (names, ambiguous_names):
            columns += [
                column
                for column in candidates
                if is_class_list or (person is not None and _is_one_to_one(person, column))
            ]
        for column in ids:
            self._add_ids(column.drop_nulls().unique())
        for column in names or [*first_names, *last_names]:
            self.names.update(column.drop_nulls().unique())
        for roles in get_columns(headings.ROLE_HEADINGS):
            is_staff = roles.str.contains(_STAFF_ROLE) & ~roles.str.contains("(?i)student|学生")
            for column in [*ids, *names]:
                self._staff.update(column.filter(is_staff).drop_nulls())

    def _add_ids(self, values: Iterable[str]) -> None:
        for value in values:
            # In a Canvas export, the column "Student" contains names.
            (self.names if FULL_NAME.fullmatch(value) else self.ids).add(value)
            self.ids.update(address[0] for address in EMAIL.finditer(value))

    def _is_id_column(self, column: pl.Series) -> bool:
        values = set(column.drop_nulls())
        matches = [value for value in values & self.ids if not is_common_number(value)]
        return 2 * len(matches) >= len(values) > 0


def _normalize_heading(heading: str) -> str:
    return compute_key(heading).replace(" ", "")


def _cast_text(column: pl.Series) -> pl.Series:
    text = column.cast(pl.String).str.strip_chars().replace("", None)
    return text.str.strip_suffix(".0") if column.dtype.is_float() else text


def _is_one_to_one(person: pl.Series, column: pl.Series) -> bool:
    """Return whether the values of `person` and `column` correspond about one to one."""
    pairs = pl.DataFrame({"person": person, "value": column}).drop_nulls().unique()
    distinct_count = min(pairs["person"].n_unique(), pairs["value"].n_unique())
    return len(pairs) >= 3 and distinct_count >= 0.8 * len(pairs)
