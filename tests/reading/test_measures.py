"""The measures and selections of `Logs`."""

import math

import numpy as np
import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets.reading.view_arrays import aggregate_by_slide
from tests.reading.log_fixtures import CLASS_LOG, DAY, LECTURES, create_log, get_rows


@pytest.fixture(scope="module")
def logs():
    return lw.read_logs(CLASS_LOG.assign(devicecode="PC"), lectures=LECTURES)


def test_gap_is_attributed_to_displayed_page(logs):
    assert get_rows(logs.reading_time()) == [
        ("ann", "A", 1, 90),
        ("ann", "A", 2, 30),
        ("ann", "A", 5, 100),
        ("ann", "B", 1, 5),
        ("bob", "A", 1, 30),
    ]


def test_activity_counts_operations_time_and_devices(logs):
    ann = logs.activity().loc["ann"]
    assert ann[ann > 0].to_dict() == {
        **{"OPEN": 3, "CLOSE": 1, "NEXT": 1, "PREV": 1, "PAGE_JUMP": 1, "ADD_MARKER": 1},
        **{"READ_TIME": 225, "TIME_OUT": 1, "DEVICE_PC": 8},
    }
    assert lw.read_logs(CLASS_LOG, timeout=math.inf).activity()["READ_TIME"]["ann"] == 225 + 1635
    assert lw.read_logs(CLASS_LOG, timeout=90).activity()["READ_TIME"]["ann"] == 125


@pytest.mark.parametrize(
    ("selectors", "seconds"),
    [
        ({"period": "in"}, [165, 0]),
        ({"period": "before"}, [60, 20]),
        ({"period": "out", "lectures": 1}, [60, 10]),
        ({"lectures": ["2"]}, [0, 20]),
        ({"lectures": []}, [0, 0]),
        ({"materials": "B"}, [5, 0]),
        ({"students": "bob"}, [30]),
    ],
)
def test_selection_splits_time_and_keeps_students_and_columns(logs, selectors, seconds):
    activity = logs.activity(**selectors)
    assert activity["READ_TIME"].tolist() == seconds
    assert activity.dtypes.equals(logs.activity().dtypes)


def test_selections_intersect(logs):
    assert logs.select(period="out").activity(period="in")["READ_TIME"].sum() == 0
    assert get_rows(logs.select(students="bob").events[["lecture", "period"]]) == [
        ("1", "after"),
        ("2", "before"),
    ]


def test_until_drops_gap_that_ends_after_cutoff(logs):
    assert logs.until(f"{DAY} 10:02").activity()["READ_TIME"].tolist() == [120, 0]
    assert logs.until(1).activity()["READ_TIME"].tolist() == [225, 0]
    assert logs.until("2020-01-01").activity().columns.equals(logs.activity().columns)


def test_completion_uses_stated_page_count_or_highest_page(logs):
    assert get_rows(logs.completion(materials="A")) == [
        ("ann", "A", 4, 5, 0.8),
        ("bob", "A", 1, 5, 0.2),
    ]
    assert logs.completion(60, materials="A")["pages_read"].tolist() == [2, 0]
    shortened = logs.with_pages({"A": 4, "unopened": 2})
    assert shortened.completion(students="ann")["completion"].tolist() == [0.75, 1, 0]
    assert get_rows(shortened.quality.table[["problem", "rows"]])[-1] == ("page past the end", 2)


def test_next_on_last_page_does_not_advance():
    events = create_log("a A NEXT 2 10:00:00", "a A NEXT 3 10:00:01", "a A CLOSE 3 10:00:09")
    assert get_rows(lw.read_logs(events).reading_time()) == [("a", "A", 3, 9)]
    logs = lw.read_logs(create_log("a A NEXT 3 10:00:01", "a B OPEN 1 10:00:09"))
    assert get_rows(logs.reading_time()) == [("a", "A", 4, 8)]
    assert get_rows(logs.with_pages({"A": 3}).reading_time()) == [("a", "A", 3, 8)]


def test_jump_without_destination_uses_page_of_next_event():
    jumps = create_log("a A JUMP 2 10:00:00", "a A JUMP 7 10:00:04", "a A OPEN 1 10:00:09")
    with pytest.warns(lw.InputWarning, match="5 s are in READ_TIME but on no page"):
        assert get_rows(lw.read_logs(jumps).reading_time()) == [("a", "A", 7, 4)]


def test_transitions_count_page_moves(logs):
    assert get_rows(logs.transitions()[["start", "end", "count"]]) == [
        (1, 2, 1),
        (2, 5, 1),
        (5, 4, 1),
    ]


