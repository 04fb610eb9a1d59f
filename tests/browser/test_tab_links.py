"""The links between the dashboard's tabs, in the Lab tab, which has no widget manager."""

import ast
import shutil
from contextlib import contextmanager

import pandas as pd
import pytest
from playwright.sync_api import expect

import lector_widgets as lw
from lector_widgets.demo import get_course_directory
from tests.browser.actions import (
    click_context_menu_item,
    expect_slide,
    lasso_left_half,
    open_tab,
    wait_for_kernels,
)
from tests.browser.lab import Lab

FIRST_DECK, SECOND_DECK = "01-describing-data", "02-probability"
INACTIVE_ID, STAFF_ID = "never-opened", "teacher"

FIND_DASHBOARD = """
from ipywidgets.widgets.widget import _instances
from lector_widgets.widgets.dashboard import Dashboard
dashboard = next(widget for widget in _instances.values() if isinstance(widget, Dashboard))
"""
# `Lab.python` uses the current widget's session, as a notebook has one.
ATTACH_KERNEL = """async (id) => {
    const { kernels } = jupyterapp.serviceManager;
    const kernel = kernels.connectTo({ model: await kernels.findById(id), handleComms: false });
    jupyterapp.shell.currentWidget.sessionContext = { session: { kernel } };
}"""
HOLD_MESSAGES = """() => {
    const { send } = WebSocket.prototype;
    const queue = [];
    WebSocket.prototype.send = function (data) { queue.push([this, data]); };
    window.releaseMessages = () => {
        WebSocket.prototype.send = send;
        for (const [socket, data] of queue) socket.send(data);
    };
}"""


@contextmanager
def delay_kernel(lab):
    """Hold every message to the kernel until the block ends, as a long computation does."""
    lab.page.evaluate(HOLD_MESSAGES)
    try:
        yield
    finally:
        lab.page.evaluate("releaseMessages()")


def evaluate_literal(lab, code):
    return ast.literal_eval(lab.python(code))


def write_course(directory):
    directory.mkdir()
    for deck in (FIRST_DECK, SECOND_DECK):
        shutil.copy(get_course_directory("en") / f"{deck}.pdf", directory)
    simulation = lw.simulate_course(lw.read_slides(directory), 60, effect=4)
    names = ("events", "lectures", "materials", "grades", "highlights", "quizzes")
    tables = {name: getattr(simulation, name) for name in names}
    events, grades = tables["events"], tables["grades"]
    staff_events = events[events["userid"] == events["userid"].iloc[0]].assign(userid=STAFF_ID)
    tables["events"] = pd.concat([events, staff_events])
    tables["grades"] = pd.concat([grades, grades.nsmallest(1, "score").assign(userid=INACTIVE_ID)])
    for name, table in tables.items():
        table.to_csv(directory / f"{name}.csv", index=False)
    (directory / "lector.toml").write_text('format = 1\nmethod = "structure"\n')


@pytest.fixture(scope="module")
def lab_tab(browser, server):
    lab = Lab(browser, *server, width=1900, height=1200)
    write_course(lab.root / "linked-course")
    click_context_menu_item(lab, "linked-course", "Open in Lector")
    lab.find(".lector-student-count").get_by_text("students").wait_for()
    lab.page.evaluate(ATTACH_KERNEL, *wait_for_kernels(lab, 1))
    assert lab.python(FIND_DASHBOARD) is None
    yield lab
    lab.close()
    assert lab.outside == []
    assert [stack for stack in lab.errors if "blob:" in stack or "lector" in stack] == []


@pytest.fixture
def lab(lab_tab):
    """The shared tab, with nothing selected, at the first slide."""
    lab_tab.python(
        "dashboard.selection, dashboard.student, dashboard.tab = [], None, 'slides'\n"
        f"dashboard.material, dashboard.page = {FIRST_DECK!r}, 1"
    )
    expect_slide(lab_tab, FIRST_DECK, 1)
    expect(lab_tab.find(".lector-chips")).to_contain_text("Whole class")
    return lab_tab


def get_risk_names(risk):
    return risk.get_by_role("option").locator(".lector-clip")


def get_student_menu(panel):
    return panel.get_by_label("Student", exact=True)


def test_page_chosen_in_jumps_opens_in_slides(lab):
    for page in (3, 6):
        open_tab(lab, "Jumps").locator(".lector-jump-strip button").nth(page - 1).click()
        lab.wait_for_value("dashboard.widget('jumps').page, dashboard.page", (page, page))
        open_tab(lab, "Slides")
        expect_slide(lab, FIRST_DECK, page)


