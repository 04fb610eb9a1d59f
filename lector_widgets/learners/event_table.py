"""The columns of an engagement table, and parsers for its cells and topics."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray

from lector_widgets.array_types import FloatArray
from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count
from lector_widgets.reading.cell_parsing import parse_decimal
from lector_widgets.reading.datetime_parsing import DateOrder, parse_time_column
from lector_widgets.tables import Column, Source, Table, read_table
from lector_widgets.tables.column_selection import map_distinct_values
from lector_widgets.tables.schema import MATERIAL_COLUMN, STUDENT_COLUMN
from lector_widgets.validation import make_id_mismatch_error

VISIT_GAP_SECONDS = 30 * 60  # a longer gap between two events starts a new visit

MAX_TOPICS = 20
_PEEK_COLUMNS = ("material", "vid_id", "page", "time", "student")
_BOOLEANS = {
    **dict.fromkeys(("1", "true", "t", "yes", "y", "はい"), True),
    **dict.fromkeys(("0", "-1", "false", "f", "no", "n", "いいえ"), False),
}
_DATE_ONLY_PATTERN = r"^\d{1,4}[-/.年]\d\d?[-/.月]\d{1,4}日?$"
_MAX_SECONDS = 1e11  # larger values are Unix times in milliseconds or a smaller unit

DEFAULT_COVERAGE = 0.2  # approximately the mean in PEEK, for which TrueLearn's defaults were chosen
_NO_TOPIC = "-1"


def is_visit_start(max_gap: float) -> pl.Expr:
    """Mark each student's first event, changes of material, and gaps over `max_gap` seconds."""
    material = pl.col("material").to_physical()
    changed = (material != material.shift()) | (pl.col("time").diff().abs() > max_gap)
    return changed.over("student").fill_null(True)


def build_event_table(rows: pl.DataFrame) -> pd.DataFrame:
    """Convert `rows` to the columns and dtypes of `Events.table`."""
    return pd.DataFrame(
        {
            "student": _to_categorical(rows["student"]),
            "material": _to_categorical(rows["material"]),
            "page": rows["page"].to_numpy().astype(np.int64),
            **{name: rows[name].to_numpy() for name in ("time", "engaged", "new_visit")},
        }
    )


def _to_categorical(ids: pl.Series) -> pd.Categorical:
    names = ids.unique().cast(pl.String).sort()
    codes = map_distinct_values(
        ids, lambda text: text.cast(pl.Enum(names)).to_physical().cast(pl.Int32)
    )
    return pd.Categorical.from_codes(codes.to_numpy(), pd.Index(names.to_list(), dtype="str"))


def _make_column(name: str, *aliases: str) -> Column:
    """Return an optional column whose values repeat."""
    return Column(name, aliases, required=False, repeats=True)


COLUMNS = [
    replace(STUDENT_COLUMN.with_aliases("session"), repeats=True),
    Column("time", ("timestamp", "eventtime", "datetime", "date", "日時", "時刻", "日付")),
    Column("engaged", ("label", "engagement"), repeats=True),
    _make_column("material", "slug", *MATERIAL_COLUMN.aliases, "video", "resource"),
    _make_column("vid_id"),
    _make_column("date", "日付"),
    _make_column("page", "part", "pageno", "slide", "fragment", "ページ"),
    _make_column("event", "event id"),
    _make_column("new_visit"),
    _make_column("whole_material"),
    _make_column("topic", "topic id", "kc", "knowledge component", "concept", "skill", "トピック"),
    Column("coverage", ("depth", "weight"), required=False),
    *(
        column
        for n in range(1, MAX_TOPICS + 1)
        for column in (
            _make_column(f"topic {n}", f"topic id {n}", f"topic {n} id", f"kc {n}"),
            Column(f"coverage {n}", (f"topic {n} coverage", f"depth {n}"), required=False),
        )
    ),
]


