"""The registry of deck formats, and dispatch to the reader module of each."""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from pathlib import Path
from types import ModuleType

from lector_widgets.errors import InputError
from lector_widgets.file_io.archives import get_file_size, is_file, open_binary
from lector_widgets.slides import limits
from lector_widgets.slides.model import Page

# Each module has `read_pages(path)` and is imported on first use. If a deck exists in several
# formats, the first listed is read: a PDF is what students saw, and its positions are exact.
# Text formats may also be ordinary documents, so their modules have `is_deck` too, and both
# functions take an `encoding`.
_TEXT_READERS = {".md": "markdown", ".markdown": "markdown", ".ipynb": "notebook"}
TRANSCRIPT_SUFFIXES = (".vtt", ".srt")
_TEXT_READERS |= dict.fromkeys(TRANSCRIPT_SUFFIXES, "transcript")
# Formats that hold a textbook or notes, and for Quarto and HTML possibly slides. A rendering is
# listed before its source. Their modules have `describe_exclusion` in place of `is_deck`.
HTML_SUFFIXES = (".html", ".htm", ".xhtml")
ZIPPED_DOCUMENT_SUFFIXES = (".epub", ".docx")
_DOCUMENT_READERS = {
    **dict.fromkeys(HTML_SUFFIXES, "documents.web_page"),
    ".epub": "documents.epub",
    ".docx": "documents.word",
    **dict.fromkeys((".qmd", ".rmd"), "markdown.quarto"),
}
DOCUMENT_SUFFIXES = tuple(_DOCUMENT_READERS)
READERS = {".pdf": "pdf", ".pptx": "powerpoint", **_TEXT_READERS, **_DOCUMENT_READERS}
IMAGE_SUFFIXES = (".png", ".jpg", ".jpeg", ".webp", ".gif", ".bmp", ".tif", ".tiff")

_UNSUPPORTED_FORMATS = {
    ".ppt": "an old PowerPoint file",
    ".pps": "an old PowerPoint show",
    ".ppsx": "a PowerPoint show",
    ".pptm": "a macro-enabled PowerPoint file",
    ".key": "a Keynote file",
    ".odp": "an OpenDocument presentation",
    ".fodp": "an OpenDocument presentation",
    ".ppsm": "a macro-enabled PowerPoint show",
    ".gslides": "a link to Google Slides",
}
DECK_SUFFIXES = (*READERS, *_UNSUPPORTED_FORMATS)

# Formats that hold slides in some courses and other content in most, each with its fix.
_EXPORT_FIX = "export it as PDF"
_POSSIBLE_DECKS = {
    suffix: (kind, fix)
    for suffixes, kind, fix in (
        (".tex .rnw .rpres .lyx .typ .org .rst .adoc .mdx", "a source file", "compile it to PDF"),
        (".mht .mhtml", "a web archive", "print it to PDF"),
        (".doc .docm .odt .rtf .pages .gdoc .one", "a document", "save it as DOCX or PDF"),
        (".ps .dvi .xps .oxps .djvu .xdw", "a print file", "convert it to PDF"),
        (".pot .potx .potm .otp", "a presentation template", _EXPORT_FIX),
        (".sxi .dps .show .pez .odg .notebook .flipchart", "a presentation", _EXPORT_FIX),
        (".zip .7z .rar .tar .tgz .lzh .mbz .imscc", "an archive", "extract it"),
    )
    for suffix in suffixes.split()
}
_PROJECT_FILE_NAME = re.compile(
    r"[\d_ -]*read[_ -]?me.*|changelog|licen[cs]e|contributing|code.of.conduct|todo"
    r"|404|genindex|py-modindex",
    re.I,
)
_COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
_INCOMPLETE_SUFFIXES = (".crdownload", ".part", ".partial", ".download")


def describe_possible_deck(path: Path) -> str | None:
    """Return why a file without a deck's suffix is not read, or None if it cannot be a deck."""
    suffix, inner_suffix = path.suffix.lower(), Path(path.stem).suffix.lower()
    if suffix in _POSSIBLE_DECKS:
        kind, fix = _POSSIBLE_DECKS[suffix]
    elif suffix in _COMPRESSED_SUFFIXES and inner_suffix in (*DECK_SUFFIXES, *_POSSIBLE_DECKS):
        kind, fix = _POSSIBLE_DECKS[".zip"]
    elif suffix in _INCOMPLETE_SUFFIXES and inner_suffix in DECK_SUFFIXES:
        kind, fix = "an incomplete download", "download it again"
    elif suffix not in IMAGE_SUFFIXES and _has_pdf_signature(path):
        kind, fix = "a PDF under another suffix", "end its name with .pdf"
    else:
        return None
    return f"{path.name} is {kind}, and was not read as a deck. If it holds slides, {fix}."


