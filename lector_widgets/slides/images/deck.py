"""Detection and loading of image decks, which are numbered images with optional transcripts."""

import hashlib
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from lector_widgets.errors import InputError
from lector_widgets.file_io import compute_file_digest
from lector_widgets.slides import formats, limits
from lector_widgets.slides.boilerplate import PAGE_NUMBER, drop_repeated_lines
from lector_widgets.slides.deck_loader import (
    assemble_slides,
    describe_blank_pages,
    find_blank_pages,
    format_page_ranges,
)
from lector_widgets.slides.model import WIDESCREEN_ASPECT_RATIO, Deck, Page, Paragraph
from lector_widgets.slides.text_editing import (
    BULLET,
    CONTINUATION_START,
    NUMBERING,
    SENTENCE_END,
    UNFINISHED_END,
    UNSPACED,
    create_plain_paragraph,
    get_line_separator,
    is_unspaced,
)
from lector_widgets.slides.text_normalization import (
    correct_katakana,
    is_ocr_noise,
    normalize_paragraph,
)

_GENERIC = r"images?|imgs?|te?xts?|ocr|pngs?|jpe?gs?|pages?|slides?|スライド|ページ|画像|テキスト"
_GENERIC_DIRECTORY = re.compile(_GENERIC, re.I)
_NUMBER_PREFIX = re.compile(rf"[\W_]*(?:(?<![a-z])(?:{_GENERIC}|p))?[\W_]*$", re.I)
_FIGURE_NAME = re.compile(
    r"(?<![a-z])(?:fig(?:ure)?|plot|chart|graph|photo|icon|logo)s?$|^(?:図|写真)$", re.I
)
_NUMBER = re.compile(r"\d+")

# Two or more spaces are a real gap between labels or cells.
_STRAY_SPACE = re.compile(f"(?<=[{UNSPACED}]) (?=[{UNSPACED}])")
_BORDER = re.compile(r"^[\s|¦_~]+|[\s|¦_~]+$")  # of a box or table
_BULLET = re.compile(BULLET)
_LIST_MARKER = re.compile(f"{BULLET}|{NUMBERING}")
_HYPHENATED = re.compile(r"[a-z]{2}-$")
# Widths are in Latin letters, and a Japanese character takes two.
_MIN_PROSE_WIDTH = 30
_MAX_TITLE_WIDTH = 80

T = TypeVar("T")


@dataclass(frozen=True)
class ImageSeries:
    """The image and transcript files of one deck, by page number."""

    path: Path  # the directory, plus the files' common prefix if several decks share it
    images: dict[int, Path]
    texts: dict[int, Path]

    @property
    def pages(self) -> list[int]:
        return sorted(self.images | self.texts)

    @property
    def has_transcripts(self) -> bool:
        """Whether the images have matching text files, which figures do not."""
        return len(self.pages) > 1 and not self.images.keys().isdisjoint(self.texts)


def load_image_deck(
    material: str, series: ImageSeries, *, cached: bool, ocr: bool, encoding: str | None = None
) -> tuple[Deck, list[str]]:
    """Return the deck of `series`, and messages about its unreadable files and blank pages."""
    from PIL import Image

    from lector_widgets.slides.images import files

    name = series.path.name
    limits.validate_page_count(name, len(series.pages))
    messages: list[str] = []

    def read_files(paths: Mapping[int, Path], read_file: Callable[[Path], T]) -> dict[int, T]:
        """Read each page's file. An `InputError` adds a message and skips only that page."""
        results = {}
        for page, path in paths.items():
            try:
                results[page] = read_file(path)
            except InputError as error:
                messages.append(str(error))
        return results

    digests = read_files(series.images, _hash_image)
    aspects = read_files({page: series.images[page] for page in digests}, files.read_aspect_ratio)
    texts = read_files(series.texts, lambda path: formats.read_text_file(path, encoding))
    for page, text in texts.items():
        limits.validate_page_length(name, page, len(text))
    paragraphs = parse_transcripts(texts)
    pages = {
        number: Page(paragraphs.get(number, []), aspects.get(number, WIDESCREEN_ASPECT_RATIO))
        for number in series.pages
    }
    images = {page: series.images[page] for page in aspects}

    def load_page(page: int, longest_side: int) -> Image.Image:
        loaded = read_files({page: images[page]}, lambda path: files.load_image(path, longest_side))
        return loaded.get(page, Image.new("RGB", (1, 1)))

    if ocr and (blank := [page for page in images if not pages[page].paragraphs]):
        from lector_widgets.slides.ocr.pages import recognize_blank_pages

        pages = recognize_blank_pages(name, pages, blank, load_page, cached=cached)
    slides = assemble_slides(name, pages)
    messages += describe_blank_pages(name, find_blank_pages(slides), used_ocr=ocr)
    if missing := sorted(series.texts.keys() - series.images.keys()):
        messages.append(
            f"{name} has no picture of {format_page_ranges(missing)}, so the text is shown plain. "
            "Add the missing pictures."
        )
    digest = hashlib.sha256(ascii((digests, texts)).encode()).digest()
    return Deck(material, slides, series.path, images, digest, cached, digests), messages


def _hash_image(path: Path) -> bytes:
    with formats.translate_os_errors(path):
        return compute_file_digest(path)


