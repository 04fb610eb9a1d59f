import pytest

import lector_widgets as lw
from lector_widgets.review.blind_desk import BlindDesk
from tests.review.review_fixtures import A1, A2, A3, B1, FRUIT_ROWS, create_count_topics, to_tuples


def create_blind_session(path, reviewer="r1", n=2, rows=FRUIT_ROWS):
    """On A1, `most` proposes apple and banana, and `least` proposes coconut and banana."""
    return BlindDesk(
        create_count_topics(rows), path, reviewer, n, create_count_topics(rows, "least", -1)
    )


def submit_ballot(session, slide_key, *picks):
    for term in picks:
        session.decide(slide_key, "pick", term)
    session.finish(slide_key)


def get_mean_metrics(path, level):
    table = lw.read_review(path).comparison().table.query("level == @level")
    return table.groupby("method")["mean"].agg(list).to_dict()


def test_comparison_matches_manual_calculation(path):
    submit_ballot(create_blind_session(path, "r1"), A1, "apple", "banana")
    submit_ballot(create_blind_session(path, "r2"), A1, "apple")
    submit_ballot(create_blind_session(path, "r3"), A1, "apple", "coconut")
    # Banana and coconut tie for rank 2, so each has a relevance of 0.5.
    slide = get_mean_metrics(path, "slide")
    assert slide["most"] == [0.75] * 3
    assert slide["least"] == [0.5] * 3
    assert slide["at random"] == pytest.approx([2 / 3] * 3)
    reviewer = get_mean_metrics(path, "reviewer")
    assert reviewer["most"] == pytest.approx([2 / 3, 2.5 / 3, (1 + 2 / 3 + 0.5) / 3])
    assert reviewer["least"] == pytest.approx([1 / 3] * 3)
    assert reviewer["at random"] == pytest.approx([5 / 9, 2 / 3, (2 / 3 + 4 / 9 + 2 / 3) / 3])
    comparison = lw.read_review(path).comparison()
    # Apple is picked 3 times of 3, and the others once: 5 picks, 4 passes, 4 disagreements.
    assert comparison.agreement == pytest.approx(1 - 4 / (2 * 5 * 4 / 8))
    assert "most leads by 25.0 points of F1, which could be chance (p = 1.000)" in repr(comparison)


def test_p_value_falls_with_slide_count_not_reviewer_count(path):
    trees = ["oak", "pine", "maple", "birch", "cedar", "willow"]
    rows = [("a", page, "", f"{tree}, {tree}, forest") for page, tree in enumerate(trees, 1)]
    for reviewer in range(8):
        session = create_blind_session(path, f"r{reviewer}", 1, rows)
        for slide_key in list(session.slides)[:2]:
            submit_ballot(session, slide_key, "forest")
    assert set(lw.read_review(path).comparison().table["p_value"].dropna()) == {2 / 4}
    for slide_key in session.slides:
        submit_ballot(session, slide_key, "forest")
    comparison = lw.read_review(path).comparison()
    assert set(comparison.table["p_value"].dropna()) == {2 / 64}
    assert "least leads by 100.0 points of F1, which is unlikely" in comparison._repr_html_()


def test_comparison_excludes_unfinished_and_empty_ballots(path):
    session = create_blind_session(path)
    session.decide(A2, "pick", "lemon")
    submit_ballot(session, B1)
    submit_ballot(session, A3)
    with pytest.raises(lw.InputError, match="No slide is finished with a pick"):
        lw.read_review(path).comparison()
    submit_ballot(session, A1, "apple")
    review = lw.read_review(path)
    assert "Left out: 3 ratings" in review.comparison().conclusion
    assert to_tuples(review.table[:3], "term", "action", "proposed_by") == [
        ("apple", "pick", "most"),
        ("banana", "pass", "most, least"),
        ("coconut", "pass", "least"),
    ]
    assert review.apply(session.topics).names == session.topics.names


def test_picks_are_limited_and_can_be_dropped_and_undone(path):
    session = create_blind_session(path)
    submit_ballot(session, A1, "apple", "banana")
    with pytest.raises(lw.InputError, match="At most 2"):
        session.decide(A1, "pick", "coconut")
    session.decide(A1, "pass", "apple")
    assert list(create_blind_session(path).get_progress().term_states[A1]) == ["banana"]
    create_blind_session(path).undo()
    assert set(create_blind_session(path).get_progress().term_states[A1]) == {"apple", "banana"}


def test_revised_slide_keeps_its_pool_and_counts_once(path):
    submit_ballot(create_blind_session(path), A1, "apple")
    revised = [
        ("a", 1, "", "grape"),
        ("a", 2, "", FRUIT_ROWS[0][3] + ", fig"),
        ("a", 3, *FRUIT_ROWS[1][2:]),
    ]
    session = create_blind_session(path, "r2", rows=revised)
    assert sorted(session.terms(A2)) == ["apple", "banana", "coconut"]
    submit_ballot(session, A2, "apple")
    comparison = lw.read_review(path).comparison()
    assert (comparison.slides, comparison.ratings, comparison.agreement) == (1, 2, 1)


def test_browser_messages_are_independent_of_method_order(tmp_path, recursion_slides):
    def collect_messages(first, second):
        path = tmp_path / first.method / "blind.jsonl"
        path.parent.mkdir()
        widget = lw.KeyphraseReview(first, path, against=second, n=3)
        slides = [widget._handle_slide(*slide_key) for slide_key in first.pages]
        change = {"row": 1, "action": "pick", "term": slides[1]["terms"][0]["name"]}
        response, state = widget._handle_save("", change), widget.get_state()
        return slides, response, state | {"layout": None}

    pair = [lw.extract_topics(recursion_slides, method) for method in ("structure", "tfidf")]
    assert collect_messages(*pair) == collect_messages(*reversed(pair))


def test_blind_review_requires_same_slides_and_distinct_names(path, topics):
    with pytest.raises(lw.InputError, match="different slides"):
        lw.KeyphraseReview(topics, path, against=create_count_topics(FRUIT_ROWS[:2], "least"))
    with pytest.raises(lw.InputError, match="two different names"):
        lw.KeyphraseReview(topics, path, against=topics)
    submit_ballot(create_blind_session(path), A1, "apple")
    submit_ballot(BlindDesk(topics, path, "r1", 2, topics, ("x", "y")), A1, "apple")
    with pytest.raises(lw.InputError, match="which pair"):
        lw.read_review(path).comparison()
    assert "neither leads" in lw.read_review(path).comparison(["y", "x"]).conclusion
