"""`read_table` on each kind of source."""

import csv
import subprocess
import sys

import pandas as pd
import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from lector_widgets.errors import InputError
from lector_widgets.tables import Column, read_table

COLUMNS = [Column("id", ("user id", "学生")), Column("note"), Column("mark", required=False)]
CSV_TEXT = "id,note\n007,再帰の基底条件\n1.0,NA\n"
EXPECTED_ROWS = [("007", "再帰の基底条件"), ("1.0", "NA")]


@pytest.fixture
def write_and_read(tmp_path):
    def save_and_read(text, encoding="utf-8", name="t.csv"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return read_table(tmp_path / name, COLUMNS)

    return save_and_read


def write_workbook(path, sheets, hidden=()):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
            if name in hidden:
                sheet.hide()
    return path


@pytest.mark.parametrize(
    "text",
    [
        CSV_TEXT,
        *(CSV_TEXT.replace(",", separator) for separator in ";\t|"),
        *(CSV_TEXT.replace("\n", end) for end in ("\r\n", "\r", ",\n", "\n\n", "\n,\n", "\n \n")),
        CSV_TEXT.replace(",", " , "),
        CSV_TEXT.replace("id,note", " User_ID ,ＮＯＴＥ"),
        CSV_TEXT.replace("id", "学生"),
        CSV_TEXT.rstrip(),
        "sep=;\n" + CSV_TEXT.replace(",", ";"),
        'Notes, spring term; 5" disks\n\n' + CSV_TEXT,
    ],
)
def test_csv_variants_give_same_cells(write_and_read, text):
    table = write_and_read(text)
    assert (table.cells.columns, table.cells.rows(), table.left_out) == (
        ["id", "note"],
        EXPECTED_ROWS,
        0,
    )


def test_rows_are_numbered_by_their_first_line(write_and_read):
    table = write_and_read('Title\nid,note\n1,"two\nlines"\n\n2,b\n')
    assert table.numbers.to_list() == [3, 6]
    assert table.origin.at(6).endswith("t.csv, line 6")


def test_skipped_rows_and_unused_columns_are_reported(write_and_read):
    table = write_and_read("id,note,other\n1,a,\n,,x\nid,note,other\n,,\n2,,\n")
    assert table.cells.rows() == [("1", "a"), ("2", None)]
    assert (table.left_out, table.unused) == (2, ["other"])


def test_first_listed_alias_takes_precedence(write_and_read):
    assert write_and_read("user id,id,note\na,b,c\n").cells.rows() == [("b", "c")]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no 'id' column; the header has no names"),
        ("Title\nid;memo\n1;a\n", "no 'note' column; the header has 'id', 'memo'"),
        ("id,note,Note\n1,a,b\n", "2 columns are named 'note'"),
        ("id,note\n1,a\n2,b,c\n", "line 3: this row has more cells"),
        ("id,note\n1,a\n2,b,,,,,,,c\n", "line 3: this row has more cells"),
        ('id,note\n1,"a\nb"\n2,"open\n3,c\n', "line 4: .* stray quotation mark"),
        ('id,note\n1,5" disk\n2,b\n3,8" disk\n', "line 2: .* stray quotation mark"),
        ("id,note\n\0\0\0", "Set encoding"),
    ],
)
def test_malformed_csv_error_names_the_cause(write_and_read, text, message):
    with pytest.raises(InputError, match=message):
        write_and_read(text)


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.docx"])
def test_read_table_raises_when_content_or_suffix_is_unsupported(write_and_read, name):
    with pytest.raises(InputError, match=f"{name}.* Save"):
        write_and_read(CSV_TEXT, name=name)


def test_read_table_raises_when_file_is_missing(tmp_path):
    with pytest.raises(InputError, match=r"missing\.csv: cannot be opened"):
        read_table(tmp_path / "missing.csv", COLUMNS)


def test_table_is_found_on_later_sheet(tmp_path):
    rows = [[], ["Notes"], ["ID", "Note", "Mark"], ["007", "NA", 1], [], [12, "b", 2.5]]
    sheets = {"About": [["Read me"]], "Empty": [], "Data": rows, "Old": rows}
    table = read_table(write_workbook(tmp_path / "t.xlsx", sheets, hidden=["Old"]), COLUMNS)
    assert table.cells.rows() == [("007", "NA", "1"), ("12", "b", "2.5")]
    assert table.origin.at(table.numbers[1]).endswith("t.xlsx, sheet 'Data', row 6")


def test_read_table_raises_when_two_sheets_match(tmp_path):
    rows = [["id", "note"], [1, "a"]]
    with pytest.raises(InputError, match="the sheets 'A', 'B'"):
        read_table(write_workbook(tmp_path / "t.xlsx", {"A": rows, "B": rows}), COLUMNS)


def test_json_lines_accepts_mixed_types_and_lists(write_and_read):
    text = '{"id": "007", "note": ["a", "b"]}\n\n{"id": 8, "mark": 1}\n'
    table = write_and_read(text, "utf-8-sig", "t.jsonl")
    assert table.cells.rows() == [("007", "a\nb", None), ("8", None, "1")]


@pytest.mark.parametrize("line", ['{"id": 2,}', '{"id": NaN}', '[{"id": 2}]', "id,note"])
def test_malformed_json_error_has_line_number(write_and_read, line):
    with pytest.raises(InputError, match=r"t\.jsonl, line 3: this is not one JSON object"):
        write_and_read(f'{{"id": 1, "note": "a"}}\n\n{line}\n', name="t.jsonl")


def test_read_table_raises_when_values_are_nested(write_and_read):
    with pytest.raises(InputError, match="'note' holds nested values"):
        write_and_read('{"id": 1, "note": {"a": 1}}\n', name="t.jsonl")


def test_parquet_is_read_as_text(tmp_path):
    pl.DataFrame({"id": [7, 8], "note": [" a ", ""]}).write_parquet(tmp_path / "t[1].parquet")
    assert read_table(tmp_path / "t[1].parquet", COLUMNS).cells.rows() == [("7", "a"), ("8", None)]


def test_dataframe_accepts_index_nulls_and_mixed_types():
    frame = pd.DataFrame({"id": [7, None], "note": ["1.0", 2], "mark": [None, 0.5]})
    table = read_table(frame.set_index("id"), COLUMNS)
    assert table.cells.rows() == [("7", "1.0", None), (None, "2", "0.5")]


CELLS = st.text('a7あ木é,;\t|"\n ', min_size=1).map(str.strip).filter(bool)


@given(
    st.lists(st.tuples(CELLS, CELLS)),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-16"]),
)
def test_csv_module_output_round_trips(tmp_path_factory, rows, separator, encoding):
    path = tmp_path_factory.mktemp("csv") / "t.csv"
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows([("id", "note"), *rows])
    assert read_table(path, COLUMNS).cells.rows() == rows


def test_import_does_not_load_polars_or_pandas():
    code = "import sys, lector_widgets.tables; assert not {'polars', 'pandas'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
