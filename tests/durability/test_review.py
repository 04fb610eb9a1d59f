"""No decision that was reported as saved is ever lost."""

import itertools
import os
import signal
from functools import partial

import pytest

import lector_widgets as lw
from tests.durability.child_processes import (
    INPUT_ERROR,
    KILLED,
    SUCCEEDED,
    run_with_file_size_limit,
    start_child,
    wait_for_exit,
)
from tests.review.review_fixtures import A1, B1, create_session


@pytest.fixture
def session(tmp_path):
    return create_session(tmp_path / "review.jsonl")


def read_terms(session):
    return set(lw.read_review(session.journal.path).table["term"])


@pytest.mark.parametrize("kill", [True, False])
@pytest.mark.parametrize(
    "free_bytes", [0, 30, 250]
)  # none; inside the deck's line; inside the next
def test_interrupted_write_keeps_other_decisions(session, kill, free_bytes):
    session.decide(A1, "add", "before")
    size = session.journal.path.stat().st_size + free_bytes
    exit_code = run_with_file_size_limit(partial(session.decide, B1, "add", "cut"), size, kill=kill)
    assert (exit_code, session.journal.path.stat().st_size) == (
        KILLED if kill else INPUT_ERROR,
        size,
    )
    session.decide(B1, "add", "after")  # the dead child's lock is free
    assert read_terms(session) == {"before", "after"}
    assert lw.read_review(session.journal.path, session.topics.slides).unplaced.empty


def test_confirmed_decisions_survive_sigkill(session):
    reader, writer = os.pipe()

    def add_terms():
        for number in itertools.count():
            session.decide(A1, "add", f"term {number}")
            os.write(writer, b".")

    pid = start_child(add_terms)
    os.close(writer)
    with os.fdopen(reader, "rb") as pipe:
        confirmed = pipe.read(10)
        os.kill(pid, signal.SIGKILL)
        confirmed += pipe.read()
    assert wait_for_exit(pid) == -signal.SIGKILL
    session.decide(A1, "add", "after")
    assert read_terms(session) >= {"after", *(f"term {number}" for number in range(len(confirmed)))}


def test_concurrent_sessions_of_one_reviewer_keep_all_decisions(session):
    def add_terms(kernel):
        child_session = create_session(session.journal.path, session.topics)
        for number in range(15):
            child_session.decide(A1, "add", f"term {kernel}x{number}")

    pids = [start_child(partial(add_terms, kernel)) for kernel in range(3)]
    assert [wait_for_exit(pid) for pid in pids] == [SUCCEEDED] * 3
    assert len(read_terms(session)) == 45
    assert len(session.journal.path.read_bytes().splitlines()) == 1 + 45  # the deck is written once
