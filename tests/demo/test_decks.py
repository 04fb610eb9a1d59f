"""The shipped demo decks against their Markdown sources in scripts/demo."""

import re
from pathlib import Path

import pypdfium2 as pdfium
import pytest

import lector_widgets as lw
from lector_widgets.tables import Column, read_table

ROOT = Path(__file__).parents[2]
COURSES_DIRECTORY = ROOT / "lector_widgets" / "demo" / "courses"
SOURCE_PATHS = sorted((ROOT / "scripts" / "demo").glob("*/*.md"))
parametrize_decks = pytest.mark.parametrize("source", SOURCE_PATHS, ids=lambda source: source.stem)


def get_pdf_path(source):
    return COURSES_DIRECTORY / source.parent.name / f"{source.stem}.pdf"


def read_source_slides(source):
    return source.read_text("utf-8").split("\n---\n")


def extract_page_texts(path):
    with pdfium.PdfDocument(path) as deck:
        return [page.get_textpage().get_text_range() for page in deck]


def normalize_text(text):
    return "".join(text.casefold().split())


def test_courses_have_five_small_decks_and_syllabus():
    files = {path for path in COURSES_DIRECTORY.rglob("*") if path.is_file()}
    syllabi = {COURSES_DIRECTORY / language / "syllabus.csv" for language in ("en", "ja")}
    assert [source.parent.name for source in SOURCE_PATHS] == ["en"] * 5 + ["ja"] * 5
    assert files == {*map(get_pdf_path, SOURCE_PATHS), *syllabi}
    assert sum(path.stat().st_size for path in files) < 3_000_000


@parametrize_decks
def test_text_layer_contains_every_source_bullet(source):
    texts = extract_page_texts(get_pdf_path(source))
    assert 12 <= len(texts) <= 16
    for markdown, text in zip(read_source_slides(source), texts, strict=True):
        for line in re.findall(r"^[->] (.+)", markdown, re.MULTILINE):
            assert normalize_text(re.sub("[*`]", "", line)) in normalize_text(text)


@parametrize_decks
def test_syllabus_terms_occur_in_their_deck(source):
    syllabus = read_table(
        get_pdf_path(source).with_name("syllabus.csv"), [Column("material"), Column("topic")]
    )
    topics = syllabus.cells.filter(material=source.stem)["topic"]
    text = normalize_text("".join(extract_page_texts(get_pdf_path(source))))
    assert 6 <= len(topics) <= 10
    assert [topic for topic in topics if normalize_text(topic) not in text] == []


@parametrize_decks
def test_read_slides_returns_source_titles(source):
    headings = [re.match("#+ (.+)", slide) for slide in read_source_slides(source)]
    titles = [heading[1].replace("：", ":") if heading else "" for heading in headings]
    assert lw.read_slides(get_pdf_path(source)).table["title"].tolist() == titles
