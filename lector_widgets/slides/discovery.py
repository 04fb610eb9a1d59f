"""Listing of a directory's files, and the mapping between deck files and material names."""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from lector_widgets.errors import SettingError
from lector_widgets.file_io.archives import find_archive
from lector_widgets.formatting import format_names
from lector_widgets.slides.formats import (
    DECK_SUFFIXES,
    TRANSCRIPT_SUFFIXES,
    is_document,
)

TRANSCRIPT_LABEL = " (transcript)"
"""Follows the material name of a transcript whose stem is also a deck's."""

_FORMAT_DIRECTORY = re.compile(
    r"(?:pdf|pptx?|powerpoint|keynote|source|src|original|export|md|markdown|marp|vtt|srt)s?", re.I
)
_RENDERING_DIRECTORY = re.compile(r"_book|_site|_?output|_?build|docs|html|docx|epub|qmd|rmd", re.I)
_IGNORED_DIRECTORIES = ("__MACOSX", "node_modules", "site-packages")  # may hold sample decks
_DIGITS = re.compile(r"(\d+)")


def list_files(directory: Path) -> list[Path]:
    """Return the files under `directory` in natural order, except hidden and lock files."""
    paths: list[Path] = []
    visited: set[Path] = set()
    for root, children, files in os.walk(directory, followlinks=True):
        parent = Path(root)
        if parent.resolve() in visited:  # a symbolic link may form a cycle
            children.clear()
            continue
        visited.add(parent.resolve())
        bundles = [name for name in children if name.lower().endswith(".key")]  # Keynote bundles
        children[:] = sorted(name for name in children if _is_visible(name) and name not in bundles)
        paths += [parent / name for name in files + bundles if _is_visible(name)]
    return sorted(paths, key=get_natural_sort_key)


def group_by_material(paths: Sequence[Path]) -> dict[str, list[Path]]:
    """Group `paths` by material name. Each group is one deck's formats, the preferred first.

    The name is the file's stem, prefixed with its directories if different decks share the stem.
    A transcript never renames a deck: if they share a stem, `TRANSCRIPT_LABEL` follows its name.
    """
    by_stem: defaultdict[str, list[Path]] = defaultdict(list)
    for path in paths:
        by_stem[_normalize_name(_get_stem(path))].append(path)
    materials: dict[str, list[Path]] = {}
    for stem, files in by_stem.items():
        transcripts = [file for file in files if file.suffix.lower() in TRANSCRIPT_SUFFIXES]
        decks = _group_by_directory([file for file in files if file not in transcripts])
        materials |= _name_decks(stem, decks)
        label = TRANSCRIPT_LABEL if decks else ""
        materials |= _name_groups(stem + label, _group_by_directory(transcripts))
    indices = {path: index for index, path in enumerate(paths)}
    return dict(sorted(materials.items(), key=lambda item: indices[item[1][0]]))


def _name_decks(stem: str, groups: list[list[Path]]) -> dict[str, list[Path]]:
    """Return `groups` by name. Documents and files in a zip never change another deck's name."""
    primary = [group for group in groups if not (is_document(group[0]) or find_archive(group[0]))]
    names = _name_groups(stem, primary)
    for name, group in _name_groups(stem, groups).items():
        if group not in primary:
            names[f"{name} ({group[0].suffix[1:]})" if name in names else name] = group
    return names


def _name_groups(stem: str, groups: list[list[Path]]) -> dict[str, list[Path]]:
    """Return `groups` by name: `stem`, after the directories in which the groups differ."""
    parents = [group[0].parent.parts for group in groups]
    prefix_length = len(os.path.commonprefix(parents))  # noqa: RUF071 - compares components
    names = (_normalize_name("/".join([*parent[prefix_length:], stem])) for parent in parents)
    return dict(zip(names, groups, strict=True))


def find_deck_by_name(
    name: str, decks: Collection[str], copies: Mapping[str, str] | None = None
) -> str | None:
    """Return the only deck that matches `name`, ignoring case, character width and suffix.

    A name in `copies` (`Slides.copies`) resolves to the retained deck. Returns None unless
    exactly one deck matches.
    """
    if name in decks:
        return name
    aliases = {copy: original for copy, original in (copies or {}).items() if original in decks}
    if name in aliases:
        return aliases[name]
    aliases |= {deck: deck for deck in decks}
    key = _fold_name(name)
    is_transcript = name.lower().endswith(TRANSCRIPT_SUFFIXES)
    if is_transcript and key + TRANSCRIPT_LABEL in map(_fold_name, aliases):
        key += TRANSCRIPT_LABEL
    matches = {deck for alias, deck in aliases.items() if _fold_name(alias) == key}
    return matches.pop() if len(matches) == 1 else None


def resolve_mapped_deck(
    material: object, name: object, decks: Collection[str], copies: Mapping[str, str] | None = None
) -> str:
    """Return the deck that `materials=` maps a logged material to."""
    if (deck := find_deck_by_name(str(name), decks, copies)) is None:
        raise SettingError(
            f"The setting materials maps {material!r} to {name!r}, which is not a deck. "
            f"Choose from: {format_names(decks)}.",
            "materials",
            decks,
        )
    return deck


def _fold_name(name: str) -> str:
    """Return a comparison key, which is equal for `Week1.pdf` and `ｗｅｅｋ１`."""
    folded = unicodedata.normalize("NFKC", name).casefold().strip()
    return folded.rpartition(".")[0] if folded.endswith(DECK_SUFFIXES) else folded


def _group_by_directory(files: list[Path]) -> list[list[Path]]:
    """Group `files`, which share a stem, by directory, ignoring components such as `pdf/`."""
    groups: defaultdict[tuple[str, ...], list[Path]] = defaultdict(list)
    for file in sorted(files, key=_get_format_rank):
        key = tuple(part for part in file.parent.parts if not _FORMAT_DIRECTORY.fullmatch(part))
        if is_document(file):  # joins its source or rendering, even in a directory such as `_book/`
            key = next(
                (other for other in groups if _strip_rendering(other) == _strip_rendering(key)), key
            )
        groups[key].append(file)
    return list(groups.values())


def _strip_rendering(directories: tuple[str, ...]) -> list[str]:
    return [name for name in directories if not _RENDERING_DIRECTORY.fullmatch(name)]


def _get_stem(path: Path) -> str:
    """Return the name without a deck suffix. An image directory's name may contain a dot."""
    return path.stem if path.suffix.lower() in DECK_SUFFIXES else path.name


def _get_format_rank(path: Path) -> tuple[bool, int]:
    """Return a sort key that puts decks first, then page images, then documents."""
    return is_document(path), (*DECK_SUFFIXES, path.suffix.lower()).index(path.suffix.lower())


def _is_visible(name: str) -> bool:
    return not name.startswith((".", "~$")) and name not in _IGNORED_DIRECTORIES


def _normalize_name(name: str) -> str:
    """Return `name` in NFC (macOS decomposes kana), with undecodable bytes escaped."""
    return unicodedata.normalize("NFC", os.fsencode(name).decode(errors="backslashreplace"))


def get_natural_sort_key(path: Path) -> tuple[list[list[str | int]], Path]:
    """Return a key that sorts `week2` before `week10`."""
    parts = (*path.parent.parts, _get_stem(path))
    tokenized = (_DIGITS.split(unicodedata.normalize("NFKC", part).casefold()) for part in parts)
    return [[int(s) if i % 2 else s for i, s in enumerate(tokens)] for tokens in tokenized], path
