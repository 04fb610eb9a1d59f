"""The platforms' adapters, split into the steps that run on executors and on the driver."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import pandas as pd
import polars as pl

from lector_widgets.errors import InputError
from lector_widgets.reading.datetime_parsing import DateOrder
from lector_widgets.reading.platforms import Adapter, ReadOptions, canvas, detect_adapter, moodle
from lector_widgets.reading.platforms.caliper import CALIPER
from lector_widgets.reading.platforms.json_events import StreamFormat
from lector_widgets.reading.platforms.json_records import recover_records
from lector_widgets.reading.platforms.json_references import References
from lector_widgets.reading.platforms.moodle_columns import detect_report_columns
from lector_widgets.reading.platforms.moodle_rows import map_report_rows
from lector_widgets.reading.platforms.moodle_times import (
    ReportHours,
    add_times,
    list_hours,
    parse_hours,
)
from lector_widgets.reading.platforms.open_edx import OPEN_EDX
from lector_widgets.reading.platforms.table_exports import select_course
from lector_widgets.reading.platforms.xapi import XAPI
from lector_widgets.spark.partitions import SOURCE_NAME
from lector_widgets.tables import Column, Origin, Table

RECORD_COLUMN = Column("record")
ORIGIN = Origin(SOURCE_NAME, "row")

Summary: TypeAlias = Sequence[pl.DataFrame]
Finalizer: TypeAlias = Callable[[pl.DataFrame], pl.DataFrame]


@dataclass(frozen=True, eq=False)
class Layout:
    """The steps of an adapter.

    Attributes:
        adapter: The adapter that reads the same layout from a file, or None for a plain table.
        map_table: Maps a block of text cells to rows, with their `number` in the block.
        summarize: Reduces mapped rows to the frames that `plan` needs.
        plan: Runs on the driver. Given the summaries of each frame's blocks, it returns each
            frame's function from mapped rows to events.
    """

    adapter: Adapter | None
    map_table: Callable[[Table, DateOrder | None], pl.DataFrame]
    summarize: Callable[[pl.DataFrame], Summary]
    plan: Callable[[Sequence[Sequence[Summary]], ReadOptions], list[Finalizer]]


def detect_table_layout(sample: pd.DataFrame) -> tuple[Layout, Sequence[Column]] | None:
    """Return the layout of a table that starts with `sample`, and the columns to read."""
    adapter = detect_adapter(sample)
    for layout, columns in (
        (_MOODLE_REPORT, detect_report_columns(sample, None)),
        (_MOODLE_STORE, moodle.STORE_COLUMNS),
        (_CANVAS_PAGE_VIEWS, canvas.PAGE_VIEW_COLUMNS),
    ):
        if layout.adapter is adapter and columns:
            return layout, columns
    return None


def detect_record_layout(texts: Sequence[bytes]) -> Layout | None:
    """Return the layout of the JSON records in `texts`."""
    for stream, layout in _RECORD_LAYOUTS:
        records = (record for text in texts for record in recover_records(text, stream.layout))
        if any(map(stream.layout.is_record, records)):
            return layout
    return None


def _add_numbers(
    map_table: Callable[[Table, DateOrder | None], pl.DataFrame],
) -> Callable[[Table, DateOrder | None], pl.DataFrame]:
    return lambda table, date_order: map_table(table, date_order).with_columns(number=table.numbers)


def _concat_summaries(frames: Sequence[Sequence[Summary]]) -> pl.DataFrame:
    return pl.concat(summary[0] for blocks in frames for summary in blocks)


def _plan_stores(frames: Sequence[Sequence[Summary]], options: ReadOptions) -> list[Finalizer]:
    plan = moodle.make_plan(_concat_summaries(frames), options.course, SOURCE_NAME)
    return [partial(moodle.apply_plan, plan=plan)] * len(frames)


def _plan_page_views(frames: Sequence[Sequence[Summary]], options: ReadOptions) -> list[Finalizer]:
    course = select_course(_concat_summaries(frames), options.course, SOURCE_NAME)
    return [partial(canvas.flag_problems, course=course)] * len(frames)


def _plan_reports(frames: Sequence[Sequence[Summary]], options: ReadOptions) -> list[Finalizer]:
    apply_plan = _plan_stores(frames, options)[0]
    files = [_concat_hours([hours for _, hours in blocks]) for blocks in frames]
    parsed_files, _ = parse_hours(files, options.date_order, options.year)

    def finalize(times: pl.DataFrame, rows: pl.DataFrame) -> pl.DataFrame:
        hours = rows.select("number", "hour").join(times, "hour", "left", maintain_order="left")
        return apply_plan(add_times(rows, hours.drop("hour")))

    finalizers: list[Finalizer] = []
    for file, parsed in zip(files, parsed_files, strict=True):
        times = parsed.select(file.rows["hour"], "time", "offset").unique()
        for hour in times.filter(pl.col("hour").is_duplicated())["hour"].head(1):
            raise InputError(
                f"{SOURCE_NAME}: the dates have no year, and {hour!r} occurs in two years. Read "
                "this report with lw.read_logs, or add the year to its dates."
            )
        finalizers.append(partial(finalize, times))
    return finalizers


def _concat_hours(blocks: Sequence[pl.DataFrame]) -> ReportHours:
    """Renumber the blocks' rows and runs. No run spans two blocks, which may be of two files."""
    renumbered, row_count, run_count = [], 0, 0
    for rows in blocks:
        renumbered.append(
            rows.with_columns(pl.col("number") + row_count, pl.col("run") + run_count)
        )
        row_count = renumbered[-1]["number"][-1] + rows["row_count"][-1] - 1
        run_count = renumbered[-1]["run"][-1] + 1
    return ReportHours(ORIGIN, pl.concat(renumbered))


def _map_records(stream: StreamFormat, table: Table, date_order: DateOrder | None) -> pl.DataFrame:
    texts = table.cells[RECORD_COLUMN.name].cast(pl.Binary).to_list()
    rows = stream.map_records(texts, table.origin, date_order=date_order)
    return rows.with_columns(number=table.numbers.gather(rows["number"] - 1))


def _summarize_records(rows: pl.DataFrame) -> Summary:
    return list(vars(References.summarize(rows)).values())


def _plan_records(frames: Sequence[Sequence[Summary]], options: ReadOptions) -> list[Finalizer]:
    references = References.combine(References(*summary) for blocks in frames for summary in blocks)
    references.describe(options.course)  # raises for an unknown course
    return [partial(references.resolve, course=options.course)] * len(frames)


_MOODLE_REPORT = Layout(
    moodle.ADAPTERS[0],
    _add_numbers(lambda table, _: map_report_rows(table.cells)),
    lambda rows: [moodle.summarize_rows(rows), list_hours(ORIGIN, [rows]).rows],
    _plan_reports,
)
_MOODLE_STORE = Layout(
    moodle.ADAPTERS[1],
    _add_numbers(moodle.map_store_table),
    lambda rows: [moodle.summarize_rows(rows)],
    _plan_stores,
)
_CANVAS_PAGE_VIEWS = Layout(
    canvas.ADAPTERS[0],
    _add_numbers(canvas.map_page_view_table),
    lambda rows: [rows.group_by("course").len()],
    _plan_page_views,
)
_RECORD_LAYOUTS = [
    (
        stream,
        Layout(
            stream.create_adapter(),
            partial(_map_records, stream),
            _summarize_records,
            _plan_records,
        ),
    )
    for stream in (XAPI, CALIPER, OPEN_EDX)
]
