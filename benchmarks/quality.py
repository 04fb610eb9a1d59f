"""Print the F1 of every method: `python -m benchmarks.quality [METHOD ...]`."""

import sys
from collections.abc import Callable, Iterable

import pandas as pd

import lector_widgets as lw
from benchmarks import peers
from benchmarks.courses import (
    FILE_COURSES,
    PITTSBURGH,
    LabeledCourse,
    compute_f1_at_k,
    load_deck_courses,
    load_slide_courses,
)
from benchmarks.fit import Trainer
from benchmarks.peers import Rankings
from lector_widgets.topics.methods import METHODS

PEERS = {"KeyBERT": peers.rank_with_keybert, "YAKE": peers.rank_with_yake}
SUPERVISED_METHODS = ("lector", "structure")


def get_rankings(topics: lw.Topics, n: int) -> Rankings:
    """Return the keyphrases of each material, and of each (material, page)."""
    decks = topics.keyphrases(n).groupby("material")["topic"].agg(list)
    slides = topics.keyphrases(n, by="slide").groupby(["material", "page"])["topic"].agg(list)
    return {**decks.to_dict(), **slides.to_dict()}


def rank_randomly(course: LabeledCourse) -> Rankings:
    """Rank the noun phrases at random."""
    topics = lw.extract_topics(course.slides, "binary")
    rankings = get_rankings(topics, len(topics))
    return {
        key: list(pd.Series(phrases).sample(frac=1, random_state=0))
        for key, phrases in rankings.items()
    }


def create_ranker(name: str) -> Callable[[LabeledCourse], Rankings]:
    """Return a function that ranks a course. Supervised weights hold out that course's labels."""
    if name == "chance":
        return rank_randomly
    if name in PEERS:
        return lambda course: PEERS[name](course.slides)
    if name in SUPERVISED_METHODS:
        trainer = Trainer(name)
        return lambda course: get_rankings(
            lw.extract_topics(course.slides, name, weights=trainer.fit(held_out=course.name)), 15
        )
    return lambda course: get_rankings(lw.extract_topics(course.slides, name), 15)


def compute_pooled_f1(
    k: int, courses: Iterable[LabeledCourse], rank: Callable[[LabeledCourse], Rankings]
) -> float:
    """Return the mean F1 at `k` over the gold lists of all `courses`."""
    results = [
        (compute_f1_at_k(k, rank(course), course.gold), len(course.gold)) for course in courses
    ]
    total_count = sum(list_count for _, list_count in results)
    return sum(f1 * list_count for f1, list_count in results) / total_count


def main(names: list[str]) -> None:
    decks = {course.name: course for course in load_deck_courses()}
    slides = list(load_slide_courses())
    print("| Method | Pittsburgh |", " | ".join(FILE_COURSES), "| Per slide |")
    print("|---" * (len(FILE_COURSES) + 3) + "|")
    for name in names or [*METHODS, *PEERS, "chance"]:
        rank = create_ranker(name)
        groups = [PITTSBURGH, *([course] for course in FILE_COURSES)]
        row = [compute_pooled_f1(10, map(decks.__getitem__, group), rank) for group in groups]
        cells = (f"{f1:.1f}" for f1 in [*row, compute_pooled_f1(5, slides, rank)])
        print(f"| {name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
