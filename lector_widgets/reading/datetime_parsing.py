"""Parsing of dates and times in the formats of different locales and programs."""

from contextlib import suppress
from datetime import datetime, timedelta, timezone
from typing import Literal

import polars as pl

from lector_widgets.errors import InputError, SettingError
from lector_widgets.reading.cell_parsing import nullify_missing
from lector_widgets.reading.date_names import MONTHS, AmbiguousMonthError, translate_date_names
from lector_widgets.tables import Origin, Table
from lector_widgets.tables.column_selection import map_distinct_values

DateOrder = Literal["ymd", "dmy", "mdy"]
DATE_ORDERS: tuple[DateOrder, ...] = ("ymd", "dmy", "mdy")

_MONTH = (
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
    r"(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b"
)
_WEEKDAY = r"\b(?:mon|tue|wed|thu|fri|sat|sun)(?:s|r|rs|(?:s|nes|rs|ur)?day)?\b\.?,?"
_CJK_WEEKDAY = (
    r"(?:[月火水木金土日]曜日?|[월화수목금토일]요일|(?:星期|[周週]|[礼禮]拜)[一二三四五六日天])"
)
_DAY = r"(\d{1,2})(?:st|nd|rd|th)?"
_SEPARATOR = r"[ .,/-]+"
_CJK_AM, _CJK_PM = "午前|上午|早上|凌晨|오전", "午後|下午|中午|晚上|오후"
# Each rule rewrites one format toward `a-b-c h:m:s`.
_REWRITES = (
    (r"^\s*(?:令和?|r\.?)\s*(\d)", "r${1}"),
    (r"^\s*(?:平成?|h\.?)\s*(\d)", "h${1}"),
    (r"^\s*(?:中華)?民[國国]\s*(\d)", "m${1}"),
    (r"^\s*(?:令和?|r)\s*元", "r1"),
    (r"^\s*(?:西暦|西元|公元)?(\d\d)\s*([年년])", "20${1}${2}"),
    (r"(?:西暦|西元|公元)?(\d+)\s*[年년]\s*(\d+)\s*[月월]\s*(\d+)\s*[日号號일]", "${1}-${2}-${3} "),
    (
        rf"\((?:{_CJK_WEEKDAY}|[月火水木金土日월화수목금토일一二三四五六])\)|{_CJK_WEEKDAY}|{_WEEKDAY}",
        " ",
    ),
    (r"(\d+)[時时点點시]\s*(\d+)[分분]\s*(?:([\d.]+)[秒초])?", "${1}:${2}:${3}"),
    (r"(\d+)[時时点點시]半", "${1}:30"),
    (r"(\d+)[時时点點시]\s*$", "${1}:00"),
    (rf"(?:{_CJK_AM})\s*([\d:.]+)", " ${1} am"),
    (rf"(?:{_CJK_PM})\s*([\d:.]+)", " ${1} pm"),
    (r"^(?:thứ \w+|chủ nhật)?[ ,]*(\d+) (?:tháng|thg) (\d+),? (?:năm )?(\d{4})", "${3}-${2}-${1}"),
    (rf"^[ ,]*{_DAY}{_SEPARATOR}{_MONTH}{_SEPARATOR}(\d{{4}})", "${3}-${2}-${1}"),
    (rf"^[ ,]*{_DAY}{_SEPARATOR}{_MONTH}{_SEPARATOR}(\d\d)([ ,]|$)", "20${3}-${2}-${1}${4}"),
    (rf"^[ ,]*{_MONTH}{_SEPARATOR}{_DAY}{_SEPARATOR}(\d{{4}})", "${3}-${1}-${2}"),
    (rf"^[ ,]*{_MONTH} +{_DAY} ([\d:]+) (\d{{4}})$", "${4}-${1}-${2} ${3}"),
    (rf"^[ ,]*(\d{{4}}){_SEPARATOR}{_MONTH}{_SEPARATOR}(\d\d?)", "${1}-${2}-${3}"),
    (r"^(20\d\d)(\d\d)(\d\d)[t _]?(\d\d):?(\d\d):?(\d\d)", "${1}-${2}-${3} ${4}:${5}:${6}"),
    (r" (\d\d?) ?([ap]m)$", " ${1}:00 ${2}"),
    (r"jst$", "+09:00"),
    (r"(?:z|utc|gmt)$", "+00:00"),
)
_COMPONENTS = (
    r"^\s*(?<era>[rhm])?(?<a>\d{1,4})[-/.] ?(?<b>\d\d?)[-/.] ?(?<c>\d{1,4})"
    r"(?:t|[\s.,]*\s(?:at |- )?)"
    r"(?<hour>\d\d?)[:.](?<minute>\d\d?)(?:[:.](?<second>\d\d?(?:[.,]\d+)?)?)?"
    r"\s*(?:(?<meridiem>[ap])m?)?"
    r"\s*(?:(?:utc|gmt)?(?<offset>[+-]\d\d?:?(?:\d\d)?))?$"
)
_TIME_OF_DAY = (
    rf"(?i)^(?:(?:{_CJK_AM}|{_CJK_PM})\s*)?\d\d?"
    r"(?:[:：時时点點시]|\s*[ap]\.? ?m| ?h ?\d|\.\d\d(?:$|\s|\.\d\d$))"
)
# Arabic-Indic, Persian, Devanagari, Bengali and Thai, which NFKC does not convert.
_DIGITS = {
    chr(zero + digit): str(digit)
    for zero in (0x660, 0x6F0, 0x966, 0x9E6, 0xE50)
    for digit in range(10)
}
_OFFSET = r"([+-])([0-9]{1,2}):?([0-9]{2})?$"
_NUMBER = r"^([0-9]+(?:[.,][0-9]+)?)$"
_ISO_SUFFIX = r"^(\.\d+|)(?:Z|[+-]\d\d:?(?:\d\d)?)?$"
_ERA_OFFSETS = {"r": 2018, "h": 1988, "m": 1911}  # Reiwa, Heisei and Minguo
_EXCEL_UNIX_EPOCH = 25_569  # Excel's serial number of 1 January 1970


