"""Detecting platforms' logs, gradebooks, highlights and quizzes by their content."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from lector_widgets.errors import InputError
from lector_widgets.file_io.archives import get_content_suffix, open_binary
from lector_widgets.highlights.formats.table import HIGHLIGHT_COLUMNS
from lector_widgets.highlights.scores import SCORE_COLUMNS
from lector_widgets.reading.grades import is_gradebook
from lector_widgets.reading.platforms import detect_adapter, is_possible_log
from lector_widgets.reading.schemas import EVENT_COLUMNS, MARKER_COLUMNS, apply_headings
from lector_widgets.slides.discovery import find_deck_by_name
from lector_widgets.tables import Column, read_header, read_table
from lector_widgets.tables.header import is_header

_QUOTE_COLUMNS = {"quote", "Quote/description", "highlighted_content"}
_SELECTORS = (b'"TextQuoteSelector"', b'"TextPositionSelector"')
_MAX_SEARCHED_BYTES = 2**20


def detect_table_kind(
    table: Path, log_kind: str | None, decks: Collection[str], encoding: str | None
) -> str | None:
    """Return the kind of a table, given the `log_kind` that `reading.discovery` detected."""
    if log_kind == "events":
        return log_kind
    if _is_highlight_table(table, encoding):
        return "highlights"
    if _is_quiz_table(table, decks, encoding):
        return "quizzes"
    return log_kind or ("grades" if is_gradebook(table, encoding=encoding) else None)


def detect_platforms(files: Iterable[Path], encoding: str | None) -> dict[Path, str]:
    """Return the name of the layout of each of `files` that is a learning platform's log."""
    logs = (file for file in files if is_possible_log(file, encoding))
    return {log: adapter.name for log in logs if (adapter := detect_adapter(log, encoding))}


def has_mapped_columns(
    table: Path, columns: Mapping[str, str] | None, encoding: str | None
) -> bool:
    """Return whether the setting `columns` fits a table with a student, material and time."""
    if not columns or not isinstance(columns, Mapping):
        return False
    layout = apply_headings(EVENT_COLUMNS, columns)
    mapped = {column.name for column in layout if column.heading}
    return _find_columns(table, layout, encoding) >= {"student", "material", "eventtime", *mapped}


def is_annotation_file(file: Path) -> bool:
    """Return whether `file` is a JSON export of Hypothesis or W3C annotations."""
    if get_content_suffix(file) not in (".json", ".jsonld"):
        return False
    try:
        with open_binary(file) as stream:
            head = stream.read(_MAX_SEARCHED_BYTES).replace(b"\0", b"")  # UTF-16 matches too
    except (OSError, InputError):
        return False
    return any(selector in head for selector in _SELECTORS)


def has_marker_columns(log: Path, encoding: str | None) -> bool:
    """Return whether a log has a column for its markers' position or text."""
    return bool(_find_columns(log, MARKER_COLUMNS, encoding) & {"marker_position", "marker_text"})


def _is_highlight_table(table: Path, encoding: str | None) -> bool:
    """Return whether a table has a student with a quote, or with offsets in a section."""
    columns = _find_columns(table, HIGHLIGHT_COLUMNS, encoding)
    has_position = bool(columns & _QUOTE_COLUMNS) or columns >= {"section", "start", "end"}
    return "student" in columns and has_position


def _is_quiz_table(table: Path, decks: Collection[str], encoding: str | None) -> bool:
    """Return whether a table has quiz scores. In a gradebook, "section" is a student's class."""
    columns = _find_columns(table, SCORE_COLUMNS, encoding)
    if not (columns >= {"student", "section"} and columns & {"score", "correct"}):
        return False
    if columns & {"question", "correct"}:
        return True
    try:
        pairs = read_table(table, SCORE_COLUMNS[:2], encoding).cells.drop_nulls().unique()
    except InputError:
        return False
    sections = pairs["section"].unique()
    has_deck_name = any(find_deck_by_name(section, decks) for section in sections)
    return pairs["student"].is_duplicated().any() or has_deck_name


def _find_columns(table: Path, layout: Sequence[Column], encoding: str | None) -> set[str]:
    """Return the names of the columns of `layout` that a table has."""
    try:
        header = read_header(table, layout, encoding)
    except InputError:
        return set()
    return {column.name for column in layout if is_header(header, [replace(column, required=True)])}
