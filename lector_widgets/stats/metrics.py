"""Binary classification metrics, on arrays of samples × trials, and inter-rater agreement."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import stats


def compute_auc(y_true: NDArray[np.bool_], y_score: NDArray[np.float64]) -> NDArray[np.float64]:
    """Return the ROC AUC of each column, or 0.5 where `y_true` has only one class."""
    positive_count = y_true.sum(axis=0)
    pair_count = positive_count * (len(y_true) - positive_count)
    rank_sum = (stats.rankdata(y_score, axis=0) * y_true).sum(axis=0)
    u_statistic = rank_sum - positive_count * (positive_count + 1) / 2
    return np.where(pair_count > 0, u_statistic / np.maximum(pair_count, 1), 0.5)


def compute_f1(y_true: NDArray[np.bool_], y_pred: NDArray[np.bool_]) -> NDArray[np.float64]:
    """Return the F1 score of each column, or 0 where neither argument has a positive."""
    denominator = y_true.sum(axis=0) + y_pred.sum(axis=0)
    return np.asarray(2 * (y_true & y_pred).sum(axis=0) / np.maximum(denominator, 1))


def compute_krippendorff_alpha(counts: ArrayLike) -> float:
    """Return Krippendorff's nominal alpha: 1 for full agreement and 0 for chance agreement.

    `counts` is items × categories, and holds the number of raters who assigned the category to the
    item. Alpha is NaN if no item is rated twice, or only one category is used.
    """
    table = np.asarray(counts, float)
    table = table[table.sum(axis=1) > 1]
    rater_counts, totals = table.sum(axis=1), table.sum(axis=0)
    if np.count_nonzero(totals) < 2:
        return math.nan
    observed = ((rater_counts**2 - (table**2).sum(axis=1)) / (rater_counts - 1)).sum()
    expected = (totals.sum() ** 2 - (totals**2).sum()) / (totals.sum() - 1)
    return float(1 - observed / expected)
