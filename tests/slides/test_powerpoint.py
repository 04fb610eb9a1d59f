import re
import zipfile

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pptx.dml.color import RGBColor
from pptx.opc.package import Part
from pptx.opc.packuri import PackURI
from pptx.util import Pt

from lector_widgets.errors import InputError, InputWarning
from lector_widgets.slides import limits, read_slides
from lector_widgets.slides.model import Style
from lector_widgets.slides.powerpoint import package, read_pages
from tests.slides.powerpoint_builder import (
    NAMESPACES,
    TITLE_AND_CONTENT,
    add_slide,
    add_text,
    create_presentation,
    parse_element,
    rewrite_parts,
    save_deck,
)

SLIDE_PART = "ppt/slides/slide1.xml"


@pytest.fixture
def deck():
    return create_presentation()


@pytest.fixture
def slide(deck):
    return add_slide(deck)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "講義 1.pptx"


@pytest.fixture
def read_paragraphs(deck, path):
    return lambda: read_pages(save_deck(deck, path))[0].paragraphs


def get_texts(paragraphs):
    return [paragraph.text for paragraph in paragraphs]


def approx_points(box):
    return pytest.approx((np.array(box) * (1000, 500, 1000, 500)).tolist(), abs=0.05)


def get_styled_text(paragraph, style):
    return "".join(np.array(list(paragraph.text))[paragraph.styles & style > 0])


def test_boxes_follow_the_wrapped_lines(slide, read_paragraphs):
    add_text(slide, "abc def", width=60)
    (paragraph,) = read_paragraphs()
    # The baseline is 19.2 down a line of 24; a box runs from 18 above it to 4.4 below.
    assert approx_points(paragraph.boxes[1]) == [112, 101.2, 124, 123.6]
    assert approx_points(paragraph.boxes[4]) == [100, 125.2, 112, 147.6]
    assert paragraph.size == 20 / 500


def test_japanese_wraps_anywhere_except_before_a_full_stop(slide, read_paragraphs):
    add_text(slide, "再帰関数。基底", width=80)
    assert (read_paragraphs()[0].boxes[:, 0] * 1000).round().tolist() == [
        100,
        120,
        140,
        100,
        120,
        140,
        160,
    ]


def test_placeholders_inherit_sizes_and_have_roles(deck, read_paragraphs):
    slide = add_slide(deck, TITLE_AND_CONTENT)
    slide.shapes.title.text = "Sorting"
    body = slide.placeholders[1].text_frame
    body.text = "Merge sort\nStable"
    body.paragraphs[1].level = 1
    footer = next(item for item in slide.slide_layout.placeholders if "Footer" in item.name)
    footer.text = "Only on the layout"
    footer.left, footer.top, footer.width, footer.height = map(Pt, (300, 460, 200, 30))
    slide.shapes.clone_placeholder(footer)
    slide.shapes[-1].text = "Autumn term"
    assert [(item.text, round(item.size * 500), item.role) for item in read_paragraphs()] == [
        ("Sorting", 44, "title"),
        ("Merge sort", 32, None),
        ("Stable", 28, None),
        ("Autumn term", 12, "footer"),
    ]


def test_layout_overrides_master_and_autofit_scales_the_size(deck, read_paragraphs):
    slide = add_slide(deck, TITLE_AND_CONTENT)
    slide.slide_layout.placeholders[1].element.xpath(".//a:lstStyle")[0].append(
        parse_element('<a:lvl1pPr NS><a:defRPr sz="4000"/></a:lvl1pPr>')
    )
    body = slide.placeholders[1]
    body.text = "Shrunk"
    body.element.xpath(".//a:bodyPr")[0].append(
        parse_element('<a:normAutofit NS fontScale="62500"/>')
    )
    assert read_paragraphs()[0].size == 25 / 500


