"""The representations that convert highlights to features, and the topic mentions they use."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from lector_widgets.array_types import BoolArray, FloatArray, IndexArray
from lector_widgets.errors import InputError
from lector_widgets.highlights.highlights import Highlights, validate_highlights
from lector_widgets.highlights.sections import (
    Section,
    split_equal_parts,
    split_fixed_length,
    split_phrases,
    split_sentences,
)
from lector_widgets.slides import Deck, Slide, Slides
from lector_widgets.slides.model import WIDESCREEN_ASPECT_RATIO
from lector_widgets.slides.text_editing import create_plain_paragraph
from lector_widgets.topics import Topics, extract_topics
from lector_widgets.topics.topics import validate_topics

if TYPE_CHECKING:
    from scipy.sparse import csr_array


_PARAGRAPH = re.compile(r"(?P<title>[^\n]{0,79}[^\s.!?:;,。!?:、]\n)?(?P<body>\n*[^\n]+)")


def find_topic_mentions(highlights: Highlights, topics: Topics | None = None) -> pd.DataFrame:
    """Return a row per mention: section, topic, its words `first:stop` and the topic's `rank`.

    `rank` is within the section. By default, `topics` are extracted from the texts by the method
    `structure`. Topics of other slides, such as the lectures on a book, are searched for in the
    texts.
    """
    sections = [section for section in highlights.sections.values() if len(section.words)]
    reference = None if topics is None else validate_topics(topics)
    decks, starts = zip(*map(_convert_to_deck, sections), strict=True)
    if reference is not None and all(_contains_deck(reference.slides, deck) for deck in decks):
        text_topics = reference
    else:
        text_topics = extract_topics(Slides({deck.material: deck for deck in decks}), "structure")
    mentions = pd.concat(
        table
        for arguments in zip(sections, decks, starts, strict=True)
        for table in _locate_mentions(text_topics, *arguments)
    )
    if reference is None or reference is text_topics:
        ranks = text_topics.keyphrases(len(text_topics)).rename(columns={"material": "section"})
        return mentions.merge(ranks[["section", "topic", "rank"]], how="left")
    phrases = mentions["topic"].unique()
    names = {phrase: reference.name(phrase) for phrase in phrases if phrase in reference}
    mentions = mentions.assign(topic=mentions["topic"].map(names)).dropna().reset_index(drop=True)
    ranking = reference.keyphrases(len(reference), "course").set_index("topic")["rank"]
    course_rank = mentions["topic"].map(ranking)
    return mentions.assign(rank=course_rank.groupby(mentions["section"]).rank(method="dense"))


def _contains_deck(slides: Slides, deck: Deck) -> bool:
    """Return whether `slides` has a deck with the name, pages and text of `deck`."""
    if (candidate := slides.decks.get(deck.material)) is None:
        return False
    return [(s.page, s.text) for s in candidate.slides] == [(s.page, s.text) for s in deck.slides]


def _convert_to_deck(section: Section) -> tuple[Deck, IndexArray]:
    """Return a deck and its slides' offsets. Paragraphs become slides, and headings titles."""
    if section.deck is not None:
        return section.deck, section.slide_starts
    slides, starts = [], []
    for page, match in enumerate(_PARAGRAPH.finditer(section.text), 1):
        title = (match["title"] or "\n")[:-1]
        paragraph = create_plain_paragraph(f"{title}\n{match['body']}")
        layout = paragraph.boxes, paragraph.styles, WIDESCREEN_ASPECT_RATIO
        slides.append(Slide(page, title, match["body"], *layout))
        starts.append(match.start("body") - len(title) - 1)
    return Deck(section.name, slides), np.array(starts)


def _locate_mentions(
    topics: Topics, section: Section, deck: Deck, starts: IndexArray
) -> Iterator[pd.DataFrame]:
    for slide, offset in zip(deck.slides, starts, strict=True):
        mentions = topics.mentions(deck.material, slide.page)
        first, stop = section.word_range(*(mentions[["start", "end"]].to_numpy().T + offset))
        columns = {"topic": mentions["topic"], "first": first, "stop": stop}
        yield pd.DataFrame({"section": section.name, **columns})[first < stop]


