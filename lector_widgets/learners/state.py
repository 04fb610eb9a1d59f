"""TrueLearn's state for all students, and the functions that run the kernel on it."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lector_widgets.array_types import FloatArray, IndexArray
from lector_widgets.learners import kernel
from lector_widgets.learners.events import Events, compute_event_order, get_labels
from lector_widgets.learners.jit import jit_compile
from lector_widgets.learners.settings import Settings
from lector_widgets.progress import create_progress_bar

STUDENT, TOPIC, _PREVIOUS_ROW = range(3)  # the columns of `links`

CHUNK_SIZE = 2**14  # events per kernel call, which cannot be interrupted
_NO_TRACE = np.empty((0, 0, kernel.BELIEF_WIDTH))


class LearnerState:
    """All students' records and beliefs, in growable arrays.

    Each student's rows of `beliefs` form a linked list in `links`, newest first.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings, self.params = settings, settings.build_kernel_params()
        interest, knowledge = self.params.interest, self.params.knowledge
        self.max_topics = max(interest.topic_count, knowledge.topic_count)
        self.prior = np.array([*interest[1:3], *knowledge[1:3], 0.0, 0.0])
        self.initial_record = np.zeros(kernel.RECORD_WIDTH)
        self.initial_record[kernel.WEIGHTS : kernel.VARIANCES] = settings.get_initial_weights()
        self.initial_record[kernel.VARIANCES :] = settings.weight_variance
        self.students: dict[str, int] = {}
        self.topics: dict[str, int] = {}
        self.records: FloatArray = np.empty((0, kernel.RECORD_WIDTH))
        self.beliefs: FloatArray = np.empty((0, kernel.BELIEF_WIDTH))
        self.links: IndexArray = np.empty((0, 3), np.int64)
        self.row_count = 0
        self._heads: IndexArray = np.empty(0, np.int64)
        self._topic_rows: IndexArray = np.empty(0, np.int64)  # all -1 between calls

    def register_students(self, students: Iterable[str]) -> IndexArray:
        """Return the students' row indices in `records`, and add a record for each new student."""
        indices = _register_names(self.students, students)
        self.records = _grow_array(self.records, len(self.students), self.initial_record)
        self._heads = _grow_array(self._heads, len(self.students), -1)
        return indices

    def register_topics(self, topics: Iterable[str]) -> IndexArray:
        """Return each topic's index, followed by -1 so that indexing keeps the padding value."""
        indices = _register_names(self.topics, topics)
        self._topic_rows = _grow_array(self._topic_rows, len(self.topics), -1)
        return np.append(indices, -1)

    def assign_rows(self, students: IndexArray, topics: IndexArray, coverage: FloatArray) -> None:
        """Replace topic indices by row indices of `beliefs`, in place, and drop duplicate topics.

        Missing rows are allocated. It is fastest when each student's events are contiguous.
        """
        capacity = self.row_count + topics.size
        self.beliefs = _grow_array(self.beliefs, capacity, self.prior)
        self.links = _grow_array(self.links, capacity, -1)
        self.row_count = _assign_rows(
            students, topics, coverage, self.links, self._heads, self._topic_rows, self.row_count
        )

    def get_rows(self, student: str) -> list[int]:
        """Return a student's row indices in `beliefs`, in order of each topic's first event."""
        rows = []
        row = self._heads.item(self.students[student]) if student in self.students else -1
        while row >= 0:
            rows.append(row)
            row = self.links.item(row, _PREVIOUS_ROW)
        return rows[::-1]

    def extract_student(self, student: str, topics: Iterable[str]) -> "LearnerState":
        """Copy one student, who may be new, to a new state with only the beliefs on `topics`."""
        copy, rows = LearnerState(self.settings), self.get_rows(student)
        copy.register_students([student])
        if student in self.students:
            copy.records[0] = self.records[self.students[student]]
        topic_rows = dict(zip(self.links[rows, TOPIC].tolist(), rows, strict=True))
        selected = [name for name in dict.fromkeys(topics) if self.topics.get(name) in topic_rows]
        beliefs = self.beliefs[[topic_rows[self.topics[name]] for name in selected]]
        owners = np.zeros(len(selected), np.int64)
        copy.store_beliefs(owners, copy.register_topics(selected)[:-1], beliefs)
        return copy

    def retain_student(self, student: int) -> None:
        """Free the beliefs of all students except the one with index `student`."""
        owners = self.links[: self.row_count, STUDENT]
        rows = np.flatnonzero(owners == student)
        retained = owners[rows], self.links[rows, TOPIC], self.beliefs[rows]
        self._heads[owners], self.beliefs[: self.row_count], self.row_count = -1, self.prior, 0
        self.store_beliefs(*retained)

    def store_beliefs(self, students: IndexArray, topics: IndexArray, beliefs: FloatArray) -> None:
        """Store `beliefs` for the given student and topic indices, which must be registered."""
        order = np.argsort(students, kind="stable")
        rows = topics[order].reshape(-1, 1)
        self.assign_rows(students[order], rows, np.zeros(rows.shape))
        self.beliefs[rows[:, 0]] = beliefs[order]


