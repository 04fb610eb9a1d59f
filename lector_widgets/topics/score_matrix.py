"""The score matrix by slide row and topic id, and the rankings and selections derived from it."""

import difflib
from collections import Counter, defaultdict
from functools import cached_property
from itertools import islice, pairwise

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lector_widgets.errors import InputError
from lector_widgets.topics.corpus import Corpus
from lector_widgets.topics.encoding.encoder import Encoder
from lector_widgets.topics.methods.base import Method, Scores
from lector_widgets.topics.text.mentions import Cue, compute_topic_key

MIN_STANDALONE_FRACTION = 0.25
"""The share of a nested phrase's mentions that must be separate for both phrases to be ranked."""


class ScoreMatrix:
    """The data behind `Topics`. A review replaces the scores and overrides the rankings."""

    def __init__(
        self, method: Method, corpus: Corpus, scores: Scores, encoder: Encoder | None
    ) -> None:
        self.method, self.corpus, self.scores, self.encoder = method, corpus, scores, encoder

    @cached_property
    def cells(self) -> pd.DataFrame:
        """The `group` (slide row), topic, parts and score of each (slide, topic) that occurs."""
        parts = self.scores.parts
        return parts.assign(score=parts.sum(axis=1)).reset_index(names=["group", "topic"])

    @cached_property
    def names(self) -> list[str]:
        """Every topic's label, by descending course score."""
        order = self.scores.course.sort_values(ascending=False, kind="stable").index
        return list(self.corpus.labels[order])

    def to_dense(self, topic_ids: NDArray[np.intp]) -> NDArray[np.float64]:
        """Return the dense columns of M for distinct `topic_ids`."""
        matrix = np.zeros((len(self.corpus.pages), len(topic_ids)))
        if absent := self.scores.absent:
            matrix[:] = (absent.slides @ absent.topics[topic_ids].T).clip(0)
        slides, columns, scores = self.get_occurrences(topic_ids)
        matrix[slides, columns] = scores
        return matrix

    def get_occurrences(
        self, topic_ids: NDArray[np.intp]
    ) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.float64]]:
        """Return the slide row, index in `topic_ids` and score of each occurrence of the topics."""
        columns = pd.Index(topic_ids).get_indexer(pd.Index(self.cells["topic"]))
        cells = self.cells[columns >= 0]
        return cells["group"].to_numpy(), columns[columns >= 0], cells["score"].to_numpy()

    def rank_by_slide(self, n: int, slide_row: int | None = None) -> pd.DataFrame:
        """Return the top `n` cells of every slide, or of `slide_row`, each with its `rank`."""
        cells, mentions = self.cells, self.corpus.mentions
        if slide_row is not None:
            cells = cells[cells["group"] == slide_row]
            mentions = select_slide_rows(mentions, slide_row)
        return self._select_top_n(cells, n, mentions.assign(group=mentions["slide"]))

    def rank_by_deck(self, n: int) -> pd.DataFrame:
        """Return the top `n` topics of each deck: `group`, topic, score and rank."""
        scores = self.scores.decks.rename_axis(["group", "topic"]).reset_index(name="score")
        mentions = self.corpus.mentions
        return self._select_top_n(scores, n, mentions.assign(group=mentions["deck"]))

    def rank_in_course(self, n: int) -> pd.DataFrame:
        """Return the top `n` topics of the course, with `group` 0."""
        scores = self.scores.course.reset_index(name="score").assign(group=0)
        return self._select_top_n(scores, n, self.corpus.mentions.assign(group=0))

    def find_topic_id(self, phrase: str) -> int | None:
        """Return the id of the topic of which `phrase` is a variant, or None."""
        if phrase in self._ids_by_label:
            return self._ids_by_label[phrase]
        key = compute_topic_key(phrase)
        key = self.corpus.aliases.get(key, key)
        return next(map(int, np.flatnonzero(self.corpus.keys == key)), None)

    def get_topic_id(self, phrase: str) -> int:
        """Return the id of the topic of which `phrase` is a variant, or raise `InputError`."""
        if (topic_id := self.find_topic_id(phrase)) is not None:
            return topic_id
        close_matches = difflib.get_close_matches(phrase, self.names[:5000])
        hint = "In Python, topics.names lists them."
        if close_matches:
            hint = f"Did you mean {' or '.join(map(repr, close_matches))}?"
        raise InputError(f"{phrase!r} is not a topic of these slides. {hint}")

    def format_headline(self) -> str:
        """Return a one-line summary: the topic count, slide count and method."""
        topic_count, slide_count = len(self.corpus.labels), len(self.corpus.pages)
        return f"{topic_count:,} topics on {slide_count:,} slides, by {self.method.name}"

    @cached_property
    def _ids_by_label(self) -> dict[str, int]:
        return {label: topic_id for topic_id, label in enumerate(self.corpus.labels)}

    def _select_top_n(self, scores: pd.DataFrame, n: int, mentions: pd.DataFrame) -> pd.DataFrame:
        """Return the top `n` rows of each `group` by `score`, with a `rank` column.

        If the method merges variants, a phrase that is inside or contains a higher-ranked one is
        skipped, unless `mentions` (group, topic, first, stop) also has the inner one separately.
        """
        ranked = scores.sort_values(["group", "score", "topic"], ascending=[True, False, True])
        if self.method.merge_variants:
            ranked = ranked.iloc[_find_distinct_rows(ranked, n, mentions)]
        ranked = ranked.assign(rank=ranked.groupby("group").cumcount() + 1)
        return ranked[ranked["rank"] <= n].reset_index(drop=True)


