"""The TrueLearn family of learner models, as one estimator."""

from collections.abc import Mapping, Sequence
from copy import deepcopy
from datetime import datetime
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator

from lector_widgets.array_types import FloatArray, IndexArray
from lector_widgets.errors import InputError
from lector_widgets.file_io import write_user_file
from lector_widgets.formatting import format_count
from lector_widgets.learners import kernel
from lector_widgets.learners.catalogue import Catalogue
from lector_widgets.learners.events import WHOLE_MATERIAL_PAGE, Event, Events, collect_events
from lector_widgets.learners.population import Population, from_others
from lector_widgets.learners.read import as_events, validate_event
from lector_widgets.learners.recommendation import recommend_pages
from lector_widgets.learners.serialization import SavedModel, load_truelearn, serialize_truelearn
from lector_widgets.learners.settings import ModelName, Settings, parse_settings, validate_number
from lector_widgets.learners.state import (
    TOPIC,
    LearnerState,
    predict_pages,
    replay_events,
    trace_beliefs,
    update_state,
)
from lector_widgets.tables import Source

_BELIEF_COLUMNS = {"interest": kernel.INTEREST_MEAN, "knowledge": kernel.KNOWLEDGE_MEAN}


class NoPagesError(InputError, AttributeError):
    """Raised for a missing `catalogue_`. As an `AttributeError`, it makes `hasattr` False."""


