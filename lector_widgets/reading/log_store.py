"""The event store of a course, and selections of its students, materials and time slots."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self, TypedDict

import numpy as np
import polars as pl
from numpy.typing import NDArray

from lector_widgets.errors import InputError, SettingError
from lector_widgets.formatting import format_names
from lector_widgets.reading.datetime_parsing import DateOrder
from lector_widgets.reading.frame_spool import FrameSpool, count_student_rows, partition_by_student
from lector_widgets.reading.openings import find_openings
from lector_widgets.reading.page_counts import get_page_counts
from lector_widgets.reading.page_spans import (
    add_page_spans,
    find_highest_pages,
    infer_last_pages,
    is_operation,
)
from lector_widgets.reading.quality import ReadReport
from lector_widgets.reading.schedule import Schedule
from lector_widgets.reading.time_zones import Clock
from lector_widgets.reading.video import ADDED_OPERATIONS, add_video_spans
from lector_widgets.reading.weeks import find_weeks
from lector_widgets.tables.column_selection import map_distinct_values


@dataclass(frozen=True, eq=False)
class LogStore:
    """Events sorted by student and time, with ids as enums, and the course's metadata."""

    raw_events: FrameSpool  # partitions of whole students, in order; one for a typical class
    materials: pl.DataFrame  # material, name, lecture, pages: a row per enum value, in order
    schedule: Schedule | None
    clock: Clock
    timeout: float
    read_report: ReadReport
    date_order: DateOrder | None = None  # for user-supplied times
    cutoff: int | None = None  # the epoch microseconds at which `truncate` cut the events
    student_names: Mapping[str, str] = field(default_factory=dict)
    page_starts: Mapping[str, list[float]] = field(default_factory=dict)  # of videos, in seconds
    # `truncate` keeps these two, so that a selector or measure stays valid before any cut-off.
    uncut_weeks: Schedule | None = None
    had_pages: bool = False

    @classmethod
    def build(
        cls,
        events: FrameSpool,
        stated_materials: pl.DataFrame,
        schedule: Schedule | None,
        clock: Clock,
        timeout: float,
        read_report: ReadReport,
        date_order: DateOrder | None = None,
    ) -> Self:
        """Create a store with the materials in `stated_materials` and those in `events`."""
        names = (rows.select("material", "name").unique(maintain_order=True) for rows in events)
        materials = pl.concat([stated_materials, pl.concat(names).cast(pl.String)], how="diagonal")
        raw_events = events.map(lambda rows: rows.drop("name"))
        store = cls(raw_events, stated_materials, schedule, clock, timeout, read_report, date_order)
        return store.with_materials(materials, {})

    @property
    def page_counts(self) -> dict[str, int]:
        """The stated page count of each material that has one."""
        return get_page_counts(self.materials)

    @cached_property
    def events(self) -> FrameSpool:
        """The events with the columns of `add_page_spans`."""
        last_pages = infer_last_pages(map(find_highest_pages, self.raw_events), self.page_counts)
        events = self.raw_events.map(lambda rows: add_page_spans(rows, last_pages, self.timeout))
        if self.page_starts:
            return events.map(lambda rows: add_video_spans(rows, self.page_starts, self.timeout))
        return events

    @property
    def has_platform_rows(self) -> bool:
        """Whether any of the log's files was a platform's export or a table without pages."""
        return "is_platform" in self.schema

    @cached_property
    def has_pages(self) -> bool:
        """Whether any event has a page, including those that `truncate` dropped."""
        if self.had_pages or not self.has_platform_rows:
            return True
        return any(rows["page"].count() or rows["showing"].count() for rows in self.events)

    @cached_property
    def weeks(self) -> Schedule:
        """The weeks of the course, including those that `truncate` dropped."""
        return self.uncut_weeks or find_weeks(self.raw_events, self.schedule, self.clock.zone)

    @cached_property
    def openings(self) -> pl.DataFrame:
        """The `student`, `material` and `time` of each opening, sorted by student and time."""
        return pl.concat(find_openings(rows, self.timeout) for rows in self.raw_events)

    @cached_property
    def schema(self) -> pl.Schema:
        return self.raw_events[0].schema

    @cached_property
    def material_table(self) -> pl.DataFrame:
        """`materials`, with the `highest_page` that any student reached, and `has_pages`."""
        highest = pl.max_horizontal("page", "showing").max().alias("highest_page")
        highest_pages = pl.concat(rows.group_by("material").agg(highest) for rows in self.events)
        maxima = highest_pages.group_by("material").max()
        materials = self.materials.cast({"material": self.schema["material"]})
        table = materials.join(maxima, on="material", how="left", maintain_order="left")
        has_pages = pl.col("highest_page").is_not_null() | (not self.has_platform_rows)
        return table.with_columns(has_pages=has_pages)

    @cached_property
    def active_marks(self) -> pl.DataFrame:
        """The events that added a marker or memo that was not deleted later."""
        return pl.concat(map(_find_active_marks, self.raw_events))

    def get_ids(self, column: str) -> list[str]:
        """Return the enum values of `column`, such as all students of the whole log."""
        dtype = self.schema[column]
        assert isinstance(dtype, pl.Enum)
        return dtype.categories.to_list()

    def truncate(self, microseconds: int) -> Self:
        """Drop the events from epoch `microseconds` on, and so the gaps that they would end."""
        is_before_cutoff = pl.col("time").dt.epoch() < microseconds
        cutoff = microseconds if self.cutoff is None else min(microseconds, self.cutoff)
        raw_events = self.raw_events.map(lambda partition: partition.filter(is_before_cutoff))
        weeks, has_pages = self.weeks, self.has_pages
        return replace(
            self, raw_events=raw_events, cutoff=cutoff, uncut_weeks=weeks, had_pages=has_pages
        )

    def add_students(self, ids: Iterable[str]) -> Self:
        """Extend the student enum. Existing ids keep their relative order, so no sort is needed."""
        enum = pl.Enum(sorted({*self.get_ids("student"), *ids}))
        return replace(self, raw_events=self._recode_column("student", enum, {}))

    def drop_students(self, ids: Collection[str]) -> Self:
        """Remove students, and each operation, device and unstated material that only they use."""
        is_dropped = pl.col("student").is_in(list(ids))
        columns = ("material", "operation", "device")
        usages = (rows.select(*columns, is_dropped=is_dropped).unique() for rows in self.raw_events)
        usage = pl.concat(usages)
        unused = {"student": set(ids)} | {
            name: set(usage[name]) - set(usage.filter(~pl.col("is_dropped"))[name])
            for name in columns
        }
        is_stated = pl.col("pages").is_not_null() | pl.col("lecture").is_not_null()
        unused["material"] -= set(self.materials.filter(is_stated)["material"])
        enums = {
            name: pl.Enum([value for value in self.get_ids(name) if value not in values])
            for name, values in unused.items()
        }
        casts = [pl.col(name).cast(pl.String).cast(enum) for name, enum in enums.items()]
        raw_events = self.raw_events.map(lambda rows: rows.filter(~is_dropped).with_columns(casts))
        dropped_row_count = self.raw_events.row_count - raw_events.row_count
        excluded_row_count = self.read_report.excluded_row_count + dropped_row_count
        return replace(
            self,
            raw_events=raw_events,
            materials=self.materials.filter(~pl.col("material").is_in(list(unused["material"]))),
            read_report=replace(self.read_report, excluded_row_count=excluded_row_count),
        )

    def rename_students(self, renamed: dict[str, str]) -> Self:
        """Rename every student by `renamed`, and sort by the new ids. Names are dropped."""
        enum = pl.Enum(sorted(renamed.values()))
        blocks = self._recode_column("student", enum, renamed)
        students = enum.categories.to_frame("student")
        row_counts = count_student_rows(blocks)
        row_counts = students.join(row_counts, on="student", how="left", maintain_order="left")
        partitions = partition_by_student(blocks, row_counts.fill_null(0))
        sorted_partitions = (rows.sort("student", maintain_order=True) for rows in partitions)
        raw_events = FrameSpool(sorted_partitions, expected_rows=blocks.row_count)
        return replace(self, raw_events=raw_events, student_names={})

    def with_materials(self, materials: pl.DataFrame, renamed: dict[str, str]) -> Self:
        """Rename `materials` by `renamed` and merge their rows, keeping first non-null values."""
        name = pl.col("material").cast(pl.String).replace(renamed)
        merged = (
            materials.with_columns(name)
            .group_by("material")
            .agg(pl.col("name", "lecture", "pages").drop_nulls().first())
            .sort("material")
        )
        raw_events = self._recode_column("material", pl.Enum(merged["material"]), renamed)
        page_starts = {renamed.get(key, key): starts for key, starts in self.page_starts.items()}
        return replace(self, raw_events=raw_events, materials=merged, page_starts=page_starts)

    def with_page_starts(self, page_starts: Mapping[str, list[float]]) -> Self:
        """Add the pages of videos. A log with no video positions is unchanged."""
        position_counts = (rows["position"].count() for rows in self.raw_events)
        if "position" not in self.schema or not any(position_counts):
            return self
        enum = pl.Enum(sorted({*self.get_ids("operation"), *ADDED_OPERATIONS}))
        raw_events = self._recode_column("operation", enum, {})
        return replace(self, raw_events=raw_events, page_starts={**self.page_starts, **page_starts})

    def _recode_column(self, column: str, enum: pl.Enum, renamed: dict[str, str]) -> FrameSpool:
        if not renamed and enum == self.schema[column]:
            return self.raw_events

        def recode(rows: pl.DataFrame) -> pl.DataFrame:
            values = map_distinct_values(rows[column], lambda ids: ids.replace(renamed).cast(enum))
            return rows.with_columns(values)

        return self.raw_events.map(recode)


