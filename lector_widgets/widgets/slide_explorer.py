"""The widget that shows slides beside their topics."""

from collections.abc import Callable
from contextlib import closing
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
import pandas as pd
import traitlets

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_names
from lector_widgets.slides.rendering import compute_span_boxes
from lector_widgets.topics.topics import Topics, validate_topics
from lector_widgets.validation import validate_type
from lector_widgets.widgets.base import get_public_traits, set_valid_traits
from lector_widgets.widgets.html_export import ExportedView, Request, list_slide_requests
from lector_widgets.widgets.slide_widget import (
    Box,
    ImageResponse,
    SlideWidget,
    TermBoxes,
    serialize_image,
)
from lector_widgets.widgets.trait_validation import resolve_topic, validate_selection

if TYPE_CHECKING:
    from lector_widgets.navigation.recommender import PageRecommender
    from lector_widgets.reading import Logs
    from lector_widgets.widgets.html_export.privacy import PrivacyFilter

_RANKED_TOPIC_COUNT = 40  # more than are displayed, since the balance slider reorders them
_OVERVIEW_TOPIC_COUNT = 25
_SEARCH_RESULT_COUNT = 8
_SUGGESTION_COUNT = 3


class RankedTopic(TypedDict):
    name: str
    parts: list[float]


class ShadedBox(TypedDict):
    box: Box
    intensity: float


class SlideResponse(ImageResponse):
    ranked: list[RankedTopic]
    topic_boxes: list[TermBoxes]
    attention_boxes: list[ShadedBox]
    matching_slide: int | None


class MatchesResponse(TypedDict):
    rows: list[int]
    scores: list[float]


class ReadingResponse(TypedDict):
    metrics: bytes
    students: int
    logged: list[str]
    paged: list[str]
    has_marks: bool


class ReadersResponse(TypedDict):
    rows: bytes


class SuggestedPage(TypedDict):
    page: int
    reason: str


class SuggestedResponse(TypedDict):
    pages: list[SuggestedPage]


class NamesResponse(TypedDict):
    names: list[str]


class OverviewResponse(NamesResponse):
    cells: bytes


