"""Baseline predictors of engagement: trivial rules, and the paper's similarities (section 3.3)."""

from typing import Any, Self

import numpy as np
import pandas as pd
from numba import njit
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator

from lector_widgets.array_types import FloatArray, IndexArray
from lector_widgets.errors import InputError
from lector_widgets.learners.events import EventOrder, Events, compute_event_order, get_labels
from lector_widgets.learners.metrics import PAPER_MEASURES, compute_weighted_measures
from lector_widgets.learners.population import Population
from lector_widgets.learners.read import as_events
from lector_widgets.validation import validate_choice

TRIVIAL_BASELINES = ("last-label", "running-majority", "always-engaged")
TOPIC_BASELINES = ("cosine", "jaccard-topics", "tf-binary", "tf-cosine", "tf-idf")
BASELINES = (*TOPIC_BASELINES, "jaccard-students", "population", *TRIVIAL_BASELINES)
_THRESHOLD_COUNT = 20


class Baseline(BaseEstimator):  # type: ignore[misc]
    """A baseline predictor of engagement.

    Args:
        name: A trivial rule, `"last-label"`, `"running-majority"` or `"always-engaged"`;
            `"population"`; or a similarity, `"cosine"`, `"jaccard-topics"`, `"jaccard-students"`,
            `"tf-binary"`, `"tf-cosine"` or `"tf-idf"`.
        measure: What a similarity's threshold maximises, `"accuracy"`, `"precision"`, `"recall"` or
            `"F1"`.

    Attributes:
        cut_: A similarity's fitted threshold. Scores are rescaled so that it maps to 0.5.

    Example:
        >>> lw.Baseline("tf-binary").fit(train).replay(test)
    """

    def __init__(self, name: str = "last-label", *, measure: str = "F1") -> None:
        validate_choice("name", name, BASELINES)
        validate_choice("measure", measure, PAPER_MEASURES)
        self.name = name
        self.measure = measure

    def fit(self, events: Any) -> Self:
        """Fit the baseline to training students. The trivial rules need no fitting.

        Args:
            events: `Events`, or a file or DataFrame for `read_engagement`.

        Returns:
            This baseline.
        """
        events = as_events(events)
        if self.name == "population":
            self.population_ = Population().fit(events)
        elif self.name not in TRIVIAL_BASELINES:
            if self.name in ("jaccard-students", "tf-idf"):
                self.audiences_ = PageAudiences(events)
            self.cut_ = self._fit_threshold(events)
        return self

    def replay(self, events: Any) -> FloatArray:
        """Score each event before its label is seen.

        Args:
            events: `Events`, or a file or DataFrame for `read_engagement`.

        Returns:
            An array of scores in input order. At least 0.5 predicts engagement.

        Raises:
            InputError: If the baseline needs fitting and is not fitted.
        """
        events = as_events(events)
        if self.name in TRIVIAL_BASELINES:
            return self._apply_rule(events)
        if not hasattr(self, "population_" if self.name == "population" else "cut_"):
            raise InputError(f"The baseline {self.name!r} is not fitted. Call fit first.")
        if self.name == "population":
            return np.asarray(self.population_.predict(events), float)
        margin = self._compute_similarity(events, compute_event_order(events)) - self.cut_
        return 0.5 + margin / (2 * max(self.cut_, 1 - self.cut_))

    def _apply_rule(self, events: Events) -> FloatArray:
        if self.name == "always-engaged":
            return np.ones(len(events))
        order, engaged = compute_event_order(events), get_labels(events)
        if self.name == "last-label":
            return np.where(order.previous >= 0, engaged[order.previous], 0.5)
        sorted_labels = engaged[order.rows]
        totals = np.cumsum(sorted_labels) - sorted_labels.astype(int)
        engaged_counts = np.empty(len(events))
        first_rows = np.arange(len(events)) - order.position[order.rows]
        engaged_counts[order.rows] = totals - totals[first_rows]
        return (engaged_counts + 1) / (order.position + 2)  # Laplace's rule of succession

    def _compute_similarity(self, events: Events, order: EventOrder) -> FloatArray:
        if self.name == "jaccard-students":
            return self.audiences_.compute_overlap(events, order)
        is_binary = self.name in ("jaccard-topics", "tf-binary")
        weights = np.where(events.topics >= 0, 1.0 if is_binary else events.coverage, 0.0)
        if self.name == "tf-idf":
            weights *= np.append(self.audiences_.compute_idf(events.names), 0)[events.topics]
        if self.name.startswith("tf"):
            similarity = compute_profile_similarity(events, order, weights)
        else:
            similarity = compute_previous_similarity(events, order, weights, jaccard=is_binary)
        return similarity.clip(0, 1).round(12)  # so that equal similarities tie

    def _fit_threshold(self, events: Events) -> float:
        order = compute_event_order(events)
        has_history = order.position > 0
        similarity = self._compute_similarity(events, order)[has_history]
        # A threshold of 0 would be equivalent to the always-engaged baseline.
        if not (positive := similarity[similarity > 0]).size:
            return 0.5
        student, engaged = order.student[has_history], get_labels(events)[has_history]
        quantiles = np.linspace(0, 1, _THRESHOLD_COUNT)
        thresholds = np.unique(np.quantile(positive, quantiles, method="lower"))
        scores = [
            compute_weighted_measures(student, engaged, similarity >= threshold)[self.measure]
            for threshold in thresholds
        ]
        return float(thresholds[np.argmax(scores)])


