"""Compare `LogisticPCA` with PyPI's logisticpca: `python -m benchmarks.logistic_pca`.

The highlights are simulated. logisticpca takes seconds per iteration, so it runs only a few.
"""

import warnings
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

import lector_widgets as lw
from benchmarks.timing import measure_seconds

COMPONENT_COUNT, PEER_MAX_ITER = 7, 4


def simulate_highlights(student_count: int, word_count: int, seed: int = 0) -> NDArray[np.bool_]:
    """Return a students × words matrix of phrase highlights with noisy ends, from five factors."""
    rng = np.random.default_rng(seed)
    starts = np.arange(0, word_count, 12)
    logits = rng.normal(size=(student_count, 5)) @ rng.normal(0, 0.6, (5, len(starts)))
    logits += rng.normal(-2.5, 1, len(starts))
    is_highlighted = np.zeros((student_count, word_count), bool)
    for student, phrase in np.argwhere(logits > rng.logistic(size=logits.shape)):
        first, last = rng.integers(0, 5, 2)
        is_highlighted[student, starts[phrase] + first : starts[phrase] + 12 - last] = True
    return is_highlighted


def measure_fit(name: str, model: Any, matrix: NDArray[np.bool_]) -> tuple[float, int]:
    """Print a table row, and return the fit's seconds and iteration count."""
    seconds = measure_seconds(partial(model.fit, matrix))
    print(
        f"| {name} | {len(matrix):,} × {matrix.shape[1]:,} | {model.n_iter_} | {seconds:.2f} "
        f"| {1000 * seconds / model.n_iter_:,.1f} | {model.deviance_explained_:.4f} |"
    )
    return seconds, model.n_iter_


if __name__ == "__main__":
    from logisticpca import LogisticPCA as Peer

    warnings.simplefilter("ignore")
    matrix = simulate_highlights(142, 3000)
    print("| Fit | Table | Steps | Seconds | ms a step | Deviance explained |")
    print("|---" * 6 + "|")
    peer = Peer(COMPONENT_COUNT, max_iter=PEER_MAX_ITER)
    peer_time, peer_steps = measure_fit("logisticpca, stopped early", peer, matrix)
    model = lw.LogisticPCA(COMPONENT_COUNT, max_iter=1)
    while model.fit(matrix).deviance_explained_ < peer.deviance_explained_ and model.max_iter < 100:
        model.max_iter += 1
    equal_time, equal_steps = measure_fit("Lector, to the same deviance", model, matrix)
    measure_fit("Lector, to convergence", lw.LogisticPCA(COMPONENT_COUNT), matrix)
    for size in [(20_000, 100), (1000, 20_000)]:
        measure_fit(
            "Lector, to convergence", lw.LogisticPCA(COMPONENT_COUNT), simulate_highlights(*size)
        )
    ratio = peer_time / equal_time
    print(
        f"\nEqual deviance: {ratio:,.0f}× in all, {ratio * equal_steps / peer_steps:,.0f}× a step"
    )
