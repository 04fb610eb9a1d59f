import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lector_widgets as lw
from lector_widgets.highlights.bookroll_markers import is_marker_log, read_markers
from lector_widgets.highlights.sections import Section
from lector_widgets.slides import Deck, Slide, Slides
from tests.slide_fixtures import create_deck_slides

HEADER = ["operationname", "markerposition", "markertext"]
# On a canvas of 400 × 300, a character is 10 × 20 and line n begins at y = 40 n.
BASE, CASE, STOPS = "0,40,40,20,400,300", "50,40,40,20,400,300", "100,40,50,20,400,300"


def create_slide(page, title, body):
    lines = f"{title}\n{body}".split("\n")
    boxes = [
        [np.nan] * 4 if x == len(line) else [10 * x, 40 * y, 10 * x + 10, 40 * y + 20]
        for y, line in enumerate(lines)
        for x in range(len(line) + 1)
    ][:-1]
    relative_boxes = (np.array(boxes) / [400, 300, 400, 300]).astype(np.float32)
    return Slide(page, title, body, relative_boxes, np.zeros(len(boxes), np.uint8), 4 / 3)


DECK = Deck(
    "deck",
    [
        create_slide(1, "再帰", "基底条件で停止する"),
        create_slide(2, "Recursion", "Base case stops it\nEach call adds a frame"),
        create_slide(3, "", ""),
    ],
)
SLIDES, TEXT = Slides({"deck": DECK}), Section.of_deck(DECK).text


def create_log(*rows, **columns):
    table = pd.DataFrame([(*row, None, None)[:3] for row in rows], columns=HEADER)
    times = pd.date_range("2024-04-08 10:00", periods=len(rows), freq="s")
    defaults = {"userid": "s1", "contentsid": "deck", "pageno": 2, "eventtime": times}
    return table.assign(**defaults | columns)


def describe_markers(source, slides=SLIDES, **options):
    """Return each marker's text, else its quote, else the reason why it is unanchored."""
    sources = source if isinstance(source, list) else [source]
    rows = read_markers(sources, slides, **options).itertuples()
    return [
        TEXT[row.start : row.end]
        if pd.notna(row.start)
        else (f"“{row.quote}”" if pd.isna(row.reason) else row.reason)
        for row in rows
    ]


@pytest.mark.parametrize(
    ("position", "expected"),
    [
        ("0,40,90,20,400,300", ["Base case"]),
        ("0,80,180,40,800,600", ["Base case"]),  # a larger screen
        ("90,60,-90,-20,400,300", ["Base case"]),  # drawn backwards
        ("0,50,90,0,400,300", ["Base case"]),  # struck through
        ("0,61,90,2,400,300", ["Base case"]),  # underlined
        ("12,35,100,30,400,300", ["Base case"]),  # 3 of 4 letters count, and 1 of 5 does not
        ("48,38,44,64,400,300", ["case", "call"]),
        ("0,38,400,64,400,300", ["Base case stops it\nEach call adds a frame"]),
        ("300,200,50,50,400,300", ["its rectangle covers no text"]),
        ("0,40,90,20,400,225", ["it was drawn on a page of another shape"]),
        ("0,40,90,20", ["its position is not x,y,w,h,canvas_w,canvas_h"]),
        ("0,40,90,20,0,0", ["its position is not x,y,w,h,canvas_w,canvas_h"]),
        ("NULL", ["it has no position and no text"]),
    ],
)
def test_rectangle_anchors_to_covered_words(position, expected):
    assert describe_markers(create_log(("ADD MARKER", position))) == expected


def test_rectangle_covers_japanese_words_and_reports_unusable_pages():
    markers = create_log(*[("ADD MARKER", BASE)] * 4, pageno=[1, 3, 9, None])
    assert describe_markers(markers) == [
        "基底条件",
        "its rectangle covers no text",
        "its deck has no such page",
        "its page is blank in the log",
    ]


def test_quote_takes_precedence_over_conflicting_rectangle():
    rows = [(BASE, "ＢＡＳＥ"), (CASE, "frame"), (None, "stops")]
    assert describe_markers(create_log(*[("ADD MARKER", *row) for row in rows])) == [
        "Base",
        "“frame”",
        "“stops”",
    ]


def test_marker_needs_quote_when_slide_has_no_boxes():
    slides = create_deck_slides(("", ""), ("Recursion", "Base case"))
    first, second = describe_markers(create_log(("MARKER", BASE), ("MARKER", CASE, "case")), slides)
    assert "read the deck from its PDF" in first
    assert second == "“case”"


