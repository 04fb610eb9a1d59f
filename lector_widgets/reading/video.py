"""Conversion of a video player's events into time on the pages of its transcript.

Playback counts only between two logged positions, and only if the second is reachable from the
first in the time between them. A PLAY with no later position therefore has no time.
"""

from collections.abc import Iterable, Mapping, Sequence
from itertools import pairwise
from numbers import Real

import polars as pl

from lector_widgets.errors import InputError
from lector_widgets.reading.page_spans import SECOND, is_operation

ADDED_OPERATIONS = ("NEXT", "PAGE_JUMP")
"""The operations that `add_video_spans` writes, which the `operation` enum must have."""

MIN_PLAYED_FRACTION = 0.75
"""The fraction of a timed page that must be played for it to be read, as in the PEEK dataset."""

_MAX_SPEED = 4  # the highest playback rate that players offer
_SLOW_SPEEDS, _SPEED_TOLERANCE = (0.5, 0.75), 0.02
_TOLERANCE = 1  # seconds; some logs round times or positions to whole seconds
_MAX_POSITION = 2**24  # seconds; also the stride between materials in the `_PageTable` keys

_IS_VIDEO = pl.col("played").is_not_null()
_IS_DISPLAYED = _IS_VIDEO | pl.col("page").is_not_null() | pl.col("showing").is_not_null()
_VIDEO_STUDENT = pl.when(_IS_DISPLAYED).then(
    pl.when(_IS_VIDEO).then(pl.col("student").to_physical().cast(pl.Int64)).otherwise(-1)
)
# Whether an event has no page, and the student's last event with a page was a video's.
_IS_BACKGROUND = ~_IS_DISPLAYED & _VIDEO_STUDENT.forward_fill().eq_missing(
    pl.col("student").to_physical()
)


def validate_page_starts(page_starts: Mapping[str, Iterable[float]]) -> dict[str, list[float]]:
    """Return `page_starts` as lists, or raise `InputError` unless each is strictly increasing."""
    validated = {}
    for material, values in page_starts.items():
        starts = list(values) if isinstance(values, Iterable) else []
        is_in_range = all(isinstance(s, Real) and 0 <= float(s) < _MAX_POSITION for s in starts)
        if not starts or not is_in_range or any(a >= b for a, b in pairwise(starts)):
            raise InputError(
                f"The page starts of {material!r} must be increasing seconds from 0, such as "
                f"[0, 58.5, 121]; got {values!r:.80}."
            )
        validated[str(material)] = [float(start) for start in starts]
    return validated


def add_video_spans(
    events: pl.DataFrame, page_starts: Mapping[str, Sequence[float]], timeout: float
) -> pl.DataFrame:
    """Give pages and gaps to the video events in a partition with the columns of `add_page_spans`.

    Playback into the next page inserts a NEXT, and a SEEK to another page becomes a PAGE_JUMP.
    Video rows gain `played`, the microseconds of video that their `gap` covers, and `has_end`,
    which is False where the log does not show how far playback went. Both are null in other rows.
    """
    pages = _PageTable(page_starts, events.schema["material"])
    # Caliper logs only the destination of a seek.
    lacks_origin = is_operation("SEEK") & pl.col("position").is_null()
    has_position = _is_valid_position("position") | (
        lacks_origin & _is_valid_position("end_position")
    )
    is_video = pl.col("material").is_in(pages.materials) & has_position
    events = events.with_row_index("row").with_columns(
        played=pl.when(is_video).then(pl.lit(0, pl.Int64)), has_end=pl.lit(None, pl.Boolean)
    )
    video = _add_interruptions(events).filter(_IS_VIDEO).sort("student", "material", "row")
    spans = _split_by_page(_measure_playback(_correct_positions(video), timeout), pages)
    other_events = events.lazy().filter(~_IS_VIDEO)
    return (
        pl.concat([other_events, spans.select(events.columns).cast(events.schema)])
        .sort("student", "time", "row", maintain_order=True)
        .with_columns(timed_out=pl.col("timed_out") & ~_IS_BACKGROUND)
        .drop("row")
        .collect()
    )


def prepare_visit_events(events: pl.DataFrame) -> pl.DataFrame:
    """Return `events` with `played` and `has_end`, and without pageless events during a video."""
    if "played" in events:
        return events.filter(~_IS_BACKGROUND)
    return events.with_columns(played=pl.lit(None, pl.Int64), has_end=pl.lit(None, pl.Boolean))


