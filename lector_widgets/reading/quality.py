"""The data quality report of a log: its problems, their treatment, and its conventions."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from html import escape
from typing import NamedTuple

import pandas as pd
import polars as pl

from lector_widgets.formatting import format_count, format_names
from lector_widgets.reading.cell_parsing import to_pandas
from lector_widgets.reading.conventions import (
    Conventions,
    ConventionSettings,
    count_agreeing_turns,
    split_by_file,
)
from lector_widgets.reading.event_pairs import PairCounts, count_matching, rename_operations
from lector_widgets.reading.frame_spool import FrameSpool
from lector_widgets.reading.merging import PROBLEMS, REPEATED_ROW, FileSummary, MergePlan
from lector_widgets.reading.page_spans import (
    MINUTE,
    SECOND,
    drop_platform_rows,
    is_platform_row,
    lookup_page_count,
)
from lector_widgets.reading.schedule import Schedule
from lector_widgets.reading.schemas import is_known_operation
from lector_widgets.result_html import render_titled_html
from lector_widgets.tables import Origin

_MIN_TURNS = 20  # for a low agreement to be significant
_MAX_EXAMPLES = 8
_UNRELIABLE_TIMES = "kept, so time per page is unreliable"
_MIN_ROWS_WITHOUT_SECONDS = 20  # for whole-minute times to be significant


class Finding(NamedTuple):
    """A row of `Quality.table`."""

    problem: str
    rows: int
    treatment: str
    example: str
    is_concern: bool = True  # whether `read_logs` warns about it

    def __str__(self) -> str:
        return f"{self.problem}: {format_count(self.rows, 'row')} {self.treatment} ({self.example})"


def describe_respellings(files: Sequence[FileSummary], plan: MergePlan) -> Iterator[Finding]:
    """Report the ids that were merged."""
    students = [file.student_rows for file in files]
    materials = [file.material_rows for file in files]
    for id_type, ids, row_counts in (
        ("student", plan.student_ids, students),
        ("material", plan.material_ids, materials),
    ):
        if ids:
            row_count = sum(counts.get(spelling, 0) for counts in row_counts for spelling in ids)
            old, new = min(ids.items())
            example = f'{old!r} is read as {new!r}; set id_matching to "exact" to keep them apart'
            yield Finding(f"{id_type} id spelt in several ways", row_count, "merged", example)


def describe_conventions(
    pairs: PairCounts, conventions: Conventions, settings: ConventionSettings, names: Sequence[str]
) -> tuple[list[Finding], list[str]]:
    """Return the findings about `conventions`, and a sentence on each of the files in `names`.

    An inferred departure from BookRoll's conventions is a concern; a stated one is not.
    """
    findings, notes = [], []
    if renamed := conventions.operations:
        count = count_matching(pairs, lambda pair: pair.operation in renamed)
        examples = [f"{old} as {new}" for old, new in renamed.items()][:_MAX_EXAMPLES]
        example = f"{', '.join(examples)}; set operations to correct this"
        inferred = not set(renamed) <= set(settings.operations)
        findings.append(Finding("other operation names", count, "renamed", example, inferred))
    files = split_by_file(rename_operations(pairs, renamed), len(names))
    for name, file_pairs, convention in zip(names, files, conventions.files, strict=True):
        if not file_pairs:
            continue
        timing, first_page, first_destination = convention
        agreeing_count, turn_count = count_agreeing_turns(file_pairs, timing)
        agreement = (
            f"{agreeing_count / turn_count:.1%} of {format_count(turn_count, 'page turn')} "
            "agree with the adjacent row"
            if turn_count
            else "no page turn confirms this"
        )
        notes.append(
            f"{name}: pages count from {first_page}, and a row has the page {timing} its action; "
            f"{agreement}"
        )
        count = file_pairs.total()
        if timing == "after":
            example = f"{name}; {agreement}; set page_timing to correct this"
            inferred = settings.page_timing is None
            findings.append(Finding("page after the action", count, "converted", example, inferred))
        if first_page == 0:
            example = f"{name}; set first_page to correct this"
            inferred = settings.first_page is None
            findings.append(Finding("pages counted from 0", count, "renumbered", example, inferred))
        if first_destination == 1:
            notes.append(f"{name}: the destinations of jumps count from 1")
        if turn_count >= _MIN_TURNS and 2 * agreeing_count < turn_count:
            count = turn_count - agreeing_count
            example = f"{name}; only {agreement}; check page_timing, and that no rows are missing"
            findings.append(Finding("inconsistent page turns", count, _UNRELIABLE_TIMES, example))
    return findings, notes


def _describe_missing_seconds(row_count: int, source: str) -> Finding:
    """Report the rows of `source` whose times are whole minutes."""
    example = f"Excel cuts seconds when it saves a CSV; use {source} as it was exported"
    return Finding("times without seconds", row_count, _UNRELIABLE_TIMES, example)


def describe_mixed_precision(
    pairs: PairCounts, files: Sequence[FileSummary], names: Sequence[str]
) -> Iterator[Finding]:
    """Report the events that only a file without seconds has, where other files have seconds."""
    if all(file.resolution == MINUTE for file in files):
        return
    for file, file_pairs, name in zip(files, split_by_file(pairs, len(files)), names, strict=True):
        is_significant = sum(file.student_rows.values()) >= _MIN_ROWS_WITHOUT_SECONDS
        if file.resolution == MINUTE and file_pairs and is_significant:
            yield _describe_missing_seconds(file_pairs.total(), name)


def describe_outlier_pages(row_count: int, example: str) -> Finding:
    """Report the rows whose outlier page was replaced. `example` describes the first."""
    treatment = "kept, with the page that adjacent rows imply"
    return Finding("stray page number", row_count, treatment, example)


@dataclass(frozen=True, eq=False)
class ReadReport:
    """The row counts, excluded rows and findings from reading a log's files."""

    origins: list[Origin]
    row_count: int
    non_event_count: int
    left_out: pl.DataFrame  # file, number, problem
    findings: Sequence[Finding] = ()
    notes: Sequence[str] = ()  # the conventions that were inferred or checked
    excluded_row_count: int = 0  # events of the accounts that `Logs.without_students` removed
    routine_problems: Sequence[str] = ()  # those of `left_out` that raise no warning


