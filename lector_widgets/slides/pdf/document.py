"""Opening of a PDF file, to extract or render its pages."""

import math
import threading
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

import pypdfium2 as pdfium
import pypdfium2.raw as raw
from PIL.Image import Image

from lector_widgets.errors import InputError
from lector_widgets.file_io.archives import is_compressed, open_seekable
from lector_widgets.slides import limits
from lector_widgets.slides.images.files import encode_jpeg
from lector_widgets.slides.model import Page
from lector_widgets.slides.pdf.glyphs import read_glyphs
from lector_widgets.slides.pdf.lines import find_lines, mark_drawn_bullets
from lector_widgets.slides.pdf.objects import read_page_objects, remove_invisible_text
from lector_widgets.slides.pdf.paragraphs import find_paragraphs
from lector_widgets.validation import validate_page

_PDFIUM_LOCK = threading.Lock()  # PDFium is not thread-safe, even across documents
_MAX_UNMAPPED_FRACTION = 0.25


def read_pages(path: Path, pages: Sequence[int] | None = None) -> list[Page]:
    """Return the visible paragraphs of every page, or of `pages`, which count from 1."""
    with _open_document(path) as document:
        limits.validate_page_count(path.name, len(document))
        numbers = range(1, len(document) + 1) if pages is None else pages
        return [_read_page(document, path.name, number) for number in numbers]


def count_pages(path: Path) -> int:
    """Return the number of pages in `path`."""
    with _open_document(path) as document:
        return len(document)


def render_jpeg(path: Path, page: int, width: int) -> tuple[bytes, str]:
    """Return `page` as JPEG data, `width` pixels wide, and its MIME type."""
    with _open_document(path) as document, _open_page(document, path.name, page) as pdf_page:
        page_width, page_height = pdf_page.get_size()
        height = math.ceil(width * page_height / page_width)
        limits.validate_image_size(path.name, page, width, height)
        # The renderer rounds sizes up, so a rounding error would add a column.
        image = pdf_page.render((width - 1e-3) / page_width, rev_byteorder=True).to_pil()
    return encode_jpeg(image)


def rasterize_page(path: Path, page: int, longest_side: int) -> Image:
    """Return `page` as an RGB image whose longer side has `longest_side` pixels."""
    with _open_document(path) as document, _open_page(document, path.name, page) as pdf_page:
        scale = longest_side / max(pdf_page.get_size())
        image: Image = pdf_page.render(scale).to_pil().convert("RGB")
    return image


def _read_page(document: pdfium.PdfDocument, name: str, number: int) -> Page:
    with _open_page(document, name, number) as page:
        width, height = page.get_size()
        objects = read_page_objects(page)
        remove_invisible_text(page, objects)
        with closing(page.get_textpage()) as text_page:
            limits.validate_page_length(name, number, text_page.count_chars())
            glyphs = read_glyphs(page, text_page)
        character_count = glyphs.unmapped_count + len(glyphs.text)
        if glyphs.unmapped_count > _MAX_UNMAPPED_FRACTION * character_count:
            return Page([], width / height, garbled=True)
        lines = find_lines(glyphs)
        mark_drawn_bullets(lines, page, objects)
    return Page(find_paragraphs(lines, glyphs, width, height), width / height)


@contextmanager
def _open_document(path: Path) -> Iterator[pdfium.PdfDocument]:
    with _PDFIUM_LOCK:
        try:
            source = open_seekable(path) if is_compressed(path) else path
            with pdfium.PdfDocument(source) as document:
                yield document
        except FileNotFoundError:
            raise InputError(
                f"{path} does not exist. Put it back, or read the decks again."
            ) from None
        except pdfium.PdfiumError as error:
            # A file with no pages sets no error code, so the code may be from an earlier failure.
            is_locked = error.err_code in (raw.FPDF_ERR_PASSWORD, raw.FPDF_ERR_SECURITY)
            if is_locked and _has_encryption_entry(path):
                cause = "is encrypted. Open it with its password and save a copy without one."
            else:
                cause = "is damaged, has no pages or is not a PDF. Export or download it again."
            raise InputError(f"{path.name} {cause}") from error


def _has_encryption_entry(path: Path) -> bool:
    with open_seekable(path) as file:
        return b"/Encrypt" in file.read()


def _open_page(document: pdfium.PdfDocument, name: str, number: int) -> "closing[pdfium.PdfPage]":
    validate_page(name, number, range(1, len(document) + 1))
    return closing(document[number - 1])
