"""`Logs`: a course's reading events or a selection of them, and their measures."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from functools import cached_property, reduce
from math import inf
from operator import add
from typing import TYPE_CHECKING, Unpack

import pandas as pd
import polars as pl

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count
from lector_widgets.reading import measures
from lector_widgets.reading.cell_parsing import to_pandas
from lector_widgets.reading.datetime_parsing import DateOrder
from lector_widgets.reading.log_store import (
    Ids,
    LogStore,
    Selection,
    Selectors,
    parse_ids,
    require_schedule,
    validate_ids,
)
from lector_widgets.reading.page_spans import SECOND, add_view_origins
from lector_widgets.reading.platform_activity import compute_platform_activity
from lector_widgets.reading.quality import Quality
from lector_widgets.reading.student_ids import match_student_ids
from lector_widgets.reading.time_zones import TimeLike
from lector_widgets.reading.video import validate_page_starts
from lector_widgets.reading.visits import (
    DEFAULT_MIN_SECONDS,
    DwellThresholds,
    find_complete_jumps,
    iter_page_visits,
)
from lector_widgets.result_html import render_titled_html
from lector_widgets.validation import validate_integer

if TYPE_CHECKING:
    from lector_widgets.slides import Slides
    from lector_widgets.topics import Topics


_DATE_LIKE = re.compile(r"\d(?!\.0$)\D+\d|\d{8}|-")  # but not lecture "1.0"


class Logs:
    """Cleaned reading events and their measures, as returned by `read_logs`.

    Methods that filter or rename return new logs, and leave these unchanged.

    Args:
        store: The internal event store.
        selection: The internal filter of students, materials and periods.

    Example:
        >>> logs = lw.read_logs("EventStream.csv", lectures="LectureTime.csv")
        >>> logs.activity(lectures=1, period="in")
    """

    def __init__(self, store: LogStore, selection: Selection) -> None:
        self._store, self._selection = store, selection

    def select(
        self,
        *,
        students: Ids | None = None,
        materials: Ids | None = None,
        lectures: Ids | None = None,
        period: str | None = None,
    ) -> "Logs":
        """Filter the logs. Selected students with no events stay in `students`.

        Args:
            students: One student id or several. None keeps all.
            materials: One material id or several. None keeps all.
            lectures: One lecture id or several. Without lecture times, the numbers of `weeks`.
                None keeps all.
            period: `"before"`, `"in"` or `"after"` class, or `"out"` for before and after. Reading
                time is split at period boundaries.

        Returns:
            The filtered `Logs`.

        Raises:
            InputError: If an id is unknown.
            SettingError: If `period` is given and the logs have no lecture times.
        """
        selectors = Selectors(
            students=students, materials=materials, lectures=lectures, period=period
        )
        return Logs(self._store, self._selection.intersect(self._store, selectors))

    def until(self, time_or_lecture: TimeLike | int) -> "Logs":
        """Truncate the logs at a time, or at the end of a lecture.

        Args:
            time_or_lecture: A lecture id, or a time in any format that `read_logs` accepts. A date
                alone means 00:00 on that day. Without lecture times, a number is one of `weeks`.

        Returns:
            The truncated `Logs`, with `cutoff` set.
        """
        schedule, value = self._store.schedule, time_or_lecture
        is_lecture_id = schedule is not None and value in schedule.lecture_ids
        if isinstance(value, date) or (
            isinstance(value, str) and _DATE_LIKE.search(value) and not is_lecture_id
        ):
            end = self._store.clock.to_microseconds(value, self._store.date_order)
        else:
            end = (schedule or self._store.weeks).get_interval(value)[1]
        return Logs(self._store.truncate(end), self._selection)

    def rename(self, mapping: Mapping[str, str]) -> "Logs":
        """Rename materials. Those with the same new id are merged.

        Args:
            mapping: New material ids by current id.

        Returns:
            The renamed `Logs`.

        Raises:
            InputError: If an id is unknown, or a selected material would merge with an unselected
                one.
        """
        renamed = {str(old): str(new) for old, new in mapping.items()}
        validate_ids(renamed, self._store.materials["material"].to_list(), "material")
        store, selection = self._store, self._selection
        if (selected := selection.materials) is not None:
            unselected = [name for name in store.materials["material"] if name not in selected]
            selected = frozenset(renamed.get(name, name) for name in selected)
            if any(renamed.get(name, name) in selected for name in unselected):
                raise InputError("mapping merges selected and unselected materials. Rename first.")
        store = store.with_materials(store.materials, renamed)
        return Logs(store, replace(selection, materials=selected))

    def rename_students(self, mapping: Mapping[str, str]) -> "Logs":
        """Rename students.

        Args:
            mapping: New student ids by current id. Other students keep theirs.

        Returns:
            The renamed `Logs`, ordered by the new ids. They have no `student_names`.

        Raises:
            InputError: If two students would have the same id.
        """
        renamed = {old: mapping.get(old, old) for old in self._store.get_ids("student")}
        if len(set(renamed.values())) < len(renamed):
            raise InputError("mapping gives two students one id. Use a unique id for each.")
        selected = self._selection.students
        selected = None if selected is None else frozenset(renamed[student] for student in selected)
        selection = replace(self._selection, students=selected)
        return Logs(self._store.rename_students(renamed), selection)

    def with_students(self, ids: Ids) -> "Logs":
        """Add students with no events to the class list.

        Args:
            ids: One student id or several. Ids already in the log are ignored.

        Returns:
            The extended `Logs`.
        """
        new_ids = set(parse_ids(ids)).difference(self._store.get_ids("student"))
        selection = self._selection
        if selection.students is not None:
            selection = replace(selection, students=selection.students | new_ids)
        return Logs(self._store.add_students(new_ids), selection) if new_ids else self

    def without_students(self, ids: Ids) -> "Logs":
        """Remove accounts, so that they affect no page count, material list or column.

        Args:
            ids: One id or several, matched regardless of case and character width. Unknown ids are
                ignored.

        Returns:
            The `Logs` without those accounts.
        """
        requested_ids, log_ids = parse_ids(ids), self._store.get_ids("student")
        matched_ids = match_student_ids(requested_ids, log_ids).values()
        dropped_ids = {*requested_ids, *matched_ids}.intersection(log_ids)
        if not dropped_ids:
            return self
        store, selection = self._store.drop_students(dropped_ids), self._selection
        if selection.students is not None:
            selection = replace(selection, students=selection.students - dropped_ids)
        if selection.materials is not None:
            materials = selection.materials.intersection(store.get_ids("material"))
            selection = replace(selection, materials=materials)
        return Logs(store, selection)

    def with_pages(self, pages: Mapping[str, int]) -> "Logs":
        """Set the page counts of materials. A material with no events is added.

        Args:
            pages: Page counts by material id.

        Returns:
            The updated `Logs`.
        """
        rows = [
            (str(material), validate_integer(f"The length of {material!r}", count))
            for material, count in pages.items()
        ]
        page_counts = pl.DataFrame(rows, {"material": pl.String, "pages": pl.Int32}, orient="row")
        materials = pl.concat([page_counts, self._store.materials], how="diagonal")
        return Logs(self._store.with_materials(materials, {}), self._selection)

    def with_timed_pages(self, page_starts: Mapping[str, Sequence[float]]) -> "Logs":
        """Divide videos into pages, so that play, pause and seek become time on pages and jumps.

        Args:
            page_starts: The start of each page in seconds, in ascending order, by material id.

        Returns:
            The updated `Logs`, in which each of those materials has that many pages.

        Raises:
            InputError: If the start times are not ascending numbers.
        """
        starts = validate_page_starts(page_starts)
        logs = self.with_pages({material: len(times) for material, times in starts.items()})
        return Logs(logs._store.with_page_starts(starts), self._selection)

    @property
    def students(self) -> list[str]:
        """The student ids, including those with no events in this selection."""
        selected = self._selection.students
        return self._store.get_ids("student") if selected is None else sorted(selected)

    @property
    def student_names(self) -> "pd.Series[str]":
        """The display names by student id. It is empty if the export has no names."""
        names = self._store.student_names
        students = [student for student in self.students if student in names]
        index = pd.Index(students, dtype="str", name="student")
        return pd.Series([names[student] for student in students], index, "str", name="name")

    @property
    def has_pages(self) -> bool:
        """Whether any event of the whole log has a page. If not, there is no reading time."""
        return self._store.has_pages

    @property
    def cutoff(self) -> pd.Timestamp | None:
        """The time at which `until` cut the logs, in the time zone of `events`, or None."""
        cutoff, zone = self._store.cutoff, self._store.clock.zone
        return None if cutoff is None else pd.Timestamp(cutoff, unit="us", tz=zone)

    @property
    def materials(self) -> pd.DataFrame:
        """A row per material.

        The columns are `material`, `name`, `lecture`, `highest_page` (observed), `pages` (stated),
        the number of `events`, `has_pages` (whether its pages are logged) and the number of
        `opens`.
        """
        partition_counts = (rows.group_by("material").len("events") for rows in self._iter_events())
        counts = pl.concat(partition_counts).group_by("material").sum()
        opens = self._filter_events(self._store.openings).group_by("material").len("opens")
        table = self._material_table
        for totals in counts, opens:
            table = table.join(totals, on="material", how="left", maintain_order="left")
        table = table.with_columns(pl.col("events", "opens").fill_null(0))
        columns = "material", "name", "lecture", "highest_page", "pages"
        return to_pandas(table.select(*columns, "events", "has_pages", "opens"))

    @property
    def lectures(self) -> pd.DataFrame | None:
        """The whole course's `lecture`, `start` and `end`, or None without lecture times."""
        return None if self._store.schedule is None else to_pandas(self._store.schedule.table)

    @property
    def weeks(self) -> pd.DataFrame:
        """The `week` (from 1), `start` and exclusive `end` of each week up to `cutoff`.

        Week 1 starts on the day of the first lecture or, without lecture times, on the Monday of
        the first week of regular activity.
        """
        table = self._store.weeks.table
        if (cutoff := self._store.cutoff) is not None:
            table = table.filter(pl.col("start").dt.epoch() < cutoff)
        week = pl.col("lecture").cast(pl.Int32).alias("week")
        return to_pandas(table.select(week, "start", "end"))

    @cached_property
    def quality(self) -> Quality:
        """The `Quality` report of the whole log, regardless of the selection."""
        store = self._store
        return Quality(store.read_report, store.events, store.page_counts, store.schedule)

    @property
    def events(self) -> pd.DataFrame:
        """A row per event.

        The columns are `student`, `material`, `operation`, `page` (before the event), `time`,
        `device`, `showing` (the page after it), `seconds` (the gap after it), `timed_out` and, with
        lecture times, `lecture` and `period`. `seconds` is missing if the log does not record the
        material's pages.
        """
        schedule = self._store.schedule
        tables = (measures.build_event_table(events, schedule) for events in self._iter_events())
        return to_pandas(pl.concat(tables))

    def activity(self, **selectors: Unpack[Selectors]) -> pd.DataFrame:
        """Count each student's operations and reading time.

        Args:
            **selectors: `students`, `materials`, `lectures` and `period`, as in `Logs.select`.

        Returns:
            A table indexed by student, with a count per operation, `READ_TIME` in seconds, the
            `TIME_OUT` count, and an event count per device in the `DEVICE_` columns. A platform's
            export or a log without pages has only the counts that occur, and also `Sessions`,
            `Active days`, `Active weeks`, `Materials opened`, `Days idle`, `Mean days to open`, and
            `Days to open: …` for each material. `attrs["inactive_row"]` then has the values of a
            student with no events.
        """
        logs = self.select(**selectors)
        all_students = pd.Index(self._store.get_ids("student"), name="student")
        if self._store.has_platform_rows:
            table = compute_platform_activity(self._store, logs._selection)
        else:
            tables = (
                measures.compute_activity(self._store, events, spans, len(all_students))
                for events, spans in logs._iter_events_and_spans()
            )
            table = reduce(add, tables)
        table = table.set_axis(all_students).loc[logs.students]
        # `assess_risk` uses the totals to check that a feature table has every student of the log.
        if logs._selection.students is None:
            totals = table.sum().items()
            table.attrs["log_totals"] = {str(name): float(total) for name, total in totals}
        table.attrs["cutoff"] = None if self.cutoff is None else str(self.cutoff)
        return table

    def openings(self, **selectors: Unpack[Selectors]) -> pd.DataFrame:
        """List each time that a student opened a material, in any kind of log.

        An opening is an `OPEN` event or, where none is logged, the `VIEW` or `PLAY` that starts a
        session in the material, or a student's first event on its pages.

        Args:
            **selectors: `students`, `materials`, `lectures` and `period`, as in `Logs.select`.

        Returns:
            A table with `student`, `material` and `time`, sorted by student and time.
        """
        return to_pandas(self.select(**selectors)._filter_events(self._store.openings))

    def reading_time(self, **selectors: Unpack[Selectors]) -> pd.DataFrame:
        """Sum each student's reading time per page.

        Args:
            **selectors: `students`, `materials`, `lectures` and `period`, as in `Logs.select`.

        Returns:
            A table with `student`, `material`, `page` and `seconds`, for pages with nonzero time.
        """
        logs = self._select_pages("Reading time", selectors)
        return to_pandas(pl.concat(map(measures.compute_reading_time, logs._iter_spans())))

    def pages_read(self, min_seconds: float = 0, **selectors: Unpack[Selectors]) -> pd.DataFrame:
        """List the pages that each student read.

        Args:
            min_seconds: The minimum total time on a page. At 0, every displayed page counts.
            **selectors: `students`, `materials`, `lectures` and `period`, as in `Logs.select`.

        Returns:
            A table with `student`, `material`, `page` and `seconds`.
        """
        logs = self._select_pages("A list of pages read", selectors)
        return to_pandas(logs._compute_pages_read(min_seconds))

    def completion(self, min_seconds: float = 0, **selectors: Unpack[Selectors]) -> pd.DataFrame:
        """Compute the fraction of each material's pages that each student read.

        Args:
            min_seconds: The minimum total time on a page. At 0, every displayed page counts.
            **selectors: `students`, `materials`, `lectures` and `period`, as in `Logs.select`.

        Returns:
            A row per student and material, with `student`, `material`, `pages_read`, `pages` and
            `completion` from 0 to 1. Pages beyond a material's length are not counted, and a
            material whose pages are not logged has no rows.
        """
        logs = self._select_pages("Completion", selectors)
        pages_read = logs._compute_pages_read(min_seconds)
        students = pl.Series("student", logs.students, pages_read["student"].dtype)
        return to_pandas(measures.compute_completion(pages_read, students, logs._material_table))

    def transitions(self, **selectors: Unpack[Selectors]) -> pd.DataFrame:
        """Count each student's moves from page to page.

        Args:
            **selectors: `students`, `materials`, `lectures` and `period`, as in `Logs.select`.

        Returns:
            A table with `student`, `material`, the pages `start` and `end`, and `count`.
        """
        logs = self._select_pages("A count of transitions", selectors)
        moves = map(logs._filter_events, map(add_view_origins, logs._iter_partitions()))
        return to_pandas(pl.concat(map(measures.count_transitions, moves)))

    def jumps(
        self,
        min_seconds: "float | Slides | Topics" = DEFAULT_MIN_SECONDS,
        max_seconds: float | None = None,
        **selectors: Unpack[Selectors],
    ) -> pd.DataFrame:
        """Find complete jumps, each a sequence of moves that ends on a page that is read.

        Args:
            min_seconds: The minimum dwell time that completes a jump. Given slides or topics, it is
                each page's estimated reading time.
            max_seconds: The dwell time above which a jump is discarded. By default, the logs'
                `timeout`.
            **selectors: `students`, `materials`, `lectures` and `period`, as in `Logs.select`.

        Returns:
            A table with `student`, `material`, the pages `start` and `end`, `kind` (the last direct
            move, or `"turns"`), the number of `steps`, the `time` of the first move, and the
            `seconds` on `end`. `attrs["pages"]` has each material's page count.
        """
        logs, store = self._select_pages("A list of jumps", selectors), self._store
        upper_limit = store.timeout if max_seconds is None else max_seconds
        thresholds = DwellThresholds.from_arguments(min_seconds, upper_limit, logs._material_table)
        # The selection is applied last, since an event outside it often ends a dwell time.
        jumps = (find_complete_jumps(events, thresholds) for events in logs._iter_partitions())
        table = to_pandas(pl.concat(map(logs._filter_events, jumps)))
        materials = logs._material_table.filter("has_pages")
        page_counts = materials.select("material", pl.coalesce("pages", "highest_page"))
        table.attrs["pages"] = dict(page_counts.drop_nulls().iter_rows())
        return table

    def visits(
        self,
        min_seconds: "float | Slides | Topics" = DEFAULT_MIN_SECONDS,
        max_seconds: float | None = None,
        **selectors: Unpack[Selectors],
    ) -> pd.DataFrame:
        """List each uninterrupted visit to a page.

        Args:
            min_seconds: The minimum dwell time for `read`. Given slides or topics, it is each
                page's estimated reading time.
            max_seconds: The maximum dwell time for `read`, or None for no limit.
            **selectors: `students`, `materials`, `lectures` and `period`, as in `Logs.select`.

        Returns:
            A table with `student`, `material`, `page`, `time`, `seconds`, `read` and `sitting`.
            `seconds` is missing at a timeout and at the end of a student's log. `sitting` numbers
            the sessions, which end at a close, a change of material or a timeout.
        """
        logs = self._select_pages("A list of visits", selectors)
        upper_limit = inf if max_seconds is None else max_seconds
        thresholds = DwellThresholds.from_arguments(min_seconds, upper_limit, logs._material_table)
        visits = iter_page_visits(logs._iter_partitions(), thresholds)
        return to_pandas(pl.concat(map(logs._filter_events, visits)))

    def page_by_minute(
        self,
        lecture: str | int | None = None,
        *,
        start: TimeLike | None = None,
        end: TimeLike | None = None,
        **selectors: Unpack[Selectors],
    ) -> pd.DataFrame:
        """Find the page that each student displayed longest in each minute.

        Args:
            lecture: The lecture whose class time to use, instead of `start` and `end`.
            start: The start time of the interval.
            end: The end time of the interval.
            **selectors: `students`, `materials`, `lectures` and `period`, as in `Logs.select`.

        Returns:
            A table with `student`, `minute` (from 0), `material` and `page`. A minute with no
            reading has no row.

        Raises:
            InputError: Unless either `lecture`, or `start` and a later `end`, is given.
        """
        store = self._store
        selection = self._select_pages("The page by minute", selectors)._selection
        if lecture is not None and start is None and end is None:
            start_us, end_us = require_schedule(store).get_interval(lecture)
        elif lecture is None and start is not None and end is not None:
            start_us = store.clock.to_microseconds(start, store.date_order)
            end_us = store.clock.to_microseconds(end, store.date_order)
        else:
            raise InputError("page_by_minute takes a lecture, or both start= and end=.")
        if end_us <= start_us:
            raise InputError(f"end={end!r} is not after start={start!r}. Swap them.")

        def find_pages(partition: pl.DataFrame) -> pl.DataFrame:
            spans = measures.split_into_minutes(partition, start_us, end_us)
            return measures.find_page_by_minute(selection.clip_spans(spans))

        return to_pandas(pl.concat(map(find_pages, self._iter_partitions())))

    def marks(self, **selectors: Unpack[Selectors]) -> pd.DataFrame:
        """Count the markers and memos that were added in the selection and not deleted.

        Args:
            **selectors: `students`, `materials`, `lectures` and `period`, as in `Logs.select`.

        Returns:
            A table with `student`, `material`, `page`, `markers` and `memos`.
        """
        selection, store = self.select(**selectors)._selection, self._store
        active_marks = selection.filter_events(store.active_marks)
        return to_pandas(measures.count_marks(active_marks))

    def __len__(self) -> int:
        return self._event_count

    def __repr__(self) -> str:
        return f"<Logs: {self._format_headline()}>"

    def _repr_html_(self) -> str:
        if self._store.student_names:  # a platform's title can hold a student's name
            return render_titled_html(self._format_headline(), "", ["See .materials for titles."])
        table = self.materials.dropna(axis="columns", how="all")
        table_html = table.astype(object).fillna("").to_html(index=False, max_rows=12)
        return render_titled_html(self._format_headline(), table_html)

    def _format_headline(self) -> str:
        if self.has_pages:
            microseconds = sum(spans["gap"].sum() for spans in self._iter_spans())
            total = f"{microseconds / SECOND / 3600:,.1f} hours of reading"
        else:
            opening_count = len(self._filter_events(self._store.openings))
            total = f"{format_count(opening_count, 'opening')} and no pages"
        text = (
            f"{format_count(len(self), 'event')} by "
            f"{format_count(len(self.students), 'student')} in "
            f"{format_count(len(self._material_table), 'material')}, {total}"
        )
        if left_out_count := len(self._store.read_report.left_out):
            text += f"; {format_count(left_out_count, 'row')} left out (see .quality)"
        return text

    @cached_property
    def _event_count(self) -> int:
        return sum(map(len, self._iter_events()))

    def _compute_pages_read(self, min_seconds: float) -> pl.DataFrame:
        return pl.concat(
            measures.compute_pages_read(events, spans, min_seconds)
            for events, spans in self._iter_events_and_spans()
        )

    def _iter_partitions(self) -> Iterator[pl.DataFrame]:
        """Yield all events in partitions of whole students, whose results can be concatenated."""
        return self._store.events.iter_with_progress("Measuring")

    def _iter_events(self) -> Iterator[pl.DataFrame]:
        return map(self._filter_events, self._iter_partitions())

    def _iter_spans(self) -> Iterator[pl.DataFrame]:
        return map(self._clip_spans, self._iter_partitions())

    def _iter_events_and_spans(self) -> Iterator[tuple[pl.DataFrame, pl.DataFrame]]:
        for partition in self._iter_partitions():
            yield self._filter_events(partition), self._clip_spans(partition)

    def _filter_events(self, partition: pl.DataFrame) -> pl.DataFrame:
        return self._selection.filter_events(partition)

    def _clip_spans(self, partition: pl.DataFrame) -> pl.DataFrame:
        spans = partition.select("student", "material", "showing", "time", "gap")
        return self._selection.clip_spans(spans)

    @property
    def _material_table(self) -> pl.DataFrame:
        return self._selection.filter_ids(self._store.material_table)

    def _select_pages(self, measure: str, selectors: Selectors) -> "Logs":
        """Return `select(**selectors)`, or raise `InputError` if the log has no pages."""
        require_pages(self, measure)
        return self.select(**selectors)