_PCA_TOLERANCE = 1e-4  # looser than the default, as logistic PCA is refitted in every fold
_NAME_PATTERN = re.compile(
    r"(?P<binary>binary )?(?:(?P<unit>word|phrase|sentence|topics|amount)"
    r"|(?P<partition>segments|words)\((?P<count>[1-9]\d{0,5})\))"
    r"|pca\((?:(?P<k>[1-9]\d*)|S/(?P<alpha>[1-9]\d*)|(?P<percent>\d*\.?\d+)%)\)|auto"
)


class Features(NamedTuple):
    """Students × features, and the effect of highlighting each word (words × features)."""

    values: FloatArray
    word_loadings: "FloatArray | csr_array"


@dataclass(frozen=True)
class Representation:
    """A representation, as parsed from its name."""

    name: str
    kind: str
    binary: bool
    match: re.Match[str]

    @classmethod
    def parse(cls, name: str) -> "Representation":
        if not isinstance(name, str) or not (match := _NAME_PATTERN.fullmatch(name)):
            raise InputError(
                f"There is no representation {name!r}. Choose 'auto', 'amount', 'word', 'phrase', "
                "'sentence', 'segments(20)', 'words(10)', 'topics', one of these after 'binary ', "
                "'pca(7)', 'pca(S/10)' or 'pca(10%)'."
            )
        kind = match["unit"] or match["partition"] or name.partition("(")[0]
        return cls(name, kind, bool(match["binary"]), match)

    def split_section(self, section: Section) -> IndexArray:
        """Return the index of the first word of each part of `section`."""
        if self.kind == "sentence":
            return split_sentences(section)
        if self.kind == "phrase":
            return split_phrases(section)
        if self.kind in ("amount", "segments"):
            return split_equal_parts(section, int(self.match["count"] or 1))
        return split_fixed_length(section, int(self.match["count"] or 1))

    def count_components(self, mask: BoolArray) -> int:
        """Return the requested number of components, limited to the rank of the centered `mask`."""
        student_count, word_count = mask.shape
        if self.match["k"]:
            requested = int(self.match["k"])
        elif self.match["alpha"]:
            requested = student_count // int(self.match["alpha"])
        else:
            requested = int(word_count * float(self.match["percent"]) / 100)
        centered = mask - mask.mean(axis=0)
        rank = int(np.linalg.matrix_rank(centered @ centered.T, hermitian=True))
        return max(1, min(requested, rank))


def _compute_group_shares(
    mask: BoolArray, groups: IndexArray, words: IndexArray, group_count: int, binary: bool
) -> Features:
    """Return the highlighted share of each group of words, or with `binary` whether it is > 0."""
    from scipy.sparse import csr_array

    weights = 1 / np.bincount(groups, minlength=group_count)[groups]
    loadings = csr_array((weights, (words, groups)), shape=(mask.shape[1], group_count))
    values = mask @ loadings
    return Features((values > 0).astype(float) if binary else values, loadings)


def compute_part_shares(mask: BoolArray, first_words: IndexArray, binary: bool = False) -> Features:
    """Return the highlighted share of each consecutive part, given the parts' `first_words`."""
    words = np.arange(mask.shape[1])
    parts = first_words.searchsorted(words, "right") - 1
    return _compute_group_shares(mask, parts, words, len(first_words), binary)


def compute_topic_shares(
    mask: BoolArray, mentions: pd.DataFrame, names: pd.Index, binary: bool
) -> Features:
    """Return the highlighted share of the words that mention each topic in `names`."""
    lengths = (mentions["stop"] - mentions["first"]).to_numpy(np.int64)
    shifts = mentions["stop"].to_numpy(np.int64) - lengths.cumsum()
    words = np.arange(lengths.sum()) + shifts.repeat(lengths)
    topics = names.get_indexer(pd.Index(mentions["topic"])).repeat(lengths)
    return _compute_group_shares(mask, topics, words, len(names), binary)


