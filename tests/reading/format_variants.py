"""A simulated navigation sequence in one material, and its log in other platforms' formats."""

import random

import pandas as pd

START = pd.Timestamp("2025-04-08 10:30:05")
PAGE_COUNT = 12
GERMAN_NAMES = {
    "OPEN": "start",
    "NEXT": "weiter",
    "PREV": "zurück",
    "PAGE_JUMP": "sprung",
    "CLOSE": "ende",
}


def simulate_walks(seed=0, students=("007", "012", "ab3", "cd4")):
    """Return events with the page `before` and `after` each, and the `seconds` until the next."""
    rng, events = random.Random(seed), []
    for student in students:
        time = START
        for _ in range(3):
            page = 1
            moves = rng.choices(["NEXT", "PREV", "PAGE_JUMP"], [7, 2, 1], k=20)
            for operation in "OPEN", *moves, "CLOSE":
                target = page + {"NEXT": 1, "PREV": -1}.get(operation, 0)
                if operation == "PAGE_JUMP":
                    target = rng.choice([p for p in range(1, PAGE_COUNT + 1) if abs(p - page) > 1])
                if 1 <= target <= PAGE_COUNT:
                    seconds = rng.randint(1, 90)
                    events.append((student, "deck", operation, page, target, time, seconds))
                    page, time = target, time + pd.Timedelta(seconds=seconds)
    columns = ["student", "material", "operation", "before", "after", "time", "seconds"]
    return pd.DataFrame(events, columns=columns)


def format_log(walks, timing="before", first_page=1, names=None):
    log = walks[["student", "material", "operation", "time"]]
    return log.assign(
        page=walks[timing] - 1 + first_page, operation=log["operation"].replace(names or {})
    )


def compute_true_times(walks):
    totals = walks.query("operation != 'CLOSE'").groupby(["student", "material", "after"])
    return list(totals["seconds"].sum().reset_index().itertuples(index=False, name=None))


def create_three_page_log(operations=("OPEN", "NEXT", "NEXT", "CLOSE"), pages=(1, 1, 2, 3)):
    """Six students read page 1 for 10 s, page 2 for 300 s and page 3 for 30 s."""
    events = [
        (student, "deck", operation, page, START + pd.Timedelta(seconds=second))
        for student in "abcdef"
        for operation, page, second in zip(operations, pages, (0, 10, 310, 340), strict=True)
        if operation
    ]
    return pd.DataFrame(events, columns=["student", "material", "operation", "page", "time"])


def get_mean_times(logs):
    return logs.reading_time().groupby("page")["seconds"].mean().to_dict()


def get_findings(logs):
    return dict(zip(logs.quality.table["problem"], logs.quality.table["rows"], strict=True))
