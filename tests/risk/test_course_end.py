from datetime import date

import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets.errors import SettingError
from lector_widgets.risk.preferences import find_taught_decks
from lector_widgets.students import cut_at_course_end
from tests.risk.class_fixtures import create_logs

FIRST_LECTURE = pd.Timestamp("2025-04-08 10:30")


def make_logs(weekly_counts, lecture_count=0, **options):
    """Return logs in which the first `weekly_counts[week]` students have two events that week."""
    rows = [
        (f"u{student:02}", "m", 1, FIRST_LECTURE + pd.Timedelta(weeks=week), 45)
        for week, student_count in enumerate(weekly_counts)
        for student in range(student_count)
    ]
    if lecture_count:
        starts = pd.date_range(FIRST_LECTURE, periods=lecture_count, freq="7D")
        options["lectures"] = pd.DataFrame(
            {
                "lecture": range(1, lecture_count + 1),
                "start": starts,
                "end": starts + pd.Timedelta(hours=1),
            }
        )
    return create_logs(rows, **options)


@pytest.mark.parametrize("has_timetable", [False, True])
@pytest.mark.parametrize(
    ("term", "after_term"),
    [
        ([20], [0] * 18 + [5]),  # one lecture and a resit
        ([20, 18, 19], [0] * 10 + [12]),  # a resit by most of the class
        ([20, 18, 19], [0, 6]),  # an early resit
        ([20, 18, 19, 17, 3], [2, 1, 1, 2, 1, 1, 3, 5]),  # a tail with no gap
        ([20, 18, 19, 4], []),  # few readers in the last week
        ([40, 32, 24, 18, 14, 12, 9, 8, 7, 6], []),  # a gradual decline
        ([40] + [12] * 8, []),  # a first week in which all students log in
        ([20, 18, 19, 0, 0, 0, 0, 16], []),  # revision after a holiday
    ],
)
def test_inferred_end_excludes_exactly_the_events_after_term(term, after_term, has_timetable):
    logs = make_logs(term + after_term, min(len(term), 3) * has_timetable)
    result = cut_at_course_end(logs)
    assert len(result.logs) == 2 * sum(term)
    expected = f"({2 * sum(after_term)} later events left out)" if after_term else "end of the log"
    assert expected in result.description


def test_second_semester_is_included_unless_timetable_has_ended():
    weekly_counts = [20, 18, 19] + [0] * 10 + [17, 16]
    assert len(cut_at_course_end(make_logs(weekly_counts)).logs) == 2 * 90
    assert len(cut_at_course_end(make_logs(weekly_counts, 3)).logs) == 2 * 57


def test_cut_raises_setting_error_when_end_is_ambiguous():
    with pytest.raises(SettingError, match="Set until") as error:
        cut_at_course_end(make_logs([20] + [0] * 5 + [6] * 10))
    assert (error.value.setting, error.value.choices) == ("until", ["2025-04-15", "2025-07-22"])


@pytest.mark.parametrize(
    ("until", "expected"),
    [
        *(
            (day, "2025-04-16")
            for day in [
                "2025-04-15",
                date(2025, 4, 15),
                "15 April 2025",
                "2025/4/15",
                "2025年4月15日",
            ]
        ),
        ("2025-04-15 12:00", "2025-04-15 12:00"),
        ("2025-04-15T03:00Z", "2025-04-15 12:00"),
        ("15 Apr 2025 1:00 pm", "2025-04-15 13:00"),
        (2, "2025-04-15 11:30"),
        ("2", "2025-04-15 11:30"),
    ],
)
def test_explicit_until_sets_cutoff(until, expected):
    result = cut_at_course_end(make_logs([3, 3, 3], 3, timezone="Asia/Tokyo"), until)
    assert result.time == pd.Timestamp(expected, tz="Asia/Tokyo")
    assert len(result.logs) == 12


@pytest.mark.parametrize("until", ["soon", "05/06/2025", "2024-01-01", "2025-02-30", 7, ""])
def test_invalid_until_names_the_setting(until):
    with pytest.raises(SettingError, match="Set until") as error:
        cut_at_course_end(make_logs([3, 3]), until)
    assert error.value.setting == "until"


def test_until_is_read_in_the_date_order_of_the_log():
    logs = make_logs([3] * 6, date_order="dmy")
    assert cut_at_course_end(logs, "06/05/2025").time == pd.Timestamp("2025-05-07")


def test_existing_cutoff_is_preserved():
    logs = make_logs([20] + [0] * 18 + [5]).until("2026-01-01")
    assert cut_at_course_end(logs).logs is logs


def test_resit_reading_is_not_a_feature():
    logs = make_logs([20] + [0] * 18 + [5])
    scores = pd.Series([40] * 5 + [80] * 15, logs.students)
    result = lw.assess_risk(logs, None, scores, repeats=1)
    assert result.evidence.auc.mean == 0.5
    assert "through 2025-04-15" in result.verdict
    assert lw.compare_features(logs, None, scores, repeats=1).table["auc"].tolist() == [0.5]
    assert lw.assess_risk(logs, None, scores, until="2025-12-31", repeats=1).evidence.auc.mean == 1


def test_contributions_and_plans_use_only_taught_topics(simulated_class, topics, assessment):
    logs, scores, _ = simulated_class
    decks = list(topics.slides.decks)[:2]
    taught = {topic for deck in decks for topic in topics.candidates(deck)}
    assert not set(assessment.contributions["topic"]) <= taught
    early = lw.assess_risk(logs, topics, scores, until=2, repeats=1)
    for result in (early, assessment.apply(logs.until(2))):
        assert set(result.contributions["topic"]) <= taught
        plans = pd.concat(map(result.plan, result.table.index[:30]))
        assert set(plans["material"]) == set(decks)
    assert list(lw.topic_preferences(logs.until(2), topics)) == list(early.contributions["topic"])
    assert early.contributions["topic"].shape[1] == 50


def test_deck_opened_early_is_not_taught(topics):
    first, second, *_ = topics.slides.decks
    rows = [(f"u{student}", first, 1, FIRST_LECTURE, 60) for student in range(10)]
    early_rows = [(student, second, 1, "2025-04-09", 60) for student, *_ in rows]
    assert find_taught_decks(create_logs(rows + early_rows[:1]), topics) == [first]
    assert find_taught_decks(create_logs(rows + early_rows), topics) == [first, second]
    materials = pd.DataFrame({"lecture": [1, 2], "material": [first, second], "pages": 13})
    logs = create_logs(rows + early_rows, lectures=make_logs([1], 2).lectures, materials=materials)
    assert find_taught_decks(logs, topics) == [first]
