"""Page visits and complete jumps, and the dwell-time thresholds that define reading.

A visit is an uninterrupted period on one page. A complete jump is a run of page moves that ends
on a page that the student reads.
"""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from numbers import Real
from typing import Self

import polars as pl

from lector_widgets.errors import InputError, InputWarning, SettingError
from lector_widgets.formatting import format_names
from lector_widgets.reading.page_spans import SECOND, add_view_origins, is_operation
from lector_widgets.reading.schemas import JUMPS
from lector_widgets.reading.video import MIN_PLAYED_FRACTION, prepare_visit_events

DEFAULT_MIN_SECONDS = 10
_MIN_SECONDS_FLOOR = 2  # without a floor, a page with no text would end every jump across it

_IS_SAME_STUDENT = pl.col("student") == pl.col("student").shift()
_IS_SAME_SESSION = (
    _IS_SAME_STUDENT
    & (pl.col("material") == pl.col("material").shift())
    & ~(pl.col("timed_out") | is_operation("CLOSE")).shift()
).fill_null(False)

_JUMP_KINDS = {operation: operation.removesuffix("_JUMP").lower() for operation in JUMPS}
_KIND_ENUM = pl.Enum(["turns", *_JUMP_KINDS.values()])


@dataclass(frozen=True, eq=False)
class DwellThresholds:
    """The range of dwell times that count as reading: the paper's t_min and t_max."""

    min_seconds: float
    max_seconds: float
    page_minimums: pl.DataFrame | None = None  # material, showing, min_seconds: pages with a slide

    @classmethod
    def from_arguments(
        cls, min_seconds: object, max_seconds: object, materials: pl.DataFrame
    ) -> Self:
        """Validate `min_seconds` (a number, slides or topics) and `max_seconds`."""
        if not isinstance(max_seconds, Real) or not float(max_seconds) > 0:
            raise InputError(f"max_seconds must be a number above 0, not {max_seconds!r}.")
        if not isinstance(min_seconds, Real):
            page_minimums = _estimate_page_minimums(min_seconds, materials)
            return cls(DEFAULT_MIN_SECONDS, float(max_seconds), page_minimums)
        if not 0 <= float(min_seconds) <= float(max_seconds):
            bounds = f"0 to max_seconds ({float(max_seconds):g})"
            raise InputError(f"min_seconds must be from {bounds}, not {min_seconds!r}.")
        return cls(float(min_seconds), float(max_seconds))

    def add_min_seconds(self, moves: pl.LazyFrame) -> pl.LazyFrame:
        """Add the `min_seconds` column: the minimum dwell time on each row's `showing` page."""
        if self.page_minimums is None:
            return moves.with_columns(min_seconds=self.min_seconds)
        with_minimums = moves.join(
            self.page_minimums.lazy(), on=["material", "showing"], how="left", maintain_order="left"
        )
        return with_minimums.with_columns(pl.col("min_seconds").fill_null(self.min_seconds))


def _estimate_page_minimums(source: object, materials: pl.DataFrame) -> pl.DataFrame:
    # Imported lazily, so that reading a log does not load the slide readers.
    from lector_widgets.slides import Slides
    from lector_widgets.slides.length import reading_seconds

    slides = getattr(source, "slides", source)
    if not isinstance(slides, Slides):
        raise InputError(f"min_seconds must be a number, slides or topics, not {source!r}.")
    opened_ids = materials.drop_nulls("highest_page")["material"].to_list()
    if missing_ids := [material for material in opened_ids if material not in slides.decks]:
        decks = format_names(slides.decks)
        cause = f"There are no slides for {format_names(missing_ids)}, only for {decks}."
        if len(missing_ids) == len(opened_ids):
            raise SettingError(
                f"{cause} Set materials to the deck of each id. In Python, call logs.rename, "
                "or give min_seconds a number.",
                "materials",
            )
        message = f"{cause} Their min_seconds is {DEFAULT_MIN_SECONDS}."
        warnings.warn(message, InputWarning, stacklevel=4)
    table = reading_seconds(slides)
    table = table[table["material"].isin(opened_ids)]
    is_timed = table["material"].isin(
        [name for name in slides.decks if slides.decks[name].is_timed]
    )
    seconds = table["seconds"].mask(is_timed, MIN_PLAYED_FRACTION * table["seconds"])
    seconds = seconds.clip(_MIN_SECONDS_FLOOR)
    return pl.DataFrame(
        {
            "material": pl.Series(table["material"].tolist(), dtype=materials["material"].dtype),
            "showing": pl.Series(table["page"].tolist(), dtype=pl.Int32),
            "min_seconds": pl.Series(seconds.tolist(), dtype=pl.Float64),
        }
    )


def iter_page_visits(
    partitions: Iterable[pl.DataFrame], thresholds: DwellThresholds
) -> Iterator[pl.DataFrame]:
    """Yield the visits in each partition of a log that is sorted by student and time."""
    session_count = 0
    for events in map(prepare_visit_events, partitions):
        yield _find_visits(events, thresholds, session_count)
        session_count += events.select((~_IS_SAME_SESSION).sum()).item()


