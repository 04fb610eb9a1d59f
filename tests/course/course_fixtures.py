"""A class of three students whose reading times can be verified by hand."""

import pandas as pd

from tests.slide_fixtures import RECURSION_ROWS

# The lecture runs from 10:00 to 10:04.
_ROWS = [
    ("s1", "week1", "OPEN", 1, "09:00:00"),  # 30 s on page 1, before class
    ("s1", "week1", "CLOSE", 1, "09:00:30"),
    ("s1", "week1", "OPEN", 1, "10:00:00"),  # 60 s on page 1
    ("s1", "week1", "NEXT", 1, "10:01:00"),  # 120 s on page 2
    ("s1", "week1", "ADD MARKER", 2, "10:01:30"),
    ("s1", "week1", "CLOSE", 2, "10:03:00"),
    ("s2", "week1", "OPEN", 2, "10:01:00"),  # 60 s on page 2
    ("s2", "week1", "ADD MEMO", 2, "10:01:10"),
    ("s2", "week1", "NEXT", 2, "10:02:00"),  # 120 s on page 3 in class, and 60 s after
    ("s2", "week1", "CLOSE", 3, "10:05:00"),
    ("<b>学生</b>", "week2", "OPEN", 1, "10:00:00"),  # 60 s on page 1
    ("<b>学生</b>", "week2", "CLOSE", 1, "10:01:00"),
]
EVENTS = pd.DataFrame(
    [(*row[:4], f"2024-04-08 {row[4]}") for row in _ROWS],
    columns=["userid", "contentsid", "operationname", "pageno", "eventtime"],
)
LECTURES = pd.DataFrame(
    {"lecture": [1], "starttime": ["2024-04-08 10:00:00"], "endtime": ["2024-04-08 10:04:00"]}
)
GRADES = pd.DataFrame({"userid": ["s1", "s2"], "score": [80, 40]})
SLIDES = pd.DataFrame(RECURSION_ROWS, columns=["material", "page", "title", "body"])
ALL_TABLES = {"slides": SLIDES, "log": EVENTS, "times": LECTURES, "scores": GRADES}


def write_tables(directory, **tables):
    directory.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        table.to_csv(directory / f"{name}.csv", index=False)
    return directory
