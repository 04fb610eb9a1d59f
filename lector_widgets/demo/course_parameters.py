"""Simulation parameters derived from the slides: schedule, key pages and the role of each line."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lector_widgets.array_types import BoolArray, FloatArray, IndexArray
from lector_widgets.errors import InputError
from lector_widgets.highlights.sections import Section
from lector_widgets.slides import Slide, Slides
from lector_widgets.topics.text.tokenization import Line, split_lines

SECONDS_PER_DAY = 24 * 3600
_LECTURE_START_SECONDS = 10 * 3600 + 1800
_KEY_TOPIC_COUNT = 3

_TERM_BOUNDARY = re.compile(r"\b(?:the|an?|and|of|in|for|to|is)\b|とは|による|への|[とのを:,、・?]")
# Superscripts and subscripts have more bytes than ASCII digits, but the same reading time.
_ASCII_DIGITS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹₀₁₂₃₄₅₆₇₈₉", "0123456789" * 2, "^")
_BLANK_PAGE_SECONDS = 6
_BYTES_PER_SECOND = 12  # reading speed in UTF-8, where a Japanese character equals three letters

_MIN_SENTENCE_WORDS = 5  # a shorter line is a label or a table cell
_EXAMPLE_PATTERN = re.compile(r"\d|example|例")
_LINE_COLUMNS = ["deck", "page", "role", "first", "size", "text"]


@dataclass(frozen=True, eq=False)
class CourseParameters:
    """A schedule of one weekly lecture per deck. A row is a page's index in the whole course."""

    materials: list[str]
    first_rows: IndexArray  # by deck
    last_rows: IndexArray
    lecture_starts: IndexArray  # in seconds since midnight on the day of the first lecture
    lecture_ends: IndexArray
    page_numbers: IndexArray  # by row: the physical page
    reading_seconds: FloatArray  # by row: the reading time of a typical student
    page_turn_times: FloatArray  # by row: when the lecturer leaves the page
    prerequisite_rows: IndexArray  # by row: the row that introduced one of its terms, else itself
    is_key_page: BoolArray
    key_pages: pd.DataFrame  # topic, material, page


def derive_course_parameters(slides: Slides, key_topics: Sequence[str] | None) -> CourseParameters:
    """Schedule the lectures, and find the pages of `key_topics` from the slide text."""
    table = slides.table
    titles = table["title"].str.casefold().tolist()
    full_texts = (table["title"] + "\n" + table["body"]).str.casefold()
    texts = full_texts.str.translate(_ASCII_DIGITS).tolist()
    decks, materials = pd.factorize(table["material"])
    page_counts = np.bincount(decks)
    first_rows = page_counts.cumsum() - page_counts

    if key_topics is None:
        key_topics = _select_key_topics(titles, texts)
    topic_rows = {topic: _find_topic_rows(topic.casefold(), titles, texts) for topic in key_topics}
    if missing_topics := [topic for topic, rows in topic_rows.items() if not rows]:
        raise InputError(
            f"No slide has {missing_topics[0]!r} in its title or twice in its text. "
            "Choose key_topics from slides.table, or omit the argument."
        )
    if not topic_rows:
        raise InputError("There is no key topic. Pass terms from the slides as key_topics.")
    key_rows = [row for rows in topic_rows.values() for row in rows]
    key_pages = table.iloc[key_rows][["material", "page"]].reset_index(drop=True)
    key_pages.insert(0, "topic", [topic for topic, rows in topic_rows.items() for _ in rows])

    byte_counts = np.array([len(text.encode(errors="replace")) for text in texts])
    seconds = _BLANK_PAGE_SECONDS + byte_counts / _BYTES_PER_SECOND
    starts = np.arange(len(page_counts)) * 7 * SECONDS_PER_DAY + _LECTURE_START_SECONDS
    durations = 900 * np.ceil(page_counts / 4).clip(1, 6).astype(np.int64)
    progress = pd.Series(seconds).groupby(decks).cumsum() / np.bincount(decks, seconds)[decks]
    prerequisites = [
        _find_prerequisite(row, first_rows[deck], titles, texts) for row, deck in enumerate(decks)
    ]
    return CourseParameters(
        materials=list(materials),
        first_rows=first_rows,
        last_rows=first_rows + page_counts - 1,
        lecture_starts=starts,
        lecture_ends=starts + durations,
        page_numbers=table["page"].to_numpy(),
        reading_seconds=seconds,
        page_turn_times=starts[decks] + progress.to_numpy() * (durations[decks] - 120),
        prerequisite_rows=np.array(prerequisites),
        is_key_page=np.isin(np.arange(len(table)), key_rows),
        key_pages=key_pages,
    )