def test_monospaced_theme_font_is_styled_as_code(deck, path):
    add_slide(deck, TITLE_AND_CONTENT).placeholders[1].text = "x = 1"

    def replace_theme_font(parts):
        name = "ppt/theme/theme1.xml"
        parts[name] = parts[name].replace(b"Calibri", b"Consolas")

    (page,) = read_pages(rewrite_parts(save_deck(deck, path), replace_theme_font))
    assert get_styled_text(page.paragraphs[0], Style.CODE) == "x = 1"


def test_hidden_slides_notes_and_invisible_shapes_have_no_text(deck, slide, path):
    add_text(slide, "seen")
    add_text(slide, "beside the slide", left=1100)
    add_text(slide, "hidden").element.xpath(".//p:cNvPr")[0].set("hidden", "1")
    add_text(slide, "no ink").text_frame.paragraphs[0].runs[0].font.fill.background()
    slide.notes_slide.notes_text_frame.text = "a note"
    hidden = add_slide(deck)
    hidden.element.set("show", "0")
    add_text(hidden, "skipped in class")
    pages = read_pages(save_deck(deck, path))
    assert [get_texts(page.paragraphs) for page in pages] == [["seen"], []]
    assert [page.hidden for page in pages] == [False, True]
    assert pages[0].aspect == 2


def test_columns_are_read_in_order(slide, read_paragraphs):
    for text, left, top in [("d", 600, 230), ("b", 100, 230), ("c", 600, 200), ("a", 100, 200)]:
        add_text(slide, text, left, top)
    add_text(slide, "heading " * 8, top=20, width=900)
    assert [text[0] for text in get_texts(read_paragraphs())] == list("habcd")


def test_group_scales_its_shapes_but_not_their_text(slide, read_paragraphs):
    group = slide.shapes.add_group_shape()
    add_text(group, "a", 0, 0, 100, 50)
    add_text(group, "b", 100, 50, 100, 50)
    group.left, group.top, group.width, group.height = map(Pt, (300, 100, 400, 200))
    assert approx_points(read_paragraphs()[1].boxes[0]) == [500, 201.2, 512, 223.6]


def test_text_is_rotated_but_not_mirrored(slide, read_paragraphs):
    add_text(slide, "a", 100, 100, 100, 100).rotation = 90
    add_text(slide, "b", 100, 300).element.xpath(".//a:xfrm")[0].set("flipH", "1")
    rotated, flipped = read_paragraphs()
    assert approx_points(rotated.boxes[0]) == [176.4, 100, 198.8, 112]
    assert approx_points(flipped.boxes[0]) == [100, 301.2, 112, 323.6]


def test_vertical_text_runs_top_to_bottom_from_the_right(slide, read_paragraphs):
    add_text(slide, "縦書き", 100, 100, 100, 40).element.xpath(".//a:bodyPr")[0].set(
        "vert", "eaVert"
    )
    (paragraph,) = read_paragraphs()
    assert approx_points(paragraph.boxes[1]) == [176.4, 120, 198.8, 140]
    assert approx_points(paragraph.boxes[2]) == [152.4, 100, 174.8, 120]


def test_table_is_read_by_rows_with_merged_cells_once(slide, read_paragraphs):
    table = slide.shapes.add_table(2, 2, *map(Pt, (100, 100, 400, 100))).table
    table.cell(0, 0).merge(table.cell(0, 1))
    for cell, text in zip(table.iter_cells(), ["Cost", "covered", "best", "worst"], strict=True):
        cell.text = text
    paragraphs = read_paragraphs()
    assert get_texts(paragraphs) == ["Cost", "best", "worst"]
    assert paragraphs[2].boxes[0, 0] == pytest.approx(0.3072)
    assert [get_styled_text(paragraph, Style.EMPHASIS) for paragraph in paragraphs] == [
        "Cost",
        "",
        "",
    ]


def test_line_break_separates_words_and_splits_code(slide, read_paragraphs):
    add_text(slide, "binary\vsearch", face="Arial")
    add_text(slide, "if x:\v    y()", top=300)
    paragraphs = read_paragraphs()
    assert get_texts(paragraphs) == ["binary search", "if x:", "    y()"]
    assert approx_points(paragraphs[2].boxes[4]) == [148, 325.2, 160, 347.6]


