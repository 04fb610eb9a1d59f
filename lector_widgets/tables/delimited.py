"""Parsing of CSV and TSV files."""

import csv
from collections.abc import Iterator, Sequence
from itertools import chain
from operator import itemgetter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from lector_widgets.errors import InputError
from lector_widgets.tables.decoding import read_text_blocks
from lector_widgets.tables.header import HEADER_SEARCH_ROWS, is_header, score_header
from lector_widgets.tables.malformed_rows import SURPLUS_CELLS, has_merged_rows, scan_rows
from lector_widgets.tables.schema import SEPARATORS, Column, Grid, Origin

MAX_HEADER_CHARACTERS = 100_000  # within the csv module's field size limit
BLOCKS_PER_BATCH = 64  # 8 MB; larger batches cost more in page faults
MAX_EXTRA_BLOCKS = 8  # added to a batch that seems to end inside a quoted cell
EXTRA_COLUMNS = 4  # allows for trailing separators


def read_delimited(
    path: Path,
    columns: Sequence[Column],
    head_only: bool,
    encoding: str | None,
    skip_malformed: bool,
) -> Iterator[Grid]:
    """Yield the rows below the header in batches, each row numbered by its first line."""
    origin = Origin(str(path), "line")
    blocks = read_text_blocks(path, head_only, encoding)
    first_block = next(blocks, "")
    header_index, separator, header = _find_header(first_block, columns)
    if head_only or not is_header(header, columns):
        yield Grid(origin, header, pl.DataFrame(), pl.Series())
        return
    table_blocks = chain([strip_code_fence(first_block).split("\n", header_index)[-1]], blocks)
    yield from parse_delimited(
        origin, table_blocks, separator, header, header_index + 1, skip_malformed
    )


def strip_code_fence(text: str) -> str:
    """Remove the closing fence of a Markdown code block, which a table copied from a chat has."""
    return text.rstrip().removesuffix("```") if text.rstrip().endswith("\n```") else text


def parse_delimited(
    origin: Origin,
    blocks: Iterator[str],
    separator: str,
    header: list[str],
    line: int,
    skip_malformed: bool = False,
) -> Iterator[Grid]:
    """Yield the rows of `blocks`, whose first row is `header` and has line number `line`."""
    header_line = line
    for rows in _parse_batches(blocks, separator, len(header) + EXTRA_COLUMNS):
        cells, numbers = rows.cells, line + rows.line_counts.cum_sum() - rows.line_counts
        problems = {line + index: problem for index, problem in rows.malformed}
        for column in cells.get_columns()[len(header) :]:
            if column.count():
                problems |= dict.fromkeys(numbers.filter(column.str.contains(r"\S")), SURPLUS_CELLS)
        if problems and (not skip_malformed or header_line in problems):
            raise _make_malformed_row_error(origin.at(min(problems)), separator)
        start = int(line == header_line)
        cells, numbers = cells[start:, : len(header)], numbers[start:]
        if problems:
            is_valid = ~numbers.is_in(list(problems))
            cells, numbers = cells.filter(is_valid), numbers.filter(is_valid)
        line += int(rows.line_counts.sum())
        yield Grid(origin, header, cells, numbers, tuple(sorted(problems.items())))


class _Batch(NamedTuple):
    data: bytes
    newline_count: int
    is_last: bool


class _ParsedRows(NamedTuple):
    cells: pl.DataFrame
    line_counts: pl.Series
    malformed: Sequence[tuple[int, str]] = ()  # by line index; these rows have null cells


def _parse_batches(blocks: Iterator[str], separator: str, max_cells: int) -> Iterator[_ParsedRows]:
    """Parse with Polars, after the much slower `scan_rows` only if a batch is malformed."""
    remainder = b""
    for data, newline_count, is_last in _iter_batches(blocks):
        if remainder:
            data, newline_count = remainder + data, newline_count + remainder.count(b"\n")
        rows, remainder = _parse_batch(data, newline_count, separator, max_cells), b""
        if rows is None:
            valid, malformed, remainder = scan_rows(data, separator, max_cells, is_last)
            if not valid:
                continue
            # Polars finds the same rows as the scan, or raises for a damaged file.
            rows = _read_csv(valid, valid.count(b"\n"), separator, max_cells)
            rows = rows._replace(malformed=malformed)
        yield rows


def _iter_batches(blocks: Iterator[str]) -> Iterator[_Batch]:
    """Join `blocks` into batches, which end outside a quoted cell unless a mark is stray."""
    pending: list[bytes] = []
    quote_count, newline_count = 0, 0
    for block in blocks:
        if len(pending) >= BLOCKS_PER_BATCH + quote_count % 2 * MAX_EXTRA_BLOCKS:
            yield _Batch(b"".join(pending), newline_count, is_last=False)
            pending, quote_count, newline_count = [], 0, 0
        # Counted per block, while the block is still in the CPU cache.
        pending.append(block.encode())
        quote_count += _count_character(pending[-1], '"') if '"' in block else 0
        newline_count += _count_character(pending[-1], "\n")
    if pending:
        yield _Batch(b"".join(pending), newline_count, is_last=True)


def _parse_batch(
    data: bytes, newline_count: int, separator: str, max_cells: int
) -> _ParsedRows | None:
    """Return the rows of `data`, or None if it is malformed or ends inside a quoted cell."""
    try:
        rows = _read_csv(data, newline_count, separator, max_cells)
    except pl.exceptions.PolarsError:
        return None
    line_count = newline_count + (not data.endswith(b"\n"))
    if len(rows.cells) == line_count:
        return rows
    if rows.line_counts.sum() != line_count or has_merged_rows(data, separator, rows.line_counts):
        return None
    return rows


def _read_csv(data: bytes, newline_count: int, separator: str, max_cells: int) -> _ParsedRows:
    cells = pl.read_csv(
        data,
        has_header=False,
        separator=separator,
        schema=dict.fromkeys(map(str, range(max_cells)), pl.String),
        missing_columns="insert",
    )
    if newline_count + (not data.endswith(b"\n")) == len(cells):
        return _ParsedRows(cells, pl.ones(len(cells), pl.Int64, eager=True))
    row_newlines = pl.sum_horizontal(pl.all().str.count_matches("\n", literal=True))
    return _ParsedRows(cells, cells.select(1 + row_newlines.cast(pl.Int64)).to_series())


def _count_character(data: bytes, character: str) -> int:
    """Count `character` in `data`, several times faster than `bytes.count`."""
    return int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord(character)))


def _find_header(text: str, columns: Sequence[Column]) -> tuple[int, str, list[str]]:
    """Return the line index, separator and cells of the line that best matches `columns`."""
    lines = text[:MAX_HEADER_CHARACTERS].split("\n")[:HEADER_SEARCH_ROWS]
    candidates = (
        (index, separator, next(csv.reader([line], delimiter=separator)))
        for index, line in enumerate(lines)
        for separator in SEPARATORS
    )
    scored = []
    for candidate in candidates:
        scored.append((score_header(candidate[2], columns), candidate))
        if scored[-1][0] == (sum(column.required for column in columns), True):
            break  # the maximum score
    return max(scored, key=itemgetter(0))[1]


def _make_malformed_row_error(location: str, separator: str) -> InputError:
    return InputError(
        f"{location}: this row has more cells than the header, or a stray quotation mark. Put text "
        f'that has {separator!r} or " in quotation marks, and write each " inside it as "".'
    )
