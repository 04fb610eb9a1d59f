import zipfile

import pandas as pd
import polars as pl
import pytest

import lector_widgets as lw
from lector_widgets.errors import InputWarning, SettingError
from lector_widgets.reading import classify_table, platforms
from lector_widgets.reading.platforms import Adapter, EventBlock
from lector_widgets.tables import Origin
from tests.reading.log_fixtures import CLASS_LOG, LECTURES, create_log, get_rows, patch_size_limits
from tests.reading.opening_fixtures import OPENINGS, create_openings

BOOK = create_openings(
    "ann book 04-08 09:00:00",
    "ann book 04-08 09:01:00",
    "ann book 04-08 09:01:02",
    "ann file 04-08 09:03:02",
    "ann book 04-08 09:10:00",
).assign(page=[1, 2, 5, None, 1])


@pytest.fixture(scope="module")
def logs():
    return lw.read_logs(OPENINGS)


@pytest.fixture
def read_export(monkeypatch):
    """Return a function that reads a table of adapter events, with its times in `clock`."""

    def read_blocks(source, options):
        columns = {name: pl.Series(values.tolist()) for name, values in source.items()}
        events = pl.DataFrame(columns).with_row_index("number", 1)
        time = pl.format("{}-04-08 {}", options.year, "clock").str.to_datetime("%Y-%m-%d %H:%M:%S")
        yield EventBlock(Origin("export", "record"), events.with_columns(time=time))

    adapter = Adapter("test export", lambda head, _: "clock" in head, read_blocks, ("no user",))
    monkeypatch.setattr(platforms, "iter_adapters", lambda: [adapter])
    return lambda *others, **columns: lw.read_logs(
        [*others, pd.DataFrame(columns, dtype=object)], year=2024
    )


def test_table_without_pages_has_openings_and_no_reading_time(logs):
    assert not logs.has_pages
    assert repr(logs) == "<Logs: 7 events by 3 students in 3 materials, 7 openings and no pages>"
    assert get_rows(logs.materials[["material", "has_pages", "opens"]]) == [
        ("A", False, 4),
        ("B", False, 2),
        ("C", False, 1),
    ]
    assert get_rows(logs.openings(students="bob", lectures=1)) == [
        ("bob", "A", pd.Timestamp("2024-04-10"))
    ]
    assert logs.events["seconds"].isna().all()
    assert not logs.events["timed_out"].any()
    assert logs.quality.table.empty
    assert logs.student_names.empty


@pytest.mark.parametrize(
    "measure",
    [
        "reading_time",
        "pages_read",
        "completion",
        "transitions",
        "jumps",
        "visits",
        "page_by_minute",
    ],
)
def test_page_measure_raises_without_pages(logs, measure):
    with pytest.raises(lw.InputError, match="needs pages"):
        getattr(logs.with_pages({"A": 10}), measure)()


def test_chart_defaults_to_openings_without_pages(logs):
    (rows,) = lw.chart(logs).altair.to_dict()["datasets"].values()
    assert [(row["name"], row["students"], row["openings"]) for row in rows] == [
        ("A", 2, 4),
        ("B", 2, 2),
        ("C", 1, 1),
    ]
    with pytest.raises(lw.InputError, match="'time' chart needs pages"):
        lw.chart(logs, kind="time")


def test_exported_events_are_read_again_without_reading_time(logs):
    pd.testing.assert_frame_equal(lw.read_logs(logs.events).activity(), logs.activity())


def test_equal_rows_are_repeats_only_if_times_have_seconds():
    logs = lw.read_logs(create_openings("ann A 04-08 12:00:05", "ann A 04-08 12:00:05"))
    assert (len(logs), logs.quality.table["problem"].tolist()) == (1, ["repeated row"])


def test_overlapping_exports_count_each_event_once(logs):
    with pytest.warns(InputWarning, match="overlap with another export: 4 rows"):
        merged = lw.read_logs([OPENINGS[:4], OPENINGS])
    pd.testing.assert_frame_equal(merged.events, logs.events)