def test_page_chosen_while_kernel_is_busy_is_kept(lab):
    page_counts = evaluate_literal(
        lab, "{name: len(deck.slides) for name, deck in dashboard.course.slides.decks.items()}"
    )
    shorter, longer = sorted(page_counts, key=page_counts.get)
    jumps = open_tab(lab, "Jumps")
    for material in (shorter, longer):  # so that both are cached
        jumps.get_by_label("Material").select_option(material)
        expect(jumps.locator(".lector-jump-strip button")).to_have_count(page_counts[material])
    jumps.locator(".lector-jump-strip button").last.click()
    lab.wait_for_value("dashboard.material, dashboard.page", (longer, page_counts[longer]))
    with delay_kernel(lab):
        jumps.get_by_label("Material").select_option(shorter)
        jumps.locator(".lector-jump-strip button").nth(5).click()
        open_tab(lab, "Slides")
    lab.wait_for_value("dashboard.material, dashboard.page, dashboard.tab", (shorter, 6, "slides"))
    expect_slide(lab, shorter, 6)


def test_new_learner_stays_chosen(lab):
    learner = open_tab(lab, "Learner")
    get_student_menu(learner).select_option("sim007")
    lab.wait_for_value("dashboard.student", "sim007")
    get_student_menu(learner).select_option("A new learner")
    lab.wait_for_value("dashboard.student, dashboard.widget('learner').student", (None, None))
    expect(learner).to_contain_text("Nothing read yet")
    expect(get_student_menu(learner)).to_have_value("A new learner")


def test_edits_stay_with_their_student_while_kernel_is_busy(lab):
    learner = open_tab(lab, "Learner")
    menu, edited = get_student_menu(learner), learner.locator(".lector-learner-edited")
    levels = learner.locator(":not([inert]) > .lector-learner-list input")
    for student in ("sim002", "sim001"):  # so that both are cached
        menu.select_option(student)
        expect(levels.first).to_be_visible()
    with delay_kernel(lab):
        levels.first.press("End")
        expect(edited).to_have_count(1)
        menu.select_option("sim002")
        expect(levels.first).to_be_visible()
        expect(edited).to_have_count(0)
        levels.nth(1).press("End")
        learner.get_by_label("Time", exact=True).press("Home")
    lab.python("view = dashboard.widget('learner')")
    edited_kinds = "[kind for levels in view.edits.values() for kind in levels]"
    lab.wait_for_value(f"view.student, view.moment, {edited_kinds}", ("sim002", 0, ["knowledge"]))
    expect(learner).to_contain_text("Before the first page")
    menu.select_option("sim001")
    lab.wait_for_value(f"view.student, view.moment, {edited_kinds}", ("sim001", None, ["interest"]))
    expect(edited).to_have_count(1)


def test_first_risk_row_can_be_chosen_repeatedly(lab):
    risk = open_tab(lab, "Risk")
    first_id = get_risk_names(risk).first.inner_text()
    for _ in range(2):
        expect(risk.locator("[aria-selected=true]")).to_have_count(0)
        expect(risk.locator("header b")).to_have_text(first_id)
        risk.get_by_role("option").first.click()
        lab.wait_for_value("dashboard.student", first_id)
        lab.find(".lector-chips").get_by_label("Clear the student").click()


def test_lassoed_group_limits_risk_learner_and_contrast(lab):
    risk = open_tab(lab, "Risk")
    get_risk_names(risk).first.wait_for()
    labels_script = "(rows) => rows.map((row) => [row.title, row.ariaLabel])"
    class_labels = dict(risk.get_by_role("option").evaluate_all(labels_script))
    lasso_left_half(lab)
    lab.wait_for_value("4 < len(dashboard.selection) < 58", True)
    group = evaluate_literal(lab, "dashboard.selection")
    expect(risk.get_by_role("option")).to_have_count(len(group))
    group_labels = dict(risk.get_by_role("option").evaluate_all(labels_script))
    assert group_labels == {student: class_labels[student] for student in group}

    options = get_student_menu(open_tab(lab, "Learner")).locator("option")
    expect(options).to_have_text(["A new learner", *sorted(group)])
    lab.wait_for_value("dashboard.student is None", True)

    highlights = open_tab(lab, "Highlights")
    highlights.get_by_label("Shading").select_option(label="High against low scorers")
    expect(highlights.locator(".lector-hl-legend")).to_contain_text("Selected students: ")
    lab.find(".lector-chips").get_by_label("Clear the selection").click()
    expect(open_tab(lab, "Risk").get_by_role("option")).to_have_count(len(class_labels))


