import base64
import io
import os
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pptx.dml.color import RGBColor
from pptx.enum.dml import MSO_THEME_COLOR
from pptx.enum.shapes import MSO_CONNECTOR, MSO_SHAPE
from pptx.util import Pt

from lector_widgets.errors import InputError
from lector_widgets.slides.model import Deck, Page, Paragraph, Slide
from lector_widgets.slides.rendering import align_boxes, render_slide
from tests.slides.powerpoint_builder import (
    TITLE_AND_CONTENT,
    add_slide,
    add_text,
    create_presentation,
    parse_element,
    read_deck,
    rewrite_parts,
    save_deck,
)


@pytest.fixture(autouse=True, scope="module")
def no_libreoffice():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LECTOR_LIBREOFFICE", "")
        yield


@pytest.fixture
def deck():
    return create_presentation()


@pytest.fixture
def slide(deck):
    slide = add_slide(deck)
    add_text(slide, "Queue <b> & 待ち行列")
    return slide


@pytest.fixture
def save_and_read(deck, tmp_path):
    return lambda: read_deck(save_deck(deck, tmp_path / "deck.pptx"))


def find_elements(picture, name):
    return ElementTree.fromstring(picture.data).findall(f".//{{*}}{name}")


def create_slide(title, body, boxes=None):
    length = len(title) + 1 + len(body)
    boxes = np.full((length, 4), np.nan, np.float32) if boxes is None else boxes
    return Slide(1, title, body, boxes, np.zeros(length, np.uint8), 16 / 9)


def test_svg_text_positions_match_the_boxes(slide, save_and_read):
    deck = save_and_read()
    picture = render_slide(deck, 1, width=500)
    assert (picture.mime, picture.aspect, picture.final) == ("image/svg+xml", 2, True)
    spans = [
        (element.text, element.get("x"), element.get("textLength"))
        for element in find_elements(picture, "text")
    ]
    assert spans == [("Queue <b> &", "0", "132"), ("待ち行列", "144", "80")]
    box = picture.boxes[deck.slides[0].text.index("待")]
    assert box[[0, 2]] == pytest.approx([0.244, 0.264], abs=1e-4)


def test_colors_are_inherited_from_master_and_theme(deck, slide, save_and_read):
    deck.slide_master.background.fill.solid()
    deck.slide_master.background.fill.fore_color.rgb = RGBColor(1, 2, 3)
    oval = slide.shapes.add_shape(MSO_SHAPE.OVAL, *map(Pt, (0, 0, 50, 50)))
    oval.fill.solid()
    oval.fill.fore_color.theme_color = MSO_THEME_COLOR.BACKGROUND_1
    oval.fill.fore_color.brightness = -0.25
    assert [
        element.get("fill") for element in find_elements(render_slide(save_and_read(), 1), "path")
    ] == [
        "#010203",
        "#bfbfbf",
    ]


@pytest.mark.parametrize(("show_master", "expected"), [("1", True), ("0", False)])
def test_master_shapes_are_rendered_but_not_extracted(
    deck, slide, save_and_read, show_master, expected
):
    deck.slide_master.shapes.element.xpath(".//p:sp")[-1].addnext(add_text(slide, "Motto").element)
    slide.element.set("showMasterSp", show_master)
    result = save_and_read()
    assert (b"Motto" in render_slide(result, 1).data) == expected
    assert b"Click to edit" not in render_slide(result, 1).data
    assert "Motto" not in result.slides[0].text


def test_numbered_paragraphs_are_counted_per_level(deck, save_and_read):
    body = add_slide(deck, TITLE_AND_CONTENT).placeholders[1].text_frame
    body.text = "One\nInner\nTwo"
    for paragraph, kind in zip(body.paragraphs, ["arabic", "alphaLc", "arabic"], strict=True):
        paragraph.level = int(kind != "arabic")
        paragraph._pPr.append(parse_element(f'<a:buAutoNum NS type="{kind}Period"/>'))
    assert [element.text for element in find_elements(render_slide(save_and_read(), 1), "text")][
        :3
    ] == [
        "1.",
        "a.",
        "2.",
    ]


def test_freeforms_and_connectors_are_rendered_as_paths(slide, save_and_read):
    builder = slide.shapes.build_freeform(0, 0, scale=Pt(10))
    builder.add_line_segments([(4, 0), (0, 3)]).convert_to_shape()
    line = slide.shapes.add_connector(MSO_CONNECTOR.ELBOW, *map(Pt, (0, 0, 100, 40))).line
    line._get_or_add_ln().append(parse_element('<a:tailEnd NS type="triangle"/>'))
    picture = render_slide(save_and_read(), 1)
    *_, freeform, connector = find_elements(picture, "path")
    assert freeform.get("d") == "M0.00 0.00 L40.00 0.00 L0.00 30.00 Z"
    assert connector.get("d") == "M0.00 0.00 50.00 0.00 50.00 40.00 100.00 40.00"
    assert connector.get("marker-end") == f"url(#{find_elements(picture, 'marker')[0].get('id')})"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("size", [0, 40])
