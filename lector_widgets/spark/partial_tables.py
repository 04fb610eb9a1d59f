"""The layout of a table of events that has no page column or no operation column."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

import polars as pl

from lector_widgets.reading.conventions import ConventionSettings, infer_first_page
from lector_widgets.reading.datetime_parsing import DateOrder
from lector_widgets.reading.frame_spool import FrameSpool
from lector_widgets.reading.page_spans import MINUTE
from lector_widgets.reading.partial_tables import normalize_partial_rows
from lector_widgets.reading.platforms import ReadOptions
from lector_widgets.reading.row_parsing import ParsedBlocks, parse_event_columns
from lector_widgets.spark.partitions import parse_unambiguous_times
from lector_widgets.spark.platform_layouts import ORIGIN, Finalizer, Layout, Summary
from lector_widgets.tables import Column, Table


def create_partial_layout(
    header: Sequence[str],
    schema: Sequence[Column],
    settings: ConventionSettings,
    columns: Mapping[str, str],
) -> Layout:
    """Return the layout for one frame. The arguments are those of `normalize_partial_rows`."""

    def finalize(examples: pl.DataFrame, first_page: int, rows: pl.DataFrame) -> pl.DataFrame:
        # With an example of every kind of row, a block gets the decisions of the whole table.
        file = ParsedBlocks(ORIGIN, FrameSpool([rows, examples]), 0)
        file_settings = replace(settings, first_page=first_page)
        events = normalize_partial_rows(file, header, schema, file_settings, columns).values[0]
        return events.rename({"detail": "event_key"})

    def plan(frames: Sequence[Sequence[Summary]], _: ReadOptions) -> list[Finalizer]:
        examples, page_counts = map(pl.concat, zip(*frames[0], strict=True))
        first_page = settings.first_page
        if first_page is None:
            first_page = infer_first_page(*page_counts.sum().row(0))
        finalize(examples, first_page, examples)  # raises here, and not inside a Spark task
        return [partial(finalize, examples, first_page)]

    return Layout(None, _map_table, _summarize_rows, plan)


def _map_table(table: Table, date_order: DateOrder | None) -> pl.DataFrame:
    return parse_event_columns(table, parse_unambiguous_times(table, "eventtime", date_order))


def _summarize_rows(rows: pl.DataFrame) -> Summary:
    """Return an example of each kind of row, and the numbers of rows with page 0 and page 1."""
    page, has_seconds = pl.col("page"), pl.col("time").dt.epoch() % MINUTE != 0
    is_example = pl.struct("operation", page.is_null(), has_seconds).is_first_distinct()
    return [rows.filter(is_example), rows.select(zero=(page == 0).sum(), one=(page == 1).sum())]
