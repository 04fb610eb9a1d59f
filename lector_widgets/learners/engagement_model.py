"""`EngagementModel`, a logistic regression of engagement on a student's recent history."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import BaseModel, FiniteFloat
from scipy.special import expit
from sklearn.base import BaseEstimator

from lector_widgets.array_types import FloatArray
from lector_widgets.errors import InputError
from lector_widgets.file_io import open_model_file, save_model
from lector_widgets.learners.events import Event, Events, get_labels, has_topics
from lector_widgets.learners.history_features import (
    HISTORY_WEIGHTS,
    StudentHistory,
    compute_history_features,
)
from lector_widgets.learners.read import as_events, validate_event
from lector_widgets.learners.settings import validate_number
from lector_widgets.learners.truelearn import TrueLearn

_FORMAT, _VERSION = "lector-engagement-model", 1

_TOPIC_WEIGHTS = {"topics match the interests": 0.1, "topics suit the knowledge": 0.25}
# The weights before `fit`, which are also the center of the L2 penalty.
INITIAL_WEIGHTS = HISTORY_WEIGHTS | _TOPIC_WEIGHTS
_INITIAL_VECTOR = np.array(list(INITIAL_WEIGHTS.values()))

_MAX_ITERATIONS = 50


class _Header(BaseModel):
    """The file's JSON header. The topic beliefs are a serialized `TrueLearn` in the file."""

    penalty: float
    weights: dict[str, FiniteFloat]
    trails: dict[str, StudentHistory]


