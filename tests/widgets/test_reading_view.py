import numpy as np
import pandas as pd
import pytest
from traitlets import TraitError

import lector_widgets as lw
from lector_widgets.reading import view_arrays
from lector_widgets.reading.view_arrays import (
    INACTIVE_PAGE,
    OTHER_MATERIAL_PAGE,
    compute_page_times,
    detect_busy_periods,
)
from tests.course.course_fixtures import EVENTS, GRADES, LECTURES
from tests.reading.opening_fixtures import OPENINGS
from tests.reports.report_fixtures import DecodedReport


@pytest.fixture(scope="module")
def logs():
    return lw.read_logs(EVENTS, lectures=LECTURES)


def create_visits(*rows):
    """Return the events for rows of (student, material, page, open time, close time)."""
    events = [
        (student, material, operation, page, f"2024-04-08 {time}:00")
        for student, material, page, *times in rows
        for operation, time in zip(("OPEN", "CLOSE"), times, strict=True)
    ]
    return pd.DataFrame(events, columns=EVENTS.columns)


def test_pages_response_has_seconds_by_period(logs, recursion_slides):
    view = lw.ReadingView(logs, recursion_slides, grades=GRADES)
    assert view._students == ["<b>学生</b>", "s1", "s2"]
    assert view._grades == {"labels": [None, "80", "40"], "bar_lengths": [None, 1, 0.5]}
    response = view._handle_pages("week1")
    assert response["pages"][1] == {"material": "week1", "page": 2, "title": "Base case"}
    seconds = np.zeros((4, 3, 5))
    seconds.flat[np.frombuffer(response["cells"], "u4")] = np.frombuffer(response["seconds"], "f4")
    assert seconds[:, 1, 0].tolist() == [90, 30, 60, 0]
    assert seconds[:, 2, 2].tolist() == [180, 0, 120, 60]
    assert seconds[0].sum() == seconds[1:].sum() == 450


def test_minutes_response_has_page_by_minute_and_student(logs):
    response = lw.ReadingView(logs)._handle_minutes("1")
    assert response["clock"] == ["10:00", "10:01", "10:02", "10:03"]
    pages = [(page["material"], page["page"]) for page in response["pages"]]
    assert pages == [("week2", 1), ("week1", 1), ("week1", 2), ("week1", 3)]
    page_indexes = np.frombuffer(response["page_indexes"], "i4").reshape(4, 3).T.tolist()
    assert page_indexes == [
        [0, INACTIVE_PAGE, INACTIVE_PAGE, INACTIVE_PAGE],
        [1, 2, 2, INACTIVE_PAGE],
        [INACTIVE_PAGE, 2, 3, 3],
    ]


@pytest.mark.filterwarnings("ignore:.*times without seconds")
def test_minutes_response_groups_rarely_opened_material_as_other():
    rows = [
        (f"s{index:02}", "main" if index else "other", 1, "10:00", "10:01") for index in range(30)
    ]
    response = lw.ReadingView(
        lw.read_logs(create_visits(*rows), lectures=LECTURES)
    )._handle_minutes("1")
    assert np.frombuffer(response["page_indexes"], "i4")[:3].tolist() == [OTHER_MATERIAL_PAGE, 0, 0]


def test_minutes_response_has_no_pages_when_lecture_is_empty(logs):
    assert lw.ReadingView(logs.select(period="before"))._handle_minutes("1")["pages"] == []


def test_page_times_omit_unvisited_pages_beyond_material_length():
    logs = lw.read_logs(
        create_visits(*(("s", "m", page, "10:00", "10:01") for page in (2, 900, 901)))
    )
    assert compute_page_times(logs, "m", pd.Index(["s"]), 3).pages == [1, 2, 3, 900, 901]


def test_busy_periods_are_detected_without_lecture_times():
    intervals = [("10:02", "10:17"), ("14:00", "14:00")]
    rows = [(student, "m", 1, *times) for student in "abc" for times in intervals]
    periods = detect_busy_periods(
        lw.read_logs(create_visits(*rows, ("a", "m", 1, "20:00", "20:10")))
    )
    assert periods["start"].dt.strftime("%H:%M").tolist() == ["10:00", "14:00"]
    assert periods["end"].dt.strftime("%H:%M").tolist() == ["10:20", "14:05"]


def test_lectures_keep_their_time_zone():
    view = lw.ReadingView(lw.read_logs(EVENTS, lectures=LECTURES, timezone="Asia/Tokyo"))
    assert view._handle_minutes("1")["clock"][0] == "10:00"
    assert len(view._handle_minutes("1")["pages"]) == 4