def _register_names(indices: dict[str, int], names: Iterable[str]) -> IndexArray:
    return np.array([indices.setdefault(name, len(indices)) for name in names], np.int64)


def _grow_array(array: NDArray[Any], min_rows: int, fill_value: Any) -> NDArray[Any]:
    if min_rows <= len(array):
        return array
    resized = np.empty((max(min_rows, 2 * len(array)), *array.shape[1:]), array.dtype)
    resized[: len(array)], resized[len(array) :] = array, fill_value
    return resized


@jit_compile
def _assign_rows(
    students: IndexArray, topics: IndexArray, coverage: FloatArray, links: IndexArray,
    heads: IndexArray, topic_rows: IndexArray, row_count: int,
) -> int:  # fmt: skip
    for event in range(len(students)):
        student = students[event]
        if event == 0 or student != students[event - 1]:
            row = heads[student]
            while row >= 0:
                topic_rows[links[row, TOPIC]] = row
                row = links[row, _PREVIOUS_ROW]
        count = 0
        for slot in range(topics.shape[1]):
            topic, topics[event, slot] = topics[event, slot], -1
            if topic < 0:
                continue
            if topic_rows[topic] < 0:
                links[row_count, STUDENT], links[row_count, TOPIC] = student, topic
                links[row_count, _PREVIOUS_ROW] = heads[student]
                topic_rows[topic] = heads[student] = row_count
                row_count += 1
            row, is_duplicate = topic_rows[topic], False
            for earlier_slot in range(count):
                is_duplicate |= topics[event, earlier_slot] == row
            if not is_duplicate:
                topics[event, count], coverage[event, count] = row, coverage[event, slot]
                count += 1
        if event + 1 == len(students) or student != students[event + 1]:
            row = heads[student]
            while row >= 0:
                topic_rows[links[row, TOPIC]] = -1
                row = links[row, _PREVIOUS_ROW]
    return row_count


def replay_events(
    state: LearnerState, events: Events, population: FloatArray, keep_beliefs: bool = True
) -> FloatArray:
    """Learn from each student's events in time order, and return predictions in input order.

    Unless `keep_beliefs` is True, the rows of finished students are reused.
    """
    order, predictions = compute_event_order(events).rows, np.empty(len(events))
    all_students, topic_map, all_context = _encode_events(state, events, population)
    arrays: list[NDArray[Any]] = [all_students, events.topics, events.coverage, all_context]
    arrays = [np.ascontiguousarray(array) for array in arrays]  # otherwise every `take` copies them
    with create_progress_bar(len(events), "Replaying", "event") as bar:
        for start in range(0, len(order), CHUNK_SIZE):
            chunk = order[start : start + CHUNK_SIZE]
            students, topics, coverage, context = (array.take(chunk, axis=0) for array in arrays)
            if not keep_beliefs:
                state.retain_student(students[0])
            topics, coverage = _select_leading_topics(state, topic_map, topics, coverage)
            predictions[chunk] = update_state(state, students, topics, coverage, context)
            bar.update(len(chunk))
    return predictions


