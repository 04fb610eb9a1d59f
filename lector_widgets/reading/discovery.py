"""Classification of tables by header, and discovery of a course's tables in a directory."""

import re
import warnings
from collections import defaultdict
from pathlib import Path
from typing import Literal

from lector_widgets.errors import InputError, InputWarning, SettingError
from lector_widgets.file_io.archives import expand_archives, get_content_stem
from lector_widgets.formatting import format_names
from lector_widgets.reading.gradebook_columns import STUDENT_ID, is_gradebook_header
from lector_widgets.reading.partial_tables import is_partial_log_header
from lector_widgets.reading.platforms import detect_adapter, is_possible_log
from lector_widgets.reading.row_parsing import read_event_header
from lector_widgets.reading.schemas import EVENT_COLUMNS, LECTURE_COLUMNS, MATERIAL_COLUMNS
from lector_widgets.tables import Column
from lector_widgets.tables.header import is_header

TableKind = Literal["events", "lectures", "materials", "grades"]

_SCHEMAS: list[tuple[TableKind, tuple[Column, ...]]] = [
    ("events", EVENT_COLUMNS),
    ("lectures", LECTURE_COLUMNS),
    ("materials", MATERIAL_COLUMNS),
]
_OPENLA_STEM = re.compile(r"Course_(.+)_[A-Za-z]+")
_OPENLA_KINDS: dict[str, TableKind] = {
    "EventStream": "events",
    "LectureTime": "lectures",
    "LectureMaterial": "materials",
    "QuizScore": "grades",
    "GradePoint": "grades",
}


def classify_table(path: str | Path, *, encoding: str | None = None) -> TableKind | None:
    """Return the kind of table that a file's start indicates; None if unknown or unreadable."""
    columns = list({column: 0 for _, schema in _SCHEMAS for column in schema})
    header = read_event_header(path, [*columns, STUDENT_ID], encoding)
    if kind := next((kind for kind, schema in _SCHEMAS if is_header(header, schema)), None):
        return kind
    if detect_adapter(path, encoding):
        return "events"
    if is_gradebook_header(header):
        return "grades"
    return "events" if is_partial_log_header(header, EVENT_COLUMNS) else None


def classify_tables(
    directory: Path, paths: list[Path], course: str | None, *, encoding: str | None = None
) -> dict[Path, TableKind | None]:
    """Return the kind of each of `paths`. Of several OpenLA courses, keep only `course`."""
    stems = {path: get_content_stem(path) for path in paths}
    course_ids = {
        path: match[1] for path in paths if (match := _OPENLA_STEM.fullmatch(stems[path]))
    }
    courses = sorted(set(course_ids.values()))
    if course is None and len(courses) > 1:
        raise SettingError(
            f"{directory} holds the courses {format_names(courses)}. Set course to one, such as "
            f'"{courses[0]}".',
            "course",
            courses,
        )
    # Without OpenLA's file names, `course` selects the rows of a platform's site-wide export.
    if course is not None and (courses or not any(detect_adapter(p, encoding) for p in paths)):
        paths = [path for path in course_ids if course_ids[path] == str(course)]
        if not paths:
            choices = format_names(courses)
            fix = f"Set course to one of {choices}." if courses else "Leave course unset."
            message = f"{directory} has no tables named Course_{course}_…. {fix}"
            raise SettingError(message, "course", courses)
    # OpenLA's file names determine the kind, so that a malformed file raises and is not skipped.
    kinds = {path: _OPENLA_KINDS.get(stems[path].rpartition("_")[2]) for path in course_ids}
    return {path: kinds.get(path) or classify_table(path, encoding=encoding) for path in paths}


def find_tables(
    directory: Path, required_kind: TableKind, course: str | None, *, encoding: str | None = None
) -> dict[TableKind | None, list[Path]]:
    """Group the tables of a directory or zip by kind. Raise if none is of `required_kind`."""
    root = directory.expanduser()
    files, problems = expand_archives(sorted(root.iterdir()) if root.is_dir() else [root])
    if root in problems:
        raise InputError(f"{directory}: {problems[root]}")
    for path, problem in problems.items():
        warnings.warn(f"{path} is not read: {problem}", InputWarning, stacklevel=3)
    paths = sorted(
        path
        for path in files
        if not path.name.startswith((".", "~$")) and is_possible_log(path, encoding)
    )
    tables: dict[TableKind | None, list[Path]] = defaultdict(list)
    for path, kind in classify_tables(directory, paths, course, encoding=encoding).items():
        tables[kind].append(path)
    if not tables[required_kind]:
        setting = "logs" if required_kind == "events" else required_kind
        raise SettingError(
            f"{directory}: no table has the columns of {required_kind}. Set {setting} to the "
            "file itself, and columns to its headings if they are nonstandard.",
            setting,
        )
    return tables
