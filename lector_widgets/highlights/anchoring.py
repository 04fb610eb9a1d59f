"""Anchoring: resolving each highlight to offsets in its section, or to a failure reason."""

import functools
import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd

from lector_widgets.highlights.quote_search import QuoteFinder, QuoteMatch, is_disjoint
from lector_widgets.highlights.sections import Section

# Whitespace may have changed between a landmark and a hint.
_BASE_TOLERANCE, _TOLERANCE_PER_CHARACTER = 2, 0.02

_QUOTE_NOT_FOUND = "the quote is not in the text"
_QUOTE_NOT_ON_PAGE = "the quote is not on that page"
_UNKNOWN_PAGE = "the text has no such page"
_AMBIGUOUS_QUOTE = "the quote fits several places"
_OFFSETS_OUT_OF_RANGE = "the offsets lie outside the text"
_EMPTY_SPAN = "the end is not after the start"
_MISSING_OFFSET = "the start or the end is missing"


def anchor_highlights(
    section: Section, rows: pd.DataFrame, on_progress: Callable[[], object]
) -> pd.DataFrame:
    """Return start, end, similarity and reason for each row. `on_progress` is called per quote."""
    offsets = rows[["start", "end"]].copy()
    for column in offsets:
        converted = _convert_utf16_offsets(section.text, offsets[column])
        offsets[column] = offsets[column].mask(rows["utf16"], converted)
    has_quote = rows["quote"].notna()
    quoted_rows = rows[has_quote].assign(start=offsets["start"][has_quote])
    by_quote = _anchor_by_quote(section, quoted_rows, on_progress)
    anchors = pd.concat([_anchor_by_offsets(section, offsets[~has_quote]), by_quote])
    return anchors.astype({"start": "Int64", "end": "Int64", "reason": "string"})


def _anchor_by_offsets(section: Section, offsets: pd.DataFrame) -> pd.DataFrame:
    start, end = offsets["start"], offsets["end"]
    reason = pd.Series(None, offsets.index, "string")
    reason[(end <= start).fillna(False)] = _EMPTY_SPAN
    reason[((start < 0) | (end > len(section.text))).fillna(False)] = _OFFSETS_OUT_OF_RANGE
    reason[start.isna() | end.isna()] = _MISSING_OFFSET
    return offsets.assign(similarity=float("nan"), reason=reason)


def _anchor_by_quote(
    section: Section, rows: pd.DataFrame, on_progress: Callable[[], object]
) -> pd.DataFrame:
    search = _SectionSearch(section)
    cells = rows.fillna({"prefix": "", "suffix": ""})[list(_Query._fields)].astype(object)
    queries = map(_Query._make, cells.where(cells.notna(), None).to_numpy().tolist())
    results = []
    for query in queries:
        results.append((*search.find_matches(query), query.start))
        on_progress()
    drift = _OffsetDrift(
        (hint, matches[0].start)
        for matches, _, hint in results
        if len(matches) == 1 and hint is not None and matches[0].similarity == 100
    )
    anchors: list[tuple[int | None, int | None, float | None, str | None]] = []
    for matches, reason, hint in results:
        match = matches[0] if len(matches) == 1 else None
        if len(matches) > 1 and hint is not None:
            match = drift.select_match(matches, hint)
        if match:
            anchors.append((match.start, match.end, match.similarity / 100, None))
        else:
            anchors.append((None, None, None, _AMBIGUOUS_QUOTE if matches else reason))
    dtypes = {"start": "Int64", "end": "Int64", "similarity": "float64", "reason": "string"}
    return pd.DataFrame(anchors, rows.index, list(dtypes)).astype(dtypes)


class _Query(NamedTuple):
    """A quote with its context. `start` is the source's offset, which is only a hint."""

    quote: str
    prefix: str
    suffix: str
    start: int | None
    page: int | None
    page_is_label: bool