def get_peek_columns(width: int, origin: str) -> list[Column]:
    """Return the columns of a PEEK table, which has no header to name them."""
    pair_count, remainder = divmod(width - len(_PEEK_COLUMNS) - 1, 2)
    if remainder or not 0 <= pair_count <= MAX_TOPICS:
        raise InputError(
            f"{origin}: there is no header, and {format_count(width, 'column')}. PEEK has slug, "
            f"vid_id, part, time, learner, up to {MAX_TOPICS} pairs of topic and coverage, and "
            "the label. Give any other table a header such as student, time, topic, engaged."
        )
    pairs = [f"{kind} {n}" for n in range(1, pair_count + 1) for kind in ("topic", "coverage")]
    by_name = {column.name: column for column in COLUMNS}
    return [by_name[name] for name in (*_PEEK_COLUMNS, *pairs, "engaged")]


def normalize_id(text: pl.Expr) -> pl.Expr:
    """Normalize `15809.0` to `15809`, since PEEK writes an id in both forms."""
    return text.str.replace(r"^(-?\d+)[.,]0{1,2}$", "${1}")


def parse_booleans(table: Table, name: str) -> pl.Series:
    """Parse the column `name`, which may have any common spelling of true and false."""

    def to_boolean(text: pl.Expr) -> pl.Expr:
        normalized = normalize_id(text.str.normalize("NFKC").str.to_lowercase())
        return normalized.replace_strict(_BOOLEANS, default=None, return_dtype=pl.Boolean)

    return parse_column(table, name, to_boolean, "Write 1 or 0, or true or false.")


def _parse_numbers(text: pl.Series) -> pl.Series:
    """Parse finite numbers with a decimal point or comma. Other values become null."""
    parsed = text.cast(pl.Float64, strict=False)
    if parsed.null_count() > text.null_count():
        decimals = pl.select(parse_decimal(pl.lit(text).str.normalize("NFKC")))
        parsed = parsed.fill_null(decimals.to_series())
    return parsed.set(~parsed.is_finite().fill_null(True), None)


def parse_column(
    table: Table, name: str, convert: Callable[[pl.Expr], pl.Expr], fix: str
) -> pl.Series:
    """Convert the column `name`, and raise `InputError` if a cell is blank or invalid."""
    parsed = map_distinct_values(table.cells[name], convert)
    validate_cells(table, name, parsed.is_null(), fix)
    return parsed


def validate_cells(table: Table, name: str, is_invalid: pl.Series, fix: str) -> None:
    """Raise `InputError` for the first cell of the column `name` where `is_invalid` is True."""
    if is_invalid.any():
        row = is_invalid.arg_true()[0]
        cell = table.cells[name][row]
        cell_text = "blank" if cell is None else repr(cell[:60])
        raise InputError(f"{table.origin.at(table.numbers[row])}: {name!r} is {cell_text}. {fix}")


def add_midnight_to_dates(table: Table) -> Table:
    """Append 00:00:00 to each `time` that is a date with no time of day."""
    time = pl.col("time").str.replace(_DATE_ONLY_PATTERN, "${0} 00:00:00")
    return replace(table, cells=table.cells.with_columns(time))


def parse_seconds(table: Table, date_order: DateOrder | None) -> pl.Series:
    """Parse the `time` column, which must be all seconds or all dates, as seconds."""
    text = table.cells["time"]
    parsed = _parse_numbers(text)
    if parsed[0] is None or parsed[0] >= _MAX_SECONDS:
        times = parse_time_column(add_midnight_to_dates(table), "time", date_order)
        utc = times["time"].dt.epoch() / 1e6 - times["offset"].cast(pl.Int32).fill_null(0) * 60
        parsed = pl.select(pl.when(parsed.is_null() == (parsed[0] is None)).then(utc)).to_series()
    fix = "Write every time in seconds, or every time as 2024-04-08 10:30:00."
    validate_cells(table, "time", parsed.is_null(), fix)
    return parsed.alias("time")


