"""Gradebooks: each student's score, grade or both."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import pandas as pd
import polars as pl

from lector_widgets.errors import InputError, InputWarning, SettingError
from lector_widgets.formatting import format_count, format_names
from lector_widgets.reading import grade_values, gradebook_columns
from lector_widgets.reading.cell_parsing import normalize_result, reject_invalid_rows, to_pandas
from lector_widgets.reading.discovery import find_tables
from lector_widgets.reading.gradebook_columns import STUDENT_ID, find_columns
from lector_widgets.reading.roster import IDENTITY_ATTRS, StudentRows, StudentTable
from lector_widgets.reading.schemas import GRADE_COLUMNS, apply_headings
from lector_widgets.tables import Source, read_header
from lector_widgets.tables.header import locate_columns

_KINDS = ("score", "grade")
_MAX_DISTINCT_LABELS = 20


def read_grades(
    source: Source | Sequence[Source],
    *,
    grade_column: str | None = None,
    columns: Mapping[str, str] | None = None,
    course: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Read scores or grade labels from a gradebook.

    Args:
        source: A file or DataFrame, a list of one with scores and one with grades, or a directory
            with OpenLA's QuizScore and GradePoint files.
        grade_column: The heading of the result column, required if there are several candidates.
        columns: The headings of `student`, `score` and `grade`, such as `{"student": "Login"}`.
        course: The X of OpenLA's `Course_X_*.csv`, if the directory has several courses.
        encoding: The codec of text files that are not UTF-8 or UTF-16, such as `"cp932"`. It is
            detected by default.

    Returns:
        A table indexed by student, with `score`, `grade` or both. A grade is a letter from A to F,
        Pass, Fail, or another label as written. `attrs["ungraded"]` lists the students with no
        result, `attrs["skipped"]` the rows that are not students, and `attrs["maximum"]` is the
        maximum score if the gradebook states one. If the gradebook has names, `attrs["names"]` has
        them by student; they join Moodle's gradebook to its log.

    Raises:
        InputError: If the table has no student ids or no results.
        SettingError: If several columns or files can be the result.

    Example:
        >>> at_risk = lw.read_grades("marks.csv", grade_column="Overall")["score"] < 40
    """
    sources: list[Source] = list(source) if isinstance(source, list | tuple) else [source]  # type: ignore[list-item]
    if isinstance(source, str | Path) and Path(source).expanduser().is_dir():
        sources = [*find_tables(Path(source), "grades", course, encoding=encoding)["grades"]]
    if not sources:
        raise InputError("source is an empty list. Give a gradebook's path or a DataFrame.")
    schema = apply_headings(GRADE_COLUMNS, columns)
    id_column = replace(STUDENT_ID, heading=schema[0].heading)
    tables = [StudentTable(gradebook, id_column, encoding) for gradebook in sources]
    if grade_column is not None:
        tables = [table for table in tables if _find_heading(table, grade_column)] or tables
    results, explicit_columns = [], [column for column in schema[1:] if column.heading]
    for table in tables:
        explicit_indices = locate_columns(table.header, explicit_columns, table.name)
        results.append(_read_gradebook(table, grade_column, explicit_indices))
    grades = pd.concat(results, axis="columns")
    if grades.columns.has_duplicates:
        names = [Path(table.name).name for table in tables]
        fix = f'Set grades to one, such as "{names[0]}".'
        raise SettingError(f"{format_names(names)} each hold results. {fix}", "grades", names)
    grades = grades[[kind for kind in _KINDS if kind in grades]]
    ungraded = {student for result in results for student in result.attrs["ungraded"]}
    grades.attrs = {
        "ungraded": sorted(ungraded.difference(grades.index)),
        "skipped": [label for result in results for label in result.attrs["skipped"]],
        "maximum": next(filter(None, (result.attrs["maximum"] for result in results)), None),
    }
    for frame in [*results, *(source for source in sources if isinstance(source, pd.DataFrame))]:
        grades.attrs |= {key: frame.attrs[key] for key in IDENTITY_ATTRS if frame.attrs.get(key)}
    return grades


