"""What the exports of Moodle and Canvas share: tables that may hold several courses."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import polars as pl

from lector_widgets.errors import InputError, SettingError
from lector_widgets.formatting import format_names
from lector_widgets.progress import create_progress_bar
from lector_widgets.reading.frame_spool import FrameSpool
from lector_widgets.reading.platforms import EventBlock
from lector_widgets.tables import Column, Origin, Source, Table, read_in_blocks
from lector_widgets.tables.header import is_header
from lector_widgets.tables.sources import open_grids

OTHER_COURSE = "outside the course"
IMPERSONATION = "staff logged in as another user"

_BLOCK_ROWS = 500_000


@dataclass(frozen=True, eq=False)
class MappedFile:
    """The mapped rows of one export."""

    origin: Origin
    blocks: FrameSpool
    non_event_count: int
    malformed: list[tuple[int, str]]  # as in `Table`

    def drain_events(
        self, finalize: Callable[[pl.DataFrame], pl.DataFrame], notes: Sequence[str] = ()
    ) -> Iterator[EventBlock]:
        """Yield `finalize` of each block, and then the malformed rows, counts and `notes`."""
        for block in self.blocks.drain():
            yield EventBlock(self.origin, finalize(block))
        schema = {"number": pl.UInt32, "problem": pl.String}
        malformed = pl.DataFrame(self.malformed, schema, orient="row")
        yield EventBlock(self.origin, malformed, self.non_event_count, notes)


def map_file(
    source: Source,
    columns: Sequence[Column],
    encoding: str | None,
    map_table: Callable[[Table], pl.DataFrame],
) -> MappedFile:
    """Apply `map_table` to each block of `source`, and add the rows' `number`."""
    blocks, non_event_count = FrameSpool(), 0
    malformed: list[tuple[int, str]] = []
    with create_progress_bar(0, "Reading the log", " rows") as progress_bar:
        for table in read_in_blocks(source, columns, _BLOCK_ROWS, encoding, skip_malformed=True):
            if len(table.cells):
                blocks.append(map_table(table).with_columns(number=table.numbers.cast(pl.UInt32)))
            non_event_count += table.left_out
            malformed += table.malformed
            progress_bar.update(len(table.cells))
    return MappedFile(table.origin, blocks, non_event_count, malformed)


def require_rows(files: Sequence[MappedFile]) -> None:
    """Raise `InputError` if all `files` are empty. One may be, as for an inactive student."""
    if not any(file.blocks.row_count for file in files):
        raise InputError(
            f"{files[0].origin.name}: there are no events under the header. Export again."
        )


def has_columns(source: Source, columns: Sequence[Column], encoding: str | None) -> bool:
    """Return whether the header of `source` has `columns`; False if it is unreadable."""
    try:
        return is_header(next(open_grids(source, columns, True, encoding)).header, columns)
    except InputError:
        return False


def select_course(row_counts: pl.DataFrame, course: str | None, source_name: str) -> str | None:
    """Return the course to keep, or None if rows name none. Raise if there are several.

    `row_counts` has `course` and `len`.
    """
    totals = (
        row_counts.drop_nulls("course")
        .group_by(pl.col("course").cast(pl.String))
        .agg(pl.sum("len"))
    )
    courses: list[str] = totals.sort("len", "course", descending=[True, False])["course"].to_list()
    if not courses or (course is None and len(courses) == 1):
        return next(iter(courses), None)
    if str(course) in courses:
        return str(course)
    cause = "" if course is None else f", and not {course!r}"
    raise SettingError(
        f"{source_name} holds the courses {format_names(courses)}{cause}. Set course to one, such "
        f'as "{courses[0]}".',
        "course",
        courses,
    )


def flag_other_courses(course: str | None) -> pl.Expr:
    """Return the `problem` of rows whose `course` is not the result of `select_course`."""
    is_other = pl.lit(False) if course is None else pl.col("course").ne_missing(course)
    return pl.when(is_other).then(pl.lit(OTHER_COURSE, pl.Categorical))