def get_topic_columns(table: Table) -> dict[str, str]:
    """Map the name of each topic column to the name of its coverage column."""
    suffixes = [""] if "topic" in table.cells else [f" {n}" for n in range(1, MAX_TOPICS + 1)]
    columns = {f"topic{suffix}": f"coverage{suffix}" for suffix in suffixes}
    return {topic: coverage for topic, coverage in columns.items() if topic in table.cells}


def parse_topics(table: Table) -> tuple[NDArray[np.int32], FloatArray, list[str]]:
    """Return the topic indices and the coverage, as rows × topic columns, and the topic ids."""
    columns = get_topic_columns(table)
    topics = np.full((len(table.cells), max(len(columns), 1)), -1, np.int32)
    coverage = np.zeros(topics.shape)
    ids: dict[str, None] = {}
    for name in columns:
        distinct = table.cells[name].unique(maintain_order=True).cast(pl.String)
        ids |= dict.fromkeys(pl.select(normalize_id(pl.lit(distinct))).to_series().drop_nulls())
    ids.pop(_NO_TOPIC, None)
    id_enum = pl.Enum(list(ids))
    for slot, (name, coverage_name) in enumerate(columns.items()):
        codes = map_distinct_values(
            table.cells[name], lambda text: normalize_id(text).cast(id_enum, strict=False)
        )
        topics[:, slot] = codes.to_physical().cast(pl.Int32).fill_null(-1).to_numpy()
        if coverage_name in table.cells:
            values = _parse_numbers(table.cells[coverage_name])
            is_invalid = codes.is_not_null() & (values < 0).fill_null(True)
            validate_cells(table, coverage_name, is_invalid, "Write a number from 0, such as 0.2.")
            coverage[:, slot] = values.fill_null(0).to_numpy()
        else:
            coverage[:, slot] = DEFAULT_COVERAGE
    return topics, coverage, list(ids)


def pivot_topics(
    event: NDArray[np.intp], topic: NDArray[np.int32], values: FloatArray, event_count: int
) -> tuple[NDArray[np.int32], FloatArray]:
    """Pivot (event, topic, coverage) rows to padded events × slots arrays, keeping their order."""
    valid_rows = np.flatnonzero(topic >= 0)
    valid_rows = valid_rows[np.argsort(event[valid_rows], kind="stable")]
    row = event[valid_rows]
    topic_counts = np.bincount(row, minlength=event_count)
    slot = np.arange(len(row)) - (topic_counts.cumsum() - topic_counts)[row]
    topics = np.full((event_count, topic_counts.max(initial=1)), -1, np.int32)
    coverage = np.zeros(topics.shape)
    topics[row, slot], coverage[row, slot] = topic[valid_rows], values[valid_rows]
    return topics, coverage


def read_topic_names(
    ids: list[str], source: Source | Mapping[str, str], encoding: str | None = None
) -> tuple[list[str], int]:
    """Return a distinct name for each topic id, and the number of ids that have no title."""
    if isinstance(source, Mapping):
        source = pd.DataFrame(list(source.items()), columns=["id", "title"])
    id_column = Column("id", ("topic id", "topic"))
    title_column = Column("title", ("name", "topic name", "label"))
    table = read_table(source, [id_column, title_column], encoding)
    pairs = table.cells.select(normalize_id(pl.col("id")), "title").drop_nulls()
    titles = dict(pairs.iter_rows())
    if ids and titles.keys().isdisjoint(ids):
        cause = f"{table.origin.name}: the table names none of the events' topics"
        raise make_id_mismatch_error("table", titles, "events", ids, id_type="topic", cause=cause)
    names = [titles.get(topic, topic) for topic in ids]
    name_counts = Counter(names)
    # Models identify a topic by its name, so names must be unique.
    unique_names = [
        name if name_counts[name] == 1 else f"{name} ({topic})"
        for name, topic in zip(names, ids, strict=True)
    ]
    return unique_names, len(set(ids) - titles.keys())
