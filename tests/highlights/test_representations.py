from itertools import pairwise

import numpy as np
import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets.highlights import sections
from lector_widgets.highlights.representations import represent_highlights
from lector_widgets.highlights.sections import Section
from lector_widgets.slides import Deck
from tests.highlights.signal_simulation import simulate_signal

TEXT = "Cells divide, then grow. Proteins fold slowly today."


def create_quote_highlights(text, **quotes):
    rows = [
        (student, "a", text.index(quote), text.index(quote) + len(quote))
        for student, quote in quotes.items()
    ]
    table = pd.DataFrame(rows, columns=["student", "section", "start", "end"])
    return lw.Highlights({"a": Section("a", text)}, table)


def format_parts(text, split=sections.split_sentences):
    section = Section("a", text)
    starts = [*section.words[split(section), 0], len(text)]
    return "|".join(text[start:end].strip() for start, end in pairwise(starts))


@pytest.mark.parametrize(
    "expected",
    [
        "E. coli grows, e.g. in Fig. 2, at 3.5 mm.|Does it?|Yes!",
        "細胞は分裂する。|本当か？|値は３．５だ．|終わり",
        "lower case.|still splits",
        "Prose that was\nwrapped goes on.|Next",
    ],
)
def test_sentences_split_at_final_punctuation(expected):
    text = expected.replace("|", " " if expected.isascii() else "")
    assert format_parts(text) == expected


def test_sentences_split_at_headings_and_unpunctuated_lines():
    assert format_parts("Cells\nThey divide.\n\nthen rest") == "Cells|They divide.|then rest"
    assert format_parts("first line\nsecond line") == "first line|second line"


def test_sentences_split_at_every_line_of_slide():
    text = "Cells divide.\nthen grow\nand rest"
    assert list(sections.split_sentences(Section("a", text))) == [0, 2]
    assert list(sections.split_sentences(Section("a", text, Deck("a", [])))) == [0, 2, 4]


def test_phrases_split_at_punctuation_outside_numbers():
    assert (
        format_parts("Of 1,000 cells, some die; all age.", sections.split_phrases).count("|") == 2
    )
    assert format_parts("細胞は、分裂する。", sections.split_phrases) == "細胞は、|分裂する。"


@pytest.mark.parametrize(
    ("name", "expected_ann", "expected_bo"),
    [
        ("word", [0, 1, 1, 0, 0, 0, 0, 0], [0, 0, 0, 1, 1, 1, 1, 1]),
        ("phrase", [0.5, 0.5, 0], [0, 0.5, 1]),
        ("binary phrase", [1, 1, 0], [0, 1, 1]),
        ("sentence", [0.5, 0], [0.25, 1]),
        ("binary sentence", [1, 0], [1, 1]),
        ("segments(4)", [0.5, 0.5, 0, 0], [0, 0.5, 1, 1]),
        ("segments(99)", [0, 1, 1, 0, 0, 0, 0, 0], [0, 0, 0, 1, 1, 1, 1, 1]),
        ("words(3)", [2 / 3, 0, 0], [0, 1, 1]),
        ("amount", [0.25], [0.625]),
    ],
)
def test_representation_matches_expected_shares(name, expected_ann, expected_bo):
    highlights = create_quote_highlights(
        TEXT, ann="divide, then", bo="grow. Proteins fold slowly today"
    )
    np.testing.assert_allclose(represent_highlights(highlights, name), [expected_ann, expected_bo])


def test_columns_are_labeled_with_first_word_and_text():
    table = represent_highlights(create_quote_highlights(TEXT, ann="divide"))
    assert list(table) == [(0, "Cells divide, then grow"), (4, "Proteins fold slowly today")]


def test_topic_representation_gives_share_of_mentions():
    text = "Photosynthesis\nPhotosynthesis needs chlorophyll. Mitochondria do not."
    table = represent_highlights(
        create_quote_highlights(text, ann="needs chlorophyll", bo=text), "topics"
    )
    table = table.rename(columns=str.lower).loc["a"]
    assert table.loc["ann", "photosynthesis"] == 0
    assert table.loc["ann"].max() > 0
    np.testing.assert_allclose(table.loc["bo"], 1)


@pytest.mark.parametrize(
    ("name", "component_count"), [("3", 3), ("S/10", 2), ("2.5%", 8), ("50%", 19)]
)
def test_component_count_is_limited_by_student_count(name, component_count):
    assert represent_highlights(simulate_signal(0, student_count=20)[0], f"pca({name})").shape == (
        20,
        component_count,
    )


@pytest.mark.parametrize("name", ["sentences", "segments(0)", "binary pca(2)", "auto", 3])
def test_represent_highlights_raises_when_name_is_invalid(name):
    with pytest.raises(lw.InputError, match="sentence"):
        represent_highlights(create_quote_highlights(TEXT, ann="divide"), name)