def test_page_by_minute_returns_longest_displayed_page(logs):
    assert get_rows(logs.page_by_minute(1)) == [
        ("ann", minute, "A", page) for minute, page in enumerate([2, 5, 5])
    ]
    interval = {"start": f"{DAY} 11:59", "end": pd.Timestamp(f"{DAY} 12:05")}
    assert logs.page_by_minute(**interval)["minute"].tolist() == [0, 1]
    assert logs.page_by_minute(**interval, lectures=2)["minute"].tolist() == [1]


def test_marks_exclude_deleted_markers_and_memos():
    edits = create_log(
        "a A DELETE_MARKER 1 10:00:01",
        "a A MARKER 1 10:00:02",
        "a A ADD_MEMO 1 10:00:03",
        "a A MARKER 1 10:00:04",
        "a A ADD_MEMO 2 10:00:05",
        "a A DEL_MARKER 1 11:30:00",
        "a A DELETE_MEMO 2 11:30:01",
    )
    logs = lw.read_logs(edits.assign(memotext="secret"), lectures=LECTURES)
    assert get_rows(logs.marks()) == get_rows(logs.marks(period="in")) == [("a", "A", 1, 1, 1)]
    assert get_rows(logs.until(1).marks()) == [("a", "A", 1, 2, 1), ("a", "A", 2, 0, 1)]
    assert "secret" not in logs.events.to_csv()


def test_rename_merges_materials_and_updates_selection(logs):
    assert get_rows(logs.rename({"B": "A"}).reading_time())[0] == ("ann", "A", 1, 95)
    renamed = logs.select(materials="B").with_pages({"B": 9}).rename({"A": "B", "B": "A"})
    assert get_rows(renamed.materials[["material", "pages", "events"]]) == [("A", 9, 1)]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda logs: logs.select(students="cy"), "no student 'cy'. Choose from 'ann', 'bob'"),
        (lambda logs: logs.rename({"C": "A"}), "no material 'C'"),
        (lambda logs: logs.until(3), "no lecture 3"),
        (lambda logs: logs.until("2024-13-01"), "is not a time"),
        (lambda logs: logs.activity(period="during"), "must be 'before'"),
        (lambda logs: logs.page_by_minute(), "takes a lecture"),
        (lambda logs: logs.with_pages({"A": 0}), "whole number from 1"),
        (lambda logs: lw.read_logs(CLASS_LOG).select(period="in"), "need the times of class"),
        (lambda logs: lw.chart(logs, kind="pie"), "must be one of 'time'"),
    ],
)
def test_invalid_argument_raises_input_error(logs, call, message):
    with pytest.raises(lw.InputError, match=message):
        call(logs)


@pytest.mark.parametrize("kind", ["time", "activity", "transitions", "completion"])
def test_chart_renders_without_student_ids(logs, kind):
    spec = str(lw.chart(logs, kind=kind, lectures=1)._repr_mimebundle_()[0])
    assert "datasets" in spec
    assert "'ann'" not in spec


def test_html_repr_escapes_markup():
    logs = lw.read_logs(create_log("a <b> <i> 1 10:00:01"))
    assert "&lt;b&gt;" in logs._repr_html_()
    assert "&lt;I&gt;" in logs.quality._repr_html_()


def test_real_log_has_expected_totals(real_data):
    logs = lw.read_logs(real_data / "logs" / "icce2018" / "clickstream.csv")
    assert logs.activity()[["READ_TIME", "TIME_OUT"]].sum().tolist() == [217_599, 117]
    assert logs.reading_time()["seconds"].sum() == 217_599
    assert get_rows(logs.quality.table[["problem", "rows"]]) == [("repeated row", 1177)]
    assert logs.materials["highest_page"].tolist() == [102, 86, 79]
    assert len(logs.students) == 53


def test_page_without_measured_time_counts_as_read(logs):
    # A timeout follows ann's page 4.
    assert get_rows(logs.pages_read(students="ann", materials="A")[["page", "seconds"]]) == [
        (1, 90),
        (2, 30),
        (4, 0),
        (5, 100),
    ]
    slides = pd.MultiIndex.from_product([["A"], range(1, 6)])
    assert aggregate_by_slide(logs, slides)["readers"].tolist() == [2, 1, 0, 1, 1]


def test_reading_view_counts_the_pages_of_completion(real_data):
    logs = lw.read_logs(real_data / "logs" / "icce2018" / "clickstream.csv")
    view = lw.ReadingView(logs)
    for material, expected in logs.completion().groupby("material"):
        response = view._handle_pages(material)
        students = np.frombuffer(response["cells"], np.uint32) // len(response["pages"])
        assert np.bincount(students, minlength=53).tolist() == expected["pages_read"].tolist()
        assert {response["page_count"]} == set(expected["pages"])
