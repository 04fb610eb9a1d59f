"""The two risk estimators on NumPy arrays: their basis expansions and their solvers."""

from typing import ClassVar, Literal

import numpy as np
from scipy.special import expit, logit, softmax

from lector_widgets.array_types import BoolArray, FloatArray
from lector_widgets.errors import InputError, SettingError
from lector_widgets.formatting import format_count

MethodName = Literal["ranks", "paper"]

_QUARTILE_KNOTS = np.array([0, 0.25, 0.5, 0.75])[:, None]
_RANK_SCALE = 2 * 12**0.5  # gives the sum of a feature's four segments about a z-score's variance
_RIDGE_PENALTIES = np.logspace(-1, 2, 13)[:, None]  # per feature
_GRADIENT_TOLERANCE = 1e-5
_MAX_ITERATIONS = 2000
_MIN_PLATT_SLOPE = 0.1


class Basis:
    """A basis expansion whose terms each depend on one feature and have a training mean of 0.

    Attributes:
        training_terms: The expansion of the training features, as students × terms.
        feature_indices: The index of the feature on which each term depends.
        feature_count: The number of non-constant features, at least 1.
    """

    def __init__(self, features: FloatArray) -> None:
        terms = self._expand_features(features)
        self._is_varying = np.ptp(terms, axis=0) > 0
        self._means = terms[:, self._is_varying].mean(axis=0)
        self.training_terms = terms[:, self._is_varying] - self._means
        self.feature_indices = np.flatnonzero(self._is_varying) % features.shape[1]
        self.feature_count = max(len(set(self.feature_indices.tolist())), 1)

    def transform(self, features: FloatArray) -> FloatArray:
        """Return the centered terms of `features`, as students × terms."""
        return np.asarray(self._expand_features(features)[:, self._is_varying] - self._means)

    def _expand_features(self, features: FloatArray) -> FloatArray:
        """Return horizontally stacked blocks, each with a column for every feature."""
        raise NotImplementedError


class RankBasis(Basis):
    """A linear spline of each feature's rank, with knots at the quartiles, and a missing indicator.

    Activity counts are heavy-tailed, so a few students would dominate a fit to the raw values.
    """

    def __init__(self, features: FloatArray) -> None:
        self._observed_counts = (~np.isnan(features)).sum(axis=0)
        self._sorted_columns = np.sort(np.ascontiguousarray(features.T))  # with NaN last
        super().__init__(features)

    def _expand_features(self, features: FloatArray) -> FloatArray:
        rank_sums, is_missing = np.empty(features.shape), np.isnan(features)
        # `searchsorted` is several times faster on sorted queries.
        for column, order in enumerate(features.T.argsort()):
            find_rank, values = self._sorted_columns[column].searchsorted, features[order, column]
            rank_sums[order, column] = find_rank(values) + find_rank(values, "right")
        ranks = np.where(is_missing, 0.5, rank_sums / 2 / np.maximum(self._observed_counts, 1))
        segments = (ranks[:, None] - _QUARTILE_KNOTS).clip(0, 0.25).reshape(len(ranks), -1)
        return np.hstack([_RANK_SCALE * segments, is_missing])


class ZScoreBasis(Basis):
    """Each feature as a z-score, with missing values imputed by the mean."""

    def __init__(self, features: FloatArray) -> None:
        observed_counts = np.maximum((~np.isnan(features)).sum(axis=0), 1)
        self._center = np.nansum(features, axis=0) / observed_counts
        scale = np.sqrt(np.nansum((features - self._center) ** 2, axis=0) / observed_counts)
        self._scale = np.where(scale > 1e-12 * abs(self._center), scale, np.inf)
        super().__init__(features)

    def _expand_features(self, features: FloatArray) -> FloatArray:
        return np.where(np.isnan(features), 0, (features - self._center) / self._scale)


