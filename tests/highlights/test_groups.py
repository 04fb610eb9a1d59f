import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score

import lector_widgets as lw
from lector_widgets.highlights.groups import order_by_similarity
from lector_widgets.highlights.sections import Section

LINES = [f"line {number:02} says some more things here" for number in range(40)]
SECTION = Section("text", "\n".join(LINES))
LINE_LENGTH = len(LINES[0]) + 1


def simulate_line_highlights(probabilities, seed=0):
    """Return highlights of complete lines, drawn from `probabilities` (students × lines)."""
    students, lines = np.nonzero(
        np.random.default_rng(seed).random(probabilities.shape) < probabilities
    )
    table = pd.DataFrame({"student": [f"s{n:03}" for n in students], "section": "text"})
    spans = table.assign(start=lines * LINE_LENGTH, end=lines * LINE_LENGTH + LINE_LENGTH - 1)
    return lw.Highlights({"text": SECTION}, spans)


def simulate_three_groups():
    labels = np.repeat([0, 1, 2], [30, 20, 10])
    return labels, simulate_line_highlights(
        np.where(np.arange(40) % 3 == labels[:, None], 0.7, 0.05)
    )


def test_groups_recover_simulated_labels_in_order_of_size():
    labels, highlights = simulate_three_groups()
    groups = lw.highlight_groups(highlights)
    assert adjusted_rand_score(labels, groups.members) == 1
    assert groups.table["students"].to_dict() == {1: 30, 2: 20, 3: 10}
    assert [LINES.index(text) % 3 for text in groups.table["typical"]] == [0, 1, 2]
    assert groups.p_value == 0.001
    assert "Group 3, 10 students" in str(lw.chart(groups).altair.to_dict())


def test_groups_are_rarely_significant_when_class_is_homogeneous():
    popularity = np.tile(np.random.default_rng(0).uniform(0.05, 0.6, 40), (50, 1))
    results = [
        lw.highlight_groups(simulate_line_highlights(popularity, seed), n_groups=2)
        for seed in range(40)
    ]
    assert sum(groups.p_value <= 0.05 for groups in results) <= 5
    assert "could be chance" in max(results, key=lambda groups: groups.p_value).verdict


def test_order_by_similarity_keeps_groups_adjacent():
    labels, highlights = simulate_three_groups()
    order = [int(student[1:]) for student in order_by_similarity(highlights.matrix())]
    assert sorted(order) == list(range(60))
    assert np.count_nonzero(np.diff(labels[order])) <= 4  # a random order has 37 label changes


def test_identical_patterns_form_one_group():
    groups = lw.highlight_groups(simulate_line_highlights(np.tile(np.arange(40) < 9, (12, 1))))
    assert groups.table["students"].to_dict() == {1: 12}
    assert groups.p_value == 1


def test_groups_raise_when_students_are_too_few():
    with pytest.raises(lw.InputError, match="3 students highlighted here, and groups need 8"):
        lw.highlight_groups(simulate_line_highlights(np.ones((3, 40))))


@pytest.mark.parametrize("section", [None, "text"])
def test_groups_raise_for_an_argument_that_is_not_highlights(section):
    with pytest.raises(lw.InputError, match="read_highlights"):
        lw.highlight_groups(pd.DataFrame(), section=section)
