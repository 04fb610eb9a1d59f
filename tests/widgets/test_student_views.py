"""Selections, inactive students and grade scales in the views that list students."""

import pandas as pd
import pytest
import traitlets

import lector_widgets as lw
from tests.course.course_fixtures import ALL_TABLES, write_tables


@pytest.fixture(scope="module")
def events(tmp_path_factory):
    course = lw.read_course(write_tables(tmp_path_factory.mktemp("course"), **ALL_TABLES))
    return lw.engagement(course.logs, lw.extract_topics(course.slides, "binary"))


@pytest.fixture(scope="module")
def simulation():
    return lw.simulate_course(lw.demo_course().slides, 120, effect=4)


@pytest.fixture(scope="module")
def logs(simulation):
    return lw.read_logs(simulation.events)


@pytest.fixture(scope="module")
def assessment(simulation, logs):
    grades = simulation.grades[simulation.grades["userid"] != "sim001"].copy()
    grades.loc[len(grades) + 1] = grades.nsmallest(1, "score").assign(userid="absent").iloc[0]
    return lw.assess_risk(logs, None, grades, repeats=1)


def test_risk_view_marks_unlisted_and_inactive_students(assessment, logs):
    view = lw.RiskView(assessment, student="sim001")
    rows = view._summary["students"]
    assert [row["student"] for row in rows if row["unlisted"]] == ["sim001"]
    inactive_ids = {row["student"] for row in rows if row["inactive"]}
    assert inactive_ids == {row["student"] for row in rows} - set(logs.students)
    assert "absent" in inactive_ids
    assert len(rows) == 121
    assert view._handle_student("sim001")["parts"]
    assert view._handle_student("absent")["parts"]


def test_risk_view_opens_at_the_highest_risk_of_the_group(assessment):
    ids = assessment.table.index
    view = lw.RiskView(assessment, selected=[ids[9], ids[4]])
    assert view.student == ids[4]
    view.selected = [ids[20], ids[10]]
    assert view.student == ids[10]
    with pytest.raises(traitlets.TraitError, match="no student 'zed'"):
        view.selected = ["zed"]


def test_browser_updates_get_no_reply(events, monkeypatch):
    view = lw.LearnerView(events, student="s1", moment=1)
    topic = view._view_model.topic_names[0]
    messages = []
    monkeypatch.setattr(view, "_send", lambda message, buffers=None: messages.append(message))
    edits = {topic: {"interest": 2.0}}
    view.set_state({"_edits_by_index": {str(view._students.index("s1")): edits}})
    assert view.edits == edits
    view.set_state({"selected": ["s2"]})
    view.set_state({"student": "s2", "moment": None})
    assert view.edits == {}
    assert [message for message in messages if message["method"] == "update"] == []
    view.student = "s1"
    assert view.edits == edits


def test_learner_view_lists_students_without_events(events):
    view = lw.LearnerView(events, students=["absent", "s1"], selected=["absent"])
    assert view._students == ["<b>学生</b>", "absent", "s1", "s2"]
    assert view.student == "absent"
    assert view._handle_history(1)["events"] == []
    assert view.suggestions.equals(lw.LearnerView(events, student=None).suggestions)


@pytest.mark.parametrize(
    ("column", "values", "labels", "bar_lengths"),
    [
        ("grade", ["合格", "不合格"], ["Pass", "Fail"], [1, 1 / 6]),
        ("grade", ["Distinction", "Merit"], ["Distinction", "Merit"], [1, 0.5]),
        ("score", [16, 8], ["16", "8"], [1, 0.5]),
        ("score", [3, -1], ["3", "-1"], [1, 0]),
    ],
)
def test_reading_view_shows_grades_on_any_scale(column, values, labels, bar_lengths):
    logs = lw.read_logs(ALL_TABLES["log"]).with_students(["absent"])
    view = lw.ReadingView(logs, grades=pd.DataFrame({"userid": ["ABSENT", "s2"], column: values}))
    rows = [view._students.index(student) for student in ("absent", "s2", "s1")]
    assert [view._grades["labels"][row] for row in rows] == [*labels, None]
    assert [view._grades["bar_lengths"][row] for row in rows] == pytest.approx([*bar_lengths, None])
