import shutil

import pytest
from playwright.sync_api import expect

from tests.highlights import annotation_fixtures

SETUP = "import lector_widgets as lw\nfrom annotation_fixtures import SCORES, create_highlights"
# Each shaded word with its opacity, as a percentage of the light theme's full color.
WORD_OPACITIES = """(reader) => Object.fromEntries([...reader.querySelectorAll("span")]
    .filter((span) => span.offsetParent && span.style.backgroundColor && span.innerText.trim())
    .map((span) => [span.innerText, getComputedStyle(span).backgroundColor.match(/\\/ (.*)\\)/)[1]])
    .map(([word, opacity]) => [word, Math.round(opacity / 0.007)]))"""


@pytest.fixture
def view(lab):
    shutil.copy(annotation_fixtures.__file__, lab.root)
    lab.open(SETUP, "view = lw.HighlightHeatmap(create_highlights(), SCORES)\nview")
    widget = lab.find(".lector-highlights")
    widget.get_by_text("chase", exact=True).wait_for()
    return widget


def drag_between(lab, element, start, end):
    """Drag between two points, given as fractions of an element's box."""
    element.scroll_into_view_if_needed()
    box = element.bounding_box()
    for (x, y), button_action in ((start, lab.page.mouse.down), (end, lab.page.mouse.up)):
        lab.page.mouse.move(box["x"] + x * box["width"], box["y"] + y * box["height"], steps=3)
        button_action()


def test_text_shading_matches_mode(lab, view):
    reader, status = view.locator(".lector-hl-text-view"), view.locator(".lector-hl-legend")
    expect(reader).to_contain_text("Dogs <b>bark</b> loudly.")
    rare_words = dict.fromkeys(
        ["Cats", "mice", "Dogs", "loudly"], 31
    )  # 25% on a scale that ends at 80%
    assert reader.evaluate(WORD_OPACITIES) == {"chase": 94} | rare_words
    reader.get_by_text("chase").hover()
    expect(view.get_by_role("tooltip")).to_contain_text("3 of 4 students (75%)")

    lab.python("view.selected = ['ann', 'bob']")
    expect(status).to_contain_text("2 selected students")
    assert reader.evaluate(WORD_OPACITIES) == {"Cats": 50, "chase": 100, "mice": 50}

    view.get_by_label("Shading").select_option(label="High against low scorers")
    expect(status).to_contain_text("Selected students: 1 who scored 0.9 or more against 1 below")
    expect(status.locator(".lector-hl-warning")).to_contain_text("Too few to tell")
    assert reader.evaluate(WORD_OPACITIES) == {"Cats": 100, "mice": 100}
    lab.python("view.selected = ['ann']")
    expect(status).to_contain_text("Too few selected students")
    assert reader.evaluate(WORD_OPACITIES) == {}
    lab.python("view.selected = []")
    expect(status).to_contain_text("2 who scored 0.7 or more against 2 below")
    assert reader.evaluate(WORD_OPACITIES) == dict.fromkeys(["chase", *rare_words], 50)

    lab.python("view.mode, view.selected = 'students', ['ann', 'bob']")
    view.get_by_label("Second student").focus()
    view.get_by_label("Second student").select_option(label="cy")
    lab.wait_for_value("view.selected", ["ann", "cy"])
    assert reader.evaluate(WORD_OPACITIES) == {"Cats": 100, "chase": 100, "Dogs": 100}
    expect(reader.get_by_text("Dogs")).to_have_count(2)

    lab.python("view.mode = 'weight'")
    expect(status.locator(".lector-hl-warning")).to_contain_text("students")
    lab.python("view.mode, view.section = 'share', 'unread'; view.selected = []")
    expect(status).to_contain_text("Nobody highlighted this section")


def test_students_and_span_sync_with_python(lab, view):
    reader, names = view.locator(".lector-hl-text-view"), view.locator(".lector-hl-names span")
    expect(names).to_have_text(["ann", "bob", "学生", "cy"])
    reader.get_by_text("chase").drag_to(reader.get_by_text("mice"))
    lab.wait_for_value("view.span, view.selected_text", ((8, 18), "chase mice"))
    view.get_by_role("button", name="Select the 3 who highlighted it").click()
    lab.wait_for_value("view.selected", ["ann", "bob", "学生"])
    lab.page.keyboard.press("Escape")
    lab.wait_for_value("view.span, view.selected", (None, []))

    drag_between(lab, view.locator(".lector-hl-cells"), (0.01, 0.6), (0.2, 0.9))
    lab.wait_for_value("view.selected, view.selected_text", (["学生", "cy"], "Cats chase"))
    view.get_by_role("button", name="Clear").focus()  # the first key replaces this button
    lab.page.keyboard.press("ArrowUp")
    lab.page.keyboard.press("Shift+ArrowRight")
    lab.wait_for_value("view.selected, view.selected_text", (["学生"], "Cats chase mice"))

    lab.python("view.span, view.sort = (3, 7), 'student'")
    expect(reader.locator(".lector-hl-selected")).to_have_text(["Cats"])
    expect(names).to_have_text(["ann", "bob", "cy", "学生"])


def test_view_scrolls_to_distant_passages_and_warns_when_weights_are_noise(lab):
    lab.open(
        """import numpy as np, lector_widgets as lw
highlights = lw.demo_course("ja").highlights.select(sections="03-recursion")
scores = highlights.table[["student", "section"]].drop_duplicates()
scores["score"] = np.random.default_rng(0).random(len(scores))
view = lw.HighlightHeatmap(highlights, scores, mode="weight")
view""",
        """from lector_widgets.highlights.sections import Section
text = "🙂 猫が庭を走る。犬は家で眠る。" * 400 + "\\n"
text = text + text.replace("。🙂", "。\\n🙂", 300) + "象が歩く。\\n" + text
row = highlights.table[:1].assign(section="long", start=0, end=9)
start = text.index("象")
long = lw.Highlights({"long": Section("long", text)}, row)
lw.HighlightHeatmap(long, span=(start, start + 1))""",
    )
    view, long_view = (lab.find(".lector-highlights").nth(i) for i in range(2))
    long_view.scroll_into_view_if_needed()
    expect(long_view.locator(".lector-hl-selected")).to_have_text("象")
    expect(long_view.locator(".lector-hl-selected")).to_be_in_viewport()

    expect(view.get_by_text("no better than chance")).to_be_visible()
    view.locator(".lector-mark").first.click()
    lab.wait_for_value("view.span == tuple(highlights.section().words[0])", True)
    drag_between(lab, view.locator(".lector-hl-minimap"), (0.5, 0.5), (0.999, 0.5))
    expect(view.locator(".lector-hl-slide").last.locator("img")).to_be_in_viewport()
    view.get_by_role("button", name="Text").click()
    expect(view.locator(".lector-hl-paragraph").first).not_to_be_in_viewport()
    expect(view.locator(".lector-hl-text-view")).to_have_attribute("lang", "ja")
