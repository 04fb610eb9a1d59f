"""A simulated Moodle course of 40, in which the first 12 open little and fail."""

from itertools import product

import pandas as pd

from tests.course.graded_class import DECKS, write_deck

FIRST_NAMES = ["Aoife", "Björn", "Chidi", "Dagny", "Eszter", "Farid", "Gwen", "Hamid"]
LAST_NAMES = ["Quilligan", "Vandersloot", "Okonjo", "Przybylski", "Thorvaldsen"]
NAMES = [f"{first} {last}" for first, last in product(FIRST_NAMES, LAST_NAMES)]
IDS = [str(5100 + index) for index in range(len(NAMES))]
FAILING_COUNT = 12
TEACHER, IP_ADDRESS = "Maren Oyelaran", "203.0.113.77"
FILES = ["File: Lecture 1", "File: Lecture 2", "File: Sample Exam Paper"]
DECK_NAMES = ["lecture1", "Lecture 02 - Cell division"]


def create_moodle_log(*, has_ids=True, time_format="%d %b, %H:%M", files=FILES):
    """Return a log report, newest first. Its term starts on Monday 22 January 2018."""
    rows = []

    def add_row(time, name, user, context, component, module=None):
        user, module_id = (user, module and module[1]) if has_ids else ("x", "x")
        target = "the course with id '7'"
        if module:
            target = f"the '{module[0]}' activity with course module id '{module_id}'"
        event = "Course module viewed" if module else "Course viewed"
        description = f"The user with id '{user}' viewed {target}."
        rows.append((time, name, "-", context, component, event, description, "web", IP_ADDRESS))

    for (index, name), week in product(enumerate(NAMES), range(6)):
        is_failing = index < FAILING_COUNT
        if is_failing and (week + index) % 3:
            continue
        time = pd.Timestamp("2018-01-22 09:00") + pd.Timedelta(weeks=week, minutes=7 * index)
        add_row(time, name, IDS[index], "Course: Biology", "System")
        for number, title in enumerate(files[: 1 + index % 2] if is_failing else files):
            opening_time = time + pd.Timedelta(minutes=2 + number)
            add_row(opening_time, name, IDS[index], title, "File", ("resource", 30 + number))
        time += pd.Timedelta(minutes=6)
        add_row(time, name, IDS[index], "Quiz: Lecture 1", "Quiz", ("quiz", 50))
    add_row(pd.Timestamp("2018-01-22 08:00"), TEACHER, "2", "Forum: News", "Forum", ("forum", 51))
    columns = ["Time", "User full name", "Affected user", "Event context", "Component"]
    columns += ["Event name", "Description", "Origin", "IP address"]
    log = pd.DataFrame(rows, columns=columns).sort_values("Time", ascending=False)
    return log.assign(Time=log["Time"].dt.strftime(time_format))


def create_moodle_gradebook():
    return pd.DataFrame(
        {
            "First name": [name.split()[0] for name in NAMES],
            "Last name": [name.split()[1] for name in NAMES],
            "ID number": "",
            "Institution": "",
            "Department": "",
            "Email address": [f"mail{index}x@example.edu" for index in range(len(NAMES))],
            "Course total (Real)": [
                25 + index if index < FAILING_COUNT else 50 + index for index in range(len(NAMES))
            ],
            "Last downloaded from this course": 1526300000,
        }
    )


def write_moodle_course(directory, settings='year = 2018\nat_risk = "< 40"', **log_options):
    directory.mkdir(exist_ok=True)
    create_moodle_log(**log_options).to_csv(directory / "logs_BIO.csv", index=False)
    create_moodle_gradebook().to_csv(directory / "BIO Grades.csv", index=False)
    for name, titles in zip(DECK_NAMES, DECKS.values(), strict=True):
        write_deck(directory / f"{name}.md", titles)
    if settings is not None:
        (directory / "lector.toml").write_text(f'method = "structure"\n{settings}\n')
    return directory