class TrueLearn(BaseEstimator):  # type: ignore[misc]
    """An online Bayesian model of interest and knowledge by topic, which predicts engagement.

    The defaults are those of `truelearn` 1.1.0. Predictions are not calibrated probabilities.

    Args:
        model: `"interest"`, `"interest-tracing"`, `"knowledge"` or `"novel"`; a combination of
            interest and novelty, `"ink"`, `"ink-and"`, `"ink-or"`, `"ink-logistic"` or
            `"ink-perceptron"`; or one that adds other students' engagement, `"pink"` or
            `"pink-switch"`.
        topics: The number of an event's leading topics to use.
        interest_mean: The prior mean of interest in a topic.
        interest_variance: The prior variance of interest in a topic.
        interest_beta: The observation noise of interest. Higher values slow the updates.
        interest_tau: The drift of interest at each event.
        interest_draw: TrueSkill's draw probability for interest, between 0 and 1. None uses
            `draw_factor`.
        decay: The decay rate of interest, per whole day since the topic's last event.
        decay_shape: `"short"` for logistic decay, or `"long"` for exponential.
        guess: In `"interest-tracing"`, the probability of engaging without interest.
        slip: In `"interest-tracing"`, the probability of not engaging despite interest.
        knowledge_topics: The number of leading topics to use for knowledge. None uses `topics`.
        knowledge_mean: The prior mean of knowledge of a topic.
        knowledge_variance: The prior variance of knowledge of a topic.
        knowledge_beta: The observation noise of knowledge. None means 0.35, or 0 in `"knowledge"`.
        knowledge_tau: The drift of knowledge at each event.
        knowledge_draw: TrueSkill's draw probability for knowledge, between 0 and 1. None uses
            `draw_factor`.
        positive_only: Whether only engaged events update knowledge. None means True only in
            `"knowledge"`.
        draw_factor: The factor, from 0 to 1, by which a student's share of engaged events is
            multiplied to give the default draw probability.
        greedy: Whether the INK and PINK weights are updated only after a wrong prediction.
        weights_from: Whether those weights are trained on interest and novelty as `"updated"` by
            the event, as in `truelearn`, or as `"predicted"` before it.
        weight_variance: The prior variance of those weights.
        weight_tau: The drift of those weights at each update.
        learning_rate: The step size of `"ink-logistic"` and `"ink-perceptron"`.
        population_weight: The initial weight, from 0 to 1, of other students' engagement in
            `"pink"`.
        switch_after: The number of a student's first events that `"pink-switch"` predicts from
            other students' engagement.

    Example:
        >>> lw.TrueLearn("novel").replay(events)
        >>> lw.TrueLearn("ink").fit(events).state("s01")
    """

    def __init__(
        self,
        model: ModelName = "ink",
        *,
        topics: int = 5,
        interest_mean: float = 0.0,
        interest_variance: float = 0.5,
        interest_beta: float = 0.0,
        interest_tau: float = 0.0,
        interest_draw: float | None = None,
        decay: float = 0.0,
        decay_shape: Literal["short", "long"] = "short",
        guess: float = 0.1,
        slip: float = 0.1,
        knowledge_topics: int | None = None,
        knowledge_mean: float = 0.0,
        knowledge_variance: float = 0.5,
        knowledge_beta: float | None = None,
        knowledge_tau: float = 0.0,
        knowledge_draw: float | None = None,
        positive_only: bool | None = None,
        draw_factor: float = 0.1,
        greedy: bool = False,
        weights_from: Literal["updated", "predicted"] = "updated",
        weight_variance: float = 0.5,
        weight_tau: float = 0.0,
        learning_rate: float = 0.5,
        population_weight: float = 0.9,
        switch_after: int = 1,
    ) -> None:
        arguments = locals()
        for name in Settings.model_fields:
            setattr(self, name, arguments[name])
        self._set_fitted(None, None, None, None)

    def replay(self, events: Events | Source) -> FloatArray:
        """Predict each event before its label is seen, starting every student from the prior.

        The model is unchanged. PINK uses the other students given to `fit` or, if unfitted, the
        other students' earlier events in `events`.

        Args:
            events: `Events`, or a file or DataFrame for `read_engagement`.

        Returns:
            An array of P(engaged), in input order.
        """
        events, settings = as_events(events), self._parse_settings()
        rates = _predict_population(settings, events, self._population)
        return replay_events(LearnerState(settings), events, rates, keep_beliefs=False)

    def fit(self, events: Events | Source) -> Self:
        """Reset the model, and learn each student's state. An interruption leaves it unchanged.

        Args:
            events: `Events`, or a file or DataFrame for `read_engagement`.

        Returns:
            This model.
        """
        events, settings = as_events(events), self._parse_settings()
        state, training = LearnerState(settings), events if settings.needs_population else None
        population = _fit_population(training)
        replay_events(state, events, _predict_population(settings, events, population))
        return self._set_fitted(state, Catalogue.from_events(events), training, population)

    def partial_fit(self, events: Events | Source) -> Self:
        """Update the model with later events. PINK's population is not updated.

        Args:
            events: `Events`, or a file or DataFrame for `read_engagement`.

        Returns:
            This model.

        Raises:
            InputError: If a parameter has changed since the model was fitted.
        """
        if not self._get_state().students:
            return self.fit(events)
        events, state = as_events(events), deepcopy(self._get_state())
        replay_events(state, events, _predict_population(state.settings, events, self._population))
        catalogue = _extend_catalogue(self._get_catalogue(), events)
        return self._set_fitted(state, catalogue, self._training_events, self._population)

    def update(
        self,
        student: str,
        topics: Mapping[str, float],
        engaged: bool,
        time: float | datetime | None = None,
        *,
        material: str | None = None,
        page: int | None = None,
        population: float | None = None,
    ) -> float:
        """Update a student's state with their next event.

        Args:
            student: The student's id, which may be new.
            topics: Coverage by topic name, leading topics first.
            engaged: Whether the student engaged.
            time: Seconds or a datetime. None means the time of the student's last event.
            material: The material's id. With `page`, it records the page in `catalogue_` and
                identifies it for PINK.
            page: The page number in `material`.
            population: Other students' engagement from 0 to 1, to override PINK's estimate.

        Returns:
            P(engaged) before the update.
        """
        state = self._get_state()
        if time is None:
            row = state.students.get(str(student))
            time = 0.0 if row is None else state.records.item(row, kernel.LAST_TIME)
        event = validate_event(student, topics, engaged, time, material, page)
        rate = self._get_population_rate(event, population)
        label = kernel.NOT_OPENED if self._is_unopened_material(event) else float(event.engaged)
        context = np.array([[event.time, label, rate]])
        names = list(event.topics)[: state.max_topics]
        coverage = np.array([[event.topics[name] for name in names]])
        students, topic_map = state.register_students([event.student]), state.register_topics(names)
        probability = update_state(state, students, topic_map[None, :-1], coverage, context)
        if material is not None:
            self._pending_events.append(event)
        return probability.item()

    def predict(
        self,
        student: str,
        topics: Mapping[str, float],
        *,
        material: str | None = None,
        page: int | None = None,
        population: float | None = None,
    ) -> float:
        """Predict a student's next event, without updating the model.

        Args:
            student: The student's id, which may be new.
            topics: Coverage by topic name, leading topics first.
            material: The material's id. With `page`, it identifies the page for PINK.
            page: The page number in `material`.
            population: Other students' engagement from 0 to 1, to override PINK's estimate.

        Returns:
            P(engaged).
        """
        event = validate_event(student, topics, False, 0.0, material, page)
        indices = np.arange(len(event.topics))[None]
        coverage = np.array([list(event.topics.values())])
        rate, names = self._get_population_rate(event, population), list(event.topics)
        state = self._get_state()
        results = predict_pages(state, event.student, indices, coverage, names, {}, rate)
        return results.item(0, kernel.PROBABILITY)

    def parts(
        self,
        student: str,
        topics: NDArray[np.int32],
        coverage: FloatArray,
        names: Sequence[str],
        edits: Mapping[str, Mapping[str, float]] | None = None,
    ) -> pd.DataFrame:
        """Compute a student's interest, novelty and depth gap for many pages.

        Args:
            student: The student's id, which may be new.
            topics: Each page's topic indices into `names`, one row per page, padded with -1.
            coverage: The coverage of each topic, in the shape of `topics`.
            names: The topic names.
            edits: Means to override for this call, such as
                `{"loops": {"interest": 2.0, "knowledge": 0.1}}`.

        Returns:
            A row per page, with `interest`, `novelty` and `depth_gap` (total coverage minus
            knowledge, so positive for a difficult page).

        Raises:
            InputError: If the shapes differ, or an index is out of range.
        """
        state, topics, coverage = self._get_state(), np.asarray(topics), np.asarray(coverage)
        if topics.ndim != 2 or topics.shape != coverage.shape:
            raise InputError("topics and coverage must have the same shape, with a row per page.")
        if ((topics < -1) | (topics >= len(names))).any():
            raise InputError("topics must contain indices into names, or -1 as padding.")
        edited_means = _parse_edits(edits or {}, state.settings.model == "interest-tracing")
        results = predict_pages(state, str(student), topics, coverage, names, edited_means)
        columns = ["interest", "novelty", "depth_gap"]
        return pd.DataFrame(results[:, kernel.INTEREST_SCORE :], columns=columns)

    def state(self, student: str) -> pd.DataFrame:
        """Get a student's current estimates.

        Args:
            student: The student's id, which may be new.

        Returns:
            A table indexed by `topic`, with `interest`, `interest_sd`, `knowledge`, `knowledge_sd`
            and the number of `events`. It is empty for a new student.
        """
        state = self._get_state()
        rows = state.get_rows(str(student))
        return _build_belief_table(state, state.links[rows, TOPIC], state.beliefs[rows])

    def history(self, events: Events | Source) -> pd.DataFrame:
        """Replay one student from the prior, and record the state after each event.

        Args:
            events: One student's `Events`, or a file or DataFrame for `read_engagement`.

        Returns:
            A row per event and topic in time order, with `event` (the row index in `events`),
            `topic` and the columns of `state`.

        Raises:
            InputError: If `events` has several students.
        """
        events, state = as_events(events), LearnerState(self._parse_settings())
        if (student_count := events.table["student"].nunique()) > 1:
            raise InputError(
                f"events must have one student, not {format_count(student_count, 'student')}. "
                "Select one with events.select(students=ID)."
            )
        rows, topics, beliefs = trace_beliefs(state, events)
        table = _build_belief_table(state, topics, beliefs).reset_index()
        table.insert(0, "event", rows)
        return table

    def recommend(self, student: str, n: int = 5, **options: Any) -> Any:
        """Rank the pages that a student has not yet engaged with.

        Args:
            student: The student's id, which may be new.
            n: The maximum number of pages.
            **options: `balance`, the weights of `"interest"`, `"novelty"` and `"popularity"` (0.4,
                0.4 and 0.2 by default); `edits`, as in `parts`; and `revisit`, whether to fill up
                to `n` with pages already read (False by default).

        Returns:
            A table with `material`, `page`, `score` and `reason`, best first.

        Raises:
            InputError: If the model has no pages in `catalogue_`.
        """
        return recommend_pages(self, student, n, **options)

    @property
    def students_(self) -> list[str]:
        """The ids of the students whose state the model has."""
        return list(self._get_state().students)

    @property
    def catalogue_(self) -> Catalogue:
        """The pages in the fitted events, and the students who have read each."""
        if (catalogue := self._get_catalogue()) is None:
            raise NoPagesError(
                "This TrueLearn has no pages. Call fit, or pass material and page to update."
            )
        return catalogue

    def save(self, path: str | Path) -> None:
        """Write the parameters and every student's id and state to a safetensors file.

        Args:
            path: The output file.
        """
        with write_user_file(Path(path).expanduser()) as temporary_path:
            temporary_path.write_bytes(self._serialize())

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a model that `save` wrote. No code in the file is executed.

        Args:
            path: The safetensors file.

        Returns:
            The model, with its students' states.

        Raises:
            InputError: If the file is not such a model, or is corrupt.
        """
        return cls._deserialize(Path(path).expanduser())

    def _serialize(self) -> bytes:
        saved = SavedModel(self._get_state(), self._get_catalogue(), self._training_events)
        return serialize_truelearn(saved)

    @classmethod
    def _deserialize(cls, source: Path | bytes) -> Self:
        saved = load_truelearn(source)
        model = cls(**dict(saved.state.settings))
        return model._set_fitted(*saved, _fit_population(saved.training))

    def __sklearn_is_fitted__(self) -> bool:
        return self._state is not None and bool(self._state.students)

    def _set_fitted(
        self,
        state: LearnerState | None,
        catalogue: Catalogue | None,
        training: Events | None,
        population: Population | None,
    ) -> Self:
        self._state, self._catalogue, self._training_events = state, catalogue, training
        self._population = population  # fitted to `training`
        self._pending_events: list[Event] = []  # added to the catalogue in batches, for speed
        return self

    def _parse_settings(self) -> Settings:
        return parse_settings({name: getattr(self, name) for name in Settings.model_fields})

    def _get_state(self) -> LearnerState:
        """Return the state, which is created if empty, after checking the parameters against it."""
        settings = self._parse_settings()
        if self._state is None or not self._state.students:
            self._state = LearnerState(settings)
        elif settings != self._state.settings:
            raise InputError("This TrueLearn's parameters changed after fitting. Fit it again.")
        return self._state

    def _is_unopened_material(self, event: Event) -> bool:
        """Return whether `event` is not engaged, and on a whole material of the catalogue."""
        if event.engaged or event.page != WHOLE_MATERIAL_PAGE or not event.material:
            return False
        catalogue = self._get_catalogue()
        return catalogue is not None and event.material in set(
            catalogue.pages["material"][catalogue.is_whole]
        )

    def _get_catalogue(self) -> Catalogue | None:
        if self._pending_events:
            events = collect_events(self._pending_events)
            self._catalogue, self._pending_events = _extend_catalogue(self._catalogue, events), []
        return self._catalogue

    def _get_population_rate(self, event: Event, override: float | None) -> float:
        if override is not None:
            return validate_number("population", override, 0, 1)
        if self._population is None:
            return 0.5
        return self._population.predict(collect_events([event])).item()


def _fit_population(training: Events | None) -> Population | None:
    return None if training is None else Population().fit(training)


def _predict_population(
    settings: Settings, events: Events, population: Population | None
) -> FloatArray:
    if not settings.needs_population:
        return np.zeros(len(events))
    return from_others(events) if population is None else population.predict(events)


def _extend_catalogue(catalogue: Catalogue | None, events: Events) -> Catalogue:
    return Catalogue.from_events(events) if catalogue is None else catalogue.merge_events(events)


def _build_belief_table(
    state: LearnerState, topics: IndexArray, beliefs: FloatArray
) -> pd.DataFrame:
    """Return `beliefs` as the table of `TrueLearn.state`."""
    columns = {
        "interest": beliefs[:, kernel.INTEREST_MEAN],
        "interest_sd": np.sqrt(beliefs[:, kernel.INTEREST_MEAN + 1]),
        "knowledge": beliefs[:, kernel.KNOWLEDGE_MEAN],
        "knowledge_sd": np.sqrt(beliefs[:, kernel.KNOWLEDGE_MEAN + 1]),
        "events": beliefs[:, kernel.TOPIC_EVENT_COUNT].astype(np.int64),
    }
    names = list(state.topics)
    index = pd.Index([names[topic] for topic in topics], dtype=str, name="topic")
    return pd.DataFrame(columns, index)


def _parse_edits(
    edits: Mapping[str, Mapping[str, float]], is_tracing: bool
) -> dict[tuple[str, int], float]:
    """Validate `edits`, and return the edited means by (topic, column of `beliefs`)."""
    means = {}
    for topic, edit in edits.items():
        if not isinstance(edit, Mapping) or not set(edit) <= set(_BELIEF_COLUMNS):
            raise InputError(f"The edit of {topic!r} may set interest and knowledge, not {edit!r}.")
        for name, mean in edit.items():
            bounds = (0, 1) if is_tracing and name == "interest" else ()
            column = _BELIEF_COLUMNS[name]
            means[topic, column] = validate_number(f"The {name} of {topic!r}", mean, *bounds)
    return means