class RegressionSolver:
    """Ridge and logistic regression on the principal components of centered `terms`.

    `labels` are students × columns, and each column is a separate regression problem.
    """

    def __init__(self, terms: FloatArray) -> None:
        is_dual = terms.shape[1] > len(terms)
        eigenvalues, vectors = np.linalg.eigh(terms @ terms.T if is_dual else terms.T @ terms)
        is_nonzero = eigenvalues > 1e-10 * eigenvalues.max(initial=0)
        self._eigenvalues, vectors = eigenvalues[is_nonzero], vectors[:, is_nonzero]
        self._axes = terms.T @ vectors / np.sqrt(self._eigenvalues) if is_dual else vectors
        self._components = terms @ self._axes

    def solve_ridge(self, labels: FloatArray, feature_count: int) -> FloatArray:
        """Return ridge weights, averaged over the penalties by marginal likelihood."""
        shrinkage = self._compute_shrinkage(labels, feature_count)
        return np.asarray(self._axes @ (shrinkage * (self._components.T @ labels)))

    def predict_leave_one_out(self, labels: FloatArray, feature_count: int) -> FloatArray:
        """Return each student's leave-one-out ridge prediction, minus the mean training label."""
        sample_count, shrinkage = len(labels), self._compute_shrinkage(labels, feature_count)
        weights = shrinkage * (self._components.T @ labels)
        predictions = labels.mean(axis=0) + self._components @ weights
        leverage = 1 / sample_count + self._components**2 @ shrinkage
        training_means = (labels.sum(axis=0) - labels) / (sample_count - 1)
        return np.asarray(labels - (labels - predictions) / (1 - leverage) - training_means)

    def solve_logistic(self, labels: FloatArray) -> tuple[FloatArray, FloatArray]:
        """Return the weights and intercepts of logistic regression with an L2 penalty of 1."""
        design = np.column_stack([np.ones(len(labels)), self._components])
        penalty = np.r_[0, np.ones(len(self._eigenvalues))][:, None]
        # Böhning's upper bound on the Hessian, which is diagonal in the principal components.
        hessian_bound = np.r_[len(labels), self._eigenvalues][:, None] / 4 + penalty
        weights = lookahead = np.zeros((design.shape[1], labels.shape[1]))
        momentum_steps = np.zeros(labels.shape[1])
        for _ in range(_MAX_ITERATIONS):
            gradient = design.T @ (expit(design @ lookahead) - labels) + penalty * lookahead
            step = lookahead - gradient / hessian_bound - weights
            weights = weights + step
            if abs(gradient).max() < _GRADIENT_TOLERANCE * len(labels):
                break
            # Nesterov momentum, restarted in each column whose step is not a descent direction.
            momentum_steps = (momentum_steps + 1) * ((gradient * step).sum(axis=0) < 0)
            lookahead = weights + momentum_steps / (momentum_steps + 3) * step
        return self._axes @ weights[1:], weights[0]

    def _compute_shrinkage(self, labels: FloatArray, feature_count: int) -> FloatArray:
        """Return the posterior mean of 1 / (eigenvalue + penalty), as components × columns."""
        penalties = feature_count * _RIDGE_PENALTIES
        shrinkage = 1 / (self._eigenvalues + penalties)
        explained_squares = shrinkage @ (self._components.T @ labels) ** 2
        residual_squares = len(labels) * labels.var(axis=0) - explained_squares
        deviance = (len(labels) - 1) * np.log(residual_squares.clip(1e-12))
        complexity = -np.log(penalties * shrinkage).sum(axis=1, keepdims=True)
        return np.asarray(shrinkage.T @ softmax(-(deviance + complexity) / 2, axis=0))


class Estimator:
    """An additive model of the log-odds of being at risk, for one set of training `features`."""

    basis_class: ClassVar[type[Basis]]

    def __init__(self, features: FloatArray) -> None:
        self.basis = self.basis_class(features)
        self._solver = RegressionSolver(self.basis.training_terms)

    def fit_weights(self, labels: BoolArray) -> FloatArray:
        """Return, for each column of `labels`, uncalibrated weights that rank students by risk."""
        raise NotImplementedError

    def fit_log_odds(self, at_risk: BoolArray) -> tuple[FloatArray, float]:
        """Return the weights and the intercept of the calibrated log-odds."""
        raise NotImplementedError


class RankRidgeEstimator(Estimator):
    """Ridge regression on ranks, calibrated by Platt scaling of its leave-one-out scores."""

    basis_class = RankBasis

    def fit_weights(self, labels: BoolArray) -> FloatArray:
        return self._solver.solve_ridge(labels.astype(float), self.basis.feature_count)

    def fit_log_odds(self, at_risk: BoolArray) -> tuple[FloatArray, float]:
        labels, base_rate = at_risk[:, None].astype(float), at_risk.mean()
        # The derivative of the logit at `base_rate`, which converts probabilities to log-odds.
        logit_slope = 1 / (base_rate * (1 - base_rate))
        scores = logit_slope * self._solver.predict_leave_one_out(labels, self.basis.feature_count)
        slopes, intercepts = RegressionSolver(scores - scores.mean()).solve_logistic(labels)
        slope = float(slopes[0, 0])
        intercept = float(intercepts[0] - slope * scores.mean())
        if slope < _MIN_PLATT_SLOPE:  # noise can give a negative slope, which reverses the ranking
            slope, intercept = _MIN_PLATT_SLOPE, float(logit(base_rate))
        return slope * logit_slope * self.fit_weights(at_risk[:, None])[:, 0], intercept


class LogisticEstimator(Estimator):
    """Logistic regression on z-scores (the paper's section 7.3)."""

    basis_class = ZScoreBasis

    def fit_weights(self, labels: BoolArray) -> FloatArray:
        return self._solver.solve_logistic(labels.astype(float))[0]

    def fit_log_odds(self, at_risk: BoolArray) -> tuple[FloatArray, float]:
        weights, intercepts = self._solver.solve_logistic(at_risk[:, None].astype(float))
        return weights[:, 0], float(intercepts[0])


def get_estimator_class(method: str) -> type[Estimator]:
    """Return the estimator that implements `method`."""
    if method not in ("ranks", "paper"):
        raise InputError(f"method must be 'ranks' or 'paper', not {method!r}.")
    return RankRidgeEstimator if method == "ranks" else LogisticEstimator


def validate_class_sizes(at_risk: BoolArray, min_students: int, min_per_class: int) -> None:
    """Raise unless `at_risk` has `min_students` values, and `min_per_class` of each outcome."""
    student_count, at_risk_count = len(at_risk), int(at_risk.sum())
    fix = 'Set at_risk to another rule, such as "< 70".'
    if student_count and at_risk_count in (0, student_count):
        raise SettingError(
            f"There is only one class: {'all' if at_risk_count else 'none'} of the "
            f"{format_count(student_count, 'student')} are at risk, and a model needs both "
            f"outcomes. {fix}",
            "at_risk",
        )
    cause = (
        f"Too few students: {student_count}, with {at_risk_count} at risk. This needs "
        f"{min_students}, with at least {min_per_class} at risk and {min_per_class} not."
    )
    if student_count < min_students:
        raise InputError(f"{cause} Add another class.")
    if min(at_risk_count, student_count - at_risk_count) < min_per_class:
        raise SettingError(f"{cause} {fix}", "at_risk")
