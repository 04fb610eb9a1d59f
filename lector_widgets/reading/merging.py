"""Merging of a log's files: invalid rows, id spellings, row order, duplicates and overlaps."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import polars as pl

from lector_widgets.errors import SettingError
from lector_widgets.reading.frame_spool import FrameSpool, count_student_rows, partition_by_student
from lector_widgets.reading.page_spans import MINUTE, SECOND
from lector_widgets.reading.student_ids import group_spellings
from lector_widgets.reading.time_zones import HAS_VALID_YEAR, Clock
from lector_widgets.tables.column_selection import map_distinct_values

IdMatching = Literal["normalized", "exact"]
ID_MATCHINGS: tuple[IdMatching, ...] = ("normalized", "exact")
RESOLUTIONS = (MINUTE, SECOND, 1_000, 1)  # in microseconds

_INTEGER = re.compile(r"0*([0-9]+)(?:\.0+)?")

_ZONE_STEP, _MAX_ZONE_SHIFT = 15 * 60, 14 * 3600  # in seconds
_MIN_SHIFTED_EVENTS = 20  # of one student, equal to the second
_OVERLAP_KEY = ("student", "material", "operation", "page")
_FINER_RANK = -1  # the rank of all rows whose times are more precise than those being matched

REPEATED_ROW = "repeated row"
OVERLAP = "overlap with another export"
_DUPLICATE_KEY = ("student", "material", "operation", "page", "time", "device", "detail")
_OPTIONAL_COLUMNS = ("destination", "device", "name")
_PROBLEM_COLUMNS = ("file", "number", "problem")
_ROUNDED_ID = r"^[1-9](?:[.,][0-9]{1,5})?E\+[1-9][0-9]$"  # Excel's format for 12 or more digits
_INVALID_CONDITIONS = {
    "blank student": pl.col("student").is_null(),
    "blank material": pl.col("material").is_null(),
    "blank operation": pl.col("operation").is_null(),
    "unreadable time": pl.col("time").is_null(),
    "impossible date": ~HAS_VALID_YEAR,
    "id rounded by a spreadsheet": pl.col("is_rounded"),
}
PROBLEMS = (*_INVALID_CONDITIONS, REPEATED_ROW, OVERLAP)  # an adapter may add others
_PROBLEM_DTYPE = pl.Categorical
# If any file has one of these columns, the others get it with this value.
_PLATFORM_DEFAULTS = {
    "is_platform": pl.lit(False),
    "position": pl.lit(None, pl.Float64),
    "end_position": pl.lit(None, pl.Float64),
}


class FileSummary(NamedTuple):
    """Statistics of a file's valid rows."""

    student_rows: dict[str, int]
    material_rows: dict[str, int]
    filled_columns: list[str]  # the optional columns that have a value
    resolution: int  # the largest of RESOLUTIONS that divides every time
    time_increases: bool  # from any row to the next
    time_decreases: bool


def combine_summaries(summaries: Sequence[FileSummary]) -> FileSummary:
    """Return the summary of a file, given those of its partitions."""
    student_rows: Counter[str] = Counter()
    material_rows: Counter[str] = Counter()
    for summary in summaries:
        student_rows.update(summary.student_rows)
        material_rows.update(summary.material_rows)
    return FileSummary(
        dict(student_rows),
        dict(material_rows),
        sorted({name for summary in summaries for name in summary.filled_columns}),
        min((summary.resolution for summary in summaries), default=MINUTE),
        any(summary.time_increases for summary in summaries),
        any(summary.time_decreases for summary in summaries),
    )


@dataclass(frozen=True)
class MergePlan:
    """Replacements for id spellings. The tuple fields have one value per file."""

    student_ids: dict[str, str]
    material_ids: dict[str, str]
    newest_first: tuple[bool, ...]
    resolutions: tuple[int, ...] = ()  # empty for a single file, which overlaps no other
    ranks: tuple[int, ...] = ()  # of two copies of an event, that of lower rank is kept


