"""Confidence intervals, hypothesis tests, cross-validation folds and metrics."""

from lector_widgets.stats.estimation import (
    Estimate,
    Fold,
    compute_clustered_mean,
    compute_corrected_mean,
    compute_corrected_p_value,
    create_repeated_folds,
)
from lector_widgets.stats.metrics import compute_auc, compute_f1, compute_krippendorff_alpha
from lector_widgets.stats.permutation import (
    SIGNIFICANCE_LEVEL,
    adjust_holm,
    append_permutations,
    compute_max_t_critical_value,
    compute_max_t_p_values,
    compute_paired_p_value,
)

__all__ = [
    "SIGNIFICANCE_LEVEL",
    "Estimate",
    "Fold",
    "adjust_holm",
    "append_permutations",
    "compute_auc",
    "compute_clustered_mean",
    "compute_corrected_mean",
    "compute_corrected_p_value",
    "compute_f1",
    "compute_krippendorff_alpha",
    "compute_max_t_critical_value",
    "compute_max_t_p_values",
    "compute_paired_p_value",
    "create_repeated_folds",
]
