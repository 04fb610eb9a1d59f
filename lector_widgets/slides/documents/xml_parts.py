"""Reading of the XML parts of a DOCX or EPUB, under size limits."""

import zipfile
from collections.abc import Collection
from pathlib import Path

from lxml import etree

from lector_widgets.slides import limits
from lector_widgets.slides.documents.html_content import Element
from lector_widgets.slides.zip_container import make_corruption_error, validate_unpacked_size

MAX_MARKUP_BYTES = 128 * 2**20


def read_parts(path: Path, archive: zipfile.ZipFile, names: Collection[str]) -> dict[str, bytes]:
    """Return the content of the members `names` of `archive`, which is the file `path`."""
    if missing := set(names).difference(archive.namelist()):
        raise make_corruption_error(path, path.suffix.lower(), f"it has no {min(missing)}")
    validate_unpacked_size(path, "markup", map(archive.getinfo, names), MAX_MARKUP_BYTES)
    parts = {name: archive.read(name) for name in names}
    limits.validate_tag_count(path.name, parts.values())
    return parts


def parse_part(path: Path, name: str, data: bytes) -> Element:
    """Return the root of the part `name` of `path`. Entities are neither expanded nor fetched."""
    try:
        return etree.fromstring(data, etree.XMLParser(resolve_entities=False))
    except etree.XMLSyntaxError as error:
        raise make_corruption_error(path, path.suffix.lower(), f"{name}: {error.msg}") from error
