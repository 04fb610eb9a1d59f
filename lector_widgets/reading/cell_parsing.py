"""Parsing and validation of text columns, and conversion of results to pandas."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from lector_widgets.errors import InputError
from lector_widgets.tables import Table

# How databases, R and spreadsheets export a missing value.
_MISSING_VALUES = ["NULL", "null", "\\N", "#N/A"]
_NO_RESULT_VALUES = [
    *("-", "−", "—", "NA", "N/A", "NAN", "W", "ABSENT"),
    *("欠席", "欠", "未受験", "放棄"),
]
SUMMARY_LABEL_PATTERN = (
    r"(?i)^(?:(?:grand )?totals?|sum|average|mean|median|合計|総計|計|平均[点値]?|中央値):?$"
)

_SHARED_STR_THRESHOLD = 1_000_000
# If pyarrow is installed, the default `str` dtype of pandas copies an id into every row.
_SHARED_STR_DTYPE = pd.StringDtype("python", np.nan)


def nullify_missing(text: pl.Expr) -> pl.Expr:
    """Return `text` with null in place of missing-value markers such as `NULL`."""
    return pl.when(~text.is_in(_MISSING_VALUES)).then(text)


def parse_integer(text: pl.Expr) -> pl.Expr:
    """Parse `12`, `12.0`, `12,00`, `1.2E+01` and `１２`. Anything else, even `1.200`, is null."""
    pattern = r"^\+?([0-9]+(?:[.,]0{1,2}|\.0{4,})?|[0-9](?:\.[0-9]+)?[eE]\+[0-9]+)$"
    digits = text.str.normalize("NFKC").str.extract(pattern).str.replace(",", ".")
    number = digits.cast(pl.Float64, strict=False)
    return pl.when(number % 1 == 0).then(number).cast(pl.Int32, strict=False)


def parse_lecture_id(text: pl.Expr) -> pl.Expr:
    """Normalize lecture ids, so that `1`, `01` and `1.0` are equal."""
    return pl.coalesce(parse_integer(text).cast(pl.String), nullify_missing(text))


def normalize_result(text: pl.Expr) -> pl.Expr:
    """Return a score or grade in upper case, or null for a code that means no result."""
    uppercase = nullify_missing(text).str.normalize("NFKC").str.to_uppercase()
    return pl.when(~uppercase.is_in(_NO_RESULT_VALUES)).then(uppercase)


def parse_decimal(text: pl.Expr) -> pl.Expr:
    """Parse a number with a decimal point or comma. The ambiguous `1,234` is null."""
    pattern = r"^([-+]?(?:\d+(?:\.\d*|,\d\d?)?|0,\d+)(?:E[-+]\d\d?)?)\s*[%点]?$"
    return text.str.extract(pattern).str.replace(",", ".").cast(pl.Float64, strict=False)


def get_numbered_rows(table: Table, *optional: str) -> pl.DataFrame:
    """Return the cells of `table` with each row's `number`. Missing `optional` columns are null."""
    if table.cells.is_empty():
        raise InputError(f"{table.origin.name}: there are no rows under the header. Fill it in.")
    return add_missing_columns(table.cells, optional).with_columns(number=table.numbers)


def add_missing_columns(
    cells: pl.DataFrame, names: Iterable[str], dtype: type[pl.DataType] = pl.String
) -> pl.DataFrame:
    """Return `cells` with a null column for each of `names` that it lacks."""
    return cells.with_columns(
        pl.lit(None, dtype).alias(name) for name in names if name not in cells
    )


def reject_summary_rows(table: Table, column: str) -> None:
    """Raise `InputError` if the id `column` has a label such as "Total" or "Mean"."""
    cause = f"{{{column}!r}} looks like a summary of the class, not a {column}. Delete the row."
    rows = table.cells.select(column, number=table.numbers)
    reject_invalid_rows(table, rows, pl.col(column).str.contains(SUMMARY_LABEL_PATTERN), cause)


def reject_invalid_rows(table: Table, rows: pl.DataFrame, condition: pl.Expr, message: str) -> None:
    """Raise `InputError` for the first row that meets `condition`. Its cells fill `message`."""
    for row in rows.filter(condition).head(1).iter_rows(named=True):
        cells = {name: "" if value is None else value for name, value in row.items()}
        raise InputError(f"{table.origin.at(row['number'])}: {message.format_map(cells)}")


def to_pandas(frame: pl.DataFrame) -> pd.DataFrame:
    """Convert `frame` through NumPy, since `DataFrame.to_pandas` needs pyarrow."""
    # Emptying a clone frees each column once it is converted, unless the caller still holds it.
    frame = frame.clone()
    columns = {name: _convert_column(frame.drop_in_place(name)) for name in frame.columns}
    return pd.DataFrame(columns, copy=False)


def _convert_column(column: pl.Series) -> Any:
    if isinstance(column.dtype, pl.Enum):
        codes = column.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        dtype: Any = _SHARED_STR_DTYPE if len(column) > _SHARED_STR_THRESHOLD else "str"
        return pd.array(column.dtype.categories.to_list(), dtype=dtype).take(codes, allow_fill=True)
    if column.dtype in (pl.String, pl.Categorical):
        return pd.array(column.to_list(), dtype="str")
    if column.dtype.is_integer():
        if column.has_nulls():
            return pd.array(column.cast(pl.Int64).to_numpy(writable=True), dtype="Int64")
        return column.to_numpy().astype("int64")
    if isinstance(column.dtype, pl.Datetime) and column.dtype.time_zone:
        return pd.to_datetime(column.to_numpy(), utc=True).tz_convert(column.dtype.time_zone)
    return column.to_numpy(writable=True)