def _find_distinct_rows(ranked: pd.DataFrame, n: int, mentions: pd.DataFrame) -> list[int]:
    rows = ranked[["group", "topic"]].assign(row=np.arange(len(ranked)))
    ranked_mentions = mentions.merge(rows, on=["group", "topic"]).sort_values("row")
    bounds = np.searchsorted(ranked_mentions["row"], np.arange(len(ranked) + 1))
    spans = ranked_mentions[["first", "stop"]].to_numpy()
    overlap_filter = _OverlapFilter()

    def try_select(row: int) -> bool:
        return overlap_filter.try_add(row, spans[bounds[row] : bounds[row + 1]].tolist())

    starts = np.flatnonzero(~ranked["group"].duplicated()).tolist()
    groups = (range(*pair) for pair in pairwise([*starts, len(ranked)]))
    return [row for group in groups for row in islice(filter(try_select, group), n)]


class _OverlapFilter:
    """Tracks the words that the selected topics cover."""

    def __init__(self) -> None:
        self._spans: dict[int, list[tuple[int, int, int]]] = defaultdict(list)  # by word
        self._mention_counts: dict[int, int] = {}

    def try_add(self, topic: int, spans: list[list[int]]) -> bool:
        """Add `topic` and return True, unless its mentions mostly overlap a selected topic's."""
        standalone_count = 0
        enclosed_counts: Counter[int] = Counter()
        for first, stop in spans:
            overlaps = {span for word in range(first, stop) for span in self._spans.get(word, ())}
            enclosed = [other for other, start, end in overlaps if first <= start and end <= stop]
            enclosed_counts.update(enclosed)
            standalone_count += len(enclosed) == len(overlaps)
        if standalone_count < MIN_STANDALONE_FRACTION * len(spans):
            return False
        max_fraction = 1 - MIN_STANDALONE_FRACTION
        if any(n > max_fraction * self._mention_counts[i] for i, n in enclosed_counts.items()):
            return False
        self._mention_counts[topic] = len(spans)
        for first, stop in spans:
            for word in range(first, stop):
                self._spans[word].append((topic, first, stop))
        return True


def select_slide_rows(table: pd.DataFrame, slide_row: int) -> pd.DataFrame:
    """Return the rows for `slide_row` of a table that is sorted by `slide`."""
    return table.iloc[slice(*table["slide"].searchsorted([slide_row, slide_row + 1]))]


def find_definitions(mentions: pd.DataFrame, cells: pd.DataFrame) -> pd.DataFrame:
    """Return the `group` (slide row), `topic` and `titled` flag of each defining slide."""
    is_titled = (mentions["cues"] & int(Cue.TITLE | Cue.CUT_LEFT | Cue.CUT_RIGHT)) == int(Cue.TITLE)
    candidates = mentions[["deck", "topic"]].assign(group=mentions["slide"], titled=is_titled)
    candidates = candidates.merge(cells[["group", "topic", "score"]])
    earliest = candidates.sort_values(["titled", "group"], ascending=[False, True])
    best = candidates[candidates["titled"]].sort_values("score", ascending=False, kind="stable")
    definitions = pd.concat(table.drop_duplicates(["deck", "topic"]) for table in (earliest, best))
    return definitions.drop_duplicates().sort_values(["group", "topic"])


def select_covering_slides(scores: pd.DataFrame, n: int) -> pd.DataFrame:
    """Greedily select up to `n` rows of a slides × topics table to maximize topic coverage.

    A topic's coverage is its maximum score on the selected slides divided by its overall maximum.
    """
    relative_scores = (scores / scores.max()).fillna(0).to_numpy()
    coverage = np.zeros(relative_scores.shape[1])
    gains: dict[int, float] = {}
    while len(gains) < n:
        row_gains = (relative_scores - coverage).clip(0).mean(axis=1)
        row = int(row_gains.argmax())
        if row_gains[row] <= 0:
            break
        gains[row] = row_gains[row]
        coverage = np.maximum(coverage, relative_scores[row])
    rows = sorted(gains)
    is_covering = (relative_scores[rows] >= coverage) & (coverage > 0)
    topics = pd.Series([list(scores.columns[mask]) for mask in is_covering], dtype=object)
    selected = scores.index[rows].to_frame(index=False)
    return selected.assign(topics=topics, coverage=[gains[row] for row in rows])
