"""Detection of duplicate decks, and selection of the material name to retain."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from pathlib import Path

import numpy as np

from lector_widgets import cache
from lector_widgets.errors import InputError
from lector_widgets.file_io import compute_file_digest
from lector_widgets.file_io.archives import get_file_size
from lector_widgets.slides import formats
from lector_widgets.slides.model import Deck

# What browsers, file managers and sync clients add to the name of a copy.
_COPY_MARKER = re.compile(
    r"^(?:copy(?: \(\d+\))? of|kopie von|copie de|copia de|cópia de|コピー ?[~〜-]?) ?"
    r"|[ _]?\(\d{1,2}\)$|\([^()]*(?:conflicted copy|競合コピー)[^()]*\)$"
    r"|(?:[ _-]+(?:copy|kopie|copie|copia|cópia)|[ _-]*(?:の?コピー|副本|복사본)) ?\d*$"
)
_ARCHIVE_DIRECTORY = re.compile(
    r"old|back ?ups?|bak|archived?s?|cop(?:y|ies)|te?mp|trash|.*\.zip", re.I
)
_THUMBNAIL_PIXELS = 256
_MAX_PIXEL_DIFFERENCE = 32  # of 255; tolerates recompressed images
_IMAGE_LINK = re.compile(r"!\[[^\[\]]*\]\(([^()\s]*)|<img\s[^<>]*?src=\\?[\"']([^\"'\\]*)")


def find_copies(
    decks: Mapping[str, Deck], files: Mapping[str, Sequence[Path]], encoding: str | None
) -> dict[str, str]:
    """Map the material of each duplicate deck to the material that is kept.

    Args:
        decks: The decks that were read from files, by material, in course order.
        files: Each material's files, including those in formats that were not read.
        encoding: The codec of legacy text files.
    """
    paths = {material: deck.path for material, deck in decks.items() if deck.path}
    preferred = sorted(paths, key=lambda material: _rank_name(material, paths[material]))
    ranks = {material: rank for rank, material in enumerate(preferred)}
    originals = {material: material for material in preferred}

    def merge(first: str, second: str) -> None:
        retained, dropped = sorted((originals[first], originals[second]), key=ranks.__getitem__)
        originals.update({name: retained for name, root in originals.items() if root == dropped})

    for first, *duplicates in _group_by_bytes(decks, files):
        for other in duplicates:
            merge(first, other)
    for materials in _group_by_text(decks):
        for index, material in enumerate(materials):
            for other in materials[:index]:
                if originals[material] != originals[other] and _has_same_figures(
                    decks[material], decks[other], encoding
                ):
                    merge(material, other)
    return {material: originals[material] for material in decks if originals[material] != material}


def _remove_copy_markers(material: str) -> str:
    name = _fold_name(material)
    while (shorter := _COPY_MARKER.sub("", name).strip()) != name:
        name = shorter
    return name


def _fold_name(material: str) -> str:
    return unicodedata.normalize("NFKC", material.rpartition("/")[2]).casefold().strip()


def _rank_name(material: str, path: Path) -> tuple[int, int, int]:
    """Return a sort key that puts the original first. Ties keep the course order."""
    marker_length = len(_fold_name(material)) - len(_remove_copy_markers(material))
    directories = path.parent.parts
    archive_count = sum(
        bool(_ARCHIVE_DIRECTORY.fullmatch(name) or _COPY_MARKER.search(_fold_name(name)))
        for name in directories
    )
    return marker_length, archive_count, len(directories)


def _group_by_bytes(
    decks: Mapping[str, Deck], files: Mapping[str, Sequence[Path]]
) -> Iterator[list[str]]:
    """Yield the materials that share a file's bytes. Only files of equal size are hashed."""
    by_digest: defaultdict[bytes, list[str]] = defaultdict(list)
    by_size: defaultdict[int, list[tuple[str, Path]]] = defaultdict(list)
    for material, deck in decks.items():
        by_digest[deck.digest].append(material)
        for path in files[material]:
            with suppress(InputError, OSError):
                if size := get_file_size(path):
                    by_size[size].append((material, path))
    # Two different PDFs may have one source, so a deck joins only the first with its file unread.
    unmatched = set(by_digest)
    for material, path in chain.from_iterable(g for g in by_size.values() if len(g) > 1):
        with suppress(InputError, OSError):
            if path != decks[material].path and (digest := compute_file_digest(path)) in unmatched:
                unmatched.remove(digest)
                by_digest[digest].append(material)
    return iter(by_digest.values())


def _group_by_text(decks: Mapping[str, Deck]) -> Iterator[list[str]]:
    """Yield the materials whose pages have equal text and times. Blank decks are not compared."""
    by_text: defaultdict[Hashable, list[str]] = defaultdict(list)
    for material, deck in decks.items():
        if deck.has_text:
            by_text[tuple((s.page, s.text, s.start) for s in deck.slides)].append(material)
    return iter(by_text.values())


def _has_same_figures(first: Deck, second: Deck, encoding: str | None) -> bool:
    """Return whether two decks with equal text also show the same figures."""
    if first.images or second.images or not (first.path and second.path):
        return False  # page images are copies only if their bytes are equal
    suffix = first.path.suffix.lower()
    if suffix != second.path.suffix.lower():
        # Different formats never render identically, so the names are compared instead.
        stems = {_remove_copy_markers(deck.material) for deck in (first, second)}
        return len(stems) == 1 and first.path.parent == second.path.parent
    if suffix in formats.ZIPPED_DOCUMENT_SUFFIXES:
        return True  # their figures are never shown
    entry = cache.get_entry_path("slides", "same pictures", *sorted([first.digest, second.digest]))
    if first.cached and (arrays := cache.load_arrays(entry)):
        return bool(arrays["is_same"])
    try:
        is_same = _are_figures_equal(first.path, second.path, len(first.slides), encoding)
        digests = compute_file_digest(first.path), compute_file_digest(second.path)
        if digests != (first.digest, second.digest):
            return False
    except (InputError, OSError):
        return False
    if first.cached:
        cache.store_arrays(entry, {"is_same": np.array(is_same)})
    return is_same


def _are_figures_equal(first: Path, second: Path, page_count: int, encoding: str | None) -> bool:
    if first.suffix.lower() == ".pdf":
        return all(_are_pdf_pages_similar(first, second, page + 1) for page in range(page_count))
    if first.suffix.lower() == ".pptx":
        from lector_widgets.slides.powerpoint.rendering import compute_slide_digests

        digests = (compute_slide_digests(path, _THUMBNAIL_PIXELS) for path in (first, second))
        return all(map(bytes.__eq__, *digests))
    links = [
        _IMAGE_LINK.findall(formats.read_text_file(path, encoding)) for path in (first, second)
    ]
    return links[0] == links[1]


def _are_pdf_pages_similar(first: Path, second: Path, page: int) -> bool:
    from lector_widgets.slides import pdf

    a, b = (
        np.array(pdf.rasterize_page(path, page, _THUMBNAIL_PIXELS), np.int16)
        for path in (first, second)
    )
    return a.shape == b.shape and bool(np.abs(a - b).max() <= _MAX_PIXEL_DIFFERENCE)
