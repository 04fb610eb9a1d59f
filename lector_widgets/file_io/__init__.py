"""File digests, atomic writes, and the safetensors container of saved models."""

import errno
import hashlib
import io
import json
import os
import shutil
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias, cast

from lector_widgets.errors import InputError
from lector_widgets.file_io.archives import open_binary

if TYPE_CHECKING:
    from numpy.typing import NDArray

_Arrays: TypeAlias = "dict[str, NDArray[Any]]"


def compute_file_digest(path: Path) -> bytes:
    """Return the SHA-256 of the decompressed content of a file or archive member."""
    with open_binary(path) as file:
        return hashlib.file_digest(cast(io.BufferedReader, file), "sha256").digest()


@contextmanager
def replace_atomically(path: Path) -> Iterator[Path]:
    """Yield a temporary path beside `path`, and rename it to `path` if the block succeeds."""
    temporary_path = path.with_name(f".{uuid.uuid4().hex}{path.suffix}")
    try:
        yield temporary_path
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)


@contextmanager
def write_user_file(path: Path) -> Iterator[Path]:
    """Atomically replace a file that the user named. An `OSError` becomes an `InputError`.

    A symbolic link is followed. An existing file keeps its permissions, and its new content is
    readable only by its owner until it is complete.
    """
    try:
        target = Path(os.path.realpath(path))
        exists = os.path.lexists(target)
        if exists and not target.is_file():
            raise OSError(errno.EINVAL, "it is not a regular file")
        with replace_atomically(target) as temporary_path:
            temporary_path.touch(0o600 if exists else 0o666, exist_ok=False)
            yield temporary_path
            # Without fsync, a power failure could persist the rename but not the content.
            with temporary_path.open("r+b") as file:
                os.fsync(file.fileno())
            if target.exists():
                _copy_permissions(target, temporary_path)
    except OSError as error:
        raise InputError(
            f"{path}: cannot be written ({error.strerror}). Choose a file in a writable "
            "directory with free space, and close it if another program has it open."
        ) from error


def serialize_model(format_name: str, version: int, header: str, arrays: _Arrays) -> bytes:
    """Return the content of a safetensors file with a checksum."""
    from safetensors.numpy import save

    # safetensors writes an array's raw buffer and ignores its strides.
    arrays = {name: array.copy(order="C") for name, array in arrays.items()}
    metadata = {"format": format_name, "version": str(version), "model": header}
    return save(arrays, metadata | {"sha256": _compute_checksum(header, arrays)})


def save_model(path: Path, format_name: str, version: int, header: str, arrays: _Arrays) -> None:
    """Write the result of `serialize_model`. A failure leaves an existing file unchanged."""
    with write_user_file(path) as temporary_path:
        temporary_path.write_bytes(serialize_model(format_name, version, header, arrays))


@contextmanager
def open_model_file(
    source: Path | bytes, class_name: str, format_name: str, version: int
) -> Iterator[tuple[str, _Arrays]]:
    """Yield the header and arrays of a safetensors file, or its bytes, that `class_name` saved.

    A parsing error inside the block is raised as an `InputError` about a damaged file.
    """
    from safetensors import SafetensorError

    name = source if isinstance(source, Path) else "The serialized model"
    if isinstance(source, Path) and not source.is_file():
        raise InputError(f"{name}: there is no such file. Give one that {class_name}.save wrote.")
    try:
        with _open_tensors(source) as (metadata, tensors):
            if metadata.get("format") != format_name:
                raise InputError(
                    f"{name}: this is not a saved {class_name}. Give a file that save() wrote."
                )
            if int(metadata["version"]) > version:
                raise InputError(
                    f"{name}: a newer Lector wrote this, in format {metadata['version']}; this "
                    f"one reads format {version}. Upgrade Lector to open it."
                )
            arrays = {key: array.copy() for key, array in tensors}
        checksum = _compute_checksum(metadata["model"], arrays)
        if metadata.get("sha256", checksum) != checksum:  # format 1 need not have one
            raise ValueError
        yield metadata["model"], arrays
    except InputError:
        raise
    except OSError as error:
        raise InputError(f"{name}: cannot be read ({error}). Check its permissions.") from None
    except (SafetensorError, LookupError, RuntimeError, TypeError, ValueError):
        raise InputError(
            f"{name}: this is not a saved {class_name}, or it is damaged. Save the model again."
        ) from None


@contextmanager
def _open_tensors(
    source: Path | bytes,
) -> Iterator[tuple[dict[str, str], "Iterable[tuple[str, NDArray[Any]]]"]]:
    """Yield the metadata and the named arrays. A file's arrays are read only when iterated."""
    from safetensors import safe_open
    from safetensors.numpy import load

    if isinstance(source, Path):
        with safe_open(source, "np") as file:
            keys = file.keys()
            yield file.metadata() or {}, ((key, file.get_tensor(key)) for key in keys)
    else:
        arrays = load(source)  # validates the JSON header, but does not return its metadata
        header_end = 8 + int.from_bytes(source[:8], "little")
        yield json.loads(source[8:header_end]).get("__metadata__") or {}, arrays.items()


def _copy_permissions(source: Path, destination: Path) -> None:
    """Copy the group, mode and access control list, granting nobody more than `source` does."""
    status = source.stat()
    # A file system without POSIX permissions may refuse these calls.
    if destination.stat().st_gid != status.st_gid:
        with suppress(PermissionError):
            shutil.chown(destination, group=status.st_gid)
    with suppress(PermissionError):
        if destination.stat().st_gid == status.st_gid:
            shutil.copystat(source, destination)
            os.utime(destination)
        else:  # each of the two groups gets only what both the group and other users had
            common_bits = status.st_mode & (status.st_mode >> 3) & stat.S_IRWXO
            destination.chmod(status.st_mode & stat.S_IRWXU | common_bits << 3 | common_bits)


def _compute_checksum(header: str, arrays: _Arrays) -> str:
    digest = hashlib.sha256(header.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype} {array.shape}".encode() + array.tobytes())
    return digest.hexdigest()