def _find_active_marks(events: pl.DataFrame) -> pl.DataFrame:
    is_addition = is_operation("ADD_MARKER", "ADD_MEMO")
    is_marker = is_operation("ADD_MARKER", "DEL_MARKER")
    edits = events.filter(is_addition | is_operation("DEL_MARKER", "DEL_MEMO")).drop_nulls("page")
    # A deletion undoes the latest addition, so an addition is active if the running balance
    # never falls below its own.
    balance = (2 * is_addition.cast(pl.Int32) - 1).cum_sum()
    keys = "student", "material", "page", "is_marker"
    is_active = (balance == balance.cum_min(reverse=True)).over(keys)
    return edits.with_columns(is_marker=is_marker).filter(is_addition & is_active)


Ids = str | int | Iterable[str | int]


class Selectors(TypedDict, total=False):
    """The keywords of `Logs.select`, which every measure also takes."""

    students: Ids | None
    materials: Ids | None
    lectures: Ids | None
    period: str | None


@dataclass(frozen=True, eq=False)
class Selection:
    """The selected students, materials and `slots` of `schedule`. None selects all."""

    students: frozenset[str] | None = None
    materials: frozenset[str] | None = None
    slots: NDArray[np.bool_] | None = None
    schedule: Schedule | None = None  # the lectures, or else the weeks

    def intersect(self, store: LogStore, selectors: Selectors) -> Self:
        """Return the intersection of this selection and `selectors`."""
        slots, lectures, period = self.slots, selectors.get("lectures"), selectors.get("period")
        schedule = require_schedule(store) if period is not None else self.schedule
        if lectures is not None or period is not None:
            schedule = schedule or store.schedule or store.weeks
            slot_mask = schedule.build_slot_mask(
                None if lectures is None else parse_ids(lectures), period
            )
            slots = slot_mask if slots is None else slots & slot_mask
        material_ids = store.materials["material"].to_list()
        students, materials = selectors.get("students"), selectors.get("materials")
        return replace(
            self,
            students=_intersect_ids(self.students, students, store.get_ids("student"), "student"),
            materials=_intersect_ids(self.materials, materials, material_ids, "material"),
            slots=slots,
            schedule=schedule,
        )

    def filter_ids(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Keep the rows of the selected students and materials, regardless of time."""
        for column, ids in ("student", self.students), ("material", self.materials):
            if ids is not None and column in rows:
                rows = rows.filter(pl.col(column).is_in(list(ids)))
        return rows

    def filter_events(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Keep the events of the selected students, materials and slots."""
        rows, schedule = self.filter_ids(rows), self.schedule
        if schedule is None or self.slots is None:
            return rows
        return rows.filter(self.slots[schedule.find_slots(rows["time"].dt.epoch().to_numpy())])

    def clip_spans(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Clip each `gap` to its overlap with the selected slots, wherever it starts."""
        rows, schedule = self.filter_ids(rows), self.schedule
        if schedule is not None and self.slots is not None:
            start = rows["time"].dt.epoch().to_numpy()
            end = start + rows["gap"].to_numpy()
            before, after = (schedule.compute_elapsed(times, self.slots) for times in (start, end))
            rows = rows.with_columns(gap=pl.Series(after - before))
        return rows.filter(pl.col("gap") > 0)


def require_schedule(store: LogStore) -> Schedule:
    """Return the schedule of `store`, or raise `SettingError` if it has none."""
    if store.schedule is None:
        raise SettingError(
            "Lectures and periods need the times of class. Set lectures to a table with the "
            'columns lecture, start and end, such as "lectures.csv".',
            "lectures",
        )
    return store.schedule


def validate_ids(ids: Iterable[str], valid_ids: Collection[str], id_type: str) -> None:
    """Raise `InputError` unless all `ids` are in `valid_ids`."""
    if unknown_ids := sorted(set(ids).difference(valid_ids)):
        cause = f"The log has no {id_type} {format_names(unknown_ids)}."
        raise InputError(f"{cause} Choose from {format_names(valid_ids)}.")


def _intersect_ids(
    selected: frozenset[str] | None, requested: Ids | None, valid_ids: list[str], id_type: str
) -> frozenset[str] | None:
    if requested is None:
        return selected
    ids = frozenset(parse_ids(requested))
    validate_ids(ids, valid_ids, id_type)
    return ids if selected is None else selected & ids


def parse_ids(ids: Ids) -> list[str]:
    """Return one id, or each of several, as strings."""
    is_iterable = isinstance(ids, Iterable) and not isinstance(ids, str)
    return [str(value) for value in (ids if is_iterable else [ids])]  # type: ignore[union-attr]
