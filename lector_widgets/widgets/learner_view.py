"""The widget that shows a learner's editable interest and knowledge, and suggests pages."""

from collections.abc import Iterable
from contextlib import closing
from typing import TYPE_CHECKING, Any, TypedDict, cast

import numpy as np
import pandas as pd
import traitlets
from sklearn.base import clone

from lector_widgets.errors import InputError
from lector_widgets.learners.events import Events
from lector_widgets.learners.from_logs import attach_topics
from lector_widgets.learners.recommendation import (
    DEFAULT_BALANCE,
    SKILL_KINDS,
    Edits,
    rank_pages,
    recommend_pages,
    validate_balance,
    validate_edits,
)
from lector_widgets.learners.truelearn import TrueLearn
from lector_widgets.slides import Slides
from lector_widgets.widgets.base import get_public_traits, set_valid_traits
from lector_widgets.widgets.html_export import ExportedView, Request, Response
from lector_widgets.widgets.learner_view_model import HISTORY_COLUMNS, LearnerViewModel, SkillScale
from lector_widgets.widgets.preview import Preview, PreviewPlot
from lector_widgets.widgets.slide_widget import PageLabel, get_slide_titles
from lector_widgets.widgets.student_widget import StudentWidget

if TYPE_CHECKING:
    from lector_widgets.widgets.html_export.privacy import PrivacyFilter

_SUGGESTION_COUNT = 5
_MAX_PREVIEW_BARS = 40
_NEW_LEARNER_INDEX = -1
_EXPORT_PRECISION = 2**-9  # finer than the two displayed decimals; the zero bits compress well


class CourseResponse(TypedDict):
    names: list[str]
    scales: dict[str, SkillScale]
    quartiles: bytes


class HistoryResponse(TypedDict):
    events: list[list[Any]]  # material, page (None for a whole material), engaged
    history: bytes
    unread: bytes


class Suggestion(PageLabel):
    interest: float
    novelty: float
    popularity: float
    reasons: list[str]
    topics: list[str]
    is_whole: bool  # if so, `page` is the first slide


class SuggestionsResponse(TypedDict):
    pages: list[Suggestion]


