"""Names and IP addresses from a learning platform's export, in everything that can be saved."""

import pytest

import lector_widgets as lw
from lector_widgets.students.identifiers import IdentifierIndex
from tests.course.platform_course import (
    FILES,
    FIRST_NAMES,
    IDS,
    IP_ADDRESS,
    LAST_NAMES,
    NAMES,
    TEACHER,
    write_moodle_course,
)
from tests.reports.test_leaks import find_texts, save_report, write_deck

pytestmark = pytest.mark.filterwarnings("ignore::lector_widgets.InputWarning")

# Short first names can occur by chance in base64.
SECRETS = [*LAST_NAMES, *NAMES, TEACHER, "Oyelaran", IP_ADDRESS, "example.edu"]
PERSONAL_FILES = [
    f"File: Feedback for {LAST_NAMES[1]}, {FIRST_NAMES[0]}",
    f"File: {TEACHER}'s notes",
]


@pytest.fixture(scope="module", params=[True, False], ids=["with ids", "names as ids"])
def course(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("names")
    write_moodle_course(directory, has_ids=request.param, files=[*FILES, *PERSONAL_FILES])
    write_deck(directory / "prizes.pdf", ("Prizes", f"Zymurgy award: {NAMES[7]}"))
    return lw.read_course(directory)


def list_secrets(text):
    return [secret for secret in SECRETS if secret.lower() in text.lower()]


def test_dashboard_report_and_previews_hold_no_name(course):
    dashboard = course.explore(student=course.logs.students[5])
    report, _ = save_report(dashboard, course.folder)
    assert report.index.keys() >= {"slides", "reading", "students", "risk", "learner"}
    assert find_texts(report, *SECRETS, "Zymurgy") == []
    assert report.contains("Feedback for [hidden")
    for name in ("reading", "risk"):
        assert list_secrets(str(dashboard.widget(name)._repr_mimebundle_())) == []


def test_standalone_views_report_no_name(course):
    assessment = lw.assess_risk(course.logs, None, course.grades, at_risk=40)
    for view in lw.ReadingView(course.logs), lw.RiskView(assessment):
        report, _ = save_report(view, course.folder)
        assert find_texts(report, *SECRETS) == []


def test_reprs_hold_no_name(course):
    for result in course, course.logs, course.raw_logs.quality:
        assert list_secrets(repr(result) + result._repr_html_()) == []


def test_charts_hold_no_name(course):
    for result in course.logs, course.risk:
        assert list_secrets(str(lw.chart(result)._repr_mimebundle_())) == []


def test_named_report_has_names_and_no_ip_address(tmp_path):
    view = lw.read_course(write_moodle_course(tmp_path)).reading_view()
    report, _ = save_report(view, tmp_path, name_students=True)
    assert report.get_state()["_student_names"][IDS[0]] == NAMES[0]
    assert not report.contains(IP_ADDRESS)


def test_id_that_is_a_name_is_found_in_any_order():
    index = IdentifierIndex(["Aoife Quilligan"])
    assert [match[:2] for match in index.find_distinctive("by Quilligan, Aoife")] == [(3, 19)]