@pytest.mark.parametrize("order", [[0, 1, 2, 3, 4], [4, 3, 2, 1, 0], [3, 1, 0, 4, 2]])
def test_tied_rows_follow_the_direction_of_the_file(order):
    rows = ["a X 04-08 10:00", "a Y 04-08 10:00", "b X 04-08 10:30", "a Z 04-08 11:00"]
    table = create_openings(*rows, "b Y 04-08 12:00").iloc[order]
    assert lw.read_logs(table).events["material"].tolist() == ["X", "Y", "Z", "X", "Y"]


def test_operations_without_pages_are_recognized_or_set():
    table = OPENINGS[2:5].assign(operation=["file viewed", "Download", "review"])
    assert lw.read_logs(table).events["operation"].tolist() == ["OPEN", "REVIEW", "OPEN"]
    table = table.assign(operation=["abruf", "abruf", "abgabe"])
    with pytest.raises(SettingError, match="which of 'ABGABE', 'ABRUF' opens a material"):
        lw.read_logs(table)
    assert len(lw.read_logs(table, operations={"abruf": "OPEN"}).openings()) == 2


@pytest.mark.parametrize(
    ("renamed", "key"),
    [
        ({"pageno": "Seite"}, "page"),
        ({"pageno": "x"}, "page"),
        ({"operationname": "Aktion"}, "operation"),
        ({"operationname": "x"}, "operation"),
    ],
)
def test_column_under_unknown_heading_is_not_assumed_absent(renamed, key):
    table = CLASS_LOG.rename(columns=renamed)
    with pytest.raises(SettingError, match=f"no '{key}' column"):
        lw.read_logs(table)
    assert lw.read_logs(table, columns={key: ""}).has_pages == (key != "page")


def test_table_without_pages_is_found_in_directory_and_zip(tmp_path, logs):
    OPENINGS.to_csv(tmp_path / "log.csv", index=False)
    OPENINGS.assign(quote="text").to_csv(tmp_path / "highlights.csv", index=False)
    assert classify_table(tmp_path / "highlights.csv") is None
    pd.testing.assert_frame_equal(lw.read_logs(tmp_path).events, logs.events)
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.write(tmp_path / "log.csv", "logs/log.csv")
    pd.testing.assert_frame_equal(lw.read_logs([tmp_path / "export.zip"]).events, logs.events)


def test_columns_names_the_headings_of_a_table_without_pages(logs):
    table = OPENINGS.set_axis(["Who", "What", "When"], axis="columns")
    columns = {"student": "Who", "material": "What", "time": "When"}
    pd.testing.assert_frame_equal(lw.read_logs(table, columns=columns).events, logs.events)


def test_malformed_row_is_counted_with_its_line(tmp_path):
    (path := tmp_path / "log.csv").write_text(OPENINGS.to_csv(index=False) + "a,b,c,d\n")
    with pytest.warns(InputWarning, match=r"more cells than the header: 1 row .*line 9"):
        logs = lw.read_logs(path)
    assert (logs.quality.kept, logs.quality.rows) == (7, 8)


@pytest.mark.parametrize("first_page", [0, 1])
def test_page_views_are_timed_and_other_materials_are_not(first_page):
    logs = lw.read_logs(BOOK.assign(page=BOOK["page"] - 1 + first_page)).with_pages({"file": 9})
    assert get_rows(logs.reading_time()[["page", "seconds"]]) == [(1, 60), (2, 2), (5, 120)]
    assert get_rows(logs.transitions()[["start", "end"]]) == [(1, 2), (2, 5)]
    assert get_rows(logs.jumps()[["start", "end", "steps", "seconds"]]) == [(1, 5, 2, 120)]
    assert logs.completion()["material"].tolist() == ["book"]
    assert logs.visits()["material"].unique().tolist() == ["book"]
    assert get_rows(logs.materials[["has_pages", "opens"]]) == [(True, 2), (False, 1)]
    assert logs.activity().loc["ann", "READ_TIME"] == 182
    assert logs.until("2024-04-01").reading_time().empty


