"""Detection of the header row, and lookup of columns in it."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from functools import cache

from lector_widgets.errors import InputError
from lector_widgets.tables.schema import Column

HEADER_SEARCH_ROWS = 50


class MissingColumnError(InputError):
    """A header lacks the required column whose standard name is `column_name`."""

    def __init__(self, message: str, column_name: str = "") -> None:
        super().__init__(message)
        self.column_name = column_name


def score_header(row: Sequence[str], columns: Sequence[Column]) -> tuple[int, bool]:
    """Return the number of required `columns` in `row`, and whether it has several headings."""
    keys = {_normalize_name(cell) for cell in set(row)}
    required = (column for column in columns if column.required)
    match_count = sum(not keys.isdisjoint(_get_column_keys(column)) for column in required)
    return match_count, len(keys - {""}) > 1


def is_header(row: Sequence[str], columns: Sequence[Column]) -> bool:
    """Return whether `row` has a heading for every required column."""
    return score_header(row, columns)[0] == sum(column.required for column in columns)


def locate_columns(header: Sequence[str], columns: Sequence[Column], source: str) -> dict[str, int]:
    """Return the index in `header` of each of `columns` that it has. Errors name `source`."""
    keys = [_normalize_name(cell) for cell in header]
    indices = {}
    for column in columns:
        key = next((key for key in _get_column_keys(column) if key in keys), None)
        if key is None:
            if column.required:
                raise MissingColumnError(
                    f"{source}: there is no {column.name!r} column; the header has "
                    f"{_format_headings(header) or 'no names'}. Name a column "
                    f"{' or '.join(map(repr, column.names[:4]))}.",
                    column.name,
                )
        elif keys.count(key) > 1:
            raise InputError(
                f"{source}: {keys.count(key)} columns are named {header[keys.index(key)]!r}. "
                "Rename or delete all but one."
            )
        else:
            indices[column.name] = keys.index(key)
    return indices


@cache
def _get_column_keys(column: Column) -> list[str]:
    return [_normalize_name(name) for name in column.names]


def _normalize_name(name: str) -> str:
    """Return the comparison key, which `Page No.`, `page_no` and `ＰＡＧＥＮＯ` share."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def _format_headings(names: Iterable[str]) -> str:
    return ", ".join([repr(name[:40]) for name in names if name][:20])
