"""The interface of a scoring method: its configuration and the scores that it returns."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lector_widgets.cache import Arrays
from lector_widgets.slides import Deck
from lector_widgets.topics.corpus import Corpus
from lector_widgets.topics.embeddings import Vectors
from lector_widgets.topics.encoding.encoder import EncodedText
from lector_widgets.topics.text.candidates import CandidateRule

PART_DESCRIPTIONS = {
    "importance": "The attention that the topic receives from the other words",
    "similarity": "How close the topic is in meaning to the slide, read in the light of its title",
    "frequency": "How often the topic and its words are used",
    "structure": "Whether it stands in titles, alone, emphasised or defined, and outside code",
    "specificity": "Whether it is a whole term, rare in everyday language and in other decks",
    "tf-idf": "How often the slide uses it, times how rare it is on other slides",
    "presence": "Whether the slide mentions it",
    "centrality": "The PageRank of its words among their neighbours",
    "review": "What lifts a term that a reviewer added to the level of the slide's keyphrases",
}
_CHUNK_SIZE = 8192


def get_index_levels(index: pd.Index) -> tuple[pd.Index, pd.Index]:
    """Return both levels of a two-level index, such as (slide, topic)."""
    return index.get_level_values(0), index.get_level_values(1)


class FactoredMatrix(NamedTuple):
    """A slides × topics matrix, stored as its low-rank factors: `slides @ topics.T`."""

    slides: Vectors
    topics: Vectors

    def get_cells(self, rows: Any, columns: Any) -> NDArray[np.float32]:
        """Return the cells at `(rows[i], columns[i])`."""
        rows, columns = np.asarray(rows), np.asarray(columns)
        cells = np.empty(len(rows), np.float32)
        for start in range(0, len(rows), _CHUNK_SIZE):
            chunk = slice(start, start + _CHUNK_SIZE)
            slides, topics = self.slides[rows[chunk]], self.topics[columns[chunk]]
            cells[chunk] = np.einsum("ij,ij->i", slides, topics)
        return cells


@dataclass(frozen=True)
class Scores:
    """The matrix M, and the scores of topics in each deck and in the course."""

    parts: pd.DataFrame  # the additive components of the score of each (slide, topic) that occurs
    decks: "pd.Series[float]"  # for each (deck, topic) that occurs
    course: "pd.Series[float]"  # for each topic
    absent: FactoredMatrix | None = None  # M where a topic does not occur
    balance: float | None = None  # the weight of importance against similarity

    @classmethod
    def from_slide_scores(
        cls,
        corpus: Corpus,
        parts: pd.DataFrame,
        absent: FactoredMatrix | None = None,
        balance: float | None = None,
    ) -> "Scores":
        """Score the topics of each deck and of the course by summing over slides (equation 19)."""
        slide, topic = (level.to_numpy() for level in get_index_levels(parts.index))
        deck, counted = corpus.pages["deck"].to_numpy(), corpus.pages["counted"].to_numpy()
        baseline = absent.get_cells(slide, topic) if absent else 0
        excess = (parts.sum(axis=1) - baseline) * counted[slide]
        decks = excess.groupby([deck[slide], topic]).sum().rename_axis(["deck", "topic"])
        course = decks.groupby("topic").sum()
        if absent:
            sums = pd.DataFrame(absent.slides * counted[:, None]).groupby(deck).sum().to_numpy()
            decks += FactoredMatrix(sums, absent.topics).get_cells(*get_index_levels(decks.index))
            course += absent.topics @ sums.sum(0)
        return cls(parts, decks, course, absent, balance)


EncodingReducer = Callable[[Deck, Arrays, list[EncodedText]], Arrays]


@dataclass(frozen=True)
class Method:
    """The configuration of a scoring method."""

    name: str
    find_candidates: CandidateRule
    score: Callable[..., Scores]  # takes the corpus, and the method's own options by keyword
    reduce_encoding: EncodingReducer | None = None  # None if the method uses no encoder
    depth: float = 1.0  # the fraction of the encoder's layers to run
    merge_variants: bool = False  # merges acronyms with long forms, and nested phrases
