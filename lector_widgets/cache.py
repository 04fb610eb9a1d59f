"""A disk cache of arrays. Every entry can be recomputed, so a lost one is only a cache miss."""

import functools
import hashlib
import io
import os
import zlib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from numpy.typing import NDArray

from lector_widgets.file_io import replace_atomically

FORMAT_VERSION = 1
MAX_BYTES = 4 * 2**30
_CHECKSUM_BYTES = 4

Arrays = Mapping[str, NDArray[Any]]


def get_cache_directory() -> Path:
    """Return the cache directory, under `LECTOR_CACHE` or the platform's user cache directory."""
    root = os.environ.get("LECTOR_CACHE") or platformdirs.user_cache_dir("lector", appauthor=False)
    return Path(root, f"format-{FORMAT_VERSION}")


def get_entry_path(package: str, *inputs: str | bytes, suffix: str = ".npz") -> Path:
    """Return the path of the entry that the subpackage `package` computes from `inputs`."""
    digest = hashlib.sha256(compute_source_digest(package))
    for part in inputs:
        data = part.encode(errors="surrogatepass") if isinstance(part, str) else part
        digest.update(hashlib.sha256(data).digest())
    return get_cache_directory() / f"{package}-{digest.hexdigest()[:32]}{suffix}"


def load_arrays(path: Path) -> Arrays | None:
    """Return an entry's arrays, or None if it is absent or damaged."""
    try:
        data = path.read_bytes()
    except OSError:
        return None
    archive, checksum = data[:-_CHECKSUM_BYTES], data[-_CHECKSUM_BYTES:]
    if not archive or _compute_checksum(archive) != checksum:
        return None
    with np.load(io.BytesIO(archive), allow_pickle=False) as stored:
        return dict(stored)


def store_arrays(path: Path, arrays: Arrays) -> None:
    """Write an entry. An `OSError`, such as a full or read-only disk, is ignored."""
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        _evict_oldest_entries(path.parent)
        np.savez(archive := io.BytesIO(), allow_pickle=False, **arrays)
        with replace_atomically(path) as temporary_path:
            temporary_path.write_bytes(archive.getvalue() + _compute_checksum(archive.getvalue()))


def delete_entry(path: Path) -> None:
    """Delete an entry if it exists."""
    with suppress(OSError):
        path.unlink()


def _compute_checksum(archive: bytes) -> bytes:
    # A zip's CRCs miss a corrupt central directory, and an array whose shape has shrunk.
    return zlib.crc32(archive).to_bytes(_CHECKSUM_BYTES)


@functools.cache
def _evict_oldest_entries(directory: Path) -> None:
    """Delete the oldest entries past `MAX_BYTES`, once in each process."""
    total_bytes = 0
    files = []
    for file in directory.iterdir():
        with suppress(FileNotFoundError):  # another process renamed it
            files.append((file.stat(), file))
    for status, file in sorted(files, key=lambda pair: -pair[0].st_mtime):
        total_bytes += status.st_size
        if total_bytes > MAX_BYTES:
            delete_entry(file)


@functools.cache
def compute_source_digest(package: str) -> bytes:
    """Hash a subpackage's source, so that a change of code invalidates its cache entries."""
    sources = sorted((Path(__file__).parent / package).rglob("*.py"))
    return hashlib.sha256(b"".join(source.read_bytes() for source in sources)).digest()
