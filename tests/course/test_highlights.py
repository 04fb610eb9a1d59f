import json

import pandas as pd
import pytest

import lector_widgets as lw
from tests.course.course_fixtures import EVENTS, GRADES, SLIDES, write_tables

QUOTES = pd.DataFrame({"student": ["s1"], "section": ["week1"], "quote": ["stops the recursion"]})
QUIZ = pd.DataFrame({"userid": "s1", "section": ["week1", "week2"], "score": [3, 5]})
ITEM_RESPONSES = pd.DataFrame(
    {"userid": ["s1"], "section": "week1", "question": "q1", "correct": 1}
)
MARKER_EVENTS = EVENTS.assign(
    marker_text=EVENTS["operationname"].map({"ADD MARKER": "Every function"}),
    contentsid=EVENTS["contentsid"].replace("week1", "9f61"),
)


def list_quotes(course):
    highlights = course.highlights
    rows = highlights.table.itertuples()
    return [highlights.sections[row.section].text[row.start : row.end] for row in rows]


def test_read_course_distinguishes_highlights_quizzes_and_grades(tmp_path):
    selector = {"type": "TextQuoteSelector", "exact": "chain of nodes"}
    annotation = {
        "user": "s2",
        "uri": "https://example.org/2",
        "target": [{"selector": [selector]}],
    }
    (tmp_path / "export.json").write_text(json.dumps({"annotations": [annotation]}))
    (tmp_path / "settings.json").write_text("{}")
    write_tables(tmp_path, slides=SLIDES, a=QUOTES, b=QUIZ, c=GRADES, log=EVENTS)
    course = lw.read_course(tmp_path, materials={"https://example.org/2": "week2"})
    assert list_quotes(course) == ["stops the recursion", "chain of nodes"]
    assert course.quizzes["score"].tolist() == [3, 5]
    assert course.grades["score"].tolist() == [80, 40]
    assert "highlights: 2 highlights by 2 students ('a.csv', 'export.json')" in repr(course)
    assert "quizzes: 1 student on 2 sections ('b.csv')" in repr(course)
    assert "Highlights against quiz scores: ready" in repr(course)
    assert "Cannot be used" not in repr(course)
    assert list_quotes(lw.read_course(tmp_path, highlights="a.csv")) == ["stops the recursion"]


@pytest.mark.parametrize(
    "quiz", [QUIZ, ITEM_RESPONSES, ITEM_RESPONSES.rename(columns={"correct": "score"})]
)
def test_quiz_table_is_not_detected_as_grades(quiz, tmp_path):
    course = lw.read_course(write_tables(tmp_path, scores=quiz))
    assert (course.has_tables("quizzes"), course.has_tables("grades")) == (True, False)


def test_gradebook_with_sections_is_quiz_table_only_by_setting(tmp_path):
    write_tables(tmp_path, scores=GRADES.assign(section=["A", "B"]))
    configured_course = lw.read_course(tmp_path, quizzes="scores.csv")
    assert (configured_course.has_tables("quizzes"), configured_course.has_tables("grades")) == (
        True,
        False,
    )
    assert lw.read_course(tmp_path).grades["score"].tolist() == [80, 40]
    (tmp_path / "A.md").write_text("---\nmarp: true\n---\n# One\n\n---\n\n# Two\n")
    assert "no deck is named 'B'" in repr(lw.read_course(tmp_path))


def test_markers_are_used_when_there_is_no_highlight_file(tmp_path):
    write_tables(tmp_path, slides=SLIDES, log=MARKER_EVENTS)
    assert "could not be placed: no deck has this name" in repr(lw.read_course(tmp_path))
    course = lw.read_course(tmp_path, materials={"9f61": "week1.pdf"})
    assert list_quotes(course) == ["Every function"]
    assert "1 highlight by 1 student (markers in 'log.csv')" in repr(course)
    assert list_quotes(lw.read_course(write_tables(tmp_path, marks=QUOTES))) == [
        "stops the recursion"
    ]


def test_markers_follow_column_and_date_settings(tmp_path):
    dates = MARKER_EVENTS["eventtime"].str.replace("2024-04-08", "08/04/2024")
    write_tables(
        tmp_path,
        slides=SLIDES,
        log=MARKER_EVENTS.assign(eventtime=dates).rename(columns={"userid": "Login"}),
    )
    options = {"columns": {"student": "Login"}, "date_order": "dmy"}
    course = lw.read_course(tmp_path, logs="log.csv", materials={"9f61": "week1"}, **options)
    assert list_quotes(course) == ["Every function"]


def test_markers_follow_page_and_operation_settings(tmp_path):
    log = MARKER_EVENTS.assign(pageno=MARKER_EVENTS["pageno"] - 1).replace(
        {"ADD MARKER": "markieren"}
    )
    write_tables(tmp_path, slides=SLIDES, log=log)
    settings = {"first_page": 0, "operations": {"markieren": "ADD_MARKER"}}
    course = lw.read_course(tmp_path, materials={"9f61": "week1"}, **settings)
    assert list_quotes(course) == ["Every function"]


def test_quiz_sections_match_decks_by_logged_material_name(tmp_path):
    log = MARKER_EVENTS.assign(contents_name=EVENTS["contentsid"] + ".pdf")
    quiz = QUIZ.assign(section=["9f61", "Week2.pdf"])
    course = lw.read_course(write_tables(tmp_path, slides=SLIDES, log=log, quiz=quiz))
    assert course.quizzes["section"].tolist() == ["week1", "week2"]


def test_course_names_missing_highlight_inputs(tmp_path):
    log = EVENTS[:4].assign(marker_text=None)
    course = lw.read_course(write_tables(tmp_path / "a", slides=SLIDES, log=log))
    assert "Highlights against quiz scores: needs highlights, quizzes" in repr(course)
    assert "Cannot be used" not in repr(course)
    with pytest.raises(lw.InputError, match="holds no quizzes"):
        _ = course.quizzes
    course_without_decks = lw.read_course(write_tables(tmp_path / "b", marks=QUOTES))
    assert "feedback: needs decks" in repr(course_without_decks)
    with pytest.raises(lw.InputError, match="call read_highlights with text="):
        _ = course_without_decks.highlights
