"""`read_logs`: the pipeline from log files to `Logs`."""

import re
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from numbers import Real
from pathlib import Path

import polars as pl

from lector_widgets.errors import InputError, InputWarning, SettingError
from lector_widgets.file_io.archives import is_archive
from lector_widgets.formatting import format_names
from lector_widgets.reading.conventions import (
    ConventionSettings,
    PageTiming,
    infer_conventions,
    normalize_events,
    normalize_numbering,
)
from lector_widgets.reading.datetime_parsing import DATE_ORDERS, DateOrder
from lector_widgets.reading.discovery import find_tables
from lector_widgets.reading.event_pairs import PairCounts, count_event_pairs
from lector_widgets.reading.log_files import read_log_files
from lector_widgets.reading.log_store import LogStore, Selection
from lector_widgets.reading.logs import Logs
from lector_widgets.reading.merging import IdMatching, ValidRows, plan_merge, validate_id_matching
from lector_widgets.reading.page_counts import (
    get_page_counts,
    infer_page_limits,
    read_materials,
    summarize_pages,
)
from lector_widgets.reading.platforms import ReadOptions
from lector_widgets.reading.quality import (
    ReadReport,
    describe_conventions,
    describe_mixed_precision,
    describe_outlier_pages,
    describe_respellings,
)
from lector_widgets.reading.row_parsing import ParsedBlocks
from lector_widgets.reading.schedule import read_schedule, validate_alignment
from lector_widgets.reading.time_zones import (
    Clock,
    infer_clock,
    sample_offsets,
    validate_time_zones,
)
from lector_widgets.tables import Source


def read_logs(
    source: Source | Sequence[Source],
    *,
    lectures: Source | None = None,
    materials: Source | None = None,
    timeout: float = 1200,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    timezone: str | None = None,
    log_timezone: str | None = None,
    course: str | None = None,
    encoding: str | None = None,
    page_timing: PageTiming | None = None,
    first_page: int | None = None,
    operations: Mapping[str, str] | None = None,
    id_matching: IdMatching | None = None,
    year: int | None = None,
) -> Logs:
    """Read the event logs of an e-book reader or a learning platform.

    Args:
        source: A file or DataFrame with `student`, `material`, `time` and, if the log has them,
            `operation` and `page`; an export of Moodle, Canvas or Open edX, or of xAPI or Caliper
            events; a list of those; or a directory or zip of a course's tables.
        lectures: A table with `lecture`, `start` and `end`. By default, the one in a `source`
            directory.
        materials: A table with `material`, `pages` and optionally `lecture`. By default, the one in
            a `source` directory.
        timeout: The longest gap between events, in seconds, that counts as reading. A longer gap
            counts as one `TIME_OUT`.
        columns: The source's headings by standard name, such as `{"student": "Login"}`. An empty
            heading for `page` or `operation` states that the log has no such column.
        date_order: `"dmy"`, `"mdy"` or `"ymd"`, for ambiguous dates such as 01/02/2024.
        timezone: The time zone of the lecture times and all results, such as `"Asia/Tokyo"`.
        log_timezone: The time zone of log times with no UTC offset, if it is not `timezone`.
        course: The X of OpenLA's `Course_X_*.csv`, if the directory has several courses; or the
            course to keep of a platform's site-wide export.
        encoding: The codec of text files that are not UTF-8 or UTF-16, such as `"cp932"`. It is
            detected by default.
        page_timing: Whether a row has the page `"before"` or `"after"` its operation. It is
            inferred by default.
        first_page: The log's number for a first page, 0 or 1. It is inferred by default.
        operations: Standard operation names by logged name, such as `{"weiter": "NEXT"}`. Page
            turns among the other unknown operations are inferred.
        id_matching: `"normalized"` merges ids that differ only in case, in character width or,
            between files, in leading zeros; `"exact"` does not. By default they are merged unless
            they appear to be case-sensitive.
        year: The year in which the course began, for a platform's export whose dates have no year.

    Returns:
        The `Logs`. Their `quality` reports the rows that were skipped or corrected.

    Raises:
        InputError: If a table cannot be read, or none of its rows is a valid event.
        SettingError: If a keyword is invalid, or is needed and cannot be inferred.

    Example:
        >>> lw.read_logs("EventStream.csv", lectures="LectureTime.csv").activity()
    """
    validate_options(timeout, date_order, timezone, log_timezone, id_matching)
    options = ReadOptions(date_order, encoding, parse_year(year), course)
    settings = ConventionSettings.parse(page_timing, first_page, operations)
    if isinstance(source, str | Path) and _is_container(Path(source).expanduser(), columns):
        tables = find_tables(Path(source), "events", course, encoding=encoding)
        if lectures is None:
            lectures = _get_single_path(tables["lectures"], "lectures")
        if materials is None:
            materials = _get_single_path(tables["materials"], "materials")
        source = tables["events"]
    sources = [source] if isinstance(source, str) or not isinstance(source, Sequence) else source
    if not sources:
        raise SettingError("The list of logs is empty. Set logs to at least one file.", "logs")

    sources = [log for item in sources for log in _list_logs(item, columns, course, encoding)]
    files = read_log_files(sources, columns, settings, options)
    origins = [file.origin for file in files]
    clock = Clock(timezone)
    if not timezone:
        offsets = sample_offsets(block for file in files for block in file.values)
        clock = infer_clock(offsets, has_lectures=lectures is not None)
    valid_rows = ValidRows([file.values for file in files], clock, log_timezone)
    plan = plan_merge(valid_rows.summaries, id_matching)
    events, left_out = valid_rows.merge(plan)
    left_out = _add_malformed_rows(left_out, files)
    if not events.row_count and left_out.is_empty():
        raise InputError(f"{origins[0].name}: this export has no events. Export again.")
    # A platform's export is known to be a log, so its unusable records are reported in `quality`.
    if not events.row_count and not all(file.is_export for file in files):
        file, number, problem = left_out.row(0)
        raise InputError(
            f"{origins[file].at(number)}: {problem}, and no other row can be used either. "
            "Each needs a student, a material, an operation and a time from 2000 to 2099."
        )

    stated_materials = read_materials(materials, encoding)
    pairs: PairCounts = sum(map(count_event_pairs, events), Counter())
    conventions = infer_conventions(pairs, len(files), settings)
    usages = pl.concat(summarize_pages(normalize_numbering(rows, conventions)) for rows in events)
    page_limits = infer_page_limits(usages, get_page_counts(stated_materials))
    events, outliers = normalize_events(events, conventions, page_limits)

    names = [origin.name for origin in origins]
    findings, notes = describe_conventions(pairs, conventions, settings, names)
    notes += dict.fromkeys(note for file in files for note in file.notes)
    findings += describe_respellings(valid_rows.summaries, plan)
    findings += describe_mixed_precision(pairs, valid_rows.summaries, names)
    for file, number, page in outliers.head(1).iter_rows():
        example = f"{origins[file].at(number)} has {page}"
        findings.append(describe_outlier_pages(len(outliers), example))
    if clock.zone and not timezone:
        notes.append(f"The log's UTC offsets follow the daylight saving time of {clock.zone}")
    schedule = None
    if lectures is not None:
        times = (partition["time"] for partition in events)
        schedule = read_schedule(lectures, clock, date_order, encoding, times)
        notes += schedule.notes
        if not log_timezone:
            validate_alignment((partition["time"] for partition in events), schedule, names[0])

    non_event_count = sum(file.non_event_count for file in files)
    row_count = events.row_count + len(left_out)
    routine = [problem for file in files for problem in file.routine_problems]
    report = ReadReport(
        origins, row_count, non_event_count, left_out, findings, notes, routine_problems=routine
    )
    store = LogStore.build(events, stated_materials, schedule, clock, timeout, report, date_order)
    del events
    student_names = {
        plan.student_ids.get(student, student): name
        for student, name in valid_rows.student_names.items()
    }
    logs = Logs(replace(store, student_names=student_names), Selection())
    if concerns := logs.quality.concerns:
        message = f"{names[0]}: {'; '.join(concerns)}. In Python, see logs.quality."
        warnings.warn(message, InputWarning, stacklevel=2)
    return logs