def require_pages(logs: Logs, measure: str) -> None:
    """Raise `InputError` if `logs` has no pages. `measure` is the subject of the message."""
    if not logs.has_pages:
        raise InputError(
            f"{measure} needs pages, and this log records only which materials were opened. "
            "In Python, use logs.openings() or logs.activity()."
        )


def count_daily_events(logs: Logs) -> pd.DataFrame:
    """Return student, material, day and events for the selected students.

    A selection of materials, lectures or periods is ignored, since it does not change when the
    course ran. `day` is midnight on the log's clock, without a time zone.
    """
    day = pl.col("time").dt.replace_time_zone(None).dt.truncate("1d")
    counts = pl.concat(
        partition.group_by("student", "material", day=day).len("events")
        for partition in logs._store.raw_events
    )
    if (students := logs._selection.students) is not None:
        counts = counts.filter(pl.col("student").is_in(list(students)))
    return to_pandas(counts)


def count_weekly_events(logs: Logs) -> pd.DataFrame:
    """Return `student`, `week` and `count` of the selected events. Week 0 precedes `logs.weeks`."""
    starts = pl.lit(logs._store.weeks.table["start"].dt.epoch())
    week = starts.search_sorted(pl.col("time").dt.epoch(), side="right")
    counts = (rows.group_by("student", week=week).len("count") for rows in logs._iter_events())
    return to_pandas(pl.concat(counts).sort("student", "week"))


def get_date_order(logs: Logs) -> DateOrder | None:
    """Return the order of day, month and year in which the log parses a user-supplied date."""
    return logs._store.date_order


def get_time_zone(logs: Logs) -> str | None:
    """Return the time zone of the log's clock, or None if its times are as written."""
    return logs._store.clock.zone


def list_all_operations(logs: Logs) -> list[str]:
    """Return every operation of the log, including those that a selection leaves out."""
    return logs._store.get_ids("operation")


def list_all_students(logs: Logs) -> list[str]:
    """Return every student of the log, including those that a selection leaves out."""
    return logs._store.get_ids("student")
