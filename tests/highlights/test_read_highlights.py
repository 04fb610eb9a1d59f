import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets.errors import InputError, InputWarning

TEXT = "😀 Cells divide. Cells grow, then they die."
URL = "https://example.org/book/Cell%20Life.html#top"
TEXTS = {"cell_life": TEXT, "other": "Nothing here."}


def list_highlighted_texts(highlights):
    rows = highlights.table[["student", "section", "start", "end"]].itertuples(index=False)
    return [
        (student, highlights.sections[name].text[start:end]) for student, name, start, end in rows
    ]


def create_quote_table(*texts, **columns):
    return pd.DataFrame({"student": "a", "quote": texts, **columns})


def write_file(path, text, encoding="utf-8"):
    path.write_text(text, encoding)
    return path


def test_offset_table_keeps_overlaps_and_readers_without_highlights(tmp_path):
    rows = "User ID;start;end;color\n007;2;14;red\n007;8;21;\n007;8;21;\nb;;;\n"
    highlights = lw.read_highlights(write_file(tmp_path / "h.csv", rows), text={"t": TEXT})
    assert list_highlighted_texts(highlights) == [("007", "Cells divide"), ("007", "divide. Cells")]
    assert highlights.table["colour"][0] == "red"
    assert highlights.students == ["007", "b"]
    assert highlights.skipped == {"repeat": 1, "row without a highlight": 1}
    assert highlights.matrix().to_numpy().tolist() == [[True] * 3 + [False] * 4]
    assert repr(highlights) == "<Highlights: 2 highlights by 2 students in 1 section>"


def test_unanchored_highlights_are_listed_with_one_warning():
    rows = [
        ("a", "other", 0, 7), ("a", "other", 5, 99), ("a", "other", -1, 3), ("a", "other", 4, 4),
        ("a", "other", 4, None), (None, "other", 0, 3), ("b", None, 0, 3), ("c", "<x>", 0, 3),
    ]  # fmt: skip
    table = pd.DataFrame(rows, columns=["student", "section", "start", "end"])
    with pytest.warns(
        InputWarning, match="7 of 8 highlights.*set materials.* In Python, see"
    ) as caught:
        highlights = lw.read_highlights(table, text=TEXTS)
    assert len(caught) == 1
    assert list_highlighted_texts(highlights) == [("a", "Nothing")]
    assert highlights.unanchored["reason"].tolist() == [
        *["the offsets lie outside the text"] * 2,
        "the end is not after the start",
        "the start or the end is missing",
        "no student is named",
        "no section is named",
        "no text matches",
    ]
    assert highlights.unanchored["place"][0] == "The DataFrame, row 2"
    assert "7 unanchored" in repr(highlights)
    assert "7 of 8 highlights" in highlights._repr_html_()
    selected = highlights.select(students=["a", "b"], sections="other")
    assert (selected.students, list(selected.sections)) == (["a", "b"], ["other"])
    assert (len(selected.table), len(selected.unanchored)) == (1, 4)
    with pytest.raises(InputError, match="no student 'z'"):
        highlights.select(students="z")


@pytest.mark.parametrize("key", ["rows", "annotations"])
def test_hypothesis_counts_utf16_units(tmp_path, key):
    def create_annotation(user, *selectors, **fields):
        target = [{"source": URL, "selector": list(selectors)}]
        return {"user": f"acct:{user}@hypothes.is", "uri": URL, "target": target, **fields}

    position = {"type": "TextPositionSelector", "start": 17, "end": 22}
    lone_surrogate = {"type": "TextQuoteSelector", "exact": "Cells", "prefix": "\ude00"}
    annotations = [
        create_annotation("a", position),
        create_annotation("b", position, lone_surrogate),
        create_annotation("c"),
    ]
    annotations.append(create_annotation("d", references=["1"]))
    highlights = lw.read_highlights(
        write_file(tmp_path / "h.json", json.dumps({key: annotations})), TEXTS
    )
    assert highlights.table[["student", "start", "end"]].to_numpy().tolist() == [
        ["a", 16, 21],
        ["b", 16, 21],
    ]
    assert highlights.skipped == {"page note": 1, "reply": 1}
    assert highlights.students == ["a", "b", "c", "d"]


def test_w3c_counts_code_points_in_any_container():
    position = {"type": "TextPositionSelector", "start": 16, "end": 21}
    by_position = {"creator": {"name": "a"}, "target": {"source": URL, "selector": position}}
    quote = {"type": "CssSelector", "refinedBy": {"type": "TextQuoteSelector", "exact": "grow"}}
    by_quote = {"creator": "b", "target": [{"source": {"id": URL}, "selector": [quote]}]}
    collection = {"first": {"items": [by_position], "next": {"items": [by_quote]}}}
    assert list_highlighted_texts(lw.read_highlights(by_position, TEXTS)) == [("a", "Cells")]
    for source in ([by_position, by_quote], {"items": [by_position, by_quote]}, collection):
        assert list_highlighted_texts(lw.read_highlights(source, TEXTS)) == [
            ("a", "Cells"),
            ("b", "grow"),
        ]


