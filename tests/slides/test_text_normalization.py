import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lector_widgets.slides.model import Paragraph
from lector_widgets.slides.text_normalization import normalize_paragraph


def create_indexed_paragraph(text):
    """Return a paragraph whose boxes hold each character's index, and styles its parity."""
    index = np.arange(len(text))
    styles = (index % 2).astype("u1")
    return Paragraph(text, np.repeat(index, 4).reshape(-1, 4).astype("f4"), styles, 0)


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("ﬁle ｉｎｐｕｔ", "file input"),
        ("ﾃﾞｰﾀﾍﾞｰｽ", "データベース"),
        ("テ\u3099ータ", "データ"),
        ("⽂字列の⻑さ、⻘と⻄、神⼾", "文字列の長さ、青と西、神戸"),
        ("  • \uf0a7 one\t two\n", "one two"),
        ("・項目・その二", "項目・その二"),
        ("- item", "item"),
        ("-5 is negative", "-5 is negative"),
        ("*args", "*args"),
        ("①入力", "(1)入力"),
        ("は じ め に", "はじめに"),
        ("東京 大学", "東京 大学"),
        ("re\xadcur\u200bsion", "recursion"),
        ("na¨ıve G¨odel", "naïve Gödel"),
        ("Amp`ere, ´el`eve, cos`ı", "Ampère, élève, così"),
        ("Erd˝os, Fran¸cois, ˇCech, ˚Angstr¨om", "Erdős, François, Čech, Ångström"),
        ("x`elem`xs", "x`elem`xs"),
        ("the `sort`ing step", "the `sort`ing step"),
        ("the `sort`ed list", "the `sort`ed list"),
        ("don`t `quote' Hawai`i", "don`t `quote' Hawai`i"),
        ("a\ud800b\x00c", "a b c"),
    ],
)
def test_normalize_paragraph_returns_canonical_text(raw, expected):
    assert normalize_paragraph(create_indexed_paragraph(raw)).text == expected


def test_normalize_paragraph_preserves_boxes_and_styles():
    result = normalize_paragraph(create_indexed_paragraph("• ﬁt ｶﾞs"))
    assert result.text == "fit ガs"
    assert result.boxes[:, 0].tolist() == [2, 2, 3, 4, 5, 7]
    assert result.styles.tolist() == [0, 0, 1, 0, 1, 1]


@given(st.text(max_size=40) | st.text("ﬁｶﾞ゛か⻑ \u3000•-①¨a\u0301\xad目\n", max_size=12))
def test_normalize_paragraph_is_aligned_and_idempotent(text):
    normalized = normalize_paragraph(create_indexed_paragraph(text))
    assert len(normalized.text) == len(normalized.boxes) == len(normalized.styles)
    assert normalized.boxes[:, 0].tolist() == sorted(normalized.boxes[:, 0].tolist())
    assert normalized.text.isprintable()
    assert normalize_paragraph(normalized).text == normalized.text
