import numpy as np
import pytest
from scipy import stats
from sklearn.metrics import f1_score, roc_auc_score

from lector_widgets.stats import (
    adjust_holm,
    append_permutations,
    compute_auc,
    compute_corrected_mean,
    compute_corrected_p_value,
    compute_f1,
    compute_max_t_critical_value,
    compute_max_t_p_values,
    create_repeated_folds,
)


def test_repeated_folds_are_stratified_partitions():
    strata = np.arange(20) < 6
    folds = create_repeated_folds(strata, 3, 2, 0)
    for repeat in (folds[:3], folds[3:]):
        assert sorted(np.concatenate([fold.test for fold in repeat])) == list(range(20))
    for train, test in folds:
        assert (strata[test].sum(), sorted([*train, *test])) == (2, list(range(20)))
    assert list(folds[0].test) != list(folds[3].test)


def test_corrected_t_test_matches_manual_calculation():
    # The mean is 0.2 and the variance 0.01, so the error is √((1/3 + 1/2) × 0.01) = 0.091287.
    # With two degrees of freedom, p = 1 − t / √(t² + 2), and t² = 4.8.
    assert compute_corrected_p_value([0.1, 0.2, 0.3], 3) == pytest.approx(1 - (4.8 / 6.8) ** 0.5)
    assert compute_corrected_mean([0.1, 0.2, 0.3], 3) == pytest.approx(
        (0.2, -0.19278, 0.59278), abs=1e-5
    )
    assert compute_corrected_p_value([0, 0, 0], 3) == 1


def test_corrected_p_value_stays_high_when_folds_are_repeated():
    differences = [-0.1, 0.05, 0.2] * 20
    assert (
        stats.ttest_1samp(differences, 0).pvalue
        < 0.01
        < 0.5
        < compute_corrected_p_value(differences, 3)
    )


def test_max_t_compares_with_maximum_of_each_permutation():
    statistics = [[5, 1, 2, 6], [2, 3, 0, 0], [1, 0, 0, 0]]  # the maxima are 5, 3, 2 and 6
    assert list(compute_max_t_p_values(statistics)) == [0.5, 1, 1]
    assert compute_max_t_critical_value([np.arange(1, 101)]) == 95


def test_append_permutations_has_original_labels_in_first_column():
    columns = append_permutations(np.arange(9), 5, 0)
    assert list(columns[:, 0]) == list(range(9))
    assert (np.sort(columns, axis=0) == columns[:, :1]).all()
    assert len({tuple(column) for column in columns.T}) == 6


def test_holm_adjustment_matches_manual_calculation():
    assert adjust_holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_metrics_match_scikit_learn_when_scores_tie():
    generator = np.random.default_rng(0)
    y_true, y_score = generator.random((30, 4)) < 0.4, generator.integers(0, 4, (30, 4)) / 1
    assert compute_auc(y_true, y_score) == pytest.approx(
        roc_auc_score(y_true, y_score, average=None)
    )
    assert compute_f1(y_true, y_score > 1) == pytest.approx(
        f1_score(y_true, y_score > 1, average=None)
    )
    assert compute_auc(np.zeros((30, 1), bool), y_score[:, :1]) == 0.5
