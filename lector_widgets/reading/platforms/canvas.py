"""Canvas's page views, which an administrator exports one user to a file.

A row is an HTTP request. Only its URL says what was viewed, and only the path of that is kept.
"""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple
from urllib.parse import unquote

import polars as pl

from lector_widgets.reading.cell_parsing import add_missing_columns, nullify_missing
from lector_widgets.reading.datetime_parsing import DateOrder, parse_time_column
from lector_widgets.reading.platforms import Adapter, EventBlock, ReadOptions
from lector_widgets.reading.platforms.table_exports import (
    IMPERSONATION,
    OTHER_COURSE,
    flag_other_courses,
    has_columns,
    map_file,
    require_rows,
    select_course,
)
from lector_widgets.reading.student_ids import to_local_canvas_id
from lector_widgets.tables import Column, Source, Table

BACKGROUND_REQUEST = "background request of the browser"

PAGE_VIEW_COLUMNS = (
    *map(Column, ("user_id", "url", "created_at", "context_type")),
    *(
        Column(name, required=False)
        for name in ("request_id", "context_id", "user_request", "real_user_id", "http_method")
    ),
)

_ID = r"(?:\d+~)?\d+"
_URL = re.compile(
    rf"(?:\w+://[^/]*)?(?P<api>/api(?:/v\d+)?)?(?:/courses/(?P<course>{_ID}))?(?P<path>[^?#]*)"
    rf"(?:\?(?:(?:[^#]*&)?preview=(?P<preview>{_ID}))?.*)?.*",
    re.DOTALL,
)
_FILE = re.compile(rf"files/({_ID})(?:/(?:download|file_preview)(?:\.\w+)?|/(?:.*/)?([^/]+\.\w+))?")
_PAGE = re.compile(r"(?:pages|wiki)/([^/]+)")
_ITEM = re.compile(rf"(assignments|quizzes|discussion_topics|modules/items|external_tools)/({_ID})")
_ITEM_LABELS = {
    "assignments": "Assignment",
    "quizzes": "Quiz",
    "discussion_topics": "Discussion",
    "modules/items": "Module item",
    "external_tools": "External tool",
}
# By the start of the path. The first match wins.
_SECTION_LABELS = {
    "assignments/syllabus": "Syllabus",
    "announcements": "Announcements",
    "assignments": "Assignment list",
    "discussion_topics": "Discussion list",
    "files": "File list",
    "grades": "Grades",
    "modules": "Module list",
    "pages": "Page list",
    "quizzes": "Quiz list",
    "users": "People",
}


class Target(NamedTuple):
    """What a URL displays. `material` is None for the course itself."""

    course: str | None
    material: str | None
    name: str | None
    label: str | None  # the kind of item, or None for a material that is opened
    is_background: bool


def parse_url(url: str) -> Target:
    """Return what the URL of a page view displays."""
    parts = _URL.fullmatch(url)
    assert parts, "the pattern matches any text"
    course = parts["course"] and to_local_canvas_id(parts["course"])
    path = f"files/{parts['preview']}" if parts["preview"] else parts["path"].strip("/")
    # The mobile apps use only the API, so a request for a whole file or page is a view there too.
    if match := _FILE.fullmatch(path):
        file_id = to_local_canvas_id(match[1])
        name = match[2] and f"File: {unquote(match[2])}"
        return Target(course, f"file {file_id}", name, None, False)
    if match := _PAGE.fullmatch(path):
        slug = unquote(match[1])
        return Target(course, f"page {slug}", f"Page: {slug.replace('-', ' ')}", None, False)
    # A file's other URLs serve its thumbnail, or an image inside a page.
    is_background = bool(parts["api"] or re.match(rf"files/{_ID}/|.*\b(?:ping|\.json)$", path))
    if match := _ITEM.match(path):
        label = _ITEM_LABELS[match[1]]
        material = f"{label.lower()} {to_local_canvas_id(match[2])}"
        return Target(course, material, None, label, is_background)
    labels = (label for start, label in _SECTION_LABELS.items() if path.startswith(start))
    return Target(course, None, None, next(labels, "Course"), is_background)


