"""Selection of materials to open or reread, among those whose pages are not logged."""

import numpy as np
import pandas as pd

from lector_widgets.formatting import format_count
from lector_widgets.risk.study_plans import PLAN_COLUMNS
from lector_widgets.topics import Topics

_COLUMNS = [*PLAN_COLUMNS, "days", "typical_days"]
_MAX_MATERIALS, _MAX_KEY_SLIDES = 3, 2


class MaterialPlanner:
    """Selects the materials that a student opened less than `peers`, the lower-risk half.

    `days` is students × materials, with the number of days on which each was opened, and `names`
    has the materials' titles.
    """

    def __init__(
        self, days: pd.DataFrame, names: "pd.Series[str]", peers: pd.Index, topics: Topics | None
    ) -> None:
        self._days, self._names, self._topics = days, names, topics
        self._peer_count, self._opener_counts = len(peers), (days.loc[peers] > 0).sum()
        # The lower median, so that more than half of `peers` reach it.
        self._typical_days = days.loc[peers].quantile(0.5, interpolation="lower").astype(int)
        self._deck_scores: dict[str, pd.DataFrame] = {}

    def create_plan(self, student: str, priorities: "pd.Series[float]") -> pd.DataFrame:
        """Return a row per key slide of each selected material, or one row if it has no deck.

        `priorities` are the contributions of the under-read topics to the risk of `student`.
        Unopened materials come first, then those on such topics, then the most used.
        """
        days = self._days.loc[[student]].iloc[0]
        materials = [str(material) for material in days.index[days < self._typical_days]]
        gains = {name: self._compute_topic_gains(name, priorities) for name in materials}
        materials.sort(
            key=lambda name: (
                days[name] > 0,
                -gains[name].sum(),
                days[name] - self._typical_days[name],
                -self._opener_counts[name],
            )
        )
        rows = [
            [
                *(topic, material, page, title, np.nan, np.nan),
                self._format_reason(material, days[material]),
                *(days[material], self._typical_days[material]),
            ]
            for material in materials[:_MAX_MATERIALS]
            for topic, page, title in self._find_key_slides(material, gains[material])
        ]
        return pd.DataFrame(rows, columns=_COLUMNS)

    def _get_deck_scores(self, material: str) -> pd.DataFrame:
        """Return the pages × topics of the deck `material`, or an empty table if there is none."""
        if self._topics is None or material not in self._topics.slides.decks:
            return pd.DataFrame()
        if material not in self._deck_scores:
            self._deck_scores[material] = self._topics.material_matrix(material)
        return self._deck_scores[material]

    def _compute_topic_gains(
        self, material: str, priorities: "pd.Series[float]"
    ) -> "pd.Series[float]":
        """Return `priorities` times their topics' mean scores in `material`, where positive."""
        scores = self._get_deck_scores(material)
        gains = (scores[scores.columns.intersection(priorities.index)].mean() * priorities).dropna()
        return gains[gains > 0]

    def _find_key_slides(
        self, material: str, gains: "pd.Series[float]"
    ) -> list[tuple[str | None, int | None, str]]:
        """Return the topic, page and title of the best slides on the material's main topic."""
        scores = self._get_deck_scores(material)
        if self._topics is None or scores.empty:
            name = self._names.get(material)
            return [(None, None, name if isinstance(name, str) else material)]
        topic = str((gains if len(gains) else scores.sum()).idxmax())
        best = scores[topic].nlargest(_MAX_KEY_SLIDES)
        pages = {best.index[0], *best.index[best > 0]}
        slides = self._topics.slides.decks[material].slides
        return [(topic, slide.page, slide.title) for slide in slides if slide.page in pages]

    def _format_reason(self, material: str, day_count: int) -> str:
        if not day_count:
            return (
                f"Has not opened it. In the lower-risk half of the class, "
                f"{self._opener_counts[material]:,} of {self._peer_count:,} students have."
            )
        return (
            f"Opened it on {format_count(day_count, 'day')}. Most of the lower-risk half of the "
            f"class opened it on {self._typical_days[material]:,} or more."
        )