class Quality:
    """The data quality report of a log, from `Logs.quality`.

    Attributes:
        table: A row per `problem`, with the number of `rows`, the `treatment` and an `example`.
        rows: The number of rows in the source.
        kept: The number of rows that were used.
    """

    def __init__(
        self,
        report: ReadReport,
        events: FrameSpool,
        page_counts: dict[str, int],
        schedule: Schedule | None,
    ) -> None:
        self._read_report = report
        self.rows = report.row_count + report.non_event_count
        self.kept = report.row_count - len(report.left_out) - report.excluded_row_count
        self._findings = [
            *_describe_excluded_rows(report),
            *report.findings,
            *_describe_pages(events, page_counts),
            *_describe_times(events, schedule),
            *_describe_operations(events),
        ]
        table = pd.DataFrame(self._findings, columns=Finding._fields)
        self.table = table.drop(columns="is_concern")

    @property
    def left_out(self) -> pd.DataFrame:
        """The `source`, `row` and `problem` of each row that was not used."""
        sources = pl.Series([origin.name for origin in self._read_report.origins])
        rows = self._read_report.left_out
        return to_pandas(rows.select(source=sources[rows["file"]], row="number", problem="problem"))

    @property
    def concerns(self) -> list[str]:
        """Messages for the findings that may affect results, and so raise a warning on reading."""
        return [str(finding) for finding in self._findings if finding.is_concern]

    @property
    def notes(self) -> list[str]:
        """Messages for the other findings, and for the conventions used to read the log."""
        messages = [str(finding) for finding in self._findings if not finding.is_concern]
        return [*messages, *self._read_report.notes]

    def __repr__(self) -> str:
        return "\n  ".join([self._format_headline(), *self.concerns, *self.notes])

    def _repr_html_(self) -> str:
        with pd.option_context("display.max_colwidth", None):
            table = self.table.to_html(index=False) if len(self.table) else ""
        notes = "".join(f"<p>{escape(note)}.</p>" for note in self._read_report.notes)
        return render_titled_html(self._format_headline(), table + notes)

    def _format_headline(self) -> str:
        suffix = "" if len(self.table) else ", with nothing wrong"
        return f"{self.kept:,} of {format_count(self.rows, 'row')} kept{suffix}"


