"""Reading measures as arrays for the widgets: by slide, page, material, week and minute."""

from collections.abc import Callable, Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lector_widgets.reading.logs import Logs, count_weekly_events, require_pages
from lector_widgets.reading.schedule import PERIODS

INACTIVE_PAGE, OTHER_MATERIAL_PAGE = -1, -2
"""The page indices of an inactive student, and of one in a rarely opened material."""

_MAX_DENSE_PAGES = 500  # unread pages above this number are omitted from the axis
_MAX_MATERIAL_COLUMNS = 300
_MIN_MATERIAL_FRACTION = 0.05  # of a lecture's reading time
_BIN_WIDTH = pd.Timedelta(minutes=5)
_MIN_BUSY_FRACTION = 0.2  # of the peak number of active students in a bin
_MAX_GAP_BINS = 9  # between two busy bins of one period
_MAX_BUSY_PERIODS = 30


class PageTimes(NamedTuple):
    """A sparse array of seconds, (all time, *PERIODS) × students × pages, with explicit zeros."""

    pages: list[int]
    cells: NDArray[np.uint32]
    seconds: NDArray[np.float32]


class Counts(NamedTuple):
    """A sparse array of counts, (all time, *PERIODS) × students × `columns`."""

    columns: pd.Index
    cells: NDArray[np.uint32]
    counts: NDArray[np.float32]


class PagesByMinute(NamedTuple):
    """Minutes × students: an index into `pages`, `INACTIVE_PAGE` or `OTHER_MATERIAL_PAGE`."""

    pages: list[tuple[str, int]]
    page_indices: NDArray[np.int32]


def aggregate_by_slide(logs: Logs, slides: pd.MultiIndex) -> pd.DataFrame:
    """Return the class's seconds, readers, markers and memos on each (material, page)."""
    require_pages(logs, "Reading by slide")
    keys = ["material", "page"]
    times = logs.pages_read().groupby(keys)["seconds"].agg(seconds="sum", readers="size")
    marks = logs.marks().groupby(keys)[["markers", "memos"]].sum()
    return pd.concat([table.reindex(slides, fill_value=0) for table in (times, marks)], axis=1)


def aggregate_by_student_and_slide(logs: Logs, slides: pd.MultiIndex) -> NDArray[np.float32]:
    """Return rows of student index, slide index and the values of `aggregate_by_slide`."""
    keys = ["student", "material", "page"]
    times = logs.pages_read().assign(readers=1)
    table = times.merge(logs.marks(), how="outer", on=keys).fillna(0)
    slide_indices = slides.get_indexer(pd.MultiIndex.from_frame(table[keys[1:]]))
    student_indices = pd.Index(logs.students).get_indexer(pd.Index(table["student"]))
    values = table[["seconds", "readers", "markers", "memos"]].to_numpy(float)
    rows = np.column_stack([student_indices, slide_indices, values])
    return rows[slide_indices >= 0].astype(np.float32)


def compute_page_times(logs: Logs, material: str, students: pd.Index, page_count: int) -> PageTimes:
    """Return seconds by period, student and page of `material`, for at least `page_count` pages."""
    times = _measure_by_period(logs.select(materials=[material]), Logs.pages_read)
    pages = _list_axis_pages(times["page"], page_count)
    cells = _find_cells(times, students, pd.Index(pages, name="page"))
    return PageTimes(pages, cells, times["seconds"].to_numpy(np.float32))


def count_material_openings(logs: Logs, students: pd.Index) -> Counts:
    """Return openings by period, student and material, for the most widely opened materials.

    The materials are ordered by the median time at which a student first opened them.
    """
    openings = _measure_by_period(logs, Logs.openings)
    first_times = openings.groupby(["material", "student"])["time"].min().groupby("material")
    most_opened = first_times.size().nlargest(_MAX_MATERIAL_COLUMNS).index
    materials = first_times.median()[most_opened].sort_values(kind="stable").index
    displayed = openings[openings["material"].isin(materials)]
    cells, counts = np.unique(_find_cells(displayed, students, materials), return_counts=True)
    return Counts(materials, cells, counts.astype(np.float32))


