"""Conversion of user input to events: PEEK files, tables and the arguments of a single event."""

import math
from collections.abc import Mapping
from datetime import datetime
from numbers import Real

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count, format_names
from lector_widgets.learners import event_table
from lector_widgets.learners.event_table import DEFAULT_COVERAGE, MAX_TOPICS, parse_column
from lector_widgets.learners.events import Event, Events
from lector_widgets.learners.settings import validate_number
from lector_widgets.reading.cell_parsing import nullify_missing, parse_integer
from lector_widgets.reading.datetime_parsing import DATE_ORDERS, DateOrder
from lector_widgets.tables import Source, Table, read_table
from lector_widgets.tables.headerless import lacks_header, read_headerless_table
from lector_widgets.validation import validate_integer

_EXCEL_DATE_RANGE = (36_526, 54_789)  # the years 2000 to 2050


def read_engagement(
    source: Source,
    *,
    topic_names: Source | Mapping[str, str] | None = None,
    date_order: DateOrder | None = None,
    encoding: str | None = None,
) -> Events:
    """Read engagement events from a table or a PEEK file.

    Args:
        source: A file or DataFrame with `student`, `time` and `engaged`, and optionally `material`,
            `page`, `topic`, `coverage`, `event` and `new_visit`; or a PEEK file with no header.
        topic_names: A table with `id` and `title`, or a dict of titles by topic id.
        date_order: `"dmy"`, `"mdy"` or `"ymd"`, for ambiguous dates such as 01/02/2024.
        encoding: The codec of text files that are not UTF-8 or UTF-16, such as `"cp932"`. It is
            detected by default.

    Returns:
        The `Events`, in source order.

    Raises:
        InputError: If the table is empty, lacks a required column or has an invalid cell.

    Example:
        >>> lw.read_engagement("test.csv", topic_names="id_to_wiki_metadata_mapping.csv")
    """
    if date_order not in (None, *DATE_ORDERS):
        raise InputError(f"date_order must be 'ymd', 'dmy' or 'mdy', not {date_order!r}.")
    table = (
        read_headerless_table(source, event_table.get_peek_columns, encoding)
        if lacks_header(source, lines=1, encoding=encoding)
        else read_table(source, event_table.COLUMNS, encoding)
    )
    if table.cells.is_empty():
        raise InputError(f"{table.origin.name}: there are no rows. Give a row for each event.")
    rows = _parse_rows(table, date_order)
    _validate_time_unit(table, rows["time"])
    topics, coverage, names = event_table.parse_topics(table)
    event = np.arange(len(rows))
    if "topic" in table.cells:
        event = _assign_event_indices(table, rows, topics[:, 0])
        rows = rows[np.unique(event, return_index=True)[1]]
    notes = _build_notes(table)
    topics, coverage = event_table.pivot_topics(
        event.repeat(topics.shape[1]), topics.ravel(), coverage.ravel(), len(rows)
    )
    if "new_visit" not in rows:
        # PEEK gives all the fragments of one visit the same time.
        max_gap = 0 if "vid_id" in table.cells else event_table.VISIT_GAP_SECONDS
        rows = rows.with_columns(new_visit=event_table.is_visit_start(max_gap))
    if topic_names is not None:
        names, unnamed_count = event_table.read_topic_names(names, topic_names, encoding)
        if unnamed_count:
            notes.append(f"Ids stand in for the names of {format_count(unnamed_count, 'topic')}.")
    whole_rows = rows.filter("whole_material") if "whole_material" in rows else rows.clear()
    whole_materials = frozenset(whole_rows["material"].unique())
    events = event_table.build_event_table(rows)
    return Events(events, topics, coverage, names, None, tuple(notes), whole_materials)


def as_events(events_or_source: Events | Source) -> Events:
    """Return `Events` unchanged, or read them from a file or DataFrame."""
    if isinstance(events_or_source, Events):
        return events_or_source
    return read_engagement(events_or_source)


def _parse_rows(table: Table, date_order: DateOrder | None) -> pl.DataFrame:
    """Parse every column of `table` except the topics and their coverage."""

    def to_id(text: pl.Expr) -> pl.Expr:
        text = event_table.normalize_id(text) if "vid_id" in table.cells else text
        return nullify_missing(text).cast(pl.Categorical)

    def parse_ids(name: str) -> pl.Series:
        return parse_column(table, name, to_id, "Fill it in, or delete the row.")

    student, time = parse_ids("student"), event_table.parse_seconds(table, date_order)
    rows = pl.DataFrame([student, time, event_table.parse_booleans(table, "engaged")])
    parts = [parse_ids(name) for name in ("material", "vid_id") if name in table.cells]
    literals = [pl.lit(part.cast(pl.String)) for part in parts]
    material = pl.concat_str(literals, separator="/") if parts else pl.lit("all")
    rows = rows.with_columns(material=material.cast(pl.Categorical), page=pl.lit(1, pl.Int32))
    if "page" in table.cells:
        page = parse_column(table, "page", parse_integer, "Write a whole number.")
        rows = rows.with_columns(page)
    flags = [name for name in ("new_visit", "whole_material") if name in table.cells]
    return rows.with_columns(event_table.parse_booleans(table, name) for name in flags)


