import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from lector_widgets.stats import (
    compute_clustered_mean,
    compute_krippendorff_alpha,
    compute_paired_p_value,
)

NONCONSTANT_SAMPLES = st.lists(st.integers(-9, 9), min_size=2, max_size=8).filter(
    lambda values: len(set(values)) > 1
)


def test_clustered_interval_matches_statsmodels():
    # statsmodels 0.15: OLS(values, ones).fit(cov_type="cluster", use_t=True, ...).conf_int()
    values = [0.2, 0.4, 0.4, 1, 0.8, 0.6, 0, 0.2, 0.6]
    assert compute_clustered_mean(values, list("aaabbcddd")) == pytest.approx(
        (4.2 / 9, 0.00311763, 0.9302157)
    )


@given(NONCONSTANT_SAMPLES)
def test_clustered_interval_equals_t_interval_when_clusters_are_singletons(values):
    expected = stats.ttest_1samp(values, 0).confidence_interval()
    assert compute_clustered_mean(values, range(len(values)))[1:] == pytest.approx(expected)


@given(NONCONSTANT_SAMPLES)
def test_clustered_statistics_are_invariant_to_duplicates_within_clusters(values):
    clusters = list(range(len(values)))
    assert compute_clustered_mean(values * 3, clusters * 3) == pytest.approx(
        compute_clustered_mean(values, clusters)
    )
    assert compute_paired_p_value(values * 3, clusters * 3) == compute_paired_p_value(
        values, clusters
    )


def test_clustered_interval_is_nan_when_there_is_one_cluster():
    assert compute_clustered_mean([1, 3], [0, 0]) == pytest.approx(
        (2, math.nan, math.nan), nan_ok=True
    )


@pytest.mark.parametrize(
    ("differences", "expected"),
    [
        ([1, 2, 3], 2 / 8),
        ([-1, 2, 3], 4 / 8),
        ([1] * 6, 2 / 64),
        ([0, 0], 1),
        ([5], 1),
        ([1, -1], 1),
    ],
)
def test_paired_p_value_is_fraction_of_sign_flips_at_least_as_extreme(differences, expected):
    assert compute_paired_p_value(differences, range(len(differences))) == pytest.approx(expected)


def test_monte_carlo_p_value_approximates_sign_test():
    p_value = compute_paired_p_value([1] * 26 + [-1] * 14, range(40))
    assert p_value == pytest.approx(stats.binomtest(26, 40).pvalue, abs=0.01)


def test_alpha_matches_krippendorff_package():
    raters = ["123321412...", "1233224125.3", ".3332342251.", "12332441251."]
    counts = [[item.count(value) for value in "12345"] for item in zip(*raters, strict=True)]
    assert compute_krippendorff_alpha(counts) == pytest.approx(0.743421052631579)


def test_alpha_handles_edge_cases():
    assert compute_krippendorff_alpha([[2, 0], [0, 2]]) == 1
    assert compute_krippendorff_alpha([[1, 1], [1, 1]]) == pytest.approx(1 - 4 / (8 / 3))
    assert np.isnan(compute_krippendorff_alpha([[1, 0], [0, 1]]))
    assert np.isnan(compute_krippendorff_alpha([[3, 0], [2, 0]]))
