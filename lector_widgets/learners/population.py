"""The population predictor: a page's engagement rate among other students."""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd
from numba import njit
from numpy.typing import NDArray

from lector_widgets.array_types import FloatArray, IndexArray
from lector_widgets.errors import InputError
from lector_widgets.learners.events import Events
from lector_widgets.learners.read import as_events
from lector_widgets.tables import Source

_Int32Array = NDArray[np.int32]

# Prior strengths, in events, for shrinking a rate toward the next broader one.
_GROUP_PRIOR_STRENGTH = 20.0
_PAGE_PRIOR_STRENGTH = 10.0
_OVERALL, _MATERIAL, _PAGE, _TOPICS = range(4)  # the columns of `_compute_cells`
_COLUMNS: dict[str, int | slice] = {
    "material": _MATERIAL,
    "page": _PAGE,
    "topics": slice(_TOPICS, None),
}


class _EventCodes(NamedTuple):
    """The codes of each event's student, material, page and topics, with -1 if unknown."""

    student: IndexArray
    material: IndexArray
    page: IndexArray
    topics: _Int32Array


class Population:
    """The context-agnostic predictor: a page's rate, shrunk toward its material's and topics'.

    Example:
        >>> Population().fit(training).predict(test)
    """

    def __init__(self) -> None:
        self._events: Events | None = None

    def fit(self, events: Events | Source) -> Self:
        """Count these events, replacing any earlier fit."""
        self._events = training = as_events(events)
        self._encoder = _EventEncoder(training)
        self._counter = _EngagementCounter(self._encoder.encode(training), _copy_labels(training))
        return self

    def predict(self, events: Events | Source) -> FloatArray:
        """Return P(engaged) for each event, from the training events of every other student."""
        if self._events is None:
            raise InputError("This Population is not fitted. Call fit first.")
        return self._counter.predict_excluding_student(self._encoder.encode(as_events(events)))

    def __repr__(self) -> str:
        return f"<Population from {self._events!r}>" if self._events else "<Population: no events>"


def from_others(events: Events | Source) -> FloatArray:
    """Return P(engaged) for each event, from other students' strictly earlier events."""
    events = as_events(events)
    codes = _EventEncoder(events).encode(events)
    return _compute_earlier_rates(codes, _copy_labels(events), events.table["time"].to_numpy(float))


def _copy_labels(events: Events) -> NDArray[np.bool_]:
    return events.table["engaged"].to_numpy(bool, copy=True)


class _EventEncoder:
    """Integer codes for the students, materials, pages and topics of the training events."""

    def __init__(self, training: Events) -> None:
        self._ids = {name: training.table[name].cat.categories for name in ("student", "material")}
        material = self._encode_ids(training, "material")
        self._pages = pd.Index(pd.unique(_compute_page_keys(material, training)))
        self._topics = pd.Index(training.names)

    def encode(self, events: Events) -> _EventCodes:
        """Encode `events`, with -1 for an id that is not in the training events."""
        material = self._encode_ids(events, "material")
        page = self._pages.get_indexer(pd.Index(_compute_page_keys(material, events)))
        topic_map = self._topics.get_indexer(pd.Index(events.names))
        topics = np.append(topic_map, -1).astype(np.int32)[events.topics]
        return _EventCodes(self._encode_ids(events, "student"), material, page, topics)

    def _encode_ids(self, events: Events, column: str) -> IndexArray:
        ids = events.table[column].cat
        return self._ids[column].get_indexer(ids.categories)[ids.codes].astype(np.int64)


def _compute_page_keys(material: IndexArray, events: Events) -> IndexArray:
    return material * 2**32 + np.array(events.table["page"], np.int64)


class _EngagementCounter:
    """Event and engagement counts of the training events, by material, page and topic."""

    def __init__(self, codes: _EventCodes, engaged: NDArray[np.bool_]) -> None:
        order = np.argsort(codes.student, kind="stable")
        self._sizes = _count_categories(codes)
        self._cells, self._engaged = _compute_cells(codes, self._sizes)[order], engaged[order]
        self._student = codes.student[order]
        self._totals = _count_events(self._cells, self._engaged, 1 + sum(self._sizes))

    def predict_excluding_student(self, query: _EventCodes) -> FloatArray:
        """Predict each event in `query` from the training events of all other students."""
        training = self._totals.copy(), self._cells, self._engaged, self._student
        order = np.argsort(query.student, kind="stable")
        cells = _compute_cells(query, self._sizes)
        return _predict_leave_one_out(*training, cells, query.student, order)


def _compute_earlier_rates(
    codes: _EventCodes, engaged: NDArray[np.bool_], time: FloatArray
) -> FloatArray:
    """Predict each event from other students' events at strictly earlier times."""
    sizes = _count_categories(codes)
    cells, size = _compute_cells(codes, sizes), 1 + sum(sizes)
    by_time = np.argsort(time, kind="stable")
    cells, engaged, time = cells[by_time], engaged[by_time], time[by_time]
    student = codes.student[by_time]
    rates = np.empty(len(time))
    by_student = np.argsort(student, kind="stable")
    rates[by_time] = _predict_from_earlier(cells, engaged, time, student, by_student, size)
    return rates


