"""Splits text of mixed Japanese and English into lines of tagged words."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lector_widgets.topics.text.english import tag_english
from lector_widgets.topics.text.japanese import tag_japanese
from lector_widgets.topics.text.words import Word


class Line(NamedTuple):
    """A line that starts at `offset` in its text. The spans of `words` are relative to the line."""

    offset: int
    text: str
    words: tuple[Word, ...]


def split_lines(text: str) -> Iterator[Line]:
    """Yield every line of `text`, empty ones included. Punctuation is not a word."""
    offset = 0
    for line in text.split("\n"):
        yield Line(offset, line, _tag_line(line))
        offset += len(line) + 1


def find_word_spans(text: str) -> NDArray[np.int64]:
    """Return the start and end of each word of `text`."""
    lines = split_lines(text)
    spans = [(line.offset + w.start, line.offset + w.end) for line in lines for w in line.words]
    return np.array(spans, np.int64).reshape(-1, 2)


@functools.lru_cache(maxsize=2**12)
def _tag_line(line: str) -> tuple[Word, ...]:
    return tuple(sorted([*tag_english(line), *tag_japanese(line)], key=lambda word: word.start))
