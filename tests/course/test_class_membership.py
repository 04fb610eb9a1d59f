import pandas as pd
import pytest

import lector_widgets as lw
from tests.course.graded_class import (
    FAILING,
    SCORES_OUT_OF_20,
    STUDENTS,
    create_events,
    create_log,
    write_course,
)

SETTINGS = 'at_risk = "< 10"\nmethod = "binary"\n'
LOG_WITH_TEACHER = pd.concat([create_log(), create_events("Teacher", "week1", 1)])


def test_student_without_events_is_in_every_table_and_tab(tmp_path):
    grades = pd.concat([SCORES_OUT_OF_20, pd.DataFrame({"student": ["s99"], "score": [1]})])
    course = lw.read_course(write_course(tmp_path, SETTINGS, grades=grades))
    assert course.logs.activity().loc["s99"].eq(0).all()
    assert course.preferences().loc["s99"].isna().all()
    assert set(course.risk.table.index[:6]) == {*FAILING, "s99"}
    assert "class: 21 students; 1 of them opened nothing" in repr(course)
    dashboard = course.explore(student="s99")
    for tab in ("reading", "students", "risk", "learner"):
        assert "s99" in dashboard.widget(tab).get_student_ids(), tab


def test_account_is_unlisted_when_not_in_gradebook(tmp_path):
    course = lw.read_course(write_course(tmp_path, SETTINGS, log=LOG_WITH_TEACHER))
    assert sorted(course.risk.table.index) == STUDENTS
    assert list(course.risk.unlisted.index) == ["Teacher"]


def test_excluded_account_is_removed_from_every_table(tmp_path):
    grades = pd.concat([SCORES_OUT_OF_20, pd.DataFrame({"student": ["TEACHER"], "score": [20]})])
    student_ids = ["teacher", "s01"]
    highlights = pd.DataFrame(
        {"student": student_ids, "section": "week1", "quote": "osmosis is on this"}
    )
    quiz = pd.DataFrame({"student": student_ids, "section": "week1", "question": "q", "correct": 1})
    write_course(
        tmp_path, SETTINGS, log=LOG_WITH_TEACHER, grades=grades, highlights=highlights, quiz=quiz
    )
    course = lw.read_course(tmp_path, exclude_students=["teacher"])
    assert course.logs.students == list(course.grades.index) == STUDENTS
    assert course.highlights.students == list(course.quizzes["student"]) == ["s01"]
    assert course.risk.unlisted.empty


def test_roster_defines_class(tmp_path):
    roster = pd.DataFrame({"student": [*map(str.upper, STUDENTS[:-1]), "S98"]})
    write_course(tmp_path, SETTINGS, log=LOG_WITH_TEACHER, participants=roster)
    course = lw.read_course(tmp_path, roster="participants.csv")
    with pytest.warns(lw.InputWarning, match="2 log accounts not in the class list"):
        assert course.logs.students == ["S98", *STUDENTS[:-1]]
    with pytest.warns(lw.InputWarning, match="1 graded student not in the class list"):
        assert sorted(course.risk.table.index) == course.logs.students
    assert sorted(course.risk.unlisted.index) == ["Teacher", "s19"]
    assert "participants.csv" not in repr(course).partition("Skipped")[2]


@pytest.mark.parametrize("unpadded_table", ["log", "grades", "participants"])
def test_roster_matches_ids_that_lost_leading_zeros(tmp_path, unpadded_table):
    tables = {
        "log": create_log(),
        "grades": SCORES_OUT_OF_20,
        "participants": pd.DataFrame({"student": STUDENTS}),
    }
    for name, table in tables.items():
        ids = table["student"].str.removeprefix("s")
        tables[name] = table.assign(student=ids.astype(int) if name == unpadded_table else ids)
    course = lw.read_course(write_course(tmp_path, SETTINGS, **tables), roster="participants.csv")
    assert sorted(map(int, course.logs.students)) == list(range(20))
    assert sorted(map(int, course.grades.index)) == list(range(20))
    assert sorted(map(int, course.risk.table.index[:5])) == list(range(5))


def test_roster_raises_setting_error_when_no_id_matches(tmp_path):
    course = lw.read_course(write_course(tmp_path, SETTINGS), roster=["x1", "x2"])
    with pytest.raises(lw.SettingError) as raised:
        _ = course.logs
    assert raised.value.setting == "roster"


@pytest.mark.parametrize(("until", "cutoff"), [(None, "2025-04-22"), ("2025-04-15", "2025-04-15")])
def test_features_exclude_events_after_course_end(tmp_path, until, cutoff):
    resits = [create_events(student, "week2", 6, "2025-08-20 10:00:07") for student in FAILING]
    write_course(tmp_path / "a", SETTINGS, log=pd.concat([create_log(), *resits]))
    course = lw.read_course(tmp_path / "a", until=until)
    expected = lw.read_course(write_course(tmp_path / "b", SETTINGS))
    pd.testing.assert_frame_equal(course.preferences(), expected.preferences())
    pd.testing.assert_frame_equal(course.risk.table, expected.risk.table)
    assert f"through {cutoff}" in course.risk.verdict
    assert "35 later events left out" in course.risk.verdict
    assert len(course.logs) - len(expected.logs) == (0 if until else 35)


def test_assigned_grades_change_the_class(tmp_path):
    course = lw.read_course(write_course(tmp_path, SETTINGS))
    assert course.logs.students == STUDENTS
    course.grades = pd.Series(15, [*STUDENTS, "s99"])
    assert course.logs.students == [*STUDENTS, "s99"]