def _assign_event_indices(
    table: Table, rows: pl.DataFrame, topic: NDArray[np.int32]
) -> NDArray[np.intp]:
    """Return each row's event index in a long-format table, in order of first appearance."""
    if "event" in table.cells:
        rows = rows.with_columns(table.cells["event"])
    # An event's rows are usually adjacent, so only the first row of each run is looked up.
    is_changed = pl.any_horizontal(pl.all().ne_missing(pl.all().shift()))
    is_run_start = rows.select(is_changed).to_series()
    runs = rows.filter(is_run_start).with_row_index("run")
    first_runs = runs.select(pl.col("run").min().over(rows.columns)).to_series().to_numpy()
    first_run = first_runs.astype(np.intp)[is_run_start.to_numpy().cumsum() - 1]
    # A repeated topic in otherwise identical rows starts another event.
    repeats = _count_earlier_occurrences(first_run * (int(topic.max()) + 2) + topic + 1)
    event: NDArray[np.intp] = pd.factorize(first_run * (repeats.max() + 1) + repeats)[0]
    exceeds_limit = pl.Series(_count_earlier_occurrences(event) >= MAX_TOPICS)
    fix = f"An event may have at most {MAX_TOPICS} topics. Keep the leading ones."
    event_table.validate_cells(table, "topic", exceeds_limit, fix)
    return event


def _count_earlier_occurrences(keys: NDArray[np.intp]) -> NDArray[np.intp]:
    """Return the number of earlier occurrences of each key."""
    order, positions = np.argsort(keys, kind="stable"), np.arange(len(keys))
    group_starts = np.where(np.diff(keys[order], prepend=-1) != 0, positions, 0)
    counts = np.empty_like(positions)
    counts[order] = positions - np.maximum.accumulate(group_starts)
    return counts


def _validate_time_unit(table: Table, time: pl.Series) -> None:
    """Raise `InputError` if all times could be Excel serial dates."""
    if "vid_id" not in table.cells and time.is_between(*_EXCEL_DATE_RANGE).all():
        raise InputError(
            f"{table.origin.name}: times such as {time[0]:g} may be Excel's numbers for days, or "
            "seconds. Format days as dates and save again, or count seconds from the first event."
        )


def _build_notes(table: Table) -> list[str]:
    """Return the notes about ignored data and assumed defaults."""
    coverage_names = event_table.get_topic_columns(table).values()
    has_ignored_columns = bool(table.unused) and not coverage_names
    lacks_coverage = any(name not in table.cells for name in coverage_names)
    notes = {
        f"No topics were found; {format_names(table.unused)} went unused.": has_ignored_columns,
        f"{format_count(table.left_out, 'row')} with no event left out.": table.left_out,
        "There is no column of materials, so all events share one.": "material" not in table.cells,
        "There is no column of pages, so each material is one page.": "page" not in table.cells,
        f"Topics with no column of coverage have {DEFAULT_COVERAGE}.": lacks_coverage,
    }
    return [note for note, applies in notes.items() if applies]


def validate_event(
    student: object, topics: Mapping[str, float], engaged: object, time: float | datetime,
    material: str | None, page: int | None,
) -> Event:  # fmt: skip
    """Return the arguments as an `Event`, or raise `InputError` for an invalid one."""
    if not isinstance(topics, Mapping):
        raise InputError(f"topics must be a dict like {{'recursion': 0.4}}, not {topics!r:.60}.")
    if not isinstance(engaged, Real | np.bool_) or engaged not in (0, 1):
        raise InputError(f"engaged must be True or False, not {engaged!r}.")
    if (material is None) != (page is None):
        raise InputError("material and page must be given together, or both be None.")
    is_datetime = isinstance(time, datetime) and not pd.isna(time)
    seconds = pd.Timestamp(time).timestamp() if is_datetime else time
    return Event(
        str(student),
        "" if material is None else str(material),
        0 if page is None else validate_integer("page", page, 0),
        validate_number("time", seconds, -math.inf, math.inf),
        bool(engaged),
        {str(key): validate_number(f"The coverage of {key!r}", topics[key], 0) for key in topics},
    )
