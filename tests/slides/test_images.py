import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from lector_widgets.errors import InputError, InputWarning
from lector_widgets.slides import read_slides
from lector_widgets.slides.images.deck import parse_transcripts
from lector_widgets.slides.text_normalization import correct_katakana
from tests.slides.pdf_builder import create_title, write_pdf


def write_files(directory, *names):
    """Write red images, and text files that contain their own stem."""
    for name in names:
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".txt":
            path.write_text(f"About {path.stem}", encoding="utf-8")
        else:
            Image.new("RGB", (40, 30), "red").save(path)


def read_page_numbers(directory):
    decks = read_slides(directory).decks
    return {material: [slide.page for slide in deck.slides] for material, deck in decks.items()}


def parse_transcript(text):
    return [(p.role, p.text) for p in parse_transcripts({1: text})[1]]


@pytest.mark.parametrize(
    ("image", "text"),
    [
        ("1.2 heaps/{}.png", "1.2 heaps/{}.txt"),
        ("1.2 heaps/week3_p{:03}.JPG", "1.2 heaps/week3_p{:03}.JPG.txt"),
        ("1.2 heaps/{:02}-week3.png", "1.2 heaps/{:02}-week3.txt"),
        ("1.2 heaps/images/image{}.png", "1.2 heaps/ocr/text_{}.txt"),
        ("png/1.2 heaps/スライド{}.png", "txt/1.2 heaps/スライド{}.txt"),
    ],
)
def test_pages_are_numbered_by_file_name(tmp_path, image, text):
    write_files(tmp_path, *(name.format(page) for page in (1, 2, 10) for name in (image, text)))
    assert read_page_numbers(tmp_path) == {"1.2 heaps": [1, 2, 10]}
    assert all(read_slides(tmp_path).table.title.str.startswith("About"))


def test_decks_are_split_by_prefix_and_renumbered_from_one(tmp_path):
    stems = ["week1_0", "week1_1", "week2_1", "week2_2"]
    write_files(tmp_path, *(stem + suffix for stem in stems for suffix in (".png", ".txt")))
    assert read_page_numbers(tmp_path) == {"week1": [1, 2], "week2": [1, 2]}


def test_missing_or_corrupt_file_affects_only_its_page(tmp_path):
    write_files(tmp_path / "deck", "1.png", "1.txt", "2.png", "3.txt", "4.txt")
    (tmp_path / "deck" / "4.png").write_text("not a picture")
    slides = read_slides(tmp_path, ocr=False)
    assert slides.table.title.tolist() == ["About 1", "", "About 3", "About 4"]
    causes = ["4.png is missing, damaged", "no text on page 2.", "no picture of page 3,"]
    for cause, expected in zip(slides.problems.cause, causes, strict=True):
        assert expected in cause


def test_picture_is_rendered_from_the_image_file(tmp_path):
    write_files(tmp_path / "deck.pdf", "1.png", "1.txt", "2.txt")
    slides = read_slides(tmp_path)
    (material,) = slides.decks
    picture = slides.picture(material, 1, width=80)
    image = Image.open(io.BytesIO(picture.data))
    assert image.size == (80, 60)
    assert image.getpixel((40, 30)) == pytest.approx((255, 0, 0), abs=3)
    assert slides.picture(material, 2).mime == "image/svg+xml"
    (tmp_path / "deck.pdf" / "1.png").unlink()
    with pytest.raises(InputError, match="cannot be opened any more"):
        slides.picture(material, 1)


def test_figures_are_not_a_deck_when_deck_files_exist(tmp_path):
    write_pdf(tmp_path / "week1.pdf", [create_title("Stacks")])
    write_files(tmp_path, "images/1.png", "images/2.png", "notes1.txt", "notes2.txt")
    write_files(tmp_path / "art", "fig1.png", "fig1.txt", "fig2.png", "fig2.txt")
    assert read_page_numbers(tmp_path) == {"week1": [1]}


def test_images_without_transcripts_are_a_deck_unless_camera_numbered(tmp_path):
    write_files(
        tmp_path, "scan/Slide1.png", "scan/Slide2.png", "trip/IMG_501.jpg", "trip/IMG_502.jpg"
    )
    with pytest.warns(InputWarning, match="no text on pages 1-2"):
        assert read_page_numbers(tmp_path) == {"scan": [1, 2]}
    with pytest.raises(InputError, match="Name the folder"):
        read_slides(tmp_path / "scan" / "Slide1.png")


def test_japanese_transcript_drops_stray_spaces_and_noise():
    text = "| ~ ;\n二 分 探 索 木\n\n・ デ 一 タ を 探 す |\nIII lll\n入力  出力\n12\n\f"
    assert parse_transcript(text) == [
        ("title", "二分探索木"),
        (None, "・データを探す"),
        (None, "入力  出力"),
    ]


def test_wrapped_lines_are_joined_and_prose_is_not_a_title():
    assert parse_transcript("Heaps\nA complete bi-\nnary tree")[1] == (
        None,
        "A complete binary tree",
    )
    text = "• A heap keeps its smallest key in one\nplace\n• Uses"
    assert parse_transcript(text) == [
        (None, "• A heap keeps its smallest key in one place"),
        (None, "• Uses"),
    ]
    text = "整列\nマージソートは、配列を半分に分けて再帰\n的に整列する。\n安定である"
    assert parse_transcript(text)[1] == (
        None,
        "マージソートは、配列を半分に分けて再帰的に整列する。",
    )


def test_running_header_is_not_the_title():
    names = ["Stacks", "Queues", "Heaps", "Trees"]
    texts = {n: f"Algorithms 2024\n{name}\nAll about {name}" for n, name in enumerate(names)}
    assert [page[0].text for page in parse_transcripts(texts).values()] == names


@pytest.mark.parametrize("text", ["入力データ", "データ一覧", "ファイル一つ", "人口ピラミッド"])
def test_correct_katakana_keeps_valid_kanji(text):
    assert correct_katakana(text) == text


@given(st.text("力工口一へーデタ·漢a "))
def test_correct_katakana_preserves_length(text):
    assert len(correct_katakana(text)) == len(text)
