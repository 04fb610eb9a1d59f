import subprocess
import sys
import unicodedata

import numpy as np
import pytest
from pptx import Presentation

from lector_widgets.errors import InputError, InputWarning
from lector_widgets.slides import formats, read_slides
from tests.slides.pdf_builder import JAPANESE_FONT, create_box, create_text, create_title, write_pdf

TABLE = "material,page,title,body\nnotes,3,Heaps,A tree\n"


def write_pdf_deck(path, heading="Stacks", **options):
    return write_pdf(path, [create_title(heading), create_text("Push and pop")], **options)


def write_powerpoint_deck(path):
    path.parent.mkdir(exist_ok=True)
    slides = Presentation()
    slides.slides.add_slide(slides.slide_layouts[0]).shapes.title.text = "From PowerPoint"
    slides.save(path)


def test_directory_is_read_in_natural_order_without_hidden_files(tmp_path):
    visible = ["week2.PDF", "week10.pdf", "week11/extra.pdf"]
    for name in [*visible, ".draft.pdf", "~$week2.pdf", "__MACOSX/week2.pdf", ".old/week1.pdf"]:
        write_pdf_deck(tmp_path / name, "Stacks" if name == visible[0] else name)
    (tmp_path / "slides.csv").write_text(TABLE)
    slides = read_slides(str(tmp_path))
    assert list(slides.decks) == ["week2", "week10", "extra"]
    assert slides.table.iloc[0].tolist() == ["week2", 1, "Stacks", "Push and pop"]
    assert repr(slides) == "<Slides: 3 slides in 3 decks, 1 problem (see .problems)>"
    assert slides.problems.cause[0].startswith("slides.csv is a table of slides, and was not read")
    assert len(slides) == 3


def test_slide_table_is_read_and_log_is_not_when_directory_has_no_decks(tmp_path):
    (tmp_path / "slides.csv").write_text(TABLE)
    (tmp_path / "log.csv").write_text("userid,contentsid,pageno\nann,notes,3\n")
    assert read_slides(tmp_path).table.to_numpy().tolist() == [["notes", 3, "Heaps", "A tree"]]


def test_source_list_accepts_mixed_and_repeated_sources(tmp_path):
    path = write_pdf_deck(tmp_path / "notes.pdf")
    (tmp_path / "old.csv").write_text(TABLE)
    assert list(read_slides([path, tmp_path, tmp_path / "old.csv"]).decks) == ["notes", "old/notes"]


def test_material_names_are_nfc_normalized(tmp_path):
    write_pdf_deck(tmp_path / unicodedata.normalize("NFD", "データ.pdf"))
    assert list(read_slides(tmp_path).decks) == ["データ"]


def test_pdf_is_preferred_to_its_powerpoint(tmp_path):
    write_pdf_deck(tmp_path / "pdf" / "intro.pdf")
    write_powerpoint_deck(tmp_path / "source" / "intro.pptx")
    slides = read_slides(tmp_path)
    assert slides.table.title.tolist() == ["Stacks"]
    assert slides.problems.file.tolist() == [str(tmp_path / "source" / "intro.pptx")]


def test_powerpoint_is_read_when_pdf_is_corrupt(tmp_path):
    (tmp_path / "intro.pdf").write_text("not a PDF")
    write_powerpoint_deck(tmp_path / "intro.pptx")
    with pytest.warns(InputWarning, match="damaged"):
        assert read_slides(tmp_path).table.title.tolist() == ["From PowerPoint"]


def test_decks_are_prefixed_with_directory_when_stems_collide(tmp_path):
    write_pdf_deck(tmp_path / "law" / "slides.pdf")
    write_powerpoint_deck(tmp_path / "math" / "slides.pptx")
    assert list(read_slides(tmp_path).decks) == ["law/slides", "math/slides"]


