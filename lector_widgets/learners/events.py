"""Engagement events, which are the input of learner models, and their order for each student."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lector_widgets.array_types import FloatArray
from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count, format_names
from lector_widgets.result_html import render_result_html

if TYPE_CHECKING:
    from lector_widgets.reading.log_store import Ids
    from lector_widgets.topics import Topics

WHOLE_MATERIAL_PAGE = 0
"""The `page` of an event on a whole material, whose pages are not logged."""


@dataclass(frozen=True, eq=False, repr=False)
class Events:
    """Engagement events in source order, as returned by `engagement` and `read_engagement`.

    Each argument is also an attribute.

    Args:
        table: A row per event, with `student`, `material`, `page`, `time` in seconds, `engaged`,
            and `new_visit`, which is True where a student opens a material or resumes after a
            pause.
        topics: Each event's topic indices into `names`, one row per event, padded with -1.
        coverage: The coverage of each topic, in the shape of `topics`.
        names: The topic names.
        content: The `Topics` from which the events were derived, if any.
        notes: Messages about excluded data and assumptions.
        whole_materials: The materials whose pages are not logged. Their `page` is 0.
        student_names: Display names by student id.
    """

    table: pd.DataFrame
    topics: NDArray[np.int32]
    coverage: FloatArray
    names: list[str]
    content: "Topics | None" = None
    notes: tuple[str, ...] = ()
    whole_materials: frozenset[str] = frozenset()
    student_names: Mapping[str, str] = field(default_factory=dict)

    def take(self, rows: NDArray[Any]) -> Self:
        """Select events by position.

        Args:
            rows: A boolean mask or an array of row indices.

        Returns:
            The selected `Events`, with the same topic indices.
        """
        table = self.table.iloc[rows].reset_index(drop=True)
        return replace(self, table=table, topics=self.topics[rows], coverage=self.coverage[rows])

    @property
    def students(self) -> list[str]:
        """The ids of the students with at least one event."""
        return self._get_ids("student")

    def select(self, *, students: "Ids | None" = None, materials: "Ids | None" = None) -> Self:
        """Filter the events by id.

        Args:
            students: One student id or several. None keeps all.
            materials: One material id or several. None keeps all.

        Returns:
            The selected `Events`, with the same topic indices.

        Raises:
            InputError: If an id has no events.
        """
        mask = np.ones(len(self), bool)
        for column, selection in ("student", students), ("material", materials):
            if selection is None:
                continue
            if isinstance(selection, str) or not isinstance(selection, Iterable):
                selection = [selection]
            ids = set(map(str, selection))
            valid_ids = self._get_ids(column)
            if unknown_ids := sorted(ids.difference(valid_ids)):
                raise InputError(
                    f"The events have no {column} {format_names(unknown_ids)}. "
                    f"Choose from {format_names(valid_ids)}."
                )
            mask &= self.table[column].isin(ids).to_numpy()
        return self.take(mask)

    def tidy(self) -> pd.DataFrame:
        """Convert the events to long format, which `read_engagement` can read.

        Returns:
            A row per event and topic, with `event`, the columns of `table`, `topic` and `coverage`.
            An event with no topics has one row, in which the last two are missing. If there
            are `whole_materials`, the column `whole_material` marks their rows.
        """
        has_row = self.topics >= 0
        has_row[:, 0] |= ~has_row.any(axis=1)
        event, slot = np.nonzero(has_row)
        topic = self.topics[event, slot]
        rows = self.table.iloc[event].reset_index(drop=True)
        rows.insert(0, "event", event)
        if self.whole_materials:
            rows["whole_material"] = rows["material"].isin(self.whole_materials)
        return rows.assign(
            topic=pd.Categorical.from_codes(topic, pd.Index(self.names, dtype="str")),
            coverage=np.where(topic >= 0, self.coverage[event, slot], np.nan),
        )

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return f"<Events: {self._format_headline()}{'; see .notes' if self.notes else ''}>"

    def _repr_html_(self) -> str:
        head_topics = self.topics[:5]
        topics = [" · ".join(self.names[topic] for topic in row[row >= 0]) for row in head_topics]
        preview = self.table.head(len(head_topics)).assign(topics=topics)
        # Some sources count seconds from an undisclosed origin, so dates cannot be displayed.
        preview["time"] = pd.to_timedelta((preview["time"] - self.table["time"].min()).round(), "s")
        preview = preview.rename(columns={"time": "since the first event"})
        return render_result_html(
            self._format_headline(), list(self.notes), preview, has_text_column=True
        )

    def _format_headline(self) -> str:
        topic_count = np.count_nonzero(np.bincount(self.topics[self.topics >= 0]))
        text = (
            f"{format_count(len(self), 'event')} by {format_count(len(self.students), 'student')} "
            f"in {format_count(len(self._get_ids('material')), 'material')}, "
            f"on {format_count(int(topic_count), 'topic')}"
        )
        return f"{text}, {self.table['engaged'].mean():.0%} engaged" if len(self) else text

    def _get_ids(self, column: str) -> list[str]:
        return list(self.table[column].cat.remove_unused_categories().cat.categories)


class Event(NamedTuple):
    """A single event. `material` is empty if the caller gave none."""

    student: str
    material: str
    page: int
    time: float
    engaged: bool
    topics: dict[str, float]


def collect_events(events: Sequence[Event]) -> Events:
    """Convert a sequence of `Event` to `Events`."""
    topic_indices: dict[str, int] = {}
    shape = len(events), max(len(event.topics) for event in events)
    topics, coverage = np.full(shape, -1, np.int32), np.zeros(shape)
    for row, event in enumerate(events):
        for slot, (name, value) in enumerate(event.topics.items()):
            topics[row, slot] = topic_indices.setdefault(name, len(topic_indices))
            coverage[row, slot] = value
    table = pd.DataFrame(events).drop(columns="topics").assign(new_visit=False)
    table = table.astype({"student": "category", "material": "category"})
    return Events(table, topics, coverage, list(topic_indices))


class EventOrder(NamedTuple):
    """Each event's position in its student's history. All but `rows` are in input order."""

    rows: NDArray[np.intp]  # row indices, stably sorted by student and then time
    student: NDArray[np.intp]  # consecutive student indices from 0
    position: NDArray[np.intp]  # the number of the student's earlier events
    previous: NDArray[np.intp]  # the row index of the student's previous event, or -1


def compute_event_order(events: Events) -> EventOrder:
    """Return the order in which models process the events."""
    student = events.table["student"].cat.codes.to_numpy()
    student = (np.cumsum(np.bincount(student) > 0) - 1)[student]
    rows = np.lexsort((events.table["time"].to_numpy(), student))
    counts = np.bincount(student)
    position, previous = np.empty_like(rows), np.empty_like(rows)
    position[rows] = np.arange(len(rows)) - np.repeat(np.cumsum(counts) - counts, counts)
    previous[rows] = np.roll(rows, 1)
    return EventOrder(rows, student, position, np.where(position > 0, previous, -1))


def get_labels(events: Events) -> NDArray[np.bool_]:
    """Return whether each event was engaged."""
    return events.table["engaged"].to_numpy(bool)


def has_topics(events: Events) -> bool:
    """Return whether any event has a topic."""
    return bool((events.topics >= 0).any())
