"""Search, summaries and evaluation against a syllabus."""

import numpy as np
import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets.topics.score_matrix import select_covering_slides
from tests.slide_fixtures import create_deck_slides


@pytest.fixture(scope="module")
def binary_topics():
    """heap is on three slides, tree on two, graph and list on one."""
    bodies = ["heap, tree, graph", "heap, list", "tree, heap, 1"]
    return lw.extract_topics(create_deck_slides(*(("", body) for body in bodies)), "binary")


def test_search_matches_bm25_when_there_is_no_encoder(binary_topics):
    # One of three slides has the word, once, among 2 words where the mean is 8/3.
    bm25 = np.log(1 + 2.5 / 1.5) * 2.2 / (1 + 1.2 * (0.25 + 0.75 * 2 / (8 / 3)))
    assert binary_topics.search("Lists?").to_dict("list") == {
        "material": ["deck"],
        "page": [2],
        "score": [pytest.approx(bm25 / (bm25 + 16))],
    }
    assert binary_topics.search("the walrus").empty
    with pytest.raises(lw.InputError, match="blank"):
        binary_topics.search(" ")


def test_search_finds_slides_within_and_across_languages(english_topics, japanese_topics):
    assert tuple(english_topics.search("Define the p-value.").iloc[0, :2]) == (
        "04-hypothesis-tests",
        5,
    )
    assert set(english_topics.search("信頼区間とは何ですか", n=2)["page"]) == {10, 11}
    assert tuple(japanese_topics.search("base case of a recursion").iloc[0, :2]) == (
        "03-recursion",
        4,
    )
    assert english_topics.search("???").empty


def test_summary_selects_slides_by_coverage_gain():
    scores = pd.DataFrame({"a": [2, 2, 0], "b": [1, 0.5, 0], "c": [0, 0, 3]}).rename_axis("page")
    assert select_covering_slides(scores, 5).to_dict("list") == {
        "page": [0, 2],
        "topics": [["a", "b"], ["c"]],
        "coverage": pytest.approx([2 / 3, 1 / 3]),
    }


def test_summary_accepts_topic_names_or_count(english_topics):
    summary = english_topics.summary(["median", "bootstrap"], n=5)
    assert summary[["material", "page"]].to_numpy().tolist() == [
        ["01-describing-data", 7],
        ["03-sampling", 12],
    ]
    assert len(english_topics.summary(20, n=3)) == 3


def test_evaluation_matches_manual_calculation(binary_topics):
    evaluation = lw.evaluate_topics(binary_topics, ["Trees", "queue", "tree"])
    # One of two terms is found, second of four candidates.
    assert evaluation.curve.loc[2].tolist() == pytest.approx([50, 50, 50, 25])
    assert evaluation.table.loc["@10"].tolist() == pytest.approx([10, 50, 100 / 6, 100 / 6])
    assert list(evaluation.table.index[3:]) == ["best (n=2)", "mean"]
    assert evaluation.terms["candidate"].tolist() == [True, False]
    assert "best at n = 2" in repr(lw.chart(evaluation))


def test_evaluation_accepts_dict_or_file_syllabus(binary_topics, tmp_path):
    expected = lw.evaluate_topics(binary_topics, ["tree", "heap, binary"]).curve
    (tmp_path / "course.csv").write_text('Keywords\ntree\n\n"heap, binary"\n')
    (tmp_path / "by_deck.csv").write_text("Syllabus\nDeck;Term\ndeck;tree\ndeck;heap, binary\n")
    for syllabus in (
        {"deck": ["tree", "heap, binary"]},
        tmp_path / "course.csv",
        tmp_path / "by_deck.csv",
    ):
        assert lw.evaluate_topics(binary_topics, syllabus).curve.equals(expected)
    with pytest.raises(lw.InputError, match="'week9'"):
        lw.evaluate_topics(binary_topics, {"week9": ["tree"]})
    with pytest.raises(lw.InputError, match="empty"):
        lw.evaluate_topics(binary_topics, [])
