"""`SparkLogs` and `read_logs`, for event logs in Spark DataFrames."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from typing import Any, TypedDict, Unpack

import pandas as pd
import polars as pl
from pyspark.sql import DataFrame

from lector_widgets import reading
from lector_widgets.errors import InputError, InputWarning
from lector_widgets.formatting import format_count
from lector_widgets.reading.conventions import (
    Conventions,
    ConventionSettings,
    PageConvention,
    PageTiming,
)
from lector_widgets.reading.datetime_parsing import DateOrder
from lector_widgets.reading.frame_spool import FrameSpool
from lector_widgets.reading.log_store import Ids, LogStore, Selection
from lector_widgets.reading.merging import (
    REPEATED_ROW,
    IdMatching,
    MergePlan,
    ValidRows,
    plan_merge,
)
from lector_widgets.reading.page_counts import get_page_counts, read_materials
from lector_widgets.reading.page_spans import infer_last_pages
from lector_widgets.reading.platform_activity import compute_platform_activity
from lector_widgets.reading.platforms import ReadOptions
from lector_widgets.reading.quality import (
    ReadReport,
    describe_conventions,
    describe_mixed_precision,
    describe_outlier_pages,
    describe_respellings,
)
from lector_widgets.reading.read import parse_year, validate_options
from lector_widgets.reading.row_parsing import read_event_blocks
from lector_widgets.reading.schedule import read_schedule, validate_alignment
from lector_widgets.reading.schemas import EVENT_COLUMNS, apply_headings
from lector_widgets.reading.time_zones import Clock
from lector_widgets.reading.visits import DEFAULT_MIN_SECONDS
from lector_widgets.spark.log_statistics import (
    LogStatistics,
    PartitionReader,
    infer_format,
    label_left_out,
)
from lector_widgets.spark.partitions import (
    ORDER_COLUMNS,
    SOURCE_NAME,
    Partition,
    PartitionedFrame,
    build_string_schema,
    choose_partition_count,
    infer_schema,
    validate_frame,
)
from lector_widgets.spark.platform_activity import collect_class_summary
from lector_widgets.spark.platform_exports import PLATFORM_COLUMNS, Export, convert_exports
from lector_widgets.tables import Source
from lector_widgets.validation import validate_keywords


class Selectors(TypedDict, total=False):
    """The keywords of `Logs.select`. To choose students, filter a result."""

    materials: Ids | None
    lectures: Ids | None
    period: str | None


class SparkLogs:
    """A log on Spark, as returned by `lector_widgets.spark.read_logs`.

    Each measure equals that of `Logs`, and is a lazy, unordered Spark DataFrame.

    Args:
        partitions: The internal frame, partitioned by student.
        reader: The internal parser that each executor runs.
        survey: Statistics of the whole log.
        sample: A store of sample rows, which determine the result schemas.
    """

    def __init__(
        self,
        partitions: PartitionedFrame,
        reader: PartitionReader,
        survey: LogStatistics,
        sample: LogStore,
    ) -> None:
        self._partitions, self._reader = partitions, reader
        self._statistics, self._sample_store = survey, sample
        self._sample = reading.Logs(sample, Selection())

    def activity(self, **selectors: Unpack[Selectors]) -> DataFrame:
        """Count each student's operations and reading time.

        For a platform's export, the call scans the log once, to compare students with the class.

        Args:
            **selectors: `materials`, `lectures` and `period`, as in `Logs.select`.

        Returns:
            A Spark DataFrame with `student` and the columns of `Logs.activity`.
        """
        if self._sample_store.has_platform_rows:
            return self._measure_platform_activity(selectors)
        columns = self._sample.activity().columns
        return self._measure(
            lambda logs: logs.activity().reindex(columns=columns, fill_value=0).reset_index(),
            selectors,
        )

    def reading_time(self, **selectors: Unpack[Selectors]) -> DataFrame:
        """Sum each student's reading time per page.

        Args:
            **selectors: `materials`, `lectures` and `period`, as in `Logs.select`.

        Returns:
            A Spark DataFrame with `student`, `material`, `page` and `seconds`.
        """
        return self._measure(reading.Logs.reading_time, selectors)

    def jumps(
        self,
        min_seconds: float = DEFAULT_MIN_SECONDS,
        max_seconds: float | None = None,
        **selectors: Unpack[Selectors],
    ) -> DataFrame:
        """Find complete jumps, as `Logs.jumps` does.

        Args:
            min_seconds: The minimum dwell time that completes a jump. Only a number is accepted.
            max_seconds: The dwell time above which a jump is discarded. By default, the logs'
                `timeout`.
            **selectors: `materials`, `lectures` and `period`, as in `Logs.select`.

        Returns:
            A Spark DataFrame with `student`, `material`, `start`, `end`, `kind`, `steps`, `time`
            and `seconds`.
        """
        if not isinstance(min_seconds, Real):
            raise InputError(f"On Spark, min_seconds must be a number, not {min_seconds!r}.")
        return self._measure(lambda logs: logs.jumps(min_seconds, max_seconds), selectors)

    @property
    def problems(self) -> dict[str, int]:
        """The number of excluded rows, by cause."""
        return dict(self._statistics.problems.most_common())

    @property
    def left_out(self) -> DataFrame:
        """The rows that were not used, as text, each with its `problem`."""
        reader = self._reader
        names = dict.fromkeys([*self._partitions.frame.columns[: -len(ORDER_COLUMNS)], "problem"])

        def find_left_out(partition: Partition) -> pd.DataFrame:
            _, left_out = reader.merge_rows(partition)
            return label_left_out(partition, left_out).cast(pl.String).to_pandas()

        return self._partitions.map(find_left_out, build_string_schema(names))

    def __repr__(self) -> str:
        statistics = self._statistics
        text = (
            f"{format_count(statistics.event_count, 'event')} by "
            f"{format_count(statistics.student_count, 'student')} in "
            f"{format_count(len(self._sample.materials), 'material')}"
        )
        if row_count := statistics.problems.total():
            text += f"; {format_count(row_count, 'row')} left out (see .problems)"
        return f"<SparkLogs: {text}>"

    def _measure(
        self, measure: Callable[[reading.Logs], pd.DataFrame], selectors: Selectors
    ) -> DataFrame:
        arguments = _parse_selectors(selectors)
        # The sample determines the schema, and raises for invalid arguments before a job starts.
        schema, reader = infer_schema(measure(self._sample.select(**arguments))), self._reader

        def measure_partition(partition: Partition) -> pd.DataFrame:
            logs = reading.Logs(reader.read_store(partition), Selection())
            return measure(logs.select(**arguments))

        return self._partitions.map(measure_partition, schema)

    def _measure_platform_activity(self, selectors: Selectors) -> DataFrame:
        arguments, reader = _parse_selectors(selectors), self._reader
        self._sample.select(**arguments)  # raises for invalid arguments before a job starts
        summary = collect_class_summary(self._partitions, reader, arguments)

        def measure(store: LogStore) -> pd.DataFrame:
            table = compute_platform_activity(
                store, Selection().intersect(store, arguments), summary
            )
            return table.set_axis(pd.Index(store.get_ids("student"), name="student")).reset_index()

        schema = infer_schema(measure(self._sample_store))
        names = schema.names
        return self._partitions.map(
            lambda rows: measure(reader.read_store(rows)).reindex(columns=names, fill_value=0),
            schema,
        )


def _parse_selectors(selectors: Selectors) -> Any:
    """Validate the names of `selectors`, and replace iterators, which cannot be sent, by lists."""
    validate_keywords("A measure on Spark", selectors, Selectors.__annotations__)
    return {
        name: list(ids) if isinstance(ids, Iterator) else ids for name, ids in selectors.items()
    }


def read_logs(
    frame: DataFrame | Sequence[DataFrame],
    *,
    order: str | None = None,
    partitions: int | None = None,
    lectures: Source | None = None,
    materials: Source | None = None,
    timeout: float = 1200,
    columns: Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    timezone: str | None = None,
    log_timezone: str | None = None,
    encoding: str | None = None,
    page_timing: PageTiming | None = None,
    first_page: int | None = None,
    operations: Mapping[str, str] | None = None,
    id_matching: IdMatching | None = None,
    year: int | None = None,
    course: str | None = None,
) -> SparkLogs:
    """Read the event logs of an e-book reader or a learning platform from Spark DataFrames.

    The call scans the whole log to infer its conventions. The measures are lazy.

    Args:
        frame: A Spark DataFrame in a layout of `lw.read_logs`, or a list with one per export, which
            may overlap. JSON events are a single column of text, as from `spark.read.text`.
        order: The name of a numeric column that orders rows with equal times. By default, Spark's
            read order, which is the file's order unless the frame was shuffled.
        partitions: The number of groups to divide students into. By default, enough for a mean of
            at most 500,000 rows each.
        lectures: A file on the driver or a pandas DataFrame, with `lecture`, `start` and `end`.
        materials: A file on the driver or a pandas DataFrame, with `material`, `pages` and
            optionally `lecture`.
        timeout: The longest gap between events, in seconds, that counts as reading. A longer gap
            counts as one `TIME_OUT`.
        columns: The frame's headings by standard name, such as `{"student": "Login"}`.
        date_order: `"dmy"`, `"mdy"` or `"ymd"`. Required if dates do not start with the year.
        timezone: The time zone of the lecture times and all results. For a `timestamp` column, the
            default is the Spark session's.
        log_timezone: The time zone of log times with no UTC offset, if it is not `timezone`.
        encoding: The codec of the `lectures` and `materials` files. It is detected by default.
        page_timing: Whether a row has the page `"before"` or `"after"` its operation. It is
            inferred by default.
        first_page: The log's number for a first page, 0 or 1. It is inferred by default.
        operations: Standard operation names by logged name, such as `{"weiter": "NEXT"}`. Page
            turns among the other unknown operations are inferred.
        id_matching: `"normalized"` merges ids that differ only in case, in character width or,
            between files, in leading zeros; `"exact"` does not. By default they are merged unless
            they appear to be case-sensitive.
        year: The year in which the course began, for a platform's export whose dates have no year.
        course: The course to keep, of a platform's site-wide export.

    Returns:
        The `SparkLogs`.

    Raises:
        InputError: If no row is a valid event.
        SettingError: If a keyword is invalid, or is needed and cannot be inferred.

    Example:
        >>> frame = spark.read.csv("EventStream.csv", header=True, multiLine=True, escape='"')
        >>> read_logs(frame).activity()
    """
    validate_options(timeout, date_order, timezone, log_timezone, id_matching)
    settings = ConventionSettings.parse(page_timing, first_page, operations)
    frames: list[Any] = list(frame) if isinstance(frame, list | tuple) and frame else [frame]
    options = ReadOptions(date_order, encoding, parse_year(year), course)
    schema = apply_headings(EVENT_COLUMNS, columns)
    exports = _detect_exports(frames, order, columns or {}, settings)
    adapters = [export.layout.adapter for export in exports]
    partition_count = choose_partition_count(frames, partitions)
    if exports:
        sources, names = convert_exports(exports, options), PLATFORM_COLUMNS
    else:
        sources = [PartitionedFrame.from_frame(frame, schema, order, 1) for frame in frames]
        names = EVENT_COLUMNS
    if len(sources) == 1:
        partitioned = replace(sources[0], partition_count=partition_count)
    else:
        partitioned = PartitionedFrame.union(sources, names, partition_count)
    if partitioned.has_timestamps and not timezone:
        timezone = partitioned.frame.sparkSession.conf.get("spark.sql.session.timeZone")
    stated_materials = read_materials(materials, encoding)
    reader = PartitionReader(
        timeout,
        date_order,
        log_timezone,
        Clock(timezone),
        MergePlan({}, {}, (False,) * len(frames)),
        Conventions({}, (PageConvention(),) * len(frames)),
        is_export=bool(exports),
        operations=tuple(settings.operations if adapter else {} for adapter in adapters),
    )
    page_counts = get_page_counts(stated_materials)
    partitioned, reader, statistics = infer_format(
        partitioned, reader, settings, id_matching, page_counts, lectures is not None
    )
    if not statistics.event_count:
        causes = "; ".join(_describe_problems(statistics, ())) or "it has no rows"
        raise InputError(
            f"{SOURCE_NAME} has no events ({causes}). "
            "Each needs a student, a material, an operation and a time such as 2024-04-08 10:30:05."
        )

    valid_rows = ValidRows([_parse_sample(statistics)], reader.clock, None)
    events, left_out = valid_rows.merge(plan_merge(valid_rows.summaries, "exact"))
    if lectures is not None:
        times = [partition["time"] for partition in events]
        schedule = read_schedule(lectures, reader.clock, date_order, encoding, times)
        if not log_timezone:
            validate_alignment(times, schedule, SOURCE_NAME)
        reader = replace(reader, schedule=schedule)
    reader = replace(
        reader,
        page_counts=_find_page_bounds(statistics, stated_materials),
        material_names=statistics.material_names,
        weeks=statistics.find_weeks(reader),
        has_pages=statistics.has_pages,
    )
    routine_problems = [
        name for adapter in adapters if adapter for name in adapter.routine_problems
    ]
    _warn_about_concerns(statistics, reader, settings, routine_problems)
    sample = reader.build_store(events, ReadReport([], events.row_count, 0, left_out))
    return SparkLogs(partitioned, reader, statistics, sample)


def _detect_exports(
    frames: list[Any], order: str | None, columns: Mapping[str, str], settings: ConventionSettings
) -> list[Export]:
    """Return all `frames` as exports, or an empty list if they have pages and operations."""
    for frame in frames:
        validate_frame(frame)
    detected = [Export.detect(frame, order, columns, settings) for frame in frames]
    exports = [export for export in detected if export]
    if exports and None in detected:
        raise InputError(
            f"{SOURCE_NAME} at index {detected.index(None)} is no platform's export, but another "
            "is one, or has no pages. Read them in separate calls."
        )
    return exports


def _parse_sample(statistics: LogStatistics) -> FrameSpool:
    values = read_event_blocks(statistics.sample, EVENT_COLUMNS, None, None).values
    if not statistics.has_platform_rows:
        return values
    # A platform's operations keep their spelling, and its equal rows are not duplicates.
    operations = pl.Series(statistics.sample["operation"].tolist(), dtype=pl.Categorical)
    rows = pl.concat(values).with_columns(
        operation=operations, detail=pl.lit(None, pl.UInt64), is_platform=True
    )
    return FrameSpool([rows])


def _find_page_bounds(statistics: LogStatistics, stated_materials: pl.DataFrame) -> dict[str, int]:
    """Return each material's last page, or a bound above all its pages if that is unknown."""
    upper_bound = pl.col("highest").max().fill_null(0) + 1
    highest = statistics.highest_pages.group_by("material").agg(upper_bound)
    bounds = dict.fromkeys(stated_materials["material"], 1) | dict(highest.iter_rows())
    return bounds | infer_last_pages([statistics.highest_pages], get_page_counts(stated_materials))


