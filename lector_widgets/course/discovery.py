"""Classifying the files of a course's directory, and applying the settings that name files."""

import os
import warnings
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lector_widgets.course.settings import SETTINGS_FILE
from lector_widgets.errors import InputError, InputWarning, SettingError
from lector_widgets.file_io.archives import expand_archives, get_content_suffix, is_file
from lector_widgets.setting_definitions import FILE_SETTINGS
from lector_widgets.slides.discovery import group_by_material, list_files
from lector_widgets.slides.file_classification import classify_files
from lector_widgets.slides.formats import DECK_SUFFIXES, IMAGE_SUFFIXES
from lector_widgets.tables import SUFFIXES, is_table_file, read_header

KINDS = {
    "events": "reading logs",
    "lectures": "lecture times",
    "materials": "a list of materials",
    "grades": "grades",
    "highlights": "highlights",
    "quizzes": "quizzes",
}
"""The kinds of table that a course can hold, with their names in messages."""

_UNKNOWN_HEADER = (
    "no header of logs, lecture times, materials, grades, highlights or quizzes can be read in "
    "it; a setting such as logs, grades or roster can name it"
)
_UNKNOWN_LOG = "it resembles a log, but its layout is not known; the setting columns can map it"
_UNKNOWN_STREAM = "it holds no xAPI statements, Caliper events, Open edX events or annotations"
_ARCHIVE_SUFFIXES = (".tgz", ".bz2", ".xz", ".7z", ".rar", ".tar")
# These kinds have similar headers, so a setting that names a file decides which kind it is.
_AMBIGUOUS_KINDS = ("grades", "quizzes")

Fingerprint = frozenset[tuple[Path, int, int, int]]


@dataclass
class Contents:
    """The classified files of a course's directory."""

    has_decks: bool = False
    tables: dict[str, list[Path]] = field(
        default_factory=lambda: {kind: [] for kind in FILE_SETTINGS.values()}
    )
    skipped_files: dict[Path, str] = field(default_factory=dict)  # with the reason
    platforms: dict[Path, str] = field(default_factory=dict)  # the layout of each platform's log
    unknown_logs: list[Path] = field(default_factory=list)  # skipped tables that resemble logs
    deck: Path | None = None  # a deck that is opened without the rest of its directory
    encoding_error: SettingError | None = None  # of the first file that could not be decoded

    @property
    def has_marker_logs(self) -> bool:
        """Whether the marker columns of tabular logs are the only source of highlights."""
        files = set(self.tables["highlights"])
        return bool(files) and files <= set(self.tables["events"]) - self.platforms.keys()


def discover_contents(path: Path, settings: Mapping[str, Any]) -> Contents:
    """Return the contents of a course's directory, at every depth, or of one deck's path."""
    from lector_widgets.course.file_detection import detect_platforms, has_marker_columns
    from lector_widgets.highlights.formats.event_streams import has_highlights
    from lector_widgets.tables.decoding import validate_encoding

    directory, encoding = path if path.is_dir() else path.parent, settings.get("encoding")
    validate_encoding(encoding)
    contents = _classify_files(path, settings) if path.is_dir() else Contents(True, deck=path)
    _apply_file_settings(contents, directory, settings)
    logs = contents.tables["events"]
    contents.platforms |= detect_platforms(set(logs) - contents.platforms.keys(), encoding)
    contents.unknown_logs = [log for log in contents.unknown_logs if log in contents.skipped_files]
    if "highlights" not in settings:
        tables = [log for log in logs if log not in contents.platforms]
        contents.tables["highlights"] = [
            *(
                contents.tables["highlights"]
                or (t for t in tables if has_marker_columns(t, encoding))
            ),
            *(log for log in logs if log in contents.platforms and has_highlights(log)),
        ]
    return contents


def find_review_files(directory: Path, settings: Mapping[str, Any]) -> list[Path]:
    """Return the review files that `discover_contents` would, without reading any table."""
    if "review" in settings:
        return _resolve_files(directory, "review", settings["review"])
    return list(filter(_is_review, list_files(directory)))


