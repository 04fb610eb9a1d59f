"""Ids and names that reach a report through decks, log values, titles or new fields."""

import shutil
import warnings

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw, ImageFont
from reportlab.lib.utils import ImageReader

import lector_widgets as lw
from lector_widgets.cli import main
from lector_widgets.highlights.highlights import Highlights
from lector_widgets.highlights.sections import Section
from lector_widgets.slides import libreoffice
from lector_widgets.slides.ocr import engine
from lector_widgets.widgets.dashboard_tabs import REVIEW_NOTE
from lector_widgets.widgets.html_export import verification
from lector_widgets.widgets.html_export.course_identifiers import CourseIdentifiers
from tests.reports.report_fixtures import DecodedReport
from tests.slides import powerpoint_builder
from tests.slides.pdf_builder import create_lines, create_text, create_title, write_pdf

IDS = [f"k{number}" for number in range(4400, 4412)]
SHORT_IDS = [str(number) for number in range(1, 13)]


def create_events(ids, materials=("week1",)):
    start = pd.Timestamp("2025-04-08 10:00")
    rows = [
        (student, material, operation, page, start + pd.Timedelta(days=day, seconds=seconds), "pc")
        for index, student in enumerate(ids)
        for day, material in enumerate(materials)
        for operation, page, seconds in [("OPEN", 1, 0), ("NEXT", 1, 30), ("CLOSE", 2, 90 + index)]
    ]
    columns = ["student", "material", "operation", "page", "time", "device"]
    return pd.DataFrame(rows, columns=columns)


def write_deck(path, *pages):
    return write_pdf(
        path, *([create_title(page[0]), create_lines(*page[1:], y=480)] for page in pages)
    )


def write_course(directory, ids=IDS, materials=("week1",)):
    pages = [("Membranes", "Lipids form a bilayer, see page 12"), ("Mitosis", "Bayes and Mark")]
    write_deck(directory / "week1.pdf", *pages)
    create_events(ids, materials).to_csv(directory / "log.csv", index=False)
    (directory / "lector.toml").write_text('format = 1\nmethod = "structure"\n')
    return directory


def write_grade_sheet(directory, ids=IDS):
    rows = [f"{student} {50 + index}" for index, student in enumerate(ids)]
    write_deck(directory / "tallysheet.pdf", ("Grades", *rows), ("Zymurgy", "Zymurgy is a retake"))


def save_report(widget, directory, **options):
    """Return the decoded report, and the text of the warnings."""
    with warnings.catch_warnings(record=True) as records:
        warnings.simplefilter("always")
        path = widget.save_html(directory.parent / f"{directory.name}.html", **options)
    return DecodedReport(path), "\n".join(str(warning.message) for warning in records)


def find_texts(report, *texts):
    content = b"\n".join([report.html.encode(), *report.parts]).lower()
    return [text for text in texts if text.lower().encode() in content]


def count_images(report):
    return sum(part.startswith(b"RIFF") for part in report.parts)


@pytest.mark.parametrize("ids", [IDS, SHORT_IDS])
def test_dashboard_omits_grade_sheet_and_submission(tmp_path, ids):
    write_course(tmp_path, ids, ["week1", "tallysheet"])
    write_grade_sheet(tmp_path, ids)
    write_deck(tmp_path / "submissions" / "Quill_Ada.pdf", ("Essay", "On xylem"))
    roster = pd.DataFrame({"student": ids, "name": ["Ada Quill", "Mark Bayes", *[""] * 10]})
    roster.to_csv(tmp_path / "roster.csv", index=False)
    dashboard = lw.read_course(tmp_path).explore(material="tallysheet", page=2, topic="zymurgy")
    dashboard.widget("reading").order = "reach"

    report, messages = save_report(dashboard, tmp_path)
    assert find_texts(report, *IDS, "tallysheet", "zymurgy", "quill", "xylem") == []
    assert "tallysheet.pdf" in messages
    assert "Quill_Ada.pdf" in messages
    assert {"slides", "reading", "jumps", "learner"} <= set(report.index)
    assert count_images(report) == 2
    assert report.get_state("slides")["_decks"][0]["titles"] == ["Membranes", "Mitosis"]
    assert report.get_state("reading")["order"] == "reach"
    assert (dashboard.material, len(dashboard.course.slides.decks)) == ("tallysheet", 3)

    tab_report, _ = save_report(dashboard.widget("slides"), tmp_path)
    assert find_texts(tab_report, "quill", "zymurgy", "mitosis") == ["mitosis"]
    named_report, _ = save_report(dashboard.widget("slides"), tmp_path, name_students=True)
    assert count_images(named_report) == 5


