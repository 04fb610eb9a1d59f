import json

import pytest

from lector_widgets.errors import InputError, InputWarning
from lector_widgets.slides import Style, read_slides


def create_cell(source, slide_type=None, cell_type="markdown"):
    metadata = {} if slide_type is None else {"slideshow": {"slide_type": slide_type}}
    return {
        "cell_type": cell_type,
        "metadata": metadata,
        "source": source.splitlines(keepends=True),
    }


def write_notebook(path, *cells):
    path.write_text(json.dumps({"nbformat": 4, "metadata": {}, "cells": cells}, indent=1))
    return path


def read_texts(path):
    return read_slides(path).table[["title", "body"]].to_numpy().tolist()


def test_slide_types_determine_the_pages(tmp_path):
    path = write_notebook(
        tmp_path / "deck.ipynb",
        create_cell("import this", "skip", "code"),
        create_cell("# Graphs"),
        create_cell("## Edges\n\n---\n\nJoin nodes", "slide"),
        create_cell("May have weights", "fragment"),
        create_cell("Draw one", "notes"),
        create_cell("if a < b:\n    link(a)", "-", "code") | {"outputs": [{"text": "printed"}]},
        create_cell("### Loops", "subslide"),
        create_cell("\\newpage", "", "raw"),
    )
    assert read_texts(path) == [
        ["Graphs", ""],
        ["Edges", "Join nodes\nMay have weights\nif a < b:\nlink(a)"],
        ["Loops", ""],
    ]
    assert read_slides(path).decks["deck"].slides[1].styles[-1] == Style.CODE


def test_unmarked_notebook_is_split_at_headings_or_markdown_cells(tmp_path):
    code = create_cell("# no heading", cell_type="code")
    with_headings = write_notebook(
        tmp_path / "a.ipynb", create_cell("# One\nFirst\n## Two"), code, create_cell("Last")
    )
    assert read_texts(with_headings) == [["One", "First"], ["Two", "# no heading\nLast"]]
    without_headings = write_notebook(
        tmp_path / "b.ipynb", create_cell("First"), code, create_cell("Last")
    )
    assert read_texts(without_headings) == [["", "First\n# no heading"], ["", "Last"]]


def test_unmarked_notebook_is_skipped_and_corrupt_deck_is_reported(tmp_path):
    deck = write_notebook(tmp_path / "deck.ipynb", create_cell("# Graphs", "slide"))
    write_notebook(tmp_path / "analysis.ipynb", create_cell('# Set "slide_type": "slide"', ""))
    (tmp_path / "cut.ipynb").write_text(deck.read_text()[:-20])
    with pytest.warns(InputWarning, match=r"cut\.ipynb is damaged at line"):
        assert list(read_slides(tmp_path).decks) == ["deck"]


@pytest.mark.parametrize(
    ("content", "cause"),
    [('{"worksheets": []}', "format 4"), ("[1]", "format 4"), ('{"cells": []}', "no slides")],
)
def test_read_slides_raises_when_json_has_no_cells(tmp_path, content, cause):
    (tmp_path / "a.ipynb").write_text(content)
    with pytest.raises(InputError, match=cause):
        read_slides(tmp_path / "a.ipynb")


def test_real_notebook_text_has_no_markup(real_data):
    table = read_slides(real_data / "slides/awkward/ja-slides.ipynb").table
    assert table.title[0] == "ビッグデータとデータエンジニアリング"
    assert not table.body.str.contains(r"<figure|href=|\]\(http").any()