def test_shift_down_in_highlights_adds_one_student_per_press(lab):
    highlights = open_tab(lab, "Highlights")
    highlights.locator(".lector-hl-cells").wait_for()
    highlights.locator(".lector-highlights").focus()
    for _ in range(20):
        lab.page.keyboard.press("Shift+ArrowDown")
    expect(lab.find(".lector-chips")).to_contain_text("20 students")
    lab.wait_for_value("len(dashboard.selection)", 20)


def test_reading_shows_the_student_chosen_after_a_click_on_the_map(lab):
    lab.find(".lector-latent").focus()
    for key in ("n", "Enter"):
        lab.page.keyboard.press(key)
    lab.wait_for_value("dashboard.selection == [dashboard.student]", True)
    clicked_id = evaluate_literal(lab, "dashboard.student")
    other_id = "sim002" if clicked_id == "sim001" else "sim001"
    open_tab(lab, "Risk").get_by_role("option", name=other_id).click()
    reading = open_tab(lab, "Reading")
    expect(reading.locator(".lector-names > *")).to_have_text([other_id])
    expect(reading.locator(".lector-readout b")).to_have_text(other_id)

    lab.python("dashboard.selection = ['sim003', 'sim004']")
    expect(reading.locator(".lector-names > *")).to_have_count(3)
    expect(reading.locator(".lector-readout b")).to_have_text(other_id)
    expect(reading.locator(".lector-readout")).to_contain_text("not in the selection")
    get_student_menu(reading).select_option("No student")
    expect(reading.locator(".lector-names > *")).to_have_count(2)
    expect(reading.locator(".lector-readout")).to_contain_text("of 2 selected students read it")


def test_inactive_student_is_in_every_view_and_staff_is_listed_apart(lab):
    risk = open_tab(lab, "Risk")
    unlisted = risk.get_by_role("group", name="Not in the gradebook or class list")
    expect(get_risk_names(unlisted)).to_have_text([STAFF_ID])
    unlisted.get_by_role("option").click()
    expect(risk.locator("header")).to_contain_text("neither the gradebook nor the class list")
    expect(risk.get_by_role("table", name="Why")).to_be_visible()

    row = risk.get_by_role("option", name=INACTIVE_ID)
    expect(row).to_contain_text("read nothing")
    row.click()
    expect(risk.locator("header")).to_contain_text("This student has read nothing")
    expect(risk.get_by_role("table", name="Why")).to_be_visible()
    readout = open_tab(lab, "Reading").locator(".lector-readout")
    expect(readout).to_contain_text(f"{INACTIVE_ID}read none of this material")
    learner = open_tab(lab, "Learner")
    expect(get_student_menu(learner)).to_have_value(INACTIVE_ID)
    expect(learner).to_contain_text("Nothing read yet")

    lab.python(f"dashboard.selection = [{INACTIVE_ID!r}]")
    lab.wait_for_value("dashboard.widget('students').selection", [INACTIVE_ID])
    expect(open_tab(lab, "Jumps")).to_contain_text("1 selected student")
    expect(open_tab(lab, "Slides").locator(".lector-metric b").nth(1)).to_have_text("0/1")


def test_saved_report_has_the_same_links(lab, browser, tmp_path):
    path = tmp_path / "report.html"
    lab.python(f"dashboard.selection = ['sim003', 'sim004', {INACTIVE_ID!r}, {STAFF_ID!r}]")
    assert "Error" not in lab.python(f"dashboard.save_html({str(path)!r})")
    with browser.new_page(offline=True) as page:
        page.goto(path.as_uri())
        page.get_by_role("tab", name="Learner").click()
        options = get_student_menu(page.locator("[data-tab=learner]")).locator("option")
        expect(options).to_have_count(5)
        page.get_by_role("tab", name="Risk").click()
        risk = page.locator("[data-tab=risk]")
        expect(risk.get_by_role("option")).to_have_count(4)
        pseudonyms = get_risk_names(risk).all_inner_texts()
        assert sorted(pseudonyms) == options.all_text_contents()[1:]
        expect(risk.get_by_role("group", name="Not in the gradebook")).to_contain_text(
            pseudonyms[-1]
        )
        for pseudonym in pseudonyms:
            risk.get_by_role("option", name=pseudonym).click()
            expect(page.locator(".lector-chips")).to_contain_text(pseudonym)
            expect(risk.locator("header b")).to_have_text(pseudonym)
            expect(risk.get_by_role("table", name="Why")).to_be_visible()
        assert INACTIVE_ID not in page.content()
