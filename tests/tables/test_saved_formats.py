"""Each reader gives the same result for the formats in which users save a table."""

import csv
import io
from functools import cache

import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets.tables.schema import MATERIAL_COLUMN, STUDENT_COLUMN
from tests.tables.readers import FEATURES, READERS, create_frame

pytestmark = pytest.mark.filterwarnings("ignore::lector_widgets.errors.InputWarning")

FULL_WIDTH = {code: code + 0xFEE0 for code in range(0x21, 0x7F)}


def serialize_table(
    reader, *, sep=",", encoding="utf-8", template="{}", quoting=csv.QUOTE_MINIMAL, **formats
):
    """Return a file's bytes. `formats` rewrites each name, number, time or cell, or the rows."""

    def format_cell(kind, value):
        return formats.get("cell", str)(formats.get(kind, str)(value))

    kinds = {str: "words", pd.Timestamp: "time"}
    rows = [[format_cell("name", name) for name in reader.header]] * bool(reader.header)
    rows += [[format_cell(kinds.get(type(v), "number"), v) for v in row] for row in reader.rows]
    text = io.StringIO()
    csv.writer(text, delimiter=sep, quoting=quoting).writerows(formats.get("rows", list)(rows))
    return template.format(text.getvalue()).encode(encoding)


def format_excel_serial(time):
    return f"{(time - pd.Timestamp('1899-12-30')) / pd.Timedelta(days=1):.8f}"


FORMATS = {
    "semicolons": {"sep": ";"},
    "tabs": {"sep": "\t"},
    "bars": {"sep": "|"},
    "sep line": {"sep": ";", "template": "sep=;\r\n{}"},
    "all quoted": {"quoting": csv.QUOTE_ALL},
    "decimal commas": {"sep": ";", "number": lambda n: f"{n:.2f}".replace(".", ",")},
    "decimal points": {"number": lambda n: str(float(n))},
    "BOM": {"encoding": "utf-8-sig"},
    "UTF-16": {"encoding": "utf-16", "sep": "\t"},
    "UTF-16 big-endian": {"encoding": "utf-16-be", "template": "\ufeff{}"},
    "Shift_JIS": {"encoding": "cp932"},
    "Shift_JIS with a title": {"encoding": "cp932", "template": "２０２４年度　前期\r\n{}"},
    "capitals": {"name": str.upper},
    "stray spaces": {"cell": " {} ".format},
    "full-width spaces": {"cell": "{}\u3000".format},
    "full-width": dict.fromkeys(("name", "number", "time"), lambda v: str(v).translate(FULL_WIDTH)),
    "title rows": {"template": "Data Science 2024\r\nExported:,18 April\r\n\r\n{}"},
    "empty rows": {"rows": lambda rows: [r for row in rows for r in ([""] * len(row), row, [])]},
    "blank last column": {"rows": lambda rows: [[*row, ""] for row in rows]},
    "code fence": {"template": "```csv\n{}```\n"},
    "Excel's days": {"time": format_excel_serial},
    "Japanese Excel's dates": {"time": lambda t: f"{t.year}/{t.month}/{t.day} {t.hour}:{t:%M:%S}"},
    "US Excel's dates": {"time": "{:%m/%d/%Y %I:%M:%S %p}".format},
    "German Excel's dates": {"sep": ";", "time": "{:%d.%m.%Y %H:%M:%S}".format},
}
AMBIGUITY_ERRORS = {
    ("engagement", "Excel's days"): "may be Excel's numbers for days, or seconds",
}


@pytest.fixture(scope="module")
def read_expected(tmp_path_factory):
    @cache
    def read_table(name):
        path = tmp_path_factory.mktemp("clean") / "table.csv"
        path.write_bytes(serialize_table(READERS[name]))
        return READERS[name].read(path)

    return read_table


@pytest.fixture
def read_csv_bytes(tmp_path):
    def read_bytes(name, data):
        (tmp_path / "table.csv").write_bytes(data)
        return READERS[name].read(tmp_path / "table.csv")

    return read_bytes


