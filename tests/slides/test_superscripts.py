"""In the inputs, `^{...}` marks raised text and `_{...}` lowered text."""

import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from reportlab.pdfbase.pdfmetrics import stringWidth

from lector_widgets.slides import read_slides
from lector_widgets.slides.text_editing import create_plain_paragraph
from lector_widgets.slides.text_normalization import normalize_paragraph
from tests.slides.pdf_builder import create_text, create_title, write_pdf
from tests.slides.powerpoint_builder import add_slide, add_text, create_presentation, save_deck

CASES = {
    "10^{6} cells cause sepsis^{12}": "10⁶ cells cause sepsis",
    "H_{2}O and CO_{2} with SO_{4}^{2-} and Ca^{2+}": "H₂O and CO₂ with SO₄²⁻ and Ca²⁺",
    "Shown in mice,^{1,2} rats^{3-5} and AI^{[6]}.": "Shown in mice, rats and AI.",
    "COVID-19^{4} in 2019^{5} (WHO)^{6} is mild.^{a}": "COVID-19 in 2019 (WHO) is mild.",
    "5 m^{2}, 3 mol^{-1}, 9 meters^{2}, kg/height^{2}": "5 m², 3 mol⁻¹, 9 meters², kg/height²",
    "Energy = mass x speed^{2}": "Energy = mass x speed²",
    "Either (a + rate)^{2} or sin^{2}x": "Either (a + rate)² or sin²x",
    "From 2^{n} to 2^{n+1} with V_{max} and x_{i}y": "From 2^n to 2^(n+1) with V_max and x_(i)y",
    "The 21^{st} day at 37^{o}C in Java^{TM}": "The 21st day at 37°C in Java",
    "^{1}Smith dated ^{14}C": "1 Smith dated ¹⁴C",
    "CD4^{+} cells^{*}": "CD4⁺ cells*",
}


def split_runs(source):
    for match in re.finditer(r"([_^])\{(.*?)\}|[^_^]+", source):
        yield match[2] or match[0], {"^": 1, "_": -1, None: 0}[match[1]]


def write_powerpoint(directory):
    deck = create_presentation()
    for source in CASES:
        paragraph = add_text(add_slide(deck), "", width=800).text_frame.paragraphs[0]
        for text, sign in split_runs(source):
            run = paragraph.add_run()
            run.text = text
            run.font._element.set("baseline", str(30000 * sign))
    return save_deck(deck, directory / "a.pptx")


def write_pdf_deck(directory):
    pages = []
    for source in CASES:
        pages.append([create_title("Facts")])
        x = 50
        for text, sign in split_runs(source):
            size = 13 if sign else 20
            pages[-1].append(create_text(text, x, {1: 407, 0: 400, -1: 397}[sign], size))
            x += stringWidth(text, "Helvetica", size)
    return write_pdf(directory / "a.pdf", *pages)


def write_markdown(directory):
    tags = {1: "<sup>{}</sup>", 0: "{}", -1: "<sub>{}</sub>"}
    slides = ("".join(tags[sign].format(text) for text, sign in split_runs(s)) for s in CASES)
    (directory / "a.md").write_text("\n\n---\n\n".join(slides))
    return directory / "a.md"


@pytest.mark.parametrize("write_deck", [write_powerpoint, write_pdf_deck, write_markdown])
def test_exponents_are_kept_and_citations_removed(tmp_path, write_deck):
    slides = read_slides(write_deck(tmp_path))
    pages = slides.decks["a"].slides
    assert [slide.body or slide.title for slide in pages] == list(CASES.values())
    assert all(len(s.text) == len(s.boxes) and s.styles.max() < 4 for s in pages)
    assert read_slides(slides.table).table.equals(slides.table)


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("10⁶ cells cause sepsis¹²", "10⁶ cells cause sepsis"),
        ("sepsis¹,² or shock ³", "sepsis or shock"),
        ("10 ⁶ of Aᵀ and xᵢ", "10 ⁶ of A^T and x_i"),
        ("面積は5m²である¹⁾。", "面積は5m²である。"),
        ("82㎡と3㎤", "82m²と3cm³"),
        ("5 GeV²", "5 GeV²"),
    ],
)
def test_unicode_scripts_follow_the_same_rules(typed, expected):
    assert normalize_paragraph(create_plain_paragraph(typed)).text == expected


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("---\nformat: revealjs\n---\n10^6^ of H~2~O", "10⁶ of H₂O"),
        ("a^b^c in ~/x~y", "a^b^c in ~/x~y"),
        ("$2^{n+1}$, $10^{-3}$ and sepsis[^1]", "2^(n+1), 10^-3 and sepsis"),
        ("`area²` stays", "area² stays"),
    ],
)
def test_markdown_script_syntax_is_converted(tmp_path, source, expected):
    (tmp_path / "a.md").write_text(source, "utf-8")
    assert read_slides(tmp_path / "a.md").table.body.tolist() == [expected]


@given(st.lists(st.sampled_from(["cell", "10", "x", "C", " ", ".", "²", "¹", "⁻", "₂", "ⁿ"])))
def test_baseline_text_and_alignment_are_preserved(tokens):
    result = normalize_paragraph(create_plain_paragraph("".join(tokens)))
    assert len(result.text) == len(result.boxes) == len(result.styles)
    assert re.findall("cell|x|C", result.text) == re.findall("cell|x|C", "".join(tokens))
