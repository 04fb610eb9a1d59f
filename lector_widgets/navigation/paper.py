"""The paper's jump relevance R₂, and the weight with which it is mixed with R₁."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lector_widgets.array_types import FloatArray
from lector_widgets.stats import create_repeated_folds

_WEIGHT_GRID = np.linspace(0, 1, 21)
_FOLD_COUNT = 3


def jump_relevance(counts: NDArray[Any]) -> FloatArray:
    """Return R₂ = tanh(P / (1 − P)) from start × end counts. It is 0 from a page with no jumps."""
    jumps = np.asarray(counts, float)
    other_jumps = jumps.sum(axis=1, keepdims=True) - jumps
    odds = np.divide(jumps, other_jumps, out=np.where(jumps > 0, np.inf, 0), where=other_jumps > 0)
    return np.asarray(np.tanh(odds))


def point_alienation(relevance: NDArray[Any], counts: NDArray[Any]) -> float:
    """Return Guttman's point alienation J, averaged over the start pages that have a jump.

    Both arguments are start × end, and one end is preferred to another if `counts` has more jumps
    to it. J is −1 if `relevance` orders every such pair alike, 1 if the other way, and 0 if it ties
    them all. The start page itself is in no pair. With no pair at all, J is NaN.
    """
    relevance = np.asarray(relevance, float)
    alienations = _compute_alienations(relevance, np.zeros(counts.shape), counts, [1])
    return float(alienations.mean()) if len(alienations) else float("nan")


def mixing_weight(decks: Sequence[tuple[FloatArray, pd.DataFrame]], random_state: int = 0) -> float:
    """Return the α in α R₁ + (1 − α) R₂ with the least alienation on held-out students.

    Each deck is a pair of its R₁ and its jumps, with `student`, and `start` and `end` as indices
    into R₁. Each third of the students is held out of R₂ in turn. A tie goes to the α nearest 0.5.
    α is 1 with no jumps, and 0.5 with only one student.
    """
    students = pd.Index(sorted({name for _, jumps in decks for name in jumps["student"].unique()}))
    if len(students) < 2:
        return 0.5 if len(students) else 1.0
    totals = np.zeros(len(_WEIGHT_GRID))
    for fold in create_repeated_folds(np.zeros(len(students)), _FOLD_COUNT, 1, random_state):
        for similarity, jumps in decks:
            is_test = jumps["student"].isin(students[fold.test])
            relevance = jump_relevance(_count_jumps(jumps[~is_test], len(similarity)))
            test_counts = _count_jumps(jumps[is_test], len(similarity))
            matrices = np.asarray(similarity), relevance, test_counts
            totals += _compute_alienations(*matrices, _WEIGHT_GRID).sum(axis=0)
    best = _WEIGHT_GRID[np.isclose(totals, totals.min(), rtol=0, atol=1e-9)]
    return round(float(best[np.abs(best - 0.5).argmin()]), 2)


def _count_jumps(jumps: pd.DataFrame, page_count: int) -> NDArray[np.intp]:
    cells = jumps["start"].to_numpy(np.intp) * page_count + jumps["end"].to_numpy(np.intp)
    return np.bincount(cells, minlength=page_count**2).reshape(page_count, page_count)


def _compute_alienations(
    first: FloatArray, second: FloatArray, counts: NDArray[Any], weights: Any
) -> FloatArray:
    """Return the paper's J_s, as start pages with a preference × `weights` of `first`."""
    alpha = np.asarray(weights, float)[:, None]
    rows = []
    for start in np.flatnonzero(counts.any(axis=1)):
        ends = np.delete(np.arange(counts.shape[1]), start)
        end_counts = counts[start, ends]
        targets = np.flatnonzero(end_counts)
        better, worse = np.nonzero(end_counts[targets, None] > end_counts)
        if len(better):
            mixed = alpha * first[start, ends] + (1 - alpha) * second[start, ends]
            differences = mixed[:, targets[better]] - mixed[:, worse]
            total = np.abs(differences).sum(axis=1)
            rows.append(-differences.sum(axis=1) / np.where(total > 0, total, 1))
    return np.array(rows).reshape(-1, len(alpha))