class _SectionSearch:
    """Searches a whole section, or one of its pages."""

    def __init__(self, section: Section) -> None:
        self._text = section.text
        slides = section.deck.slides if section.deck else []
        starts = zip(slides, section.slide_starts.tolist(), strict=True)
        self._pages = {slide.page: (start, slide.text) for slide, start in starts}
        if section.deck and section.deck.is_prose:
            # Students saw neither these page numbers nor a title on each page of a section.
            self._text, self._pages = _blank_repeated_titles(section), {}
        self._get_finder = functools.cache(QuoteFinder)

    def find_matches(self, query: _Query) -> tuple[list[QuoteMatch], str]:
        """Return the best matches, and the failure reason to report if there are none."""
        quote, prefix, suffix, hint, page, page_is_label = query
        if page is not None and self._pages:
            shift, text = self._pages.get(page, (0, ""))
            matches = self._get_finder(text).find(quote, prefix, suffix)
            if matches or not page_is_label:
                shifted = [m._replace(start=m.start + shift, end=m.end + shift) for m in matches]
                return shifted, _QUOTE_NOT_ON_PAGE if page in self._pages else _UNKNOWN_PAGE
        matches = self._get_finder(self._text).find(quote, prefix, suffix)
        is_quote_only = not (prefix or suffix) and page is None
        if is_quote_only and hint is not None and hint >= 0 and self._text.startswith(quote, hint):
            # The search ignores matches within a word, but the source's offsets confirm this one.
            hinted_match = QuoteMatch(hint, hint + len(quote), 100)
            if is_disjoint(hinted_match, matches):
                matches = sorted([*matches, hinted_match])
        return matches, _QUOTE_NOT_FOUND


def _blank_repeated_titles(section: Section) -> str:
    """Return the text of `section`, with spaces for each title that repeats the previous one."""
    slides = section.deck.slides if section.deck else []
    pieces: list[str] = []
    offset = 0
    for (previous, slide), start in zip(pairwise(slides), section.slide_starts[1:], strict=True):
        if slide.title == previous.title:
            pieces += section.text[offset:start], " " * len(slide.title)
            offset = start + len(slide.title)
    return "".join(pieces) + section.text[offset:]


class _OffsetDrift:
    """The shift between hints, which are a source's offsets, and offsets in the current text.

    It is estimated from landmarks: the (hint, start) pairs of quotes with a unique exact match.
    """

    def __init__(self, landmarks: Iterable[tuple[int, int]]) -> None:
        self._landmarks = sorted(set(landmarks))

    def select_match(self, matches: Sequence[QuoteMatch], hint: int) -> QuoteMatch | None:
        """Return the only one of `matches` at the drift-corrected `hint`, or None."""
        index = bisect_left(self._landmarks, (hint,))
        # With no landmark, assume no drift.
        landmarks = self._landmarks[max(0, index - 1) : index + 1] or [(hint, hint)]
        for is_tolerant in (False, True):
            candidates: set[QuoteMatch] = set()
            for old_start, new_start in landmarks:
                growth = int(_TOLERANCE_PER_CHARACTER * abs(hint - old_start))
                tolerance = is_tolerant * (_BASE_TOLERANCE + growth)
                expected = hint + new_start - old_start
                first = bisect_left(matches, (expected - tolerance,))
                stop = bisect_left(matches, (expected + tolerance + 1,))
                candidates.update(matches[first:stop])
            if candidates:
                return candidates.pop() if len(candidates) == 1 else None
        return None


def _convert_utf16_offsets(text: str, units: "pd.Series[int]") -> "pd.Series[int]":
    """Convert UTF-16 offsets to code points. An emoji or a rare kanji has two UTF-16 units."""
    astral = np.array([match.start() for match in re.finditer("[^\0-\uffff]", text)], np.int64)
    astral_units = astral + np.arange(len(astral))
    return units - astral_units.searchsorted(units.fillna(0).to_numpy(np.int64))
