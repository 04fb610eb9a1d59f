"""The baseline methods: TF-IDF, binary presence, TextRank and AttentionRank."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lector_widgets.cache import Arrays
from lector_widgets.slides import Deck
from lector_widgets.topics.corpus import Corpus
from lector_widgets.topics.embeddings import Vectors, normalize_vectors, scaled_dot_product, softmax
from lector_widgets.topics.encoding.encoder import EncodedText
from lector_widgets.topics.methods.base import Method, Scores
from lector_widgets.topics.text.candidates import find_maximal_phrases, find_short_phrases

_PAGERANK_DAMPING = 0.85
_PAGERANK_ITERATIONS = 100  # the error is 0.85 ** 100, under 1e-6
_SELF_ATTENTION_WEIGHT = 0.8


def _score_tfidf(corpus: Corpus) -> Scores:
    """Score by TF-IDF. The documents are slides for M, and decks for the deck rankings."""
    mentions, pages = corpus.mentions, corpus.pages
    slide_scores = _compute_tfidf(mentions, "slide", pages["counted"].sum())
    deck_scores = _compute_tfidf(mentions, "deck", pages["deck"].nunique(), counted_only=True)
    return Scores(slide_scores.to_frame("tf-idf"), deck_scores, deck_scores.groupby("topic").sum())


def _compute_tfidf(
    mentions: pd.DataFrame, level: str, document_count: int, counted_only: bool = False
) -> "pd.Series[float]":
    grouped = mentions["counted"].groupby([mentions[level], mentions["topic"]])
    counts = grouped.sum() if counted_only else grouped.size()
    document_frequency = grouped.any().groupby("topic").transform("sum").clip(lower=1)
    # Adding 1 keeps the IDF positive in a course with one deck.
    return pd.Series(counts * np.log((1 + document_count) / document_frequency), dtype=float)


def _score_binary(corpus: Corpus) -> Scores:
    """Score 1 where a slide mentions a topic."""
    cells = corpus.mentions.groupby(["slide", "topic"]).size().index
    return Scores.from_slide_scores(corpus, pd.DataFrame({"presence": 1.0}, cells))


def _score_textrank(corpus: Corpus) -> Scores:
    """Score by TextRank (Mihalcea and Tarau, 2004), on the graph of each slide and of each deck."""
    slide_rows = corpus.words["slide"].to_numpy()
    slide_scores = _compute_phrase_ranks(corpus, slide_rows, "slide")
    deck_scores = _compute_phrase_ranks(corpus, corpus.pages["deck"].to_numpy()[slide_rows], "deck")
    course_scores = deck_scores.groupby("topic").sum()
    return Scores(slide_scores.to_frame("centrality"), deck_scores, course_scores)


def _compute_phrase_ranks(corpus: Corpus, documents: np.ndarray, level: str) -> "pd.Series[float]":
    """Sum each phrase's word ranks. Edges join adjacent nouns and adjectives within a document."""
    mentions, words = corpus.mentions, corpus.words
    nodes = words.groupby([documents, words["lemma"]]).ngroup().to_numpy()
    depth_changes = np.bincount(mentions["first"], minlength=len(words) + 1)
    depth_changes -= np.bincount(mentions["stop"] - 1, minlength=len(words) + 1)
    edge_starts = np.flatnonzero(depth_changes.cumsum())  # words followed by another of a phrase
    ranks = compute_pagerank(np.c_[nodes[edge_starts], nodes[edge_starts + 1]], len(words))
    phrase_ranks = pd.Series(corpus.sum_over_mentions(ranks[nodes]))
    return phrase_ranks.groupby([mentions[level], mentions["topic"]]).max()


def compute_pagerank(edges: NDArray[Any], node_count: int) -> NDArray[np.float64]:
    """Return the PageRank of each node of an undirected, unweighted graph."""
    edges = edges[edges[:, 0] != edges[:, 1]]
    source, target = np.unique(np.r_[edges, edges[:, ::-1]], axis=0).T
    edge_weights = 1 / np.bincount(source, minlength=node_count)[source]
    ranks = np.ones(node_count)
    for _ in range(_PAGERANK_ITERATIONS):
        inflow = np.bincount(target, ranks[source] * edge_weights, node_count)
        ranks = 1 - _PAGERANK_DAMPING + _PAGERANK_DAMPING * inflow
    return ranks


def _compute_deck_relevance(deck: Deck, index: Arrays, encoded: list[EncodedText]) -> Arrays:
    """Return the cross-attention relevance of each mention to its slide."""
    offsets = np.searchsorted(index["words"]["slide"], range(len(deck.slides)))
    relevance = []
    for slide, first, stop in index["mentions"][["slide", "first", "stop"]].tolist():
        words = encoded[slide].vectors
        phrase = words[first - offsets[slide] : stop - offsets[slide]]
        relevance.append(_compute_relevance(phrase, words))
    return {"relevance": np.array(relevance, np.float32)}


def _compute_relevance(phrase: Vectors, words: Vectors) -> float:
    """Return the cosine between a phrase and its document after cross-attention."""
    scores = scaled_dot_product(words, phrase)
    word_to_phrase, phrase_to_word = softmax(scores, axis=1), softmax(scores, axis=0)
    weights = word_to_phrase.mean(axis=0)
    document = (words.mean(axis=0) + weights @ phrase + weights @ phrase_to_word.T @ words) / 3
    return float(normalize_vectors(document) @ normalize_vectors(phrase.mean(axis=0)))


def _score_attentionrank(corpus: Corpus) -> Scores:
    """Score by AttentionRank (Ding and Luo, 2021), with each slide as a document.

    Accumulated self-attention and relevance are min-max scaled within each slide, and combined.
    """
    mentions = corpus.mentions
    keys = [mentions["slide"], mentions["topic"]]
    attention = pd.Series(corpus.sum_over_mentions(corpus.words["attention"])).groupby(keys).sum()
    relevance = pd.Series(corpus.concat_arrays("relevance")).groupby(keys).mean()
    raw = pd.DataFrame({"importance": attention, "similarity": relevance})
    minimum, maximum = (raw.groupby("slide").transform(statistic) for statistic in ("min", "max"))
    scaled = ((raw - minimum) / (maximum - minimum)).fillna(1)
    parts = scaled * [_SELF_ATTENTION_WEIGHT, 1 - _SELF_ATTENTION_WEIGHT]
    return Scores.from_slide_scores(corpus, parts, balance=_SELF_ATTENTION_WEIGHT)


TFIDF = Method("tfidf", find_short_phrases, _score_tfidf)
BINARY = Method("binary", find_short_phrases, _score_binary)
TEXTRANK = Method("textrank", find_maximal_phrases, _score_textrank)
ATTENTIONRANK = Method(
    "attentionrank", find_maximal_phrases, _score_attentionrank, _compute_deck_relevance
)