def _count_categories(codes: _EventCodes) -> list[int]:
    """Return the numbers of materials, pages and topics."""
    return [1 + int(getattr(codes, field).max(initial=-1)) for field in _COLUMNS]


def _compute_cells(codes: _EventCodes, sizes: list[int]) -> _Int32Array:
    """Return each event's row indices in the count table: overall, material, page and topics."""
    table = np.zeros((len(codes.page), _TOPICS + codes.topics.shape[1]), np.int32)
    offset = 1
    for (field, column), size in zip(_COLUMNS.items(), sizes, strict=True):
        code = getattr(codes, field)
        table[:, column] = np.where((code < 0) | (code >= size), -1, code + offset)
        offset += size
    return table


@njit(cache=True, inline="always")
def _add_event(totals: _Int32Array, cells: _Int32Array, engaged: bool, step: int) -> None:
    """Add `step` events with the label `engaged` to the rows `cells` of `totals`."""
    for cell in cells:
        if cell >= 0:
            totals[cell, 0] += step
            totals[cell, 1] += step * engaged


@njit(cache=True, inline="always")
def _gather_counts(totals: _Int32Array, cells: _Int32Array, out: _Int32Array, sign: int) -> None:
    """Add `sign` times the rows `cells` of `totals` to `out`."""
    for column, cell in enumerate(cells):
        if cell >= 0:
            out[column, 0] += sign * totals[cell, 0]
            out[column, 1] += sign * totals[cell, 1]


@njit(cache=True, inline="always")
def _shrink_rate(counts: _Int32Array, prior: float, strength: float) -> float:
    return float((counts[1] + strength * prior) / (counts[0] + strength))


@njit(cache=True, inline="always")
def _estimate_rate(counts: _Int32Array, cells: _Int32Array) -> float:
    """Shrink the rates in turn: topics toward overall, material toward topics, then the page."""
    overall = _shrink_rate(counts[_OVERALL], 0.5, 2.0)
    total, topic_count = 0.0, 0
    for column in range(_TOPICS, len(cells)):
        if cells[column] >= 0 and counts[column, 0] > 0:
            total += _shrink_rate(counts[column], overall, _GROUP_PRIOR_STRENGTH)
            topic_count += 1
    topic_rate = total / topic_count if topic_count else overall
    material = _shrink_rate(counts[_MATERIAL], topic_rate, _GROUP_PRIOR_STRENGTH)
    return _shrink_rate(counts[_PAGE], material, _PAGE_PRIOR_STRENGTH)


@njit(cache=True)
def _count_events(cells: _Int32Array, engaged: NDArray[np.bool_], size: int) -> _Int32Array:
    totals = np.zeros((size, 2), np.int32)
    for row in range(len(cells)):
        _add_event(totals, cells[row], engaged[row], 1)
    return totals


@njit(cache=True)
def _predict_leave_one_out(
    totals: _Int32Array, cells: _Int32Array, engaged: NDArray[np.bool_], student: IndexArray,
    query: _Int32Array, query_student: IndexArray, query_order: NDArray[np.intp],
) -> FloatArray:  # fmt: skip
    """Predict each query event with its student's counts subtracted. `student` must be sorted."""
    rates, counts = np.empty(len(query)), np.empty((query.shape[1], 2), np.int32)
    excluded, first, stop = -1, 0, 0  # first:stop are the excluded student's events
    for row in query_order:
        if query_student[row] != excluded:
            for student_row in range(first, stop):
                _add_event(totals, cells[student_row], engaged[student_row], 1)
            excluded = query_student[row]
            first = stop = int(np.searchsorted(student, excluded))
            while stop < len(student) and student[stop] == excluded:
                _add_event(totals, cells[stop], engaged[stop], -1)
                stop += 1
        counts[:] = 0
        _gather_counts(totals, query[row], counts, 1)
        rates[row] = _estimate_rate(counts, query[row])
    return rates


@njit(cache=True)
def _predict_from_earlier(
    cells: _Int32Array, engaged: NDArray[np.bool_], time: FloatArray, student: IndexArray,
    by_student: NDArray[np.intp], size: int,
) -> FloatArray:  # fmt: skip
    """Predict time-sorted events from all earlier counts minus the student's own."""
    totals = np.zeros((size, 2), np.int32)
    counts = np.zeros((len(cells), cells.shape[1], 2), np.int32)
    first = stop = 0
    for position, row in enumerate(by_student):
        if student[row] != student[by_student[first]]:
            for student_row in by_student[first:stop]:
                _add_event(totals, cells[student_row], engaged[student_row], -1)
            first = stop = position
        while time[by_student[stop]] < time[row]:
            _add_event(totals, cells[by_student[stop]], engaged[by_student[stop]], 1)
            stop += 1
        _gather_counts(totals, cells[row], counts[row], -1)
    totals[:], stop = 0, 0
    rates = np.empty(len(cells))
    for row in range(len(cells)):
        while time[stop] < time[row]:
            _add_event(totals, cells[stop], engaged[stop], 1)
            stop += 1
        _gather_counts(totals, cells[row], counts[row], 1)
        rates[row] = _estimate_rate(counts[row], cells[row])
    return rates
