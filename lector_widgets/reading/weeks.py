"""The weeks of a course, which stand in for lectures when there is no timetable."""

from collections.abc import Iterable
from datetime import date, timedelta

import numpy as np
import pandas as pd
import polars as pl

from lector_widgets.reading.schedule import Schedule

_MIN_REGULAR_FRACTION = 0.5  # of the students who are active in a typical week


def find_weeks(
    partitions: Iterable[pl.DataFrame], lectures: Schedule | None, zone: str | None
) -> Schedule:
    """Return the weeks from the start of the course to its last event or lecture.

    Args:
        partitions: The events, in partitions of whole students.
        zone: The time zone of the events, in which each week starts at midnight.
    """
    days = [pl.col("student").to_physical(), pl.col("time").dt.date().alias("day")]
    student_days = pl.concat(rows.select(days).unique() for rows in partitions)
    last_days: list[date] = student_days["day"].top_k(1).to_list()
    if lectures is not None:
        first_day = lectures.table["start"][0].date()
        last_days.append(lectures.table["end"][-1].date())
    else:
        first_day = _find_first_regular_monday(student_days) if last_days else date(2000, 1, 3)
    week_count = max(((day - first_day).days // 7 + 1 for day in last_days), default=0)
    midnights = pd.DatetimeIndex([first_day + timedelta(weeks=n) for n in range(week_count + 1)])
    is_first = np.ones(len(midnights), bool)  # of a midnight that a clock change repeats
    times = midnights.tz_localize(zone, ambiguous=is_first, nonexistent="shift_forward")
    edges = pl.Series(times.as_unit("us").astype("int64").to_numpy()).cast(pl.Datetime("us", zone))
    numbers = pl.int_range(1, week_count + 1, eager=True).cast(pl.String)
    table = pl.DataFrame({"lecture": numbers, "start": edges[:-1], "end": edges[1:]})
    return Schedule(table, unit="week")


def _find_first_regular_monday(student_days: pl.DataFrame) -> date:
    """Return the start of the first week in which the class, and not a few accounts, was active."""
    weeks = student_days.group_by(pl.col("day").dt.truncate("1w")).agg(pl.col("student").n_unique())
    counts = weeks["student"].to_numpy()
    # The median over student-weeks, which a long tail of nearly empty weeks does not lower.
    typical_count = np.median(np.repeat(counts, counts))
    monday: date = weeks["day"].filter(counts >= _MIN_REGULAR_FRACTION * typical_count).sort()[0]
    return monday
