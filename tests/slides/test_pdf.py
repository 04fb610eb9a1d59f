import io
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pypdfium2 as pdfium
import pytest
from PIL import Image
from reportlab.lib.utils import ImageReader

from lector_widgets.errors import InputError
from lector_widgets.slides import Style, limits, pdf
from tests.slides.pdf_builder import JAPANESE_FONT, create_box, create_lines, create_text, write_pdf


@pytest.fixture
def read_paragraphs(tmp_path):
    return lambda *drawings: (
        pdf.read_pages(write_pdf(tmp_path / "deck.pdf", drawings))[0].paragraphs
    )


@pytest.fixture
def read_texts(read_paragraphs):
    return lambda *drawings: [paragraph.text for paragraph in read_paragraphs(*drawings)]


def draw_scan(canvas):
    canvas.drawImage(ImageReader(Image.new("RGB", (8, 6), "ivory")), 0, 0, 800, 600)


def test_wrapped_list_item_is_one_paragraph(read_texts):
    assert read_texts(
        create_text("•"),
        create_lines("Sorted arrays allow a binary", "Search Tree to be built", x=70),
        create_text("•", y=352),
        create_text("heaps do not", x=70, y=352),
    ) == ["• Sorted arrays allow a binary Search Tree to be built", "• heaps do not"]


@pytest.mark.parametrize(
    "rows",
    [
        ("Stacks", "Priority queues", "Trees"),
        ("stacks", "priority queues", "trees"),
        ("1. Read the whole file into memory", "2. Split it"),
        ("total = count_every_word(in_the_file)", "mean = total / n"),
    ],
)
def test_list_lines_are_separate_paragraphs(read_texts, rows):
    assert read_texts(create_lines(*rows)) == list(rows)


def test_code_lines_are_separate_paragraphs(read_paragraphs):
    lines = read_paragraphs(create_lines("for word in every_word_of_the", "pass", font="Courier"))
    assert [p.text for p in lines] == ["for word in every_word_of_the", "pass"]
    assert lines[1].styles.tolist() == [Style.CODE] * 4


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("recur-", "sion ends", "recursion ends"),
        ("non-", "linear model", "non-linear model"),
        ("Navier-", "Stokes flow", "Navier-Stokes flow"),
        ("state-of-", "the-art", "state-of-the-art"),
    ],
)
def test_line_end_hyphen_is_kept_only_in_compounds(read_texts, first, second, expected):
    assert read_texts(create_lines(f"We now study one {first}", second)) == [
        f"We now study one {expected}"
    ]


def test_japanese_lines_are_joined_without_a_space(read_texts):
    rows = "大量の記録を蓄積するにはデータ", "ベースを設計してから正規化を行", "う。", "索引"
    assert read_texts(create_lines(*rows, font=JAPANESE_FONT)) == ["".join(rows[:3]), "索引"]


def test_japanese_list_items_are_separate_paragraphs(read_texts):
    rows = "機械学習", "自然言語処理", "画像認識"
    assert read_texts(create_lines(*rows, font=JAPANESE_FONT)) == list(rows)


def test_vertical_text_is_read_top_to_bottom(read_texts):
    assert read_texts(create_lines(*"国内総生産", pitch=20, font=JAPANESE_FONT)) == ["国内総生産"]


def test_table_cells_are_separate_paragraphs(read_texts):
    cells = [create_text(word, x, y) for word, x, y in [("key", 50, 400), ("value", 200, 400)]]
    assert read_texts(*cells, create_text("name", 50, 376), create_text("text", 200, 376)) == [
        *("key", "value", "name", "text")
    ]


def test_centered_label_is_one_paragraph(read_texts):
    def draw_label(canvas):
        canvas.setFont("Helvetica", 20)
        for row, word in enumerate(["Central", "Processing", "Unit"]):
            canvas.drawCentredString(400, 400 - 24 * row, word)

    assert read_texts(draw_label) == ["Central Processing Unit"]