def compute_fingerprint(path: Path) -> Fingerprint:
    """Return a value that changes when a file of the course is added, removed or rewritten."""
    files = list_files(path) if path.is_dir() else [path, path.with_name(SETTINGS_FILE)]
    statuses = {file: file.stat() for file in files if os.path.exists(file)}  # noqa: PTH110
    return frozenset(
        (file, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        for file, status in statuses.items()
    )


def _classify_files(directory: Path, settings: Mapping[str, Any]) -> Contents:
    from lector_widgets.course.file_detection import detect_platforms, is_annotation_file

    encoding = settings.get("encoding")
    files, archive_problems = expand_archives(list_files(directory))
    decks = classify_files(directory, encoding)
    unreadable = {Path(file) for file, _ in decks.unreadable} - archive_problems.keys()
    unreadable = {file for file in unreadable if get_content_suffix(file) not in SUFFIXES}
    contents = Contents(bool(decks.files or decks.series or decks.tables or unreadable))
    contents.encoding_error = decks.setting_error
    classified = {directory / SETTINGS_FILE, *decks.files, *decks.tables, *unreadable}
    for series in decks.series:
        classified.update(series.images.values(), series.texts.values())
    possible_decks = {Path(file): cause for file, cause in decks.skipped}

    files = [file for file in files if file not in classified]
    contents.skipped_files |= archive_problems
    contents.platforms = detect_platforms(files, encoding)
    tables, annotation_files = [], []
    for file in files:
        if file in contents.platforms:  # first, since a Caliper event can hold an annotation
            tables.append(file)
        elif _is_review(file):
            contents.tables["review"].append(file)
        elif is_annotation_file(file):
            annotation_files.append(file)
        elif file not in possible_decks and is_table_file(file, encoding):
            tables.append(file)
        elif file.suffix.lower() != ".lock":  # of a review file
            contents.skipped_files[file] = _describe_unsupported(file, possible_decks.get(file))
    _classify_tables(contents, directory, tables, group_by_material(decks.files), settings)
    contents.tables["highlights"] += annotation_files
    return contents


def _classify_tables(
    contents: Contents,
    directory: Path,
    tables: list[Path],
    deck_names: Collection[str],
    settings: Mapping[str, Any],
) -> None:
    """Add each of `tables` to `contents`, under its kind or as a skipped file."""
    from lector_widgets.course.column_samples import resembles_log
    from lector_widgets.course.file_detection import detect_table_kind, has_mapped_columns
    from lector_widgets.reading.discovery import classify_tables

    course, encoding = settings.get("course"), settings.get("encoding")
    course_name = None if course is None else str(course)
    try:
        kinds = classify_tables(directory, tables, course_name, encoding=encoding)
    except SettingError as error:
        if error.setting != "encoding":
            raise
        warnings.warn(f"A table is skipped. {error}", InputWarning, stacklevel=2)
        contents.encoding_error = error
        errors = {file: reason for file in tables if (reason := _get_read_error(file, encoding))}
        contents.skipped_files |= errors
        tables = [file for file in tables if file not in errors]
        kinds = classify_tables(directory, tables, course_name, encoding=encoding)
    for file in tables:
        if file not in kinds:
            contents.skipped_files[file] = f"it is not named Course_{course}_…"
            continue
        kind = detect_table_kind(file, kinds[file], deck_names, encoding)
        if kind in (None, "grades") and has_mapped_columns(file, settings.get("columns"), encoding):
            contents.tables["events"].append(file)
        elif kind:
            contents.tables[kind].append(file)
        elif resembles_log(file, encoding):
            contents.unknown_logs.append(file)
            contents.skipped_files[file] = _UNKNOWN_LOG
        else:
            contents.skipped_files[file] = _get_read_error(file, encoding) or _UNKNOWN_HEADER


def _is_review(file: Path) -> bool:
    if file.suffix.lower() not in (".jsonl", ".json"):
        return False
    from lector_widgets.review import is_review_file

    return is_review_file(file)


def _get_read_error(table: Path, encoding: str | None) -> str | None:
    try:
        read_header(table, [], encoding)
    except InputError as error:
        return str(error).removeprefix(f"{table}: ")
    return None


def _describe_unsupported(file: Path, deck_cause: str | None) -> str:
    suffix = get_content_suffix(file)
    if suffix in _ARCHIVE_SUFFIXES:
        return "only .zip and .gz archives are read; extract it into the course's directory"
    if deck_cause:
        return deck_cause
    if suffix in DECK_SUFFIXES:
        return "it is compressed; extract it into the course's directory"
    if suffix in (".json", ".log"):
        return _UNKNOWN_STREAM
    if suffix in IMAGE_SUFFIXES:
        return "it is a picture, and no page of a deck"
    return "its format is not read; save a document as PDF or DOCX, and a table as CSV or XLSX"


def _apply_file_settings(contents: Contents, directory: Path, settings: Mapping[str, Any]) -> None:
    """Replace the detected files of each kind for which a setting names other files."""
    for name, kind in FILE_SETTINGS.items():
        if name not in settings or isinstance(settings[name], Mapping):
            continue
        if name == "roster" and not isinstance(settings[name], str | Path):
            continue  # a list of ids, or a DataFrame
        files = _resolve_files(directory, name, settings[name])
        for other_kind in _AMBIGUOUS_KINDS:
            if kind in (*_AMBIGUOUS_KINDS, "roster") and other_kind not in settings:
                remaining = [file for file in contents.tables[other_kind] if file not in files]
                # The only gradebook can also be the roster.
                if remaining or kind != "roster":
                    contents.tables[other_kind] = remaining
        reason = f"the setting {name} does not name it"
        contents.skipped_files |= dict.fromkeys(contents.tables[kind], reason)
        contents.tables[kind] = files
    for files in contents.tables.values():
        for file in files:
            contents.skipped_files.pop(file, None)


def _resolve_files(directory: Path, name: str, paths: object) -> list[Path]:
    if paths is False:
        return []
    files = []
    for path in paths if isinstance(paths, list | tuple) else [paths]:
        if not isinstance(path, str | Path):
            raise InputError(
                f"{name} must name files of the course; got a {type(path).__name__}. Save it in "
                "the course's directory, or pass it to read_logs or read_grades."
            )
        files.append(directory / Path(path).expanduser())
        if not is_file(files[-1]):
            raise SettingError(
                f"{files[-1]} is not a file. Set {name} to a path from the course's directory.",
                name,
            )
    return files
