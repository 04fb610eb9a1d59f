"""Reader for EPUB 2 and 3 books, whose chapters are read in the order of the spine.

EbookLib is not used, because its licence is the AGPL.
"""

import codecs
import posixpath
import zipfile
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count, format_names
from lector_widgets.slides.documents import html_content
from lector_widgets.slides.documents.html_content import Element
from lector_widgets.slides.documents.sections import paginate_document
from lector_widgets.slides.documents.xml_parts import parse_part, read_parts
from lector_widgets.slides.html_text import HtmlParagraph
from lector_widgets.slides.model import Page
from lector_widgets.slides.zip_container import make_corruption_error, open_container

_CONTAINER, _ENCRYPTION = "META-INF/container.xml", "META-INF/encryption.xml"
_OMITTED_GUIDE_TYPES = ("cover", "toc", "index", "copyright-page")


def read_pages(path: Path) -> list[Page]:
    """Return the pages of the sections of the book's chapters."""
    with open_container(path, ".epub") as archive:
        names = _list_chapters(path, archive)
        _validate_unencrypted(path, archive, names)
        members = set(archive.namelist())
        parts = read_parts(path, archive, [name for name in names if name in members])
    chapters = [_parse_chapter(path, name, data) for name, data in parts.items()]
    pages = paginate_document(path.name, chapters)
    if missing := [name for name in names if name not in members]:
        problem = (
            f"the book lacks {format_count(len(missing), 'chapter')} that it lists "
            f"({format_names(missing)}). Download it again."
        )
        pages[0] = replace(pages[0], problems=(problem,))
    return pages


def describe_exclusion(path: Path, encoding: str | None = None) -> str | None:
    """Return None, because every book in a directory is a material."""
    return None


def _list_chapters(path: Path, archive: zipfile.ZipFile) -> list[str]:
    """Return the member names in reading order, without the cover, contents and index."""
    root_file = _read_xml(path, archive, _CONTAINER).find(".//{*}rootfile[@full-path]")
    if root_file is None:
        raise make_corruption_error(path, ".epub", f"{_CONTAINER} names no package")
    package_name = root_file.get("full-path")
    package = _read_xml(path, archive, package_name)

    def resolve_name(element: Element) -> str:
        target = unquote(element.get("href", ""))
        return str(posixpath.normpath(posixpath.join(posixpath.dirname(package_name), target)))

    # A reference with a fragment points into a chapter, so it equals no member's name.
    references = package.iterfind("{*}guide/{*}reference")
    omitted = {resolve_name(ref) for ref in references if ref.get("type") in _OMITTED_GUIDE_TYPES}
    names = {
        item.get("id"): resolve_name(item)
        for item in package.iterfind("{*}manifest/{*}item")
        if "html" in item.get("media-type", "") and "nav" not in item.get("properties", "").split()
    }
    spine = package.iterfind("{*}spine/{*}itemref")
    chapters = (names.get(item.get("idref")) for item in spine if item.get("linear") != "no")
    return [name for name in dict.fromkeys(chapters) if name and name not in omitted]


def _validate_unencrypted(path: Path, archive: zipfile.ZipFile, chapters: list[str]) -> None:
    if _ENCRYPTION in archive.namelist():  # which also lists obfuscated fonts
        references = _read_xml(path, archive, _ENCRYPTION).iterfind(".//{*}CipherReference")
        if {unquote(reference.get("URI", "")) for reference in references} & set(chapters):
            raise InputError(
                f"{path.name} is encrypted by DRM. Ask the publisher for a copy without it."
            )


def _read_xml(path: Path, archive: zipfile.ZipFile, name: str) -> Element:
    return parse_part(path, name, read_parts(path, archive, [name])[name])


def _parse_chapter(path: Path, name: str, data: bytes) -> list[HtmlParagraph]:
    # EPUB allows no other encodings.
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        source = data.decode("utf-16" if is_utf16 else "utf-8-sig")
    except UnicodeDecodeError as error:
        raise make_corruption_error(path, ".epub", f"{name} is not Unicode") from error
    root = html_content.parse_html(f"{path.name}, {name},", source)
    return html_content.extract_paragraphs(html_content.select_content(root))
