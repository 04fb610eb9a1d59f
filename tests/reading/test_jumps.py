"""Complete jumps, on fixed examples and against a reference automaton."""

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lector_widgets as lw
from tests.reading.log_fixtures import COLUMNS, DAY, LECTURES, create_log, get_rows
from tests.slide_fixtures import create_slides

OPERATIONS = [*["NEXT"] * 4, "PREV", "PAGE_JUMP", "SEARCH_JUMP", "ADD_MEMO", "OPEN", "CLOSE"]


def find_jumps(*events, **options):
    jumps = lw.read_logs(create_log(*events)).jumps(**options)
    return get_rows(jumps[["start", "end", "kind", "steps", "seconds"]])


def test_short_dwell_times_continue_a_jump():
    logs = lw.read_logs(
        create_log(
            "ann A PREV 9 10:00:00",
            "ann A PREV 8 10:00:09",
            "ann A NEXT 7 10:00:19",
            "ann A CLOSE 8 10:01:00",
        )
    )
    assert " ".join(logs.jumps()) == "student material start end kind steps time seconds"
    assert get_rows(logs.jumps()) == [
        ("ann", "A", 9, 7, "turns", 2, pd.Timestamp(f"{DAY} 10:00:00"), 10),
        ("ann", "A", 7, 8, "turns", 1, pd.Timestamp(f"{DAY} 10:00:19"), 41),
    ]


@pytest.mark.parametrize(
    ("later_events", "seconds"),
    [
        (["ann A CLOSE 4 10:20:00"], 1200),
        (["ann A CLOSE 4 10:20:01"], None),
        (["ann A CLOSE 4 10:00:05", "ann A OPEN 4 10:00:30"], None),
        (["ann A ADD_MARKER 4 10:00:05", "ann A CLOSE 4 10:00:12"], 12),
        (["ann A ADD_MEMO 4 10:00:30", "bob A OPEN 1 10:05:00"], 30),
        (["ann B OPEN 1 10:00:40"], 40),
        (["bob A NEXT 4 10:00:40"], None),
        ([], None),
    ],
)
def test_dwell_time_depends_on_later_events(later_events, seconds):
    expected = [(5, 4, "turns", 1, seconds)] if seconds else []
    assert find_jumps("ann A PREV 5 10:00:00", *later_events) == expected


def test_max_seconds_may_exceed_timeout():
    events = "ann A PREV 5 10:00:00", "ann A CLOSE 4 11:00:00"
    assert find_jumps(*events, max_seconds=3600) == [(5, 4, "turns", 1, 3600)]
    assert len(lw.read_logs(create_log(*events), timeout=3600).jumps()) == 1


def test_mixed_run_has_kind_of_last_direct_move():
    assert find_jumps(
        "ann A PAGE_JUMP 9 10:00:00 5",
        "ann A BOOKMARK_JUMP 6 10:00:02",
        "ann A PREV 3 10:00:04",
        "ann A PREV 2 10:00:30",
        "ann A CLOSE 1 10:00:50",
    ) == [(9, 2, "bookmark", 3, 26), (2, 1, "turns", 1, 20)]


def test_return_to_start_page_is_not_a_jump():
    assert (
        find_jumps("ann A PREV 5 10:00:00", "ann A NEXT 4 10:00:02", "ann A CLOSE 5 10:01:00") == []
    )


def test_discontinuous_page_starts_a_new_jump():
    events = "ann A PREV 9 10:00:00", "ann A PREV 3 10:00:02", "ann A CLOSE 2 10:00:22"
    assert find_jumps(*events) == [(3, 2, "turns", 1, 20)]


def test_jump_is_selected_by_its_start_time():
    events = create_log(
        "ann A PREV 9 09:59:58",
        "ann A PREV 8 10:00:01",
        "ann B OPEN 1 10:00:31",
        "bob B OPEN 3 10:00:00",
    )
    logs = lw.read_logs(events, lectures=LECTURES).with_pages({"A": 20})
    before = logs.jumps(period="before", materials="A")
    assert get_rows(before[["start", "end", "seconds"]]) == [(9, 7, 30)]
    assert before.attrs == {"pages": {"A": 20}}
    assert logs.jumps(period="in").empty
    assert logs.jumps(students="bob").attrs == {"pages": {"A": 20, "B": 3}}
    assert [*logs.until(f"{DAY} 08:00").jumps()] == [*before]


def test_slides_set_the_minimum_for_each_page():
    slides = create_slides([("A", 1, "", ""), ("A", 2, "", "字" * 250), ("A", 3, "", "Short")])
    events = [
        "ann A PREV 5 10:00:00",  # page 4 has no slide, and needs 10 s
        "ann A PREV 4 10:00:09",  # page 3 needs the minimum, 2 s
        "ann A PREV 3 10:00:11",  # page 2 needs 30 s
        "ann A PREV 2 10:00:40",
        "ann A CLOSE 1 10:00:43",
    ]
    assert find_jumps(*events, min_seconds=slides) == [(5, 3, "turns", 2, 2), (3, 1, "turns", 2, 3)]
    with pytest.warns(lw.InputWarning, match="no slides for .?B"):
        find_jumps(*events, "ann B OPEN 1 10:01:00", min_seconds=slides)
    with pytest.raises(lw.InputError, match=r"logs\.rename"):
        find_jumps("ann B OPEN 1 10:01:00", min_seconds=slides)


