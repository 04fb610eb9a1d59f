"""Out-of-core storage for large logs, and their partitioning by student."""

import io
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import IO

import numpy as np
import polars as pl
from polars import selectors

from lector_widgets.errors import InputError
from lector_widgets.progress import create_progress_bar

_Decoder = Callable[[pl.DataFrame], pl.DataFrame]
_FrameLoader = Callable[[], pl.DataFrame]

MAX_ROWS_IN_MEMORY = 12_000_000
PARTITION_ROWS = 1_000_000  # a partition exceeds this only by the rows of its last student


def _encode_categories(frame: pl.DataFrame) -> tuple[pl.DataFrame, _Decoder]:
    """Return `frame` with integer codes for its categorical columns, and a function to decode.

    This avoids storing all categories with each small frame, which would dominate the cost.
    """
    # Polars frees categories that no column uses, so one row is retained.
    # It is gathered, since a slice would keep the whole frame in memory.
    ids = frame.select((selectors.categorical() | selectors.enum()).gather([0], null_on_oob=True))

    def decode(codes: pl.DataFrame) -> pl.DataFrame:
        # A column's `dtype` would copy every id into Python and back.
        dtypes = {column.name: pl.dtype_of(pl.lit(column)) for column in ids}
        return codes.with_columns(pl.col(name).cat.to(dtype) for name, dtype in dtypes.items())

    return frame.with_columns(frame[name].to_physical() for name in ids.columns), decode


class FrameSpool:
    """A sequence of DataFrames that spills to a temporary file after `MAX_ROWS_IN_MEMORY` rows.

    If `expected_rows` is above that limit, every frame is spilled, since the results of a large
    log need the memory.
    """

    def __init__(self, frames: Iterable[pl.DataFrame] = (), expected_rows: int = 0) -> None:
        self.row_count = 0
        self._max_rows = MAX_ROWS_IN_MEMORY if expected_rows <= MAX_ROWS_IN_MEMORY else 0
        self._frames: list[pl.DataFrame | _FrameLoader] = []
        for frame in frames:
            self.append(frame)

    def append(self, frame: pl.DataFrame) -> None:
        """Append `frame`, to the temporary file if the row limit is exceeded."""
        self.row_count += len(frame)
        self._frames.append(frame if self.row_count <= self._max_rows else self._file.write(frame))

    def __len__(self) -> int:
        return len(self._frames)

    def __getitem__(self, index: int) -> pl.DataFrame:
        frame = self._frames[index]
        return frame if isinstance(frame, pl.DataFrame) else frame()

    def __iter__(self) -> Iterator[pl.DataFrame]:
        return (self[index] for index in range(len(self)))

    def iter_with_progress(self, label: str) -> Iterator[pl.DataFrame]:
        """Yield the frames with a progress bar, unless there is only one."""
        if len(self) == 1:
            yield self[0]
            return
        with create_progress_bar(self.row_count, label, " rows") as progress_bar:
            for frame in self:
                yield frame
                progress_bar.update(len(frame))

    def release(self, index: int) -> pl.DataFrame:
        """Return the frame at `index` and drop the spool's reference to it, to free memory."""
        frame, self._frames[index] = self[index], pl.DataFrame()
        return frame

    def drain(self, reverse: bool = False) -> Iterator[pl.DataFrame]:
        """Yield and release every frame, then release the temporary file."""
        indices = range(len(self))
        yield from map(self.release, indices[::-1] if reverse else indices)
        vars(self).pop("_file", None)

    def map(self, transform: Callable[[pl.DataFrame], pl.DataFrame]) -> "FrameSpool":
        """Return a new spool with `transform` applied to each frame."""
        return FrameSpool(map(transform, self), expected_rows=self.row_count)

    @cached_property
    def _file(self) -> "_SpillFile":
        return _SpillFile()


class _SpillFile:
    """An anonymous temporary file, private to the process and deleted even if that is killed."""

    def __init__(self) -> None:
        self._file: IO[bytes] = tempfile.TemporaryFile()  # noqa: SIM115
        self._lock = threading.Lock()
        weakref.finalize(self, self._file.close)

    def write(self, frame: pl.DataFrame) -> _FrameLoader:
        codes, decode = _encode_categories(frame)
        codes.write_ipc(buffer := io.BytesIO(), compression="lz4")
        try:
            with self._lock:
                start = self._file.seek(0, io.SEEK_END)
                size = self._file.write(buffer.getbuffer())
                self._file.flush()
        except OSError as error:
            raise InputError(
                f"{tempfile.gettempdir()}: the temporary file for this large log cannot be "
                f"written ({error.strerror}). Free some disk space, or set TMPDIR to another "
                "directory and restart Lector."
            ) from error
        return lambda: decode(self._read(start, size))

    def _read(self, start: int, size: int) -> pl.DataFrame:
        with self._lock:
            self._file.seek(start)
            buffer = self._file.read(size)
        return pl.read_ipc(buffer)


def count_student_rows(blocks: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Return `student` and the row count `len`, sorted by student."""
    totals = pl.DataFrame(schema={"student": pl.String, "len": pl.Int64})
    for block in blocks:
        counts = block.group_by("student").len().cast(totals.schema)
        totals = pl.concat([totals, counts]).group_by("student").sum()
    return totals.sort("student")


def partition_by_student(
    blocks: Iterable[pl.DataFrame], row_counts: pl.DataFrame
) -> Iterator[pl.DataFrame]:
    """Yield at least one partition of whole students, in id order, preserving row order.

    The `student` column of `blocks` is an enum, and `row_counts` lists its values in order.
    """
    counts = row_counts["len"].to_numpy()
    if counts.sum() <= PARTITION_ROWS:
        yield pl.concat(blocks, rechunk=True)
        return
    offsets = counts.cumsum() - counts
    starts, student_partitions = np.unique(offsets // PARTITION_ROWS, return_inverse=True)
    chunks = FrameSpool(expected_rows=int(counts.sum()))
    chunk_indices: list[list[int]] = [[] for _ in starts]
    with create_progress_bar(int(counts.sum()), "Dividing by student", " rows") as progress_bar:
        for block in blocks:
            codes, decode = _encode_categories(block)
            keys = pl.Series("key", student_partitions[codes["student"].to_numpy()], pl.UInt32)
            groups = codes.hstack([keys]).partition_by("key", include_key=False, as_dict=True)
            for (index,), chunk in groups.items():
                chunk_indices[index].append(len(chunks))
                chunks.append(chunk)
            progress_bar.update(len(block))
    with create_progress_bar(chunks.row_count, "Sorting", " rows") as progress_bar:
        for indices in filter(None, chunk_indices):
            rows = pl.concat(map(chunks.release, indices), rechunk=True)
            yield decode(rows)
            progress_bar.update(len(rows))
