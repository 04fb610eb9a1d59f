"""CSV export for spreadsheet programs."""

from __future__ import annotations

import csv
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from lector_widgets.errors import InputError
from lector_widgets.file_io import write_user_file

if TYPE_CHECKING:
    import pandas as pd

# Japanese Excel accepts both character widths.
FORMULA_PREFIXES = ("=", "+", "-", "@", "＝", "＋", "－", "＠")
MAX_HEADER_CHARACTERS = 100_000  # within the csv module's field size limit


def write_csv(
    frame: pd.DataFrame, path: str | Path, *, replaceable_headers: Iterable[Sequence[str]] = ()
) -> None:
    """Write `frame` without its index, atomically, and never over a different kind of file.

    Args:
        frame: The table to write.
        path: The output file. If it exists and is not empty, its header must be the columns of
            `frame` or one of `replaceable_headers`.
        replaceable_headers: The other headers that the caller's export writes.
    """
    output_path = Path(path).expanduser()
    validate_replaceable(output_path, [list(map(str, frame.columns)), *replaceable_headers])
    escaped = frame.rename(columns=_escape_formula)
    for index, dtype in enumerate(frame.dtypes):
        if dtype.kind in "OU":
            escaped.isetitem(index, frame.iloc[:, index].map(_escape_formula).array)
    # Without the byte-order mark, Excel decodes Japanese text incorrectly.
    with (
        write_user_file(output_path) as temporary_path,
        temporary_path.open("w", encoding="utf-8-sig", newline="") as file,
    ):
        escaped.to_csv(file, index=False, lineterminator="\r\n")


def validate_replaceable(path: str | Path, headers: Iterable[Sequence[str]]) -> None:
    """Raise `InputError` if `path` is a non-empty file whose header is none of `headers`.

    `write_csv` calls this. Call it directly to fail before a long computation.
    """
    path = Path(path).expanduser()
    try:
        if not path.is_file():
            return
        with path.open(encoding="utf-8-sig", errors="replace", newline="") as file:
            prefix = file.read(MAX_HEADER_CHARACTERS)
    except OSError as error:
        raise InputError(
            f"{path}: cannot be read ({error.strerror}), so it was not overwritten. "
            "Choose another file name."
        ) from error
    existing_header = next(csv.reader(prefix.splitlines(keepends=True)), None)
    if prefix and existing_header not in [list(map(_escape_formula, header)) for header in headers]:
        raise InputError(
            f"{path}: this file holds something else, so it was not overwritten. "
            "Move it, or choose another file name."
        )


def _escape_formula(value: object) -> object:
    """Prefix an apostrophe to text that a spreadsheet would evaluate as a formula."""
    is_formula = isinstance(value, str) and value.lstrip().startswith(FORMULA_PREFIXES)
    return f"'{value}" if is_formula else value
