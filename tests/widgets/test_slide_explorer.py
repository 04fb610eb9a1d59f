import numpy as np
import pandas as pd
import pytest
import traitlets

import lector_widgets as lw
from lector_widgets.slides import Picture
from lector_widgets.slides.rendering import compute_span_boxes
from lector_widgets.topics.methods import METHODS
from tests.topics.test_transcripts import write_deck, write_transcript
from tests.widgets.widget_requests import send_request


def test_invalid_trait_value_raises(english_topics):
    explorer = lw.SlideExplorer(english_topics, material="02-probability", page=4, topic="Outliers")
    assert explorer.topic == "outlier"
    for name, value, message in [
        ("page", 99, "1 to 13"),
        ("material", "week9", "Choose from: '01-"),
        ("topic", "outlyer", "Did you mean 'outlier'"),
    ]:
        with pytest.raises(traitlets.TraitError, match=message):
            setattr(explorer, name, value)
    with pytest.raises(TypeError, match="no option 'pgae'"):
        lw.SlideExplorer(english_topics, pgae=2)
    with pytest.raises(lw.InputError, match="Call extract_topics"):
        lw.SlideExplorer(english_topics.slides)


def test_page_is_reset_when_new_deck_lacks_it(recursion_slides):
    explorer = lw.SlideExplorer(lw.extract_topics(recursion_slides, "structure"), page=5)
    explorer.material = "week2"
    assert explorer.page == 1


@pytest.mark.parametrize("method", METHODS)
def test_slide_request_succeeds_for_every_slide_and_method(recursion_slides, tiny_encoder, method):
    topics = lw.extract_topics(recursion_slides, method, encoder=tiny_encoder)
    explorer = lw.SlideExplorer(topics)
    responses = [
        send_request(explorer, "slide", material, int(page)) for material, page in topics.pages
    ]
    assert [bool(response["ranked"]) for response in responses] == [
        True,
        True,
        True,
        False,
        True,
        True,
        True,
    ]
    overview = send_request(explorer, "overview")
    assert len(overview["cells"]) == 7 * len(overview["names"])
    assert sorted(send_request(explorer, "topic", topics.name("base case"))["rows"]) == [1, 6]


def test_topic_box_encloses_its_characters(english_topics):
    response = send_request(lw.SlideExplorer(english_topics), "slide", "01-describing-data", 7)
    slide = english_topics.slides.decks["01-describing-data"].slides[6]
    character_boxes = slide.boxes[slide.text.index("Median") :][:6]
    (boxes,) = (topic["boxes"] for topic in response["topic_boxes"] if topic["name"] == "median")
    assert boxes[0] == pytest.approx(
        [*character_boxes.min(0)[:2], *character_boxes.max(0)[2:]], abs=1e-3
    )


def test_wrapped_phrase_has_one_box_per_line():
    boxes = [[0.8, 0, 0.9, 0.1], [0.9, 0, 1, 0.1], [np.nan] * 4, [0, 0.1, 0.1, 0.2]]
    picture = Picture(b"", "image/png", 1, np.array(boxes, np.float32))
    assert compute_span_boxes(picture, 0, 4) == [[0.8, 0, 1, 0.1], [0, 0.1, 0.1, 0.2]]


def test_recommender_is_fitted_on_first_request(english_topics):
    explorer = lw.SlideExplorer(english_topics)
    assert "recommender" not in vars(explorer)
    pages = send_request(explorer, "suggestions", "02-probability", 8)["pages"]
    expected = (
        lw.PageRecommender(min_distance=2).fit(None, english_topics).recommend("02-probability", 8)
    )
    assert pages == expected[["page", "reason"]].to_dict("records")
    assert len(pages) == 3
    with pytest.raises(lw.InputError, match="Expected a recommender"):
        lw.SlideExplorer(english_topics, recommender="paper")


def test_course_shares_recommender_and_invalidates_it_with_jumps():
    course = lw.read_course(lw.demo_course().folder)
    course.topics = lw.extract_topics(course.slides, "structure")
    course.jumps = pd.DataFrame(
        [(student, "02-probability", 9, 2) for student in "abcde"],
        columns=["student", "material", "start", "end"],
    )
    explorer = lw.SlideExplorer(course.topics, recommender=course.recommender)
    pages = send_request(explorer, "suggestions", "02-probability", 9)["pages"]
    assert pages[0]["page"] == 2
    assert "5 students" in pages[0]["reason"]
    assert course.explore().widget("slides").recommender is explorer.recommender
    course.jumps = course.jumps[:1]
    course.explore()
    assert not course.is_cached("recommender")


def test_transcript_page_has_times_and_its_matching_slide(tmp_path):
    paths = [write_transcript(tmp_path / "talk.vtt"), write_deck(tmp_path / "lists.md")]
    explorer = lw.SlideExplorer(lw.extract_topics(lw.read_slides(paths), "structure"))
    assert [deck["times"] for deck in explorer._decks] == [["0:00", "1:00", "2:00", "2:58"], []]
    responses = [send_request(explorer, "slide", *key) for key in explorer.topics.pages.tolist()]
    assert [response["matching_slide"] for response in responses] == [3, None, 5, None, None, None]


def test_logs_without_pages_give_no_metrics_and_keep_suggestions(recursion_slides):
    events = {"student": ["ann"], "material": "week1", "time": "2025-04-14 09:00:00"}
    logs = lw.read_logs(pd.DataFrame(events).assign(operation="OPEN"))
    explorer = lw.SlideExplorer(lw.extract_topics(recursion_slides, "structure"), logs)
    response = send_request(explorer, "reading")
    assert (response["paged"], bytes(response["metrics"])) == ([], b"")
    assert bytes(send_request(explorer, "student_metrics")["rows"]) == b""
    assert send_request(explorer, "suggestions", "week1", 1)["pages"]
