"""The content of the Setup panel: a form field for each setting, beside the course's summary.

The JSON types are in src/widgets/course-setup/types.ts.
"""

import os
import warnings
import zoneinfo
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from typing import TypedDict, TypeVar

import pandas as pd

from lector_widgets.course.material_matching import describe_length
from lector_widgets.course.summary import summarize_course
from lector_widgets.course.tables import CourseTables
from lector_widgets.errors import InputError, InputWarning, SettingError, remove_python_advice
from lector_widgets.file_io.archives import expand_archives, get_content_suffix
from lector_widgets.setting_definitions import (
    DECK_SETTINGS,
    FILE_SETTINGS,
    LIST_SETTINGS,
    NO_COLUMN,
    SETTINGS,
)
from lector_widgets.slides.discovery import list_files
from lector_widgets.tables import SUFFIXES

T = TypeVar("T")

_MAX_SUMMARY_ROWS = 200  # in each section
_MAX_SUGGESTIONS = 12
_MAIN_GROUPS = {
    "Grades and the class": ("at_risk", "grade_column", "roster", "exclude_students"),
    "Time": ("year", "until", "timezone"),
    "Slides": ("materials", "method", "encoder", "review"),
}
_STATUS_ROWS = {
    "at_risk": "at-risk rule",
    "roster": "class",
    "until": "end of course",
    "review": "review",
}
"""The row of the summary that states each setting's effect."""
_NO_MATCH_MESSAGE = (
    "No logged material has the name of a deck. Choose each one's deck to get study plans."
)
_LOG_COLUMNS = {
    "student": "the student's id or name",
    "material": "the file or page that was used",
    "operation": "the action, if it is logged",
    "page": "the page number, if it is logged",
    "time": "the date and time",
}
_TABLE_LOG_SETTINGS = ("columns", "page_timing", "first_page", "operations")  # not for a platform
_STREAM_SUFFIXES = {"logs": (".json", ".log"), "highlights": (".json", ".jsonld")}
_ENCODINGS = ("cp932", "euc_jp", "cp1252", "cp1250", "cp1251", "euc_kr", "gb18030", "big5")


class MappingRow(TypedDict):
    key: str
    detail: str
    inferred: str | None
    suggestions: list[str]


class DeckCover(TypedDict):
    material: str
    page: int
    title: str


class Field(TypedDict, total=False):
    """A form field, or overrides for one. Only a "mapping" control has `rows` and `covers`."""

    value: str | list[str] | dict[str, str]
    control: str
    name: str
    label: str
    description: str
    placeholder: str
    options: list[str]
    suggestions: list[str]
    status: str
    error: str
    locked: bool
    rows: list[MappingRow]
    covers: list[DeckCover]
    labels: dict[str, str]  # the text that displays a value of a "list" control
    samples: dict[str, list[str]]  # by option of a "mapping" control


class FieldGroup(TypedDict):
    heading: str
    collapsed: bool
    fields: list[Field]


class SetupForm(TypedDict):
    groups: list[FieldGroup]
    summary: list[list[str | list[list[str]]]]  # each heading, with its rows of name and text


def describe_setup(course: CourseTables) -> SetupForm:
    """Return the groups of fields and the summary. The settings with errors come first."""
    with warnings.catch_warnings(action="ignore", category=InputWarning):  # in the summary
        summary = summarize_course(course)
        errors = {item.setting: item for item in summary.errors if isinstance(item, SettingError)}
        if course.log_layout_error:
            errors["columns"] = course.log_layout_error
        if summary.sections["Materials to check"] and course.materials["deck"].isna().all():
            errors["materials"] = SettingError(_NO_MATCH_MESSAGE, "materials")
        fields = {
            name: _describe_field(course, name, errors.get(name), summary.sections["Found"])
            for name in SETTINGS
            if name in errors or _is_applicable(course, name)
        }
    fields = {name: field for name, field in fields.items() if field.get("rows", True)}
    groups: list[FieldGroup] = []
    for heading, names in [("Needs an answer", errors), *_MAIN_GROUPS.items(), ("", SETTINGS)]:
        if members := [fields.pop(name) for name in names if name in fields]:
            collapsed = not heading and not course.load_error
            heading = heading or "Files and formats"
            groups.append({"heading": heading, "collapsed": collapsed, "fields": members})
    sections: list[list[str | list[list[str]]]] = [
        [heading, [[name, remove_python_advice(text)] for name, text in rows.items()]]
        for heading, rows in summary.truncate_sections(_MAX_SUMMARY_ROWS).items()
    ]
    return {"groups": groups, "summary": sections}


