"""The page that is displayed after each event, and for how long."""

from collections.abc import Iterable

import polars as pl

from lector_widgets.reading.schemas import JUMPS

# Durations in microseconds, the unit of event times.
SECOND = 1_000_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE

_HAS_NEXT_EVENT = (pl.col("student") == pl.col("student").shift(-1)).fill_null(False)
CONTINUES_PREVIOUS = (
    (pl.col("student") == pl.col("student").shift())
    & (pl.col("material") == pl.col("material").shift())
    & ~pl.col("operation").is_in(["OPEN"])
    & ~pl.col("operation").is_in(["CLOSE"]).shift()
).fill_null(False)
"""Whether the previous row is the same student's, in a material that stayed open."""


def is_operation(*operations: str) -> pl.Expr:
    """Return whether a row has one of `operations`, which need not occur in the log."""
    return pl.col("operation").is_in(operations)


def is_platform_row(events: pl.DataFrame) -> pl.Expr:
    """Return whether a row follows the conventions of `platforms`, and not those of BookRoll.

    Only a log that has such rows has the column `is_platform`.
    """
    return pl.col("is_platform") if "is_platform" in events else pl.lit(False)


def is_untimed_row(events: pl.DataFrame) -> pl.Expr:
    """Return whether a row is a platform's event on no page, which has no reading time."""
    if "is_platform" not in events:
        return pl.lit(False)
    return pl.col("is_platform") & pl.col("page").is_null() & pl.col("destination").is_null()


def drop_platform_rows(events: pl.DataFrame) -> pl.DataFrame:
    """Return the rows whose conventions must be inferred."""
    return events.filter(~pl.col("is_platform")) if "is_platform" in events else events


def add_view_origins(events: pl.DataFrame) -> pl.DataFrame:
    """Set the `page` of a platform's VIEW to the page that it replaces, so that it is a move."""
    if "is_platform" not in events:
        return events
    is_move = pl.col("is_platform") & is_operation("VIEW") & ~pl.col("timed_out").shift()
    origin = pl.when(is_move & CONTINUES_PREVIOUS).then(pl.col("showing").shift())
    return events.with_columns(page=pl.coalesce(origin, "page"))


def find_highest_pages(events: pl.DataFrame) -> pl.DataFrame:
    """Return each material's `highest` page, and `highest_clamped`, where NEXT had no effect."""
    page = pl.col("page")
    clamped = pl.when(is_operation("NEXT") & (_get_next_page() == page)).then(page)
    pages = events.lazy().select("material", highest=page, highest_clamped=clamped)
    return pages.group_by("material").max().collect()


def infer_last_pages(
    highest_pages: Iterable[pl.DataFrame], page_counts: dict[str, int]
) -> dict[str, int]:
    """Return last pages from `page_counts`, or else from each partition's `find_highest_pages`."""
    # Students also press NEXT on the last page, which reveals a page count that is not stated.
    maxima = pl.concat(highest_pages).group_by("material").max()
    inferred = maxima.filter(pl.col("highest_clamped") == pl.col("highest"))
    return dict(inferred.select("material", "highest").iter_rows()) | page_counts


def add_page_spans(
    events: pl.DataFrame, last_pages: dict[str, int], timeout: float
) -> pl.DataFrame:
    """Add `showing`, `gap` in microseconds and `timed_out` to events sorted by student and time.

    `events` may be one partition, but `last_pages` is `infer_last_pages` of the whole log.
    """
    page, time, next_page = pl.col("page"), pl.col("time").dt.epoch(), _get_next_page()
    is_untimed = is_untimed_row(events)
    showing = (
        pl.when(is_untimed)
        .then(None)
        .when(pl.col("destination").is_not_null())
        .then("destination")
        .when(is_operation("NEXT"))
        .then(page + (page.ne_missing(lookup_page_count(last_pages, events))).cast(pl.Int32))
        .when(is_operation("PREV"))
        .then((page - 1).clip(1))
        .when(is_operation(*JUMPS))
        .then(next_page)
        .when(~is_operation("CLOSE"))
        .then(pl.coalesce(page, next_page))
    )
    has_gap = _HAS_NEXT_EVENT & ~is_operation("CLOSE") & ~is_untimed
    gap = pl.when(has_gap).then(time.shift(-1) - time).otherwise(0)
    timed_out = gap > timeout * SECOND
    gap = pl.when(timed_out).then(0).otherwise(gap)
    return events.lazy().with_columns(showing=showing, gap=gap, timed_out=timed_out).collect()


def _get_next_page() -> pl.Expr:
    """Return the next event's page, unless it is an OPEN: the destination, if none is logged."""
    is_continuous = _HAS_NEXT_EVENT & (pl.col("material") == pl.col("material").shift(-1))
    return pl.when(is_continuous & ~is_operation("OPEN").shift(-1)).then(pl.col("page").shift(-1))


def lookup_page_count(page_counts: dict[str, int], events: pl.DataFrame) -> pl.Expr:
    """Return the value in `page_counts` for each row's material, or null."""
    materials = events.schema["material"]
    assert isinstance(materials, pl.Enum)
    counts = pl.Series([page_counts.get(name) for name in materials.categories], dtype=pl.Int32)
    return pl.lit(counts).gather(pl.col("material").to_physical())
