"""Exact and fuzzy search for a quote, with its prefix and suffix, in one text."""

import functools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz, process

from lector_widgets.array_types import IndexArray
from lector_widgets.slides.text_normalization import normalize_cluster

_ASCII_PUNCTUATION = str.maketrans("‘’‚“”„–—−〜", "'''\"\"\"---~")
_NGRAM_LENGTH = 4
_MAX_VOTES = 600  # a query's n-grams vote for offsets, rarest first, until this count is exceeded
_MAX_CANDIDATES = 24

# Similarities range from 0 to 100. Unrelated English sentences reach about 45.
_MIN_SIMILARITY = 85  # of a fuzzy match with no context
_MIN_SIMILARITY_IN_CONTEXT = 75  # of a fuzzy match whose context matches
_MIN_CONTEXT_SIMILARITY = 80  # on at least one side
_MIN_MARGIN = 8  # of the best match's score over the next
_MIN_DISTINCTIVE_BYTES = 24  # in UTF-8: about five English words or eight Japanese characters
_MAX_FUZZY_LENGTH = 5_000  # in characters; a longer quote must match exactly
_CONTEXT_LENGTH = 32
_COMBINING_MARK = re.compile("[\u0300-\u036f\u3099\u309a]")
_SPACED_WORD = re.compile("[0-9A-Za-z\xc0-\u052f]{2,}")


class QuoteMatch(NamedTuple):
    """A span of the text, with its similarity to the quote from 0 to 100."""

    start: int
    end: int
    similarity: float


