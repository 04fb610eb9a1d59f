"""The widget in which a reviewer accepts or corrects each slide's keyphrases."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypedDict

from lector_widgets.errors import InputError
from lector_widgets.review import Review
from lector_widgets.review.blind_desk import BlindDesk
from lector_widgets.review.session import OpenSession, ReviewSession, get_default_reviewer
from lector_widgets.review.slide_matching import SlideKey
from lector_widgets.slides import Picture
from lector_widgets.slides.rendering import compute_span_boxes
from lector_widgets.topics.topics import Topics, validate_topics
from lector_widgets.widgets.base import TypedTrait
from lector_widgets.widgets.html_export import ExportedView, list_slide_requests
from lector_widgets.widgets.slide_widget import (
    ImageResponse,
    SlideWidget,
    TermBoxes,
    serialize_image,
)

if TYPE_CHECKING:
    from lector_widgets.widgets.html_export.privacy import PrivacyFilter

_MAX_PROBLEMS = 100  # of unmatched decisions, and of corrupt lines


class ReviewSettings(TypedDict):
    reviewer: str
    file: str
    picks: int | None


class ProblemList(TypedDict):
    count: int
    first: list[str]


class ReviewProgress(TypedDict):
    marks: dict[str, list[tuple[str, str, str | None, bool]]]  # term, action, to, everywhere
    reviewed: list[int]
    unplaced: ProblemList
    damaged: ProblemList


class SlideResponse(ImageResponse):
    terms: list[TermBoxes]


class UndoneStep(TypedDict):
    material: str
    page: int
    row: int | None


class SaveResponse(TypedDict):
    undone: UndoneStep | None


class KeyphraseReview(SlideWidget):
    """A widget to accept, reject, rename, merge and add each slide's keyphrases.

    It saves every decision immediately, and opens at the reviewer's first unreviewed slide.

    Args:
        topics: The result of `extract_topics`.
        path: The review file to create or append to. Several reviewers can share it.
        reviewer: The reviewer's name. By default, the JupyterHub user name, or else the login name.
        n: The number of keyphrases that a method proposes per slide.
        against: Another method's topics, for a blind review in which up to `n` terms are picked
            from both methods' proposals.
        names: Names for the two methods of a blind review, required if their own are equal.
        **traits: Initial values of the traits listed below, which can be set and observed.

    Attributes:
        material: The name of the displayed deck.
        page: The displayed page number, from 1.

    Example:
        >>> widget = lw.KeyphraseReview(topics, "review.jsonl")
        >>> reviewed = widget.apply()
    """

    _bundle = "keyphrase-review"

    _setup = TypedTrait[ReviewSettings]().tag(sync=True)
    _progress = TypedTrait[ReviewProgress]().tag(sync=True)

    def __init__(
        self,
        topics: Topics,
        path: str | os.PathLike[str],
        *,
        reviewer: str | None = None,
        n: int = 5,
        against: Topics | None = None,
        names: Sequence[str] | None = None,
        **traits: Any,
    ) -> None:
        validate_topics(topics)
        reviewer = get_default_reviewer() if reviewer is None else reviewer
        if against is None and names is not None:
            raise InputError("names applies only to a blind review. Pass against=, or omit names.")
        self._session: ReviewSession = (
            OpenSession(topics, path, reviewer, n)
            if against is None
            else BlindDesk(topics, path, reviewer, n, validate_topics(against), names)
        )
        self._slide_keys = list(self._session.slides)
        self._slide_indexes = {key: index for index, key in enumerate(self._slide_keys)}
        settings: ReviewSettings = {
            "reviewer": self._session.reviewer,
            "file": self._session.journal.path.name,
            "picks": None if against is None else int(n),
        }
        progress = self._read_progress()
        unreviewed_indexes = set(self._slide_indexes.values()) - set(progress["reviewed"])
        if not traits.keys() & {"material", "page"}:
            traits |= self._slide_keys[min(unreviewed_indexes, default=0)]._asdict()
        super().__init__(topics.slides, _setup=settings, _progress=progress, **traits)

    @property
    def review(self) -> Review:
        """A `Review` of the file's current decisions, by every reviewer."""
        self._session.journal.refresh()
        return Review([self._session.journal], self._slides)

    def apply(self) -> Topics:
        """Apply every reviewer's decisions to the widget's topics, as `Review.apply` does.

        Returns:
            New `Topics`.
        """
        return self.review.apply(self._session.topics)

    def get_student_ids(self) -> list[str]:
        """List the students that an export must pseudonymize.

        Returns:
            An empty list, since a review has no student data.
        """
        return []

    def export_state(self, privacy: "PrivacyFilter") -> ExportedView:
        """Export the current decisions for `save_html`, as a read-only view.

        Args:
            privacy: Unused, since a review has no student data.

        Returns:
            The traits and responses, without the names of the reviewer and the file.
        """
        requests = list_slide_requests("slide", self._slides)
        for index, marks in self._progress["marks"].items():
            requests += [["term", *self._slide_keys[int(index)], term] for term, *_ in marks]
        settings = self._setup | {
            "reviewer": "",
            "file": "",
        }  # the default reviewer is a login name
        return self._create_export(requests, self._slides, _setup=settings)

    def _handle_slide(self, material: str, page: int) -> SlideResponse:
        image, key = self._slides.picture(material, page, wait=False), SlideKey(material, page)
        terms = [self._locate_term(image, key, term) for term in self._session.terms(key)]
        return {**serialize_image(image), "terms": terms}

    def _handle_term(self, material: str, page: int, term: str) -> TermBoxes:
        image = self._slides.picture(material, page, wait=False)
        return self._locate_term(image, SlideKey(material, page), term)

    def _handle_save(self, _token: str, change: dict[str, Any]) -> SaveResponse:
        """Save `change`. The unique token prevents the browser from reusing a cached response."""
        slide_key, action = self._slide_keys[change.pop("row")], change["action"]
        undone: UndoneStep | None = None
        if action == "undo":
            if last_step := self._session.undo():
                step, matched_key = last_step
                index = self._slide_indexes[matched_key] if matched_key else None
                undone = {"material": step.material, "page": step.page, "row": index}
        elif action == "finish":
            self._session.finish(slide_key)
        else:
            self._session.decide(slide_key, **change)
        self._progress = self._read_progress()
        return {"undone": undone}

    def _locate_term(self, image: Picture, slide_key: SlideKey, term: str) -> TermBoxes:
        spans = self._session.find_spans(slide_key, term)
        boxes = [box for span in spans for box in compute_span_boxes(image, *span)]
        return {"name": term, "boxes": boxes}

    def _read_progress(self) -> ReviewProgress:
        marks_by_slide, reviewed_keys, unmatched_steps = self._session.get_progress()
        unmatched = [f"{step.material}, page {step.page}: {text}" for step, text in unmatched_steps]
        corrupt_lines = [f"Line {number}" for number in self._session.journal.damaged]
        return {
            "marks": {
                str(self._slide_indexes[key]): [(term, *mark) for term, mark in marks.items()]
                for key, marks in marks_by_slide.items()
                if marks
            },
            "reviewed": sorted(self._slide_indexes[key] for key in reviewed_keys),
            "unplaced": {"count": len(unmatched), "first": unmatched[:_MAX_PROBLEMS]},
            "damaged": {"count": len(corrupt_lines), "first": corrupt_lines[:_MAX_PROBLEMS]},
        }