@pytest.mark.parametrize(
    ("traits", "message"),
    [
        ({"student": "s9"}, "no student 's9'"),
        ({"material": "week9"}, "no material 'week9'"),
        ({"lecture": 9}, "no lecture '9'"),
        ({"order": "grade"}, "no grades to sort by"),
        ({"period": "in"}, "need lecture times"),
    ],
)
def test_trait_raises_when_its_data_is_missing(traits, message):
    with pytest.raises(TraitError, match=message):
        lw.ReadingView(lw.read_logs(EVENTS), **traits)


def test_grades_accept_letters_and_reject_unknown_ids(logs):
    letter_grades = pd.DataFrame({"userid": ["s1", "s2"], "grade": ["A", "D"]})
    assert lw.ReadingView(logs, grades=letter_grades)._grades["bar_lengths"] == [None, 1, 0.5]
    with pytest.raises(lw.InputError, match="No graded student is in the logs"):
        lw.ReadingView(logs, grades=GRADES.assign(userid=["x", "y"]))


def test_explorer_reading_response_has_four_metrics_per_slide(logs, recursion_slides):
    response = lw.SlideExplorer(
        lw.extract_topics(recursion_slides, "binary"), logs=logs
    )._handle_reading()
    assert np.frombuffer(response["metrics"], "f4").reshape(4, 7).tolist() == [
        [90, 180, 180, 0, 0, 60, 0],
        [1, 2, 1, 0, 0, 1, 0],
        [0, 1, 0, 0, 0, 0, 0],
        [0, 1, 0, 0, 0, 0, 0],
    ]
    assert (response["students"], response["logged"]) == (3, ["week1", "week2"])


def test_explorer_reading_request_raises_when_logs_match_no_deck(logs, recursion_slides):
    hashed_logs = logs.rename({"week1": "9f61", "week2": "03af"})
    explorer = lw.SlideExplorer(lw.extract_topics(recursion_slides, "binary"), logs=hashed_logs)
    with pytest.raises(lw.InputError, match=r"match no deck.*'03af', '9f61'.*materials setting"):
        explorer._handle_reading()


def to_dense(response, *shape):
    counts = np.zeros(shape)
    counts.flat[np.frombuffer(response["cells"], "u4")] = np.frombuffer(response["counts"], "f4")
    return counts.tolist()


def test_view_without_pages_shows_materials_and_weeks():
    view = lw.ReadingView(lw.read_logs(OPENINGS))
    assert (view.view, view.material, view._paged_materials) == ("materials", "", [])
    response = view._handle_materials()
    assert (response["materials"], response["omitted_count"]) == (["A", "B", "C"], 0)
    assert to_dense(response, 3, 3) == [[3, 1, 0], [1, 1, 0], [0, 0, 1]]
    response = view._handle_weeks()
    assert response["starts"] == ["2024-04-08", "2024-04-15", "2024-04-22"]
    assert to_dense(response, 3, 3) == [[3, 1, 0], [1, 0, 1], [0, 0, 1]]
    for view.view in "materials", "weeks", "pages", "lecture":
        assert view.render_preview().width == 640


def test_weeks_response_has_week_zero_and_periods():
    lectures = pd.DataFrame(
        {"lecture": [1], "start": "2024-04-16 12:00", "end": "2024-04-16 13:00"}
    )
    response = lw.ReadingView(lw.read_logs(OPENINGS, lectures=lectures))._handle_weeks()
    assert response["weeks"] == [0, 1, 2]
    first_student = [period[0] for period in to_dense(response, 4, 3, 3)]
    assert first_student == [[3, 1, 0], [3, 0, 0], [0, 1, 0], [0, 0, 0]]


def test_materials_response_counts_omitted_materials(monkeypatch):
    monkeypatch.setattr(view_arrays, "_MAX_MATERIAL_COLUMNS", 2)
    response = lw.ReadingView(lw.read_logs(OPENINGS))._handle_materials()
    assert (response["materials"], response["omitted_count"]) == (["A", "B"], 1)


def test_mixed_log_offers_pages_only_for_paged_materials():
    view = lw.ReadingView(lw.read_logs([EVENTS, OPENINGS]))
    assert (view.view, view._paged_materials) == ("materials", ["week1", "week2"])
    with pytest.raises(TraitError, match="no material 'A'"):
        view.material = "A"


def test_report_without_pages_has_counts_and_no_identifiers(tmp_path):
    table = OPENINGS.replace({"ann": "s20240017", "C": "feedback-s20240017"})
    report = DecodedReport(lw.ReadingView(lw.read_logs(table)).save_html(tmp_path / "report.html"))
    assert report.get_state()["view"] == "materials"
    assert len(report.get_response("materials")["materials"]) == 3
    assert report.get_response("weeks")["weeks"] == [1, 2, 3]
    assert not report.contains("s20240017")