@pytest.mark.parametrize("format_name", FORMATS)
@pytest.mark.parametrize("name", READERS)
def test_saved_format_gives_same_result_or_explains_error(
    read_expected, read_csv_bytes, name, format_name
):
    data = serialize_table(READERS[name], **FORMATS[format_name])
    if cause := AMBIGUITY_ERRORS.get((name, format_name)):
        with pytest.raises(lw.InputError, match=cause):
            read_csv_bytes(name, data)
    else:
        assert read_csv_bytes(name, data) == read_expected(name)


@pytest.mark.parametrize("name", [name for name in READERS if READERS[name].header])
def test_workbook_and_dataframe_match_csv(read_expected, tmp_path, name):
    reader = READERS[name]
    create_frame(reader).to_excel(tmp_path / "table.xlsx", index=False, startrow=2, startcol=1)
    assert (
        reader.read(tmp_path / "table.xlsx")
        == reader.read(create_frame(reader))
        == read_expected(name)
    )


@pytest.mark.parametrize("name", [n for n in READERS if READERS[n].rows[0][0] == "007"])
def test_ids_are_preserved_as_text(read_expected, name):
    assert "'007'" in str(read_expected(name))
    assert "'1.0'" in str(read_expected(name)) or name == "markers"  # "1.0" has no markers


# Each reader's error for a last row with "Total" and the sums. The other readers skip the row.
TOTALS_ROW_ERRORS = {
    "gold terms": "the material is blank",
    "lectures": "is not a date and time",
    "materials": "'Total' is a total",
    "highlights": "'Total' looks like a summary",
    "word matrix": "not a number",
    "quiz scores": "'Total' looks like a summary",
    "jumps": "material is blank",
    "engagement": "'time' is blank",
    "PEEK": "is blank",
}


@pytest.mark.parametrize("name", READERS)
def test_totals_row_is_rejected_or_skipped(read_expected, read_csv_bytes, name):
    reader = READERS[name]
    columns = (
        create_frame(reader).drop(columns="page", errors="ignore").select_dtypes("number").sum()
    )
    sums = [columns.get(column, "") for column in create_frame(reader).columns[1:]]
    data = serialize_table(reader._replace(rows=[*reader.rows, ["Total", *sums]]))
    if name in TOTALS_ROW_ERRORS:
        last_line = len(reader.rows) + bool(reader.header) + 1
        with pytest.raises(
            lw.InputError, match=f"table.csv, line {last_line}: .*{TOTALS_ROW_ERRORS[name]}"
        ):
            read_csv_bytes(name, data)
    else:
        assert read_csv_bytes(name, data) == read_expected(name)


@pytest.mark.parametrize("name", READERS)
def test_student_and_material_aliases_work_in_every_reader(read_expected, name):
    reader = READERS[name]
    for aliases in (STUDENT_COLUMN.names, (*MATERIAL_COLUMN.names, "section")):
        for column in set(aliases) & set(reader.header):
            for alias in aliases[:-1] if "section" in aliases else aliases:
                assert reader.read(
                    create_frame(reader).rename(columns={column: alias})
                ) == read_expected(name)


def test_matrix_warns_about_blank_last_column(read_csv_bytes):
    with pytest.warns(lw.InputWarning, match="left out 1 blank column at the end"):
        read_csv_bytes("word matrix", b"0,1,1,0,0,\n1,0,0,0,1,\n")


def test_matrix_line_numbers_include_title_lines(read_csv_bytes):
    with pytest.raises(lw.InputError, match="line 4: there are 4 cells"):
        read_csv_bytes("word matrix", b"sep=;\nWeek 1\n0;1;1;0;0\n1;0;0;0\n")


def test_feature_table_detects_ids_and_rejects_totals():
    table = create_frame(FEATURES)
    for name in ("userid", "Student ID", "学籍番号"):
        assert FEATURES.read(table.rename(columns={"student": name})) == FEATURES.read(table)
    assert FEATURES.read(table.assign(student=[7, 8]).rename(columns={"student": "userid"}))[
        "student"
    ] == ["7", "8"]
    assert "user" in FEATURES.read(pd.DataFrame({"user": [0.25, 0.5]}))
    table.loc[2] = ["Total", 15, 0.75]
    with pytest.raises(lw.InputError, match="'Total' looks like a summary"):
        FEATURES.read(table)
