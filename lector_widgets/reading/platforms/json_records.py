"""Streaming of the records of a JSON file: JSON Lines, an array, an envelope or one object.

Records are yielded as undecoded text. Text that is not a record is yielded too, so that the
decoder counts it at its location.
"""

import codecs
import io
import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from lector_widgets.errors import InputError
from lector_widgets.file_io.archives import open_binary
from lector_widgets.tables import Origin

BLOCK_BYTES = 2**19  # fits in the CPU cache
HEAD_BYTES = 2**18  # read for detection
MAX_RECORD_BYTES = 2**22
MAX_SYNTAX_ERRORS = 1_000  # outside JSON Lines, where each one needs a search for the next record

_HEAD_RECORD_COUNT = 100
_STRING = r'"(?:[^"\\]|\\.)*+"'
_SCALAR = rf"(?:{_STRING}|[-+.\w]++)"
_SEPARATORS = re.compile(r"(?:[\s,\[\]}\0]++|#[^\n]*+\n)*+", re.ASCII)
_ENVELOPE_MEMBER = re.compile(rf"({_STRING})\s*:\s*({_SCALAR})(?=\s*[,}}])")
_OBJECT_START = re.compile(r'\{\s*"')
# `parse_int=str`, since `int` rejects thousands of digits.
_SCANNER = json.JSONDecoder(parse_int=str)
_ARRAY_DECODER = msgspec.json.Decoder(list[msgspec.Raw])
_OBJECT_DECODER = msgspec.json.Decoder(dict[str, msgspec.Raw])
DECODE_ERRORS = (msgspec.DecodeError, UnicodeDecodeError, RecursionError)


@dataclass(frozen=True)
class RecordLayout:
    """The keys that identify a format's records, and the key of an envelope's array of them."""

    keys: frozenset[str]
    envelope_key: str = "records"

    def is_record(self, text: bytes) -> bool:
        """Return whether `text` is exactly one JSON object with all of `keys`."""
        try:
            return self.keys <= _OBJECT_DECODER.decode(text).keys()
        except DECODE_ERRORS:
            return False


class RecordBlock(NamedTuple):
    """Consecutive lines or records of a file."""

    origin: Origin
    first_number: int
    texts: Sequence[bytes]
    has_next_page: bool = False  # the latest envelope links to `more` records


def has_records(source: object, layout: RecordLayout) -> bool:
    """Return whether `source` is a readable file whose start has a record of `layout`."""
    if not isinstance(source, str | Path):
        return False
    try:
        head = next(_read_chunks(Path(source).expanduser()), b"")
        if not all(f'"{key}"'.encode() in head for key in layout.keys):
            return False
        texts = chain.from_iterable(_DocumentSplitter([head], layout, str(source)))
        return _is_json_lines(head, layout) or any(map(layout.is_record, texts))
    except (InputError, OSError):
        return False


def read_record_blocks(path: Path, layout: RecordLayout) -> Iterator[RecordBlock]:
    """Yield the lines of a JSON Lines file, or else the records of a JSON file, in blocks."""
    chunks = _read_chunks(path)
    head, number = next(chunks, b""), 1
    chunks = chain([head], chunks)
    if _is_json_lines(head, layout):
        for lines in _split_lines(chunks):
            yield RecordBlock(Origin(str(path), "line"), number, lines)
            number += len(lines)
    else:
        splitter = _DocumentSplitter(chunks, layout, str(path))
        for texts in splitter:
            yield RecordBlock(Origin(str(path), "record"), number, texts, splitter.has_next_page)
            number += len(texts)


def recover_records(line: bytes, layout: RecordLayout) -> list[bytes]:
    """Return the texts in a line that is not exactly one record.

    A blank or `#` line has none, and an envelope has several. A logger's prefix is removed.
    """
    if line.lstrip().startswith(b"#"):
        return []
    if layout.is_record(text := _strip_prefix(line)):
        return [text]
    try:
        return list(chain.from_iterable(_DocumentSplitter([line], layout, "The line")))
    except InputError:
        return [line]


def _read_chunks(path: Path) -> Iterator[bytes]:
    """Yield a file's content as UTF-8 without a byte-order mark. The first chunk is its head."""
    with open_binary(path) as stream:
        head = stream.read(HEAD_BYTES)
        chunks: Iterator[bytes] = chain([head], iter(lambda: stream.read(BLOCK_BYTES), b""))
        codec = json.detect_encoding(head)
        if codec != "utf-8":
            chunks = map(str.encode, codecs.iterdecode(chunks, codec, "replace"))
        # JSON has no literal CR inside a string, so this changes only line ends.
        has_cr_line_ends = b"\n" not in head
        for chunk in chunks:
            yield chunk.replace(b"\r", b"\n") if has_cr_line_ends else chunk


def _strip_prefix(line: bytes) -> bytes:
    return line[max(line.find(b"{"), 0) :]


