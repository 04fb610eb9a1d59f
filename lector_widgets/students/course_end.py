"""The end of a course, after which events such as resit reading are not features."""

import re
from dataclasses import dataclass
from datetime import date, datetime
from statistics import median
from typing import TypeAlias

import numpy as np
import pandas as pd

from lector_widgets.errors import InputError, SettingError
from lector_widgets.formatting import format_count
from lector_widgets.reading import Logs
from lector_widgets.reading.datetime_parsing import DateOrder, parse_datetime
from lector_widgets.reading.logs import count_daily_events, get_date_order, get_time_zone
from lector_widgets.validation import validate_type

Until: TypeAlias = str | date | int | None
"""A value of `until`: a date, a time or a lecture."""

_DAY = pd.Timedelta(days=1)
_GRACE_PERIOD = pd.Timedelta(days=7)
_MIN_REGULAR_FRACTION = 0.5  # of the students who are active in a typical or a recent week
_MIN_BUSY_DAY_FRACTION = 0.25  # of the students on the busiest day of the same week
_MIN_RETURNING_FRACTION = 0.75  # of the students who were active before a break
# The maximum fraction of student-days that an inferred cut-off may exclude.
_MAX_EXCLUDED_FRACTION, _MAX_EXCLUDED_WITH_LECTURES = 0.5, 0.9
_RECENT_WEEKS, _SHORT_BREAK_WEEKS, _LONG_BREAK_WEEKS = 3, 3, 8


@dataclass(frozen=True, eq=False)
class CourseEnd:
    """Logs without the events after the end of the course.

    Attributes:
        logs: The events before `time`.
        time: The exclusive cut-off, on the log's clock; None if the log has no events.
        description: A sentence with the cut-off, its source and the number of events excluded.
    """

    logs: Logs
    time: pd.Timestamp | None
    description: str


def cut_at_course_end(logs: Logs, until: Until = None) -> CourseEnd:
    """Cut `logs` at `until`, or else at their own `cutoff`, or else at the inferred end.

    A date without a time includes that whole day. The inferred end is a week after the last
    lecture or the last day of regular activity, whichever is later.
    """
    validate_type(logs, Logs, "logs", "read_logs")
    if until is not None:
        cut_logs = _cut_at_setting(logs, until)
        return _build_result(logs, cut_logs, "as set by until")
    if logs.cutoff is not None:
        return CourseEnd(logs, logs.cutoff, f"{describe_cutoff(logs.cutoff)}.")
    daily_counts = count_daily_events(logs)
    if daily_counts.empty:
        return CourseEnd(logs, None, "The log has no events.")
    lectures = logs.lectures
    last_lecture = None if lectures is None else lectures["end"].max().tz_localize(None).normalize()
    last_day = _find_last_regular_day(daily_counts, last_lecture)
    if daily_counts["day"].max() <= last_day + _GRACE_PERIOD:
        time = (daily_counts["day"].max() + _DAY).tz_localize(
            get_time_zone(logs), ambiguous=True, nonexistent="shift_forward"
        )
        return CourseEnd(logs, time, f"{describe_cutoff(time)}, the end of the log.")
    end = last_day + _GRACE_PERIOD
    student_days = daily_counts.drop_duplicates(["student", "day"])["day"]
    source = "the last lecture" if last_day == last_lecture else "the class's last regular activity"
    max_fraction = _MAX_EXCLUDED_FRACTION if lectures is None else _MAX_EXCLUDED_WITH_LECTURES
    if (student_days > end).mean() > max_fraction:
        choices = [f"{day:%Y-%m-%d}" for day in (end, student_days.max())]
        raise SettingError(
            f"The end of the course is unclear: {source} is on {last_day:%Y-%m-%d}, but "
            f'most reading is later. Set until to the last day, such as "{choices[0]}" or '
            f'"{choices[1]}".',
            "until",
            choices,
        )
    return _build_result(logs, _cut_after_day(logs, end), f"a week after {source}")


def describe_cutoff(time: pd.Timestamp | None) -> str:
    """Return a clause such as "Reading counts through 2018-05-14" for an exclusive cut-off."""
    if time is None:
        return "All reading counts"
    local = time.tz_localize(None)
    if local == local.normalize():
        return f"Reading counts through {local - _DAY:%Y-%m-%d}"
    return f"Reading counts until {local:%Y-%m-%d %H:%M}"


def _build_result(logs: Logs, cut_logs: Logs, source: str) -> CourseEnd:
    excluded_count = format_count(len(logs) - len(cut_logs), "later event")
    description = f"{describe_cutoff(cut_logs.cutoff)}, {source} ({excluded_count} left out)."
    return CourseEnd(cut_logs, cut_logs.cutoff, description)


