"""Tables of events that have no page column or no operation column.

Their rows are converted to the operations of `platforms`: `OPEN` with no page, and `VIEW` with one.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

import polars as pl

from lector_widgets.errors import SettingError
from lector_widgets.formatting import format_names
from lector_widgets.reading.conventions import ConventionSettings, infer_first_page
from lector_widgets.reading.frame_spool import FrameSpool
from lector_widgets.reading.page_spans import MINUTE
from lector_widgets.reading.row_parsing import ParsedBlocks, replace_operations
from lector_widgets.reading.schemas import (
    JUMPS,
    OMITTABLE_COLUMNS,
    OPERATION_CHOICES,
    canonicalize_operation,
    find_synonym,
    is_material_view,
)
from lector_widgets.tables import Column, Source
from lector_widgets.tables.header import is_header
from lector_widgets.tables.sources import open_grids

# Headings under which a table may have the column that it seems to lack.
_SIMILAR_HEADINGS = {
    "page": re.compile(r"(?i)p[aá]g|\bpg|seite|slide|folie|diapo|ページ|スライド|[页頁쪽]|페이지"),
    "operation": re.compile(
        r"(?i)a[ck]+[tc]i[oó]n|azione|oper|verb|activity|event(?![ _-]?(?:id|time|date))"
        r"|ereignis|\btype|\bop\b|\bkind|動作|动作|行動|イベント|アクション"
    ),
}
# A table of highlights, quiz answers or engagement also has a student, a material and a time.
_NON_EVENT_HEADING = re.compile(
    r"(?i)quote|highlight|comment|score|grade|points|correct|question|engaged|^(?:start|end|text)$"
)
_MOVES = {"NEXT", "PREV", *JUMPS}
_SAMPLE_ROWS = 1000
_EVENT_KEY = ("material", "operation", "page", "time", "device", "detail")


def find_partial_schema(header: Sequence[str], schema: Sequence[Column]) -> list[Column] | None:
    """Return `schema` without the page and operation that `header` lacks.

    Returns:
        None if `header` lacks another column, or may have the missing one under another heading.
    """
    missing = [column for column in schema if not is_header(header, [column])]
    unused = _list_unused_headings(header, schema)
    for column in missing:
        if column.name not in OMITTABLE_COLUMNS or column.heading:
            return None
        if any(map(_SIMILAR_HEADINGS[column.name].search, unused)):
            return None
    return [column for column in schema if column not in missing]


def is_partial_log_header(header: Sequence[str], schema: Sequence[Column]) -> bool:
    """Return whether `header` is that of a log with no page or operation, and of no other table."""
    unused = _list_unused_headings(header, schema)
    is_other_table = any(map(_NON_EVENT_HEADING.search, unused))
    return not is_other_table and find_partial_schema(header, schema) is not None


def reject_unmapped_operations(
    source: Source, schema: Sequence[Column], encoding: str | None
) -> None:
    """Raise `SettingError` if `schema` has no operation, and an unused column has page turns."""
    if any(column.name == "operation" for column in schema):
        return
    grid = next(open_grids(source, schema, encoding=encoding, skip_malformed=True))
    unused = _list_unused_headings(grid.header, schema)
    for heading, cells in zip(grid.header, grid.cells.head(_SAMPLE_ROWS), strict=False):
        if heading not in unused or cells.dtype != pl.String:
            continue
        names = {canonicalize_operation(text.strip()) for text in cells.drop_nulls().unique()}
        if turns := sorted(name for name in names if find_synonym(name) in (*_MOVES, "CLOSE")):
            raise SettingError(
                f"{grid.origin.name}: there is no 'operation' column, but {heading!r} has "
                f'{format_names(turns)}. Set columns to {{operation = "{heading}"}}, or to '
                '{operation = ""} if the log has no operations.',
                "columns",
                filter(None, grid.header),
                ["operation"],
            )


def normalize_partial_rows(
    file: ParsedBlocks,
    header: Sequence[str],
    schema: Sequence[Column],
    settings: ConventionSettings,
    columns: Mapping[str, str],
) -> ParsedBlocks:
    """Return `file` as a platform's events if it has no operations or no pages, else unchanged.

    Args:
        header: The file's header, of which the columns in `schema` were read.
        columns: The user's headings by standard name.
    """
    names, operations = {column.name for column in schema}, settings.operations
    has_pages = any(rows["page"].count() for rows in file.values)
    if "operation" not in names:
        values, first_page = _convert_page_views(file.values, settings.first_page)
        page_view = f"displays its page, counted from {first_page}"
        meaning = page_view if has_pages else "opens its material"
        note = f"there is no operation column, so each row {meaning}"
    elif has_pages:
        return file
    else:
        logged = {name for rows in file.values for name in rows["operation"].unique().drop_nulls()}
        renamed = {name: operations.get(name) or _find_standard_name(name) for name in logged}
        moves = sorted(name for name in logged if (find_synonym(name) or name) in _MOVES)
        if moves and "page" in names:
            return file  # `Logs.quality` reports its unknown pages
        if moves and "page" not in columns:
            raise _make_missing_page_error(file, header, moves)
        if logged and "OPEN" not in renamed.values() and not operations:
            raise _make_missing_opening_error(file, sorted(logged))
        values = file.values.map(lambda rows: replace_operations(rows, renamed))
        note = "there are no pages, so no reading time is measured"
    notes = [f"{file.origin.name}: {note}"]
    return replace(file, values=_mark_as_platform(values), notes=notes)


def _list_unused_headings(header: Sequence[str], schema: Sequence[Column]) -> list[str]:
    required = [replace(column, required=True) for column in schema]
    return [name for name in header if not any(is_header([name], [column]) for column in required)]


def _find_standard_name(operation: str) -> str:
    return "OPEN" if is_material_view(operation) else find_synonym(operation) or operation


def _convert_page_views(values: FrameSpool, first_page: int | None) -> tuple[FrameSpool, int]:
    """Return rows with a page as VIEW and others as OPEN, and the log's first page number."""
    if first_page is None:
        counts = (sum(int((rows["page"] == page).sum()) for rows in values) for page in (0, 1))
        first_page = infer_first_page(*counts)
    page = pl.col("page") + (1 - first_page)
    operation = pl.when(page > 0).then(pl.lit("VIEW")).otherwise(pl.lit("OPEN"))
    columns = {"page": pl.when(page > 0).then(page), "operation": operation.cast(pl.Categorical)}
    return values.map(lambda rows: rows.with_columns(**columns)), first_page


