"""Size limits for workbooks, since running out of memory ends the process and cannot be caught.

The loader allocates every cell from A1 to the last value, blank or not, at about 55 bytes each.
The sheets are therefore measured first, without loading them.
"""

import io
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from xml.parsers import expat

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lector_widgets.errors import InputError

XML_BLOCK_BYTES = 2**22

# A row's or cell's start tag, and then any value or the start of any other content. Polars finds
# these several times faster than an XML parser that calls Python for each element.
_TAG = r"<(?:\w+:)?(?:row|c)(?:\s(?:[^<>]*[^<>/])?)?(?:/>|>\s*(?:<(?:\w+:)?(?:v>\d*|is|f|v))?)"
_START_TAG = re.compile(rb"(?s).*(?=<(?:\w+:)?(?:row|c|si)[\s/>])")

_XLS_SIGNATURE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"

_EOF, _FILE_PASS, _BOUND_SHEET, _MUL_RK = 0x0A, 0x2F, 0x85, 0xBD
# Formula, RString, LabelSst, Number, Label, BoolErr and RK, which start with a row and a column.
_CELL_RECORDS = frozenset((0x06, 0xD6, 0xFD, 0x203, 0x204, 0x205, 0x27E))
_MINI_SECTOR_BYTES, _MINI_STREAM_CUTOFF, _DIRECTORY_ENTRY_BYTES = 64, 4096, 128
_MAX_SECTOR = 0xFFFFFFFA

MAX_UNPACKED_BYTES = 2**30  # a full sheet of 20 columns has 700 MB
MAX_CELLS = 50_000_000  # in all sheets, blank ones included
BASE_CELLS = 2_000_000  # the area that any workbook may span
CELLS_PER_VALUE = 10  # the additional area for each stored value
BASE_TEXT_BYTES, TEXT_BYTES_PER_VALUE = 2**27, 500  # likewise, for shared and repeated text

_CORRUPTION_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, expat.ExpatError, struct.error),
    *(EOFError, LookupError, RuntimeError, ValueError),
)


@dataclass
class SheetExtent:
    """The dimensions that determine how much memory loading a sheet needs."""

    last_row: int = 0  # of a cell with a value, from 1
    last_column: int = 0
    stored_cell_count: int = 0  # a value that the file marks as repeated counts once
    text_size: int = 0  # of shared or repeated text, once copied into each cell

    @property
    def area(self) -> int:
        """The number of cells from A1 to the last row and column."""
        return self.last_row * self.last_column

    def add_cells(self, last_row: int, last_column: int, stored_cell_count: int = 1) -> None:
        """Extend the sheet by cells that have values."""
        self.last_row = max(self.last_row, last_row)
        self.last_column = max(self.last_column, last_column)
        self.stored_cell_count += stored_cell_count


def _measure_xlsx(archive: zipfile.ZipFile) -> Iterator[SheetExtent]:
    """Yield the extent of each sheet of an `.xlsx` or `.xlsm` workbook.

    A sheet's `dimension` is ignored: it counts cells that are only formatted, and may be incorrect.
    """
    string_sizes = _measure_shared_strings(archive)
    for name in archive.namelist():
        if "worksheets/" in name.lower() and name.lower().endswith(".xml"):
            yield _measure_worksheet(_read_xml_blocks(archive, name), string_sizes)


def _measure_worksheet(blocks: Iterator[pl.Series], string_sizes: NDArray[np.int64]) -> SheetExtent:
    extent, row, column = SheetExtent(), 0, 0
    for block in blocks:
        tags = _parse_tags(block, row, column)
        if tags.is_empty():
            continue
        row, column = tags["row"][-1], tags["column"][-1]
        cells = tags.filter("has_value")
        if len(cells):
            last_row, last_column = cells.select(pl.max("row", "column")).row(0)
            extent.add_cells(last_row, last_column, len(cells))
            indices = cells["string_index"].drop_nulls().to_numpy()
            extent.text_size += int(string_sizes.take(indices, mode="clip").sum())
    return extent


