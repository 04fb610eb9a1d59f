import io
import shutil

import pytest
from PIL import Image
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from lector_widgets.slides import Slides, read_slides
from lector_widgets.slides.discovery import find_deck_by_name
from tests.slides.pdf_builder import create_box, create_text, create_title, write_pdf
from tests.slides.powerpoint_builder import add_slide, add_text, create_presentation, save_deck

PAGE = [create_title("Stacks"), create_text("Push and pop")]


def write_powerpoint(path, color="red", value=1, author=""):
    deck, image, data = create_presentation(), io.BytesIO(), CategoryChartData()
    deck.core_properties.author = author
    add_text(slide := add_slide(deck), "Name this tissue")
    Image.new("RGB", (8, 8), color).save(image, "PNG")
    slide.shapes.add_picture(image, 0, 0)
    data.categories = ["Skin"]
    data.add_series("Cells", [value])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 10**6, 10**6, data)
    return save_deck(deck, path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "name",
    [
        *("week1 (1)", "week1(2)", "Copy of week1", "Copy of Copy of week1", "week1 - Copy"),
        *("week1 copy 2", "week1 のコピー", "コピー ～ week1", "week1_final", "archive/week1"),
        "week1 (Ann's conflicted copy 2025-04-08)",
    ],
)
def test_identical_file_is_reported_as_a_copy(tmp_path, name):
    write_pdf(tmp_path / "week1.pdf", PAGE)
    copy = write_pdf(tmp_path / f"{name}.pdf", PAGE)
    slides = read_slides(tmp_path)
    assert list(slides.decks) == ["week1"]
    assert slides.copies == {name: "week1"}
    assert slides.problems.file.tolist() == [str(copy)]
    assert slides.picture(name, 1, 80).data == slides.picture("week1", 1, 80).data
    assert find_deck_by_name(f"{name.upper()}.pdf", slides.decks, slides.copies) == "week1"
    assert Slides({}, copies=slides.copies).copies == {}


def test_directory_is_dropped_from_the_name_with_the_copy(tmp_path):
    write_pdf(tmp_path / "backup/week1.pdf", PAGE)
    original = write_pdf(tmp_path / "lectures/week1.pdf", PAGE)
    slides = read_slides(tmp_path)
    assert [(name, d.material, d.path) for name, d in slides.decks.items()] == [
        ("week1", "week1", original)
    ]
    assert slides.copies == {"backup/week1": "week1", "lectures/week1": "week1"}


def test_resaved_pdf_is_a_copy_and_other_editions_are_not(tmp_path):
    write_pdf(tmp_path / "a.pdf", PAGE)
    resaved = write_pdf(tmp_path / "b.pdf", PAGE, pageCompression=0)
    assert resaved.read_bytes() != (tmp_path / "a.pdf").read_bytes()
    write_pdf(tmp_path / "a (1).pdf", [create_title("Stacks"), create_text("Push and peek")])
    write_pdf(tmp_path / "a (2).pdf", [*PAGE, create_box(400, 100, 10, 10, "red")])
    write_pdf(tmp_path / "a (3).pdf", PAGE, [])
    for _ in ("uncached", "cached"):
        assert read_slides(tmp_path, ocr=False).copies == {"b": "a"}


def test_resaved_powerpoint_is_a_copy_unless_a_figure_differs(tmp_path):
    write_powerpoint(tmp_path / "a.pptx")
    write_powerpoint(tmp_path / "b.pptx", author="Ann")
    write_powerpoint(tmp_path / "c.pptx", color="blue")
    write_powerpoint(tmp_path / "d.pptx", value=2)
    assert read_slides(tmp_path).copies == {"b": "a"}


def test_resaved_markdown_is_a_copy_unless_an_image_differs(tmp_path):
    source = "# Café\n![](a.png)\n\n---\n\n# Two\n"
    (tmp_path / "a.md").write_text(source, "utf-8")
    (tmp_path / "b.md").write_text(source, "utf-16", newline="\r\n")
    (tmp_path / "c.md").write_text(source.replace("a.png", "c.png"), "utf-8")
    assert read_slides(tmp_path).copies == {"b": "a"}


@pytest.mark.filterwarnings("ignore::lector_widgets.errors.InputWarning")
def test_decks_without_text_are_copies_only_with_equal_bytes(tmp_path):
    for name, color in [("a", "red"), ("b", "blue"), ("c", "red")]:
        write_pdf(tmp_path / f"{name}.pdf", [create_box(0, 0, 99, 99, color)])
    assert read_slides(tmp_path, ocr=False).copies == {"c": "a"}


def test_page_images_are_copies_only_with_equal_bytes(tmp_path):
    for name, color in [("a", "red"), ("b", "blue"), ("c", "red")]:
        (tmp_path / name).mkdir()
        for page in (1, 2):
            Image.new("RGB", (8, 8), color).save(tmp_path / name / f"{page}.png")
            (tmp_path / name / f"{page}.txt").write_text("Name this tissue")
    assert read_slides(tmp_path, ocr=False).copies == {"c": "a"}


def test_copy_of_the_source_of_a_pdf_is_a_copy_of_that_pdf(tmp_path):
    source = write_powerpoint(tmp_path / "week1.pptx")
    for name in ("week1 (1).pptx", "week2.pptx"):
        shutil.copy(source, tmp_path / name)
    write_pdf(tmp_path / "week1.pdf", PAGE)
    assert read_slides(tmp_path).copies == {"week1 (1)": "week1", "week2": "week1"}
    write_pdf(tmp_path / "week2.pdf", [create_title("Queues")])
    slides = read_slides(tmp_path)
    assert (list(slides.decks), slides.copies) == (["week1", "week2"], {"week1 (1)": "week1"})
