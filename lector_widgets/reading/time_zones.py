"""Conversion of log, lecture and user times to one time base, and inference of its zone."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta, timezone
from typing import NamedTuple
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError, available_timezones

import pandas as pd
import polars as pl

from lector_widgets.errors import SettingError
from lector_widgets.reading.datetime_parsing import DateOrder, parse_datetime

TimeLike = str | date
# An unset clock gives 1970, and an overflowing one 2149.
HAS_VALID_YEAR = pl.col("time").dt.year().is_between(2000, 2099)

_MIN_COVERAGE = 0.9  # of the rows; some students travel
# Many zones share each daylight-saving rule. The inferred one is named after its best-known city.
_PREFERRED_ZONES = (
    *("Europe/Berlin", "Europe/London", "Europe/Athens", "America/New_York", "America/Chicago"),
    *("America/Denver", "America/Los_Angeles", "America/Halifax", "America/Anchorage"),
    *("Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland", "America/Santiago"),
)


@dataclass(frozen=True)
class Clock:
    """The time base of all results: a given or inferred `zone`, or else the log's local times."""

    zone: str | None = None
    offset: int | None = None  # the log's UTC offset in minutes, used if `zone` is None

    def convert_times(self, times: pl.DataFrame, source_zone: str | None = None) -> pl.Series:
        """Convert `time` and `offset`. A time with no offset is in `source_zone` or `zone`."""
        time, offset = pl.col("time"), pl.col("offset").cast(pl.Int64)
        if not self.zone:
            shift = pl.duration(minutes=(pl.lit(self.offset, pl.Int64) - offset).fill_null(0))
            return times.select(time + shift).to_series()
        utc_time = (time - pl.duration(minutes=offset)).dt.replace_time_zone("UTC")
        local_time = time.dt.replace_time_zone(
            source_zone or self.zone, ambiguous="earliest", non_existent="null"
        )
        candidates = (value.dt.convert_time_zone(self.zone) for value in (utc_time, local_time))
        return times.select(pl.coalesce(candidates)).to_series()

    def to_microseconds(self, time: TimeLike, date_order: DateOrder | None = None) -> int:
        """Convert a user-supplied time to epoch microseconds, on the time base of the events."""
        parsed = parse_datetime(str(time), date_order)
        if self.zone:
            parsed = parsed.replace(tzinfo=parsed.tzinfo or ZoneInfo(self.zone))
        elif parsed.tzinfo and self.offset is None:
            raise SettingError(
                f"{time} has a time zone and the log has none. Leave the zone out, or set "
                'timezone to the zone of the class, such as "Asia/Tokyo".',
                "timezone",
            )
        elif parsed.tzinfo:
            log_zone = timezone(timedelta(minutes=self.offset or 0))
            parsed = parsed.astimezone(log_zone).replace(tzinfo=UTC)
        return pd.Timestamp(parsed).value // 1000


def validate_time_zones(zone: str | None, log_zone: str | None) -> None:
    """Raise `SettingError` for an unknown time zone, or for `log_zone` without `zone`."""
    if log_zone and not zone:
        fix = 'Set it to the zone of the class, such as "Asia/Tokyo".'
        raise SettingError(f"log_timezone needs timezone. {fix}", "timezone")
    for setting, name in ("timezone", zone), ("log_timezone", log_zone):
        try:
            ZoneInfo(name or "UTC")
        except (ZoneInfoNotFoundError, ValueError, TypeError, OSError) as error:
            message = f'{name!r} is not a time zone. Set {setting} to a name such as "Asia/Tokyo".'
            raise SettingError(message, setting) from error


class OffsetSample(NamedTuple):
    """The rows within one hour that have the same UTC offset."""

    offset: int  # minutes east of UTC
    timestamp: int  # of the earliest, in seconds since 1970
    row_count: int


def sample_offsets(blocks: Iterable[pl.DataFrame]) -> list[OffsetSample]:
    """Summarize the `time` and `offset` columns of `blocks`."""
    timestamp = pl.col("time").dt.epoch("s") - 60 * pl.col("offset").cast(pl.Int64)
    hours = pl.DataFrame(schema=dict.fromkeys(OffsetSample._fields, pl.Int64))
    for block in blocks:
        if block["offset"].count():
            valid = block.select("time", "offset").filter(HAS_VALID_YEAR)
            rows = valid.select("offset", timestamp=timestamp, row_count=1).drop_nulls()
            hours = (
                pl.concat([hours, rows.cast(pl.Int64)])
                .group_by("offset", hour=pl.col("timestamp") // 3600)
                .agg(pl.col("timestamp").min(), pl.col("row_count").sum())
                .drop("hour")
            )
    return [*map(OffsetSample._make, hours.iter_rows())]


def infer_clock(samples: Sequence[OffsetSample], has_lectures: bool) -> Clock:
    """Return a clock in a zone that explains the offsets, or else at the most frequent offset."""
    counts: Counter[int] = Counter()
    for sample in samples:
        counts[sample.offset] += sample.row_count
    offsets = sorted(sorted(counts), key=counts.__getitem__, reverse=True)
    if not offsets:
        return Clock()
    # Daylight saving moves a clock by an hour at most.
    if any(abs(offset - offsets[0]) <= 60 for offset in offsets[1:]):
        other_row_count = counts.total() - counts[offsets[0]]
        max_mismatches = int((1 - _MIN_COVERAGE) * counts.total())
        if zone := _find_zone(samples, min(max_mismatches, other_row_count - 1)):
            return Clock(zone)
        if has_lectures and other_row_count > max_mismatches:
            raise SettingError(
                "The log's times state several UTC offsets that no one time zone explains, so "
                "the offset of the lecture times is unknown. Set timezone to the zone of the "
                'class, such as "Europe/Berlin".',
                "timezone",
            )
    return Clock(offset=offsets[0])


def _find_zone(samples: Sequence[OffsetSample], max_mismatches: int) -> str | None:
    """Return the zone that contradicts the fewest rows, if they are at most `max_mismatches`."""
    best_zone = None
    for name in _iter_zone_names():
        zone, mismatch_count = ZoneInfo(name), 0
        for offset, timestamp, row_count in samples:
            if datetime.fromtimestamp(timestamp, zone).utcoffset() != timedelta(minutes=offset):
                mismatch_count += row_count
                if mismatch_count > max_mismatches:
                    break
        else:
            best_zone, max_mismatches = name, mismatch_count - 1
            if not mismatch_count:
                break
    return best_zone


def _iter_zone_names() -> Iterator[str]:
    yield from _PREFERRED_ZONES
    yield from sorted(name for name in available_timezones() if "/" in name)
