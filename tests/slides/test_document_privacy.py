"""A document that lists students stays out of a report, however its pages divide the list."""

import warnings

import pandas as pd
import pytest

import lector_widgets as lw
from tests.reports.report_fixtures import DecodedReport
from tests.slides.document_builder import write_document

IDS = {
    "distinctive": [f"k{4400 + 7 * n}" for n in range(40)],
    "small numbers": [str(n) for n in range(1, 41)],
    "short": [f"s{n:02}" for n in range(1, 41)],
    "logins": [first + last for first in ("jo", "al", "mo", "ed", "li") for last in "bcdfgkmp"],
}
REMARK = "The zymurgy essay was clear, and the method needs more detail. " * 4
LAYOUTS = {
    "rows": lambda ids: [("Grades", [f"{student} | pass" for student in ids])],
    "long rows": lambda ids: [("Grades", [f"{student} | pass | {REMARK}" for student in ids])],
    "sections": lambda ids: [("Grades", []), *((student, [REMARK]) for student in ids)],
}


def save_report(directory, ids):
    sections = [("Osmosis", ["Osmosis moves water."]), ("Mitosis", ["Mitosis divides a cell."])]
    write_document(directory / "book.docx", sections)
    events = pd.DataFrame(
        {"userid": ids, "contentsid": "book", "operationname": "OPEN", "pageno": 1}
    )
    logs = lw.read_logs(events.assign(eventtime="2025-04-08 10:00:07"))
    topics = lw.extract_topics(lw.read_slides(directory), "structure")
    with warnings.catch_warnings(action="ignore"):
        lw.SlideExplorer(topics, logs).save_html(directory / "report.html")
    return DecodedReport(directory / "report.html")


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("kind", "suffix"), list(zip(IDS, [".docx", ".html", ".epub", ".qmd"], strict=True))
)
def test_report_omits_a_document_that_lists_students(tmp_path, kind, suffix, layout):
    write_document(tmp_path / f"term{suffix}", LAYOUTS[layout](IDS[kind]))
    report = save_report(tmp_path, IDS[kind])
    assert report.contains("Mitosis")
    assert not report.contains("Grades")
    assert list(lw.read_slides(tmp_path).decks) == ["book", "term"]


@pytest.mark.parametrize("kind", IDS)
def test_report_keeps_a_document_with_numbered_exercises(tmp_path, kind):
    exercises = [f"Exercise {number}. {REMARK}" for number in range(1, 41)]
    write_document(tmp_path / "term.html", [("Practice for students", exercises)])
    assert save_report(tmp_path, IDS[kind]).contains("Practice for students")