@pytest.mark.parametrize("view", ["explorer", "reading", "jumps", "table", "learner", "highlights"])
def test_single_widget_omits_grade_sheet(tmp_path, view):
    write_grade_sheet(write_course(tmp_path))
    slides = lw.read_slides(tmp_path)
    topics = lw.extract_topics(slides, "structure")
    logs = lw.read_logs(create_events(IDS, ["week1", "tallysheet"]))
    jumps = pd.DataFrame({"student": IDS, "material": ["week1", "tallysheet"] * 6})
    quotes = pd.DataFrame({"student": IDS, "section": jumps["material"]})
    widget = {
        "explorer": lambda: lw.SlideExplorer(topics, logs, material="tallysheet", topic="zymurgy"),
        "reading": lambda: lw.ReadingView(logs, slides, material="tallysheet"),
        "jumps": lambda: lw.JumpMap(logs, slides, material="tallysheet"),
        "table": lambda: lw.JumpMap(jumps.assign(start=2, end=1), slides),
        "learner": lambda: lw.LearnerView(lw.engagement(logs, topics)),
        "highlights": lambda: lw.HighlightHeatmap(
            lw.read_highlights(quotes.assign(quote=["bilayer", "retake"] * 6), slides)
        ),
    }[view]()
    report, messages = save_report(widget, tmp_path)
    assert find_texts(report, *IDS, "tallysheet", "zymurgy") == []
    assert count_images(report) == 2
    assert "tallysheet.pdf (its text has 'k4400')" in messages
    assert None not in report.get_responses().values()


def test_risk_view_omits_plans_and_topics_of_withheld_deck(course, tmp_path):
    withheld, retained = course.slides.decks
    author = next(slide.title for slide in course.slides.decks[withheld].slides if slide.title)
    student = course.logs.students[0]
    logs = course.logs.rename_students({student: author})  # the deck now quotes a known id
    assessment = lw.assess_risk(logs, course.topics, course.grades.rename({student: author}))
    view = lw.RiskView(assessment)
    report, _ = save_report(view, tmp_path)
    responses = [response for response in report.get_responses().values() if "plan" in response]
    assert {row["material"] for response in responses for row in response["plan"]} == {retained}
    topics = {
        row["feature"]
        for response in responses
        for row in response["parts"]
        if row["kind"] == "topic"
    }
    assert topics <= set(course.topics.candidates(retained))
    totals = [
        response["remainder"]["contribution"]
        + sum(row["contribution"] for row in response["parts"])
        for response in responses
    ]
    expected = [
        assessment.explain(student)["contribution"].sum() for student in view.get_student_ids()
    ]
    assert sorted(totals) == pytest.approx(sorted(expected))
    assert find_texts(report, withheld) == []


@pytest.mark.parametrize("ids", [IDS, [str(number) for number in range(61, 73)]])
def test_ids_in_log_values_are_replaced(tmp_path, ids):
    events = create_events(ids)
    events["device"] = events["student"] + "-iPad"
    events.loc[0, "operation"] = f"SHARE_{ids[0]}"
    submission_events = create_events(ids[1:2], [f"report_{ids[1]}"]).assign(
        name=f"Draft of {ids[1]}"
    )
    submission_events["time"] += pd.Timedelta(days=1)
    pd.concat([events, submission_events]).to_csv(tmp_path / "log.csv", index=False)
    report, _ = save_report(lw.read_course(tmp_path).explore(), tmp_path, title=f"For {IDS[0]}")
    leaks = [f"{ids[3]}-ipad", f"share_{ids[0]}", f"report_{ids[1]}", f"of {ids[1]}"]
    assert find_texts(report, *leaks, *(ids if ids is IDS else [])) == []

    [(material, name)] = [
        row for row in report.get_state("reading")["_materials"] if row[0] != "week1"
    ]
    assert material.startswith("report_[hidden ")
    assert name.startswith("Draft of [hidden ")
    assert report.get_response("pages", material, view="reading")["pages"]
    devices = [name for name, _ in report.get_state("students")["_columns"] if "IPAD" in name]
    assert len(set(devices)) == len(ids)
    assert devices == sorted(devices)  # and so not in the order of the ids
    cards = report.get_response("extreme_features", view="students")
    features = np.frombuffer(cards["features"], "<u4").reshape(len(ids), -1)
    values = np.frombuffer(cards["values"], "<f4").reshape(len(ids), -1)
    for row, (feature, value) in enumerate(zip(features[:, 0], values[:, 0], strict=True)):
        column = report.get_response("column", cards["names"][feature], view="students")
        assert np.frombuffer(column["values"], "<f4")[row] == value


