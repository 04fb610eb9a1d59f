"""Overlapping exports, and spellings of one id."""

import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets.errors import SettingError
from lector_widgets.reading.student_ids import match_student_ids
from tests.reading.format_variants import (
    compute_true_times,
    format_log,
    get_findings,
    simulate_walks,
)
from tests.reading.log_fixtures import (
    CLASS_LOG,
    DAY,
    LECTURES,
    create_log,
    get_rows,
    patch_size_limits,
)

pytestmark = pytest.mark.filterwarnings("ignore::lector_widgets.InputWarning")

OVERLAP = "overlap with another export"
WALKS = simulate_walks()
EXPORT = format_log(WALKS).assign(device="pc", marker_position="1,2,3,4,5,6")
CHANGES = {
    "identical": lambda log: log,
    "fewer columns": lambda log: log.drop(columns=["device", "marker_position"]),
    "other values": lambda log: log.assign(device="Windows PC", marker_position="123456"),
    "truncated seconds": lambda log: log.assign(time=log["time"].dt.floor("min")),
    "rounded seconds": lambda log: log.assign(
        time=(log["time"] + pd.Timedelta("30s")).dt.floor("min")
    ),
    "no leading zeros": lambda log: log.assign(student=log["student"].str.lstrip("0")),
    "title case": lambda log: log.assign(student=log["student"].str.title()),
    "newest first": lambda log: log.sort_values("time", ascending=False),
    "UTC": lambda log: log.assign(time=log["time"].dt.strftime("%FT%TZ")),
}


@pytest.mark.parametrize("copy_first", [False, True])
@pytest.mark.parametrize("change", CHANGES)
def test_copy_of_an_export_is_counted_once(change, copy_first):
    copy = CHANGES[change](EXPORT[EXPORT.index % 10 != 0])
    with pytest.warns(lw.InputWarning, match=OVERLAP):
        logs = lw.read_logs([copy, EXPORT] if copy_first else [EXPORT, copy])
    assert get_rows(logs.reading_time()) == compute_true_times(WALKS)
    assert (len(logs), get_findings(logs)[OVERLAP]) == (len(EXPORT), len(copy))


def test_overlap_is_removed_across_three_precisions_when_partitioned():
    precise = EXPORT.assign(time=EXPORT["time"] - pd.Timedelta("300ms"))
    sources = [CHANGES["truncated seconds"](precise), EXPORT, precise]
    with patch_size_limits(100, 200):
        logs = lw.read_logs(sources)
    assert get_rows(logs.reading_time()) == compute_true_times(WALKS)
    assert get_findings(logs) == {OVERLAP: 2 * len(EXPORT)}


def test_rows_unique_to_coarse_export_are_kept_and_reported():
    original = EXPORT[EXPORT["student"] != "cd4"]
    logs = lw.read_logs([original, CHANGES["truncated seconds"](EXPORT)])
    assert logs.students == ["007", "012", "ab3", "cd4"]
    findings = get_findings(logs)
    assert findings[OVERLAP] == len(original)
    assert findings["times without seconds"] == len(logs.select(students="cd4")) > 0


def test_events_match_one_to_one():
    first = create_log("a A NEXT 1 10:00:01", "a A PREV 2 10:00:02")
    second = create_log("a A NEXT 1 10:00:00", "a A PREV 2 10:00:00", "a A NEXT 1 10:00:00")
    logs = lw.read_logs([first, second])
    assert logs.activity().loc["a", ["NEXT", "PREV"]].tolist() == [2, 1]


def test_read_logs_raises_when_exports_differ_in_time_zone():
    shifted = EXPORT.assign(time=EXPORT["time"] - pd.Timedelta("9h"))
    with pytest.raises(lw.InputError, match="same events 9 h apart"):
        lw.read_logs([EXPORT, shifted])


def test_leading_zeros_within_one_file_are_distinct_ids():
    events = create_log("007 01 OPEN 1 10:00:01", "7 1 OPEN 1 10:00:01")
    logs = lw.read_logs([events, create_log("7 1 OPEN 1 11:00:01")])
    assert (logs.students, logs.materials["material"].tolist()) == (["007", "7"], ["01", "1"])
    resaved = lw.read_logs([events[:1], events[1:]])
    assert get_rows(resaved.events[["student", "material"]]) == [("007", "01")]


def test_id_rounded_by_a_spreadsheet_is_left_out():
    original = create_log("202401000001 A OPEN 1 10:00:01", "202401000002 A OPEN 1 10:00:02")
    logs = lw.read_logs([original, original.assign(userid="2.02401E+11")])
    assert (len(logs.students), get_findings(logs)) == (2, {"id rounded by a spreadsheet": 2})


def test_spellings_of_an_id_are_one_student():
    events = create_log(
        "AB12 A OPEN 1 10:00:01", "ab12 A NEXT 1 10:00:05", "ab12 A PREV 2 10:00:07"
    )
    events = pd.concat([events, create_log("ａｂ１２ A CLOSE 1 10:00:08")])
    with pytest.warns(lw.InputWarning, match="2 rows merged .'AB12' is read as 'ab12'"):
        logs = lw.read_logs(events)
    assert get_rows(logs.reading_time()) == [("ab12", "A", 1, 5), ("ab12", "A", 2, 2)]
    assert len(lw.read_logs(events, id_matching="exact").students) == 3


def test_ids_that_look_case_sensitive_raise_until_id_matching_is_set():
    events = create_log("xQ7bK A OPEN 1 10:00:01", "Xq7Bk A OPEN 1 10:00:05")
    with pytest.raises(SettingError, match="differ only in letter case") as raised:
        lw.read_logs(events)
    counts = [len(lw.read_logs(events, id_matching=c).students) for c in raised.value.choices]
    assert (raised.value.setting, counts) == ("id_matching", [1, 2])


def test_match_student_ids_maps_only_unambiguous_respellings():
    ids, reference = ["ab1", " ＣＤ2 ", "EF3", "Gh4", "zz"], ["AB1", "cd2", "EF3", "gh4", "GH4"]
    assert match_student_ids(ids, reference) == {"ab1": "AB1", " ＣＤ2 ": "cd2"}


def test_added_students_are_in_every_table():
    logs = lw.read_logs(CLASS_LOG, lectures=LECTURES).with_students(["abe", "bob"])
    logs = logs.until(1).rename({"B": "C"}).rename_students({"abe": "zed"})
    assert logs.activity()["READ_TIME"].to_dict() == {"ann": 225, "bob": 0, "zed": 0}
    assert logs.completion(students="zed")["completion"].tolist() == [0, 0]


def test_removed_accounts_do_not_affect_results():
    staff = create_log("T1 A OPEN 40 10:00:01", "T1 draft EDIT 1 10:00:09").assign(
        devicecode="tablet"
    )
    logs = lw.read_logs(pd.concat([CLASS_LOG, staff])).without_students(["t1", "absent"])
    expected = lw.read_logs(CLASS_LOG)
    for table in "materials", "events":
        pd.testing.assert_frame_equal(getattr(logs, table), getattr(expected, table))
    pd.testing.assert_frame_equal(logs.activity(), expected.activity())
    assert logs.rename_students({"ann": "zed"}).students == ["bob", "zed"]
    assert get_findings(logs) == {"repeated row": 1, "excluded account": 2}


def test_cutoff_is_the_earliest_until():
    logs = lw.read_logs(CLASS_LOG, lectures=LECTURES, timezone="Asia/Tokyo")
    assert logs.cutoff is None
    assert logs.until(1).until(2).cutoff == pd.Timestamp(f"{DAY} 11:00", tz="Asia/Tokyo")
