"""The data of `LearnerView`: one student's skill estimates over time, and the class's."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_names
from lector_widgets.learners.catalogue import ENGAGED
from lector_widgets.learners.events import Events
from lector_widgets.learners.recommendation import SKILL_KINDS
from lector_widgets.learners.settings import TRACING, parse_settings
from lector_widgets.learners.truelearn import TrueLearn

HISTORY_COLUMNS = ["event", "topic", "interest", "interest_sd", "knowledge", "knowledge_sd"]
_MAX_SAMPLE_SIZE = 1000  # a larger class is sampled
_MIN_QUARTILE_STUDENTS = 5  # the quartiles of fewer students would reveal their levels


class SkillScale(TypedDict):
    """The prior's mean and standard deviation, and the range of the axis."""

    mean: float
    sd: float
    low: float
    high: float


class LearnerViewModel:
    """A fitted model's estimates for the students in `events`."""

    def __init__(self, events: Events, model: TrueLearn) -> None:
        self.events, self.model = events, model
        self.students: list[str] = sorted(events.table["student"].unique())
        self.topic_names = pd.Index(model.catalogue_.names)
        self.whole_materials = set(model.catalogue_.pages["material"][model.catalogue_.is_whole])
        if unknown_ids := sorted(set(self.students).difference(model.catalogue_.students)):
            raise InputError(
                f"The model has not seen {format_names(unknown_ids)}. Fit it to these events first."
            )

    @cached_property
    def _sample_states(self) -> pd.DataFrame:
        sample = np.random.default_rng(0).permutation(len(self.students))[:_MAX_SAMPLE_SIZE]
        return pd.concat([self.model.state(self.students[index]) for index in sample])

    @cached_property
    def _rows_by_student(self) -> Mapping[Any, Any]:
        return self.events.table.groupby("student").indices

    def compute_quartiles(self) -> NDArray[np.float32]:
        """Return topics × skill kinds × the quartiles of the students with events on each topic."""
        levels = self._sample_states[list(SKILL_KINDS)].groupby(level=0)
        topic_mask = levels.size() >= _MIN_QUARTILE_STUDENTS
        tables = [
            levels.quantile(q)[topic_mask].reindex(self.topic_names) for q in (0.25, 0.5, 0.75)
        ]
        return np.stack(tables, axis=2).astype(np.float32)

    def compute_scale(self, kind: str) -> SkillScale:
        """Return a skill's prior, and a range that covers it and the class with a margin."""
        rules = parse_settings(self.model.get_params()).build_kernel_params()
        prior = rules.interest if kind == "interest" else rules.knowledge
        mean, sd = prior.mean, prior.variance**0.5
        if kind == "interest" and rules.model == TRACING:  # a probability
            return {"mean": mean, "sd": sd, "low": 0.0, "high": 1.0}
        levels = np.append(self._sample_states[kind].to_numpy(float), mean)
        low, high = np.quantile(levels, [0.001, 0.999])
        return {"mean": mean, "sd": sd, "low": min(low, mean) - sd, "high": max(high, mean) + sd}

    def get_events(self, student: str | None) -> Events:
        """Return a student's events in time order."""
        rows = self._rows_by_student.get(student, np.empty(0, np.intp))
        times = self.events.table["time"].to_numpy()[rows]
        return self.events.take(rows[np.argsort(times, kind="stable")])

    def compute_history(self, student_events: Events) -> NDArray[np.float32]:
        """Return `HISTORY_COLUMNS`: an event, a topic's index, and the posterior afterward."""
        if not len(student_events):
            return np.empty((0, len(HISTORY_COLUMNS)), np.float32)
        history = self.model.history(student_events)
        history["topic"] = self.topic_names.get_indexer(pd.Index(history["topic"]))
        return history[HISTORY_COLUMNS].to_numpy(np.float32)

    def count_unread_pages(self, student: str | None) -> NDArray[Any]:
        """Return, for each topic, the number of pages with which the student has not engaged."""
        catalog = self.model.catalogue_
        topics = catalog.topics[catalog.get_read_status(student or "") != ENGAGED]
        return np.bincount(topics[topics >= 0], minlength=len(self.topic_names))
