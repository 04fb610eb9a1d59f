"""Slide retrieval: BM25, then reranking by the cosine similarity of sentence embeddings."""

import unicodedata

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lector_widgets.progress import create_progress_bar
from lector_widgets.topics.corpus import Corpus
from lector_widgets.topics.embeddings import Vectors, normalize_vectors
from lector_widgets.topics.encoding.encoder import Encoder
from lector_widgets.topics.text.tokenization import find_word_spans, split_lines
from lector_widgets.topics.text.words import POS

RERANK_COUNT = 20  # the number of BM25 results that the encoder reranks
TITLE_WEIGHT = 3
BM25_K1, BM25_B = 1.2, 0.75
_BM25_MIDPOINT = 16  # the BM25 score that maps to 0.5 before a cosine is added
_BATCH_SIZE = 200


class SlideSearch:
    """Scores a course's slides against queries, and caches the embeddings that it computes."""

    def __init__(self, corpus: Corpus, encoder: Encoder | None) -> None:
        self._corpus = corpus
        # The first layers suffice to rank topics, but sentence embeddings need the last.
        self._encoder = encoder and encoder._replace(depth=1.0)
        self._embeddings: dict[str, Vectors] = {}

    def rank_slides(self, query: str, n: int) -> "pd.Series[float]":
        """Return the top `n` scores by slide row. Only the last step of an overlay is ranked."""
        query = unicodedata.normalize("NFKC", query)
        bm25 = self._compute_bm25(query)
        scores = pd.Series(bm25 / (bm25 + _BM25_MIDPOINT))
        has_words = scores.index.isin(self._corpus.words["slide"])
        scores = scores[self._corpus.pages["counted"] & has_words]
        top_scores = scores[scores > 0].nlargest(max(n, RERANK_COUNT))
        if self._encoder and len(find_word_spans(query)):
            # With no lexical match, as across languages, every slide is ranked by embedding.
            top_scores = top_scores if len(top_scores) else scores
            texts = [self._corpus.slides[row].text for row in top_scores.index]
            embeddings = self.embed_texts([query, *texts])
            top_scores += embeddings[1:] @ embeddings[0]
        return top_scores[top_scores > 0].nlargest(n)

    def embed_texts(self, texts: list[str]) -> Vectors:
        """Return a unit embedding of each text. Requires an encoder."""
        assert self._encoder
        uncached = [text for text in dict.fromkeys(texts) if text not in self._embeddings]
        with create_progress_bar(len(uncached), "Reading", "slide") as progress_bar:
            for start in range(0, len(uncached), _BATCH_SIZE):
                batch = uncached[start : start + _BATCH_SIZE]
                encoded = self._encoder.encode([(text, find_word_spans(text)) for text in batch])
                for text, words in zip(batch, encoded, strict=True):
                    self._embeddings[text] = normalize_vectors(words.vectors.sum(axis=0))
                progress_bar.update(len(batch))
        return np.array([self._embeddings[text] for text in texts])

    def _compute_bm25(self, query: str) -> NDArray[np.float64]:
        corpus, slide_count = self._corpus, len(self._corpus.slides)
        query_words = [word for line in split_lines(query) for word in line.words]
        lemmas = [word.lemma for word in query_words]
        words = corpus.words[np.isin(corpus.lemmas, lemmas)[corpus.words["lemma"]]]
        keywords = [word.lemma for word in query_words if word.pos not in (POS.OTHER, POS.LINK)]
        if keywords and not np.isin(keywords, corpus.lemmas).any():
            return np.zeros(slide_count)

        title_ends = np.array([len(slide.title) for slide in corpus.slides])
        weights = np.where(words["end"] <= title_ends[words["slide"]], TITLE_WEIGHT, 1)
        counts = words.assign(count=weights).groupby(["slide", "lemma"])["count"].sum()
        slide_rows = counts.index.get_level_values("slide")
        document_counts = counts.groupby("lemma").transform("size")
        lengths = np.bincount(corpus.words["slide"], minlength=slide_count)
        length_norm = 1 - BM25_B + BM25_B * lengths[slide_rows] / lengths.mean()
        idf = np.log1p((slide_count - document_counts + 0.5) / (document_counts + 0.5))
        term_scores = idf * counts * (BM25_K1 + 1) / (counts + BM25_K1 * length_norm)
        return np.asarray(np.bincount(slide_rows, term_scores, slide_count), float)