def compute_previous_similarity(
    events: Events, order: EventOrder, weights: FloatArray, jaccard: bool
) -> FloatArray:
    """Return the cosine, or the Jaccard index, of each event's topics and the previous event's."""
    dot = _compute_previous_dot(events.topics, weights, order.previous)
    squares = (weights**2).sum(axis=1)
    previous = squares[order.previous]
    denominator = squares + previous - dot if jaccard else np.sqrt(squares * previous)
    zeros = np.zeros(len(dot))
    return np.asarray(np.divide(dot, denominator, out=zeros, where=denominator > 0))


def compute_profile_similarity(
    events: Events, order: EventOrder, weights: FloatArray
) -> FloatArray:
    """Return the cosine of each event's topics and the sum of the student's earlier events."""
    topic_count = len(events.names)
    return _compute_profile_cosine(events.topics, weights, order.rows, order.position, topic_count)


class PageAudiences:
    """The training students who visited each page, and each topic's page frequency."""

    def __init__(self, events: Events) -> None:
        page, self.pages = _index_pages(events)
        student = compute_event_order(events).student
        visits = sparse.csr_array((np.ones(len(page), bool), (page, student)))
        visits.sum_duplicates()
        self.indptr, self.students = visits.indptr, visits.indices
        topics = events.topics[np.unique(page, return_index=True)[1]]
        page_counts = np.bincount(topics[topics >= 0], minlength=len(events.names))
        self.page_counts = pd.Series(page_counts, events.names).groupby(level=0).sum()

    def compute_idf(self, names: list[str]) -> FloatArray:
        """Return each topic's inverse document frequency, smoothed for unseen topics."""
        page_counts = self.page_counts.reindex(names, fill_value=0).to_numpy(float)
        return np.asarray(np.log((1 + len(self.pages)) / (1 + page_counts)))

    def compute_overlap(self, events: Events, order: EventOrder) -> FloatArray:
        """Return the Jaccard index of the audiences of each event's page and the previous one."""
        page, pages = _index_pages(events)
        page = self.pages.get_indexer(pages)[page]
        is_known = (order.previous >= 0) & (page >= 0) & (page[order.previous] >= 0)
        pair, pairs = pd.factorize((page * len(self.pages) + page[order.previous])[is_known])
        overlap = np.zeros(len(page))
        jaccard = _compute_jaccard(*np.divmod(pairs, len(self.pages)), self.indptr, self.students)
        overlap[is_known] = jaccard[pair]
        return overlap


def _index_pages(events: Events) -> tuple[NDArray[np.intp], pd.MultiIndex]:
    """Return each event's page index, and the distinct (material, page) pairs."""
    grouped = events.table.groupby(["material", "page"], observed=True, dropna=False)
    return np.array(grouped.ngroup(), np.intp), pd.MultiIndex.from_tuples(grouped.size().index)


@njit(cache=True)
def _compute_previous_dot(
    topics: NDArray[np.int32], weights: FloatArray, previous: NDArray[np.intp]
) -> FloatArray:
    """Return the dot product of each event's topic weights and the previous event's."""
    dot = np.zeros(len(topics))
    for row, previous_row in enumerate(previous):
        for slot in range(topics.shape[1] if previous_row >= 0 else 0):
            for previous_slot in range(topics.shape[1]):
                if topics[row, slot] == topics[previous_row, previous_slot]:
                    dot[row] += weights[row, slot] * weights[previous_row, previous_slot]
    return dot


@njit(cache=True)
def _compute_profile_cosine(
    topics: NDArray[np.int32], weights: FloatArray, rows: NDArray[np.intp],
    position: NDArray[np.intp], topic_count: int,
) -> FloatArray:  # fmt: skip
    cosine, profile, owner = np.zeros(len(topics)), np.zeros(topic_count), np.full(topic_count, -1)
    student, profile_squares = -1, 0.0
    for row in rows:
        if position[row] == 0:
            student, profile_squares = student + 1, 0.0
        dot = squares = 0.0
        for slot, topic in enumerate(topics[row]):
            if topic >= 0:
                if owner[topic] != student:  # reset lazily, not once per student
                    owner[topic], profile[topic] = student, 0.0
                dot += profile[topic] * weights[row, slot]
                squares += weights[row, slot] ** 2
                profile[topic] += weights[row, slot]
        if squares * profile_squares > 0:
            cosine[row] = dot / np.sqrt(squares * profile_squares)
        profile_squares += 2 * dot + squares
    return cosine


@njit(cache=True)
def _compute_jaccard(
    left_pages: IndexArray, right_pages: IndexArray, indptr: IndexArray, students: IndexArray
) -> FloatArray:
    """Return the Jaccard index of each pair of rows of a CSR matrix with sorted indices."""
    jaccard = np.empty(len(left_pages))
    for pair in range(len(left_pages)):
        left, left_end = indptr[left_pages[pair]], indptr[left_pages[pair] + 1]
        right, right_end = indptr[right_pages[pair]], indptr[right_pages[pair] + 1]
        total, intersection = left_end - left + right_end - right, 0
        while left < left_end and right < right_end:
            left_student, right_student = students[left], students[right]
            intersection += left_student == right_student
            left += left_student <= right_student
            right += right_student <= left_student
        jaccard[pair] = intersection / (total - intersection)
    return jaccard