def map_page_views(cells: pl.DataFrame) -> pl.DataFrame:
    """Map the text cells of page views to events without a time, and add each one's `course`."""
    cells = add_missing_columns(cells, (column.name for column in PAGE_VIEW_COLUMNS))
    cells = cells.with_columns(nullify_missing(pl.all().cast(pl.String)).name.keep())
    urls = cells["url"].unique().drop_nulls()
    schema = dict.fromkeys(Target._fields, pl.String()) | {"is_background": pl.Boolean()}
    targets = pl.DataFrame(list(map(parse_url, urls)), schema, orient="row").with_columns(urls)
    rows = cells.join(targets, "url", "left", maintain_order="left")
    id_columns = ("user_id", "real_user_id", "context_id")
    ids = pl.concat(cells[name] for name in id_columns).unique().drop_nulls()
    rows = rows.with_columns(pl.col(id_columns).replace({i: to_local_canvas_id(i) for i in ids}))
    is_course = pl.col("context_type").str.to_lowercase() == "course"
    course = pl.coalesce("course", pl.when(is_course).then("context_id"))
    is_view = pl.col("http_method").str.to_lowercase().fill_null("get") == "get"
    is_automatic = pl.col("user_request").str.to_lowercase().is_in(["false", "f", "0"])
    return rows.select(
        student="user_id",
        material=pl.when(pl.col("url").is_not_null()).then(
            pl.coalesce("material", "course " + course, pl.lit("Canvas"))
        ),
        name="name",
        operation=pl.when(is_view)
        .then((pl.col("label") + " viewed").fill_null("OPEN"))
        .otherwise(pl.col("label").fill_null("Material") + " updated"),
        course=course,
        event_key=pl.when(pl.col("request_id").is_not_null()).then(pl.col("request_id").hash()),
        problem=pl.when(pl.col("real_user_id") != pl.col("user_id"))
        .then(pl.lit(IMPERSONATION))
        .when(pl.col("is_background") | is_automatic)
        .then(pl.lit(BACKGROUND_REQUEST)),
    ).cast({pl.String: pl.Categorical})


def map_page_view_table(table: Table, date_order: DateOrder | None) -> pl.DataFrame:
    """Return `map_page_views` of a block of page views, with its times."""
    return map_page_views(table.cells).hstack(_parse_times(table, date_order))


def flag_problems(rows: pl.DataFrame, course: str | None) -> pl.DataFrame:
    """Return mapped `rows` with their final `problem`, given the result of `select_course`."""
    return rows.with_columns(problem=pl.coalesce(flag_other_courses(course), "problem"))


def _parse_times(table: Table, date_order: DateOrder | None) -> pl.DataFrame:
    # Ruby writes "2024-04-08 10:30:05 UTC" or "… -0600". Without the space it is ISO 8601.
    text = pl.col("created_at").str.replace(r" UTC$", "Z").str.replace(r" ([+-]\d{4})$", "${1}")
    return parse_time_column(
        replace(table, cells=table.cells.select(text)), "created_at", date_order
    )


def _read_page_views(sources: Sequence[Source], options: ReadOptions) -> list[Iterable[EventBlock]]:
    map_table = partial(map_page_view_table, date_order=options.date_order)
    files = [map_file(source, PAGE_VIEW_COLUMNS, options.encoding, map_table) for source in sources]
    require_rows(files)
    counts = pl.concat(block.group_by("course").len() for file in files for block in file.blocks)
    course = select_course(counts, options.course, files[0].origin.name)
    return [file.drain_events(partial(flag_problems, course=course)) for file in files]


ADAPTERS = (
    Adapter(
        "Canvas page views",
        lambda source, encoding: has_columns(source, PAGE_VIEW_COLUMNS, encoding),
        lambda source, options: _read_page_views([source], options)[0],
        (BACKGROUND_REQUEST, IMPERSONATION, OTHER_COURSE),
        _read_page_views,
    ),
)
