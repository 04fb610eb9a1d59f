from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import metrics

import lector_widgets as lw
from lector_widgets.cli import main
from lector_widgets.learners.cross_validation import (
    ALL_MODELS,
    TRUELEARN_MODELS,
    create_student_folds,
    resolve_model,
)
from lector_widgets.learners.events import compute_event_order
from lector_widgets.learners.settings import MODELS
from tests.learners.engagement_simulation import simulate_engagement


@pytest.fixture(scope="module")
def result():
    return lw.evaluate_learners(simulate_engagement(80).take(np.arange(1500)))


def test_model_names_include_all_truelearn_models():
    assert set(TRUELEARN_MODELS) == set(MODELS)


@pytest.mark.parametrize("name", ALL_MODELS)
def test_prediction_ignores_own_label_and_later_events(name):
    model = resolve_model(name).fit(simulate_engagement(20))
    events = simulate_engagement(4, 10, seed=1, first_student_id=100)
    before = model.replay(events)
    for cutoff in range(0, len(events), 3):
        flipped = events.table["engaged"] ^ (events.table.index >= cutoff)
        after = model.replay(replace(events, table=events.table.assign(engaged=flipped)))
        assert after[: cutoff + 1] == pytest.approx(before[: cutoff + 1], abs=1e-12)
        assert model.replay(events.take(np.arange(cutoff + 1))) == pytest.approx(
            before[: cutoff + 1]
        )


def test_cross_validation_excludes_student_from_own_training_set():
    events = simulate_engagement(10, 8)
    rows = np.flatnonzero(events.table["student"] == "3")
    flipped = events.table["engaged"] ^ events.table.index.isin(rows[4:])
    before, after = (
        lw.evaluate_learners(variant, models="all", folds=2).predictions.iloc[rows[:5]]
        for variant in (events, replace(events, table=events.table.assign(engaged=flipped)))
    )
    pd.testing.assert_frame_equal(before, after)


def test_folds_are_disjoint_by_student():
    events = simulate_engagement(11)
    student, folds = compute_event_order(events).student, create_student_folds(events, 3, 0)
    assert all(set(student[fold.train]).isdisjoint(student[fold.test]) for fold in folds)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(range(len(events)))


def test_measures_match_scikit_learn(result):
    rows = result.events.assign(p=result.predictions["lector"]).query("event > 1")
    groups = [group for _, group in rows.groupby("student")]
    student_scores = [
        (
            metrics.accuracy_score(group["engaged"], group["p"] >= 0.5),
            *metrics.precision_recall_fscore_support(
                group["engaged"], group["p"] >= 0.5, average="binary", zero_division=0
            )[:3],
        )
        for group in groups
    ]
    expected = [
        *np.average(student_scores, axis=0, weights=list(map(len, groups))),
        metrics.roc_auc_score(rows["engaged"], rows["p"]),
        metrics.log_loss(rows["engaged"], rows["p"].clip(0.01, 0.99)),
    ]
    assert result.table.loc["lector"].to_list() == pytest.approx(expected)


def test_subsets_curves_and_agreement_match_events(result):
    events = result.events
    for name, rows in {"first": events["event"] == 1, "visit": events["new_visit"]}.items():
        share = events["engaged"][rows].mean()
        assert result.summary(name)["accuracy"]["always-engaged"] == pytest.approx(share)
    assert result.summary("first")["recall"]["always-engaged"] == 1
    first = result.curves(3).query("event == 1").set_index("model")
    pd.testing.assert_frame_equal(first[result.table.columns], result.summary("first"))
    predicted = result.predictions >= 0.5
    assert result.agreement()["ink"]["novel"] == pytest.approx(
        (predicted["ink"] == predicted["novel"]).mean()
    )


