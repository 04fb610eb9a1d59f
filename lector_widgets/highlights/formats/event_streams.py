"""Highlights in event streams: xAPI statements, Caliper events and Open edX notes."""

from collections import Counter
from pathlib import Path

import pandas as pd
import polars as pl

from lector_widgets.errors import InputError
from lector_widgets.highlights.formats import HighlightRecords
from lector_widgets.reading.cell_parsing import to_pandas
from lector_widgets.reading.datetime_parsing import DateOrder
from lector_widgets.reading.page_spans import is_operation
from lector_widgets.reading.platforms import ReadOptions
from lector_widgets.reading.platforms.caliper import CALIPER
from lector_widgets.reading.platforms.json_events import NO_TIMESTAMP, StreamFormat
from lector_widgets.reading.platforms.json_records import read_record_blocks
from lector_widgets.reading.platforms.open_edx import OPEN_EDX
from lector_widgets.reading.platforms.xapi import XAPI

# A record can be a highlight only if it has one of its format's keys.
_HIGHLIGHT_KEYS = {
    XAPI: (b"marker_position", b"marker_text", b"highlightedString"),
    CALIPER: (b"Highlighted",),
    OPEN_EDX: (b"student_notes.added",),
}
_HAS_ANCHOR = pl.any_horizontal(pl.col("quote", "start", "rectangle").is_not_null())
_BOOKROLL_COLUMNS = {
    **{name: name for name in ("student", "material", "name", "operation", "page", "device")},
    **{"quote": "marker_text", "colour": "marker_color", "rectangle": "marker_position"},
}


def detect_stream_format(path: Path) -> StreamFormat | None:
    """Return the format of a file of JSON events, or None for any other file."""
    return next((stream for stream in _HIGHLIGHT_KEYS if stream.detect(path)), None)


def has_highlights(path: Path) -> bool:
    """Return whether `path` is an event stream with a highlight that states what it covers."""
    if (stream := detect_stream_format(path)) is None:
        return False
    keys = _HIGHLIGHT_KEYS[stream]
    try:
        for block in read_record_blocks(path, stream.layout):
            if texts := [text for key in keys for text in block.texts if key in text]:
                events = stream.map_records(texts, block.origin, date_order="ymd")
                if len(events.filter(is_operation("ADD_MARKER"), _HAS_ANCHOR)):
                    return True
    except InputError:
        return False  # `read_logs` reports it
    return False


def read_stream_highlights(
    paths: list[Path], stream: StreamFormat, date_order: DateOrder | None
) -> tuple[HighlightRecords | None, list[pd.DataFrame]]:
    """Read the files of one log together, since one may void or delete what another adds.

    Returns:
        The quotes and offsets, or None if every event is BookRoll's; and for each file with
        BookRoll's statements, those as a table in the layout of its CSV export.
    """
    edits, marker_logs = [], []
    students: set[str] = set()
    skipped: Counter[str] = Counter()
    is_bookroll, problem = pl.col("is_bookroll").fill_null(False), pl.col("problem")
    # A highlight needs no time. An unreadable record has no operation, and may be a highlight.
    is_usable = problem.is_null() | (problem == NO_TIMESTAMP)
    routine_problems = stream.create_adapter().routine_problems
    is_unreadable = pl.col("operation").is_null() & ~problem.is_in(routine_problems)
    for blocks in stream.read_all(paths, ReadOptions(date_order), with_annotations=True):
        bookroll_rows = []
        for block in blocks:
            unusable = block.events.filter(~is_usable, is_operation("ADD_MARKER") | is_unreadable)
            skipped.update(dict(unusable["problem"].value_counts().iter_rows()))
            events = block.events.filter(is_usable)
            bookroll_rows.append(events.filter(is_bookroll))
            events = events.filter(~is_bookroll)
            students.update(events["student"].unique().drop_nulls())
            edits.append(
                events.filter(is_operation("ADD_MARKER", "DEL_MARKER")).with_columns(
                    place=pl.lit(block.origin.at(0)[:-1]) + pl.col("number").cast(pl.String)
                )
            )
        if len(rows := pl.concat(bookroll_rows)):
            marker_logs.append(_convert_bookroll_rows(rows))
    highlights = _select_highlights(pl.concat(edits), skipped)
    if marker_logs and highlights.empty and not +skipped:
        return None, marker_logs
    return HighlightRecords(highlights, students, skipped), marker_logs


def _select_highlights(edits: pl.DataFrame, skipped: Counter[str]) -> pd.DataFrame:
    """Return the highlights that were not deleted, and count the others in `skipped`."""
    is_deletion, has_id = is_operation("DEL_MARKER"), pl.col("annotation_id").is_not_null()
    is_deleted = has_id & is_deletion.any().over("student", "annotation_id")
    additions = edits.with_columns(is_deleted=is_deleted).filter(~is_deletion)
    skipped["deleted highlight"] += int(additions["is_deleted"].sum())
    rows = additions.filter(~pl.col("is_deleted")).select(
        *("student", "quote", "start", "end", "page", "colour", "place"),
        section=pl.col("material"),
        section_title=pl.col("name"),
        reason=pl.when(~_HAS_ANCHOR).then(pl.lit("it has neither a quote nor offsets")),
    )
    return to_pandas(rows)


def _convert_bookroll_rows(rows: pl.DataFrame) -> pd.DataFrame:
    utc_time = pl.col("time") - pl.duration(minutes=pl.col("offset"))
    eventtime = pl.coalesce(
        utc_time.dt.to_string("%F %T%.6fZ"), pl.col("time").dt.to_string("%F %T%.6f")
    )
    table = rows.select(
        *(pl.col(name).alias(heading) for name, heading in _BOOKROLL_COLUMNS.items()),
        description=pl.col("destination") - 1,
        eventtime=eventtime,
    )
    return to_pandas(table)
