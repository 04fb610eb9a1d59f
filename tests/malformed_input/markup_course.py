"""A small simulated course with markup in every slide, memo, id and file name."""

import pandas as pd

import lector_widgets as lw
from tests.course.course_fixtures import write_tables

# It has no slash, so that it can name a file.
MARKUP = "<img src=x onerror=document.title='ran'>\"'&lt;$x$"
WORDS = ["stack", "queue", "recursion", "sorting", "hash table", "binary tree", "graph", "heap"]


def write_course(directory):
    rows = [
        (f"=deck{deck}{MARKUP}", page, f"{MARKUP} {word}", f"A {word} is {MARKUP}\n=1+1 {other}")
        for deck in (1, 2)
        for page, (word, other) in enumerate(zip(WORDS, WORDS[::-1], strict=True), 1)
    ]
    slides = pd.DataFrame(rows, columns=["material", "page", "title", "body"])
    simulation = lw.simulate_course(lw.read_slides(slides), 40, effect=4)
    tables = {"slides": slides}
    for name in ("events", "lectures", "materials", "grades", "highlights", "quizzes"):
        tables[name] = table = getattr(simulation, name).copy()
        for column in table.columns.intersection(["userid", "student", "lecture", "devicecode"]):
            table[column] = MARKUP + table[column].astype(str)
    tables["events"]["memo_text"] = MARKUP
    tables["events"].loc[::50, "operationname"] = MARKUP
    tables["events"].loc[1, "eventtime"] = None  # so that a message names the file
    return write_tables(
        directory / MARKUP, **{MARKUP + name: table for name, table in tables.items()}
    )


def read_course(directory):
    course = lw.read_course(directory)
    course.topics = lw.extract_topics(course.slides, "structure")
    return course
