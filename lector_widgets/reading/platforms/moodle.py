"""Moodle's log report and log store table.

`moodle_rows` maps each row by itself. This module settles what depends on all rows of all files:
the course, the user of a row that has only a name, and the page number of a Book's chapter.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import combinations

import polars as pl

from lector_widgets.formatting import format_count
from lector_widgets.reading.datetime_parsing import DateOrder, parse_time_column
from lector_widgets.reading.platforms import Adapter, EventBlock, ReadOptions
from lector_widgets.reading.platforms.moodle_columns import detect_report_columns
from lector_widgets.reading.platforms.moodle_rows import (
    OTHER_ACTOR,
    SYSTEM_ROW,
    map_report_rows,
    map_store_rows,
    remove_digit_grouping,
)
from lector_widgets.reading.platforms.moodle_times import add_times, list_hours, parse_hours
from lector_widgets.reading.platforms.table_exports import (
    IMPERSONATION,
    OTHER_COURSE,
    MappedFile,
    flag_other_courses,
    has_columns,
    map_file,
    require_rows,
    select_course,
)
from lector_widgets.tables import Column, Source, Table

NO_USER = "Moodle recorded no user"
NAMESAKE = "no user id, and a name that several users share"

STORE_COLUMNS = (
    *(Column(name, repeats=True) for name in ("eventname", "userid", "contextinstanceid")),
    Column("timecreated"),
    *(
        Column(name, required=False, repeats=True)
        for name in ("courseid", "contextlevel", "objectid", "realuserid", "origin")
    ),
)

_MAX_NAME_WORDS = 16


@dataclass(frozen=True)
class Plan:
    """The decisions that depend on all rows of a log."""

    course: str | None
    student_ids: dict[str, str]  # by name, for the rows that have no id
    name_problems: dict[str, str]
    pages: dict[int, int]  # by chapter id, which is unique in a site
    notes: list[str]


def make_plan(summary: pl.DataFrame, course: str | None, source_name: str) -> Plan:
    """Return the plan for a log, given the concatenated `summarize_rows` of its blocks."""
    course = select_course(summary, course, source_name)
    names = set(summary["student_name"].drop_nulls())
    name_problems = {name: IMPERSONATION for name in names if _is_impersonation(name, names)}
    if course is not None:
        summary = summary.filter(pl.col("course") == course)
    ids_by_name = defaultdict(set)
    for name, student in summary.select("student_name", "student").drop_nulls().rows():
        ids_by_name[name].add(student)
    student_ids = {name: min(ids) for name, ids in ids_by_name.items() if len(ids) == 1}
    name_problems = dict.fromkeys(ids_by_name.keys() - student_ids, NAMESAKE) | name_problems
    chapters = summary.select("material", "chapter").drop_nulls().unique()
    pages = chapters.select("chapter", page=pl.col("chapter").rank("dense").over("material"))
    notes = []
    if names and not summary["student"].count():
        notes.append("The log has no user ids, so students are told apart by name alone")
    if len(pages):
        books = format_count(chapters["material"].n_unique(), "Book")
        notes.append(f"The viewed chapters of {books} are numbered as pages in order of creation")
    return Plan(course, student_ids, name_problems, dict(pages.rows()), notes)


def summarize_rows(rows: pl.DataFrame) -> pl.DataFrame:
    """Count a block's valid rows by the columns that `make_plan` needs."""
    book = pl.when(pl.col("chapter").is_not_null()).then("material")
    is_valid = pl.col("problem").is_null() & pl.col("operation").is_not_null()
    valid_rows = rows.lazy().filter(is_valid).with_columns(book)
    keys = ("course", "student", "student_name", "material", "chapter")
    return valid_rows.group_by(keys).len().collect()


