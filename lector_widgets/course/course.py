"""`Course`, which runs the analyses and caches their results, and `read_course`."""

import copy
import os
import warnings
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import pandas as pd

from lector_widgets.course.settings import apply_reviews, get_topic_options
from lector_widgets.course.setup_form import SetupForm, describe_setup
from lector_widgets.course.summary import summarize_course
from lector_widgets.course.tables import CourseTables
from lector_widgets.errors import InputError, InputWarning, SettingError
from lector_widgets.setting_definitions import LOG_SETTINGS
from lector_widgets.slides import Slides
from lector_widgets.slides.formats import DECK_SUFFIXES
from lector_widgets.topics import Topics, extract_topics
from lector_widgets.validation import validate_keywords

if TYPE_CHECKING:
    from lector_widgets.learners.events import Events
    from lector_widgets.navigation.recommender import PageRecommender
    from lector_widgets.risk import Assessment
    from lector_widgets.widgets.dashboard import Dashboard
    from lector_widgets.widgets.reading_view import ReadingView

Files = str | Path | Sequence[str | Path]


class Course(CourseTables):
    """A course's files and analyses, as returned by `read_course` and `demo_course`.

    Each table and analysis is computed on first access and cached. Accessing one whose files are
    missing raises `InputError`.

    Args:
        path: The course's directory, or one deck.
        arguments: Keywords of `read_course`, which override `lector.toml`.

    Attributes:
        folder: The course's directory.
        settings: The keywords of `read_course` in effect, from `lector.toml` and `arguments`.
        load_error: The `SettingError` that prevented the files from being classified, or None.
    """

    @cached_property
    def topics(self) -> Topics:
        """The slides' `Topics`, with the directory's reviews applied. It can be assigned."""
        topics = extract_topics(self.slides, **get_topic_options(self.folder, self.settings))
        return apply_reviews(topics, self.contents.tables["review"])

    def preferences(self, **options: Any) -> pd.DataFrame:
        """Compute topic preferences from the reading up to the end of the course.

        Args:
            **options: `n`, `lecture`, `period` and `by`, as in `topic_preferences`.

        Returns:
            A table of students × topics.
        """
        from lector_widgets.risk import topic_preferences

        return topic_preferences(self.course_end.logs, self.topics, **options)

    @cached_property
    def risk(self) -> "Assessment":
        """The class's `Assessment`, which uses topics if the course has decks."""
        return self.assess_risk(use_topics=self.contents.has_decks)

    def assess_risk(self, *, use_topics: bool = True) -> "Assessment":
        """Run `assess_risk` with the course's tables and settings.

        Args:
            use_topics: Whether to use topic preferences as features, in addition to activity.

        Returns:
            A new `Assessment`. The `risk` property caches one.
        """
        from lector_widgets.risk import assess_risk

        _ = self.at_risk_rule  # raises any SettingError before the slow topic extraction
        return assess_risk(
            # All accounts and events are passed, so that the result reports the excluded ones.
            self.logs if "logs" in self._assigned else self.class_list.logs,
            self.topics if use_topics else None,
            self.grades,
            roster=self.roster,
            **self._get_options("at_risk", "until"),
        )

    @cached_property
    def jumps(self) -> pd.DataFrame:
        """The result of `Logs.jumps` with its default arguments."""
        return self.logs.jumps()

    @cached_property
    def recommender(self) -> "PageRecommender":
        """A `PageRecommender` with `min_distance=2`, fitted to the jumps, the topics or both."""
        from lector_widgets.navigation.recommender import PageRecommender

        has_jumps = (
            self.is_available("events") and self.logs.has_pages
        ) or "jumps" in self._assigned
        jumps = self.jumps if has_jumps or not self.contents.has_decks else None
        topics = self.topics if self.contents.has_decks else None
        return PageRecommender(min_distance=2).fit(jumps, topics)

    @cached_property
    def engagement(self) -> "Events":
        """The `Events` that `engagement` derives from `logs` and `topics`."""
        from lector_widgets.learners.from_logs import engagement

        return engagement(self.logs, self.topics)

    def without_decks(self, materials: Collection[str]) -> Self:
        """Copy the course without some decks and the results derived from them.

        Args:
            materials: The names of the decks to remove.

        Returns:
            The copy. This course is unchanged.
        """
        from lector_widgets.topics.extraction import drop_decks

        course = copy.copy(self)
        decks = {name: deck for name, deck in self.slides.decks.items() if name not in materials}
        course.slides = Slides(decks, copies=self.slides.copies)
        course.contents = replace(self.contents, has_decks=bool(decks))
        if "topics" in self._assigned and decks:
            course.topics = drop_decks(self.topics, materials)
        if mapping := self._mapped_decks:
            retained = {material: deck for material, deck in mapping.items() if deck in decks}
            course.settings = self.settings | {"materials": retained}
        return course

    def check_settings(self) -> None:
        """Check that the grades, the logs and the at-risk rule need no further setting.

        Raises:
            SettingError: If a setting is missing or invalid.
        """
        if self.log_layout_error and "columns" in self.settings:
            raise self.log_layout_error
        has_grades, has_logs = self.has_tables("grades"), self.has_tables("events")
        inputs = {"grades": has_grades, "logs": has_logs, "at_risk_rule": has_grades and has_logs}
        for name in filter(inputs.get, inputs):
            try:
                getattr(self, name)
            except SettingError:
                raise
            except InputError:  # not fixable by a setting; the views that need the table report it
                continue

    def describe_setup(self) -> SetupForm:
        """Describe the course for the dashboard's Setup panel.

        Returns:
            The panel's content, as JSON values.
        """
        return describe_setup(self)

    def explore(self, **traits: Any) -> "Dashboard":
        """Create the dashboard of every view that the course's files support.

        Args:
            **traits: Initial values of the traits of `Dashboard`, such as `tab`.

        Returns:
            A `Dashboard`.
        """
        from lector_widgets.widgets.dashboard import Dashboard

        return Dashboard(self, **traits)

    def reading_view(self, **traits: Any) -> "ReadingView":
        """Create the reading view of the course's logs, slides and grades.

        Args:
            **traits: `grades`, or initial values of the traits of `ReadingView`.

        Returns:
            A `ReadingView`.
        """
        from lector_widgets.widgets.reading_view import ReadingView

        slides = self.slides if self.contents.has_decks else None
        if "grades" not in traits and self.has_tables("grades"):
            try:
                traits["grades"] = self.grades
            except InputError as error:
                warnings.warn(f"Grades are not shown. {error}", InputWarning, stacklevel=2)
        view = ReadingView(self.logs, slides, **traits)
        view._add_student_names(self.student_names)
        return view

    def __repr__(self) -> str:
        return summarize_course(self).redact_students(self).to_text()

    def _repr_html_(self) -> str:
        return summarize_course(self).redact_students(self).to_html()


