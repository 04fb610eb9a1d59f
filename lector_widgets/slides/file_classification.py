"""Classification of a directory's files into decks, image series, slide tables and others."""

import re
from dataclasses import dataclass, field
from pathlib import Path

from lector_widgets.errors import InputError, SettingError
from lector_widgets.file_io.archives import expand_archives, is_archive
from lector_widgets.formatting import format_count
from lector_widgets.slides import formats
from lector_widgets.slides.deck_loader import is_slide_table
from lector_widgets.slides.discovery import list_files
from lector_widgets.slides.images.deck import ImageSeries, find_image_series
from lector_widgets.slides.slides import Problem
from lector_widgets.tables import is_table_file

_SLIDE_TABLE_NAME = re.compile("slide|deck|スライド", re.I)
_ASSET_DIRECTORY = re.compile(
    r"(?!course_).+_files|(?:site_)?libs|_static|_extensions|_freeze|plugin|renv", re.I
)


@dataclass
class FileClassification:
    """The deck sources in a directory, and the files that were unreadable or skipped."""

    files: list[Path] = field(default_factory=list)
    series: list[ImageSeries] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    unreadable: list[Problem] = field(default_factory=list)  # may or may not be decks
    skipped: list[Problem] = field(default_factory=list)  # could be decks
    setting_error: SettingError | None = None  # the first among `unreadable`


def classify_files(directory: Path, encoding: str | None = None) -> FileClassification:
    """Classify the files under `directory` or a zip, at every depth and inside zips.

    `encoding` decodes legacy text files.
    """
    result = FileClassification()
    paths = [directory] if is_archive(directory) else list_files(directory)
    files, archive_problems = expand_archives(paths)
    for path, cause in archive_problems.items():
        result.skipped.append(Problem(str(path), f"{path.name} was not read: {cause}"))
    for file in files:
        if formats.is_document(file) and _is_asset(file.relative_to(directory)):
            cause = f"{file.name} is among the assets of a web page. To read it, move it."
            result.skipped.append(Problem(str(file), cause))
            continue
        try:
            _classify_file(result, file, encoding)
        except InputError as error:
            _record_unreadable(result, file, error)
    # A transcript or a document accompanies slides in any format, and does not replace them.
    suffixes = {file.suffix.lower() for file in result.files}
    suffixes -= {*formats.TRANSCRIPT_SUFFIXES, *formats.DOCUMENT_SUFFIXES}
    has_decks = bool(suffixes & formats.READERS.keys())
    for file in files:
        # If there are deck files, a table is read only if its name matches: most are large logs.
        if (not has_decks or _SLIDE_TABLE_NAME.search(file.stem)) and is_table_file(file, encoding):
            _classify_table(result, file, encoding, has_decks=has_decks)
    # Images without transcripts are figures, unless the directory has no other deck.
    for series in find_image_series(directory, files):
        if series.has_transcripts or not (has_decks or result.tables):
            result.series.append(series)
        else:
            cause = (
                f"{series.path.name} has {format_count(len(series.images), 'numbered picture')} "
                "without text files, which were taken for figures. If they are slides, save them "
                "as one PDF."
            )
            result.skipped.append(Problem(str(series.path), cause))
    return result


def _is_asset(path: Path) -> bool:
    """Return whether `path` is a page that a browser or a site generator saved beside another."""
    is_page = path.suffix.lower() in formats.HTML_SUFFIXES
    return is_page and any(map(_ASSET_DIRECTORY.fullmatch, path.parent.parts))


def _classify_file(result: FileClassification, file: Path, encoding: str | None) -> None:
    if file.suffix.lower() not in formats.DECK_SUFFIXES:
        if cause := formats.describe_possible_deck(file):
            result.skipped.append(Problem(str(file), cause))
    elif cause := formats.describe_exclusion(file, encoding):
        result.skipped.append(Problem(str(file), cause))
    else:
        result.files.append(file)


def _classify_table(
    result: FileClassification, file: Path, encoding: str | None, *, has_decks: bool
) -> None:
    try:
        if not is_slide_table(file, encoding):
            return
    except SettingError as error:
        _record_unreadable(result, file, error)
        return
    if has_decks:
        cause = (
            f"{file.name} is a table of slides, and was not read because there are deck files too. "
            "To read it instead, move it to a directory without them."
        )
        result.skipped.append(Problem(str(file), cause))
    else:
        result.tables.append(file)


def _record_unreadable(result: FileClassification, file: Path, error: InputError) -> None:
    result.unreadable.append(Problem(str(file), str(error)))
    if isinstance(error, SettingError):
        result.setting_error = result.setting_error or error
