import codecs
import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

import pytest
from filelock import FileLock

import lector_widgets as lw
from lector_widgets.review import is_review_file, journal
from tests.review.review_fixtures import A1, A2, A3, B1, create_session, to_tuples


def read_decisions(path):
    return to_tuples(lw.read_review(path).table, "term", "action")


def test_read_review_reads_format_1(topics):
    review = lw.read_review(Path(__file__).with_name("format-1.jsonl"), topics.slides)
    assert repr(review) == "<Review: 9 decisions on 3 slides by 2 reviewers>"
    assert to_tuples(review.apply(topics).keyphrases(9, "course"), "topic", "score") == [
        ("plantain", 6),
        ("apple", 4),
        ("peeling", 2.5),
        ("coconut", 2),
        ("lemon", 1),
    ]
    assert review.comparison().table["mean"][0] == 0.5


def test_decide_fsyncs_before_returning(session, path, monkeypatch):
    synced = []
    monkeypatch.setattr(journal.os, "fsync", lambda _: synced.append(path.read_text()))
    session.decide(A1, "reject", "coconut")
    lines = [json.loads(line) for line in synced[0].splitlines()]
    assert [(line["lector_review"], line["kind"]) for line in lines] == [(1, "deck"), (1, "ruling")]


def test_truncated_write_loses_only_its_own_record(session, path, topics):
    session.decide(A1, "add", "りんご")
    session.decide(A1, "reject", "coconut")
    content = path.read_bytes()
    first_record_end = content.index(b"\n", content.index("りんご".encode()))
    for length in [*range(1, len(content), 7), content.index("り".encode()) + 1, first_record_end]:
        path.write_bytes(content[:length])
        session.decide(A2, "accept", "lemon")
        assert path.read_bytes().startswith(content[:length])
        terms = {term for term, _ in read_decisions(path)} - {"coconut"}
        assert terms == ({"りんご", "lemon"} if length >= first_record_end else {"lemon"})


def test_concatenated_files_keep_each_record_once(session, path, topics, tmp_path):
    session.decide(A1, "accept", "coconut")
    old_content = path.read_bytes()
    session.decide(A1, "reject", "coconut")
    create_session(other_path := tmp_path / "other.jsonl", topics, "r2").decide(
        B1, "accept", "melon"
    )
    windows_content = codecs.BOM_UTF8 + other_path.read_bytes().replace(b"\n", b"\r\n")
    path.write_bytes(
        path.read_bytes() + b'{"lector_review":1,"id":"to' + windows_content + old_content
    )
    assert read_decisions(path) == [("coconut", "reject"), ("melon", "accept")]
    assert lw.read_review(path).damaged == [4]
    assert lw.read_review(path).unplaced.empty


def test_concurrent_reviewers_lose_no_decisions(path, topics):
    def add_terms(session):
        for i in range(15):
            session.decide(A3, "add", f"term {i}")

    with ThreadPoolExecutor() as pool:
        list(pool.map(add_terms, [create_session(path, topics, f"r{i}") for i in range(4)]))
    assert repr(lw.read_review(path)) == "<Review: 60 decisions on 1 slide by 4 reviewers>"


def test_damaged_lines_are_counted_and_kept(session, path):
    session.decide(A1, "reject", "coconut")
    damaged = path.read_bytes() + b'\xff\x00\n\n[1]\n{"lector_review":1,"kind":"ruling"}\n'
    path.write_bytes(damaged)
    session.finish(B1)
    assert path.read_bytes().startswith(damaged)
    assert lw.read_review(path).damaged == session.journal.damaged == [3, 5, 6]
    assert "3 damaged lines" in repr(lw.read_review(path))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"material,page\na,1\n", "not a review"),
        (b'{"student": "1"}\n', "not a review"),
        (b'{\n "cells": []\n}\n', "not a review"),
        (b"%PDF-1.7\n\xff\xfe", "not a review"),
        (b'{"lector_review":2,"kind":"new"}\n', "format 2.*Upgrade"),
    ],
)
def test_session_raises_without_writing_when_file_is_not_a_review(path, topics, content, cause):
    path.write_bytes(content)
    with pytest.raises(lw.InputError, match=cause):
        create_session(path, topics)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], content)