def _split_terms(title: str) -> list[str]:
    """Split a case-folded title at its function words."""
    return [term for part in _TERM_BOUNDARY.split(title) if len(term := part.strip()) > 1]


def _find_topic_rows(term: str, titles: list[str], texts: list[str]) -> list[int]:
    """Return the rows that have `term` in the title, or at least twice in the text."""
    return [
        row
        for row, text in enumerate(texts)
        if term in text and (_count_term(term, titles[row]) or _count_term(term, text) > 1)
    ]


def _count_term(term: str, text: str) -> int:
    """Count `term` and its plural in `text`, except within a longer English word."""
    pattern = rf"(?<![a-z]){re.escape(term)}s?(?![a-z])"
    return len(re.findall(pattern, text)) if term in text else 0


def _select_key_topics(titles: list[str], texts: list[str]) -> list[str]:
    """Select, in each third of the course, the most frequent title term with few pages."""
    key_topics: list[str] = []
    max_pages = max(2, len(texts) // 20)
    for part in np.array_split(np.arange(len(texts)), _KEY_TOPIC_COUNT):
        terms = dict.fromkeys(term for row in part for term in _split_terms(titles[row]))
        counts = {
            term: sum(_count_term(term, texts[row]) for row in rows)
            for term in terms
            if term not in key_topics
            and len(rows := _find_topic_rows(term, titles, texts)) <= max_pages
        }
        key_topics += sorted(counts, key=lambda term: -counts[term])[:1]
    return key_topics


def _find_prerequisite(row: int, first_row: int, titles: list[str], texts: list[str]) -> int:
    """Return the earlier row of the deck, except its cover, whose title `row` uses most."""
    counts = {
        earlier: sum(_count_term(term, texts[row]) for term in _split_terms(titles[earlier]))
        for earlier in range(first_row + 1, row)
    }
    return max(filter(counts.get, counts), key=counts.__getitem__, default=row)


@dataclass(frozen=True, eq=False)
class Passages:
    """The lines that have a word. A line's words are `words[first : first + size]`."""

    sections: list[Section]
    lines: pd.DataFrame  # deck, page, role, first, size, text
    words: IndexArray  # each word's start and end in its section


def classify_passages(slides: Slides, key_pages: pd.DataFrame) -> Passages:
    """Assign each line a role from its text. The first key topic's lines are "neglected"."""
    sections = [Section.of_deck(deck) for deck in slides.decks.values()]
    neglected_rows = key_pages[key_pages["topic"] == key_pages["topic"].iloc[0]]
    topic = neglected_rows["topic"].iloc[0].casefold()
    neglected_pages = set(zip(neglected_rows["material"], neglected_rows["page"], strict=True))
    rows, line_words = [], []
    spans: list[tuple[int, int]] = []
    for deck_index, (deck, section) in enumerate(zip(slides.decks.values(), sections, strict=True)):
        for slide, slide_start in zip(deck.slides, section.slide_starts.tolist(), strict=True):
            for line, role in _classify_lines(slide):
                if topic in line.text.casefold() or (deck.material, slide.page) in neglected_pages:
                    role = "neglected"
                rows.append(
                    (deck_index, slide.page, role, len(spans), len(line.words), line.text.strip())
                )
                offset = slide_start + line.offset
                spans += [(offset + word.start, offset + word.end) for word in line.words]
                line_words.append([line.text[w.start : w.end].casefold() for w in line.words])
    lines = pd.DataFrame(rows, columns=_LINE_COLUMNS)
    # The aside is the "other" line with the most words that occur only once in the course.
    counts = Counter(word for words in line_words for word in words)
    rarity = pd.Series(
        [sum(counts[word] == 1 for word in words) for words in line_words], dtype=int
    )
    candidates = rarity[lines["role"] == "other"]
    lines.loc[candidates.nlargest(1).index, "role"] = "aside"
    return Passages(sections, lines, np.array(spans, np.int64).reshape(-1, 2))


def _classify_lines(slide: Slide) -> list[tuple[Line, str]]:
    """Return each line with its role. The definition is the first sentence with a title term."""
    terms, roles = _split_terms(slide.title.casefold()), []
    for line in split_lines(slide.text):
        text = line.text.casefold()
        if not line.words:
            continue
        if line.offset == 0:
            role = "title"
        elif len(line.words) < _MIN_SENTENCE_WORDS:
            role = "label"
        elif any(term in text for term in terms):
            role, terms = "definition", []
        else:
            role = "example" if _EXAMPLE_PATTERN.search(text + slide.title.casefold()) else "other"
        roles.append((line, role))
    return roles
