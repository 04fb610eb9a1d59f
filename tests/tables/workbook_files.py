"""Writers of minimal workbooks in each format, from `{(row, column): text}` counted from 0."""

import struct
import zipfile

import xlsxwriter

_END_OF_CHAIN, _FREE = 0xFFFFFFFE, 0xFFFFFFFF
_ODS_TYPE = "application/vnd.oasis.opendocument.spreadsheet"
_ODS_NAMESPACES = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{prefix}:1.0"'
    for prefix in ("office", "table", "text", "manifest")
)


def write_xlsx(path, *sheets):
    with xlsxwriter.Workbook(path) as book:
        for cells in sheets:
            sheet = book.add_worksheet()
            for (row, column), text in cells.items():
                sheet.write_string(row, column, text)
    return path


def edit_first_sheet(path, edit):
    """Replace the XML of an `.xlsx` file's first sheet by `edit(xml)`."""
    with zipfile.ZipFile(path) as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    parts["xl/worksheets/sheet1.xml"] = edit(parts["xl/worksheets/sheet1.xml"])
    return _write_zip(path, parts)


def write_ods(path, *sheets):
    return write_ods_rows(path, *map(format_ods_rows, sheets))


def write_ods_rows(path, *sheets_xml):
    tables = "".join(
        f'<table:table table:name="S{index}">{rows}</table:table>'
        for index, rows in enumerate(sheets_xml)
    )
    body = f"<office:body><office:spreadsheet>{tables}</office:spreadsheet></office:body>"
    root = "office:document-content"
    parts = {
        "mimetype": _ODS_TYPE,
        "META-INF/manifest.xml": f"<manifest:manifest {_ODS_NAMESPACES}/>",
        "content.xml": f"<{root} {_ODS_NAMESPACES}>{body}</{root}>",
    }
    return _write_zip(path, parts)


def format_ods_rows(cells):
    xml, next_row = "", 0
    for row in sorted({row for row, _ in cells}):
        if row > next_row:
            xml += format_ods_row(format_ods_cell(None), row - next_row)
        row_xml, next_column, next_row = "", 0, row + 1
        for column in sorted(column for other_row, column in cells if other_row == row):
            if column > next_column:
                row_xml += format_ods_cell(None, column - next_column)
            row_xml += format_ods_cell(cells[row, column])
            next_column = column + 1
        xml += format_ods_row(row_xml)
    return xml


def format_ods_row(cells_xml, repeats=1):
    return f'<table:table-row table:number-rows-repeated="{repeats}">{cells_xml}</table:table-row>'


def format_ods_cell(text, repeats=1):
    start = f'<table:table-cell table:number-columns-repeated="{repeats}"'
    if text is None:
        return f"{start}/>"
    return f'{start} office:value-type="string"><text:p>{text}</text:p></table:table-cell>'


def write_xls(path, *sheets):
    """Write BIFF8. A stream under 4,096 bytes goes in the mini stream, as the format requires."""

    def pack_record(record_type, content=b""):
        return struct.pack("<HH", record_type, len(content)) + content

    def pack_substream(kind, records):
        start = pack_record(0x809, struct.pack("<HH12x", 0x600, kind))
        return start + b"".join(records) + pack_record(0x0A)

    def pack_label(position, text):
        return pack_record(0x204, struct.pack("<HHHHB", *position, 0, len(text), 0) + text.encode())

    def pack_globals(offsets):
        entries = [struct.pack("<IHBB", offset, 0, 2, 0) for offset in offsets]
        return pack_substream(
            5, [pack_record(0x85, e + b"%02d" % n) for n, e in enumerate(entries)]
        )

    bodies = [pack_substream(0x10, [pack_label(*c) for c in sorted(s.items())]) for s in sheets]
    start = len(pack_globals([0] * len(sheets)))
    offsets = [start + sum(map(len, bodies[:index])) for index in range(len(bodies))]
    path.write_bytes(_pack_compound_file(pack_globals(offsets) + b"".join(bodies)))
    return path


def _pack_compound_file(stream):
    """Sector 0 is the FAT, 1 the directory, 2 the mini FAT, and the stream follows."""

    def pack_table(indices):
        return struct.pack(f"<{len(indices)}I", *indices).ljust(512, b"\xff")

    def pack_entry(name, kind, child, start, size):
        encoded = f"{name}\0".encode("utf-16-le")
        fields = encoded, len(encoded), kind, 1, _FREE, _FREE, child, start, size
        return struct.pack("<64sHBBIII36xIQ", *fields)

    sector_count, is_mini = -(-len(stream) // 512), len(stream) < 4096
    fat = [0xFFFFFFFD, _END_OF_CHAIN, _END_OF_CHAIN, *range(4, 3 + sector_count), _END_OF_CHAIN]
    mini_fat = [*range(1, -(-len(stream) // 64)), _END_OF_CHAIN] if is_mini else []
    root = (3, sector_count * 512) if is_mini else (_END_OF_CHAIN, 0)
    directory = pack_entry("Root Entry", 5, 1, *root)
    directory += pack_entry("Workbook", 2, _FREE, 0 if is_mini else 3, len(stream))
    header = bytes.fromhex("d0cf11e0a1b11ae1") + struct.pack("<16x5H6x", 0x3E, 3, 0xFFFE, 9, 6)
    header += struct.pack("<10I", 0, 1, 1, 0, 4096, 2, 1, _END_OF_CHAIN, 0, 0)
    sectors = pack_table(fat), directory.ljust(512, b"\0"), pack_table(mini_fat)
    return header.ljust(512, b"\xff") + b"".join(sectors) + stream.ljust(sector_count * 512, b"\0")


def _write_zip(path, parts):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content)
    return path


WRITERS = {"xlsx": write_xlsx, "ods": write_ods, "xls": write_xls}
