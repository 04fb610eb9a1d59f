import json
import re

import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets.course.course import open_course
from lector_widgets.widgets.dashboard_tabs import REVIEW_NOTE
from tests.course.course_fixtures import write_tables
from tests.course.graded_class import (
    DECKS,
    FAILING,
    SCORES_OUT_OF_20,
    create_events,
    create_log,
    hash_material,
    write_course,
    write_deck,
)
from tests.reading.format_variants import create_three_page_log
from tests.widgets.widget_requests import get_request_error, send_request

PYTHON_SYNTAX = re.compile(
    r"In Python|\b[Pp]ass \w+=|\b\w+=[{'\"\[\s,.]|\w\(\)|[ (]\.[a-z]+\b\.\w|read_\w+"
)


def open_setup(directory):
    dashboard = open_course(directory, {}).explore()
    send_request(dashboard, "open", "setup")
    return dashboard, dashboard._setup


def get_fields(setup):
    groups = send_request(setup, "describe")["groups"]
    json.dumps(groups, allow_nan=False)
    return {field["name"]: field for group in groups for field in group["fields"]}


def list_invalid_settings(setup):
    return [name for name, field in get_fields(setup).items() if field["error"]]


def test_saving_settings_rebuilds_tabs(tmp_path):
    write_course(tmp_path, "# Biology\n", hash_material)
    dashboard, setup = open_setup(tmp_path)
    dashboard.selection = ["s01", "s19"]
    old_view = dashboard.widget("reading")
    fields = get_fields(setup)
    assert (list(fields)[:2], fields["at_risk"]["suggestions"][0]) == (
        ["at_risk", "materials"],
        "< 10",
    )
    suggested_decks = {row["key"]: row["suggestions"][0] for row in fields["materials"]["rows"]}
    assert suggested_decks == {hash_material(deck): deck for deck in DECKS}

    send_request(
        setup, "save", {"at_risk": '"< 10"', "materials": suggested_decks, "method": "structure"}
    )
    assert (dashboard._revision, dashboard.selection, old_view.comm) == (1, ["s01", "s19"], None)
    assert get_fields(setup)["at_risk"]["status"] == "a score under 10 (5 of 20 at risk)"
    assert not dashboard.widget("risk").assessment.plan(FAILING[0]).empty
    assert (tmp_path / "lector.toml").read_text().startswith("# Biology\nformat = 1\n")
    assert lw.read_course(tmp_path).risk.has_plans

    send_request(setup, "save", {"at_risk": ""})
    assert list_invalid_settings(setup) == ["at_risk"]


def test_invalid_value_is_not_saved(tmp_path):
    dashboard, setup = open_setup(write_course(tmp_path))
    error = get_request_error(setup, "save", {"timeout": "soon"})
    assert error.startswith("timeout cannot be 'soon'")
    assert (dashboard._revision, (tmp_path / "lector.toml").exists()) == (0, False)


def test_argument_locks_its_field(tmp_path):
    dashboard = lw.read_course(write_course(tmp_path), at_risk=["D", "F"]).explore()
    send_request(dashboard, "open", "setup")
    fields = get_fields(dashboard._setup)
    assert (fields["at_risk"]["locked"], fields["at_risk"]["value"]) == (True, "D, F")
    assert not fields["until"]["locked"]


def test_setup_form_can_configure_log_with_unknown_headings(tmp_path):
    write_tables(tmp_path, export=create_log().rename(columns={"student": "Kennung"}))
    dashboard, setup = open_setup(tmp_path)
    assert (dashboard.tab, dashboard.tabs) == ("setup", [])
    assert list_invalid_settings(setup) == ["columns"]
    field = get_fields(setup)["columns"]
    assert field["samples"]["Kennung"] == ["s00", "s01", "s02"]
    inferred = [row["inferred"] for row in field["rows"]]
    assert inferred == [None, "material", "operation", "page", "time"]
    send_request(setup, "save", {"columns": {"student": "Kennung"}})
    assert len(dashboard.widget("reading")._students) == 20