class _PageTable:
    """Lookups between positions and pages, for all materials in one sorted array."""

    def __init__(self, page_starts: Mapping[str, Sequence[float]], enum: pl.DataType) -> None:
        assert isinstance(enum, pl.Enum)
        codes = {name: code for code, name in enumerate(enum.categories) if name in page_starts}
        self.materials = list(codes)
        # The first page also takes any time before its start. Index 0 is a sentinel.
        keys = [
            code * _MAX_POSITION + start
            for name, code in codes.items()
            for start in (0, *page_starts[name][1:])
        ]
        self._keys = pl.lit(pl.Series([-1.0, *keys], dtype=pl.Float64))
        self._origin = pl.col("material").to_physical().cast(pl.Float64) * _MAX_POSITION

    def find_page(self, position: pl.Expr) -> pl.Expr:
        return self._find_index(self._origin + position) - self._find_index(self._origin) + 1

    def get_start(self, page: pl.Expr) -> pl.Expr:
        return self._keys.gather(self._find_index(self._origin) + page - 1) - self._origin

    def _find_index(self, key: pl.Expr) -> pl.Expr:
        return self._keys.search_sorted(key, side="right").cast(pl.Int32) - 1


def _is_valid_position(column: str) -> pl.Expr:
    return pl.col(column).is_between(0, _MAX_POSITION, closed="left").fill_null(False)


def _add_interruptions(events: pl.DataFrame) -> pl.LazyFrame:
    """Keep the events with a page, and add the seconds to the student's next one, `interval`.

    A student attends to one page at a time, so that event ends any playback.
    """
    has_next = pl.col("student") == pl.col("student").shift(-1)
    displayed = events.lazy().filter(_IS_DISPLAYED).with_columns(clock=pl.col("time").dt.epoch())
    return displayed.with_columns(
        interval=pl.when(has_next).then(-pl.col("clock").diff(-1) / SECOND)
    )


def _correct_positions(video: pl.LazyFrame) -> pl.LazyFrame:
    """Add `resume`, the position after each event, and correct the events adjacent to a SEEK.

    Players log a seek as a PAUSE, a SEEK and a PLAY, in any order and with the position on either
    side of it, and may log the SEEK twice.
    """
    position, resume, clock = pl.col("position"), pl.col("resume"), pl.col("clock")
    is_seek = is_operation("SEEK") & _is_valid_position("end_position")

    def get_seek_value(value: pl.Expr, step: int) -> pl.Expr:
        """Return `value` at the adjacent SEEK, earlier for a `step` of 1 and later for -1."""

        def fill(column: pl.Expr) -> pl.Expr:
            shifted = pl.when(is_seek).then(column).shift(step)
            return shifted.forward_fill() if step > 0 else shifted.backward_fill()

        is_adjacent = (fill(clock) - clock).abs() <= _TOLERANCE * SECOND
        return pl.when(is_adjacent & (fill(pl.col("group")) == pl.col("group"))).then(fill(value))

    def is_near(first: pl.Expr, second: pl.Expr) -> pl.Expr:
        return (first - second).abs() <= _TOLERANCE

    is_repeat = is_near(position, get_seek_value(position, 1)) & (
        ~is_seek | is_near(resume, get_seek_value(resume, 1))
    )
    corrected = (
        pl.when(is_repeat)
        .then(get_seek_value(resume, 1))
        .when(~is_seek & is_near(position, get_seek_value(resume, -1)))
        .then(get_seek_value(position, -1))
        .otherwise(position)
    )
    return (
        video.with_columns(
            group=pl.struct("student", "material").rle_id(),
            resume=pl.when(is_seek).then("end_position").otherwise(position),
        )
        .with_columns(position=pl.coalesce(corrected, resume), logged_position=position)
        .with_columns(resume=pl.when(is_seek).then(resume).otherwise(position))
    )