def find_image_series(root: Path, files: Sequence[Path]) -> list[ImageSeries]:
    """Return the series of numbered images among `files`, which are under `root`."""
    by_parent: defaultdict[Path, list[Path]] = defaultdict(list)
    for file in files:
        if file.suffix.lower() in (*formats.IMAGE_SUFFIXES, ".txt") and _NUMBER.search(file.stem):
            by_parent[file.parent].append(file)
    by_deck: defaultdict[Path, list[Path]] = defaultdict(list)
    for parent, paths in by_parent.items():
        by_deck[_get_deck_directory(parent, root)] += paths
    return [series for path, paths in by_deck.items() for series in _iter_series(path, paths)]


def _get_deck_directory(parent: Path, root: Path) -> Path:
    """Return `parent` without generic components: `week1/png` and `txt/week1` give `week1`."""
    parts = parent.relative_to(root).parts
    return root.joinpath(*(part for part in parts if not _GENERIC_DIRECTORY.fullmatch(part)))


def _iter_series(directory: Path, files: list[Path]) -> Iterator[ImageSeries]:
    groups = _group_by_prefix(files, -1)
    if all(len({number for number, _ in group}) == 1 for group in groups.values()):
        # The page number may come first, as in 03-week1.png.
        groups = min(groups, _group_by_prefix(files, 0), key=len)
    indexed = {
        name: _index_by_page(groups[name]) for name in groups if not _FIGURE_NAME.search(name)
    }
    decks = {name: pages for name, pages in indexed.items() if _is_page_sequence(*pages)}
    has_several = sum(len(images) > 1 for images, _ in decks.values()) > 1
    for name in decks if has_several else sorted(decks, key=lambda name: len(decks[name][0]))[-1:]:
        yield ImageSeries(directory / name if has_several else directory, *decks[name])


def _group_by_prefix(files: list[Path], number_index: int) -> dict[str, list[tuple[int, Path]]]:
    """Group `files` by the text before their first (`number_index` 0) or last (-1) number."""
    groups = defaultdict(list)
    for file in files:
        stem = unicodedata.normalize("NFKC", file.stem)
        number = list(_NUMBER.finditer(stem))[number_index]
        groups[_NUMBER_PREFIX.sub("", stem[: number.start()], 1)].append((int(number[0]), file))
    return groups


def _index_by_page(group: list[tuple[int, Path]]) -> tuple[dict[int, Path], dict[int, Path]]:
    offset = int(any(number == 0 for number, _ in group))  # logs count pages from 1
    images: dict[int, Path] = {}
    texts: dict[int, Path] = {}
    # The shortest name takes precedence, so 3.png is read and 3-thumb.png is not.
    for number, file in sorted(group, key=lambda item: (item[0], len(item[1].stem))):
        (texts if file.suffix.lower() == ".txt" else images).setdefault(number + offset, file)
    return images, texts


def _is_page_sequence(images: dict[int, Path], texts: dict[int, Path]) -> bool:
    """Return whether the numbers are pages. Without transcripts they must start near 1.

    This excludes the serial numbers and dates in a camera's file names.
    """
    if images.keys() & texts.keys():
        return min(images) <= limits.MAX_PAGES
    return len(images) > 1 and max(images) <= 2 * len(images)


def parse_transcripts(texts: Mapping[int, str]) -> dict[int, list[Paragraph]]:
    """Return the paragraphs of each page's OCR text. The first line may become the title."""
    pages = {page: _parse_lines(text) for page, text in texts.items()}
    # A running header would otherwise become the title of every page.
    bodies = drop_repeated_lines(dict.fromkeys(pages, ""), {n: list(pages[n]) for n in pages})
    return {n: _join_wrapped_lines([pages[n].get(p, p.text) for p in bodies[n]]) for n in pages}


def _parse_lines(text: str) -> dict[Paragraph, str]:
    """Map each normalized line that has words to its text before normalization, with bullet."""
    lines = {}
    for raw_line in text.splitlines():
        line = correct_katakana(_STRAY_SPACE.sub("", _BORDER.sub("", raw_line)))
        paragraph = normalize_paragraph(create_plain_paragraph(line))
        if not is_ocr_noise(paragraph.text) and not PAGE_NUMBER.fullmatch(paragraph.text):
            lines[paragraph] = line
    return lines


def _join_wrapped_lines(lines: list[str]) -> list[Paragraph]:
    title = lines[:1] if lines and _is_title_candidate(lines[0]) else []
    max_width = max(map(_measure_width, lines), default=0)
    body: list[str] = []
    previous = ""
    for line in lines[len(title) :]:
        if _HYPHENATED.search(previous) and line[0].islower():
            body[-1] = body[-1][:-1] + line
        elif previous and _is_soft_wrap(previous, line, max_width):
            body[-1] += get_line_separator(previous, line) + line
        else:
            body.append(line)
        previous = line
    heading = [create_plain_paragraph(line, "title") for line in title]
    return [*heading, *map(create_plain_paragraph, body)]


def _is_title_candidate(line: str) -> bool:
    width = _measure_width(line)
    is_prose = "。" in line or (width > _MIN_PROSE_WIDTH and line.endswith((".", ",", "、")))
    return width <= _MAX_TITLE_WIDTH and not is_prose and not _BULLET.match(line)


def _is_soft_wrap(previous: str, line: str, max_width: int) -> bool:
    width = _measure_width(previous)
    if _LIST_MARKER.match(line) or SENTENCE_END.search(previous) or width < _MIN_PROSE_WIDTH:
        return False
    if UNFINISHED_END.search(previous):
        return True
    if is_unspaced(previous[-1]) or is_unspaced(line[0]):
        continues = "。" in line or "、" in previous or CONTINUATION_START.match(line)
        return width > 0.85 * max_width and bool(continues)
    return line[0].islower() and width > 0.7 * max_width


def _measure_width(line: str) -> int:
    return len(line) + sum(map(is_unspaced, line))
