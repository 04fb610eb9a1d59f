"""Page visits, and the engagement events derived from them."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lector_widgets as lw
from lector_widgets.errors import InputError, InputWarning
from lector_widgets.learners.from_logs import compute_page_topics
from tests.reading.log_fixtures import DAY, create_log, get_rows

# At 144.42 words a minute, page 2 takes 5.8 seconds. Page 4 is blank, and there is no page 9.
EVENTS = [
    "ann week1 OPEN 1 10:00:00",
    "ann week1 NEXT 1 10:00:00",
    "ann week1 ADD_MEMO 2 10:00:03",
    "ann week1 NEXT 2 10:00:06",
    "ann week1 NEXT 3 15:00:00",
    "ann week1 CLOSE 4 15:00:02",
    "bob week1 OPEN 2 10:00:01",
    "bob week1 CLOSE 2 10:00:06",
    "bob week1 OPEN 9 10:01:00",
    "bob week2 OPEN 1 10:01:09",
]


@pytest.fixture(scope="module")
def topics(recursion_slides):
    return lw.extract_topics(recursion_slides, method="tfidf")


@pytest.fixture(scope="module")
def logs():
    return lw.read_logs(create_log(*EVENTS))


def test_visits_have_duration_and_read_status(logs):
    visits = logs.visits(6).fillna({"seconds": -1})
    assert get_rows(visits[["page", "seconds", "read"]]) == [
        *[(1, 0, False), (2, 6, True), (3, -1, False), (4, 2, False)],
        *[(2, 5, False), (9, 9, True), (1, -1, False)],
    ]
    assert pd.factorize(visits["sitting"])[0].tolist() == [0, 0, 0, 1, 2, 3, 4]


@given(
    st.lists(
        st.tuples(
            *(st.sampled_from("ab"), st.sampled_from("AB")),
            *(st.sampled_from(["OPEN", "NEXT", "PREV", "ADD_MEMO", "CLOSE"]), st.integers(1, 3)),
            st.integers(0, 9),
        ),
        min_size=1,
    )
)
def test_visit_durations_sum_to_reading_time(events):
    closing = [f"{student} A CLOSE 1 10:01:00" for student in "ab"]
    logs = lw.read_logs(
        create_log(*("{} {} {} {} 10:00:0{}".format(*event) for event in events), *closing)
    )
    totals = logs.visits().groupby(["student", "material", "page"])["seconds"].sum()
    assert get_rows(totals[totals > 0].reset_index()) == get_rows(logs.reading_time())


def test_visit_is_engaged_when_it_reaches_reading_time(logs, topics):
    events = lw.engagement(logs, topics)
    assert get_rows(events.table[["student", "page", "engaged", "new_visit"]]) == [
        ("ann", 1, False, True),
        ("ann", 2, True, False),
        ("bob", 2, False, True),
        ("bob", 9, False, True),
        ("ann", 4, True, True),
    ]
    assert events.table["time"][0] == pd.Timestamp(f"{DAY} 10:00", tz="UTC").timestamp()
    assert (events.topics[3:] == -1).all()
    assert [note[:20] for note in events.notes] == [
        *("2 visits left out, a", "1 visit to pages tha", "1 visit to slides th")
    ]
    assert events.content is topics


def test_engagement_applies_dwell_limits_and_selectors(logs, topics):
    events = lw.engagement(logs, topics, min_seconds=5, max_seconds=8, students="bob")
    assert events.table["engaged"].tolist() == [True, False]


def test_events_and_pages_share_topic_indices(logs, topics):
    pages, topic_indices, coverage, names = compute_page_topics(topics, 2)
    events = lw.engagement(logs, topics, n_topics=2)
    assert (len(pages), events.names) == (7, names)
    assert [names[n] for n in events.topics[1]] == list(topics.explain("week1", 2, 2)["topic"])
    np.testing.assert_array_equal(events.coverage[1], coverage[1])
    assert coverage[topic_indices >= 0].mean() == pytest.approx(0.2)


def test_engagement_warns_or_raises_when_materials_have_no_deck(logs, topics):
    with pytest.warns(InputWarning, match="no slides for 'other'"):
        assert (lw.engagement(logs.rename({"week1": "other"}), topics).topics == -1).all()
    with pytest.raises(InputError, match=r"logs\.rename"):
        lw.engagement(logs.rename({"week1": "A", "week2": "B"}), topics, min_seconds=5)


def test_engagement_raises_for_invalid_input(logs, topics):
    with pytest.raises(InputError, match="known duration"):
        lw.engagement(logs, topics, materials="week2")
    with pytest.raises(InputError, match="n_topics"):
        lw.engagement(logs, topics, n_topics=0)
    with pytest.raises(InputError, match="Expected logs"):
        lw.engagement(topics, logs)


def test_course_engagement_is_recomputed_when_topics_change(logs, topics):
    course = lw.demo_course()
    course.logs, course.topics = logs, topics
    assert course.engagement is course.engagement
    course.topics = lw.extract_topics(topics.slides, method="tfidf")
    assert course.engagement.content is course.topics