def list_grade_columns(source: Source, *, encoding: str | None = None) -> list[str]:
    """Return the headings of the columns that hold scores or grades, as values of grade_column."""
    table = StudentTable(source, encoding=encoding)
    return [table.header[index] for index in _find_gradable_columns(table)]


def is_gradebook(path: str | Path, *, encoding: str | None = None) -> bool:
    """Return whether a file's header has a student id and a course result; False if unreadable."""
    try:
        return gradebook_columns.is_gradebook_header(read_header(path, [STUDENT_ID], encoding))
    except SettingError:
        raise
    except InputError:
        return False


def _read_gradebook(
    table: StudentTable, grade_column: str | None, explicit_indices: dict[str, int]
) -> pd.DataFrame:
    if grade_column is not None:
        indices = _find_heading(table, grade_column)
        if not indices:
            raise _make_column_error(table, f"there is no column {grade_column!r}")
    elif len(explicit_indices) == len(_KINDS):
        indices = list(explicit_indices.values())
    else:
        indices = [*explicit_indices.values(), *gradebook_columns.find_result_columns(table.header)]
    if not indices:
        indices = _find_gradable_columns(table)
        component_indices = gradebook_columns.find_component_columns(table.header)
        if len(indices) != 1 or indices[0] not in component_indices:
            raise _make_column_error(table, "no heading denotes scores or grades")
    overrides = {i: gradebook_columns.find_override_column(table.header, i) or i for i in indices}
    students = table.read_rows([*indices, *overrides.values()])
    cells = {
        index: _clean_results(students.rows[str(override)].fill_null(students.rows[str(index)]))
        for index, override in overrides.items()
    }
    kind_indices = _assign_kinds(table, cells, set(explicit_indices.values()))
    rows = students.rows.select(
        "student", "number", **{kind: cells[index] for kind, index in kind_indices.items()}
    )
    maximum = None
    if "score" in kind_indices:
        rows, maximum = _parse_score_column(table, students, rows, kind_indices["score"])
    if "grade" in kind_indices:
        labels = grade_values.parse_labels(_get_distinct_cells(rows["grade"]))
        rows = rows.with_columns(pl.col("grade").replace(labels))
    kinds = [kind for kind in _KINDS if kind in kind_indices]
    is_graded = pl.any_horizontal(pl.col(kinds).is_not_null())
    cause = "this result has no student. Give the id, or delete the row."
    reject_invalid_rows(students.table, rows, is_graded & pl.col("student").is_null(), cause)
    results = rows.filter(is_graded).unique(["student", *kinds], keep="first", maintain_order=True)
    cause = "{student!r} has another result in an earlier row. Keep one row for each student."
    reject_invalid_rows(students.table, results, ~pl.col("student").is_first_distinct(), cause)
    students.warn_skipped()
    if ungraded := sorted(set(rows["student"].drop_nulls()) - set(results["student"])):
        count = format_count(len(ungraded), "student")
        message = f"found {count} with no result: {format_names(ungraded)}."
        warnings.warn(f"{table.name}: {message}", InputWarning, stacklevel=3)
    grades = to_pandas(results.select("student", *kinds)).set_index("student")
    grades.attrs = {"ungraded": ungraded, "skipped": students.skipped, "maximum": maximum}
    grades.attrs["names"] = dict(students.rows.select("student", "name").drop_nulls().rows())
    grades.attrs["aliases"] = students.aliases
    return grades


def _find_heading(table: StudentTable, heading: str) -> list[int]:
    """Return the columns named `heading`, ignoring case and punctuation unless one is exact."""
    exact = [i for i, name in enumerate(table.header) if name.strip() == str(heading).strip()]
    return exact or find_columns(table.header, [str(heading)])