def _cut_after_day(logs: Logs, day: date) -> Logs:
    return logs.until((pd.Timestamp(day) + _DAY).date())


def _cut_at_setting(logs: Logs, until: str | date | int) -> Logs:
    fix = 'Set until to the last day of the course, such as "2025-07-31".'
    lectures = [] if logs.lectures is None else list(logs.lectures["lecture"])
    try:
        is_lecture = str(until) in lectures or re.fullmatch(r"[\d.]{1,5}", str(until))
        cutoff = until if is_lecture else _parse_date_or_time(str(until), get_date_order(logs))
        if isinstance(cutoff, date) and not isinstance(cutoff, datetime):
            cut_logs = _cut_after_day(logs, cutoff)
        else:
            cut_logs = logs.until(cutoff)
    except (InputError, OverflowError, pd.errors.OutOfBoundsDatetime) as error:
        options = "date, time or lecture" if lectures else "date or time"
        cause = f"until is {str(until)!r}, which is not an unambiguous {options} for this log."
        raise SettingError(f"{cause} {fix}", "until", lectures) from error
    if len(logs) and not len(cut_logs):
        first_day = count_daily_events(logs)["day"].min()
        cause = (
            f"until is {str(until)!r}, before any reading; the log starts on {first_day:%Y-%m-%d}."
        )
        raise SettingError(f"{cause} {fix}", "until")
    return cut_logs


def _parse_date_or_time(text: str, date_order: DateOrder | None) -> date:
    """Return a `datetime` if `text` has a time of day, or else a `date`."""
    cutoff = parse_datetime(text, date_order)
    has_time = cutoff.time() != datetime.min.time() or re.search(r"\d[:：時T]", text)
    return cutoff if has_time else cutoff.date()


def _find_last_regular_day(
    daily_counts: pd.DataFrame, last_lecture: pd.Timestamp | None
) -> pd.Timestamp:
    """Return the last busy day of the last regular week, or `last_lecture` if that is later."""
    weeks = _get_week_number(daily_counts["day"])
    lecture_week = None if last_lecture is None else _get_week_number(pd.Series([last_lecture]))[0]
    last_week = _find_last_regular_week(daily_counts["student"], weeks, lecture_week)
    student_counts = daily_counts[weeks == last_week].groupby("day")["student"].nunique()
    is_busy = student_counts >= _MIN_BUSY_DAY_FRACTION * student_counts.max()
    busy_days = student_counts.index[is_busy]
    return pd.Timestamp(max([*busy_days, *([] if last_lecture is None else [last_lecture])]))


def _find_last_regular_week(
    students: "pd.Series[str]", weeks: "pd.Series[int]", lecture_week: int | None
) -> int | None:
    """Return the last week in which the class, and not only a small part of it, was active.

    The threshold follows the recent weeks, so a gradual decline stays regular while an abrupt drop
    does not. After a break, the activity must also be that of the class and not of a resit group.
    """
    active_counts = students.groupby(weeks).nunique()
    # The median over student-weeks, which a long tail of nearly empty weeks does not lower.
    typical_count = float(np.median(np.repeat(active_counts, active_counts)))
    spans = weeks.groupby(students).agg(["min", "max"])
    regular_counts: list[int] = []
    last_week = None
    for week, active_count in zip(active_counts.index, active_counts, strict=True):
        recent_count = median(regular_counts[-_RECENT_WEEKS:] or [typical_count])
        if active_count < _MIN_REGULAR_FRACTION * min(typical_count, recent_count):
            continue
        previous_weeks = [number for number in (last_week, lecture_week) if number is not None]
        break_length = week - max(previous_weeks, default=week) - 1
        if break_length >= _LONG_BREAK_WEEKS and lecture_week is not None:
            break
        if break_length >= _SHORT_BREAK_WEEKS and regular_counts:
            returning_fraction = (spans["max"] >= week).sum() / (spans["min"] < week).sum()
            is_class_sized = active_count >= _MIN_REGULAR_FRACTION * median(regular_counts)
            is_revision = is_class_sized and break_length < _LONG_BREAK_WEEKS
            if returning_fraction < _MIN_RETURNING_FRACTION and not is_revision:
                continue
        regular_counts.append(active_count)
        last_week = week
    return last_week


def _get_week_number(days: "pd.Series[pd.Timestamp]") -> "pd.Series[int]":
    """Return the number of whole weeks since a Monday."""
    return (days - pd.Timestamp("1970-01-05")).dt.days // 7