@pytest.mark.parametrize("all_bold", [False, True])
def test_emphasis_is_relative_to_surrounding_text(slide, read_paragraphs, all_bold):
    paragraph = add_text(slide, "").text_frame.paragraphs[0]
    runs = {}
    for word in ("most of the words are plain ", "B", "R", "G", "code"):
        runs[word] = run = paragraph.add_run()
        run.text, run.font.bold = word, all_bold or word == "B"
    runs["R"].font.color.rgb = RGBColor(200, 0, 0)
    runs["G"].font.color.rgb = RGBColor(90, 90, 90)
    runs["code"].font.name = "Consolas"
    (result,) = read_paragraphs()
    assert get_styled_text(result, Style.EMPHASIS) == ("R" if all_bold else "BR")
    assert get_styled_text(result, Style.CODE) == "code"


def test_shape_with_equation_is_read_once(slide, read_paragraphs):
    def format_run(text):
        return f"<m:r><m:t>{text}</m:t></m:r>"

    shape, fallback = add_text(slide, "Mean ").element, add_text(slide, "fallback").element
    shape.xpath(".//a:p")[0].append(
        parse_element(
            f"<a14:m NS><m:oMath><m:f><m:num>{format_run('a+b')}</m:num>"
            f"<m:den>{format_run(2)}</m:den></m:f>"
            f"<m:rad><m:deg/><m:e><m:d><m:e>{format_run('n')}</m:e></m:d></m:e></m:rad></m:oMath></a14:m>"
        )
    )
    alternate_content = parse_element(
        '<mc:AlternateContent NS><mc:Choice Requires="a14"/><mc:Fallback/></mc:AlternateContent>'
    )
    shape.addprevious(alternate_content)
    alternate_content[0].append(shape)
    alternate_content[1].append(fallback)
    assert get_texts(read_paragraphs()) == ["Mean (a+b)/2√(n)"]


@pytest.mark.parametrize("has_drawing", [True, False])
def test_smartart_is_read_with_or_without_its_drawing(slide, read_paragraphs, has_drawing):
    def add_part(name, content):
        data = f"<{name} {NAMESPACES}>{content}</{name}>".encode()
        part = Part(PackURI(f"/ppt/diagrams/{name}.xml"), "text/xml", slide.part.package, data)
        return slide.part.relate_to(part, f"urn:test/{name}")

    paragraph_xml = "<a:p><a:r><a:t>Plan</a:t></a:r></a:p>"
    transform = '<a:xfrm><a:off x="1270000" y="0"/><a:ext cx="1270000" cy="1270000"/></a:xfrm>'
    drawing = f"<spTree><sp><spPr>{transform}</spPr><txBody>{paragraph_xml}</txBody></sp></spTree>"
    extension = f'<dataModelExt relId="{add_part("drawing", drawing)}"/>' if has_drawing else ""
    model = add_part("dataModel", f"<ptLst><pt><t>{paragraph_xml}</t></pt></ptLst>{extension}")
    frame = slide.shapes.add_table(1, 1, *map(Pt, (200, 100, 400, 200))).element
    frame.xpath(".//a:graphicData")[0][:] = [parse_element(f'<relIds NS r:dm="{model}"/>')]
    (paragraph,) = read_paragraphs()
    assert paragraph.text == "Plan"
    assert paragraph.boxes[0, 0] == pytest.approx(0.3072 if has_drawing else 0.2072)


def test_invalid_shape_is_skipped_with_a_warning(slide, path, deck):
    add_text(slide, "kept")
    nested_groups = b"<p:grpSp><p:nvGrpSpPr/>" * 3000 + b"</p:grpSp>" * 3000

    def add_nested_groups(parts):
        parts[SLIDE_PART] = parts[SLIDE_PART].replace(
            b"</p:spTree>", nested_groups + b"</p:spTree>"
        )

    with pytest.warns(InputWarning, match="slide 1, has a shape"):
        (page,) = read_pages(rewrite_parts(save_deck(deck, path), add_nested_groups))
    assert get_texts(page.paragraphs) == ["kept"]


