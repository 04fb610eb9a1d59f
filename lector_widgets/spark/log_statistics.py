"""Per-partition reading of a log, and the whole-log statistics that determine its format."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import pandas as pd
import polars as pl

from lector_widgets.reading.conventions import (
    Conventions,
    ConventionSettings,
    infer_conventions,
    normalize_events,
    normalize_numbering,
)
from lector_widgets.reading.datetime_parsing import DateOrder
from lector_widgets.reading.event_pairs import EventPair, PairCounts, count_event_pairs
from lector_widgets.reading.frame_spool import FrameSpool
from lector_widgets.reading.log_store import LogStore
from lector_widgets.reading.merging import (
    FileSummary,
    IdMatching,
    MergePlan,
    ValidRows,
    combine_summaries,
    plan_merge,
)
from lector_widgets.reading.page_counts import (
    MATERIAL_SCHEMA,
    PAGE_USAGE_SCHEMA,
    infer_page_limits,
    summarize_pages,
)
from lector_widgets.reading.page_spans import find_highest_pages
from lector_widgets.reading.quality import ReadReport
from lector_widgets.reading.row_parsing import parse_event_columns
from lector_widgets.reading.schedule import Schedule
from lector_widgets.reading.time_zones import Clock, OffsetSample, infer_clock, sample_offsets
from lector_widgets.reading.weeks import find_weeks
from lector_widgets.spark.partitions import (
    FRAME_INDEX,
    Partition,
    PartitionedFrame,
    parse_unambiguous_times,
)
from lector_widgets.spark.platform_exports import parse_platform_table

_NOT_AN_EVENT = "not an event"
_SAMPLE_SIZE = 20_000  # the number of events collected on the driver
_CATEGORY_COLUMNS = ["material", "operation", "device"]
_SAMPLE_COLUMNS = [*_CATEGORY_COLUMNS, "student", "page", "time"]
_WEEKLY_COUNTS_SCHEMA = {"week": pl.Int32, "student_count": pl.Int64, "day": pl.Int32}
_HIGHEST_PAGES_SCHEMA = {"material": pl.String, "highest": pl.Int32, "highest_clamped": pl.Int32}


@dataclass(frozen=True, eq=False)
class PartitionReader:
    """The options of `read_logs`, and the values that are inferred from the whole log."""

    timeout: float
    date_order: DateOrder | None
    log_timezone: str | None
    clock: Clock
    plan: MergePlan
    conventions: Conventions
    page_limits: dict[str, int] = field(default_factory=dict)
    schedule: Schedule | None = None
    page_counts: dict[str, int] = field(default_factory=dict)
    material_names: dict[str, str] = field(default_factory=dict)
    weeks: Schedule | None = None
    has_pages: bool = False
    is_export: bool = False  # whether the rows are those of `convert_exports`
    has_platform_rows: bool = True  # false if all events of an export are BookRoll's
    operations: tuple[Mapping[str, str], ...] = ()  # the renamings still to apply to each export

    def parse_rows(self, partition: Partition) -> list[pl.DataFrame]:
        """Return the typed values of the partition's rows from each frame."""
        table, frame_count = partition.table, len(self.conventions.files)
        tables = [table]
        if frame_count > 1:
            frame_index = partition.rows[FRAME_INDEX].gather(table.numbers - 1)
            masks = (frame_index == index for index in range(frame_count))
            tables = [
                replace(table, cells=table.cells.filter(mask), numbers=table.numbers.filter(mask))
                for mask in masks
            ]
        if self.is_export:
            dropped_columns = [] if self.has_platform_rows else ["is_platform"]
            files = map(parse_platform_table, tables, self.operations)
            return [rows.drop(dropped_columns) for rows in files]
        return [
            parse_event_columns(rows, parse_unambiguous_times(rows, "eventtime", self.date_order))
            for rows in tables
        ]

    def filter_valid_rows(self, files: list[pl.DataFrame]) -> ValidRows:
        """Separate the invalid rows from the result of `parse_rows`."""
        return ValidRows([FrameSpool([rows]) for rows in files], self.clock, self.log_timezone)

    def merge_rows(self, partition: Partition) -> tuple[FrameSpool, pl.DataFrame]:
        """Return the partition's sorted events, and the rows that are left out."""
        return self.filter_valid_rows(self.parse_rows(partition)).merge(self.plan)

    def read_store(self, partition: Partition) -> LogStore:
        """Return the events of a partition's students."""
        events, left_out = self.merge_rows(partition)
        events, _ = normalize_events(events, self.conventions, self.page_limits)
        row_count = events.row_count + len(left_out)
        return self.build_store(events, ReadReport([], row_count, 0, left_out))

    def build_store(self, events: FrameSpool, report: ReadReport) -> LogStore:
        """Return normalized `events` with the materials and weeks of the whole log."""
        rows = [(material, None, count) for material, count in self.page_counts.items()]
        materials = pl.DataFrame(rows, MATERIAL_SCHEMA, orient="row")
        name = pl.col("material").replace_strict(
            self.material_names, default=None, return_dtype=pl.String
        )
        materials = materials.with_columns(name=name)
        store = LogStore.build(events, materials, self.schedule, self.clock, self.timeout, report)
        return replace(store, uncut_weeks=self.weeks, had_pages=self.has_pages)