def test_error_names_the_cause_when_path_is_unusable(session, path, topics, monkeypatch):
    with pytest.raises(lw.InputError, match="does not exist"):
        lw.read_review(path)
    with pytest.raises(lw.InputError, match="no such directory"):
        create_session(path / "deeper.jsonl", topics)
    with pytest.raises(lw.InputError, match="cannot be read"):
        create_session(path.parent, topics)
    monkeypatch.setattr(journal, "LOCK_TIMEOUT_SECONDS", 0)
    with FileLock(f"{path}.lock"), pytest.raises(lw.InputError, match="held its lock"):
        session.finish(A1)


def test_undo_reverts_only_the_reviewers_steps_after_restart(session, path, topics):
    session.decide(A1, "accept", "coconut")
    session.decide(A1, "reject", "coconut")
    session.finish(A1)
    create_session(path, topics, "r2").decide(B1, "reject", "melon")
    restarted = create_session(path, topics)
    assert restarted.get_progress().reviewed == {A1}
    assert restarted.undo()[1] == A1
    assert read_decisions(path) == [("coconut", "reject"), ("melon", "reject")]
    restarted.undo()
    assert read_decisions(path) == [("coconut", "accept"), ("melon", "reject")]
    restarted.undo()
    assert restarted.undo() is None
    assert read_decisions(path) == [("melon", "reject")]


def test_decision_order_is_preserved_when_clock_goes_back(session, path, monkeypatch):
    class PastDatetime(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime(2001, 1, 1, tzinfo=UTC)

    session.decide(A1, "accept", "coconut")
    monkeypatch.setattr("lector_widgets.review.session.datetime", PastDatetime)
    session.decide(A1, "reject", "coconut")
    assert read_decisions(path) == [("coconut", "reject")]


def test_to_csv_escapes_formulas_and_rejects_the_review_path(session, path, tmp_path):
    session.decide(A1, "add", "=SUM(A1)")
    review = lw.read_review(path)
    review.to_csv(tmp_path / "out.csv")
    assert ",'=SUM(A1),add," in (tmp_path / "out.csv").read_text(encoding="utf-8-sig")
    with pytest.raises(lw.InputError, match="the review itself"):
        review.to_csv(path)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b'{"lector_review":1,"id":"a"}\n', True),
        (b'\xef\xbb\xbf{"lector_review": 99}', True),
        (b'damaged\r\n{"lector_review":1,"id":"a"}\r\n', True),
        (b'{"text":"{\\"lector_review\\":1}"}\n', False),
        (b"userid,score\na,90\n", False),
        (b"", False),
    ],
)
def test_is_review_file_checks_content(tmp_path, content, expected):
    (tmp_path / "file.txt").write_bytes(content)
    assert is_review_file(tmp_path / "file.txt") is expected
    assert not is_review_file(tmp_path)
    assert not is_review_file(tmp_path / "missing.jsonl")


def test_read_review_joins_files(tmp_path, topics):
    paths = [tmp_path / "r1.jsonl", tmp_path / "r2.jsonl"]
    for file_path in paths:
        create_session(file_path, topics, file_path.stem).decide(A1, "reject", "apple")
    with paths[1].open("a") as file:
        file.write("damaged\n")
    review = lw.read_review(paths)
    assert review.table["reviewer"].tolist() == ["r1", "r2"]
    assert review.damaged == [5]  # each file has a deck and a ruling
    with pytest.raises(lw.InputError, match="Expected a file name"):
        lw.read_review([])


def test_to_csv_replaces_only_its_own_export(session, path, tmp_path):
    session.finish(A1)
    review, gradebook = lw.read_review(path), tmp_path / "grades.csv"
    gradebook.write_text("userid,score\na,90\n")
    with pytest.raises(lw.InputError, match="not overwritten"):
        review.to_csv(gradebook)
    assert gradebook.read_text() == "userid,score\na,90\n"
    for _ in range(2):
        review.to_csv(tmp_path / "decisions.csv")
    assert len((tmp_path / "decisions.csv").read_text().splitlines()) == 4
