"""Highlights from xAPI, Caliper, Open edX and Perusall."""

import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets.highlights.formats.event_streams import has_highlights
from tests.reading.json_fixtures import (
    create_activity,
    create_bookroll_statement,
    create_caliper_event,
    create_edx_record,
    create_statement,
    format_time,
    write_lines,
)

TEXT = "The mean is sensitive to outliers. The median is not."
TEXTS = {"Averages": TEXT, "Other": "Nothing of interest."}


def list_quotes(highlights):
    rows = highlights.table[["student", "section", "start", "end"]].to_numpy()
    return [(student, highlights.sections[name].text[a:b]) for student, name, a, b in rows]


def test_caliper_highlights_match_a_text_by_title(tmp_path):
    document = {"id": "urn:text:81", "type": "Document", "name": "Averages"}

    def create_highlight(student, annotation, **fields):
        return create_caliper_event(
            0, "AnnotationEvent", "Highlighted", document, student, generated=annotation, **fields
        )

    events = [
        create_highlight("s1", {"selectionText": "median", "selection": {"start": 1, "end": 7}}),
        create_highlight("s2", {"selection": {"start": 4, "end": 8}}),
        create_highlight("s3", "urn:annotation"),
        create_highlight("t1", {"selectionText": "mean"}, membership={"roles": ["Instructor"]}),
        create_caliper_event(5, "ViewEvent", "Viewed", document, "s4"),
        '{"id": "urn:uuid:cut',
    ]
    path = write_lines(tmp_path / "events.jsonl", events)
    with pytest.warns(lw.InputWarning, match="neither a quote nor offsets"):
        highlights = lw.read_highlights(path, TEXTS)
    assert list_quotes(highlights) == [("s1", "median"), ("s2", "mean")]
    assert list(highlights.students) == ["s1", "s2", "s3", "s4"]
    assert list(highlights.unanchored["place"]) == [f"{path}, line 3"]
    assert highlights.skipped == {"the actor has only staff roles": 1, "invalid JSON": 1}
    assert has_highlights(path)
    assert not has_highlights(write_lines(tmp_path / "views.jsonl", events[2:3] + events[4:]))


def test_voided_xapi_highlight_is_skipped(tmp_path):
    def create_highlight(quote):
        extensions = {"http://www.risc-inc.com/annotator/extensions/highlightedString": quote}
        target = create_activity("urn:highlight", "highlight", extensions=extensions)
        parent = create_activity("https://x.example/averages.pdf", "document")
        return create_statement(0, "annotated", target, parents=[parent], id=quote)

    voiding = create_statement(5, "voided", {"objectType": "StatementRef", "id": "mean"})
    statements = [create_highlight("mean"), create_highlight("outliers"), voiding]
    highlights = lw.read_highlights(write_lines(tmp_path / "log.json", statements), TEXTS)
    assert list_quotes(highlights) == [("s1", "outliers")]
    assert highlights.skipped == {"a voided statement": 1}


def test_bookroll_statements_give_the_highlights_of_the_csv(tmp_path):
    (tmp_path / "b1.md").write_text(f"# Averages\n\n{TEXT}\n")
    edits = [("ADD MARKER", "mean"), ("ADD MARKER", "median"), ("DELETE MARKER", "mean")]
    cells = [
        {"operation_name": operation, "contents_id": "b1", "page_no": 1, "marker_text": quote}
        for operation, quote in edits
    ]
    times = [format_time(second) for second in range(3)]
    statements = [
        create_bookroll_statement("s1", t, **c) for t, c in zip(times, cells, strict=True)
    ]
    path, slides = (
        write_lines(tmp_path / "log.jsonl", statements),
        lw.read_slides(tmp_path / "b1.md"),
    )
    highlights = lw.read_highlights(path, slides)
    expected = lw.read_highlights(pd.DataFrame(cells).assign(student="s1", time=times), slides)
    pd.testing.assert_frame_equal(highlights.table, expected.table)
    assert list_quotes(highlights) == [("s1", "median")]
    assert has_highlights(path)


def test_open_edx_note_is_deleted_by_a_later_file(tmp_path):
    def create_note(second, action, quote):
        note = {"note_id": quote, "highlighted_content": quote, "component_usage_id": "a@block@h1"}
        return create_edx_record(second, f"edx.course.student_notes.{action}", note)

    notes = [create_note(0, "added", "mean"), create_note(1, "added", "median")]
    first = write_lines(tmp_path / "1.log", notes)
    second = write_lines(tmp_path / "2.log", [create_note(9, "deleted", "mean")])
    highlights = lw.read_highlights([first, second], TEXTS, materials={"h1": "Averages"})
    assert list_quotes(highlights) == [("s1", "median")]
    assert highlights.skipped == {"deleted highlight": 1}


def write_perusall_export(directory):
    (directory / "annotations.csv").write_text(
        "Comment ID,In response to comment ID,Student ID,Highlighted text,Comment text,Type,"
        "Created,Document,Page number,Range\n"
        'c1,,s1,sensitive to outliers,Why?,question,4/8/2024 10:00,Averages,212,"{""start"":3}"\n'
        "c2,c1,s2,,Because,comment,4/8/2024 10:05,Averages,212,\n"
        "c3,,s3,median,Good,comment,4/8/2024 10:09,Averages,xii,\n"
    )
    return directory / "annotations.csv"


def test_perusall_replies_are_skipped_and_pages_are_labels(tmp_path):
    highlights = lw.read_highlights(write_perusall_export(tmp_path), TEXTS)
    assert list_quotes(highlights) == [("s1", "sensitive to outliers"), ("s3", "median")]
    assert highlights.skipped == {"reply": 1}


def test_course_reads_perusall_as_highlights_only(tmp_path):
    (tmp_path / "Averages.md").write_text(f"# Averages\n\n{TEXT}\n\n---\n\n# Modes\n\nThe peak.\n")
    path, course = write_perusall_export(tmp_path), lw.read_course(tmp_path)
    assert course.contents.tables["highlights"] == [path]
    assert not course.contents.tables["events"]
    assert len(course.highlights.table) == 2


def test_caliper_sample_is_anchored(real_data):
    quote = "ISO 8601 formatted date and time expressed with millisecond precision."
    path = real_data / "lms/caliper/caliperEventAnnotationHighlighted.json"
    assert list_quotes(lw.read_highlights(path, {"guide": f"An {quote}"})) == [("554433", quote)]


def test_course_reads_a_stream_as_log_and_highlights(tmp_path):
    (tmp_path / "Averages.md").write_text(f"# Averages\n\n{TEXT}\n\n---\n\n# Modes\n\nThe peak.\n")
    document = {"id": "urn:text:81", "type": "Document", "name": "Averages"}
    annotation = {"selectionText": "median"}
    events = [
        create_caliper_event(0, "ViewEvent", "Viewed", document),
        create_caliper_event(9, "AnnotationEvent", "Highlighted", document, generated=annotation),
    ]
    write_lines(tmp_path / "events.jsonl", events)
    course = lw.read_course(tmp_path)
    assert list(course.logs.events["operation"]) == ["OPEN", "ADD_MARKER"]
    assert list_quotes(course.highlights) == [("s1", "median")]
