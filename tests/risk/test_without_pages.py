import numpy as np
import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets.risk.material_plans import MaterialPlanner
from lector_widgets.risk.preferences import WEEKS_NOTE
from lector_widgets.students import cut_at_course_end
from tests.reading.moodle_fixtures import make_course_view, make_file_view, make_row, write_rows
from tests.reports.report_fixtures import DecodedReport
from tests.risk.opening_fixtures import (
    extract_fruit_topics,
    read_mixed_logs,
    read_openings,
    simulate_openings,
)

pytestmark = pytest.mark.filterwarnings("ignore:.*Left out of the topics")

NAMES = ["apple", "banana", "grape", "melon"]
ROWS = [("ann", "A", 0.5), ("ann", "A", 0.5), ("ann", "A", 0.6), ("ann", "A", 1.5)]
ROWS += [("ann", "A", 7.5), ("ann", "B", 8.5), ("bob", "B", 0.5), ("bob", "Quiz", 8.5)]


@pytest.fixture(scope="module")
def fruit_topics():
    return extract_fruit_topics()


@pytest.fixture(scope="module")
def opening_class():
    rows, scores = simulate_openings()
    return read_openings(rows), pd.concat([scores, pd.Series({"absent": 10})])


@pytest.fixture(scope="module")
def opening_assessment(opening_class, fruit_topics):
    return lw.assess_risk(opening_class[0], fruit_topics, opening_class[1], repeats=2)


def test_preferences_weight_each_deck_by_opening_days(fruit_topics):
    with pytest.warns(lw.InputWarning, match="1 opening of 1 material with no deck, 'Quiz'"):
        preferences = lw.topic_preferences(read_openings(ROWS), fruit_topics, NAMES)
    assert list(preferences.loc["ann"]) == pytest.approx([3 / 8, 3 / 4, 1 / 8, 1 / 8])
    assert list(preferences.loc["bob"]) == [0, 0, 0.5, 0.5]
    assert "No reading time is used" in preferences.attrs["notes"][0]


def test_preferences_by_lecture_use_calendar_weeks(fruit_topics):
    preferences = lw.topic_preferences(read_openings(ROWS), fruit_topics, NAMES, by="lecture")
    assert preferences.xs("ann", level="student")["banana"].to_dict() == {"1": 1, "2": 0.5}
    assert preferences.loc["2", "bob"].isna().all()
    assert WEEKS_NOTE in preferences.attrs["notes"]
    assert "Topic preferences by week" in lw.chart(preferences).altair.to_json()


def test_week_without_events_has_missing_preferences(fruit_topics):
    logs = read_openings([("ann", "A", 0.5), ("ann", "B", 14.5)])
    assert lw.topic_preferences(logs, fruit_topics, NAMES, lecture=2).isna().all(axis=None)


def test_mixed_preferences_divide_opening_days_by_reading_time(tmp_path, fruit_topics):
    preferences = lw.topic_preferences(read_mixed_logs(tmp_path), fruit_topics, NAMES)
    assert list(preferences.loc["11"]) == pytest.approx([1 / 3, 2 / 3, 1 / 12, 3 / 12])
    assert list(preferences.loc["12"]) == [0.5, 1, 0, 0]
    assert "only some decks" in preferences.attrs["notes"][0]


def test_preferences_raise_when_no_opened_material_has_a_deck(fruit_topics):
    with pytest.raises(lw.SettingError, match="logs name 'Quiz', and the decks are 'A'"):
        lw.topic_preferences(read_openings(ROWS[-1:]), fruit_topics)


def test_material_plan_puts_unopened_materials_first(fruit_topics):
    days = pd.DataFrame(
        {"A": [1, 2, 3, 4], "B": [0, 1, 1, 0], "C": [0, 0, 0, 5], "42": [0, 1, 1, 1]},
        ["ann", "p", "q", "r"],
    )
    planner = MaterialPlanner(days, pd.Series({"42": "Lab"}), days.index[1:], fruit_topics)
    plan = planner.create_plan(
        "ann", pd.Series({"melon": 0.3, "apple": 0.1}).rename(fruit_topics.name)
    )
    assert plan[["material", "title", "days", "typical_days"]].to_numpy().tolist() == [
        ["B", "Melons", 0, 1],
        ["42", "Lab", 0, 1],
        ["A", "Apples", 1, 3],
    ]
    assert plan["why"][0].endswith("2 of 3 students have.")
    assert plan["why"][2].startswith("Opened it on 1 day.")


def test_assessment_plans_match_the_log_and_have_no_reading_time(opening_class, opening_assessment):
    openings = opening_class[0].openings()
    assert opening_assessment.evidence.auc.mean > 0.9
    assert any("by material" in note for note in opening_assessment.notes)
    for student in opening_assessment.table.index[:15]:
        plan = opening_assessment.plan(student)
        assert len(plan)
        assert plan[["seconds", "typical_seconds"]].isna().all(axis=None)
        for step in plan.itertuples():
            times = openings.query("student == @student and material == @step.material")["time"]
            assert step.days == times.dt.date.nunique() < step.typical_days


def test_student_with_no_events_is_latest_and_longest_idle(opening_assessment):
    activity = opening_assessment._cohort.features["activity"]
    columns = ["Days idle", "Mean days to open", "Days to open: A"]
    assert (activity.loc["absent", columns] == activity[columns].max()).all()
    assert opening_assessment.table.loc["absent", "risk"] > 0.5


