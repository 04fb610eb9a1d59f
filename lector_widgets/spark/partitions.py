"""Partitioning of a Spark DataFrame by student, and evaluation of functions on the partitions."""

import json
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from math import ceil, inf
from typing import Any, Self

import pandas as pd
import polars as pl
import pyarrow as pa
from pyspark.sql import Column as SparkColumn
from pyspark.sql import DataFrame, functions, types
from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

from lector_widgets.errors import InputError, InputWarning, SettingError
from lector_widgets.formatting import format_names
from lector_widgets.reading.datetime_parsing import DATE_ORDERS, DateOrder, parse_time_column
from lector_widgets.tables import Column, Origin, Table
from lector_widgets.tables.column_selection import select_table
from lector_widgets.tables.header import locate_columns
from lector_widgets.tables.schema import Grid
from lector_widgets.validation import validate_integer

SOURCE_NAME = "The Spark DataFrame"
PLACEHOLDER_PREFIX = "\0"  # prefixes the ids of students added to a partition but not to its result
FRAME_INDEX = "_frame"  # in a union, the index of each row's source frame
_KEY_COLUMN = "_student_key"
ORDER_COLUMNS = ("_order", "_arrival")
# The parts in which spellings of one id may differ: whitespace, and PEEK's occasional ".0".
_ID_VARIATION = r"(?U)\s|[.,]0+\s*$"
_MIN_PARTITION_ROWS, _MAX_PARTITION_ROWS = 20_000, 500_000  # mean rows per partition
BLOCK_ROWS = 200_000  # of rows that are not partitioned by student


def infer_schema(example: pd.DataFrame) -> types.StructType:
    """Return the Spark schema of `example`, with ids as strings and naive times kept naive."""
    ids = example.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"])
    converted = example.astype(dict.fromkeys(ids.columns, "string"))
    schema = pa.Schema.from_pandas(converted, preserve_index=False)
    return from_arrow_schema(schema, prefer_timestamp_ntz=True)


def build_string_schema(names: Iterable[str]) -> types.StructType:
    """Return a schema with a string column for each of `names`."""
    return types.StructType([types.StructField(name, types.StringType()) for name in names])


@dataclass(frozen=True, eq=False)
class Partition:
    """One partition's sorted `rows`, and the `table` of those that are not blank or headers."""

    rows: pl.DataFrame
    table: Table

    @classmethod
    def from_rows(cls, rows: pl.DataFrame, columns: Sequence[Column]) -> Self:
        if rows[ORDER_COLUMNS[0]].has_nulls():
            raise InputError(f"{SOURCE_NAME}: the order= column has blanks. Number every row.")
        rows = rows.sort(ORDER_COLUMNS).drop(ORDER_COLUMNS)
        numbers = pl.int_range(1, len(rows) + 1, eager=True)
        grid = Grid(Origin(SOURCE_NAME, "row"), rows.columns, rows, numbers)
        return cls(rows, select_table([grid], columns))


