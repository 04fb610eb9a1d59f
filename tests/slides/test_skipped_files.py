from pathlib import Path

import pytest
from PIL import Image

from lector_widgets.errors import InputError, SettingError
from lector_widgets.slides import read_slides
from lector_widgets.slides.file_classification import classify_files
from tests.slides.pdf_builder import create_title, write_pdf


@pytest.mark.filterwarnings("error")
def test_possible_decks_are_listed_with_a_fix(tmp_path):
    deck = write_pdf(tmp_path / "week1.pdf", [create_title("Stacks")])
    fixes = {
        "week2.rnw": "compile it to PDF",
        "week3.MHTML": "print it to PDF",
        "week4.doc": "save it as DOCX",
        "week5.tex": "compile it to PDF",
        "week6.zip": "damaged",
        "week6.7z": "extract it",
        "week7.pdf.gz": "extract it",
        "week8.pdf.crdownload": "download it again",
        "week9.md": "marp: true",
        "week10.ipynb": "set the slide type",
    }
    for name in [*fixes, "log.csv.gz", "log.txt", "lecture.mp4"]:
        (tmp_path / name).write_text("content")
    (tmp_path / "3fa9c1").write_bytes(deck.read_bytes())
    (tmp_path / "scans").mkdir()
    for page in (1, 2):
        Image.new("RGB", (8, 8)).save(tmp_path / f"scans/{page}.png")
    fixes |= {"3fa9c1": "end its name with .pdf", "scans": "save them as one PDF"}
    problems = read_slides(tmp_path).problems
    causes = {Path(file).name: cause for file, cause in problems.to_numpy()}
    assert len(problems) == len(classify_files(tmp_path).skipped) == len(fixes)
    assert [name for name, fix in fixes.items() if fix not in causes[name]] == []


def test_skipped_file_is_not_listed_when_passed_explicitly(tmp_path):
    write_pdf(tmp_path / "week1.pdf", [create_title("Stacks")])
    (tmp_path / "notes.md").write_text("# Queues")
    assert read_slides([tmp_path, tmp_path / "notes.md"]).problems.empty


def test_error_lists_possible_decks_when_nothing_is_read(tmp_path):
    (tmp_path / "week2.tex").write_text("Osmosis")
    for source in (tmp_path, tmp_path / "week2.tex"):
        with pytest.raises(InputError, match=r"week2\.tex is a source.*compile it to PDF"):
            read_slides(source)


@pytest.mark.parametrize(
    "files",
    [
        {"a.md": "# Łódź\n\n---\n\n# Two"},
        {"a.csv": "material,page,title,body\na,1,Łódź,text\n"},
        {"a/1.txt": "Łódź\nA city", "a/2.txt": "Another city"},
    ],
)
def test_encoding_applies_to_text_sources_and_the_cache_key(tmp_path, files):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(content.replace("Łódź", "Miasto Łódź"), "cp1250")
        if name.endswith(".txt"):
            Image.new("RGB", (8, 8)).save((tmp_path / name).with_suffix(".png"))
    assert read_slides(tmp_path, encoding="cp1252").table.title[0] == "Miasto £ódŸ"
    assert read_slides(tmp_path, encoding="cp1250").table.title[0] == "Miasto Łódź"


@pytest.mark.parametrize("name", ["a.md", "a.csv"])
def test_undecodable_file_raises_setting_error(tmp_path, name):
    (tmp_path / name).write_bytes(b"material,page,body\na,1,\x81\x8d\n")
    for source in (tmp_path, tmp_path / name):
        with pytest.raises(SettingError) as error:
            read_slides(source, encoding="cp1252")
        assert error.value.setting == "encoding"
