"""Activity features of a platform's log, which need no pages.

Every value and column depends only on the events in the selected materials and time. Students are
compared with the whole class, so selecting students changes no value.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray

from lector_widgets.reading.log_store import LogStore, Selection
from lector_widgets.reading.measures import compute_activity, get_codes
from lector_widgets.reading.page_spans import HOUR, SECOND

_DAY = 24 * HOUR
_MAX_LATENESS_COLUMNS = 500  # a site-wide log has too many materials for a column each

_TIME = pl.col("time").dt.epoch()


class ClassSummary(NamedTuple):
    """What the features need of the whole class, for a store that has only some students."""

    first_time: int | None  # of any event, in epoch microseconds
    last_time: int | None
    openers: pl.DataFrame  # `count_openers` of the selection
    count_columns: Sequence[str]  # those of `compute_activity` that are not all zero


def count_openers(openings: pl.DataFrame) -> pl.DataFrame:
    """Return each `material` with the `time` of its first opening, and its `student_count`."""
    student_count = pl.col("student").n_unique()
    return openings.group_by("material").agg(_TIME.min(), student_count=student_count)


def compute_platform_activity(
    store: LogStore, selection: Selection, class_summary: ClassSummary | None = None
) -> pd.DataFrame:
    """Return a row for each student of `store`, in order, and set `attrs["inactive_row"]`."""
    selection = replace(selection, students=None)
    # One more row, which has no events, gives the values of an inactive student.
    row_count = len(store.get_ids("student")) + 1
    counts, summaries = [], []
    for partition in store.events.iter_with_progress("Measuring"):
        events, spans = selection.filter_events(partition), selection.clip_spans(partition)
        counts.append(compute_activity(store, events, spans, row_count))
        summaries.append(_summarize_students(events, store))
    totals, summary = sum(counts[1:], counts[0]), pl.concat(summaries)
    start, end = _find_interval(store, selection, class_summary)
    codes = get_codes(summary["student"])
    features: dict[str, NDArray[np.int64] | NDArray[np.float64]] = {}
    for name in "Sessions", "Active days", "Active weeks":
        features[name] = np.zeros(row_count, np.int64)
        features[name][codes] = summary[name].to_numpy()

    openings = selection.filter_events(store.openings)
    first_openings = openings.group_by("student", "material").agg(_TIME.min())
    opener_codes = get_codes(first_openings["student"])
    features["Materials opened"] = np.bincount(opener_codes, minlength=row_count)
    last_times = np.full(row_count, start)  # a student with no events has been idle throughout
    last_times[codes] = summary["last_time"].to_numpy()
    features["Days idle"] = (end - last_times) / _DAY
    openers = class_summary.openers if class_summary else count_openers(openings)
    openers = openers.cast({"material": store.schema["material"]})
    lateness = _compute_lateness(first_openings, openers, store.materials, end, row_count)

    measured = pd.concat([pd.DataFrame(features), lateness], axis="columns")
    is_used = totals.columns.isin(class_summary.count_columns) if class_summary else totals.any()
    totals = totals.loc[:, is_used].rename(columns={"OPEN": "Open events"})
    totals = totals.rename(columns={name: f"{name} (logged)" for name in measured.columns})
    table = pd.concat([totals, measured], axis="columns")
    inactive_row = {str(name): float(value) for name, value in table.iloc[-1].items()}
    table = table.iloc[:-1]
    table.attrs["inactive_row"] = inactive_row
    return table


def _summarize_students(events: pl.DataFrame, store: LogStore) -> pl.DataFrame:
    """Return a row per student of `events`, which are sorted by student and time."""
    student, day = pl.col("student"), pl.col("time").dt.date().cast(pl.Int32)
    is_first = student.ne_missing(student.shift())
    # Day 0 is a Thursday, and weeks start on Monday unless the first lecture is on another day.
    weekday = 0 if store.schedule is None else store.schedule.table["start"][0].weekday()
    week = (day + 3 - weekday) // 7
    starts = {
        "Sessions": is_first | (_TIME.diff() > store.timeout * SECOND),
        "Active days": is_first | (day != day.shift()),
        "Active weeks": is_first | (week != week.shift()),
    }
    rows = events.lazy().select("student", _TIME, **starts)
    totals = pl.col(list(starts)).sum()
    return rows.group_by("student").agg(totals, last_time=pl.col("time").max()).collect()


def _find_interval(
    store: LogStore, selection: Selection, class_summary: ClassSummary | None
) -> tuple[int, int]:
    """Return the selected part of the time from the first event to the cut-off or last event."""
    bounds = pl.concat(
        rows.select(first=_TIME.min(), last=_TIME.max()) for rows in store.raw_events
    )
    first, last = bounds.select(pl.min("first"), pl.max("last")).row(0)
    if class_summary:
        first, last = class_summary.first_time, class_summary.last_time
    end = store.cutoff or last or 0
    if selection.schedule is None or selection.slots is None:
        return first or end, end
    return selection.schedule.clip_to_slots(first or end, end, selection.slots)


def _compute_lateness(
    first_openings: pl.DataFrame,
    openers: pl.DataFrame,
    materials: pl.DataFrame,
    end: int,
    row_count: int,
) -> pd.DataFrame:
    """Return the days from the class's first opening of each material to each student's.

    A student who has not opened a material has the days up to `end`, which no opener exceeds.
    """
    if openers.is_empty():
        return pd.DataFrame(index=pd.RangeIndex(row_count))
    releases = (
        openers.sort("student_count", "material", descending=[True, False])
        .head(_MAX_LATENESS_COLUMNS)
        .sort("time", "material")
        .with_row_index("column")
    )
    times = np.full((row_count, len(releases)), end)
    cells = first_openings.join(releases.select("material", "column"), on="material")
    times[get_codes(cells["student"]), cells["column"].to_numpy()] = cells["time"].to_numpy()
    days = (times - releases["time"].to_numpy()) / _DAY
    labels = label_materials(materials[get_codes(releases["material"])])
    table = pd.DataFrame(days, columns=[f"Days to open: {label}" for label in labels])
    return pd.concat([pd.DataFrame({"Mean days to open": days.mean(1)}), table], axis="columns")


def label_materials(materials: pl.DataFrame) -> list[str]:
    """Return each material's name, with its id if another has that name, or else its id."""
    names = materials.select(pl.coalesce("name", "material"), "material").rows()
    counts = Counter(name for name, _ in names)
    return [name if counts[name] == 1 else f"{name} ({material})" for name, material in names]
