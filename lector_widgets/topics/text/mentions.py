"""Indexes a deck's words and its mentions of candidate topics, each with its layout cues."""

import re
import unicodedata
import zlib
from enum import IntFlag, auto
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from lector_widgets.slides import Deck, Slide, Style
from lector_widgets.slides.boilerplate import mask_recurring_bodies
from lector_widgets.topics.text.candidates import (
    MAX_CHARACTERS,
    CandidateRule,
    Phrase,
    find_acronyms,
    get_phrase_text,
)
from lector_widgets.topics.text.speech import find_spoken_phrases
from lector_widgets.topics.text.tokenization import Line, split_lines
from lector_widgets.topics.text.words import POS, compute_zipf_frequency


class Cue(IntFlag):
    """A layout or wording feature of one mention."""

    CUT_LEFT = auto()  # "table" in "page table"
    CUT_RIGHT = auto()  # "page" in "page table"
    TITLE = auto()
    WHOLE_LINE = auto()
    LINE_START = auto()
    EMPHASIS = auto()
    QUOTED = auto()
    DEFINED = auto()
    LABEL = auto()  # "Deadlock: ..."
    GLOSSED = auto()  # next to or inside parentheses: "virtual memory (VM)"
    CODE = auto()
    CREDIT = auto()  # on a line that names a source
    NAME = auto()
    AMBIGUOUS = auto()  # contains a word that is usually a verb
    LINKED = auto()  # "law of large numbers"
    PROSE = auto()  # in a sentence


_CODE_LINE = re.compile(
    r"[{};]\s*$|^\s*(>>>|\$ |//|#include)|\w\(.*\)|[=!<>+]=|\w = |\w\[\w*\]|->"
    r"|^(for|while|if|elif|else|def|class|try|except)\b.*:$|^(import|return) \S+$|[\[{]['\"]"
)
_CREDIT_LINE = re.compile(
    r"\W?((image |data )?(sources?|credits?|references?|出典|出所|引用) ?:)|.*©", re.I
)
_DEFINING_PREFIX = re.compile(
    r"\b(called|known as|termed|call (this|it|these|them)|definition:?|define[sd]?( as)?)"
    r"( an?| the)? [\"“']?$",
    re.IGNORECASE,
)
_DEFINING_SUFFIX = re.compile(
    r"[\"”'」』]? ?(\([^)]{1,40}\))? ?"
    r"((is|are) (an?|the|when)\b|means\b|refers to\b|iff?\b"
    r"|とは|と[、,]?(呼|よ[ぶびば]|言[いう]|い[いう]))"
)
_LABEL_SUFFIX = re.compile(r" ?(\([^)]{1,40}\))? ?(:|[–—] ?|- |\.\.\.)")
_LINE_PREFIX = re.compile(r"(\d+[.)] ?|(an?|the) |[\W_])*", re.IGNORECASE)
_MIN_SENTENCE_WORDS = 7


_OPTIONAL_CHARACTERS = re.compile("-|(?<=[ァ-ヺー]{2}[タダザサバパラャィリ])ー")  # ユーザー, ユーザ

_WORD_DTYPE = np.dtype([(name, np.int32) for name in ("slide", "start", "end", "lemma")])
_MENTION_DTYPE = np.dtype(
    [(name, np.int32) for name in ("slide", "first", "stop", "key", "spelling", "cues")]
    + [("line", np.uint32)]
)


