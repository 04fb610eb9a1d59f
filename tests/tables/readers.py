"""Each table reader, with a small valid table and a function that returns comparable results."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd

import lector_widgets as lw
from lector_widgets.highlights.scores import read_scores
from lector_widgets.latent.preprocessing import to_feature_table
from lector_widgets.navigation.inputs import read_jumps
from lector_widgets.topics.evaluation import read_syllabus_terms


class Reader(NamedTuple):
    header: list[str]  # empty if the format has none
    rows: list[list]  # strings are kept; numbers and times are reformatted
    read: Callable


def get_timestamp(time_of_day):
    return pd.Timestamp(f"2024-04-18 {time_of_day}")


def create_frame(reader):
    return pd.DataFrame(reader.rows, columns=reader.header or None)


def to_column_lists(table):
    return table.reset_index().astype(object).fillna("").to_dict("list")


def summarize_highlights(source, text):
    highlights = lw.read_highlights(source, text)
    return to_column_lists(highlights.table), highlights.students, len(highlights.unanchored)


def summarize_engagement(source, **options):
    events = lw.read_engagement(source, **options)
    return (
        to_column_lists(events.table),
        events.names,
        events.topics.tolist(),
        events.coverage.tolist(),
    )


def summarize_logs(source, **tables):
    logs = lw.read_logs(source, **tables)
    return to_column_lists(logs.activity()), to_column_lists(logs.reading_time())


SLIDES = Reader(
    ["material", "page", "title", "body"],
    [
        ["007", 1, "再帰", "関数が自分を呼ぶ"],
        ["007", 2, "Stacks", "push, pop"],
        ["1.0", 1, "表", "a"],
    ],
    lambda source: to_column_lists(lw.read_slides(source).table),
)
LOG = Reader(
    ["userid", "contentsid", "operationname", "pageno", "eventtime", "marker_text"],
    [
        ["007", "007", "OPEN", 1, get_timestamp("10:00:00"), ""],
        ["007", "007", "ADD MARKER", 1, get_timestamp("10:00:20"), "自分を呼ぶ"],
        ["007", "007", "CLOSE", 1, get_timestamp("10:01:07"), ""],
        ["1.0", "1.0", "OPEN", 1, get_timestamp("13:00:00"), ""],
        ["1.0", "1.0", "CLOSE", 1, get_timestamp("13:00:31"), ""],
    ],
    summarize_logs,
)
ENGAGEMENT = Reader(
    ["student", "material", "page", "time", "engaged", "topic", "coverage"],
    [
        ["007", "再帰", 1, get_timestamp("10:00:00"), 1, "12", 0.25],
        ["1.0", "再帰", 2, get_timestamp("13:00:31"), 0, "7", 0.5],
    ],
    summarize_engagement,
)
TEXT = {"細胞": "A thin membrane surrounds cells."}

READERS = {
    "slides": SLIDES,
    "gold terms": Reader(
        ["topic", "material"], [["再帰", "007"], ["push, pop", "1.0"]], read_syllabus_terms
    ),
    "logs": LOG,
    "markers": LOG._replace(
        read=lambda source: summarize_highlights(source, lw.read_slides(create_frame(SLIDES)))
    ),
    "lectures": Reader(
        ["lecture", "starttime", "endtime"],
        [
            ["初回", get_timestamp("09:00:00"), get_timestamp("10:30:00")],
            [2, get_timestamp("13:00:00"), get_timestamp("14:30:00")],
        ],
        lambda source: to_column_lists(lw.read_logs(create_frame(LOG), lectures=source).lectures),
    ),
    "materials": Reader(
        ["contentsid", "lecture", "pages"],
        [["007", "初回", 12], ["1.0", 2, 30]],
        lambda source: to_column_lists(lw.read_logs(create_frame(LOG), materials=source).materials),
    ),
    "grades": Reader(
        ["userid", "score", "grade"],
        [["007", 72.5, "良"], ["1.0", 40, "不可"], ["7", 90, "A"]],
        lambda source: to_column_lists(lw.read_grades(source)),
    ),
    "highlights": Reader(
        ["student", "section", "start", "end"],
        [["007", "細胞", 2, 15], ["1.0", "細胞", 0, 6]],
        lambda source: summarize_highlights(source, TEXT),
    ),
    "word matrix": Reader(
        [], [[0, 1, 1, 0, 0], [1, 0, 0, 0, 1]], lambda source: summarize_highlights(source, TEXT)
    ),
    "quiz scores": Reader(
        ["student", "section", "score"],
        [["007", "細胞", 0.75], ["1.0", "細胞", 1]],
        lambda source: to_column_lists(read_scores(source)),
    ),
    "jumps": Reader(
        ["student", "material", "start", "end"],
        [["007", "再帰", 12, 3], ["1.0", "再帰", 1, 5]],
        lambda source: to_column_lists(read_jumps(source)),
    ),
    "engagement": ENGAGEMENT,
    "PEEK": Reader(
        [],
        [["3", "1", 1, 0, "5", "12", 0.25, 1], ["3", "1", 2, 60, "5", "7", 0.5, 0]],
        summarize_engagement,
    ),
    "topic names": Reader(
        ["id", "title"],
        [["12", "再帰"], ["7", "Stack, call"]],
        lambda source: summarize_engagement(create_frame(ENGAGEMENT), topic_names=source),
    ),
}
# Features come as a DataFrame only.
FEATURES = Reader(
    ["student", "NEXT", "再帰"],
    [["007", 12, 0.25], ["1.0", 3, 0.5]],
    lambda source: to_column_lists(to_feature_table(source)),
)