def test_short_ids_change_no_material_page_or_title(tmp_path):
    ids, materials = [*SHORT_IDS, "2024"], ["week1", "12", "unit 3"]
    course = lw.read_course(write_course(tmp_path, ids, materials))
    report, messages = save_report(course.explore(), tmp_path, title="Biology 2024")
    assert "identify students" not in messages
    assert {material for material, _ in report.get_state("reading")["_materials"]} == set(materials)
    assert count_images(report) == 2
    assert "<h1>Biology 2024</h1>" in report.html


def test_command_redacts_default_title(tmp_path, capsys):
    directory = write_course(tmp_path / f"tutoring {IDS[0].upper()}")
    write_grade_sheet(directory)
    assert main(["report", str(directory), "-o", str(tmp_path / "out.html")]) == 0
    report = DecodedReport(tmp_path / "out.html")
    assert find_texts(report, *IDS) == []
    assert "<h1>tutoring [hidden " in report.html
    assert "tallysheet.pdf" in capsys.readouterr().err


def test_identifiers_come_from_every_table(tmp_path):
    write_course(tmp_path)
    tables = {
        "grades.csv": 'Student,ID,SIS Login ID,Final Score\n"Vane, Odo",90417,ovane,80\n',
        "contacts.csv": "Class of 2025\nFirst name;Surname;E-mail;Role\n"
        "Ines;Roth;ir@uni.example;Student\nPaul;Ruiz;pr@uni.example;Teacher\n",
        "名簿.csv": "学籍番号,氏名\nZ9001,山田 太郎\n",
        "countries.csv": "id,name\n1,New Zealand\n2,Costa Rica\n3,Sri Lanka\n",
    }
    for name, content in tables.items():
        (tmp_path / name).write_text(content, encoding="utf-8")
    identifiers = CourseIdentifiers(lw.read_course(tmp_path, exclude_students=[IDS[0], "tutor77"]))
    assert identifiers.ids == {*IDS, "90417", "ovane", "ir@uni.example", "Z9001", "tutor77"}
    assert identifiers.names == {"Vane, Odo", "Ines Roth", "山田 太郎"}


def save_reading_view(directory):
    view = lw.ReadingView(lw.read_logs(create_events(IDS)), lw.read_slides(directory, ocr=False))
    return save_report(view, directory)


def test_id_in_footer_is_found(tmp_path, monkeypatch):
    monkeypatch.setattr(libreoffice, "find_executable", lambda: None)
    footer = create_text(f"Handed in by {IDS[2]}", y=15, size=10)
    write_pdf(
        tmp_path / "a.pdf", *([create_title(word), footer] for word in ("Xylem", "Sap", "Bark"))
    )
    deck = powerpoint_builder.create_presentation()
    slide = powerpoint_builder.add_slide(deck)
    powerpoint_builder.add_text(slide, "Phloem")
    deck.slide_master.shapes._spTree.append(powerpoint_builder.add_text(slide, IDS[3])._element)
    deck.save(tmp_path / "b.pptx")
    assert "k44" not in lw.read_slides(tmp_path).table.to_csv()
    report, messages = save_reading_view(tmp_path)
    assert find_texts(report, "xylem", "phloem") == []
    assert "a.pdf (its text has 'k4402'); b.pptx (its text has 'k4403')" in messages


def write_scan(directory, words):
    image = Image.new("RGB", (800, 600), "white")
    ImageDraw.Draw(image).text((60, 200), words, "black", ImageFont.load_default(60))
    scan = [lambda canvas: canvas.drawImage(ImageReader(image), 0, 0, 800, 600)]
    write_pdf(
        directory / "week1.pdf",
        [create_title("Membranes")],
        scan,
        [],
        [*scan, create_title("Grades")],
    )


def test_image_only_page_is_omitted_without_ocr(tmp_path, monkeypatch):
    monkeypatch.setattr(engine, "get_installed_version", lambda: None)
    write_scan(tmp_path, IDS[0])
    report, messages = save_reading_view(tmp_path)
    types = [report.get_response("thumbnail", "week1", page)["mime"] for page in (1, 2, 3, 4)]
    assert types == ["image/webp", "image/svg+xml"] * 2
    assert "week1 (pages 2, 4)" in messages


@pytest.mark.parametrize(("words", "expected_count"), [("k4400 71", 0), ("Cell wall", 4)])
def test_image_only_page_is_read_by_ocr(tmp_path, words, expected_count):
    pytest.importorskip("rapidocr")
    write_scan(tmp_path, words)
    assert count_images(save_reading_view(tmp_path)[0]) == expected_count


