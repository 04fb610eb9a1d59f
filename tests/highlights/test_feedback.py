import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import lector_widgets as lw
from lector_widgets.highlights.feedback import relocate_runs, relocate_sentence_runs
from lector_widgets.highlights.representations import find_topic_mentions
from lector_widgets.highlights.sections import Runs, Section, find_runs
from lector_widgets.slides import Slides
from tests.highlights.random_highlights import (
    UNITS,
    inject_missed_topic,
    inject_off_topic_span,
    simulate_noise,
)
from tests.slide_fixtures import create_deck_slides

TEXT = """Cell membrane
The cell membrane wraps the cell. 😀 A cell membrane is thin.

Osmosis
Osmosis moves water. We see osmosis daily. It is really very surprising indeed.
細胞膜は薄い。"""


def create_quote_highlights(section, *quotes):
    """Return highlights of each (quote, student count) in `quotes`."""
    rows = [
        (f"s{number}", section.name, start := section.text.index(quote), start + len(quote))
        for quote, student_count in quotes
        for number in range(student_count)
    ]
    table = pd.DataFrame(rows, columns=["student", "section", "start", "end"])
    return lw.Highlights({section.name: section}, table)


def get_mention_texts(section, mentions):
    word_ranges = zip(mentions["first"], mentions["stop"] - 1, strict=True)
    return [
        section.text[section.words[first, 0] : section.words[last, 1]].lower()
        for first, last in word_ranges
    ]


def test_mentions_have_word_ranges_in_plain_text():
    section = Section("cells", TEXT)
    mentions = find_topic_mentions(create_quote_highlights(section, ("wraps", 1)))
    assert get_mention_texts(section, mentions) == mentions["topic"].str.lower().tolist()
    assert get_mention_texts(section, mentions).count("cell membrane") == 3
    assert "細胞膜" in mentions["topic"].tolist()


def test_mentions_have_word_ranges_in_deck(recursion_slides):
    section = Section.of_deck(recursion_slides.decks["week1"])
    topics = lw.extract_topics(recursion_slides, "structure")
    mentions = find_topic_mentions(create_quote_highlights(section, ("stops", 1)), topics)
    assert (
        get_mention_texts(section, mentions[mentions["topic"] == "base case"]) == ["base case"] * 3
    )


def test_mentions_include_topics_extracted_from_other_slides():
    topics = lw.extract_topics(
        create_deck_slides(("Osmosis", "Osmosis needs a gradient.")), "structure"
    )
    mentions = find_topic_mentions(
        create_quote_highlights(Section("cells", TEXT), ("wraps", 1)), topics
    )
    assert mentions[["topic", "rank"]].to_numpy().tolist() == [["Osmosis", 1]] * 3


def test_feedback_reports_missed_topics_and_asides():
    quotes = ("A cell membrane is thin", 40), ("really very surprising", 32), ("see osmosis", 4)
    feedback = lw.author_feedback(create_quote_highlights(Section("cells", TEXT), *quotes), n=2)
    shares = dict(zip(feedback.topics["topic"].str.lower(), feedback.topics["share"], strict=True))
    assert shares == {"osmosis": 0.1, "cell membrane": 1.0}
    assert feedback.missed["topic"].str.lower().tolist() == ["osmosis"]
    assert feedback.asides[["text", "share"]].round(6).to_numpy().tolist() == [
        ["It is really very surprising indeed", 0.8]
    ]
    assert (feedback.asides["chance"] < 0.5).all()
    assert "Few highlight 1 of 2 key topics" in feedback._repr_html_()


def test_null_share_matches_analytic_value():
    section = Section("cells", TEXT)
    feedback = lw.author_feedback(create_quote_highlights(section, ("wraps", 50)), n=2)
    # One word at a uniform position: 3 mentions of 2 words, and 3 mentions of 1 word.
    null_shares = feedback.topics.set_index(feedback.topics["topic"].str.lower())["chance"]
    expected = {"cell membrane": 6 / len(section.words), "osmosis": 3 / len(section.words)}
    assert null_shares.to_dict() == pytest.approx(expected, abs=0.01)