def test_bookroll_measures_are_unchanged_beside_a_log_without_pages():
    with patch_size_limits():
        mixed = lw.read_logs([CLASS_LOG, create_openings("cy file 04-08 10:00")], lectures=LECTURES)
    alone = lw.read_logs(CLASS_LOG, lectures=LECTURES)
    for measure in "reading_time", "jumps", "transitions":
        pd.testing.assert_frame_equal(getattr(mixed, measure)(), getattr(alone, measure)())
    assert mixed.activity()["READ_TIME"].tolist() == [225, 30, 0]
    assert alone.materials["opens"].tolist() == [3, 1]


def test_adapter_problems_are_counted_and_only_unexpected_ones_warn(read_export):
    with pytest.warns(InputWarning) as caught:
        logs = read_export(
            student=["7", "7", "7", None, None, "7"],
            student_name="Ann Lee",
            material="quiz",
            operation="Quiz attempt started",
            clock="10:00:05",
            event_key=[1, None, 1, None, None, None],
            problem=[None, None, None, "no user", "invalid JSON", None],
        )
    assert "invalid JSON: 1 row left out (export, record 5)" in str(caught[0].message)
    assert len(logs.quality.concerns) == 1
    assert logs.quality.left_out["problem"].tolist() == ["repeated row", "no user", "invalid JSON"]
    assert logs.activity()["Quiz attempt started"].tolist() == [3]
    assert logs.student_names.to_dict() == {"7": "Ann Lee"}
    assert logs.rename_students({"7": "1"}).student_names.empty


def test_export_without_usable_record_gives_empty_logs(read_export):
    with pytest.warns(InputWarning, match="no timestamp: 1 row left out"):
        logs = read_export(clock=["10:00:00"], problem="no timestamp")
    assert repr(logs).startswith("<Logs: 0 events by 0 students")
    assert all(table.empty for table in (logs.activity(), logs.weeks, logs.materials, logs.events))


def test_adapter_pages_ignore_the_conventions_of_another_file(read_export):
    zero_based = create_log(*(f"bob A NEXT {page} 10:0{page}:30" for page in range(4)))
    with pytest.warns(InputWarning, match="pages counted from 0"):
        logs = read_export(
            zero_based, student="ann", material="B", operation="VIEW", page=2, clock=["10:00:05"]
        )
    assert logs.events["page"].tolist() == [2, 1, 2, 3, 4]


@pytest.mark.filterwarnings("ignore:.*unknown page")
def test_adapter_rows_of_bookroll_equal_its_table(read_export):
    table = CLASS_LOG.drop(columns="description")
    logs = read_export(
        student=table["userid"],
        material=table["contentsid"],
        operation=table["operationname"],
        page=table["pageno"].astype(int),
        clock=table["eventtime"].str[-8:],
        is_bookroll=True,
    )
    pd.testing.assert_frame_equal(logs.activity(), lw.read_logs(table).activity())


def test_timed_pages_survive_renaming_and_truncation(read_export):
    logs = read_export(
        student="ann",
        material="video",
        operation=["PLAY", "PAUSE"],
        position=[0.0, 90.0],
        clock=["10:00:00", "10:01:30"],
    )
    assert (logs.has_pages, len(logs.openings())) == (False, 1)
    timed = logs.with_timed_pages({"video": [0, 60]}).rename({"video": "week1"})
    assert get_rows(timed.reading_time()) == [("ann", "week1", 1, 60), ("ann", "week1", 2, 30)]
    assert timed.until("2024-04-08 10:01:10").reading_time().empty


@pytest.mark.parametrize("year", [18, "last", 2018.5, True])
def test_invalid_year_raises_setting_error(year):
    with pytest.raises(SettingError, match="year must be from 2000 to 2099"):
        lw.read_logs(OPENINGS, year=year)
