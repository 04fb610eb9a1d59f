"""Verification that a deck's file is unchanged since it was read."""

import functools
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from lector_widgets import cache
from lector_widgets.errors import InputError
from lector_widgets.file_io import compute_file_digest
from lector_widgets.file_io.archives import stat_file
from lector_widgets.slides.model import Deck

# A file up to this size is hashed for every rendering, since hashing it is the faster step.
_ALWAYS_HASH_BYTES = 8 * 2**20


class FileStamp(NamedTuple):
    """File metadata. A copy can preserve the size and `mtime_ns`, but not the other two."""

    size: int
    mtime_ns: int
    ctime_ns: int
    inode: int


@dataclass(frozen=True)
class Source:
    """One version of a file, and the cache key of everything that is derived from it."""

    path: Path
    stamp: FileStamp
    digest: bytes
    page_count: int
    cached: bool

    @property
    def pdf_path(self) -> Path:
        """The path of the file's conversion to PDF."""
        entry = cache.get_entry_path("slides", self.digest, suffix=".pdf")
        return entry if self.cached else Path(_get_temporary_directory().name, entry.name)


@contextmanager
def open_source(deck: Deck, path: Path, digest: bytes) -> Iterator[Source]:
    """Yield one of the files of `deck`, and verify its `digest` before and after the block."""
    stamp = verify_digest(path, digest)
    try:
        yield Source(path, stamp, digest, len(deck.slides), deck.cached)
    finally:
        if _read_stamp(path) != stamp:
            verify_digest(path, digest)


def verify_digest(path: Path, digest: bytes) -> FileStamp:
    """Return the stamp of `path`, or raise InputError if its content no longer has `digest`."""
    # The content is compared, not the time, so a file that was only touched or synced is fine.
    stamp = _read_stamp(path)
    with _translate_missing_file(path):
        is_small = stamp.size <= _ALWAYS_HASH_BYTES
        current_digest = compute_file_digest(path) if is_small else _hash_large_file(path, stamp)
    if current_digest != digest:
        raise InputError(
            f"{path.name} has changed since it was read, so its pictures no longer match its "
            "text. Open the course, or read the slides, again."
        )
    return stamp


@functools.lru_cache(maxsize=64)
def _hash_large_file(path: Path, stamp: FileStamp) -> bytes:
    return compute_file_digest(path)


@functools.cache
def _get_temporary_directory() -> tempfile.TemporaryDirectory[str]:
    """Return a private directory that is removed when Python exits."""
    return tempfile.TemporaryDirectory(prefix="lector-", ignore_cleanup_errors=True)


def _read_stamp(path: Path) -> FileStamp:
    with _translate_missing_file(path):
        status = stat_file(path)
    return FileStamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


@contextmanager
def _translate_missing_file(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{path} cannot be opened any more ({error.strerror}). "
            "Put it back, or read the slides again."
        ) from error
