"""Streamed reading of gzip files and zip members, under size limits.

A member's path goes through its archive, as in `course/export.zip/logs/week1.csv`. Nothing is
extracted to disk, so these functions replace the `Path` methods that access the file system.
"""

import errno
import gzip
import io
import os
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO, Any, BinaryIO

from lector_widgets.errors import InputError
from lector_widgets.file_io import zip_index
from lector_widgets.file_io.zip_index import ZipIndex, load_zip_index

MAX_IN_MEMORY_BYTES = 2**29  # of a compressed file that is not streamed, such as a workbook
READ_BYTES = 2**18

_NESTED_ARCHIVE = "it is an archive inside an archive; extract the outer one"
_LINK = "it is a symbolic link, and links in an archive are not followed"


def get_content_suffix(path: Path) -> str:
    """Return the lowercase suffix of the decompressed file: `.csv` for `log.CSV.gz`."""
    return _strip_gzip_suffix(path).suffix.lower()


def get_content_stem(path: Path) -> str:
    """Return the stem of the decompressed file: `log` for `log.csv.gz`."""
    return _strip_gzip_suffix(path).stem


def is_archive(path: Path) -> bool:
    """Return whether `path` is a file on disk with the suffix `.zip`."""
    return path.suffix.lower() == ".zip" and os.path.isfile(path)  # noqa: PTH113 - never raises


def is_compressed(path: Path) -> bool:
    """Return whether `path` is a gzip file or a member of an archive."""
    return _is_gzip(path) or find_archive(path) is not None


def find_archive(path: Path) -> Path | None:
    """Return the archive that `path` goes through, or None for an ordinary path."""
    return next(filter(is_archive, path.parents), None)


def is_file(path: Path) -> bool:
    """Return whether `path` is a regular file or a member of a readable archive."""
    try:
        return _find_member(path) is not None or path.is_file()
    except (OSError, InputError):
        return False


def stat_file(path: Path) -> os.stat_result:
    """Return the status of `path`, or of its archive if it is a member."""
    return (find_archive(path) or path).stat()


def get_file_size(path: Path) -> int:
    """Return the size in bytes of a file or an unpacked member. A gzip file is not unpacked."""
    member = _find_member(path)
    return member[1].file_size if member else path.stat().st_size


def list_members(archive: Path) -> list[Path]:
    """Return the sorted paths of an archive's files, except hidden files, links and `__MACOSX`.

    Raises:
        InputError: If the archive is unreadable, damaged or encrypted, exceeds a limit, or has a
            member path that points outside it.
    """
    try:
        return [archive / name for name in sorted(load_zip_index(archive).members)]
    except OSError as error:
        raise make_open_error(archive, error) from error


def expand_archives(paths: Iterable[Path]) -> tuple[list[Path], dict[Path, str]]:
    """Replace each archive in `paths` by its members.

    Returns:
        The files, and the reason for each omitted archive, nested archive and link.
    """
    files, problems = [], {}
    for path in paths:
        if not is_archive(path):
            files.append(path)
            continue
        try:
            members = list_members(path)
        except InputError as error:
            problems[path] = str(error).removeprefix(f"{path}: ")
            continue
        problems |= {path / name: _LINK for name in load_zip_index(path).links}
        problems |= {file: _NESTED_ARCHIVE for file in members if file.suffix.lower() == ".zip"}
        files += [file for file in members if file not in problems]
    return files, problems


@contextmanager
def open_binary(path: Path) -> Iterator[BinaryIO]:
    """Yield the decompressed bytes of a plain file, a gzip file or a member, as a stream.

    Raises:
        OSError: If the file or member does not exist or cannot be opened.
        InputError: On opening or reading, if the compressed data is damaged or exceeds a limit.
    """
    with ExitStack() as stack:
        stream: BinaryIO
        base_bytes, packed_bytes = zip_index.BASE_UNPACKED_BYTES, zip_index.MAX_UNPACKED_BYTES
        if member := _find_member(path):
            index, entry = member
            with _translate_corruption(path):
                unpacked = stack.enter_context(index.archive.open(entry))
            stream = io.BufferedReader(_LimitedReader(path, unpacked, lambda: entry.file_size))
            # The gzip members share the allowance of their archive.
            base_bytes //= max(index.gzip_member_count, 1)
            packed_bytes = min(entry.compress_size, stat_file(path).st_size)
        else:
            stream = stack.enter_context(path.open("rb"))
        if not _is_gzip(path):
            yield stream
            return

        def get_allowed_bytes() -> int:
            return base_bytes + zip_index.MAX_COMPRESSION_RATIO * min(stream.tell(), packed_bytes)

        gzip_file = stack.enter_context(gzip.GzipFile(fileobj=stream))
        yield io.BufferedReader(_LimitedReader(path, gzip_file, get_allowed_bytes), READ_BYTES)


def open_seekable(path: Path) -> BinaryIO:
    """Open `path` for random access. A compressed file is unpacked into memory."""
    if not is_compressed(path):
        return path.open("rb")
    buffer = io.BytesIO()
    with open_binary(path) as stream:
        while block := stream.read(READ_BYTES):
            buffer.write(block)
            validate_in_memory_size(path, buffer.tell())
    buffer.seek(0)
    return buffer


def validate_in_memory_size(path: Path, size: int) -> None:
    """Raise `InputError` if `size` bytes of a compressed file are too many to hold at once."""
    if size > MAX_IN_MEMORY_BYTES and is_compressed(path):
        raise InputError(
            f"{path}: {MAX_IN_MEMORY_BYTES >> 20:,} MB of a compressed file may be held in memory, "
            "and this one needs more. Extract it first."
        )


def make_open_error(path: Path, error: OSError) -> InputError:
    """Return the error for a file on which opening or reading raised `error`."""
    return InputError(
        f"{path}: cannot be opened ({error.strerror}). Check the path and its permissions."
    )


def _is_gzip(path: Path) -> bool:
    return path.suffix.lower() == ".gz"


def _strip_gzip_suffix(path: Path) -> Path:
    return Path(path.stem) if _is_gzip(path) else path


def _find_member(path: Path) -> tuple[ZipIndex, zipfile.ZipInfo] | None:
    """Return a member's archive and entry, or None if `path` goes through no archive."""
    if (archive := find_archive(path)) is None:
        return None
    index = load_zip_index(archive)
    if (entry := index.members.get(path.relative_to(archive).as_posix())) is None:
        raise FileNotFoundError(errno.ENOENT, "the archive has no such member", str(path))
    return index, entry


@contextmanager
def _translate_corruption(path: Path) -> Iterator[None]:
    try:
        yield
    except (*zip_index.CORRUPTION_ERRORS, gzip.BadGzipFile) as error:
        raise zip_index.make_corruption_error(path, error) from error


class _LimitedReader(io.RawIOBase):
    """A decompressing stream that raises `InputError` on damage, or past `get_allowed_bytes()`."""

    def __init__(
        self, path: Path, stream: IO[bytes] | gzip.GzipFile, get_allowed_bytes: Callable[[], int]
    ) -> None:
        self._path, self._stream, self._get_allowed_bytes = path, stream, get_allowed_bytes
        self._position = 0

    def readable(self) -> bool:
        return True

    def tell(self) -> int:
        return self._position

    def readinto(self, buffer: Any) -> int:
        with _translate_corruption(self._path):
            data = self._stream.read(min(len(buffer), READ_BYTES))
        self._position += len(data)
        zip_index.validate_unpacked_size(self._path, self._position, self._get_allowed_bytes())
        buffer[: len(data)] = data
        return len(data)
