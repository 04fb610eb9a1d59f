import pandas as pd
import pytest

import lector_widgets as lw
from tests.risk.class_fixtures import create_logs
from tests.slide_fixtures import create_slides

LECTURES = pd.DataFrame(
    {
        "lecture": [1, 2],
        "starttime": ["2025-04-08 10:00", "2025-04-15 10:00"],
        "endtime": ["2025-04-08 11:00", "2025-04-15 11:00"],
    }
)
PAGE_VIEWS = [
    ("ann", "a", 1, "2025-04-08 10:10", 30),
    ("ann", "a", 2, "2025-04-08 15:00", 10),
    ("ann", "b", 1, "2025-04-15 10:10", 60),
    ("bob", "a", 2, "2025-04-08 10:10", 500),
]
TOPIC_NAMES = ["apple", "banana", "grape"]


@pytest.fixture(scope="module")
def fruit_topics():
    rows = [("a", 1, "", "apple, banana"), ("a", 2, "", "banana"), ("b", 1, "", "grape")]
    return lw.extract_topics(create_slides(rows), "binary")


@pytest.fixture(scope="module")
def logs():
    return create_logs(PAGE_VIEWS, lectures=LECTURES)


def test_preferences_match_manual_calculation_of_figure_11(logs, fruit_topics):
    preferences = lw.topic_preferences(logs, fruit_topics, TOPIC_NAMES)
    assert list(preferences.loc["ann"]) == pytest.approx([0.3, 0.4, 0.6])
    assert list(preferences.loc["bob"]) == [0, 1, 0]


def test_lecture_preferences_use_lecture_topics_and_nan_for_non_readers(logs, fruit_topics):
    preferences = lw.topic_preferences(logs, fruit_topics, lecture=1, period="out")
    assert preferences.loc["ann"].to_dict() == {"apple": 0, "banana": 1}
    assert preferences.loc["bob"].isna().all()


def test_by_lecture_uses_one_set_of_topics(logs, fruit_topics):
    by_lecture = lw.topic_preferences(logs, fruit_topics, TOPIC_NAMES, by="lecture")
    assert by_lecture.xs("ann", level="student").to_numpy().tolist() == [[0.75, 1, 0], [0, 0, 1]]
    assert by_lecture.loc["2", "bob"].isna().all()


def test_unmatched_reading_is_reported_and_excluded(fruit_topics):
    unmatched_rows = [("cat", "a", 9, "2025-04-09", 100), ("ann", "9f61", 1, "2025-04-09", 300)]
    with pytest.warns(lw.InputWarning, match=r"40.0% of the reading time \(400 s\), on 2 pages"):
        preferences = lw.topic_preferences(
            create_logs(PAGE_VIEWS + unmatched_rows), fruit_topics, TOPIC_NAMES
        )
    assert preferences.attrs["unmatched"][0] == {"material": "9f61", "pages": 1, "seconds": 300}
    assert list(preferences.loc["ann"]) == pytest.approx([0.3, 0.4, 0.6])
    assert preferences.loc["cat"].isna().all()


def test_preferences_raise_with_fix_when_no_material_matches(fruit_topics):
    logs = create_logs([("ann", "9f61", 1, "2025-04-09", 300)])
    with pytest.raises(lw.InputError, match=r"'9f61'.*'a', 'b'.*logs.rename"):
        lw.topic_preferences(logs, fruit_topics)
    assert lw.topic_preferences(logs.rename({"9f61": "b"}), fruit_topics).loc["ann", "grape"] == 1


def test_weeks_replace_missing_lecture_times_but_have_no_periods(fruit_topics):
    logs = create_logs(PAGE_VIEWS)
    by_week = lw.topic_preferences(logs, fruit_topics, TOPIC_NAMES, by="lecture")
    assert by_week.xs("ann", level="student").to_numpy().tolist() == [[0.75, 1, 0], [0, 0, 1]]
    with pytest.raises(lw.InputError, match="Set lectures"):
        lw.topic_preferences(logs, fruit_topics, by="lecture", period="in")
