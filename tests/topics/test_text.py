import pytest
from hypothesis import given
from hypothesis import strategies as st

from lector_widgets.topics.text.candidates import (
    find_acronyms,
    find_maximal_phrases,
    find_nested_phrases,
    find_noun_pairs,
    get_phrase_text,
)
from lector_widgets.topics.text.mentions import Cue, compute_topic_key, index_deck
from lector_widgets.topics.text.tokenization import find_word_spans, split_lines
from lector_widgets.topics.text.words import POS
from tests.slide_fixtures import create_deck_slides


def list_phrases(rule, text):
    return [get_phrase_text(line, phrase) for line in split_lines(text) for phrase in rule(line)]


def test_noun_pairs_are_nouns_and_noun_bigrams():
    assert list_phrases(find_noun_pairs, "再帰関数の定義") == ["再帰", "再帰関数", "関数", "定義"]
    assert list_phrases(find_noun_pairs, "a small page table") == ["page", "page table", "table"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("We process the linked list, and return a return value.", ["linked list", "return value"]),
        ("Bayes’ theorem and Amdahl's law", ["Bayes’ theorem", "Amdahl's law"]),
        ("a while loop with an AND gate", ["while loop", "AND gate"]),
        ("See https://example.org/heap or a@example.org for C++", ["C++"]),
        ("commit 3fa9c1d has a Type II error", ["Type II error"]),
        ("非構造化データと高階関数の完全性", ["非構造化データ", "高階関数", "完全性"]),
        ("C言語で 2分木 と  call stack を作ること", ["C言語", "2分木", "call stack"]),
        ("stack\nqueue", ["stack", "queue"]),
    ],
)
def test_maximal_phrases_match_expected_chunks(text, expected):
    assert list_phrases(find_maximal_phrases, text) == expected


def test_nested_phrases_extend_over_link_or_verb():
    assert "law of large numbers" in list_phrases(find_nested_phrases, "the law of large numbers")
    assert "大数の法則" in list_phrases(find_nested_phrases, "大数の法則を使う")
    assert "git commit" in list_phrases(find_nested_phrases, "git commit で保存する")


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("Binary Trees", "binary tree", True),
        ("multi-thread", "multithread", True),
        ("indices", "index", True),
        ("CPUs", "ＣＰＵ", True),
        ("ユーザー", "ユーザ", True),
        ("パース", "パス", False),
        ("operator", "operation", False),
    ],
)
def test_variants_share_a_key(first, second, is_same):
    assert (compute_topic_key(first) == compute_topic_key(second)) == is_same


def test_acronyms_require_matching_initials():
    (line,) = split_lines(
        "the virtual machine (VM), TLB: translation look-aside buffer, a disk (SSD)"
    )
    assert [
        (get_phrase_text(line, short), get_phrase_text(line, long))
        for short, long in find_acronyms(line)
    ] == [("VM", "virtual machine")]


@pytest.mark.parametrize(
    ("body", "cue"),
    [
        ("A heap is a tree", Cue.DEFINED),
        ("This is called a heap.", Cue.DEFINED),
        ("heapとは木である", Cue.DEFINED),
        ("heap: a tree", Cue.LABEL),
        ("a tree (heap) here", Cue.GLOSSED),
        ("size = len(heap)", Cue.CODE),
        ("Source: the heap", Cue.CREDIT),
        ("a binary heap", Cue.CUT_LEFT),
    ],
)
def test_cue_is_set_only_in_matching_context(body, cue):
    index = index_deck(
        create_deck_slides(("", body), ("", "We sort with a heap today.")).decks["deck"],
        find_nested_phrases,
    )
    mentions = index["mentions"]
    with_cue, without_cue = mentions["cues"][index["keys"][mentions["key"]] == "heap"]
    assert with_cue & cue
    assert not without_cue & cue


@given(st.text(st.sampled_from("ab Z-'.(2_再帰のをデー、ｶ\n\t") | st.characters(), max_size=60))
def test_word_spans_are_ordered_and_contain_no_whitespace(text):
    end = 0
    for start, stop in find_word_spans(text):
        assert end <= start < stop
        assert not any(character.isspace() for character in text[start:stop])
        end = stop
    assert all(phrase in text for phrase in list_phrases(find_nested_phrases, text))


def test_number_with_superscript_is_not_a_noun():
    (line,) = split_lines("10⁶ cells release CO₂")
    nouns = [line.text[word.start : word.end] for word in line.words if word.pos is POS.NOUN]
    assert "10⁶" not in nouns
    assert "CO₂" in nouns
