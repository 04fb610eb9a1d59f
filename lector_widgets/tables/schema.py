"""Column specifications, and the table types that the readers return."""

from __future__ import annotations

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, Union

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl


Source: TypeAlias = Union[str, Path, "pd.DataFrame"]

FORMATS = {
    **dict.fromkeys((".csv", ".tsv"), "delimited"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xls", ".ods"), "workbook"),
    **dict.fromkeys((".jsonl", ".ndjson"), "jsonl"),
    ".parquet": "parquet",
}
TEXT_SUFFIX = ".txt"  # delimited if the user names the file; detected from its content otherwise
SEPARATORS = ",\t;|"


@dataclass(frozen=True)
class Column:
    """A column to read. If a table has several of its `names`, the first in `names` is used."""

    name: str
    aliases: tuple[str, ...] = ()
    required: bool = True
    repeats: bool = False  # has few distinct values, so it is stored as a Categorical
    heading: str | None = None  # a user-specified heading, which replaces `name` and `aliases`

    @property
    def names(self) -> tuple[str, ...]:
        return (self.heading,) if self.heading else (self.name, *self.aliases)

    def with_aliases(self, *aliases: str) -> Column:
        """Return a copy with `aliases` appended to its existing aliases."""
        return replace(self, aliases=(*self.aliases, *aliases))


@dataclass(frozen=True)
class Origin:
    """The source of a table's rows, for error messages."""

    name: str  # the file, with its sheet if it has one
    unit: str  # "line", "row" or "record"

    def at(self, number: int) -> str:
        """Format the location of row `number`, such as `slides.csv, line 7`."""
        return f"{self.name}, {self.unit} {number}"


@dataclass(frozen=True, eq=False)
class Grid:
    """A block of raw rows below a header, before column selection."""

    origin: Origin
    header: list[str]
    cells: pl.DataFrame  # a column for each name in `header`
    numbers: pl.Series
    malformed: tuple[tuple[int, str], ...] = ()  # as in `Table`


@dataclass(frozen=True, eq=False)
class Table:
    """The requested columns of a table, as text."""

    origin: Origin
    cells: pl.DataFrame  # stripped text, null where blank; missing optional columns are omitted
    numbers: pl.Series  # each row's number in the source, for `origin.at`
    left_out: int  # the number of repeated headers and of rows with values only in other columns
    unused: list[str]  # the headings of the other columns
    # The number and the problem of each record that `skip_malformed` left out of `cells`.
    malformed: tuple[tuple[int, str], ...] = ()


STUDENT_COLUMN = Column(
    "student",
    (
        *("userid", "actor_account_name", "student_id", "user", "learner_id", "learner"),
        *("学籍番号", "学生番号", "学生ID", "ユーザーID", "学生", "username"),
    ),
)
MATERIAL_COLUMN = Column(
    "material",
    ("contentsid", "material_id", "content_id", "deck", "deck_id", "教材ID", "教材", "資料"),
)
