"""The course-wide tables of slides, words and mentions, concatenated from the deck indexes."""

import copy
from collections.abc import Iterable, Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lector_widgets.cache import Arrays
from lector_widgets.slides import Deck
from lector_widgets.topics.embeddings import Vectors
from lector_widgets.topics.text.mentions import Cue


class Corpus:
    """A course's slides, words and mentions, each identified by its row, and its topics, by id.

    `pages` has material, page, deck and counted, which is False for all but the last step of an
    overlay. `words` has slide, start, end, lemma, commonness (the Zipf frequency) and, with an
    encoder, attention. A row of `mentions` has slide, deck, counted, topic, cues and line, and
    covers `words[first:stop]`. With an encoder, `topic_vectors` has the mean of the unit vectors of
    each topic's mentions.
    """

    def __init__(
        self, decks: Sequence[Deck], indexes: Iterable[Arrays], merge_acronyms: bool
    ) -> None:
        accumulator = _KeyAccumulator()
        self._indexes = [_accumulate_keys(arrays, accumulator) for arrays in indexes]
        self.slides = [slide for deck in decks for slide in deck.slides]
        self.pages = pd.DataFrame(
            {
                "material": [deck.material for deck in decks for _ in deck.slides],
                "page": [slide.page for slide in self.slides],
                "deck": np.repeat(range(len(decks)), [len(deck.slides) for deck in decks]),
                "counted": self.concat_arrays("counted"),
            }
        )

        words = self._concat_records("words", slide="counted", lemma="lemmas")
        lemma_ids, self.lemmas = pd.factorize(self.concat_arrays("lemmas"))
        commonness = self.concat_arrays("commonness")[words["lemma"]]
        self.words = words.assign(commonness=commonness, lemma=lemma_ids[words["lemma"]])
        if "attention" in self._indexes[0]:
            self.words["attention"] = self.concat_arrays("attention")

        fields = {"first": "words", "stop": "words", "key": "keys", "spelling": "spellings"}
        mentions = self._concat_records("mentions", slide="counted", **fields)
        self.aliases = self._find_acronym_aliases() if merge_acronyms else {}
        keys = [self.aliases.get(key, key) for key in accumulator.ids]
        topic_ids, self.keys = pd.factorize(np.array(keys, object))
        self.mentions = mentions.drop(columns=["key", "spelling"]).assign(
            topic=topic_ids[self.concat_arrays("keys")[mentions["key"]]],
            deck=self.pages["deck"].to_numpy()[mentions["slide"]],
            counted=self.pages["counted"].to_numpy()[mentions["slide"]],
        )
        spellings = self.concat_arrays("spellings")[mentions["spelling"]]
        self.labels = _select_labels(self.mentions, spellings)
        if "slide_vectors" in self._indexes[0]:
            self.topic_vectors = accumulator.sum_by_topic(topic_ids)
            self.topic_vectors /= self.mention_counts[:, None]

    def replace_topics(
        self, mentions: pd.DataFrame, labels: np.ndarray, keys: np.ndarray, aliases: dict[str, str]
    ) -> Self:
        """Return a copy with the same slides and words, other topics and no `topic_vectors`."""
        corpus = copy.copy(self)
        corpus.mentions, corpus.labels = mentions, labels
        corpus.keys, corpus.aliases = keys, aliases
        vars(corpus).pop("topic_vectors", None)
        return corpus

    def concat_arrays(self, name: str) -> NDArray[Any]:
        """Concatenate the array `name` of every deck index."""
        return np.concatenate([arrays[name] for arrays in self._indexes])

    def sum_over_mentions(self, values: Any) -> NDArray[np.float64]:
        """Sum `values`, which has one item per word, over the words of each mention."""
        prefix_sums = np.concatenate([[0], np.cumsum(np.asarray(values), dtype=np.float64)])
        return np.asarray(prefix_sums[self.mentions["stop"]] - prefix_sums[self.mentions["first"]])

    @property
    def mention_counts(self) -> NDArray[np.float64]:
        """The number of counted mentions of each topic, clipped to a minimum of 1."""
        counts = np.bincount(self.mentions["topic"], self.mentions["counted"], len(self.labels))
        return counts.clip(1)

    def _find_acronym_aliases(self) -> dict[str, str]:
        """Map each acronym to its long form, unless it has several or is also a word (MAP, map)."""
        pairs = pd.DataFrame(self.concat_arrays("acronyms"), columns=["short", "long"])
        pairs = pairs.drop_duplicates().drop_duplicates("short", keep=False)
        spellings = set(self.concat_arrays("spellings").tolist())
        return {short: long for short, long in pairs.to_numpy() if short not in spellings}

    def _concat_records(self, name: str, **index_fields: str) -> pd.DataFrame:
        """Concatenate record arrays, offsetting each of `index_fields` into the array it names."""
        table = pd.DataFrame(self.concat_arrays(name))
        row_counts = [len(arrays[name]) for arrays in self._indexes]
        for field, target in index_fields.items():
            offsets = np.cumsum([0, *(len(arrays[target]) for arrays in self._indexes[:-1])])
            table[field] += np.repeat(offsets, row_counts)
        return table


class _KeyAccumulator:
    """Assigns ids to topic keys and sums their vectors, so that no deck's vectors are retained."""

    def __init__(self) -> None:
        self.ids: dict[str, int] = {}
        self._sums = np.zeros((0, 0), np.float32)

    def add(self, keys: NDArray[np.str_], sums: Vectors | None) -> NDArray[np.intp]:
        """Add one deck's distinct `keys` and their vector `sums`, and return the keys' ids."""
        ids = self.ids
        key_ids = np.array([ids.setdefault(key, len(ids)) for key in keys.tolist()], np.intp)
        if sums is not None:
            self._sums.resize((len(ids), sums.shape[1]), refcheck=False)  # in place
            self._sums[key_ids] += sums
        return key_ids

    def sum_by_topic(self, topic_ids: NDArray[Any]) -> Vectors:
        """Sum the vectors by each key's topic id. The ids must be in order of first appearance."""
        is_repeat = pd.Index(topic_ids).duplicated()
        sums: Vectors = self._sums[~is_repeat]
        np.add.at(sums, topic_ids[is_repeat], self._sums[is_repeat])  # slow, but only for acronyms
        return sums


def _accumulate_keys(arrays: Arrays, accumulator: _KeyAccumulator) -> Arrays:
    """Return a deck index with its keys replaced by ids, and without their vectors."""
    index = dict(arrays)
    index["keys"] = accumulator.add(index["keys"], index.pop("key_sums", None))
    # A string array pads every item to the longest, at four bytes per character.
    return index | {"spellings": index["spellings"].astype(object)}


def _select_labels(mentions: pd.DataFrame, spellings: NDArray[np.object_]) -> NDArray[np.object_]:
    """Return each topic's modal spelling, downweighting positions where any word is capitalized."""
    spelling_ids, unique_spellings = pd.factorize(spellings)
    weights = pd.Series(np.where(mentions["cues"] & int(Cue.TITLE | Cue.LINE_START), 0.2, 1.0))
    votes = weights.groupby([mentions["topic"], spelling_ids]).sum()
    ranked = votes.sort_values(ascending=False, kind="stable").rename_axis(["topic", "name"])
    winners = ranked.reset_index().drop_duplicates("topic").sort_values("topic")
    return np.asarray(unique_spellings, object)[winners["name"]]
