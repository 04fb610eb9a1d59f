"""Grid search of a learner model's parameters on training students."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from sklearn.base import clone
from sklearn.model_selection import ParameterGrid

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_names
from lector_widgets.learners.baselines import Baseline
from lector_widgets.learners.cross_validation import (
    create_student_folds,
    cross_val_predict,
    get_threshold,
    resolve_model,
)
from lector_widgets.learners.engagement_model import EngagementModel
from lector_widgets.learners.events import compute_event_order, get_labels
from lector_widgets.learners.metrics import MEASURES, compute_measures
from lector_widgets.learners.read import as_events
from lector_widgets.learners.truelearn import TrueLearn
from lector_widgets.progress import create_progress_bar
from lector_widgets.validation import validate_choice

_MAX_TRIALS = 5_000

# Each list starts with the default, which therefore wins ties.
_INTEREST_GRID = {"interest_mean": [0.0, 0.8, 0.95], "interest_variance": [0.5, 10.0, 300.0]}
_NOVEL_GRID = {"knowledge_beta": [0.35, 0.5, 1.0], "knowledge_variance": [0.5, 0.1, 0.02]}
_GRIDS: dict[str, dict[str, list[Any]]] = {
    "interest": {"topics": [5, 3, 1], **_INTEREST_GRID},
    "interest-tracing": {"topics": [5, 3, 1], "guess": [0.1, 0.3], "slip": [0.1, 0.3]},
    "knowledge": {
        "topics": [5, 3, 1],
        "knowledge_mean": [0.0, 0.2],
        "positive_only": [True, False],
    },
    "novel": {"topics": [5, 3, 1], **_NOVEL_GRID},
    "ink-and": {"knowledge_topics": [None, 3], "interest_mean": [0.0, 0.8, 0.95]},
    "ink-or": {"knowledge_topics": [None, 3], "interest_mean": [0.0, 0.8, 0.95]},
    "ink-logistic": {"learning_rate": [0.5, 0.1, 1.5, 5.0]},
    "ink-perceptron": {"learning_rate": [0.5, 0.1, 1.5, 5.0]},
    "ink": {"greedy": [False, True], "weight_tau": [0.0, 0.5], "weight_variance": [0.5, 5.0]},
    "pink-switch": {"switch_after": [1, 2, 3, 5], "greedy": [False, True]},
    "pink": {"greedy": [False, True], "weight_tau": [0.0, 0.5], "weight_variance": [0.5, 5.0]},
}


def tune_learner(
    model: Any,
    train_events: Any,
    grid: Mapping[str, Sequence[Any]] | None = None,
    *,
    measure: str | None = None,
    folds: int = 3,
    random_state: int = 0,
) -> Any:
    """Grid-search a learner model's parameters, by cross-validation over students.

    Args:
        model: A model or its name, as in `evaluate_learners`.
        train_events: `Events`, or a file or DataFrame for `read_engagement`.
        grid: Lists of values by parameter name, with at most 5,000 combinations. Each built-in
            model has a default grid.
        measure: `"accuracy"`, `"precision"`, `"recall"`, `"F1"`, `"AUC"` or `"log loss"`. The
            default is log loss for `EngagementModel`, and otherwise F1.
        folds: The number of cross-validation folds.
        random_state: The seed of the folds.

    Returns:
        A copy of the model with the best parameters, fitted to `train_events`. Its `tuning_` table
        has each trial's parameters and measures, best first.

    Raises:
        InputError: If `grid` is invalid, or no student has a second event.

    Example:
        >>> tuned = lw.tune_learner("novel", train, {"knowledge_beta": [0.2, 0.35, 0.5]})
    """
    model, events = resolve_model(model), as_events(train_events)
    if measure is None:
        measure = "log loss" if isinstance(model, EngagementModel) else "F1"
    validate_choice("measure", measure, MEASURES)
    trials = _expand_grid(model, _get_default_grid(model) if grid is None else grid)
    splits, order = create_student_folds(events, folds, random_state), compute_event_order(events)
    if not (has_history := order.position > 0).any():
        raise InputError("No student has a second event, so there is nothing to tune on.")
    student, engaged = order.student[has_history], get_labels(events)[has_history]

    rows = []
    with create_progress_bar(len(trials), "Tuning", "setting") as bar:
        for settings in trials:
            candidate = clone(model).set_params(**settings)
            predictions = cross_val_predict(candidate, events, splits)[has_history]
            measures = compute_measures(student, engaged, predictions, get_threshold(candidate))
            rows.append(settings | measures)
            bar.update()
    table = pd.DataFrame(rows).sort_values(measure, ascending=measure == "log loss", kind="stable")
    tuned = clone(model).set_params(**trials[table.index[0]])
    tuned.fit(events)
    tuned.tuning_ = table.reset_index(drop=True)
    return tuned


def _get_default_grid(model: Any) -> Mapping[str, Sequence[Any]]:
    if isinstance(model, TrueLearn):
        return _GRIDS[model.model]
    if isinstance(model, EngagementModel):
        return {"penalty": [3.0, 0.3, 30.0, 300.0]}
    if isinstance(model, Baseline):
        return {}  # `fit` tunes its only parameter, the threshold
    raise InputError(f"Give a grid for {type(model).__name__}, as in {{'parameter': [1, 2]}}.")


def _expand_grid(model: Any, grid: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    try:
        trials = ParameterGrid(dict(grid))
    except (TypeError, ValueError) as error:
        raise InputError(f"grid must give each parameter a list of values. {error}") from None
    if unknown := sorted(set(grid).difference(params := model.get_params())):
        raise InputError(
            f"The model has no parameter {format_names(unknown)}, only {format_names(params, 40)}."
        )
    if len(trials) > _MAX_TRIALS:
        raise InputError(f"grid has {len(trials):,} combinations. The limit is {_MAX_TRIALS:,}.")
    return list(trials)
