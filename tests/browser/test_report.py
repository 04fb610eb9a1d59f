import pytest
from playwright.sync_api import expect

import lector_widgets as lw
from lector_widgets.widgets.dashboard_tabs import TOPIC_PREFIX
from tests.reports.report_fixtures import MARKUP, SECRET, create_course

pytestmark = pytest.mark.filterwarnings("ignore:Left out the scores")


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return create_course(tmp_path_factory.mktemp("course"))


@pytest.fixture(scope="module")
def dashboard(course):
    return course.explore()


@pytest.fixture
def open_report(browser, tmp_path):
    """Save a widget and open the file. It must log no error and make no HTTP request."""
    page = browser.new_page(viewport={"width": 1400, "height": 900}, offline=True)
    errors = []
    page.on("pageerror", lambda error: errors.append(error.stack))
    page.on("console", lambda line: line.type == "error" and errors.append(line.text))
    page.on(
        "request", lambda request: request.url.startswith("http") and errors.append(request.url)
    )

    def save_and_open(widget, **options):
        page.goto(widget.save_html(tmp_path / "報告 #1.html", **options).as_uri())
        return page

    yield save_and_open
    page.close()
    assert errors == []


def test_dashboard_report_works_offline(open_report, dashboard, course):
    page = open_report(dashboard)
    slides = page.locator("[data-tab=slides]")
    expect(slides.locator("img").first).to_be_visible()

    topic = course.topics.keyphrases(80, by="course")["topic"].iloc[-1]
    slides.get_by_role("combobox", name="Find a topic", exact=True).fill(topic)
    expect(slides.locator(".lector-suggestions").get_by_role("option").first).to_have_text(topic)
    expect(slides.get_by_text("Slides about")).to_have_count(0)
    page.keyboard.press("Enter")
    expect(page.get_by_label("Colour by")).to_have_value(TOPIC_PREFIX + topic)

    selectors_by_tab = {"Reading": "canvas", "Highlights": "img", "Jumps": "img", "Learner": "img"}
    for tab, selector in selectors_by_tab.items():
        page.get_by_role("tab", name=tab).click()
        expect(page.locator(f"[data-tab={tab.lower()}] {selector}").first).to_be_visible()
    learner = page.locator("[data-tab=learner]")
    learner.get_by_label("Student", exact=True).select_option("Student 17")
    expect(learner.get_by_label("Novelty")).to_be_disabled()
    expect(page.locator(".lector-chips")).to_contain_text("Student 17")
    page.get_by_role("tab", name="Risk").click()
    expect(page.locator("[data-tab=risk] [aria-selected=true]")).to_contain_text("Student 17")
    assert SECRET not in page.content()
    assert "live notebook" not in page.locator("main").text_content()

    backgrounds = "rgb(255, 255, 255)", "rgb(33, 33, 33)"
    for scheme, color in zip(("light", "dark"), backgrounds, strict=True):
        page.emulate_media(color_scheme=scheme)
        expect(page.locator(".lector-dashboard")).to_have_css("background-color", color)


def test_map_report_computes_same_differences_as_python(open_report, dashboard):
    space = dashboard.widget("students")
    page = open_report(space, name_students=True, title=MARKUP)
    expect(page.locator(".lector-axes")).to_be_hidden()
    expect(page.get_by_label("Projection").locator("option")).to_have_text(["β-VAE", "PCA"])
    expect(page.locator(".lector-latent")).to_contain_text(f"{len(space._students)} students")
    page.locator(".lector-latent").focus()
    page.keyboard.press("n")
    page.keyboard.press("Enter")
    status = page.locator(".lector-selection-panel [role=status]")
    expect(status).to_contain_text(MARKUP)
    space.selection = [status.text_content()]
    expected = space.differences.head(40)
    expect(page.locator(".lector-difference .lector-clip")).to_have_text(list(expected.index))
    widths = page.locator(".lector-null-band").evaluate_all(
        "(bands) => bands.map((band) => parseFloat(band.style.width))"
    )
    assert widths == pytest.approx(list(200 * expected["chance"]), abs=0.02)
    assert page.title() == MARKUP


def test_review_report_is_read_only(open_report, course, tmp_path):
    review = lw.KeyphraseReview(course.topics, tmp_path / "review.jsonl", reviewer="r1")
    review._handle_save("", {"row": 0, "action": "add", "term": "my own term"})
    page = open_report(review)
    expect(page.get_by_text("my own term")).to_be_visible()
    page.locator(".lector-review").focus()
    page.keyboard.press("x")
    page.keyboard.press("ArrowRight")
    expect(page.get_by_text("my own term")).to_have_count(0)
    expect(page.get_by_role("button", name="Reject")).to_have_count(0)
    expect(page.get_by_role("alert")).to_be_hidden()
