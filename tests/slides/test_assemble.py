"""Titles and boilerplate, in decks with positions and in tables without."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lector_widgets.slides import read_slides
from tests.slides.pdf_builder import create_lines, create_text, create_title, write_pdf

TOPICS = ["Stacks", "Queues", "Heaps", "Tries", "Graphs", "Hashes"]
BODIES = [f"{topic} hold items" for topic in TOPICS]


@pytest.fixture
def read_titles_and_bodies(tmp_path):
    def read_pdf(*pages):
        table = read_slides(write_pdf(tmp_path / "deck.pdf", *pages)).table
        return list(zip(table.title, table.body, strict=True))

    return read_pdf


def create_table(titles, bodies):
    pages = range(1, len(bodies) + 1)
    return pd.DataFrame({"material": "deck", "page": pages, "title": titles, "body": bodies})


def test_title_is_found_when_written_after_the_body(read_titles_and_bodies):
    assert read_titles_and_bodies([create_text("Last in, first out"), create_title("Stacks")]) == [
        ("Stacks", "Last in, first out")
    ]


def test_two_line_title_is_joined(read_titles_and_bodies):
    heading = create_lines("Sorting", "Large Files", y=540, size=36, pitch=42)
    assert read_titles_and_bodies([heading, create_text("Merge runs")]) == [
        ("Sorting Large Files", "Merge runs")
    ]


def test_title_slide_uses_the_largest_text(read_titles_and_bodies):
    page = [
        create_text("Spring term", y=560, size=16),
        create_text("Algorithms", 200, 320, 54),
        create_text("A. Lee", y=200),
    ]
    assert read_titles_and_bodies(page) == [("Algorithms", "Spring term\nA. Lee")]


def test_title_is_empty_when_all_text_has_one_size(read_titles_and_bodies):
    page = [create_text("Left", y=520), create_text("Right", 500, 520), create_text("Below")]
    assert read_titles_and_bodies(page) == [("", "Left\nRight\nBelow")]


def test_large_label_below_the_heading_is_not_the_title(read_titles_and_bodies):
    pages = [
        [create_title(topic), create_text(body_text)]
        for topic, body_text in zip(TOPICS, BODIES, strict=True)
    ]
    pages[2].append(create_text("Wow", 300, 200, 90))
    assert [heading for heading, _ in read_titles_and_bodies(*pages)] == TOPICS


def test_body_sized_titles_are_found_by_position(read_titles_and_bodies):
    pages = [
        [create_text(t, y=565), create_text(body_text)]
        for t, body_text in zip(TOPICS, BODIES, strict=True)
    ]
    assert read_titles_and_bodies(*pages) == list(zip(TOPICS, BODIES, strict=True))


def test_footers_are_dropped_and_repeated_title_is_kept(read_titles_and_bodies):
    pages = [
        [
            create_title("Containers"),
            create_text(body_text),
            create_text("Basics" if number < 4 else "Extras", y=588, size=9),
            create_text("A. Lee, Example College", y=15, size=10),
            create_text(f"{number} / 6", 740, 15, 10),
        ]
        for number, body_text in enumerate(BODIES, start=1)
    ]
    pages[1].append(create_text("Source: a textbook", 300, 40, 10))
    bodies = [BODIES[0], f"{BODIES[1]}\nSource: a textbook", *BODIES[2:]]
    assert read_titles_and_bodies(*pages) == [("Containers", body) for body in bodies]


def test_overlays_keep_repeated_text(read_titles_and_bodies):
    steps = [
        create_text("A note at the foot", y=30),
        *(create_text(t, y=400 - 60 * i) for i, t in enumerate(TOPICS)),
    ]
    slides = read_titles_and_bodies(
        *([create_title("Containers"), *steps[:step_count]] for step_count in range(2, 8))
    )
    assert [body.split("\n") for _, body in slides] == [
        ["A note at the foot", *TOPICS[:step_count]] for step_count in range(1, 7)
    ]


def test_table_footers_page_numbers_and_wingdings_are_dropped():
    bodies = [
        f"n {body_text}\nl More on {body_text}\nCS 101, Example College\n{page}"
        for page, body_text in enumerate(BODIES, 1)
    ]
    bodies[0] = "n = 0\n" + bodies[0]
    expected = [f"{body_text}\nMore on {body_text}" for body_text in BODIES]
    assert read_slides(create_table(TOPICS, bodies)).table.body.tolist() == [
        f"n = 0\n{expected[0]}",
        *expected[1:],
    ]


@pytest.mark.parametrize(
    "bodies",
    [
        [f"Step {n}\n{body_text}" for n, body_text in enumerate(BODIES, 1)],
        [f"The content of slide {n}" for n in range(6)],
        [f"{body_text}\n42" for body_text in BODIES],
        [
            f"{body_text}\nroot" if n % 3 else f"{body_text}\nL\nroot\nR\nS"
            for n, body_text in enumerate(BODIES)
        ],
        ["n is the size", *BODIES[1:]],
    ],
)
def test_table_content_is_kept_when_it_resembles_boilerplate(bodies):
    assert read_slides(create_table(TOPICS, bodies)).table.body.tolist() == bodies


def test_table_titles_are_not_inferred():
    assert set(read_slides(create_table("", BODIES)).table.title) == {""}


LINES = st.sampled_from(
    [*TOPICS, "1", "2", "3", "4", "n Item", "l", "• ﬁle", "A long footer, page 3", "目 次"]
)


@pytest.mark.filterwarnings("ignore::lector_widgets.errors.InputWarning")
@given(
    st.lists(st.tuples(LINES | st.just(""), st.lists(LINES, max_size=5)), min_size=1, max_size=9)
)
def test_slide_table_round_trips(pages):
    slides = read_slides(
        create_table([t for t, _ in pages], ["\n".join(body) for _, body in pages])
    )
    pd.testing.assert_frame_equal(read_slides(slides.table).table, slides.table)
    for slide in slides.decks["deck"].slides:
        assert len(slide.text) == len(slide.boxes) == len(slide.styles)


def test_diagram_label_is_not_the_title(read_titles_and_bodies):
    pages = [[create_text(topic, 50 + 90 * i, 530 - 20 * i, 48)] for i, topic in enumerate(TOPICS)]
    parts = [create_text(f"Part {letter}", y=420 - 60 * i) for i, letter in enumerate("ABCDEF")]
    diagram = [create_text("Main board", 550, 520, 24), *parts]
    formula = [create_text("x = 0.6", 300, 500, 30), create_text("A variable holds a value", y=200)]
    assert [heading for heading, _ in read_titles_and_bodies(*pages, diagram, formula)] == [
        *TOPICS,
        "",
        "",
    ]
