"""Time `highlight_signal` against refitting scikit-learn's ridge for each permutation.

`python -m benchmarks.highlight_signal`; with `--rates`, print its power and false positive rate on
simulated classes instead.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from sklearn.linear_model import Ridge
from sklearn.model_selection import permutation_test_score

import lector_widgets as lw
from benchmarks.timing import measure_seconds
from tests.highlights.signal_simulation import simulate_correlated_noise, simulate_signal

RUN_COUNT, PEER_FIT_COUNT = 100, 10
SIMULATIONS: dict[str, Callable[[int], Any]] = {
    "3 key sentences of 40": simulate_signal,
    "3 key sentences of 100": partial(simulate_signal, sentence_count=100, sentence_length=5),
    "3 of 60, no punctuation": partial(simulate_signal, sentence_count=60, is_punctuated=False),
    "two types of reader": partial(simulate_signal, kind="reader type"),
    "amount": partial(simulate_signal, kind="amount"),
    "every one of 30 sentences": partial(simulate_signal, kind="dense", sentence_count=30),
    "noise": partial(simulate_signal, r2=0),
    "noise, 6 sections that share students": simulate_correlated_noise,
}


def print_speed() -> None:
    highlights, scores = simulate_signal(
        0, student_count=142, sentence_count=150, sentence_length=20
    )
    run_test = partial(lw.highlight_signal, highlights, scores)
    for name in ("auto", "word", "sentence", "topics", "pca(7)", "pca(10%)"):
        print(f"142 × 3,000, {name}: {measure_seconds(partial(run_test, name), 2):.2f} s")

    matrix = highlights.matrix().astype(float)
    targets = scores.set_index("student")["score"][matrix.index]
    refit = partial(permutation_test_score, Ridge(0.01), matrix.to_numpy(), targets, cv=10)
    peer_seconds = (
        measure_seconds(partial(refit, n_permutations=PEER_FIT_COUNT - 1)) * 1000 / PEER_FIT_COUNT
    )
    lector_seconds = measure_seconds(partial(run_test, "word", penalty=0.01), 2)
    speedup = peer_seconds / lector_seconds
    print(f"Ridge on words: {lector_seconds:.2f} s, {speedup:.0f}× faster than scikit-learn")
    print(f"  (its {peer_seconds:.0f} s for 999 shuffles is scaled up from {PEER_FIT_COUNT - 1})")

    large = simulate_signal(0, student_count=1000, sentence_count=150, sentence_length=20)
    print(f"1,000 × 3,000, auto: {measure_seconds(partial(lw.highlight_signal, *large)):.1f} s")


def print_detection_rates() -> None:
    # The default's p-value does not depend on the folds, so two are enough.
    run_test = partial(lw.highlight_signal, folds=2, shuffles=199)
    for name, simulate in SIMULATIONS.items():
        rate = np.mean(
            [run_test(*simulate(seed)).beats_chance() for seed in range(1000, 1000 + RUN_COUNT)]
        )
        print(f"{name}: beats chance in {rate:.0%} of {RUN_COUNT} runs", flush=True)


if __name__ == "__main__":
    print_detection_rates() if "--rates" in sys.argv else print_speed()
