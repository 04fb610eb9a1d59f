import numpy as np
import pandas as pd
import pytest
from sklearn.metrics.pairwise import cosine_similarity

import lector_widgets as lw
from lector_widgets.learners.baselines import (
    PageAudiences,
    compute_previous_similarity,
    compute_profile_similarity,
)
from lector_widgets.learners.events import compute_event_order, get_labels
from lector_widgets.learners.metrics import compute_weighted_measures
from tests.learners.engagement_simulation import simulate_engagement


def create_events(rows):
    return lw.read_engagement(pd.DataFrame(rows, columns=["student", "time", "page", "engaged"]))


def to_dense(events, values):
    matrix = np.zeros((len(events), len(events.names)))
    np.put_along_axis(matrix, events.topics, values, axis=1)
    return matrix


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("always-engaged", [1, 1, 1, 1, 1]),
        ("last-label", [0.5, 0.5, 1, 0, 0]),
        ("running-majority", [1 / 2, 1 / 2, 2 / 3, 1 / 3, 2 / 4]),
    ],
)
def test_trivial_baseline_matches_manual_calculation(name, expected):
    rows = [("a", 0, 1, 1), ("b", 0, 1, 0), ("a", 0, 2, 0), ("b", 5, 2, 1), ("a", 9, 3, 0)]
    assert lw.Baseline(name).replay(create_events(rows)) == pytest.approx(expected)


def test_similarities_match_dense_calculation():
    events = simulate_engagement(4, 12)
    order, matrix = compute_event_order(events), to_dense(events, events.coverage)
    cosine = compute_previous_similarity(events, order, events.coverage, jaccard=False)
    jaccard = compute_previous_similarity(events, order, np.ones(events.topics.shape), jaccard=True)
    profile = compute_profile_similarity(events, order, events.coverage)
    for rows in events.table.groupby("student").indices.values():
        assert cosine[rows[0]] == jaccard[rows[0]] == profile[rows[0]] == 0
        for position, row in enumerate(rows[1:], 1):
            references = [matrix[rows[position - 1]], matrix[rows[:position]].sum(axis=0)]
            expected = cosine_similarity(matrix[[row]], references)[0]
            assert [cosine[row], profile[row]] == pytest.approx(expected)
            current_topics = set(events.topics[row])
            previous_topics = set(events.topics[rows[position - 1]])
            assert jaccard[row] == pytest.approx(
                len(current_topics & previous_topics) / len(current_topics | previous_topics)
            )


def test_audience_overlap_counts_training_students():
    train = create_events(
        [("a", 0, 1, 1), ("a", 1, 1, 1), ("a", 2, 2, 1), ("b", 0, 1, 1), ("c", 0, 2, 0)]
    )
    test = create_events([("z", 0, 1, 1), ("z", 1, 2, 1), ("z", 2, 2, 1), ("z", 3, 7, 1)])
    assert PageAudiences(train).compute_overlap(test, compute_event_order(test)) == pytest.approx(
        [0, 1 / 3, 1, 0]
    )


def test_idf_counts_pages_and_matches_topics_by_name():
    rows = {"student": "a", "time": [0, 1, 2, 3], "page": [1, 1, 2, 3], "engaged": 1}
    audiences = PageAudiences(lw.read_engagement(pd.DataFrame(rows | {"topic": list("xxxy")})))
    assert audiences.compute_idf(["new", "y", "x"]) == pytest.approx(np.log([4, 2, 4 / 3]))


def test_fitted_threshold_separates_separable_labels():
    events = simulate_engagement()
    order = compute_event_order(events)
    events.table["engaged"] = (
        compute_previous_similarity(events, order, np.ones((len(events), 5)), True) > 0.5
    )
    predicted = lw.Baseline("jaccard-topics", measure="accuracy").fit(events).replay(events) >= 0.5
    assert compute_weighted_measures(order.student, get_labels(events), predicted)["accuracy"] == 1


def test_baseline_raises_when_name_is_unknown_or_not_fitted():
    with pytest.raises(lw.InputError, match="tf-idf"):
        lw.Baseline("tfidf")
    with pytest.raises(lw.InputError, match="Call fit"):
        lw.Baseline("cosine").replay(simulate_engagement(2))
