"""The dashboard's tabs: the construction of their widgets, their notes, and the Setup panel."""

import re
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, NamedTuple, TypeVar

import pandas as pd

from lector_widgets.course import Course
from lector_widgets.course.setup_form import SetupForm
from lector_widgets.course.summary import ANALYSES, PAGES
from lector_widgets.errors import InputError, InputWarning, ModelError
from lector_widgets.widgets.base import EmptyResponse, ViewWidget, Widget
from lector_widgets.widgets.slide_widget import ImageResponse, render_thumbnail

if TYPE_CHECKING:
    from lector_widgets.widgets.latent_space import LatentSpace

T = TypeVar("T")

TOPIC_PREFIX = "#"
"""The prefix of the topic preference columns in the Students tab."""

SUPERVISION_NOTE = (
    "Grades helped to draw this map, so it is no evidence that reading predicts them. "
    "The Risk tab tests that."
)
REVIEW_NOTE = "The topics follow the keyphrase review in the course's folder."
NO_PAGES_MESSAGE = (
    "This view needs logs with page numbers. These logs record which materials were opened, and "
    "not which pages."
)
# The text after such a sentence is an error message, which may contain a student id or a path.
_EXPORTABLE_NOTE = re.compile(
    rf"{re.escape(SUPERVISION_NOTE)}|{re.escape(REVIEW_NOTE)}"
    r"|(Slides|Grades|Reading|Quiz scores) \w+ not shown\."
)
_WITHHELD_NOTE = "Lector gave further notes on this view's data to whoever saved the report."

_INPUT_DESCRIPTIONS = {
    "decks": "decks (slides, documents or video transcripts)",
    "events": (
        "reading logs (a learning platform's export, or a table of userid, contentsid, "
        "operationname, pageno and eventtime)"
    ),
    "grades": "grades (a table of userid and score or grade)",
    "highlights": "highlights (a table of student, section and quote, or logs with marker_text)",
}
_PROGRESS_MESSAGES = {
    "slides": "Reading the decks",
    "topics": "Finding the topics",
    "logs": "Reading the logs",
    "highlights": "Placing the highlights",
    "risk": "Testing whether reading predicts the grades",
    "engagement": "Measuring engagement",
}


class Tab(NamedTuple):
    """A tab's label, and the key in `ANALYSES` that lists its required inputs."""

    label: str
    analysis: str


TABS = {
    "slides": Tab("Slides", "topics"),
    "reading": Tab("Reading", "reading"),
    "students": Tab("Students", "latent_space"),
    "highlights": Tab("Highlights", "highlights"),
    "risk": Tab("Risk", "risk"),
    "jumps": Tab("Jumps", "jumps"),
    "learner": Tab("Learner", "learners"),
}


def needs_pages(name: str) -> bool:
    """Return whether the tab `name` has nothing to show for logs without pages."""
    return PAGES in ANALYSES[TABS[name].analysis].requirements


