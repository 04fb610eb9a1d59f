import re

import pytest
from playwright.sync_api import expect

from tests.browser.actions import expect_slide
from tests.browser.lab import Lab, serve_jupyter

EXPLORER_CELL = """
import lector_widgets as lw
topics = lw.extract_topics(lw.read_slides(lw.demo_course({!r}).folder))
explorer = lw.SlideExplorer(topics, {})
explorer
"""


def get_topic_names(lab):
    return lab.find(".lector-topic .lector-name")


def test_topic_and_page_sync_with_python(lab):
    lab.open(EXPLORER_CELL.format("en", "material='04-hypothesis-tests', page=5"))
    expect_slide(lab, "04-hypothesis-tests", 5)
    assert lab.find(".lector-sheet img").evaluate("image => image.naturalWidth") == 1280
    assert lab.find(".lector-attention-mark").count() > 5
    expect(get_topic_names(lab).first).to_have_text("p-value")

    row = lab.find(".lector-topic").filter(has_text="null hypothesis")
    row.hover()
    expect(lab.find(".lector-highlighted").first).to_be_visible()
    expect(lab.find(".lector-tooltip")).to_contain_text("importance")
    row.click()
    lab.wait_for_value("explorer.topic", "null hypothesis")
    lab.find(".lector-topic-slides .lector-thumbnail").first.click()
    lab.wait_for_value("explorer.material, explorer.page", ("04-hypothesis-tests", 3))

    lab.page.keyboard.press("Escape")
    lab.wait_for_value("explorer.topic is None", True)
    lab.python("explorer.material = '01-describing-data'; explorer.page = 7")
    lab.python("explorer.topic = 'Medians'")
    expect_slide(lab, "01-describing-data", 7)
    expect(lab.find(".lector-topic[aria-pressed='true']")).to_contain_text("median")


def test_pager_balance_search_and_overview_update_traits(lab):
    lab.open(EXPLORER_CELL.format("ja", "page=12"))
    expect_slide(lab, "01-complexity-and-lists", 12)
    lab.find(".lector-slide-viewer").click(position={"x": 3, "y": 3})
    for _ in range(3):
        lab.page.keyboard.press("ArrowRight")
    expect_slide(lab, "02-stacks-and-queues", 2)
    lab.find(".lector-deck-select").select_option("04-sorting")
    lab.find(".lector-filmstrip .lector-thumbnail").nth(5).click()
    lab.wait_for_value("explorer.material, explorer.page", ("04-sorting", 6))
    expect_slide(lab, "04-sorting", 6)

    importance = lab.find(".lector-bar > :first-child").first
    assert importance.bounding_box()["width"] > 0
    lab.find("input[type=range]").fill("0")
    expect(importance).to_have_css("width", "0px")
    lab.wait_for_value("explorer.balance", 0.0)

    search = lab.find("input[type=search]")
    search.fill("ぴぼっと")
    search.press("Enter")
    lab.wait_for_value("explorer.topic", "ピボット")
    search.fill("再帰を止めるために必要なものは何か")
    search.press("Enter")
    expect(lab.find(".lector-topic-slides")).to_contain_text("best covered")
    lab.wait_for_value("explorer.material", "03-recursion")

    lab.find("button").filter(has_text="Overview").click()
    lab.find(".lector-row .lector-name").filter(has_text=re.compile("^連結リスト$")).click()
    expect(lab.find(".lector-topic-slides")).to_contain_text(
        re.compile(r"連結リスト.*is on \d+ slides")
    )
    lab.wait_for_value("explorer.topic, explorer.view", ("連結リスト", "overview"))


def test_pending_requests_fail_when_kernel_restarts(lab):
    lab.open(EXPLORER_CELL.format("en", "page=2"))
    expect_slide(lab, "01-describing-data", 2)
    lab.python("import time; explorer._handle_slide = lambda *_: time.sleep(60)")
    lab.find(".lector-explorer").press("End")
    expect(lab.find(".lector-message")).to_contain_text("Waiting for the kernel")
    lab.restart_kernel()
    message = "The kernel has stopped or restarted"
    expect(lab.find(".lector-message")).to_contain_text(message)
    lab.find(".lector-explorer").press("/")
    expect(lab.find(".lector-suggestions")).to_contain_text(message)


def test_markup_is_escaped_and_thumbnails_load_lazily_when_course_is_large(lab):
    lab.open("""
import pandas as pd, lector_widgets as lw
markup = "<img src=x onerror=window.ran=1>"
rows = [(markup, i, f"{markup} heap{i}", f"A heap{i} is a tree.") for i in range(1, 1501)]
slides = lw.read_slides(pd.DataFrame(rows, columns=["material", "page", "title", "body"]))
rendered_pages, picture = set(), slides.picture
def record_page(material, page, *args, **kwargs):
    rendered_pages.add(page)
    return picture(material, page, *args, **kwargs)
slides.picture = record_page
topics = lw.extract_topics(slides, "structure")
display(slides, topics, lw.SlideExplorer(topics))
""")
    lab.find(".lector-filmstrip").scroll_into_view_if_needed()
    expect(lab.find(".lector-filmstrip img").nth(4)).to_be_visible()
    expect(lab.find(".lector-deck-select")).to_contain_text("<img src=x")
    assert int(lab.python("max(rendered_pages)")) < 30
    assert lab.find("img[src='x']").count() == 0
    assert lab.page.evaluate("window.ran") is None


def test_demo_command_opens_tour_notebook(browser, tmp_path):
    with serve_jupyter(tmp_path, ("lector_widgets", "demo")) as server:
        redirect_files = (tmp_path / "runtime").glob("jpserver-file-to-run-*.html")
        assert "tree/lector-tour/01-tour.ipynb" in next(redirect_files).read_text()
        lab = Lab(browser, server, tmp_path / "root")
        lab.command("docmanager:open", path="lector-tour/01-tour.ipynb")
        expect(lab.page.get_by_role("heading", name="A tour of Lector")).to_be_visible()
        lab.close()


@pytest.mark.parametrize("theme", ["JupyterLab Light", "JupyterLab Dark"])
def test_chart_renders_offline_in_theme_text_color(lab, theme):
    lab.command("apputils:change-theme", theme=theme)
    lab.open("""
import lector_widgets as lw
course = lw.demo_course()
topics = lw.extract_topics(course.slides, "structure")
lw.chart(lw.evaluate_topics(topics, course.folder / "syllabus.csv"))
""")
    label = lab.find("svg text").filter(has_text="Keyphrases taken")
    expect(label).to_have_css("fill", re.compile(r"\(255, " if "Dark" in theme else r"\(0, "))
    assert lab.find("a").filter(has_text="Vega Editor").count() == 0
    lab.command("apputils:change-theme", theme="JupyterLab Light")


def test_previous_slide_is_removed_when_rendering_fails(lab):
    lab.open("""
import pathlib, shutil, lector_widgets as lw
decks = sorted(lw.demo_course().folder.glob("*.pdf"))
path = pathlib.Path(shutil.copy(decks[0], "replaced.pdf"))
explorer = lw.SlideExplorer(lw.extract_topics(lw.read_slides(path), "binary"), page=2)
explorer
""")
    expect_slide(lab, "replaced", 2)
    lab.python("shutil.copy(decks[1], path); explorer.page = 11")
    expect(lab.find(".lector-message")).to_contain_text("has changed")
    expect(lab.find(".lector-sheet img")).to_have_count(0)
    expect(lab.find(".lector-topic:visible")).to_have_count(0)
