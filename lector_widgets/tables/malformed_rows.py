"""Location of the malformed rows of delimited text, which Polars does not report."""

import re
from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl

SURPLUS_CELLS = "more cells than the header"
STRAY_QUOTE = "stray quotation mark"
MAX_OPEN_ROW_BYTES = 2**24  # a quoted cell that is still open after this is never closed


class RowScan(NamedTuple):
    """The result of `scan_rows`."""

    valid: bytes  # the scanned lines, with those of malformed rows blank
    malformed: list[tuple[int, str]]  # each row's line index and problem
    remainder: bytes  # a row whose quoted cell continues in the next batch


class _Patterns(NamedTuple):
    valid_rows: re.Pattern[bytes]
    any_width_row: re.Pattern[bytes]
    open_row: re.Pattern[bytes]


def scan_rows(batch: bytes, separator: str, max_cells: int, is_last: bool) -> RowScan:
    """Find the rows of `batch` that have a stray quotation mark or more than `max_cells` cells.

    A row with a stray mark ends with its first line, so that it cannot absorb valid rows.
    """
    patterns = _compile_patterns(separator, max_cells)
    batch = batch if batch.endswith(b"\n") else batch + b"\n"
    parts, malformed, start, line_index = [], [], 0, 0
    while start < len(batch):
        if rows := patterns.valid_rows.match(batch, start):
            end, problem = rows.end(), None
        elif row := patterns.any_width_row.match(batch, start):
            end, problem = row.end(), SURPLUS_CELLS
        elif (
            not is_last
            and len(batch) - start <= MAX_OPEN_ROW_BYTES
            and patterns.open_row.fullmatch(batch, start)
        ):
            break
        else:
            end, problem = batch.index(b"\n", start) + 1, STRAY_QUOTE
        line_count = batch.count(b"\n", start, end)
        parts.append(b"\n" * line_count if problem else batch[start:end])
        if problem:
            malformed.append((line_index, problem))
        start, line_index = end, line_index + line_count
    return RowScan(b"".join(parts), malformed, batch[start:])


def has_merged_rows(batch: bytes, separator: str, line_counts: pl.Series) -> bool:
    """Return whether a row of several lines is malformed. Polars joins two with stray marks."""
    newline_offsets = np.flatnonzero(np.frombuffer(batch, np.uint8) == ord("\n"))
    line_offsets = np.concatenate([[0], newline_offsets + 1, [len(batch)]])
    counts = line_counts.to_numpy()
    end_lines = counts.cumsum()[counts > 1]
    starts, ends = line_offsets[end_lines - counts[counts > 1]], line_offsets[end_lines]
    pattern = _compile_patterns(separator, 1).any_width_row
    rows = (batch[start:end].removesuffix(b"\n") for start, end in zip(starts, ends, strict=True))
    return not all(pattern.fullmatch(row + b"\n") for row in rows)


@cache
def _compile_patterns(separator: str, max_cells: int) -> _Patterns:
    delimiter = re.escape(separator)
    plain = rf'[^"\n{delimiter}]'
    open_cell = r'"[^"]*+(?:""[^"]*+)*+'
    # Polars also accepts paired marks within a line, as in `a "b" c` and `"a" b "c"`.
    paired_marks = rf'{plain}++(?:"{plain}*+"{plain}*+)*+|"[^"\n]*+"(?:{plain}*+"[^"\n]*+")++'
    cell = rf'(?>(?:{open_cell}"|{paired_marks}|)(?=[\n{delimiter}]))'
    return _Patterns(
        re.compile(rf"(?:{cell}(?:{delimiter}{cell}){{0,{max_cells - 1}}}+\n)++".encode()),
        re.compile(rf"{cell}(?:{delimiter}{cell})*+\n".encode()),
        re.compile(rf"(?:{cell}{delimiter})*+{open_cell}".encode()),
    )
