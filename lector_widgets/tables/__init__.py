"""Table input (CSV, TSV, Excel, Parquet and JSON Lines, plain or compressed) and CSV export."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path

from lector_widgets.tables.export import validate_replaceable, write_csv
from lector_widgets.tables.schema import FORMATS, Column, Origin, Source, Table
from lector_widgets.tables.text_detection import is_table_file

__all__ = [
    "SUFFIXES",
    "Column",
    "Origin",
    "Source",
    "Table",
    "is_table_file",
    "read_header",
    "read_in_blocks",
    "read_table",
    "validate_replaceable",
    "write_csv",
]

SUFFIXES = frozenset(FORMATS)


def read_table(source: Source, columns: Sequence[Column], encoding: str | None = None) -> Table:
    """Read `columns` from a file or DataFrame as text, or raise `InputError`.

    `encoding` is the codec of a text file that is not UTF-8 or UTF-16. It is detected by default.
    A file may be compressed with gzip, or be a member of a zip, as in `export.zip/grades.csv`. The
    path of a zip itself stands for its only table with `columns`.

    >>> table = read_table("grades.xlsx", [Column("student", ("userid",)), Column("grade")])
    >>> table.cells["grade"]
    """
    # Imported lazily: Polars loads slowly, and a directory of decks needs only SUFFIXES.
    from lector_widgets.tables.column_selection import select_table
    from lector_widgets.tables.sources import open_grids

    return select_table(open_grids(source, columns, encoding=encoding), columns)


def read_in_blocks(
    source: Source,
    columns: Sequence[Column],
    min_rows: int,
    encoding: str | None = None,
    *,
    skip_malformed: bool = False,
) -> Iterator[Table]:
    """Yield the table of `read_table` in blocks. All but the last have `min_rows` rows or more.

    With `skip_malformed`, a malformed CSV row or JSON line is listed in `Table.malformed` and
    raises no error. The caller must report those records.
    """
    from lector_widgets.tables.column_selection import select_blocks
    from lector_widgets.tables.sources import open_grids

    grids = open_grids(source, columns, encoding=encoding, skip_malformed=skip_malformed)
    return select_blocks(grids, columns, min_rows)


def read_header(
    path: str | Path, columns: Sequence[Column], encoding: str | None = None
) -> list[str]:
    """Return the row that names the most of `columns`, reading only the start of the file."""
    from lector_widgets.tables.sources import open_grids

    return next(open_grids(path, columns, head_only=True, encoding=encoding)).header