def test_all_preset_shapes_are_rendered(slide, save_and_read, size):
    for kind in MSO_SHAPE:
        slide.shapes.add_shape(kind, *map(Pt, (10, 10, 2 * size, size)))
    assert len(find_elements(render_slide(save_and_read(), 1), "path")) > len(MSO_SHAPE)


def add_two_color_image(slide):
    """Add a picture that is red on the left and blue on the right."""
    image, data = Image.new("RGB", (2000, 1000), "red"), io.BytesIO()
    image.paste("blue", (1000, 0, 2000, 1000))
    image.save(data, "PNG")
    return slide.shapes.add_picture(data, *map(Pt, (0, 0, 200, 100)))


def test_image_is_cropped_and_downscaled(slide, save_and_read):
    add_two_color_image(slide).crop_left = 0.6
    (element,) = find_elements(render_slide(save_and_read(), 1, width=500), "image")
    image = Image.open(io.BytesIO(base64.b64decode(element.get("href").partition(",")[2])))
    assert image.getcolors() == [(100 * 50, (0, 0, 255))]


def test_corrupt_image_is_rendered_as_a_gray_box(slide, save_and_read):
    add_two_color_image(slide)
    path = rewrite_parts(
        save_and_read().path, lambda parts: parts.update({"ppt/media/image1.png": b"junk"})
    )
    picture = render_slide(read_deck(path), 1)
    assert not find_elements(picture, "image")
    assert find_elements(picture, "path")[-1].get("fill") == "#80808026"


def test_render_slide_raises_when_file_is_changed_or_missing(deck, slide, save_and_read):
    first = save_and_read()
    os.utime(first.path, (1, 1))
    assert render_slide(first, 1).final
    add_text(slide, "a later thought", top=300)
    assert render_slide(save_and_read(), 1).final
    with pytest.raises(InputError, match="has changed since it was read"):
        render_slide(first, 1)
    first.path.unlink()
    with pytest.raises(InputError, match="cannot be opened any more"):
        render_slide(first, 1)


@pytest.mark.parametrize(("page", "width"), [(0, 100), (2, 100), (1, 0), (1, 10**6)])
def test_render_slide_raises_when_page_or_width_is_invalid(page, width):
    with pytest.raises(InputError, match="week1"):
        render_slide(Deck("week1", [create_slide("Title", "")]), page, width)


@pytest.mark.filterwarnings("ignore::lector_widgets.errors.InputWarning")
def test_pdf_page_is_rendered(tmp_path):
    red, blue = (Image.new("RGB", (400, 300), color) for color in ("red", "blue"))
    red.save(tmp_path / "deck.pdf", save_all=True, append_images=[blue])
    picture = render_slide(read_deck(tmp_path / "deck.pdf"), 2, width=200)
    image = Image.open(io.BytesIO(picture.data))
    assert image.size == (200, 150)
    assert image.getpixel((100, 75)) == pytest.approx((0, 0, 255), abs=4)


@given(st.text(st.characters(exclude_characters="\n")), st.text(), st.integers(1, 60))
def test_text_slide_fits_any_text(title, body, repeats):
    slide = create_slide(title, body * repeats)
    picture = render_slide(Deck("table", [slide]), 1)
    ElementTree.fromstring(picture.data)
    assert picture.boxes.shape == (len(slide.text), 4)
    printed = picture.boxes[[not character.isspace() for character in slide.text]]
    assert ((printed > 0.03) & (printed < 0.97)).all()


def create_paragraph(text, left, top):
    """Return a paragraph whose characters are each a hundredth of the page wide."""
    lefts = left + np.arange(len(text)) / 100
    tops = np.full(len(text), top)
    boxes = np.stack([lefts, tops, lefts + 0.01, tops + 0.05], axis=1).astype(np.float32)
    return Paragraph(text, boxes, np.zeros(len(text), np.uint8), 0.05)


def test_align_boxes_ignores_order_and_matches_duplicates_by_position():
    paragraphs = [
        create_paragraph("a stack", 0, 0),
        create_paragraph("stack", 0, 0.4),
        create_paragraph("stack", 0.5, 0.4),
        create_paragraph("xy", 0, 0.8),
    ]
    boxes = np.vstack(
        [np.vstack([paragraph.boxes, np.full(4, np.nan)]) for paragraph in paragraphs]
    )[:-1]
    slide = create_slide("a stack", "stack\nstack\nxy", boxes.astype(np.float32))
    page = [
        create_paragraph("stack", 0.52, 0.42),
        create_paragraph("ｓtack", 0.02, 0.42),
        create_paragraph("a  stack", 0.1, 0.02),
    ]
    aligned = align_boxes(slide, Page(page, 1))
    assert aligned[[0, 2, 8, 14, 20], 0] == pytest.approx([0.1, 0.13, 0.02, 0.52, 0])
    assert aligned[1] == pytest.approx([0.11, 0.02, 0.13, 0.07])


@pytest.mark.filterwarnings("error")
def test_real_slides_render_to_small_svg(real_data):
    path = real_data / "slides/awkward/ja-vertical-tables-groups-notes.pptx"
    deck = read_deck(path)
    for slide in deck.slides:
        picture = render_slide(deck, slide.page, width=200)
        assert find_elements(picture, "text")
        assert len(picture.data) < 60_000
