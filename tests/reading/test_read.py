"""`read_logs` on files, directories, and lecture and material tables."""

import pandas as pd
import polars as pl
import pytest

import lector_widgets as lw
from lector_widgets.errors import SettingError
from lector_widgets.reading import classify_table
from tests.reading.log_fixtures import CLASS_LOG, DAY, LECTURES, create_log, get_rows

EXPECTED_SECONDS = [225, 30]


def get_read_times(logs, **selectors):
    return logs.activity(**selectors)["READ_TIME"].tolist()


@pytest.mark.parametrize(
    "header",
    [
        "userid,contents_id,operation_name,page_no,operation_date",
        "actor_account_name,contents_id,operation_name,page_no,timestamp",
        "User_ID,Material_ID,Operation,Page N.,Event_Time",
        "学籍番号,教材,操作,ページ,日時",
    ],
)
def test_header_aliases_are_recognized(tmp_path, header):
    frame = CLASS_LOG.iloc[:, :5].set_axis(header.split(","), axis=1)
    frame = frame.assign(log_id=range(len(frame)), contents_name="再帰の資料です")
    frame.to_csv(tmp_path / "log.csv", index=False, encoding="cp932")
    with pytest.warns(lw.InputWarning, match="unknown page"):
        logs = lw.read_logs(tmp_path / "log.csv")
    assert get_read_times(logs) == EXPECTED_SECONDS
    assert logs.materials["name"][0] == "再帰の資料です"
    assert classify_table(tmp_path / "log.csv") == "events"


@pytest.mark.parametrize(
    ("suffix", "write"), [("xlsx", "excel"), ("parquet", "parquet"), ("jsonl", "ndjson")]
)
def test_formats_with_typed_columns_are_read(tmp_path, suffix, write):
    typed_frame = pl.DataFrame(CLASS_LOG.fillna("").to_dict("list")).with_columns(
        pl.col("eventtime").str.to_datetime(), pl.col("pageno").cast(pl.Float64)
    )
    getattr(typed_frame, f"write_{write}")(path := tmp_path / f"log.{suffix}")
    assert get_read_times(lw.read_logs(path)) == EXPECTED_SECONDS
    assert classify_table(path) == "events"


def test_columns_argument_overrides_standard_headings():
    frame = CLASS_LOG.rename(columns={"userid": "Login", "eventtime": "When"}).assign(student="x")
    assert (
        get_read_times(lw.read_logs(frame, columns={"student": "Login", "time": "When"}))
        == EXPECTED_SECONDS
    )
    with pytest.raises(lw.InputError, match="has the key 'Login'"):
        lw.read_logs(frame, columns={"Login": "student"})


def test_operation_spellings_are_canonicalized():
    spellings = [
        "ADD MARKER",
        "marker",
        "DELETE MARKER",
        "DEL_MARKER",
        "GET_IT",
        "Getit.",
        "zoom in",
    ]
    frame = create_log(*(f"a A - 1 10:00:0{n}" for n in range(7))).assign(operationname=spellings)
    logs = lw.read_logs(frame)
    counts = logs.activity().loc["a", ["ADD_MARKER", "DEL_MARKER", "GETIT", "ZOOM_IN"]]
    assert counts.tolist() == [2, 2, 2, 1]
    assert get_rows(logs.quality.table[["problem", "example"]]) == [
        ("unknown operation", "'ZOOM_IN'")
    ]


def test_dropped_rows_are_reported():
    frame = create_log(
        "NULL A OPEN 1 10:00:00",
        "a NULL OPEN 1 10:00:01",
        "a A NULL 1 10:00:02",
        "a A OPEN 1 25:00:03",
        "b A OPEN 1 10:00:04",
        *["a A OPEN 1 10:00:05"] * 2,
    )
    frame.loc[4, "eventtime"] = "1970-01-01 00:00:00"
    with pytest.warns(
        lw.InputWarning, match=r"blank student: 1 row left out \(The DataFrame, row 1"
    ):
        logs = lw.read_logs(frame)
    assert (logs.quality.rows, logs.quality.kept, logs.students) == (7, 1, ["a"])
    assert get_rows(logs.quality.left_out[["row", "problem"]]) == [
        (1, "blank student"),
        (2, "blank material"),
        (3, "blank operation"),
        (4, "unreadable time"),
        (5, "impossible date"),
        (7, "repeated row"),
    ]


