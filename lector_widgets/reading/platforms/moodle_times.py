"""The times of Moodle's log report, whose dates have a two-digit year or none.

The report is sorted by time, overall or within each user, and that order settles what a single
date leaves open: the order of its fields, and where a new year begins.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import polars as pl

from lector_widgets.array_types import IndexArray
from lector_widgets.errors import InputError, SettingError
from lector_widgets.reading.datetime_parsing import (
    DATE_ORDERS,
    DateOrder,
    parse_time_column,
)
from lector_widgets.tables import Origin, Table
from lector_widgets.tables.column_selection import map_distinct_values

_MINUTES = r"^(?<minute>[0-5]\d)(?::(?<second>[0-5]\d))?(?<suffix>(?:[^\d:.,].*)?)$"
_YEARLESS = r"^(\D*\d\d?\D*\p{L}\D*?|\D*\p{L}\D*\d\d?\D*?)[ ,]+(\d\d?[:.h]\d.*)$"
_YEARLESS_CJK = r"^(\d\d?\s*[月월])"
_DOWNLOAD_DATE = re.compile(r"logs_[^/\\]*?(20\d\d)(\d{4})-\d{4}[^/\\]*$")
_LEAP_YEAR = 2000  # stands in for a missing year, so that 29 February is valid
_DAYS = 366
_MIN_DAYS_FOR_ORDER = 3
_MIN_SPAN_RATIO = 10  # swapping the day and the month stretches a span about 30 times
_MIN_BREAK_DAYS, _MIN_BREAK_RATIO = 60, 1.5
_MIN_STRICT_BREAK_DAYS = 14
_MAX_INVERSIONS_PER_RUN = 0.02
_START_QUANTILE = 0.05  # earlier events, such as the preparation of the course, precede its start
_MAX_STEP_DAYS = 120  # a longer step between two rows may be the start of another sorted sequence


def split_minutes(times: pl.Series) -> pl.DataFrame:
    """Split times into the text of their `hour` and the `seconds` after it.

    A log has few distinct hours, so only those go through the general date parser.
    """
    hour, tail = times.str.splitn(":", 2).struct.unnest().cast(pl.Categorical)
    tails = tail.unique().to_frame("tail")
    tails = tails.with_columns(
        *tails["tail"].cast(pl.String).str.extract_groups(_MINUTES).struct.unnest()
    ).select(
        "tail",
        seconds=pl.col("minute").cast(pl.Int16) * 60 + pl.col("second").cast(pl.Int16).fill_null(0),
        suffix=pl.coalesce(":00" + pl.col("suffix"), ":" + pl.col("tail").cast(pl.String))
        .fill_null("")
        .cast(pl.Categorical),
    )
    rows = tail.to_frame("tail").join(
        tails, "tail", "left", nulls_equal=True, maintain_order="left"
    )
    if tails["suffix"].n_unique() > 1:
        hour = (hour.cast(pl.String) + rows["suffix"].cast(pl.String)).cast(pl.Categorical)
    elif len(tails):
        hour = map_distinct_values(
            hour, lambda text: (text + tails["suffix"][0]).cast(pl.Categorical)
        )
    return pl.DataFrame({"hour": hour, "seconds": rows["seconds"].fill_null(0)})


class ReportHours(NamedTuple):
    """The first row of each run of a file's rows that share an hour."""

    origin: Origin
    rows: pl.DataFrame  # number, hour, row_count and `run`, which numbers the sorted sequences


def list_hours(origin: Origin, blocks: Iterable[pl.DataFrame]) -> ReportHours:
    """Return the hours of the numbered `blocks` of `map_report_rows`."""
    account = pl.coalesce("student_name", "student")
    rows = pl.concat(block.select("number", "hour", account=account) for block in blocks)
    accounts = rows["account"].to_physical()
    runs = (accounts.ne_missing(accounts.shift())).cum_sum()
    is_sorted_by_account = runs[-1] - runs[0] + 1 == accounts.n_unique()
    rows = rows.select("number", "hour", run=runs if is_sorted_by_account else pl.lit(0, pl.UInt32))
    hour, run = pl.col("hour").to_physical(), pl.col("run")
    is_first = hour.ne_missing(hour.shift()) | run.ne_missing(run.shift())
    starts = rows.with_row_index().filter(is_first | (pl.col("index") == 0))
    row_count = pl.col("index").shift(-1, fill_value=len(rows)) - pl.col("index")
    return ReportHours(origin, starts.select("number", "hour", "run", row_count=row_count))