def validate_id_matching(id_matching: object) -> None:
    """Raise `SettingError` unless `id_matching` is None or one of `ID_MATCHINGS`."""
    if id_matching not in (None, *ID_MATCHINGS):
        message = f'id_matching must be "normalized" or "exact", not {id_matching!r}.'
        raise SettingError(message, "id_matching", ID_MATCHINGS)


def plan_merge(files: Sequence[FileSummary], id_matching: IdMatching | None) -> MergePlan:
    """Return the plan for a log whose files have these summaries."""
    student_ids, material_ids = {}, {}
    if id_matching != "exact":
        student_ids = _match_students(files, id_matching)
        material_ids = _restore_number_format([file.material_rows for file in files])
    newest_first = tuple(file.time_decreases and not file.time_increases for file in files)
    if len(files) == 1:
        return MergePlan(student_ids, material_ids, newest_first)
    sort_keys = [(file.resolution, -len(file.filled_columns)) for file in files]
    order = sorted(range(len(files)), key=sort_keys.__getitem__)
    ranks = tuple(order.index(index) for index in range(len(files)))
    resolutions = tuple(file.resolution for file in files)
    return MergePlan(student_ids, material_ids, newest_first, resolutions, ranks)


def _match_students(files: Sequence[FileSummary], id_matching: str | None) -> dict[str, str]:
    """Map each spelling of a student's id to the one with the most rows."""
    restored = _restore_number_format([file.student_rows for file in files])
    row_counts: Counter[str] = Counter()
    for file in files:
        for student, row_count in file.student_rows.items():
            row_counts[restored.get(student, student)] += row_count
    merged: dict[str, str] = {}
    for spellings in group_spellings(sorted(row_counts)).values():
        if len(spellings) > 1:
            if id_matching is None:
                _reject_case_sensitive_ids(spellings)
            most_frequent = max(spellings, key=row_counts.__getitem__)
            merged |= {old: most_frequent for old in spellings if old != most_frequent}
    return {old: merged.get(new, new) for old, new in restored.items()} | merged


def _reject_case_sensitive_ids(spellings: Sequence[str]) -> None:
    """Raise if two `spellings` have irregular mixed case, which suggests generated ids."""
    mixed_case = [s for s in spellings if s not in (s.lower(), s.upper(), s.capitalize())]
    if len(mixed_case) > 1:
        raise SettingError(
            f"The student ids {mixed_case[0]!r} and {mixed_case[1]!r} differ only in letter "
            'case. Set id_matching to "normalized" if they are one student, or to "exact" if they '
            "are two.",
            "id_matching",
            ID_MATCHINGS,
        )


