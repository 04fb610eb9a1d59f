"""Access to a PowerPoint zip archive: its XML parts, relationships, media and attributes.

python-pptx is not used because it loads every video and parses every slide on opening, whereas
rendering needs one slide, and because it rejects slide shows and Strict Open XML.
"""

import posixpath
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import cast
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError, XMLPullParser, fromstring

from lector_widgets.errors import InputError
from lector_widgets.slides.zip_container import (
    make_corruption_error,
    open_container,
    validate_unpacked_size,
)

POINT = 12_700  # English Metric Units
DEGREE = 60_000
HUNDRED_PERCENT = 100_000
_MAX_MAGNITUDE = 1e15  # beyond the schema's ranges

MISSING = Element("missing")
"""A null object for an absent element, so that chained lookups need no None checks."""

MAX_XML_BYTES = 256 * 2**20
MAX_UNPACKED_BYTES = 8 * 2**30
MAX_TAGS = 10_000_000  # each takes a hundred bytes once parsed; a slide has about 500
MAX_IMAGE_BYTES = 256 * 2**20

_ROOT_TAG_BYTES = 1024  # usually enough for the start tag with its namespaces
_RELATIONSHIP_TAGS = frozenset({"sldId", "blip", "relIds", "chart"})


def find_child(element: Element, *path: str) -> Element:
    """Return the descendant of `element` at the `path` of tags, or `MISSING`."""
    for name in path:
        if (match := element.find(name)) is None:
            return MISSING
        element = match
    return element


def find_choice(element: Element, names: Container[str]) -> Element:
    """Return the first child of `element` whose tag is in `names`, or `MISSING`."""
    for candidate in element:
        if candidate.tag in names:
            return candidate
    return MISSING


def merge_elements(*elements: Element) -> Element:
    """Return the union of the attributes and children of `elements`; the earliest has priority."""
    result = Element("merged")
    for element in reversed(elements):
        result.attrib.update(element.attrib)
        result[:0] = element[:]
    return result


def get_number(element: Element, name: str, unit: float = 1, default: float = 0) -> float:
    """Return the attribute `name` divided by `unit`, or `default` if it is absent or invalid."""
    text = element.get(name)
    if text is None:
        return default
    try:
        value = float(text[:-1]) / 100 if text.endswith("%") else float(text) / unit
    except ValueError:
        return default
    return value if abs(value) < _MAX_MAGNITUDE else default


def get_fraction(element: Element, name: str, default: float = 0) -> float:
    """Return the percentage attribute `name` as a fraction, or `default`."""
    return get_number(element, name, HUNDRED_PERCENT, default)


def get_flag(element: Element, name: str, default: bool = False) -> bool:
    """Return the boolean attribute `name`, or `default` if it is absent."""
    text = element.get(name)
    return default if text is None else text in ("1", "true", "on")


class Package:
    """The parts of a PowerPoint file. The file is not kept open, so that it can still be saved."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with open_container(self.path, ".pptx") as archive:
            members = archive.infolist()
            xml_members = [item for item in members if item.filename.endswith((".xml", ".rels"))]
            validate_unpacked_size(path, "XML", xml_members, MAX_XML_BYTES)
            validate_unpacked_size(path, "content", members, MAX_UNPACKED_BYTES)
            self._sources = {item.filename.lower(): archive.read(item) for item in xml_members}
        if (tag_count := sum(source.count(b"<") for source in self._sources.values())) > MAX_TAGS:
            raise InputError(
                f"{path.name} has {tag_count:,} XML tags, and the limit is {MAX_TAGS:,}. "
                "Split the deck, or export it as PDF."
            )
        self._parts: dict[str, Element] = {}
        self._relationships: dict[str, dict[str, tuple[str, str]]] = {}

    def get_part(self, name: str) -> Element:
        """Return the root of the part `name`, or `MISSING`.

        Tags have no namespace, and relationship ids are replaced with the names of their targets.
        """
        if name not in self._parts:
            root = self._parse_part(name)
            for element in root.iter():
                element.tag = tag = element.tag.rpartition("}")[2]
                if tag in _RELATIONSHIP_TAGS:
                    self._resolve_relationships(element, name)
            self._parts[name] = root
        return self._parts[name]

    def read_root(self, name: str) -> Element:
        """Return the root of the part `name`, or `MISSING`, parsing only up to its attributes."""
        source = self._sources.get(name.lower(), b"")
        parser: XMLPullParser[Element] = XMLPullParser(["start"])
        with self._translate_syntax_errors(name):
            parser.feed(source[:_ROOT_TAG_BYTES])
            event = next(parser.read_events(), None)
        return cast("Element", event[-1]) if event else self.get_part(name)

    def find_related_part(self, name: str, expected_type: str) -> str:
        """Return the name of the first part of `expected_type` that `name` refers to, or ""."""
        relationships = self._get_relationships(name).values()
        return next((part for part_type, part in relationships if part_type == expected_type), "")

    def get_target(self, name: str, link_id: str) -> str:
        """Return the name of the target of the relationship `link_id` of the part `name`, or ""."""
        return self._get_relationships(name).get(link_id, ("", ""))[1]

    def read_media(self, name: str) -> bytes:
        """Return the bytes of the image `name`, or b"" if it is missing or too large."""
        with open_container(self.path, ".pptx") as archive:
            if name in archive.namelist() and archive.getinfo(name).file_size <= MAX_IMAGE_BYTES:
                return archive.read(name)
            return b""

    def make_corruption_error(self, cause: object) -> InputError:
        return make_corruption_error(self.path, ".pptx", cause)

    def _parse_part(self, name: str) -> Element:
        source = self._sources.get(name.lower())
        with self._translate_syntax_errors(name):
            return MISSING if source is None else fromstring(source)

    @contextmanager
    def _translate_syntax_errors(self, name: str) -> Iterator[None]:
        try:
            yield
        except (ParseError, LookupError, ValueError) as error:
            raise self.make_corruption_error(f"{name}: {error}") from error

    def _get_relationships(self, name: str) -> dict[str, tuple[str, str]]:
        if name not in self._relationships:
            directory, file = posixpath.split(name)
            relationships = {}
            for link in self._parse_part(posixpath.join(directory, "_rels", f"{file}.rels")):
                if link.get("TargetMode") != "External":
                    path = posixpath.join("/", directory, unquote(link.get("Target", "")))
                    part_type = link.get("Type", "").rpartition("/")[2]
                    part = posixpath.normpath(path).lstrip("/")
                    relationships[link.get("Id", "")] = part_type, part
            self._relationships[name] = relationships
        return self._relationships[name]

    def _resolve_relationships(self, element: Element, name: str) -> None:
        for key, value in list(element.attrib.items()):
            if "relationships}" in key:
                element.set(key.rpartition("}")[2], self.get_target(name, value))
