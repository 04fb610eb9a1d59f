import pytest
from playwright.sync_api import expect

from tests.malformed_input.markup_course import MARKUP, write_course

DASHBOARD = f"""
import lector_widgets as lw
course = lw.read_course({MARKUP!r})
course.topics = lw.extract_topics(course.slides, "structure")
dashboard = course.explore()
display(course, lw.chart(course.logs))
dashboard
"""
TABS = ["slides", "reading", "highlights", "jumps", "risk", "learner"]


def assert_markup_is_escaped(page):
    for tab in TABS:
        page.locator(".lector-tabs").get_by_role("tab", name=tab).click()
        expect(page.locator(f"[data-tab={tab}]")).to_contain_text(MARKUP, timeout=120_000)
        expect(page.locator("[onerror], img[src=x], .lector mjx-container")).to_have_count(0)
    assert page.title() != "ran"


@pytest.mark.filterwarnings("ignore::lector_widgets.errors.InputWarning")
def test_markup_is_escaped_in_dashboard_and_report(lab, browser):
    write_course(lab.root)
    lab.open(DASHBOARD)
    assert_markup_is_escaped(lab.page)
    lab.python("dashboard.save_html('marked.html', name_students=True)")
    with browser.new_page(offline=True) as report:
        report.goto((lab.root / "marked.html").as_uri())
        assert_markup_is_escaped(report)
