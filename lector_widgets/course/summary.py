"""A course's summary: its inputs, the skipped files, and the missing inputs of each analysis."""

import os
import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from html import escape
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from lector_widgets.course.material_matching import describe_length, fits_deck
from lector_widgets.course.tables import CourseTables
from lector_widgets.errors import InputError, InputWarning
from lector_widgets.formatting import format_count, format_names
from lector_widgets.slides.formats import IMAGE_SUFFIXES

_MAX_PRINTED_ROWS = 12  # in each section
_MATCH = "a logged material that matches a deck"
_RULE = "at-risk rule"
_PLANS = "Study plans"
PAGES = "logs with page numbers"
_BY_MATERIAL = "by material, since the logs have no pages"
_REQUIREMENT_LABELS = {"events": "logs", "lectures": "lecture times"}
Sections = dict[str, dict[str, str]]


class Analysis(NamedTuple):
    """The inputs and conditions that an analysis needs, and its row in the summary, if any."""

    requirements: tuple[str, ...]
    title: str | None = None
    without_pages: str | None = None  # how it differs for logs without pages


ANALYSES = {
    "topics": Analysis(("decks",), "Topics"),
    "reading": Analysis(("events",), "Reading view", "by material and week, with no reading time"),
    "periods": Analysis(("events", "lectures"), "Before, in and after class"),
    "preferences": Analysis(("decks", "events", _MATCH), "Topic preferences", _BY_MATERIAL),
    "risk": Analysis(("events", "grades", _RULE), "Risk"),
    "study_plans": Analysis(("decks", "events", _MATCH, "grades", _RULE), _PLANS, _BY_MATERIAL),
    "highlights": Analysis(("decks", "highlights"), "Highlight heatmap, groups and feedback"),
    "signal": Analysis(("decks", "highlights", "quizzes"), "Highlights against quiz scores"),
    "latent_space": Analysis(("events",)),
    "jumps": Analysis(("events", PAGES), "Jumps between pages"),
    "learners": Analysis(("decks", "events", _MATCH), "Learner models", _BY_MATERIAL),
}
"""The requirements of each analysis, for the summary and for the dashboard's tabs."""


@dataclass(frozen=True)
class CourseSummary:
    """Sections of named rows under a title, and the errors of the parts that cannot be used."""

    title: str
    sections: Sections
    errors: list[InputError]

    def redact_students(self, course: CourseTables) -> "CourseSummary":
        """Replace the ids and names in titles, file names and messages, for a notebook's output."""
        from lector_widgets.students.identifiers import IdentifierIndex
        from lector_widgets.students.pseudonyms import Redactor

        names = course.student_names
        with suppress(InputError):
            if course.has_tables("events"):
                names = pd.concat([names, course.raw_logs.student_names])
        ids = course.raw_logs.students if course.is_cached("raw_logs") else []
        redact = Redactor(IdentifierIndex([*ids, *names.index], names)).redact_text
        sections = {
            heading: {redact(name): redact(text) for name, text in rows.items()}
            for heading, rows in self.sections.items()
        }
        return replace(self, sections=sections)

    def truncate_sections(self, max_rows: int) -> Sections:
        """Return the non-empty sections, each with `max_rows` rows and a count of the rest."""
        return {
            heading: dict(islice(rows.items(), max_rows))
            | ({"…": f"{len(rows) - max_rows:,} more"} if len(rows) > max_rows else {})
            for heading, rows in self.sections.items()
            if rows
        }

    def to_text(self) -> str:
        lines = [self.title]
        for heading, rows in self.truncate_sections(_MAX_PRINTED_ROWS).items():
            lines += [heading, *(f"  {name}: {text}" for name, text in rows.items())]
        return "\n".join(lines)

    def to_html(self) -> str:
        style = 'style="text-align: left; vertical-align: top"'
        body = "".join(
            f'<tr><th colspan="2" {style}>{escape(heading)}</th></tr>'
            + "".join(
                f"<tr><td {style}>{escape(name)}</td><td {style}>{escape(text)}</td></tr>"
                for name, text in rows.items()
            )
            for heading, rows in self.truncate_sections(_MAX_PRINTED_ROWS).items()
        )
        title = f"<p><b>{escape(self.title)}</b></p>"
        return f'<div class="mathjax_ignore">{title}<table><tbody>{body}</tbody></table></div>'


