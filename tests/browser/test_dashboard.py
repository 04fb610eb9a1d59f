import ast
import re

from playwright.sync_api import expect

from tests.browser.actions import lasso_left_half, open_tab
from tests.course.course_fixtures import ALL_TABLES, write_tables

DEMO_CELL = """
import lector_widgets as lw
course = lw.demo_course(students=120)
course.topics = lw.extract_topics(course.slides, "structure")
dashboard = course.explore(material="02-probability", page=6)
dashboard
"""
BLOCKED_TOPICS_CELL = """
import pathlib, time
import lector_widgets as lw
from lector_widgets.course import course as course_module

def extract_when_released(slides):
    while not pathlib.Path("release").exists():
        time.sleep(0.1)
    return lw.extract_topics(slides, "binary")

course_module.extract_topics = extract_when_released
lw.demo_course(students=4).explore()
"""
SMALL_CLASS_CELL = """
import lector_widgets as lw
course = lw.read_course("classroom")
course.topics = lw.extract_topics(course.slides, "binary")
dashboard = course.explore(page=2)
dashboard
"""


def test_selection_propagates_to_every_tab(lab):
    lab.page.set_viewport_size({"width": 1700, "height": 1200})
    lab.open(DEMO_CELL)
    expect(lab.find(".lector-simulated")).to_be_visible()
    lab.find(".lector-student-count").get_by_text("students").wait_for()
    lasso_left_half(lab)
    lab.wait_for_value("0 < len(dashboard.selection) < len(course.logs.students)", True)
    selection_size = int(lab.python("len(dashboard.selection)"))
    times = "course.logs.reading_time(students=dashboard.selection)"
    readers = lab.python(f"""len({times}.query("material == '02-probability' and page == 6"))""")
    expect(lab.find(".lector-metric b").nth(1)).to_have_text(f"{readers}/{selection_size}")
    expect(open_tab(lab, "Reading")).to_contain_text(
        f"of {selection_size} selected students read it"
    )
    expect(open_tab(lab, "Highlights")).to_contain_text("students selected")
    expect(open_tab(lab, "Jumps")).to_contain_text(f"{selection_size} selected students")
    lab.wait_for_value(
        "dashboard.widget('jumps').material, dashboard.tab", ("02-probability", "jumps")
    )
    lab.find(".lector-chips").get_by_label("Clear the selection").click()
    lab.wait_for_value("dashboard.selection, dashboard.widget('students').selection", ([], []))

    color_select = lab.find(".lector-latent").get_by_label("Colour by")
    open_tab(lab, "Slides").get_by_text("tosses", exact=True).first.click()
    expect(color_select).to_have_value("#tosses")
    lab.wait_for_value("dashboard.topic", "tosses")
    lab.find(".lector-chips").get_by_label("Clear the topic").click()
    expect(color_select).to_have_value("score")

    student = ast.literal_eval(lab.python("course.risk.table.index[0]"))
    lab.python(f"dashboard.widget('students').selection = [{student!r}]")
    lab.find(".lector-plan-summary button").first.click()
    first_step = f"course.risk.plan({student!r}).iloc[0]"
    lab.wait_for_value(
        f"[dashboard.material, dashboard.page] == [*{first_step}[['material', 'page']]]", True
    )
    expect(open_tab(lab, "Risk").locator(".lector-risk-detail header")).to_contain_text(student)
    open_tab(lab, "Learner")
    lab.wait_for_value("dashboard.widget('learner').student", student)


def test_slide_preview_is_shown_while_topics_are_computed(lab):
    lab.open(BLOCKED_TOPICS_CELL)
    expect(lab.find("[data-tab=slides] .lector-placeholder img")).to_be_visible()
    expect(lab.find("[data-tab=slides] .lector-placeholder")).to_contain_text("Finding the topics")
    (lab.root / "release").touch()
    expect(lab.find(".lector-topic").first).to_be_visible(timeout=30_000)
    expect(lab.page.locator("[data-tab=slides] .lector-placeholder")).to_have_count(0)


def test_tabs_show_data_or_explanation_when_class_is_small(lab):
    write_tables(lab.root / "classroom", **ALL_TABLES)
    lab.open(SMALL_CLASS_CELL)
    metrics = lab.find(".lector-metric b")
    expect(metrics).to_have_text(["1 min 30 s", "2/3", "1", "1"])
    lab.python("dashboard.selection = ['s2', '<b>学生</b>']")
    expect(metrics).to_have_text([re.compile("^1 min$"), "1/2", "0", "1"])
    lab.python("dashboard.selection, dashboard.student = [], '<b>学生</b>'")
    expect(lab.find(".lector-chips b")).to_have_text("<b>学生</b>")
    expect(metrics.nth(1)).to_have_text("2/3")

    lab.find(".lector-tabs").get_by_role("tab", name="Slides").focus()
    for key in ("ArrowRight", "ArrowRight", "Enter"):
        lab.page.keyboard.press(key)
    expect(lab.find("[data-tab=students]")).to_contain_text("This needs 5 students, not 3.")
    expect(open_tab(lab, "Highlights")).to_contain_text("This view needs highlights")
    lab.python("dashboard.tab, dashboard.material = 'reading', 'week2'")
    expect(lab.find("[data-tab=reading]").get_by_label("Material")).to_have_value("week2")
    lab.wait_for_value("dashboard.widget('slides').material", "week2")