def test_unknown_log_beside_decks_is_mapped_with_no_page_or_operation(tmp_path):
    openings = create_log().query("operation == 'OPEN'")
    log = openings[["student", "material", "time"]].set_axis(["Wer", "Was", "Wann"], axis=1)
    log["Von"] = ["203.0.113.9", "2001:db8::7", "via 203.0.113.10:443", "::ffff:10.0.0.1"] * 10
    dashboard, setup = open_setup(write_course(tmp_path, "at_risk = 10", log=log))
    assert "Map the columns" in send_request(dashboard, "open", "reading")["missing"]
    assert list_invalid_settings(setup) == ["columns"]
    samples = get_fields(setup)["columns"]["samples"]
    assert samples["Von"] == ["(IP address)", "via (IP address):443"]
    assert samples["Wann"] == ["2025-04-08 10:30:07", "2025-04-15 10:30:07"]
    with pytest.raises(lw.SettingError, match=r"log\.csv resembles a log"):
        _ = lw.read_course(tmp_path).logs

    send_request(setup, "save", {"columns": {"student": "Wer", "material": "Was", "time": "Wann"}})
    assert list_invalid_settings(setup) == []
    assert (len(dashboard.course.logs), dashboard.course.logs.has_pages) == (40, False)


def test_setup_form_can_state_that_a_log_has_no_page(tmp_path):
    openings = create_log().query("operation == 'OPEN'").drop(columns="page")
    dashboard, setup = open_setup(write_tables(tmp_path, log=openings.assign(homepage="main")))
    assert list_invalid_settings(setup) == ["columns"]
    mapping = {"page": get_fields(setup)["columns"]["options"][-1]}
    send_request(setup, "save", {"columns": mapping})
    assert (list_invalid_settings(setup), get_fields(setup)["columns"]["value"]) == ([], mapping)
    assert dashboard.course.settings["columns"] == {"page": ""}


def test_risk_tab_notes_unmatched_reading_once(tmp_path):
    write_course(tmp_path, 'method = "structure"\nat_risk = 10')
    (tmp_path / "week2.md").unlink()
    dashboard = lw.read_course(tmp_path).explore()
    notes = [*send_request(dashboard, "open", "risk")["notes"]]
    notes += dashboard.widget("risk")._summary["notes"]
    assert sum(note.startswith("Left out of the topics") for note in notes) == 1


def test_excluded_id_matches_without_leading_zeros(tmp_path):
    log = pd.concat(create_events(student, "week1", 3) for student in ("007", "008", "070"))
    course = lw.read_course(write_tables(tmp_path, log=log), exclude_students=[7])
    assert course.logs.students == ["008", "070"]


DAY_FIRST_EVENTS = create_events("s01", "week1", 3).assign(
    time=lambda log: log.time.dt.strftime("%d/%m/%Y %T")
)
SETTING_ERROR_CASES = {
    "grade_column": ({"grades": SCORES_OUT_OF_20.assign(final_score=70)}, None, "final_score"),
    "grades": ({"quiz": SCORES_OUT_OF_20}, None, ["quiz.csv"]),
    "date_order": ({"log": DAY_FIRST_EVENTS}, None, "dmy"),
    "course": ({f"Course_{name}_EventStream": create_log() for name in "AB"}, None, "B"),
    "roster": ({}, 'roster = "deleted.csv"', ""),
    "materials": ({}, 'materials = { week1 = "renamed" }', {}),
    "timezone": ({}, 'timezone = "Mars"', "Europe/Paris"),
    "until": ({}, 'until = "soon"', "2025-04-30"),
    "encoding": ({}, 'encoding = "klingon"', "cp1252"),
    "timeout": ({}, "timeout = -1", "600"),
}


@pytest.mark.parametrize("name", SETTING_ERROR_CASES)
def test_setting_error_has_no_python_syntax_and_clears_after_save(tmp_path, name):
    tables, settings, valid_value = SETTING_ERROR_CASES[name]
    text = f'method = "binary"\n{settings or ""}'
    dashboard, setup = open_setup(write_course(tmp_path, text, **tables))
    assert name in list_invalid_settings(setup)
    messages = [
        *(get_request_error(dashboard, "open", tab) for tab in ("reading", "risk")),
        *(note for notes in dashboard.notes.values() for note in notes),
        *(text for _, rows in send_request(setup, "describe")["summary"] for _, text in rows),
    ]
    assert list(filter(PYTHON_SYNTAX.search, messages)) == []
    send_request(setup, "save", {name: valid_value})
    assert name not in list_invalid_settings(setup)


