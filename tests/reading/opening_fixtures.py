"""Small logs without pages. 2024-04-08 is a Monday."""

import pandas as pd


def create_openings(*rows):
    """Each row is `student material MM-DD time`, in 2024."""
    cells = [row.split(maxsplit=2) for row in rows]
    frame = pd.DataFrame(cells, columns=["student", "material", "time"])
    return frame.assign(time="2024-" + frame["time"])


OPENINGS = create_openings(
    "ann A 04-08 12:00",
    "ann A 04-08 12:00",  # a second opening in the same minute
    "ann A 04-08 12:30",  # a new session
    "bob A 04-10 00:00",
    "ann B 04-16 12:00",
    "bob B 04-25 12:00",
    "cy C 04-26 12:00",
)
