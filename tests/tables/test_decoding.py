"""Encoding detection, and the `encoding` setting."""

import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lector_widgets as lw
from lector_widgets.errors import SettingError
from lector_widgets.highlights.scores import read_scores
from lector_widgets.tables import Column, decoding, read_header, read_table
from lector_widgets.tables.decoding import read_text

pytestmark = pytest.mark.filterwarnings("error::lector_widgets.errors.InputWarning")

SENTENCES = {
    "cp932": "木構造は節と枝からなるデータ構造です",
    "euc_jp": "木構造は節と枝からなるデータ構造です",
    "cp1252": "L’élève répète les étapes précédentes de la méthode à côté des données",
    "cp1251": "Дерево состоит из узлов и связей между ними",
    "euc_kr": "트리는 노드와 간선으로 이루어진 자료 구조이다",
    "gbk": "树是由节点和边组成的一种数据结构",
    "big5": "樹是由節點和邊組成的一種資料結構",
}
UNICODE_CODECS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]
SHORT_TEXTS = [
    *(("cp932", text) for text in ["表", "秀", "山田", "髙橋", "ｿﾌﾄ", "ｽﾀｯｸ", "あ", "①", "ー"]),
    *(("cp1252", text) for text in ["café", "José", "Größe", "año", "“a” – b", "it’s", "£5"]),
    *[("cp1250", "Dvořák"), ("cp1254", "Yılmaz"), ("gbk", "张伟"), ("mac_roman", "café")],
]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "t.csv"


@pytest.mark.parametrize("codec", SENTENCES)
def test_legacy_encoding_is_detected(path, codec):
    path.write_text(text := f"id,note\n1,{SENTENCES[codec]}\n", codec)
    assert read_text(path) == text


@pytest.mark.parametrize("note", ["再帰", "スタック", "整列する。", "探索木", "①概要", "合格"])
def test_short_cp932_file_is_detected(path, note):
    path.write_text(text := f"id,note\n1,{note}\n", "cp932")
    assert read_text(path) == text


@pytest.mark.parametrize("note", ["café", "Größe", "año", "“a” – b", "it’s", "Müller", "José"])
def test_short_cp1252_file_is_detected(path, note):
    path.write_text(text := f"id,note\n1,{note}\n", "cp1252")
    assert read_text(path) == text


@pytest.mark.parametrize(
    ("codec", "name"), [("cp932", "山田太郎"), ("cp932", "髙橋健"), ("cp1252", "José García")]
)
def test_one_name_among_ascii_rows_is_detected(path, codec, name):
    rows = "u1,Smith,70\n" * 500
    path.write_text(text := f"id,name,score\n{rows}u2,{name},80\n{rows}", codec)
    assert read_text(path) == text


@pytest.mark.parametrize("setting", [None, "cp932", "cp1252", "utf-16"])
@pytest.mark.parametrize("codec", UNICODE_CODECS)
@pytest.mark.parametrize("note", ["ascii", "é", "it’s", "★☆→←※", "±" * 12, "ｽﾀｯｸ", "😀"])
def test_unicode_file_is_read_regardless_of_setting(path, note, codec, setting):
    path.write_text(text := f"id,note\n1,{note}\n", codec)
    assert read_text(path, setting) == text


@pytest.mark.parametrize(("codec", "name"), [("gbk", "张伟"), ("big5", "陳志明")])
def test_low_confidence_detection_requires_encoding(path, codec, name):
    path.write_text(f"id,name\n1,{name}\n", codec)
    with pytest.raises(SettingError, match="cannot be detected"):
        read_text(path)


@pytest.mark.parametrize("line_end", ["\n", ""])
@pytest.mark.parametrize(("codec", "note"), [*SHORT_TEXTS, ("iso2022_jp", "再帰")])
def test_encoding_setting_is_used_for_short_file(path, codec, note, line_end):
    path.write_text(text := f"id,note\n1,{note}{line_end}", codec)
    assert read_text(path, codec) == text


@pytest.mark.parametrize("newline", ["\n", "\r"])
@pytest.mark.parametrize("codec", ["utf-8", "cp932", "cp1252", "cp1251"])
def test_encoding_is_detected_when_non_ascii_text_is_late(path, codec, newline):
    sentence = SENTENCES.get(codec, "再帰 é")
    text = "id,note\n" + "1,plain text\n" * (decoding.SAMPLE_BYTES // 4) + f"2,{sentence}\n"
    path.write_text(text, codec, newline=newline)
    assert read_text(path) == text


@given(st.text(st.characters(exclude_categories=["Cc", "Cs"], exclude_characters="\ufeff")))
def test_any_utf8_text_round_trips(tmp_path_factory, text):
    (path := tmp_path_factory.mktemp("text") / "t.txt").write_text(text, "utf-8")
    assert read_text(path) == read_text(path, "cp932") == text


@pytest.mark.parametrize(
    ("content", "setting", "cause"),
    [
        (b"id,note\n\0\0\0", None, "cannot be detected"),
        (b"id,note\n\0\0\0", "cp1252", "NUL characters"),
        ("id,note\ns7,再帰\n".encode("cp932"), "utf-8", "near 'id,note.*s7,.* not valid utf-8"),
        ("id,note\n1,再帰\n".encode("cp932"), "cp1252", "not valid cp1252"),
        ("id,note\n1,café\n".encode("cp1252"), "utf-16", "not valid utf-16"),
        (f"{SENTENCES['cp932']}\n".encode() * 30 + b"caf\xe9\n", None, "Set encoding"),
    ],
    ids=range(6),
)
def test_undecodable_file_raises_setting_error(path, content, setting, cause):
    path.write_bytes(content)
    with pytest.raises(SettingError, match=rf"t\.csv: .*{cause}") as caught:
        read_table(path, [Column("id")], setting)
    assert caught.value.setting == "encoding"
    assert "cp932" in caught.value.choices


@pytest.mark.parametrize("name", ["klingon", "hex", "", "a\0", "undefined", 932])
def test_unknown_codec_raises_setting_error(path, name):
    path.write_text("id\n1\n")
    for read in (
        lambda: read_text(path, name),
        lambda: read_header(path, [Column("id")], name),
        lambda: read_table(pd.DataFrame({"id": [1]}), [Column("id")], name),
    ):
        with pytest.raises(SettingError, match="not a known text encoding") as caught:
            read()
        assert caught.value.setting == "encoding"


def test_public_readers_accept_encoding(tmp_path):
    def write(name, text):
        (tmp_path / name).write_text(text, "cp1250")
        return tmp_path / name

    text = write("a.txt", "Řeka teče.")
    target = {"selector": {"type": "TextQuoteSelector", "exact": "teče"}}
    sources = [
        write("marks.csv", "student,quote\nDvořák,Řeka\n"),
        write("marks.json", json.dumps({"user": "Černý", "target": target}, ensure_ascii=False)),
        write("a.csv", "Řeka\n1,0,0\n0,0,1\n"),
    ]
    highlights = lw.read_highlights(sources[:2], text, encoding="cp1250")
    rows = highlights.table[["student", "start", "end"]].to_numpy().tolist()
    assert rows == [["Dvořák", 0, 4], ["Černý", 5, 9]]
    assert lw.read_highlights(sources[2], encoding="cp1250").students == ["0", "1"]
    scores = write("scores.csv", "student,section,score\nDvořák,a,1\n")
    assert read_scores(scores, encoding="cp1250")["student"].tolist() == ["Dvořák"]
    events = write("events.csv", "student,time,engaged\nDvořák,1,1\n")
    assert lw.read_engagement(events, encoding="cp1250").table["student"].tolist() == ["Dvořák"]