def parse_time_column(table: Table, column: str, date_order: DateOrder | None) -> pl.DataFrame:
    """Return the local `time` (null if invalid) and its UTC `offset` in minutes, if it has one."""
    text = table.cells[column].cast(pl.String)
    if "date" in table.cells:
        text = _combine_date_and_time(text, table.cells["date"].cast(pl.String))
    iso_times = _parse_iso(text)
    if not iso_times["time"].has_nulls():
        return iso_times
    is_unparsed = pl.col("time").is_null()
    remaining = iso_times.select(text=pl.when(is_unparsed).then(nullify_missing(pl.lit(text))))
    distinct = remaining.drop_nulls().unique(maintain_order=True)
    components = _parse_distinct(distinct["text"], table, remaining["text"])
    ambiguous = components.filter(pl.col("year").is_null() & pl.col("a").is_not_null())
    if not date_order and len(ambiguous):
        date_order = _infer_date_order(ambiguous, table, remaining["text"])
    parsed = components.select(
        "text",
        time=pl.coalesce(_build_datetime(date_order or "ymd"), _parse_numeric_time()),
        offset=pl.when(pl.col("number") >= 1e8).then(0).otherwise("offset").cast(pl.Int16),
    )
    aligned = remaining.join(parsed, on="text", how="left", maintain_order="left")
    return aligned.select(pl.coalesce(name, iso_times[name]) for name in ("time", "offset"))


def parse_datetime(text: str, date_order: DateOrder | None) -> datetime:
    """Parse a value of `until` in any format that a log may have. A date alone is its 00:00."""
    with suppress(ValueError):
        return datetime.fromisoformat(text)
    for candidate in text.strip(), f"{text.strip()} 00:00":
        cells = pl.DataFrame({"time": [candidate]})
        table = Table(Origin("until", "value"), cells, pl.Series([1]), 0, [])
        try:
            time, offset = parse_time_column(table, "time", date_order).row(0)
        except InputError as error:
            message = f"{text!r} may be several dates. Write the year first, as in 2024-04-08."
            raise SettingError(message, "until") from error
        if time is not None and time.year >= 1970:
            zone = None if offset is None else timezone(timedelta(minutes=offset))
            return datetime.combine(time.date(), time.time(), zone)
    raise SettingError(f"{text!r} is not a time. Write one as 2024-04-08 10:30.", "until")


