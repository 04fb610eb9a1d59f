"""The lecture schedule: its time slots, parsing, AM/PM inference and time zone check."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NoReturn

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lector_widgets.errors import InputError, SettingError
from lector_widgets.formatting import format_count, format_names
from lector_widgets.reading.cell_parsing import (
    get_numbered_rows,
    parse_lecture_id,
    reject_invalid_rows,
)
from lector_widgets.reading.datetime_parsing import DateOrder, parse_time_column
from lector_widgets.reading.page_spans import HOUR
from lector_widgets.reading.schemas import LECTURE_COLUMNS
from lector_widgets.reading.time_zones import Clock
from lector_widgets.tables import Source, Table, read_table

PERIODS = ("before", "in", "after")
Microseconds = NDArray[np.int64]

_HALF_DAY = timedelta(hours=12)
_MAX_INFERRED_DURATION = timedelta(hours=6)
_LAST_NIGHT_HOUR = 5
_LAST_UNUSUAL_HOUR = 7  # a later start is an ordinary morning class
_MIN_EVENT_RATIO = 2.5
_MERIDIEM = re.compile(r"\d\s*[ap](?:\.? ?m)?\b|午[前後]|[上下]午|晚上|오[전후]")
_ISO_DATETIME = re.compile(r"(?!1899)\d{4}-\d\d-\d\d[ t]\d\d:")

# Ordered by magnitude, so that a tie selects the smallest shift.
_SHIFT_HOURS = sorted((half / 2 for half in range(-28, 29) if abs(half) != 1), key=abs)
# Preparation before class must not trigger the check. A shift must put in class this many events,
# this fraction of the events of the term, and this multiple of the unshifted count.
_MIN_SHIFT_EVENTS, _MIN_SHIFT_FRACTION, _MIN_SHIFT_GAIN = 50, 0.25, 2.5


def _count_in_intervals(
    times: Iterable[pl.Series], starts: Microseconds, ends: Microseconds
) -> NDArray[np.int64]:
    """Count the `times` in each interval. `starts` and `ends` have the shape of the result."""
    counts = np.zeros(starts.shape, np.int64)
    for partition in times:
        sorted_times = np.sort(partition.dt.epoch().to_numpy())
        counts += sorted_times.searchsorted(ends) - sorted_times.searchsorted(starts)
    return counts


@dataclass(frozen=True, eq=False)
class Schedule:
    """A partition of time into slots: before, in and after each lecture.

    The time between two lectures is split at its midpoint.
    """

    table: pl.DataFrame  # lecture, start, end, sorted by time
    notes: Sequence[str] = ()  # the inferences made while reading the table
    unit: str = "lecture"  # "week" if calendar weeks stand in for lectures

    @property
    def lecture_ids(self) -> list[str]:
        return self.table["lecture"].to_list()

    @property
    def intervals(self) -> tuple[Microseconds, Microseconds]:
        """The start and end times of the lectures, in epoch microseconds."""
        return self.table["start"].dt.epoch().to_numpy(), self.table["end"].dt.epoch().to_numpy()

    def get_lecture_index(self, lecture: object) -> int:
        """Return the row index of `lecture` in `table`."""
        name = str(lecture) if str(lecture) in self.lecture_ids else str(lecture).removesuffix(".0")
        if name not in self.lecture_ids:
            choices = format_names(self.lecture_ids)
            raise InputError(f"There is no {self.unit} {lecture!r}. Choose from {choices}.")
        return self.lecture_ids.index(name)

    def get_interval(self, lecture: object) -> tuple[int, int]:
        """Return the start and end of `lecture`, in epoch microseconds."""
        starts, ends = self.intervals
        index = self.get_lecture_index(lecture)
        return int(starts[index]), int(ends[index])

    def build_slot_mask(
        self, lectures: Collection[object] | None, period: str | None
    ) -> NDArray[np.bool_]:
        """Return whether each slot is in `lectures` and `period`. None selects all."""
        period_indices = {None: [0, 1, 2], "before": [0], "in": [1], "after": [2], "out": [0, 2]}
        if not isinstance(period, str | None) or period not in period_indices:
            raise InputError(f"period={period!r} must be 'before', 'in', 'after' or 'out'.")
        rows = list(map(self.get_lecture_index, self.lecture_ids if lectures is None else lectures))
        slot_mask = np.zeros((len(self.table), len(PERIODS)), bool)
        slot_mask[np.ix_(rows, period_indices[period])] = True
        return slot_mask.ravel()

    def find_slots(self, times: Microseconds) -> NDArray[np.intp]:
        """Return the slot index of each of `times`. A slot includes its start but not its end."""
        return np.searchsorted(self._compute_slot_edges(), times, side="right") - 1

    def compute_elapsed(self, times: Microseconds, slot_mask: NDArray[np.bool_]) -> Microseconds:
        """Return the cumulative time in the slots of `slot_mask` at each of `times`.

        The difference of two values is the overlap of their interval with those slots.
        """
        edges, slots = self._compute_slot_edges(), self.find_slots(times)
        edge_totals = np.r_[0, np.cumsum(np.diff(edges) * slot_mask[:-1])]
        totals: Microseconds = edge_totals[slots] + slot_mask[slots] * (times - edges[slots])
        return totals

    def clip_to_slots(self, start: int, end: int, slot_mask: NDArray[np.bool_]) -> tuple[int, int]:
        """Clip an interval to the span from the first slot in `slot_mask` to the last."""
        edges = np.r_[self._compute_slot_edges(), end]
        end = min(end, int(edges[1:][slot_mask].max(initial=0)))
        return min(end, max(start, int(edges[:-1][slot_mask].min(initial=end)))), end

    def _compute_slot_edges(self) -> Microseconds:
        starts, ends = self.intervals
        return np.column_stack([np.r_[0, (ends[:-1] + starts[1:]) // 2], starts, ends]).ravel()


def _resolve_meridiem(
    table: Table,
    starts: pl.DataFrame,
    ends: pl.DataFrame,
    clock: Clock,
    event_times: Iterable[pl.Series],
) -> tuple[pl.DataFrame, pl.DataFrame, list[int]]:
    """Move the times that mean the afternoon 12 hours later.

    Args:
        starts: The `time` and `offset` of each row of `table` as parsed, and likewise `ends`.
        event_times: The times of the log, which are read only if a lecture has no AM or PM at all.

    Returns:
        The corrected `starts` and `ends`, and the indices of the rows that changed.
    """
    original = list(zip(starts["time"], ends["time"], strict=True))
    intervals, ambiguous = list(original), []
    for index, texts in enumerate(table.cells.select("start", "end").iter_rows()):
        start, end = intervals[index]
        start_text, end_text = (unicodedata.normalize("NFKC", t or "").lower() for t in texts)
        if not (start and end) or starts["offset"][index] is not None:
            continue
        start_am_pm, end_am_pm = map(_MERIDIEM.search, (start_text, end_text))
        # A spreadsheet stores "1:00" to "2:30 PM" as 01:00 to 14:30, without the PM.
        max_hour = 11 if end_am_pm else _LAST_NIGHT_HOUR
        duration = end - start - _HALF_DAY
        if not start_am_pm and 0 < start.hour <= max_hour and _is_plausible_duration(duration):
            start += _HALF_DAY
        if not end_am_pm and end.hour < 12 and _is_plausible_duration(end + _HALF_DAY - start):
            end += _HALF_DAY
        intervals[index] = start, end
        is_explicit = start_am_pm or end_am_pm or _ISO_DATETIME.match(start_text)
        if not is_explicit and 0 < start.hour <= _LAST_UNUSUAL_HOUR and end.hour < 12:
            ambiguous.append(index)
    if ambiguous:
        for index in _select_afternoons(table, intervals, ambiguous, clock, event_times):
            intervals[index] = (intervals[index][0] + _HALF_DAY, intervals[index][1] + _HALF_DAY)
    changed = [index for index, interval in enumerate(intervals) if interval != original[index]]
    columns = zip(*intervals, strict=True)
    new_starts, new_ends = (pl.Series(times, dtype=pl.Datetime("us")) for times in columns)
    return starts.with_columns(time=new_starts), ends.with_columns(time=new_ends), changed


def _is_plausible_duration(duration: timedelta) -> bool:
    return timedelta(0) < duration <= _MAX_INFERRED_DURATION


def _select_afternoons(
    table: Table,
    intervals: list[tuple[datetime, datetime]],
    indices: list[int],
    clock: Clock,
    event_times: Iterable[pl.Series],
) -> list[int]:
    """Compare the events in the AM and PM intervals, over all lectures with one start hour."""
    shifts = timedelta(0), _HALF_DAY
    times = [time + shift for i in indices for shift in shifts for time in intervals[i]]
    local_times = pl.DataFrame({"time": times}).with_columns(offset=pl.lit(None, pl.Int16))
    bounds = clock.convert_times(local_times).dt.epoch().fill_null(0).to_numpy().reshape(-1, 2, 2)
    counts = _count_in_intervals(event_times, bounds[..., 0], bounds[..., 1]).clip(0)
    hours = np.array([intervals[index][0].hour for index in indices])
    # A table with a time such as 13:00 elsewhere is on a 24-hour clock.
    is_24_hour = any(
        re.search(r"(?<![\d:./-])(?:1[3-9]|2[0-3]):\d\d", text or "")
        for text in (*table.cells["start"], *table.cells["end"])
    )
    afternoons = []
    for index, hour in zip(indices, hours, strict=True):
        morning_events, afternoon_events = counts[hours == hour].sum(0)
        is_plausible_am = hour == _LAST_UNUSUAL_HOUR or (is_24_hour and hour > _LAST_NIGHT_HOUR)
        if morning_events > _MIN_EVENT_RATIO * afternoon_events:
            continue
        if is_plausible_am and is_24_hour:
            continue
        if afternoon_events <= _MIN_EVENT_RATIO * morning_events and is_plausible_am:
            raise SettingError(
                f"{table.origin.at(table.numbers[index])}: the start "
                f"{table.cells['start'][index]!r} may be morning or evening, and the log does not "
                "show which. Add AM or PM in the lectures table, or use a 24-hour clock.",
                "lectures",
            )
        afternoons.append(index)
    return afternoons


def read_schedule(
    source: Source,
    clock: Clock,
    date_order: DateOrder | None,
    encoding: str | None,
    event_times: Iterable[pl.Series],
) -> Schedule:
    """Read the lectures' start and end times. `event_times` resolve a time without AM or PM."""
    table = read_table(source, LECTURE_COLUMNS, encoding)
    rows = get_numbered_rows(table)
    starts, ends = (parse_time_column(table, column, date_order) for column in ("start", "end"))
    start_times, end_times, pm_indices = _resolve_meridiem(table, starts, ends, clock, event_times)
    rows = rows.with_columns(
        lecture=parse_lecture_id(pl.col("lecture")),
        start_time=clock.convert_times(start_times),
        end_time=clock.convert_times(end_times),
    )
    notes = []
    if pm_indices:
        row = rows.row(pm_indices[0], named=True)
        notes.append(
            f"{table.origin.name}: PM is inferred for {format_count(len(pm_indices), 'lecture')}; "
            f"{row['start']!r} to {row['end']!r} is read as "
            f"{start_times['time'][pm_indices[0]]:%H:%M} to "
            f"{end_times['time'][pm_indices[0]]:%H:%M}"
        )
    start_time, end_time = pl.col("start_time"), pl.col("end_time")
    cause = "the lecture is blank. Number or name it."
    reject_invalid_rows(table, rows, pl.col("lecture").is_null(), cause)
    for column, time in ("start", start_time), ("end", end_time):
        cause = f"the {column} {{{column}!r}} is not a date and time. Write it as 2024-04-08 10:30."
        reject_invalid_rows(table, rows, time.is_null() | (time.dt.year() < 2000), cause)
    cause = "lecture {lecture} does not end after it starts. Correct one of its times."
    reject_invalid_rows(table, rows, end_time <= start_time, cause)
    rows = rows.unique(["lecture", "start_time", "end_time"], keep="first")
    rows = rows.sort("start_time", "number")
    cause = "lecture {lecture} has two times. Give each meeting its own number or name."
    reject_invalid_rows(table, rows, ~pl.col("lecture").is_first_distinct(), cause)
    cause = "lecture {lecture} starts before the previous one ends. List one class's times only."
    reject_invalid_rows(table, rows, start_time < end_time.shift(), cause)
    return Schedule(rows.select("lecture", start=start_time, end=end_time), notes)


