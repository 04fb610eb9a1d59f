"""Measures compared with a reference implementation that steps one second at a time."""

from collections import Counter

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lector_widgets as lw
from tests.reading.log_fixtures import COLUMNS, get_rows

pytestmark = pytest.mark.filterwarnings("ignore::lector_widgets.InputWarning")

START, TIMEOUT, PAGE_COUNT = pd.Timestamp("2024-04-08 09:00"), 30, 3
SLOTS = [(1, "before", 20), (1, "in", 40), (1, "after", 60), (2, "before", 80), (2, "in", 90)]
EVENTS = st.lists(
    st.tuples(
        st.sampled_from("ab"),
        st.sampled_from("AB"),
        st.sampled_from(["OPEN", "CLOSE", "NEXT", "PREV", "PAGE_JUMP", "ADD_MEMO"]),
        st.integers(1, PAGE_COUNT),
        st.integers(0, 120),
        st.integers(0, PAGE_COUNT - 1),
    ),
    min_size=1,
    max_size=20,
)


def get_timestamp(second):
    return START + pd.Timedelta(seconds=second)


def read_events(events):
    frame = pd.DataFrame([("z", "A", "CLOSE", 1, 0, 0), *events], columns=COLUMNS)
    lectures = pd.DataFrame(
        {
            "lecture": [1, 2],
            "start": [get_timestamp(20), get_timestamp(80)],
            "end": [get_timestamp(40), get_timestamp(90)],
        }
    )
    logs = lw.read_logs(
        frame.assign(eventtime=frame["eventtime"].map(get_timestamp)),
        lectures=lectures,
        timeout=TIMEOUT,
        page_timing="before",
    )
    return logs.with_pages({"A": PAGE_COUNT, "B": PAGE_COUNT})


def compute_reference_times(events):
    seconds, timeout_count, previous = Counter(), 0, {}
    for event in sorted(events, key=lambda event: event[4]):
        last, previous[event[0]] = previous.get(event[0]), event
        if last is None or last[2] == "CLOSE":
            continue
        student, material, operation, page, start, destination = last
        moves = {
            "NEXT": min(page + 1, PAGE_COUNT),
            "PREV": max(page - 1, 1),
            "PAGE_JUMP": destination + 1,
        }
        if event[4] - start > TIMEOUT:
            timeout_count += 1
            continue
        for second in range(start, event[4]):
            slot = next((slot[:2] for slot in SLOTS if second < slot[2]), (2, "after"))
            seconds[*slot, student, material, moves.get(operation, page)] += 1
    return seconds, timeout_count


@given(EVENTS, st.sampled_from([1, 2]), st.sampled_from(["before", "in", "after"]))
def test_reading_time_matches_reference_implementation(events, lecture, period):
    logs, (seconds, timeout_count) = read_events(events), compute_reference_times(events)
    assert get_rows(logs.reading_time(lectures=lecture, period=period)) == sorted(
        (*key[2:], total) for key, total in seconds.items() if key[:2] == (lecture, period)
    )
    assert logs.activity()[["READ_TIME", "TIME_OUT"]].sum().tolist() == [
        seconds.total(),
        timeout_count,
    ]


@given(EVENTS, st.integers(1, 120))
def test_until_equals_log_exported_at_cutoff(events, second):
    expected, truncated = (
        read_events([event for event in events if event[4] < second]),
        read_events(events).until(get_timestamp(second)),
    )
    assert get_rows(truncated.reading_time()) == get_rows(expected.reading_time())
    assert get_rows(truncated.marks()) == get_rows(expected.marks())
