import random
import re

import numpy as np
import pytest

import lector_widgets as lw
from lector_widgets.errors import InputError
from lector_widgets.slides import Style, limits, read_slides
from lector_widgets.slides.documents import xml_parts
from tests.slides.document_builder import (
    NAMESPACES,
    create_html_table,
    create_paragraph,
    create_run,
    create_word_table,
    read_texts,
    write_document,
    write_docx,
    write_epub,
    write_text,
    write_zip,
)

SUFFIXES = [".docx", ".epub", ".html", ".qmd", ".Rmd"]


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_headings_give_pages_and_repeated_lines_stay(tmp_path, suffix):
    sections = [(f"Organ {letter}", [f"Text {letter}.", "Review it."]) for letter in "ABCDE"]
    path = write_document(tmp_path / f"book{suffix}", sections)
    expected = [(heading, "\n".join(paragraphs)) for heading, paragraphs in sections]
    assert read_texts(path) == read_texts(tmp_path) == expected
    assert list(read_slides(path).table) == ["material", "page", "title", "body"]


def test_long_paragraph_is_split_at_a_sentence_under_the_same_title(tmp_path):
    sentences = [f"Sentence {number:02} has exactly forty letters." for number in range(60)]
    path = write_document(tmp_path / "a.html", [("Cells", [" ".join(sentences)])])
    halves = " ".join(sentences[:30]), " ".join(sentences[30:])
    assert read_texts(path) == [("Cells", half) for half in halves]


@pytest.mark.parametrize("seed", range(6))
def test_pagination_keeps_all_text_in_order_at_a_readable_size(tmp_path, seed):
    generator = random.Random(seed)
    words = (
        ["細胞膜は", "半透性をもつ。"] if seed % 2 else ["water ", "crosses it. ", "A membrane "]
    )
    paragraphs = [
        "".join(generator.choices(words, k=generator.choice([1, 20, 150, 700]))) for _ in range(12)
    ]
    slides = read_slides(write_document(tmp_path / "a.html", [("Osmosis", paragraphs)]))
    assert "".join("".join(slides.table.body).split()) == "".join("".join(paragraphs).split())
    for slide in slides.decks["a"].slides:
        picture = slides.picture("a", slide.page)
        sizes = re.findall(r'font-size="([\d.]+)" fill="#24292f"', picture.data.decode())
        assert min(map(float, sizes)) >= 16
        assert "•" not in picture.data.decode()
        assert np.nanmax(picture.boxes) < 0.97


def test_only_the_three_highest_heading_levels_start_a_page(tmp_path):
    html = "<p>Preface</p><h2>A</h2><h3>B</h3><h5>C</h5><p>One</p><h6>D</h6><p>Two</p>"
    expected = [("", "Preface"), ("A", ""), ("B", ""), ("C", "One\nD\nTwo")]
    assert read_texts(write_text(tmp_path / "a.html", html)) == expected
    slides = read_slides(tmp_path)
    images = [slides.picture("a", page).data for page in (1, 2)]  # no title, and no body
    assert (b">Preface<" in images[0], b">A<" in images[1]) == (True, True)


def test_web_page_omits_navigation_scripts_and_hidden_text(tmp_path):
    html = """<title>Site</title><header>Site name</header><nav>Home</nav><main>
    <div id="TOC">Cells</div><h1>Cells<a class="headerlink" href="#c">¶</a></h1>
    <ul><li><a href="a.html">One</a><li><a href="b.html">Two</a><li><a href="#c">Three</a></ul>
    <div class="notes">A <b>cell</b> has <script>document.write("x")</script>H<sub>2</sub>O.</div>
    <!-- comment --><p hidden>a</p><p style="display: none">b</p><aside class="notes">c</aside>
    <p><del>Old.</del><ins>New.</ins> <ruby>細胞<rt>さいぼう</rt></ruby><button>Copy</button>
    <section id="navigation"><h2>Navigation</h2><p>Birds &lt;migrate&gt;.</section>
    <h2>Contents</h2><p>Cells 1</p></main><footer>Copyright</footer>"""
    path = write_text(tmp_path / "a.html", html)
    expected = [("Cells", "A cell has H₂O.\nNew. 細胞"), ("Navigation", "Birds <migrate>.")]
    assert read_texts(path) == expected
    slide = read_slides(path).decks["a"].slides[0]
    assert slide.styles[slide.text.index("cell")] == Style.EMPHASIS


