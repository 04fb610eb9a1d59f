"""A course's settings and files, and the cache of what is computed from them."""

import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from lector_widgets.course.discovery import (
    KINDS,
    Contents,
    Fingerprint,
    compute_fingerprint,
    discover_contents,
)
from lector_widgets.course.settings import read_settings, update_settings, validate_settings
from lector_widgets.errors import InputError, SettingError
from lector_widgets.file_io.archives import get_content_suffix
from lector_widgets.formatting import format_names
from lector_widgets.setting_definitions import DECK_SETTINGS, FILE_SETTINGS, parse_setting
from lector_widgets.tables import SUFFIXES

REQUIRED_COLUMNS = {
    "events": "userid, contentsid, operationname, pageno and eventtime (or a platform's export)",
    "grades": "userid and score, or userid and grade",
    "highlights": "student, section and quote (or logs with marker_position or marker_text)",
    "quizzes": "student, section and score, or student, section, question and correct",
}
_DEPENDENTS = {
    "slides": ("topics", "materials", "highlights", "quizzes"),
    "materials": ("class_list",),
    "grades": ("class_list", "risk", "student_names"),
    "class_list": ("_uncut_logs", "logs"),
    "topics": ("risk", "recommender", "engagement"),
    "logs": ("course_end", "risk", "jumps", "engagement", "student_names"),
    "jumps": ("recommender",),
}
"""For each attribute, the cached attributes that are computed from it."""


