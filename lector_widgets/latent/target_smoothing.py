"""Target smoothing, which replaces each outcome with its expected value given the features.

The features explain a small part of the variance of a score. A network trained on raw scores
distorts the latent space to memorize the residuals; one trained on expected values does not.
"""

import numpy as np
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import LogisticRegression, Ridge, RidgeCV

from lector_widgets.array_types import FloatArray

_MIN_STUDENTS_FOR_BOOSTING = 1000
_RIDGE_PENALTIES = np.logspace(1, 5, 9)
_BERNOULLI_VARIANCE = 0.2  # a typical p(1 - p), which converts a ridge penalty to a logistic one


def fit_predict_linear(
    samples: FloatArray, targets: FloatArray, test_inputs: FloatArray
) -> FloatArray:
    """Fit a regularized linear model, and return its predictions for `test_inputs`.

    `samples` is posterior samples × students × terms, and `targets` are the students' encoded
    outcomes. The result is a column of z-scores, or the probability of each class.
    """
    sample_count, rows = len(samples), samples.reshape(-1, samples.shape[-1])
    # Leave-one-out selection works even for a class with one member. It uses one row per student,
    # since a student's other samples would leak into the training set.
    penalty = sample_count * RidgeCV(_RIDGE_PENALTIES).fit(samples.mean(axis=0), targets).alpha_
    row_targets = np.tile(targets, (sample_count, 1))
    if targets.shape[1] == 1:
        return np.asarray(Ridge(penalty).fit(rows, row_targets[:, 0]).predict(test_inputs)[:, None])
    # Least squares on one-hot targets would rarely predict an intermediate class.
    model = LogisticRegression(C=1 / (_BERNOULLI_VARIANCE * penalty), max_iter=1000)
    model.fit(rows, row_targets.argmax(axis=1))
    probabilities = np.zeros((len(test_inputs), targets.shape[1]))
    probabilities[:, model.classes_] = model.predict_proba(test_inputs)
    return probabilities


def smooth_targets(inputs: FloatArray, targets: FloatArray, random_state: int) -> FloatArray:
    """Return each student's expected score or class probabilities. Unlabeled `targets` are NaN."""
    is_labeled = ~np.isnan(targets[:, 0])
    if is_labeled.sum() < _MIN_STUDENTS_FOR_BOOSTING:
        return fit_predict_linear(inputs[None, is_labeled], targets[is_labeled], inputs)

    def predict_column(column: FloatArray) -> FloatArray:
        model = _create_boosting_model(random_state)
        return np.asarray(model.fit(inputs[is_labeled], column[is_labeled]).predict(inputs))

    if targets.shape[1] == 1:
        return predict_column(targets[:, 0])[:, None]
    columns = np.column_stack([predict_column(column) for column in targets.T[:-1]])
    # The last class has the remaining probability.
    probabilities = np.column_stack([columns, 1 - columns.sum(axis=1)]).clip(min=0.005)
    return np.asarray(probabilities / probabilities.sum(axis=1, keepdims=True))


def _create_boosting_model(random_state: int) -> HistGradientBoostingRegressor:
    return HistGradientBoostingRegressor(
        learning_rate=0.07,
        max_iter=120,
        max_leaf_nodes=16,
        max_features=0.3,
        early_stopping=True,
        n_iter_no_change=25,
        random_state=random_state,
    )
