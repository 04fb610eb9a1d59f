import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lector_widgets as lw
from lector_widgets.review.slide_matching import SlideKey
from lector_widgets.topics.methods import METHODS
from tests.review.review_fixtures import (
    A1,
    A2,
    A3,
    B1,
    create_count_topics,
    create_session,
    to_tuples,
)


def apply_review(session, **options):
    return lw.read_review(session.journal.path).apply(session.topics, **options)


def get_slide_scores(topics, slide_key):
    return dict(to_tuples(topics.explain(*slide_key), "topic", "score"))


def get_course_scores(topics):
    return dict(to_tuples(topics.keyphrases(20, "course"), "topic", "score"))


def test_rejection_removes_term_from_that_slide_only(session, topics):
    session.decide(A1, "reject", "banana")
    reviewed = apply_review(session)
    assert get_slide_scores(reviewed, A1) == {"apple": 3, "coconut": 1}
    assert reviewed.matrix(["banana"])["banana"].tolist() == [0, 4, 0, 0]
    assert to_tuples(reviewed.keyphrases(1), "topic", "score") == [("banana", 4), ("coconut", 2)]
    assert "banana" not in set(reviewed.mentions(*A1)["topic"])
    assert get_course_scores(topics) == {
        "banana": 6,
        "apple": 3,
        "coconut": 3,
        "lemon": 1,
        "melon": 1,
    }


def test_rename_applies_to_one_slide_unless_everywhere(session):
    session.decide(A1, "rename", "banana", "plantain")
    assert apply_review(session).matrix(["banana", "plantain"]).sum().tolist() == [4, 2]
    session.decide(A1, "rename", "banana", "plantain", everywhere=True)
    reviewed = apply_review(session)
    assert reviewed.names == ["plantain", "apple", "coconut", "lemon", "melon"]
    assert reviewed.name("bananas") == "plantain"
    session.decide(A2, "accept", "banana")
    assert get_slide_scores(apply_review(session), A2) == {"banana": 4, "lemon": 1}


def test_rename_to_a_variant_changes_the_label_on_all_slides(session):
    session.decide(A1, "rename", "coconut", "Coconuts")
    assert get_slide_scores(apply_review(session), B1) == {"Coconuts": 2, "melon": 1}


def test_merge_sums_scores_and_follows_target_renames(session):
    session.decide(A1, "merge", "coconut", "banana")
    assert get_slide_scores(apply_review(session), A1) == {"apple": 3, "banana": 3}
    session.decide(A1, "rename", "banana", "fruit")
    assert get_slide_scores(apply_review(session), A1) == {"apple": 3, "fruit": 3}
    session.decide(A1, "merge", "banana", "coconut")  # a cycle
    assert get_slide_scores(apply_review(session), A1) == {"apple": 3, "banana": 3}


def test_added_term_gets_the_mean_top_score(session):
    session.decide(A2, "add", " ｐｅｅｌ ")
    session.decide(A1, "add", "orchard")
    session.decide(A3, "add", "Apples")
    reviewed = apply_review(session)
    assert get_slide_scores(reviewed, A2) == {"peel": 2.5, "banana": 4, "lemon": 1}
    assert get_slide_scores(reviewed, A1)["orchard"] == get_course_scores(reviewed)["orchard"] == 2
    assert get_slide_scores(reviewed, A3) == {"apple": pytest.approx((2 + 2.5 + 1.5) / 3)}
    assert to_tuples(reviewed.explain(*A2, 1), "importance", "review") == [(0, 2.5)]
    assert ("peel", 43, 47) in to_tuples(reviewed.mentions(*A2), "topic", "start", "end")


def test_added_term_can_be_renamed_and_rejected(session):
    session.decide(A3, "add", "orchad")
    session.decide(A3, "rename", "orchad", "orchard")
    assert list(get_slide_scores(apply_review(session), A3)) == ["orchard"]
    session.decide(A3, "reject", "orchard")
    assert get_slide_scores(apply_review(session), A3) == {}


@pytest.mark.parametrize(
    ("votes", "expected"),
    [
        (["reject"], None),
        (["reject", "accept"], "melon"),
        (["reject", "reject", "accept"], None),
        (["gourd", "accept"], "melon"),
        (["gourd", "gourd", "accept"], "gourd"),
        (["gourd", "squash"], "squash"),
        (["gourd", "reject"], "gourd"),
    ],
)
def test_majority_vote_determines_the_name(session, path, topics, votes, expected):
    for i, vote in enumerate(votes):
        action, to = (vote, None) if vote in ("accept", "reject") else ("rename", vote)
        create_session(path, topics, f"r{i}").decide(B1, action, "melon", to)
    assert set(get_slide_scores(apply_review(session), B1)) == {"coconut", expected} - {None}


def test_apply_counts_only_selected_reviewers(session, path, topics):
    session.decide(B1, "reject", "melon")
    create_session(path, topics, "r2").finish(B1)
    assert "melon" not in apply_review(session, reviewers="r1")
    with pytest.raises(lw.InputError, match="Choose from: r1, r2"):
        apply_review(session, reviewers=["r3"])


def test_apply_raises_when_every_topic_is_rejected(path):
    session = create_session(path, create_count_topics([("a", 1, "", "apple")]))
    session.decide(A1, "reject", "apple")
    with pytest.raises(lw.InputError, match="rejects every topic"):
        apply_review(session)


