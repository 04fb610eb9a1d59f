import pytest
from playwright.sync_api import expect

from tests.browser.actions import press_keys
from tests.course.course_fixtures import ALL_TABLES, write_tables
from tests.reading.opening_fixtures import OPENINGS

SETUP = """
import lector_widgets as lw
course = lw.read_course("classroom")
course.topics = lw.extract_topics(course.slides, "binary")
"""


@pytest.fixture(autouse=True)
def write_classroom(lab):
    write_tables(lab.root / "classroom", **ALL_TABLES)


def read_opacities(canvas):
    return canvas.evaluate(
        """(c) => [...c.getContext("2d").getImageData(0, 0, c.width, c.height).data]
            .filter((_, i) => i % 4 === 3)"""
    )


def test_reading_view_tracks_student_in_pages_and_minutes(lab):
    lab.open(SETUP, "view = course.reading_view()\nview")
    view = lab.find(".lector-reading")
    readout, cells = view.locator(".lector-readout"), view.locator(".lector-heatmap .lector-cells")
    expect(readout).to_contain_text("2 of 3 students read it")
    # s2 has read longest. Opacity is the square root of a cell's share of 180 s.
    assert read_opacities(cells) == [0, 147, 255, 0, 0, 180, 208, 0, 0, 0, 0, 0, 0, 0, 0]

    view.get_by_label("Order").select_option(label="Sort by grade")
    width = cells.bounding_box()["width"]
    cells.click(position={"x": 0.3 * width, "y": 10})
    expect(view.get_by_role("tooltip")).to_contain_text("Page 2: Base case")
    expect(readout).to_contain_text("2 min (readers' mean 1 min 30 s)")
    lab.wait_for_value("view.student", "s1")
    press_keys(lab, "ArrowDown", "ArrowRight")
    view.get_by_label("Period").select_option(label="After class")
    expect(readout).to_contain_text("s2Page 31 min")
    lab.python("view.student = '<b>学生</b>'")
    expect(readout.locator("b")).to_have_text("<b>学生</b>")
    lab.python("view.material = 'week2'")
    expect(view.get_by_text("Nobody read this material in this period")).to_be_visible()

    lab.python("view.student = 's2'")
    view.get_by_role("button", name="Minutes").click()
    moment = view.locator(".lector-minute-panel")
    expect(moment).to_contain_text("s2 is not reading")
    press_keys(lab, "ArrowRight")
    expect(moment).to_contain_text("10:01")
    expect(moment).to_contain_text("On it2")
    expect(moment.get_by_role("button", name="Base case").locator("img")).to_be_visible()
    expect(view.locator("path")).to_have_attribute("d", "M1 2.5h1L2 3.5h1L3 3.5h1")
    view.get_by_role("button", name="Play").click()
    lab.wait_for_value("view.minute", 3)
    expect(view.get_by_role("button", name="Play")).to_be_visible()


def test_lecture_view_explains_when_lecture_times_are_missing(lab):
    single_student_logs = "lw.read_logs('classroom/log.csv').select(students='s1')"
    lab.open(SETUP, f"lw.ReadingView({single_student_logs}, view='lecture')")
    expect(lab.find(".lector-reading").get_by_text("needs lecture times")).to_be_visible()


def test_explorer_shows_reading_metrics_per_slide(lab):
    hashed = "course.logs.rename({'week1': 'a', 'week2': 'b'})"
    lab.open(SETUP, "course.explore(page=2)", f"lw.SlideExplorer(course.topics, logs={hashed})")
    explorer, unmatched = (lab.find(".lector-explorer").nth(i) for i in range(2))
    metrics = explorer.locator(".lector-metric b")
    expect(metrics).to_have_text(["1 min 30 s", "2/3", "1", "1"])
    first = explorer.locator(".lector-filmstrip .lector-thumbnail").first
    expect(first).to_have_css("--metric-fraction", "50.00%")
    explorer.get_by_role("button", name="Markers").click()
    expect(first).to_have_css("--metric-fraction", "0.00%")
    explorer.get_by_role("button", name="Overview").click()
    readers = explorer.locator(".lector-row", has_text="Readers").locator("canvas")
    expect(readers).to_have_attribute("width", "7")
    assert read_opacities(readers) == [128, 255, 128, 0, 0, 128, 0]
    expect(unmatched.get_by_text("match no deck")).to_be_visible()
    expect(unmatched.locator(".lector-metric")).to_have_count(0)


def test_reading_view_shows_materials_and_weeks_without_pages(lab):
    OPENINGS.assign(name="<i>" + OPENINGS["material"]).to_csv(lab.root / "opens.csv", index=False)
    lab.open("import lector_widgets as lw\nview = lw.ReadingView(lw.read_logs('opens.csv'))\nview")
    view = lab.find(".lector-reading")
    readout, cells = view.locator(".lector-readout"), view.locator(".lector-heatmap .lector-cells")
    expect(readout).to_contain_text("3 of 3 students opened a material")
    expect(view.locator(".lector-name-tick")).to_have_text(["<i>A", "<i>B", "<i>C"])
    # Opacity is the square root of a cell's share of 3 openings.
    assert read_opacities(cells) == [255, 147, 0, 147, 147, 0, 0, 0, 147]
    cells.click(position={"x": 5, "y": 5})
    expect(readout).to_contain_text("ann<i>A3 openings (4 openings by 2 students)")
    lab.python("view._add_student_names({'ann': 'Ann Lee'})")
    expect(readout.locator("b")).to_have_text("Ann Lee")

    view.get_by_role("button", name="Weeks").click()
    expect(readout).to_contain_text("4 events in all, in 2 of 3 weeks")
    press_keys(lab, "ArrowRight", "ArrowRight")
    expect(readout).to_contain_text("Week 2, from 2024-04-15")
    view.get_by_label("Order").select_option(label="Sort by active weeks")
    lab.wait_for_value("view.order", "reach")
    for name in "Pages", "Minutes":
        view.get_by_role("button", name=name).click()
        expect(view.get_by_text("This view needs pages").filter(visible=True)).to_have_count(1)