def _find_visits(
    events: pl.DataFrame, thresholds: DwellThresholds, session_offset: int
) -> pl.DataFrame:
    showing = pl.col("showing")
    is_first, is_last, elapsed = pl.col("is_first"), pl.col("is_last"), pl.col("elapsed")
    is_same_page = _IS_SAME_SESSION & showing.eq_missing(showing.shift())
    # After a timeout and at the end of a student's log, the end of the visit is unknown.
    has_end = ~pl.col("timed_out") & _IS_SAME_STUDENT.shift(-1, fill_value=False)
    played = pl.col("played").fill_null(0).cum_sum()
    visits = (
        events.lazy()
        .select(
            *("student", "material", "showing", "time", "gap", "played"),
            is_first=~is_same_page,
            is_last=~is_same_page.shift(-1, fill_value=False),
            sitting=(~_IS_SAME_SESSION).cum_sum() + session_offset,
            elapsed=pl.col("gap").cum_sum(),
            has_end=pl.coalesce("has_end", has_end),
        )
        .select(
            pl.col("student", "material", "showing", "time", "sitting").filter(is_first),
            seconds=(
                pl.when("has_end").then(elapsed).filter(is_last)
                - (elapsed - pl.col("gap")).filter(is_first)
            )
            / SECOND,
            played=(played.filter(is_last) - (played - pl.col("played")).filter(is_first)) / SECOND,
        )
        .drop_nulls("showing")
    )
    is_long_enough = pl.coalesce("played", "seconds") >= pl.col("min_seconds")
    is_read = is_long_enough & (pl.col("seconds") <= thresholds.max_seconds)
    return (
        thresholds.add_min_seconds(visits)
        .select(
            *("student", "material", showing.alias("page"), "time", "seconds"),
            read=is_read.fill_null(False),
            sitting="sitting",
        )
        .collect()
    )


def find_complete_jumps(events: pl.DataFrame, thresholds: DwellThresholds) -> pl.DataFrame:
    """Run the Ready / Record / Check / Dump automaton on `events`, sorted by student and time."""
    moves = _find_moves(add_view_origins(prepare_visit_events(events)).lazy())
    return _join_moves(moves, thresholds).collect()


def _find_moves(events: pl.LazyFrame) -> pl.LazyFrame:
    """Return the page moves, each with its dwell time and whether another move directly follows."""
    page, showing, time = pl.col("page"), pl.col("showing"), pl.col("time")
    student, material, is_same_view = pl.col("student"), pl.col("material"), pl.col("is_same_view")
    is_same_student = (student == student.shift()).fill_null(False)
    is_continuous = (
        is_same_student
        & (material == material.shift())
        & ~is_operation("OPEN", "CLOSE")
        & ~(pl.col("timed_out") & pl.col("played").is_not_null()).shift()
        & (page.fill_null(showing.shift()) == showing.shift())
    ).fill_null(False)
    is_move = is_operation("NEXT", "PREV", *JUMPS) & (page != showing).fill_null(True)
    is_move |= is_operation("VIEW") & (page != showing).fill_null(False)
    is_known_move = pl.col("is_move") & page.is_not_null() & showing.is_not_null()
    # At the end of a student's log, their last event ends the dwell time.
    end_time = pl.when("is_same_student").then(time).otherwise("previous_time").shift(-1)
    dwell_time = end_time.fill_null(pl.col("last_time")) - time
    # On a video's page, only playback is dwell time.
    played, played_before = pl.col("played"), pl.col("played_before")
    played_time = played_before.shift(-1).fill_null(pl.col("played_total")) - played_before
    return (
        events.select(
            *("student", "material", "operation", "page", "showing", "time"),
            is_same_student=is_same_student,
            is_continuous=is_continuous,
            is_move=is_move,
            is_same_view=is_continuous & ~is_move,
            previous_time=time.shift(),
            last_time=time.last(),
            played_before=played.fill_null(0).cum_sum() - played.fill_null(0),
            played_total=played.sum(),
            is_video=played.is_not_null(),
        )
        .filter(~is_same_view)
        .with_columns(
            seconds=pl.when("is_video")
            .then(played_time)
            .otherwise(dwell_time.dt.total_microseconds())
            / SECOND,
            has_next_move=(is_known_move & pl.col("is_continuous")).shift(-1, fill_value=False),
        )
        .filter(is_known_move)
    )


def _join_moves(moves: pl.LazyFrame, thresholds: DwellThresholds) -> pl.LazyFrame:
    """Join moves across dwell times below the minimum, and keep the runs that end in reading."""
    seconds, row, first_row = pl.col("seconds"), pl.col("row"), pl.col("first_row")
    is_short, is_within_max = seconds < pl.col("min_seconds"), seconds <= thresholds.max_seconds
    is_continued = (is_short & is_within_max & pl.col("has_next_move")).shift(fill_value=False)
    last_jump_row = pl.when(is_operation(*JUMPS)).then(row).forward_fill()
    operation = pl.col("operation").gather(last_jump_row)
    return (
        thresholds.add_min_seconds(moves)
        .with_row_index("row")
        .with_columns(first_row=pl.when(~is_continued).then(row).forward_fill())
        .with_columns(jump=pl.when(last_jump_row >= first_row).then(operation).cast(pl.String))
        .select(
            "student",
            "material",
            start=pl.col("page").gather(first_row),
            end="showing",
            kind=pl.col("jump").replace_strict(
                _JUMP_KINDS, default="turns", return_dtype=_KIND_ENUM
            ),
            steps=row - first_row + 1,
            time=pl.col("time").gather(first_row),
            seconds=pl.when(~is_short & is_within_max).then(seconds),
        )
        .filter(seconds > 0, pl.col("start") != pl.col("end"))
    )