def _describe_problems(statistics: LogStatistics, routine_problems: Sequence[str]) -> list[str]:
    return [
        f"{problem}: {format_count(row_count, 'row')} left out"
        for problem, row_count in sorted(statistics.problems.items())
        if problem not in (REPEATED_ROW, *routine_problems)
    ]


def _warn_about_concerns(
    statistics: LogStatistics,
    reader: PartitionReader,
    settings: ConventionSettings,
    routine_problems: Sequence[str],
) -> None:
    names = [f"frame {index}" for index in range(len(statistics.summaries))]
    findings, _ = describe_conventions(statistics.pairs, reader.conventions, settings, names)
    findings += describe_respellings(statistics.summaries, reader.plan)
    findings += describe_mixed_precision(statistics.pairs, statistics.summaries, names)
    if pages := statistics.outlier_pages:
        findings.append(describe_outlier_pages(len(pages), f"such as page {max(pages)}"))
    problems = _describe_problems(statistics, routine_problems)
    concerns = [*problems, *(str(f) for f in findings if f.is_concern)]
    if not concerns:
        return
    message = f"{SOURCE_NAME}: {'; '.join(concerns)}."
    if problems:
        message += " See logs.left_out."
    if statistics.problems.keys() & {"unreadable time", "blank material", "blank operation"}:
        message += """ If memos span lines of a CSV, read it with multiLine=True, escape='"'."""
    warnings.warn(message, InputWarning, stacklevel=3)
