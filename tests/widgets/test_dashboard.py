import numpy as np
import pandas as pd
import pytest
import traitlets

import lector_widgets as lw
from tests.course.course_fixtures import ALL_TABLES, EVENTS, GRADES, SLIDES, write_tables
from tests.widgets.widget_requests import get_request_error, send_request


def create_course(directory, **tables):
    course = lw.read_course(write_tables(directory, **tables))
    if "slides" in tables:
        course.topics = lw.extract_topics(course.slides, "binary")
    return course


@pytest.fixture
def small_course(tmp_path):
    return create_course(tmp_path, **ALL_TABLES)


@pytest.fixture(scope="module")
def demo_dashboard():
    course = lw.demo_course(students=40)
    course.topics = lw.extract_topics(course.slides, "structure")
    return course.explore()


def test_dashboard_computes_nothing_until_tab_is_opened():
    course = lw.demo_course()
    dashboard = course.explore()
    assert len(dashboard.tabs) == 7
    assert dashboard._is_simulated
    assert not any(map(course.is_cached, ["slides", "topics", "logs", "simulation"]))


def test_preview_request_returns_slide_without_loading_decks():
    course = lw.demo_course()
    preview = send_request(course.explore(), "preview")
    assert not course.is_cached("slides")
    assert preview["image"] == course.slides.picture("01-describing-data", 1).data


def test_preview_request_returns_selected_slide():
    course = lw.demo_course()
    preview = send_request(course.explore(material="02-probability", page=6), "preview")
    assert preview["image"] == course.slides.picture("02-probability", 6).data
    assert not course.is_cached("topics")


def test_preview_request_records_deck_warnings_as_notes(tmp_path):
    (tmp_path / "week1.md").write_text("# Loops\n\nA loop repeats.\n\n---\n\n# Lists\n")
    (tmp_path / "week2.pptx").write_bytes(b"not a deck")
    course = lw.read_course(tmp_path)
    dashboard = course.explore()
    assert b"Loops" in send_request(dashboard, "preview")["image"]
    course.topics = lw.extract_topics(course.slides, "binary")
    assert "week2.pptx" in send_request(dashboard, "open", "slides")["notes"][0]


def test_open_request_returns_cached_widget_of_each_tab(demo_dashboard):
    for name in demo_dashboard.tabs:
        assert (
            send_request(demo_dashboard, "open", name)["reference"]
            == f"anywidget:{demo_dashboard.widget(name).model_id}"
        )
    assert demo_dashboard._progress_message == ""
    assert "Grades helped to draw this map" in demo_dashboard.notes["students"][-1]


def test_color_request_adds_topic_column_to_latent_space(demo_dashboard):
    space, topics = demo_dashboard.widget("students"), demo_dashboard.course.topics
    topic = next(name for name in topics.names if f"#{name}" not in dict(space._columns))
    send_request(demo_dashboard, "add_topic_column", topic)
    space.colour = f"#{topic}"
    values = np.frombuffer(send_request(space, "column", space.colour)["values"], "<f4")
    expected = demo_dashboard.course.preferences(n=[topic])[topic].loc[space._students]
    np.testing.assert_allclose(values, expected, rtol=1e-6)


def test_readers_response_has_row_per_student_and_slide(small_course):
    explorer = small_course.explore().widget("slides")
    rows = np.frombuffer(send_request(explorer, "student_metrics")["rows"], np.float32).reshape(
        -1, 6
    )
    second_slide = {explorer._students[int(row[0])]: [*row[2:]] for row in rows if row[1] == 1}
    assert second_slide == {"s1": [120, 1, 1, 0], "s2": [60, 1, 0, 1]}


@pytest.mark.parametrize(
    ("tables", "tabs"),
    [
        ({"slides": SLIDES}, ["slides"]),
        ({"log": EVENTS}, ["reading", "students", "jumps"]),
        ({"log": EVENTS, "scores": GRADES}, ["reading", "students", "risk", "jumps"]),
    ],
)
def test_tabs_depend_on_available_files(tmp_path, tables, tabs):
    dashboard = create_course(tmp_path, **tables).explore()
    assert (dashboard.tabs, dashboard.tab, dashboard._is_simulated) == (tabs, tabs[0], False)
    assert "This view needs" in send_request(dashboard, "open", "learner")["missing"]
    with pytest.raises(lw.InputError, match="This view needs"):
        dashboard.widget("learner")
    with pytest.raises(lw.InputError, match="no tab 'grades'"):
        dashboard.widget("grades")


def test_failed_tab_returns_error_and_other_tabs_open(small_course):
    dashboard = small_course.explore()
    assert "needs 5 students" in get_request_error(dashboard, "open", "students")
    assert send_request(dashboard, "open", "reading")["notes"] == []


def test_reading_tab_omits_grades_when_no_id_matches(tmp_path):
    dashboard = create_course(
        tmp_path, log=EVENTS, scores=GRADES.assign(userid=["x", "y"])
    ).explore()
    assert dashboard.widget("reading")._grades is None
    assert dashboard.notes["reading"][0].startswith("Grades are not shown. No graded student")


def test_students_and_risk_tabs_open_when_logs_match_no_deck(real_data, small_course):
    real_course = lw.read_course(real_data / "logs" / "icce2018")
    small_course.logs, small_course.grades = real_course.logs, real_course.grades
    dashboard = small_course.explore()
    assert len(dashboard.widget("students")._students) == len(real_course.logs.students)
    assert not dashboard.widget("risk").assessment.has_plans
    assert dashboard.notes["risk"][0].startswith("Risk rests on activity alone.")


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("selection", ["s1", "s9"], "no student 's9'"),
        ("selection", "s1", "a list of student ids"),
        ("student", "s9", "no student 's9'"),
        ("topic", "zebra", "zebra"),
        ("material", "week9", "no material 'week9'"),
        ("page", 99, "no page 99"),
    ],
)
def test_invalid_trait_value_raises(small_course, name, value, message):
    with pytest.raises(traitlets.TraitError, match=message):
        setattr(small_course.explore(), name, value)


def test_selection_accepts_pandas_index(small_course):
    assert small_course.explore(selection=pd.Index(["s2", "s1", "s2"])).selection == ["s2", "s1"]


def test_change_in_tab_widget_does_not_notify_dashboard(small_course):
    dashboard = small_course.explore(page=2)
    jump_map, changes = dashboard.widget("jumps"), []
    dashboard.observe(changes.append)
    jump_map.page = 3
    assert (changes, dashboard.page) == ([], 2)


def test_explore_rejects_unknown_option(small_course):
    with pytest.raises(TypeError, match="no option 'balance'"):
        small_course.explore(balance=0.2)