def _assign_kinds(
    table: StudentTable, cells: dict[int, pl.Series], explicit_indices: set[int]
) -> dict[str, int]:
    """Return the index of the score column and of the grade column, judged by their cells."""
    candidates: dict[str, list[int]] = {}
    for index, column in cells.items():
        if distinct := _get_distinct_cells(column):
            kind = "score" if grade_values.is_score_column(distinct) else "grade"
            kind_indices = candidates.setdefault(kind, [])
            if not any(i in explicit_indices or column.equals(cells[i]) for i in kind_indices):
                kind_indices.append(index)
    if not candidates:
        raise _make_column_error(table, "there are no scores or grades in the result column")
    for indices in candidates.values():
        names = [table.header[index] for index in indices]
        if len(set(names)) < len(names):
            raise InputError(
                f"{table.name}: {len(names)} columns are named "
                f"{format_names(dict.fromkeys(names))}. Rename or delete all but one."
            )
        if len(indices) > 1:
            raise _make_column_error(table, f"{format_names(names)} can each be the result", names)
    return {kind: indices[0] for kind, indices in candidates.items()}


def _parse_score_column(
    table: StudentTable, students: StudentRows, rows: pl.DataFrame, index: int
) -> tuple[pl.DataFrame, float | None]:
    """Return `rows` with numeric scores, and the maximum score if the gradebook states one."""
    values, maxima = grade_values.parse_scores(_get_distinct_cells(rows["score"]))
    score = pl.col("score").replace_strict(values, default=None, return_dtype=pl.Float64)
    cause = (
        "the score {score!r} is not a plain number. Write it as 72.5 or 1234, or leave it blank."
    )
    is_invalid = pl.col("score").is_not_null() & score.is_null()
    reject_invalid_rows(students.table, rows, is_invalid, cause)
    if len(maxima) > 1:
        raise InputError(
            f"{table.name}: the scores in {table.header[index]!r} are out of both {min(maxima):g} "
            f"and {max(maxima):g}. Write them on one scale."
        )
    row_maxima, _ = grade_values.parse_scores(students.maxima[str(index)].drop_nulls())
    heading_maximum = gradebook_columns.parse_heading_maximum(table.header[index])
    maximum = [*maxima, *row_maxima.values(), heading_maximum][0]
    return rows.with_columns(score), maximum


def _find_gradable_columns(table: StudentTable) -> list[int]:
    """Return the indices of the columns that hold scores, or a small set of grade labels."""
    rows, indices = table.read_rows(table.value_indices).rows, []
    named_indices = {
        *gradebook_columns.find_result_columns(table.header),
        *gradebook_columns.find_component_columns(table.header),
    }
    for index in table.value_indices:
        cells = _get_distinct_cells(_clean_results(rows[str(index)]))
        has_grade_label = len(cells) <= _MAX_DISTINCT_LABELS and any(
            grade_values.parse_letter(cell) or grade_values.parse_pass_fail(cell) for cell in cells
        )
        has_scores = grade_values.is_score_column(cells)
        if cells and (index in named_indices or has_grade_label or has_scores):
            indices.append(index)
    return indices


def _clean_results(cells: pl.Series) -> pl.Series:
    """Return `cells` with null wherever a code means that there is no result."""
    has_result = normalize_result(pl.first()).is_not_null()
    cells = cells.to_frame().select(pl.when(has_result).then(pl.first())).to_series()
    codes = grade_values.find_no_result_codes(_get_distinct_cells(cells))
    return cells.replace(codes, None) if codes else cells


def _get_distinct_cells(cells: pl.Series) -> list[str]:
    return cells.drop_nulls().unique(maintain_order=True).to_list()


def _make_column_error(table: StudentTable, cause: str, choices: Sequence[str] = ()) -> InputError:
    choices = choices or [table.header[index] for index in _find_gradable_columns(table)]
    if not choices:
        return InputError(
            f"{table.name}: there are no scores or grades; the header has "
            f"{format_names(table.header)}. Add a column named 'score' or 'grade'."
        )
    return SettingError(
        f"{table.name}: {cause}. Set grade_column to the heading of the course result, such as "
        f'"{choices[-1]}". The choices are {format_names(choices, 20)}.',
        "grade_column",
        choices,
    )
