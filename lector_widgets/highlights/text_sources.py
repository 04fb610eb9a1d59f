"""Loading of sections from the `text` argument, and matching of section names to them."""

import json
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from html.parser import HTMLParser
from pathlib import Path
from typing import TypeAlias
from urllib.parse import unquote

from lector_widgets.errors import InputError, SettingError
from lector_widgets.formatting import format_names
from lector_widgets.highlights.sections import Section
from lector_widgets.slides import Slides, read_slides
from lector_widgets.slides.discovery import list_files
from lector_widgets.slides.formats import (
    DOCUMENT_SUFFIXES,
    HTML_SUFFIXES,
    describe_exclusion,
    translate_os_errors,
)
from lector_widgets.slides.limits import validate_text_file_size
from lector_widgets.tables.decoding import read_text

_HIDDEN_TAGS = re.compile("title|script|style|template|noscript|rt|rp|annotation|annotation-xml")
_BLOCK_TAGS = re.compile(
    "p|div|h[1-6]|ul|ol|dl|table|pre|blockquote|section|article|aside|header|footer|nav|main|"
    "figure|figcaption|caption|details|summary|address|hr"
)
_LINE_TAGS = re.compile("br|li|dt|dd|tr")
_WHITESPACE = re.compile(r"[ \t\r\n\f]+")
TextSource: TypeAlias = "str | os.PathLike[str] | Slides | Mapping[str, str | os.PathLike[str]]"
_MAX_CHARACTERS = 2_000_000  # in a section; a long chapter has 100,000
_MARKDOWN_SUFFIXES = (".md", ".markdown")
# In a directory, these yield to a file of the same name in another format, and to each other in
# this order: a source is usually kept beside the rendering that students read.
_SOURCE_SUFFIXES = tuple(suffix for suffix in DOCUMENT_SUFFIXES if suffix not in HTML_SUFFIXES)
_DECK_SUFFIXES = (".pdf", ".pptx", *_SOURCE_SUFFIXES)
_SUFFIXES = (".txt", *_MARKDOWN_SUFFIXES, *HTML_SUFFIXES, *_DECK_SUFFIXES)


def load_sections(text: TextSource, encoding: str | None = None) -> dict[str, Section]:
    """Return the sections by name. A string is a path, except as a value of a mapping."""
    if isinstance(text, Slides):
        sections = {name: Section.of_deck(deck) for name, deck in text.decks.items()}
    elif isinstance(text, Mapping):
        sections = {
            str(name): _create_section(str(name), value, encoding) for name, value in text.items()
        }
    elif isinstance(text, str | os.PathLike):
        files = _find_text_files(text)
        sections = {name: _read_section(name, path, encoding) for name, path in files.items()}
    else:
        raise InputError(
            f"text cannot be a {type(text).__name__}. Give a path, Slides, or a dict from each "
            "section's name to its text or Path."
        )
    if not sections:
        raise InputError(f"text holds no sections. Give texts, or {', '.join(_SUFFIXES)} files.")
    for name, section in sections.items():
        is_document = section.deck is not None and section.deck.is_prose  # has its own limit
        if len(section.text) > _MAX_CHARACTERS and not is_document:
            raise InputError(
                f"{name!r} has {len(section.text):,} characters, and a section may have "
                f"{_MAX_CHARACTERS:,}. Split it into chapters."
            )
    return sections


def _find_text_files(source: "str | os.PathLike[str]") -> dict[str, Path]:
    """Return the files by section name: the path relative to `source`, without the suffix."""
    location = os.path.expanduser(source)  # noqa: PTH111 - Path raises on an unknown user
    if not os.path.exists(location):  # noqa: PTH110 - Path.exists raises on an overlong name
        raise InputError(
            f"There is no file or directory {location[:200]!r}. Check the path. "
            "In Python, pass the text itself under a name: text={'chapter 1': '...'}."
        )
    root = Path(location)
    if not root.is_dir():
        return {unicodedata.normalize("NFC", root.stem): root}
    files: dict[str, Path] = {}
    for path in list_files(root):
        suffix = path.suffix.lower()
        if suffix not in _SUFFIXES or (suffix in _SOURCE_SUFFIXES and describe_exclusion(path)):
            continue
        name = unicodedata.normalize("NFC", path.relative_to(root).with_suffix("").as_posix())
        other = files.setdefault(name, path)
        if other != path and _rank_source(other) == _rank_source(path):
            raise InputError(
                f"{other} and {path} would both be the section {name!r}. "
                "Keep the one that students read, or rename one."
            )
        files[name] = min(other, path, key=_rank_source)
    return files


def _rank_source(path: Path) -> int:
    suffix = path.suffix.lower()
    return _SOURCE_SUFFIXES.index(suffix) if suffix in _SOURCE_SUFFIXES else -1


def _create_section(name: str, value: object, encoding: str | None) -> Section:
    if isinstance(value, os.PathLike):
        return _read_section(name, Path(value).expanduser(), encoding)
    if not isinstance(value, str):
        raise InputError(f"The text of {name!r} is a {type(value).__name__}. Give a str or a Path.")
    if value.lower().endswith(_SUFFIXES) and (
        len(value.split()) == 1 or os.path.isfile(value)  # noqa: PTH113 - as above
    ):
        raise InputError(
            f"The text of {name!r} looks like a file's name, but a string in a dict is the text "
            f"itself. Pass Path({value!r})."
        )
    return Section(name, value)


