"""Conversion of BookRoll's markers, which are rectangles or quotes, to highlights of a deck."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Unpack

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray

from lector_widgets.array_types import BoolArray, IndexArray
from lector_widgets.highlights.sections import Section, find_runs
from lector_widgets.reading import classify_table
from lector_widgets.reading.cell_parsing import to_pandas
from lector_widgets.reading.markers import EDGE_COLUMNS, MarkerLogOptions, read_active_markers
from lector_widgets.reading.schemas import EVENT_COLUMNS
from lector_widgets.slides import Slide, Slides
from lector_widgets.slides.discovery import find_deck_by_name, resolve_mapped_deck
from lector_widgets.tables import Source
from lector_widgets.tables.header import is_header
from lector_widgets.topics.text.tokenization import find_word_spans

_Rectangles = NDArray[np.float64]
"""A row per rectangle: left, top, right and bottom, as fractions of the page size."""

_MIN_THICKNESS = 0.002  # of the page size, so that a stroke of zero height overlaps its letters
_MAX_UNDERLINE_GAP = 0.015  # of the page height, between an underline and its words
_MAX_BATCH_CELLS = 2**20  # rectangles × characters
_ASPECT_TOLERANCE = 0.05  # relative difference between the aspect ratios of canvas and slide
_ANCHOR_SCHEMA = {"row": pl.UInt32, "start": pl.Int64, "end": pl.Int64, "reason": pl.String}
_Anchor = tuple[int, int | None, int | None, str | None]


def is_marker_log(source: object, encoding: str | None = None) -> bool:
    """Return whether a file or DataFrame has the header of a reading log."""
    if isinstance(source, pd.DataFrame):
        return is_header([str(name) for name in source.columns], EVENT_COLUMNS)
    return isinstance(source, str | Path) and classify_table(source, encoding=encoding) == "events"


def read_markers(
    sources: Sequence[Source],
    slides: Slides,
    materials: Mapping[str, str] | None = None,
    *,
    encoding: str | None = None,
    **log_options: Unpack[MarkerLogOptions],
) -> pd.DataFrame:
    """Return the markers that were not deleted, with student, section, page and colour.

    Each row also has one of: `start` and `end` in the deck's section, with a row per run of words
    that a rectangle covers; a `quote` to search for on that page; or the `reason` why it cannot be
    anchored.

    `materials` maps a logged id or name to a deck. `encoding` and `log_options` are those of
    `read_logs`.
    """
    markers = read_active_markers(sources, encoding=encoding, **log_options).with_row_index("row")
    decks = _map_decks(markers, slides, materials or {})
    deck_names = pl.col("material").replace_strict(decks, default=None, return_dtype=pl.String)
    markers = markers.with_columns(deck=deck_names)
    pages = {
        (name, slide.page): (slide, start)
        for name, deck in slides.decks.items()
        for slide, start in zip(deck.slides, Section.of_deck(deck).slide_starts, strict=True)
    }
    anchors: list[_Anchor] = []
    for (name, page, problem), rows in markers.group_by("deck", "page", "problem"):
        if not problem and (name, page) in pages:
            anchors += _anchor_markers(rows, *pages[name, page])
        else:
            reason = problem or _describe_missing_slide(name, page)
            anchors += [(row, None, None, reason) for row in rows["row"]]
    anchored = markers.join(pl.DataFrame(anchors, _ANCHOR_SCHEMA, orient="row"), on="row")
    table = anchored.sort("row", "start").select(
        "student",
        pl.coalesce("deck", "material", pl.lit("")).alias("section"),
        *("start", "end", pl.when(pl.col("start").is_null()).then("quote")),
        *("page", "colour", "reason"),
    )
    return to_pandas(table).astype(dict.fromkeys(("start", "end", "page"), "Int64"))


def _map_decks(
    markers: pl.DataFrame, slides: Slides, materials: Mapping[str, str]
) -> dict[str, str]:
    """Match each material to a deck by `materials`, else by its id, else by its logged name."""
    decks, copies = slides.decks, slides.copies
    mapped_decks = {
        str(key): resolve_mapped_deck(key, name, decks, copies) for key, name in materials.items()
    }
    logged = markers.drop_nulls("material").group_by("material")
    return {
        material: deck
        for material, name in logged.agg(pl.col("name").drop_nulls().first()).iter_rows()
        if (
            deck := mapped_decks.get(material, mapped_decks.get(name))
            or find_deck_by_name(material, decks, copies)
            or find_deck_by_name(name or "", decks, copies)
        )
    }


def _describe_missing_slide(deck: str | None, page: int | None) -> str:
    if deck is None:
        return "no deck has this name; set materials to match it to one"
    return "its page is blank in the log" if page is None else "its deck has no such page"


def _anchor_markers(markers: pl.DataFrame, slide: Slide, slide_start: int) -> Iterator[_Anchor]:
    """Anchor one slide's markers. A quote takes precedence over a conflicting rectangle."""
    covered = _find_covered_spans(slide, markers.select(EDGE_COLUMNS).to_numpy())
    text, has_boxes = slide.text, slide.text.isspace() or not np.isnan(slide.boxes).all()
    for marker, spans in zip(markers.iter_rows(named=True), covered, strict=True):
        quote, reason = marker["quote"], _diagnose_position(marker, slide, has_boxes)
        if not reason and not spans:
            reason = "its rectangle covers no text"
        if quote and (reason or not _is_consistent(quote, "".join(text[a:b] for a, b in spans))):
            yield marker["row"], None, None, None
        elif reason:
            yield marker["row"], None, None, reason
        else:
            yield from ((marker["row"], slide_start + a, slide_start + b, None) for a, b in spans)


