"""The course settings: one table for `lector.toml`, the command's options and the Setup panel."""

import contextlib
from datetime import date
from typing import Any, Literal, NamedTuple


class Setting(NamedTuple):
    """One keyword of `read_course`."""

    label: str
    description: str
    value_type: Any  # of its value in lector.toml
    example: str  # a valid value, in TOML
    choices: tuple[str, ...] = ()  # all valid values, if there are few


_FILES = str | list[str]
_NUMBER_TYPES = {"timeout": float, "year": int}

SETTINGS = {
    "at_risk": Setting(
        "At-risk rule",
        "The results that count as at risk: a comparison such as < 40, > 4 or == 0, or grades "
        "such as Fail or D, F.",
        str | float | list[str],
        '"< 40"',
    ),
    "grade_column": Setting(
        "Grade column", "The gradebook's column with the final result.", str, '"Overall"'
    ),
    "roster": Setting(
        "Class list",
        "A file that lists the class. Without one, the class is the gradebook and the log.",
        str,
        '"participants.csv"',
    ),
    "exclude_students": Setting(
        "Excluded accounts",
        "Staff and test accounts, which are left out of every analysis.",
        str | list[str | int],
        '["teacher"]',
    ),
    "until": Setting(
        "End of course",
        "The last day of the course. Later events are left out.",
        str | date | int,
        "2025-07-31",
    ),
    "year": Setting(
        "Year", "The year in which the course began, if the log's dates have none.", int, "2025"
    ),
    "timezone": Setting(
        "Time zone", "The time zone of the class and its lecture times.", str, '"Asia/Tokyo"'
    ),
    "method": Setting(
        "Topic method",
        "How topics are scored. The method structure needs no model and no download.",
        str,
        '"structure"',
    ),
    "encoder": Setting(
        "Encoder",
        "A Hugging Face model's name, or a model's directory inside the course.",
        str,
        '"google-bert/bert-base-cased"',
    ),
    "review": Setting(
        "Keyphrase review",
        "The review files that are applied to the topics. By default, all that are found.",
        _FILES | Literal[False],
        '"review.jsonl"',
    ),
    "materials": Setting(
        "Materials",
        "The deck of each logged material, or the file that lists the materials.",
        dict[str, str] | _FILES,
        '{ 9f61408e = "week1" }',
    ),
    "course": Setting(
        "Course",
        "One of several courses in a site-wide export, or the X of OpenLA's Course_X_*.csv.",
        str | int,
        '"A"',
    ),
    "logs": Setting("Log files", "The files of reading events.", _FILES, '"log.csv"'),
    "lectures": Setting("Lecture times", "The timetable's file.", _FILES, '"times.csv"'),
    "grades": Setting("Gradebook", "The file of final results.", _FILES, '"final.csv"'),
    "highlights": Setting("Highlight files", "The files of highlights.", _FILES, '"marks.json"'),
    "quizzes": Setting("Quiz files", "The files of quiz scores.", _FILES, '"quiz.csv"'),
    "encoding": Setting(
        "Text encoding", "The encoding of text files, if detection fails.", str, '"cp932"'
    ),
    "columns": Setting(
        "Log columns",
        "The log's own heading for each column that is not recognised.",
        dict[str, str],
        '{ student = "Login" }',
    ),
    "date_order": Setting(
        "Date order",
        "The order of day, month and year in dates such as 01/02/2024.",
        str,
        '"dmy"',
        ("dmy", "mdy", "ymd"),
    ),
    "log_timezone": Setting(
        "Log's time zone", "The time zone of the log, if it differs from the class's.", str, '"UTC"'
    ),
    "page_timing": Setting(
        "Page of an event",
        "Whether a page turn logs the page before or after the turn.",
        str,
        '"after"',
        ("before", "after"),
    ),
    "first_page": Setting(
        "First page",
        "The number that the log gives a deck's first page.",
        int | str,
        "0",
        ("0", "1"),
    ),
    "operations": Setting(
        "Operations",
        "Lector's name for each logged operation that is not recognised.",
        dict[str, str],
        '{ weiter = "NEXT" }',
    ),
    "id_matching": Setting(
        "Id matching",
        "Whether ids that differ only in case are one student (normalized) or two (exact).",
        str,
        '"exact"',
        ("normalized", "exact"),
    ),
    "timeout": Setting(
        "Timeout", "A gap of more than this many seconds is not reading time.", float, "1200"
    ),
}

FILE_SETTINGS = {
    "logs": "events",
    "lectures": "lectures",
    "materials": "materials",
    "grades": "grades",
    "highlights": "highlights",
    "quizzes": "quizzes",
    "roster": "roster",
    "review": "review",
}
"""The settings that name files, each with the kind of table that those files hold."""

LOG_SETTINGS = (
    "timeout",
    "columns",
    "date_order",
    "year",
    "timezone",
    "log_timezone",
    "encoding",
    "page_timing",
    "first_page",
    "operations",
    "id_matching",
)
"""The settings that are passed to `read_logs` unchanged."""

NO_COLUMN = "(not logged)"
"""The form's option for the empty heading, which states that a log has no page or operation."""

LIST_SETTINGS = ("exclude_students", "logs", "grades", "highlights", "quizzes")
MAPPING_SETTINGS = ("materials", "columns", "operations")

DECK_SETTINGS = ("method", "encoder", "encoding")
"""The stored settings that apply to a deck that is opened without the rest of its directory."""


def parse_setting(name: str, value: object) -> object:
    """Convert a form's or an option's value to a setting's value, or to None if it is empty."""
    if isinstance(value, str) and len(value) > 1 and value[0] == value[-1] == '"':
        value = value[1:-1]  # typed as the messages quote it
    if isinstance(value, str | list | dict) and not value:
        return None
    if name == "columns" and isinstance(value, dict):
        return {key: "" if heading == NO_COLUMN else heading for key, heading in value.items()}
    if name == "review" and value == "false":
        return False
    if name in _NUMBER_TYPES and isinstance(value, str):
        with contextlib.suppress(ValueError):  # validation then names the setting
            return _NUMBER_TYPES[name](value)
    return value
