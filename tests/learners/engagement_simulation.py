"""Simulated students with autocorrelated engagement, for evaluation tests and the benchmark."""

import numpy as np
import pandas as pd

from lector_widgets.learners.events import Events


def simulate_engagement(
    student_count=40,
    events_per_student=25,
    seed=0,
    *,
    signal=True,
    topic_count=60,
    first_student_id=0,
):
    """Return interleaved events with a random effect per student and visit, and tied times."""
    rng = np.random.default_rng(seed)
    size = student_count * events_per_student
    student = np.repeat(np.arange(student_count), events_per_student)
    new_visit = (rng.random(size) < 0.3) | (np.arange(size) % events_per_student == 0)
    visit = np.cumsum(new_visit) - 1
    material = rng.integers(0, 12, size)[visit]
    page = np.arange(size) - np.flatnonzero(new_visit)[visit] + 1
    log_odds = rng.normal(0, 1, student_count)[student] + rng.normal(0, 2, size)[visit]
    gaps = new_visit * rng.integers(2000, 90_000, size)
    time = gaps.reshape(student_count, events_per_student).cumsum(axis=1)
    table = pd.DataFrame(
        {
            "student": pd.Categorical((student + first_student_id).astype(str)),
            "material": pd.Categorical(material.astype(str)),
            "page": page,
            "time": time.ravel().astype(float),
            "engaged": rng.random(size) < 1 / (1 + np.exp(-log_odds * signal)),
            "new_visit": new_visit,
        }
    )
    topics = ((material * 5 + page)[:, None] + np.arange(5)) % topic_count
    coverage = rng.uniform(0.05, 0.4, topics.shape)
    events = Events(table, topics.astype(np.int32), coverage, [f"t{n}" for n in range(topic_count)])
    return events.take(np.argsort(table["time"].to_numpy(), kind="stable"))
