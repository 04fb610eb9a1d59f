import json

import pytest

from lector_widgets.errors import InputError
from lector_widgets.review.slide_matching import match_slides
from lector_widgets.slides import formats, read_slides
from tests.slides.powerpoint_builder import (
    add_slide,
    add_text,
    create_presentation,
    rewrite_parts,
    save_deck,
)

TEXTS = ["Membranes of the cell", "The answer is quokka", "Mitosis in four phases", "Ribosomes"]


def write_deck(path, hidden=(1,), value="0"):
    deck = create_presentation()
    for index, text in enumerate(TEXTS):
        slide = add_slide(deck)
        add_text(slide, text, left=100 * (index + 1))
        slide.element.set("show", value if index in hidden else "1")
    return save_deck(deck, path)


def read_texts(path):
    return [slide.text.strip() for slide in read_slides(path).decks[path.stem].slides]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("value", ["0", "false"])
def test_pages_are_numbered_without_hidden_slides(tmp_path, monkeypatch, value):
    monkeypatch.setenv("LECTOR_LIBREOFFICE", "")
    path = write_deck(tmp_path / "week1.pptx", value=value)
    for _ in ("uncached", "cached"):
        slides = read_slides(path)
        deck = slides.decks["week1"]
        assert slides.table.page.tolist() == [1, 2, 3]
        assert deck.hidden_slides == (2,)
        assert "skipped 1 hidden slide (slide 2 of the file)" in slides.problems.cause.item()
    assert read_texts(path) == [TEXTS[0], *TEXTS[2:]]
    assert formats.read_pages(path)[1].paragraphs[0].text == TEXTS[2]
    picture = slides.picture("week1", 2)
    assert b"Mitosis" in picture.data
    assert picture.boxes[deck.slides[1].text.index("M"), 0] == pytest.approx(0.3, abs=1e-3)
    with pytest.raises(InputError, match="no page 4"):
        slides.picture("week1", 4)


def test_show_attribute_is_found_after_a_long_prolog(tmp_path):
    def pad_slide(parts):
        name = "ppt/slides/slide2.xml"
        parts[name] = parts[name].replace(b"<p:sld ", b"<p:sld" + b" " * 5000, 1)

    assert TEXTS[1] not in read_texts(rewrite_parts(write_deck(tmp_path / "a.pptx"), pad_slide))


def test_deck_with_only_hidden_slides_raises(tmp_path):
    with pytest.raises(InputError, match="only hidden slides"):
        read_slides(write_deck(tmp_path / "a.pptx", hidden=range(4)))


def test_reviewed_slides_are_matched_after_renumbering(tmp_path):
    before = read_texts(write_deck(tmp_path / "a.pptx", hidden=()))
    after = read_texts(write_deck(tmp_path / "a.pptx"))
    assert match_slides(before, after) == {0: 0, 2: 1, 3: 2}


@pytest.mark.parametrize(
    ("front_matter", "slide", "is_hidden"),
    [
        ("", '<!-- .slide: data-visibility="hidden" -->\n## Two', True),
        ("", '## Two <!-- .slide: class="a" data-visibility="hidden" -->', True),
        ("", "class: center\nexclude: true\n\n## Two", True),
        ("format: revealjs", '## Two {.smaller visibility="hidden"}', True),
        ("marp: true", "<!-- _hide: true -->\n## Two", True),
        ("marp: true", "<!--\n_class: lead\n_hide: true\n-->\n## Two", True),
        ("", '<!-- .slide: data-visibility="uncounted" -->\n## Two', False),
        ("", '## Two\n```\n<!-- .slide: data-visibility="hidden" -->\nexclude: true\n```', False),
        ("", '## Two\n`<!-- .slide: data-visibility="hidden" -->`', False),
    ],
)
def test_markdown_directives_hide_a_slide(tmp_path, front_matter, slide, is_hidden):
    header = f"---\n{front_matter}\n---\n" if front_matter else ""
    (tmp_path / "a.md").write_text(f"{header}## One\n\n---\n\n{slide}\n\n---\n\n## Three\n")
    slides = read_slides(tmp_path / "a.md")
    expected = ["One", "Three"] if is_hidden else ["One", "Two", "Three"]
    assert slides.table[["page", "title"]].to_numpy().tolist() == [
        [page, title] for page, title in enumerate(expected, 1)
    ]
    assert slides.decks["a"].hidden_slides == ((2,) if is_hidden else ())


def test_skipped_notebook_cells_take_no_page(tmp_path):
    cells = [
        {"cell_type": "markdown", "metadata": {"slideshow": {"slide_type": kind}}, "source": text}
        for kind, text in [("slide", "# One"), ("skip", "# Answers"), ("slide", "# Two")]
    ]
    (tmp_path / "a.ipynb").write_text(json.dumps({"cells": cells}))
    assert read_texts(tmp_path / "a.ipynb") == ["One", "Two"]
