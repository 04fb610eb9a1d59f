"""Words: their spans, parts of speech and corpus frequencies."""

import functools
import math
import re
from enum import Enum, auto
from typing import NamedTuple

JAPANESE_RANGES = (
    "\u3005\u3006\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u9fff\uf900-\ufaff\U00020000-\U0002ffff"
)
"""Kana and kanji, for use inside a regular expression's character class."""
JAPANESE_CHARACTER = re.compile(f"[{JAPANESE_RANGES}]")
_MIN_ZIPF = 1.0


class POS(Enum):
    """A coarse part of speech: the role that a word can have in a noun phrase."""

    NOUN = auto()
    NAME = auto()  # of a person or place
    GERUND = auto()  # "paging"
    ADJECTIVE = auto()  # participles too: "linked"
    PREFIX = auto()  # 非, 2, B: never ends a phrase
    SUFFIX = auto()  # 性, 化: never starts one
    LINK = auto()  # "of", の: joins two phrases
    AMBIGUOUS = auto()  # mostly a verb or adverb, but not in "interrupt handler"
    OTHER = auto()


class Word(NamedTuple):
    """The span `start:end` of a line. Inflections and case variants share a `lemma`."""

    start: int
    end: int
    pos: POS
    lemma: str


def compute_zipf_frequency(lemma: str) -> float:
    """Return the English or Japanese Zipf frequency: 3 is once per million words, 6 per 1,000."""
    frequencies = _load_word_frequencies("en" if lemma < "\u3000" else "ja")
    # A hyphenated word is 30 times rarer than its rarest part. ユーザ may be listed as ユーザー.
    parts = lemma.split("-")
    minimum = min(frequencies.get(part, 0) + frequencies.get(f"{part}ー", 0) for part in parts)
    frequency = minimum / 30 ** (len(parts) > 1)
    return max(_MIN_ZIPF, math.log10(frequency) + 9) if frequency else _MIN_ZIPF


@functools.cache
def _load_word_frequencies(language: str) -> dict[str, float]:
    from wordfreq import get_frequency_dict

    return get_frequency_dict(language)