class SlideExplorer(SlideWidget):
    """A widget that shows slides, shaded by attention, beside their ranked topics.

    A page of a transcript is shown with its times, and with the slide that matches it, if any.

    Args:
        topics: The result of `extract_topics`.
        logs: Logs with materials named as their decks, to show each slide's reading time, readers,
            markers and memos.
        recommender: A fitted `PageRecommender` for the suggested pages, or a function that returns
            one. By default, one is fitted to `topics` and `logs` on first use.
        **traits: Initial values of the traits listed below, which can be set and observed.

    Attributes:
        material: The name of the displayed deck.
        page: The displayed page number, from 1.
        topic: The selected topic, or None. Any variant of its spelling is accepted.
        balance: The displayed weight of importance against similarity, from 0 (similarity only) to
            1 (importance only). It starts at the method's own weight, or 0.5.
        view: `"slide"` (default) or `"overview"`.
        selected: The ids of the students to count. An empty list means all.

    Example:
        >>> explorer = lw.SlideExplorer(topics, page=4)
        >>> explorer.topic = "recursion"
    """

    _bundle = "slide-explorer"

    topic = traitlets.Unicode(None, allow_none=True, help="Selected topic.").tag(sync=True)
    balance = traitlets.Float(0.5, min=0, max=1, help="Weight of importance.").tag(sync=True)
    view = traitlets.Enum(["slide", "overview"], "slide").tag(sync=True)
    selected = traitlets.List(traitlets.CUnicode(), help="Student ids; [] is all.").tag(sync=True)
    _students = traitlets.List[str]().tag(sync=True)
    _score_parts = traitlets.List[tuple[str, str]]().tag(sync=True)
    _default_balance = traitlets.Float(None, allow_none=True).tag(sync=True)
    _has_logs = traitlets.Bool().tag(sync=True)

    def __init__(
        self,
        topics: Topics,
        logs: "Logs | None" = None,
        recommender: "PageRecommender | Callable[[], PageRecommender] | None" = None,
        **traits: Any,
    ) -> None:
        self.topics, self.logs, self._recommender = validate_topics(topics), logs, recommender
        if not (recommender is None or callable(recommender) or hasattr(recommender, "recommend")):
            raise InputError(
                f"Expected a recommender, not {type(recommender).__name__}. "
                "Call PageRecommender().fit."
            )
        if logs is not None:
            # This imports Polars, which is slow and is not needed for slides alone.
            from lector_widgets.reading import Logs

            validate_type(logs, Logs, "logs", "read_logs")
            traits |= {"_has_logs": True, "_students": logs.students}
        balance = None if topics.balance in (0, 1) else topics.balance
        traits.setdefault("balance", balance or 0.5)
        super().__init__(
            topics.slides, _score_parts=[*topics.parts.items()], _default_balance=balance, **traits
        )

    @cached_property
    def recommender(self) -> "PageRecommender":
        """The `PageRecommender` of the suggested pages. The default is fitted on first access."""
        if self._recommender is not None:
            return self._recommender() if callable(self._recommender) else self._recommender
        from lector_widgets.navigation.recommender import PageRecommender

        jumps = self.logs.jumps() if self.logs is not None and self.logs.has_pages else None
        return PageRecommender(min_distance=2).fit(jumps, self.topics)

    def get_student_ids(self) -> list[str]:
        """List the students that an export must pseudonymize.

        Returns:
            The ids in `logs`, or an empty list without logs.
        """
        return list(self._students)

    def export_state(self, privacy: "PrivacyFilter") -> ExportedView:
        """Export the view for `save_html`, without free-text search, which needs the encoder.

        Args:
            privacy: The report's pseudonyms and withheld decks.

        Returns:
            The traits and responses of a copy with pseudonymized logs.
        """
        privacy.add_log_identifiers(self.logs)
        topics = privacy.filter_topics(self.topics)
        logs = None if self.logs is None else privacy.pseudonymize_logs(self.logs, topics.slides)
        requests: list[Request] = [
            ["topic_names"],
            ["overview"],
            *([] if logs is None else [["reading"], ["student_metrics"]]),
            *list_slide_requests("slide", topics.slides),
            *list_slide_requests("suggestions", topics.slides),
            *(["topic", name] for name in topics.names),
        ]
        with closing(SlideExplorer(topics, logs, lambda: self.recommender)) as copy:
            set_valid_traits(copy, privacy.pseudonymize_traits(get_public_traits(self)))
            return copy._create_export(requests, topics.slides)

    @traitlets.validate("topic")
    def _validate_topic(self, proposal: Any) -> str | None:
        return resolve_topic(self.topics, proposal.value) if proposal.value else None

    @traitlets.validate("selected")
    def _validate_selected(self, proposal: Any) -> list[str]:
        return validate_selection(proposal.value, self._students)

    def _handle_slide(self, material: str, page: int) -> SlideResponse:
        image = self._slides.picture(material, page, wait=False)
        ranking = self.topics.explain(material, page, _RANKED_TOPIC_COUNT)
        topic_boxes: dict[str, list[Box]] = {}
        mention_mask = np.zeros(len(image.boxes), bool)
        for name, start, end in self.topics.mentions(material, page).itertuples(index=False):
            topic_boxes.setdefault(name, []).extend(compute_span_boxes(image, start, end))
            mention_mask[start:end] = True
        # Particles and articles receive high attention but carry no content, so are not shaded.
        words = self.topics.attention(material, page)
        words = words[mention_mask[words["start"]]]
        intensities = (words["attention"] / (words["attention"].max() or 1)).tolist()
        score_parts = ranking[list(self.topics.parts)].to_numpy().tolist()
        return {
            **serialize_image(image),
            "ranked": [
                {"name": name, "parts": parts}
                for name, parts in zip(ranking["topic"], score_parts, strict=True)
            ],
            "topic_boxes": [{"name": name, "boxes": boxes} for name, boxes in topic_boxes.items()],
            "attention_boxes": [
                {"box": box, "intensity": round(intensity, 2)}
                for start, end, intensity in zip(
                    words["start"], words["end"], intensities, strict=True
                )
                for box in compute_span_boxes(image, start, end)
            ],
            "matching_slide": self._find_matching_slide(material, page),
        }

    def _find_matching_slide(self, material: str, page: int) -> int | None:
        """Return the index in the course of the slide for a transcript's page, or None."""
        is_timed = self._slides.decks[material].is_timed
        slide_key = self._alignment.get((material, page)) if is_timed else None
        return None if slide_key is None else self._slide_indexes[slide_key]

    @cached_property
    def _alignment(self) -> dict[tuple[str, int], tuple[str, int]]:
        from lector_widgets.topics.transcript_alignment import align_transcripts

        return align_transcripts(self.topics.scored.corpus)

    def _handle_topic(self, name: str) -> MatchesResponse:
        return self._serialize_matches(self.topics.occurrences(name))

    def _handle_search(self, query: str) -> MatchesResponse:
        return self._serialize_matches(self.topics.search(query, _SEARCH_RESULT_COUNT))

    def _handle_reading(self) -> ReadingResponse:
        from lector_widgets.reading.logs import list_all_operations
        from lector_widgets.reading.view_arrays import aggregate_by_slide

        assert self.logs is not None
        if not self.logs.has_pages:
            decks = list(self._slides.decks)
            return {"metrics": b"", "students": 0, "logged": decks, "paged": [], "has_marks": False}
        materials = self.logs.materials
        logged = materials[materials["material"].isin(list(self._slides.decks))]
        if logged.empty:
            names = format_names(materials["material"], 2)
            raise InputError(
                f"The logs match no deck: they name {names}. Choose the deck of each logged "
                "material with the materials setting, in Setup or in lector.toml."
            )
        return {
            "metrics": aggregate_by_slide(self.logs, self.topics.pages).to_numpy("f4").T.tobytes(),
            "students": len(self.logs.students),
            "logged": logged["material"].tolist(),
            "paged": logged.loc[logged["has_pages"], "material"].tolist(),
            "has_marks": not {"ADD_MARKER", "ADD_MEMO"}.isdisjoint(list_all_operations(self.logs)),
        }

    def _handle_student_metrics(self) -> ReadersResponse:
        from lector_widgets.reading.view_arrays import aggregate_by_student_and_slide

        assert self.logs is not None
        if not self.logs.has_pages:
            return {"rows": b""}
        return {"rows": aggregate_by_student_and_slide(self.logs, self.topics.pages).tobytes()}

    def _handle_suggestions(self, material: str, page: int) -> SuggestedResponse:
        table = self.recommender.recommend(material, page, n=_SUGGESTION_COUNT)
        # A recommender that was fitted to logs alone can return pages that the deck lacks.
        table = table[table["page"].isin(self._get_pages(material))]
        rows = table[["page", "reason"]].itertuples(index=False)
        return {"pages": [{"page": number, "reason": reason} for number, reason in rows]}

    def _handle_topic_names(self) -> NamesResponse:
        return {"names": self.topics.names}

    def _handle_overview(self) -> OverviewResponse:
        matrix = self.topics.matrix(_OVERVIEW_TOPIC_COUNT)
        # Scale each topic from its median to its maximum, and sort topics by their peak's slide.
        scaled = (matrix - matrix.median()).clip(lower=0) if len(matrix) > 2 else matrix
        scaled = (scaled / scaled.max()).fillna(0)
        scaled = scaled.iloc[:, np.argsort(scaled.to_numpy().argmax(axis=0), kind="stable")]
        return {
            "names": list(scaled.columns),
            "cells": (255 * scaled.T).to_numpy(np.uint8).tobytes(),
        }

    def _serialize_matches(self, matches: pd.DataFrame) -> MatchesResponse:
        scores = matches["score"].to_numpy()
        order = np.argsort(-scores, kind="stable")
        keys = list(zip(matches["material"].tolist(), matches["page"].tolist(), strict=True))
        rows = [self._slide_indexes[keys[index]] for index in order]
        return {"rows": rows, "scores": scores[order].tolist()}

    @cached_property
    def _slide_indexes(self) -> dict[tuple[str, int], int]:
        return {slide_key: index for index, slide_key in enumerate(self.topics.pages)}
