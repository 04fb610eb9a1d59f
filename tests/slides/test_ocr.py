import subprocess
import sys

import numpy as np
import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader

from lector_widgets.errors import InputWarning
from lector_widgets.slides import pdf, read_slides
from lector_widgets.slides.ocr import engine
from lector_widgets.slides.ocr.engine import OcrLine
from lector_widgets.slides.ocr.pages import build_paragraphs
from tests.slides.pdf_builder import create_text, create_title, write_pdf
from tests.slides.test_read import write_powerpoint_deck

requires_ocr = pytest.mark.skipif(not engine.get_installed_version(), reason="needs the ocr extra")


def render_page(directory, *drawings):
    return pdf.rasterize_page(write_pdf(directory / ".source.pdf", drawings), 1, 800)


def create_image_drawing(image):
    return lambda canvas: canvas.drawImage(ImageReader(image), 0, 0, 800, 600)


@pytest.fixture
def scanned_pdf(tmp_path):
    image = render_page(
        tmp_path, create_title("Binary search"), create_text("Halve the sorted range")
    )
    return write_pdf(
        tmp_path / "scan.pdf", [create_image_drawing(image)], [create_title("Typed page")]
    )


def create_ocr_line(text, x, y, confidence=1.0):
    """Return a line of 20-pixel text, whose letters are 10 pixels wide."""
    right = x + 10 * len(text)
    centers = [[x + 10 * i + 5, y + 12] for i, letter in enumerate(text) if letter != " "]
    return OcrLine(text, confidence, [[x, y], [right, y], [right, y + 24], [x, y + 24]], centers)


def test_columns_are_read_in_order_without_unreliable_lines():
    ocr_lines = [
        create_ocr_line("A stack returns the", 0, 100),
        create_ocr_line("A queue returns the", 400, 100),
        create_ocr_line("newest item", 0, 126),
        create_ocr_line("oldest item", 400, 126),
        create_ocr_line("smudged words", 0, 300, confidence=0.7),
        create_ocr_line("Inn", 0, 400, confidence=0.9),
        create_ocr_line("x 0 |", 0, 500),
        create_ocr_line("FileEditViewWindow", 0, 550),
    ]
    first, second = build_paragraphs(ocr_lines, 800, 600)
    assert first.text == "A stack returns the newest item"
    assert second.text == "A queue returns the oldest item"
    assert second.bounds == pytest.approx((0.5, 100 / 600, 590 / 800, 0.25))


def test_fine_print_is_dropped_only_when_larger_text_exists():
    tiny = create_ocr_line("Other bookmarks", 0, 0)
    large = OcrLine("Web", 1, [[0, 99], [90, 99], [90, 171], [0, 171]], [[15, 0], [45, 0], [75, 0]])
    assert [p.text for p in build_paragraphs([tiny, large], 1600, 1200)] == ["Web"]
    assert [p.text for p in build_paragraphs([tiny], 1600, 1200)] == ["Other bookmarks"]


def test_blank_pages_report_the_install_command_when_ocr_is_missing(scanned_pdf, monkeypatch):
    monkeypatch.setitem(sys.modules, "rapidocr", None)
    slides = read_slides(scanned_pdf)
    assert slides.table.title.tolist() == ["", "Typed page"]
    (cause,) = slides.problems.cause
    assert "no text on page 1." in cause
    assert 'pip install ".[ocr]"' in cause


@requires_ocr
def test_cached_blank_pages_are_recognized_once_after_installing_ocr(
    scanned_pdf, empty_cache, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "rapidocr", None)
        assert read_slides(scanned_pdf).table.title[0] == ""
    slides = read_slides(scanned_pdf)
    slide = slides.decks["scan"].slides[0]
    assert slide.text == "Binary search\nHalve the sorted range"
    assert slides.problems.empty
    left, top, _, bottom = slides.picture("scan", 1).boxes[slide.text.index("Halve")]
    assert left == pytest.approx(50 / 800, abs=0.01)
    assert top < 195 / 600 < bottom
    monkeypatch.delattr(engine, "recognize_lines")
    assert read_slides(scanned_pdf).table.title[0] == "Binary search"
    assert "leave out ocr=False" in read_slides(scanned_pdf, ocr=False).problems.cause[0]


@requires_ocr
def test_image_without_transcript_is_recognized_and_noise_is_not(tmp_path):
    render_page(tmp_path, create_title("Hash tables")).save(tmp_path / "1.png")
    noise = np.random.default_rng(0).integers(0, 256, (60, 80, 3), np.uint8)
    Image.fromarray(noise).resize((800, 600)).save(tmp_path / "2.png")
    slides = read_slides(tmp_path)
    assert (slides.table.title + slides.table.body).tolist() == ["Hash tables", ""]
    assert "no text on page 2. OCR found no words" in slides.problems.cause[0]


def test_powerpoint_text_is_preferred_to_ocr(tmp_path, monkeypatch):
    monkeypatch.delattr(engine, "recognize_lines")
    write_pdf(
        tmp_path / "intro.pdf",
        [create_image_drawing(render_page(tmp_path, create_title("Scanned")))],
    )
    write_powerpoint_deck(tmp_path / "intro.pptx")
    assert read_slides(tmp_path).table.title.tolist() == ["From PowerPoint"]


def test_engine_is_not_imported_when_pages_have_text_or_are_empty(tmp_path):
    path = write_pdf(tmp_path / "a.pdf", [create_title("Typed page")], [])
    script = (
        "import sys, lector_widgets as lw; lw.read_slides(sys.argv[1], cache=False);"
        "assert not {'rapidocr', 'onnxruntime'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, path], check=True)


@requires_ocr
def test_real_japanese_slides_are_recognized(real_data, tmp_path):
    deck = real_data / "slides/ja-utokyo-dataeng/pdf/2-3_data_collection.pdf"
    pdf.rasterize_page(deck, 6, 1280).save(tmp_path / "1.png")
    Image.new("RGB", (4, 3)).save(tmp_path / "2.png")
    first = read_slides(tmp_path).table.iloc[0]
    assert first.title == "ヘッダ"
    assert "プロトコル、レイヤで変わります" in first.body


def test_real_scan_reports_blank_pages_when_ocr_is_off(real_data):
    with pytest.warns(InputWarning, match="no text on pages 1-6"):
        read_slides(real_data / "slides/awkward/image-only-not-slides.pdf", ocr=False)
