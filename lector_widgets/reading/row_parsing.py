"""Parsing of a log file's rows into compact typed columns, whole or in blocks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import pandas as pd
import polars as pl

from lector_widgets.errors import InputError, SettingError
from lector_widgets.progress import create_progress_bar
from lector_widgets.reading.cell_parsing import add_missing_columns, nullify_missing, parse_integer
from lector_widgets.reading.datetime_parsing import DateOrder, parse_time_column
from lector_widgets.reading.frame_spool import FrameSpool
from lector_widgets.reading.schemas import OMITTABLE_COLUMNS, canonicalize_operation
from lector_widgets.tables import Column, Origin, Source, Table, read_in_blocks
from lector_widgets.tables.column_selection import map_distinct_values
from lector_widgets.tables.header import MissingColumnError, is_header
from lector_widgets.tables.sources import open_grids

BLOCK_ROWS = 500_000

_ID_COLUMNS = ("student", "material", "name")
_DETAIL_COLUMNS = ("description", "marker_position", "marker_color")
_TIME_COLUMNS = ("eventtime", "date")
# A four-digit year, an epoch number or a time of day, none of which depends on `date_order`.
_UNAMBIGUOUS_TIME = r"^(?:[1-9][0-9]{3}|[0-9]{1,2}:)"


def parse_event_table(table: Table, date_order: DateOrder | None) -> pl.DataFrame:
    """Return all rows of an event table as typed values. Memo and marker text is discarded."""
    if table.cells.is_empty():
        raise InputError(
            f"{table.origin.name}: there are no events under the header. Export again."
        )
    times = parse_time_column(table, "eventtime", date_order)
    _validate_times(table, times["time"].count() > 0)
    return parse_event_columns(table, times)


def _validate_times(table: Table, has_valid_time: bool) -> None:
    """Raise `InputError` unless `has_valid_time`, quoting the first time in `table`."""
    if not has_valid_time:
        raise InputError(
            f"{table.origin.at(table.numbers[0])}: the time {table.cells['eventtime'][0] or ''!r} "
            "cannot be read, nor can any other. Write dates with times, as in 2024-04-08 10:30:05."
        )


def parse_event_columns(table: Table, times: pl.DataFrame) -> pl.DataFrame:
    """Return `times` with the other columns of `table` as typed values."""
    optional_columns = (*OMITTABLE_COLUMNS, "device", "name", *_DETAIL_COLUMNS)
    cells = add_missing_columns(table.cells, optional_columns, pl.Categorical)
    spellings = cells["operation"].unique().drop_nulls().cast(pl.String)
    operations = {spelling: canonicalize_operation(spelling) for spelling in spellings}
    return times.with_columns(
        *(map_distinct_values(cells[name], _parse_category) for name in _ID_COLUMNS),
        map_distinct_values(
            cells["operation"],
            lambda text: _parse_category(nullify_missing(text).replace(operations)),
        ),
        map_distinct_values(cells["device"], _parse_device),
        map_distinct_values(cells["page"], parse_integer),
        # BookRoll counts a jump's destination from 0.
        destination=map_distinct_values(cells["description"], lambda text: parse_integer(text) + 1),
        detail=cells.select(_DETAIL_COLUMNS).hash_rows(),
        number=table.numbers.cast(pl.UInt32),
    )


def replace_operations(rows: pl.DataFrame, renamed: Mapping[str, str]) -> pl.DataFrame:
    """Return parsed `rows` with each operation in `renamed` replaced by its value."""

    def rename(text: pl.Expr) -> pl.Expr:
        return text.replace(dict(renamed)).cast(pl.Categorical)

    return rows.with_columns(map_distinct_values(rows["operation"], rename))


def _parse_category(text: pl.Expr) -> pl.Expr:
    return nullify_missing(text).cast(pl.Categorical)


def _parse_device(text: pl.Expr) -> pl.Expr:
    return _parse_category(nullify_missing(text).str.normalize("NFKC").str.to_lowercase())


@dataclass(frozen=True, eq=False)
class ParsedBlocks:
    """All rows of a log file as typed values, in blocks and in file order."""

    origin: Origin
    values: FrameSpool
    non_event_count: int  # repeated headers, and rows with text only in other columns
    notes: Sequence[str] = ()  # the layout, and what was inferred about it
    routine_problems: Sequence[str] = ()  # as in `Adapter`
    malformed: Sequence[tuple[int, str]] = ()  # as in `Table`
    is_export: bool = False  # whether an adapter read it


def read_event_header(source: Source, schema: Sequence[Column], encoding: str | None) -> list[str]:
    """Return the header of a file or DataFrame, or an empty list if it is not a readable table."""
    head = source.head(0) if isinstance(source, pd.DataFrame) else source
    try:
        return next(open_grids(head, schema, head_only=True, encoding=encoding)).header
    except SettingError:
        raise
    except InputError:
        return []


def read_event_blocks(
    source: Source, schema: Sequence[Column], date_order: DateOrder | None, encoding: str | None
) -> ParsedBlocks:
    """Parse an event table as `parse_event_table` does, holding one block of its text at a time."""
    try:
        tables = read_in_blocks(source, schema, BLOCK_ROWS, encoding, skip_malformed=True)
        first_block = next(tables)
    except MissingColumnError as error:
        _raise_columns_setting_error(read_event_header(source, schema, encoding), schema, error)
        raise
    if first_block.cells.is_empty() and first_block.malformed:
        number, problem = first_block.malformed[0]
        location = first_block.origin.at(number)
        raise InputError(f"{location}: {problem}, and no other row can be used. Export again.")
    if len(first_block.cells) < BLOCK_ROWS:
        values = FrameSpool([parse_event_table(first_block, date_order)])
        malformed = first_block.malformed
        return ParsedBlocks(first_block.origin, values, first_block.left_out, malformed=malformed)
    first_row = replace(first_block, cells=first_block.cells[[0]], numbers=first_block.numbers[[0]])
    tables = chain([first_block], tables)
    del first_block
    values, deferred, non_event_count, malformed = _parse_blocks(tables, date_order)
    if any(len(dates) for dates in deferred):
        values = _resolve_deferred_dates(values, deferred, first_row)
    _validate_times(first_row, any(block["time"].count() for block in values))
    return ParsedBlocks(first_row.origin, values, non_event_count, malformed=malformed)


def _raise_columns_setting_error(
    header: list[str], schema: Sequence[Column], error: MissingColumnError
) -> None:
    """Raise `error` as a `SettingError` for `columns`, with `header` as the choices."""
    missing = [column for column in schema if not is_header(header, [column])]
    if any(header) and missing and missing[0].name == error.column_name:
        keys = ["time" if column.name == "eventtime" else column.name for column in missing]
        message = f'{error} Or set columns to its heading, as in {{{keys[0]} = "My heading"}}.'
        if omittable := [key for key in keys if key in OMITTABLE_COLUMNS]:
            message += f' If the log has no {omittable[0]}s, use {{{omittable[0]} = ""}}.'
        raise SettingError(message, "columns", filter(None, header), keys) from error


def _parse_blocks(
    tables: Iterable[Table], date_order: DateOrder | None
) -> tuple[FrameSpool, list[pl.DataFrame], int, tuple[tuple[int, str], ...]]:
    """Parse `tables`, deferring the dates whose order depends on the whole file.

    Returns:
        The parsed blocks, each block's deferred dates, the number of non-event rows, and the
        malformed rows.
    """
    values, deferred, non_event_count = FrameSpool(), [], 0
    malformed: list[tuple[int, str]] = []
    is_ambiguous = pl.any_horizontal(~pl.all().str.contains(_UNAMBIGUOUS_TIME)).fill_null(False)
    needs_date_order = False if date_order else is_ambiguous
    with create_progress_bar(0, "Reading the log", " rows") as progress_bar:
        for table in tables:
            non_event_count += table.left_out
            malformed += table.malformed
            if table.cells.is_empty():
                continue
            time_cells = table.cells.select(
                pl.col(name).cast(pl.String) for name in _TIME_COLUMNS if name in table.cells
            )
            is_deferred = time_cells.with_columns(is_deferred=needs_date_order)["is_deferred"]
            numbers = table.numbers.cast(pl.UInt32)
            deferred_rows = time_cells.with_columns(number=numbers).filter(is_deferred)
            if len(deferred_rows):
                time_cells = time_cells.select(pl.when(~is_deferred).then(pl.all()))
            times = parse_time_column(replace(table, cells=time_cells), "eventtime", date_order)
            values.append(parse_event_columns(table, times))
            groups = deferred_rows.group_by(time_cells.columns, maintain_order=True)
            deferred.append(groups.agg("number"))
            progress_bar.update(len(time_cells))
    return values, deferred, non_event_count, tuple(malformed)


def _resolve_deferred_dates(
    values: FrameSpool, deferred: list[pl.DataFrame], first_row: Table
) -> FrameSpool:
    """Parse the `deferred` dates of all blocks together, and fill them into `values`."""
    dates = pl.concat(deferred)
    table = replace(first_row, cells=dates.drop("number"), numbers=dates["number"].list.first())
    times = parse_time_column(table, "eventtime", None).with_columns(dates["number"])
    resolved, start = FrameSpool(), 0
    for block, block_dates in zip(values.drain(), deferred, strict=True):
        rows = times.slice(start, len(block_dates)).explode("number")
        resolved.append(block.update(rows, on="number"))
        start += len(block_dates)
    return resolved
