"""What users wrote stays text. tests/browser/test_markup.py shows the same of the widgets."""

import re
import sys
from dataclasses import replace
from pathlib import Path
from xml.etree.ElementTree import fromstring

import pytest

import lector_widgets as lw
from lector_widgets.slides.rendering import render_slide
from tests.malformed_input.markup_course import MARKUP, read_course, write_course

pytestmark = [
    pytest.mark.filterwarnings("ignore::lector_widgets.errors.InputWarning"),
    pytest.mark.skipif(sys.platform == "win32", reason="Windows forbids < in a file's name"),
]
ROOT = Path(__file__).parents[2]
RESULTS = {
    "course": lambda course: course,
    "slides": lambda course: course.slides,
    "topics": lambda course: course.topics,
    "logs": lambda course: course.logs,
    "quality": lambda course: course.logs.quality,
    "highlights": lambda course: course.highlights,
    "feedback": lambda course: mark_all_topics_missed(
        lw.author_feedback(course.highlights, course.topics)
    ),
    "engagement": lambda course: course.engagement,
    "recommender": lambda course: course.recommender,
    "risk": lambda course: lw.assess_risk(course.logs, course.topics, course.grades, repeats=1),
}


def mark_all_topics_missed(feedback):
    """The repr shows only findings, and this class has none."""
    return replace(feedback, missed=feedback.topics)


@pytest.fixture(scope="module")
def course(tmp_path_factory):
    return read_course(write_course(tmp_path_factory.mktemp("marked")))


@pytest.mark.parametrize("name", RESULTS)
def test_repr_escapes_input_markup(course, name):
    result = RESULTS[name](course)
    html = (
        result._repr_mimebundle_()["text/html"] if name == "recommender" else result._repr_html_()
    )
    assert "<img" not in html
    assert html.startswith('<div class="mathjax_ignore')
    assert "&lt;img" in html or name in ("engagement", "recommender")  # which show only counts


def test_slide_svg_escapes_markup(course):
    svg = fromstring(render_slide(next(iter(course.slides.decks.values())), 1).data)
    assert MARKUP[:8] in "".join(svg.itertext())
    assert not [element for element in svg.iter() if element.tag.endswith("img")]


@pytest.mark.parametrize(
    ("files", "sink"),
    [
        ("src/**/*.ts", r"innerHTML|outerHTML|insertAdjacentHTML|srcdoc|document\.write|text/csv"),
        (
            "lector_widgets/**/*.py",
            r"escape=False|_repr_markdown_|[\s(]HTML\(|csv\.writer|\.to_csv\(\w+, index",
        ),
    ],
)
def test_source_has_no_unescaped_html_or_csv_sink(files, sink):
    paths = [path for path in ROOT.glob(files) if path.name != "export.py"]
    assert paths
    assert [path for path in paths if re.search(sink, path.read_text("utf-8"))] == []
