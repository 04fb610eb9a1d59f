from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reportlab.pdfbase import pdfmetrics

from lector_widgets.slides import Style, read_slides
from lector_widgets.slides.ligatures import restore_ligatures
from lector_widgets.slides.model import Page
from lector_widgets.slides.text_editing import create_plain_paragraph
from tests.slides.pdf_builder import create_text, create_title, write_pdf


def restore_text(source, style=0):
    paragraph = create_plain_paragraph(source)
    paragraph = replace(paragraph, styles=paragraph.styles | style)
    (result,) = restore_ligatures([Page([paragraph], 1)])[0].paragraphs
    assert len(result.text) == len(result.boxes) == len(result.styles)
    return result.text


@pytest.mark.parametrize("marker", ["\0", "\ufffd", "\ue000", "\uf001", "\x1b"])
@pytest.mark.parametrize(
    "expected",
    ["plainti[ff]’s", "(o[ffi]ce)", "[fi]rst,", "o[ff]", "re[fl]ect-ion", "func[ti]on", "[fl]ow"],
)
def test_lost_ligature_is_restored(marker, expected):
    before, ligature, after = expected.replace("[", "]").split("]")
    assert restore_text(before + marker + after) == before + ligature + after


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("Di!usion", "Diffusion"),
        ("e\ufffdec\ufffdve", "effective"),
        ("informaƟon", "information"),
        ('The "rst de"nition by the sta!', "The first definition by the sta!"),
        ("Di!usion by the sta! is fun!", "Diffusion by the staff is fun!"),
        ("\ue001ll the \ue001rst", "fill the first"),
    ],
)
def test_markers_are_resolved_by_word_and_deck(source, expected):
    assert restore_text(source) == expected


@pytest.mark.parametrize(
    "source",
    [
        *("Stop! Go!now", "sh!t", "R&d at&t q&a", 'He said "our" "at"', "#ow 5%o US$m"),
        *("a.org/page#eld", "x=pro$t", "pro$t()", "Sheet1!a", "x%in%y"),
        *("na\ufffdve", "don\ufffdt", "caf\ufffd", "we\ufffdre", "\ufffdx", "\ufffdour"),
        *("\ufffdll", "\uf0b7rst", "zq\ufffdzq"),
    ],
)
def test_real_punctuation_and_ambiguous_words_are_unchanged(source):
    assert restore_text(source) == source


def test_code_is_unchanged():
    assert restore_text("pro$t Di!usion", Style.CODE.value) == "pro$t Di!usion"


@given(st.text('aefinorst !"\0\ufffd', max_size=30))
def test_only_markers_are_replaced(source):
    characters = iter(restore_text(source))
    assert all(character in characters for character in source if character not in '!"\0\ufffd')


def test_pdf_glyph_without_unicode_is_restored(tmp_path):
    encoding = pdfmetrics.Encoding("Unmapped", "WinAnsiEncoding")
    encoding[ord("@")] = "g123"
    pdfmetrics.registerEncoding(encoding)
    font = pdfmetrics.Font("Unmapped", "Helvetica", "Unmapped")
    font.encName = "WinAnsiEncoding"
    pdfmetrics.registerFont(font)
    path = write_pdf(
        tmp_path / "a.pdf", [create_title("Law"), create_text("A plainti@ sues", font="Unmapped")]
    )
    assert read_slides(path).table.body.tolist() == ["A plaintiff sues"]


def test_real_deck_has_its_ligatures(real_data):
    table = read_slides(real_data / "slides/awkward/deckset-lost-ligatures.pdf", ocr=False).table
    for phrase in ("a plaintiff’s side firm", "in your office.", "taken off the market"):
        assert phrase in table.body[4]
