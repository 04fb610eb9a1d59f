"""Reading of files and DataFrames as `Grid`s: format dispatch, workbooks, JSON Lines, Parquet."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import compress
from pathlib import Path

import fastexcel
import numpy as np
import pandas as pd
import polars as pl

from lector_widgets.errors import InputError
from lector_widgets.file_io import archives
from lector_widgets.formatting import format_names
from lector_widgets.tables.decoding import read_text, read_text_blocks, validate_encoding
from lector_widgets.tables.delimited import read_delimited
from lector_widgets.tables.header import HEADER_SEARCH_ROWS, is_header, score_header
from lector_widgets.tables.schema import FORMATS, TEXT_SUFFIX, Column, Grid, Origin, Source
from lector_widgets.tables.text_detection import is_table_file
from lector_widgets.tables.workbook_size import validate_workbook_size

ROWS_PER_GRID = 500_000
INVALID_JSON = "invalid JSON"


def _read_json_lines(
    path: Path, head_only: bool, encoding: str | None, skip_malformed: bool
) -> Grid:
    """Read a JSON Lines file, with a column for each key that any record has."""
    origin = Origin(str(path), "record")
    text = (
        "".join(read_text_blocks(path, True, encoding)) if head_only else read_text(path, encoding)
    )
    with suppress(pl.exceptions.PolarsError):  # Polars does not report the line number
        cells = pl.read_ndjson(text.encode(), infer_schema_length=None)
        return _build_grid(origin, cells.columns, cells)
    records = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    is_valid = [_is_json_object(line) for _, line in records]
    if not all(is_valid) and not ((skip_malformed or head_only) and any(is_valid)):
        raise InputError(
            f"{path}, line {records[is_valid.index(False)][0]}: this is not one JSON object. "
            "Write each record as {...} on its own line, with null for a missing value."
        )
    valid_text = "\n".join(line for _, line in compress(records, is_valid))
    cells = pl.read_ndjson(valid_text.encode(), infer_schema_length=None)
    numbers, mask = pl.int_range(1, len(records) + 1, eager=True), pl.Series(is_valid)
    malformed = tuple((number, INVALID_JSON) for number in numbers.filter(~mask))
    return Grid(origin, cells.columns, cells, numbers.filter(mask), malformed)


def _is_json_object(line: str) -> bool:
    try:
        # `int` rejects NaN and Infinity, which Python writes but JSON does not allow.
        return isinstance(json.loads(line, parse_constant=int), dict)
    except (ValueError, RecursionError):
        return False


def _read_workbook(path: Path, columns: Sequence[Column], head_only: bool) -> Grid:
    """Read the only visible sheet whose header has `columns`."""
    with archives.open_seekable(path) as file:
        data = file.read()
    validate_workbook_size(path, data)
    workbook = fastexcel.read_excel(data)
    max_rows = HEADER_SEARCH_ROWS if head_only else None
    sheets = (
        workbook.load_sheet(name, header_row=None, skip_rows=0, n_rows=max_rows, dtypes="string")
        for name in workbook.sheet_names
    )
    grids = {
        sheet.name: _read_sheet(sheet, path, columns)
        for sheet in sheets
        if sheet.visible == "visible" and sheet.height
    }
    if not grids:
        raise InputError(f"{path}: every sheet is empty or hidden. Save it with the table visible.")
    matching_sheets = [name for name, grid in grids.items() if is_header(grid.header, columns)]
    if len(matching_sheets) > 1:
        raise InputError(
            f"{path}: the sheets {', '.join(map(repr, matching_sheets))} each have the required "
            "columns. Join them into one sheet, or hide all but one."
        )
    return max(grids.values(), key=lambda grid: score_header(grid.header, columns))


def _read_sheet(sheet: fastexcel.ExcelSheet, path: Path, columns: Sequence[Column]) -> Grid:
    cells = sheet.to_polars()
    rows = [list(row) for row in cells.head(HEADER_SEARCH_ROWS).fill_null("").rows()]
    header = max(rows, key=lambda row: score_header(row, columns))
    start = rows.index(header) + 1
    numbers = pl.int_range(start + 1, cells.height + 1, eager=True)
    return Grid(Origin(f"{path}, sheet {sheet.name!r}", "row"), header, cells[start:], numbers)


def open_grids(
    source: Source,
    columns: Sequence[Column],
    head_only: bool = False,
    encoding: str | None = None,
    *,
    skip_malformed: bool = False,
) -> Iterator[Grid]:
    """Yield the rows below the header of a file or DataFrame, in at least one block.

    `skip_malformed` is as in `read_in_blocks`.
    """
    validate_encoding(encoding)
    if not isinstance(source, str | Path):
        yield from _convert_dataframe(source)
        return
    path = Path(source).expanduser()
    if archives.is_archive(path):
        path = _find_table_member(path, columns, encoding)
    try:
        yield from _read_file(path, columns, head_only, encoding, skip_malformed)
    except OSError as error:
        raise archives.make_open_error(path, error) from error
    except (pl.exceptions.PolarsError, fastexcel.FastExcelError) as error:
        cause = str(error).partition("\n")[0][:200]
        raise InputError(
            f"{path}: the file is damaged, password-protected, or not a "
            f"{archives.get_content_suffix(path)} file ({cause}). Save or export it again."
        ) from error


def _find_table_member(archive: Path, columns: Sequence[Column], encoding: str | None) -> Path:
    """Return the only table in `archive`, or else the only one whose header has `columns`."""
    tables = [path for path in archives.list_members(archive) if is_table_file(path, encoding)]
    if len(tables) == 1:
        return tables[0]
    if not tables:
        raise InputError(
            f"{archive}: the archive holds no table. If it holds other archives, extract it."
        )
    headers = {path: next(open_grids(path, columns, True, encoding)).header for path in tables}
    matches = [path for path in tables if is_header(headers[path], columns)]
    if len(matches) != 1:
        names = [path.relative_to(archive.parent).as_posix() for path in matches or tables]
        raise InputError(
            f"{archive}: {len(matches)} of its {len(tables)} tables have the required columns. "
            f"Give the path of one member: {format_names(names)}."
        )
    return matches[0]


def _read_file(
    path: Path,
    columns: Sequence[Column],
    head_only: bool,
    encoding: str | None,
    skip_malformed: bool,
) -> Iterable[Grid]:
    suffix = archives.get_content_suffix(path)
    match "delimited" if suffix == TEXT_SUFFIX else FORMATS.get(suffix):
        case "delimited":
            return read_delimited(path, columns, head_only, encoding, skip_malformed)
        case "workbook":
            return [_read_workbook(path, columns, head_only)]
        case "jsonl":
            return [_read_json_lines(path, head_only, encoding, skip_malformed)]
        case "parquet":
            return _read_parquet(path, head_only)
    raise InputError(f"{path}: the file is not a table. Save it as one of {', '.join(FORMATS)}.")


def _read_parquet(path: Path, head_only: bool) -> Iterator[Grid]:
    with archives.open_seekable(path) as file:  # raises the standard OSError, unlike Polars
        source = file.read() if archives.is_compressed(path) else path.absolute()
    scan = pl.scan_parquet(source, glob=False)
    row_count = 0 if head_only else scan.select(pl.len()).collect().item()
    for start in range(0, max(row_count, 1), ROWS_PER_GRID):
        cells = scan.slice(start, min(row_count, ROWS_PER_GRID)).collect()
        yield _build_grid(Origin(str(path), "row"), cells.columns, cells, start)


def _convert_dataframe(frame: pd.DataFrame) -> Iterator[Grid]:
    """Convert through NumPy and lists, since `polars.from_pandas` needs pyarrow for text."""
    if not isinstance(frame, pd.DataFrame):
        raise InputError(
            f"A {type(frame).__name__} is not a table. Pass a file's path or a pandas DataFrame."
        )
    index_names = [name for name in frame.index.names if name and name not in frame.columns]
    flat_frame = frame.reset_index(index_names) if index_names else frame
    header = [str(name) for name in flat_frame.columns]
    for start in range(0, max(len(flat_frame), 1), ROWS_PER_GRID):
        block = flat_frame.iloc[start : start + ROWS_PER_GRID].items()
        cells = {str(index): _convert_series(values) for index, (_, values) in enumerate(block)}
        yield _build_grid(Origin("The DataFrame", "row"), header, pl.DataFrame(cells), start)


def _convert_series(values: pd.Series) -> pl.Series:
    if values.dtype.kind == "f":
        return pl.Series(values.to_numpy(float, na_value=float("nan")))
    if isinstance(values.dtype, np.dtype) and values.dtype.kind in "iu":
        return pl.Series(values.to_numpy())
    return pl.Series(values.astype("string").fillna("").tolist(), dtype=pl.String)


def _build_grid(origin: Origin, header: list[str], cells: pl.DataFrame, offset: int = 0) -> Grid:
    return Grid(origin, header, cells, offset + pl.int_range(1, cells.height + 1, eager=True))
