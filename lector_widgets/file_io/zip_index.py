"""The validated directory of a zip archive, and the size limits of compressed files."""

import functools
import io
import os
import stat
import struct
import unicodedata
import zipfile
import zlib
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath

from lector_widgets.errors import InputError

MAX_UNPACKED_BYTES = 16 * 2**30  # 100 million log rows
BASE_UNPACKED_BYTES = 128 * 2**20  # allowed at any compression ratio
MAX_COMPRESSION_RATIO = 250  # logs compress 10 to 60 times, and one repeated byte 1,000 times
MAX_MEMBERS = 20_000
MAX_DIRECTORY_BYTES = 8 * 2**20  # 400 bytes for each of MAX_MEMBERS

CORRUPTION_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, struct.error),
    *(EOFError, NotImplementedError, OverflowError, UnicodeError),
)

_ENCRYPTED_FLAG, _UTF8_FLAG = 0x1, 0x800
# The code pages in which Windows writes member names, as zip has no field that names one.
_NAME_ENCODINGS = ("utf-8", "cp932", "cp850", "cp866", "cp949", "gb18030", "big5hkscs")


@dataclass(frozen=True, eq=False)
class ZipIndex:
    """An archive and its visible files, by normalized relative path."""

    archive: zipfile.ZipFile
    members: dict[str, zipfile.ZipInfo]
    links: list[str]
    gzip_member_count: int


def load_zip_index(path: Path) -> ZipIndex:
    """Return the index of the archive `path`. Raise `InputError` if it cannot be read safely."""
    status = path.stat()
    version = status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino
    return _read_index(path, path.absolute(), version)


def validate_unpacked_size(path: Path, unpacked_bytes: int, allowed_bytes: int) -> None:
    """Raise `InputError` if `unpacked_bytes` exceeds `allowed_bytes` or `MAX_UNPACKED_BYTES`."""
    if unpacked_bytes > min(allowed_bytes, MAX_UNPACKED_BYTES):
        raise InputError(
            f"{path}: the file exceeds the limit on unpacked size, which is "
            f"{BASE_UNPACKED_BYTES >> 20:,} MB plus {MAX_COMPRESSION_RATIO} times the packed size, "
            f"and at most {MAX_UNPACKED_BYTES >> 30} GB. If you trust it, extract it first."
        )


def make_corruption_error(path: Path, error: Exception) -> InputError:
    """Return the error for a compressed file on which decompression raised `error`."""
    return InputError(
        f"{path}: the file is truncated, damaged, or not compressed as its suffix says "
        f"({str(error)[:200]}). Download or export it again."
    )


@functools.lru_cache(maxsize=8)
def _read_index(path: Path, absolute_path: Path, version: tuple[int, ...]) -> ZipIndex:
    """Cached by `version`, since an export may have a member for each of thousands of users."""
    try:
        archive = zipfile.ZipFile(_HandleFreeFile(absolute_path, size=version[0]))
    except CORRUPTION_ERRORS as error:
        raise make_corruption_error(path, error) from error
    entries = archive.infolist()
    if len(entries) > MAX_MEMBERS:
        raise _make_member_count_error(path)
    # zipfile never returns more bytes of a member than its declared `file_size`.
    allowed_bytes = BASE_UNPACKED_BYTES + MAX_COMPRESSION_RATIO * version[0]
    validate_unpacked_size(path, sum(entry.file_size for entry in entries), allowed_bytes)
    members, links = {}, []
    for entry, stored_name in zip(entries, _decode_names(entries), strict=True):
        name = _normalize_name(path, stored_name)
        if stored_name.endswith(("/", "\\")) or not _is_visible(name):
            continue
        if stat.S_ISLNK(entry.external_attr >> 16):
            links.append(name)
            continue
        _validate_entry(path, name, entry)
        if name in members:
            raise InputError(f"{path}: two members are named {name!r}. Export or pack it again.")
        members[name] = entry
    return ZipIndex(archive, members, links, sum(name.lower().endswith(".gz") for name in members))


def _decode_names(entries: list[zipfile.ZipInfo]) -> list[str]:
    """Return the entries' names. zipfile decodes those without the UTF-8 flag as cp437."""
    legacy_names = {
        entry.orig_filename: entry.orig_filename.encode("cp437")
        for entry in entries
        if not entry.flag_bits & _UTF8_FLAG and not entry.orig_filename.isascii()
    }
    if not legacy_names:
        return [entry.orig_filename for entry in entries]
    import chardet

    sample = b"\n".join(legacy_names.values())
    result = chardet.detect(
        sample, include_encodings=_NAME_ENCODINGS, compat_names=False, no_match_encoding=None
    )
    codec = result["encoding"] or "cp437"
    names = {name: data.decode(codec, "replace") for name, data in legacy_names.items()}
    return [names.get(entry.orig_filename, entry.orig_filename) for entry in entries]


def _normalize_name(path: Path, name: str) -> str:
    """Return `name` in NFC with forward slashes, or raise if it points outside the archive."""
    parts = PurePosixPath(unicodedata.normalize("NFC", name).replace("\\", "/")).parts
    if ".." in parts or "\0" in name or any(PureWindowsPath(part).anchor for part in parts):
        raise InputError(
            f"{path}: the member path {name[:200]!r} points outside the archive, so no member is "
            "read. Pack the files again with relative paths."
        )
    return "/".join(parts)


def _is_visible(name: str) -> bool:
    return not any(
        part in ("", "__MACOSX") or part.startswith((".", "~$")) for part in name.split("/")
    )


def _validate_entry(path: Path, name: str, entry: zipfile.ZipInfo) -> None:
    if entry.flag_bits & _ENCRYPTED_FLAG:
        raise InputError(f"{path}: the archive is encrypted. Extract it with its password first.")
    # zipfile does not bound the memory that it needs for a block of bzip2 or LZMA.
    if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        method = zipfile.compressor_names.get(entry.compress_type, entry.compress_type)  # type: ignore[attr-defined]
        raise InputError(
            f"{path}: the member {name!r} has the compression method {method}, and only deflate "
            "is read. Extract the archive first."
        )


def _make_member_count_error(path: Path) -> InputError:
    return InputError(
        f"{path}: an archive may have {MAX_MEMBERS:,} members and a directory of "
        f"{MAX_DIRECTORY_BYTES >> 20} MB, and this one has more. Extract the files that you need."
    )


class _HandleFreeFile(io.RawIOBase):
    """A file that is open only during a read, so a cached index does not lock it on Windows."""

    def __init__(self, path: Path, size: int) -> None:
        self._path, self._size, self._position = path, size, 0

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        origins = {os.SEEK_SET: 0, os.SEEK_CUR: self._position, os.SEEK_END: self._size}
        if origins[whence] + offset < 0:
            raise OSError(22, "the archive has an invalid offset")
        self._position = origins[whence] + offset
        return self._position

    def read(self, size: int = -1) -> bytes:
        # Only the central directory is read in so large a block. Parsing it would take long.
        if size > MAX_DIRECTORY_BYTES:
            raise _make_member_count_error(self._path)
        with self._path.open("rb") as file:
            file.seek(min(self._position, self._size))
            data = file.read(size)
        self._position += len(data)
        return data
