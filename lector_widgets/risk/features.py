"""The feature table of a cohort: each student's activity counts and topic preferences."""

from collections.abc import Sequence
from functools import cached_property

import pandas as pd

from lector_widgets.errors import InputError
from lector_widgets.reading import Logs
from lector_widgets.risk.preferences import find_taught_decks, select_taught_topics
from lector_widgets.risk.slide_reading import (
    count_opening_days,
    count_unpaged_openings,
    get_student_index,
    list_reading_times,
    require_slide_reading,
)
from lector_widgets.students import ClassList, CourseEnd
from lector_widgets.students.matching import compute_percentiles_among
from lector_widgets.topics import Topics

ACTIVITY_KIND, TOPIC_KIND = "activity", "topic"
_LATENESS_PREFIX = "Days to open: "


class Cohort:
    """The features of a class, and its reading time per slide. Without `topics`, activity only.

    The tables have a row for each member and each unlisted account, and columns only for the decks
    and topics taught by the cut-off. `n` is the number of top-ranked topics, or their names.
    `opening_days` is students × the opened materials whose pages are not logged.
    """

    def __init__(
        self,
        class_list: ClassList,
        course_end: CourseEnd,
        topics: Topics | None,
        n: int | Sequence[str],
    ) -> None:
        logs = class_list.logs
        self.class_list, self.course_end = class_list, course_end
        self.topics, self.students = topics, class_list.students
        accounts, unpaged = get_student_index(logs), count_unpaged_openings(logs).index
        self.material_count = list_reading_times(logs)["material"].nunique() + len(unpaged)
        self.opening_days = pd.DataFrame()
        if len(unpaged):
            self.opening_days = count_opening_days(logs, accounts, unpaged.sort_values())
        self.seconds, self.preferences, self.notes = pd.DataFrame(), pd.DataFrame(), []
        if topics is not None:
            reading, decks = require_slide_reading(logs, topics), find_taught_decks(logs, topics)
            is_taught = reading.seconds.columns.isin(decks, level="material")
            self.seconds = reading.seconds.loc[:, is_taught]
            self.notes = reading.describe_measure() + reading.describe_unmatched()
            matrix = topics.matrix(select_taught_topics(topics, n, decks))
            self.preferences = reading.compute_preferences(matrix)
        preferences = None if self.preferences.empty else self.preferences
        self.features = build_features(logs, accounts, preferences)

    @cached_property
    def unopened_values(self) -> dict[tuple[str, str], float]:
        """The value of each material's lateness feature for a student who has not opened it."""
        inactive_row = self.class_list.logs.activity().attrs.get("inactive_row", {})
        return {
            (ACTIVITY_KIND, name): value
            for name, value in inactive_row.items()
            if name.startswith(_LATENESS_PREFIX)
        }


def build_features(
    logs: Logs, students: pd.Index, preferences: pd.DataFrame | None
) -> pd.DataFrame:
    """Return students × (kind, feature). `kind` separates a topic "NEXT" from that operation."""
    tables = {ACTIVITY_KIND: logs.activity().loc[students].astype(float)}
    if preferences is not None:
        tables[TOPIC_KIND] = preferences
    return pd.concat(tables, axis=1, names=["kind", "feature"])


def align_cohorts(training: Cohort, target: Cohort) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Return the shared features of `training` and of `target`, as percentiles within each class.

    Revised decks or a shorter term change the scale of every feature, but not the students' ranks.
    """

    def rename_column(kind: str, name: str) -> tuple[str, str]:
        topics = target.topics
        if kind != ACTIVITY_KIND and topics and name in topics:
            return kind, topics.name(name)
        return kind, name

    columns = pd.MultiIndex.from_tuples([rename_column(*key) for key in training.features.columns])
    training_features = training.features.set_axis(columns, axis=1).loc[:, ~columns.duplicated()]
    # A feature that is constant in `target`, such as a removed operation, has no information.
    varying = target.features.columns[target.features.loc[target.students].nunique() > 1]
    if (shared := varying.intersection(training_features.columns, sort=False)).empty:
        raise InputError("These students do not differ in any feature yet. Wait for more reading.")
    shared = shared.set_names(["kind", "feature"])
    return (
        compute_percentiles_among(training_features[shared], training.students),
        compute_percentiles_among(target.features[shared], target.students),
    )