def _mark_as_platform(values: FrameSpool) -> FrameSpool:
    """Add `is_platform`. Equal rows are one event only if the file's times have seconds."""
    has_seconds = any((rows["time"].dt.epoch() % MINUTE != 0).any() for rows in values)

    def mark(rows: pl.DataFrame) -> pl.DataFrame:
        key = rows.select(_EVENT_KEY).hash_rows() if has_seconds else pl.lit(None, pl.UInt64)
        return rows.with_columns(detail=key, destination=pl.lit(None, pl.Int32), is_platform=True)

    return values.map(mark)


def _make_missing_page_error(
    file: ParsedBlocks, header: Sequence[str], moves: Sequence[str]
) -> SettingError:
    return SettingError(
        f"{file.origin.name}: there is no 'page' column, but {format_names(moves)} turn pages. "
        'Set columns to its heading, as in {page = "My heading"}, or to {page = ""} if the log '
        "has no pages.",
        "columns",
        filter(None, header),
        ["page"],
    )


def _make_missing_opening_error(file: ParsedBlocks, operations: Sequence[str]) -> SettingError:
    return SettingError(
        f"{file.origin.name}: the log has no pages, and does not show which of "
        f"{format_names(operations)} opens a material. Set operations, as in "
        f'{{"{operations[0]}" = "OPEN"}}.',
        "operations",
        OPERATION_CHOICES,
        operations,
    )
