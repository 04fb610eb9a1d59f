"""Extraction of a log's active (not deleted) markers, with their rectangles and text."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple, TypedDict, Unpack

import pandas as pd
import polars as pl

from lector_widgets.errors import InputError
from lector_widgets.reading.cell_parsing import add_missing_columns, nullify_missing, to_pandas
from lector_widgets.reading.conventions import (
    ConventionSettings,
    PageTiming,
    infer_conventions,
    normalize_numbering,
)
from lector_widgets.reading.datetime_parsing import DateOrder
from lector_widgets.reading.event_pairs import count_event_pairs
from lector_widgets.reading.frame_spool import FrameSpool
from lector_widgets.reading.merging import (
    OVERLAP,
    REPEATED_ROW,
    IdMatching,
    ValidRows,
    plan_merge,
    validate_id_matching,
)
from lector_widgets.reading.page_spans import is_operation
from lector_widgets.reading.row_parsing import parse_event_table
from lector_widgets.reading.schemas import MARKER_COLUMNS, apply_headings
from lector_widgets.reading.time_zones import infer_clock, sample_offsets
from lector_widgets.tables import Source, Table, read_table

EDGE_COLUMNS = ("left", "top", "right", "bottom")
_MARKER_HEADINGS = {"position": "marker_position", "quote": "marker_text", "colour": "marker_color"}
_NUMBER = r"-?[0-9]+(?:\.[0-9]+)?"
_EDGE_TOLERANCE = 0.005  # fraction of the page: a pixel or two, for a deletion on another screen


class MarkerLogOptions(TypedDict, total=False):
    """The keywords of `read_logs` that determine a marker's student and page."""

    date_order: DateOrder | None
    page_timing: PageTiming | None
    first_page: int | None
    operations: Mapping[str, str] | None
    id_matching: IdMatching | None


class _Marker(NamedTuple):
    row: int
    edges: list[float] | None
    quote: str | None


def standardize_headings(
    log: Source, columns: Mapping[str, str], *, encoding: str | None = None
) -> pd.DataFrame:
    """Return `log` with the headings in `columns` replaced by the standard names."""
    return to_pandas(read_table(log, apply_headings(MARKER_COLUMNS, columns), encoding).cells)


def read_active_markers(
    sources: Sequence[Source], *, encoding: str | None = None, **options: Unpack[MarkerLogOptions]
) -> pl.DataFrame:
    """Return the markers that were added and not deleted, by student and time.

    A row has student, material, name, page, position, quote, colour, the `EDGES` as fractions of
    the page, the canvas's `aspect`, and the `problem` of a row that `read_logs` would leave out.
    """
    tables = (read_table(source, MARKER_COLUMNS, encoding) for source in sources)
    files = [_parse_marker_table(table, options.get("date_order")) for table in tables]
    events, left_out = _merge_files(files, options)
    texts = pl.col("student", "material", "name", *_MARKER_HEADINGS).cast(pl.String)
    edits = events.filter(is_operation("ADD_MARKER", "DEL_MARKER"))
    edits = _parse_positions(edits.with_columns(texts))
    invalid_rows = left_out.filter(~pl.col("problem").is_in([REPEATED_ROW, OVERLAP]))
    invalid = [
        file.filter(is_operation("ADD_MARKER"))
        .join(invalid_rows.filter(file=index), on="number")
        .select(texts, "page", pl.col("problem").cast(pl.String))
        for index, file in enumerate(files)
    ]
    active = edits[_find_active_rows(edits)].select(texts, "page", *EDGE_COLUMNS, "aspect")
    return pl.concat([active, *invalid], how="diagonal")


def _merge_files(
    files: Sequence[pl.DataFrame], options: MarkerLogOptions
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Return events with the ids and pages that `read_logs` gives them, and the rows left out."""
    validate_id_matching(id_matching := options.get("id_matching"))
    settings = ConventionSettings.parse(
        options.get("page_timing"), options.get("first_page"), options.get("operations")
    )
    clock = infer_clock(sample_offsets(files), has_lectures=False)
    valid_rows = ValidRows([FrameSpool([file]) for file in files], clock, None)
    partitions, left_out = valid_rows.merge(plan_merge(valid_rows.summaries, id_matching))
    events = pl.concat(partitions)
    conventions = infer_conventions(count_event_pairs(events), len(files), settings)
    return normalize_numbering(events, conventions), left_out


def _parse_marker_table(table: Table, date_order: DateOrder | None) -> pl.DataFrame:
    if "marker_position" not in table.cells and "marker_text" not in table.cells:
        raise InputError(
            f"{table.origin.name}: this log does not say what its markers cover. Export it with "
            "marker_position or marker_text. In Python, logs.marks() counts the markers on "
            "each page."
        )
    rows = parse_event_table(table, date_order)
    cells = add_missing_columns(table.cells, _MARKER_HEADINGS.values())
    marker_columns = cells.select(
        nullify_missing(pl.col(heading).cast(pl.String)).alias(name)
        for name, heading in _MARKER_HEADINGS.items()
    )
    # Markers in the same second that differ only in their text are not duplicate rows.
    return rows.hstack(marker_columns).with_columns(detail=pl.struct("detail", "quote").hash())


def _parse_positions(edits: pl.DataFrame) -> pl.DataFrame:
    """Parse `position`, which is `x,y,w,h,canvas_w,canvas_h`. A backward drag has negative `w`."""
    numbers = pl.col("position").str.extract_all(_NUMBER).cast(pl.List(pl.Float64))
    fields = (numbers.list.get(index, null_on_oob=True) for index in range(6))
    x, y, width, height, canvas_width, canvas_height = fields
    geometry = {
        "left": pl.min_horizontal(x, x + width) / canvas_width,
        "top": pl.min_horizontal(y, y + height) / canvas_height,
        "right": pl.max_horizontal(x, x + width) / canvas_width,
        "bottom": pl.max_horizontal(y, y + height) / canvas_height,
        "aspect": canvas_width / canvas_height,
    }
    is_valid = (numbers.list.len() == 6) & (canvas_width > 0) & (canvas_height > 0)
    columns = {name: pl.when(is_valid).then(value) for name, value in geometry.items()}
    return edits.with_columns(**columns)


def _find_active_rows(edits: pl.DataFrame) -> list[int]:
    """Return the row indices of the markers that were not deleted.

    A deletion removes the latest best-matching marker on its page, unless all contradict it.
    """
    page_markers: defaultdict[tuple[object, ...], list[_Marker]] = defaultdict(list)
    boxes = pl.when(pl.col("left").is_not_null()).then(pl.concat_list(EDGE_COLUMNS))
    rows = edits.select("student", "material", "page", is_operation("ADD_MARKER"), boxes, "quote")
    for row, (*page_key, is_addition, edges, quote) in enumerate(rows.iter_rows()):
        marker, markers = _Marker(row, edges, quote), page_markers[tuple(page_key)]
        if is_addition:
            markers.append(marker)
        elif markers:
            score, index = max((_score_match(marker, other), i) for i, other in enumerate(markers))
            if score >= 0:
                del markers[index]
    return sorted(marker.row for markers in page_markers.values() for marker in markers)


def _score_match(first: _Marker, second: _Marker) -> int:
    """Return a score: positive for the same marker, negative for different ones, 0 if unknown."""
    if first.edges and second.edges:
        distance = max(abs(a - b) for a, b in zip(first.edges, second.edges, strict=True))
        return 3 if distance == 0 else 2 if distance <= _EDGE_TOLERANCE else -1
    if first.quote and second.quote:
        return 1 if first.quote == second.quote else -1
    return 0