def test_table_rows_and_formulas_are_lines(tmp_path):
    table = create_html_table([["<p>Kind</p>", "<p>Energy</p>"], ["", ""], ["Active", "ATP"]])
    formulas = (
        r'<p><span class="math inline">\(\alpha + 1\)</span></p><math><semantics><mfrac><mrow>'
        "<mi>a</mi><mo>+</mo><mi>b</mi></mrow><msup><mi>c</mi><mn>2</mn></msup></mfrac>"
        "<annotation>tex</annotation></semantics></math>"
    )
    layout = create_html_table([["<h1>Transport</h1>" + table + formulas]])
    [(title, body)] = read_texts(write_text(tmp_path / "a.html", layout))
    assert (title, body) == ("Transport", "Kind | Energy\nActive | ATP\nα + 1\n(a+b)/c²")


@pytest.mark.parametrize(
    ("charset", "text"), [("Shift_JIS", "細胞膜"), ("windows-1250", "Łódź"), ("utf-16", "細胞")]
)
def test_web_page_is_decoded_by_its_declared_charset(tmp_path, charset, text):
    (tmp_path / "a.html").write_bytes(f'<meta charset="{charset}"><h1>{text}</h1>'.encode(charset))
    assert read_texts(tmp_path / "a.html") == [(text, "")]


def test_reveal_deck_has_a_page_for_each_visible_slide(tmp_path):
    html = """<div class="reveal"><div class="slides">
    <section><h1>Heaps</h1><aside class="notes">Say hello</aside></section>
    <section><section hidden aria-hidden="true" style="display: none"><h2>Push</h2>Sift up</section>
      <section data-visibility="hidden"><h2>Answer</h2></section></section>
    <section data-markdown><textarea data-template>
      ## Pop
      Sift **down**

      Note: slowly

      ---

      ## Peek
    </textarea></section></div></div><script src="dist/reveal.js"></script>"""
    path = write_text(tmp_path / "a.html", html)
    assert read_texts(path) == [
        ("Heaps", ""),
        ("Push", "Sift up"),
        ("Pop", "Sift down"),
        ("Peek", ""),
    ]
    assert read_slides(path).decks["a"].hidden_slides == (3,)


def test_reveal_deck_reports_external_markdown_without_opening_it(tmp_path):
    write_text(tmp_path / "more.md", "# Included")
    html = '<div class="reveal"><div class="slides"><section>Heaps</section>'
    html += '<section data-markdown="more.md">'
    slides = read_slides(write_text(tmp_path / "a.html", html))
    assert slides.table.body.tolist() == ["Heaps", ""]
    assert "'more.md' are not included" in " ".join(slides.problems.cause)


def test_docx_omits_deletions_comments_hidden_text_and_contents(tmp_path):
    revised = (
        create_run("Water ")
        + "<w:del><w:r><w:delText>never </w:delText></w:r></w:del>"
        + f"<w:ins>{create_run('always ')}</w:ins><w:moveFrom>{create_run('moved ')}</w:moveFrom>"
        + create_run("hidden ", "<w:vanish/>")
        + create_run("moves.", '<w:vanish w:val="0"/>')
        + '<w:r><w:commentReference w:id="0"/></w:r>'
    )
    comment = f'<w:comment w:id="0">{create_paragraph("Reword")}</w:comment>'
    path = write_docx(
        tmp_path / "a.docx",
        create_paragraph("Osmosis 1", "11"),
        create_paragraph("Osmosis", "1"),
        create_paragraph(revised),
        create_paragraph("The answer is 4.", "Answer"),
        members={"word/comments.xml": f"<w:comments {NAMESPACES}>{comment}</w:comments>"},
    )
    assert read_texts(path) == [("Osmosis", "Water always moves.")]


def test_docx_keeps_custom_headings_ruby_fields_equations_and_tables(tmp_path):
    ruby = (
        f"<w:r><w:ruby><w:rt>{create_run('さいぼう')}</w:rt>"
        f"<w:rubyBase>{create_run('細胞')}</w:rubyBase></w:ruby></w:r>{create_run('膜')}"
    )
    formula = (
        "<m:oMath><m:sSup><m:e><m:r><m:t>x</m:t></m:r></m:e>"
        "<m:sup><m:r><m:t>n+1</m:t></m:r></m:sup></m:sSup></m:oMath>"
    )
    path = write_docx(
        tmp_path / "a.docx",
        create_paragraph(ruby, "Publisher"),
        create_paragraph(f"{create_run('Figure ')}<w:fldSimple>{create_run('7')}</w:fldSimple>"),
        create_paragraph(f"<m:oMathPara>{formula}</m:oMathPara>"),
        create_word_table([["Active", "ATP"]]),
    )
    assert read_texts(path) == [("細胞膜", "Figure 7\nx^(n+1)\nActive | ATP")]


