"""The mapping of Moodle's rows to events. Each function needs only the rows that it is given."""

import html

import polars as pl

from lector_widgets.reading.cell_parsing import add_missing_columns, nullify_missing, parse_integer
from lector_widgets.reading.platforms.moodle_operations import (
    CHAPTER_VIEWED,
    name_described_events,
    name_event_class,
)
from lector_widgets.reading.platforms.moodle_times import split_minutes
from lector_widgets.reading.platforms.table_exports import IMPERSONATION
from lector_widgets.tables.column_selection import map_distinct_values

SYSTEM_ROW = "written by Moodle itself"
OTHER_ACTOR = "another user's action on a student"

_SYSTEM_ORIGINS = ("cli", "cron", "restore")
_SUBJECT = "The user with id '"
_SUBJECT_ID = r"^(?:The )?[Uu]ser with (?:the )?id '?(-?\d+)"
_MODULE_ID = r"(?:course ?module|cm) ?(?:with )?(?:the )?id '?(\d+)"
_CHAPTER_ID = r"chapter with id '(\d+)'"
# The subject of these sentences did not act, unless the agent after "by" is the same user.
_PASSIVE = r"^[^']*\b(?:has had|has been|was|completed the course with)\b"
_AGENT_ID = r"by the user with id '(\d+)'"
_MODULE_CONTEXT_LEVEL = 70
_SITE_COURSE_IDS = (0, 1)
_OPTIONAL_REPORT_COLUMNS = ("course", "user", "affected", "component", "event", "origin")


def map_report_rows(cells: pl.DataFrame) -> pl.DataFrame:
    """Map the text cells of a log report, whose columns are named by role.

    Returns:
        A row for each of `cells`. `student` is null unless `Description` has an id, a Book's
        `chapter` is its id, and the time is split into `hour` and `seconds`.
    """
    cells = add_missing_columns(cells, _OPTIONAL_REPORT_COLUMNS, pl.Categorical)
    cells = cells.with_columns(pl.exclude("time", "description").cast(pl.Categorical))
    subjects, predicates = _split_descriptions(cells["description"])
    user = map_distinct_values(cells["user"], _parse_label)
    keys = cells.select("context", "component", "event", predicate=predicates)
    kinds = _describe_kinds(keys.unique(), user, cells["affected"])
    rows = keys.join(kinds, keys.columns, "left", nulls_equal=True, maintain_order="left")
    rows = rows.with_columns(subject=pl.coalesce(subjects, "subject"))
    subject = pl.col("subject")
    is_system = cells["origin"].is_in(_SYSTEM_ORIGINS) | (subject <= 0)
    is_other_actor = (
        pl.col("is_passive") & subject.is_not_null() & subject.ne_missing(pl.col("agent"))
    )
    problem = pl.coalesce(
        pl.when(is_system).then(pl.lit(SYSTEM_ROW, pl.Categorical)),
        pl.when(is_other_actor).then(pl.lit(OTHER_ACTOR, pl.Categorical)),
    )
    events = rows.select(
        "material",
        "name",
        "operation",
        "chapter",
        student=_format_ids(rows["subject"]),
        student_name=user,
        course=map_distinct_values(cells["course"], _parse_label),
        problem=problem,
    )
    return events.hstack(split_minutes(cells["time"]))


def map_store_rows(cells: pl.DataFrame) -> pl.DataFrame:
    """Map the text cells of the log store table, without its time. A `chapter` is a Book's."""
    optional = ("courseid", "contextlevel", "objectid", "realuserid", "origin")
    cells = add_missing_columns(cells, optional, pl.Categorical).cast(pl.Categorical)
    ids = pl.DataFrame(
        map_distinct_values(cells[name], lambda text: parse_integer(remove_digit_grouping(text)))
        for name in ("userid", "contextinstanceid", *optional[:-1])
    )
    classes = cells["eventname"].unique().drop_nulls().cast(pl.String)
    operations = {event_class: name_event_class(event_class) for event_class in classes}
    operation = map_distinct_values(cells["eventname"], lambda text: text.replace(operations))
    module_type = map_distinct_values(
        cells["eventname"], lambda text: text.str.extract(r"^\\*mod_(\w+)").str.to_titlecase()
    )
    is_module = (pl.col("contextlevel") == _MODULE_CONTEXT_LEVEL).fill_null(
        module_type.is_not_null()
    )
    is_system = cells["origin"].is_in(_SYSTEM_ORIGINS) | cells["userid"].is_in(["0", "-1"])
    course = pl.when(~pl.col("courseid").is_in(_SITE_COURSE_IDS)).then("courseid")
    return ids.select(
        student=_format_ids(ids["userid"]),
        student_name=pl.lit(None, pl.Categorical),
        material=pl.coalesce(
            pl.when(is_module).then(pl.format("module {}", "contextinstanceid")),
            pl.format("course {}", course),
            pl.lit("course"),
        ),
        name=pl.when(is_module).then(pl.format("{} {}", pl.lit(module_type), "contextinstanceid")),
        operation=operation,
        chapter=pl.when(operation == CHAPTER_VIEWED).then("objectid").cast(pl.Int64),
        course=course.cast(pl.String),
        problem=pl.when(is_system)
        .then(pl.lit(SYSTEM_ROW))
        .when(pl.col("realuserid") > 0)
        .then(pl.lit(IMPERSONATION)),
    ).cast({pl.String: pl.Categorical})