class TabBuilder:
    """Builds each tab's widget, and calls `on_progress` before each slow step."""

    def __init__(self, course: Course, on_progress: Callable[[str], None]) -> None:
        self._course, self._on_progress = course, on_progress

    def describe_missing_inputs(self, name: str) -> str | None:
        """Return the message for a tab whose inputs are unavailable, or else None."""
        if self._course.load_error:
            return "The course's files cannot be read until the question in Setup is answered."
        # The other requirements can be checked only by reading the files, when the tab is built.
        kinds = [*filter(_INPUT_DESCRIPTIONS.get, ANALYSES[TABS[name].analysis].requirements)]
        if "events" in kinds and not self._course.is_available("events"):
            if self._course.log_layout_error:
                return "This view needs reading logs. Map the columns of your log in Setup."
        elif needs_pages(name) and self._course.is_cached("logs"):
            return None if self._course.logs.has_pages else NO_PAGES_MESSAGE
        missing = [
            _INPUT_DESCRIPTIONS[kind] for kind in kinds if not self._course.is_available(kind)
        ]
        advice = "Add them to the course's folder, or name them in Setup."
        return f"This view needs {' and '.join(missing)}. {advice}" if missing else None

    def build_widget(self, name: str, **traits: Any) -> ViewWidget:
        """Return a new widget for a tab, from the method `_build_<name>`."""
        widget: ViewWidget = getattr(self, f"_build_{name}")(**traits)
        return widget

    def add_topic_column(self, space: "LatentSpace", topic: str) -> None:
        """Add the students' preference for `topic` as a column by which `space` can color them."""
        space.add_column(TOPIC_PREFIX + topic, self._compute_preferences(n=[topic]).iloc[:, 0])

    def load_attribute(self, name: str) -> Any:
        """Return an attribute of the course, and report progress if it is not yet cached."""
        if not self._course.is_cached(name):
            self._on_progress(_PROGRESS_MESSAGES[name])
        return getattr(self._course, name)

    def _compute_optional(self, kind: str, note: str, compute: Callable[[], T]) -> T | None:
        """Return `compute()`, or None if `kind` is unavailable. A failure warns with `note`."""
        try:
            return compute() if self._course.is_available(kind) else None
        except (InputError, ModelError) as error:
            warnings.warn(f"{note} {error}", InputWarning, stacklevel=2)
            return None

    def _load_optional_slides(self) -> Any:
        return self._compute_optional(
            "decks", "Slides are not shown.", lambda: self.load_attribute("slides")
        )

    def _create_with_grades(
        self, create: Callable[[pd.DataFrame | None], ViewWidget]
    ) -> ViewWidget:
        """Return `create(grades)`, or `create(None)` if the grades are missing or unusable."""
        note = "Grades are not shown."
        widget = self._compute_optional("grades", note, lambda: create(self._course.grades))
        return widget or create(None)

    def _compute_preferences(self, **options: Any) -> pd.DataFrame:
        self.load_attribute("topics")
        return self._course.preferences(**options).add_prefix(TOPIC_PREFIX)

    def _probe_preferences(self) -> pd.DataFrame:
        """Compute the preferences without their warnings, which the assessment has as notes."""
        self.load_attribute("topics")
        with warnings.catch_warnings(action="ignore", category=InputWarning):
            return self._course.preferences()

    def _build_slides(self, **traits: Any) -> ViewWidget:
        from lector_widgets.widgets.slide_explorer import SlideExplorer

        self.load_attribute("slides")
        topics = self.load_attribute("topics")
        if self._course.has_reviewed_topics:
            warnings.warn(REVIEW_NOTE, InputWarning, stacklevel=2)
        note = "Reading is not shown."
        logs = self._compute_optional("events", note, lambda: self.load_attribute("logs"))
        if logs is not None or not self._course.is_available("events"):
            # A function, so that the recommender is fitted after the first slide is displayed.
            traits["recommender"] = lambda: self._course.recommender
        return SlideExplorer(topics, logs=logs, **traits)

    def _build_reading(self) -> ViewWidget:
        from lector_widgets.widgets.reading_view import ReadingView

        logs, slides = self.load_attribute("logs"), self._load_optional_slides()
        return self._create_with_grades(lambda grades: ReadingView(logs, slides, grades=grades))

    def _build_students(self) -> ViewWidget:
        self.load_attribute("logs")
        features, note = self._course.course_end.logs.activity(), "The map leaves topics out."
        preferences = self._compute_optional("decks", note, self._compute_preferences)
        if preferences is not None:
            features = features.join(preferences)
            for note in preferences.attrs.get("notes", []):
                warnings.warn(note, InputWarning, stacklevel=2)
        self._on_progress("Placing the students")
        from lector_widgets.latent import BetaVAE
        from lector_widgets.widgets.latent_space import LatentSpace

        def create_space(grades: pd.DataFrame | None) -> ViewWidget:
            space = LatentSpace(BetaVAE().fit(features, grades), features, grades)
            if grades is not None:
                warnings.warn(SUPERVISION_NOTE, InputWarning, stacklevel=2)
            return space

        return self._create_with_grades(create_space)

    def _build_highlights(self) -> ViewWidget:
        from lector_widgets.widgets.highlight_heatmap import HighlightHeatmap

        highlights, note = self.load_attribute("highlights"), "Quiz scores are not shown."
        heatmap = self._compute_optional(
            "quizzes", note, lambda: HighlightHeatmap(highlights, self._course.quizzes)
        )
        return heatmap or HighlightHeatmap(highlights)

    def _build_risk(self) -> ViewWidget:
        from lector_widgets.widgets.risk_view import RiskView

        self.load_attribute("logs")
        _ = self._course.at_risk_rule  # raises any SettingError before the slow topic extraction
        if self._course.is_available("decks") and not self._course.is_cached("risk"):
            note = "Risk rests on activity alone."
            if self._compute_optional("decks", note, self._probe_preferences) is None:
                self._on_progress(_PROGRESS_MESSAGES["risk"])
                return RiskView(self._course.assess_risk(use_topics=False))
        return RiskView(self.load_attribute("risk"))

    def _build_jumps(self) -> ViewWidget:
        from lector_widgets.widgets.jump_map import JumpMap

        logs, slides = self.load_attribute("logs"), self._load_optional_slides()
        self._on_progress("Counting the jumps")
        return JumpMap(logs, slides)

    def _build_learner(self) -> ViewWidget:
        from lector_widgets.widgets.learner_view import LearnerView

        logs, _, events = map(self.load_attribute, ("logs", "topics", "engagement"))
        for note in [] if logs.has_pages else events.notes:  # they define engagement by material
            warnings.warn(note, InputWarning, stacklevel=2)
        self._on_progress("Fitting the learner model")
        return LearnerView(events, students=logs.students)


