import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import f1_score

import lector_widgets as lw
from lector_widgets.charts.figure import MIME_TYPE
from tests.latent.student_simulation import FACTORS, convert_to_letters, simulate_students

FEATURES, SCORES = simulate_students(seed=1)
SMALL_VAE = lw.BetaVAE(max_steps=15)


def assert_study_renders(study):
    assert len(repr(study)) < 200
    assert "<table" in study._repr_html_()
    assert lw.chart(study)._repr_mimebundle_()[0][MIME_TYPE]["datasets"]


def test_prediction_study_detects_predictable_scores():
    study = SMALL_VAE.study_prediction(FEATURES, SCORES[:200], folds=4)
    table, predicted = study.table, study.predictions
    assert table["beats_chance"].tolist() == [True] * 5 + [False]
    assert sorted(predicted["student"]) == sorted(SCORES.index[:200])
    errors = predicted[table.index].sub(predicted["actual"], axis=0).pow(2).mean()
    assert table["r2"].tolist() == pytest.approx((1 - errors / errors["Chance"]).tolist())
    assert 0.75 < table["r2"]["Supervised map"] < 0.9
    assert_study_renders(study)


def test_classification_metrics_match_scikit_learn():
    study = SMALL_VAE.study_prediction(FEATURES, convert_to_letters(SCORES), folds=3)
    expected = f1_score(study.predictions["actual"], study.predictions["PCA"], average="macro")
    assert study.table["f1"]["PCA"] == pytest.approx(expected)
    assert study.table["auc"]["Chance"] == 0.5
    assert study.table["auc"]["Supervised map"] > 0.85
    assert_study_renders(study)


def test_prediction_study_does_not_leak_test_data():
    features, scores = FEATURES[:60].astype(float), SCORES[:60].copy()
    before = SMALL_VAE.study_prediction(features, scores, folds=2).predictions.query("fold == 0")
    scores[before["student"]] = np.linspace(0, 500, 30)
    features.loc[before["student"][1:]] *= 40
    after = SMALL_VAE.study_prediction(features, scores, folds=2).predictions.query("fold == 0")
    assert after.iloc[0, 3:].tolist() == pytest.approx(before.iloc[0, 3:].tolist())
    assert after.iloc[1, 3] != pytest.approx(before.iloc[1, 3])


def test_prediction_study_is_not_significant_when_outcomes_are_noise():
    grades = ["A"] * 15 + ["B"] * 14 + ["F"]
    for outcomes in (SCORES[30:60].to_numpy(), grades, np.arange(30) % 2):
        study = SMALL_VAE.study_prediction(FEATURES[:30], outcomes, folds=3)
        assert "could be chance" in study.verdict
        assert study.table.notna().all(axis=None)


def test_reconstruction_study_detects_shifted_feature(fitted_vae):
    changed = FEATURES.assign(PREV=FEATURES["PREV"] * 2)
    study = fitted_vae.study_reconstruction({"same": FEATURES, "changed": changed})
    unchanged, row = study.table.loc["same"], study.table.loc["changed", "PREV"]
    assert study.verdict.startswith("changed: more PREV")
    assert not unchanged["differs"].any()
    assert (unchanged["error"] < unchanged["baseline"] / 2).all()
    assert row["actual"] == pytest.approx(changed["PREV"].mean())
    assert 0 < row["low"] < row["difference"] < row["high"]
    assert_study_renders(study)


def test_dimension_study_computes_kl_from_posterior(fitted_vae):
    study = fitted_vae.study_dimensions(FEATURES)
    means, deviations = fitted_vae.transform(FEATURES), fitted_vae.deviations(FEATURES)
    divergences = (means**2 + deviations**2 - 1) / 2 - np.log(deviations)
    assert study.table["kl"].tolist() == pytest.approx(divergences.mean(axis=0))
    interval = stats.ttest_1samp(divergences, 0).confidence_interval()
    assert study.table["high"].tolist() == pytest.approx(interval.high)
    assert study.verdict == "The map uses 3 of its 3 dimensions"
    assert_study_renders(study)


def test_axis_study_recovers_and_traverses_simulated_factors(fitted_vae):
    study = fitted_vae.study_axes(FEATURES, strongest=7)
    top_features = study.table.groupby("axis").head(1)
    factor_by_feature = {name: factor for factor, names in FACTORS.items() for name in names}
    assert {factor_by_feature[feature] for _, feature in top_features.index} == set(FACTORS)
    assert (top_features["p_value"] == 1 / 200).all()
    reference = stats.pearsonr(fitted_vae.transform(FEATURES)[:, 0], np.log1p(FEATURES["NEXT"]))
    row = study.table.loc["z1", "NEXT"]
    expected = [reference.statistic, *reference.confidence_interval()]
    assert row[["r", "low", "high"]].tolist() == pytest.approx(expected, abs=1e-3)
    assert study.traversal.query("axis == 'z1' and feature == 'NEXT'").value.is_monotonic_increasing
    assert_study_renders(study)


def test_study_adds_note_when_students_are_in_training_data(fitted_vae):
    mixed = pd.concat([simulate_students()[0][:9], FEATURES])
    assert "fitted on 9 students of these 249" in fitted_vae.study_dimensions(mixed).notes[-1]
    assert len(fitted_vae.study_dimensions(FEATURES).notes) == 1


@pytest.mark.parametrize(
    ("invalid_call", "message"),
    [
        (lambda vae: vae.study_prediction(FEATURES, SCORES[:9]), "Too few students"),
        (lambda vae: vae.study_prediction(FEATURES, SCORES, folds=1), "folds must be"),
        (lambda vae: vae.study_prediction(FEATURES, None), "needs scores"),
        (lambda vae: vae.study_prediction(FEATURES.iloc[[0, 0]], [60, 70]), "more than once"),
        (lambda vae: vae.study_prediction(FEATURES, ["A"] * 239 + ["F"]), "All but one"),
        (lambda vae: vae.study_reconstruction({}), "no cohorts"),
        (lambda vae: vae.study_reconstruction(FEATURES[:1]), "whole cohort"),
        (lambda vae: vae.study_axes(FEATURES[:3]), "needs 5 students"),
        (lambda vae: vae.study_dimensions(FEATURES[:1]), "needs 5 students"),
    ],
)
def test_study_raises_when_input_is_invalid(fitted_vae, invalid_call, message):
    with pytest.raises(lw.InputError, match=message):
        invalid_call(fitted_vae)