def remove_digit_grouping(text: pl.Expr) -> pl.Expr:
    """Remove the thousands separators that a spreadsheet has added to an integer."""
    is_grouped = text.str.contains(r"^\d{1,3}(?:[,.'\s]\d{3})+$")
    return pl.when(is_grouped).then(text.str.replace_all(r"\D", "")).otherwise(text)


def _split_descriptions(descriptions: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Return the id that starts each description and the text after it, or null and all the text.

    Without the id there are few distinct texts, and patterns are matched only against those.
    """
    # Slices share the memory of `descriptions`, which `str.split` and `str.extract` would copy.
    rest = descriptions.str.slice(len(_SUBJECT))
    id_length = rest.str.find("'", literal=True)
    subjects = rest.str.head(id_length).cast(pl.Int64, strict=False)
    predicates = rest.str.slice(id_length + 1)
    has_subject = (descriptions.str.starts_with(_SUBJECT) & subjects.is_not_null()).fill_null(False)
    if not has_subject.all():
        subjects = pl.select(pl.when(has_subject).then(subjects)).to_series()
        predicates = predicates.zip_with(has_subject, descriptions)
    return subjects, predicates.cast(pl.Categorical)


def _describe_kinds(kinds: pl.DataFrame, *name_columns: pl.Series) -> pl.DataFrame:
    """Add what each distinct `context`, `component`, `event` and `predicate` determine."""
    predicates = kinds["predicate"].cast(pl.String).str.replace_all("\xa0", " ", literal=True)
    predicate = pl.lit(predicates)
    contexts = kinds["context"].unique().drop_nulls().cast(pl.String)
    names = pl.concat(column.unique() for column in name_columns).drop_nulls().cast(pl.String)
    title = pl.col("context").cast(pl.String).replace({c: html.unescape(c) for c in contexts})
    # The context of a profile is "User: " and a name, which must not become a material's title.
    is_profile = title.str.replace(r"^[^:]*: ", "").is_in(names.implode())
    title = pl.when(is_profile).then(pl.lit("User profile")).otherwise(title)
    labels = (pl.col(name).cast(pl.String) for name in ("component", "event"))
    exported = pl.concat_str(labels, separator=": ", ignore_nulls=True).str.strip_chars_end(".。")
    described = name_described_events(predicates)
    return kinds.with_columns(
        material=pl.coalesce("module " + predicate.str.extract(_MODULE_ID), title),
        name=title,
        operation=pl.coalesce(described, exported.replace("", "Other event")),
        chapter=pl.when(described == CHAPTER_VIEWED).then(_extract_id(predicate, _CHAPTER_ID)),
        subject=_extract_id(predicate, _SUBJECT_ID),
        agent=_extract_id(predicate, _AGENT_ID),
        is_passive=predicate.str.replace(rf"{_SUBJECT_ID}'?", "").str.contains(_PASSIVE),
    ).cast({pl.String: pl.Categorical})


def _extract_id(text: pl.Expr, pattern: str) -> pl.Expr:
    return text.str.extract(pattern).cast(pl.Int64, strict=False)


def _format_ids(ids: pl.Series) -> pl.Series:
    return ids.cast(pl.String).cast(pl.Categorical)


def _parse_label(text: pl.Expr) -> pl.Expr:
    """Return `text` as a Categorical, with null for Moodle's `-`."""
    return pl.when(text != "-").then(nullify_missing(text)).cast(pl.Categorical)
