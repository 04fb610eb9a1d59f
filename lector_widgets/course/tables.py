"""A course's decks and tables, read with its settings and restricted to its class."""

import contextlib
import warnings
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import pandas as pd

from lector_widgets.course.material_matching import match_materials, validate_mapping_keys
from lector_widgets.course.sources import CourseSources
from lector_widgets.errors import InputError, InputWarning, SettingError
from lector_widgets.formatting import format_count, format_names
from lector_widgets.setting_definitions import LOG_SETTINGS
from lector_widgets.slides import Slides, read_slides
from lector_widgets.slides.discovery import resolve_mapped_deck
from lector_widgets.validation import make_id_mismatch_error

if TYPE_CHECKING:
    from lector_widgets.highlights.highlights import Highlights
    from lector_widgets.reading import Logs
    from lector_widgets.students import ClassList, CourseEnd, Rule

_VIDEO_OPERATIONS = ("PLAY", "PAUSE", "SEEK")


class CourseTables(CourseSources):
    """The inputs of the analyses. Each is read when it is first used."""

    @cached_property
    def slides(self) -> Slides:
        """The `Slides` of the decks in the directory."""
        return read_slides(self.contents.deck or self.folder, **self._get_options("encoding"))

    @cached_property
    def roster(self) -> pd.DataFrame | None:
        """The roster without the excluded accounts, indexed by student, or None if unset."""
        from lector_widgets.reading.roster import read_roster

        if "roster" not in self.settings:
            return None
        source, *_ = self.contents.tables["roster"] or [self.settings["roster"]]
        roster = self._align_to_logs(read_roster(source, **self._get_options("encoding")), "roster")
        return roster.drop(index=self._select_excluded(roster.index))

    @cached_property
    def logs(self) -> "Logs":
        """The class's `Logs`, with each matched material renamed to its deck.

        Students with no events are in `logs.students`. Events after `until` are removed.
        """
        return self.course_end.logs if "until" in self.settings else self._uncut_logs

    @cached_property
    def course_end(self) -> "CourseEnd":
        """The cut-off `time`, from `until` or inferred, its `description` and the `logs` to it."""
        from lector_widgets.students import cut_at_course_end

        logs = self.logs if "logs" in self._assigned else self._uncut_logs
        return cut_at_course_end(logs, self.settings.get("until"))

    @cached_property
    def class_list(self) -> "ClassList":
        """The ids of the class's `students`, of the `inactive` ones and of `unlisted` accounts."""
        from lector_widgets.students import Outcomes, build_class_list

        logs = self._included_logs
        if self.contents.has_decks:
            unsized_decks = self.materials["deck"][self.materials["pages"].isna()].dropna()
            logs = logs.rename(self._matched_decks)
            logs = logs.with_pages({deck: self.last_pages[deck] for deck in unsized_decks})
            if page_starts := self._get_page_starts(self._matched_decks.values()):
                logs = logs.with_timed_pages(page_starts)
        if self.roster is None and self.is_available("grades"):
            with contextlib.suppress(InputError):  # the analyses that need the grades report it
                return build_class_list(logs, Outcomes(self.grades))
        return build_class_list(logs, roster=self.roster)

    @cached_property
    def materials(self) -> pd.DataFrame:
        """The logged materials, and the deck that each one matches.

        A platform's other contexts, such as the course page, quizzes and forums, are omitted.

        The columns are `material`, `highest_page`, `name`, `pages`, `deck`, `by` (how it was
        matched) and `likely` (candidate decks for an unmatched material).
        """
        # The mapping may also name sections that only the highlights or the quizzes have.
        has_highlight_files = self.has_tables("highlights") and not self.contents.has_marker_logs
        if not (self.has_tables("quizzes") or has_highlight_files):
            validate_mapping_keys(self._mapped_decks, self.raw_logs.materials)
        return self.match_materials(self._mapped_decks)

    @cached_property
    def grades(self) -> pd.DataFrame:
        """Each student's `score`, `grade` or both, under their id in a platform's log."""
        from lector_widgets.reading import read_grades

        options = self._get_options("grade_column", "encoding")
        try:
            grades = read_grades(self._require_sources("grades"), **options)
        except SettingError as error:
            if error.setting != "grades":
                raise
            raise self._create_conflict_error("grades") from None  # with paths, not file names
        grades = self._align_to_logs(grades, "gradebook")
        ungraded = grades.attrs["ungraded"]
        non_members = self._find_non_members([*grades.index, *ungraded], "graded student", "grades")
        grades = grades.drop(index=non_members, errors="ignore")
        grades.attrs["ungraded"] = sorted(set(ungraded).difference(non_members))
        return grades

    @cached_property
    def student_names(self) -> "pd.Series[str]":
        """Each student's display name by id, from the roster, the gradebook or else the logs."""
        sources: list[Callable[[], Any]] = [
            lambda: self.roster.get("name") if self.roster is not None else None,
            lambda: self.grades.attrs.get("names") if self.is_available("grades") else None,
            lambda: self.logs.student_names if self.is_available("events") else None,
        ]
        names: dict[Any, str] = {}
        for read_names in sources:
            with contextlib.suppress(InputError):  # the analyses that need the table report it
                names = pd.Series(read_names(), dtype=str).dropna().to_dict() | names
        return pd.Series(names, dtype=str, name="name").rename_axis("student")

    @cached_property
    def highlights(self) -> "Highlights":
        """The `Highlights` in the decks, from highlight files or else from the logs' markers."""
        from lector_widgets.highlights.read import read_highlights
        from lector_widgets.reading.markers import MarkerLogOptions, standardize_headings

        sources = self._require_sources("highlights")
        if not self.contents.has_decks:
            raise InputError(
                f"{self.folder} holds no decks to place the highlights in. Add them. In Python, "
                "call read_highlights with text= for another kind of text."
            )
        if (columns := self.settings.get("columns")) and self.contents.has_marker_logs:
            encoding = self.settings.get("encoding")
            sources = [standardize_headings(log, columns, encoding=encoding) for log in sources]
        options = self._get_options("encoding", *MarkerLogOptions.__annotations__)
        decks = self._mapped_decks
        if self.contents.platforms and self.has_tables("events"):
            with contextlib.suppress(InputError):  # the analyses that need the logs report it
                decks = self._matched_decks | decks
        highlights = read_highlights(sources, self.slides, materials=decks, **options)
        non_members = self._find_non_members(
            highlights.students, "highlighting student", "highlights"
        )
        return highlights.without_students(non_members) if non_members else highlights

    @cached_property
    def quizzes(self) -> pd.DataFrame:
        """The quiz rows, with `student`, `section` (a deck), `score` and optionally `question`."""
        from lector_widgets.highlights.text_sources import match_sections

        scores = self._read_quiz_scores()
        non_members = self._find_non_members(scores["student"].unique(), "quiz taker", "quizzes")
        scores = scores[~scores["student"].isin(non_members)]
        sections = scores["section"].unique()
        decks = match_sections(sections, self.last_pages, self._mapped_decks)
        if len(decks) < len(sections) and self.contents.has_decks and self.has_tables("events"):
            decks |= self._matched_decks
        return scores.replace({"section": decks}).reset_index(drop=True)

    @cached_property
    def raw_logs(self) -> "Logs":
        """The `Logs` with every account, every event and the original material ids."""
        from lector_widgets.reading import read_logs

        options = self._get_options(*LOG_SETTINGS)
        if self.contents.platforms:  # OpenLA's files are already selected by their names
            options |= self._get_options("course")
        for kind in filter(self.has_tables, ("lectures", "materials")):
            options[kind], *extra_sources = self._get_sources(kind)
            if extra_sources:
                raise self._create_conflict_error(kind)
        return read_logs(self._require_sources("events"), **options)

    @property
    def has_reviewed_topics(self) -> bool:
        """Whether the directory has a review and `topics` has not been assigned."""
        return bool(self.contents.tables["review"]) and "topics" not in self._assigned

    @property
    def at_risk_rule(self) -> "Rule":
        """The rule in effect, with its `description` and each student's `at_risk` flag."""
        from lector_widgets.students import Outcomes

        return Outcomes(self.grades).resolve_rule(self.settings.get("at_risk"))

    @property
    def excluded_students(self) -> list[str]:
        """The ids in the setting `exclude_students`. An account's name stands for its id."""
        from lector_widgets.reading.log_store import parse_ids
        from lector_widgets.reading.student_ids import normalize_student_id

        entries = list(parse_ids(self.settings.get("exclude_students", [])))
        ids_by_name = defaultdict(list)
        with contextlib.suppress(InputError):  # the analyses that need the logs report it
            if entries and self.contents.platforms:
                for student, name in self.raw_logs.student_names.items():
                    ids_by_name[normalize_student_id(name)].append(str(student))
        ids = []
        for entry in entries:
            matches = ids_by_name.get(normalize_student_id(entry), [entry])
            if len(matches) > 1:
                raise SettingError(
                    f"exclude_students has the name {entry!r}, which {len(matches)} accounts "
                    f"share. Give an id instead: {format_names(matches)}.",
                    "exclude_students",
                    matches,
                )
            ids += matches
        return ids

    @property
    def last_pages(self) -> dict[str, int]:
        """The number of each deck's last page."""
        decks = self.slides.decks if self.contents.has_decks else {}
        return {material: deck.slides[-1].page for material, deck in decks.items()}

    def list_unmatched_sections(self) -> list[str]:
        """List the sections in the highlight and quiz files that match no deck by name.

        Returns:
            The section names, sorted.
        """
        from lector_widgets.highlights.formats.sources import read_sources
        from lector_widgets.highlights.text_sources import match_sections

        tables = [self._read_quiz_scores()] if self.has_tables("quizzes") else []
        if self.has_tables("highlights") and not self.contents.has_marker_logs:
            sources = read_sources(self._get_sources("highlights"), self.settings.get("encoding"))
            tables += [marks.rows for marks in sources.records]
        sections = {str(name) for table in tables for name in table["section"].dropna().unique()}
        return sorted(sections - match_sections(sections, self.last_pages, {}).keys())

    def match_materials(self, mapping: Mapping[str, str]) -> pd.DataFrame:
        """Match the logged materials to decks, without changing the course.

        Args:
            mapping: Deck names by material id, which take precedence over matching by name.

        Returns:
            A table with the columns of `materials`.
        """
        transcripts = self._get_page_starts(self.last_pages)
        return match_materials(
            self._logged_materials, self.last_pages, mapping, self._copies, transcripts
        )

    def _get_page_starts(self, materials: Iterable[str]) -> dict[str, list[float]]:
        """Return the start of each page, in seconds, for the transcripts among the named decks."""
        decks = {material: self.slides.decks[material] for material in materials}
        return {
            material: [slide.start or 0 for slide in deck.slides]
            for material, deck in decks.items()
            if deck.is_timed
        }

    def _read_quiz_scores(self) -> pd.DataFrame:
        """Return the rows of the quiz files, with their original section names."""
        from lector_widgets.highlights.scores import read_scores

        options = self._get_options("encoding")
        parts = (read_scores(source, **options) for source in self._require_sources("quizzes"))
        return pd.concat(parts, ignore_index=True)

    def _align_to_logs(self, table: pd.DataFrame, source: str) -> pd.DataFrame:
        """Return `table` with the ids of a platform's log, which may share only names with it."""
        from lector_widgets.students.joins import align_to_logs

        is_export = self.contents.platforms or table.attrs.get("aliases")
        if not (is_export and self.has_tables("events")):
            return table
        try:
            logs = self.raw_logs
        except InputError:  # the analyses that need the logs report it
            return table
        return align_to_logs(table, logs, source)

    def _select_excluded(self, ids: Collection[str]) -> list[str]:
        """Return the excluded ones among `ids`, in any case and with or without leading zeros."""
        from lector_widgets.reading.student_ids import select_student_ids
        from lector_widgets.students.matching import map_student_ids

        excluded = self.excluded_students
        return select_student_ids(ids, [*excluded, *map_student_ids(excluded, ids).values()])

    def _find_non_members(self, ids: Iterable[str], noun: str, source: str) -> list[str]:
        """Return the `ids` of `source` that are excluded or, with a warning, not in the roster."""
        from lector_widgets.reading.student_ids import select_student_ids
        from lector_widgets.students.matching import map_student_ids

        ids = list(ids)
        members = set(ids).difference(self._select_excluded(ids))
        if self.roster is not None:
            enrolled = set(select_student_ids(members, self.roster.index))
            enrolled.update(map_student_ids(members, self.roster.index))  # without leading zeros
            if members and not enrolled:
                cause = f"No {noun} is in the class list"
                raise make_id_mismatch_error(
                    "roster", self.roster.index, source, sorted(members), cause=cause
                )
            if dropped_count := len(members - enrolled):
                message = f"Left out: {format_count(dropped_count, noun)} not in the class list."
                warnings.warn(message, InputWarning, stacklevel=2)
            members = enrolled
        return [student for student in ids if student not in members]

    @cached_property
    def _included_logs(self) -> "Logs":
        accounts = self.raw_logs.students
        excluded = self._select_excluded(accounts)
        if len(excluded) == len(accounts):
            raise SettingError(
                "exclude_students names every account in the log. Remove the students from it.",
                "exclude_students",
            )
        return self.raw_logs.without_students(excluded)

    @cached_property
    def _uncut_logs(self) -> "Logs":
        logs = self.class_list.logs
        if self.roster is None:
            return logs
        return logs.without_students(self._find_non_members(logs.students, "log account", "logs"))

    @cached_property
    def _logged_materials(self) -> pd.DataFrame:
        # The highest page is that of an event, since NEXT on a last page may count as one more.
        events, is_platform = self._included_logs.events, bool(self.contents.platforms)
        events = events.assign(
            is_video=is_platform & events["operation"].isin(_VIDEO_OPERATIONS),
            is_opening=events["operation"] == "OPEN",
        )
        usage = events.groupby("material").agg(
            median_time=("time", "median"),
            highest_page=("page", "max"),
            is_video=("is_video", "any"),
            is_opened=("is_opening", "any"),
        )
        if is_platform:  # which also logs contexts such as the course page, quizzes and forums
            usage = usage[usage["is_opened"] | usage["is_video"] | usage["highest_page"].notna()]
        stated = self._included_logs.materials.set_index("material")[["name", "pages"]]
        usage = usage.sort_values("median_time")[["highest_page", "is_video"]]
        return usage.join(stated).assign(is_platform=is_platform).reset_index()

    @property
    def _matched_decks(self) -> dict[str, str]:
        matched = self.materials.dropna(subset="deck")
        return dict(zip(matched["material"], matched["deck"], strict=True))

    @property
    def _mapped_decks(self) -> dict[str, str]:
        if not isinstance(mapping := self.settings.get("materials"), Mapping):
            return {}
        decks, copies = self.last_pages, self._copies
        return {
            str(key): resolve_mapped_deck(key, name, decks, copies) for key, name in mapping.items()
        }

    @property
    def _copies(self) -> dict[str, str]:
        return self.slides.copies if self.contents.has_decks else {}

    def _get_options(self, *names: str) -> dict[str, Any]:
        """Return the settings among `names` that have a value, as keyword arguments."""
        return {name: self.settings[name] for name in names if name in self.settings}
