import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from lector_widgets.navigation.paper import jump_relevance, mixing_weight, point_alienation


def create_jumps(*rows):
    return pd.DataFrame(rows, columns=["student", "start", "end"])


def test_jump_relevance_matches_manual_calculation():
    relevance = jump_relevance(np.array([[0, 3, 1], [7, 0, 0], [0, 0, 0]]))
    expected = [[0, math.tanh(3), math.tanh(1 / 3)], [1, 0, 0], [0, 0, 0]]
    np.testing.assert_allclose(relevance, expected)


def test_point_alienation_matches_manual_calculation():
    counts, relevance = np.zeros((4, 4)), np.zeros((4, 4))
    counts[0], relevance[0] = [0, 2, 1, 0], [1, 0.5, 0.9, 0.2]
    # The pairs (1, 2), (1, 3) and (2, 3) differ by -0.4, 0.3 and 0.7.
    assert point_alienation(relevance, counts) == pytest.approx(-0.6 / 1.4)
    assert point_alienation(counts, counts) == -1
    assert point_alienation(-counts, counts) == 1
    assert point_alienation(np.ones((4, 4)), counts) == 0
    assert math.isnan(point_alienation(relevance, np.zeros((4, 4))))


@given(*[arrays(int, (5, 5), elements=st.integers(0, 4), fill=st.nothing())] * 2)
def test_point_alienation_matches_formula_at_any_scale(relevance, counts):
    alienations = []
    for start in range(5):
        ends = [end for end in range(5) if end != start]
        row, end_counts = relevance[start], counts[start]
        differences = [row[a] - row[b] for a in ends for b in ends if end_counts[a] > end_counts[b]]
        if differences:
            alienations.append(-sum(differences) / (sum(map(abs, differences)) or 1))
    expected = np.mean(alienations) if alienations else math.nan
    assert point_alienation(3.5 * relevance, counts) == pytest.approx(expected, nan_ok=True)


def test_mixing_weight_is_one_when_counts_overfit():
    # Each student jumps to a different similar page, which R₂ would fit perfectly in sample.
    similarity = np.zeros((9, 9))
    similarity[0, 1:4] = 1
    assert mixing_weight([(similarity, create_jumps(("a", 0, 1), ("b", 0, 2), ("c", 0, 3)))]) == 1


def test_mixing_weight_favors_counts_when_content_misleads():
    similarity = np.array([[1, 0, 2], [0, 1, 0], [2, 0, 1]])
    shared_jumps = create_jumps(*((student, 0, 1) for student in "abcdef"))
    # The target page scores 1 - α and the other 2α, so any α below 1/3 ranks correctly.
    assert mixing_weight([(similarity, shared_jumps), (np.eye(1), create_jumps())]) == 0.3


def test_mixing_weight_has_default_when_students_are_too_few():
    assert mixing_weight([]) == mixing_weight([(np.eye(2), create_jumps())]) == 1
    assert mixing_weight([(np.eye(2), create_jumps(("a", 0, 1)))]) == 0.5
