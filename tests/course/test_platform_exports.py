"""Directories of unedited exports from learning platforms."""

import gzip
import json
import shutil
import zipfile

import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets.cli import main
from lector_widgets.widgets.dashboard_tabs import NO_PAGES_MESSAGE
from tests.course.course_fixtures import write_tables
from tests.course.graded_class import SCORES_OUT_OF_20, create_log, write_deck
from tests.course.platform_course import (
    DECK_NAMES,
    FILES,
    IDS,
    IP_ADDRESS,
    NAMES,
    TEACHER,
    create_moodle_log,
    write_moodle_course,
)
from tests.course.test_setup import get_fields, list_invalid_settings, open_setup
from tests.reports.report_fixtures import DecodedReport
from tests.widgets.widget_requests import send_request

pytestmark = pytest.mark.filterwarnings("ignore::lector_widgets.InputWarning")

VIDEO_EXTENSION = "https://w3id.org/xapi/video/extensions/time"


def get_summary(course):
    return {heading: dict(rows) for heading, rows in course.describe_setup()["summary"]}


def create_video_statement(verb, position, time):
    return {
        "actor": {"name": NAMES[0], "account": {"homePage": "https://lms.example", "name": "u1"}},
        "verb": {"id": f"https://w3id.org/xapi/video/verbs/{verb}"},
        "object": {"id": "https://lms.example/v/9", "definition": {"name": {"en": "Lecture 1"}}},
        "result": {"extensions": {VIDEO_EXTENSION: position}},
        "timestamp": f"2024-04-08T{time}Z",
    }


def test_summary_names_platform_matches_and_what_needs_pages(tmp_path):
    course = lw.read_course(write_moodle_course(tmp_path))
    summary = get_summary(course)
    assert summary["Platforms"] == {"logs_BIO.csv": "Moodle log report"}
    assert list(summary["Matched by title"].values()) == DECK_NAMES
    assert summary["Analyses"]["Jumps between pages"] == "needs logs with page numbers"
    assert summary["Analyses"]["Study plans"].startswith("ready, by material")
    assert summary["Found"]["at-risk rule"].endswith("(12 of 40 at risk)")
    assert "Skipped" not in summary
    # Neither the course page, the forum nor "Quiz: Lecture 1" is a material.
    assert course.materials["name"].tolist() == FILES
    assert course.materials["likely"].tolist() == [[], [], []]


def test_ambiguous_title_is_offered_in_setup(tmp_path):
    write_moodle_course(tmp_path, has_ids=False)
    (tmp_path / "lecture1.md").rename(tmp_path / "lecture1a.md")
    dashboard, setup = open_setup(tmp_path)
    rows = get_fields(setup)["materials"]["rows"]
    assert [(row["key"], row["inferred"], row["suggestions"]) for row in rows] == [
        (FILES[0], None, ["lecture1a"]),
        (FILES[1], DECK_NAMES[1], []),
        (FILES[2], None, []),
    ]
    send_request(setup, "save", {"materials": {FILES[0]: "lecture1a"}})
    assert "lecture1a" in set(dashboard.course.logs.openings()["material"])


def test_setup_asks_for_the_year(tmp_path):
    dashboard, setup = open_setup(write_moodle_course(tmp_path, 'at_risk = "< 40"'))
    assert list_invalid_settings(setup) == ["year"]
    send_request(setup, "save", {"year": "2018"})
    assert list_invalid_settings(setup) == []
    assert "year = 2018\n" in (tmp_path / "lector.toml").read_text()
    assert dashboard.course.logs.events["time"].min() == pd.Timestamp("2018-01-22 08:00")
    assert IP_ADDRESS not in json.dumps(send_request(setup, "describe"))


def test_setup_asks_for_one_course_of_a_site_wide_export(tmp_path):
    log = create_moodle_log(time_format="%Y-%m-%d %H:%M")
    other_log = log.head(5).assign(Course="Chemistry")
    write_tables(tmp_path, log=pd.concat([log.assign(Course="Biology"), other_log]))
    dashboard, setup = open_setup(tmp_path)
    assert sorted(get_fields(setup)["course"]["suggestions"]) == ["Biology", "Chemistry"]
    send_request(setup, "save", {"course": "Biology"})
    assert len(dashboard.course.logs) == len(log)


def test_jumps_tab_says_that_it_needs_pages(tmp_path):
    dashboard = lw.read_course(write_moodle_course(tmp_path)).explore()
    assert send_request(dashboard, "open", "jumps") == {"missing": NO_PAGES_MESSAGE}
    assert "jumps" not in dashboard.tabs
    with pytest.raises(lw.InputError, match="needs logs with page numbers"):
        dashboard.widget("jumps")


def test_gradebook_without_ids_joins_the_log_by_name(tmp_path):
    course = lw.read_course(write_moodle_course(tmp_path))
    assert course.grades["score"][IDS[:2]].tolist() == [25, 26]
    assert (list(course.class_list.inactive), list(course.class_list.unlisted)) == ([], ["2"])


def test_tabs_and_setup_receive_names(tmp_path):
    dashboard, setup = open_setup(write_moodle_course(tmp_path))
    expected = dict(zip([*IDS, "2"], [*NAMES, TEACHER], strict=True))
    assert dashboard.widget("reading")._student_names == dashboard._student_names == expected
    assert get_fields(setup)["exclude_students"]["labels"]["2"] == f"{TEACHER} (2)"


def test_gradebook_names_are_shown_for_a_log_without_names(tmp_path):
    write_tables(tmp_path, log=create_log(), grades=SCORES_OUT_OF_20.assign(name=NAMES[:20]))
    assert lw.read_course(tmp_path).reading_view()._student_names["s01"] == NAMES[1]