def add_times(block: pl.DataFrame, hours: pl.DataFrame) -> pl.DataFrame:
    """Return `block` with `time` and `offset`, given its file's result of `parse_hours`."""
    rows = block.set_sorted("number").join_asof(hours.set_sorted("number"), on="number")
    return rows.with_columns(pl.col("time") + pl.duration(seconds="seconds", time_unit="us"))


def parse_hours(
    files: list[ReportHours], date_order: DateOrder | None, year: int | None
) -> tuple[list[pl.DataFrame], list[str]]:
    """Return the `number`, `time` and `offset` of each file's rows, and notes on the inference.

    Raises:
        SettingError: `year` or `date_order` is needed.
    """
    results: dict[int, pl.DataFrame] = {}
    errors, inferred_orders = {}, set()
    for index, file in enumerate(files):
        try:
            results[index] = _parse_file(file, date_order)
        except SettingError as error:
            orders = filter(error.choices.__contains__, DATE_ORDERS)
            candidates = {order: _parse_file(file, order) for order in orders}
            if inferred := _select_date_order(candidates):
                results[index] = candidates[inferred]
                inferred_orders.add(inferred)
            elif len({rows["time"].null_count() for rows in candidates.values()}) == 1:
                errors[index] = error  # too few days, so another file may settle the order
            else:
                raise
    for index, ambiguity in errors.items():
        if len(inferred_orders) != 1 or not inferred_orders <= set(ambiguity.choices):
            raise ambiguity
        results[index] = _parse_file(files[index], min(inferred_orders))
    parsed = [results[index] for index in range(len(files))]
    notes = [
        f'Dates are read as "{order}", the order that fits the sequence of rows'
        for order in sorted(inferred_orders)
    ]
    if any(rows["is_yearless"].any() for rows in parsed):
        parsed, note = _assign_years(files, parsed, year)
        notes.append(note)
    return [rows.select("number", "time", "offset") for rows in parsed], notes


def _parse_file(file: ReportHours, date_order: DateOrder | None) -> pl.DataFrame:
    distinct = file.rows.unique("hour", keep="first", maintain_order=True)
    text = distinct["hour"].cast(pl.String)
    is_cjk = text.str.contains(_YEARLESS_CJK)
    dated = text.str.replace(_YEARLESS_CJK, f"{_LEAP_YEAR}年${{1}}").zip_with(
        is_cjk, text.str.replace(_YEARLESS, f"${{1}} {_LEAP_YEAR} ${{2}}")
    )
    table = Table(file.origin, dated.to_frame("time"), distinct["number"], 0, [])
    times = parse_time_column(table, "time", date_order).with_columns(
        distinct["hour"], is_yearless=(dated != text) & pl.col("time").is_not_null()
    )
    return file.rows.join(times, "hour", "left", maintain_order="left")


def _select_date_order(candidates: dict[DateOrder, pl.DataFrame]) -> DateOrder | None:
    """Return the only order that sorts the rows, or the one whose span is by far the shortest."""
    spans: dict[DateOrder, int] = {}
    sorting_orders, valid_counts = [], set()
    for order, all_rows in candidates.items():
        rows = all_rows.drop_nulls("time")
        valid_counts.add(len(rows))
        day = pl.col("time").dt.date().cast(pl.Int32)
        step = day.diff().over("run")
        is_sorted, spans[order], day_count = rows.select(
            is_sorted=(step <= 0).all() | (step >= 0).all(),
            span=day.max() - day.min(),
            day_count=day.n_unique(),
        ).row(0)
        if day_count < _MIN_DAYS_FOR_ORDER or len(valid_counts) > 1:  # or the formats are mixed
            return None
        sorting_orders += [order] * is_sorted
    orders = sorted(sorting_orders or spans, key=spans.__getitem__)
    if len(orders) > 1 and spans[orders[1]] < _MIN_SPAN_RATIO * spans[orders[0]]:
        return None
    return orders[0]


