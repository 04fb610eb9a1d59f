import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets.errors import SettingError
from lector_widgets.students import Outcomes, build_class_list
from lector_widgets.students.matching import compute_percentiles_among, map_student_ids
from tests.risk.class_fixtures import create_logs, simulate_class

READERS = [f"u{index:02}" for index in range(20)]
SCORES = pd.Series([40] * 5 + [80] * 15 + [5, 12], [*READERS, "u90", "u91"])


def make_logs(*extra_accounts):
    rows = [
        (student, "m", 1, "2025-04-08", 10 + 20 * index) for index, student in enumerate(READERS)
    ]
    return create_logs(rows + [(account, "m", 1, "2025-04-08", 1) for account in extra_accounts])


def run_assessment(logs, grades=SCORES, **options):
    return lw.assess_risk(logs, None, grades, repeats=2, **options)


def test_inactive_students_are_trained_on_and_listed():
    result = run_assessment(make_logs())
    assert (
        "22 graded students, 7 of them at risk. At risk means a score under 60." in result.verdict
    )
    assert "through 2025-04-08" in result.verdict
    assert set(result.table.index[:2]) == set(result.inactive) == {"u90", "u91"}
    assert set(result.explain("u90")["standing"]) == {"read nothing"}


def test_unlisted_account_is_separate_and_does_not_affect_members():
    expected, result = run_assessment(make_logs()), run_assessment(make_logs("teacher"))
    pd.testing.assert_frame_equal(result.table, expected.table)
    pd.testing.assert_frame_equal(result.explain("u03"), expected.explain("u03"))
    assert result.unlisted.index.tolist() == ["teacher"]
    assert list(result.unlisted) == list(result.table)
    assert len(result.explain("teacher"))
    assert "teacher" in repr(result)
    assert "teacher" not in " ".join([result.verdict, *result.notes])


def test_student_is_member_when_result_is_blank():
    with pytest.warns(lw.InputWarning, match="no result"):
        grades = lw.read_grades(
            SCORES.reindex([*SCORES.index, "u92"]).rename_axis("student").to_frame("score")
        )
    for grade_input in (grades, grades["score"]):
        table = run_assessment(make_logs(), grade_input).table
        assert table.index[table["at_risk"].isna()].tolist() == ["u92"]


def test_roster_defines_class_with_case_insensitive_ids():
    roster = [student.upper() for student in READERS[:-1]] + ["U90", "u95"]
    result = run_assessment(make_logs(), SCORES.rename(index=str.upper), roster=roster)
    assert sorted(result.table.index) == ["U90", *READERS[:-1], "u95"]
    assert result.unlisted.index.tolist() == ["u19"]
    assert "Left out: 2 graded students not on the roster." in result.notes


def test_apply_lists_inactive_students_of_the_roster():
    trained = run_assessment(make_logs())
    result = trained.apply(make_logs("teacher"), roster=[*READERS, "new"])
    assert (result.table.index[0], result.inactive) == ("new", ["new"])
    assert result.unlisted.index.tolist() == ["teacher"]
    expected = trained.apply(make_logs().with_students(["new"]))
    pd.testing.assert_frame_equal(result.table, expected.table)


def test_students_outside_a_selection_are_not_inactive():
    logs, outcomes = make_logs("teacher"), Outcomes(SCORES)
    subgroup = build_class_list(logs.select(students=READERS[:10]), outcomes)
    assert (list(subgroup.students), list(subgroup.inactive)) == (READERS[:10], [])
    without_staff = build_class_list(logs.select(students=READERS), outcomes)
    assert list(without_staff.inactive) == ["u90", "u91"]


@pytest.mark.parametrize(
    ("match_count", "message"), [(0, "No student id matches"), (3, "Only 3 of 22")]
)
def test_assess_risk_raises_when_most_ids_do_not_match(match_count, message):
    renamed = SCORES.rename(index={student: f"x{student}" for student in READERS[match_count:]})
    with pytest.raises(SettingError, match=message):
        run_assessment(make_logs(), renamed)


def test_ids_are_mapped_one_to_one():
    ids, reference = ["AB", "7", "8.0", "Cd", "cD", "9", "09"], ["ab", "007", "8", "cd", "09"]
    assert map_student_ids(ids, reference) == {"AB": "ab", "7": "007", "8.0": "8"}


def test_percentiles_of_other_rows_use_the_members_scale():
    features = pd.DataFrame({"x": [1, 2, 3, 4, 2, 99, None]}, list("abcdefg"))
    result = compute_percentiles_among(features, pd.Index(list("abcd")))["x"]
    assert result.fillna(-1).tolist() == [0.125, 0.375, 0.625, 0.875, 0.375, 1, -1]


def test_comparison_counts_inactive_students_and_states_its_conditions():
    comparison = lw.compare_features(make_logs(), None, SCORES / 5, at_risk="< 10", repeats=1)
    assert "At risk means a score under 10. Reading counts through 2025-04-08" in comparison.verdict
    assert comparison.notes == ["Included as having read nothing: 2 students with no events."]


def test_zero_rows_are_added_only_when_activity_is_unmodified():
    activity = make_logs().activity()
    assert lw.separability(activity, SCORES).attrs["sizes"] == (7, 15)
    for features, sizes in [(activity[1:], (4, 15)), (activity - activity.mean(), (5, 15))]:
        with pytest.warns(lw.InputWarning, match="not in the features"):
            assert lw.separability(features, SCORES).attrs["sizes"] == sizes


@pytest.mark.filterwarnings("ignore:The map leaves")
def test_estimators_train_on_inactive_students():
    logs = make_logs()
    complete = logs.with_students(["u90", "u91"]).activity()
    for model, labels, method in [
        (lw.RiskModel(), SCORES < 60, "decision_function"),
        (lw.BetaVAE(1, max_steps=5), SCORES, "predict"),
    ]:
        expected = getattr(model.fit(complete, labels), method)(complete)
        with pytest.warns(lw.InputWarning, match="having read nothing: 2 students"):
            model.fit(logs.activity(), labels)
        assert getattr(model, method)(complete) == pytest.approx(expected)


def test_separability_table_accepts_twenty_point_scale(topics):
    logs, scores, _ = simulate_class(topics, 40)
    scores = pd.concat([scores / 5, pd.Series({"absent": 1})])
    inactive_count = len(scores) - logs.until(1).events["student"].nunique()
    with pytest.warns(lw.InputWarning, match=f"{inactive_count} students who read nothing"):
        table = lw.separability_table(logs, topics, scores, at_risk="< 13", until=1)
    assert (set(table["groups"]), set(table["lecture"])) == ({"at risk–others"}, {"1"})
    assert "a score under 13. Reading counts until 2025-04-08 11:30" in table.attrs["conditions"]
