"""Permutation tests and corrections for multiple comparisons."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from lector_widgets.stats.estimation import sum_by_cluster

SIGNIFICANCE_LEVEL = 0.05
_MAX_EXACT_CLUSTERS, _SAMPLE_COUNT, _BATCH_SIZE = 14, 10_000, 500


def append_permutations(
    labels: NDArray[Any], permutation_count: int, random_state: int
) -> NDArray[Any]:
    """Return an array whose first column is `labels` and whose other columns are permutations."""
    columns = np.tile(labels, (permutation_count + 1, 1))
    np.random.default_rng(random_state).permuted(columns[1:], axis=1, out=columns[1:])
    return columns.T


def compute_max_t_p_values(statistics: ArrayLike) -> NDArray[np.float64]:
    """Return each test's p-value against the permutation distribution of the maximum statistic.

    `statistics` has a row for each test and the columns of `append_permutations`. This is Westfall
    and Young's max-T procedure, which controls the family-wise error rate.
    """
    table = np.atleast_2d(np.asarray(statistics, float))
    observed, maxima = table[:, :1], table.max(axis=0)
    # A permutation that yields the same groups must count as a tie despite rounding error.
    return np.asarray(((maxima >= observed) | np.isclose(maxima, observed)).mean(axis=1))


def compute_max_t_critical_value(statistics: ArrayLike) -> float:
    """Return the value that the maximum statistic exceeds in `SIGNIFICANCE_LEVEL` of columns."""
    maxima = np.atleast_2d(np.asarray(statistics, float)).max(axis=0)
    return float(np.quantile(maxima, 1 - SIGNIFICANCE_LEVEL, method="inverted_cdf"))


def adjust_holm(p_values: ArrayLike) -> NDArray[np.float64]:
    """Return `p_values` adjusted for multiple comparisons by Holm's method."""
    values = np.asarray(p_values, float)
    order = np.argsort(values)
    adjusted = np.maximum.accumulate(values[order] * np.arange(len(values), 0, -1))
    return np.asarray(adjusted.clip(max=1)[np.argsort(order)])


def compute_paired_p_value(
    differences: ArrayLike, clusters: ArrayLike, random_state: int = 0
) -> float:
    """Return the two-sided p-value of the mean of `differences`, by a sign-flip test on `clusters`.

    The test is exact for up to 14 clusters with a nonzero sum. Beyond that it is a Monte Carlo
    test, and the p-value is at least 0.0001.
    """
    sums = sum_by_cluster(differences, clusters)
    sums = sums[~np.isclose(sums, 0)]  # a zero sum is invariant under a sign flip
    if len(sums) <= _MAX_EXACT_CLUSTERS:
        flipped_sums = (np.arange(2 ** len(sums))[:, None] >> np.arange(len(sums)) & 1) @ sums
    else:
        rng, shape = np.random.default_rng(random_state), (_BATCH_SIZE, len(sums))
        flip_masks = (
            rng.integers(2, size=shape, dtype=bool) for _ in range(_SAMPLE_COUNT // _BATCH_SIZE)
        )
        flipped_sums = np.concatenate([batch @ sums for batch in flip_masks])
        flipped_sums[0] = 0  # the observed signs count as one of the samples
    return compute_max_t_p_values(abs(sums.sum() - 2 * flipped_sums)).item()