def test_hypothesis_and_openstax_csv_files_are_combined(tmp_path):
    hypothesis = (
        "Created at,Author,Page,URL,Group,Type,Quote/description,Comment,Tags\n"
        f"2024-01-01,a,iv,{URL},G,Highlight,they die,,\n2024-01-01,b,,{URL},G,Reply,,Yes,\n"
    )
    openstax = (
        "user_id,source_id,anchor,highlighted_content,color\n"
        "c,9f1,fs-1,<p><em>Cells</em>&nbsp;grow</p>,blue\n"
    )
    files = [write_file(tmp_path / "h.csv", hypothesis), write_file(tmp_path / "o.csv", openstax)]
    highlights = lw.read_highlights(files, TEXTS, materials={"9f1": "cell_life"})
    assert list_highlighted_texts(highlights) == [("a", "they die"), ("c", "Cells grow")]
    assert highlights.skipped == {"reply": 1}


def test_word_matrix_is_read_with_or_without_text(tmp_path):
    cells = np.array([[1, 1, 0, 1], [0, 0, 0, 0], [0, 1, 1, 0]])
    np.savetxt(tmp_path / "bio.csv", cells, delimiter=",")
    without_text = lw.read_highlights(tmp_path / "bio.csv")
    assert (list(without_text.sections), without_text.students) == (["bio"], ["0", "1", "2"])
    assert (without_text.matrix().to_numpy() == cells[[0, 2]]).all()
    with_text = lw.read_highlights(cells, text={"t": "Cells grow, then die."})
    assert list_highlighted_texts(with_text) == [
        ("0", "Cells grow"),
        ("0", "die"),
        ("2", "grow, then"),
    ]
    split_at_spaces = lw.read_highlights({"t": cells}, text={"t": "x + y z", "u": "Other."})
    assert list_highlighted_texts(split_at_spaces) == [("0", "x +"), ("0", "z"), ("2", "+ y")]
    round_trip = lw.read_highlights(with_text.matrix(), text={"t": "Cells grow, then die."})
    assert list_highlighted_texts(round_trip) == list_highlighted_texts(with_text)


def test_text_directory_gives_section_per_file(tmp_path):
    write_file(tmp_path / "a.txt", "再帰は自分を呼ぶ関数です。", "cp932")
    write_file(
        tmp_path / "b.md", "# Title\n\nSome **bold** [link](http://x.org).\n\n- one\n- two\n"
    )
    write_file(
        tmp_path / "c.html",
        "<title>No</title><script>no()</script><p>A &amp;\n <b>B</b></p>"
        "<ruby>木<rt>き</ruby>です<pre>x\n  y</pre>",
    )
    table = create_quote_table(
        "自分を呼ぶ", "bold link", "A & B", section=["A.txt", "x/b", "http://x.org/c/"]
    )
    highlights = lw.read_highlights(table, text=str(tmp_path))
    assert [text for _, text in list_highlighted_texts(highlights)] == [
        "自分を呼ぶ",
        "bold link",
        "A & B",
    ]
    assert highlights.section("b").text == "Title\n\nSome bold link.\n\none\ntwo"
    assert highlights.section("c").text == "A & B\n\n木です\n\nx\n  y"


def test_pdf_text_keeps_its_pages():
    path = Path(lw.__file__).parent / "demo/courses/en/02-probability.pdf"
    slide = lw.read_slides(path).decks[path.stem].slides[3]
    highlights = lw.read_highlights(create_quote_table(slide.text, page=4), text={"week 2": path})
    assert highlights.table["start"][0] == highlights.section().slide_starts[3]
    assert highlights.slides.picture("week 2", 4, 200).data


def test_page_column_restricts_quote_search():
    pages = pd.DataFrame({"material": "d", "page": [1, 2], "body": ["A stack", "A stack, a heap"]})
    table = create_quote_table("stack", "heap", "heap", "stack", page=[2, 1, 9, None])
    with pytest.warns(InputWarning):
        highlights = lw.read_highlights(table, text=lw.read_slides(pages))
    assert highlights.table["start"].tolist() == [highlights.section().text.rindex("stack")]
    assert highlights.unanchored["reason"].tolist() == [
        "the quote is not on that page",
        "the text has no such page",
        "the quote fits several places",
    ]


def test_logged_marker_is_anchored_on_its_page():
    pages = pd.DataFrame({"material": "d", "page": [1, 2], "body": ["A stack", "A stack, a heap"]})
    log = pd.DataFrame(
        {
            "userid": ["a", "b"],
            "contentsid": "c7",
            "operationname": "ADD MARKER",
            "pageno": 2,
            "markertext": ["stack", "queue"],
            "eventtime": "2024-04-01 10:00:00",
        }
    )
    with pytest.warns(InputWarning, match="not on that page"):
        highlights = lw.read_highlights(log, lw.read_slides(pages), materials={"c7": "d"})
    assert highlights.table["start"].tolist() == [highlights.section().text.rindex("stack")]
    with pytest.raises(InputError, match="lie on slides"):
        lw.read_highlights(log, {"t": TEXT})