def label_left_out(partition: Partition, left_out: pl.DataFrame) -> pl.DataFrame:
    """Return the rows that were not used, each with its `problem`."""
    problem = pl.repeat(_NOT_AN_EVENT, len(partition.rows), eager=True)
    problem.scatter(partition.table.numbers - 1, None)
    problem.scatter(left_out["number"] - 1, left_out["problem"].cast(pl.String))
    return partition.rows.with_columns(problem=problem).drop_nulls("problem")


@dataclass(frozen=True, eq=False)
class LogStatistics:
    """The statistics of all partitions from one pass over a log."""

    event_count: int
    student_count: int
    problems: Counter[str]
    offsets: list[OffsetSample]
    summaries: list[FileSummary]  # one for each frame
    pairs: PairCounts
    page_usages: pl.DataFrame  # each partition's `summarize_pages`
    outlier_pages: list[int]
    highest_pages: pl.DataFrame  # each partition's `find_highest_pages`
    sample: pd.DataFrame  # a random sample, plus an event of every material, operation and device
    has_platform_rows: bool
    has_pages: bool
    material_names: dict[str, str]
    weekly_counts: (
        pl.DataFrame
    )  # the active students and last active day of each week and partition

    @classmethod
    def collect(cls, partitions: PartitionedFrame, reader: PartitionReader) -> Self:
        sample_size = max(1, _SAMPLE_SIZE // partitions.partition_count)
        results = partitions.collect(partial(_collect_statistics, reader, sample_size))

        def concat(key: str) -> list[Any]:
            return [row for result in results for row in result[key]]

        pairs: PairCounts = Counter()
        for pair, count in concat("pairs"):
            pairs[EventPair(*pair)] += count
        return cls(
            event_count=sum(result["events"] for result in results),
            student_count=sum(result["students"] for result in results),
            problems=sum((Counter(result["problems"]) for result in results), Counter()),
            offsets=[OffsetSample(*row) for row in concat("offsets")],
            summaries=[
                (_combine_export_summaries if reader.is_export else combine_summaries)(
                    [FileSummary(*result["summaries"][index]) for result in results]
                )
                for index in range(len(reader.conventions.files))
            ],
            pairs=pairs,
            page_usages=pl.DataFrame(concat("page_usages"), PAGE_USAGE_SCHEMA, orient="row"),
            outlier_pages=concat("outlier_pages"),
            highest_pages=pl.DataFrame(
                concat("highest_pages"), _HIGHEST_PAGES_SCHEMA, orient="row"
            ),
            sample=pd.DataFrame(concat("sample"), columns=_SAMPLE_COLUMNS),
            has_platform_rows=any(result["has_platform_rows"] for result in results),
            has_pages=any(result["has_pages"] for result in results),
            # As on one machine, a material has the first name in the order of students.
            material_names={material: name for _, material, name in sorted(concat("names"))[::-1]},
            weekly_counts=pl.DataFrame(concat("weeks"), _WEEKLY_COUNTS_SCHEMA, orient="row"),
        )

    def find_weeks(self, reader: PartitionReader) -> Schedule:
        """Return the weeks of the log, from one event for each active student of each week."""
        weeks = self.weekly_counts.group_by("week").agg(pl.sum("student_count"), pl.max("day"))
        events = weeks.select(
            student=pl.int_ranges("student_count"),
            time=pl.col("day").cast(pl.Date).cast(pl.Datetime),
        )
        return find_weeks([events.explode("student")], reader.schedule, reader.clock.zone)


def _combine_export_summaries(summaries: list[FileSummary]) -> FileSummary:
    """Combine as `combine_summaries` does, but take the row order of the majority of rows."""
    direction = sum(
        (summary.time_increases - summary.time_decreases) * sum(summary.student_rows.values())
        for summary in summaries
    )
    summary = combine_summaries(summaries)
    return summary._replace(time_increases=direction >= 0, time_decreases=direction < 0)


def infer_format(
    partitions: PartitionedFrame,
    reader: PartitionReader,
    settings: ConventionSettings,
    id_matching: IdMatching | None,
    page_counts: Mapping[str, int],
    has_lectures: bool,
) -> tuple[PartitionedFrame, PartitionReader, LogStatistics]:
    """Make the inferences of `read_logs` in its order, starting from the defaults in `reader`.

    Each depends on those before it, so the log is scanned again whenever one changes `reader`.
    """
    statistics = LogStatistics.collect(partitions, reader)

    def update_reader(name: str, value: Any) -> None:
        nonlocal partitions, reader, statistics
        if getattr(reader, name) != value:
            reader = replace(reader, **{name: value})
            partitions = replace(partitions, student_ids=reader.plan.student_ids)
            statistics = LogStatistics.collect(partitions, reader)

    if reader.is_export:
        update_reader("has_platform_rows", statistics.has_platform_rows)
    if not reader.clock.zone:
        update_reader("clock", infer_clock(statistics.offsets, has_lectures))
    update_reader("plan", plan_merge(statistics.summaries, id_matching))
    file_count = len(statistics.summaries)
    update_reader("conventions", infer_conventions(statistics.pairs, file_count, settings))
    update_reader("page_limits", infer_page_limits(statistics.page_usages, page_counts))
    return partitions, reader, statistics


def _collect_statistics(
    reader: PartitionReader, sample_size: int, partition: Partition
) -> dict[str, Any]:
    files = reader.parse_rows(partition)
    offsets = sample_offsets(files)
    valid_rows = reader.filter_valid_rows(files)
    spool, left_out = valid_rows.merge(reader.plan)
    raw_events = pl.concat(spool)
    spool, outliers = normalize_events(spool, reader.conventions, reader.page_limits)
    events = pl.concat(spool)
    category_rows = (events.unique(name, maintain_order=True) for name in _CATEGORY_COLUMNS)
    sample = pl.concat([events.sample(min(sample_size, len(events)), seed=0), *category_rows])
    day = pl.col("time").dt.date()
    weeks = events.group_by(week=day.dt.truncate("1w").cast(pl.Int32)).agg(
        pl.col("student").n_unique(), day.max().cast(pl.Int32)
    )
    names = events.select("student", "material", "name").drop_nulls()
    return {
        "has_platform_rows": "is_platform" in events and events["is_platform"].any(),
        "has_pages": bool(events["page"].count() or events["destination"].count()),
        "names": names.unique("material", keep="first").rows(),
        "weeks": weeks.rows(),
        "events": len(events),
        "students": events["student"].n_unique(),
        "problems": Counter(label_left_out(partition, left_out)["problem"]),
        "offsets": offsets,
        "summaries": valid_rows.summaries,
        "pairs": list(count_event_pairs(raw_events).items()),
        "page_usages": summarize_pages(normalize_numbering(raw_events, reader.conventions)).rows(),
        "outlier_pages": outliers["page"].to_list(),
        "highest_pages": find_highest_pages(events).rows(),
        "sample": sample.select(_SAMPLE_COLUMNS).cast(pl.String).rows(),
    }