@pytest.mark.parametrize(
    ("corrupt_file", "cause"),
    [
        (lambda path: path.write_bytes(b""), "is empty"),
        (lambda path: path.write_bytes(bytes.fromhex("d0cf11e0a1b11ae1") * 64), "is encrypted"),
        (lambda path: path.write_bytes(path.read_bytes()[:9000]), "is damaged"),
        (lambda path: zipfile.ZipFile(path, "w").close(), "holds no presentation"),
        (
            lambda path: rewrite_parts(path, lambda parts: parts.pop(SLIDE_PART)),
            "slide 1 is missing",
        ),
        (
            lambda path: rewrite_parts(path, lambda parts: parts.update({SLIDE_PART: b"<a"})),
            "slide1.xml",
        ),
        (lambda path: create_presentation().save(path), "has no slides"),
        (lambda path: path.unlink(), "does not exist"),
    ],
)
def test_error_names_the_unreadable_file_and_cause(deck, slide, path, corrupt_file, cause):
    corrupt_file(save_deck(deck, path))
    with pytest.raises(InputError, match=f"講義 1.pptx.*{cause}"):
        read_slides(path)


def test_read_pages_raises_when_file_is_missing(path):
    with pytest.raises(InputError, match=r"講義 1.pptx.*cannot be read"):
        read_pages(path)


@pytest.mark.parametrize(
    ("module", "limit"),
    [(package, "MAX_XML_BYTES"), (package, "MAX_UNPACKED_BYTES"), (limits, "MAX_PAGE_CHARACTERS")],
)
def test_read_pages_raises_when_a_limit_is_exceeded(
    slide, read_paragraphs, monkeypatch, module, limit
):
    add_text(slide, "word " * 30)
    monkeypatch.setattr(module, limit, 100)
    with pytest.raises(InputError, match=r"講義 1.pptx.*(the limit is|may have 100)"):
        read_paragraphs()


@given(st.data())
def test_text_is_read_when_an_attribute_is_invalid(tmp_path_factory, data):
    deck = create_presentation()
    slide = add_slide(deck)
    add_text(slide.shapes.add_group_shape(), "some words")
    slide.shapes.add_table(2, 2, *map(Pt, (100, 300, 400, 100))).table.cell(1, 1).text = "cell"
    add_text(add_slide(deck), "untouched")

    def corrupt_file(parts):
        old = data.draw(st.sampled_from(re.findall(rb' \w+="\d+"', parts[SLIDE_PART])))
        value = data.draw(st.sampled_from([b"", b"-1", b"0", b"nan", b"1e300", b"50%", b"x"]))
        parts[SLIDE_PART] = parts[SLIDE_PART].replace(
            old, old.split(b"=")[0] + b'="' + value + b'"'
        )

    path = save_deck(deck, tmp_path_factory.getbasetemp() / "invalid.pptx")
    first, second = read_pages(rewrite_parts(path, corrupt_file))
    assert get_texts(second.paragraphs) == ["untouched"]
    for paragraph in first.paragraphs:
        assert len(paragraph.boxes) == len(paragraph.styles) == len(paragraph.text)
        assert ((paragraph.boxes >= 0) & (paragraph.boxes <= 1)).all()


@pytest.mark.filterwarnings("error")
def test_real_decks_have_expected_pages_and_text(real_data):
    english = read_pages(real_data / "slides/en-py4e/pptx/Pythonlearn-04-Functions.pptx")
    assert len(english) == 25
    assert (english[3].paragraphs[0].text, english[3].paragraphs[0].role) == (
        "Function Definition",
        "title",
    )
    japanese = read_pages(real_data / "slides/ja-simulation/pptx/simulation03.pptx")
    assert len(japanese) == 64
    assert any("確率変数𝑋" in text for text in get_texts(japanese[3].paragraphs))