class QuoteFinder:
    """Searches one text. `find` returns offsets in it; private methods use the folded text."""

    def __init__(self, text: str) -> None:
        self._text, self._folded = text, _fold_text(text)
        self._index = _NgramIndex(self._folded)
        source_offsets = _map_folded_offsets(text)
        self._source_offsets = source_offsets.tolist()
        is_within_word = np.zeros(len(text), bool)
        for word in _SPACED_WORD.finditer(text):
            is_within_word[word.start() + 1 : word.end()] = True
        # A boundary never splits a character from its combining marks, and preferably no word.
        is_mark = np.zeros(len(self._folded), bool)
        is_mark[[mark.start() for mark in _COMBINING_MARK.finditer(self._folded)]] = True
        splits_character = (np.diff(source_offsets, prepend=-1) == 0) | is_mark
        self._splits_character = [*splits_character.tolist(), False]
        self._splits_word = [*(is_within_word[source_offsets] | splits_character).tolist(), False]
        self.find = functools.cache(self._find_matches)

    def _find_matches(self, quote: str, prefix: str, suffix: str) -> list[QuoteMatch]:
        """Return the matches that are tied for best: none, one or several."""
        query = _fold_text(quote)
        prefix, suffix = _fold_text(prefix)[-_CONTEXT_LENGTH:], _fold_text(suffix)[:_CONTEXT_LENGTH]
        if not query:
            return []
        if prefix or suffix:
            matches = self._find_in_context(query, prefix, suffix)
        else:
            matches = self._prefer_whole_words(self._find_exact(query), quote.strip())
            matches = matches or self._find_without_context(query)
        return [self._to_source_offsets(match) for match in matches]

    def _find_in_context(self, query: str, prefix: str, suffix: str) -> list[QuoteMatch]:
        if offsets := self._index.find_exact(prefix + query + suffix):
            starts = (start + len(prefix) for start in offsets)
            return [QuoteMatch(start, start + len(query), 100) for start in starts]
        exact = self._find_exact(query)
        scores = self._score_contexts(exact, prefix, suffix)
        if max(scores.values(), default=0) < 100 + _MIN_SIMILARITY:
            # The original passage may have been edited while the quote also occurs elsewhere.
            fuzzy = self._find_fuzzy(query, prefix, suffix, _MIN_SIMILARITY_IN_CONTEXT)
            alternatives = [match for match in fuzzy if is_disjoint(match, scores)]
            scores |= self._score_contexts(alternatives, prefix, suffix)
        # If no context matches, only a quote too long to recur by chance counts as moved.
        return _select_best_matches(scores) or (exact if _is_distinctive(query[::2]) else [])

    def _find_without_context(self, query: str) -> list[QuoteMatch]:
        if not _is_distinctive(query):
            return []
        # Candidates just below the threshold still make the best match ambiguous.
        matches = self._find_fuzzy(query, "", "", _MIN_SIMILARITY - _MIN_MARGIN)
        scores = {match: match.similarity for match in matches}
        has_match = max(scores.values(), default=0) >= _MIN_SIMILARITY
        return _select_best_matches(scores) if has_match else []

    def _find_exact(self, query: str) -> list[QuoteMatch]:
        size, splits = len(query), self._splits_character
        starts = (i for i in self._index.find_exact(query) if not (splits[i] or splits[i + size]))
        return [QuoteMatch(start, start + size, 100) for start in starts]

    def _prefer_whole_words(self, matches: list[QuoteMatch], quote: str) -> list[QuoteMatch]:
        """Filter `matches` so that "art" matches neither the end of "start" nor "a rt"."""
        splits = self._splits_word
        word_matches = [m for m in matches if not (splits[m.start] or splits[m.end])]
        return word_matches or (matches if _is_distinctive(quote) or " " in quote else [])

    def _score_contexts(
        self, matches: list[QuoteMatch], prefix: str, suffix: str
    ) -> dict[QuoteMatch, float]:
        """Score the matches whose context matches, as context plus quote similarity (0 to 200)."""
        scores = {}
        for match in matches:
            left = self._folded[max(0, match.start - len(prefix)) : match.start]
            right = self._folded[match.end : match.end + len(suffix)]
            sides = [fuzz.ratio(*pair) for pair in ((prefix, left), (suffix, right)) if pair[0]]
            if max(sides) >= _MIN_CONTEXT_SIMILARITY:
                scores[match] = sum(sides) / len(sides) + match.similarity
        return scores

    def _find_fuzzy(self, query: str, prefix: str, suffix: str, cutoff: float) -> list[QuoteMatch]:
        size, radius = len(query), min(60, 4 + len(query) // 3)
        if size > _MAX_FUZZY_LENGTH:
            return []
        matches = []
        for candidate in self._index.find_approximate(prefix + query + suffix, min(radius, 16)):
            start = min(max(0, candidate + len(prefix)), len(self._folded))
            end = min(start + size, len(self._folded))
            if fuzz.ratio(query, self._folded[start:end]) >= cutoff - 20:
                matches.append(self._refine_boundaries(query, start, end, radius))
        disjoint: list[QuoteMatch] = []
        for match in sorted(matches, key=lambda match: -match.similarity):
            if match.similarity >= cutoff and is_disjoint(match, disjoint):
                disjoint.append(match)
        return disjoint

    def _refine_boundaries(self, query: str, start: int, end: int, radius: int) -> QuoteMatch:
        """Move `end`, then `start`, to the word boundary that maximizes the similarity."""
        ends = {i: self._folded[start:i] for i in self._list_word_boundaries(end, radius)}
        end, _ = _find_most_similar(query, ends)
        starts = {i: self._folded[i:end] for i in self._list_word_boundaries(start, radius)}
        start, similarity = _find_most_similar(query, starts)
        return QuoteMatch(start, end, similarity)

    def _list_word_boundaries(self, center: int, radius: int) -> list[int]:
        window = range(max(0, center - radius), min(len(self._folded), center + radius) + 1)
        return [offset for offset in window if not self._splits_word[offset]] or [center]

    def _to_source_offsets(self, match: QuoteMatch) -> QuoteMatch:
        end = self._source_offsets[match.end - 1] + 1
        if self._text[end : end + 1] == "\ufe0f":  # the emoji variation selector
            end += 1
        return QuoteMatch(self._source_offsets[match.start], end, match.similarity)


def _find_most_similar(query: str, texts: dict[int, str]) -> tuple[int, float]:
    [(_, similarity, key)] = process.extract(query, texts, scorer=fuzz.ratio, limit=1)
    return key, similarity


def is_disjoint(match: QuoteMatch, matches: Iterable[QuoteMatch]) -> bool:
    """Return whether `match` overlaps none of `matches`."""
    return all(match.end <= other.start or other.end <= match.start for other in matches)


def _is_distinctive(query: str) -> bool:
    return len(query.encode(errors="ignore")) >= _MIN_DISTINCTIVE_BYTES


def _select_best_matches(scores: dict[QuoteMatch, float]) -> list[QuoteMatch]:
    best_score = max(scores.values(), default=0)
    return sorted(match for match, score in scores.items() if score > best_score - _MIN_MARGIN)


class _FoldingTable(dict[int, str]):
    """A lazy translation table. It uses NFKD, as composition depends on adjacent characters."""

    def __missing__(self, code: int) -> str:
        decomposed = unicodedata.normalize("NFKD", normalize_cluster(chr(code)).casefold())
        characters = decomposed.translate(_ASCII_PUNCTUATION).split()
        is_variation_selector = 0xFE00 <= code <= 0xFE0F or 0xE0100 <= code <= 0xE01EF
        self[code] = "" if is_variation_selector else "".join(characters)
        return self[code]


_FOLDING_TABLE = _FoldingTable()


def _fold_text(text: str) -> str:
    """Remove whitespace, and differences in case, character width and quotation marks."""
    return text.translate(_FOLDING_TABLE)


def _map_folded_offsets(text: str) -> IndexArray:
    """Return the offset in `text` of each character of `_fold_text(text)`."""
    lengths = np.fromiter((len(_FOLDING_TABLE[ord(char)]) for char in text), np.int64, len(text))
    return np.repeat(np.arange(len(text)), lengths)


class _NgramIndex:
    """An inverted index of character n-grams, which avoids a scan of the text for each query."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._postings: defaultdict[str, list[int]] = defaultdict(list)
        for offset in range(len(text) - _NGRAM_LENGTH + 1):
            self._postings[text[offset : offset + _NGRAM_LENGTH]].append(offset)

    def find_exact(self, query: str) -> list[int]:
        """Return the offset of every occurrence of `query`."""
        if len(query) < _NGRAM_LENGTH:
            return list(self._scan_text(query))
        last = len(query) - _NGRAM_LENGTH
        ngrams = self._get_postings(query, range(0, last + 1, max(1, last // 8)))
        shift, postings = min(ngrams, key=lambda ngram: len(ngram[1]))
        starts = (offset - shift for offset in postings if offset >= shift)
        return [start for start in starts if self._text.startswith(query, start)]

    def find_approximate(self, query: str, max_gap: int) -> list[int]:
        """Return approximate offsets of the regions that share the most n-grams with `query`."""
        shifts = range(0, len(query) - _NGRAM_LENGTH + 1, 1 + len(query) // 100)
        ngrams = self._get_postings(query, shifts)
        votes: list[int] = []
        for shift, postings in sorted(ngrams, key=lambda ngram: len(ngram[1])):
            votes += [position - shift for position in postings]
            if len(votes) > _MAX_VOTES:
                break
        if not votes:
            return []
        starts = np.sort(votes)
        bounds = np.flatnonzero(np.diff(starts, prepend=-np.inf, append=np.inf) > max_gap)
        sizes = np.diff(bounds)
        best = np.argsort(-sizes, kind="stable")[:_MAX_CANDIDATES]
        best = best[sizes[best] * 5 >= sizes[best[0]]]
        medians: list[int] = starts[bounds[best] + sizes[best] // 2].tolist()
        return medians

    def _get_postings(self, query: str, shifts: range) -> list[tuple[int, list[int]]]:
        return [(i, self._postings.get(query[i : i + _NGRAM_LENGTH], [])) for i in shifts]

    def _scan_text(self, query: str) -> Iterator[int]:
        offset = -1
        while (offset := self._text.find(query, offset + 1)) >= 0:
            yield offset
