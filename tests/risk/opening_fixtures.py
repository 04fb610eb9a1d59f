"""Logs without pages, and their decks. 2024-04-08 is a Monday."""

import numpy as np
import pandas as pd

import lector_widgets as lw
from tests.reading import moodle_fixtures
from tests.slide_fixtures import create_slides

DECK_ROWS = [
    ("A", 1, "Apples", "apple, banana"),
    ("A", 2, "Bananas", "banana"),
    ("B", 1, "Grapes", "grape"),
    ("B", 2, "Melons", "melon"),
    ("C", 1, "Lemons", "lemon"),
]


def extract_fruit_topics():
    return lw.extract_topics(create_slides(DECK_ROWS), "binary")


def read_openings(rows):
    """Return logs from `rows` of (student, material, days after 2024-04-08 00:00)."""
    table = pd.DataFrame(rows, columns=["student", "material", "time"])
    times = pd.Timestamp("2024-04-08") + pd.to_timedelta(table["time"], "D").dt.round("min")
    return lw.read_logs(table.assign(time=times))


def simulate_openings(seed=0, student_count=60):
    """Return rows for `read_openings`, and scores. Each third student fails and opens little."""
    generator, rows, scores = np.random.default_rng(seed), [], {}
    for index in range(student_count):
        student, is_failing = f"learner{index:03d}x", index % 3 == 0
        scores[student] = 30 if is_failing else 80
        for week, material in enumerate(["A", "B", "C", "Worksheet"]):
            days = 7 * week + generator.uniform(0, 7, generator.poisson(0.5 if is_failing else 4))
            rows += [(student, material, day) for day in days]
    return rows, pd.Series(scores)


def read_mixed_logs(directory):
    """Return a Moodle log of the file A and the book B, in which Ann reads for 1 and 3 minutes."""
    rows = [
        moodle_fixtures.make_file_view("2024-04-08 09:00"),
        moodle_fixtures.make_file_view("2024-04-09 09:00"),
        moodle_fixtures.make_file_view("2024-04-09 09:30", 12, "Bo Chen"),
        moodle_fixtures.make_file_view("2024-04-09 09:40", 13, "Cy Diaz"),
        moodle_fixtures.make_course_view("2024-04-09 09:50", 14, "Di Evans"),
        moodle_fixtures.make_chapter_view("2024-04-10 10:00", 1),
        moodle_fixtures.make_chapter_view("2024-04-10 10:01", 2),
        moodle_fixtures.make_course_view("2024-04-10 10:04"),
    ]
    moodle_fixtures.write_rows(directory / "log.csv", rows)
    logs = lw.read_logs(directory / "log.csv")
    opened = logs.materials.query("opens > 0 or has_pages").set_index("material")["has_pages"]
    return logs.rename({material: "AB"[has_pages] for material, has_pages in opened.items()})