def test_equal_length_decks_are_suggested_in_course_order(tmp_path):
    sessions = []
    for week, material in enumerate(["zz", "aa", "mm"]):
        write_deck(tmp_path / f"week{week}.md", [f"Topic {week} {page}" for page in "abc"])
        sessions.append(create_events("s01", material, 3, f"2025-04-1{week} 10:00:07"))
    materials = lw.read_course(write_tables(tmp_path, log=pd.concat(sessions))).materials
    suggested_decks = dict(zip(materials["material"], materials["likely"].str[0], strict=True))
    assert suggested_decks == {"zz": "week0", "aa": "week1", "mm": "week2"}


def test_refresh_rereads_only_changed_directory(tmp_path):
    write_course(tmp_path, 'method = "binary"')
    (tmp_path / "grades.csv").unlink()
    dashboard = lw.read_course(tmp_path).explore(material="week1", page=4)
    explorer = dashboard.widget("slides")
    send_request(dashboard, "refresh")
    assert (dashboard.widget("slides"), "risk" in dashboard.tabs) == (explorer, False)

    write_tables(tmp_path, grades=SCORES_OUT_OF_20)
    write_deck(tmp_path / "week1.md", ["Lipid", "Protein"])
    send_request(dashboard, "refresh")
    assert "risk" in dashboard.tabs
    assert dashboard.widget("slides")._decks[0]["titles"] == ["Lipid", "Protein"]
    assert b"Protein" in send_request(dashboard.widget("slides"), "thumbnail", "week1", 2)["image"]


def test_summary_lists_every_skipped_file(tmp_path):
    write_course(tmp_path, "format = 1")
    names = ["figure.png", "log.csv.gz", "log.txt", "logs.zip", "week3.tar", "week4.json", "x.sav"]
    for name in names:
        (tmp_path / name).write_text("text")
    (tmp_path / "binary.csv").write_bytes(bytes(range(256)))
    with pytest.warns(lw.InputWarning, match="binary.csv"):
        course = lw.read_course(tmp_path)
    skipped = dict(dict(course.describe_setup()["summary"])["Skipped"])
    assert sorted(skipped) == ["binary.csv", *names]
    assert list(skipped)[-1] == "figure.png"
    assert len(course.logs) == len(create_log())


def test_review_in_directory_applies_by_default(tmp_path):
    write_course(tmp_path, 'method = "binary"')
    widget = lw.KeyphraseReview(lw.read_course(tmp_path).topics, tmp_path / "terms.jsonl")
    decision = {"action": "reject", "term": "osmosis", "everywhere": True}
    send_request(widget, "save", "step1", {"row": 1} | decision)
    course = lw.read_course(tmp_path)
    assert "osmosis" not in course.topics
    assert "review: 1 decision, applied to the topics ('terms.jsonl')" in repr(course)
    assert "Skipped" not in repr(course)
    assert REVIEW_NOTE in send_request(course.explore(), "open", "slides")["notes"]
    assert "osmosis" in lw.read_course(tmp_path, review=False).topics


def test_dashboard_is_marked_simulated_only_for_demo_data(tmp_path):
    directory = write_tables(tmp_path / "simulated", **{"simulated-annealing": create_log()})
    real_course, demo_course = lw.read_course(directory), lw.demo_course()
    assert (real_course.explore()._is_simulated, demo_course.explore()._is_simulated) == (
        False,
        True,
    )
    demo_course.logs = real_course.logs
    assert not demo_course.explore()._is_simulated


def test_ambiguous_operation_can_be_mapped_to_a_page_view(tmp_path):
    log = create_three_page_log(("OPEN", "op2", "op2", "op2"), (1, 1, 2, 3))
    _, setup = open_setup(write_tables(tmp_path, log=log))
    assert list_invalid_settings(setup) == ["operations"]
    assert {"NEXT", "PREV", "PAGE_JUMP", "VIEW"} <= set(get_fields(setup)["operations"]["options"])
    send_request(setup, "save", {"operations": {"OP2": "VIEW"}})
    assert list_invalid_settings(setup) == []
    assert "VIEW" in get_fields(setup)["operations"]["options"]
