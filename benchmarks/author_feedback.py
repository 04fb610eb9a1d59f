"""Measure `author_feedback`'s false discoveries and power, on simulated highlights of the demo.

Run `python -m benchmarks.author_feedback`.
"""

import numpy as np

import lector_widgets as lw
from lector_widgets.highlights.representations import find_topic_mentions
from tests.highlights.random_highlights import (
    UNITS,
    inject_missed_topic,
    inject_off_topic_span,
    simulate_noise,
)

NOISE_RUNS = 100
POWER_RUNS = 40
CLASS_SIZES = (30, 120)


def main() -> None:
    course = lw.demo_course("en")
    demo, topics = course.highlights, lw.extract_topics(course.slides, "structure")
    mentions = find_topic_mentions(demo, topics)
    aside = lw.author_feedback(demo, topics).asides.iloc[0]
    for student_count in CLASS_SIZES:
        for unit in UNITS:
            classes = (
                simulate_noise(demo.sections, unit, student_count, seed)
                for seed in range(NOISE_RUNS)
            )
            results = [lw.author_feedback(highlights, topics) for highlights in classes]
            false_count = sum(len(result.missed) + len(result.asides) > 0 for result in results)
            print(f"{student_count} students, random {unit}: {false_count} of {NOISE_RUNS} report")
        # The topic that would be highlighted about half the time by chance.
        topic = results[0].topics.iloc[(results[0].topics["chance"] - 0.5).abs().argmin()]
        is_target = (mentions["section"] == topic["section"]) & (
            mentions["topic"] == topic["topic"]
        )
        detections = []
        for seed in range(POWER_RUNS):
            highlights = simulate_noise(demo.sections, "words", student_count, seed)
            highlights = inject_missed_topic(highlights, mentions[is_target], 0.8, seed)
            section, start, end = aside[["section", "start", "end"]]
            highlights = inject_off_topic_span(highlights, section, start, end, 0.5, seed + 1)
            result = lw.author_feedback(highlights, topics)
            detections.append(
                (
                    topic["topic"] in set(result.missed["topic"]),
                    aside["text"] in set(result.asides["text"]),
                )
            )
        missed_power, aside_power = np.mean(detections, axis=0)
        print(
            f"{student_count} students: power {missed_power:.0%} for a missed topic (chance "
            f"{topic['chance']:.2f}), {aside_power:.0%} for an aside"
        )


if __name__ == "__main__":
    main()