@pytest.mark.parametrize(
    "options",
    [{"min_seconds": value} for value in (-1, "10", None, float("nan"), 5000)]
    + [{"max_seconds": value} for value in (0, "long", float("nan"))],
)
def test_invalid_threshold_error_names_the_parameter(options):
    with pytest.raises(lw.InputError, match=f"^{next(iter(options))} must"):
        find_jumps("ann A OPEN 1 10:00:00", **options)


def run_automaton(events, min_seconds, max_seconds):
    """The paper's four states, one event at a time, for one student's rows of `logs.events`."""
    stack, jumps = [], []

    def check_dwell_time(end_time):
        """Dump the stack if the dwell time is in range. Return whether it is too short."""
        first, last = stack[0], stack[-1]
        dwell_seconds = (end_time - last.time).total_seconds()
        if (
            min_seconds <= dwell_seconds <= max_seconds
            and dwell_seconds > 0
            and first.page != last.showing
        ):
            jump_kinds = [move.operation[:-5].lower() for move in stack if "JUMP" in move.operation]
            pages = first.student, first.material, first.page, last.showing
            jumps.append(
                (*pages, ["turns", *jump_kinds][-1], len(stack), first.time, dwell_seconds)
            )
        return dwell_seconds < min_seconds

    for event in events.fillna({"page": 0, "showing": 0}).itertuples():
        is_move_operation = event.operation in ("NEXT", "PREV") or "JUMP" in event.operation
        is_move = is_move_operation and (event.page != event.showing or not event.page)
        if stack:  # Record
            is_same_page = event.material == stack[-1].material and event.page in (
                0,
                stack[-1].showing,
            )
            is_continuous = is_same_page and event.operation not in ("OPEN", "CLOSE")
            if is_continuous and not is_move:
                continue
            if not (check_dwell_time(event.time) and is_continuous):
                stack.clear()  # Ready
        if is_move and event.page and event.showing:
            stack.append(event)
        else:
            stack.clear()
    if stack:
        check_dwell_time(events["time"].iloc[-1])
    return jumps


def find_reference_jumps(logs, min_seconds, max_seconds):
    students = logs.events.groupby("student")
    return [
        jump for _, events in students for jump in run_automaton(events, min_seconds, max_seconds)
    ]


@st.composite
def draw_events(draw):
    """Draw mostly consistent events, and some with another material, another page or no page."""
    events = [("z", "A", "CLOSE", 1, 0, None)]
    for student in "abc":
        page, second = 3, 0
        for _ in range(draw(st.integers(0, 14))):
            operation, target = draw(st.sampled_from(OPERATIONS)), draw(st.integers(0, 5))
            anomaly = draw(st.integers(0, 20))
            second += draw(st.sampled_from([0, 1, 2, 4, 5, 6, 20, 21]))
            logged_page = {18: None, 19: target + 1}.get(anomaly, page)
            events.append((student, "AB"[anomaly == 20], operation, logged_page, second, target))
            moves = {"NEXT": min(page + 1, 6), "PREV": max(page - 1, 1)}
            page = target + 1 if "JUMP" in operation else moves.get(operation, page)
    frame = pd.DataFrame(events, columns=COLUMNS).astype(
        {"pageno": "Int64", "description": "Int64"}
    )
    return frame.assign(
        eventtime=pd.Timestamp(f"{DAY} 10:00") + pd.to_timedelta(frame["eventtime"], "s")
    )


@pytest.mark.filterwarnings("ignore::lector_widgets.InputWarning")
@settings(max_examples=150)
@given(draw_events(), st.sampled_from([5, 0, 20]))
def test_jumps_match_reference_automaton(events, min_seconds):
    logs = lw.read_logs(events, timeout=20, page_timing="before")
    assert get_rows(logs.jumps(min_seconds)) == find_reference_jumps(logs, min_seconds, 20)


def test_real_log_jumps_match_reference_automaton(real_data):
    logs = lw.read_logs(real_data / "logs" / "icce2018" / "clickstream.csv")
    jumps = logs.jumps()
    assert get_rows(jumps) == find_reference_jumps(logs, 10, 1200)
    assert ((jumps["end"] - jumps["start"]).abs() > 1).sum() == 1463


def test_min_seconds_uses_slides_of_topics(english_topics):
    logs = lw.demo_course("en", students=20).logs
    assert (
        get_rows(logs.jumps(english_topics))
        == get_rows(logs.jumps(english_topics.slides))
        != get_rows(logs.jumps())
    )