@dataclass(frozen=True, eq=False)
class PartitionedFrame:
    """The requested columns of a Spark DataFrame, processed in partitions of whole students."""

    frame: DataFrame  # the requested columns under their source headings, then `ORDER_COLUMNS`
    columns: Sequence[Column]
    headings: dict[str, str]  # source headings by column name
    has_timestamps: bool  # whether a column had Spark's zone-aware TimestampType
    partition_count: int
    student_ids: dict[str, str] | None = None  # respellings that share a partition
    is_by_student: bool = True  # if false, rows are processed in blocks, as Spark reads them

    @classmethod
    def from_frame(
        cls, frame: DataFrame, columns: Sequence[Column], order: str | None, partitions: int | None
    ) -> Self:
        indices = locate_columns(frame.columns, columns, SOURCE_NAME)
        fields = [frame.schema[index] for index in sorted(set(indices.values()))]
        # Rows are numbered before the shuffle, which does not preserve their order.
        read_order = functions.monotonically_increasing_id()
        user_order = functions.lit(0) if order is None else _get_order_column(frame, order)
        selected = frame.select(
            *map(_serialize_timestamps, fields),
            user_order.alias(ORDER_COLUMNS[0]),
            read_order.alias(ORDER_COLUMNS[1]),
        )
        return cls(
            selected,
            columns,
            {name: frame.columns[index] for name, index in indices.items()},
            any(isinstance(field.dataType, types.TimestampType) for field in fields),
            choose_partition_count([frame], partitions),
        )

    @classmethod
    def union(
        cls, sources: Sequence[Self], columns: Sequence[Column], partition_count: int
    ) -> Self:
        """Combine several frames under the standard headings of `columns`, with a `FRAME_INDEX`."""
        present_names = {name for source in sources for name in source.headings}
        names = [column.name for column in columns if column.name in present_names]
        null = functions.lit(None).cast("string")
        frames = (
            source.frame.select(
                *(
                    (source.get_column(name) if name in source.headings else null).alias(name)
                    for name in names
                ),
                functions.lit(index).alias(FRAME_INDEX),
                *ORDER_COLUMNS,
            )
            for index, source in enumerate(sources)
        )
        frame = reduce(lambda first, second: first.union(second), frames)
        has_timestamps = any(source.has_timestamps for source in sources)
        return cls(frame, columns, {name: name for name in names}, has_timestamps, partition_count)

    def get_column(self, name: str) -> SparkColumn:
        """Return the column `name` as text."""
        return quote_column(self.headings[name]).cast("string")

    def map(
        self, function: Callable[[Partition], pd.DataFrame], schema: types.StructType
    ) -> DataFrame:
        """Return the concatenated results of `function` on each non-empty partition."""
        columns = self.columns
        return self._map(lambda rows: function(Partition.from_rows(rows, columns)), schema)

    def map_blocks(
        self, function: Callable[[Partition], pl.DataFrame], columns: Sequence[Column]
    ) -> Self:
        """Map blocks of consecutive rows to `columns`, as text, without a shuffle.

        `function` gives each result the `number` of its source row, whose order it inherits.
        """
        source_columns, order = self.columns, ORDER_COLUMNS[0]
        names = [column.name for column in columns]

        def map_block(rows: pl.DataFrame) -> pl.DataFrame:
            results = function(Partition.from_rows(rows, source_columns))
            order_values = rows[order].sort().gather(results["number"] - 1)
            return results.select(pl.col(names).cast(pl.String), order_values)

        schema = build_string_schema(names).add(order, self.frame.schema[order].dataType)
        mapped = replace(self, is_by_student=False)._map(map_block, schema)
        result = self.from_frame(mapped, columns, order, self.partition_count)
        return replace(result, has_timestamps=self.has_timestamps)

    def collect(self, function: Callable[[Partition], Any]) -> list[Any]:
        """Return each partition's result of `function`, sent as JSON, or raise its `InputError`."""
        columns = self.columns

        def evaluate(rows: pl.DataFrame) -> pd.DataFrame:
            try:
                payload, message = json.dumps(function(Partition.from_rows(rows, columns))), ""
            except InputError as error:  # otherwise it would be buried in a Java traceback
                attributes = vars(error) if isinstance(error, SettingError) else {}
                payload, message = json.dumps(attributes), str(error)
            return pd.DataFrame({"payload": [payload], "error": message})

        results = self._map(evaluate, build_string_schema(["payload", "error"])).collect()
        for payload, message in results:
            if message:
                attributes = json.loads(payload)
                raise SettingError(message, **attributes) if attributes else InputError(message)
        return [json.loads(payload) for payload, _ in results]

    def _map(
        self,
        function: Callable[[pl.DataFrame], pd.DataFrame | pl.DataFrame],
        schema: types.StructType,
    ) -> DataFrame:
        arrow_schema = to_arrow_schema(schema, timezone="UTC")
        max_rows = inf if self.is_by_student else BLOCK_ROWS

        def process_batches(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for rows in _concat_batches(batches, max_rows):
                # The driver warns about the whole frame, to which these warnings may not apply.
                with warnings.catch_warnings(action="ignore", category=InputWarning):
                    table = function(rows)
                arrow_table = pa.table(
                    dict(table.items()) if isinstance(table, pd.DataFrame) else table
                )
                yield from arrow_table.select(arrow_schema.names).cast(arrow_schema).to_batches()

        frame = self._partition_by_student() if self.is_by_student else self.frame
        return frame.mapInArrow(process_batches, schema)

    def _partition_by_student(self) -> DataFrame:
        keyed_frame = self.frame.withColumn(_KEY_COLUMN, self.get_column("student"))
        student_ids = self.student_ids or {}

        def replace_spellings(batches: Iterator[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
            for batch in batches:
                column, index = batch[_KEY_COLUMN], batch.num_columns - 1
                keys = pl.Series(column).str.strip_chars().replace(student_ids).to_arrow()
                yield batch.set_column(index, batch.field(index), keys.cast(column.type))

        if student_ids:
            keyed_frame = keyed_frame.mapInArrow(replace_spellings, keyed_frame.schema)
        key = functions.regexp_replace(_KEY_COLUMN, _ID_VARIATION, "")
        return keyed_frame.repartition(self.partition_count, key).drop(_KEY_COLUMN)


def _concat_batches(batches: Iterator[pa.RecordBatch], max_rows: float) -> Iterator[pl.DataFrame]:
    """Yield the rows of `batches` whenever `max_rows` accumulate, and at their end."""
    blocks, row_count = [], 0
    for batch in filter(len, batches):
        blocks.append(pl.DataFrame(batch))
        row_count += len(batch)
        if row_count >= max_rows:
            yield pl.concat(blocks)
            blocks, row_count = [], 0
    if blocks:
        yield pl.concat(blocks)


def validate_frame(frame: object) -> None:
    """Raise `InputError` unless `frame` is a Spark DataFrame that is not streaming."""
    if not isinstance(frame, DataFrame):
        raise InputError(
            f"A {type(frame).__name__} is not a Spark DataFrame. Pass one, such as "
            """spark.read.csv(path, header=True, multiLine=True, escape='"')."""
        )
    if frame.isStreaming:
        raise InputError(f"{SOURCE_NAME} is a stream. Use spark.read, not spark.readStream.")


def quote_column(heading: str) -> SparkColumn:
    """Return the column `heading`, quoted so that Spark does not parse its dots as fields."""
    return functions.col("`" + heading.replace("`", "``") + "`")


def _serialize_timestamps(field: types.StructField) -> SparkColumn:
    """Format a timestamp with its UTC offset, so that the executor's time zone has no effect."""
    column = quote_column(field.name)
    if isinstance(field.dataType, types.TimestampType):
        return functions.date_format(column, "yyyy-MM-dd HH:mm:ss.SSSSSSxxx").alias(field.name)
    return column


def _get_order_column(frame: DataFrame, heading: str) -> SparkColumn:
    if heading not in frame.columns:
        choices = format_names(frame.columns, 20)
        raise InputError(f"order={heading!r} is not a column. Choose from {choices}.")
    if not isinstance(data_type := frame.schema[heading].dataType, types.NumericType):
        raise InputError(
            f"order={heading!r} is a column of {data_type.simpleString()}, where '10' may come "
            f"before '9'. Cast it to a number, as in frame.withColumn({heading!r}, "
            f"frame[{heading!r}].cast('long'))."
        )
    return quote_column(heading)


def choose_partition_count(frames: Sequence[DataFrame], partitions: int | None) -> int:
    """Return `partitions`, or Spark's default count adjusted to keep sizes within limits."""
    if partitions is not None:
        return validate_integer("partitions", partitions)
    row_count = sum(frame.count() for frame in frames)
    default_count = int(frames[0].sparkSession.conf.get("spark.sql.shuffle.partitions") or 1)
    min_count = max(1, ceil(row_count / _MAX_PARTITION_ROWS))
    return max(min_count, min(default_count, row_count // _MIN_PARTITION_ROWS))


def parse_unambiguous_times(
    table: Table, column: str, date_order: DateOrder | None
) -> pl.DataFrame:
    """Parse as `parse_time_column` does, but raise rather than infer the date order.

    Partitions could otherwise infer different orders.
    """
    times, *alternatives = (
        parse_time_column(table, column, candidate)
        for candidate in ([date_order] if date_order else DATE_ORDERS)
    )
    for alternative in alternatives:
        for row in times["time"].ne_missing(alternative["time"]).arg_true():
            raise SettingError(
                f"{SOURCE_NAME}: the date in {table.cells[column][row]!r} does not start with "
                "its year, and one partition may not show which number is the day. Set "
                'date_order to "dmy", "mdy" or "ymd".',
                "date_order",
                DATE_ORDERS,
            )
    return times
