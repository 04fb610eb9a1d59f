"""Reading measures, computed from the events and time spans of a selection."""

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray

from lector_widgets.reading.log_store import LogStore
from lector_widgets.reading.page_spans import MINUTE, SECOND, is_platform_row
from lector_widgets.reading.schedule import PERIODS, Schedule
from lector_widgets.reading.schemas import STANDARD_OPERATIONS

_PAGE_KEY = ("student", "material", "page")


def build_event_table(events: pl.DataFrame, schedule: Schedule | None) -> pl.DataFrame:
    """Return the public columns of `events`, with the gap in seconds, the lecture and period."""
    is_untimed = is_platform_row(events) & pl.coalesce("page", "showing").is_null()
    table = events.select(
        *("student", "material", "operation", "page", "time", "device", "showing"),
        seconds=pl.when(~is_untimed).then(pl.col("gap") / SECOND),
        timed_out="timed_out",
    )
    if schedule is None:
        return table
    slots = schedule.find_slots(table["time"].dt.epoch().to_numpy())
    return table.with_columns(
        lecture=pl.Series(schedule.lecture_ids, dtype=pl.Enum(schedule.lecture_ids))[slots // 3],
        period=pl.Series(PERIODS, dtype=pl.Enum(PERIODS))[slots % 3],
    )


def compute_activity(
    store: LogStore, events: pl.DataFrame, spans: pl.DataFrame, student_count: int
) -> pd.DataFrame:
    """Return the activity counts, with a row per student and columns for the whole log."""

    def count_values(column: str) -> pd.DataFrame:
        names = store.get_ids(column)
        rows = events.select("student", column).drop_nulls()
        cells = get_codes(rows["student"]) * len(names) + get_codes(rows[column])
        totals = np.bincount(cells, minlength=student_count * len(names))
        return pd.DataFrame(totals.reshape(student_count, len(names)), columns=names)

    operations = count_values("operation")
    columns = list(dict.fromkeys([*STANDARD_OPERATIONS, *operations]))
    operations = operations.reindex(columns=columns, fill_value=0)
    gap_totals = np.bincount(get_codes(spans["student"]), spans["gap"].to_numpy(), student_count)
    timed_out_codes = get_codes(events["student"])[events["timed_out"].to_numpy()]
    timeout_counts = np.bincount(timed_out_codes, minlength=student_count)
    times = pd.DataFrame({"READ_TIME": gap_totals / SECOND, "TIME_OUT": timeout_counts})
    # A log may have an operation named READ_TIME or TIME_OUT.
    operations = operations.rename(columns={name: f"{name}_LOGGED" for name in times.columns})
    devices = count_values("device").rename(columns=lambda name: f"DEVICE_{name.upper()}")
    return pd.concat([operations, times, devices], axis="columns")


def get_codes(ids: pl.Series) -> NDArray[np.int64]:
    """Return the index of each id among the values of its enum."""
    return ids.to_physical().to_numpy().astype(np.int64)


def compute_reading_time(spans: pl.DataFrame) -> pl.DataFrame:
    """Sum the gaps of `spans` by student and page, in seconds."""
    totals = spans.group_by("student", "material", page="showing").agg(pl.col("gap").sum())
    return totals.drop_nulls().select(*_PAGE_KEY, seconds=pl.col("gap") / SECOND).sort(_PAGE_KEY)


def compute_pages_read(
    events: pl.DataFrame, spans: pl.DataFrame, min_seconds: float
) -> pl.DataFrame:
    """List the pages that were on screen for at least `min_seconds`, with their `seconds`."""
    times = compute_reading_time(spans)
    if min_seconds > 0:
        return times.filter(pl.col("seconds") >= min_seconds)
    # A page has no time if it was left within the log's precision, or a timeout followed.
    columns = "page", "showing"
    displayed = (events.select("student", "material", page=name).unique() for name in columns)
    untimed = pl.concat(displayed).unique().drop_nulls().join(times, on=_PAGE_KEY, how="anti")
    return pl.concat([times, untimed.with_columns(seconds=0.0)]).sort(_PAGE_KEY)


def compute_completion(
    pages_read: pl.DataFrame, students: pl.Series, materials: pl.DataFrame
) -> pl.DataFrame:
    """Divide the pages read by the material's page count, for every student and material."""
    page_count = pl.coalesce("pages", "highest_page")
    page_counts = materials.filter("has_pages").select("material", pages=page_count).drop_nulls()
    in_range = pages_read.join(page_counts, on="material").filter(pl.col("page") <= pl.col("pages"))
    counts = in_range.group_by("student", "material").len("pages_read")
    pairs = students.to_frame().join(page_counts, how="cross")
    return (
        pairs.join(counts, on=["student", "material"], how="left")
        .select("student", "material", pl.col("pages_read").fill_null(0), "pages")
        .with_columns(completion=pl.col("pages_read") / pl.col("pages"))
        .sort("student", "material")
    )


def count_transitions(events: pl.DataFrame) -> pl.DataFrame:
    """Count the moves from one page of a material to another."""
    moves = events.filter(pl.col("page") != pl.col("showing"))
    counts = moves.group_by("student", "material", start="page", end="showing").len("count")
    return counts.sort("student", "material", "start", "end")


def count_marks(active_marks: pl.DataFrame) -> pl.DataFrame:
    """Count the markers and memos in `active_marks` by student and page."""
    is_marker = pl.col("is_marker")
    counts = active_marks.group_by(_PAGE_KEY).agg(markers=is_marker.sum(), memos=(~is_marker).sum())
    return counts.sort(_PAGE_KEY)


def split_into_minutes(events: pl.DataFrame, start: int, end: int) -> pl.DataFrame:
    """Split the gaps between epoch microseconds `start` and `end` into spans of one `minute`."""
    time, minute = pl.col("time").dt.epoch() - start, pl.col("minute")
    gap_start, gap_end = pl.col("gap_start"), pl.col("gap_end")
    span_start = pl.max_horizontal(gap_start, minute * MINUTE)
    return (
        events.with_columns(gap_start=time.clip(0))
        .with_columns(gap_end=(time + pl.col("gap")).clip(None, end - start))
        .filter(gap_start < gap_end, pl.col("showing").is_not_null())
        .with_columns(minute=pl.int_ranges(gap_start // MINUTE, (gap_end - 1) // MINUTE + 1))
        .explode("minute")
        .with_columns(
            time=(span_start + start).cast(pl.Datetime("us")),
            gap=pl.min_horizontal(gap_end, (minute + 1) * MINUTE) - span_start,
        )
    )


def find_page_by_minute(spans: pl.DataFrame) -> pl.DataFrame:
    """Return the page displayed longest in each minute. A tie goes to the one displayed last."""
    page_times = spans.group_by("student", "minute", "material", page="showing").agg(
        pl.col("gap").sum(), pl.col("time").max()
    )
    longest = page_times.sort("student", "minute", "gap", "time").unique(
        ["student", "minute"], keep="last", maintain_order=True
    )
    return longest.drop("gap", "time")
