"""Which documents and transcripts in a directory are materials, and under which names."""

import math
from pathlib import Path

import pytest

from lector_widgets.errors import InputError
from lector_widgets.slides import read_slides
from lector_widgets.slides.deck_loader import assemble_slides
from lector_widgets.slides.discovery import find_deck_by_name
from lector_widgets.slides.model import Page
from lector_widgets.slides.text_editing import create_plain_paragraph
from lector_widgets.widgets.html_export.exporter import _SIGNATURE
from tests.slides.document_builder import (
    create_html_table,
    create_paragraph,
    create_word_table,
    write_document,
    write_docx,
    write_text,
)
from tests.slides.pdf_builder import create_title, write_pdf

TRANSCRIPT = "WEBVTT\n\n00:02.000 --> 00:09.500\nA stack holds plates.\n"


def read_paths(directory, **options):
    decks = read_slides(directory, **options).decks
    return {name: deck.path.relative_to(directory).as_posix() for name, deck in decks.items()}


def write_documents(directory, *names):
    for name in names:
        write_document(directory / name, [(f"About {name}", ["Some text."])])


def test_transcript_and_deck_with_one_stem_are_two_materials(tmp_path):
    write_pdf(tmp_path / "week1.pdf", [create_title("Stacks")])
    write_text(tmp_path / "week1.vtt", TRANSCRIPT)
    for _ in ("parsed", "cached"):
        slides = read_slides(tmp_path)
        deck_row, transcript_row = slides.table.itertuples()
        assert (deck_row.material, math.isnan(deck_row.start)) == ("week1", True)
        assert (transcript_row.material, transcript_row.end) == ("week1 (transcript)", 9.5)
    assert find_deck_by_name("Week1.vtt", slides.decks) == "week1 (transcript)"
    assert find_deck_by_name("Week1.pdf", slides.decks) == "week1"


def test_timed_pages_keep_repeated_speech():
    lines = [create_plain_paragraph("Welcome back"), create_plain_paragraph("7")]
    pages = {n: Page(lines, 1.5, start=n, end=n + 1) for n in range(1, 9)}
    slides = assemble_slides("a", pages)
    assert [(s.title, s.body, s.start) for s in slides] == [
        ("", "Welcome back\n7", n) for n in pages
    ]


def test_source_beside_its_rendering_is_one_material(tmp_path):
    write_pdf(tmp_path / "a.pdf", [create_title("Stacks")])
    write_documents(tmp_path, "a.docx", "b.qmd", "b.html", "c.Rmd", "_book/c.html")
    assert read_paths(tmp_path) == {"a": "a.pdf", "b": "b.html", "c": "_book/c.html"}


def test_document_does_not_replace_a_scanned_pdf(tmp_path):
    write_pdf(tmp_path / "a.pdf", [lambda canvas: None])
    write_documents(tmp_path, "a.docx")
    with pytest.warns(UserWarning, match="no text on page 1"):
        assert read_paths(tmp_path, ocr=False) == {"a": "a.pdf"}


def test_document_does_not_rename_a_deck(tmp_path):
    (tmp_path / "slides").mkdir()
    write_pdf(tmp_path / "slides/week1.pdf", [create_title("Stacks")])
    write_documents(tmp_path, "notes/week1.docx", "week1.html")
    expected = {
        "week1": "slides/week1.pdf",
        "notes/week1": "notes/week1.docx",
        "week1 (html)": "week1.html",
    }
    assert read_paths(tmp_path) == expected


def test_table_of_slides_is_read_beside_a_document_and_a_transcript(tmp_path):
    write_text(tmp_path / "pages.csv", "material,page,title,body\nweek1,1,Stacks,Push\n")
    write_text(tmp_path / "talk.vtt", TRANSCRIPT)
    write_documents(tmp_path, "notes.docx")
    assert set(read_slides(tmp_path).decks) == {"week1", "talk", "notes"}


@pytest.mark.filterwarnings("error")
def test_reports_readmes_assets_and_tables_are_listed_and_not_read(tmp_path):
    write_documents(tmp_path, "notes.html", "README.html", "ReadMe first.docx", "a_files/ad.html")
    write_text(tmp_path / "report.html", f'{_SIGNATURE}1"><h1>Biology</h1>')
    write_text(tmp_path / "app.html", "<script>start()</script>")
    write_text(tmp_path / "index.html", "")
    rows = [[f"Student {number}", "55"] for number in range(8)]
    write_text(tmp_path / "log.html", create_html_table(rows))
    write_docx(tmp_path / "marks.docx", create_paragraph("Marks", "1"), create_word_table(rows))
    slides = read_slides(tmp_path)
    causes = {Path(file).name: cause for file, cause in slides.problems.to_numpy()}
    expected = {
        "README.html": "describes a project",
        "ReadMe first.docx": "describes a project",
        "ad.html": "assets of a web page",
        "report.html": "a report that Lector wrote",
        "app.html": "no text",
        "index.html": "no text",
        "log.html": "only a table",
        "marks.docx": "only a table",
    }
    assert (list(slides.decks), set(causes)) == (["notes"], set(expected))
    assert [name for name, cause in expected.items() if cause not in causes[name]] == []
    assert len(read_slides(tmp_path / "marks.docx")) == 1
    with pytest.raises(InputError, match="a report that Lector wrote"):
        read_slides(tmp_path / "report.html")


def test_copy_of_a_document_is_one_material(tmp_path):
    write_docx(tmp_path / "a.docx", create_paragraph("Cells", "1"))
    write_docx(tmp_path / "a (1).docx", create_paragraph("Cells", "1"), prolog="<!-- saved -->")
    assert read_slides(tmp_path).copies == {"a (1)": "a"}