@pytest.mark.parametrize("method", METHODS)
def test_review_applies_to_every_method(path, recursion_slides, tiny_encoder, method):
    topics = lw.extract_topics(recursion_slides, method, encoder=tiny_encoder)
    session, slide_key = create_session(path, topics, n=3), SlideKey("week1", 2)
    session.finish(slide_key)
    for by in ("material", "course"):
        pd.testing.assert_frame_equal(
            apply_review(session).keyphrases(9, by), topics.keyphrases(9, by)
        )
    pd.testing.assert_frame_equal(apply_review(session).matrix(), topics.matrix())

    first, second, third = session.terms(slide_key)
    session.decide(slide_key, "reject", first)
    session.decide(slide_key, "rename", second, "停止条件")
    session.decide(slide_key, "add", "termination")
    reviewed = apply_review(session)
    assert set(reviewed.explain(*slide_key, 3)["topic"]) == {"停止条件", third, "termination"}
    row = reviewed.matrix(reviewed.names).loc[slide_key]
    assert row.get(first, 0) == 0 < row["termination"]
    assert reviewed.summary(["termination"])["page"].tolist() == [2]
    assert reviewed.search("chain of nodes").equals(topics.search("chain of nodes"))
    explorer = lw.SlideExplorer(reviewed, material="week1", page=2, topic="termination")
    assert "停止条件" in str(explorer._handle_slide(*slide_key)["topic_boxes"])
    assert explorer._handle_overview()["names"]


TERMS = st.sampled_from(["apple", "banana", "coconut", "lemon", "kiwi", "Apples", "++"])
ACTIONS = st.sampled_from(["accept", "reject", "rename", "merge", "add"])
STEPS = st.tuples(
    st.sampled_from([A1, A2, A3]), ACTIONS, TERMS, TERMS, st.booleans(), st.booleans()
)


@given(st.lists(STEPS, min_size=1, max_size=8))
def test_reviewed_matrix_and_rankings_are_consistent(tmp_path_factory, topics, steps):
    path = tmp_path_factory.mktemp("review") / "review.jsonl"
    sessions = [create_session(path, topics, name) for name in ("r1", "r2")]
    for slide_key, action, term, to, everywhere, reviewer_index in steps:
        to = to if action in ("rename", "merge") else None
        sessions[reviewer_index].decide(slide_key, action, term, to, everywhere and action != "add")
    reviewed = apply_review(sessions[0])
    matrix = reviewed.matrix(reviewed.names)
    assert matrix.sum().to_dict() == pytest.approx(get_course_scores(reviewed))
    cells = reviewed.keyphrases(20, "slide").set_index(["material", "page", "topic"])["score"]
    assert cells.to_dict() == pytest.approx(matrix.replace(0, np.nan).stack().dropna().to_dict())


def test_reject_everywhere_includes_finished_slides_and_can_be_undone(session):
    session.finish(A1)
    session.decide(A2, "reject", "banana", everywhere=True)
    assert "banana" not in apply_review(session).names
    assert session.get_progress().term_states[A1]["banana"] == ("reject", None, True)
    assert A1 in session.get_progress().reviewed
    table = lw.read_review(session.journal.path).table
    assert to_tuples(table[table["term"] == "banana"], "action", "everywhere") == [("reject", True)]
    session.undo()
    assert session.get_progress().term_states[A1]["banana"] == ("accept", None, False)


ACCEPTED, REJECTED = {"apple": 3, "banana": 2, "coconut": 1}, {"apple": 3, "coconut": 1}
RENAMED = {"apple": 3, "plantain": 2, "coconut": 1}


@pytest.mark.parametrize(
    ("earlier", "course_wide", "expected"),
    [
        (("rename", "fig"), ("reject", None), REJECTED),
        (("reject", None), ("accept", None), ACCEPTED),
        (("merge", "apple"), ("accept", None), ACCEPTED),
        (("accept", None), ("rename", "plantain"), RENAMED),
        (("rename", "fig"), ("rename", "plantain"), RENAMED),
        (("accept", None), ("merge", "coconut"), {"apple": 3, "coconut": 3}),
        (("reject", None), ("rename", "plantain"), REJECTED),
    ],
)
def test_course_wide_decision_applies_to_slides_decided_earlier(
    session, earlier, course_wide, expected
):
    session.decide(A1, earlier[0], "banana", earlier[1])
    session.decide(A2, course_wide[0], "banana", course_wide[1], everywhere=True)
    assert get_slide_scores(apply_review(session), A1) == expected


def test_course_wide_decision_on_an_added_term_applies_to_other_slides(session):
    for slide_key in (A1, A2, B1):
        session.decide(slide_key, "add", "pear")
    session.decide(A1, "accept", "pear", everywhere=True)
    assert all(
        "pear" in get_slide_scores(apply_review(session), slide_key) for slide_key in (A1, A2, B1)
    )
    session.decide(A1, "rename", "pear", "quince", everywhere=True)
    assert "pear" not in apply_review(session).names
    assert all(
        "quince" in get_slide_scores(apply_review(session), slide_key) for slide_key in (A1, A2, B1)
    )
    session.undo()
    session.decide(A1, "reject", "pear", everywhere=True)
    assert "pear" not in apply_review(session).names


def test_review_is_not_applied_twice(session, path):
    session.decide(A1, "rename", "apple", "banana")
    session.decide(A1, "reject", "coconut")
    reviewed = apply_review(session)
    assert create_session(path, reviewed).terms(A1) == ["apple", "banana", "coconut"]
    session.undo()
    assert get_slide_scores(lw.read_review(path).apply(reviewed), A1) == {"banana": 5, "coconut": 1}