def test_low_share_is_not_reported_when_not_significant():
    feedback = lw.author_feedback(
        create_quote_highlights(Section("cells", TEXT), ("wraps", 5)), n=2
    )
    assert feedback.topics["share"].tolist() == [0, 0]
    assert (len(feedback.missed), len(feedback.asides)) == (0, 0)
    assert "Of 2 key topics, none is missed more than chance explains" in repr(feedback)
    assert "2 key topics with a share of 20% or less, which could be chance" in feedback.notes[0]


@pytest.mark.parametrize("text", [TEXT, "Osmosis"])
def test_fully_highlighted_text_gives_no_finding(text):
    feedback = lw.author_feedback(create_quote_highlights(Section("cells", text), (text, 8)))
    assert (len(feedback.missed), len(feedback.asides)) == (0, 0)
    assert (feedback.topics["p_value"] == 1).all()
    assert "chance" in feedback._repr_html_()


@given(arrays(bool, st.tuples(st.integers(1, 5), st.integers(1, 30))))
def test_relocation_keeps_each_students_run_lengths_without_overlap(matrix):
    runs = find_runs(matrix)
    for moved in relocate_runs(runs, matrix.shape[1], 3, np.random.default_rng(0)):
        coverage = np.zeros(matrix.shape, int)
        for student, first, stop in zip(*moved, strict=True):
            coverage[student, first:stop] += 1
        assert ((coverage > 0).sum(axis=1) == matrix.sum(axis=1)).all()
        expected, actual = (zip(r.student, r.stop - r.first, strict=True) for r in (runs, moved))
        assert sorted(actual) == sorted(expected)


def test_sentence_relocation_aligns_nearly_complete_sentences():
    boundaries = np.array([0, 10, 13, 30, 34])
    runs = Runs(np.array([0, 0, 1]), first=np.array([1, 15, 10]), stop=np.array([10, 18, 30]))
    arrangements = list(relocate_sentence_runs(runs, boundaries, 100, np.random.default_rng(0)))
    one_sentence, fragment, two_sentences = (
        {(a.first[i], a.stop[i]) for a in arrangements} for i in range(3)
    )
    assert one_sentence == {(0, 10), (10, 13), (13, 30), (30, 34)}
    assert two_sentences == {(0, 13), (10, 30), (13, 34)}
    assert {stop - first for first, stop in fragment} == {3}


@pytest.fixture(scope="module")
def chapter():
    """Return one section of the demo, and its topics."""
    name, deck = next(iter(lw.demo_course("en").slides.decks.items()))
    return {name: Section.of_deck(deck)}, lw.extract_topics(Slides({name: deck}), "structure")


def test_random_highlights_rarely_give_a_finding(chapter):
    sections, topics = chapter
    results = [
        lw.author_feedback(simulate_noise(sections, UNITS[seed % 3], 40, seed), topics)
        for seed in range(30)
    ]
    assert sum((result.topics["share"] <= 0.2).any() for result in results) > 20
    # At a true rate of 5%, more than 4 of 30 has a probability of 1.6%.
    assert sum(len(result.missed) + len(result.asides) > 0 for result in results) <= 4


def test_feedback_reports_no_missed_topic_when_large_class_highlights_random_sentences(chapter):
    sections, topics = chapter
    assert lw.author_feedback(
        simulate_noise(sections, "sentences", 1000, 0), topics, few=1
    ).missed.empty


@pytest.mark.parametrize("seed", range(3))
def test_feedback_detects_injected_signals(chapter, seed):
    sections, topics = chapter
    [section] = sections.values()
    noise = simulate_noise(sections, "words", 80, seed)
    mentions = find_topic_mentions(noise, topics)
    topic = lw.author_feedback(noise, topics).topics.nlargest(1, "chance")["topic"].item()
    highlights = inject_missed_topic(noise, mentions[mentions["topic"] == topic], 0.9, seed)
    start = section.text.index("All the data in this course are made up")
    highlights = inject_off_topic_span(highlights, section.name, start, start + 39, 0.5, seed)
    feedback = lw.author_feedback(highlights, topics)
    assert topic in feedback.missed["topic"].tolist()
    assert feedback.asides["start"].tolist() == [start]
    pd.testing.assert_frame_equal(lw.author_feedback(highlights, topics).topics, feedback.topics)


def test_feedback_raises_when_highlighters_are_too_few():
    with pytest.raises(lw.InputError, match="5 or more students"):
        lw.author_feedback(create_quote_highlights(Section("cells", TEXT), ("wraps", 4)))
