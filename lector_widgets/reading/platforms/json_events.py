"""The steps that xAPI, Caliper and Open edX share, from JSON records to blocks of events.

`map_records` is a pure function of some records. `References` then
applies what only the whole log shows, such as voided statements and the order of chapters.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from operator import attrgetter
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias
from zlib import crc32

import msgspec
import polars as pl

from lector_widgets.progress import create_progress_bar
from lector_widgets.reading.cell_parsing import nullify_missing, parse_integer
from lector_widgets.reading.datetime_parsing import DateOrder, parse_time_column
from lector_widgets.reading.frame_spool import FrameSpool
from lector_widgets.reading.merging import REPEATED_ROW
from lector_widgets.reading.platforms import Adapter, Blocks, EventBlock, ReadOptions
from lector_widgets.reading.platforms.json_records import (
    DECODE_ERRORS,
    RecordLayout,
    has_records,
    read_record_blocks,
    recover_records,
)
from lector_widgets.reading.platforms.json_references import (
    NOT_A_LEARNER,
    OTHER_COURSE,
    VOIDED,
    References,
)
from lector_widgets.tables import Origin, Source, Table

BLOCK_ROWS = 100_000
CACHE_SIZE = 2**16
NOT_A_PERSON = "the actor is not a person"
NO_TIMESTAMP = "no timestamp"
PARTIAL_EXPORT = 'The export is partial: it ends with a link to "more" statements'
_HAS_ID = pl.col("id").fill_null("") != ""
_ANNOTATION_COLUMNS = ("quote", "start", "end", "colour", "rectangle", "annotation_id")


class Actor(NamedTuple):
    """The person of a record."""

    student: str | None = None
    student_name: str | None = None
    site: str | None = None  # the system in which `student` is unique
    is_learner: bool | None = None  # None if the record states no role


class Action(NamedTuple):
    """What a record's actor did. The fields from `quote` on are read only for highlights."""

    operation: str | None = None
    material: str | None = None
    name: str | None = None
    page: str | None = None
    chapter_id: str | None = None  # a Moodle Book chapter, whose page is its rank in the book
    problem: str | None = None
    course: str | None = None
    voided_id: str | None = None  # the record that this one retracts
    entity: str | None = None  # the IRI of a viewed Caliper entity
    is_described: bool | None = None  # whether `entity` has more than its IRI
    is_bookroll: bool | None = None
    description: str | None = None  # BookRoll's destination of a jump, counted from 0
    device: str | None = None
    quote: str | None = None
    start: str | None = None
    end: str | None = None
    colour: str | None = None
    rectangle: str | None = None  # BookRoll's `marker_position`
    annotation_id: str | None = None


Event: TypeAlias = tuple[str | None, str | None, Actor, Action, float | None, float | None]
"""A record's id, time, actor and action, and a video's `position` and `end_position`."""


class Model(msgspec.Struct, frozen=True, gc=False):
    """The base of the decoded parts of a record. Undeclared fields are skipped, not decoded."""


class _Row(Model, frozen=True):
    """An `Event` with its location. Unlike a tuple, it costs the garbage collector nothing."""

    number: int
    checksum: int  # of the record's text, if it has no id
    id: str | None
    time: str | None
    actor: Actor
    action: Action
    position: float | None
    end_position: float | None


class _MappedFile(NamedTuple):
    origin: Origin
    blocks: FrameSpool
    references: References
    has_next_page: bool


