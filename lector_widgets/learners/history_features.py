"""Features of a student's earlier events, computed in batch or one event at a time."""

from typing import Annotated

import numpy as np
from numba import njit
from numpy.typing import NDArray
from pydantic import BaseModel, Field, FiniteFloat

from lector_widgets.array_types import FloatArray
from lector_widgets.errors import InputError
from lector_widgets.learners.event_table import VISIT_GAP_SECONDS
from lector_widgets.learners.events import Event, Events, compute_event_order, get_labels

# The feature names, in column order, with their initial weights.
# Engagement features range from -1 (never) to 1 (always), and are 0 with no history.
HISTORY_WEIGHTS = {
    "usual level": 0.0,
    "engaged just before, in this visit": 0.75,
    "engaged so far in this visit": 0.5,
    "engaged in the last few events": 0.5,
    "engaged in the last ten or so events": 0.5,
    "engaged over the whole history": 0.5,
    "engaged when opening earlier visits": 0.5,
    "engaged on this page last time": 0.0,
    "first event": 0.0,
    "opens a visit": 0.0,
    "far into the visit": 0.0,
    "long since the last event": 0.0,
    "same material as the last event": 0.0,
    "follows the previous page": 0.0,
    "met this page before": 0.0,
    "first page of the material": 0.0,
    "behind the furthest page of this visit": 0.0,
}
_FEATURE_COUNT = len(HISTORY_WEIGHTS)
_FAST_RATE, _SLOW_RATE = 0.5, 0.1  # the newest label's weight in a moving average
_LONG_VISIT, _LONG_GAP = 20, 86_400  # events and seconds at which those features are 1

# The columns of a student's record, initially 0. Totals are sums of labels coded as -1 and 1.
_RECORD_WIDTH = 12
_LAST_TIME, _LAST_LABEL, _LAST_PAGE, _FAST_MEAN, _SLOW_MEAN, _TOTAL, _COUNT = range(7)
_VISIT_START_TOTAL, _VISIT_COUNT, _VISIT_TOTAL, _POSITION, _MAX_PAGE = range(7, _RECORD_WIDTH)


def compute_history_features(events: Events) -> FloatArray:
    """Return events × `HISTORY_WEIGHTS`. A row uses only its student's earlier labels."""
    table, order = events.table, compute_event_order(events)
    pages = table.groupby(["material", "page"], observed=True, sort=False, dropna=False)
    material = table["material"].cat.codes.to_numpy()
    return _replay_features(
        order.rows,
        order.position,
        np.where(get_labels(events), 1.0, -1.0),
        np.array(table["new_visit"], bool),
        np.array(table["time"], float),
        material == material[order.previous],
        np.array(table["page"], float),
        np.array(pages.ngroup(), np.intp),
    )


@njit(cache=True)
def _write_features(
    record: FloatArray, new_visit: bool, time: float, page: float, same_material: bool,
    page_label: float, out: FloatArray,
) -> None:  # fmt: skip
    """Write the next event's features into `out`. `page_label` is 0 for an unvisited page."""
    is_first = record[_COUNT] == 0
    out[:] = 0
    out[0] = 1
    out[3] = record[_FAST_MEAN]
    out[4] = record[_SLOW_MEAN]
    out[5] = record[_TOTAL] / (record[_COUNT] + 2)
    out[7] = page_label
    out[8] = is_first
    out[14] = page_label != 0
    out[15] = page <= 1
    if new_visit or is_first:
        out[6] = record[_VISIT_START_TOTAL] / (record[_VISIT_COUNT] + 1)
        out[9] = 1
    else:
        out[1] = record[_LAST_LABEL]
        out[2] = record[_VISIT_TOTAL] / (record[_POSITION] + 1)
        out[10] = np.log1p(record[_POSITION]) / np.log1p(_LONG_VISIT)
        out[16] = page < record[_MAX_PAGE]
    if not is_first:
        out[11] = min(np.log1p(time - record[_LAST_TIME]) / np.log1p(_LONG_GAP), 1)
        out[12] = same_material
        out[13] = same_material and page == record[_LAST_PAGE] + 1


