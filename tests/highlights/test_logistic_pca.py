import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy.special import expit, xlogy
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import lector_widgets as lw
from lector_widgets.errors import InputError


def simulate_binary_matrix(row_count, column_count, missing_rate=0.0):
    rng = np.random.default_rng(0)
    traits = rng.normal(size=(row_count, 2))
    cells = 1.0 * (
        traits @ rng.normal(size=(2, column_count)) > rng.logistic(size=(row_count, column_count))
    )
    cells = np.repeat(cells, rng.integers(1, 4, column_count), axis=1)
    return np.where(rng.random(cells.shape) < missing_rate, np.nan, cells), traits


def compute_deviance_explained(cells, probabilities):
    def compute_log_likelihood(p):
        return np.nansum(xlogy(cells, p) + xlogy(1 - cells, 1 - p))

    return 1 - compute_log_likelihood(probabilities) / compute_log_likelihood(
        np.nanmean(cells, axis=0)
    )


def fit_reference_model(cells, n_components, m, iteration_count):
    """Return probabilities from Landgraf and Lee's algorithm, with no deduplication or momentum."""
    signs = np.nan_to_num(2 * cells - 1)
    means = m * signs.mean(axis=0)
    axes = np.linalg.svd(signs - signs.mean(axis=0), full_matrices=False)[2][:n_components].T
    for _ in range(iteration_count):
        saturated = np.where(signs, m * signs, means)
        log_odds = means + (saturated - means) @ axes @ axes.T
        working = log_odds + 4 * np.nan_to_num(cells - expit(log_odds))
        means = (working - saturated @ axes @ axes.T).mean(axis=0)
        centered = np.where(signs, m * signs - means, 0)
        cross = centered.T @ (working - means)
        axes = np.linalg.eigh(cross + cross.T - centered.T @ centered)[1][:, -n_components:]
    return expit(means + centered @ axes @ axes.T)


def test_deviance_and_iteration_count_match_r_package(real_data):
    votes = pd.read_csv(real_data / "highlights/house_votes84.csv").drop(columns="party")
    for row in pd.read_csv(real_data / "highlights/lpca_R_deviance.csv").itertuples():
        model = lw.LogisticPCA(row.k, row.m).fit(votes if row.rows == "all" else votes.dropna())
        assert model.deviance_explained_ == pytest.approx(row.dev, abs=1e-6)
        assert model.n_iter_ == row.iters


@pytest.mark.parametrize(
    ("row_count", "column_count", "missing_rate"),
    [(60, 8, 0), (30, 50, 0), (30, 30, 0.1), (500, 40, 0)],
)
def test_accelerated_solver_matches_reference_model(row_count, column_count, missing_rate):
    cells, _ = simulate_binary_matrix(row_count, column_count, missing_rate)
    model = lw.LogisticPCA(2, tol=1e-8).fit(cells)
    probabilities, expected = (
        model.inverse_transform(model.transform(cells)),
        fit_reference_model(cells, 2, 4, 300),
    )
    assert model.deviance_explained_ == pytest.approx(
        compute_deviance_explained(cells, probabilities), abs=1e-5
    )
    assert model.deviance_explained_ == pytest.approx(
        compute_deviance_explained(cells, expected), abs=2e-4
    )
    # With missing cells a step can increase the deviance. LogisticPCA then stops; the reference
    # model continues.
    assert np.abs(probabilities - expected).mean() < (0.02 if missing_rate else 0.005)
    assert model.components_ @ model.components_.T == pytest.approx(np.eye(2), abs=1e-5)


def test_logistic_pca_works_in_sklearn_pipeline():
    cells, traits = simulate_binary_matrix(120, 40, missing_rate=0.1)
    pipeline = make_pipeline(lw.LogisticPCA(2), Ridge())
    assert cross_val_score(pipeline, cells, traits[:, 0], cv=3).min() > 0.6
    scores = lw.LogisticPCA().set_output(transform="pandas").fit_transform(pd.DataFrame(cells == 1))
    assert list(scores) == ["logisticpca0", "logisticpca1"]


@given(
    arrays(
        float,
        array_shapes(min_dims=2, max_dims=2, min_side=2, max_side=40),
        elements=st.sampled_from([0, 1, np.nan]),
    )
)
def test_scores_are_finite_and_constant_columns_have_zero_loadings(cells):
    model = lw.LogisticPCA(2).fit(cells)
    assert np.isfinite(model.transform(cells)).all()
    assert not model.components_[:, ~((cells == 0).any(axis=0) & (cells == 1).any(axis=0))].any()


@pytest.mark.parametrize(
    ("parameters", "cell", "message"),
    [
        ({}, 0.5, "row 2, column 1 holds 0.5"),
        ({"n_components": 3}, 1, "from 1 to 2"),
        ({"m": 0}, 1, "m must"),
        ({"max_iter": 0}, 1, "max_iter must"),
    ],
)
def test_fit_raises_when_input_is_invalid(parameters, cell, message):
    with pytest.raises(InputError, match=message):
        lw.LogisticPCA(**parameters).fit([[0, 1], [cell, 0]])


def test_fit_warns_when_max_iter_is_reached():
    with pytest.warns(ConvergenceWarning):
        assert lw.LogisticPCA(max_iter=2).fit(simulate_binary_matrix(40, 10)[0]).n_iter_ == 2
