import numpy as np
import pandas as pd
import pytest

from lector_widgets.errors import InputError
from lector_widgets.slides.deck_loader import read_table_pages


def read_rows(*rows, header=("material", "page", "title", "body")):
    return read_table_pages(pd.DataFrame(rows, columns=header))


def get_roles_and_texts(page):
    return [(paragraph.role, paragraph.text) for paragraph in page.paragraphs]


def test_materials_keep_their_order_and_pages_are_sorted():
    materials, messages = read_rows(("b", 10, "T", "x"), ("007", 1, "", None), ("b", 2, None, "y"))
    assert [(name, list(pages)) for name, pages in materials.items()] == [
        ("b", [2, 10]),
        ("007", [1]),
    ]
    assert (get_roles_and_texts(materials["007"][1]), get_roles_and_texts(materials["b"][2])) == (
        [],
        [(None, "y")],
    )
    assert messages == [
        "The DataFrame: '007' has no text on any page. If it is not a deck, delete it."
    ]


def test_page_has_a_title_and_a_paragraph_per_line():
    page = read_rows(("m", 1, "Two\nlines", "ﬁrst\r\n \nsecond"))[0]["m"][1]
    assert get_roles_and_texts(page) == [("title", "Two lines"), (None, "ﬁrst"), (None, "second")]
    last = page.paragraphs[-1]
    assert (page.aspect, last.size, last.boxes.shape) == (16 / 9, 0, (6, 4))
    assert np.isnan(last.boxes).all()
    assert last.styles.tolist() == [0] * 6


@pytest.mark.parametrize(
    "header", ["contentsid,pageno,text", "Deck,Slide,Body", "教材,ページ,本文"]
)
def test_column_aliases_are_accepted_without_a_title(tmp_path, header):
    (tmp_path / "t.csv").write_text(f"{header}\n第1回,3,再帰の基底条件\n", "cp932")
    materials, messages = read_table_pages(tmp_path / "t.csv")
    assert (get_roles_and_texts(materials["第1回"][3]), messages) == (
        [(None, "再帰の基底条件")],
        [],
    )


@pytest.mark.parametrize("page", [12, 12.0, "12.0", "１２", " 012 "])
def test_page_number_formats_are_parsed(page):
    assert list(read_rows(("m", page, "", "x"))[0]["m"]) == [12]


@pytest.mark.parametrize("page", [0, -1, 1.5, "1.000", "ii", None])
def test_table_raises_when_page_is_not_a_positive_integer(page):
    with pytest.raises(InputError, match=r"row 2: the page is .* whole number"):
        read_rows(("m", 1, "", "x"), ("m", page, "", "y"))


def test_table_raises_when_rows_conflict():
    with pytest.raises(InputError, match="row 2: page 1 of 'm' has other text in row 1"):
        read_rows(("m", 1, "T", "x"), ("m", 1, "T", "y"))


def test_table_raises_when_material_is_blank():
    with pytest.raises(InputError, match="row 2: the material is blank"):
        read_rows(("m", 1, "", "x"), (None, 2, "", "y"))


def test_table_raises_when_empty():
    with pytest.raises(InputError, match="no slides"):
        read_rows()


def test_skipped_rows_are_reported():
    header = ("material", "page", "title", "body")
    materials, messages = read_rows(
        ("m", 1, "T", "x"), ("m", 1, "T", "x"), header, ("End", "", "", "")
    )
    assert list(materials) == ["m"]
    assert messages == [
        "The DataFrame: left out 1 row with no page or text, first in row 4.",
        "The DataFrame: left out 1 row repeating an earlier one, first in row 2.",
        "The DataFrame: left out 1 row with no slide, or a header again.",
    ]


def test_unused_column_is_suggested_when_title_is_missing():
    _, messages = read_rows(("m", 1, "T", "x"), header=("material", "page", "titel", "body"))
    assert "If titles are in 'titel', rename it." in messages[0]