def summarize_course(course: CourseTables) -> CourseSummary:
    """Read a course's decks and tables, though not its topics, and describe them."""
    inputs: dict[str, str] = {}
    file_error = course.load_error or course.contents.encoding_error
    errors: dict[str, InputError] = {"files": file_error} if file_error else {}

    def add_input(
        name: str, is_present: bool, describe: Callable[[CourseTables], str | None]
    ) -> None:
        try:
            if is_present and (description := describe(course)):
                inputs[name] = description
        except InputError as error:
            errors[name] = error

    add_input("decks", course.contents.has_decks, _describe_decks)
    add_input("class list", "roster" in course.settings, _describe_roster)
    add_input("logs", course.has_tables("events"), _describe_logs)
    add_input(
        "lecture times", course.has_tables("lectures"), lambda _: course.describe_origin("lectures")
    )
    add_input(
        "list of materials",
        course.has_tables("materials"),
        lambda _: course.describe_origin("materials"),
    )
    add_input("grades", course.has_tables("grades"), _describe_grades)
    add_input(_RULE, "grades" in inputs, _describe_rule)
    add_input("class", "logs" in inputs, _describe_class)
    add_input("end of course", "logs" in inputs, lambda _: course.course_end.description)
    add_input("highlights", course.has_tables("highlights"), _describe_highlights)
    add_input("quizzes", course.has_tables("quizzes"), _describe_quizzes)
    add_input("review", course.has_reviewed_topics, _describe_review)

    # Without grades, the rule is not listed as a second missing requirement.
    available = set(inputs) if "grades" in inputs else {*inputs, _RULE}
    has_decks_and_logs = {"decks", "logs"} <= available
    if not has_decks_and_logs or course.materials["deck"].notna().any():
        available.add(_MATCH)
    if "logs" not in inputs or course.logs.has_pages:
        available.add(PAGES)
    skipped_files, deck_notes = list_file_problems(course)
    sections = {
        "Found": inputs,
        "Platforms": _list_platforms(course),
        "Cannot be used": {name: str(error) for name, error in errors.items()},
        "Matched by title": _list_title_matches(course) if has_decks_and_logs else {},
        "Materials to check": _list_mismatches(course) if has_decks_and_logs else {},
        "Skipped": skipped_files,
        "Notes on the decks": deck_notes,
        "Notes on the logs": _list_log_problems(course) if "logs" in inputs else {},
        "Analyses": _describe_analyses(available),
    }
    sections = {
        heading: {name: text.replace(f"{course.folder}{os.sep}", "") for name, text in rows.items()}
        for heading, rows in sections.items()
    }
    return CourseSummary(f"Course {course.name!r}", sections, list(errors.values()))


def _describe_analyses(available: set[str]) -> dict[str, str]:
    """Return the status of each analysis that has a title, given the `available` requirements."""
    statuses = {}
    for requirements, title, without_pages in ANALYSES.values():
        labels = (_REQUIREMENT_LABELS.get(name, name) for name in requirements)
        missing = [label for label in labels if label not in available]
        if title == _PLANS and PAGES not in available:  # they can list materials with no deck
            missing = [label for label in missing if label not in ("decks", _MATCH)]
        status = f"ready, {without_pages}" if without_pages and PAGES not in available else "ready"
        if title:
            statuses[title] = f"needs {', '.join(missing)}" if missing else status
    return statuses


def _list_platforms(course: CourseTables) -> dict[str, str]:
    """Return the layout of each log, if any is a learning platform's export."""
    logs, platforms = course.contents.tables["events"], course.contents.platforms
    if platforms.keys().isdisjoint(logs):
        return {}
    return {course.get_relative_path(log): platforms.get(log, "a table of events") for log in logs}


def _describe_decks(course: CourseTables) -> str:
    slides = course.slides
    text = f"{format_count(len(slides), 'slide')} in {format_count(len(slides.decks), 'deck')}"
    transcript_count = sum(deck.is_timed for deck in slides.decks.values())
    return (
        f"{text}, with {format_count(transcript_count, 'transcript')}" if transcript_count else text
    )


def _describe_roster(course: CourseTables) -> str | None:
    if course.roster is None:
        return None
    origin = f" ({course.describe_origin('roster')})" if course.has_tables("roster") else ""
    return format_count(len(course.roster), "student") + origin


def _describe_logs(course: CourseTables) -> str:
    _ = course.logs  # raises if a setting is invalid for the logs
    logs = course.raw_logs
    students = format_count(len(logs.students), "student")
    text = f"{format_count(len(logs), 'event')} by {students} ({course.describe_origin('events')})"
    return text if course.logs.has_pages else f"{text}; no event has a page"


def _describe_grades(course: CourseTables) -> str:
    grades = course.grades
    parts = [f"{format_count(len(grades), 'student')} ({course.describe_origin('grades')})"]
    attributes = getattr(grades, "attrs", {})
    if ungraded := attributes.get("ungraded"):
        parts.append(f"{len(ungraded):,} more with no result")
    if skipped := attributes.get("skipped"):
        parts.append(f"skipped as no students: {format_names(skipped)}")
    parts += [note[0].lower() + note[1:].rstrip(".") for note in attributes.get("notes", ())]
    return "; ".join(parts)


def _describe_rule(course: CourseTables) -> str:
    rule = course.at_risk_rule
    return f"{rule.description} ({rule.at_risk.sum():,} of {len(rule.at_risk):,} at risk)"