def test_unreadable_files_are_reported_and_valid_files_are_read(tmp_path):
    valid = write_pdf_deck(tmp_path / "good.pdf")
    (tmp_path / "cut.pdf").write_bytes(valid.read_bytes()[:200])
    (tmp_path / "empty.pdf").touch()
    write_pdf_deck(tmp_path / "locked.pdf", encrypt="secret")
    (tmp_path / "old.ppt").write_text("old")
    (tmp_path / "talk.key").mkdir()
    write_pdf(tmp_path / "zero.pdf")
    with pytest.warns(InputWarning) as caught:
        slides = read_slides(tmp_path)
    assert len(caught) == 1
    assert list(slides.decks) == ["good"]
    starts = [
        "cut.pdf is damaged",
        "empty.pdf is empty",
        "locked.pdf is encrypted",
        "old.ppt is an old",
        "talk.key is a Keynote",
        "zero.pdf is damaged, has no pages",
    ]
    for cause, start in zip(slides.problems.cause, starts, strict=True):
        assert cause.startswith(start)
        assert cause in str(caught[0].message)


def test_read_slides_raises_when_source_has_no_decks(tmp_path):
    for source, cause in [
        (tmp_path, "holds no decks"),
        (tmp_path / "gone.pdf", "does not exist"),
        ([], "No decks"),
        ("", "blank"),
        (None, "NoneType"),
    ]:
        with pytest.raises(InputError, match=cause):
            read_slides(source)


def test_pages_without_text_keep_their_numbers(tmp_path):
    picture = [create_box(0, 0, 400, 300, "red")]
    slides = read_slides(
        write_pdf(tmp_path / "deck.pdf", picture, picture, [create_title("End")], picture),
        ocr=False,
    )
    assert slides.table.title.tolist() == ["", "", "End", ""]
    assert "no text on pages 1-2, 4." in slides.problems.cause[0]


def test_slide_is_empty_when_font_has_no_character_map(tmp_path):
    line = create_text("文字化けした本文", font=JAPANESE_FONT)
    path = write_pdf(tmp_path / "deck.pdf", [create_title("Readable")], [line])
    data = path.read_bytes().replace(b"/UniJIS-UCS2-H", b"/Identity-H   ")
    path.write_bytes(data.replace(b"(Japan1)", b"(Custom)"))
    slides = read_slides(path, ocr=False)
    assert [slide.text for slide in slides.decks["deck"].slides] == ["Readable\n", "\n"]
    assert "unreadable text on page 2:" in slides.problems.cause[0]


def test_cache_is_keyed_by_content(tmp_path, empty_cache, monkeypatch):
    first = read_slides(write_pdf_deck(tmp_path / "a.pdf")).decks["a"].slides[0]
    assert read_slides(write_pdf_deck(tmp_path / "a.pdf", "Queues")).table.title[0] == "Queues"
    monkeypatch.delattr(formats, "read_all_pages")
    cached = read_slides(write_pdf_deck(tmp_path / "b.pdf")).decks["b"].slides[0]
    assert cached.text == first.text
    np.testing.assert_array_equal(cached.boxes, first.boxes)


def test_deck_is_read_when_cache_is_off_or_corrupt(tmp_path, empty_cache):
    path = write_pdf_deck(tmp_path / "a.pdf")
    read_slides(path, cache=False)
    assert not empty_cache.exists()
    read_slides(path)
    (entry,) = empty_cache.rglob("*.npz")
    entry.write_bytes(entry.read_bytes()[:100])
    assert read_slides(path).table.title[0] == "Stacks"


def test_cached_read_imports_no_reader(tmp_path):
    read_slides(path := write_pdf_deck(tmp_path / "a.pdf"))
    script = (
        "import sys, lector_widgets as lw; lw.read_slides(sys.argv[1]);"
        "assert not {'pypdfium2', 'pptx', 'pandas'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True)


def test_html_is_escaped(tmp_path):
    html = read_slides(write_pdf_deck(tmp_path / "a&b.pdf", "The <img> tag"))._repr_html_()
    assert "<td>a&amp;b</td>" in html
    assert "<td>The &lt;img&gt; tag</td>" in html
    assert "mathjax_ignore" in html


def test_picture_raises_when_material_is_unknown(tmp_path):
    slides = read_slides(write_pdf_deck(tmp_path / "a.pdf"))
    assert slides.picture("a", 1, width=200).aspect == pytest.approx(4 / 3)
    with pytest.raises(InputError, match="no material 'b'"):
        slides.picture("b", 1)