def index_deck(deck: Deck, find_candidates: CandidateRule) -> dict[str, NDArray[Any]]:
    """Return a deck's index, as arrays that can be cached.

    A mention covers `words[first:stop]`. Its `key` and `spelling`, and a word's `lemma`, index the
    arrays of those names. Mentions on identical lines have the same `line` hash.
    """
    words: list[tuple[int, ...]] = []
    mentions: list[tuple[int, ...]] = []
    lemmas: dict[str, int] = {}
    keys: dict[str, int] = {}
    spellings: dict[str, int] = {}
    acronyms: list[tuple[str, str]] = []
    if deck.is_timed:
        find_candidates = partial(find_spoken_phrases, find_candidates=find_candidates)
    for row, slide in enumerate(deck.slides):
        for line in split_lines(slide.text):
            shared_cues = _detect_line_cues(line)
            line_hash = zlib.crc32(line.text.encode(errors="replace"))
            for phrase in find_candidates(line):
                spelling = get_phrase_text(line, phrase)
                if len(spelling) > MAX_CHARACTERS:
                    continue
                first, stop = len(words) + phrase.first, len(words) + phrase.stop
                key_id = keys.setdefault(_compute_phrase_key(line, phrase), len(keys))
                spelling_id = spellings.setdefault(spelling, len(spellings))
                cues = shared_cues | _detect_phrase_cues(slide, line, phrase)
                mentions.append((row, first, stop, key_id, spelling_id, cues, line_hash))
            for short, long in find_acronyms(line):
                acronyms.append((_compute_phrase_key(line, short), _compute_phrase_key(line, long)))
            for word in line.words:
                lemma = lemmas.setdefault(word.lemma[:MAX_CHARACTERS], len(lemmas))
                words.append((row, line.offset + word.start, line.offset + word.end, lemma))
    is_last_step = [*(not _is_overlay_step(*pair) for pair in pairwise(deck.slides)), True]
    return {
        "words": np.array(words, _WORD_DTYPE),
        "mentions": np.array(mentions, _MENTION_DTYPE),
        "lemmas": np.array(list(lemmas), str),
        "commonness": np.array([compute_zipf_frequency(lemma) for lemma in lemmas], np.float32),
        "keys": np.array(list(keys), str),
        "spellings": np.array(list(spellings), str),
        "acronyms": np.array(acronyms, str).reshape(-1, 2),
        "counted": np.array(mask_recurring_bodies([s.body for s in deck.slides], is_last_step)),
    }


def _detect_line_cues(line: Line) -> int:
    """Return the `Cue` bits that apply to every mention on `line`."""
    return (
        Cue.TITLE.value * (line.offset == 0)
        | Cue.CODE.value * bool(_CODE_LINE.search(line.text[:200]))
        | Cue.CREDIT.value * bool(_CREDIT_LINE.match(line.text[:200]))
        | Cue.PROSE.value * (len(line.words) >= _MIN_SENTENCE_WORDS)
    )


def _detect_phrase_cues(slide: Slide, line: Line, phrase: Phrase) -> int:
    """Return the `Cue` bits that are specific to `phrase`."""
    words, text = line.words[phrase.first : phrase.stop], line.text
    start, end = words[0].start, words[-1].end
    pos_tags = [word.pos for word in words]
    styles = slide.styles[line.offset + start] & slide.styles[line.offset + end - 1]
    before, after = text[start - 1 : start], text[end : end + 1]
    is_whole = not (phrase.cut_left or phrase.cut_right)
    starts_line = start < 12 and _LINE_PREFIX.fullmatch(text, 0, start) is not None
    conditions = {
        Cue.CUT_LEFT: phrase.cut_left,
        Cue.CUT_RIGHT: phrase.cut_right,
        Cue.LINE_START: starts_line,
        Cue.WHOLE_LINE: starts_line and phrase.stop == len(line.words),
        Cue.EMPHASIS: is_whole and int(styles) & Style.EMPHASIS.value,
        Cue.QUOTED: before and before in '"“「『' and after and after in '"”」』',
        Cue.DEFINED: is_whole
        and (_DEFINING_SUFFIX.match(text, end) or _DEFINING_PREFIX.search(text, start - 24, start)),
        Cue.LABEL: starts_line and _LABEL_SUFFIX.match(text, end),
        Cue.GLOSSED: is_whole and (text.startswith(" (", end) or before + after == "()"),
        Cue.CODE: int(styles) & Style.CODE.value,
        Cue.NAME: POS.NAME in pos_tags,
        Cue.AMBIGUOUS: POS.AMBIGUOUS in pos_tags,
        Cue.LINKED: POS.LINK in pos_tags,
    }
    return sum(cue for cue, is_set in conditions.items() if is_set)


def compute_topic_key(text: str) -> str:
    """Return the key that a phrase shares with its variants in case, number and hyphenation."""
    line = next(split_lines(" ".join(unicodedata.normalize("NFKC", text).split())))
    return _compute_phrase_key(line, Phrase(0, len(line.words)))


def _compute_phrase_key(line: Line, phrase: Phrase) -> str:
    lemmas = "".join(word.lemma for word in line.words[phrase.first : phrase.stop])
    return _OPTIONAL_CHARACTERS.sub("", unicodedata.normalize("NFKC", lemmas))  # CO₂ is CO2


def _is_overlay_step(slide: Slide, next_slide: Slide) -> bool:
    """Return whether `next_slide` has the title and all the words of `slide`, as in an overlay."""
    next_words = set(re.findall(r"\w+", next_slide.body))
    return slide.title == next_slide.title and next_words.issuperset(re.findall(r"\w+", slide.body))