def compute_component_scores(
    mask: BoolArray, train_mask: BoolArray, representation: Representation
) -> Features:
    """Return the scores of `mask` on the logistic principal components of `train_mask`."""
    from lector_widgets.highlights.logistic_pca import LogisticPCA

    if (train_mask == train_mask[0]).all():
        return Features(np.zeros((len(mask), 1)), np.zeros((mask.shape[1], 1)))
    n_components = representation.count_components(train_mask)
    model = LogisticPCA(n_components, tol=_PCA_TOLERANCE).fit(train_mask)
    return Features(model.transform(mask), 2 * model.m * model.components_.T)


def represent_highlights(
    highlights: Highlights,
    representation: str = "sentence",
    section: str | None = None,
    *,
    topics: Topics | None = None,
) -> pd.DataFrame:
    """Convert a section's highlights to a feature table.

    Args:
        highlights: The result of `read_highlights`.
        representation: `"amount"`, `"word"`, `"phrase"`, `"sentence"`, `"segments(20)"`,
            `"words(10)"` or `"topics"`, for the highlighted share of each part; one of those after
            `"binary "`, for 0 or 1; or `"pca(7)"`, `"pca(S/10)"` or `"pca(10%)"`, for 7 logistic
            principal components, one per 10 students or 10% of the word count. The numbers can
            vary.
        section: The section's name, optional if there is only one or for `"topics"`.
        topics: The result of `extract_topics`, for `"topics"`. By default they are extracted from
            the text.

    Returns:
        A table of highlighting students × features. Parts of the text are labelled by first word
        index and text. With `"topics"` and no `section`, there is a row per section and student.

    Raises:
        InputError: If `representation` is unknown, or the section has no highlights.

    Example:
        >>> lw.represent_highlights(highlights, "binary phrase", "1.1")
    """
    highlights, parsed = validate_highlights(highlights), Representation.parse(representation)
    if parsed.kind == "auto":
        raise InputError("'auto' averages models and has no feature table. Use, e.g., 'sentence'.")
    if parsed.kind == "topics":
        return _build_topic_table(highlights, section, topics, parsed.binary)
    text, matrix = highlights.section(section), highlights.matrix(section)
    if matrix.empty:
        raise InputError(f"Nobody highlighted the section {text.name!r}. Choose another.")
    mask = matrix.to_numpy()
    if parsed.kind == "pca":
        table = pd.DataFrame(compute_component_scores(mask, mask, parsed).values, matrix.index)
        return table.rename(columns=lambda index: f"PC{index + 1}")
    first_words = parsed.split_section(text)
    values = compute_part_shares(mask, first_words, parsed.binary).values
    if parsed.kind == "amount":
        return pd.DataFrame(values, matrix.index, ["amount"])
    last_words = np.append(first_words[1:], len(text.words)) - 1
    spans = np.c_[text.words[first_words, 0], text.words[last_words, 1]]
    quotes = [text.text[start:end] for start, end in spans]
    labels = pd.MultiIndex.from_arrays([first_words, quotes], names=["word", "text"])
    return pd.DataFrame(values, matrix.index, labels)


def _build_topic_table(
    highlights: Highlights, section: str | None, topics: Topics | None, binary: bool
) -> pd.DataFrame:
    section_names = highlights.sections if section is None else [highlights.section(section).name]
    mentions = find_topic_mentions(highlights, topics)
    mentions = mentions[mentions["section"].isin(section_names)]
    names, tables = pd.Index(mentions["topic"].unique(), name="topic"), {}
    for name in section_names:
        matrix, section_mentions = highlights.matrix(name), mentions[mentions["section"] == name]
        values = compute_topic_shares(matrix.to_numpy(bool), section_mentions, names, binary).values
        tables[name] = pd.DataFrame(values, matrix.index, names)
    return pd.concat(tables, names=["section"]) if section is None else tables[section]
