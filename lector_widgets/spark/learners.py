"""TrueLearn replay of engagement events in a Spark DataFrame."""

import re
import warnings
from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray
from pyspark.sql import DataFrame, functions

from lector_widgets.errors import InputError, InputWarning
from lector_widgets.formatting import format_count
from lector_widgets.learners.event_table import COLUMNS, add_midnight_to_dates, get_peek_columns
from lector_widgets.learners.events import Events
from lector_widgets.learners.read import read_engagement
from lector_widgets.learners.settings import parse_settings
from lector_widgets.learners.truelearn import TrueLearn
from lector_widgets.reading.datetime_parsing import DateOrder
from lector_widgets.spark.partitions import (
    ORDER_COLUMNS,
    PLACEHOLDER_PREFIX,
    SOURCE_NAME,
    Partition,
    PartitionedFrame,
    infer_schema,
    parse_unambiguous_times,
    validate_frame,
)


def replay(
    model: TrueLearn,
    frame: DataFrame,
    *,
    order: str | None = None,
    partitions: int | None = None,
    date_order: DateOrder | None = None,
) -> DataFrame:
    """Run `TrueLearn.replay` on a Spark DataFrame of engagement events.

    Args:
        model: The `TrueLearn` model. A PINK model must be fitted.
        frame: A Spark DataFrame in a layout of `read_engagement`.
        order: The name of a numeric column that orders rows with equal times. By default, Spark's
            read order, which is the file's order unless the frame was shuffled.
        partitions: The number of groups to divide students into. By default, enough for a mean of
            at most 500,000 rows each.
        date_order: `"dmy"`, `"mdy"` or `"ymd"`. Required if dates do not start with the year.

    Returns:
        A Spark DataFrame with the columns of `Events.table`, `position` (each student's event index
        from 0, in source order) and `probability` (of engagement, before the event).

    Raises:
        InputError: If `model` is an unfitted PINK model, or a cell is invalid.

    Example:
        >>> replay(lw.TrueLearn("novel"), spark.read.parquet("events.parquet"))
    """
    create_model = _make_model_factory(model)
    validate_frame(frame)
    frame = _name_peek_columns(frame, order)
    partitioned = PartitionedFrame.from_frame(frame, COLUMNS, order, partitions)
    boundary_rows = _find_boundary_rows(partitioned)
    example = _parse_events(boundary_rows.table.cells, date_order)
    placeholder_rows = boundary_rows.table.cells.cast(pl.String).with_columns(
        student=PLACEHOLDER_PREFIX + pl.col("student").cast(pl.String)
    )

    def read_events(partition: Partition) -> Events:
        cells = partition.table.cells.cast(pl.String)
        events = _parse_events(pl.concat([placeholder_rows, cells]), date_order)
        students = [student for student in events.students if student[0] != PLACEHOLDER_PREFIX]
        return events.select(students=students)

    def validate_partition(partition: Partition) -> int:
        parse_unambiguous_times(add_midnight_to_dates(partition.table), "time", date_order)
        read_events(partition)
        return len(partition.rows) - len(partition.table.cells)

    def predict_partition(partition: Partition) -> pd.DataFrame:
        events = read_events(partition)
        return _build_result_table(events, create_model().replay(events) if len(events) else 0.0)

    if left_out_count := sum(partitioned.collect(validate_partition)):
        message = f"{SOURCE_NAME}: {format_count(left_out_count, 'row')} with no event left out."
        warnings.warn(message, InputWarning, stacklevel=2)
    return partitioned.map(predict_partition, infer_schema(_build_result_table(example, 0.0)))


def _name_peek_columns(frame: DataFrame, order: str | None) -> DataFrame:
    """Name the columns of a PEEK file, which Spark calls _c0, _c1 and so on."""
    unnamed = [name for name in frame.columns if name != order]
    if unnamed != [f"_c{index}" for index in range(len(unnamed))]:
        return frame
    names = [column.name for column in get_peek_columns(len(unnamed), SOURCE_NAME)]
    return frame.withColumnsRenamed(dict(zip(unnamed, names, strict=True)))


def _find_boundary_rows(partitioned: PartitionedFrame) -> Partition:
    """Return the first, earliest and latest rows, from which any partition infers the time unit."""
    row, time = functions.struct("*"), partitioned.get_column("time")
    number = functions.replace(time, functions.lit(","), functions.lit(".")).try_cast("double")
    has_time = time.rlike(r"(?U)\d")
    timed_rows = partitioned.frame.filter(has_time).select(row.alias("row"), number.alias("time"))
    candidates = functions.array(
        functions.min_by("row", functions.struct(*(f"row.{name}" for name in ORDER_COLUMNS))),
        functions.min_by("row", "time"),
        functions.max_by("row", "time"),
    )
    row_arrays = timed_rows.select(functions.array_compact(candidates).alias("rows"))
    rows = row_arrays.select(functions.inline("rows")).toArrow()
    if not len(rows):
        raise InputError(f"{SOURCE_NAME}: no row has a time. Give a row for each event.")
    return Partition.from_rows(pl.DataFrame(rows), partitioned.columns)


def _parse_events(cells: pl.DataFrame, date_order: DateOrder | None) -> Events:
    try:
        return read_engagement(cells.to_pandas(), date_order=date_order)
    except InputError as error:

        def format_location(match: re.Match[str]) -> str:
            """Name the student, since a row number within a partition identifies no source row."""
            student = match[1] and cells["student"][int(match[1]) - 1]
            return f"{SOURCE_NAME}, a row of student {student!r}" if student else SOURCE_NAME

        message = re.sub(r"^The DataFrame(?:, row (\d+))?", format_location, str(error))
        raise InputError(message) from None


def _build_result_table(events: Events, probability: NDArray[np.float64] | float) -> pd.DataFrame:
    table = events.table
    position = table.groupby("student", observed=True).cumcount()
    return table.assign(position=position, probability=probability)


def _make_model_factory(model: TrueLearn) -> Callable[[], TrueLearn]:
    """Return a picklable factory that recreates `model` on an executor."""
    if not isinstance(model, TrueLearn):
        raise InputError(f"model must be a TrueLearn, not a {type(model).__name__}.")
    if not parse_settings(model.get_params()).needs_population:
        return partial(TrueLearn, **model.get_params())
    if model._training_events is None:
        raise InputError(
            "PINK needs all other students, and a partition has only some. Fit it first, "
            "on a sample of students or an earlier term, or use 'ink'."
        )
    return partial(TrueLearn._deserialize, model._serialize())
