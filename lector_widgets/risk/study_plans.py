"""Selection of slides to reread from a student's SHAP values (the paper's section 7.4)."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lector_widgets.array_types import FloatArray
from lector_widgets.topics import Topics

PLAN_COLUMNS = ["topic", "material", "page", "title", "seconds", "typical_seconds", "why"]
_MAX_TOPICS, _MAX_SLIDES_PER_TOPIC = 3, 2
_MIN_CONTRIBUTION = 0.005  # in log-odds


class StudyPlanner:
    """Selects the slides that a student read less than `peers`, the lower-risk half of the class.

    `seconds` is students × (material, page), `preferences` is students × topics, and `members` are
    all students of the class.
    """

    def __init__(
        self,
        topics: Topics,
        seconds: pd.DataFrame,
        preferences: pd.DataFrame,
        peers: pd.Index,
        members: pd.Index,
    ) -> None:
        self._topics, self._seconds, self._preferences = topics, seconds, preferences
        self._members = members
        self._peer_seconds = seconds.loc[peers].median().to_numpy()
        self._peer_preferences = preferences.loc[peers].median()
        self._slide_keys: list[Any] = seconds.columns.tolist()
        self._score_cache: dict[str, tuple[NDArray[np.intp], FloatArray]] = {}

    def compute_priorities(
        self, student: str, contributions: "pd.Series[float]"
    ) -> "pd.Series[float]":
        """Return the `contributions` of the under-read topics that add to the risk of `student`."""
        preferences = self._preferences.loc[[student]].iloc[0]
        if preferences.isna().all():  # with no reading, the contributions do not rank the topics
            return self._peer_preferences
        # A topic that is read too much can also raise the risk, but rereading cannot correct that.
        is_under_read = ~(preferences >= self._peer_preferences)
        return contributions[is_under_read & (contributions > _MIN_CONTRIBUTION)]

    def create_plan(self, student: str, priorities: "pd.Series[float]") -> pd.DataFrame:
        """Return the slides that `student` read too little, on the topics of highest priority."""
        seconds = self._seconds.loc[student].to_numpy()
        deficits = self._peer_seconds - seconds
        rows: list[list[object]] = []
        topic_count = 0
        for topic in map(str, priorities.sort_values(ascending=False, kind="stable").index):
            columns, scores = self._get_slide_scores(topic)
            gains = scores * deficits[columns]
            best = np.argsort(-gains, kind="stable")[:_MAX_SLIDES_PER_TOPIC]
            selected = sorted(columns[best[gains[best] > 0]], key=self._slide_keys.__getitem__)
            if not selected:
                continue
            deficits[selected] = 0  # so that no slide is selected twice
            reason = self._format_reason(student, topic)
            rows += [[topic, *self._describe_slide(column, seconds), reason] for column in selected]
            if (topic_count := topic_count + 1) == _MAX_TOPICS:
                break
        return pd.DataFrame(rows, columns=PLAN_COLUMNS)

    def _get_slide_scores(self, topic: str) -> tuple[NDArray[np.intp], FloatArray]:
        """Return the column indices and scores of the slides on `topic`, cached across students."""
        if topic not in self._score_cache:
            scores = self._topics.occurrences(topic).set_index(["material", "page"])["score"]
            columns = self._seconds.columns.get_indexer(scores.index)
            self._score_cache[topic] = columns[columns >= 0], scores.to_numpy()[columns >= 0]
        return self._score_cache[topic]

    def _describe_slide(self, column: int, seconds: FloatArray) -> list[object]:
        material, page = self._slide_keys[column]
        slides = self._topics.slides.decks[material].slides
        title = next(slide.title for slide in slides if slide.page == page)
        return [material, page, title, seconds[column], self._peer_seconds[column]]

    def _format_reason(self, student: str, topic: str) -> str:
        preferences = self._preferences[topic]
        if np.isnan(preferences[student]):
            return f"Has read no slides. Classmates at lower risk spend much time on “{topic}”."
        classmates = preferences[self._members].drop(student, errors="ignore")
        higher_count = int((classmates > preferences[student]).sum())
        return (
            f"{higher_count:,} of {classmates.count():,} classmates gave “{topic}” a larger share "
            "of their reading, and that adds to this student's risk."
        )