def filter_exported_notes(notes: list[str]) -> list[str]:
    """Return the notes that are safe to export, and emit the others as warnings."""
    exportable = [match[0] for match in map(_EXPORTABLE_NOTE.match, notes) if match]
    withheld = [note for note in notes if note not in exportable]
    for note in withheld:
        warnings.warn(note, InputWarning, stacklevel=2)
    return [*exportable, _WITHHELD_NOTE] if withheld else exportable


@contextmanager
def warn_on_tab_error(name: str, outcome: str = "is left out of the report") -> Iterator[None]:
    """Convert any exception to a warning, so that one failed tab does not abort the export."""
    try:
        yield
    except Exception as error:
        warnings.warn(f"The {TABS[name].label} tab {outcome}. {error}", InputWarning, stacklevel=2)


class SetupResponse(SetupForm):
    message: str


class CourseSetup(Widget):
    """The Setup panel: the files that were found and skipped, and a form for `lector.toml`.

    Its content is sent in responses and not in traits, so a saved notebook stores none of it.
    """

    _bundle = "course-setup"

    def __init__(self, course: Course, on_reload: Callable[[], None]) -> None:
        self._course, self._on_reload = course, on_reload
        self._message = ""
        super().__init__()

    def _handle_describe(self) -> SetupResponse:
        return {**self._course.describe_setup(), "message": self._message}

    def _handle_save(self, form_values: dict[str, Any]) -> EmptyResponse:
        self._message = (
            f"Applied until the course is closed, but not saved. {reason}"
            if (reason := self._course.save_settings(form_values))
            else "Saved in lector.toml."
        )
        self._on_reload()
        return {}

    def _handle_reload(self) -> EmptyResponse:
        self._course.reload()
        self._message = "The files were read again."
        self._on_reload()
        return {}

    def _handle_thumbnail(self, material: str, page: int) -> ImageResponse:
        return render_thumbnail(self._course.slides, material, page)
