"""The TrueLearn paper's learner-weighted measures, with AUC and log loss."""

import numpy as np
from numpy.typing import NDArray

from lector_widgets.array_types import FloatArray
from lector_widgets.stats import compute_auc

PAPER_MEASURES = ("accuracy", "precision", "recall", "F1")
MEASURES = (*PAPER_MEASURES, "AUC", "log loss")
# Trivial rules predict 0 or 1, so without clipping one error would make the log loss infinite.
_MIN_PROBABILITY = 0.01


def compute_student_measures(
    student: NDArray[np.intp], engaged: NDArray[np.bool_], predicted: NDArray[np.bool_]
) -> dict[str, FloatArray]:
    """Return each student's accuracy, precision, recall and F1, taking 0/0 as 0 (section 3.8)."""
    cells = student * 4 + engaged * 2 + predicted
    tn, fp, fn, tp = np.bincount(cells, minlength=4 * (student.max() + 1)).reshape(-1, 4).T
    return {
        "accuracy": (tp + tn) / np.maximum(tp + tn + fp + fn, 1),
        "precision": tp / np.maximum(tp + fp, 1),
        "recall": tp / np.maximum(tp + fn, 1),
        "F1": 2 * tp / np.maximum(2 * tp + fp + fn, 1),
    }


def compute_weighted_measures(
    student: NDArray[np.intp], engaged: NDArray[np.bool_], predicted: NDArray[np.bool_]
) -> dict[str, float]:
    """Return the mean of the students' measures, weighted by their event counts."""
    weights = np.bincount(student)
    measures = compute_student_measures(student, engaged, predicted)
    return {name: float(np.average(values, weights=weights)) for name, values in measures.items()}


def compute_log_losses(engaged: NDArray[np.bool_], probability: FloatArray) -> FloatArray:
    """Return each event's log loss."""
    likelihood = np.where(engaged, probability, 1 - probability)
    return np.asarray(-np.log(np.clip(likelihood, _MIN_PROBABILITY, 1 - _MIN_PROBABILITY)))


def compute_measures(
    student: NDArray[np.intp], engaged: NDArray[np.bool_], probability: FloatArray, threshold: float
) -> dict[str, float]:
    """Return all `MEASURES`. AUC and log loss pool the events; AUC is NaN with one class."""
    has_both_labels = engaged.any() and not engaged.all()
    return compute_weighted_measures(student, engaged, probability >= threshold) | {
        "AUC": float(compute_auc(engaged, probability)) if has_both_labels else np.nan,
        "log loss": float(compute_log_losses(engaged, probability).mean()),
    }
