"""Reading of numeric tables that have no header."""

import os
import re
from collections.abc import Callable, Sequence
from itertools import chain
from pathlib import Path

import pandas as pd

from lector_widgets.file_io.archives import find_archive, get_content_suffix, is_file
from lector_widgets.tables.column_selection import select_table
from lector_widgets.tables.decoding import read_text_blocks
from lector_widgets.tables.delimited import parse_delimited, strip_code_fence
from lector_widgets.tables.header import HEADER_SEARCH_ROWS
from lector_widgets.tables.schema import Column, Origin, Source, Table
from lector_widgets.tables.sources import open_grids

_MAX_TITLE_CELLS = 2  # as in `Exported:, 8 April`
_NUMERIC_ROWS = re.compile(r'[\s,;|"]*\d[\d\s.．,;|"eE+-]*')


def lacks_header(source: Source, lines: int = 2, encoding: str | None = None) -> bool:
    """Return whether a text file's first `lines` lines, or a DataFrame's headings, are numeric."""
    if isinstance(source, pd.DataFrame):
        return source.columns.equals(pd.RangeIndex(max(source.shape[1], 1)))
    if not isinstance(source, str | Path):
        return False
    path = Path(source).expanduser()
    # `read_table` reports the error of an unreadable file.
    is_readable = os.access(find_archive(path) or path, os.R_OK) and is_file(path)
    if get_content_suffix(path) not in (".csv", ".tsv", ".txt") or not is_readable:
        return False
    text = blank_title_lines(next(read_text_blocks(path, head_only=True, encoding=encoding), ""))
    nonblank_lines = [line for line in text.split("\n") if line.strip(',;|\t "')]
    return bool(_NUMERIC_ROWS.fullmatch("\n".join(nonblank_lines[:lines])))


def blank_title_lines(text: str) -> str:
    """Blank the lines above the first numeric row, if all have too few cells to be its header."""
    lines = strip_code_fence(text).split("\n", HEADER_SEARCH_ROWS)
    for index, line in enumerate(lines[:HEADER_SEARCH_ROWS]):
        if (separator := detect_separator(line)) and _NUMERIC_ROWS.fullmatch(line):
            max_cells = min(_MAX_TITLE_CELLS, _count_nonblank_cells(line, separator) - 2)
            if all(_count_nonblank_cells(title, separator) <= max_cells for title in lines[:index]):
                return "\n" * index + "\n".join(lines[index:])
            break
    return text


def _count_nonblank_cells(line: str, separator: str) -> int:
    return sum(bool(cell.strip(' "')) for cell in line.split(separator))


def detect_separator(line: str) -> str | None:
    """Return the cell separator of `line`. The comma is tried last, as it may be a decimal mark."""
    return next((separator for separator in ";\t|," if separator in line), None)


def read_headerless_table(
    source: Source, layout: Callable[[int, str], Sequence[Column]], encoding: str | None = None
) -> Table:
    """Read every column as text, with the names from `layout(column_count, source_name)`."""
    if isinstance(source, pd.DataFrame):
        columns = layout(source.shape[1], "The DataFrame")
        frame = source.set_axis([column.name for column in columns], axis=1)
        return select_table(open_grids(frame, columns), columns)
    path = Path(source).expanduser()
    blocks = read_text_blocks(path, encoding=encoding)
    first_block = blank_title_lines(next(blocks))
    first_line = next(line for line in first_block.split("\n") if line.strip(',;|\t "'))
    separator = detect_separator(first_line) or ","
    columns = layout(first_line.rstrip(separator + ' "').count(separator) + 1, str(path))
    header = [column.name for column in columns]
    with_header = chain([f"{separator.join(header)}\n{first_block}"], blocks)
    grids = parse_delimited(Origin(str(path), "line"), with_header, separator, header, 0)
    return select_table(grids, columns)