def test_letter_spacing_adds_no_spaces(read_texts):
    assert read_texts(create_text("WIDE WORDS", tracking=6)) == ["WIDE WORDS"]
    assert read_texts(create_text("情報理論入門", font=JAPANESE_FONT, tracking=8)) == [
        "情報理論入門"
    ]


def test_gap_between_words_becomes_a_space(read_texts):
    # "one" is 33.36 points wide.
    assert read_texts(create_text("one", 50), create_text("two", 89)) == ["one two"]


def test_shadow_is_deduplicated_and_double_letters_are_kept(read_texts):
    shadow = create_text("Full off", 51.5, 398.5, color="gray")
    assert read_texts(shadow, create_text("Full off")) == ["Full off"]


def test_dingbat_becomes_a_bullet(read_texts):
    assert read_texts(create_text("■", font="ZapfDingbats"), create_text("Item", 80)) == ["• Item"]


def draw_clipped_text(canvas):
    path = canvas.beginPath()
    path.rect(0, 0, 10, 10)
    canvas.clipPath(path, stroke=0)
    create_text("hidden")(canvas)


@pytest.mark.parametrize(
    "drawings",
    [
        [create_text("hidden"), create_box(40, 380, 200, 50)],
        [create_text("hidden"), draw_scan],
        [create_text("hidden", color="white")],
        [create_box(40, 380, 200, 50, "navy"), create_text("hidden", color="navy")],
        [create_text("hidden", x=900)],
        [create_text("hidden", mode=3)],
        [create_text("hidden", size=0.5)],
        [draw_clipped_text],
    ],
    ids=["covered", "under-image", "white", "navy", "outside", "unpainted", "tiny", "clipped"],
)
def test_invisible_text_is_dropped(read_texts, drawings):
    assert read_texts(*drawings, create_text("shown", y=100)) == ["shown"]


def test_covered_template_text_is_dropped(read_texts):
    assert read_texts(
        create_text("old footer"), create_box(40, 380, 200, 50), create_text("new footer")
    ) == ["new footer"]


@pytest.mark.parametrize(
    "drawings",
    [
        [create_box(40, 380, 200, 50, "navy"), create_text("shown", color="white")],
        [create_text("shown"), create_box(40, 380, 200, 50, "yellow", alpha=0.4)],
        [draw_scan, create_text("shown", mode=3), create_text(".: 0", y=100, mode=3)],
        [create_text("shown"), draw_scan],
    ],
    ids=["reversed", "highlighted", "ocr-in-front", "ocr-behind"],
)
def test_visible_and_ocr_text_is_kept(read_texts, drawings):
    assert read_texts(*drawings) == ["shown"]


def test_covered_text_is_dropped_in_a_scaled_form(read_texts):
    def draw_form(canvas):
        canvas.beginForm("inner")
        create_text("hidden", 100, 800 - 300, 40)(canvas)
        create_text("shown", 100, 100, 40)(canvas)
        canvas.endForm()
        canvas.scale(0.5, 0.5)
        canvas.doForm("inner")

    assert read_texts(draw_form, create_box(40, 240, 200, 40)) == ["shown"]


def test_emphasis_is_relative_to_surrounding_text(read_paragraphs):
    (result,) = read_paragraphs(
        create_text("plain words", 50),
        create_text("bold", 160, font="Helvetica-Bold"),
        create_text("red", 208, color="red"),
    )
    assert result.text == "plain words bold red"
    emphasized = zip(result.text, result.styles == Style.EMPHASIS, strict=True)
    assert "".join(character for character, flag in emphasized if flag) == "boldred"


