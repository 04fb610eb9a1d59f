"""`read_slides`: resolution of files, directories and tables into `Slides`."""

import os
import warnings
from collections.abc import Iterable
from dataclasses import replace
from io import IOBase
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias, cast

from lector_widgets.errors import InputError, InputWarning, SettingError
from lector_widgets.file_io.archives import is_archive, is_file
from lector_widgets.progress import create_progress_bar
from lector_widgets.slides.deck_loader import find_blank_pages, load_deck, load_table
from lector_widgets.slides.discovery import get_natural_sort_key, group_by_material
from lector_widgets.slides.duplicates import find_copies
from lector_widgets.slides.file_classification import classify_files
from lector_widgets.slides.formats import is_document
from lector_widgets.slides.images.deck import ImageSeries, load_image_deck
from lector_widgets.slides.model import Deck
from lector_widgets.slides.ocr import get_installed_version
from lector_widgets.slides.slides import Problem, Slides
from lector_widgets.tables import is_table_file

if TYPE_CHECKING:
    import pandas as pd

SlideSource: TypeAlias = "str | os.PathLike[str] | pd.DataFrame"

_MAX_REPORTED_PROBLEMS = 10  # in one warning or error


def read_slides(
    source: "SlideSource | Iterable[SlideSource]",
    *,
    cache: bool = True,
    ocr: bool = True,
    encoding: str | None = None,
) -> Slides:
    """Read lecture decks, textbooks, notes and transcripts.

    Decks are PDF, PPTX, Markdown, Quarto, R Markdown, reveal.js, notebooks, page images or tables.
    DOCX, EPUB, HTML and other Quarto or R Markdown documents get a page for each section, and
    WebVTT and SRT transcripts get timed pages.

    Unreadable files are listed in `Slides.problems` and in one `InputWarning`. Hidden slides,
    duplicate decks and other formats that may contain slides are listed without a warning.

    Args:
        source: A file, a directory (searched recursively), a zip, a DataFrame with the columns of
            `Slides.table`, or a list of those.
        cache: Whether to read and write the disk cache of parsed decks.
        ocr: Whether to run OCR on pages with no text, if the `ocr` extra is installed.
        encoding: The codec of text files that are not UTF-8 or UTF-16, such as `"cp932"`. It is
            detected by default.

    Returns:
        The `Slides`.

    Raises:
        InputError: If no deck can be read.

    Example:
        >>> slides = read_slides("decks/")
        >>> slides.table  # material, page, title, body
    """
    loader = _SlidesLoader(cache, ocr and get_installed_version() is not None, encoding)
    for item in _flatten_sources(source):
        loader.add_source(item)
    loader.load_files()
    loader.load_tables()
    if not loader.decks:
        message = _format_problems(loader.failures + loader.list_notes())
        if error := loader.setting_error:
            raise SettingError(message, error.setting, error.choices)
        raise InputError(message or "No decks were given: source must name a file or directory.")
    if loader.failures:
        warnings.warn(_format_problems(loader.failures), InputWarning, stacklevel=2)
    return Slides(loader.decks, loader.failures + loader.list_notes(), loader.copies)