@dataclass(frozen=True)
class StreamFormat:
    """A format of JSON events. `parse` maps the text of one record, or raises `DECODE_ERRORS`."""

    name: str
    layout: RecordLayout
    parse: Callable[[bytes], Event]
    routine_problems: tuple[str, ...] = ()

    def detect(self, source: object, encoding: str | None = None) -> bool:
        """Return whether a file starts with such records. JSON is Unicode, whatever `encoding`."""
        return has_records(source, self.layout)

    def read(self, source: Source, options: ReadOptions) -> Blocks:
        """Yield the events of a file."""
        return self.read_all([source], options)[0]

    def read_all(
        self, sources: Sequence[Source], options: ReadOptions, with_annotations: bool = False
    ) -> list[Blocks]:
        """Return the blocks of each file. `with_annotations` keeps the columns of highlights."""
        files = [self._map_file(source, options, with_annotations) for source in sources]
        references = References.combine(file.references for file in files)
        notes = references.describe(options.course)
        notes += [PARTIAL_EXPORT] * all(file.has_next_page for file in files)
        return [_resolve_file(file, references, options.course, notes) for file in files]

    def map_records(
        self,
        texts: Sequence[bytes],
        origin: Origin,
        first_number: int = 1,
        date_order: DateOrder | None = None,
    ) -> pl.DataFrame:
        """Return a row for each record in `texts`, which are consecutive lines or records."""
        return _build_frame(self._parse_records(texts, first_number), origin, date_order)

    def create_adapter(self) -> Adapter:
        """Return the `Adapter` that reads this format."""
        problems = (NOT_A_LEARNER, NOT_A_PERSON, OTHER_COURSE, VOIDED, *self.routine_problems)
        return Adapter(self.name, self.detect, self.read, problems, self.read_all)

    def _map_file(
        self, source: Source, options: ReadOptions, with_annotations: bool
    ) -> _MappedFile:
        assert isinstance(source, str | Path)
        blocks = FrameSpool()
        references: list[References] = []
        rows: list[_Row] = []

        def flush_rows() -> None:
            events = _build_frame(rows, records.origin, options.date_order)
            references.append(References.summarize(events))
            blocks.append(events if with_annotations else events.drop(_ANNOTATION_COLUMNS))
            rows.clear()

        with create_progress_bar(0, "Reading the log", " records") as progress_bar:
            for records in read_record_blocks(Path(source).expanduser(), self.layout):
                if len(rows) >= BLOCK_ROWS:
                    flush_rows()
                rows += self._parse_records(records.texts, records.first_number)
                progress_bar.update(len(records.texts))
        flush_rows()
        combined = References.combine(references)
        return _MappedFile(records.origin, blocks, combined, records.has_next_page)

    def _parse_records(self, texts: Sequence[bytes], first_number: int) -> list[_Row]:
        rows, parse = [], self.parse
        for number, text in enumerate(texts, first_number):
            try:
                event = parse(text)
            except DECODE_ERRORS:
                parts = recover_records(text, self.layout)
                rows += [
                    _Row(number, crc32(part), *self._parse_or_describe(part)) for part in parts
                ]
            else:
                rows.append(_Row(number, 0 if event[0] else crc32(text.strip()), *event))
        return rows

    def _parse_or_describe(self, text: bytes) -> Event:
        try:
            return self.parse(text)
        except msgspec.ValidationError:
            problem = "a JSON field is missing or has the wrong type"
        except DECODE_ERRORS:
            is_utf8 = text.decode(errors="ignore").encode() == text
            problem = "invalid JSON" if is_utf8 else "text that is not UTF-8"
        return None, None, Actor(), Action(problem=problem), None, None


@lru_cache(CACHE_SIZE)
def get_last_segment(iri: str) -> str:
    """Return the last segment of an IRI, such as `played` for `https://w3id.org/verbs/played`."""
    return re.split("[/#:]", iri.rstrip("/#"))[-1]


@lru_cache(CACHE_SIZE)
def format_operation(*terms: str | None) -> str:
    """Return a readable operation, such as "Assessment item completed", from a platform's terms."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", " ".join(filter(None, terms)))
    return words.strip().capitalize()


def split_page_fragment(iri: str) -> tuple[str, str | None]:
    """Split a document's IRI from a `#page=3` fragment, which RFC 8118 counts from 1."""
    match = re.fullmatch(r"([^#]+)#page=([0-9]+)(?:&.*)?", iri)
    return (match[1], match[2]) if match else (iri, None)


