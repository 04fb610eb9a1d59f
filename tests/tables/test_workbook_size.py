"""Measurement of workbook sheets, and the limits on their size."""

import re

import fastexcel
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lector_widgets.errors import InputError
from lector_widgets.tables import Column, read_table, workbook_size
from tests.tables.workbook_files import WRITERS, edit_first_sheet, write_xls, write_xlsx

TABLE = {(0, 0): "id", (1, 0): "s1"}
CELLS = st.dictionaries(
    st.tuples(st.integers(0, 120), st.integers(0, 60)),
    st.sampled_from(["a", "b" * 300]),
    min_size=1,
    max_size=30,
)


def measure_sheets(path):
    extents = workbook_size._measure_sheets(path, path.read_bytes())
    return [(e.last_row, e.last_column, e.stored_cell_count) for e in extents if e.area]


@pytest.mark.parametrize("suffix", WRITERS)
@settings(max_examples=15, deadline=None)
@given(st.lists(CELLS, min_size=1, max_size=3))
def test_extents_match_the_cells_that_the_loader_reads(tmp_path_factory, suffix, sheets):
    path = WRITERS[suffix](tmp_path_factory.mktemp("book") / f"t.{suffix}", *sheets)
    expected = [(*(max(axis) + 1 for axis in zip(*s, strict=True)), len(s)) for s in sheets]
    assert measure_sheets(path) == expected
    book = fastexcel.read_excel(path)
    loaded = [book.load_sheet(name, header_row=None, skip_rows=0) for name in book.sheet_names]
    assert [sheet.to_polars().count().sum_horizontal().item() for sheet in loaded] == [
        len(cells) for cells in sheets
    ]


@pytest.mark.parametrize("block_bytes", [7, 100, 2**22])
@pytest.mark.parametrize(
    "edit",
    [
        lambda xml: xml,
        lambda xml: re.sub(r'<dimension ref="[^"]*"', '<dimension ref="A1"', xml),
        lambda xml: xml.replace('"', "'"),
        lambda xml: re.sub(r"<(/?)(\w)", r"<\1x:\2", xml),
        lambda xml: re.sub(r'(<c) r="(?!AB)\w+"', r"\1", xml),
        lambda xml: re.sub(r'<row r="[1-3]"', "<row", xml).replace("><", ">\n <"),
        lambda xml: xml.replace("</sheetData>", '<row r="99"><c r="ZZ99"></c></row></sheetData>'),
    ],
)
def test_xlsx_extent_is_independent_of_xml_formatting(tmp_path, monkeypatch, edit, block_bytes):
    monkeypatch.setattr(workbook_size, "XML_BLOCK_BYTES", block_bytes)
    path = write_xlsx(tmp_path / "t.xlsx", TABLE | {(2, 27): "a" * 1000, (2, 28): "a" * 1000})
    [extent] = workbook_size._measure_sheets(path, edit_first_sheet(path, edit).read_bytes())
    assert (extent.last_row, extent.last_column, extent.stored_cell_count) == (3, 29, 4)
    assert 2000 < extent.text_size < 2100


@pytest.mark.parametrize("suffix", WRITERS)
def test_allowed_area_grows_with_the_number_of_values(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(workbook_size, "BASE_CELLS", 100)
    path = WRITERS[suffix](tmp_path / f"t.{suffix}", TABLE | {(12, 9): "x"})
    assert read_table(path, [Column("id")]).cells["id"].to_list() == ["s1"]
    WRITERS[suffix](path, TABLE | {(13, 9): "x"})
    with pytest.raises(InputError, match=r"column J and row 14, .* 3 values may span 130 cells"):
        read_table(path, [Column("id")])


def test_damaged_xls_raises_input_error(tmp_path):
    data = write_xls(path := tmp_path / "t.xls", TABLE).read_bytes()
    cyclic_fat = data[:516] + (1).to_bytes(4, "little") + data[520:]
    for damaged in (data[:40], data[:600], data[:1100], cyclic_fat):
        path.write_bytes(damaged)
        with pytest.raises(InputError, match="damaged"):
            read_table(path, [Column("id")])