class EngagementModel(BaseEstimator):  # type: ignore[misc]
    """Logistic regression of engagement on recent history, visits, gaps, interest and novelty.

    Before `fit`, it uses fixed initial weights, which are not calibrated to a course.

    Args:
        penalty: The strength of the L2 penalty toward the initial weights, at least 1e-6.

    Example:
        >>> model = lw.EngagementModel().fit(train)
        >>> model.replay(test)
    """

    def __init__(self, penalty: float = 3.0) -> None:
        self.penalty = penalty
        self._weights = _INITIAL_VECTOR
        self._histories: dict[str, StudentHistory] = {}
        self._topic_model = TrueLearn("ink")  # INK estimates both interest and knowledge

    @property
    def weights_(self) -> "pd.Series[float]":
        """The coefficients in log-odds, indexed by feature name."""
        return pd.Series(self._weights, list(INITIAL_WEIGHTS), name="weight", copy=True)

    def fit(self, events: Any) -> Self:
        """Fit the weights. The student histories from `update` are kept.

        Args:
            events: `Events`, or a file or DataFrame for `read_engagement`.

        Returns:
            This model.
        """
        penalty = validate_number("penalty", self.penalty, 1e-6)
        events = as_events(events)
        features, labels = _compute_features(events), get_labels(events)
        self._weights = _fit_ridge_logistic(features, labels, _INITIAL_VECTOR, penalty)
        return self

    def replay(self, events: Any) -> FloatArray:
        """Predict each event before its label is seen, starting every student with no history.

        Args:
            events: `Events`, or a file or DataFrame for `read_engagement`.

        Returns:
            An array of P(engaged), in input order.
        """
        return np.asarray(expit(_compute_features(as_events(events)) @ self._weights))

    def explain(self, events: Any) -> pd.DataFrame:
        """Decompose the predictions of `replay` by feature.

        Args:
            events: `Events`, or a file or DataFrame for `read_engagement`.

        Returns:
            A table of events × features. Each row sums to the event's log-odds.
        """
        contributions = _compute_features(as_events(events)) * self._weights
        return pd.DataFrame(contributions, columns=list(INITIAL_WEIGHTS))

    def update(
        self,
        student: str,
        topics: Mapping[str, float],
        engaged: bool,
        time: float | datetime | None = None,
        *,
        material: str | None = None,
        page: int | None = None,
        new_visit: bool | None = None,
    ) -> float:
        """Add a student's next event to their history. The weights are unchanged.

        Args:
            student: The student's id, which may be new.
            topics: Coverage by topic name, leading topics first. It may be empty.
            engaged: Whether the student engaged.
            time: Seconds or a datetime. None means the time of the student's last event.
            material: The material's id.
            page: The page number in `material`. None means 1.
            new_visit: Whether the event starts a visit. By default, it does after a change of
                material or a pause of over 30 minutes.

        Returns:
            P(engaged) before the update.
        """
        event = self._build_event(student, topics, engaged, time, material, page)
        probability = float(expit(self._compute_next_features(event, new_visit) @ self._weights))
        self._topic_model.update(event.student, event.topics, event.engaged, event.time)
        self._histories.setdefault(event.student, StudentHistory()).add_event(event, new_visit)
        return probability

    def predict(
        self,
        student: str,
        topics: Mapping[str, float],
        time: float | datetime | None = None,
        *,
        material: str | None = None,
        page: int | None = None,
        new_visit: bool | None = None,
    ) -> float:
        """Predict a student's next event, without updating their history.

        Args:
            student: The student's id, which may be new.
            topics: Coverage by topic name, leading topics first. It may be empty.
            time: Seconds or a datetime. None means the time of the student's last event.
            material: The material's id.
            page: The page number in `material`. None means 1.
            new_visit: Whether the event starts a visit. By default, it does after a change of
                material or a pause of over 30 minutes.

        Returns:
            P(engaged).
        """
        event = self._build_event(student, topics, False, time, material, page)
        return float(expit(self._compute_next_features(event, new_visit) @ self._weights))

    def reasons(
        self,
        student: str,
        topics: Mapping[str, float],
        time: float | datetime | None = None,
        *,
        material: str | None = None,
        page: int | None = None,
        new_visit: bool | None = None,
    ) -> "pd.Series[float]":
        """Decompose the prediction of `predict` by feature.

        Args:
            student: The student's id, which may be new.
            topics: Coverage by topic name, leading topics first. It may be empty.
            time: Seconds or a datetime. None means the time of the student's last event.
            material: The material's id.
            page: The page number in `material`. None means 1.
            new_visit: Whether the event starts a visit. By default, it does after a change of
                material or a pause of over 30 minutes.

        Returns:
            A Series of the nonzero log-odds contributions, largest absolute value first.
        """
        event = self._build_event(student, topics, False, time, material, page)
        features = self._compute_next_features(event, new_visit)
        contributions = (self.weights_ * features).rename("log odds")
        return contributions[contributions != 0].sort_values(key=abs, ascending=False)

    def save(self, path: str | Path) -> None:
        """Write the weights, and the ids and histories from `update`, to a safetensors file.

        Args:
            path: The output file.
        """
        weights = dict(zip(INITIAL_WEIGHTS, self._weights.tolist(), strict=True))
        header = _Header(penalty=self.penalty, weights=weights, trails=self._histories)
        arrays = {"beliefs": np.frombuffer(self._topic_model._serialize(), np.uint8)}
        save_model(Path(path).expanduser(), _FORMAT, _VERSION, header.model_dump_json(), arrays)

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a model that `save` wrote. No code in the file is executed.

        Args:
            path: The safetensors file.

        Returns:
            The model, with its student histories.

        Raises:
            InputError: If the file is not such a model, or is corrupt.
        """
        path = Path(path).expanduser()
        with open_model_file(path, "EngagementModel", _FORMAT, _VERSION) as (text, arrays):
            header = _Header.model_validate_json(text)
            if list(header.weights) != list(INITIAL_WEIGHTS):
                raise ValueError
            try:
                topic_model = TrueLearn._deserialize(arrays["beliefs"].tobytes())
            except InputError as error:
                raise ValueError from error  # so that the message names the user's file
        model = cls(header.penalty)
        model._weights = np.array(list(header.weights.values()))
        model._histories, model._topic_model = header.trails, topic_model
        return model

    def _build_event(
        self, student: str, topics: Mapping[str, float], engaged: bool,
        time: float | datetime | None, material: str | None, page: int | None,
    ) -> Event:  # fmt: skip
        if time is None:
            time = self._histories.get(str(student), StudentHistory()).last_time
        event = validate_event(student, topics, engaged, time, material, page)
        return event._replace(page=1) if page is None else event  # as in a table with no pages

    def _compute_next_features(self, event: Event, new_visit: bool | None) -> FloatArray:
        history = self._histories.get(event.student, StudentHistory())
        features = history.compute_features(event, new_visit)
        if not event.topics:
            return np.append(features, [0, 0])
        topics = np.arange(len(event.topics), dtype=np.int32)[None]
        coverage = np.array([list(event.topics.values())])
        parts = self._topic_model.parts(event.student, topics, coverage, list(event.topics))
        return np.append(features, [2 * parts[name].item() - 1 for name in ("interest", "novelty")])


def _compute_features(events: Events) -> FloatArray:
    features = np.zeros((len(events), len(_INITIAL_VECTOR)))
    features[:, : len(HISTORY_WEIGHTS)] = compute_history_features(events)
    if has_topics(events):
        has_topic = events.topics[:, 0] >= 0
        models = TrueLearn("interest"), TrueLearn("novel")
        for column, model in enumerate(models, len(HISTORY_WEIGHTS)):
            features[:, column] = (2 * model.replay(events) - 1) * has_topic
    return features


def _fit_ridge_logistic(
    features: FloatArray, engaged: NDArray[np.bool_], initial: FloatArray, penalty: float
) -> FloatArray:
    """Fit logistic regression by Newton's method, with an L2 penalty toward `initial`.

    scikit-learn's penalty is always toward 0, and it rejects labels of a single class.
    """

    def compute_loss(weights: FloatArray) -> float:
        log_odds = features @ weights
        log_loss = np.logaddexp(0, np.where(engaged, -log_odds, log_odds)).sum()
        return float(log_loss + penalty * ((weights - initial) ** 2).sum() / 2)

    weights, best_loss = initial, compute_loss(initial)
    for _ in range(_MAX_ITERATIONS):
        probability = expit(features @ weights)
        gradient = features.T @ (probability - engaged) + penalty * (weights - initial)
        hessian = (features.T * (probability * (1 - probability))) @ features
        step = np.linalg.lstsq(hessian + penalty * np.eye(len(weights)), gradient)[0]
        while np.abs(step).max() > 1e-6 and (loss := compute_loss(weights - step)) > best_loss:
            step /= 2
        if np.abs(step).max() <= 1e-6:
            break
        weights, best_loss = weights - step, loss
    return weights
