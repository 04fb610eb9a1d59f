"""Resolves decisions by majority vote, and applies them to a copy of the mentions and scores."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lector_widgets.errors import InputError
from lector_widgets.review.journal import DecisionIndex
from lector_widgets.review.records import compute_term_key, find_term_spans
from lector_widgets.review.slide_matching import SlideKey
from lector_widgets.topics import Topics
from lector_widgets.topics.corpus import Corpus
from lector_widgets.topics.methods.base import Scores
from lector_widgets.topics.score_matrix import ScoreMatrix

_TOP_SCORE_COUNT = 5  # an added term gets the mean of this many top scores on its slide
_NO_TOPIC = -1

_CELL_KEY = ["slide", "topic"]
# A cell's shares of its topic's deck and course scores, and the columns that each is summed by.
_SHARE_GROUPS = {"deck_share": ["deck", "topic"], "course_share": ["topic"]}


class TermEdit(NamedTuple):
    """The outcome of the vote on one term on one slide."""

    slide_key: SlideKey
    term: str
    new_name: str | None  # None if the term is rejected
    is_added: bool
    is_confirmed: bool  # a reviewer kept the term while viewing this slide


def resolve_edits(index: DecisionIndex, topics: Topics) -> list[TermEdit]:
    """Return an edit for each (slide, term) to which a decision in `index` applies."""
    terms = {
        (slide_key, compute_term_key(decision.term)): decision.term
        for slide_key in index.by_slide
        for decision in index.get_for_slide(slide_key)
    }
    for key, (active, *_) in index.course_wide.items():
        term = active.decision.term
        if term in topics:
            slides = topics.occurrences(term)[["material", "page"]].itertuples(index=False)
            terms |= {(SlideKey(*slide), key): term for slide in slides}
    edits = []
    for (slide_key, key), term in terms.items():
        local = index.by_slide.get(slide_key, {}).get(key, ())
        relevant = [*index.get_for_term(slide_key, term), *local]
        approvals = [active for active in relevant if active.decision.action != "reject"]
        is_added = any(active.decision.action == "add" for active in approvals)
        is_confirmed = any(active.slide_key == slide_key for active in approvals)
        new_name = _resolve_final_name(index, slide_key, term)
        edits.append(TermEdit(slide_key, term, new_name, is_added, is_confirmed))
    return edits


def _resolve_final_name(index: DecisionIndex, slide_key: SlideKey, term: str) -> str | None:
    """Follow the chain of renames and merges from `term`. Return None if it ends in a rejection."""
    chain = [term]
    while name := _vote_on_name(index, slide_key, chain[-1]):
        keys = [compute_term_key(earlier) for earlier in chain]
        if compute_term_key(name) in keys:  # a fixed point, or a cycle, which needs one name
            return min([name, *chain[keys.index(compute_term_key(name)) + 1 :]])
        chain.append(name)
    return None


def _vote_on_name(index: DecisionIndex, slide_key: SlideKey, term: str) -> str | None:
    votes = index.get_for_term(slide_key, term)
    votes.sort(key=lambda vote: vote.step.time, reverse=True)
    names = Counter(vote.decision.to or term for vote in votes if vote.decision.action != "reject")
    if 2 * names.total() < len(votes):
        return None
    return max([term, *names], key=lambda name: names[name])  # a tie goes to the first


class ReviewedScoreMatrix(ScoreMatrix):
    """A score matrix in which a slide's confirmed terms rank first and its removed terms are 0."""

    def __init__(
        self,
        source: ScoreMatrix,
        corpus: Corpus,
        scores: Scores,
        overrides: pd.DataFrame,
        review_paths: Collection[Path],
    ) -> None:
        super().__init__(source.method, corpus, scores, source.encoder)
        self.source, self.review_paths = source, frozenset(review_paths)
        self.overrides = overrides  # slide, topic label, and confirmed (False if removed)

    def to_dense(self, topic_ids: NDArray[np.intp]) -> NDArray[np.float64]:
        """Return the dense columns of M for distinct `topic_ids`."""
        matrix, removed = super().to_dense(topic_ids), self.overrides[~self.overrides["confirmed"]]
        columns = pd.Index(self.corpus.labels[topic_ids]).get_indexer(pd.Index(removed["topic"]))
        matrix[removed["slide"][columns >= 0], columns[columns >= 0]] = 0
        return matrix

    def rank_by_slide(self, n: int, slide_row: int | None = None) -> pd.DataFrame:
        """Return the top `n` cells of every slide, or of `slide_row`, each with its `rank`."""
        # Confirmed terms rank first, or a phrase that a rejection unnests could displace them.
        overrides = self.overrides[self.overrides["confirmed"]]
        overrides = overrides if slide_row is None else overrides[overrides["slide"] == slide_row]
        topic_ids = overrides["topic"].map(self.get_topic_id)
        confirmed_keys = pd.DataFrame({"group": overrides["slide"], "topic": topic_ids})
        confirmed = self.cells.merge(confirmed_keys.astype(int))
        confirmed = confirmed.sort_values("score", ascending=False, kind="stable")
        ranked = pd.concat([confirmed, super().rank_by_slide(n, slide_row)])
        ranked = ranked.drop_duplicates(["group", "topic"]).sort_values("group", kind="stable")
        ranked["rank"] = ranked.groupby("group").cumcount() + 1
        return ranked[ranked["rank"] <= n].reset_index(drop=True)

    def format_headline(self) -> str:
        """Return a one-line summary, marked as reviewed."""
        return f"{super().format_headline()}, reviewed"


