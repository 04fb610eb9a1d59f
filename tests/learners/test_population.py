"""The population predictor, against manual and brute-force calculations."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lector_widgets as lw
from lector_widgets.errors import InputError
from lector_widgets.learners.population import Population, from_others

ROWS = st.lists(
    st.tuples(
        *(st.sampled_from("abc"), st.sampled_from("AB"), st.integers(0, 2), st.integers(0, 4)),
        *(st.booleans(), st.sampled_from(["x", "y", None]), st.sampled_from(["z", None])),
    ),
    min_size=1,
    max_size=25,
)


def create_events(rows):
    columns = ["student", "material", "page", "time", "engaged", "topic_1", "topic_2"]
    return lw.read_engagement(pd.DataFrame(rows, columns=columns))


def compute_expected_rate(row, training):
    def shrink_rate(rows, prior, strength):
        return (sum(other[4] for other in rows) + strength * prior) / (len(rows) + strength)

    overall = shrink_rate(training, 0.5, 2)
    topic_rows = [[other for other in training if topic in other[5:]] for topic in row[5:] if topic]
    topics = np.mean([shrink_rate(rows, overall, 20) for rows in topic_rows if rows] or [overall])
    material = shrink_rate([other for other in training if other[1] == row[1]], topics, 20)
    return shrink_rate([other for other in training if other[1:3] == row[1:3]], material, 10)


def flip_labels(events, mask):
    return replace(events, table=events.table.assign(engaged=events.table["engaged"] ^ mask))


def test_from_others_matches_manual_calculation():
    events = create_events(
        [("ann", "A", 1, 0, True, "x", None), ("bob", "A", 1, 1, False, "x", None)]
    )
    # Overall 2/3, the topic 43/63, the material 923/1323, and then the page.
    assert from_others(events) == pytest.approx([0.5, (1 + 10 * 923 / 1323) / 11])


@given(ROWS, ROWS)
def test_predict_counts_only_other_students(training, query):
    expected = [
        compute_expected_rate(row, [other for other in training if other[0] != row[0]])
        for row in query
    ]
    predicted = Population().fit(create_events(training)).predict(create_events(query))
    assert predicted == pytest.approx(expected)


@given(ROWS)
def test_from_others_counts_only_earlier_events(rows):
    expected = [
        compute_expected_rate(
            row, [other for other in rows if other[0] != row[0] and other[3] < row[3]]
        )
        for row in rows
    ]
    assert from_others(create_events(rows)) == pytest.approx(expected)


@given(ROWS)
def test_prediction_ignores_own_and_later_labels(rows):
    events = create_events(rows)
    is_student = (events.table["student"] == rows[0][0]).to_numpy()
    before, after = (
        Population().fit(variant).predict(variant)
        for variant in (events, flip_labels(events, is_student))
    )
    assert (before == after)[is_student].all()
    is_excluded = is_student | (events.table["time"] >= rows[0][3])
    assert from_others(flip_labels(events, is_excluded))[0] == from_others(events)[0]


def test_population_handles_empty_events_and_requires_fit():
    events = create_events([("ann", "A", 1, 0, True, "x", None)])
    empty = events.select(students=[])
    assert Population().fit(empty).predict(events).tolist() == [0.5]
    assert len(Population().fit(events).predict(empty)) == len(from_others(empty)) == 0
    with pytest.raises(InputError, match="Call fit"):
        Population().predict(events)
