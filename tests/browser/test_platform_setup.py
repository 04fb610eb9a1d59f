"""From unedited exports to a list of students at risk, through the Setup tab alone."""

import shutil
import tomllib

from playwright.sync_api import expect

from tests.browser.actions import open_tab
from tests.course.graded_class import create_log, write_course
from tests.course.platform_course import FAILING_COUNT, NAMES, TEACHER, write_moodle_course

TIMEOUT_MS = 120_000


def open_setup(lab, directory):
    lab.command("filebrowser:go-to-path", path=directory.name)
    lab.command("lector:open")
    open_tab(lab, "Setup")
    return lab.find(".lector-setup")


def save_settings(setup, expected_text):
    setup.get_by_role("button", name="Save").click()
    expect(setup).to_contain_text(expected_text, timeout=TIMEOUT_MS)


def test_real_moodle_course_reaches_risk_list_through_setup(lab, real_data):
    source, directory = real_data / "lms" / "moodle-tudublin", lab.root / "tudublin"
    directory.mkdir()
    for file in source.iterdir():
        shutil.copyfile(file, directory / file.name)
    setup = open_setup(lab, directory)
    expect(setup).to_contain_text("Moodle log report", timeout=TIMEOUT_MS)
    setup.get_by_label("Year", exact=True).fill("2018")
    setup.get_by_label("Grade column").select_option("Overall")
    setup.get_by_label("At-risk rule").fill("< 40")
    save_settings(setup, "19,296 events by 113 students")
    expect(setup).to_contain_text("a score under 40 (37 of")
    expect(setup).not_to_contain_text("Needs an answer")

    risk = open_tab(lab, "Risk")
    expect(risk).to_contain_text("The model beats chance", timeout=TIMEOUT_MS)
    expect(risk.locator(".lector-risk-student").nth(112)).to_be_attached()
    expect(risk.locator(".lector-risk-list .lector-risk-flag")).to_have_count(37)


def test_moodle_course_reaches_named_risk_list_through_setup(lab):
    directory = write_moodle_course(lab.root / "moodle", settings=None)
    setup = open_setup(lab, directory)
    setup.get_by_label("Year", exact=True).fill("2018")
    setup.get_by_label("At-risk rule").fill("< 40")
    setup.get_by_label("Topic method").select_option("structure")
    save_settings(setup, "Matched by title")
    setup.get_by_role("button", name=f"+ {TEACHER}").click()
    save_settings(setup, "1 account excluded")
    assert tomllib.loads((directory / "lector.toml").read_text())["exclude_students"] == ["2"]

    risk = open_tab(lab, "Risk")
    expect(risk).to_contain_text("The model beats chance", timeout=TIMEOUT_MS)
    rows = risk.locator(".lector-risk-student .lector-clip")
    expect(rows).to_have_count(len(NAMES))
    assert set(rows.all_inner_texts()[:FAILING_COUNT]) == set(NAMES[:FAILING_COUNT])
    risk.get_by_text(NAMES[2], exact=True).first.click()
    expect(lab.find(".lector-chips")).to_contain_text(NAMES[2])
    lab.page.set_viewport_size({"width": 1600, "height": 1000})  # wide enough for the map beside
    expect(lab.find(".lector-latent")).to_be_visible(timeout=TIMEOUT_MS)
    expect(lab.page.get_by_text("Left out of the topics").filter(visible=True)).to_have_count(1)
    expect(open_tab(lab, "Jumps")).to_contain_text("This view needs logs with page numbers")


def test_unknown_layout_is_mapped_beside_sample_values(lab):
    log = create_log().rename(columns={"student": "Kennung"}).assign(Von="203.0.113.9")
    setup = open_setup(lab, write_course(lab.root / "unknown", "at_risk = 10\n", log=log))
    field = setup.locator("[data-setting=columns]")
    expect(field).to_contain_text("log.csv resembles a log", timeout=TIMEOUT_MS)
    expect(field.locator("tr").first).to_have_text("Kennungs00s01s02")
    expect(field).not_to_contain_text("203.0.113.9")
    field.get_by_label("student", exact=True).select_option("Kennung")
    save_settings(setup, f"{len(log)} events by 20 students")
