import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lector_widgets.errors import InputError, InputWarning
from lector_widgets.slides import Style, limits, read_slides
from tests.slides.pdf_builder import create_title, write_pdf

MARP_FRONT_MATTER = "---\nmarp: true\ncolor: #fff\n---\n"
UNDECLARED_DECK = "# Stacks\n\nPush\n\n---\n\n# Queues\n\nWait\n"


def read_markdown(directory, source, encoding="utf-8"):
    (directory / "deck.md").write_bytes(source.encode(encoding))
    return read_slides(directory / "deck.md", cache=False).decks["deck"].slides


def read_texts(directory, source, **options):
    return [(slide.title, slide.body) for slide in read_markdown(directory, source, **options)]


def get_styled_text(slide, style):
    return "".join(c for c, flags in zip(slide.text, slide.styles, strict=True) if flags & style)


def test_marp_directives_and_notes_are_omitted(tmp_path):
    source = MARP_FRONT_MATTER + (
        "<!-- _class: lead -->\n<style scoped>\nh1 { color: red }\n</style>\n\n"
        "# <!-- fit --> Stacks :smile:\n\n![bg right](plates.png)\n\nLast in\nFirst out\n\n"
        "<!--\nSay this\n\n---\n\nand this\n-->\n\n***\n\n"
        "<!-- _header: Queues -->\n\nNote: they [wait][w]\n\n---\n\n[w]: https://example.org\n"
    )
    assert read_texts(tmp_path, source) == [
        ("Stacks", "Last in\nFirst out"),
        ("Queues", "Note: they wait"),
        ("", ""),
    ]


def test_marp_splits_at_headings_when_heading_divider_is_set(tmp_path):
    source = "<!-- headingDivider: 2 -->\n\n# One\n\n## Two\n\n### Part\n\n---\n\n## Three\n"
    assert read_texts(tmp_path, source) == [("One", ""), ("Two", "Part"), ("Three", "")]


def test_reveal_splits_vertical_slides_and_omits_notes(tmp_path):
    source = (
        "# Heaps\nA complete\nbinary tree\n---\n## Insert\n"
        '- Sift up <!-- .element: class="fragment" -->\n\nNote: slowly\n\nvery slowly\n\n--\n\n'
        '## Delete\n<aside class="notes">Skip if late</aside>\n\n```yaml\n---\nnote: kept\n```\n'
    )
    assert read_texts(tmp_path, source) == [
        ("Heaps", "A complete binary tree"),
        ("Insert", "Sift up"),
        ("Delete", "---\nnote: kept"),
    ]


def test_front_matter_sets_the_separator(tmp_path):
    source = "---\nseparator: ^<!--s-->$\n---\n# One\n<!--s-->\n# Two\n"
    assert read_texts(tmp_path, source) == [("One", ""), ("Two", "")]


def test_first_slide_between_separators_is_not_front_matter(tmp_path):
    source = "---\n# One\n\nGoal: learn\n\n---\n# Two\n"
    assert read_texts(tmp_path, source) == [("", ""), ("One", "Goal: learn"), ("Two", "")]


def test_pandoc_adds_title_slide_and_omits_notes_divs(tmp_path):
    source = (
        "---\ntitle: Trees\nformat: revealjs\n---\n\n## Roots {.smaller}\n\n"
        "::: {.column}\nOne each\n:::\n\n::: notes\nDraw it\n:::\n\n## Leaves\n"
    )
    assert read_texts(tmp_path, source) == [("Trees", ""), ("Roots", "One each"), ("Leaves", "")]


def test_document_is_split_at_headings(tmp_path):
    source = "# One\n\n```sh\n# a comment\n```\n\n## Two\n\nNote: shown\n"
    assert read_texts(tmp_path, source) == [("One", "# a comment"), ("Two", "Note: shown")]


def test_table_cells_and_html_blocks_become_lines(tmp_path):
    source = (
        "<h2>Costs<br>compared</h2>\n\n| Sort | Time |\n|---|---|\n| Merge | fast<br>stable |\n\n"
        '<div class="columns"><div>R&amp;D</div><div><ruby>木<rt>き</rt></ruby></div></div>\n'
    )
    assert read_texts(tmp_path, source) == [
        ("Costs compared", "Sort\nTime\nMerge\nfast\nstable\nR&D\n木")
    ]