def test_boxes_and_size_are_fractions_of_the_page(read_paragraphs):
    (result,) = read_paragraphs(
        create_text("ab c", 80, 300, 30, font="Courier")
    )  # 18 points a letter
    np.testing.assert_allclose(result.boxes[:, 0] * 800, [80, 98, np.nan, 134], atol=0.5)
    assert result.boxes[0, 1] < 0.48 < 0.5 < result.boxes[0, 3]
    assert result.size == pytest.approx(0.05)


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_boxes_match_pixels_when_page_is_rotated_and_cropped(tmp_path, rotation):
    drawings = [
        create_text("hidden", 200, 200),
        create_box(190, 180, 200, 50),
        create_text("Two words", 200, 400, 40),
    ]
    with pdfium.PdfDocument(write_pdf(tmp_path / "plain.pdf", drawings)) as document:
        document[0].set_cropbox(100, 150, 700, 550)
        document[0].set_rotation(rotation)
        document.save(path := tmp_path / "rotated.pdf")
    (page,) = pdf.read_pages(path)
    assert [paragraph.text for paragraph in page.paragraphs] == ["Two words"]
    assert page.aspect == pytest.approx(2 / 3 if rotation % 180 else 3 / 2)
    image = Image.open(io.BytesIO(pdf.render_jpeg(path, 1, 600)[0])).convert("L")
    pixel_bounds = np.divide(image.point(lambda gray: gray < 128).getbbox(), image.size * 2)
    np.testing.assert_allclose(page.paragraphs[0].bounds, pixel_bounds, atol=0.035)


def test_page_numbers_are_one_based(tmp_path):
    path = write_pdf(tmp_path / "deck.pdf", [create_text("one")], [create_text("two")])
    assert [page.paragraphs[0].text for page in pdf.read_pages(path, [2])] == ["two"]
    with pytest.raises(InputError, match=r"'deck\.pdf' has no page 0\. Its pages are 1 to 2"):
        pdf.render_jpeg(path, 0, 100)


def test_render_returns_requested_width_from_any_thread(tmp_path):
    path = write_pdf(tmp_path / "deck.pdf", [create_box(0, 0, 800, 600, "red")])
    with ThreadPoolExecutor(4) as pool:
        pictures = list(pool.map(lambda width: pdf.render_jpeg(path, 1, width), range(100, 140)))
    images = [Image.open(io.BytesIO(data)) for data, _ in pictures]
    assert [image.width for image in images] == list(range(100, 140))
    assert images[0].get_format_mimetype() == pictures[0][1]
    assert images[0].getpixel((50, 30)) == pytest.approx((255, 0, 0), abs=3)


def test_pdf_raises_when_a_limit_is_exceeded(tmp_path, monkeypatch):
    path = write_pdf(tmp_path / "deck.pdf", [create_text("one")], [create_text("eleven long")])
    with pytest.raises(InputError, match="cannot be drawn at 100,000 × 75,000 pixels"):
        pdf.render_jpeg(path, 1, 100_000)
    monkeypatch.setattr(limits, "MAX_PAGE_CHARACTERS", 10)
    with pytest.raises(InputError, match="page 2, has 11 characters"):
        pdf.read_pages(path)
    monkeypatch.setattr(limits, "MAX_PAGES", 1)
    with pytest.raises(InputError, match="has 2 pages"):
        pdf.read_pages(path)


@pytest.mark.parametrize("fill", [0, 1])
def test_drawn_bullets_separate_full_width_lines(read_texts, fill):
    rows = ["小さい配列やほぼ整列済みの配列には挿入法が向く", "大きい配列には併合法が向く"]
    items = create_lines(*rows, x=330, pitch=32, font=JAPANESE_FONT)
    dots = [lambda canvas, y=y: canvas.circle(315, y + 7, 3, fill=fill) for y in (400, 368)]
    assert read_texts(items, *dots) == rows
    assert read_texts(items, dots[1]) == ["".join(rows)]


def test_japanese_sentence_is_joined_in_a_narrow_box(read_texts):
    rows = ["挿入法は、整列済みの部分の正しい", "位置へ要素を入れる。"]
    assert read_texts(create_lines(*rows, font=JAPANESE_FONT)) == ["".join(rows)]


def test_smaller_inline_code_does_not_end_a_paragraph(read_texts):
    code = create_text("RecursionError", y=376, size=17, font="Courier")
    assert read_texts(
        create_text("A call that goes too deep raises a"), code, create_text("at once", 200, 376)
    ) == ["A call that goes too deep raises a RecursionError at once"]
