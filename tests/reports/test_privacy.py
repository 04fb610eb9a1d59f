import shutil

import numpy as np
import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets.highlights.highlights import Highlights
from lector_widgets.students import pseudonyms
from lector_widgets.widgets.base import Widget
from lector_widgets.widgets.dashboard_tabs import SUPERVISION_NOTE, TOPIC_PREFIX
from tests.reports.report_fixtures import MEMO, SECRET, DecodedReport, load_course

pytestmark = pytest.mark.filterwarnings("ignore:Left out the scores")

TABS = {
    "SlideExplorer": "slides",
    "ReadingView": "reading",
    "LatentSpace": "students",
    "HighlightHeatmap": "highlights",
    "RiskView": "risk",
    "JumpMap": "jumps",
    "LearnerView": "learner",
}
WIDGET_NAMES = [*TABS, "KeyphraseReview", "Dashboard"]


@pytest.fixture(scope="module")
def widgets(course, tmp_path_factory):
    """Every widget, with selected students in each trait that accepts them."""
    selected_ids = course.logs.students[3:6]
    dashboard = course.explore(selection=selected_ids, student=selected_ids[0])
    tab_widgets = {name: dashboard.widget(tab) for name, tab in TABS.items()}
    for widget in tab_widgets.values():
        for trait, value in {
            "selected": selected_ids,
            "selection": selected_ids,
            "student": selected_ids[0],
        }.items():
            if widget.has_trait(trait):
                setattr(widget, trait, value)
    path = tmp_path_factory.mktemp("review") / f"{SECRET}.jsonl"
    review = lw.KeyphraseReview(course.topics, path, reviewer=SECRET)
    return tab_widgets | {"KeyphraseReview": review, "Dashboard": dashboard}


def patch_pseudonym_order(monkeypatch, step):
    generate_names = pseudonyms._generate_names
    monkeypatch.setattr(
        pseudonyms, "_generate_names", lambda size: sorted(generate_names(size))[::step]
    )


def test_privacy_tests_cover_every_public_widget():
    public = {name: getattr(lw, name) for name in lw.__all__}
    classes = {name: value for name, value in public.items() if isinstance(value, type)}
    assert {name for name, cls in classes.items() if issubclass(cls, Widget)} == set(WIDGET_NAMES)


@pytest.mark.parametrize("name", WIDGET_NAMES)
def test_report_contains_no_id_memo_or_path(name, widgets, course, tmp_path):
    before = widgets[name].get_state()
    report = DecodedReport(widgets[name].save_html(tmp_path / "report.html"))
    assert not any(map(report.contains, [SECRET, MEMO, str(course.folder.parent), lw.__path__[0]]))
    assert report.contains("Student 17") == (name != "KeyphraseReview")
    assert all(None not in report.get_responses(view).values() for view in report.index)
    assert widgets[name].get_state() == before


def test_report_contains_ids_but_no_memo_when_students_are_named(widgets, course, tmp_path):
    report = DecodedReport(
        widgets["ReadingView"].save_html(tmp_path / "r.html", name_students=True)
    )
    assert report.get_state()["_students"] == course.logs.students
    assert report.contains(SECRET)
    assert not report.contains(MEMO)
    with pytest.raises(lw.InputError, match="True or False"):
        widgets["ReadingView"].save_html(tmp_path / "r.html", name_students="no")


def test_pseudonyms_differ_between_instances():
    ids = [str(number) for number in range(50)]
    first_order, second_order = (
        pseudonyms.Pseudonyms(ids, name_students=False).sort_students(ids) for _ in range(2)
    )
    assert sorted(first_order) == sorted(second_order) == sorted(ids)
    assert len({tuple(first_order), tuple(second_order), tuple(sorted(ids))}) == 3


@pytest.mark.parametrize("name", ["explorer", "reading", "jumps", "table", "highlights"])
def test_report_is_independent_of_id_order(name, course, tmp_path, monkeypatch):
    """The same class with ids in opposite sort orders gives byte-identical reports."""
    students = course.logs.students

    def export_report(step):
        # Such short ids also occur in slides, titles and times, which must stay as they are.
        ids = dict(
            zip(students, [f"{number:02}" for number in range(len(students))][::step], strict=True)
        )
        logs, selected_ids = (
            course.logs.rename_students(ids),
            [ids[student] for student in students[:3]],
        )
        types = {ids[student]: "AB"[index % 3 > 0] for index, student in enumerate(students)}
        table = course.highlights.table
        table = table.assign(student=table["student"].map(ids))
        widget = {
            "explorer": lambda: lw.SlideExplorer(course.topics, logs, course.recommender),
            "reading": lambda: lw.ReadingView(logs, grades=course.grades.rename(index=ids)),
            "jumps": lambda: lw.JumpMap(logs, types=types),
            "table": lambda: lw.JumpMap(logs.jumps(), types=types),
            "highlights": lambda: lw.HighlightHeatmap(
                Highlights(course.highlights.sections, table, students=ids.values())
            ),
        }[name]()
        widget.selected = selected_ids
        with monkeypatch.context() as patch:
            patch_pseudonym_order(patch, step)
            return DecodedReport(widget.save_html(tmp_path / "report.html"))

    assert export_report(1).parts == export_report(-1).parts