def _restore_number_format(files: Sequence[Iterable[str]]) -> dict[str, str]:
    """Map the ids that a spreadsheet saved as numbers (`7`, `7.0`) to another file's (`007`).

    Spellings that occur together in one file are distinct ids.
    """
    if len(files) == 1:
        return {}
    groups: defaultdict[str, defaultdict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for index, ids in enumerate(files):
        for match in filter(None, map(_INTEGER.fullmatch, ids)):
            groups[match[1]][match[0]].add(index)
    restored: dict[str, str] = {}
    for number, spellings in groups.items():
        padded = [s for s in spellings if s.partition(".")[0] != number]
        occurrences = [index for indices in spellings.values() for index in indices]
        if len(spellings) > 1 and len(padded) <= 1 and len(set(occurrences)) == len(occurrences):
            original = padded[0] if padded else min(spellings)
            restored |= {spelling: original for spelling in spellings if spelling != original}
    return restored


def _flag_copies(rows: pl.DataFrame, resolutions: Sequence[int], ranks: Sequence[int]) -> pl.Series:
    """Return whether each row is a copy of a row in a file of lower rank.

    Rows match one to one on student, material, operation, page and time. Other columns are
    ignored, since exports differ in them.

    Args:
        rows: Events sorted by student and time, with their `file` index.
        resolutions: The precision of each file's times, in microseconds.
        ranks: Each file's priority. A file with finer times has a lower rank.
    """
    table = pl.DataFrame(
        {
            "student": rows["student"].to_physical(),
            "key": rows.select(pl.col(_OVERLAP_KEY).to_physical()).hash_rows(),
            "time": rows["time"].dt.epoch(),
            "resolution": pl.Series(resolutions, dtype=pl.Int64).gather(rows["file"]),
            "rank": pl.Series(ranks, dtype=pl.Int32).gather(rows["file"]),
        }
    ).with_row_index("index")
    is_copy, time = pl.repeat(False, len(rows), eager=True), pl.col("time")
    for resolution in sorted(set(resolutions)):
        candidates = table.filter(~is_copy, pl.col("resolution") <= resolution).with_columns(
            rank=pl.when(pl.col("resolution") < resolution).then(_FINER_RANK).otherwise("rank")
        )
        copies = _find_copies(candidates, time // resolution)
        if resolution > min(resolutions):
            # The program that lost the precision either truncated or rounded the times.
            rounded = _find_copies(candidates, (time + resolution // 2) // resolution)
            votes = pl.concat([copies.with_columns(vote=-1), rounded.with_columns(vote=1)])
            vote = pl.col("vote")
            copies = votes.filter((vote > 0) == (vote.sum().over("student") > 0))
        is_copy.scatter(copies["index"], True)
    _validate_same_time_zone(table.filter(~is_copy))
    return is_copy


def _find_copies(candidates: pl.DataFrame, time: pl.Expr) -> pl.DataFrame:
    """Pair the nth occurrence of an event in one file with its nth occurrence in the others."""
    return (
        candidates.select("index", "student", "rank", event=pl.struct("key", time).hash())
        .filter(pl.col("event").is_duplicated())
        .with_columns(occurrence=pl.col("index").cum_count().over("event", "rank"))
        .filter(pl.col("rank") > pl.col("rank").min().over("event", "occurrence"))
        .select("index", "student")
    )


def _validate_same_time_zone(table: pl.DataFrame) -> None:
    """Raise if many of a student's events recur in another file, shifted by a zone's offset."""
    seconds = pl.col("time") // SECOND
    event_hash = pl.struct("key", seconds % _ZONE_STEP).hash()
    shifts = (
        table.filter(seconds % 60 != 0)
        .select("student", "rank", second=seconds, event=event_hash)
        .filter(pl.col("event").is_duplicated())
        .group_by("student", "event")
        .agg(pl.col("rank").n_unique(), shift=pl.col("second").max() - pl.col("second").min())
        .filter(pl.col("rank") > 1, pl.col("shift").is_between(1, _MAX_ZONE_SHIFT))
        .group_by("student", "shift")
        .len()
        .filter(pl.col("len") >= _MIN_SHIFTED_EVENTS)
    )
    for shift in shifts["shift"].sort().head(1):
        raise SettingError(
            f"Two exports have the same events {shift / 3600:g} h apart, so their times are in "
            "different zones. If only one states its zone, set timezone to that of the other, such "
            'as "Asia/Tokyo". Otherwise export both in one zone, or set logs to one of them.',
            "timezone",
        )


class ValidRows:
    """The rows of each file that have ids and a valid time, converted to `clock`.

    Invalid rows are removed first, so that a totals row creates no student named "Total".

    Attributes:
        summaries: A summary of each file, for `plan_merge`.
        student_names: The display name of each spelling of an id, if a file has names.
    """

    def __init__(self, files: Sequence[FrameSpool], clock: Clock, log_timezone: str | None) -> None:
        self._clock, self._log_timezone = clock, log_timezone
        self._row_count = sum(file.row_count for file in files)
        self._invalid_rows: list[pl.DataFrame] = []
        self._labels: dict[str, set[str]] = {"operation": set(), "device": set()}
        self._files: list[FrameSpool] = []
        self._columns: dict[str, None] = {}  # an ordered set
        self.student_names: dict[str, str] = {}
        self.summaries = [self._add_file(file) for file in files]

    def merge(self, plan: MergePlan) -> tuple[FrameSpool, pl.DataFrame]:
        """Merge the files according to `plan`, consuming their rows.

        Returns:
            The events in partitions, sorted by student and time, each with its `file` and row
            `number`; and the `file`, `number` and `problem` of every other row.
        """
        replacements = {"student": plan.student_ids, "material": plan.material_ids}
        count_items = [item for file in self.summaries for item in file.student_rows.items()]
        counts = pl.DataFrame(count_items, {"student": pl.String, "len": pl.Int64}, orient="row")
        student = pl.col("student").replace(plan.student_ids)
        row_counts = counts.group_by(student).sum().sort("student")
        spellings = {material for file in self.summaries for material in file.material_rows}
        materials = {plan.material_ids.get(spelling, spelling) for spelling in spellings}
        labels = {"material": materials, **self._labels}
        enums = {name: pl.Enum(sorted(values)) for name, values in labels.items()}
        enums["student"] = pl.Enum(row_counts["student"])

        def encode_ids(block: pl.DataFrame) -> pl.DataFrame:
            columns = [_replace_ids(block[name], ids) for name, ids in replacements.items() if ids]
            defaults = {
                name: _PLATFORM_DEFAULTS[name] for name in self._columns if name not in block
            }
            block = block.with_columns(columns, **defaults).select(list(self._columns))
            return block.cast(pl.Schema(enums))

        blocks = (
            encode_ids(block)
            for file, newest_first in zip(self._files, plan.newest_first, strict=True)
            for block in _drain_oldest_first(file, newest_first)
        )
        partitions, left_out = FrameSpool(expected_rows=self._row_count), self._invalid_rows
        for rows in partition_by_student(blocks, row_counts):
            events, duplicates = _sort_and_deduplicate(rows, plan)
            partitions.append(events)
            left_out += duplicates
        return partitions, pl.concat(left_out).sort("file", "number")

    def _add_file(self, file: FrameSpool) -> FileSummary:
        valid_rows = FrameSpool(expected_rows=self._row_count)
        index = pl.lit(len(self._files), pl.UInt16)
        self._files.append(valid_rows)
        problem = pl.coalesce(
            pl.when(condition).then(pl.lit(name, _PROBLEM_DTYPE))
            for name, condition in _INVALID_CONDITIONS.items()
        )
        material_rows: Counter[str] = Counter()
        filled_columns: set[str] = set()
        resolution, increases, decreases = RESOLUTIONS[0], False, False
        last_time, direction = pl.Series(dtype=pl.Int64), 0
        for block in file.drain():
            time = self._clock.convert_times(block, self._log_timezone)
            times = pl.concat([last_time, time.drop_nulls().dt.epoch()])
            increases = increases or not times.is_sorted(descending=True)
            decreases = decreases or not times.is_sorted()
            last_time = times.tail(1)
            is_rounded = _is_rounded(block["student"]) | _is_rounded(block["material"])
            rows = block.with_columns(time=time, file=index, is_rounded=is_rounded)
            stated_problems = ["problem"] if "problem" in block else []
            rows = rows.with_columns(problem=pl.coalesce(*stated_problems, problem))
            is_invalid = rows["problem"].is_not_null()
            self._invalid_rows.append(rows.select(_PROBLEM_COLUMNS).filter(is_invalid))
            rows = rows.drop("problem", "offset", "is_rounded").filter(~is_invalid)
            if "student_name" in rows:
                names = rows.select("student", "student_name").drop_nulls()
                self.student_names.update(names.unique("student", keep="first").iter_rows())
                rows = rows.drop("student_name")
            if "is_platform" in rows:
                direction += _vote_on_direction(rows)
            self._columns.update(dict.fromkeys(rows.columns))
            valid_rows.append(rows)
            resolution = _find_resolution(rows["time"].dt.epoch(), resolution)
            material_rows.update(dict(rows["material"].value_counts().iter_rows()))
            filled_columns.update(name for name in _OPTIONAL_COLUMNS if rows[name].count())
            for name, values in self._labels.items():
                values.update(rows[name].unique().drop_nulls())
        if direction:
            increases, decreases = direction > 0, direction < 0
        return FileSummary(
            dict(count_student_rows(valid_rows).iter_rows()),
            dict(material_rows),
            sorted(filled_columns),
            resolution,
            increases,
            decreases,
        )


def _vote_on_direction(rows: pl.DataFrame) -> int:
    """Count the rows that are later than their student's previous row, minus those earlier."""
    times, steps = rows["time"], pl.col("time").dt.epoch().diff()
    if not (times.is_sorted() or times.is_sorted(descending=True)):
        steps = steps.over(pl.col("student").to_physical())
    return int(rows.select(steps.sign().sum()).item())


def _is_rounded(ids: pl.Series) -> pl.Series:
    distinct = ids.unique().cast(pl.String)
    return ids.is_in(distinct.filter(distinct.str.contains(_ROUNDED_ID)).to_list())


def _find_resolution(times: pl.Series, largest: int) -> int:
    """Return the largest of `RESOLUTIONS`, up to `largest`, that divides all `times`."""
    return next(r for r in RESOLUTIONS if r <= largest and (r == 1 or (times % r == 0).all()))


def _replace_ids(ids: pl.Series, spellings: dict[str, str]) -> pl.Series:
    return map_distinct_values(ids, lambda text: text.replace(spellings).cast(pl.Categorical))


def _drain_oldest_first(file: FrameSpool, newest_first: bool) -> Iterator[pl.DataFrame]:
    return map(pl.DataFrame.reverse, file.drain(reverse=True)) if newest_first else file.drain()


def _sort_and_deduplicate(
    rows: pl.DataFrame, plan: MergePlan
) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
    """Return a partition's events by student and time, and the locations of duplicate rows."""
    # The sort is stable: a third of a real log's rows tie in time, and file order breaks ties.
    rows = rows.sort(pl.col("student").to_physical(), "time", maintain_order=True)
    duplicates = []
    if plan.ranks:
        is_copy = _flag_copies(rows, plan.resolutions, plan.ranks)
        duplicates.append(_locate_rows(rows, is_copy, OVERLAP))
        rows = rows.filter(~is_copy)
    equals_previous = (pl.col(name).eq_missing(pl.col(name).shift()) for name in _DUPLICATE_KEY)
    if "is_platform" in rows and rows["is_platform"].all():
        is_repeat = _flag_repeated_keys(rows)
    else:
        is_repeat = rows.select(pl.all_horizontal(equals_previous)).to_series()
        if "is_platform" in rows:
            is_repeat = _flag_repeated_keys(rows).zip_with(rows["is_platform"], is_repeat)
    duplicates.append(_locate_rows(rows, is_repeat, REPEATED_ROW))
    return rows.drop("detail").filter(~is_repeat), duplicates


def _flag_repeated_keys(rows: pl.DataFrame) -> pl.Series:
    """Return whether an earlier row of the student has the same `detail`, an adapter's key."""
    if not rows["detail"].count():
        return pl.repeat(False, len(rows), eager=True)
    is_first = pl.struct(pl.col("student").to_physical(), "detail").is_first_distinct()
    return rows.select(pl.col("detail").is_not_null() & ~is_first).to_series()


def _locate_rows(rows: pl.DataFrame, mask: pl.Series, problem: str) -> pl.DataFrame:
    locations = rows.select("file", "number").filter(mask)
    return locations.with_columns(problem=pl.lit(problem, _PROBLEM_DTYPE))