def validate_options(
    timeout: object,
    date_order: object,
    timezone: str | None,
    log_timezone: str | None,
    id_matching: object,
) -> None:
    """Raise `SettingError` for an invalid value of these keywords of `read_logs`."""
    if not isinstance(timeout, Real) or not float(timeout) > 0:
        rule = "timeout must be seconds above 0, such as 1200, or inf for none"
        raise SettingError(f"{rule}; got {timeout!r}.", "timeout")
    if date_order not in (None, *DATE_ORDERS):
        message = f'date_order must be "dmy", "mdy" or "ymd", not {date_order!r}.'
        raise SettingError(message, "date_order", DATE_ORDERS)
    validate_time_zones(timezone, log_timezone)
    validate_id_matching(id_matching)


def parse_year(year: object) -> int | None:
    """Return the `year` keyword as an integer, or raise `SettingError`."""
    if year is not None and not re.fullmatch(r"20[0-9]{2}", str(year)):
        raise SettingError(f"year must be from 2000 to 2099, such as 2024; got {year!r}.", "year")
    return None if year is None else int(str(year))


def _add_malformed_rows(left_out: pl.DataFrame, files: Sequence[ParsedBlocks]) -> pl.DataFrame:
    rows = [(index, *row) for index, file in enumerate(files) for row in file.malformed]
    if not rows:
        return left_out
    malformed = pl.DataFrame(rows, left_out.schema, orient="row")
    return pl.concat([left_out, malformed]).sort("file", "number")


def _is_container(path: Path, columns: Mapping[str, str] | None) -> bool:
    """Return whether to search `path` for tables. With `columns`, a zip stands for one table."""
    return path.is_dir() or (is_archive(path) and not columns)


def _list_logs(
    source: Source, columns: Mapping[str, str] | None, course: str | None, encoding: str | None
) -> Sequence[Source]:
    if isinstance(source, str | Path) and _is_container(Path(source).expanduser(), columns):
        return find_tables(Path(source), "events", course, encoding=encoding)["events"]
    return [source]


def _get_single_path(paths: list[Path], keyword: str) -> Path | None:
    """Return the only one of `paths`, or None. Raise `SettingError` if there are several."""
    if len(paths) > 1:
        names = [path.name for path in paths]
        raise SettingError(
            f"{paths[0].parent}: {format_names(names)} each list {keyword}. Set {keyword} to one "
            f'of them, such as "{names[0]}".',
            keyword,
            names,
        )
    return paths[0] if paths else None
