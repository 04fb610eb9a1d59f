"""Size limits, far above any real deck's, that prevent excessive time and memory use."""

from collections.abc import Iterable
from pathlib import Path

from lector_widgets.errors import InputError
from lector_widgets.file_io.archives import get_file_size

MAX_PAGES = 5_000
MAX_PAGE_CHARACTERS = 50_000  # a dense page of a journal has 8,000
MAX_PIXELS = 40_000_000  # per image; an 8K screen has 33 million
MAX_TEXT_BYTES = 200 * 2**20  # per notebook or Markdown file, including images and outputs
MAX_SOURCE_CHARACTERS = 2_000_000  # of Markdown and code in a deck; a long deck has 50,000
MAX_DOCUMENT_CHARACTERS = 5_000_000  # of visible text; a textbook of 1,000 pages has 2 million
MAX_DOCUMENT_TAGS = 1_000_000  # start tags of a DOCX, EPUB or web page, all parsed into memory
MAX_UNCLOSED_DELIMITERS = 500  # comments or formulas of one kind


def validate_page_count(name: str, count: int) -> None:
    """Raise `InputError` if the page `count` of the deck `name` exceeds `MAX_PAGES`."""
    if count > MAX_PAGES:
        raise InputError(
            f"{name} has {count:,} pages, and a deck may have {MAX_PAGES:,}. "
            "Split it into several files."
        )


def validate_page_length(name: str, page: int, count: int) -> None:
    """Raise `InputError` if the character `count` of `page` exceeds `MAX_PAGE_CHARACTERS`."""
    if count > MAX_PAGE_CHARACTERS:
        raise InputError(
            f"{name}, page {page}, has {count:,} characters, and a page may have "
            f"{MAX_PAGE_CHARACTERS:,}. Remove that page, or replace it with a picture of it."
        )


def validate_text_file_size(path: Path) -> None:
    """Raise `InputError` if the size of `path` exceeds `MAX_TEXT_BYTES`."""
    if get_file_size(path) > MAX_TEXT_BYTES:
        raise InputError(
            f"{path.name} is larger than {MAX_TEXT_BYTES >> 20} MB. "
            "Split it, or clear any outputs and embedded pictures."
        )


def validate_source_length(name: str, count: int) -> None:
    """Raise `InputError` if a deck's character `count` exceeds `MAX_SOURCE_CHARACTERS`."""
    if count > MAX_SOURCE_CHARACTERS:
        raise InputError(
            f"{name} has {count:,} characters, and a deck may have {MAX_SOURCE_CHARACTERS:,}. "
            "Split it into several files."
        )


def validate_document_length(name: str, count: int) -> None:
    """Raise `InputError` if a document's character `count` exceeds `MAX_DOCUMENT_CHARACTERS`."""
    if count > MAX_DOCUMENT_CHARACTERS:
        raise InputError(
            f"{name} has {count:,} characters, and a document may have "
            f"{MAX_DOCUMENT_CHARACTERS:,}. Split it into several files."
        )


def validate_tag_count(name: str, sources: Iterable[bytes]) -> None:
    """Raise `InputError` if the markup in `sources` has over `MAX_DOCUMENT_TAGS` start tags."""
    count = sum(source.count(b"<") - source.count(b"</") for source in sources)
    if count > MAX_DOCUMENT_TAGS:
        raise InputError(
            f"{name} has {count:,} tags, and a document may have {MAX_DOCUMENT_TAGS:,}. "
            "Split it into several files, or export it as PDF."
        )


def validate_unclosed_count(name: str, delimiter: str, count: int) -> None:
    """Raise `InputError` if `delimiter` is unclosed more than `MAX_UNCLOSED_DELIMITERS` times."""
    if count > MAX_UNCLOSED_DELIMITERS:
        raise InputError(
            f"{name} leaves {delimiter} open {count:,} times, and a deck may do so "
            f"{MAX_UNCLOSED_DELIMITERS:,} times. Close or remove them."
        )


def validate_image_size(name: str, page: int, width: int, height: int) -> None:
    """Raise `InputError` if `width` is below 1 or the image exceeds `MAX_PIXELS`."""
    if width < 1 or width * height > MAX_PIXELS:
        raise InputError(
            f"{name}, page {page}, cannot be drawn at {width:,} × {height:,} pixels: an image "
            f"must have from 1 to {MAX_PIXELS:,} pixels. Choose another width."
        )