def test_numeric_dataframe_is_detected_as_table_or_matrix():
    table = pd.DataFrame({"student": [1], "start": [0], "end": [1]})
    assert list_highlighted_texts(lw.read_highlights(table, {"t": "a b"})) == [("1", "a")]
    words = pd.DataFrame([[0, 1, 1, 0]], ["kim"], ["each", "student", "may", "start"])
    assert list_highlighted_texts(lw.read_highlights(words, {"t": " ".join(words)})) == [
        ("kim", "student may")
    ]


@pytest.mark.filterwarnings("ignore::lector_widgets.errors.InputWarning")
@pytest.mark.parametrize(
    "source",
    [create_quote_table(), create_quote_table("absent"), create_quote_table(None), {"rows": []}],
)
def test_result_is_empty_when_no_highlight_is_anchored(source):
    highlights = lw.read_highlights(source, {"t": TEXT})
    assert highlights.matrix().shape == (0, 7)
    assert "0 highlights" in highlights._repr_html_()


@pytest.mark.parametrize(
    ("source", "text", "message"),
    [
        (create_quote_table("x"), None, "need the text"),
        (create_quote_table("x"), TEXT * 20, "In Python, pass the text itself"),
        (create_quote_table("x"), {"t": "chapter.txt"}, r"Pass Path\('chapter.txt'\)"),
        (create_quote_table("x"), {"t": Path("absent.txt")}, "cannot be opened"),
        (create_quote_table("x"), {"t": "x" * 2_000_001}, "may have 2,000,000"),
        (create_quote_table("x"), TEXTS, "Add a 'section' column"),
        (create_quote_table("x", section="ch9"), TEXTS, 'set materials .*{"ch9": "cell_life"}'),
        (
            create_quote_table(None, section="ch9", start=0, end=1),
            {"ch1": TEXT},
            "No text matches 'ch9'",
        ),
        (create_quote_table("x", section="1-12"), {"11-2": "x", "2": "x"}, "No text matches"),
        (create_quote_table("x", start="1.5", end=3), TEXTS, "row 1: the start '1.5'"),
        (pd.DataFrame({"student": ["a"], "start": [1]}), TEXTS, "no column identifies"),
        (np.array([[0, 2]]), None, "row 1, column 2: 2 is not 0 or 1"),
        (np.ones((2, 3)), {"t": TEXT}, "has 3 columns, but 't' has 7 words"),
        ([np.ones((2, 3))] * 2, None, "each matrix's section"),
        ({"first": "https://example.org/page1"}, TEXTS, "must be downloaded"),
        ("absent.json", TEXTS, "cannot be opened"),
        ([], TEXTS, "No highlights"),
        (3, TEXTS, "cannot be read from int"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_read_highlights_names_cause_when_input_is_invalid(source, text, message):
    with pytest.raises(InputError, match=message):
        lw.read_highlights(source, text)


def test_real_hypothesis_response_is_fully_anchored(real_data):
    """The source pages are unavailable, so each is reconstructed from its quotes and context."""
    path = real_data / "highlights" / "hypothesis-api.json"
    pages, expected = {}, []
    for annotation in json.loads(path.read_text("utf-8"))["rows"]:
        if selectors := {
            selector["type"]: selector for selector in annotation["target"][0].get("selector", [])
        }:
            quote, page = selectors["TextQuoteSelector"], pages.setdefault(annotation["uri"], {})
            start = selectors["TextPositionSelector"]["start"] - len(quote["prefix"])
            page.update(enumerate(quote["prefix"] + quote["exact"] + quote["suffix"], start))
            expected.append(quote["exact"].strip())
    texts = {uri: "".join(page[offset] for offset in sorted(page)) for uri, page in pages.items()}
    highlights = lw.read_highlights(path, texts)
    assert highlights.skipped == {"reply": 23, "page note": 1}
    assert [text for _, text in list_highlighted_texts(highlights)] == expected


def test_section_named_after_a_duplicate_deck_matches_the_kept_deck(tmp_path):
    for name, topic in (("week1", "Cells"), ("week1 (1)", "Cells"), ("week2", "Genes")):
        (tmp_path / f"{name}.md").write_text(f"# {topic}\n\n{topic} divide.\n\n---\n\n# End\n")
    rows = pd.DataFrame({"student": "s1", "section": ["Week1 (1).md"], "quote": "divide"})
    highlights = lw.read_highlights(rows, lw.read_slides(tmp_path, cache=False))
    assert highlights.table["section"].tolist() == ["week1"]
