"""Page conventions, operation names and outlier pages."""

import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets.errors import SettingError
from tests.reading.format_variants import (
    GERMAN_NAMES,
    PAGE_COUNT,
    compute_true_times,
    create_three_page_log,
    format_log,
    get_findings,
    get_mean_times,
    simulate_walks,
)
from tests.reading.log_fixtures import create_log, get_rows, patch_size_limits

pytestmark = pytest.mark.filterwarnings("ignore::lector_widgets.InputWarning")

TRUE_TIMES = {1: 10, 2: 300, 3: 30}


@pytest.mark.parametrize(
    ("changes", "concern"),
    [
        ({"pages": (1, 2, 3, 3)}, "page after the action: 24 rows"),
        ({"pages": (0, 0, 1, 2)}, "pages counted from 0: 24 rows"),
        ({"pages": (0, 1, 2, 2)}, "page after the action.*pages counted from 0"),
        ({"operations": ("open_book", "next_page", "Page Forward", "close_book")}, "as NEXT"),
        ({"operations": ("開く", "次のページ", "次のページ", "閉じる")}, "as NEXT"),
        ({"operations": ("op1", "op2", "op2", "op3")}, "OP1 as OPEN, OP2 as NEXT, OP3 as CLOSE"),
        ({"operations": ("view", "view", "view", "CLOSE"), "pages": (0, 1, 2, 2)}, "from 0"),
    ],
)
def test_convention_is_inferred_and_reported(changes, concern):
    with pytest.warns(lw.InputWarning, match=concern):
        logs = lw.read_logs(create_three_page_log(**changes))
    assert get_mean_times(logs) == TRUE_TIMES
    assert set(logs.completion()["completion"]) == {1}


def test_default_convention_is_stated_without_a_concern():
    quality = lw.read_logs(create_three_page_log()).quality
    assert quality.concerns == []
    assert quality.notes == [
        "The DataFrame: pages count from 1, and a row has the page before its action; "
        "100.0% of 12 page turns agree with the adjacent row"
    ]


@pytest.mark.parametrize("names", [None, GERMAN_NAMES])
@pytest.mark.parametrize("first_page", [0, 1])
@pytest.mark.parametrize("timing", ["before", "after"])
def test_reading_time_matches_simulation_in_every_format(timing, first_page, names):
    for seed in range(3):
        walks = simulate_walks(seed)
        logs = lw.read_logs(format_log(walks, timing, first_page, names))
        assert get_rows(logs.reading_time()) == compute_true_times(walks)
        moves = walks.query("before != after").groupby(["student", "before", "after"]).size()
        assert logs.transitions()["count"].tolist() == moves.tolist()


def test_inference_is_unchanged_when_log_is_partitioned():
    walks = simulate_walks()
    with patch_size_limits(100, 50):
        logs = lw.read_logs(format_log(walks, "after", 0, GERMAN_NAMES))
    assert get_rows(logs.reading_time()) == compute_true_times(walks)


def test_convention_is_inferred_per_file():
    first, second = simulate_walks(1, ["a", "b"]), simulate_walks(2, ["c", "d"])
    logs = lw.read_logs([format_log(first), format_log(second, "after", 0)])
    assert get_rows(logs.reading_time()) == compute_true_times(pd.concat([first, second]))


@pytest.mark.parametrize("first_destination", [0, 1])
@pytest.mark.parametrize("first_page", [0, 1])
def test_jump_destination_may_be_zero_or_one_based(first_page, first_destination):
    walks = simulate_walks()
    events = format_log(walks, first_page=first_page)
    logs = lw.read_logs(events.assign(description=walks["after"] - 1 + first_destination))
    assert get_rows(logs.reading_time()) == compute_true_times(walks)


def test_ambiguous_timing_raises_until_it_is_set():
    events = create_three_page_log((None, "NEXT", "NEXT", "CLOSE"), (1, 2, 3, 3))
    with pytest.raises(SettingError, match='Set page_timing to "before"') as raised:
        lw.read_logs(events)
    assert (raised.value.setting, raised.value.choices) == ("page_timing", ["before", "after"])
    logs = lw.read_logs(events, page_timing="after")
    assert (get_mean_times(logs), logs.quality.concerns) == ({2: 300, 3: 30}, [])


def test_page_timing_warns_when_log_contradicts_it():
    with pytest.warns(lw.InputWarning, match="inconsistent page turns"):
        lw.read_logs(format_log(simulate_walks()).eval("page = 2 * page"), page_timing="before")


def test_placeholder_zero_is_an_unknown_page():
    logs = lw.read_logs(create_three_page_log(pages=(0, 1, 2, 3)))
    assert get_mean_times(logs) == TRUE_TIMES
    assert get_findings(logs) == {"unknown page": 6}