def _combine_date_and_time(text: pl.Series, date: pl.Series) -> pl.Series:
    """Prefix `date` to each value of `text` that is only a time of day."""
    # A workbook stores a date as midnight, and a time of day as a time on its epoch day.
    date, time = date.str.replace(r"[ T]00:00:00[.0]*$", ""), text.str.replace(r"^1899-12-3. ", "")
    serial = date.str.extract(r"^([0-9]{5})(?:[.,]0+)?$").cast(pl.Int32)
    date = (serial - _EXCEL_UNIX_EPOCH).cast(pl.Date).cast(pl.String).fill_null(date)
    return (date + " " + time).zip_with(time.str.contains(_TIME_OF_DAY), text)


def _parse_iso(text: pl.Series) -> pl.DataFrame:
    """Parse ISO 8601 times, many times faster than `_split_components`."""
    head, tail = text.str.head(19), text.str.slice(19).cast(pl.Categorical)
    if head.str.contains("T", literal=True).any():
        head = head.str.replace("T", " ", literal=True)
    start = head.str.to_datetime("%Y-%m-%d %H:%M:%S", time_unit="us", strict=False, cache=False)
    fraction = map_distinct_values(tail, _parse_second_fraction)
    offset = map_distinct_values(tail, lambda text: _parse_utc_offset(text.str.replace("Z", "+00")))
    # Polars would parse the 22 of 22-11-17 as a year.
    is_complete = (text.str.len_bytes() >= 19) & (start >= datetime(100, 1, 1))
    return pl.select(time=pl.when(is_complete).then(start + fraction), offset=offset)


def _parse_second_fraction(suffix: pl.Expr) -> pl.Expr:
    seconds = ("0" + suffix.str.extract(_ISO_SUFFIX, 1)).cast(pl.Float64, strict=False)
    return (seconds * 1e6).round().cast(pl.Duration("us"))


def _parse_utc_offset(text: pl.Expr) -> pl.Expr:
    """Parse the UTC offset at the end of `text`, in minutes east."""
    sign, hours, minutes = (text.str.extract(_OFFSET, group) for group in (1, 2, 3))
    magnitude = hours.cast(pl.Int16, strict=False) * 60 + minutes.cast(pl.Int16).fill_null(0)
    return pl.when(sign == "-").then(-magnitude).otherwise(magnitude)


def _parse_distinct(distinct: pl.Series, table: Table, cells: pl.Series) -> pl.DataFrame:
    """Split each text into components, translating month names that are not in English."""
    normalized = (
        distinct.str.normalize("NFKC")
        .str.to_lowercase()
        .str.replace_many(_DIGITS | dict.fromkeys("\u200e\u200f", ""))
        .str.replace(r"(\d ?[ap])\. ?m\.?", "${1}m")
        .str.replace(r"( \d\d?) ?h ?(\d\d)", "${1}:${2}")
    )
    components = _split_components(distinct, normalized)
    is_unparsed = components["a"].is_null() & components["number"].is_null()
    if not is_unparsed.any():
        return components
    unparsed = distinct.filter(is_unparsed)
    try:
        translated = translate_date_names(normalized.filter(is_unparsed))
    except AmbiguousMonthError as error:
        text = unparsed[error.args[0]]
        raise InputError(
            f"{_locate_text(table, cells, text)}: the month in {text!r} differs between "
            "languages. Write dates as numbers, as in 2024-04-08 10:30."
        ) from error
    return pl.concat([components.filter(~is_unparsed), _split_components(unparsed, translated)])


def _locate_text(table: Table, cells: pl.Series, text: str) -> str:
    return table.origin.at(table.numbers.filter(cells == text)[0])


