import itertools
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import ndcg_score

import lector_widgets as lw
from lector_widgets.navigation.cross_validation import (
    compute_miss_probability,
    compute_rank_probabilities,
)
from lector_widgets.navigation.evaluation import compute_measures
from tests.slide_fixtures import create_deck_slides


def create_jumps(rows, pages=20):
    table = pd.DataFrame(rows, columns=["student", "start", "end"]).assign(material="deck")
    table.attrs["pages"] = {"deck": pages}
    return table


@pytest.fixture(scope="module")
def shared_jumps():
    """Twelve students who all make the same long jumps, and one one-page jump."""
    pairs = [(8, 1), (10, 2), (12, 3), (13, 1), (17, 4), (20, 5), (3, 4)]
    return create_jumps([(f"s{i:02}", *pair) for i in range(12) for pair in pairs])


@pytest.fixture(scope="module")
def evaluation(shared_jumps):
    types = {f"s{i:02}": "AB"[i % 2] for i in range(11)}
    return lw.evaluate_recommender(shared_jumps, types=types, repeats=2)


@given(st.lists(st.sampled_from([0.0, 1.0, 2.0, np.nan]), min_size=1, max_size=6))
def test_rank_probabilities_average_over_tie_orders(scores):
    orders = list(itertools.permutations(np.flatnonzero(~np.isnan(scores))))
    expected = np.zeros((len(scores), 5))
    for order in orders:
        for rank, page in enumerate(sorted(order, key=lambda page: -scores[page])[:5]):
            expected[page, rank] += 1 / len(orders)
    np.testing.assert_allclose(compute_rank_probabilities(np.array([scores]))[0], expected)


def test_measures_match_manual_calculation_and_scikit_learn():
    scores = np.array([[5.0, 4, 4, 2, 1, 0]])
    jumps = create_jumps([("a", 0, 0), ("a", 0, 2), ("a", 0, 0), ("b", 0, 5)])
    values = {
        name: pair[0]
        for name, pair in compute_measures(
            jumps, compute_rank_probabilities(scores)[0, jumps.end]
        ).items()
    }
    assert values["hit rate"].mean(axis=0).tolist() == [0.5, 0.625, 0.75, 0.75, 0.75]
    np.testing.assert_allclose(values["precision"], [[1, 0.75, 2 / 3, 0.5, 0.4], [0] * 5])
    np.testing.assert_allclose(values["recall"][0], [0.5, 0.75, 1, 1, 1])
    np.testing.assert_allclose(values["F1"][0], [2 / 3, 0.75, 0.8, 2 / 3, 4 / 7])
    expected = [ndcg_score([[1, 0, 1, 0, 0, 0]], scores, k=n) for n in range(1, 6)]
    np.testing.assert_allclose(values["NDCG"][0], expected)


def test_miss_probability_multiplies_over_starts():
    ranks = compute_rank_probabilities(np.array([[1, 1, np.nan]] * 2))
    assert compute_miss_probability(ranks)[:, :2].tolist() == [[0.25, 0], [0.25, 0], [1, 1]]


def test_shared_jumps_are_predicted_better_than_baselines(evaluation):
    hits = evaluation.summary()
    assert list(hits.index) == ["lector", "counts", "offsets", "previous", "chance"]
    assert hits.loc["counts"].tolist() == [1] * 5
    assert hits.loc["previous"].tolist() == [0] * 5
    assert hits.loc["chance", 3] == pytest.approx((5 * 3 / 17 + 3 / 18) / 6)
    assert evaluation.summary("coverage").loc["counts", 1] == pytest.approx(5 / 20)
    assert "It beats the commonest offsets" in evaluation.verdict
    assert "72 jumps of 2 pages or more by 12 students" in evaluation._repr_html_()
    assert "Shorter jumps left out: 12" in evaluation.notes[0]
    assert "6 jumps" in evaluation.notes[1]
    assert evaluation.verdict in repr(evaluation)


def test_table_counts_jumps_by_group(evaluation):
    sizes = evaluation.table.groupby("group", sort=False)["jumps"].first()
    expected = {"all": 72, "beginning": 12, "middle": 24, "end": 36, "A": 36, "B": 30}
    assert list(sizes.items()) == list(expected.items())
    assert evaluation.summary("NDCG", by="part").shape == (15, 5)


def test_verdict_finds_no_difference_for_random_jumps():
    pairs = np.random.default_rng(0).integers(1, 61, (300, 2))
    random_jumps = create_jumps(
        [(f"s{i % 30}", *pair) for i, pair in enumerate(pairs)] * 3, pages=60
    )
    evaluation = lw.evaluate_recommender(random_jumps, models="counts", repeats=1)
    assert evaluation.summary().loc["counts", 3] < 0.1  # it would be over 0.5 on seen students
    assert "beats" not in evaluation.verdict
    assert "cannot be told from" in evaluation.verdict
    rows = evaluation.rows().query("model == 'counts' and n == 5").iloc[0]
    assert rows["low"] < rows["value"] < rows["high"]


