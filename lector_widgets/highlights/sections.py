"""The texts that students highlight, and their segmentation into words, phrases and sentences."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lector_widgets.array_types import BoolArray, FloatArray, IndexArray
from lector_widgets.slides import Deck
from lector_widgets.topics.text.tokenization import find_word_spans

_PAGE_BREAK = "\n\n"

_ABBREVIATION = r"\b(?:[^\W\d_]|al|approx|cf|ch|dr|eq|fig|mr|mrs|ms|prof|st|vs)"
# The first alternative skips the periods in "e.g." and "E. coli"; the lookaheads skip that in 3.14.
_SENTENCE_END = re.compile(
    rf"{_ABBREVIATION}\.|(?P<end>[。！？｡]|．(?!\d)|[.!?…]+(?=[\"'”’)\]*_]*(?:\s|$|[ぁ-鿿])))",
    re.IGNORECASE,
)
_PHRASE_END = re.compile(r"[,:](?!\d)|(?<!\d)[,:]|[;、，；：—()（）]|\s[-–]\s")
_LINE_BREAK = re.compile(r"\n")
# A line break in wrapped prose: before a lowercase letter, or after 60 or more characters.
_SOFT_WRAP = re.compile(r"(?<=[^\n])\n(?=[a-z])|(?<=[^\n]{60})\n(?=[^\W\d])")
_CLOSING_MARKS = re.compile(r"[%)\]」』”]*")  # not part of a word, but displayed with its sentence


@dataclass(frozen=True, eq=False)
class Section:
    """A section of a book, or a whole deck. Offsets count the code points of `text`.

    Attributes:
        name: The section's name.
        text: The full text. For a deck, its slides' texts in order.
        deck: The deck, or None for another kind of text.
        given_words: Word offsets fixed by a word matrix, or None.
    """

    name: str
    text: str
    deck: Deck | None = None
    given_words: IndexArray | None = None

    @classmethod
    def of_deck(cls, deck: Deck) -> "Section":
        """Create a section from a deck.

        Args:
            deck: The deck whose slides' texts are joined.

        Returns:
            A section named as the deck.
        """
        return cls(deck.material, _PAGE_BREAK.join(slide.text for slide in deck.slides), deck)

    @cached_property
    def words(self) -> IndexArray:
        """The start and end of each word, in order."""
        return find_word_spans(self.text) if self.given_words is None else self.given_words

    @cached_property
    def slide_starts(self) -> IndexArray:
        """The offset in `text` of each of the deck's slides."""
        slides = self.deck.slides if self.deck else []
        lengths = np.array([len(slide.text) + len(_PAGE_BREAK) for slide in slides], np.int64)
        return np.asarray(lengths.cumsum() - lengths)

    def word_range(self, start: IndexArray, end: IndexArray) -> tuple[IndexArray, IndexArray]:
        """Convert character spans to word indices.

        Args:
            start: The spans' start offsets.
            end: The spans' exclusive end offsets.

        Returns:
            Two arrays, with the index of the first word that each span overlaps and the index after
            its last.
        """
        return self.words[:, 1].searchsorted(start, "right"), self.words[:, 0].searchsorted(end)


def split_sentences(section: Section) -> IndexArray:
    """Return the index of each sentence's first word.

    Sentences end at final punctuation, paragraphs, headings, list items and every line of a slide.
    """
    sentence_ends = {match.end() for match in _SENTENCE_END.finditer(section.text) if match["end"]}
    line_ends = _find_match_ends(_LINE_BREAK, section)
    if sentence_ends and section.deck is None:
        line_ends -= _find_match_ends(_SOFT_WRAP, section)
    return _find_first_words(section, sentence_ends | line_ends)


def split_phrases(section: Section) -> IndexArray:
    """Return the index of each phrase's first word.

    Phrases end at sentence ends, commas, colons, semicolons, dashes and parentheses.
    """
    first_words = _find_first_words(section, _find_match_ends(_PHRASE_END, section))
    return np.union1d(split_sentences(section), first_words)


def split_fixed_length(section: Section, word_count: int) -> IndexArray:
    """Return the first word of each consecutive part of `word_count` words."""
    return np.arange(0, len(section.words), word_count)


def split_equal_parts(section: Section, part_count: int) -> IndexArray:
    """Return the first word of each of `part_count` equal parts, with at least one word each."""
    word_count = len(section.words)
    return np.arange(min(part_count, word_count)) * word_count // min(part_count, word_count)


def _find_match_ends(pattern: re.Pattern[str], section: Section) -> set[int]:
    return {match.end() for match in pattern.finditer(section.text)}


def _find_first_words(section: Section, boundaries: set[int]) -> IndexArray:
    indices = np.unique(section.words[:, 0].searchsorted([0, *boundaries]))
    return indices[indices < len(section.words)]


def aggregate_by_sentence(section: Section, values: FloatArray) -> pd.DataFrame:
    """Return each sentence with the `mean` and the `peak` of its words' values.

    The other columns are section, page (in a deck), text, start, end, and its words `first:stop`.
    """
    first = split_sentences(section)
    stop = np.append(first[1:], len(values))
    start, end = section.words[first, 0], section.words[stop - 1, 1]
    texts = [
        " ".join((section.text[a:b] + _CLOSING_MARKS.findall(section.text[b : b + 4])[0]).split())
        for a, b in zip(start, end, strict=True)
    ]
    table = pd.DataFrame({"section": section.name, "text": texts, "start": start, "end": end})
    if section.deck is not None:
        pages = np.array([slide.page for slide in section.deck.slides])
        table.insert(1, "page", pages[section.slide_starts.searchsorted(start, "right") - 1])
    mean, peak = np.add.reduceat(values, first) / (stop - first), np.maximum.reduceat(values, first)
    return table.assign(mean=mean, peak=peak, first=first, stop=stop)


class Runs(NamedTuple):
    """Runs of highlighted words `first:stop`, ordered by student."""

    student: NDArray[np.intp]  # a row of the matrix
    first: NDArray[np.intp]
    stop: NDArray[np.intp]


def find_runs(mask: BoolArray) -> Runs:
    """Return the runs of True in a mask of students × words."""
    edges = np.diff(np.pad(mask.astype(np.int8), ((0, 0), (1, 1))))
    (student, first), (_, stop) = np.nonzero(edges > 0), np.nonzero(edges < 0)
    return Runs(student, first, stop)
