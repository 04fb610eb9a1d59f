"""Sample values of a table's columns, for recognizing and mapping a log of an unknown layout."""

import ipaddress
import re
from pathlib import Path

import polars as pl

from lector_widgets.errors import InputError
from lector_widgets.reading.schemas import EVENT_COLUMNS
from lector_widgets.tables import Column, read_header
from lector_widgets.tables.sources import open_grids

_MAX_SAMPLE_ROWS, _MAX_SAMPLE_COLUMNS = 50, 60
_MAX_VALUES, _MAX_VALUE_LENGTH = 3, 40
_MIN_LOG_COLUMNS, _MIN_LOG_ROWS = 3, 5
_TIMESTAMP = r"\d.*\D\d{1,2}:\d\d|^1\d{9}(?:\d{3}|\.\d+)?$"  # a date and time, or epoch time
_ADDRESS_CANDIDATE = re.compile(r"(?i)[\da-f]*:[\da-f]*:[\da-f:.]*[\da-f]|\d{1,3}(?:\.\d{1,3}){3}")


def sample_columns(table: Path, encoding: str | None) -> dict[str, list[str]]:
    """Return a few distinct values by heading, shortened and without IP addresses."""
    return {
        heading: [*dict.fromkeys(map(_format_value, column.unique(maintain_order=True)))][
            :_MAX_VALUES
        ]
        for heading, column in _read_columns(table, encoding).items()
    }


def resembles_log(table: Path, encoding: str | None) -> bool:
    """Return whether a table has a column of varying timestamps, and one whose values repeat."""
    try:
        columns = _read_columns(table, encoding).values()
    except InputError:
        return False
    filled = [column for column in columns if len(column) >= _MIN_LOG_ROWS]
    times = [column for column in filled if column.str.contains(_TIMESTAMP).all()]
    return (
        len(filled) >= _MIN_LOG_COLUMNS
        and any(column.n_unique() > 1 for column in times)
        and any(column.n_unique() < len(column) for column in filled)
    )


def _read_columns(table: Path, encoding: str | None) -> dict[str, pl.Series]:
    """Return the non-blank text in the first rows of each named column that is not nested."""
    layout = [Column(name) for name in read_header(table, EVENT_COLUMNS, encoding) if name.strip()]
    grids = open_grids(table, layout, encoding=encoding, skip_malformed=True)
    if (grid := next((grid for grid in grids if grid.cells.height), None)) is None:
        return {}
    columns = zip(
        grid.header[:_MAX_SAMPLE_COLUMNS], grid.cells.head(_MAX_SAMPLE_ROWS), strict=False
    )
    return {
        heading: column.cast(pl.String).str.strip_chars().replace("", None).drop_nulls()
        for heading, column in columns
        if heading.strip() and not column.dtype.is_nested() and column.dtype != pl.Binary
    }


def _format_value(value: str) -> str:
    text = _ADDRESS_CANDIDATE.sub(_mask_address, value[: 10 * _MAX_VALUE_LENGTH])
    return text if len(text) <= _MAX_VALUE_LENGTH else f"{text[: _MAX_VALUE_LENGTH - 1]}…"


def _mask_address(candidate: re.Match[str]) -> str:
    try:
        ipaddress.ip_address(candidate[0])
    except ValueError:  # such as a time of day
        return candidate[0]
    return "(IP address)"
