"""Opening of the zip files that contain a PPTX, DOCX or EPUB, under size limits."""

import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from lector_widgets.errors import InputError
from lector_widgets.file_io.archives import open_seekable

_OLE_SIGNATURE = b"\xd0\xcf\x11\xe0"
_ARCHIVE_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError)
# By suffix: the name of the format, and the application that saves it.
_FORMATS = {
    ".pptx": ("a PowerPoint file", "PowerPoint"),
    ".docx": ("a Word file", "Word"),
    ".epub": ("an EPUB file", "an e-book editor"),
}


@contextmanager
def open_container(path: Path, suffix: str) -> Iterator[zipfile.ZipFile]:
    """Open `path` as a file of the format `suffix`, and translate read errors to `InputError`."""
    try:
        with open_seekable(path) as file:
            if file.read(4) == _OLE_SIGNATURE and suffix != ".epub":
                raise InputError(
                    f"{path.name} is encrypted, or is in the old {suffix[:-1]} format. Open it in "
                    f"{_FORMATS[suffix][1]}, remove any password, and save it as {suffix}."
                )
            with zipfile.ZipFile(file) as archive:
                yield archive
    except InputError:
        raise
    except OSError as error:
        raise InputError(
            f"{path} cannot be read ({error.strerror}). Check its name and permissions."
        ) from error
    except _ARCHIVE_ERRORS as error:
        raise make_corruption_error(path, suffix, error) from error


def make_corruption_error(path: Path, suffix: str, cause: object) -> InputError:
    """Return the error for a `path` that is not a valid file of the format `suffix`."""
    kind, application = _FORMATS[suffix]
    return InputError(
        f"{path.name} is damaged or is not {kind} ({cause}). "
        f"Open it in {application} and save it again as {suffix}, or export it as PDF."
    )


def validate_unpacked_size(
    path: Path, label: str, members: Iterable[zipfile.ZipInfo], max_bytes: int
) -> None:
    """Raise `InputError` if `members`, which `label` describes, unpack to over `max_bytes`."""
    # zipfile never reads more than a member's declared size, so that size is an upper bound.
    size = sum(member.file_size for member in members)
    if size > max_bytes:
        raise InputError(
            f"{path.name} unpacks to {size / 2**20:,.0f} MB of {label}, and the limit is "
            f"{max_bytes / 2**20:,.0f} MB. Split the file, or export it as PDF."
        )