def _describe_class(course: CourseTables) -> str:
    """Count the students. No id is included, since a notebook stores its outputs."""
    class_list = course.class_list
    parts = [format_count(len(class_list.students), "student")]
    if len(class_list.inactive):
        parts.append(f"{len(class_list.inactive):,} of them opened nothing")
    if len(class_list.unlisted):
        source = "gradebook" if course.roster is None else "class list"
        parts.append(f"{format_count(len(class_list.unlisted), 'log account')} not in the {source}")
    if excluded := course.excluded_students:
        parts.append(f"{format_count(len(excluded), 'account')} excluded")
    return "; ".join(parts)


def _describe_highlights(course: CourseTables) -> str | None:
    """Describe the highlights. Marker columns, which most logs have, count only if non-empty."""
    origin, has_decks = course.describe_origin("highlights"), course.contents.has_decks
    if course.contents.has_marker_logs:
        if not has_decks or not course.logs.marks()["markers"].any():
            return None
        origin = f"markers in {origin}"
    if not has_decks:
        return origin
    with warnings.catch_warnings(action="ignore", category=InputWarning):  # described below
        highlights = course.highlights
    table = highlights.table
    if table.empty:
        raise InputError(f"{origin}: {highlights.losses()}")
    students = format_count(table["student"].nunique(), "student")
    losses = [highlights.losses()] if len(highlights.unanchored) else []
    description = f"{format_count(len(table), 'highlight')} by {students} ({origin})"
    return ". ".join([description, *highlights.notes, *losses])


def _describe_quizzes(course: CourseTables) -> str:
    quizzes = course.quizzes
    sections = quizzes["section"].unique()
    students = format_count(quizzes["student"].nunique(), "student")
    origin = course.describe_origin("quizzes")
    text = f"{students} on {format_count(len(sections), 'section')} ({origin})"
    decks = course.slides.decks if course.contents.has_decks else sections
    unmatched = [section for section in sections if section not in decks]
    return f"{text}; no deck is named {format_names(unmatched)}" if unmatched else text


def _describe_review(course: CourseTables) -> str:
    from lector_widgets.review import read_review

    decisions = format_count(len(read_review(course.contents.tables["review"]).table), "decision")
    return f"{decisions}, applied to the topics ({course.describe_origin('review')})"


def list_file_problems(course: CourseTables) -> tuple[dict[str, str], dict[str, str]]:
    """Return the reason for each skipped file, and the notes on decks that were read."""
    unread_decks: dict[str, str] = {}
    notes: dict[str, str] = {}
    with suppress(InputError):  # no deck is readable, which is reported as an error
        if course.contents.has_decks:
            unread_decks, notes = course.slides.group_problems()
    table_files = {str(file) for files in course.contents.tables.values() for file in files}
    skipped = {Path(file): cause for file, cause in unread_decks.items() if file not in table_files}
    skipped |= course.contents.skipped_files
    notes = {course.get_relative_path(file): text for file, text in notes.items()}
    # Images come last, so that truncation does not hide a log or a deck.
    files = sorted(skipped, key=lambda file: file.suffix.lower() in IMAGE_SUFFIXES)
    return {course.get_relative_path(file): skipped[file] for file in files}, notes


def _list_log_problems(course: CourseTables) -> dict[str, str]:
    findings = course.raw_logs.quality.table.itertuples(index=False)
    return {
        problem: f"{format_count(row_count, 'row')} {treatment} ({example})"
        for problem, row_count, treatment, example in findings
    }


def _format_material(row: Mapping[Any, Any]) -> str:
    has_name = pd.notna(row["name"]) and row["name"] != row["material"]
    return f"{row['material']} ({row['name']})" if has_name else str(row["material"])


def _list_title_matches(course: CourseTables) -> dict[str, str]:
    rows = course.materials.to_dict("records")
    return {_format_material(row): row["deck"] for row in rows if row["by"] == "title"}


def _list_mismatches(course: CourseTables) -> dict[str, str]:
    """Return materials with no deck, and those that seem to be another edition of theirs."""
    mismatches, other_files, last_pages = {}, [], course.last_pages
    for row in course.materials.to_dict("records"):
        name = _format_material(row)
        is_file = course.contents.platforms and pd.isna(row["highest_page"])
        if pd.isna(row["deck"]) and is_file and not row["likely"]:  # most files are not decks
            other_files.append(row["name"] if pd.notna(row["name"]) else row["material"])
        elif pd.isna(row["deck"]):
            candidates = row["likely"]
            hint = f"perhaps {format_names(candidates)}" if candidates else "no free deck fits"
            mismatches[name] = f"no deck; {describe_length(row)}; {hint}"
        elif not fits_deck(row, last_page := last_pages[row["deck"]]):
            mismatches[name] = (
                f"{describe_length(row)}, but {row['deck']!r} has {last_page}; is it another "
                "edition?"
            )
    if other_files:
        count = format_count(len(other_files), "material")
        mismatches[count] = f"no deck has a similar title: {format_names(other_files, 4)}"
    return mismatches
