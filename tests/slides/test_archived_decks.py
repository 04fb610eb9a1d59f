import zipfile

import pytest
from PIL import Image
from pptx import Presentation

from lector_widgets.errors import InputError
from lector_widgets.slides import libreoffice, read_slides
from tests.slides.pdf_builder import create_title, write_pdf


def write_zip(path, directory):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in directory.rglob("*.*"):
            archive.write(file, file.relative_to(directory))
    return path


@pytest.fixture
def decks(tmp_path):
    directory = tmp_path / "decks"
    (directory / "scans").mkdir(parents=True)
    write_pdf(directory / "week1.pdf", [create_title("Stacks")])
    presentation = Presentation()
    presentation.slides.add_slide(presentation.slide_layouts[0]).shapes.title.text = "Queues"
    presentation.save(directory / "week2.pptx")
    (directory / "week10.md").write_text("# Heaps\n\n---\n\n# Tries")
    for page, title in enumerate(["Graphs", "Paths"], start=1):
        Image.new("RGB", (16, 9)).save(directory / f"scans/{page}.png")
        (directory / f"scans/{page}.txt").write_text(f"{title}\nHave edges")
    return directory


def test_zip_gives_the_slides_and_images_of_its_directory(tmp_path, decks, monkeypatch):
    monkeypatch.setattr(libreoffice, "find_executable", lambda: None)
    expected = read_slides(decks, cache=False)
    slides = read_slides(write_zip(tmp_path / "all.zip", decks), cache=False)
    assert list(slides.decks) == ["scans", "week1", "week2", "week10"]
    assert slides.table.equals(expected.table)
    for material in slides.decks:
        assert slides.picture(material, 1, 160).data == expected.picture(material, 1, 160).data
    assert read_slides(tmp_path / "all.zip/week1.pdf").table.title.tolist() == ["Stacks"]


def test_zip_does_not_rename_or_replace_the_decks_beside_it(tmp_path, decks):
    write_zip(tmp_path / "all.zip", decks)
    write_pdf(decks / "week1.pdf", [create_title("Revised stacks")])
    slides = read_slides(tmp_path)
    assert set(slides.decks) == {"all.zip/week1", "scans", "week1", "week2", "week10"}
    assert slides.decks["week1"].slides[0].title == "Revised stacks"
    assert slides.decks["week2"].path == decks / "week2.pptx"


def test_image_raises_after_the_zip_is_replaced(tmp_path, decks):
    slides = read_slides(write_zip(tmp_path / "all.zip", decks))
    write_pdf(decks / "week1.pdf", [create_title("Revised stacks")])
    write_zip(tmp_path / "all.zip", decks)
    with pytest.raises(InputError, match="has changed since it was read"):
        slides.picture("week1", 1)