def _is_applicable(course: CourseTables, name: str) -> bool:
    if course.contents.deck:
        return name in DECK_SETTINGS
    if course.is_simulated:
        return name in ("at_risk", "exclude_students", "until", "method", "encoder")
    if name in course.settings or (course.load_error and course.load_error.setting == name):
        return True
    if name == "materials":
        return course.has_tables("materials") or (
            course.contents.has_decks and _has_sections(course)
        )
    if name in _TABLE_LOG_SETTINGS and course.has_tables("events"):
        return not course.contents.platforms.keys() >= set(course.contents.tables["events"])
    return {"review": course.has_tables("review"), "course": False, "year": False}.get(name, True)


def _has_sections(course: CourseTables) -> bool:
    return any(map(course.has_tables, ("events", "highlights", "quizzes")))


def _describe_field(
    course: CourseTables, name: str, error: SettingError | None, summary_rows: Mapping[str, str]
) -> Field:
    setting, value = SETTINGS[name], course.settings.get(name)
    field: Field = {
        "control": "list" if name in LIST_SETTINGS else "select" if setting.choices else "text",
        "name": name,
        "label": setting.label,
        "description": setting.description,
        "placeholder": "Automatic",
        "options": list(setting.choices),
        "suggestions": [],
        "status": summary_rows.get(_STATUS_ROWS.get(name, ""), ""),
        "error": _format_error(course, error) if error else "",
        "locked": name in course.arguments,
    }
    if name in FILE_SETTINGS:
        field |= _describe_file_field(course, name)
    if name in _FIELD_DETAILS:
        field |= _FIELD_DETAILS[name](course)
    if name == "operations":
        field |= _describe_operations(course, error)
    if error:
        field["options"] = field["options"] or error.choices
        suggestions = error.choices or (field["options"] if name in FILE_SETTINGS else [])
        field["suggestions"] = suggestions[:_MAX_SUGGESTIONS]
    return {"value": _format_value(value, field["control"]), **field}


def _format_error(course: CourseTables, error: SettingError) -> str:
    return remove_python_advice(str(error)).replace(f"{course.folder}{os.sep}", "")


def _format_value(value: object, control: str) -> str | list[str] | dict[str, str]:
    """Return a setting's value in the format of its control. `parse_setting` is the inverse."""
    if control == "mapping":
        items = value.items() if isinstance(value, Mapping) else ()
        return {str(key): str(element) or NO_COLUMN for key, element in items}
    elements = [] if value is None else value if isinstance(value, list | tuple) else [value]
    texts = ["false" if element is False else str(element) for element in elements]
    return texts if control == "list" else ", ".join(texts)


def _describe_file_field(course: CourseTables, name: str) -> Field:
    suffixes = {*SUFFIXES, ".txt", *_STREAM_SUFFIXES.get(name, ())}
    paths, _ = expand_archives(list_files(course.folder))
    files = [
        course.get_relative_path(path) for path in paths if get_content_suffix(path) in suffixes
    ]
    origin = course.describe_origin(FILE_SETTINGS[name])
    field: Field = {"options": files, "placeholder": "None"}
    if name not in LIST_SETTINGS:
        field["control"] = "select"
    if course.has_tables(FILE_SETTINGS[name]):
        field["placeholder"] = "Automatic" if name in course.settings else f"Found: {origin}"
    return field


def _describe_grade_column(course: CourseTables) -> Field:
    from lector_widgets.reading.grades import list_grade_columns

    encoding = course.settings.get("encoding")
    files = course.contents.tables["grades"]
    headings = _list_if_readable(
        lambda: (name for file in files for name in list_grade_columns(file, encoding=encoding))
    )
    return {"control": "select", "options": list(dict.fromkeys(headings))}


def _describe_excluded_accounts(course: CourseTables) -> Field:
    names = _list_if_readable(lambda: course.raw_logs.student_names.items())
    names += course.student_names.items()
    return {
        "placeholder": "An account's id",
        "labels": {str(id_): f"{name} ({id_})" for id_, name in names if name != id_},
        "options": _list_if_readable(lambda: course.raw_logs.students),
        "suggestions": _list_if_readable(lambda: [*course.class_list.unlisted[:_MAX_SUGGESTIONS]]),
    }


def _describe_method(_course: CourseTables) -> Field:
    from lector_widgets.topics.methods import METHODS

    return {"control": "select", "placeholder": "Default: lector", "options": list(METHODS)}


def _describe_encoder(_course: CourseTables) -> Field:
    from lector_widgets.topics.encoding.checkpoint import DEFAULT_ENCODER

    return {"placeholder": DEFAULT_ENCODER}


def _describe_review(course: CourseTables) -> Field:
    files = [course.get_relative_path(file) for file in course.contents.tables["review"]]
    return {"placeholder": "Apply all that are found", "options": [*files, "false"]}