@pytest.mark.parametrize(
    ("deletion", "expected"),
    [
        ((BASE,), ["case", "stops"]),
        (("1,80,80,40,800,600",), ["case", "stops"]),
        ((None, "case"), ["Base", "stops"]),
        ((), ["Base", "case"]),
        (("0,80,40,20,400,300",), ["Base", "case", "stops"]),  # a marker that predates the log
    ],
)
def test_deletion_removes_matching_marker(deletion, expected):
    added = [("ADD MARKER", BASE), ("ADD MARKER", CASE, "case"), ("ADD MARKER", STOPS)]
    assert describe_markers(create_log(*added, ("DELETE MARKER", *deletion))) == expected


def test_deletion_ignores_other_students_and_pages():
    rows = [("ADD MARKER", BASE), ("DEL_MARKER", BASE), ("DEL_MARKER", BASE)]
    assert describe_markers(create_log(*rows, userid=["s1", "s2", "s1"], pageno=[2, 2, 1])) == [
        "Base"
    ]


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.booleans(), st.integers(1, 2)), min_size=1, max_size=12))
def test_marker_counts_match_logs_when_deletions_have_no_position_or_text(edits):
    rows = [
        ("ADD MARKER", None, "a") if is_addition else ("DELETE MARKER",) for is_addition, _ in edits
    ]
    table = create_log(*rows, pageno=[page for _, page in edits])
    expected_counts = lw.read_logs(table).marks().set_index("page")["markers"].to_dict()
    assert read_markers([table], SLIDES)["page"].value_counts().to_dict() == expected_counts


def test_duplicate_events_count_once():
    rows = [("ADD MARKER", None, word) for word in ("case", "case", "frame")]
    table = create_log(*rows, eventtime="2024-04-08 10:00:00")
    assert describe_markers(table) == describe_markers([table, table]) == ["“case”", "“frame”"]


def test_marker_has_reason_when_student_is_blank():
    table = create_log(
        ("ADD MARKER", BASE), ("ADD MARKER", CASE), ("OPEN",), userid=["s1", None, None]
    )
    assert describe_markers(table) == ["Base", "blank student"]


@pytest.mark.parametrize(
    "header",
    [
        "userid contents_id page_no operation_name operation_date",
        "actor_account_name contents_id page_no operation_name timestamp",
    ],
)
def test_read_markers_accepts_kyushu_and_leaf_headers(header, tmp_path):
    columns = [*header.split(), "contents_name", "marker_position", "marker_color", "marker_text"]
    row = ["007", "9f61", 2, "ADD_MARKER", "2024-04-08T10:00:00Z", "Deck.pdf", BASE, "red", ""]
    pd.DataFrame([row], columns=columns).to_csv(path := tmp_path / "log.csv", index=False)
    assert is_marker_log(path)
    [marker] = read_markers([path], SLIDES).dropna(axis=1).to_dict("records")
    location = {"section": "deck", "page": 2, "start": 24, "end": 28}
    assert marker == {"student": "007", "colour": "red", **location}


def test_unknown_material_needs_explicit_mapping():
    table = create_log(("ADD MARKER", BASE), contentsid="9f61")
    assert describe_markers(table) == ["no deck has this name; set materials to match it to one"]
    assert describe_markers(table, materials={"9f61": "deck"}) == ["Base"]
    with pytest.raises(lw.InputError, match="not a deck"):
        describe_markers(table, materials={"9f61": "week1"})


def test_sources_without_marker_columns_are_rejected(tmp_path):
    table = create_log(("ADD MARKER", BASE))
    assert is_marker_log(table)
    assert not any(map(is_marker_log, [table[HEADER], tmp_path / "absent.json", {"rows": []}]))
    assert describe_markers(create_log(("OPEN",))) == []
    with pytest.raises(lw.InputError, match="does not say what its markers cover"):
        describe_markers(table.drop(columns=HEADER[1:]))


def test_rectangle_anchors_to_words_of_pdf():
    slides = lw.demo_course("en").slides
    name, deck = "02-probability", slides.decks["02-probability"]
    page, phrase = deck.slides[5], "A coin has no memory"
    boxes = page.boxes[page.text.index(phrase) :][: len(phrase)] * ([1600, 900] * 2)
    (x, y), (right, bottom) = np.nanmin(boxes[:, :2], 0), np.nanmax(boxes[:, 2:], 0)
    position = f"{x:.0f},{y:.0f},{right - x:.0f},{bottom - y:.0f},1600,900"
    table = create_log(("MARKER", position), contentsid=name, pageno=6)
    [row] = read_markers([table], slides).itertuples()
    assert Section.of_deck(deck).text[row.start : row.end] == phrase


def test_real_log_retains_nine_of_thirteen_markers(real_data):
    markers = read_markers([real_data / "logs" / "icce2018" / "clickstream.csv"], SLIDES)
    assert len(markers) == 9
    assert markers["quote"].count() == 1  # the other with a text was deleted, by its position
