"""Topic preferences, from the reading of each slide in each lecture (the paper's section 4.6)."""

import warnings
from collections.abc import Collection, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from lector_widgets.errors import InputError, InputWarning
from lector_widgets.reading import Logs
from lector_widgets.reading.logs import count_daily_events
from lector_widgets.risk.slide_reading import (
    compute_slide_reading,
    get_student_index,
    require_slide_reading,
)
from lector_widgets.topics import Topics
from lector_widgets.topics.topics import validate_topics

DEFAULT_TOPIC_COUNT = 50
WEEKS_NOTE = "There are no lecture times, so each lecture is a calendar week."
_MIN_READER_FRACTION = 0.2  # of the readers of the most read deck


def topic_preferences(
    logs: Logs,
    topics: Topics,
    n: int | Sequence[str] = DEFAULT_TOPIC_COUNT,
    *,
    lecture: str | int | None = None,
    period: Literal["before", "in", "after", "out"] | None = None,
    by: Literal["lecture"] | None = None,
) -> pd.DataFrame:
    """Compute each student's fractions of reading time per slide, times the slide-topic matrix.

    If the pages of a deck are not logged, the fractions are instead those of the days on which the
    student opened each deck, divided among its slides.

    Args:
        logs: The result of `read_logs`, with materials named as their decks.
        topics: The result of `extract_topics`.
        n: The number of top-ranked topics, or a list of topic names. For logs from `Logs.until`,
            only the decks taught by the cut-off are ranked.
        lecture: A lecture id, to use only its reading and the top topics of its most read decks.
            Without lecture times, the lectures are the numbers of `Logs.weeks`.
        period: `"before"`, `"in"`, `"after"` or `"out"` of class, to use only that reading.
        by: `"lecture"` for a row per (lecture, student), on one set of topics. It cannot be
            combined with `lecture`.

    Returns:
        A table of students × topics, with NaN for a student who read nothing. Reading that matches
        no slide is excluded with a warning, and its time is listed in `attrs["unmatched"]`.
        `attrs["notes"]` says whether openings or calendar weeks were used.

    Example:
        >>> lw.topic_preferences(logs, topics, lecture=2, period="out")
    """
    if by not in (None, "lecture") or (by and lecture is not None):
        raise InputError(f"by must be 'lecture' or None, and None if lecture is set; it is {by!r}.")
    students = get_student_index(logs)
    reading = require_slide_reading(logs, topics)
    by_material, notes = reading.by_material, reading.describe_measure()
    if by_material and not reading.weights.to_numpy().any():
        raise InputError(
            "Topic preferences need page numbers or openings of the decks, and these logs have "
            "neither. Export the events on files too, or select a longer period."
        )
    if lecture is not None or period is not None:
        selected_logs = logs.select(lectures=lecture, period=period)
        reading = compute_slide_reading(selected_logs, topics, students, by_material=by_material)
    if (by or lecture is not None) and logs.lectures is None:
        notes.append(WEEKS_NOTE)
    if isinstance(n, int | np.integer):
        decks = [*topics.slides.decks] if logs.cutoff is None else find_taught_decks(logs, topics)
        select_topics = select_taught_topics if lecture is None else reading.select_main_topics
        n = select_topics(topics, n, decks)
    matrix = topics.matrix(n)
    if by:
        tables = {}
        for case in split_by_lecture(logs, [period]):
            case_reading = compute_slide_reading(
                case.logs, topics, students, by_material=by_material
            )
            tables[case.lecture] = case_reading.compute_preferences(matrix)
        preferences = pd.concat(tables, names=["lecture"])
    else:
        preferences = reading.compute_preferences(matrix)
    for note in reading.describe_unmatched():
        warnings.warn(note, InputWarning, stacklevel=2)
    preferences.attrs = {
        "result": "Preferences",
        "unmatched": reading.unmatched.to_dict("records"),
        "cutoff": None if logs.cutoff is None else str(logs.cutoff),
        "notes": notes,
    }
    return preferences


def find_taught_decks(logs: Logs, topics: Topics) -> list[str]:
    """Return the decks whose lecture has begun or, without a lecture, that the class has opened.

    All decks are returned if none meets either condition.
    """
    decks, daily = list(validate_topics(topics).slides.decks), count_daily_events(logs)
    reader_counts = daily[daily["material"].isin(decks)].groupby("material")["student"].nunique()
    opened = set(reader_counts.index[reader_counts >= _MIN_READER_FRACTION * reader_counts.max()])
    taught = opened
    if (lectures := logs.lectures) is not None:
        starts = lectures.set_index("lecture")["start"]
        if logs.cutoff is None:
            has_begun = starts.dt.tz_localize(None).dt.normalize() <= daily["day"].max()
        else:
            has_begun = starts < logs.cutoff
        deck_lectures = logs.materials.set_index("material")["lecture"].to_dict()
        taught = {deck for deck in decks if has_begun.get(deck_lectures.get(deck), deck in opened)}
    return [deck for deck in decks if deck in (taught or opened)] or decks


def select_taught_topics(
    topics: Topics, n: int | Sequence[str], decks: Collection[str]
) -> int | Sequence[str]:
    """Limit the `n` top-ranked topics, or the named ones, to those that `decks` mention."""
    if len(decks) == len(topics.slides.decks):
        return n
    mentioned = {topic for deck in decks for topic in topics.candidates(deck)}
    if isinstance(n, Sequence):
        return [
            name for name in ([n] if isinstance(n, str) else n) if topics.name(name) in mentioned
        ]
    limit = n
    while True:
        ranking = topics.keyphrases(limit, by="course")["topic"]
        taught = list(ranking[ranking.isin(mentioned)])
        if len(taught) >= n or limit >= len(topics):
            return taught[:n]
        limit *= 4


class Case(NamedTuple):
    """The logs of one lecture in one period, which the paper analyzes as a unit."""

    lecture: str
    period: str | None
    logs: Logs


def split_by_lecture(logs: Logs, periods: Sequence[str | None] | None = None) -> list[Case]:
    """Return a case for each lecture and each of `periods`, in which None selects all periods.

    By default, the periods are in and out of class or, without lecture times, the whole week.
    """
    lectures = list_started_lectures(logs)
    if periods is None and logs.lectures is None:
        return [Case(week, "whole week", logs.select(lectures=week)) for week in lectures]
    return [
        Case(lecture, period, logs.select(lectures=lecture, period=period))
        for lecture in lectures
        for period in periods or ("in", "out")
    ]


def list_started_lectures(logs: Logs) -> list[str]:
    """Return the lectures, or else the weeks, that start before the cut-off, and at least one."""
    lectures = logs.lectures
    if lectures is None:
        lectures = logs.weeks.rename(columns={"week": "lecture"})
    if lectures.empty:
        raise InputError("These logs have no events, and so no weeks. Select more logs.")
    started = lectures if logs.cutoff is None else lectures[lectures["start"] < logs.cutoff]
    return [str(lecture) for lecture in list(started["lecture"]) or lectures["lecture"][:1]]
