"""Small exports in the layouts of Moodle, written from its source code."""

import csv

HEADER = [
    *("Time", "User full name", "Affected user", "Event context", "Component", "Event name"),
    *("Description", "Origin", "IP address"),
]


def make_row(time, user_id, name, context, predicate, *, event="Event", affected="-", origin="web"):
    component = context.split(":")[0].replace("Course", "System")
    description = predicate if user_id is None else f"The user with id '{user_id}' {predicate}."
    return [time, name, affected, context, component, event, description, origin, "192.0.2.7"]


def make_file_view(time, user_id=11, name="Ann Lee", module=5, title="Lecture 1"):
    predicate = f"viewed the 'resource' activity with course module id '{module}'"
    return make_row(time, user_id, name, f"File: {title}", predicate, event="Course module viewed")


def make_course_view(time, user_id=11, name="Ann Lee"):
    predicate = "viewed the course with id '3'"
    return make_row(time, user_id, name, "Course: Biology", predicate, event="Course viewed")


def make_chapter_view(time, chapter, module=9):
    predicate = (
        f"viewed the chapter with id '{chapter}' for the book with course module id '{module}'"
    )
    return make_row(time, 11, "Ann Lee", f"Book: Notes {module}", predicate, event="Chapter viewed")


def write_rows(path, rows, header=HEADER, delimiter=","):
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=delimiter).writerows([header, *rows])
    return path