class LearnerView(StudentWidget):
    """A widget that shows a student's estimated interest and knowledge, and suggests pages.

    Each student has separate edits, which affect the suggestions and never the model.

    Args:
        events: The result of `engagement` or `read_engagement`.
        model: A `TrueLearn` model, `TrueLearn("ink")` by default. An unfitted one is fitted to
            `events` in place; a fitted one must have been fitted to them.
        students: Ids of additional students, who have no events.
        **traits: Initial values of the traits listed below, which can be set and observed.

    Attributes:
        student: The displayed student's id, or None for a new learner.
        selected: The ids of the students to list. An empty list means all.
        moment: The number of the student's events to replay, or None for all.
        edits: The student's overrides by topic, such as
            `{"recursion": {"interest": 2.0, "knowledge": 0.1}}`.
        balance: The weights of `"interest"`, `"novelty"` and `"popularity"`, by default 0.4, 0.4
            and 0.2. An omitted key has weight 0.

    Raises:
        InputError: If `events` is empty.

    Example:
        >>> view = lw.LearnerView(lw.engagement(logs, topics))
        >>> view.edits, view.suggestions
    """

    _bundle = "learner-view"

    moment = traitlets.CInt(None, min=0, allow_none=True, help="Event count.").tag(sync=True)
    edits = traitlets.Dict(help="The levels that the student has set, by topic.")
    balance = traitlets.Dict(dict(DEFAULT_BALANCE), help="The weight of each part.").tag(sync=True)
    # The browser looks edits up by student, so a change of student needs no reply from the kernel.
    # The keys are indexes in `_students`, or -1.
    _edits_by_index: "traitlets.Dict[str, Edits]" = traitlets.Dict().tag(sync=True)
    _students = traitlets.List[str]().tag(sync=True)
    _default_balance: "traitlets.Dict[str, float]" = traitlets.Dict(dict(DEFAULT_BALANCE)).tag(
        sync=True
    )

    def __init__(
        self,
        events: Events,
        model: TrueLearn | None = None,
        *,
        students: Iterable[str] = (),
        **traits: Any,
    ) -> None:
        if not isinstance(events, Events):
            raise InputError("LearnerView needs events. Call engagement or read_engagement.")
        if not len(events):
            raise InputError(
                "LearnerView needs events, and no student has visited a slide. "
                "Check that the logs' materials match the decks."
            )
        if isinstance(students, str):
            raise InputError(f"students must be a list of ids; got students={students!r}.")
        if model is not None and not isinstance(model, TrueLearn):
            raise InputError(f"model must be a TrueLearn, not {type(model).__name__}.")
        self.model = TrueLearn("ink") if model is None else model
        if not hasattr(self.model, "catalogue_"):
            self.model.fit(events)
        self._view_model = LearnerViewModel(events, self.model)
        self._slides = events.content.slides if events.content else Slides({})
        student_ids = sorted({*self._view_model.students, *map(str, students)})
        super().__init__(student_ids, _students=student_ids, **traits)
        self._add_student_names(events.student_names)
        self._store_edits()
        self.observe(self._store_edits, "edits")
        self.observe(self._load_edits, ["student", "_edits_by_index"])
        self.observe(self._reset_moment, "student")
        index = self._get_student_index()
        self._preload_responses(
            ["course"], ["history", index], ["suggestions", index, self.edits, self.balance]
        )

    @property
    def suggestions(self) -> pd.DataFrame:
        """The displayed suggestions, with `material`, `page` (0 for all), `score` and `reason`."""
        options: dict[str, Any] = {"balance": self.balance, "edits": self.edits, "revisit": True}
        return recommend_pages(self.model, self.student, _SUGGESTION_COUNT, **options)

    def reset(self) -> None:
        """Clear the current student's `edits`, and restore the default `balance`."""
        with self.hold_sync():
            self.edits, self.balance = {}, dict(DEFAULT_BALANCE)

    def export_state(self, privacy: "PrivacyFilter") -> ExportedView:
        """Export the view for `save_html`, without `edits`, which need the model.

        Args:
            privacy: The report's pseudonyms and withheld decks.

        Returns:
            The traits and responses, with students sorted by pseudonym. If decks are withheld,
            they come from a model that is refitted without those decks' topics.
        """
        view = self._refit_without_withheld_decks(privacy)
        rows = privacy.pseudonymize_students(view._students)
        source_indexes = {_NEW_LEARNER_INDEX: _NEW_LEARNER_INDEX} | dict(enumerate(rows.values()))
        materials = dict.fromkeys(view.model.catalogue_.pages["material"].unique(), "")
        new_ids = privacy.rename_materials(
            materials, view._slides, lambda _: view._view_model.events.table
        )

        def respond(request: Request) -> Response:
            if request[0] == "course":
                return view._handle_course()
            if request[0] == "history":
                return _export_history(view._handle_history(source_indexes[request[1]]), new_ids)
            response = view._handle_suggestions(source_indexes[request[1]], *request[2:])
            for page in response["pages"]:
                page["material"] = new_ids.get(page["material"], page["material"])
            return response

        requests: list[Request] = [["course"]]
        for index in source_indexes:
            requests += [["history", index], ["suggestions", index, {}, view.balance]]
        traits = privacy.pseudonymize_traits(get_public_traits(view))
        # The default student has the lowest id, so keeping that choice would reveal its pseudonym.
        first_pseudonym = min(traits["selected"] or rows)
        if (
            view.student == min(view.selected or view._students)
            and traits["student"] != first_pseudonym
        ):
            traits |= {"student": first_pseudonym, "moment": None}
        traits |= {"_students": list(rows), "_edits_by_index": {}}
        return view._create_export(requests, view._slides, **traits)._replace(respond=respond)

    def render_preview(self) -> Preview:
        """Render the static image that a saved notebook shows.

        Returns:
            A bar chart of the student's engagement rate over time, or None without events.
        """
        engaged = self._view_model.get_events(self.student).table["engaged"].to_numpy(float)
        if not len(engaged):
            return None
        bins = np.array_split(engaged, min(_MAX_PREVIEW_BARS, len(engaged)))
        title = "The share of one learner's events that were engaged, from none to all"
        plot = PreviewPlot(title, ("1", "Event", f"{len(engaged):,}"))
        return plot.render_bars(np.array([labels.mean() for labels in bins]))

    def _refit_without_withheld_decks(self, privacy: "PrivacyFilter") -> "LearnerView":
        """Return this view or, if decks are withheld, a copy that is fitted without them."""
        events = self._view_model.events
        if (
            events.content is None
            or (topics := privacy.filter_topics(events.content)) is events.content
        ):
            return self
        filtered, _ = attach_topics(
            events.table, topics, events.topics.shape[1], events.whole_materials
        )
        with closing(LearnerView(filtered, clone(self.model), students=self._students)) as copy:
            set_valid_traits(copy, get_public_traits(self) | {"moment": None})
            return copy  # its handlers work after it is closed

    @traitlets.validate("edits", "balance")
    def _validate_preferences(self, proposal: Any) -> Any:
        try:
            if proposal.trait.name == "balance":
                return validate_balance(proposal.value)
            return validate_edits(proposal.value, self._view_model.topic_names)
        except InputError as error:
            raise traitlets.TraitError(str(error)) from None

    def _get_student_index(self) -> int:
        return _NEW_LEARNER_INDEX if self.student is None else self._students.index(self.student)

    def _get_student_id(self, index: int) -> str | None:
        return None if index < 0 else self._students[index]

    def _get_slides(self) -> Slides:
        if self._view_model.events.content is None:
            raise InputError("These events have no slides.")
        return self._slides

    def _store_edits(self, _change: object = None) -> None:
        key = str(self._get_student_index())
        if self.edits != self._edits_by_index.get(key, {}):
            self._edits_by_index = self._edits_by_index | {key: self.edits}

    def _load_edits(self, _change: object) -> None:
        self.set_trait("edits", self._edits_by_index.get(str(self._get_student_index()), {}))

    def _reset_moment(self, _change: object) -> None:
        if not self._is_browser_update:  # the browser resets it itself
            self.moment = None

    def _handle_course(self) -> CourseResponse:
        return {
            "names": self._view_model.topic_names.tolist(),
            "scales": {kind: self._view_model.compute_scale(kind) for kind in SKILL_KINDS},
            "quartiles": self._view_model.compute_quartiles().tobytes(),
        }

    def _handle_history(self, index: int) -> HistoryResponse:
        student = self._get_student_id(index)
        events = self._view_model.get_events(student)
        rows = events.table[["material", "page", "engaged"]].to_numpy(object)
        rows[events.table["material"].isin(self._view_model.whole_materials), 1] = None
        return {
            "events": rows.tolist(),
            "history": self._view_model.compute_history(events).tobytes(),
            "unread": self._view_model.count_unread_pages(student).astype("<u4").tobytes(),
        }

    def _handle_suggestions(
        self, index: int, edits: Edits, balance: dict[str, float]
    ) -> SuggestionsResponse:
        student = self._get_student_id(index)
        table = rank_pages(self.model, student, _SUGGESTION_COUNT, balance, edits, revisit=True)
        pages = cast(list[Suggestion], table.to_dict("records"))
        for page in pages:
            titles = get_slide_titles(self._slides, page["material"])
            page["is_whole"] = page["material"] in self._view_model.whole_materials
            if page["is_whole"]:
                page["page"] = min(titles, default=1)
            page["title"] = titles.get(page["page"])
        return {"pages": pages}


def _export_history(response: HistoryResponse, new_ids: dict[str, str]) -> HistoryResponse:
    """Rename the events' materials by `new_ids`, and round the skill estimates."""
    history = (
        np.frombuffer(response["history"], np.float32).reshape(-1, len(HISTORY_COLUMNS)).copy()
    )
    history[:, 2:] = (history[:, 2:] / _EXPORT_PRECISION).round() * _EXPORT_PRECISION
    events = [[new_ids.get(material, material), *rest] for material, *rest in response["events"]]
    return response | {"events": events, "history": history.tobytes()}