def _resolve_file(
    file: _MappedFile, references: References, course: str | None, notes: Sequence[str]
) -> Iterator[EventBlock]:
    # The `event_key` of a BookRoll statement is its content, so repeated ids are found here.
    bookroll_key = pl.when("is_bookroll", "has_id").then("record_key")
    keys = pl.concat(block.select(bookroll_key) for block in file.blocks).to_series()
    is_repeat, start = keys.is_not_null() & ~keys.is_first_distinct(), 0
    for block in file.blocks.drain():
        events = references.resolve(block, course)
        repeat = pl.when(is_repeat.slice(start, len(events))).then(pl.lit(REPEATED_ROW))
        events = events.with_columns(problem=pl.coalesce("problem", repeat.cast(pl.Categorical)))
        start += len(events)
        yield EventBlock(file.origin, events, notes=notes)


def _build_frame(
    rows: Sequence[_Row], origin: Origin, date_order: DateOrder | None
) -> pl.DataFrame:
    schema = {
        **{"number": pl.UInt32, "checksum": pl.UInt32, "id": pl.String, "time": pl.String},
        **{"position": pl.Float64, "end_position": pl.Float64},
    }
    cells = pl.DataFrame({name: list(map(attrgetter(name), rows)) for name in schema}, schema)
    table = Table(origin, cells.select(eventtime="time"), cells["number"], 0, [])
    frame = cells.select(
        *("number", "position", "end_position"),
        *parse_time_column(table, "eventtime", date_order),
        *_expand_distinct([row.actor for row in rows], Actor._fields, _type_actors),
        *_expand_distinct([row.action for row in rows], Action._fields, _type_actions),
        has_id=_HAS_ID,
        # Without an id, only identical records are one event.
        record_key=pl.when(_HAS_ID)
        .then(_hash_id(pl.col("id")))
        .otherwise(pl.struct("checksum", "time").hash()),
    )
    seconds = pl.col("position", "end_position")
    no_timestamp = pl.when(cells["time"].is_null()).then(pl.lit(NO_TIMESTAMP))
    return frame.with_columns(
        pl.when(seconds.is_finite() & (seconds >= 0)).then(seconds),
        problem=pl.coalesce("problem", no_timestamp.cast(pl.Categorical)),
        # BookRoll logs some actions twice, under two ids. Its CSV export has them as equal rows.
        event_key=pl.when("is_bookroll").then("content_key").otherwise("record_key"),
    ).drop("content_key")


def _hash_id(record_id: pl.Expr) -> pl.Expr:
    return record_id.str.to_lowercase().hash()


def _expand_distinct(
    rows: Sequence[tuple[Any, ...]],
    fields: Iterable[str],
    convert: Callable[[pl.DataFrame], pl.DataFrame],
) -> pl.DataFrame:
    """Return `rows` as a frame, converting each distinct row once."""
    indices: dict[tuple[Any, ...], int] = {}
    codes = pl.Series([indices.setdefault(row, len(indices)) for row in rows], dtype=pl.UInt32)
    schema = {name: pl.Boolean if name.startswith("is_") else pl.String for name in fields}
    columns = dict(zip(schema, zip(*indices, strict=True), strict=False))
    distinct = pl.DataFrame(columns, schema)
    text = pl.col(pl.String).exclude("quote").str.strip_chars()
    return convert(distinct.with_columns(nullify_missing(text).replace("", None)))[codes]


def _type_actors(actors: pl.DataFrame) -> pl.DataFrame:
    return actors.cast({pl.String: pl.Categorical})


def _type_actions(actions: pl.DataFrame) -> pl.DataFrame:
    content = ("description", "rectangle", "colour")
    labels = pl.col("operation", "material", "name", "problem", "course", "entity")
    typed = actions.lazy().with_columns(
        labels.cast(pl.Categorical),
        *(parse_integer(pl.col(name)) for name in ("page", "chapter_id", "start", "end")),
        pl.col("device").str.normalize("NFKC").str.to_lowercase().cast(pl.Categorical),
        destination=parse_integer(pl.col("description")) + 1,
        content_key=pl.struct(content).hash(),
        voided_key=pl.when(pl.col("voided_id").is_not_null()).then(_hash_id(pl.col("voided_id"))),
    )
    return typed.drop("description", "voided_id").collect()