def apply_plan(rows: pl.DataFrame, plan: Plan) -> pl.DataFrame:
    """Return mapped `rows` with their final `student`, `operation`, `page` and `problem`."""
    name, student = pl.col("student_name"), pl.col("student")

    def list_names(problem: str) -> list[str]:
        return [name for name, value in plan.name_problems.items() if value == problem]

    conditions = {
        IMPERSONATION: name.is_in(list_names(IMPERSONATION)),
        NAMESAKE: student.is_null() & name.is_in(list_names(NAMESAKE)),
        NO_USER: student.is_null() & name.is_null(),
    }
    problems = (
        pl.when(condition).then(pl.lit(problem, pl.Categorical))
        for problem, condition in conditions.items()
    )
    rows = rows.with_columns(
        problem=pl.coalesce(flag_other_courses(plan.course), "problem", *problems)
    )
    if rows["student"].has_nulls():
        named_id = name.cast(pl.String).replace(plan.student_ids).cast(pl.Categorical)
        rows = rows.with_columns(student.fill_null(named_id))
    page = pl.col("chapter").replace_strict(plan.pages, default=None, return_dtype=pl.Int32)
    view = pl.when(pl.col("page").is_not_null()).then(pl.lit("VIEW", pl.Categorical))
    return rows.with_columns(page=page).with_columns(operation=pl.coalesce(view, "operation"))


def _is_impersonation(name: str, names: set[str]) -> bool:
    """Return whether `name` is "A as B", in any language, for other `names` A and B."""
    if name.count(" ") < 2:
        return False
    if any(part in names for part in name.split(" as ", 1) if part != name):
        return True
    words = list(re.finditer(r"[^\s()（）]+", name))[:_MAX_NAME_WORDS]
    spans = [
        (start, end)
        for start, end in combinations(range(len(words) + 1), 2)
        if end - start < len(words) and name[words[start].start() : words[end - 1].end()] in names
    ]
    return any(
        first_end <= second_start and first_end - first_start + end - second_start < len(words)
        for (first_start, first_end), (second_start, end) in combinations(spans, 2)
    )


def _plan_files(files: Sequence[MappedFile], options: ReadOptions) -> Plan:
    require_rows(files)
    summary = pl.concat(summarize_rows(block) for file in files for block in file.blocks)
    return make_plan(summary, options.course, files[0].origin.name)


def _read_reports(sources: Sequence[Source], options: ReadOptions) -> list[Iterable[EventBlock]]:
    files = [
        map_file(
            source,
            detect_report_columns(source, options.encoding) or [],
            options.encoding,
            lambda table: map_report_rows(table.cells),
        )
        for source in sources
    ]
    plan = _plan_files(files, options)
    hours = {file: list_hours(file.origin, file.blocks) for file in files if file.blocks.row_count}
    parsed_hours, notes = parse_hours(list(hours.values()), options.date_order, options.year)
    times = dict(zip(hours, parsed_hours, strict=True))

    def finalize(file: MappedFile, rows: pl.DataFrame) -> pl.DataFrame:
        return apply_plan(add_times(rows, times[file]), plan)

    return [file.drain_events(partial(finalize, file), plan.notes + notes) for file in files]


def map_store_table(table: Table, date_order: DateOrder | None) -> pl.DataFrame:
    """Return `map_store_rows` of a block of the log store table, with its times."""
    seconds = table.cells["timecreated"].cast(pl.Int32, strict=False)
    times = pl.select(time=pl.from_epoch(seconds).cast(pl.Datetime("us")), offset=0)
    if seconds.count() < table.cells["timecreated"].count():  # converted by the export's query
        cells = table.cells.select(remove_digit_grouping(pl.col("timecreated")).name.keep())
        times = parse_time_column(replace(table, cells=cells), "timecreated", date_order)
    return map_store_rows(table.cells.drop("timecreated")).hstack(times)


def _read_stores(sources: Sequence[Source], options: ReadOptions) -> list[Iterable[EventBlock]]:
    map_table = partial(map_store_table, date_order=options.date_order)
    files = [map_file(source, STORE_COLUMNS, options.encoding, map_table) for source in sources]
    plan = _plan_files(files, options)
    return [file.drain_events(partial(apply_plan, plan=plan), plan.notes) for file in files]


_ROUTINE_PROBLEMS = (SYSTEM_ROW, OTHER_ACTOR, IMPERSONATION, OTHER_COURSE)
ADAPTERS = (
    Adapter(
        "Moodle log report",
        lambda source, encoding: detect_report_columns(source, encoding) is not None,
        lambda source, options: _read_reports([source], options)[0],
        _ROUTINE_PROBLEMS,
        _read_reports,
    ),
    Adapter(
        "Moodle log store table",
        lambda source, encoding: has_columns(source, STORE_COLUMNS, encoding),
        lambda source, options: _read_stores([source], options)[0],
        _ROUTINE_PROBLEMS,
        _read_stores,
    ),
)
