"""Lecture times on a 12-hour clock, and across daylight-saving changes."""

import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets.errors import SettingError

pytestmark = pytest.mark.filterwarnings("ignore::lector_widgets.InputWarning")


def create_sessions(starts, students="a"):
    """Each session lasts 183 s. A start that has a time zone is written with its offset."""
    events = [
        (
            student,
            "deck",
            operation,
            page,
            (pd.Timestamp(start) + pd.Timedelta(seconds=seconds)).isoformat(),
        )
        for start in starts
        for student in students
        for operation, page, seconds in [("OPEN", 1, 7), ("NEXT", 1, 68), ("CLOSE", 2, 190)]
    ]
    return pd.DataFrame(events, columns=["student", "material", "operation", "page", "time"])


def create_lectures(days, start="10:30", end="11:30"):
    return pd.DataFrame({"lecture": range(len(days)), "date": days, "start": start, "end": end})


@pytest.mark.parametrize(
    ("start", "end", "activity", "expected"),
    [
        ("1:00", "2:30 PM", "20:00", "13:00 14:30"),
        ("1:00 p.m.", "2:30", "20:00", "13:00 14:30"),
        ("1 pm", "2:30p", "20:00", "13:00 14:30"),
        ("午後1時", "2時30分", "20:00", "13:00 14:30"),
        ("11:00", "12:30 PM", "20:00", "11:00 12:30"),
        ("11:00", "1:00 PM", "20:00", "11:00 13:00"),
        ("9:00", "10:30 PM", "20:00", "21:00 22:30"),
        ("11:30 AM", "1:00", "20:00", "11:30 13:00"),
        ("11:30", "1:00", "20:00", "11:30 13:00"),
        ("01:00:00", "14:30:00", "20:00", "13:00 14:30"),
        ("1:00", "2:30", "20:00", "13:00 14:30"),
        ("1:00", "2:30", "01:10", "01:00 02:30"),
        ("7:00", "8:30", "19:10", "19:00 20:30"),
        ("7:00", "8:30", "07:10", "07:00 08:30"),
        ("9:00", "10:30", "21:10", "09:00 10:30"),
        ("8:00", "21:00", "20:00", "08:00 21:00"),
        ("13.00", "14.30", "20:00", "13:00 14:30"),
    ],
)
def test_missing_meridiem_is_inferred(start, end, activity, expected):
    events = create_sessions([f"2025-04-08 {activity}"])
    lecture = lw.read_logs(events, lectures=create_lectures(["2025-04-08"], start, end)).lectures
    assert f"{lecture['start'][0]:%H:%M} {lecture['end'][0]:%H:%M}" == expected


def test_inferred_meridiem_is_reported_and_ambiguous_one_raises():
    events, days = create_sessions(["2025-04-08 15:00"]), ["2025-04-08"]
    logs = lw.read_logs(events, lectures=create_lectures(days, "1:00", "2:30 PM"))
    assert "'1:00' to '2:30 PM' is read as 13:00 to 14:30" in logs.quality.notes[-1]
    with pytest.raises(SettingError, match="row 1: the start '7:00' may be morning or evening"):
        lw.read_logs(events, lectures=create_lectures(days, "7:00", "8:30"))


@pytest.mark.parametrize(
    ("zone", "first_day"),
    [
        ("Europe/Paris", "2025-03-25"),
        ("Europe/London", "2024-10-15"),
        ("America/Toronto", "2025-03-04"),
        ("Australia/Lord_Howe", "2025-03-25"),
    ],
)
def test_lectures_follow_the_daylight_saving_of_the_log(zone, first_day):
    days = pd.date_range(first_day, periods=3, freq="7D").strftime("%F")
    events = create_sessions([pd.Timestamp(f"{day} 10:35", tz=zone) for day in days])
    logs = lw.read_logs(events, lectures=create_lectures(days))
    in_class = [logs.activity(lectures=n, period="in")["READ_TIME"].sum() for n in range(3)]
    assert in_class == [183, 183, 183]
    assert set(logs.events["time"].dt.hour) == {10}
    assert "daylight saving" in logs.quality.notes[-1]


def test_offsets_of_several_zones_raise_until_timezone_is_set():
    events = create_sessions(["2025-04-08 10:35+02:00", "2025-04-08 09:45+01:00"])
    lectures = create_lectures(["2025-04-08"])
    with pytest.raises(SettingError, match="no one time zone explains") as raised:
        lw.read_logs(events, lectures=lectures)
    assert raised.value.setting == "timezone"
    assert len(lw.read_logs(events, lectures=lectures, timezone="CET").select(period="in")) == 6


def test_utc_log_that_fits_only_the_winter_lectures_raises():
    days = pd.date_range("2025-03-04", periods=7, freq="7D").strftime("%F")
    starts = [pd.Timestamp(f"{day} 10:35", tz="Europe/London").tz_convert(None) for day in days]
    events, lectures = create_sessions(starts, "abcdefghij"), create_lectures(days)
    with pytest.raises(SettingError, match=r"from lecture 4, .* 1 h later"):
        lw.read_logs(events, lectures=lectures)
    logs = lw.read_logs(events, lectures=lectures, timezone="Europe/London", log_timezone="UTC")
    assert len(logs.select(period="in")) == len(events)


def test_date_column_accepts_excel_serial_numbers():
    logs = lw.read_logs(create_sessions(["2025-04-08 10:35"]), lectures=create_lectures([45755]))
    assert logs.lectures["start"][0] == pd.Timestamp("2025-04-08 10:30")