def _assign_years(
    files: list[ReportHours], parsed: list[pl.DataFrame], year: int | None
) -> tuple[list[pl.DataFrame], str]:
    """Give the start of the course `year`, and other dates the year that their order implies."""
    undated = [rows.filter("is_yearless") for rows in parsed]
    origin, example = next(
        (file.origin, rows) for file, rows in zip(files, undated, strict=True) if len(rows)
    )
    location = origin.at(example["number"][0])
    days = [rows["time"].dt.ordinal_day().to_numpy().astype(np.int64) - 1 for rows in undated]
    years = _count_new_years(days, [rows["run"].to_numpy() for rows in undated], location)
    start_year = np.quantile(
        np.concatenate(years),
        _START_QUANTILE,
        weights=pl.concat(rows["row_count"] for rows in undated).to_numpy(),
        method="inverted_cdf",
    )
    years = [offsets - int(start_year) for offsets in years]
    if year is None:
        inferred_years = set(map(_infer_year, files, undated, years)) - {None}
        year = inferred_years.pop() if len(inferred_years) == 1 else None
    if year is None:
        raise SettingError(
            f"{location}: dates such as {example['time'][0]:%d %B} have no year. Set year to the "
            "year in which the course began, such as 2024.",
            "year",
        )
    results = []
    for file, rows, offsets in zip(files, undated, years, strict=True):
        rows = rows.with_columns(year=pl.Series(offsets + year))
        text = pl.format("{}-{}", "year", pl.col("time").dt.to_string("%m-%d %T"))
        rows = rows.with_columns(
            time=text.str.to_datetime("%Y-%m-%d %T", time_unit="us", strict=False)
        )
        for number, wrong_year in rows.filter(pl.col("time").is_null())["number", "year"].rows():
            raise SettingError(
                f"{file.origin.at(number)}: year={year} puts 29 February in {wrong_year}, which "
                "has no such day. Set year to the year in which the course began.",
                "year",
            )
        results.append(rows.select("number", "time"))
    first, last = pl.concat(results).select(first=pl.min("time"), last=pl.max("time")).row(0)
    note = f"The dates have no year, and are read as {first:%d %B %Y} to {last:%d %B %Y}"
    return [rows.update(new, on="number") for rows, new in zip(parsed, results, strict=True)], note


def _infer_year(file: ReportHours, rows: pl.DataFrame, year_offsets: IndexArray) -> int | None:
    """Return `year` if the file's name dates its download on the day of its last event.

    A download on another day may be years after the last event.
    """
    if not len(rows) or not (download := _DOWNLOAD_DATE.search(file.origin.name)):
        return None
    last_offset, last_time = max(zip(year_offsets.tolist(), rows["time"], strict=True))
    return int(download[1]) - last_offset if f"{last_time:%m%d}" == download[2] else None


def _count_new_years(
    days: list[IndexArray], runs: list[IndexArray], location: str
) -> list[IndexArray]:
    """Return, for each day of the year, the number of New Years since the log's earliest event."""
    if len(days) == 1 and not np.ptp(runs[0]):
        for direction in (-1, 1):
            steps = direction * np.diff(days[0])
            if (steps % _DAYS <= _MAX_STEP_DAYS).all():
                years = direction * np.concatenate([[0], np.cumsum(steps < 0)])
                return [years - years.min()]
    start = _find_first_day(days, runs, location)
    return [(file_days < start).astype(np.int64) for file_days in days]


def _find_first_day(days: list[IndexArray], runs: list[IndexArray], location: str) -> int:
    """Return the day of the year that keeps the runs sorted and follows the longest break."""
    active_days = np.unique(np.concatenate(days))
    breaks = (active_days - np.roll(active_days, 1) - 1) % _DAYS + 1
    inversions = sum(map(_count_inversions, days, runs), np.zeros(_DAYS, np.int64))[active_days]
    run_count = sum(len(np.unique(file_runs)) for file_runs in runs)
    is_candidate = inversions == 0
    # A misplaced row must not stretch a term over a whole year.
    if breaks[is_candidate].max(initial=0) < _MIN_STRICT_BREAK_DAYS:
        is_candidate = inversions <= _MAX_INVERSIONS_PER_RUN * run_count
    # If no day qualifies, the rows are not sorted.
    candidates = np.flatnonzero(is_candidate | (not is_candidate.any()))
    best, *others = candidates[np.argsort(-breaks[candidates], kind="stable")]
    if others and breaks[best] < max(_MIN_BREAK_DAYS, _MIN_BREAK_RATIO * breaks[others[0]]):
        raise InputError(
            f"{location}: the dates have no year, and the order of the rows does not show where "
            "the log begins. Use the export as Moodle sorted it, or add the year to its dates."
        )
    return int(active_days[best])


def _count_inversions(days: IndexArray, runs: IndexArray) -> IndexArray:
    """Count, for a log that begins on each day of the year, the rows out of order in their run."""
    is_pair = np.diff(runs) == 0
    pairs, counts = np.unique((days[:-1] * _DAYS + days[1:])[is_pair], return_counts=True)
    starts = np.arange(_DAYS)[:, None]
    steps = (pairs % _DAYS - starts) % _DAYS - (pairs // _DAYS - starts) % _DAYS
    newest_first, oldest_first = (steps > 0) @ counts, (steps < 0) @ counts
    inversions: IndexArray = (
        newest_first if newest_first.min() <= oldest_first.min() else oldest_first
    )
    return inversions
