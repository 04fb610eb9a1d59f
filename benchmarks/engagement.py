"""Learner models' scores on the PEEK samples, and their speed on simulated students.

`python -m benchmarks.engagement`
"""

from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import lector_widgets as lw
from benchmarks.timing import measure_seconds
from lector_widgets.learners.baselines import BASELINES
from lector_widgets.learners.cross_validation import resolve_model
from tests.learners.engagement_simulation import simulate_engagement

DATA = Path(__file__).parents[2] / "shared" / "data" / "engagement"
SEED_COUNT = 10


def print_scores() -> None:
    """Print cross-validated scores, and the range of the AUC over fold assignments."""
    labels = lw.read_engagement(DATA / "peek-labels-only.csv")
    result = lw.evaluate_learners(labels)
    print(result.notes[0], result.verdict, sep="\n")
    for events in ("all", "later", "visit", "first"):
        print(f"\n{events}\n{result.summary(events).round(3).to_string()}")
    evaluations = (
        lw.evaluate_learners(labels, models="lector", random_state=seed)
        for seed in range(SEED_COUNT)
    )
    aucs = [evaluation.summary("all")["AUC"]["lector"] for evaluation in evaluations]
    print(f"\nAUC on all events over {SEED_COUNT} deals: {min(aucs):.3f} to {max(aucs):.3f}")

    result = lw.evaluate_learners(DATA / "peek-sample.csv", models="all")
    print(f"\n{result.notes[0]} Default settings.\n{result.table.round(3).to_string()}")


def print_speed() -> None:
    """Print each model's throughput, in millions of events per second."""
    train, test = (
        simulate_engagement(10_000, 50),
        simulate_engagement(10_000, 50, seed=1, first_student_id=10_000),
    )
    rows = {}
    for name in ("lector", *BASELINES):
        model = resolve_model(name).fit(simulate_engagement())
        model.replay(simulate_engagement())
        fit_seconds, replay_seconds = (
            measure_seconds(partial(model.fit, train)),
            measure_seconds(partial(model.replay, test), 2),
        )
        rows[name] = {"seconds to fit": fit_seconds, "M events/s": len(test) / replay_seconds / 1e6}
    no_topics, model = replace(test, topics=np.full_like(test.topics, -1)), lw.EngagementModel()
    rows["lector, no topics"] = {
        "seconds to fit": measure_seconds(partial(model.fit, no_topics)),
        "M events/s": len(no_topics) / measure_seconds(partial(model.replay, no_topics), 2) / 1e6,
    }
    print(f"\n{len(test):,} simulated events\n{pd.DataFrame(rows).T.round(2).to_string()}")
    total_seconds = measure_seconds(lambda: lw.evaluate_learners(train, test).verdict)
    print(f"evaluate_learners, with its verdict: {total_seconds:.1f} s")


if __name__ == "__main__":
    if DATA.is_dir():
        print_scores()
    else:
        print("The PEEK samples are not part of a clone, so their scores are skipped.")
    print_speed()