def test_test_students_are_excluded_from_fit(shared_jumps, monkeypatch):
    fitted_students, fit = set(), lw.PageRecommender.fit

    def spy(self, jumps, *args, **options):
        fitted_students.update(jumps["student"], options["types"].index)
        return fit(self, jumps, *args, **options)

    monkeypatch.setattr(lw.PageRecommender, "fit", spy)
    test_jumps = create_jumps([("s00", 8, 1), ("new", 8, 1), ("new", 15, 9)])
    types = dict.fromkeys(shared_jumps["student"], "A") | {"new": "C"}
    evaluation = lw.evaluate_recommender(shared_jumps, test=test_jumps, types=types, per_type=True)
    assert fitted_students == set(shared_jumps["student"]) - {"s00"}
    assert "in test too: 1 student" in evaluation.notes[-1]
    assert evaluation.summary().loc["counts", 1] == pytest.approx(2 / 3, abs=0.03)


def test_per_type_improves_hit_rate_when_types_differ():
    jumps = create_jumps([(f"s{i}", 15, 2 + 5 * (i % 2)) for i in range(20)])
    options = {"types": {f"s{i}": "AB"[i % 2] for i in range(20)}, "repeats": 1}
    pooled = lw.evaluate_recommender(jumps, **options).summary()[1]["lector"]
    per_type = lw.evaluate_recommender(jumps, per_type=True, **options).summary()[1]["lector"]
    assert pooled <= 0.5 < per_type


def test_content_models_find_page_with_same_term(tiny_encoder):
    words = ["cat", "dog", "fish", "bird", "horse", "cow", "goat", "cat"]
    topics = lw.extract_topics(
        create_deck_slides(*(("", f"The {word}.") for word in words)), encoder=tiny_encoder
    )
    jumps = create_jumps([("a", 8, 1), ("b", 8, 1)], pages=8)
    hits = lw.evaluate_recommender(jumps, topics, models=["content only", "paper"]).summary()[1]
    assert hits["content only"] == hits["paper"] == 1


def test_result_is_independent_of_row_order(shared_jumps):
    sample = shared_jumps.sample(40, random_state=0)
    first, second = (lw.evaluate_recommender(rows, repeats=1) for rows in (sample, sample[::-1]))
    pd.testing.assert_frame_equal(first.table, second.table)


@pytest.mark.parametrize("by", ["overall", "part", "type"])
def test_chart_includes_baselines(evaluation, by):
    figure = lw.chart(evaluation, measure="NDCG", by=by)
    assert "commonest offsets" in json.dumps(figure._repr_mimebundle_()[0], allow_nan=False)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "best"}, "Choose from 'lector'"),
        ({"models": "content only"}, "needs topics"),
        ({"min_distance": 19}, "lower min_distance"),
        ({"repeats": 0}, "whole number"),
        ({"per_type": True}, "needs types"),
        ({"types": 3}, "a type for each student"),
        ({"test": 3}, "logs.jumps"),
    ],
)
def test_evaluate_recommender_raises_for_invalid_options(shared_jumps, options, message):
    with pytest.raises(lw.InputError, match=message):
        lw.evaluate_recommender(shared_jumps, **options)


def test_jumps_beyond_page_count_are_excluded(shared_jumps, tmp_path):
    shared_jumps.to_csv(tmp_path / "jumps.csv", index=False)
    evaluation = lw.evaluate_recommender(tmp_path / "jumps.csv", pages={"deck": 18}, repeats=1)
    assert "60 jumps" in evaluation.notes[0]
    assert "pass a deck's end: 12 jumps" in evaluation.notes[1]


def test_insufficient_students_or_unknown_measure_raises(shared_jumps, evaluation):
    with pytest.raises(lw.InputError, match="needs two students"):
        lw.evaluate_recommender(shared_jumps.head(0))
    with pytest.raises(lw.InputError, match="none is left"):
        lw.evaluate_recommender(shared_jumps, test=shared_jumps)
    with pytest.raises(lw.InputError, match="'hit rate', 'precision'"):
        evaluation.summary("accuracy")


def test_hit_rate_reaches_target_on_real_log(real_data):
    logs = lw.read_logs(real_data / "logs" / "icce2018" / "clickstream.csv")
    hits = lw.evaluate_recommender(logs.jumps(min_seconds=10)).summary()[3]
    assert hits["lector"] >= 0.53
    assert hits["lector"] > hits["offsets"] > hits["counts"] > hits["chance"]