def count_events_by_week(logs: Logs, students: pd.Index) -> Counts:
    """Return events by period, student and week. Week 0 is listed if events precede week 1."""
    table = _measure_by_period(logs, count_weekly_events)
    week_count = min(len(logs.weeks), _MAX_DENSE_PAGES)
    weeks = pd.Index(_list_axis_pages(table["week"], week_count), name="week")
    return Counts(weeks, _find_cells(table, students, weeks), table["count"].to_numpy(np.float32))


def _measure_by_period(logs: Logs, measure: Callable[[Logs], pd.DataFrame]) -> pd.DataFrame:
    """Concatenate `measure` of all time and of each of `PERIODS`, with the `period` index."""
    periods = (None,) if logs.lectures is None else (None, *PERIODS)
    return pd.concat(
        measure(logs.select(period=period)).assign(period=index)
        for index, period in enumerate(periods)
    )


def _find_cells(table: pd.DataFrame, students: pd.Index, columns: pd.Index) -> NDArray[np.uint32]:
    """Return each row's flat index in periods × `students` × `columns`, named as in `table`."""
    student_indices = students.get_indexer(pd.Index(table["student"]))
    column_indices = columns.get_indexer(pd.Index(table[columns.name]))
    rows = table["period"].to_numpy(int) * len(students) + student_indices
    return np.asarray(rows * len(columns) + column_indices, np.uint32)


def compute_pages_by_minute(
    logs: Logs, minutes: pd.DatetimeIndex, students: pd.Index
) -> PagesByMinute:
    """Return the page that each student displayed longest in each of the consecutive `minutes`."""
    displayed = logs.page_by_minute(start=minutes[0], end=minutes[-1] + pd.Timedelta(minutes=1))
    fractions = displayed["material"].value_counts(normalize=True)
    min_fraction = min(_MIN_MATERIAL_FRACTION, fractions.max())
    major = displayed[displayed["material"].map(fractions) >= min_fraction]
    materials = major.groupby("material")["minute"].mean().sort_values().index
    pages = [
        (material, page)
        for material in materials
        for page in _list_axis_pages(major["page"][major["material"] == material], 0)
    ]
    page_indices = np.full((len(minutes), len(students)), INACTIVE_PAGE, np.int32)
    if pages:
        indices = pd.MultiIndex.from_tuples(pages).get_indexer(
            pd.MultiIndex.from_frame(displayed[["material", "page"]])
        )
        student_indices = students.get_indexer(pd.Index(displayed["student"]))
        values = np.where(indices < 0, OTHER_MATERIAL_PAGE, indices)
        page_indices[displayed["minute"], student_indices] = values
    return PagesByMinute(pages, page_indices)


def detect_busy_periods(logs: Logs) -> pd.DataFrame:
    """Return `lecture`, `start` and `end` of the periods of peak activity, as inferred lectures."""
    events = logs.events
    start = events["time"].min()
    # Bins count from one origin, since rounding fails in the hour that a clock change repeats.
    origin = start - pd.Timedelta(minutes=start.minute % 5, seconds=start.second)
    active_counts = events.groupby((events["time"] - origin) // _BIN_WIDTH)["student"].nunique()
    is_busy = active_counts >= max(3, _MIN_BUSY_FRACTION * active_counts.max())
    busy_bins = active_counts[is_busy].rename_axis("bin_index").reset_index()
    periods = busy_bins.groupby((busy_bins["bin_index"].diff() > _MAX_GAP_BINS).cumsum()).agg(
        first=("bin_index", "min"), last=("bin_index", "max"), weight=("student", "sum")
    )
    periods = periods.nlargest(_MAX_BUSY_PERIODS, "weight").sort_index()
    return pd.DataFrame(
        {
            "lecture": [str(number) for number in range(1, len(periods) + 1)],
            "start": [origin + bin_index * _BIN_WIDTH for bin_index in periods["first"]],
            "end": [origin + (bin_index + 1) * _BIN_WIDTH for bin_index in periods["last"]],
        }
    )


def _list_axis_pages(displayed: Collection[int], page_count: int) -> list[int]:
    visited = np.unique(np.asarray(displayed, int))
    last_page = max(page_count, visited[visited <= _MAX_DENSE_PAGES].max(initial=0))
    pages: list[int] = np.union1d(np.arange(1, last_page + 1), visited).tolist()
    return pages