def test_bold_lines_are_the_headings_of_notes_without_heading_styles(tmp_path):
    lines = [create_run("1. Cells", "<w:b/>"), "Small.", create_run("Learn this.", "<w:b/>")]
    lines += [create_run("2. Tissues", "<w:b/>"), "Larger."]
    path = write_docx(tmp_path / "a.docx", *map(create_paragraph, lines))
    assert read_texts(path) == [("1. Cells", "Small.\nLearn this."), ("2. Tissues", "Larger.")]


def test_epub_follows_its_spine_and_reports_missing_chapters(tmp_path):
    chapters = {
        "second": "<p>No heading.</p>",
        "nav": "<h1>Outline</h1>",
        "first": '<h1>Cells</h1><p>Cells&nbsp;<span epub:type="pagebreak">12</span>divide.</p>',
        "answers": "<h1>Answers</h1>",
        "lost": None,
    }
    spine = "".join(
        f'<itemref idref="{name}"/>' for name in ["nav", "first", "second", "first", "lost"]
    )
    path = write_epub(
        tmp_path / "a.epub", chapters, spine + '<itemref idref="answers" linear="no"/>'
    )
    assert read_texts(path) == [("Cells", "Cells divide."), ("", "No heading.")]
    [cause] = read_slides(path).problems.cause  # from the cache
    assert "lacks 1 chapter that it lists ('OPS/text/lost a.xhtml')" in cause


def test_epub_with_encrypted_chapters_raises(tmp_path):
    def write_book(uri):
        members = {"META-INF/encryption.xml": f'<a><CipherReference URI="{uri}"/></a>'}
        return write_epub(tmp_path / "a.epub", {"one": "<h1>Cells</h1>"}, members=members)

    assert read_texts(write_book("OPS/font.otf")) == [("Cells", "")]
    with pytest.raises(InputError, match="encrypted by DRM"):
        read_slides(write_book("OPS/text/one%20a.xhtml"))


@pytest.mark.parametrize("suffix", [".docx", ".epub"])
def test_damaged_container_raises_input_error(tmp_path, suffix):
    path = tmp_path / f"a{suffix}"
    data = write_document(path, [("Cells", ["Small."])]).read_bytes()
    variants = [data[: len(data) // 2], b"text", write_zip(path, {"a.txt": "a"}).read_bytes()]
    variants.append(
        write_zip(path, {"word/document.xml": "<a", "META-INF/container.xml": "<a"}).read_bytes()
    )
    for variant in variants:
        path.write_bytes(variant)
        for source in (path, tmp_path):
            with pytest.raises(InputError, match=rf"a\{suffix} is damaged or is not"):
                read_slides(source)


def test_docx_entity_is_not_resolved(tmp_path):
    other_file = write_text(tmp_path / "other.txt", "content")
    prolog = f'<!DOCTYPE d [<!ENTITY e SYSTEM "{other_file.as_uri()}">]>'
    with pytest.raises(InputError, match="undefined entity"):
        read_slides(write_docx(tmp_path / "a.docx", create_paragraph("&e;"), prolog=prolog))


@pytest.mark.parametrize("suffix", [".docx", ".epub"])
@pytest.mark.parametrize(
    ("module", "name", "message"),
    [
        (xml_parts, "MAX_MARKUP_BYTES", "MB of markup"),
        (limits, "MAX_DOCUMENT_TAGS", "tags, and a document may have 3"),
        (limits, "MAX_DOCUMENT_CHARACTERS", "11 characters, and a document may have 3"),
    ],
)
def test_document_over_a_limit_raises(tmp_path, monkeypatch, suffix, module, name, message):
    monkeypatch.setattr(module, name, 3)
    with pytest.raises(InputError, match=message):
        read_slides(write_document(tmp_path / f"a{suffix}", [("Cells", ["Small."])]), cache=False)


def test_too_deeply_nested_html_raises_instead_of_losing_text(tmp_path):
    with pytest.raises(InputError, match="cannot be parsed at line 1"):
        read_slides(write_text(tmp_path / "a.html", "<p>First</p>" + "<div>" * 3000 + "Last"))


def test_text_inside_many_unclosed_tags_is_kept(tmp_path):
    html = "<h1>Cells</h1>" + "<div>" * 300 + "<h2>Deep</h2><p>Last <del>old</del></p>"
    assert read_texts(write_text(tmp_path / "a.html", html)) == [("Cells", ""), ("Deep", "Last")]


def test_document_gets_topics(tmp_path):
    sections = [("Osmosis", ["Osmosis moves water."]), ("Mitosis", ["Mitosis divides a cell."])]
    slides = read_slides(write_document(tmp_path / "book.docx", sections))
    assert {"osmosis", "mitosis"} <= {
        name.lower() for name in lw.extract_topics(slides, "structure").candidates("book")
    }