def test_account_is_excluded_by_name_unless_it_has_a_namesake(tmp_path):
    write_moodle_course(tmp_path)
    assert lw.read_course(tmp_path, exclude_students=TEACHER.upper()).logs.students == IDS
    create_moodle_log().replace(NAMES[0], TEACHER).to_csv(tmp_path / "logs_BIO.csv", index=False)
    with pytest.raises(lw.SettingError, match="2 accounts") as error:
        _ = lw.read_course(tmp_path, exclude_students=TEACHER).logs
    assert sorted(error.value.choices) == ["2", IDS[0]]


@pytest.mark.parametrize("name", ["log.csv.gz", "log.txt", "export.zip"])
def test_compressed_or_tab_separated_log_gives_the_same_events(tmp_path, name):
    expected = lw.read_course(write_moodle_course(tmp_path)).logs.events
    log = tmp_path / "logs_BIO.csv"
    if name.endswith(".zip"):
        with zipfile.ZipFile(tmp_path / name, "w") as archive:
            for file in log, tmp_path / "BIO Grades.csv", tmp_path / "lecture1.md":
                archive.write(file, f"BIO/{file.name}")
                file.unlink()
    else:
        create_moodle_log().to_csv(tmp_path / name, sep="\t" if "txt" in name else ",", index=False)
        log.unlink()
    course = lw.read_course(tmp_path)
    pd.testing.assert_frame_equal(course.logs.events, expected)
    assert (len(course.grades), "Skipped" in get_summary(course)) == (40, False)


@pytest.mark.parametrize("name", ["statements.json", "statements.jsonl.gz", "statements.log"])
def test_video_events_are_timed_on_the_transcript_and_not_the_slides(tmp_path, name):
    statements = [
        create_video_statement("played", 0, "10:00:00"),
        create_video_statement("paused", 200, "10:03:20"),
    ]
    text = (
        json.dumps(statements) if name.endswith(".json") else "\n".join(map(json.dumps, statements))
    )
    (tmp_path / name).write_bytes(gzip.compress(text.encode()) if ".gz" in name else text.encode())
    cues = (f"0{n}:00.000 --> 0{n}:58.000\nCell membranes have {n} layers." for n in range(6))
    (tmp_path / "lecture1.vtt").write_text("WEBVTT\n\n" + "\n\n".join(cues))
    write_deck(tmp_path / "lecture1.md", ["Cell membrane", "Osmosis"])
    course = lw.read_course(tmp_path)
    seconds = course.logs.reading_time().groupby("material")["seconds"].sum()
    assert seconds.to_dict() == {"lecture1 (transcript)": 200}


def test_caliper_file_is_both_a_log_and_highlights(tmp_path):
    document = {"id": "https://lms.example/d/7", "type": "Document", "name": "Lecture 1"}
    common = {
        "@context": "http://purl.imsglobal.org/ctx/caliper/v1p1",
        "actor": {"id": "https://lms.example/users/u1", "type": "Person", "name": NAMES[0]},
        "object": document,
        "eventTime": "2024-04-08T10:00:00.000Z",
    }
    annotation = {"id": "urn:a:1", "type": "HighlightAnnotation", "selectionText": "The osmosis"}
    events = [
        common | {"id": "urn:e:1", "type": "ViewEvent", "action": "Viewed"},
        common
        | {"id": "urn:e:2", "type": "AnnotationEvent", "action": "Highlighted"}
        | {"generated": annotation},
    ]
    (tmp_path / "events.json").write_text(json.dumps(events))
    for name in ("lecture01", "lecture02"):
        write_deck(tmp_path / f"{name}.md", [f"Membrane {name}", "Osmosis"])
    course = lw.read_course(tmp_path)
    assert (len(course.logs), course.highlights.table["section"].tolist()) == (2, ["lecture01"])
    assert get_summary(course)["Found"]["highlights"].startswith("1 highlight by 1 student")
    assert list(course.explore().widget("highlights")._student_names.values()) == [NAMES[0]]


def test_course_without_decks_is_unchanged_by_its_own_report(tmp_path):
    directory = write_tables(tmp_path, log=create_log().query("student < 's03'"))
    assert main(["report", str(directory), "-o", str(directory / "report.html")]) == 0
    assert not lw.read_course(directory).contents.has_decks


def test_report_command_on_real_moodle_course(real_data, tmp_path, capsys):
    directory = shutil.copytree(real_data / "lms" / "moodle-tudublin", tmp_path / "course")
    command = ["report", str(directory), "-o", str(tmp_path / "report.html")]
    assert main(command) != 0
    assert "year" in capsys.readouterr().err
    assert main([*command, "--year", "2018", "--grade-column", "Overall", "--at-risk", "40"]) == 0
    report = DecodedReport(tmp_path / "report.html")
    assert len(report.get_state("risk")["_summary"]["students"]) >= 113
    missing = {tab["name"]: tab["missing"] for tab in report.get_state()["_tabs"]}
    assert (missing["reading"], missing["jumps"]) == (None, NO_PAGES_MESSAGE)
    students = pd.read_csv(directory / "grades.csv")["StudentId"]
    assert list(filter(report.contains, [*students, "127.0.0.1"])) == []


def test_every_real_sample_is_recognized(real_data, tmp_path):
    samples = [file for file in (real_data / "lms").rglob("*") if file.is_file()]
    for file in samples:
        shutil.copy(file, tmp_path)
    contents = lw.read_course(tmp_path).contents
    assert contents.skipped_files == {}
    assert len(contents.platforms) == len(contents.tables["events"]) == len(samples) - 1