class _SlidesLoader:
    """The sources, decks and problems that one call of `read_slides` accumulates."""

    def __init__(self, cached: bool, ocr: bool, encoding: str | None) -> None:
        self.cached, self.ocr, self.encoding = cached, ocr, encoding
        self.files: dict[Path, ImageSeries | None] = {}  # in order; None unless an image deck
        self.tables: list[Path | pd.DataFrame] = []
        self.decks: dict[str, Deck] = {}
        self.failures: list[Problem] = []
        self.notes: list[Problem] = []  # common in courses, so they raise no warning
        self.skipped: list[Problem] = []  # in a directory, unless also passed as a source
        self.copies: dict[str, str] = {}
        self.setting_error: SettingError | None = None

    def add_source(self, source: "Path | pd.DataFrame") -> None:
        if not isinstance(source, Path):
            self.tables.append(source)
        # Path.exists raises on an overlong name.
        elif not (os.path.exists(source) or is_file(source)):  # noqa: PTH110
            self._record_failure(source, f"{source} does not exist. Check the path.")
        elif source.is_dir() or is_archive(source):
            self._add_directory(source)
        elif is_table_file(source, self.encoding):
            self.tables.append(source)
        else:
            self.files[source] = None

    def load_files(self) -> None:
        materials = group_by_material(list(self.files))
        if not materials:
            return
        with create_progress_bar(len(materials), "Reading decks", "deck") as bar:
            for material, files in materials.items():
                self._load_best_format(material, files)
                bar.update()
        self._drop_copies(materials)

    def load_tables(self) -> None:
        for number, table in enumerate(self.tables, start=1):
            name = table if isinstance(table, Path) else f"table {number}"
            try:
                decks, messages = load_table(table, self.encoding)
            except InputError as error:
                self._record_error(name, error)
                continue
            self.failures += [Problem(str(name), message) for message in messages]
            for deck in decks:
                material = deck.material
                while material in self.decks:
                    material = f"{Path(name).stem}/{material}"
                self.decks[material] = replace(deck, material=material)
                self.copies.pop(material, None)

    def list_notes(self) -> list[Problem]:
        """Return the problems that raise no warning."""
        sources = {str(path) for path in (*self.files, *self.tables) if isinstance(path, Path)}
        return self.notes + [row for row in dict.fromkeys(self.skipped) if row.file not in sources]

    def _drop_copies(self, files: dict[str, list[Path]]) -> None:
        if not (originals := find_copies(self.decks, files, self.encoding)):
            return
        # Remove directory prefixes that only distinguished a deck from its duplicate.
        remaining = [path for name in files if name not in originals for path in files[name]]
        names = {paths[0]: name for name, paths in group_by_material(remaining).items()}
        decks, self.decks, causes = self.decks, {}, {}
        for material, deck in decks.items():
            original = originals.get(material, material)
            name = names[files[original][0]]
            if material == original:
                self.decks[name] = replace(deck, material=name)
            else:
                causes[str(deck.path)] = (
                    f"{deck.path} was left out because it has the same content as "
                    f"{decks[original].path}. The material {material!r} is read as {name!r}."
                )
            if material != name:
                self.copies[material] = name
        self.notes = [note for note in self.notes if note.file not in causes]
        self.notes += map(Problem._make, causes.items())

    def _add_directory(self, directory: Path) -> None:
        contents = classify_files(directory, self.encoding)
        decks = dict.fromkeys(contents.files) | {series.path: series for series in contents.series}
        self.files |= {path: decks[path] for path in sorted(decks, key=get_natural_sort_key)}
        self.tables += contents.tables
        self.failures += contents.unreadable
        self.skipped += contents.skipped
        self.setting_error = self.setting_error or contents.setting_error
        if not decks and not contents.tables:
            self._record_failure(
                directory,
                f"{directory} holds no decks. Add PDF, PPTX, Markdown or notebook slides, a DOCX, "
                "EPUB or HTML document, numbered pictures of pages, or a table with the columns "
                "material, page, title and body.",
            )

    def _load_file(self, material: str, path: Path, *, ocr: bool) -> tuple[Deck, list[str]]:
        if series := self.files[path]:
            return load_image_deck(
                material, series, cached=self.cached, ocr=ocr, encoding=self.encoding
            )
        return load_deck(material, path, cached=self.cached, ocr=ocr, encoding=self.encoding)

    def _load_best_format(self, material: str, files: list[Path]) -> None:
        """Load the first of one deck's `files` that has text, or else the first readable one."""
        loaded: dict[Path, tuple[Deck, list[str]]] = {}
        remaining = files.copy()
        while remaining and not any(deck.has_text for deck, _ in loaded.values()):
            if loaded and is_document(remaining[0]):
                break  # its sections are not the pages that students turned, so OCR is better
            file = remaining.pop(0)
            try:
                # Another format's text layer is more accurate, so OCR is deferred if there is one.
                loaded[file] = self._load_file(material, file, ocr=self.ocr and len(files) == 1)
            except InputError as error:
                self._record_error(file, error)
        if not loaded:
            return
        best = max(loaded, key=lambda file: loaded[file][0].has_text)
        deck, messages = loaded.pop(best)
        if self.ocr and len(files) > 1 and find_blank_pages(deck.slides):
            deck, messages = self._load_file(material, best, ocr=True)
        self.decks[material] = deck
        problems = self.notes if deck.has_text else self.failures
        problems += [Problem(str(best), message) for message in messages]
        for unused in [*loaded, *remaining]:
            cause = f"{unused} was left out as another copy of {best}. Rename it to read both."
            self.notes.append(Problem(str(unused), cause))

    def _record_error(self, source: Path | str, error: InputError) -> None:
        self._record_failure(source, str(error))
        if isinstance(error, SettingError):
            self.setting_error = self.setting_error or error

    def _record_failure(self, source: Path | str, cause: str) -> None:
        self.failures.append(Problem(str(source), cause))


def _flatten_sources(source: object) -> "list[Path | pd.DataFrame]":
    if isinstance(source, str | os.PathLike):
        if not os.fspath(source):
            raise InputError("The path is blank: source must name a file or directory.")
        # Absolute, because slides are rendered later and the working directory may change.
        return [Path(os.path.abspath(os.path.expanduser(source)))]  # noqa: PTH100, PTH111
    if hasattr(source, "columns"):
        return [cast("pd.DataFrame", source)]
    if isinstance(source, Iterable) and not isinstance(source, bytes | IOBase):
        return [leaf for item in source for leaf in _flatten_sources(item)]
    raise InputError(
        f"Slides cannot be read from {type(source).__name__}. "
        "source must be a file or directory path, a DataFrame, or a list of those."
    )


def _format_problems(problems: list[Problem]) -> str:
    causes = [problem.cause for problem in problems[:_MAX_REPORTED_PROBLEMS]]
    if len(problems) > _MAX_REPORTED_PROBLEMS:
        causes.append(f"There are {len(problems) - _MAX_REPORTED_PROBLEMS} more problems.")
    return "\n".join(causes)