def validate_alignment(times: Iterable[pl.Series], schedule: Schedule, source: str) -> None:
    """Raise `SettingError` if `times` would fit `schedule` far better with a shift of hours."""
    starts, ends = schedule.intervals
    shifts = (np.array(_SHIFT_HOURS)[:, None] * HOUR).astype(np.int64)
    # The last row of `counts` partitions the whole term among the lectures.
    edges = np.r_[starts[0] - 24 * HOUR, (ends[:-1] + starts[1:]) // 2, ends[-1] + 24 * HOUR]
    counts = _count_in_intervals(
        times, np.vstack([starts - shifts, edges[:-1]]), np.vstack([ends - shifts, edges[1:]])
    )
    totals = counts.sum(1)
    best = int(totals[:-1].argmax())
    if _is_better_fit(totals, best):
        _raise_misalignment(source, "the log and the lecture times", totals, best)
    # A log in UTC matches a British timetable on only one side of a daylight-saving change.
    for split in range(1, len(starts)):
        earlier, later = counts[:, :split], counts[:, split:]
        for shifted, aligned, side in (earlier, later, "before"), (later, earlier, "from"):
            totals, best = shifted.sum(1), _SHIFT_HOURS.index(1)
            min_count = max(_MIN_SHIFT_EVENTS, _MIN_SHIFT_GAIN * aligned[best].sum())
            is_aligned = aligned[0].sum() >= min_count
            adjacent_counts = shifted[:, -1 if side == "before" else 0]
            is_boundary = shifted.shape[1] > 1 and adjacent_counts[best] > adjacent_counts[0]
            if is_aligned and is_boundary and _is_better_fit(totals, best):
                lecture = schedule.lecture_ids[split]
                subject = f"{side} lecture {lecture}, the log and the lecture times"
                _raise_misalignment(source, subject, totals, best)


def _is_better_fit(totals: NDArray[np.int64], shift_index: int) -> bool:
    """Compare a shift with no shift. `totals` has a count per shift, then the term's count."""
    relative_minimum = max(_MIN_SHIFT_FRACTION * totals[-1], _MIN_SHIFT_GAIN * totals[0])
    return bool(totals[shift_index] >= max(_MIN_SHIFT_EVENTS, relative_minimum))


def _raise_misalignment(
    source: str, subject: str, totals: NDArray[np.int64], shift_index: int
) -> NoReturn:
    hours = _SHIFT_HOURS[shift_index]
    evening_advice = " If the lectures are in the evening, add PM to their times." * (hours <= -11)
    raise SettingError(
        f"{source}: {subject} seem to be in different time zones. "
        f"{totals[0] / totals[-1]:.0%} of events are in class, but "
        f"{totals[shift_index] / totals[-1]:.0%} would be if the log were {abs(hours):g} h "
        f"{'later' if hours > 0 else 'earlier'}. Set timezone to the zone of the class and "
        'log_timezone to that of the log, such as "Asia/Tokyo" and "UTC". If the times are right '
        f"as they are, give both the same zone.{evening_advice}",
        "timezone",
    )
