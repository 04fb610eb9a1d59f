import csv
import io
import random

import pytest

from lector_widgets.errors import InputError
from lector_widgets.tables import (
    Column,
    decoding,
    delimited,
    read_header,
    read_in_blocks,
    read_table,
)
from lector_widgets.tables.malformed_rows import STRAY_QUOTE, SURPLUS_CELLS

COLUMNS = [Column("id"), Column("note")]


def read_records(path):
    """Return the rows with their numbers, and the malformed records."""
    tables = list(read_in_blocks(path, COLUMNS, 3, skip_malformed=True))
    rows = [
        (number, *row)
        for table in tables
        for number, row in zip(table.numbers, table.cells.rows(), strict=True)
    ]
    return rows, [record for table in tables for record in table.malformed]


@pytest.mark.parametrize(
    ("row", "problem"),
    [
        ("2,a,b", SURPLUS_CELLS),
        ("2,a,b,c,d,e,f,g", SURPLUS_CELLS),
        ('2,5" disk', STRAY_QUOTE),
        ('2,"never closed', STRAY_QUOTE),
        ('2,"a"b', STRAY_QUOTE),
    ],
)
@pytest.mark.parametrize("newline", ["\n", "\r", "\r\n"])
def test_malformed_row_is_listed_and_other_rows_are_read(tmp_path, row, problem, newline):
    path = tmp_path / "log.csv"
    path.write_text(f'Title\nid,note\n1,"x\ny"\n{row}\n3,"z, z"\n', newline=newline)
    assert read_records(path) == ([(3, "1", "x\ny"), (6, "3", "z, z")], [(5, problem)])
    with pytest.raises(InputError, match="line 5: this row has more cells"):
        read_table(path, COLUMNS)


def test_two_unclosed_quotes_do_not_absorb_the_rows_between_them(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text('id,note\n1,"x\n2,b\n3,"c"\n4,"\n')
    expected_malformed = [(2, STRAY_QUOTE), (5, STRAY_QUOTE)]
    assert read_records(path) == ([(3, "2", "b"), (4, "3", "c")], expected_malformed)


def test_truncated_last_row_is_listed(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text('id,note\n1,a\n2,"11 May, 0')
    assert read_records(path) == ([(2, "1", "a")], [(3, STRAY_QUOTE)])


def test_malformed_header_raises(tmp_path):
    path = tmp_path / "log.csv"
    path.write_text('id,note,5" disk\n1,a,b\n')
    with pytest.raises(InputError, match="line 1"):
        read_records(path)


@pytest.mark.parametrize("seed", range(30))
def test_result_does_not_depend_on_batch_boundaries(tmp_path, monkeypatch, seed):
    generator = random.Random(seed)
    monkeypatch.setattr(decoding, "BLOCK_CHARACTERS", generator.choice([9, 40, 10_000]))
    monkeypatch.setattr(delimited, "BLOCKS_PER_BATCH", generator.choice([1, 3]))
    monkeypatch.setattr(delimited, "MAX_EXTRA_BLOCKS", generator.choice([0, 2]))
    text, rows, malformed = io.StringIO("id,note\n"), [], []
    text.seek(0, io.SEEK_END)
    for index in range(25):
        number = text.getvalue().count("\n") + 1
        note = "a" + "".join(generator.choices('b,"\n', k=generator.randrange(6))) + "z"
        surplus = ["x"] * generator.choice([0, 0, 0, 1, 7])
        if generator.random() < 0.15:
            text.write(f'{index},5" disk\n')
            malformed.append((number, STRAY_QUOTE))
            continue
        csv.writer(text, lineterminator="\n").writerow([index, note, *surplus])
        if surplus:
            malformed.append((number, SURPLUS_CELLS))
        else:
            rows.append((number, str(index), note))
    path = tmp_path / "log.csv"
    path.write_text(text.getvalue())
    assert read_records(path) == (rows, malformed)


def test_invalid_json_line_is_listed_and_other_records_are_read(tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_text('{"id": 1, "note": "a"}\n\n{"id": 2, "no\n[3]\n{"id": 4, "note": "d"}\n')
    expected_malformed = [(2, "invalid JSON"), (3, "invalid JSON")]
    assert read_records(path) == ([(1, "1", "a"), (4, "4", "d")], expected_malformed)
    assert read_header(path, COLUMNS) == ["id", "note"]
    with pytest.raises(InputError, match="line 3: this is not one JSON object"):
        read_table(path, COLUMNS)


def test_json_lines_without_any_object_raise(tmp_path):
    path = tmp_path / "log.jsonl"
    path.write_text("id,note\n1,a\n")
    with pytest.raises(InputError, match="line 1: this is not one JSON object"):
        read_records(path)
