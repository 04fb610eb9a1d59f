"""The score model's vectorized formulas against reference implementations."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_predict

import lector_widgets as lw
from lector_widgets.highlights.score_model import regression
from lector_widgets.highlights.score_model.cross_validation import ScorePermutations
from lector_widgets.stats import create_repeated_folds
from tests.highlights.signal_simulation import simulate_signal


def draw_centered_matrix(seed, *shape):
    values = np.random.default_rng(seed).normal(size=shape)
    return values - values.mean(axis=0)


@pytest.mark.parametrize("sentence_count", [3, 40])
def test_fixed_ridge_matches_scikit_learn(sentence_count):
    highlights, scores = simulate_signal(0, student_count=50, sentence_count=sentence_count)
    signal = lw.highlight_signal(highlights, scores, "word", paper=True, shuffles=19)
    mask, observed = highlights.matrix().to_numpy(float), signal.predictions["score"]
    folds = create_repeated_folds(np.zeros(len(observed)), 10, 1, 0)
    expected = cross_val_predict(Ridge(0.01), mask, observed, cv=folds)
    np.testing.assert_allclose(signal.predictions["predicted"], expected, atol=1e-8)
    assert signal.r2 == pytest.approx(r2_score(observed, expected))
    assert signal.r == pytest.approx(np.corrcoef(observed, expected)[0, 1])
    assert signal.squared_r == pytest.approx(signal.r**2)
    np.testing.assert_allclose(signal.weights(), Ridge(0.01).fit(mask, observed).coef_, atol=1e-8)


def test_evidence_is_the_marginal_likelihood(monkeypatch):
    constants = {"_R2_GRID": np.array([0.2]), "_R2_PRIOR": np.ones(1), "_EIGENVALUE_POWERS": [1]}
    for name, value in constants.items():
        monkeypatch.setattr(regression, name, value)
    x, y = draw_centered_matrix(0, 30, 8), draw_centered_matrix(1, 30, 1)
    penalty = (x**2).sum() / 29 / 0.25
    covariance = np.eye(30) + x @ x.T / penalty
    unexplained = (y.T @ np.linalg.solve(covariance, y) / (y.T @ y)).item()
    fit = regression.fit_averaged_ridge(x, y, 29)
    expected = -(np.linalg.slogdet(covariance)[1] + 29 * np.log(unexplained)) / 2
    assert fit.evidence == pytest.approx([expected])
    np.testing.assert_allclose(fit.coefficients.ravel(), Ridge(penalty).fit(x, y).coef_.ravel())


def test_stepwise_ridge_matches_ridge_on_selected_features(monkeypatch):
    monkeypatch.setattr(regression, "_SIZE_PRIOR", np.array([1e-30, 1.0]))
    x = draw_centered_matrix(0, 100, 20)
    x /= x.std(axis=0, ddof=1)
    y = x[:, [3]] - x[:, [7]] + draw_centered_matrix(1, 100, 1)
    expected = np.zeros(20)
    expected[[3, 7]] = Ridge(1 / 0.08).fit(x[:, [3, 7]], y).coef_.ravel()
    np.testing.assert_allclose(
        regression.fit_stepwise_ridge(x, y, 99).coefficients[:, 0], expected, 1e-4
    )


@pytest.mark.parametrize("name", ["auto", "binary sentence", "pca(3)"])
def test_prediction_is_independent_of_held_out_score(name):
    highlights, scores = simulate_signal(0, student_count=40)
    changed = scores.assign(score=scores["score"].mask(scores.index == 0, 5))
    before, after = (
        lw.highlight_signal(highlights, table, name, shuffles=19).predictions["predicted"]
        for table in (scores, changed)
    )
    assert before[0] == pytest.approx(after[0])
    assert not np.allclose(before, after)


def test_components_are_fitted_without_the_test_students(monkeypatch):
    sizes, fit = [], lw.LogisticPCA.fit
    monkeypatch.setattr(
        lw.LogisticPCA, "fit", lambda model, x: sizes.append(len(x)) or fit(model, x)
    )
    lw.highlight_signal(*simulate_signal(0, student_count=40), "pca(2)", folds=4, shuffles=19)
    assert sizes == [30, 30, 30, 30, 40]


def test_pooled_columns_flip_all_scores_of_student_together():
    rows = pd.DataFrame({"student": [*"xyzxz"], "section": [*"aaabb"], "score": [1, 5, 6, 2, 8]})
    columns = ScorePermutations(rows, 50, 0).create_pooled_columns()
    assert {tuple(pair) for pair in columns[[0, 3]].T} == {(1, 2), (7, 8)}
