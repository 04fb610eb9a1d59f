"""The rules that select candidate phrases from a line, and the detection of acronyms."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from lector_widgets.topics.text.tokenization import Line
from lector_widgets.topics.text.words import POS, Word

MAX_WORDS = 6
MAX_SUBPHRASE_WORDS = 4
MAX_CHARACTERS = 60

ACRONYM = re.compile(r"[A-Z]{2,6}s?")
_SEPARATOR = re.compile(r" ?[(:] ?| [-–=] ")
_NOUN_POS = {POS.NOUN, POS.NAME, POS.GERUND}
_HEAD_POS = _NOUN_POS | {POS.SUFFIX}
_PHRASE_POS = _HEAD_POS | {POS.ADJECTIVE, POS.PREFIX}


class Phrase(NamedTuple):
    """The words `first:stop` of a line, and whether their noun phrase continues on either side."""

    first: int
    stop: int
    cut_left: bool = False
    cut_right: bool = False


CandidateRule = Callable[[Line], Iterator[Phrase]]


def get_phrase_text(line: Line, phrase: Phrase) -> str:
    """Return the substring of `line` that `phrase` spans."""
    return line.text[line.words[phrase.first].start : line.words[phrase.stop - 1].end]


def find_noun_pairs(line: Line) -> Iterator[Phrase]:
    """Yield the paper's candidates: each noun, and each pair of adjacent nouns."""
    for first, stop in _find_pos_runs(line, _NOUN_POS):
        for i in range(first, stop):
            yield from (Phrase(i, j) for j in (i + 1, i + 2) if j <= stop)


def find_maximal_phrases(line: Line) -> Iterator[Phrase]:
    """Yield each maximal run of adjectives and nouns that ends in a noun."""
    for first, stop in _find_noun_chunks(line):
        if line.words[stop - 1].pos in _HEAD_POS:
            yield Phrase(first, stop)


def find_short_phrases(line: Line) -> Iterator[Phrase]:
    """Yield each run of up to three adjectives and nouns that ends in a noun."""
    for span in _find_noun_chunks(line):
        for phrase in _find_subphrases(line, Phrase(*span)):
            if phrase.stop - phrase.first <= 3 and line.words[phrase.stop - 1].pos in _HEAD_POS:
                yield phrase


def find_nested_phrases(line: Line) -> Iterator[Phrase]:
    """Yield noun chunks, their subphrases, and their extensions over linking or ambiguous words."""
    chunks = [Phrase(*span) for span in _find_noun_chunks(line)]
    for chunk in chunks:
        yield from _find_subphrases(line, chunk)
    yield from (phrase for phrase in _extend_chunks(line, chunks) if _is_well_formed(line, phrase))


def _find_subphrases(line: Line, chunk: Phrase) -> Iterator[Phrase]:
    for first in range(chunk.first, chunk.stop):
        for stop in range(first + 1, min(chunk.stop, first + MAX_WORDS) + 1):
            phrase = Phrase(first, stop, first > chunk.first, stop < chunk.stop)
            ends_in_modifier = line.words[stop - 1].pos is POS.ADJECTIVE and phrase.cut_right
            is_within_limit = stop - first <= MAX_SUBPHRASE_WORDS or phrase == chunk
            if is_within_limit and not ends_in_modifier and _is_well_formed(line, phrase):
                yield phrase


def _extend_chunks(line: Line, chunks: list[Phrase]) -> Iterator[Phrase]:
    """Join `chunks` across "of" and の, and to an ambiguous word on either side."""
    by_stop = {chunk.stop: chunk for chunk in chunks}
    by_first = {chunk.first: chunk for chunk in chunks}
    for i, word in enumerate(line.words):
        left = by_stop.get(i) if i in by_stop and _is_adjacent(line, i) else None
        right = by_first.get(i + 1) if i + 1 in by_first and _is_adjacent(line, i + 1) else None
        if word.pos is POS.LINK and left and right:
            yield Phrase(left.first, right.stop)
        elif word.pos is POS.AMBIGUOUS:
            yield Phrase(i, i + 1, left is not None, right is not None)
            if left:
                yield Phrase(left.first, i + 1, False, right is not None)
            if right:
                yield Phrase(i, right.stop, left is not None, False)
            if left and right:
                yield Phrase(left.first, right.stop)


def _is_well_formed(line: Line, phrase: Phrase) -> bool:
    return (
        phrase.stop - phrase.first <= MAX_WORDS
        and line.words[phrase.first].pos is not POS.SUFFIX
        and line.words[phrase.stop - 1].pos is not POS.PREFIX
    )


def _find_noun_chunks(line: Line) -> Iterator[tuple[int, int]]:
    """Yield runs of phrase words, split where an English adjective follows a noun."""
    for first, stop in _find_pos_runs(line, _PHRASE_POS):
        for i in range(first + 1, stop):  # as in "processes waiting"
            previous, word = line.words[i - 1], line.words[i]
            if word.pos is POS.ADJECTIVE and previous.pos is POS.NOUN and word.lemma.isascii():
                yield first, i
                first = i
        yield first, stop


def _find_pos_runs(line: Line, allowed_pos: set[POS]) -> Iterator[tuple[int, int]]:
    """Yield the maximal runs of adjacent words whose part of speech is in `allowed_pos`."""
    first = None
    for i, word in enumerate(line.words):
        if first is not None and not (word.pos in allowed_pos and _is_adjacent(line, i)):
            yield first, i
            first = None
        if first is None and word.pos in allowed_pos:
            first = i
    if first is not None:
        yield first, len(line.words)


def _is_adjacent(line: Line, i: int) -> bool:
    """Return whether word `i` adjoins word `i - 1`. In Japanese, a space separates phrases."""
    previous, word = line.words[i - 1], line.words[i]
    gap = line.text[previous.end : word.start]
    return not gap or (gap == " " and max(previous.lemma[:1], word.lemma[:1]) < "\u3000")


def find_acronyms(line: Line) -> Iterator[tuple[Phrase, Phrase]]:
    """Yield each (acronym, long form) of "virtual memory (VM)" or "VM (virtual memory)"."""
    words, text = line.words, line.text
    for i, word in enumerate(words):
        if not ACRONYM.fullmatch(text, word.start, word.end):
            continue
        long_forms = []
        for length in range(2, len(word.lemma) + 2):
            if i >= length and _SEPARATOR.fullmatch(text, words[i - 1].end, word.start):
                long_forms.append(Phrase(i - length, i))
            if i + length < len(words) and _SEPARATOR.fullmatch(text, word.end, words[i + 1].start):
                long_forms.append(Phrase(i + 1, i + 1 + length))
        for phrase in long_forms:
            if _get_initials(words[phrase.first : phrase.stop]) == word.lemma:
                yield Phrase(i, i + 1), phrase


def _get_initials(words: tuple[Word, ...]) -> str:
    inner = [word for word in words[1:-1] if word.pos is not POS.LINK]
    parts = (part for word in (words[0], *inner, words[-1]) for part in word.lemma.split("-"))
    return "".join(part[:1] for part in parts)