def test_emphasis_code_and_math_are_styled(tmp_path):
    (slide,) = read_markdown(
        tmp_path,
        'A **base** *case* <span style="color:red">ends</span> `f(n)` for $5 or $6\n\n'
        "**再帰（さいき）**は関\n数\n\n$$\n\\frac{a}{b} \\le \\mathbf{x} \\log n\n$$\n",
    )
    assert slide.body == "A base case ends f(n) for $5 or $6\n再帰(さいき)は関数\na/b ≤ x log n"
    assert get_styled_text(slide, Style.EMPHASIS) == "basecaseends再帰(さいき)"
    assert get_styled_text(slide, Style.CODE) == "f(n)a/b ≤ x log n"


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp932"])
def test_windows_encodings_give_the_same_text(tmp_path, encoding):
    source = (MARP_FRONT_MATTER + "# 再帰\n\n関数が自分自身を呼び出すこと\n").replace("\n", "\r\n")
    assert read_texts(tmp_path, source, encoding=encoding) == [
        ("再帰", "関数が自分自身を呼び出すこと")
    ]


def test_headings_and_items_are_parsed_with_non_ascii_spaces(tmp_path):
    source = "#\u3000整列\n-\xa0Merge\n-\xa0\x1b[32mQuick\x1b[0m\n"
    assert read_texts(tmp_path, source) == [("整列", "Merge\nQuick")]


def test_directory_scan_skips_documents(tmp_path):
    for name, source in {
        "README.md": UNDECLARED_DECK,
        "week1-notes.md": UNDECLARED_DECK,
        "essay.md": "# Essay\n\n## Part\n\n```\n---\n```\n",
        "report.md": ("# Part\n\n" + "Many words. " * 100 + "\n\n---\n\n") * 3,
        "week1.md": UNDECLARED_DECK,
        "week2.md": MARP_FRONT_MATTER + "One slide",
        "week3.md": MARP_FRONT_MATTER + "# From Markdown",
        "node_modules/demo.md": MARP_FRONT_MATTER + "# Demo",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(source)
    write_pdf(tmp_path / "week3.pdf", [create_title("From PDF")])
    slides = read_slides(tmp_path)
    assert list(slides.decks) == ["week1", "week2", "week3"]
    assert slides.table.title.iloc[-1] == "From PDF"
    skipped = ["week3.md", "essay.md", "README.md", "report.md", "week1-notes.md"]
    assert slides.problems.file.tolist() == [str(tmp_path / name) for name in skipped]


def test_error_names_the_documents_when_directory_has_no_deck(tmp_path):
    (tmp_path / "README.md").write_text(UNDECLARED_DECK)
    with pytest.raises(InputError, match=r"README\.md marks no slides"):
        read_slides(tmp_path)


def test_binary_file_is_reported(tmp_path):
    (tmp_path / "good.md").write_text(UNDECLARED_DECK)
    (tmp_path / "bad.md").write_bytes(bytes(range(256)))
    with pytest.warns(InputWarning, match="Set encoding"):
        assert list(read_slides(tmp_path).decks) == ["good"]


def test_embedded_images_do_not_count_toward_the_limit(tmp_path):
    filler = "A" * (limits.MAX_SOURCE_CHARACTERS + 1)
    assert read_texts(tmp_path, f"# One\n![](data:image/png;base64,{filler})") == [("One", "")]
    with pytest.raises(InputError, match="2,000,001 characters"):
        read_texts(tmp_path, filler)


MARKUP_TOKENS = [
    "---",
    "--",
    "```",
    "$$",
    "$x$",
    "<!--",
    "-->",
    "# ",
    "**",
    "<b>",
    "</p>",
    "Note:",
    ":::",
]


@pytest.mark.filterwarnings("ignore::lector_widgets.errors.InputWarning")
@given(st.lists(st.sampled_from([*MARKUP_TOKENS, "\n", "\n", "\n\n", "word", "語"]), min_size=1))
def test_styles_and_boxes_match_text_length_for_any_markup(tokens):
    with tempfile.TemporaryDirectory() as directory:
        for slide in read_markdown(Path(directory), "".join(tokens)):
            assert len(slide.text) == len(slide.styles) == len(slide.boxes)


def test_real_marp_source_has_the_titles_of_its_pdf(real_data):
    source, exported = (
        read_slides(real_data / f"slides/awkward/ja-marp.{kind}").table for kind in ("md", "pdf")
    )
    assert source.title.tolist() == exported.title.tolist()
