import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import RidgeCV
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_predict

import lector_widgets as lw
from tests.slide_fixtures import create_deck_slides


@pytest.fixture(scope="module", params=["en", "ja"])
def demo(request):
    return lw.demo_course(request.param)


def test_quotes_match_text_at_their_offsets(demo):
    rows, sections = demo.simulation.highlights, demo.highlights.sections
    assert all(
        sections[row.section].text[row.start : row.end] == row.quote for row in rows.itertuples()
    )
    pd.testing.assert_frame_equal(demo.highlights.table.iloc[:, :4], rows.iloc[:, :4])
    assert rows.groupby("section")["student"].nunique().between(90, 115).all()


def test_aside_is_highlighted_often_and_neglected_topic_rarely(demo):
    passages = demo.simulation.highlight_truth.passages.reset_index()
    pairs = passages.merge(demo.simulation.highlights, on="section", suffixes=("", "_marked"))
    contained = pairs[pairs["start_marked"].between(pairs["start"], pairs["end"] - 1)]
    shares = contained["role"].value_counts() / passages["role"].value_counts() / 120
    assert shares["aside"] > 0.55
    assert shares["definition"] > 0.3
    assert shares["neglected"] < 0.06


def test_highlights_explain_about_quarter_of_score_variance(demo):
    scores, r2_values = demo.quizzes.groupby(["section", "student"])["score"].mean(), []
    for section in demo.highlights.sections:
        words, y = demo.highlights.matrix(section).align(scores[section], "inner", axis=0)
        ridge, folds = RidgeCV(np.logspace(0, 4, 9)), KFold(10, shuffle=True, random_state=0)
        r2_values.append(r2_score(y, cross_val_predict(ridge, words.to_numpy(float), y, cv=folds)))
    assert 0.15 < np.mean(r2_values) < 0.35


def test_effect_changes_quizzes_but_not_highlights(demo):
    no_effect, strong_effect = (
        lw.simulate_course(demo.slides, 1000, effect=effect) for effect in (0, 2)
    )
    pd.testing.assert_frame_equal(no_effect.highlights, strong_effect.highlights)
    for simulation, expected in ((no_effect, 0), (strong_effect, 0.8 / np.hypot(1, 0.8))):
        truth = simulation.highlight_truth.abilities
        assert truth["selectivity"].corr(truth["ability"]) == pytest.approx(expected, abs=0.07)
    selectivity = truth.groupby("student")["selectivity"].mean()
    assert selectivity.corr(strong_effect.truth.students.set_index("student")["focus"]) > 0.4


def test_answers_follow_the_rasch_model_and_some_are_missing(demo):
    truth = demo.simulation.highlight_truth
    answers = demo.simulation.quizzes.merge(truth.abilities).merge(truth.questions)
    probability = 1 / (1 + np.exp(answers["difficulty"] - answers["ability"]))
    bins = (
        answers.assign(probability=probability)
        .groupby(pd.qcut(probability, 4))[["correct", "probability"]]
        .mean()
    )
    assert bins["correct"].tolist() == pytest.approx(bins["probability"].tolist(), abs=0.04)
    assert len(answers) / (120 * 5 * 12) == pytest.approx(0.96 * 0.97, abs=0.03)


def test_single_slide_course_is_simulated_and_saved(tmp_path):
    simulation = lw.simulate_course(create_deck_slides(("Heap", "")), 1, key_topics="heap")
    assert simulation.highlight_truth.passages["role"].tolist() == ["neglected"]
    assert len([*simulation.save(tmp_path).iterdir()]) == 6
