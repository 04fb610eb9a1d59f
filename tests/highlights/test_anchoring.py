import warnings

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lector_widgets as lw
from lector_widgets.errors import InputWarning

NOT_FOUND, AMBIGUOUS = "the quote is not in the text", "the quote fits several places"
TEXT = (
    "The mean is the sum of the values divided by their number. Outliers pull the mean towards "
    "them.\n\nThe median is the middle value once the values are sorted. Start with a histogram."
)


def anchor_rows(text, *rows):
    frame = pd.DataFrame([{"student": f"s{n}", **row} for n, row in enumerate(rows)])
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", InputWarning)
        return lw.read_highlights(frame, text={"t": text})


def locate_quote(text, quote, **columns):
    """Return the anchored text and its start offset, or the reason why `quote` is unanchored."""
    highlights = anchor_rows(text, {"quote": quote, **columns})
    if len(highlights.unanchored):
        return highlights.unanchored["reason"][0]
    start, end = highlights.table.loc[0, ["start", "end"]]
    return text[start:end], start


@pytest.mark.parametrize(
    ("text", "quote", "expected"),
    [
        (TEXT, "towards them. The  median", "towards them.\n\nThe median"),
        (TEXT, "towardsthem.The median", "towards them.\n\nThe median"),
        ("A ﬁne “day” – yes", 'fine "day" - yes', "ﬁne “day” – yes"),
        ("配列のﾃﾞｰﾀはＣＰＵが読む", "データはCPU", "ﾃﾞｰﾀはＣＰＵ"),
        ("木の⻑さと⾼さ", "長さと高さ", "⻑さと⾼さ"),
        ("かき、がき、かぎ", "かき", "かき"),
        ("はがはか", "はか", "はか"),
        ("un cafe\u0301 noir", "café", "cafe\u0301"),
        ("😀😀 𠮷野家 👩‍🔬 ❤️ end", "𠮷野家 👩‍🔬 ❤", "𠮷野家 👩‍🔬 ❤️"),
    ],
)
def test_quote_matches_regardless_of_whitespace_and_unicode_form(text, quote, expected):
    assert locate_quote(text, quote) == (expected, text.index(expected))


@pytest.mark.parametrize(
    ("text", "quote", "expected"),
    [
        (TEXT, "the sum of all values divided by their number", TEXT[12:57]),
        (TEXT, "median is the value once the values are sorted", TEXT[101:154]),
        (
            "配列を使う。スタックは最後に入れた要素を最初に取り出す構造である。キューは逆だ。",
            "スタックは最後に入れた要素を先に取り出す構造",
            "スタックは最後に入れた要素を最初に取り出す構造",
        ),
    ],
)
def test_quote_matches_fuzzily_when_text_was_revised(text, quote, expected):
    assert locate_quote(text, quote) == (expected, text.index(expected))
    assert 0.85 <= anchor_rows(text, {"quote": quote}).table["similarity"][0] < 1


def test_context_disambiguates_repeated_quote_even_when_revised():
    assert locate_quote(TEXT, "mean") == AMBIGUOUS
    assert locate_quote(TEXT, "mean", prefix="Outliers pull the ") == ("mean", 77)
    assert locate_quote(TEXT, "mean", prefix="Outliers pulled the ", suffix=" upwards") == (
        "mean",
        77,
    )
    assert locate_quote(TEXT, "mean", prefix="Outliers pull the ", start=4, end=8) == ("mean", 77)


def test_fuzzy_match_in_context_outranks_exact_match_elsewhere():
    text = "We first choose a color for every group. Elsewhere the colour is left alone."
    context = {"prefix": "We first choose a ", "suffix": " for every group."}
    assert locate_quote(text, "colour", **context) == ("color", 18)


def test_quote_is_unanchored_when_absent_or_ambiguous():
    assert locate_quote(TEXT, "The mode is the most frequent value of all") == NOT_FOUND
    assert locate_quote(TEXT, "art") == NOT_FOUND
    assert locate_quote(TEXT, "medium") == NOT_FOUND
    assert (
        locate_quote(TEXT, "histogram", prefix="never smooth one ", suffix=" by hand") == NOT_FOUND
    )
    assert locate_quote(TEXT, "mean", start=40, end=44) == AMBIGUOUS
    near_duplicates = (
        "Rule 1 applies to every sorted list here. Rule 2 applies to every sorted list here."
    )
    assert locate_quote(near_duplicates, "Rule 3 applies to every sorted list") == AMBIGUOUS


def test_long_quote_is_anchored_when_context_differs():
    quote = "Outliers pull the mean towards them.\n\nThe median is the middle"
    assert locate_quote(TEXT, quote, prefix="in another chapter ", suffix=" as seen") == (quote, 59)


def test_quote_matches_within_word_when_offsets_confirm_it():
    assert locate_quote("Start the art", "art") == ("art", 10)
    assert locate_quote("Start the art", "art", start=2, end=5) == ("art", 2)


def test_offsets_disambiguate_repeated_quote_after_drift_correction():
    assert locate_quote(TEXT, "mean", start=77, end=81) == ("mean", 77)
    # A prefix of 73 characters moves the first "mean" to the original offset of the second.
    rows = {"quote": "mean", "start": 77, "end": 81}, {"quote": "Outliers", "start": 59, "end": 67}
    assert anchor_rows("x" * 72 + " " + TEXT, *rows).table["start"].tolist() == [150, 132]


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(["ab", "ba", "木", "が", "😀", "ﬁ", "é"]), min_size=1), st.data())
def test_quote_keeps_its_offsets_when_they_are_correct(words, data):
    first = data.draw(st.integers(0, len(words) - 1))
    quote = " ".join(words[first : data.draw(st.integers(first + 1, len(words)))])
    text, start = " ".join(words), sum(len(word) + 1 for word in words[:first])
    end = start + len(quote)
    context = {"prefix": text[:start], "suffix": text[end:]} if data.draw(st.booleans()) else {}
    assert locate_quote(text, quote, start=start, end=end, **context) == (quote, start)
