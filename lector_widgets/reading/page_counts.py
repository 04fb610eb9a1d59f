"""Page counts: those that the materials table states, and inferred limits for outlier pages."""

from collections.abc import Mapping

import polars as pl

from lector_widgets.reading.cell_parsing import (
    SUMMARY_LABEL_PATTERN,
    get_numbered_rows,
    nullify_missing,
    parse_integer,
    parse_lecture_id,
    reject_invalid_rows,
)
from lector_widgets.reading.event_pairs import PAGE_STEPS
from lector_widgets.reading.page_spans import CONTINUES_PREVIOUS, drop_platform_rows, is_operation
from lector_widgets.reading.schemas import JUMPS, MATERIAL_COLUMNS
from lector_widgets.tables import Source, read_table

_MAX_UNSTATED_PAGE = 10_000
_MIN_TURNS = 10  # in a material, from which the log should show how each page was reached

# The evidence for a page in one partition's events. A page may have several rows.
PAGE_USAGE_SCHEMA = pl.Schema(
    {
        "material": pl.String(),
        "page": pl.Int32(),
        "turn_count": pl.Int64(),
        "is_entered": pl.Boolean(),  # by OPEN or a jump
        "is_confirmed": pl.Boolean(),  # both a jump's destination and the next event have this page
    }
)

MATERIAL_SCHEMA = {"material": pl.String, "lecture": pl.String, "pages": pl.Int32}


def summarize_pages(events: pl.DataFrame) -> pl.DataFrame:
    """Describe each page and jump destination in `events`, sorted by student and time."""
    events = drop_platform_rows(events)
    follows_jump = CONTINUES_PREVIOUS & is_operation(*JUMPS).shift()
    rows = events.lazy().select(
        "material",
        "page",
        turn_count=is_operation(*PAGE_STEPS),
        is_entered=follows_jump | is_operation("OPEN", *JUMPS),
        is_confirmed=follows_jump & (pl.col("destination").shift() == pl.col("page")),
    )
    pages = rows.group_by("material", "page").agg(
        pl.col("turn_count").sum(), pl.col("is_entered", "is_confirmed").any()
    )
    destinations = (
        events.lazy()
        .select("material", page="destination")
        .drop_nulls()
        .unique()
        .with_columns(turn_count=0, is_entered=True, is_confirmed=False)
    )
    frames = (frame.cast(PAGE_USAGE_SCHEMA) for frame in (pages.drop_nulls("page"), destinations))
    return pl.concat(frames).collect()


def infer_page_limits(usages: pl.DataFrame, page_counts: Mapping[str, int]) -> dict[str, int]:
    """Return the highest plausible page of each material that has a higher page in the log.

    `usages` has the rows of `summarize_pages`. A page within `page_counts` is plausible.
    """
    page = pl.col("page")
    materials = usages.group_by("material").agg(
        pages=page.unique(),
        entered=page.filter("is_entered").unique(),
        confirmed=page.filter("is_confirmed").unique(),
        has_turns=pl.col("turn_count").sum() >= _MIN_TURNS,
    )
    limits = {}
    for name, pages, entered, confirmed, has_turns in materials.sort("material").iter_rows():
        page_count = page_counts.get(name, 0)
        limit = _infer_page_limit(set(pages), set(entered), set(confirmed), has_turns, page_count)
        if max(pages) > limit:
            limits[name] = limit
    return limits


def _infer_page_limit(
    pages: set[int], entered: set[int], confirmed: set[int], has_turns: bool, page_count: int
) -> int:
    """Accept pages in ascending order. One far above the rest needs corroboration."""
    limit = page_count
    for page in sorted(page for page in pages if page_count < page <= _MAX_UNSTATED_PAGE):
        is_corroborated = page in confirmed or page - 1 in pages or page + 1 in pages
        is_unexplained = has_turns and page not in entered
        threshold = 2 * limit + 20 if is_unexplained else 10 * limit + 100
        if not limit or is_corroborated or page <= threshold:
            limit = page
    return limit


def get_page_counts(materials: pl.DataFrame) -> dict[str, int]:
    """Return the stated page counts in `materials`, a table with `MATERIAL_SCHEMA`."""
    return dict(materials.select("material", "pages").drop_nulls().iter_rows())


def read_materials(source: Source | None, encoding: str | None) -> pl.DataFrame:
    """Read each material's number of pages, and the first lecture listed for it."""
    if source is None:
        return pl.DataFrame(schema=MATERIAL_SCHEMA)
    table = read_table(source, MATERIAL_COLUMNS, encoding)
    rows = get_numbered_rows(table, "lecture").with_columns(
        material=nullify_missing(pl.col("material")),
        lecture=parse_lecture_id(pl.col("lecture")),
        text=nullify_missing(pl.col("pages")),
        pages=parse_integer(pl.col("pages")),
    )
    material, pages = pl.col("material"), pl.col("pages")
    reject_invalid_rows(table, rows, material.is_null(), "the material is blank. Give its id.")
    # A material may be named "Mean", so a total must also equal the sum of the other rows.
    is_sum = (2 * pages == pages.sum()) & (pl.len() > 2)
    cause = "{material!r} is a total, not a material. Delete the row."
    reject_invalid_rows(table, rows, material.str.contains(SUMMARY_LABEL_PATTERN) & is_sum, cause)
    cause = "{text!r} is not a number of pages. Write a whole number from 1, or leave it blank."
    reject_invalid_rows(table, rows, pl.col("text").is_not_null() & (pages.fill_null(0) < 1), cause)
    cause = "{material!r} has another number of pages in an earlier row. Make them agree."
    reject_invalid_rows(table, rows, pages != pages.drop_nulls().first().over("material"), cause)
    first_values = pl.col("lecture", "pages").drop_nulls().first()
    return rows.group_by("material", maintain_order=True).agg(first_values)