def test_highlighted_text_with_id_is_omitted(tmp_path):
    texts = {"intro": "Cells divide", "thanks": f"Thanks to {IDS[0]}", f"by {IDS[1]}": "Sap rises"}
    table = pd.DataFrame({"student": IDS, "section": [*texts] * 4, "start": 0, "end": 3})
    highlights = Highlights({name: Section(name, body) for name, body in texts.items()}, table)
    report, _ = save_report(lw.HighlightHeatmap(highlights, section="thanks"), tmp_path)
    assert report.get_state()["_sections"] == ["intro"]
    assert find_texts(report, *IDS, "thanks to") == []


@pytest.mark.parametrize(
    ("ids", "field"),
    [
        (IDS, {"blob": f"by {IDS[0]}".encode()}),
        (IDS, {"drawing": b"<svg><text>k44<tspan>00</tspan></text></svg>"}),
        (SHORT_IDS, {"rows": [{"student": "12"}]}),
        (SHORT_IDS, {"_inactive": SHORT_IDS}),
    ],
)
def test_save_html_raises_when_unknown_field_has_id(tmp_path, monkeypatch, ids, field):
    export_state = lw.ReadingView.export_state

    def add_field(widget, privacy):
        export = export_state(widget, privacy)
        return export._replace(traits=export.traits | field)

    monkeypatch.setattr(lw.ReadingView, "export_state", add_field)
    with pytest.raises(lw.InputError, match="so it was not written"):
        lw.ReadingView(lw.read_logs(create_events(ids))).save_html(tmp_path / "report.html")
    assert list(tmp_path.iterdir()) == []


def test_final_check_does_not_rely_on_redaction(tmp_path, monkeypatch):
    monkeypatch.setattr(verification.ReportVerifier, "redact_json", lambda _, text: text)
    view = lw.ReadingView(lw.read_logs(create_events(IDS)))
    monkeypatch.setattr(lw.ReadingView, "_handle_pages", lambda *_: {IDS[5].upper(): 1})
    with pytest.raises(lw.InputError, match="K4405"):
        view.save_html(tmp_path / "report.html")


@pytest.mark.parametrize("case", ["grade-sheet-pdf", "id-in-log-values"])
def test_shared_fault_case_has_no_id(real_data, tmp_path, case):
    directory = shutil.copytree(real_data / "faults" / case, tmp_path / case)
    report, _ = save_report(lw.read_course(directory, method="structure").explore(), directory)
    ids = pd.read_csv(directory / "log.csv")["student"].unique()
    assert find_texts(report, *ids, "final-grades", "my essay") == []
    assert count_images(report) == (3 if case == "grade-sheet-pdf" else 0)
    assert {"reading", "students", "jumps"} <= set(report.index)


def test_report_keeps_review_and_omits_setup_when_deck_is_withheld(tmp_path):
    write_grade_sheet(write_course(tmp_path))
    topics = lw.read_course(tmp_path).topics
    review = lw.KeyphraseReview(topics, tmp_path / "review.jsonl", reviewer="r1")
    review._handle_save("", {"row": 2, "action": "rename", "term": "bilayer", "to": "two layers"})
    course = lw.read_course(tmp_path)
    dashboard = course.explore(tab="setup")
    dashboard._handle_open("setup")
    report, _ = save_report(dashboard, tmp_path)
    assert report.get_state()["tab"] == "slides"
    assert "setup" not in {*report.index, *(tab["name"] for tab in report.get_state()["_tabs"])}
    assert report.get_response("open", "slides")["notes"] == [REVIEW_NOTE]
    assert "two layers" in report.get_response("topic_names", view="slides")["names"]
    explorer_report, _ = save_report(lw.SlideExplorer(course.topics, course.logs), tmp_path)
    assert "two layers" in explorer_report.get_response("topic_names")["names"]


def test_inactive_and_unlisted_students_have_pseudonyms(course, tmp_path):
    unlisted_id, *graded_ids = course.logs.students
    grades = course.grades.loc[graded_ids]
    grades.loc["absent-7781"] = grades.loc[grades["score"].idxmin()]
    assessment = lw.assess_risk(course.logs, None, grades)
    view = lw.RiskView(assessment, selected=["absent-7781", unlisted_id])
    report, _ = save_report(view, tmp_path)
    rows = report.get_state()["_summary"]["students"]
    flagged = [row["student"] for row in rows if row["inactive"] or row["unlisted"]]
    assert set(report.get_state()["selected"]) <= set(flagged)
    assert all(row["student"].startswith("Student ") for row in rows)
    assert len(report.get_responses()) == len(rows) == len(graded_ids) + 2
    assert find_texts(report, "absent-7781", "[hidden ") == []
