"""The `Ranker` protocol, the paper's hybrid ranker, and the baseline rankers."""

from collections.abc import Callable, Mapping
from typing import Protocol

import numpy as np
import pandas as pd

from lector_widgets.array_types import FloatArray, IndexArray
from lector_widgets.formatting import format_count
from lector_widgets.navigation.features import SparseSums, compute_similarities
from lector_widgets.navigation.inputs import TrainingData

ReasonFormatter = Callable[[int], str]  # returns the reason for the score at an index

SIMILAR_REASON = "has similar content"
MIN_REASON_SHARE = 0.15  # as a fraction of the score


class Ranker(Protocol):
    """A fitted model."""

    def score(
        self, material: str, starts: IndexArray, student_type: str | None
    ) -> tuple[FloatArray, ReasonFormatter]:
        """Return the scores of `list_pairs(starts)`, and a reason formatter for a single start."""


def format_students(count: float, student_type: str | None = None) -> str:
    """Return "14 students" or "1 student of type A"."""
    suffix = f" of type {student_type}" if student_type else ""
    return format_count(int(count), "student") + suffix


def format_jump_count(count: float, student_type: str | None = None) -> str:
    """Return the reason for a jump that `count` students made."""
    return f"{format_students(count, student_type)} went there from here"


def format_offset(offset: int) -> str:
    """Return a phrase such as "the next page" or "3 pages back"."""
    if abs(offset) == 1:
        return "the previous page" if offset < 0 else "the next page"
    return f"{format_count(abs(offset), 'page')} {'back' if offset < 0 else 'ahead'}"


def _select_major_terms(terms: Mapping[str, float]) -> list[str]:
    """Return the names of the positive `terms` that are a sufficient share of their sum."""
    minimum = MIN_REASON_SHARE * sum(terms.values())
    return [name for name, term in terms.items() if term > 0 and term >= minimum]


class PreviousRanker:
    """Scores earlier pages by the inverse of their distance."""

    def __init__(self, data: TrainingData) -> None:
        self._page_index = data.page_index

    def score(
        self, material: str, starts: IndexArray, student_type: str | None
    ) -> tuple[FloatArray, ReasonFormatter]:
        offset = self._page_index.get_offsets(self._page_index.list_pairs(starts))
        scores = 1 / np.where(offset < 0, -offset, np.nan)
        return scores, lambda index: format_offset(int(offset[index]))


class OffsetRanker:
    """Scores a page by the share of all jumps, in any deck, with the same offset."""

    def __init__(self, data: TrainingData) -> None:
        self._page_index = data.page_index
        self._frequencies = {
            name: SparseSums(self._page_index.get_offsets(jumps), jumps.counts / jumps.counts.sum())
            for name, jumps in data.group_by_type().items()
        }

    def score(
        self, material: str, starts: IndexArray, student_type: str | None
    ) -> tuple[FloatArray, ReasonFormatter]:
        offset = self._page_index.get_offsets(self._page_index.list_pairs(starts))
        share = self._frequencies[student_type][offset]
        return share, lambda i: f"{format_offset(int(offset[i]))}, like {share[i]:.0%} of jumps"


class HybridRanker:
    """The paper's R = weight × R₁ + (1 - weight) × R₂, or R₂ alone in a deck with no slides."""

    def __init__(self, data: TrainingData) -> None:
        self._page_index = page_index = data.page_index
        self._similarity = compute_similarities(data.topics, page_index, "paper")
        self._jump_counts, self._student_counts = {}, {}
        for name, jumps in data.group_by_type().items():
            keys = page_index.encode_pair(jumps.start, jumps.end)
            self._jump_counts[name] = SparseSums(keys, jumps.counts)
            self._student_counts[name] = SparseSums(keys, np.ones(len(keys)))
        self.weight = self._fit_weight(data)

    def score(
        self, material: str, starts: IndexArray, student_type: str | None
    ) -> tuple[FloatArray, ReasonFormatter]:
        from lector_widgets.navigation.paper import jump_relevance

        page_index = self._page_index
        pairs = page_index.list_pairs(starts)
        keys = page_index.encode_pair(pairs.start, pairs.end)
        counts = self._jump_counts[student_type][keys].reshape(len(starts), -1)
        jump_term, content_term = jump_relevance(counts), np.zeros(counts.shape)
        if material in self._similarity:
            # A page with no outgoing jumps is ranked by content alone, even if the weight is 0.
            weight = np.where(counts.any(axis=1, keepdims=True), self.weight, self.weight or 1)
            positions = starts - page_index.deck_start[starts]
            content_term = weight * self._similarity[material][positions]
            jump_term = (1 - weight) * jump_term

        def format_reason(index: int) -> str:
            count = self._student_counts[student_type].get_scalar(keys[index])
            jump_reason = format_jump_count(count, student_type)
            terms = {SIMILAR_REASON: content_term[0, index], jump_reason: jump_term[0, index]}
            return "; ".join(_select_major_terms(terms)) or "nothing points to that page"

        return (content_term + jump_term).ravel(), format_reason

    def _fit_weight(self, data: TrainingData) -> float:
        from lector_widgets.navigation.paper import mixing_weight

        page_index, distinct = data.page_index, data.jumps
        jumps = distinct.select(np.arange(len(distinct.counts)).repeat(distinct.counts))
        deck_start = page_index.deck_start[jumps.start]
        start, end = jumps.start - deck_start, jumps.end - deck_start
        table = pd.DataFrame({"student": jumps.student, "start": start, "end": end})
        decks = [
            (similarity, deck_jumps)
            for material, similarity in self._similarity.items()
            if len(deck_jumps := table[deck_start == page_index.decks[material][0]])
        ]
        if not decks:
            return float(bool(self._similarity))
        return mixing_weight(decks, data.random_state)
