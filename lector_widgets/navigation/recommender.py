"""`PageRecommender`, which suggests the page that a student is looking for."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from lector_widgets.array_types import IndexArray
from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count, format_names
from lector_widgets.navigation.inputs import (
    PageIndex,
    TrainingData,
    TypeLabels,
    compute_type_masks,
    encode_jumps,
    read_jumps,
    resolve_deck_pages,
)
from lector_widgets.navigation.logit_ranker import LogitRanker
from lector_widgets.navigation.rankers import HybridRanker, OffsetRanker, PreviousRanker, Ranker
from lector_widgets.result_html import TextTable, render_result_html
from lector_widgets.tables import Source
from lector_widgets.topics.topics import Topics, validate_topics
from lector_widgets.validation import validate_integer, validate_page

_RANKERS: dict[str, Callable[[TrainingData], Ranker]] = {
    "lector": LogitRanker,
    "paper": HybridRanker,
    "counts": HybridRanker,
    "offsets": OffsetRanker,
    "previous": PreviousRanker,
}
_CONTENT_MODELS = ("lector", "paper")
_MAX_BLOCK_CELLS = 20_000
_NO_TYPES_HINT = "To have types, fit with types=student_types(logs).members."


class PageRecommender(BaseEstimator):  # type: ignore[misc]
    """Ranks a deck's pages as jump targets, from students' jumps, slide content or both.

    Args:
        model: `"lector"`, a conditional logit combined with jump counts; `"paper"`, the published
            hybrid; or a baseline, `"counts"`, `"offsets"` or `"previous"`.
        min_distance: The minimum distance of a suggestion, in pages. Shorter jumps count only as
            data of which pages were read.
        earlier: Whether to suggest only earlier pages.
        random_state: The seed of the sampling in the `"lector"` model's fit.

    Attributes:
        materials_: Each material's page numbers.
        types_: The student types that were given to `fit`.

    Example:
        >>> recommender = lw.PageRecommender(min_distance=2).fit(logs.jumps(), topics)
        >>> recommender.recommend("week1", 12)
    """

    def __init__(
        self,
        model: str = "lector",
        *,
        min_distance: int = 1,
        earlier: bool = False,
        random_state: int = 0,
    ) -> None:
        self.model = model
        self.min_distance = min_distance
        self.earlier = earlier
        self.random_state = random_state

    def fit(
        self,
        jumps: Source | None = None,
        topics: Topics | None = None,
        *,
        pages: Mapping[str, int] | None = None,
        types: "TypeLabels | None" = None,
    ) -> Self:
        """Fit the recommender to jumps, topics or both.

        Args:
            jumps: `Logs.jumps`, or a file or DataFrame with `student`, `material`, `start` and
                `end`.
            topics: The result of `extract_topics`, for the models that use slide content.
            pages: Page counts by material. By default they come from the slides, the logs or the
                jumps, in that order.
            types: A Series or dict of types by student id, such as `StudentTypes.members`.

        Returns:
            This recommender.
        """
        if self.model not in list(_RANKERS):
            raise InputError(
                f"There is no model {self.model!r}. There are {format_names(_RANKERS)}."
            )
        min_distance = validate_integer("min_distance", self.min_distance)
        table, topics = read_jumps(jumps), None if topics is None else validate_topics(topics)
        logged_counts = jumps.attrs.get("pages") if isinstance(jumps, pd.DataFrame) else None
        materials = resolve_deck_pages(table, logged_counts, topics, pages)
        page_index = PageIndex(materials)
        all_jumps, students = encode_jumps(table, materials, page_index)
        data = TrainingData(
            all_jumps.select(abs(page_index.get_offsets(all_jumps)) >= min_distance),
            all_jumps,
            page_index,
            topics if self.model in _CONTENT_MODELS else None,
            compute_type_masks(types, students),
            min_distance,
            validate_integer("random_state", self.random_state, 0),
        )
        self._ranker = _RANKERS[self.model](data)
        self._data, self._input_count = data, len(table)
        self.materials_, self.types_ = materials, list(data.type_masks)
        return self

    def recommend(
        self,
        material: str,
        page: int,
        n: int = 3,
        *,
        earlier: bool | None = None,
        student_type: str | None = None,
    ) -> pd.DataFrame:
        """Suggest pages to jump to from a page.

        Args:
            material: The material's id.
            page: The current page number, from 1.
            n: The maximum number of suggestions.
            earlier: Whether to suggest only earlier pages. None uses the constructor's value.
            student_type: One of `types_`, or None for all students.

        Returns:
            A table with `page`, `score` and `reason`, best first.

        Raises:
            InputError: If `material`, `page` or `student_type` is unknown.
        """
        deck, student_type = self._get_deck(material), self._validate_student_type(student_type)
        pages = self._data.page_index.page_number[deck]
        page_numbers = self.materials_[str(material)]
        validate_page(str(material), page, page_numbers)
        start = deck[page_numbers.index(page), None]
        scores, format_reason = self._ranker.score(str(material), start, student_type)
        candidates = np.flatnonzero(self._is_allowed(pages - page, earlier) & ~np.isnan(scores))
        order = np.argsort(-scores[candidates], kind="stable")
        best = candidates[order[: validate_integer("n", n)]]
        reasons = pd.array([format_reason(index) for index in best], dtype="str")
        columns = {"page": pages[best], "score": scores[best], "reason": reasons}
        return TextTable(columns, copy=False)

    def scores(self, material: str, student_type: str | None = None) -> pd.DataFrame:
        """Score every pair of pages in a material.

        Args:
            material: The material's id.
            student_type: One of `types_`, or None for all students.

        Returns:
            A table of `start` × `end` pages, with NaN where a page is never suggested.
        """
        deck, student_type = self._get_deck(material), self._validate_student_type(student_type)
        pages = self._data.page_index.page_number[deck]
        blocks = np.array_split(deck, len(deck) ** 2 // _MAX_BLOCK_CELLS + 1)
        rows = [self._ranker.score(str(material), block, student_type)[0] for block in blocks]
        matrix = np.concatenate(rows).reshape(len(deck), len(deck))
        matrix[~self._is_allowed(pages - pages[:, None], None)] = np.nan
        return pd.DataFrame(matrix, pd.Index(pages, name="start"), pd.Index(pages, name="end"))

    def _repr_mimebundle_(self, **_: object) -> dict[str, str]:
        if not hasattr(self, "materials_"):
            return {"text/plain": repr(self)}
        headline, notes, table = _summarize_fit(repr(self), self._data, self._input_count)
        return {"text/plain": headline, "text/html": render_result_html(headline, notes, table)}

    def _is_allowed(self, offsets: IndexArray, earlier: bool | None) -> NDArray[Any]:
        only_earlier = self.earlier if earlier is None else earlier
        return (-offsets if only_earlier else abs(offsets)) >= self._data.min_distance

    def _get_deck(self, material: str) -> IndexArray:
        if not hasattr(self, "materials_"):
            raise NotFittedError("This recommender is not fitted. Call fit(jumps, topics) first.")
        if str(material) not in self.materials_:
            raise InputError(
                f"There is no material {material!r}. "
                f"The materials are {format_names(self.materials_)}."
            )
        return self._data.page_index.decks[str(material)]

    def _validate_student_type(self, student_type: str | None) -> str | None:
        if student_type is None:
            return None
        if str(student_type) not in self.types_:
            hint = f"The types are {format_names(self.types_)}." if self.types_ else _NO_TYPES_HINT
            raise InputError(f"There is no student type {student_type!r}. {hint}")
        return str(student_type)


def _summarize_fit(
    name: str, data: TrainingData, input_count: int
) -> tuple[str, list[str], pd.DataFrame]:
    """Return a headline, notes and a row per deck. `input_count` jumps were passed to `fit`."""
    jumps, decks, topics = data.jumps, data.page_index.decks, data.topics
    outgoing = np.bincount(jumps.start, jumps.counts, len(data.page_index))
    with_slides = set() if topics is None else set(topics.pages.unique("material"))
    table = pd.DataFrame(
        [(len(deck), int(outgoing[deck].sum()), key in with_slides) for key, deck in decks.items()],
        pd.Index(list(decks), name="material"),
        ["pages", "jumps", "content"],
    )
    jump_count = int(jumps.counts.sum())
    students = format_count(len(np.unique(jumps.student)), "student")
    materials = format_count(len(decks), "material")
    headline = f"{name}, fitted on {format_count(jump_count, 'jump')} by {students} in {materials}"
    notes = []
    if input_count > jump_count:
        excluded = format_count(input_count - jump_count, "jump")
        notes.append(f"Left out: {excluded} too short or outside the deck.")
    if jump_count and with_slides and not table["jumps"][table["content"]].any():
        notes.append("No material has both jumps and slides. If their ids differ, use logs.rename.")
    if data.type_masks:
        notes.append(f"Student types: {format_names(data.type_masks)}.")
    return headline, notes, table