def test_ambiguous_first_page_raises_until_it_is_set():
    events = create_three_page_log()
    events.loc[events["student"] > "d", "page"] -= 1
    events.loc[events["student"] > "d", "material"] = "other"
    with pytest.raises(SettingError, match="Set first_page to 0 or 1") as raised:
        lw.read_logs(events)
    assert raised.value.setting == "first_page"
    assert lw.read_logs(events, first_page="0").materials["highest_page"].tolist() == [4, 3]


def test_ambiguous_operation_raises_until_it_is_set():
    events = create_three_page_log(("OPEN", "op2", "op2", "op2"), (1, 1, 2, 3))
    with pytest.raises(SettingError, match="operation 'OP2'") as raised:
        lw.read_logs(events)
    assert (raised.value.setting, raised.value.keys) == ("operations", ["OP2"])
    assert get_mean_times(lw.read_logs(events, operations={"op2": "next"})) == TRUE_TIMES
    assert get_mean_times(lw.read_logs(events, operations={"op2": "VIEW"})) == {1: 310, 2: 30}


@pytest.mark.parametrize("name", ["page_view", "op9"])
def test_page_views_are_not_classified_as_turns(name):
    events = create_three_page_log((name, name, name, "CLOSE"), (1, 2, 3, 3))
    logs = lw.read_logs(events)
    assert get_mean_times(logs) == TRUE_TIMES
    assert get_findings(logs) == {"unknown operation": 18}


def test_synonym_is_not_renamed_when_pages_contradict_it():
    events = create_three_page_log(("OPEN", "back", "NEXT", "CLOSE"), (2, 2, 2, 3))
    assert lw.read_logs(events).activity().loc["a", ["BACK", "PREV"]].tolist() == [1, 0]


@pytest.mark.parametrize(
    "options",
    [
        {"page_timing": "during"},
        {"first_page": 2},
        {"operations": ["NEXT"]},
        {"operations": {"weiter": 1}},
        {"id_matching": True},
        {"timeout": 0},
        {"date_order": "ydm"},
        {"timezone": "Tokyo"},
        {"columns": {"Login": "student"}},
    ],
)
def test_invalid_value_names_its_setting(options):
    with pytest.raises(SettingError) as raised:
        lw.read_logs(create_three_page_log(), **options)
    assert [raised.value.setting] == list(options)


@pytest.mark.parametrize("outlier", [20250408, 9999, 999, 60, 2**31 - 1])
@pytest.mark.parametrize("timing", ["before", "after"])
def test_outlier_page_is_reported_and_replaced(timing, outlier):
    walks = simulate_walks()
    events = format_log(walks, timing)
    is_turn = walks["operation"].isin(["NEXT", "PREV"])
    index = walks.index[is_turn & is_turn.shift(fill_value=False)][7]
    events.loc[index, "page"] = outlier
    with pytest.warns(lw.InputWarning, match=f"stray page number: 1 row .* row {index + 1} has"):
        logs = lw.read_logs(events)
    assert get_rows(logs.reading_time()) == compute_true_times(walks)
    assert set(logs.completion()["pages"]) == {PAGE_COUNT}


def test_sentinel_page_in_every_session_is_an_outlier():
    logs = lw.read_logs(create_three_page_log(pages=(1, 1, 2, 9999)))
    assert get_findings(logs) == {"stray page number": 6, "unknown page": 6}
    assert get_rows(logs.completion()[["pages_read", "pages"]].drop_duplicates()) == [(3, 3)]


def test_outlier_jump_destination_falls_back_to_next_page():
    events = create_log(
        "a A OPEN 1 10:00:01", "a A JUMP 1 10:00:02 20250408", "a A CLOSE 5 10:00:09"
    )
    assert get_rows(lw.read_logs(events).reading_time()) == [("a", "A", 1, 1), ("a", "A", 5, 7)]


@pytest.mark.parametrize(
    ("later_events", "pages"),
    [
        (["a A JUMP 2 10:00:05 589", "a A CLOSE 590 10:00:09"], None),
        (["a A OPEN 589 10:00:05", "a A NEXT 589 10:00:06", "a A CLOSE 590 10:00:09"], None),
        (["a A OPEN 590 10:00:05"], 600),
    ],
)
def test_distant_page_of_a_long_book_is_kept(later_events, pages):
    events = create_log("a A OPEN 1 10:00:01", "a A NEXT 1 10:00:02", *later_events)
    logs = lw.read_logs(events, materials=pd.DataFrame({"material": ["A"], "pages": [pages]}))
    assert (logs.materials["highest_page"].tolist(), get_findings(logs)) == ([590], {})


def test_real_log_is_unchanged_by_opaque_names_and_zero_based_pages(real_data):
    path = real_data / "logs" / "icce2018" / "clickstream.csv"
    events = pd.read_csv(path, dtype=str, keep_default_na=False)
    events["operationname"] = events["operationname"].replace(GERMAN_NAMES | {"PAGE_JUMP": "JUMP"})
    events["pageno"] = events["pageno"].astype(int) - 1
    pd.testing.assert_frame_equal(
        lw.read_logs(events).reading_time(), lw.read_logs(path).reading_time()
    )
