"""Reading of one log file, as a table of events or through its platform's adapter."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import polars as pl

from lector_widgets.reading.conventions import ConventionSettings
from lector_widgets.reading.frame_spool import FrameSpool
from lector_widgets.reading.partial_tables import (
    find_partial_schema,
    normalize_partial_rows,
    reject_unmapped_operations,
)
from lector_widgets.reading.platforms import (
    Adapter,
    Blocks,
    ReadOptions,
    conform_events,
    detect_adapter,
)
from lector_widgets.reading.row_parsing import (
    ParsedBlocks,
    read_event_blocks,
    read_event_header,
    replace_operations,
)
from lector_widgets.reading.schemas import EVENT_COLUMNS, apply_headings, canonicalize_operation
from lector_widgets.tables import Source
from lector_widgets.tables.header import is_header


def read_log_files(
    sources: Sequence[Source],
    columns: Mapping[str, str] | None,
    settings: ConventionSettings,
    options: ReadOptions,
) -> list[ParsedBlocks]:
    """Parse files or DataFrames in any layout. `columns` has the user's headings."""
    schema = apply_headings(EVENT_COLUMNS, columns)
    files: dict[int, ParsedBlocks] = {}
    platform_indices: defaultdict[Adapter, list[int]] = defaultdict(list)
    for index, source in enumerate(sources):
        header = read_event_header(source, schema, options.encoding)
        is_complete = is_header(header, schema)
        partial_schema = None if is_complete else find_partial_schema(header, schema)
        # A user who names the headings of a platform's export has chosen to read it as a table.
        is_table = is_complete or (partial_schema and columns)
        if not is_table and (adapter := detect_adapter(source, options.encoding)):
            platform_indices[adapter].append(index)
            continue
        file_schema = partial_schema or schema
        if partial_schema and "operation" not in (columns or {}):
            reject_unmapped_operations(source, partial_schema, options.encoding)
        file = read_event_blocks(source, file_schema, options.date_order, options.encoding)
        files[index] = normalize_partial_rows(file, header, file_schema, settings, columns or {})
    for adapter, indices in platform_indices.items():
        exports = [sources[index] for index in indices]
        if adapter.read_all:
            export_blocks = adapter.read_all(exports, options)
        else:
            export_blocks = [adapter.read(source, options) for source in exports]
        for index, blocks in zip(indices, export_blocks, strict=True):
            files[index] = _collect_blocks(adapter, blocks, settings.operations)
    return [files[index] for index in range(len(sources))]


def convert_platform_events(events: pl.DataFrame, operations: Mapping[str, str]) -> pl.DataFrame:
    """Return an adapter's `events` as a block for `ValidRows`, with `operations` renamed."""
    rows = conform_events(events).rename({"event_key": "detail", "is_bookroll": "is_platform"})
    rows = rows.with_columns(is_platform=~pl.col("is_platform").fill_null(False))
    if not operations:
        return rows
    names = rows["operation"].unique().drop_nulls().cast(pl.String)
    renamed = {name: operations.get(canonicalize_operation(name), name) for name in names}
    return replace_operations(rows, renamed)


def _collect_blocks(
    adapter: Adapter, blocks: Blocks, operations: Mapping[str, str]
) -> ParsedBlocks:
    values, non_event_count = FrameSpool(), 0
    notes: list[str] = []
    for block in blocks:
        values.append(convert_platform_events(block.events, operations))
        non_event_count += block.non_event_count
        notes += block.notes
        origin = block.origin
    flags = pl.concat(rows["is_platform"].filter(rows["problem"].is_null()) for rows in values)
    if len(flags) and not flags.any():  # only BookRoll's events, which equal its own log
        values = values.map(lambda rows: rows.drop("is_platform"))
    notes.insert(0, f"{origin.name}: the layout is {adapter.name}")
    return ParsedBlocks(
        origin, values, non_event_count, notes, adapter.routine_problems, is_export=True
    )