def trace_beliefs(state: LearnerState, events: Events) -> tuple[IndexArray, IndexArray, FloatArray]:
    """Return the event index, topic index and updated belief for each topic of each event."""
    order = compute_event_order(events).rows
    students, topic_map, context = _encode_events(state, events, np.zeros(len(events)))
    topics, coverage = events.topics[order], events.coverage[order]
    rows, coverage = _select_leading_topics(state, topic_map, topics, coverage)
    trace = np.empty((*rows.shape, kernel.BELIEF_WIDTH))
    update_state(state, students[order], rows, coverage, context[order], trace)
    is_valid = rows >= 0
    return order[is_valid.nonzero()[0]], state.links[rows[is_valid], TOPIC], trace[is_valid]


def update_state(
    state: LearnerState, students: IndexArray, topics: IndexArray, coverage: FloatArray,
    context: FloatArray, trace: FloatArray = _NO_TRACE,
) -> FloatArray:  # fmt: skip
    """Predict and learn from events in the given order. `topics` is overwritten by belief rows."""
    state.assign_rows(students, topics, coverage)
    results = np.empty((len(students), kernel.RESULT_WIDTH))
    arrays = state.records, state.beliefs, students, topics, coverage, context
    kernel.process_events(state.params, *arrays, True, results, trace)
    return results[:, kernel.PROBABILITY]


def predict_pages(
    state: LearnerState, student: str, topics: NDArray[Any], coverage: FloatArray,
    names: Sequence[str], edits: Mapping[tuple[str, int], float], population: float = 0.5,
) -> FloatArray:  # fmt: skip
    """Return the kernel's results for each page, as if it were the student's next event.

    `edits` overrides beliefs, by (topic, column), in a copy of the student's state.
    """
    copy = state.extract_student(student, names)
    rows, coverage = _select_leading_topics(copy, copy.register_topics(names), topics, coverage)
    students = np.zeros(len(rows), np.int64)
    copy.assign_rows(students, rows, coverage)
    for (name, column), mean in edits.items():
        if name in copy.topics:
            copy.beliefs[copy.links[:, TOPIC] == copy.topics[name], column] = mean
    context = np.zeros((len(rows), kernel.CONTEXT_WIDTH))
    results = np.empty((len(rows), kernel.RESULT_WIDTH))
    context[:, kernel.POPULATION] = population
    arrays = copy.records, copy.beliefs, students, rows, coverage, context
    kernel.process_events(copy.params, *arrays, False, results, _NO_TRACE)
    return results


def _encode_events(
    state: LearnerState, events: Events, population: FloatArray
) -> tuple[IndexArray, IndexArray, FloatArray]:
    """Return each event's student index, the topic index map and each event's context row."""
    ids = events.table["student"].cat
    codes = ids.codes.to_numpy()
    is_present = np.bincount(codes, minlength=len(ids.categories)) > 0
    indices = state.register_students(ids.categories[is_present].tolist())
    students = indices[(np.cumsum(is_present) - 1)[codes]]
    time = events.table["time"].to_numpy(float)
    labels = get_labels(events).astype(float)
    if events.whole_materials:
        is_whole = events.table["material"].isin(events.whole_materials).to_numpy()
        labels[is_whole & (labels == 0)] = kernel.NOT_OPENED
    context = np.column_stack([time, labels, population])
    return students, state.register_topics(events.names), context


def _select_leading_topics(
    state: LearnerState, topic_map: IndexArray, topics: NDArray[Any], coverage: FloatArray
) -> tuple[IndexArray, FloatArray]:
    """Return copies of the leading topics, as the state's topic indices, and their coverage."""
    indices = np.ascontiguousarray(topic_map[topics[:, : state.max_topics]])
    return indices, np.array(coverage[:, : state.max_topics], np.float64, order="C")
