import numpy as np
import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets.highlights.score_model import cross_validation
from tests.highlights.signal_simulation import (
    create_highlights_from_masks,
    create_score_table,
    create_student_ids,
    simulate_correlated_noise,
    simulate_signal,
)


def compute_detection_rate(cases, *arguments, **options):
    options = {"folds": 2, "shuffles": 99} | options
    return np.mean(
        [lw.highlight_signal(*case, *arguments, **options).beats_chance() for case in cases]
    )


@pytest.mark.parametrize(
    ("kind", "run_count"), [("key sentences", 60), ("reader type", 10), ("amount", 10)]
)
def test_signal_has_80_percent_power_when_r2_is_20_percent(kind, run_count):
    assert (
        compute_detection_rate(
            simulate_signal(seed, kind, sentence_length=5) for seed in range(run_count)
        )
        >= 0.8
    )


def test_false_positive_rate_matches_significance_level():
    cases = (
        simulate_signal(seed, r2=0, sentence_count=20, sentence_length=5) for seed in range(120)
    )
    assert 0.015 <= compute_detection_rate(cases) <= 0.09


def test_false_positive_rate_is_controlled_when_sections_share_students():
    assert (
        compute_detection_rate(
            (simulate_correlated_noise(seed, 4, attendance=0.9) for seed in range(50)), "amount"
        )
        <= 0.1
    )


def test_p_value_is_unchanged_when_section_is_duplicated():
    highlights, scores = simulate_signal(3, "amount", r2=0.02, sentence_count=10)
    mask, score = highlights.matrix(), scores.set_index("student")["score"]
    single, copies = (
        lw.highlight_signal(
            create_highlights_from_masks(dict.fromkeys(names, mask)),
            create_score_table(dict.fromkeys(names, score)),
            "amount",
        )
        for names in ("a", "abcdef")
    )
    assert copies.p_value == pytest.approx(single.p_value, abs=0.04)
    assert copies.table["p_value"].max() == pytest.approx(single.p_value, abs=0.06)


def test_squared_correlation_has_high_null_value_and_is_not_significant():
    highlights, scores = simulate_signal(0, r2=0, student_count=70)
    signal = lw.highlight_signal(highlights, scores, "amount", paper=True, penalty=1e9)
    assert signal.table["chance"].item() == pytest.approx(9 / 69, abs=0.02)
    assert signal.r < 0
    assert signal.p_value == signal.table["p_value"].item() == 1
    assert "do not predict" in signal.verdict