@njit(cache=True)
def _update_record(
    record: FloatArray, new_visit: bool, time: float, page: float, label: float
) -> None:
    """Add an event, whose `label` is -1 or 1, to a student's record."""
    if new_visit or record[_COUNT] == 0:
        record[_VISIT_TOTAL], record[_POSITION], record[_MAX_PAGE] = 0, 0, page
        record[_VISIT_START_TOTAL] += label
        record[_VISIT_COUNT] += 1
    record[_LAST_TIME], record[_LAST_LABEL], record[_LAST_PAGE] = time, label, page
    record[_FAST_MEAN] += _FAST_RATE * (label - record[_FAST_MEAN])
    record[_SLOW_MEAN] += _SLOW_RATE * (label - record[_SLOW_MEAN])
    record[_TOTAL] += label
    record[_COUNT] += 1
    record[_VISIT_TOTAL] += label
    record[_POSITION] += 1
    record[_MAX_PAGE] = max(record[_MAX_PAGE], page)


@njit(cache=True)
def _replay_features(
    rows: NDArray[np.intp], position: NDArray[np.intp], labels: FloatArray,
    new_visit: NDArray[np.bool_], time: FloatArray, same_material: NDArray[np.bool_],
    page: FloatArray, page_keys: NDArray[np.intp],
) -> FloatArray:  # fmt: skip
    features, record = np.empty((len(rows), _FEATURE_COUNT)), np.zeros(_RECORD_WIDTH)
    last_student, last_label = np.full(len(rows), -1), np.zeros(len(rows))
    student = -1
    for row in rows:
        if position[row] == 0:
            student += 1
            record[:] = 0
        page_key = page_keys[row]
        page_label = last_label[page_key] if last_student[page_key] == student else 0.0
        context = new_visit[row], time[row], page[row]
        _write_features(record, *context, same_material[row], page_label, features[row])
        _update_record(record, *context, labels[row])
        last_student[page_key], last_label[page_key] = student, labels[row]
    return features


class StudentHistory(BaseModel):
    """One student's running totals and last label per page, for `EngagementModel.update`."""

    record: Annotated[
        list[FiniteFloat], Field(min_length=_RECORD_WIDTH, max_length=_RECORD_WIDTH)
    ] = [0.0] * _RECORD_WIDTH
    material: str | None = None
    labels: dict[str, dict[int, bool]] = {}

    @property
    def last_time(self) -> float:
        """The time of the student's last event, or 0 before their first."""
        return self.record[_LAST_TIME]

    def compute_features(self, event: Event, new_visit: bool | None) -> FloatArray:
        """Return the history features of the student's next event."""
        if self.material is not None and event.time < self.last_time:
            raise InputError(
                f"Student {event.student!r} has an event at time {self.last_time:.15g}, after this "
                f"event's time={event.time:.15g}. Give each student's events in time order."
            )
        label = self.labels.get(event.material, {}).get(event.page)
        page_label = 0.0 if label is None else 2.0 * label - 1
        features, same_material = np.empty(len(HISTORY_WEIGHTS)), event.material == self.material
        context = self._get_context(event, new_visit)
        _write_features(np.array(self.record), *context, same_material, page_label, features)
        return features

    def add_event(self, event: Event, new_visit: bool | None) -> None:
        """Update the history with the student's next event."""
        record = np.array(self.record)
        _update_record(record, *self._get_context(event, new_visit), 2.0 * event.engaged - 1)
        self.record, self.material = record.tolist(), event.material
        self.labels.setdefault(event.material, {})[event.page] = event.engaged

    def _get_context(self, event: Event, new_visit: bool | None) -> tuple[bool, float, float]:
        if new_visit is None:
            gap = event.time - self.last_time
            new_visit = event.material != self.material or gap > VISIT_GAP_SECONDS
        return bool(new_visit), event.time, float(event.page)
