"""Reading a file in several blocks gives the same result as reading it in one."""

import pytest

import lector_widgets as lw
from lector_widgets.tables import Column, decoding, delimited, read_header, read_table

COLUMNS = [Column("id", repeats=True), Column("text")]
CSV_TEXT = (
    "id,text\n" + "a,plain\n" * 30 + 'b,"' + "line\n" * 30 + '"\n\nc,以上で再帰の説明を終わります\n'
)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(decoding, "BLOCK_CHARACTERS", 20)
    monkeypatch.setattr(decoding, "SAMPLE_BYTES", 100)
    monkeypatch.setattr(delimited, "BLOCKS_PER_BATCH", 2)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp932"])
def test_cells_and_line_numbers_span_blocks(tmp_path, monkeypatch, encoding):
    (path := tmp_path / "t.csv").write_text(CSV_TEXT, encoding, newline="\r\n")
    table = read_table(path, COLUMNS)
    assert table.cells[30:].rows() == [("b", "line\n" * 29 + "line"), ("c", CSV_TEXT[-15:-1])]
    assert table.numbers.to_list() == [*range(2, 33), 64]
    monkeypatch.undo()
    assert read_header(path, COLUMNS) == ["id", "text"]


def test_error_in_later_block_is_reported(tmp_path):
    (path := tmp_path / "t.csv").write_text(CSV_TEXT + "d,1,2,3,4,5,6,7\n", "utf-8")
    with pytest.raises(lw.InputError, match="line 65: this row has more cells"):
        read_table(path, COLUMNS)
    path.write_bytes((CSV_TEXT * 2).encode() + CSV_TEXT.encode("cp932"))
    with pytest.raises(lw.InputError, match=r"not valid utf-8.*another encoding"):
        read_table(path, COLUMNS)