def _measure_playback(video: pl.LazyFrame, timeout: float) -> pl.LazyFrame:
    """Add the seconds of video, `advance`, and of clock time, `duration`, after each event."""
    clock, group = pl.col("clock"), pl.col("group")
    advance, elapsed, duration = pl.col("advance"), pl.col("elapsed"), pl.col("duration")
    is_play, is_before_play = is_operation("PLAY"), is_operation("PLAY").shift(-1)
    state = pl.when(is_operation("PLAY", "PAUSE", "CLOSE")).then(is_play).forward_fill()
    since_play = clock - pl.when(is_play).then(clock).forward_fill()
    # A PAUSE and a PLAY within one second may be in either order.
    is_reordered = is_operation("PAUSE") & (since_play <= _TOLERANCE * SECOND) & ~is_before_play
    is_playing = (state.over(group) | is_reordered.over(group)).fill_null(False)
    is_slow = pl.any_horizontal(
        (advance - speed * elapsed).abs() <= _SPEED_TOLERANCE * elapsed for speed in _SLOW_SPEEDS
    )
    is_reachable = advance.is_between(0, _MAX_SPEED * elapsed + _TOLERANCE, closed="right")
    is_immediate = (advance.abs() <= _TOLERANCE) & (elapsed <= _TOLERANCE)
    is_played = pl.col("is_playing") & is_reachable & (is_slow | (elapsed - advance <= timeout))
    is_known = pl.col("is_known")
    has_next = group == group.shift(-1)
    fraction = pl.when(duration > pl.col("interval")).then(pl.col("interval") / duration)
    return (
        video.with_columns(
            advance=pl.when(has_next, pl.col("logged_position").shift(-1).is_not_null()).then(
                pl.col("position").shift(-1) - pl.col("resume")
            ),
            elapsed=pl.when(has_next).then(-clock.diff(-1) / SECOND),
            is_playing=is_playing,
        )
        .with_columns(
            is_known=(~pl.col("is_playing") | is_played | is_immediate).fill_null(False),
            advance=pl.when(is_played).then(advance).otherwise(0),
            # Time that no playback rate explains was a stall or an unlogged pause.
            duration=pl.when(is_played & is_slow & ~is_before_play)
            .then(elapsed)
            .when(is_played)
            .then(pl.min_horizontal(elapsed, advance))
            .otherwise(0),
        )
        .with_columns(pl.col("advance", "duration") * fraction.fill_null(1))
        .with_columns(
            has_end=is_known & (is_known.shift(fill_value=True).over(group) | (advance > 0)),
            timed_out=(pl.col("interval") - duration > timeout).fill_null(False)
            & ~is_operation("CLOSE"),
        )
    )


def _split_by_page(video: pl.LazyFrame, pages: _PageTable) -> pl.LazyFrame:
    """Split each event's playback at the page starts, into the event itself and NEXT rows."""
    resume, advance, showing = pl.col("resume"), pl.col("advance"), pl.col("showing")
    is_first, is_last = showing == pl.col("first_page"), showing == pl.col("last_page")
    start, offset = pl.col("start"), pl.col("offset")  # relative to the event
    duration = (pl.col("duration") * SECOND).round().cast(pl.Int64)
    is_jump = pl.col("page") != showing
    return (
        video.with_columns(
            page=pages.find_page(pl.col("position")),
            first_page=pages.find_page(resume),
            last_page=pages.find_page(resume + advance),
        )
        .with_columns(showing=pl.int_ranges("first_page", pl.col("last_page") + 1))
        .explode("showing")
        .with_columns(start=pl.when(is_first).then(0).otherwise(pages.get_start(showing) - resume))
        .with_columns(
            offset=pl.when(is_first)
            .then(0)
            .otherwise(duration * start / advance)
            .round()
            .cast(pl.Int64)
            .clip(0, duration)
        )
        .with_columns(
            operation=pl.when(~is_first)
            .then(pl.lit("NEXT"))
            .when(is_jump)
            .then(pl.lit("PAGE_JUMP"))
            .otherwise(pl.col("operation").cast(pl.String)),
            page=pl.when(is_first).then("page").otherwise(showing - 1),
            showing=pl.when(~is_operation("CLOSE")).then(showing),
            time=pl.col("time") + pl.duration(microseconds=offset),
            position=pl.when(is_first).then("logged_position").otherwise(resume + start),
            end_position=pl.when(is_first).then("end_position"),
            gap=pl.when(is_last).then(duration).otherwise(offset.shift(-1)) - offset,
            played=(
                (pl.when(is_last).then(advance).otherwise(start.shift(-1)) - start) * SECOND
            ).round(),
            timed_out=pl.col("timed_out") & is_last,
        )
    )
