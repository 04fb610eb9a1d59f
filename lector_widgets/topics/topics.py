"""The result of `extract_topics`."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lector_widgets.errors import InputError
from lector_widgets.result_html import render_titled_html
from lector_widgets.slides import Slides
from lector_widgets.slides.slides import make_unknown_material_error
from lector_widgets.topics.methods.base import PART_DESCRIPTIONS
from lector_widgets.topics.score_matrix import (
    ScoreMatrix,
    find_definitions,
    select_covering_slides,
    select_slide_rows,
)
from lector_widgets.topics.search import SlideSearch
from lector_widgets.validation import validate_integer, validate_page, validate_type

_GROUP_COLUMNS = {"slide": ["material", "page"], "material": ["material"], "course": []}


class Topics:
    """The score of every slide for every topic, as returned by `extract_topics`.

    Scores are comparable within one result, not between methods.

    Args:
        slides: The slides that were scored.
        scored: The internal representation of the scores, which may change in any release.

    Attributes:
        slides: The `Slides` that were scored.
    """

    def __init__(self, slides: Slides, scored: ScoreMatrix) -> None:
        self.slides, self.scored = slides, scored
        self._corpus = scored.corpus

    @property
    def method(self) -> str:
        """The name of the method that gave the scores."""
        return self.scored.method.name

    @property
    def balance(self) -> float | None:
        """The weight of importance against similarity, if the method has both."""
        return self.scored.scores.balance

    @property
    def parts(self) -> dict[str, str]:
        """A description of each additive component of a score, by component name."""
        return {name: PART_DESCRIPTIONS[name] for name in self.scored.scores.parts.columns}

    @cached_property
    def pages(self) -> pd.MultiIndex:
        """The (material, page) of every slide, in order."""
        return pd.MultiIndex.from_frame(self._corpus.pages[["material", "page"]])

    def keyphrases(
        self, n: int = 10, by: Literal["slide", "material", "course"] = "material"
    ) -> pd.DataFrame:
        """Rank the topics that occur in each slide, each material or the course.

        Args:
            n: The maximum number of topics per group.
            by: The grouping, `"slide"`, `"material"` or `"course"`.

        Returns:
            A table with `material`, `page`, `rank`, `topic` and `score`. `page` is present only by
            slide, and `material` is absent by course.
        """
        if by not in _GROUP_COLUMNS:
            raise InputError(f"by must be 'slide', 'material' or 'course', not {by!r}.")
        n, scored, pages = validate_integer("n", n), self.scored, self._corpus.pages
        if by == "slide":
            ranked = scored.rank_by_slide(n)
        else:
            ranked = scored.rank_by_deck(n) if by == "material" else scored.rank_in_course(n)
            pages = pages.drop_duplicates("deck")
        groups = pages.iloc[ranked["group"]][_GROUP_COLUMNS[by]].reset_index(drop=True)
        return groups.join(self._label_topics(ranked)[["rank", "topic", "score"]])

    def matrix(self, topics: int | Sequence[str] = 50) -> pd.DataFrame:
        """Build the slide-topic matrix M.

        Args:
            topics: The number of top-ranked topics, or a list of topic names.

        Returns:
            A table of scores indexed by (`material`, `page`), with a column per topic.
        """
        topic_ids = self._resolve_topic_ids(topics)
        return self._label_matrix(self.scored.to_dense(topic_ids), self.pages, topic_ids)

    def material_matrix(self, material: str) -> pd.DataFrame:
        """Build one material's matrix of the topics that it mentions.

        Args:
            material: The deck's name.

        Returns:
            A table of pages × topics, with 0 where a page does not mention a topic.
        """
        rows = self._get_deck_rows(material)
        cells = self.scored.cells[self.scored.cells["group"].between(rows[0], rows[-1])]
        columns, topic_ids = pd.factorize(cells["topic"].to_numpy())
        scores = np.zeros((len(rows), len(topic_ids)))
        scores[cells["group"] - rows[0], columns] = cells["score"]
        return self._label_matrix(scores, self.pages[rows].droplevel("material"), topic_ids)

    def page_vectors(self, material: str) -> pd.DataFrame:
        """Embed a material's pages with the encoder.

        Args:
            material: The deck's name.

        Returns:
            A table of unit vectors indexed by `page`. Pages with no words are omitted.

        Raises:
            InputError: If the extraction method uses no encoder.
        """
        rows = self._get_deck_rows(material)
        if self.scored.encoder is None:
            raise InputError(
                f"The method {self.method!r} uses no encoder, so its pages have no vectors. "
                'Set method to "lector".'
            )
        rows = rows[np.isin(rows, self._corpus.words["slide"])]
        vectors = self._search.embed_texts([self._corpus.slides[row].text for row in rows])
        return pd.DataFrame(vectors, self.pages[rows].droplevel("material"))

    def search(self, question: str, n: int = 5) -> pd.DataFrame:
        """Find the slides most relevant to a question, by BM25 and the encoder if there is one.

        Args:
            question: The query text, such as a quiz item.
            n: The maximum number of slides.

        Returns:
            A table with `material`, `page` and `score`, best first.

        Raises:
            InputError: If `question` is blank.
        """
        if not question.strip():
            raise InputError("The question is blank. Enter at least one search term.")
        scores = self._search.rank_slides(question, validate_integer("n", n))
        return self.pages[scores.index].to_frame(index=False).assign(score=scores.to_numpy())

    def summary(self, topics: int | Sequence[str] = 10, n: int = 5) -> pd.DataFrame:
        """Greedily select the slides that together best cover some topics.

        Args:
            topics: The number of top-ranked topics, or a list of topic names.
            n: The maximum number of slides.

        Returns:
            A table in course order with `material`, `page`, the `topics` that the slide covers, and
            the share of total `coverage` that it adds. A slide covers only topics that it mentions.
        """
        topic_ids = self._resolve_topic_ids(topics)
        slides, columns, scores = self.scored.get_occurrences(topic_ids)
        matrix = np.zeros((len(self.pages), len(topic_ids)))
        matrix[slides, columns] = scores * self._corpus.pages["counted"].to_numpy()[slides]
        table = self._label_matrix(matrix, self.pages, topic_ids)
        return select_covering_slides(table, validate_integer("n", n))

    def explain(self, material: str, page: int, n: int = 10) -> pd.DataFrame:
        """Decompose the scores of a slide's top-ranked topics.

        Args:
            material: The deck's name.
            page: The page number, from 1.
            n: The maximum number of topics.

        Returns:
            A table with `rank`, `topic`, `score` and a column for each of `parts`, which sum to
            `score`.
        """
        n = validate_integer("n", n)
        ranked = self.scored.rank_by_slide(n, self._get_slide_row(material, page))
        return self._label_topics(ranked)[["rank", "topic", "score", *self.parts]]

    def mentions(self, material: str, page: int) -> pd.DataFrame:
        """Locate the topic mentions in a slide.

        Args:
            material: The deck's name.
            page: The page number, from 1.

        Returns:
            A table with `topic`, and the `start` and `end` offsets in the slide's text.
        """
        mentions = select_slide_rows(self._corpus.mentions, self._get_slide_row(material, page))
        words = self._corpus.words
        return pd.DataFrame(
            {
                "topic": self._corpus.labels[mentions["topic"]],
                "start": words["start"].to_numpy()[mentions["first"]],
                "end": words["end"].to_numpy()[mentions["stop"] - 1],
            }
        )

    def attention(self, material: str, page: int) -> pd.DataFrame:
        """Get the attention that each word of a slide receives.

        Args:
            material: The deck's name.
            page: The page number, from 1.

        Returns:
            A table with `word`, `start`, `end` and `attention`. It is empty if the method uses no
            encoder.
        """
        row = self._get_slide_row(material, page)
        words = select_slide_rows(self._corpus.words, row)
        words = words.reindex(columns=["start", "end", "attention"]).dropna()
        words = words.astype({"attention": float}).reset_index(drop=True)
        text = self._corpus.slides[row].text
        spans = zip(words["start"], words["end"], strict=True)
        words.insert(0, "word", [text[start:end] for start, end in spans])
        return words

    def occurrences(self, topic: str) -> pd.DataFrame:
        """Find the slides that mention a topic.

        Args:
            topic: The topic's name, or a variant of it.

        Returns:
            A table with `material`, `page` and `score`, in page order.
        """
        cells = self.scored.cells[self.scored.cells["topic"] == self.scored.get_topic_id(topic)]
        pages = self._corpus.pages.iloc[cells["group"]][["material", "page"]]
        return pages.assign(score=cells["score"].to_numpy()).reset_index(drop=True)

    def definitions(self) -> pd.DataFrame:
        """Find the slides on which each deck defines each topic.

        Of the slides with a topic in their title, the first and the highest-scoring define it. If
        there is none, its first mention is used.

        Returns:
            A table with `material`, `page`, `topic` and `titled`, which is False for a first
            mention.
        """
        definitions = self._label_topics(find_definitions(self._corpus.mentions, self.scored.cells))
        pages = self.pages[definitions["group"].to_numpy()].to_frame(index=False)
        return pages.join(definitions[["topic", "titled"]].reset_index(drop=True))

    @property
    def names(self) -> list[str]:
        """Every topic, best first."""
        return self.scored.names

    def candidates(self, material: str | None = None) -> list[str]:
        """List the topics that a material mentions.

        Args:
            material: The deck's name, or None for all decks.

        Returns:
            The topic names.
        """
        cells = self.scored.cells
        if material is not None:
            cells = cells[self._corpus.pages["material"].to_numpy()[cells["group"]] == material]
        return list(self._corpus.labels[cells["topic"].unique()])

    def name(self, phrase: str) -> str:
        """Resolve a phrase to its canonical topic name.

        Args:
            phrase: A variant of a topic in case, number or hyphenation.

        Returns:
            The topic's name.

        Raises:
            InputError: If no topic matches `phrase`.
        """
        return str(self._corpus.labels[self.scored.get_topic_id(phrase)])

    def __contains__(self, phrase: str) -> bool:
        return self.scored.find_topic_id(phrase) is not None

    def __len__(self) -> int:
        return len(self._corpus.labels)

    def __repr__(self) -> str:
        return f"<Topics: {self.scored.format_headline()}>"

    def _repr_html_(self) -> str:
        labels = self.keyphrases(6).groupby("material", sort=False)["topic"].agg(" · ".join)
        table = labels.to_frame("leading topics").reset_index().to_html(index=False, max_rows=12)
        return render_titled_html(self.scored.format_headline(), table, has_text_column=True)

    @cached_property
    def _search(self) -> SlideSearch:
        return SlideSearch(self._corpus, self.scored.encoder)

    def _get_deck_rows(self, material: str) -> NDArray[np.intp]:
        materials = self.pages.get_level_values("material")
        if not len(rows := np.flatnonzero(materials == material)):
            raise make_unknown_material_error(material, materials.unique())
        return rows

    def _get_slide_row(self, material: str, page: int) -> int:
        rows = self._get_deck_rows(material)
        pages = [self._corpus.slides[row].page for row in rows]
        validate_page(material, page, pages)
        return int(rows[pages.index(page)])

    def _resolve_topic_ids(self, topics: int | Sequence[str]) -> NDArray[np.intp]:
        """Return the distinct ids of the top-ranked or the named topics."""
        if isinstance(topics, int | np.integer):
            ranked = self.scored.rank_in_course(validate_integer("topics", topics))
            return ranked["topic"].to_numpy()
        names = [topics] if isinstance(topics, str) else topics
        return pd.unique(np.array([self.scored.get_topic_id(name) for name in names], np.intp))

    def _label_matrix(self, matrix: np.ndarray, index: pd.Index, ids: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(matrix, index, pd.Index(self._corpus.labels[ids], name="topic"))

    def _label_topics(self, table: pd.DataFrame) -> pd.DataFrame:
        return table.assign(topic=self._corpus.labels[table["topic"]])


def validate_topics(topics: object) -> Topics:
    """Return `topics` if it is a `Topics`, or raise `InputError`."""
    return validate_type(topics, Topics, "topics", "extract_topics")
