"""Model lookup by name, and cross-validation by student."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from sklearn.base import clone

from lector_widgets.array_types import FloatArray
from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count
from lector_widgets.learners import baselines
from lector_widgets.learners.baselines import TRIVIAL_BASELINES, Baseline
from lector_widgets.learners.engagement_model import EngagementModel
from lector_widgets.learners.events import Events, compute_event_order
from lector_widgets.learners.settings import parse_settings
from lector_widgets.learners.truelearn import TrueLearn
from lector_widgets.stats import Fold, create_repeated_folds
from lector_widgets.validation import validate_choice, validate_integer

LECTOR_MODEL = "lector"
TRUELEARN_MODELS = (
    "interest-tracing",
    "interest",
    "knowledge",
    "novel",
    "ink-and",
    "ink-or",
    "ink-logistic",
    "ink-perceptron",
    "ink",
    "pink-switch",
    "pink",
)
ALL_MODELS = (LECTOR_MODEL, *TRUELEARN_MODELS, *baselines.BASELINES)
_DEFAULT_BASELINES = ("tf-cosine", "jaccard-students", "population")
DEFAULT_MODELS = (LECTOR_MODEL, "pink", "ink", "novel", "interest", *_DEFAULT_BASELINES)
TOPIC_MODELS = (*TRUELEARN_MODELS, *baselines.TOPIC_BASELINES)


def resolve_model(model: Any) -> Any:
    """Return a new model for a name, or `model` itself if it has `fit` and `replay`."""
    if not isinstance(model, str):
        if not all(hasattr(model, method) for method in ("fit", "replay")):
            raise InputError(f"A model must be a name, or have fit and replay methods: {model!r}.")
        return model
    validate_choice("A model's name", model, ALL_MODELS)
    if model == LECTOR_MODEL:
        return EngagementModel()
    return TrueLearn().set_params(model=model) if model in TRUELEARN_MODELS else Baseline(model)


def resolve_models(models: Any) -> dict[str, Any]:
    """Return the models by name, followed by the trivial baselines."""
    if isinstance(models, Mapping):
        pairs = [(str(name), resolve_model(model)) for name, model in models.items()]
    else:
        is_iterable = isinstance(models, Iterable) and not isinstance(models, str)
        requested = ALL_MODELS if models == "all" else models if is_iterable else [models]
        pairs = [(_get_model_name(model), model) for model in map(resolve_model, requested)]
    models_by_name = dict(pairs)
    if len(models_by_name) < len(pairs):
        raise InputError("Two models have the same name. Give a dict of names and models.")
    for name in TRIVIAL_BASELINES:
        if getattr(models_by_name.setdefault(name, Baseline(name)), "name", None) != name:
            raise InputError(f"{name!r} is a baseline's name. Rename your model.")
    return models_by_name


def get_threshold(model: Any) -> float:
    """Return the minimum probability at which `model` predicts engagement."""
    return float(getattr(model, "threshold", 0.5))


def predict_held_out(model: Any, train: Events, test: Events) -> FloatArray:
    """Fit a copy of `model` to `train`, and return its predictions for `test`."""
    estimator = clone(model, safe=False)
    # Of the TrueLearn models, only PINK's replay depends on the fit.
    if type(estimator) is not TrueLearn or parse_settings(estimator.get_params()).needs_population:
        estimator.fit(train)
    predictions = np.asarray(estimator.replay(test), float)
    if predictions.shape != (len(test),) or not ((predictions >= 0) & (predictions <= 1)).all():
        raise InputError(f"{model!r} must return one probability, from 0 to 1, for each event.")
    return predictions


def cross_val_predict(model: Any, events: Events, folds: list[Fold]) -> FloatArray:
    """Return each event's prediction by a model fitted to the other folds."""
    predictions = np.empty(len(events))
    for fold in folds:
        train, test = events.take(fold.train), events.take(fold.test)
        predictions[fold.test] = predict_held_out(model, train, test)
    return predictions


def _get_model_name(model: Any) -> str:
    if isinstance(model, EngagementModel):
        return LECTOR_MODEL
    if isinstance(model, TrueLearn):
        return str(model.model)
    return model.name if isinstance(model, Baseline) else type(model).__name__


def create_student_folds(events: Events, folds: int, random_state: int) -> list[Fold]:
    """Return the training and test rows of each fold, with no student in both."""
    student = compute_event_order(events).student
    event_counts = np.bincount(student)
    if validate_integer("folds", folds, 2) > len(event_counts):
        raise InputError(
            f"folds={folds} needs at least {folds} students, and these events have "
            f"{format_count(len(event_counts), 'student')}. Give more students, or fewer folds."
        )
    splits = create_repeated_folds(np.zeros(len(event_counts)), folds, 1, random_state)
    test_masks = (np.isin(student, split.test) for split in splits)
    return [Fold(np.flatnonzero(~mask), np.flatnonzero(mask)) for mask in test_masks]