@pytest.mark.filterwarnings("ignore:.*overlap with another export")
def test_tied_events_keep_order_in_overlapping_and_reversed_exports():
    tied = create_log("a A NEXT 1 10:00:01", "a A NEXT 2 10:00:01", "a A CLOSE 3 10:00:09")
    for source in [tied[:2], tied], tied[::-1]:
        logs = lw.read_logs(source)
        assert (len(logs), get_rows(logs.reading_time())) == (3, [("a", "A", 3, 8)])


def test_openla_directory_is_read(tmp_path):
    CLASS_LOG.to_csv(tmp_path / "Course_X_EventStream.csv", index=False)
    files = {
        "LectureTime": f"starttime,endtime,date,lecture\n10:00,11:00,{DAY},1.0\n",
        "LectureMaterial": "lecture,contentsid,pages\n1.0,A,10.0\n,C,3\n",
        "QuizScore": "userid,score\nann,80\n",
        "GradePoint": "userid,grade\nann,B\n",
    }
    for name, text in files.items():
        (tmp_path / f"Course_X_{name}.csv").write_text(text)
    logs = lw.read_logs(tmp_path)
    assert get_read_times(logs, lectures=1, period="in") == [165, 0]
    assert logs.completion(students="ann")["completion"].tolist() == [0.4, 1, 0]
    assert lw.read_grades(tmp_path).loc["ann"].tolist() == [80, "B"]
    kinds = [classify_table(tmp_path / f"Course_X_{name}.csv") for name in [*files, "missing"]]
    assert kinds == ["lectures", "materials", "grades", "grades", None]

    CLASS_LOG[:1].to_csv(tmp_path / "Course_Y_EventStream.csv")
    with pytest.raises(lw.InputError, match="the courses 'X', 'Y'"):
        lw.read_logs(tmp_path)
    assert len(lw.read_logs(tmp_path, course="Y")) == 1


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"end": f"{DAY} 12:00"}, "row 2: lecture 2 does not end after it starts"),
        ({"start": f"{DAY} 10:30"}, "row 2: lecture 2 starts before the previous one ends"),
        ({"start": "13:00"}, "row 2: the start '13:00' is not a date and time"),
        ({"lecture": 1}, "row 2: lecture 1 has two times"),
    ],
)
def test_read_logs_raises_when_lecture_table_is_invalid(change, message):
    first, second = LECTURES.to_dict("records")
    with pytest.raises(lw.InputError, match=message):
        lw.read_logs(CLASS_LOG, lectures=pd.DataFrame([first, second | change]))


def test_real_lecture_and_material_tables_are_read(real_data):
    for times in (real_data / "logs" / "side-files").glob("*Time.csv"):
        materials = str(times).replace("Time", "Material")
        with pytest.warns(lw.InputWarning, match="no event during the lectures"):
            logs = lw.read_logs(CLASS_LOG, lectures=times, materials=materials)
        assert logs.lectures["lecture"].tolist() == list("12345678")
        assert logs.materials["pages"].count() == len(pd.read_csv(materials))


def test_missing_column_names_the_setting_and_the_headings(tmp_path):
    CLASS_LOG.rename(columns={"userid": "Kennung"}).to_csv(tmp_path / "log.csv", index=False)
    with pytest.raises(SettingError, match="no 'student' column") as raised:
        lw.read_logs(tmp_path / "log.csv")
    error = raised.value
    assert (error.setting, error.keys, error.choices[0]) == ("columns", ["student"], "Kennung")


def test_encoding_applies_to_every_table_of_a_directory(tmp_path):
    CLASS_LOG.replace({"A": "Łódź"}).to_csv(tmp_path / "log.csv", index=False, encoding="cp1250")
    (tmp_path / "materials.csv").write_text("material,pages\nŁódź,9\n", "cp1250")
    materials = lw.read_logs(tmp_path, encoding="cp1250").materials
    assert get_rows(materials[["material", "pages"]].dropna()) == [("Łódź", 9)]
