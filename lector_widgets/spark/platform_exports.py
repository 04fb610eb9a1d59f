"""Conversion of Spark DataFrames of platforms' exports to frames of events, without a shuffle.

A report's student is known only after mapping, so events are partitioned by student afterwards.
"""

import base64
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Self

import polars as pl
from pyspark.sql import Column as SparkColumn
from pyspark.sql import DataFrame, functions, types

from lector_widgets.errors import InputError
from lector_widgets.reading.conventions import ConventionSettings
from lector_widgets.reading.datetime_parsing import DateOrder
from lector_widgets.reading.log_files import convert_platform_events
from lector_widgets.reading.partial_tables import find_partial_schema, reject_unmapped_operations
from lector_widgets.reading.platforms import EVENT_SCHEMA, ReadOptions, conform_events
from lector_widgets.reading.schemas import EVENT_COLUMNS, apply_headings
from lector_widgets.spark.partial_tables import create_partial_layout
from lector_widgets.spark.partitions import (
    SOURCE_NAME,
    Partition,
    PartitionedFrame,
    quote_column,
)
from lector_widgets.spark.platform_layouts import (
    RECORD_COLUMN,
    Finalizer,
    Layout,
    Summary,
    detect_record_layout,
    detect_table_layout,
)
from lector_widgets.tables import Column, Table
from lector_widgets.tables.header import is_header

PLATFORM_COLUMNS = tuple(
    Column(name) for name in EVENT_SCHEMA if name not in ("number", "student_name")
)
_SAMPLE_ROWS = 500
_CORRUPT_RECORD = "_corrupt_record"  # the text of a line that `spark.read.json` could not parse


@dataclass(frozen=True, eq=False)
class Export:
    """The columns of a platform's export, or of a table without pages, that its layout reads."""

    layout: Layout
    rows: PartitionedFrame

    @classmethod
    def detect(
        cls,
        frame: DataFrame,
        order: str | None,
        columns: Mapping[str, str],
        settings: ConventionSettings,
    ) -> Self | None:
        """Return `frame` as an export, or None if it has pages and operations or is unknown."""
        schema, sample = apply_headings(EVENT_COLUMNS, columns), frame.limit(_SAMPLE_ROWS)
        if len(schema) == len(EVENT_COLUMNS) and is_header(frame.columns, schema):
            return None
        fields = [field for field in frame.schema if field.name != order]
        if (record := _select_record(fields)) is not None:
            texts = sample.select(record.cast("binary")).dropna().toArrow()[0].to_pylist()
            if layout := detect_record_layout(texts):
                order_columns = [quote_column(name) for name in frame.columns if name == order]
                records = frame.select(record.alias(RECORD_COLUMN.name), *order_columns)
                return cls(layout, PartitionedFrame.from_frame(records, [RECORD_COLUMN], order, 1))
        text_columns = [quote_column(field.name).cast("string") for field in fields]
        cells = sample.select(text_columns).toArrow().to_pandas()
        header = list(cells.columns)
        partial_schema = find_partial_schema(header, schema)
        # As on one machine, a user who names an export's headings reads it as a plain table.
        if not (partial_schema and columns) and (detected := detect_table_layout(cells)):
            return cls(detected[0], PartitionedFrame.from_frame(frame, detected[1], order, 1))
        if partial_schema is None:
            return None
        if "operation" not in columns:
            reject_unmapped_operations(cells, partial_schema, None)
        layout = create_partial_layout(header, partial_schema, settings, columns)
        return cls(layout, PartitionedFrame.from_frame(frame, partial_schema, order, 1))


def convert_exports(exports: Sequence[Export], options: ReadOptions) -> list[PartitionedFrame]:
    """Return each export's events as text in `PLATFORM_COLUMNS`. This scans each export once."""
    by_layout: defaultdict[Layout, list[Export]] = defaultdict(list)
    for export in exports:
        by_layout[export.layout].append(export)
    finalizers: dict[Export, Finalizer] = {}
    for layout, group in by_layout.items():
        summaries = {export: _collect_summaries(export, options.date_order) for export in group}
        if not (summaries := {export: blocks for export, blocks in summaries.items() if blocks}):
            raise InputError(f"{SOURCE_NAME} has no events (it has no rows). Export again.")
        plans = layout.plan(list(summaries.values()), options)
        finalizers |= zip(summaries, plans, strict=True)
    return [
        export.rows.map_blocks(
            partial(_convert_block, export.layout, options.date_order, finalizers.get(export)),
            PLATFORM_COLUMNS,
        )
        for export in exports
    ]


def parse_platform_table(table: Table, operations: Mapping[str, str]) -> pl.DataFrame:
    """Return the text of `convert_exports` as a block for `ValidRows`."""
    events = table.cells.with_columns(
        pl.col("time").str.to_datetime("%Y-%m-%d %H:%M:%S%.f", time_unit="us", strict=False),
        pl.col("is_bookroll") == "true",
        number=table.numbers,
    )
    return convert_platform_events(events, operations)


def _select_record(fields: Sequence[types.StructField]) -> SparkColumn | None:
    """Return the JSON text of a frame from `spark.read.text` or `spark.read.json`."""
    if len(fields) == 1 and isinstance(fields[0].dataType, types.StringType):
        return quote_column(fields[0].name)
    if not any(isinstance(field.dataType, types.StructType) for field in fields):
        return None
    names = [field.name for field in fields]
    record = functions.to_json(functions.struct(*map(quote_column, names)))
    return functions.coalesce(_CORRUPT_RECORD, record) if _CORRUPT_RECORD in names else record


def _collect_summaries(export: Export, date_order: DateOrder | None) -> list[Summary]:
    layout = export.layout

    def summarize_block(block: Partition) -> list[str]:
        if block.table.cells.is_empty():
            return []
        frames = layout.summarize(layout.map_table(block.table, date_order))
        return [base64.b64encode(frame.write_ipc(None).getvalue()).decode() for frame in frames]

    results = replace(export.rows, is_by_student=False).collect(summarize_block)
    return [[pl.read_ipc(base64.b64decode(text)) for text in texts] for texts in results if texts]


def _convert_block(
    layout: Layout, date_order: DateOrder | None, finalize: Finalizer | None, block: Partition
) -> pl.DataFrame:
    """Return a block's events, and a blank row for each repeated header or note in a table."""
    events = pl.DataFrame(schema=EVENT_SCHEMA)
    if finalize and len(block.table.cells):
        events = conform_events(finalize(layout.map_table(block.table, date_order)))
    if RECORD_COLUMN.name in block.table.cells:
        return events
    numbers = pl.int_range(1, len(block.rows) + 1, dtype=pl.UInt32, eager=True).to_frame("number")
    return numbers.join(events, "number", "left", maintain_order="left")
