"""Labels and descriptive names of the latent axes."""

from collections.abc import Sequence

import numpy as np

from lector_widgets.array_types import FloatArray

_MIN_NAMED_CORRELATION = 0.2


def create_axis_labels(dimensions: int) -> list[str]:
    """Return z1, z2 and so on, as in the paper's Figure 5."""
    return [f"z{number}" for number in range(1, dimensions + 1)]


def compute_correlations(points: FloatArray, inputs: FloatArray) -> FloatArray:
    """Return Pearson's r as axes × features, with 0 where either is constant."""
    axes, features = points - points.mean(axis=0), inputs - inputs.mean(axis=0)
    norms = np.outer(np.linalg.norm(axes, axis=0), np.linalg.norm(features, axis=0))
    return np.asarray(axes.T @ features / np.where(norms > 1e-12, norms, np.inf))


def create_axis_names(correlations: FloatArray, features: Sequence[str]) -> list[str]:
    """Name each axis by its two most correlated `features`, as in "more NEXT, less PREV"."""
    names = []
    for row in correlations:
        phrases = [
            f"{'more' if row[index] > 0 else 'less'} {features[index]}"
            for index in np.argsort(-abs(row))[:2]
            if abs(row[index]) >= _MIN_NAMED_CORRELATION
        ]
        names.append(", ".join(phrases) or "no single feature")
    return names