def _split_components(distinct: pl.Series, normalized: pl.Series) -> pl.DataFrame:
    # Computed eagerly: an expression would be evaluated again for each unnested field.
    rewritten = normalized
    for pattern, replacement in _REWRITES:
        rewritten = rewritten.str.replace(pattern, replacement)
    month_numbers = {f"-{name}-": f"-{number}-" for number, name in enumerate(MONTHS, 1)}
    rewritten = rewritten.str.replace_many(month_numbers)
    components = (
        distinct.to_frame("text")
        .with_columns(
            *rewritten.str.extract_groups(_COMPONENTS).struct.unnest(),
            number=normalized.str.extract(_NUMBER).str.replace(",", ".").cast(pl.Float64),
        )
        .with_columns(
            pl.col("a", "b", "c", "hour", "minute").cast(pl.Int32, strict=False),
            pl.col("second").str.replace(",", ".").cast(pl.Float64, strict=False).fill_null(0),
        )
    )
    hour, a = pl.col("hour"), pl.col("a")
    return components.with_columns(
        year=pl.coalesce(
            a + pl.col("era").replace_strict(_ERA_OFFSETS, default=None, return_dtype=pl.Int32),
            pl.when(a >= 100).then(a),
        ),
        hour=pl.when(pl.col("meridiem").is_null() | (hour > 12))
        .then(hour)
        .otherwise(hour % 12 + 12 * (pl.col("meridiem") == "p")),
        offset=_parse_utc_offset(pl.col("offset")),
    )


def _build_datetime(date_order: str) -> pl.Expr:
    """Build the datetime, using `date_order` for dates that do not start with a full year."""
    fields = dict(zip(date_order, map(pl.col, "abc"), strict=True))
    year = pl.when(fields["y"] < 100).then(fields["y"] + 2000).otherwise(fields["y"])
    day = (
        pl.when(pl.col("year").is_null())
        .then(pl.format("{}-{}-{}", year, fields["m"], fields["d"]))
        .otherwise(pl.format("{}-{}-{}", "year", "b", "c"))
    )
    minute = pl.format("{} {}:{}", day, "hour", "minute")
    start = minute.str.to_datetime("%Y-%m-%d %H:%M", time_unit="us", strict=False)
    second = pl.when(pl.col("second") < 61).then("second")
    return start + pl.duration(microseconds=(second * 1e6).round().cast(pl.Int64))


def _parse_numeric_time() -> pl.Expr:
    """Parse `number` as an Excel serial or as epoch seconds to nanoseconds, by its magnitude."""
    number = pl.col("number")
    days = (number - _EXCEL_UNIX_EPOCH) * 86_400
    microseconds = (
        # Excel writes five decimals, which is accurate to half a second.
        pl.when(number < 1e5)
        .then(days.round() * 1e6)
        .when(number < 1e11)
        .then(number * 1e6)
        .when(number < 1e14)
        .then(number * 1e3)
        .when(number < 1e17)
        .then(number)
        .otherwise(number / 1e3)
    )
    return microseconds.round().cast(pl.Int64, strict=False).cast(pl.Datetime("us"))


def _infer_date_order(ambiguous: pl.DataFrame, table: Table, text: pl.Series) -> DateOrder:
    """Return the date order in which every date is valid. Raise if there is none or several."""
    candidates = ambiguous.select(**{order: _build_datetime(order) for order in DATE_ORDERS})
    candidates = candidates.with_columns(ambiguous["text"]).filter(
        pl.any_horizontal(pl.col(DATE_ORDERS).is_not_null())
    )
    orders = [order for order in DATE_ORDERS if not candidates[order].has_nulls()]
    conflicts = candidates.filter(
        pl.any_horizontal(False, *(pl.col(order) != pl.col(orders[0]) for order in orders))
    )
    if orders and conflicts.is_empty():
        return orders[0]
    if orders:
        row = conflicts.row(0, named=True)
        cause = "may be " + " or ".join(f'{row[order]:%d %B %Y} ("{order}")' for order in orders)
        fix = "Set date_order to " + " or ".join(f'"{order}"' for order in orders) + "."
    else:
        best_order = min(DATE_ORDERS, key=lambda order: candidates[order].null_count())
        row = candidates.filter(pl.col(best_order).is_null()).row(0, named=True)
        cause = "has its day and month in another order than other rows"
        fix = f'Use one date format, or set date_order to "{best_order}" to leave such rows out.'
    message = f"{_locate_text(table, text, row['text'])}: the date {row['text']!r} {cause}. {fix}"
    raise SettingError(message, "date_order", orders or DATE_ORDERS)
