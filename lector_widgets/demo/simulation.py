"""`simulate_course`: the logs, grades, highlights and quizzes of a simulated class."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from lector_widgets.demo.course_parameters import (
    CourseParameters,
    classify_passages,
    derive_course_parameters,
)
from lector_widgets.demo.highlight_simulation import (
    HighlightSimulation,
    HighlightTruth,
    simulate_highlights,
)
from lector_widgets.demo.reading_simulation import (
    MARKER,
    MEMO,
    OPERATIONS,
    draw_scores,
    draw_sessions,
    draw_students,
    simulate_page_events,
)
from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count
from lector_widgets.slides import Slides
from lector_widgets.tables import write_csv
from lector_widgets.validation import validate_integer, validate_type

_FIRST_DAY = np.datetime64("2025-04-08T00:00:00")


@dataclass(frozen=True, eq=False)
class Truth:
    """The ground truth of the simulated reading and grades, to validate an analysis against."""

    students: pd.DataFrame  # student, their traits, total reading seconds and key_share
    pages: pd.DataFrame  # topic, material, page
    effect: float

    @property
    def topics(self) -> list[str]:
        """The key topics."""
        return list(self.pages["topic"].unique())


@dataclass(frozen=True, eq=False, repr=False)
class Simulation:
    """A simulated class, in the layout of BookRoll's LAK data challenges.

    Attributes:
        events: The event log, for `read_logs`.
        lectures: The columns `lecture`, `starttime` and `endtime`.
        materials: The columns `lecture`, `contentsid` and `pages`.
        grades: The columns `userid` and `score`, from 0 to 100.
        truth: The ground truth, with the `students`' parameters, the key `topics`, their `pages`
            and the `effect`.
    """

    events: pd.DataFrame
    lectures: pd.DataFrame
    materials: pd.DataFrame
    grades: pd.DataFrame
    truth: Truth
    _slides: Slides
    _highlight_seed: int

    @property
    def highlights(self) -> pd.DataFrame:
        """A row per highlight, with `student`, `section` (a deck), `start`, `end` and `quote`."""
        return self._highlight_simulation.highlights

    @property
    def quizzes(self) -> pd.DataFrame:
        """A row per answer, with `student`, `section`, `question` and `correct`."""
        return self._highlight_simulation.quizzes

    @property
    def highlight_truth(self) -> HighlightTruth:
        """The ground truth of `highlights` and `quizzes`."""
        return self._highlight_simulation.truth

    @cached_property
    def _highlight_simulation(self) -> HighlightSimulation:
        truth, rng = self.truth, np.random.default_rng(self._highlight_seed)
        passages = classify_passages(self._slides, truth.pages)
        return simulate_highlights(passages, truth.students, truth.effect, rng)

    def save(self, folder: str | Path) -> Path:
        """Write the six tables as `simulated-*.csv`, which `read_course` can open.

        Args:
            folder: The output directory, which is created if necessary.

        Returns:
            The directory's path.
        """
        folder = Path(folder).expanduser()
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise InputError(
                f"{folder}: cannot be created ({error.strerror}). Choose another directory."
            ) from error
        for name in ("events", "lectures", "materials", "grades", "highlights", "quizzes"):
            write_csv(getattr(self, name), folder / f"simulated-{name}.csv")
        return folder

    def __repr__(self) -> str:
        return (
            f"<Simulation: {format_count(len(self.grades), 'simulated student')}, "
            f"{format_count(len(self.events), 'event')}; effect {self.truth.effect:g} planted on "
            f"{', '.join(self.truth.topics)}>"
        )


def simulate_course(
    slides: Slides,
    students: int = 120,
    *,
    effect: float = 1.0,
    key_topics: Sequence[str] | None = None,
    random_state: int | None = 0,
) -> Simulation:
    """Simulate a class that reads one deck per week and is then graded.

    Scores increase with the share of a student's reading time spent on the pages of `key_topics`,
    and more weakly with total reading time. Quiz scores increase with highlighting a deck's
    definitions rather than its other sentences.

    Args:
        slides: The result of `read_slides`.
        students: The number of students to simulate.
        effect: The non-negative strength of these effects. At 0, scores are pure noise.
        key_topics: The terms whose pages affect scores. By default, three terms from the slide
            titles, independent of the seed.
        random_state: The seed of the simulation, or None for a random seed.

    Returns:
        A `Simulation`.

    Example:
        >>> simulation = simulate_course(slides, students=500, random_state=1)
        >>> logs = read_logs(simulation.events, lectures=simulation.lectures)
    """
    validate_type(slides, Slides, "slides", "read_slides")
    validate_integer("students", students)
    if not isinstance(effect, int | float | np.number) or not 0 <= effect < np.inf:
        raise InputError(f"effect must be a finite, non-negative number, not {effect!r}.")
    key_topics = [key_topics] if isinstance(key_topics, str) else key_topics
    course = derive_course_parameters(slides, key_topics)
    rng = np.random.default_rng(random_state)
    traits = draw_students(students, rng)
    sessions = draw_sessions(course, traits, rng)
    events = simulate_page_events(course, traits, sessions, rng)

    student = sessions["student"].to_numpy()[events["session"]]
    seconds = np.bincount(student, events["seconds"], students).astype(float)
    key_seconds = events["seconds"] * course.is_key_page[events["row"]]
    key_share = np.bincount(student, key_seconds, students) / seconds.clip(1)
    scores = draw_scores(key_share, seconds, effect, rng).astype(int)

    numbers = np.arange(1, len(course.materials) + 1)
    starts, ends = _FIRST_DAY + course.lecture_starts, _FIRST_DAY + course.lecture_ends
    decks = {"contentsid": course.materials, "pages": course.page_numbers[course.last_rows]}
    return Simulation(
        events=_build_event_log(course, traits, sessions, events, rng),
        lectures=pd.DataFrame({"lecture": numbers, "starttime": starts, "endtime": ends}),
        materials=pd.DataFrame({"lecture": numbers, **decks}),
        grades=pd.DataFrame({"userid": traits["student"], "score": scores}),
        truth=Truth(traits.assign(seconds=seconds, key_share=key_share), course.key_pages, effect),
        _slides=slides,
        _highlight_seed=int(rng.integers(2**63)),  # drawn last, so that other draws are unaffected
    )


def _build_event_log(
    course: CourseParameters,
    traits: pd.DataFrame,
    sessions: pd.DataFrame,
    events: pd.DataFrame,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """Convert the simulated `events` to the columns of a BookRoll log."""
    session, operation = events["session"].to_numpy(), events["operation"].to_numpy()
    color = np.where(operation == MARKER, rng.integers(1, 3, len(events)), 0)
    return pd.DataFrame(
        {
            "userid": traits["student"].array[sessions["student"].to_numpy()[session]],
            "contentsid": pd.Index(course.materials)[sessions["deck"].to_numpy()[session]],
            "operationname": pd.Index(OPERATIONS)[operation],
            "pageno": course.page_numbers[events["row"]],
            "marker": pd.Index([None, "important", "difficult"])[color],
            "memo_length": np.where(operation == MEMO, rng.geometric(1 / 30, len(events)), 0),
            "devicecode": sessions["device"].array[session],
            "eventtime": _FIRST_DAY + events["time"].to_numpy(),
        }
    )