def _is_json_lines(head: bytes, layout: RecordLayout) -> bool:
    lines = (line for line in io.BytesIO(head) if b"{" in line and not line.startswith(b"#"))
    return any(layout.is_record(_strip_prefix(line)) for line in islice(lines, _HEAD_RECORD_COUNT))


def _split_lines(chunks: Iterable[bytes]) -> Iterator[list[bytes]]:
    """Yield whole lines. One that is far longer than `MAX_RECORD_BYTES` is truncated."""
    remainder = b""
    for chunk in chunks:
        lines = io.BytesIO(chunk).readlines()
        lines[0] = remainder + lines[0]
        remainder = b"" if lines[-1].endswith(b"\n") else lines.pop()[:MAX_RECORD_BYTES]
        yield lines
    yield [remainder]


class _DocumentSplitter:
    """An iterable of the records in any sequence of arrays, envelopes and objects, by chunk.

    After a syntax error it resumes at the next object that has the keys of `layout`.
    """

    def __init__(self, chunks: Iterable[bytes], layout: RecordLayout, source_name: str) -> None:
        self._chunks, self._layout, self._source_name = chunks, layout, source_name
        array_start = rf'"{layout.envelope_key}"\s*:\s*\['
        self._array_start = re.compile(array_start)
        self._envelope_start = re.compile(
            rf"\{{(?:\s*{_STRING}\s*:\s*{_SCALAR}\s*,)*+\s*{array_start}"
        )
        self._is_recovering, self._error_count = False, 0
        self.has_next_page = False

    def __iter__(self) -> Iterator[list[bytes]]:
        remainder = ""
        for chunk in chain(self._chunks, [None]):
            # Latin-1 maps each byte to one character, so the UTF-8 of a record is preserved.
            buffer = remainder + (chunk or b"").decode("latin-1")
            texts, end = self._split_array_items(buffer)
            end = self._scan(buffer, end, texts, is_last=chunk is None)
            remainder = buffer[end:]
            yield texts

    def _split_array_items(self, buffer: str) -> tuple[list[bytes], int]:
        """Return the leading array items and their end, several times faster than `_scan`.

        Counting braces only proposes the end, since strings may have braces. The decoder checks it.
        """
        if self._is_recovering or not buffer.startswith("{") or self._array_start.search(buffer):
            return [], 0
        data = buffer.encode("latin-1")
        characters = np.frombuffer(data, np.uint8)
        braces = np.flatnonzero((characters == ord("{")) | (characters == ord("}")))
        depths = np.where(characters[braces] == ord("{"), 1, -1).cumsum()
        end = int(braces[depths == 0].max(initial=0)) + 1
        with suppress(*DECODE_ERRORS):
            return list(map(bytes, _ARRAY_DECODER.decode(b"[%b]" % data[:end]))), end
        return [], 0

    def _scan(self, buffer: str, position: int, texts: list[bytes], is_last: bool) -> int:
        """Append the records from `position` to `texts`. Return the start of an incomplete one."""
        while (position := self._find_value(buffer, position)) < len(buffer):
            if envelope := self._envelope_start.match(buffer, position):
                self._read_link(_ENVELOPE_MEMBER.findall(envelope[0]) or [('"more"', '""')])
                position = envelope.end()
            elif member := _ENVELOPE_MEMBER.match(buffer, position):
                self._read_link([(member[1], member[2])])
                position = member.end()
            elif end := _find_value_end(buffer, position):
                text = buffer[position:end].encode("latin-1")
                if not self._is_recovering or self._layout.is_record(text):
                    texts.append(text)
                    self._is_recovering = False
                position = end
            elif not is_last and len(buffer) - position < MAX_RECORD_BYTES:
                return position
            else:
                self._count_error()
                texts += [] if self._is_recovering else [b"{"]
                self._is_recovering, position = True, position + 1
        return len(buffer)

    def _find_value(self, buffer: str, position: int) -> int:
        if self._is_recovering:
            start = _OBJECT_START.search(buffer, position)
            # The buffer may end between a brace and its first key.
            last_brace = buffer.rfind("{", position) if start is None else start.start()
            return len(buffer) if last_brace < 0 else last_brace
        separators = _SEPARATORS.match(buffer, position)
        assert separators
        return separators.end()

    def _read_link(self, members: Iterable[tuple[str, str]]) -> None:
        for key, value in members:
            if key == '"more"':
                self.has_next_page = value not in ('""', "null")

    def _count_error(self) -> None:
        self._error_count += 1
        if self._error_count > MAX_SYNTAX_ERRORS:
            raise InputError(
                f"{self._source_name}: the JSON has more than {MAX_SYNTAX_ERRORS:,} syntax errors. "
                "Export it again, as JSON Lines if possible."
            )


def _find_value_end(buffer: str, position: int) -> int | None:
    """Return the end of the object at `position`, or None if there is no valid, complete one."""
    if buffer[position] == "{":
        with suppress(json.JSONDecodeError, RecursionError):
            return _SCANNER.raw_decode(buffer, position)[1]
    return None