class CourseSources:
    """The settings and the files of a course.

    Attributes:
        folder: The course's directory.
        settings: The keywords of `read_course` in effect, from `lector.toml` and the arguments.
        arguments: The settings that were passed as arguments, which override the file.
        contents: The files, by kind.
        load_error: Why the files could not be classified, until a setting is corrected.
    """

    def __init__(self, path: Path, arguments: Mapping[str, Any]) -> None:
        self._assigned: set[str] = set()
        self._path, self.arguments = path, dict(arguments)
        self._unsaved_settings: dict[str, Any] = {}
        self._fingerprint: Fingerprint = frozenset()
        self.folder = path if path.is_dir() else path.parent
        self.settings: dict[str, Any] = {}
        self.contents = Contents()
        self.load_error: SettingError | None = None
        self.reload()

    @property
    def name(self) -> str:
        """The name of the directory, or of a deck that was opened alone."""
        return self._path.name

    @property
    def is_simulated(self) -> bool:
        """Whether the students are those of the demo."""
        return False

    @property
    def is_stale(self) -> bool:
        """Whether a file was added, removed or changed since the course was last loaded."""
        return compute_fingerprint(self._path) != self._fingerprint

    @property
    def log_layout_error(self) -> SettingError | None:
        """The error that asks for `columns`, if the only logs have an unknown layout."""
        return self._create_layout_error(self.contents)

    def reload(self) -> None:
        """Read `lector.toml` and detect the files again, keeping only assigned attributes."""
        fingerprint = compute_fingerprint(self._path)
        stored = read_settings(self.folder)
        if not self._path.is_dir():
            stored = {name: stored[name] for name in DECK_SETTINGS if name in stored}
        settings = _drop_none_values(stored | self._unsaved_settings | self.arguments)
        try:
            contents = self._discover_contents(settings)
        except SettingError as error:
            self.contents, self.load_error = Contents(), error
        else:
            self.load_error, self.contents = self._check_contents(contents), contents
        self.settings, self._fingerprint = settings, fingerprint
        for name in vars(self).keys() - self._assigned:
            if isinstance(getattr(type(self), name, None), cached_property):
                del vars(self)[name]

    def save_settings(self, changes: Mapping[str, Any]) -> str | None:
        """Store settings in `lector.toml`, and reload the course.

        Args:
            changes: New values by keyword of `read_course`. None restores the default.

        Returns:
            None, or the reason why the file could not be written. The changes then apply to this
            object only.

        Raises:
            InputError: If a setting is invalid.
        """
        changes = {name: parse_setting(name, value) for name, value in changes.items()}
        validate_settings(self.folder, _drop_none_values(changes))
        pending = self._unsaved_settings | changes
        reason = self._write_settings(pending)
        self._unsaved_settings = pending if reason else {}
        self.reload()
        return reason

    def has_tables(self, kind: str) -> bool:
        """Check whether the course's files include a kind of table.

        Args:
            kind: `"events"`, `"lectures"`, `"materials"`, `"grades"`, `"highlights"` or
                `"quizzes"`.

        Returns:
            True if there is at least one such table.
        """
        return bool(self.contents.tables[kind])

    def is_available(self, kind: str) -> bool:
        """Check whether a kind of input was found or assigned.

        Args:
            kind: `"decks"`, or a kind of table as in `has_tables`.

        Returns:
            True if the input is available.
        """
        if kind == "decks":
            return self.contents.has_decks
        return self.has_tables(kind) or {"events": "logs"}.get(kind, kind) in self._assigned

    def is_cached(self, name: str) -> bool:
        """Check whether a lazily computed attribute has a value, without computing it.

        Args:
            name: The attribute's name, such as `"slides"` or `"risk"`.

        Returns:
            True if the attribute was computed or assigned, and is not None.
        """
        return self.__dict__.get(name) is not None

    def describe_origin(self, kind: str) -> str:
        """Describe the source of a kind of table.

        Args:
            kind: A kind of table, as in `has_tables`.

        Returns:
            The files' relative paths, as one string for display.
        """
        return format_names(map(self.get_relative_path, self.contents.tables[kind]), 4)

    def get_relative_path(self, file: Path | str) -> str:
        """Express a path relative to the course's directory.

        Args:
            file: An absolute path. One outside the directory stays absolute.

        Returns:
            The path, with forward slashes.
        """
        return str(file).removeprefix(f"{self.folder}{os.sep}").replace(os.sep, "/")

    def __setattr__(self, name: str, value: object) -> None:
        if isinstance(getattr(type(self), name, None), cached_property):
            self._assigned = self._assigned | {name}  # not in place: a copy shares the set
            self._invalidate_dependents(name)
        super().__setattr__(name, value)

    def _invalidate_dependents(self, name: str) -> None:
        for dependent in set(_DEPENDENTS.get(name, ())) - self._assigned:
            vars(self).pop(dependent, None)
            self._invalidate_dependents(dependent)

    def _discover_contents(self, settings: Mapping[str, Any]) -> Contents:
        return discover_contents(self._path, settings)

    def _check_contents(self, contents: Contents) -> SettingError | None:
        """Return the error of a course with no usable file, or raise it if no setting can help."""
        if contents.has_decks or any(map(contents.tables.get, KINDS)):
            return None
        if error := contents.encoding_error or self._create_layout_error(contents):
            return error
        message = f"{self.folder} holds no decks and no tables that Lector knows."
        if skipped := contents.skipped_files:
            file, reason = next(iter(skipped.items()))
            message += f" Skipped: {format_names(map(self.get_relative_path, skipped))}"
            message += f" ({self.get_relative_path(file)}: {reason})."
        message += " Add PDF or PPTX slides, or reading logs."
        if any(get_content_suffix(file) in SUFFIXES for file in skipped):
            advice = "For a log with unusual headings, set logs to its file, and then columns."
            return SettingError(f"{message} {advice}", "logs")
        raise InputError(message)

    def _create_layout_error(self, contents: Contents) -> SettingError | None:
        if contents.tables["events"] or not contents.unknown_logs:
            return None
        return SettingError(
            f"{self.get_relative_path(contents.unknown_logs[0])} resembles a log, but its layout "
            "is not known. Set columns to its headings for the student, the material and the "
            "time, and for the operation and the page if it has them.",
            "columns",
        )

    def _write_settings(self, changes: Mapping[str, Any]) -> str | None:
        """Write to `lector.toml`, and return the reason if that fails."""
        try:
            update_settings(self.folder, changes)
        except InputError as error:
            return str(error)
        return None

    def _get_sources(self, kind: str) -> list[Path | pd.DataFrame]:
        return [*self.contents.tables[kind]]

    def _require_sources(self, kind: str) -> list[Path | pd.DataFrame]:
        if self.contents.deck and not self.has_tables(kind):
            raise InputError(
                f"{self.name} was opened alone, without {KINDS[kind]}. Open a directory with both."
            )
        if kind == "events" and self.log_layout_error:
            raise self.log_layout_error
        if not self.has_tables(kind):
            raise InputError(
                f"{self.folder} holds no {KINDS[kind]}. Add a table with the columns "
                f"{REQUIRED_COLUMNS[kind]}, and open the course again."
            )
        return self._get_sources(kind)

    def _create_conflict_error(self, kind: str) -> SettingError:
        """Return the error for several files of a kind that cannot be joined."""
        name = next(name for name in FILE_SETTINGS if FILE_SETTINGS[name] == kind)
        files = [self.get_relative_path(file) for file in self.contents.tables[kind]]
        return SettingError(
            f"{self.describe_origin(kind)} each hold {KINDS[kind]}. Set {name} to one, such as "
            f'"{files[0]}", or give each course a directory of its own.',
            name,
            files,
        )


def _drop_none_values(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in settings.items() if value is not None}