def _read_section(name: str, path: Path, encoding: str | None) -> Section:
    suffix = path.suffix.lower()
    if suffix not in _SUFFIXES:
        raise InputError(f"{path}: Lector cannot read this as a text. Save it as PDF or .txt.")
    if suffix in _DECK_SUFFIXES:
        [deck] = read_slides(path, encoding=encoding).decks.values()
        return Section.of_deck(replace(deck, material=name))
    with translate_os_errors(path):
        validate_text_file_size(path)
        text = read_text(path, encoding)
    if suffix in _MARKDOWN_SUFFIXES:
        from lector_widgets.slides.markdown.rendering import create_parser, preprocess_markdown

        text = create_parser().render(preprocess_markdown(path.name, text))
    return Section(name, text if suffix == ".txt" else extract_html_text(text))


def match_sections(
    names: Iterable[str],
    text_names: Collection[str],
    materials: Mapping[str, str],
    copies: Mapping[str, str] | None = None,
) -> dict[str, str]:
    """Map each of `names` that matches exactly one of `text_names` to it.

    A name matches by `materials`, by equality, or by its trailing path components. `copies` is
    `Slides.copies`: a name that matches a duplicate deck maps to the retained deck.
    """
    copies = copies or {}
    text_names = [*text_names, *copies]
    if unknown := [name for name in materials.values() if name not in text_names]:
        cause = f"materials names {format_names(unknown)}"
        message = f"{cause}, but the texts are {format_names(text_names)}."
        raise SettingError(f"{message} Set it to one of those.", "materials", text_names)
    by_name, by_suffix = defaultdict(list), defaultdict(list)
    for text in text_names:
        parts = _split_section_name(text)
        by_name[parts].append(text)
        for start in range(len(parts)):
            by_suffix[parts[start:]].append(text)
    matches = {}
    for name in names:
        parts = _split_section_name(name)
        # The longest suffix of the name that is a text's name, else the texts that end in it.
        exact_matches = (by_name.get(parts[start:]) for start in range(len(parts)))
        candidates = next(filter(None, exact_matches), by_suffix.get(parts, []))
        if name in materials or name in text_names:
            candidates = [materials.get(name, name)]
        if len(originals := {copies.get(text, text) for text in candidates}) == 1:
            [matches[name]] = originals
    return matches


def describe_unmatched_sections(names: Collection[str], text_names: Collection[str]) -> str:
    """Return a message that lists `names` and explains how to map them to `text_names`."""
    example = json.dumps({next(iter(names)): next(iter(text_names))}, ensure_ascii=False)
    return (
        f"No text matches {format_names(names, 4)}; the texts are {format_names(text_names)}. "
        f"Add the text, or set materials to match each name to a text, such as {example}."
    )


def _split_section_name(name: str) -> tuple[str, ...]:
    """Return the normalized path components of a section name.

    `https://x.org/Book/Ch%201.html#top` and `x.org/book/ch_1` have the same components.
    """
    if "://" in name:
        name = unquote(re.split("[?#]", name.partition("://")[2])[0]).removeprefix("www.")
    name = unicodedata.normalize("NFKC", name).casefold().rstrip("/")
    stem, dot, suffix = name.rpartition(".")
    name = stem if dot + suffix in _SUFFIXES else name
    parts = re.split(r"[/\\]", name.removesuffix("/index"))
    # A separator between digits is significant: 1-12 differs from 11-2.
    return tuple(re.sub(r"(?<!\d)-|-(?!\d)", "", re.sub(r"[\W_]+", "-", part)) for part in parts)


def extract_html_text(html: str) -> str:
    """Return the visible text, with an empty line between paragraphs."""
    parser = _HtmlTextParser()
    # `close` takes quadratic time on unclosed tags, so any `<` after the last `>` is escaped.
    end = html.rfind(">") + 1
    parser.feed(html[:end] + html[end:].replace("<", "&lt;") + " ")
    return "".join(parser.fragments).strip()


class _HtmlTextParser(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.fragments: list[str] = []
        self._separator = ""  # to insert before the next text
        self._hidden_tag: str | None = None
        self._is_preformatted = False

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if _HIDDEN_TAGS.fullmatch(tag) and self._hidden_tag in (None, "rt", "rp"):
            self._hidden_tag = tag
        self._is_preformatted |= tag == "pre"
        self._update_separator(tag)

    def handle_endtag(self, tag: str) -> None:
        if tag in (self._hidden_tag, "ruby"):  # the end tag of `rt` is optional
            self._hidden_tag = None
        self._is_preformatted &= tag != "pre"
        self._update_separator(tag)

    def handle_data(self, data: str) -> None:
        if self._hidden_tag:
            return
        text = data.strip("\n") if self._is_preformatted and self._separator else data
        if not self._is_preformatted:
            data = _WHITESPACE.sub(" ", data)
            text = data.strip(" ")
            self._separator = self._separator or " " * data.startswith(" ")
        if text:
            self.fragments += [self._separator, text]
            self._separator = " " * (data.endswith(" ") and not self._is_preformatted)

    def _update_separator(self, tag: str) -> None:
        if _BLOCK_TAGS.fullmatch(tag):
            self._separator = "\n\n"
        elif _LINE_TAGS.fullmatch(tag) and "\n" not in self._separator:
            self._separator = "\n"
        elif tag in ("td", "th"):
            self._separator = self._separator or " "