def read_course(
    folder: str | Path,
    *,
    at_risk: float | str | Sequence[str] | None = None,
    grade_column: str | None = None,
    roster: str | Path | Sequence[str] | None = None,
    exclude_students: str | Sequence[str] | None = None,
    until: str | date | int | None = None,
    method: str | None = None,
    encoder: str | Path | None = None,
    review: Files | Literal[False] | None = None,
    materials: Mapping[str, str] | Files | None = None,
    logs: Files | None = None,
    lectures: Files | None = None,
    grades: Files | None = None,
    highlights: Files | None = None,
    quizzes: Files | None = None,
    course: str | None = None,
    **log_options: Any,
) -> Course:
    """Find the decks, logs, lecture times, grades, highlights and quizzes in a directory.

    Files are recognized by their content, also inside `.zip` and `.gz` archives.

    Every keyword can also be stored in the directory's `lector.toml`, which an argument overrides.
    Relative paths are resolved against the directory.

    Args:
        folder: The course's directory, or one deck, which is read with only the tables named below.
        at_risk: The at-risk rule, such as `"< 40"`, `"> 4"`, `"== 0"`, `"Fail"` or `["D", "F"]`. A
            bare number means "< number". The default is D to F, Fail, or a percentage under 60.
        grade_column: The gradebook's column of final results, if it has several candidates.
        roster: The file that lists the class, or the student ids. By default the class is the union
            of the gradebook and the log.
        exclude_students: Ids of staff and test accounts, which are removed from every table.
        until: The end of the course, as its last day, a time or a lecture. Later events are
            removed.
        method: The `method` of `extract_topics`. `"structure"` needs no model.
        encoder: The `encoder` of `extract_topics`.
        review: The review files to apply to the topics, or False for none. By default, all that are
            found.
        materials: A mapping from logged material ids to deck names, such as
            `{"9f61408e": "week1"}`, or the file that lists the materials.
        logs: The log files, instead of those detected.
        lectures: The table of lecture times, instead of the one detected.
        grades: The gradebook, instead of the one detected.
        highlights: The highlight files, instead of those detected. If there are none, the logs'
            markers are used.
        quizzes: The files of quiz scores, instead of those detected.
        course: One of several courses in a site-wide export, or the X of OpenLA's
            `Course_X_*.csv`.
        **log_options: `timeout`, `columns`, `date_order`, `timezone`, `log_timezone`, `encoding`,
            `year`, `page_timing`, `first_page`, `operations` and `id_matching`, as in `read_logs`.
            `encoding` applies to every text file.

    Returns:
        A `Course`, which reads each table and computes each analysis on first access.

    Raises:
        InputError: If `folder` is neither a directory nor a deck.
        SettingError: If a setting is invalid, or is needed to choose between files.

    Example:
        >>> course = lw.read_course("my-course/", at_risk="< 40")
        >>> course.explore()
    """
    arguments = dict(locals())
    validate_keywords("read_course", log_options, LOG_SETTINGS)
    del arguments["folder"], arguments["log_options"]
    result = open_course(folder, arguments | log_options)
    if result.load_error:
        raise result.load_error
    return result


def open_course(source: str | Path, arguments: Mapping[str, Any]) -> Course:
    """Return a course even if a setting is invalid or missing, with the error in `load_error`."""
    if not isinstance(source, str | os.PathLike) or not os.fspath(source):
        raise InputError(f"Expected the path of a course's directory, not {type(source).__name__}.")
    path = Path(source).expanduser().absolute()
    if not (path.is_dir() or (path.is_file() and path.suffix.lower() in DECK_SUFFIXES)):
        raise InputError(
            f"{path} is not a folder or a deck. Check the path. In Python, open one table with "
            "read_slides or read_logs."
        )
    return Course(path, {name: value for name, value in arguments.items() if value is not None})
