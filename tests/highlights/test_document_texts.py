import pandas as pd
import pytest

import lector_widgets as lw
from tests.slides.document_builder import write_document, write_text

PARAGRAPHS = [
    f"Paragraph {word} starts. {'Water moves. ' * 70}It ends at {word}." for word in ("one", "two")
]
SECTIONS = [("Osmosis and the transport of water", PARAGRAPHS), ("Mitosis", ["A nucleus divides."])]


def list_highlighted_texts(highlights):
    rows = highlights.table.itertuples()
    return [highlights.section(row.section).text[row.start : row.end] for row in rows]


@pytest.mark.parametrize("suffix", [".docx", ".epub", ".qmd", ".html"])
def test_document_serves_as_text_of_a_call_and_of_a_course(tmp_path, suffix):
    path = write_document(tmp_path / f"book{suffix}", SECTIONS)
    quotes = pd.DataFrame({"student": ["a"], "section": "book", "quote": "nucleus divides"})
    quotes.to_csv(tmp_path / "highlights.csv", index=False)
    for highlights in (lw.read_highlights(quotes, path), lw.read_course(tmp_path).highlights):
        assert list_highlighted_texts(highlights) == ["nucleus divides"]


def test_quote_is_anchored_across_pages_and_regardless_of_its_printed_page(tmp_path):
    path = write_document(tmp_path / "book.docx", SECTIONS)
    quotes = ["ends at one. Paragraph two", "Osmosis and the transport", "nucleus"]
    table = pd.DataFrame({"student": list("abc"), "section": "book", "quote": quotes, "page": 9})
    highlights = lw.read_highlights(table, path)
    assert highlights.table.similarity.tolist() == [1, 1, 1]
    across_pages = f"ends at one.\n\n{SECTIONS[0][0]}\nParagraph two"
    assert list_highlighted_texts(highlights) == [across_pages, *quotes[1:]]


def test_directory_prefers_a_rendering_to_its_source(tmp_path):
    write_document(tmp_path / "book.docx", SECTIONS)
    write_document(tmp_path / "README.docx", SECTIONS)
    write_text(tmp_path / "book.html", "<h1>Mitosis</h1><p>A nucleus divides.</p>")
    table = pd.DataFrame({"student": ["a"], "section": "book", "start": 11, "end": 18})
    highlights = lw.read_highlights(table, tmp_path)
    assert (list(highlights.sections), list_highlighted_texts(highlights)) == (
        ["book"],
        ["nucleus"],
    )


def test_select_keeps_the_counts_of_skipped_records():
    table = pd.DataFrame({"student": list("aab"), "section": "text", "quote": "nucleus"})
    highlights = lw.read_highlights(table, {"text": "A nucleus divides."})
    assert sum(highlights.skipped.values()) == 1
    assert highlights.select(students="a").skipped == highlights.skipped