def _describe_time_zone(_course: CourseTables) -> Field:
    return {"placeholder": "As logged", "options": sorted(zoneinfo.available_timezones())}


def _describe_columns(course: CourseTables) -> Field:
    """List the log's standard columns, and offer its first table's headings with sample values."""
    from lector_widgets.course.column_samples import sample_columns
    from lector_widgets.reading.schemas import EVENT_COLUMNS
    from lector_widgets.tables.header import locate_columns

    contents, encoding = course.contents, course.settings.get("encoding")
    files = [log for log in contents.tables["events"] if log not in contents.platforms]
    file = next(iter(files or contents.unknown_logs), None)
    samples = dict(
        _list_if_readable(lambda: sample_columns(file, encoding).items() if file else [])
    )
    header, layout = list(samples), [replace(column, required=False) for column in EVENT_COLUMNS]
    indices = _list_if_readable(lambda: locate_columns(header, layout, "").items())
    recognized = {name.removeprefix("event"): header[index] for name, index in indices}
    rows = [
        _create_mapping_row(name, detail, recognized.get(name))
        for name, detail in _LOG_COLUMNS.items()
    ]
    return {
        "control": "mapping",
        "placeholder": "Not chosen",
        "options": [*header, NO_COLUMN],
        "rows": rows,
        "covers": [],
        "samples": samples,
    }


def _describe_operations(course: CourseTables, error: SettingError | None) -> Field:
    from lector_widgets.reading.logs import list_all_operations
    from lector_widgets.reading.schemas import OPERATION_CHOICES, is_known_operation

    logged = _list_if_readable(lambda: list_all_operations(course.raw_logs))
    keys = error.keys if error else [name for name in logged if not is_known_operation(name)]
    keys = list(dict.fromkeys([*course.settings.get("operations", {}), *keys]))
    rows = [_create_mapping_row(key) for key in keys]
    return {"control": "mapping", "options": list(OPERATION_CHOICES), "rows": rows, "covers": []}


def _describe_materials(course: CourseTables) -> Field:
    """List the logged materials with their likely decks, unless the setting names a file."""
    mapping = course.settings.get("materials", {})
    decks = dict(_list_if_readable(lambda: course.slides.decks.items()))
    has_conflicting_files = len(course.contents.tables["materials"]) > 1
    if not decks or not isinstance(mapping, Mapping) or has_conflicting_files:
        return {}
    valid_mapping = {str(key): deck for key, deck in mapping.items() if deck in decks}
    rows = {}
    for row in _list_if_readable(lambda: course.match_materials(valid_mapping).to_dict("records")):
        has_name = pd.notna(row["name"]) and row["name"] != row["material"]
        name = f"{row['name']}; " if has_name else ""
        inferred = row["deck"] if row["by"] != "mapping" and pd.notna(row["by"]) else None
        key, detail = row["material"], name + describe_length(row)
        rows[key] = _create_mapping_row(key, detail, inferred, row["likely"])
    for section in _list_if_readable(course.list_unmatched_sections):
        rows.setdefault(section, _create_mapping_row(section, "a section"))
    for key in map(str, mapping):  # so that an outdated entry can be removed
        rows.setdefault(key, _create_mapping_row(key))
    covers: list[DeckCover] = [
        {"material": material, "page": deck.slides[0].page, "title": deck.slides[0].title}
        for material, deck in decks.items()
    ]
    return {
        "control": "mapping",
        "description": "The deck of each logged material. A guess applies only once you choose it.",
        "placeholder": "No deck",
        "options": list(decks),
        "rows": list(rows.values()),
        "covers": covers,
    }


def _create_mapping_row(
    key: str, detail: str = "", inferred: str | None = None, suggestions: Iterable[str] = ()
) -> MappingRow:
    return {"key": key, "detail": detail, "inferred": inferred, "suggestions": list(suggestions)}


def _list_if_readable(compute: Callable[[], Iterable[T]]) -> list[T]:
    """Return an empty list if the input cannot be read. The summary reports that error."""
    try:
        return list(compute())
    except InputError:
        return []


_FIELD_DETAILS: dict[str, Callable[[CourseTables], Field]] = {
    "grade_column": _describe_grade_column,
    "exclude_students": _describe_excluded_accounts,
    "year": lambda _: {"placeholder": "YYYY"},
    "until": lambda _: {"placeholder": "YYYY-MM-DD"},
    "timezone": _describe_time_zone,
    "log_timezone": _describe_time_zone,
    "method": _describe_method,
    "encoder": _describe_encoder,
    "review": _describe_review,
    "materials": _describe_materials,
    "columns": _describe_columns,
    "encoding": lambda _: {"options": list(_ENCODINGS)},
}
