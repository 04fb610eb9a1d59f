import numpy as np
import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets.risk import fisher_ratio
from tests.risk.class_fixtures import generate_noise

IDS = list("uvwxyz")
FEATURES = pd.DataFrame({"constant": 0.1, "separating": [1, 2, 3, 5, 7, 9]}, IDS)
SCORES = pd.Series([95, 92, 90, 59, 40, 0], IDS)
LETTERS = pd.Series(["A", "a+", "秀", "D", "F", "不可"], IDS)


@pytest.mark.parametrize(
    "grades",
    [
        SCORES,
        SCORES[::-1],
        SCORES < 60,
        (SCORES < 60).to_dict(),
        LETTERS,
        pd.DataFrame({"score": SCORES, "grade": LETTERS}),
        pd.DataFrame({"userid": IDS, "score": list(SCORES)}),
        pd.DataFrame({"student": IDS, "failed": list(SCORES < 60)}),
    ],
)
def test_fisher_ratio_matches_manual_calculation_for_all_grade_formats(grades):
    table = lw.separability(FEATURES, grades)
    assert list(table["feature"]) == ["separating", "constant"]
    assert list(table["ratio"]) == pytest.approx([(7 - 2) ** 2 / (1 + 4), 0])
    # Of the 20 splits of six students in half, only this one and its complement reach this ratio.
    assert list(table["p_value"]) == pytest.approx([2 / 20, 1], abs=0.015)


def test_groups_exclude_other_grades_and_non_readers():
    features = pd.concat(
        [FEATURES, pd.DataFrame({"separating": [100, np.nan]}, ["other", "inactive"])]
    )
    scores = pd.concat([SCORES, pd.Series({"other": 75, "inactive": 99})])
    with pytest.warns(lw.InputWarning, match="1 student who read nothing"):
        table = lw.separability(features, scores, ("A", ["D", "F"]))
    assert (table["ratio"][0], table.attrs["sizes"]) == (pytest.approx(5), (3, 3))


def test_ratio_is_infinite_when_groups_have_zero_variance():
    assert lw.separability((SCORES < 60).to_frame("same"), SCORES)["ratio"][0] == np.inf


@pytest.mark.parametrize(
    ("grades", "options", "message"),
    [
        (SCORES.clip(60), {}, "flags no student"),
        (SCORES, {"at_risk": 10}, "Too few students"),
        (SCORES.reset_index(drop=True), {}, "same student ids"),
        (list(SCORES), {}, "by student id"),
        (pd.concat([SCORES, SCORES]), {}, "'u' more than once"),
        (SCORES, {"at_risk": SCORES < 60}, "a score or a list of letters"),
        (LETTERS, {"at_risk": 60}, "no scores"),
        (LETTERS, {"groups": ("A", "B")}, "Nobody has the grade 'B'"),
        (LETTERS, {"groups": ("A", "D")}, "have 3 and 1"),
        (LETTERS, {"groups": ("A", ["A", "F"])}, "share a grade"),
    ],
)
def test_separability_raises_when_grades_are_invalid(grades, options, message):
    with pytest.raises(lw.InputError, match=message):
        lw.separability(FEATURES, grades, **options)


def test_separability_has_nominal_false_positive_rate(monkeypatch):
    monkeypatch.setattr(fisher_ratio, "_PERMUTATION_COUNT", 299)
    classes = (generate_noise(seed, feature_count=50) for seed in range(200))
    false_positives = [
        lw.separability(features, pd.Series(labels))["p_value"].min() <= 0.05
        for features, labels in classes
    ]
    assert sum(false_positives) <= 16  # the 97.5th percentile of 200 trials at 5%


def test_planted_topics_are_recovered(simulated_class, topics):
    logs, scores, simulation = simulated_class
    table = lw.separability(lw.topic_preferences(logs, topics), scores)
    significant_topics = set(table["feature"][table["p_value"] <= 0.05])
    assert set(simulation.truth.topics) <= significant_topics
    assert len(significant_topics) <= 8


def test_separability_table_agrees_with_separability(simulated_class, topics):
    logs, scores, _ = simulated_class
    table = lw.separability_table(logs, topics, scores).set_index(["lecture", "period", "groups"])
    assert list(table.loc["1", "in"].index) == ["A–B", "B–C", "C–D", "D–F", "at risk–others"]
    with pytest.warns(lw.InputWarning, match="read nothing"):
        single_case = lw.separability(
            lw.topic_preferences(logs, topics, lecture=1, period="in"), scores
        )
    row = table.loc["1", "in", "at risk–others"]
    assert list(row[["topic", "ratio", "p_value"]]) == pytest.approx(list(single_case.iloc[0]))
    assert row["ratio"] > row["time_ratio"]
    assert row["p_value"] <= row["p_table"] <= 0.05
    lw.chart(table.reset_index())._repr_mimebundle_()


def test_separability_table_is_nan_when_groups_are_too_small(simulated_class, topics):
    logs, scores, _ = simulated_class
    small_logs = logs.select(students=[scores.idxmin(), scores.idxmax()])
    table = lw.separability_table(small_logs, topics, scores[small_logs.students], [("A", "F")])
    assert table[["ratio", "p_value", "p_table"]].isna().all(axis=None)
    lw.chart(table)._repr_mimebundle_()
