import getpass

import pytest

import lector_widgets as lw
from lector_widgets.review.records import find_term_spans
from tests.review.review_fixtures import A1, A2, create_count_topics, create_session
from tests.widgets.widget_requests import get_request_error


@pytest.fixture
def review_path(tmp_path):
    return tmp_path / "review.jsonl"


@pytest.fixture(scope="module")
def topics():
    return create_count_topics()


@pytest.fixture
def session(review_path, topics):
    return create_session(review_path, topics)


def test_widget_opens_at_first_unreviewed_slide(session, review_path, topics, monkeypatch):
    monkeypatch.delenv("JUPYTERHUB_USER", raising=False)
    session.finish(A1)
    session.decide(A2, "reject", "lemon")
    assert lw.KeyphraseReview(topics, review_path, reviewer="r1").page == 2
    assert lw.KeyphraseReview(topics, review_path, reviewer="r1", material="b").page == 1
    default_widget = lw.KeyphraseReview(topics, review_path)
    assert (default_widget.page, default_widget._setup["reviewer"]) == (1, getpass.getuser())


def test_global_decision_applies_to_other_slides(session):
    session.decide(A1, "reject", "banana", everywhere=True)
    session.finish(A2)
    assert session.get_progress().term_states[A2] == {
        "banana": ("reject", None, True),
        "lemon": ("accept", None, False),
    }


def test_rejected_change_is_not_saved(review_path, topics):
    widget = lw.KeyphraseReview(topics, review_path)
    change = {"row": 0, "action": "add", "term": "\0"}
    assert "visible characters" in get_request_error(widget, "save", "", change)
    assert widget._progress["marks"] == {}
    assert widget.review.table.empty
    assert "0 decisions" in widget.review._repr_html_()
    assert widget.apply().names == topics.names


@pytest.mark.parametrize(
    "arguments",
    [{"topics": "decks/"}, {"path": None}, {"reviewer": ""}, {"n": 0}, {"against": "tfidf"}],
)
def test_invalid_argument_raises(review_path, topics, arguments):
    with pytest.raises(lw.InputError):
        lw.KeyphraseReview(**{"topics": topics, "path": review_path} | arguments)


def test_typed_term_is_located_in_slide_text():
    assert find_term_spans("base case", "Base cases\nthe database case") == [(0, 10)]
    assert find_term_spans("基底条件", "\n再帰は基底条件で止まる") == [(4, 8)]
    assert find_term_spans("++", "i++") == [(1, 3)]


def test_default_reviewer_is_the_jupyterhub_user(review_path, topics, monkeypatch):
    monkeypatch.setenv("LOGNAME", "jovyan")
    for user_name in ("ada", "grace"):
        monkeypatch.setenv("JUPYTERHUB_USER", user_name)
        lw.KeyphraseReview(topics, review_path)._handle_save("", {"row": 0, "action": "finish"})
    assert set(lw.read_review(review_path).table["reviewer"]) == {"ada", "grace"}
