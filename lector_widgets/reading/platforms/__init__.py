"""The interface of the adapters that map a learning platform's export to events.

Each module in `_MODULES` defines `ADAPTERS`, a tuple with an `Adapter` per layout.

An adapter uses these operations, and a readable name of the platform's for any other event:

- `OPEN` with no page: a material whose pages are not logged was opened.
- `VIEW` with a page, counted from 1: that page is displayed.
- `PLAY`, `PAUSE`, `CLOSE` with a `position`, and `SEEK` to an `end_position`: video.
- BookRoll's own operations, with the page before the action and a jump's `destination`.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

import pandas as pd
import polars as pl

from lector_widgets.file_io.archives import get_content_suffix
from lector_widgets.reading.datetime_parsing import DateOrder
from lector_widgets.tables import SUFFIXES, Origin, Source, is_table_file
from lector_widgets.tables.header import HEADER_SEARCH_ROWS

_MODULES = ("moodle", "canvas", "xapi", "caliper", "open_edx")

LOG_SUFFIXES = SUFFIXES | {".json", ".log"}
"""The suffixes of the files that may hold events."""
_ROTATED_LOG = re.compile(r"(?i)\.log[.-][0-9]")  # as in tracking.log.1 and tracking.log-2024.gz

EVENT_SCHEMA = pl.Schema(
    {
        "number": pl.UInt32(),  # the record's number in the source, for `Origin.at`
        "student": pl.Categorical(),
        "student_name": pl.Categorical(),
        "material": pl.Categorical(),
        "name": pl.Categorical(),  # the material's title
        "operation": pl.Categorical(),
        "page": pl.Int32(),  # counted from 1
        "destination": pl.Int32(),  # the page that a jump reaches, counted from 1
        "time": pl.Datetime("us"),  # as written, without a zone
        "offset": pl.Int16(),  # minutes east of UTC; null if the export states none
        "position": pl.Float64(),  # seconds into a video
        "end_position": pl.Float64(),
        "device": pl.Categorical(),  # in lower case, such as "pc"
        "event_key": pl.UInt64(),  # a hash; a student's rows with one key are one event
        "is_bookroll": pl.Boolean(),  # if true, the row is treated as one of BookRoll's own log
        "problem": pl.Categorical(),  # a constant, such as "invalid JSON"; the row is left out
    }
)


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read_logs` that an adapter may need."""

    date_order: DateOrder | None = None
    encoding: str | None = None
    year: int | None = None  # in which the course began, if dates have none
    course: str | None = None  # the course to keep, of an export that has several


@dataclass(frozen=True, eq=False)
class EventBlock:
    """Consecutive records of one export, in file order.

    A row with no student, material, operation or time needs no `problem`: it is counted as such.
    """

    origin: Origin
    events: pl.DataFrame  # any columns of EVENT_SCHEMA, in any type that casts to theirs
    non_event_count: int = 0  # `Table.left_out`
    notes: Sequence[str] = ()  # what the adapter inferred, for `Logs.quality`


Blocks = Iterable[EventBlock]


@dataclass(frozen=True)
class Adapter:
    """The reader of one layout of a platform's export.

    Attributes:
        name: The layout's name in messages, such as "Moodle log report".
        detect: Given a source and its `encoding`, returns whether its start has this layout. It
            returns False for any other content, readable or not.
        read: Yields the events of a detected source, in at least one block.
        routine_problems: The values of `problem` that every export has, such as a row that the
            system wrote. They are counted, and raise no warning.
        read_all: If set, it replaces `read`. It takes all of a log's sources in this layout and
            returns the blocks of each, so that ids and years agree between them.
    """

    name: str
    detect: Callable[[Source, str | None], bool]
    read: Callable[[Source, ReadOptions], Blocks]
    routine_problems: tuple[str, ...] = ()
    read_all: Callable[[Sequence[Source], ReadOptions], Sequence[Blocks]] | None = None


def conform_events(events: pl.DataFrame) -> pl.DataFrame:
    """Return `events` with exactly the columns and types of `EVENT_SCHEMA`."""
    missing = (pl.lit(None).alias(name) for name in EVENT_SCHEMA if name not in events)
    return events.with_columns(missing).select(EVENT_SCHEMA.names()).cast(EVENT_SCHEMA)


def is_possible_log(path: Path, encoding: str | None = None) -> bool:
    """Return whether a possibly compressed file is a table, or has the name of an event stream."""
    is_stream = get_content_suffix(path) in LOG_SUFFIXES or _ROTATED_LOG.search(path.name)
    return bool(is_stream) or is_table_file(path, encoding)


def iter_adapters() -> Iterator[Adapter]:
    """Yield every adapter, importing each module when it is reached."""
    for module in _MODULES:
        yield from import_module(f"{__name__}.{module}").ADAPTERS


def detect_adapter(source: Source, encoding: str | None = None) -> Adapter | None:
    """Return the adapter for a file or DataFrame, or None if it is no platform's export."""
    head = source.head(HEADER_SEARCH_ROWS) if isinstance(source, pd.DataFrame) else source
    return next((adapter for adapter in iter_adapters() if adapter.detect(head, encoding)), None)