def _describe_excluded_rows(report: ReadReport) -> Iterator[Finding]:
    problems = report.left_out.group_by("problem").agg(pl.len(), pl.col("file", "number").first())
    ranks = {problem: rank for rank, problem in enumerate(PROBLEMS)}
    rows = sorted(problems.iter_rows(), key=lambda row: (ranks.get(row[0], -1), row[0]))
    for problem, count, file, number in rows:
        is_concern = problem not in (REPEATED_ROW, *report.routine_problems)
        yield Finding(problem, count, "left out", report.origins[file].at(number), is_concern)
    if count := report.non_event_count:
        yield Finding("not an event", count, "left out", "a repeated header, or a note")
    if count := report.excluded_row_count:
        example = "see exclude_students"
        yield Finding("excluded account", count, "left out", example, is_concern=False)


def _describe_pages(events: FrameSpool, page_counts: dict[str, int]) -> Iterator[Finding]:
    page = pl.max_horizontal("page", "showing")
    is_past_end = page > lookup_page_count(page_counts, events[0])
    has_unknown_time = pl.col("showing").is_null() & (pl.col("gap") > 0)
    has_no_page = pl.col("page").is_null() & ~is_platform_row(events[0])
    totals = _sum_partitions(
        events,
        past_end_count=is_past_end.sum(),
        unknown_count=(has_no_page | has_unknown_time).sum(),
        unknown_time=(pl.col("gap") * has_unknown_time).sum(),
    )
    if count := totals["past_end_count"]:
        matches = (rows.filter(is_past_end).select("material", page).head(1) for rows in events)
        material, page_number = next(rows for rows in matches if len(rows)).row(0)
        example = f"page {page_number} of {material!r}, which has {page_counts[material]}"
        yield Finding("page past the end", count, "kept, but not counted in completion", example)
    if totals["unknown_count"]:
        example = f"{totals['unknown_time'] / SECOND:,.0f} s are in READ_TIME but on no page"
        yield Finding("unknown page", totals["unknown_count"], "kept", example)


def _describe_times(events: FrameSpool, schedule: Schedule | None) -> Iterator[Finding]:
    count, time = events.row_count, pl.col("time").dt.epoch()
    is_platform, has_seconds = is_platform_row(events[0]), time % MINUTE != 0
    table_count = sum(len(drop_platform_rows(partition)) for partition in events)
    is_significant = table_count >= _MIN_ROWS_WITHOUT_SECONDS
    if is_significant and not _has_matching_event(events, has_seconds & ~is_platform):
        yield _describe_missing_seconds(table_count, "the file")
    is_paged = is_platform & pl.col("page").is_not_null()
    paged_count = _sum_partitions(events, count=is_paged.sum())["count"]
    if paged_count and not _has_matching_event(events, has_seconds & is_platform):
        treatment, example = "kept, so time per page is in whole minutes", "the export has none"
        yield Finding("times without seconds", paged_count, treatment, example, is_concern=False)
    if schedule is not None and count:
        starts, ends = schedule.intervals
        if not _has_matching_event(events, time.is_between(int(starts[0]), int(ends[-1]))):
            example = "check that the lecture times are of this course and year"
            yield Finding("no event during the lectures", count, "kept, all out of class", example)


def _describe_operations(events: FrameSpool) -> Iterator[Finding]:
    counts: Counter[str] = Counter()
    for partition in map(drop_platform_rows, events):
        counts.update(dict(partition["operation"].value_counts().iter_rows()))
    if unknown := sorted(name for name in counts if not is_known_operation(name)):
        count = sum(counts[name] for name in unknown)
        treatment, example = "kept, in a column of its own", format_names(unknown)
        yield Finding("unknown operation", count, treatment, example, is_concern=False)


def _sum_partitions(events: FrameSpool, **sums: pl.Expr) -> dict[str, int]:
    return pl.concat(partition.select(**sums) for partition in events).sum().row(0, named=True)


def _has_matching_event(events: FrameSpool, condition: pl.Expr) -> bool:
    return any(partition.select(condition.any()).item() for partition in events)
