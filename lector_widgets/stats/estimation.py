"""Confidence intervals for clustered data, and repeated k-fold cross-validation."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats


class Estimate(NamedTuple):
    """A mean and the bounds of its confidence interval."""

    mean: float
    low: float
    high: float


def compute_clustered_mean(
    values: ArrayLike, clusters: ArrayLike, confidence: float = 0.95
) -> Estimate:
    """Return the mean of `values`, which are independent only between `clusters`.

    The interval is Student's t, from the cluster-robust (CR1) standard error. Its bounds are NaN
    if there is only one cluster.
    """
    samples = np.asarray(values, float)
    mean = float(samples.mean())
    residuals = sum_by_cluster(samples - mean, clusters)
    degrees_of_freedom = len(residuals) - 1
    if not degrees_of_freedom:
        return Estimate(mean, math.nan, math.nan)
    sum_variance = len(residuals) / degrees_of_freedom * (residuals**2).sum()
    standard_error = math.sqrt(sum_variance) / len(samples)
    margin = float(stats.t.ppf((1 + confidence) / 2, degrees_of_freedom)) * standard_error
    return Estimate(mean, mean - margin, mean + margin)


def sum_by_cluster(values: ArrayLike, clusters: ArrayLike) -> NDArray[np.float64]:
    """Return the sum of `values` in each cluster, in sorted order of `clusters`."""
    cluster_codes = np.unique(np.asarray(clusters), return_inverse=True)[1]
    return np.asarray(np.bincount(cluster_codes, np.asarray(values, float)), float)


class Fold(NamedTuple):
    """The row indices of a training set and of its test set."""

    train: NDArray[np.intp]
    test: NDArray[np.intp]


def create_repeated_folds(
    strata: ArrayLike, fold_count: int, repeat_count: int, random_state: int
) -> list[Fold]:
    """Return `fold_count` × `repeat_count` folds, stratified by the labels in `strata`."""
    labels, generator = np.asarray(strata), np.random.default_rng(random_state)
    folds = []
    for _ in range(repeat_count):
        order = np.lexsort((generator.random(len(labels)), labels))
        fold_indices = np.argsort(order) % fold_count
        folds += [
            Fold(np.flatnonzero(fold_indices != index), np.flatnonzero(fold_indices == index))
            for index in range(fold_count)
        ]
    return folds


def compute_corrected_mean(
    scores: ArrayLike, fold_count: int, confidence: float = 0.95
) -> Estimate:
    """Return the mean of the per-fold `scores`, with Nadeau and Bengio's corrected interval."""
    values = np.asarray(scores, float)
    mean = float(values.mean())
    standard_error = _compute_corrected_standard_error(values, fold_count)
    margin = float(stats.t.ppf((1 + confidence) / 2, len(values) - 1)) * standard_error
    return Estimate(mean, mean - margin, mean + margin)


def compute_corrected_p_value(differences: ArrayLike, fold_count: int) -> float:
    """Return the two-sided p-value of per-fold `differences`, by Nadeau and Bengio's t-test."""
    values = np.asarray(differences, float)
    mean = abs(float(values.mean()))
    standard_error = _compute_corrected_standard_error(values, fold_count)
    if not standard_error:
        return float(not mean)
    return float(2 * stats.t.sf(mean / standard_error, len(values) - 1))


def _compute_corrected_standard_error(values: NDArray[np.float64], fold_count: int) -> float:
    """Return the standard error with a test/train term, since repetitions add no new samples."""
    test_train_ratio = 1 / (fold_count - 1)
    return math.sqrt((1 / len(values) + test_train_ratio) * values.var(ddof=1))