def test_compare_matches_paired_t_test(result):
    differences = (result.table.loc["ink"] - result.table.loc["novel"]).drop("AUC")
    assert result.compare("ink", "novel")["difference"].to_list() == pytest.approx(
        differences.to_list()
    )
    assert (result.compare("ink", "ink")["p_value"] == 1).all()
    balanced = lw.evaluate_learners(simulate_engagement(), models="lector")
    is_correct = (balanced.predictions >= 0.5).eq(balanced.events["engaged"], axis=0)
    student_scores = is_correct.groupby(balanced.events["student"]).mean()
    expected = stats.ttest_rel(student_scores["lector"], student_scores["last-label"]).pvalue
    p_value = balanced.compare("lector", "last-label", "all")["p_value"]["accuracy"]
    assert p_value == pytest.approx(expected)


def test_verdict_distinguishes_signal_from_noise(result):
    assert "beats running-majority" in result.verdict
    assert "last-label" in result._repr_html_()
    noise = lw.evaluate_learners(simulate_engagement(signal=False), models=["ink"])
    assert "beats" not in noise.verdict


def test_topic_models_are_excluded_when_events_have_no_topics():
    result = lw.evaluate_learners(simulate_engagement().table)
    assert "ink" not in result.table.index
    assert "no topics" in result.notes[-1]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": simulate_engagement(3)}, "share 3 students"),
        ({"folds": 9}, "at least 9 students"),
        ({"models": ["inc"]}, "'ink'"),
        ({"models": ["ink", "ink"]}, "same name"),
        ({"models": {"last-label": "ink"}}, "baseline's name"),
        ({"models": [3]}, "fit and replay"),
    ],
)
def test_evaluate_learners_raises_for_invalid_options(options, message):
    with pytest.raises(lw.InputError, match=message):
        lw.evaluate_learners(simulate_engagement(6), **options)


@pytest.mark.parametrize("view", ["scores", "curves", "agreement"])
def test_chart_includes_baselines(result, view):
    assert "last-label" in str(lw.chart(result, view=view)._repr_mimebundle_())


def test_tune_learner_returns_best_trial_without_mutating_model():
    model, events = lw.TrueLearn("novel"), simulate_engagement()
    tuned = lw.tune_learner(model, events, {"knowledge_beta": [0.01, 1.0]})
    assert (tuned.knowledge_beta, model.knowledge_beta) == (1.0, None)
    expected = lw.evaluate_learners(events, models=tuned, folds=3).table["F1"]["novel"]
    assert tuned.tuning_["F1"][0] == pytest.approx(expected)
    assert lw.tune_learner("lector", events).tuning_["log loss"].is_monotonic_increasing
    with pytest.raises(lw.InputError, match="no parameter 'beta'"):
        lw.tune_learner(model, events, {"beta": [1]})
    with pytest.raises(lw.InputError, match="list of values"):
        lw.tune_learner(model, events, {"knowledge_beta": 1})


def test_peek_command_prints_paper_tables(tmp_path, capsys):
    for name, events in {
        "train": simulate_engagement(9, 10),
        "test": simulate_engagement(5, 10, 1, first_student_id=50),
    }.items():
        table = events.table.assign(video=1, engaged=events.table["engaged"].astype(int))
        pairs = np.stack([events.topics, events.coverage], axis=2).reshape(len(events), -1)
        parts = table[["material", "video", "page", "time", "student"]], pd.DataFrame(pairs)
        pd.concat([*parts, table["engaged"]], axis=1).to_csv(
            tmp_path / f"{name}.csv", header=False, index=False
        )
    train, test = str(tmp_path / "train.csv"), str(tmp_path / "test.csv")
    assert main(["peek", train, test]) == 0
    output = capsys.readouterr().out
    assert all(word in output for word in ("Table 1", "Table 3", "tf-idf", "Settings tuned"))
    assert output.count("\nlast-label ") >= 5
    assert main(["peek", train, train, "--no-tuning"]) == 1
    assert "share 9 students" in capsys.readouterr().err