def revert_review(topics: Topics, review_paths: Collection[Path]) -> Topics:
    """Return `topics` without its last review, if that review came from any of `review_paths`."""
    scored = topics.scored
    if isinstance(scored, ReviewedScoreMatrix) and not scored.review_paths.isdisjoint(review_paths):
        return Topics(topics.slides, scored.source)
    return topics


def apply_edits(topics: Topics, edits: Sequence[TermEdit], paths: Collection[Path]) -> Topics:
    """Return new topics with `edits`, which were read from the review files `paths`, applied."""
    return Topics(topics.slides, _ScoreEditor(topics, edits).build_scores(paths))


class _ScoreEditor:
    """Applies edits to a copy of a score matrix. New terms get ids after the source's topics."""

    def __init__(self, topics: Topics, edits: Sequence[TermEdit]) -> None:
        self._source, self._corpus = topics.scored, topics.scored.corpus
        self._labels, self._keys = list(self._corpus.labels), list(self._corpus.keys)
        self._vector_ids = list(range(len(self._labels)))  # the topic whose vector each one uses
        self._new_ids: dict[str, int] = {}
        self._edits = self._tabulate_edits(edits, topics.pages)
        self._added = self._edits.loc[self._edits["added"], _CELL_KEY]

    def build_scores(self, review_paths: Collection[Path]) -> ReviewedScoreMatrix:
        cells = _apportion_scores(self._source)
        cells = self._remap_topics(pd.concat([cells, self._score_added_terms(cells)]).fillna(0))
        if cells.empty:
            raise InputError("This review rejects every topic of the slides. Accept or add one.")
        mentions = self._remap_topics(self._extend_mentions())

        retained_ids, cells["topic"] = np.unique(cells["topic"], return_inverse=True)
        mentions["topic"] = retained_ids.searchsorted(mentions["topic"])
        corpus = self._rebuild_corpus(mentions, retained_ids)
        scores = _sum_scores(self._source.scores, cells, np.array(self._vector_ids)[retained_ids])
        overrides = self._collect_overrides(corpus, scores)
        return ReviewedScoreMatrix(self._source, corpus, scores, overrides, review_paths)

    def _get_or_add_topic(self, term: str, vector_id: int = _NO_TOPIC) -> int:
        if (topic_id := self._source.find_topic_id(term)) is not None:
            return topic_id
        if (key := compute_term_key(term)) not in self._new_ids:
            self._new_ids[key] = len(self._labels)
            self._labels.append(term)
            self._keys.append(key)
            self._vector_ids.append(vector_id)
        return self._new_ids[key]

    def _tabulate_edits(self, edits: Sequence[TermEdit], pages: pd.MultiIndex) -> pd.DataFrame:
        """Return `edits` by slide row and topic id: slide, topic, to, added and confirmed."""
        slide_rows = {slide_key: row for row, slide_key in enumerate(pages)}
        present = set(self._source.scores.parts.index)
        rows = []
        for slide_key, term, name, is_added, is_confirmed in edits:
            slide, topic = slide_rows[slide_key], self._get_or_add_topic(term)
            if name and not is_added and (slide, topic) not in present:
                # Either another method proposed the term, or it was edited out of the slide.
                if not find_term_spans(term, self._corpus.slides[slide].text):
                    continue
                is_added = True
            target = self._get_or_add_topic(name, self._vector_ids[topic]) if name else _NO_TOPIC
            if name and name != term and target == topic:
                self._labels[topic] = name  # a topic has one spelling
            rows.append((slide, topic, target, is_added, is_confirmed))
        columns = [*_CELL_KEY, "to", "added", "confirmed"]
        table = pd.DataFrame(np.array(rows, int).reshape(-1, 5), columns=columns)
        table = table.astype({"added": bool, "confirmed": bool})
        return table.drop_duplicates(_CELL_KEY, keep="last")

    def _score_added_terms(self, cells: pd.DataFrame) -> pd.DataFrame:
        """Return increments that raise added terms to their slide's or course's mean top score."""
        added, columns = self._added, ["score", *_SHARE_GROUPS]
        if added.empty:
            return cells[:0]
        cells = cells.assign(score=self._source.scores.parts.sum(axis=1).to_numpy())
        top = cells.sort_values("score", ascending=False).groupby("slide").head(_TOP_SCORE_COUNT)
        slide_means = top.groupby("slide")[columns].mean()
        targets = slide_means.reindex(added["slide"]).fillna(slide_means.mean()).to_numpy()
        current = added.merge(cells, how="left")[columns].fillna(0).to_numpy()
        deltas = pd.DataFrame((targets - current).clip(0), added.index, ["review", *_SHARE_GROUPS])
        return added.join(deltas).assign(deck=self._corpus.pages["deck"].to_numpy()[added["slide"]])

    def _extend_mentions(self) -> pd.DataFrame:
        """Return the mentions, with the occurrences of added terms in their slides' text."""
        corpus, mentions = self._corpus, self._corpus.mentions
        mentioned = pd.MultiIndex.from_frame(mentions[_CELL_KEY])
        unmentioned = self._added[~pd.MultiIndex.from_frame(self._added).isin(mentioned)]
        rows = []
        for slide, topic in unmentioned.to_numpy().tolist():
            words = corpus.words[corpus.words["slide"] == slide]
            page = corpus.pages.loc[slide, ["deck", "counted"]].to_dict()
            fields = dict(page, slide=slide, topic=topic)
            for start, end in find_term_spans(self._labels[topic], corpus.slides[slide].text):
                if len(ids := words.index[(words["end"] > start) & (words["start"] < end)]):
                    rows.append(fields | {"first": ids[0], "stop": ids[-1] + 1})
        added = pd.DataFrame(rows).reindex(columns=mentions.columns, fill_value=0)
        mentions = pd.concat([mentions, added.astype(mentions.dtypes)])
        return mentions.sort_values("slide", kind="stable")

    def _remap_topics(self, table: pd.DataFrame) -> pd.DataFrame:
        """Replace each row's topic with its target on that slide, and drop the rejected rows."""
        targets = table[_CELL_KEY].merge(self._edits, how="left")["to"].to_numpy()
        table = table.assign(topic=np.where(np.isnan(targets), table["topic"], targets).astype(int))
        return table[table["topic"] != _NO_TOPIC].reset_index(drop=True)

    def _rebuild_corpus(self, mentions: pd.DataFrame, retained_ids: np.ndarray) -> Corpus:
        # A label that no longer occurs becomes an alias of the topic that replaced it.
        edits, keys = self._edits, np.array(self._keys, object)
        replaced = edits[~edits["topic"].isin(retained_ids) & edits["to"].isin(retained_ids)]
        new_keys = dict(zip(keys[replaced["topic"]], keys[replaced["to"]], strict=True))
        aliases = {alias: new_keys.get(key, key) for alias, key in self._corpus.aliases.items()}
        mentions = mentions.drop_duplicates(["topic", "first", "stop"], ignore_index=True)
        labels = np.array(self._labels, object)[retained_ids]
        return self._corpus.replace_topics(mentions, labels, keys[retained_ids], aliases | new_keys)

    def _collect_overrides(self, corpus: Corpus, scores: Scores) -> pd.DataFrame:
        edits, labels = self._edits, np.array(self._labels, object)
        removed = edits[edits["to"] != edits["topic"]]
        confirmed = edits[edits["confirmed"] & (edits["to"] != _NO_TOPIC)]
        removed = removed.assign(topic=labels[removed["topic"]], confirmed=False)
        confirmed = confirmed.assign(topic=labels[confirmed["to"]])
        inherited = (
            [self._source.overrides] if isinstance(self._source, ReviewedScoreMatrix) else []
        )
        overrides = pd.concat([removed, confirmed, *inherited])[[*_CELL_KEY, "confirmed"]]
        present = {(slide, corpus.labels[topic]) for slide, topic in scores.parts.index}
        is_present = pd.MultiIndex.from_frame(overrides[_CELL_KEY]).isin(present)
        is_consistent: np.ndarray = is_present == overrides["confirmed"].to_numpy()
        return overrides[is_consistent].drop_duplicates(ignore_index=True)


