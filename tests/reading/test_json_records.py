"""The containers of JSON records, and the counting of bad records."""

import gzip
import json
import random
import zipfile

import pytest

import lector_widgets as lw
from lector_widgets.reading.platforms import json_events, json_records
from lector_widgets.reading.platforms.xapi import XAPI
from tests.reading.json_fixtures import (
    create_activity,
    create_statement,
    list_events,
    read_without_warnings,
    write_lines,
)

TITLE = 'Café {統計} "1" ],\\'
STATEMENTS = [
    create_statement(index, target=create_activity("urn:notes", "file", TITLE), student=f"s{index}")
    for index in range(4)
]
LINES = [json.dumps(statement, ensure_ascii=False) for statement in STATEMENTS]
CONTENTS = {
    "lines": "\n".join(LINES),
    "comments": "# export {\n\n" + "\n\n# next\n".join(LINES) + "\n",
    "crlf": "\r\n".join(LINES),
    "cr": "\r".join(LINES),
    "logger prefix": "\n".join(f"2024-04-08 INFO [tracking] - {line}" for line in LINES),
    "array": json.dumps(STATEMENTS),
    "indented array": json.dumps(STATEMENTS, indent=2),
    "array of lines": "[\n" + ",\n".join(LINES) + "\n]",
    "envelope": json.dumps({"statements": STATEMENTS, "more": ""}, indent=1),
    "envelope per line": "\n".join(json.dumps({"more": "", "statements": [s]}) for s in STATEMENTS),
    "line and envelope": LINES[0] + "\n" + json.dumps({"statements": STATEMENTS[1:]}),
    "indented objects": "\n".join(json.dumps(statement, indent=2) for statement in STATEMENTS),
}


def assert_complete(logs):
    assert list(logs.students) == ["s0", "s1", "s2", "s3"]
    assert list(logs.materials["name"]) == [TITLE]
    assert str(logs.quality).startswith("4 of 4 rows kept")


@pytest.mark.parametrize("container", CONTENTS)
def test_containers_give_the_same_events(tmp_path, container):
    (tmp_path / "log.json").write_bytes(CONTENTS[container].encode())
    assert_complete(lw.read_logs(tmp_path / "log.json"))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
@pytest.mark.parametrize("container", ["lines", "indented array"])
def test_unicode_encodings_are_read(tmp_path, container, encoding):
    (tmp_path / "log.json").write_text(CONTENTS[container], encoding)
    assert_complete(lw.read_logs(tmp_path / "log.json"))


@pytest.mark.parametrize("name", ["a.jsonl", "a.ndjson", "a.LOG", "a.json.gz", "a.log-2024.gz"])
def test_streams_are_found_in_a_zip(tmp_path, name):
    data = CONTENTS["comments"].encode()
    with zipfile.ZipFile(tmp_path / "export.zip", "w") as archive:
        archive.writestr(name, gzip.compress(data) if name.endswith(".gz") else data)
    assert_complete(lw.read_logs(tmp_path / "export.zip"))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("container", CONTENTS)
def test_records_do_not_depend_on_chunk_boundaries(tmp_path, monkeypatch, container, seed):
    rng = random.Random(seed)
    monkeypatch.setattr(json_records, "HEAD_BYTES", rng.randrange(450, 700))
    monkeypatch.setattr(json_records, "BLOCK_BYTES", rng.choice([1, 7, 90, 800]))
    (tmp_path / "log.json").write_bytes(CONTENTS[container].encode())
    blocks = json_records.read_record_blocks(tmp_path / "log.json", XAPI.layout)
    texts = (text for block in blocks for text in block.texts)
    parts = (part for text in texts for part in json_records.recover_records(text, XAPI.layout))
    assert list(map(json.loads, parts)) == STATEMENTS


def test_bad_lines_are_counted_at_their_line_numbers(tmp_path, monkeypatch):
    monkeypatch.setattr(json_events, "BLOCK_ROWS", 2)
    monkeypatch.setattr(json_records, "HEAD_BYTES", 1200)
    monkeypatch.setattr(json_records, "BLOCK_BYTES", 300)
    wrong_type = create_statement(9, actor="s9")
    lines = [LINES[0][40:], "", *LINES[:2], wrong_type, *LINES[2:], LINES[0][:-30]]
    with pytest.warns(lw.InputWarning, match="invalid JSON"):
        logs = lw.read_logs(write_lines(tmp_path / "log.jsonl", lines))
    report = str(logs.quality)
    assert report.startswith("4 of 7 rows kept")
    assert f"invalid JSON: 2 rows left out ({tmp_path / 'log.jsonl'}, line 1)" in report
    assert f"wrong type: 1 row left out ({tmp_path / 'log.jsonl'}, line 5)" in report


@pytest.mark.parametrize("indent", [None, 2])
def test_array_is_read_past_a_syntax_error_and_up_to_a_truncation(tmp_path, indent):
    text = json.dumps(STATEMENTS, indent=indent).replace('"s1"', '"s1')[:-60]
    (tmp_path / "log.json").write_text(text)
    logs = read_without_warnings(tmp_path / "log.json")
    assert list_events(logs, "student") == [("s0",), ("s2",)]
    assert f"invalid JSON: 2 rows left out ({tmp_path / 'log.json'}, record 2)" in str(logs.quality)


def test_record_in_a_legacy_encoding_is_counted(tmp_path):
    legacy = json.dumps(create_statement(5, student="José"), ensure_ascii=False).encode("cp1252")
    (tmp_path / "log.json").write_bytes(CONTENTS["lines"].encode() + b"\n" + legacy)
    assert "not UTF-8: 1 row" in str(read_without_warnings(tmp_path / "log.json").quality)


def test_too_many_syntax_errors_raise(tmp_path):
    text = json.dumps(STATEMENTS[0], indent=1) + '{"a" ' * 2000
    (tmp_path / "log.json").write_text(text)
    with pytest.raises(lw.InputError, match="more than 1,000 syntax errors"):
        lw.read_logs(tmp_path / "log.json")


def test_link_to_more_statements_is_reported_unless_a_file_ends_the_result(tmp_path):
    first = write_lines(tmp_path / "1.json", [{"statements": STATEMENTS[:2], "more": "/next"}])
    last = write_lines(tmp_path / "2.json", [{"statements": STATEMENTS[2:], "more": ""}])
    assert "The export is partial" in str(read_without_warnings(first).quality)
    assert "The export is partial" not in str(lw.read_logs([first, last]).quality)


@pytest.mark.parametrize(
    "content", [b"", b"\0\1", b"actor,verb,object", b'["actor","verb","object"]']
)
def test_other_content_is_not_detected(tmp_path, content):
    (tmp_path / "other.json").write_bytes(content)
    assert not XAPI.detect(tmp_path / "other.json")
    assert not XAPI.detect(tmp_path / "missing.json")