def test_assessment_applies_to_another_class(opening_assessment):
    rows, scores = simulate_openings(seed=1)
    applied = opening_assessment.apply(read_openings(rows))
    student = applied.table.index[0]
    assert scores[student] == 30
    assert len(applied.plan(student))


def test_plan_has_slides_of_paged_decks_and_other_materials(tmp_path, fruit_topics):
    rows, scores = [], {}
    for index in range(30):
        student, is_failing = (100 + index, f"Name {index}"), index % 3 == 0
        scores[str(student[0])] = 30 if is_failing else 80
        if not is_failing:
            rows.append(make_file_view("2024-04-08 09:00", *student))
        for chapter in (1, 2)[: 2 - is_failing]:
            predicate = (
                f"viewed the chapter with id '{chapter}' for the book with course module id '9'"
            )
            rows.append(make_row(f"2024-04-09 10:0{chapter}", *student, "Book: B", predicate))
        rows.append(make_course_view("2024-04-09 10:05", *student))
    write_rows(tmp_path / "log.csv", rows)
    logs = lw.read_logs(tmp_path / "log.csv")
    logs = logs.rename({logs.materials.query("has_pages")["material"].item(): "B"})
    view = lw.RiskView(lw.assess_risk(logs, fruit_topics, scores, repeats=2))
    plan = view.assessment.plan("100")[["title", "typical_seconds", "typical_days"]].fillna(-1)
    assert plan.to_numpy().tolist() == [["Melons", 180, -1], ["File: Lecture 1", -1, 1]]
    assert view._student_names["100"] == "Name 0"
    assert [step["page"] for step in view._handle_student("100")["plan"]] == [2, None]


def test_explanation_marks_an_unopened_material(opening_assessment):
    days = opening_assessment._cohort.opening_days
    student = days.index[(days["A"] == 0) & (days["B"] > 0)][0]
    standings = opening_assessment.explain(student).set_index("feature")["standing"]
    assert standings["Days to open: A"] == "not opened"
    assert standings["Days to open: B"] != "not opened"


def test_plans_need_no_decks_and_reports_omit_personal_materials(tmp_path):
    rows, scores = simulate_openings()
    rows = [(s, "learner001x essay" if m == "A" else m, day) for s, m, day in rows]
    assessment = lw.assess_risk(read_openings(rows), None, scores, repeats=2)
    plans = pd.concat(map(assessment.plan, assessment.table.index))
    assert set(plans["title"]) == {"learner001x essay", "B", "C", "Worksheet"}
    report = DecodedReport(lw.RiskView(assessment).save_html(tmp_path / "report.html"))
    assert report.contains("Has not opened it.")
    assert not report.contains("learner001x")


def test_weekly_comparison_and_separability_use_openings(opening_class, fruit_topics):
    logs, scores = opening_class
    comparison = lw.compare_features(logs, fruit_topics, scores, by="week", repeats=2)
    assert list(comparison.table["lecture"].unique()) == ["1", "2", "3", "4"]
    assert comparison.table["auc"].notna().all()
    assert WEEKS_NOTE in comparison.notes
    with pytest.warns(lw.InputWarning, match="read nothing"):
        table = lw.separability_table(logs, fruit_topics, scores, [("< 60", ">= 60")], until=2)
    assert table[["lecture", "period"]].to_numpy().tolist() == [[w, "whole week"] for w in "12"]
    assert "time_ratio" not in table
    assert (table["opening_ratio"] > 0.3).all()
    assert "Week 2" in lw.chart(table).altair.to_json()
    assert '"title": "Week"' in lw.chart(comparison).altair.to_json()


def test_navigation_raises_without_pages(opening_class):
    for analyze in (
        lw.student_types,
        lw.JumpMap,
        lambda logs: lw.PageRecommender().fit(logs.jumps()),
    ):
        with pytest.raises(lw.InputError, match="needs pages"):
            analyze(opening_class[0])


def test_jump_map_lists_only_materials_with_pages(tmp_path, fruit_topics):
    jump_map = lw.JumpMap(read_mixed_logs(tmp_path), fruit_topics.slides)
    assert [material for material, _ in jump_map._materials] == ["B", "C"]


def test_map_embeds_activity_without_pages(opening_class):
    features, scores = opening_class[0].activity(), opening_class[1]
    with pytest.warns(lw.InputWarning, match="read nothing"):
        vae = lw.BetaVAE(max_steps=20, random_state=0).fit(features, scores)
    assert np.isfinite(vae.transform(features)).all()
    assert "Days idle" in lw.LatentSpace(vae, features).selected


@pytest.fixture(scope="module")
def dublin_course(real_data):
    directory = real_data / "lms" / "moodle-tudublin"
    grades = lw.read_grades(directory / "grades.csv", grade_column="Overall")
    return lw.read_logs(directory / "activity.csv", year=2018), grades


def test_real_course_ends_before_its_resits(dublin_course):
    course_end = cut_at_course_end(dublin_course[0])
    assert course_end.time == pd.Timestamp("2018-05-19")  # the exam week ends on 11 May
    assert len(course_end.logs) == 19_296 - 685


def test_real_course_is_predicted_from_the_second_week(dublin_course):
    logs, grades = dublin_course
    table = lw.compare_features(
        logs, None, grades, by="week", at_risk="< 40", until=6, repeats=5
    ).table.set_index("lecture")
    expected = {"2": 0.78, "3": 0.75, "4": 0.77, "6": 0.80}
    assert table["auc"][list(expected)].to_dict() == pytest.approx(expected, abs=0.04)
    assert (table["p_value"][list(expected)] <= 0.05).all()
