"""Decoding of text files, with encoding detection by chardet."""

import io
import re
from collections.abc import Iterator
from pathlib import Path

import chardet

from lector_widgets.errors import SettingError
from lector_widgets.file_io import archives

# A byte-order mark, an escape sequence or the byte structure identifies these with certainty.
CERTAIN_ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "iso2022_jp_2")
# Without a candidate list, chardet misdetects the code page of half of Western class lists.
COMMON_ENCODINGS = ("cp932", "cp1252")
RARE_ENCODINGS = ("cp1251", "euc_jis_2004", "cp949", "gb18030", "big5hkscs")
MIN_RARE_CONFIDENCE = 0.12  # a list of names scores up to 0.1 in an incorrect encoding
SAMPLE_BYTES = 200_000
BLOCK_CHARACTERS = 2**17  # fits in the CPU cache

_ADVICE = (
    'Set encoding to the encoding of the file, such as "cp932" or "cp1252", or save the file as '
    "UTF-8 (in Excel, as “CSV UTF-8”)."
)


def read_text(path: Path, encoding: str | None = None) -> str:
    """Return a file's text with LF line endings. `encoding` is as in `read_text_blocks`."""
    blocks, character_count = [], 0
    for block in read_text_blocks(path, encoding=encoding):
        blocks.append(block)
        character_count += len(block)
        archives.validate_in_memory_size(path, character_count)
    return "".join(blocks)


def read_text_blocks(
    path: Path, head_only: bool = False, encoding: str | None = None
) -> Iterator[str]:
    """Yield a file's text in blocks of whole lines, to bound memory use.

    Args:
        path: The text file, which may be a gzip file or a member of an archive.
        head_only: Whether to stop after the first block.
        encoding: The file's codec, unless that is in `CERTAIN_ENCODINGS`, so that
            one setting serves a UTF-8 log and a legacy gradebook. By default it is detected.

    Raises:
        SettingError: `encoding` is no text codec, or the file cannot be decoded.
    """
    validate_encoding(encoding)
    codec = _detect_codec(path, head_only, encoding)
    max_line_length = archives.MAX_IN_MEMORY_BYTES if archives.is_compressed(path) else -1
    with archives.open_binary(path) as stream, io.TextIOWrapper(stream, codec) as file:
        try:
            while block := file.read(BLOCK_CHARACTERS) + file.readline(max_line_length):
                archives.validate_in_memory_size(path, len(block))
                if "\0" in block:
                    cause = "the file has NUL characters. Remove them, or check its encoding."
                    raise _make_error(f"{path}: {cause}")
                yield block
                if head_only:
                    return
        except UnicodeError as error:
            context = ""
            if isinstance(error, UnicodeDecodeError):
                nearby_bytes = error.object[max(error.start - 40, 0) : error.end + 10]
                context = f" near {nearby_bytes.decode('ascii', 'replace')!r}"
            raise _make_error(
                f"{path}: the text{context} is not valid {codec}. All or part of the file is in "
                "another encoding."
            ) from error


def validate_encoding(encoding: str | None) -> None:
    """Raise `SettingError` unless `encoding` is None or the name of a text codec."""
    try:
        "".encode("utf-8" if encoding is None else encoding)
    except (LookupError, TypeError, ValueError) as error:
        raise _make_error(f"The encoding {encoding!r} is not a known text encoding.") from error


def _detect_codec(path: Path, head_only: bool, encoding: str | None) -> str:
    results = chardet.detect_all(
        _read_sample(path, head_only),
        ignore_threshold=True,
        include_encodings=CERTAIN_ENCODINGS
        + (() if encoding else COMMON_ENCODINGS + RARE_ENCODINGS),
        compat_names=False,
        no_match_encoding=None,
    )
    # For `café`, cp1251 ties with cp1252.
    result = max(results, key=lambda result: (result["confidence"], result["encoding"] == "cp1252"))
    codec = result["encoding"] or encoding
    is_rare = result["encoding"] in RARE_ENCODINGS
    if codec is None or (is_rare and result["confidence"] < MIN_RARE_CONFIDENCE):
        raise _make_error(f"{path}: the text encoding cannot be detected.")
    return codec


def _read_sample(path: Path, head_only: bool) -> bytes:
    """Return the first cells that are not ASCII. ASCII around them would bias chardet to cp1252."""
    with archives.open_binary(path) as file:
        while block := file.read(SAMPLE_BYTES) + file.readline(SAMPLE_BYTES):
            if b"\0" in block or b"\x1b" in block:  # UTF-16 and ISO-2022 cannot be split
                return block
            if not block.isascii():
                cells = re.split(rb"[\t\n\r,;]", block)
                return b"".join(cell + b"\n" for cell in cells if not cell.isascii())
            if head_only:
                break
    return b""


def _make_error(cause: str) -> SettingError:
    return SettingError(f"{cause} {_ADVICE}", "encoding", COMMON_ENCODINGS + RARE_ENCODINGS)