def _apportion_scores(source: ScoreMatrix) -> pd.DataFrame:
    """Return each (slide, topic) with its parts and its shares of the deck and course scores.

    Each method aggregates slides differently, so those scores are apportioned, not recomputed.
    """
    scores, pages = source.scores, source.corpus.pages
    cells = scores.parts.reset_index(names=_CELL_KEY)
    cells["deck"] = pages["deck"].to_numpy()[cells["slide"]]
    counted = pages["counted"].to_numpy()[cells["slide"]]
    weights = pd.Series(scores.parts.to_numpy(float).sum(axis=1).clip(0) * counted + 1e-12)
    deck_scores = scores.decks.reindex(pd.MultiIndex.from_frame(cells[["deck", "topic"]]))
    totals = {"deck_share": deck_scores, "course_share": scores.course.reindex(cells["topic"])}
    for share, by in _SHARE_GROUPS.items():
        weight_sums = weights.groupby([cells[column] for column in by]).transform("sum")
        cells[share] = totals[share].to_numpy() * (weights / weight_sums)
    return cells


def _sum_scores(source: Scores, cells: pd.DataFrame, vector_ids: np.ndarray) -> Scores:
    """Sum apportioned `cells` into `Scores`, with the `source` vectors at `vector_ids`."""
    # Rounding to float32 cancels the error of apportioning, which would reorder tied topics.
    decks, course = (
        cells.groupby(by)[share].sum().astype(np.float32).astype(float)
        for share, by in _SHARE_GROUPS.items()
    )
    parts = cells.drop(columns=["deck", *_SHARE_GROUPS]).groupby(_CELL_KEY).sum()
    if absent := source.absent:
        vectors = np.where((vector_ids == _NO_TOPIC)[:, None], 0, absent.topics[vector_ids])
        absent = absent._replace(topics=vectors)
    return Scores(parts, decks.rename(None), course.rename(None), absent, source.balance)
