import json

import numpy as np
import pandas as pd
import pytest
import traitlets
from scipy.special import logit
from sklearn.metrics import roc_auc_score

import lector_widgets as lw
from lector_widgets.risk.cross_validation import CrossValidation, Trainer, run_permutation_test
from lector_widgets.risk.study_plans import StudyPlanner
from tests.risk.class_fixtures import generate_noise, simulate_class
from tests.slide_fixtures import create_deck_slides


def test_plan_selects_planted_pages_for_at_risk_students(assessment, simulated_class):
    planted_pages = set(
        simulated_class[2].truth.pages[["material", "page"]].itertuples(index=False, name=None)
    )
    plans = pd.concat(map(assessment.plan, assessment.table.index[:20]))
    assert assessment.beats_chance
    slide_keys = zip(plans["material"], plans["page"], strict=True)
    assert np.mean([slide_key in planted_pages for slide_key in slide_keys]) > 0.5
    assert (plans["seconds"] < plans["typical_seconds"]).all()


def test_contributions_explain_variance_of_log_odds(assessment):
    log_odds = logit(assessment.table["risk"])
    assert (log_odds - assessment.contributions.sum(axis=1)).std() < log_odds.std() / 5


def test_graded_student_risk_is_out_of_fold():
    # With a feature for each student, an in-sample model would fit every label.
    at_risk = pd.Series(np.arange(60) < 20)
    explanation = Trainer(at_risk, "paper", 2, 0).explain_out_of_fold(pd.DataFrame(np.eye(60)))
    assert explanation.contributions.sum(axis=1).abs().max() < 1e-6


def test_create_plan_matches_manual_calculation():
    deck = create_deck_slides(("", "apple"), ("", "apple, banana"), ("", "grape"), ("", "lemon"))
    topics = lw.extract_topics(deck, "binary")
    times = [[60, 5, 0, 35], [40, 30, 20, 10], [0, 0, 0, 0]]
    seconds = pd.DataFrame(times, ["ann", "peer", "inactive"], topics.pages, dtype=float)
    preferences = (seconds @ topics.matrix(4)).div(seconds.sum(axis=1), axis=0)
    planner = StudyPlanner(topics, seconds, preferences, pd.Index(["peer"]), seconds.index)
    # Lemon is read too much, grape lowers the risk, and page 1 of apple has no time deficit.
    contributions = pd.Series({"apple": 0.3, "banana": 0.2, "grape": -0.1, "lemon": 0.9})[
        preferences.columns
    ]
    plan = planner.create_plan("ann", planner.compute_priorities("ann", contributions))
    assert plan[["topic", "page", "seconds", "typical_seconds"]].to_numpy().tolist() == [
        ["apple", 2, 5, 30]
    ]
    assert plan["why"][0].startswith("1 of 1 classmates gave “apple” a larger share")
    priorities = planner.compute_priorities("inactive", contributions)
    assert list(planner.create_plan("inactive", priorities)["page"]) == [1, 2, 3, 4]


def test_permutation_test_has_nominal_false_positive_rate():
    false_positive_count = 0
    for seed in range(100):
        features, at_risk = generate_noise(seed)
        false_positive_count += run_permutation_test(
            CrossValidation(at_risk, "ranks", 1, 99, seed), features.to_numpy()
        ).beats_chance
    assert false_positive_count <= 10  # the 97.5th percentile of 100 trials at 5%


def test_assessment_exposes_no_student_id_when_not_significant(topics):
    logs, scores, _ = simulate_class(topics, 60, effect=0)
    assessment = lw.assess_risk(logs, topics, scores, repeats=2)
    for result in (assessment, assessment.apply(logs)):
        assert result.table.empty
        assert result.contributions.empty
        payloads = [lw.RiskView(result)._summary, lw.RiskView(result)._preloaded]
        for output in (
            repr(result),
            result._repr_html_(),
            payloads,
            lw.chart(result)._repr_mimebundle_(),
        ):
            assert "does not beat chance" in str(output)
            assert "sim0" not in str(output)
    with pytest.raises(lw.InputError, match="does not beat chance"):
        assessment.plan("sim001")
    assert "error" in lw.RiskView(assessment)._create_reply('["student","sim001"]')[0]


def test_ungraded_students_are_counted_and_assessed(simulated_class, topics):
    logs, scores, _ = simulated_class
    result = lw.assess_risk(logs, topics, scores[10:].reindex(scores.index), repeats=1)
    assert "10 students with no grade" in repr(result)
    assert set(result.table.index[result.table["at_risk"].isna()]) == set(scores.index[:10])
    assert result.table["risk"].between(0, 1).all()


def test_apply_predicts_another_cohort_when_decks_are_revised(assessment, simulated_class, topics):
    table = topics.slides.table
    table = table[table["material"] != "02-probability"]
    table = table.assign(material="new " + table["material"], page=table["page"] + 1)
    revised_topics = lw.extract_topics(lw.read_slides(table), "structure")
    key_topics = simulated_class[2].truth.topics
    logs, scores, _ = simulate_class(
        revised_topics, effect=2, random_state=7, key_topics=key_topics
    )
    result = assessment.apply(logs, revised_topics)
    assert roc_auc_score(scores[result.table.index] < 60, result.table["risk"]) > 0.7
    assert result.table["at_risk"].isna().all()
    assert "that the revised decks lack" in result.notes[0]
    assert result.plan(result.table.index[0])["material"].str.startswith("new ").all()
    assert "Cut both at one week" in repr(assessment.apply(logs.until(1), revised_topics))
    with pytest.raises(lw.InputError, match="whole class"):
        assessment.apply(logs.select(students=logs.students[:2]), revised_topics)


def test_assessment_has_explanations_but_no_plan_when_topics_is_none(simulated_class):
    logs = simulated_class[0]
    read_times = logs.activity()["READ_TIME"]
    result = lw.assess_risk(logs, None, read_times < read_times.quantile(0.3), repeats=1)
    student = result.table.index[0]
    assert list(result.explain(student).loc[0, ["feature", "standing"]]) == [
        "READ_TIME",
        "very low",
    ]
    assert lw.RiskView(result)._handle_student(student)["plan"] is None
    assert len(result.apply(logs).table) == len(read_times)
    with pytest.raises(lw.InputError, match="needs the slides"):
        result.plan(student)


def test_risk_view_sends_strict_json_and_validates_student(assessment):
    view = lw.RiskView(assessment)
    assert view.student == assessment.table.index[0]
    json.dumps([view._summary, view._preloaded[0]], allow_nan=False)
    with pytest.raises(traitlets.TraitError, match="nobody"):
        view.student = "nobody"


def test_assessment_lists_no_students_for_small_real_log(real_data):
    directory = real_data / "logs" / "icce2018"
    result = lw.assess_risk(
        lw.read_logs(directory / "clickstream.csv"), None, directory / "score.csv"
    )
    assert "53 graded students, 10 of them at risk" in result.verdict
    assert lw.RiskView(result)._summary["students"] == []
