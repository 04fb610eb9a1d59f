import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis.extra.numpy import array_shapes, arrays
from traitlets import TraitError

import lector_widgets as lw
from lector_widgets.errors import InputError
from lector_widgets.widgets.highlight_heatmap import find_highlight_runs
from tests.highlights.annotation_fixtures import SCORES, TEXT, create_highlights
from tests.widgets.widget_requests import send_request


@settings(derandomize=True, max_examples=50, deadline=None)
@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, min_side=0, max_side=7)))
def test_highlight_runs_reconstruct_matrix(matrix):
    counts = np.zeros(matrix.shape, int)
    for row, first, stop in find_highlight_runs(pd.DataFrame(matrix)):
        counts[row, first:stop] += 1
    assert (counts == matrix).all()


def test_section_response_has_merged_runs_by_student_index():
    widget = lw.HighlightHeatmap(create_highlights(), SCORES.iloc[1:])
    assert (widget.section, widget.sort) == ("pets", "score")
    response = send_request(widget, "section", "pets")
    words = [
        TEXT[start:end] for start, end in np.frombuffer(response["words"], np.uint32).reshape(-1, 2)
    ]
    runs = np.frombuffer(response["runs"], np.uint32).reshape(-1, 3)
    assert [(row, " ".join(words[start:stop])) for row, start, stop in runs] == [
        (0, "Cats chase"),
        (1, "chase mice"),
        (2, "Dogs"),
        (3, "chase"),
        (3, "loudly"),
    ]
    np.testing.assert_array_equal(np.frombuffer(response["scores"]), [np.nan, 0.7, 0.2, 0.4])
    order = np.frombuffer(send_request(widget, "row_order", "pets")["rows"], np.uint32)
    assert sorted(order) == [0, 1, 2, 3]
    assert send_request(widget, "section", "unread")["runs"] == b""


def test_selection_filters_highlights_by_student_and_span():
    widget = lw.HighlightHeatmap(create_highlights(), SCORES, section="pets", span=(8, 13))
    assert widget.selected_text == "chase"
    assert widget.selection["student"].tolist() == ["ann", "ann", "bob", "学生"]
    widget.selected = ["bob", "cy", "bob"]
    assert widget.selected == ["bob", "cy"]
    assert widget.selection.to_numpy().tolist() == [["bob", "pets", 8, 18, "chase mice", 0.7]]
    widget.section = "unread"
    assert (widget.span, widget.selected_text, len(widget.selection)) == (None, "", 0)


@pytest.mark.parametrize(
    ("traits", "message"),
    [
        ({"section": "cats"}, "no section 'cats'"),
        ({"selected": ["zoe"]}, "no student 'zoe'"),
        ({"span": (5, 5)}, "not a passage"),
        ({"span": (0, 500)}, "not a passage"),
        ({"mode": "contrast"}, "needs scores"),
        ({"mode": "weight"}, "needs scores"),
        ({"sort": "score"}, "needs scores"),
    ],
)
def test_invalid_trait_value_raises(traits, message):
    with pytest.raises(TraitError, match=message):
        lw.HighlightHeatmap(create_highlights(), **traits)


def test_invalid_argument_raises():
    with pytest.raises(InputError, match="read_highlights"):
        lw.HighlightHeatmap(SCORES)
    with pytest.raises(InputError, match="No scored section"):
        lw.HighlightHeatmap(create_highlights(), SCORES.assign(section="other"))
    with pytest.raises(InputError, match="highlight_signal"):
        lw.HighlightHeatmap(create_highlights(), signal=SCORES)


@pytest.fixture(scope="module")
def course():
    return lw.demo_course("en")


def test_slide_response_has_box_for_each_word(course):
    widget = lw.HighlightHeatmap(course.highlights)
    section = course.highlights.section(widget.section)
    slide = section.deck.slides[2]
    boxes = dict(send_request(widget, "slide", section.name, slide.page)["boxes"])
    start = section.slide_starts[2]
    first, stop = section.word_range(start, start + len(slide.text))
    assert list(boxes) == [*range(first, stop)]
    assert boxes[first][:2] == pytest.approx(slide.boxes[0, :2], abs=0.01)


def test_weights_response_matches_highlight_signal(course):
    name = next(iter(course.highlights.sections))
    section_highlights = course.highlights.select(sections=name)
    signal = lw.highlight_signal(section_highlights, course.quizzes)
    for widget in (
        lw.HighlightHeatmap(section_highlights, course.quizzes),
        lw.HighlightHeatmap(section_highlights, signal=signal),
    ):
        response = send_request(widget, "weights", name)
        weights = np.frombuffer(response["weights"], np.float32)
        np.testing.assert_allclose(weights, signal.weights(name), atol=1e-6)
        assert response["beats_chance"] == signal.beats_chance(name)
