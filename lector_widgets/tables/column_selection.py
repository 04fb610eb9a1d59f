"""Selection of the requested columns of a `Grid`, as text."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import polars as pl

from lector_widgets.errors import InputError
from lector_widgets.tables.header import locate_columns
from lector_widgets.tables.schema import Column, Grid, Table


def map_distinct_values(text: pl.Series, convert: Callable[[pl.Expr], pl.Expr]) -> pl.Series:
    """Apply `convert` to a Categorical or Enum series, evaluating each distinct value once."""
    distinct = text.unique()
    values = distinct.cast(pl.String).to_frame("text").select(convert(pl.col("text"))).to_series()
    if values.equals(distinct, check_dtypes=True):
        return text
    if len(values) == 1:
        return values.new_from_index(0, len(text)).alias(text.name)
    distinct_codes = distinct.to_physical().cast(pl.UInt32)
    null_code = int(distinct_codes.fill_null(0).to_numpy().max(initial=0)) + 1  # an unused code
    value_indices = np.zeros(null_code + 1, np.uint32)
    value_indices[distinct_codes.fill_null(null_code).to_numpy()] = np.arange(len(distinct_codes))
    codes = text.to_physical().cast(pl.UInt32).fill_null(null_code).to_numpy()
    return values.gather(value_indices.take(codes)).alias(text.name)


def select_table(grids: Iterable[Grid], columns: Sequence[Column]) -> Table:
    """Return `columns` from `grids`, without blank rows and repeated headers."""
    return _concat_tables([_select_columns(grid, columns) for grid in grids])


def select_blocks(
    grids: Iterator[Grid], columns: Sequence[Column], min_rows: int
) -> Iterator[Table]:
    """Select as `select_table` does, yielding a table whenever `min_rows` rows accumulate."""
    tables: list[Table] = []
    for grid in _prefetch_grids(grids):
        tables.append(_select_columns(grid, columns))
        if sum(len(pending.cells) for pending in tables) >= min_rows:
            table, tables = _concat_tables(tables), []
            yield table
    if tables:
        yield _concat_tables(tables)


def _prefetch_grids(grids: Iterator[Grid]) -> Iterator[Grid]:
    """Read the next grid in a thread, since decoding leaves the other cores idle."""
    grid: Grid | None = next(grids)
    with ThreadPoolExecutor(1) as executor:
        while grid is not None:
            future = executor.submit(next, grids, None)
            yield grid
            grid = future.result()


def _concat_tables(tables: list[Table]) -> Table:
    return replace(
        tables[0],
        cells=pl.concat(table.cells for table in tables).rechunk(),
        numbers=pl.concat(table.numbers for table in tables),
        left_out=sum(table.left_out for table in tables),
        malformed=tuple(record for table in tables for record in table.malformed),
    )


def _select_columns(grid: Grid, columns: Sequence[Column]) -> Table:
    indices = locate_columns(grid.header, columns, grid.origin.name)
    present_columns = [column for column in columns if column.name in indices]
    texts = grid.cells.select(
        _cast_to_text(grid, indices[column.name])
        .cast(pl.Categorical if column.repeats else pl.String)
        .alias(column.name)
        for column in present_columns
    )
    cells = pl.DataFrame([_strip_cells(text) for text in texts])
    is_blank = pl.all_horizontal(pl.all().is_null())
    is_repeated_header = pl.all_horizontal(
        pl.col(name).eq_missing(grid.header[index].strip()) for name, index in indices.items()
    )
    row_mask = cells.select(~(is_blank | is_repeated_header)).to_series()
    numbers, left_out_count = grid.numbers, 0
    if not row_mask.all():
        has_value = pl.any_horizontal(
            pl.col(pl.String).str.strip_chars() != "", pl.exclude(pl.String).is_not_null()
        )
        left_out_count = grid.cells.filter(~row_mask).fill_nan(None).filter(has_value).height
        cells, numbers = cells.filter(row_mask), numbers.filter(row_mask)
    unused = [name for i, name in enumerate(grid.header) if name and i not in indices.values()]
    return Table(grid.origin, cells, numbers, left_out_count, unused, grid.malformed)


def _cast_to_text(grid: Grid, index: int) -> pl.Expr:
    values, dtype = pl.nth(index), grid.cells.dtypes[index]
    if dtype == pl.List(pl.String):
        values = values.list.join("\n")
    elif dtype.is_nested():
        raise InputError(
            f"{grid.origin.name}: the column {grid.header[index]!r} holds nested values. "
            "Give each row one text or number there."
        )
    elif dtype.is_float():
        # A single missing value converts an integer column to floats.
        values = values.fill_nan(None).cast(pl.String).str.strip_suffix(".0")
    return values.cast(pl.String)


def _strip_cells(cells: pl.Series) -> pl.Series:
    def trim(text: pl.Expr) -> pl.Expr:
        return text.str.strip_chars().replace("", None).cast(cells.dtype)

    if cells.dtype == pl.Categorical:
        return map_distinct_values(cells, trim)
    return pl.select(trim(pl.lit(cells))).to_series().alias(cells.name)