def test_student_has_same_pseudonym_and_values_in_every_tab(widgets, course, tmp_path, monkeypatch):
    patch_pseudonym_order(monkeypatch, -1)
    report = DecodedReport(widgets["Dashboard"].save_html(tmp_path / "report.html"))
    all_pseudonyms = [
        f"Student {number:02}" for number in range(1, 61)
    ]  # one of the 60 read nothing
    first_id, pseudonym = course.logs.students[0], all_pseudonyms[-1]
    for tab in set(TABS.values()) - {"risk"}:
        exported_ids = report.get_state(tab)["_students"]
        assert exported_ids == [name for name in all_pseudonyms if name in exported_ids]
    assert report.get_state()["selection"] == all_pseudonyms[-6:-3]
    assert (
        report.get_state()["student"] == report.get_state("risk")["student"] == all_pseudonyms[-4]
    )

    scores = course.grades["score"].loc[course.logs.students].to_numpy()[::-1]
    assert report.get_state("reading")["_grades"]["labels"] == [f"{score:g}" for score in scores]
    assert (
        decode_floats(report.get_response("column", "score", view="students")["values"]) == scores
    ).all()
    space = widgets["LatentSpace"]
    points = decode_floats(
        report.get_response("layout", "latent", *space.axes, view="students")["points"]
    )
    assert (
        points[-3:] == decode_floats(space._handle_layout("latent", *space.axes)["points"])[:3]
    ).all()
    assert report.get_state("students")["selection"] == bytes(54) + b"\1\1\1" + bytes(3)
    topic = course.topics.keyphrases(80, by="course")["topic"].iloc[-1]
    exported_values = decode_floats(
        report.get_response("column", TOPIC_PREFIX + topic, view="students")["values"]
    )
    np.testing.assert_allclose(
        exported_values[::-1], course.preferences(n=[topic])[topic], rtol=1e-5
    )

    risks = {
        row["student"]: row["risk"] for row in report.get_state("risk")["_summary"]["students"]
    }
    assert risks[pseudonym] == course.risk.table["risk"][first_id]
    assert report.get_response("student", pseudonym, view="risk") == widgets[
        "RiskView"
    ]._handle_student(first_id)
    exported, live = (
        report.get_response("history", 59, view="learner"),
        widgets["LearnerView"]._handle_history(0),
    )
    assert exported["events"] == live["events"]
    np.testing.assert_allclose(
        decode_floats(exported["history"]), decode_floats(live["history"]), atol=0.001
    )

    assert report.get_response("open", "students")["notes"][0] == SUPERVISION_NOTE
    assert sum(part.startswith(b"RIFF") for part in report.parts) == len(course.slides)


def test_equal_risks_are_sorted_by_pseudonym(course, tmp_path, monkeypatch):
    table = course.risk.table.sort_index().assign(risk=0.5)
    monkeypatch.setattr(course.risk, "table", table)
    report = DecodedReport(lw.RiskView(course.risk).save_html(tmp_path / "report.html"))
    exported_ids = [row["student"] for row in report.get_state()["_summary"]["students"]]
    assert exported_ids == sorted(exported_ids)
    assert report.get_state()["student"] == "Student 01"


def test_exported_learner_view_defaults_to_first_pseudonym(course, tmp_path, monkeypatch):
    patch_pseudonym_order(monkeypatch, -1)
    view = lw.LearnerView(course.engagement)
    assert (
        DecodedReport(view.save_html(tmp_path / "report.html")).get_state()["student"]
        == "Student 01"
    )


def test_error_with_student_id_is_warned_but_not_exported(course, tmp_path):
    directory = shutil.copytree(course.folder, tmp_path / "course")
    for unused in (max(directory.glob("*.pdf")), directory / "highlights.csv"):
        unused.unlink()
    unknown_grades = pd.DataFrame({"userid": [f"{SECRET}-1", f"{SECRET}-2"], "grade": ["A", "F"]})
    unknown_grades.to_csv(directory / "grades.csv", index=False)
    with pytest.warns(lw.InputWarning) as records:
        report = DecodedReport(load_course(directory).explore().save_html(tmp_path / "report.html"))
    messages = [str(record.message) for record in records]
    assert any("Risk tab is left out" in message and SECRET in message for message in messages)
    assert not any(map(report.contains, [SECRET, str(tmp_path)]))
    missing = {tab["name"]: tab["missing"] for tab in report.get_state()["_tabs"]}
    assert (missing["slides"], missing["jumps"]) == (None, None)
    assert "could not be made" in missing["risk"]
    assert "had no data" in missing["highlights"]


def decode_floats(data):
    return np.frombuffer(data, np.float32)
