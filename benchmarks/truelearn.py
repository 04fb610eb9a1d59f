"""Compare TrueLearn INK with the `truelearn` library, on simulated events shaped like PEEK's.

pip install --no-deps truelearn==1.1.0 trueskill mpmath six
python -m benchmarks.truelearn
"""

import time
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import lector_widgets as lw
from benchmarks.timing import measure_seconds
from lector_widgets.learners.events import Events
from lector_widgets.learners.settings import MODELS

PAGE_COUNT, TOPIC_COUNT, TOPICS_PER_PAGE = 40_000, 30_000, 5


def simulate_events(size: int, students: int, seed: int = 0) -> Events:
    """Return interleaved events, in which each student stays around a few neighbouring pages."""
    rng = np.random.default_rng(seed)
    steps = rng.integers(1, 4, (PAGE_COUNT, TOPICS_PER_PAGE)).cumsum(axis=1)
    topics = ((np.arange(PAGE_COUNT)[:, None] // 2 + steps) % TOPIC_COUNT).astype(np.int32)
    coverage = rng.uniform(0.05, 0.4, topics.shape)
    student = rng.integers(students, size=size)
    page = (
        rng.integers(PAGE_COUNT, size=students)[student] + rng.geometric(0.05, size)
    ) % PAGE_COUNT
    table = pd.DataFrame(
        {
            "student": pd.Categorical.from_codes(student, pd.RangeIndex(students).astype(str)),
            "material": pd.Categorical.from_codes(page // 8, pd.RangeIndex(PAGE_COUNT).astype(str)),
            "page": page % 8 + 1,
            "time": np.sort(rng.uniform(0, 3e7, size)).round(),
            "engaged": rng.random(size) < rng.beta(2, 2, students)[student],
            "new_visit": False,
        }
    )
    return Events(table, topics[page], coverage[page], [str(n) for n in range(TOPIC_COUNT)])


def predict_with_truelearn(
    events: Events, model: str = "INK", **settings: Any
) -> tuple[NDArray[Any], float]:
    """Return `truelearn`'s predictions for events in time order, and the elapsed seconds."""
    from truelearn import learning, models

    def create_knowledge(topics: list[int], coverage: list[float], timestamp: float) -> Any:
        components = [
            models.KnowledgeComponent(mean=c, variance=1e-9, timestamp=timestamp) for c in coverage
        ]
        return models.Knowledge(dict(zip(topics, components, strict=True)))

    times = events.table["time"].tolist()
    rows = zip(events.topics.tolist(), events.coverage.tolist(), times, strict=True)
    peer_events = [models.EventModel(create_knowledge(*event), event[2]) for event in rows]
    learners = {
        student: getattr(learning, f"{model}Classifier")(**settings)
        for student in events.table["student"].unique()
    }
    probabilities, start = [], time.perf_counter()
    for student, event, engaged in zip(
        events.table["student"], peer_events, events.table["engaged"], strict=True
    ):
        probabilities.append(learners[student].predict_proba(event))
        learners[student].fit(event, engaged)
    return np.array(probabilities, float), time.perf_counter() - start


def main() -> None:
    """Print events a second, and the ratio to `truelearn`."""
    sample = simulate_events(1000, 50)
    expected, seconds = predict_with_truelearn(sample)
    difference = np.abs(lw.TrueLearn().replay(sample) - expected).max()
    peer_rate = len(sample) / seconds
    print(f"truelearn INK: {peer_rate:,.0f} events/s; largest difference {difference:.1e}")

    def print_rate(label: str, size: int, task: Any) -> None:
        rate = size / measure_seconds(task, 3)
        print(f"{label}: {rate:,.0f} events/s, {rate / peer_rate:,.0f} × truelearn INK")

    for size, students in (1000, 50), (300_000, 20_000), (3_000_000, 100_000):
        events = simulate_events(size, students)
        label = f"ink replay, {size:,} events of {students:,} students"
        print_rate(label, size, lambda events=events: lw.TrueLearn().replay(events))
    events = simulate_events(300_000, 20_000)
    for model in MODELS:
        print_rate(f"{model} replay", len(events), lambda m=model: lw.TrueLearn(m).replay(events))
    online, topics = lw.TrueLearn(), dict.fromkeys("abcde", 0.2)
    print_rate("ink fit", len(events), lambda: online.fit(events))
    print_rate(
        "ink update", 2000, lambda: [online.update("7", topics, n % 3 > 0) for n in range(2000)]
    )


if __name__ == "__main__":
    main()