@pytest.mark.parametrize("is_punctuated", [True, False])
def test_signal_recovers_r2_and_key_sentences(is_punctuated):
    signal = lw.highlight_signal(
        *simulate_signal(0, r2=0.6, student_count=300, is_punctuated=is_punctuated), shuffles=99
    )
    row, weights = signal.table.loc["a"], signal.weights("a")
    assert row["chance_high"] < row["low"] < signal.r2 < row["high"]
    assert signal.r2 == pytest.approx(0.6, abs=0.1)
    assert signal.p_value == 0.01
    assert list(weights.index) == list(range(320))
    np.testing.assert_allclose(weights.groupby(weights.index // 8).sum()[3:], 0, atol=0.02)
    assert weights[:24].sum() > 0.2
    assert "Highlights predict scores" in repr(signal)


def test_signal_is_invariant_to_score_scale():
    highlights, scores = simulate_signal(1)
    small, large = (
        lw.highlight_signal(highlights, scores.assign(score=scores["score"] * factor), shuffles=99)
        for factor in (1, 100)
    )
    pd.testing.assert_frame_equal(small.table, large.table, atol=1e-4)


def test_only_predictive_section_is_significant():
    highlights, scores = simulate_correlated_noise(0, student_count=100)
    contrast = highlights.matrix("2")[4] * 1.0 - highlights.matrix("2")[9]
    scores["score"] += 2 * scores["student"].map(contrast).where(scores["section"] == "2").fillna(0)
    signal = lw.highlight_signal(highlights, scores, shuffles=199)
    assert signal.beats_chance()
    assert [name for name in signal.table.index if signal.beats_chance(name)] == ["2"]
    assert (signal.table["p_value"] >= signal.table["p_alone"]).all()
    with pytest.raises(lw.InputError, match="Name a section"):
        signal.weights()
    with pytest.raises(lw.InputError, match="'x' was not modelled"):
        signal.beats_chance("x")


def test_topics_pool_sections_that_are_too_small_alone(monkeypatch):
    rng, names = np.random.default_rng(0), [f"{number}" for number in range(12)]
    masks = {
        name: pd.DataFrame(rng.random((12, 12)) < 0.5, create_student_ids(12)) for name in names
    }
    # Topic 0 is at a different word in each section, and sections differ in difficulty.
    scores = {n: masks[n][int(n)] + rng.normal(int(n), 0.7, 12) for n in names}
    mentions = [(n, f"t{t}", (int(n) + t) % 12) for n in names for t in range(6)]
    table = pd.DataFrame(mentions, columns=["section", "topic", "first"]).eval("stop = first + 1")
    monkeypatch.setattr(cross_validation, "find_topic_mentions", lambda *_: table)
    signal = lw.highlight_signal(
        create_highlights_from_masks(masks), create_score_table(scores), "topics"
    )
    assert signal.p_value < 0.01
    assert signal.r2 < 0.5
    assert [signal.weights(name).idxmax() for name in names] == list(range(12))


def test_notes_list_excluded_data():
    mask = pd.DataFrame(np.random.default_rng(0).random((14, 30)) < 0.5, create_student_ids(14))
    highlights = create_highlights_from_masks(
        {"ok": mask, "few": mask[:3], "flat": mask, "quizless": mask}
    )
    varied = pd.Series(np.arange(16.0), create_student_ids(16))
    scores = create_score_table(
        {"ok": varied[1:], "few": varied[:3], "flat": varied * 0, "lost": varied}
    )
    signal = lw.highlight_signal(highlights, scores, shuffles=19)
    assert signal.table["students"].to_dict() == {"ok": 13}
    for fragment in ("(most: 3): 'few'", "score: 'flat'", "scores: 'quizless'", "text: 'lost'"):
        assert fragment in " ".join(signal.notes)
    assert "1 highlighted reading with no score" in signal._repr_html_()
    all_students = lw.highlight_signal(highlights, scores, shuffles=19, highlighters_only=False)
    assert all_students.table["students"].to_dict() == {"ok": 15}


@pytest.mark.parametrize("name", ["auto", "word", "pca(2)"])
def test_identical_highlights_predict_nothing(name):
    highlights = create_highlights_from_masks(
        {"a": pd.DataFrame(True, create_student_ids(12), range(5))}
    )
    scores = create_score_table({"a": pd.Series(np.arange(12.0), create_student_ids(12))})
    signal = lw.highlight_signal(highlights, scores, name)
    assert signal.p_value == 1
    assert not signal.weights().any()


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"student": "nobody"}, {}, "No student id matches"),
        ({"section": "b"}, {}, "No section id matches"),
        ({"score": 0.1}, {}, "the same score"),
        ({}, {"min_students": 50}, "under 50 scored highlighters"),
        ({}, {"folds": 1}, "folds must be"),
        ({}, {"shuffles": 0}, "shuffles must be"),
        ({}, {"penalty": -1}, "penalty must be"),
        ({}, {"measure": "auc"}, "no measure"),
        ({}, {"representation": "auto", "penalty": 1}, "estimates its penalty"),
    ],
)
def test_signal_raises_when_input_is_invalid(columns, options, message):
    highlights, scores = simulate_signal(0, student_count=20)
    with pytest.raises(lw.InputError, match=message):
        lw.highlight_signal(highlights, scores.assign(**columns), **options)


def test_signal_charts_show_null_quantiles_and_predictions():
    signal = lw.highlight_signal(*simulate_signal(0, student_count=30), shuffles=19)
    assert "chance_high" in str(lw.chart(signal)._repr_mimebundle_())
    assert "s0029" in str(
        lw.chart(signal, kind="predictions", name_students=True)._repr_mimebundle_()
    )
    with pytest.raises(lw.InputError, match="no chart"):
        lw.chart(signal, kind="pie")
