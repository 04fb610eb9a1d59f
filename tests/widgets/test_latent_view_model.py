import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lector_widgets.students import compute_percentiles
from lector_widgets.widgets.latent_view_model import (
    MISSING_LEVEL,
    Projection,
    compare_group,
    compute_color_scale,
    compute_feature_gradients,
    find_extreme_features,
    format_value,
    normalize_to_cube,
)

FEATURES = pd.DataFrame(
    {"x": [1.0, 2, 3, 10], "y": [5.0, 0, 5, 0], "z": [None, 1.0, 2, None]}, [*"abcd"]
)


def test_color_scale_is_linear_when_column_is_symmetric():
    scale = compute_color_scale(pd.Series([10, 20, 30, None, 50, 40]))
    assert scale.levels.tolist() == [0, 64, 127, MISSING_LEVEL, 254, 190]
    assert scale[1:] == ([(0, "10"), (0.5, "30"), (1, "50")], False)


def test_color_scale_uses_ranks_when_column_is_skewed():
    scale = compute_color_scale(pd.Series([0.0, 1, 2, 3, 50_000]))
    assert scale.levels == pytest.approx([0, 63.5, 127, 190.5, 254], abs=0.5)
    assert [label for _, label in scale.ticks] == ["0", "1", "2", "3", "50k"]
    assert scale.is_ranked


def test_color_scale_handles_constant_missing_and_grade_columns():
    assert compute_color_scale(pd.Series([7.0, 7])).ticks == [(0.5, "7")]
    assert compute_color_scale(pd.Series([np.nan, np.nan])).levels.tolist() == [
        MISSING_LEVEL,
        MISSING_LEVEL,
    ]
    assert compute_color_scale(pd.Series([2.0, 0, 1]), "FBA").ticks == [
        (0, "F"),
        (0.5, "B"),
        (1, "A"),
    ]


@given(st.lists(st.integers(-5, 10**6), min_size=1, max_size=30))
def test_color_levels_are_monotonic(values):
    levels = compute_color_scale(pd.Series(sorted(values), dtype=float)).levels.tolist()
    assert levels == sorted(levels)
    assert MISSING_LEVEL not in levels


def test_format_value_abbreviates_numbers():
    values = [0.012345, 1234.4, 19_640, 999_999, np.nan]
    assert [*map(format_value, values)] == ["0.0123", "1,234", "19.6k", "1M", "–"]


def test_compare_group_returns_means_and_ranks():
    table = compare_group(FEATURES, compute_percentiles(FEATURES), ["c", "d"])
    assert table.index.tolist() == ["x", "z", "y"]
    # x has the ranks 1/8, 3/8, 5/8 and 7/8, whose variance is 5/64.
    margin = 1.96 * (5 / 64 / 2 * (4 - 2) / (4 - 1)) ** 0.5
    assert table.loc["x"].tolist() == pytest.approx([6.5, 4, 0.75, margin], abs=1e-4)
    assert "z" not in compare_group(FEATURES, compute_percentiles(FEATURES), ["a"]).index
    assert compare_group(FEATURES, compute_percentiles(FEATURES), []).empty


def test_compare_group_has_five_percent_false_positive_rate():
    values = pd.DataFrame(np.random.default_rng(0).lognormal(size=(40, 1000)))
    table = compare_group(values, compute_percentiles(values), list(range(15)))
    assert 0.03 < (abs(table["rank"] - 0.5) > table["chance"]).mean() < 0.07


def test_extreme_features_are_farthest_from_median_rank():
    columns, values, ranks = find_extreme_features(FEATURES, compute_percentiles(FEATURES), 2)
    assert columns.tolist() == [[0, 1], [1, 2], [1, 2], [0, 1]]
    assert (values[3].tolist(), ranks[3].tolist()) == ([10, 0], [0.875, 0.25])


def test_feature_gradients_omit_insignificant_columns():
    grid = np.array([(x, y, 0.0) for x in range(4) for y in range(4)])
    x, y, _ = grid.T
    ranks = pd.DataFrame(
        {"linear": 3 * x - 4 * y, "checkerboard": (x + y) % 2, "constant": 1, "missing": np.nan}
    )
    ranks.loc[0, "linear"] = np.nan
    [gradient] = compute_feature_gradients(grid, ranks)
    assert gradient["name"] == "linear"
    assert [*gradient["direction"], gradient["strength"]] == pytest.approx([0.6, -0.8, 0, 1])


def test_cube_includes_deviations_and_keeps_unused_axis_flat():
    points, deviations = np.array([[0, -0.01], [8, 0.01]]), np.ones((2, 2))
    cube = normalize_to_cube(Projection(points, ["used", "unused"], deviations))
    assert (cube.low[0], cube.high[0]) == pytest.approx((-1.2, 9.2))
    assert cube.points[1] == pytest.approx([4 / 5.2, 0.01 / 1.0504, 0])
    assert cube.deviations[1, 0] == pytest.approx(1 / 5.2)
