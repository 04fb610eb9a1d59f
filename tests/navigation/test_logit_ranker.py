import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import lector_widgets as lw
from lector_widgets.navigation.features import ContentFeatures, JumpFeatures, StopFeatures
from lector_widgets.navigation.inputs import JumpCounts, PageIndex, PagePairs
from lector_widgets.navigation.logit_ranker import (
    ChoiceSet,
    DirichletCounts,
    fit_logit,
    select_causes,
)

PAGE_INDEX = PageIndex({"a": list(range(1, 10)), "b": list(range(1, 7))})
# start, end, student, count
JUMPS = JumpCounts(
    *np.array([(4, 0, 0, 4), (4, 0, 1, 1), (4, 7, 1, 1), (0, 3, 2, 1), (9, 13, 1, 1)]).T
)


def test_binary_choice_matches_logistic_regression():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(3, 400))
    differences = (features[:, ::2] - features[:, 1::2]).T
    chose_first = differences @ [1, -2, 0] + rng.logistic(size=200) > 0
    sample_weight = rng.uniform(1, 3, 200)
    choices = ChoiceSet(
        features, np.zeros(400), np.full(200, 2), np.c_[chose_first, ~chose_first].ravel()
    )
    reference = LogisticRegression(fit_intercept=False, tol=1e-8).fit(
        differences, chose_first, sample_weight
    )
    weights = fit_logit(choices, sample_weight, np.zeros(3), np.ones(3))
    assert weights == pytest.approx(reference.coef_[0], abs=5e-3)


@pytest.mark.parametrize("student", [0, 1, 2])
def test_features_exclude_own_student(student):
    content, pairs = ContentFeatures(None, PAGE_INDEX), PAGE_INDEX.list_pairs(np.arange(15))
    student_pairs = pairs._replace(student=np.full(len(pairs.start), student))
    expected = JumpFeatures(JUMPS.select(JUMPS.student != student), PAGE_INDEX, content)
    assert JumpFeatures(JUMPS, PAGE_INDEX, content).compute_features(
        student_pairs
    ) == pytest.approx(expected.compute_features(pairs))


def test_counts_are_square_rooted_and_shrunk():
    posterior, _ = DirichletCounts(JUMPS, PAGE_INDEX).shrink_to_prior(
        PagePairs(np.array([4]), np.array([0])), 0.25
    )
    assert posterior == pytest.approx((2 + 1 + 16 * 0.25) / (4 + 16))


def test_stop_rate_matches_manual_calculation():
    # One student stopped on the fourth page, and three votes passed it.
    _, rate, _ = StopFeatures(JUMPS, PAGE_INDEX).compute_features(
        PagePairs(np.array([8]), np.array([3]))
    )
    assert np.exp(rate) == pytest.approx((1 + 0.5) / (1 + 3 + 2))


def test_select_causes_reports_only_large_lifts():
    assert select_causes({"defines": -1, "similar": 0.1, "popular": 2}, 0) == ["popular"]
    assert select_causes({"defines": 1, "popular": 2}, 0.5) == ["defines", "jump_count"]
    assert select_causes({"popular": 2}, 0.95) == ["jump_count"]


def test_logit_ranker_beats_baselines_on_real_log(real_data):
    jumps = lw.read_logs(real_data / "logs/icce2018/clickstream.csv").jumps(min_seconds=10)
    is_test = jumps["student"].isin(sorted(set(jumps["student"]))[::2])
    long_jumps = jumps[is_test & ((jumps["end"] - jumps["start"]).abs() >= 2)]

    def count_hits(model):
        recommender = lw.PageRecommender(model, min_distance=2).fit(jumps[~is_test])
        return sum(
            end in recommender.recommend(material, start)["page"].tolist()
            for material, start, end in long_jumps[["material", "start", "end"]].to_numpy()
        )

    assert count_hits("lector") > count_hits("offsets") > count_hits("counts")
