import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets.risk.cross_validation import CrossValidation
from lector_widgets.risk.feature_comparison import compare_feature_sets
from tests.risk.class_fixtures import generate_noise, simulate_class


def test_planted_topics_outperform_activity_and_null_baseline(topics):
    logs, scores, _ = simulate_class(topics, 400, effect=3)
    comparison = lw.compare_features(logs, topics, scores, by="course", at_risk=70, repeats=4)
    table = comparison.table.set_index("features")
    assert table.loc["topics", "low"] > table.loc["activity", "auc"]
    assert table.loc["topics", "p_value"] <= 0.05
    assert list(table["chance"]) == pytest.approx([0.5] * 3, abs=0.01)
    assert comparison.tally.loc[("topics", "activity", "whole course", "auc"), "better"] == 1


def test_weekly_case_ignores_later_events(topics):
    logs, scores, simulation = simulate_class(topics, 40)
    events = simulation.events.copy()
    is_later = events["eventtime"] > simulation.lectures["endtime"][1]
    events.loc[is_later, ["pageno", "operationname", "devicecode"]] = [2, "SEARCH", "kiosk"]
    changed_logs = lw.read_logs(events, lectures=simulation.lectures)
    before, after = (
        lw.compare_features(input_logs, topics, scores, repeats=1).table.drop(columns="p_value")
        for input_logs in (logs, changed_logs)
    )
    pd.testing.assert_frame_equal(before[:6], after[:6])
    assert list(before["auc"][6:]) != list(after["auc"][6:])


def test_by_lecture_has_one_case_per_lecture_and_period(topics):
    logs, scores, _ = simulate_class(topics, 40)
    comparison = lw.compare_features(logs, topics, scores, by="lecture", method="paper", repeats=1)
    assert len(comparison.table) == 5 * 2 * 3
    assert (comparison.tally.sum(axis=1) == 5).all()
    assert "<table" in comparison._repr_html_()
    lw.chart(comparison)._repr_mimebundle_()


def test_comparison_uses_activity_only_when_topics_is_none(simulated_class):
    comparison = lw.compare_features(
        simulated_class[0], None, simulated_class[1], by="course", repeats=1
    )
    assert list(comparison.table["features"]) == ["activity"]
    assert comparison.tally.empty
    assert "1 case" in repr(comparison)


def test_comparison_has_nominal_false_positive_rate():
    false_positive_count = false_difference_count = 0
    for seed in range(60):
        features, at_risk = generate_noise(seed)
        feature_sets = {"left": features.iloc[:, :4], "right": features.iloc[:, 4:]}
        comparison = compare_feature_sets(
            {("1", "in"): feature_sets}, CrossValidation(at_risk, "ranks", 5, 99, seed), []
        )
        false_positive_count += (comparison.table["p_value"] <= 0.05).any()
        false_difference_count += comparison.tests["p_table"][0] <= 0.05
    assert (
        max(false_positive_count, false_difference_count) <= 7
    )  # the 97.5th percentile of 60 trials at 5%