def _has_pdf_signature(path: Path) -> bool:
    with suppress(InputError, OSError):
        if is_file(path):  # opening a named pipe would block
            with open_binary(path) as file:
                return file.read(5) == b"%PDF-"
    return False


def validate_format(path: Path) -> None:
    """Raise `InputError` if `path` is empty or no reader supports its suffix."""
    suffix = path.suffix.lower()
    if suffix in (*IMAGE_SUFFIXES, ".txt"):
        raise InputError(
            f"{path.name} is at most one page. Name the folder of a deck's numbered pictures and "
            "text files."
        )
    if suffix not in READERS:
        if suffix not in _UNSUPPORTED_FORMATS and (cause := describe_possible_deck(path)):
            raise InputError(cause)
        kind = _UNSUPPORTED_FORMATS.get(suffix, "a kind of file")
        raise InputError(f"{path.name} is {kind} that Lector cannot read. Save it as PDF or PPTX.")
    if get_file_size(path) == 0:
        raise InputError(f"{path.name} is empty (0 bytes). Copy or download it again.")


def describe_exclusion(path: Path, encoding: str | None = None) -> str | None:
    """Return why `path`, which has a deck's suffix, is no material of its directory, or None."""
    suffix = path.suffix.lower()
    with translate_os_errors(path):
        if is_document(path):
            if _PROJECT_FILE_NAME.fullmatch(path.stem):
                return f"{path.name} describes a project or a web site. To read it, rename it."
            cause: str | None = _import_reader(path).describe_exclusion(path, encoding)
            return cause
        if not is_text_format(path) or _import_reader(path).is_deck(path, encoding):
            return None
    fix = (
        "set the slide type of its cells"
        if suffix == ".ipynb"
        else "add `marp: true` or `format: revealjs` to its front matter"
    )
    return (
        f"{path.name} marks no slides, so it was not read as a deck. If it is one, {fix}, or "
        "export it as PDF."
    )


def is_document(path: Path) -> bool:
    """Return whether `path` has the suffix of a web page, an EPUB, a DOCX or a Quarto source."""
    return path.suffix.lower() in DOCUMENT_SUFFIXES


def is_text_format(path: Path) -> bool:
    """Return whether `path` is a text file, such as Markdown, which `encoding` applies to."""
    suffix = path.suffix.lower()
    return suffix in _TEXT_READERS or (is_document(path) and suffix not in ZIPPED_DOCUMENT_SUFFIXES)


def read_text_file(path: Path, encoding: str | None) -> str:
    """Return the decoded content of a text file that is within the size limit."""
    from lector_widgets.tables.decoding import read_text

    with translate_os_errors(path):
        limits.validate_text_file_size(path)
        return read_text(path, encoding)


def read_pages(path: Path, encoding: str | None = None) -> list[Page]:
    """Return the unprocessed visible pages of `path`, of which there is at least one."""
    return [page for page in read_all_pages(path, encoding) if not page.hidden]


def read_all_pages(path: Path, encoding: str | None = None) -> list[Page]:
    """Return the unprocessed pages of `path`, with an empty `hidden` page for a hidden slide."""
    options = {"encoding": encoding} if is_text_format(path) else {}
    pages: list[Page] = _import_reader(path).read_pages(path, **options)
    if not pages:
        raise InputError(f"{path.name} has no slides. Add some, or remove the file.")
    if all(page.hidden for page in pages):
        raise InputError(f"{path.name} has only hidden slides. Unhide some, or remove the file.")
    return pages


@contextmanager
def translate_os_errors(path: Path) -> Iterator[None]:
    """Re-raise an `OSError` in the block as an `InputError` that names `path`."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path.name} cannot be opened ({error.strerror}). "
            "Check that it exists and that you may read it."
        ) from error


def _import_reader(path: Path) -> ModuleType:
    return import_module(f"{__package__}.{READERS[path.suffix.lower()]}")