def _parse_tags(block: pl.Series, previous_row: int, previous_column: int) -> pl.DataFrame:
    """Return each tag's position. A row or cell with no reference follows the previous one."""
    tag, reference, is_row = pl.col("tag"), pl.col("reference"), pl.col("is_row")
    tags = block.str.extract_all(_TAG).explode().drop_nulls().to_frame("tag")
    tags = tags.with_columns(
        is_row=tag.str.contains(r"^<(?:\w+:)?row"),
        reference=tag.str.extract(r"""\sr\s*=\s*["'](\w+)"""),
    )
    # Base 36 reads the letters A to Z as the digits 10 to 35.
    letters = reference.str.strip_chars_end("0123456789").str.to_integer(base=36, strict=False)
    stated_column = pl.sum_horizontal(
        (pl.col("letters") // 36**power % 36 - 9).clip(0) * 26**power for power in range(7)
    )
    stated_row = reference.str.extract(r"\d+$", 0).cast(pl.Int64, strict=False)
    trailing_number = tag.str.extract(r"\d+$", 0).cast(pl.Int64, strict=False)
    is_shared = tag.str.contains(r"""\st\s*=\s*["']s["']""")
    return tags.with_columns(letters=letters).select(
        row=_fill_positions(stated_row, is_row.cum_sum(), previous_row),
        column=_fill_positions(
            pl.when(is_row).then(0).when(pl.col("letters").is_not_null()).then(stated_column),
            pl.int_range(1, pl.len() + 1),
            previous_column,
        ),
        has_value=~is_row & tag.str.contains(r">\s*<"),
        string_index=pl.when(is_shared).then(trailing_number),
    )


def _fill_positions(stated: pl.Expr, step_count: pl.Expr, start: int) -> pl.Expr:
    """Fill each null position with the last stated one plus the steps taken since."""
    steps = step_count.cast(pl.Int64)
    return (stated - steps).forward_fill().fill_null(start) + steps


def _measure_shared_strings(archive: zipfile.ZipFile) -> NDArray[np.int64]:
    """Return the XML size of each shared string, and a final 0 for indices out of range."""
    sizes = [
        block.str.replace_all(r"<(?:\w+:)?si[\s/>]", "\0").str.split("\0").explode()[1:]
        .str.len_bytes().to_numpy()
        for name in archive.namelist()
        if name.lower().endswith("sharedstrings.xml")
        for block in _read_xml_blocks(archive, name)
    ]  # fmt: skip
    return np.concatenate([*sizes, [0]], dtype=np.int64)


def _read_xml_blocks(archive: zipfile.ZipFile, name: str) -> Iterator[pl.Series]:
    """Yield a part's XML in blocks that split no cell and no shared string."""
    with archive.open(name) as part:
        pending = b""
        while data := part.read(max(XML_BLOCK_BYTES, len(pending))):
            pending += data
            if len(data) >= XML_BLOCK_BYTES and (complete := _START_TAG.match(pending)):
                yield pl.Series([complete[0].decode("latin-1")])
                pending = pending[complete.end() :]
        yield pl.Series([pending.decode("latin-1")])


def _measure_ods(archive: zipfile.ZipFile) -> list[SheetExtent]:
    """Return the extent of each sheet of an OpenDocument workbook."""
    handler, parser = _OdsContentHandler(), expat.ParserCreate()
    parser.StartElementHandler = handler.handle_element
    parser.CharacterDataHandler = lambda text: handler.add_text(len(text))
    with archive.open("content.xml") as content:
        parser.ParseFile(content)
    return handler.extents


class _OdsContentHandler:
    """Tracks the position in `content.xml`, where an element may represent many rows or cells."""

    def __init__(self) -> None:
        self.extents = [SheetExtent()]
        self.row = self.column = 0
        self.row_repeats = self.cell_copies = 1

    def handle_element(self, name: str, attributes: dict[str, str]) -> None:
        if name in ("table:table-cell", "table:covered-table-cell"):
            repeats = _get_repeat_count(attributes, "table:number-columns-repeated")
            self.column += repeats
            self.cell_copies = repeats * self.row_repeats
            if any(key.startswith("office:") or key == "table:formula" for key in attributes):
                self.extents[-1].add_cells(self.row, self.column)
                self.add_text(sum(map(len, attributes.values())))
        elif name == "table:table-row":
            self.row_repeats = _get_repeat_count(attributes, "table:number-rows-repeated")
            self.row, self.column = self.row + self.row_repeats, 0
        elif name == "text:s":
            self.add_text(_get_repeat_count(attributes, "text:c"))
        elif name == "table:table":
            self.extents.append(SheetExtent())
            self.row = 0

    def add_text(self, size: int) -> None:
        if self.extents[-1].stored_cell_count and self.extents[-1].last_row == self.row:
            self.extents[-1].text_size += size * self.cell_copies


def _get_repeat_count(attributes: dict[str, str], name: str) -> int:
    return max(int(attributes.get(name, 1)), 1)


def _measure_xls(data: bytes) -> Iterator[SheetExtent]:
    """Yield each sheet's extent from the BIFF records [MS-XLS] of an `.xls` workbook.

    An encrypted workbook, which cannot be loaded, yields none.
    """
    stream = _read_workbook_stream(data)
    for record_type, record in _iter_records(stream, 0):
        if record_type == _FILE_PASS:
            return
        if record_type == _BOUND_SHEET:
            yield _measure_xls_sheet(stream, struct.unpack_from("<I", record)[0])


def _measure_xls_sheet(stream: bytes, offset: int) -> SheetExtent:
    extent = SheetExtent()
    for record_type, record in _iter_records(stream, offset):
        if record_type in _CELL_RECORDS or record_type == _MUL_RK:
            row, column = struct.unpack_from("<HH", record)
            cell_count = (len(record) - 6) // 6 if record_type == _MUL_RK else 1
            extent.add_cells(row + 1, column + cell_count, cell_count)
    return extent


def _iter_records(stream: bytes, offset: int) -> Iterator[tuple[int, bytes]]:
    """Yield the type and content of each record from `offset` to the end of its substream."""
    while offset + 4 <= len(stream):
        record_type, size = struct.unpack_from("<HH", stream, offset)
        if record_type == _EOF:
            return
        yield record_type, stream[offset + 4 : offset + 4 + size]
        offset += 4 + size


def _read_workbook_stream(data: bytes) -> bytes:
    """Return the `Workbook` stream of a compound file [MS-CFB], or b"" if it has none."""
    sector_size = 4096 if data[30:31] == b"\x0c" else 512
    directory_start, _, _, mini_fat_start, _, difat_sector = struct.unpack_from("<6I", data, 48)
    sectors = _split_sectors(data[sector_size:], sector_size)
    fat_sectors = list(_unpack_indices(data[76:512]))
    while difat_sector < len(sectors) and len(fat_sectors) < len(sectors):
        *indices, difat_sector = _unpack_indices(sectors[difat_sector])
        fat_sectors += indices
    fat = _unpack_indices(b"".join(sectors[index] for index in fat_sectors if index < _MAX_SECTOR))
    directory = _split_sectors(_read_chain(sectors, fat, directory_start), _DIRECTORY_ENTRY_BYTES)
    # An embedded workbook has the same stream name, but comes after the top-level one.
    streams = {
        entry[:64].decode("utf-16-le", "replace").partition("\0")[0]: entry
        for entry in reversed(directory)
    }
    entry = streams.get("Workbook") or streams.get("Book")
    if entry is None:
        return b""
    start, size = struct.unpack_from("<II", entry, 116)
    if size < _MINI_STREAM_CUTOFF:
        mini_stream = _read_chain(sectors, fat, struct.unpack_from("<I", directory[0], 116)[0])
        fat = _unpack_indices(_read_chain(sectors, fat, mini_fat_start))
        sectors = _split_sectors(mini_stream, _MINI_SECTOR_BYTES)
    return _read_chain(sectors, fat, start)[:size]


def _read_chain(sectors: Sequence[bytes], fat: Sequence[int], index: int) -> bytes:
    chain: list[bytes] = []
    while index < _MAX_SECTOR:
        if len(chain) == len(sectors):
            raise ValueError("its sector chain has a cycle")
        chain.append(sectors[index])
        index = fat[index]
    return b"".join(chain)


def _split_sectors(data: bytes, size: int) -> list[bytes]:
    return [data[start : start + size] for start in range(0, len(data), size)]


def _unpack_indices(data: bytes) -> tuple[int, ...]:
    return struct.unpack_from(f"<{len(data) // 4}I", data)


def validate_workbook_size(path: Path, data: bytes) -> None:
    """Raise `InputError` if the workbook `data` needs far more memory than its values do."""
    try:
        extents = _measure_sheets(path, data)
    except InputError:
        raise
    except _CORRUPTION_ERRORS as error:
        raise InputError(
            f"{path}: the file is damaged ({error}). Save or export it again."
        ) from error
    value_count = sum(extent.stored_cell_count for extent in extents)
    max_area = min(BASE_CELLS + CELLS_PER_VALUE * value_count, MAX_CELLS)
    if sum(extent.area for extent in extents) > max_area:
        largest = max(extents, key=lambda extent: extent.area)
        raise InputError(
            f"{path}: a sheet reaches column {_format_column(largest.last_column)} and row "
            f"{largest.last_row:,}, and a workbook of {value_count:,} values may span "
            f"{max_area:,} cells in all. Delete the cells far from the table, or save the "
            "table as CSV."
        )
    max_text_size = BASE_TEXT_BYTES + TEXT_BYTES_PER_VALUE * value_count
    if (text_size := sum(extent.text_size for extent in extents)) > max_text_size:
        raise InputError(
            f"{path}: its cells repeat {text_size >> 20:,} MB of text, and a workbook of "
            f"{value_count:,} values may hold {max_text_size >> 20:,} MB. Save the table as CSV."
        )


def _measure_sheets(path: Path, data: bytes) -> list[SheetExtent]:
    """Detect the format from the content, as the loader does, since the suffix may be incorrect."""
    if data.startswith(_XLS_SIGNATURE):
        return list(_measure_xls(data))
    if not zipfile.is_zipfile(io.BytesIO(data)):
        return []  # the loader reports the error
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        size = sum(part.file_size for part in archive.infolist() if part.filename.endswith(".xml"))
        if size > MAX_UNPACKED_BYTES:
            raise InputError(
                f"{path}: the file unpacks to {size >> 20:,} MB, and a workbook may have "
                f"{MAX_UNPACKED_BYTES >> 20:,} MB. Save the table as CSV."
            )
        names = archive.namelist()
        if "xl/workbook.bin" in names:
            raise InputError(f"{path}: this is a binary .xlsb workbook. Save it as .xlsx or CSV.")
        return [*_measure_xlsx(archive), *(_measure_ods(archive) if "content.xml" in names else [])]


def _format_column(number: int) -> str:
    """Return a column's letters: A for 1, and AA for 27."""
    letters = ""
    while number > 0:
        number, remainder = divmod(number - 1, 26)
        letters = chr(ord("A") + remainder) + letters
    return letters