def _diagnose_position(marker: Mapping[str, Any], slide: Slide, has_boxes: bool) -> str | None:
    if marker["position"] is None:
        return "it has no position and no text"
    if marker["aspect"] is None:
        return "its position is not x,y,w,h,canvas_w,canvas_h"
    if not has_boxes:
        return "it is not known where this slide's words lie; read the deck from its PDF"
    if abs(marker["aspect"] / slide.aspect - 1) > _ASPECT_TOLERANCE:
        return "it was drawn on a page of another shape"
    return None


def _is_consistent(quote: str, covered: str) -> bool:
    """Return whether one text contains the other, comparing only letters and digits."""
    quote_key, covered_key = (
        "".join(filter(str.isalnum, unicodedata.normalize("NFKC", text).casefold()))
        for text in (quote, covered)
    )
    return quote_key in covered_key or covered_key in quote_key


def _find_covered_spans(slide: Slide, rectangles: _Rectangles) -> list[list[tuple[int, int]]]:
    """Return, for each rectangle, the spans in `slide.text` of the runs of words that it covers.

    A word is covered if at least half of its characters are. A rectangle that covers no word is
    retried as an underline.
    """
    words = find_word_spans(slide.text)
    spans: list[list[tuple[int, int]]] = [[] for _ in rectangles]
    batch_size = max(1, _MAX_BATCH_CELLS // len(slide.text))
    for offset in range(0, len(rectangles), batch_size):
        batch = rectangles[offset : offset + batch_size]
        covered = _find_covered_words(slide, words, batch)
        is_empty = ~covered.any(axis=1)
        raised = batch[is_empty] - [0, _MAX_UNDERLINE_GAP, 0, 0]
        covered[is_empty] = _find_covered_words(slide, words, raised)
        rows, firsts, stops = find_runs(covered)
        runs = np.stack([rows + offset, words[firsts, 0], words[stops - 1, 1]], axis=1)
        for row, start, end in runs.tolist():
            spans[row].append((start, end))
    return spans


def _find_covered_words(slide: Slide, words: IndexArray, rectangles: _Rectangles) -> BoolArray:
    """Return a mask of rectangles × words."""
    overlaps = _find_overlaps(slide.boxes[:, 0::2], rectangles[:, 0::2])
    overlaps &= _find_overlaps(slide.boxes[:, 1::2], rectangles[:, 1::2])
    cumulative = np.pad(overlaps.cumsum(axis=1, dtype=np.int32), ((0, 0), (1, 0)))
    counts = cumulative[:, words[:, 1]] - cumulative[:, words[:, 0]]
    return np.asarray(2 * counts >= words[:, 1] - words[:, 0])


def _find_overlaps(characters: NDArray[np.float32], rectangles: _Rectangles) -> BoolArray:
    """Return rectangles × characters: whether they overlap by half the shorter, along one axis."""
    low, high = rectangles[:, :1], np.maximum(rectangles[:, 1:], rectangles[:, :1] + _MIN_THICKNESS)
    intersection = np.minimum(high, characters[:, 1]) - np.maximum(low, characters[:, 0])
    shorter = np.minimum(high - low, characters[:, 1] - characters[:, 0])
    return np.asarray(2 * intersection >= shorter)
