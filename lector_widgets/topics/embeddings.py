"""Slide and topic embeddings, pooled from word vectors as in the LECTOR paper."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from lector_widgets.cache import Arrays
from lector_widgets.slides import Deck
from lector_widgets.topics.encoding.encoder import EncodedText

Vectors = NDArray[np.float32]


MAX_TITLE_LOOKBACK = 3
"""The number of preceding slides from which an untitled slide can inherit a title."""


def compute_deck_vectors(
    deck: Deck, index: Arrays, encoded: list[EncodedText], inherit_titles: bool = False
) -> Arrays:
    """Return `slide_vectors`, and `key_sums`: the sum of the unit vectors of each key's mentions.

    With `inherit_titles`, an untitled slide uses the nearest preceding title as its context.
    """
    words, mentions = index["words"], index["mentions"]
    title_ends = np.array([len(slide.title) for slide in deck.slides])
    in_title = words["end"] <= title_ends[words["slide"]]
    title_lengths = np.bincount(words["slide"][in_title], minlength=len(deck.slides))
    titles = [slide.vectors[:length] for slide, length in zip(encoded, title_lengths, strict=True)]
    main_title = next((title for title in titles if len(title)), titles[0])

    slide_vectors = []
    for i, (title, slide) in enumerate(zip(titles, encoded, strict=True)):
        body = slide.vectors[len(title) :]
        if inherit_titles and len(body) and not len(title):
            previous_titles = reversed(titles[max(0, i - MAX_TITLE_LOOKBACK) : i])
            title = next((previous for previous in previous_titles if len(previous)), title)
        slide_vectors.append(compute_slide_vector(main_title, title, body))

    counted = mentions[index["counted"][mentions["slide"]]]
    word_vectors = np.concatenate([slide.vectors for slide in encoded])
    unit_vectors = normalize_vectors(_compute_mention_vectors(counted, word_vectors))
    sums = _sum_rows(unit_vectors, counted["key"], np.arange(len(counted)), len(index["keys"]))
    return {"slide_vectors": normalize_vectors(np.array(slide_vectors)), "key_sums": sums}


def compute_slide_vector(main_title: Vectors, title: Vectors, body: Vectors) -> Vectors:
    """Weight a slide's words by its title, and the title's by `main_title` (equations 5 to 9).

    An empty `title` falls back to `main_title`, and an empty `body` to the title.
    """
    if not len(title):
        title = main_title if len(main_title) and len(body) else body
    if not len(title):
        return np.zeros(body.shape[1], np.float32)
    title_weights = _compute_word_probabilities(main_title if len(main_title) else title, title)
    if not len(body):
        return title_weights @ title
    return title_weights @ softmax(scaled_dot_product(title, body), axis=1) @ body


def _compute_word_probabilities(context: Vectors, words: Vectors) -> Vectors:
    """Return each word's probability given a phrase, by attention over attention (equation 6)."""
    scores = scaled_dot_product(context, words)
    return np.asarray(softmax(scores, axis=0).mean(axis=1) @ softmax(scores, axis=1))


def scaled_dot_product(queries: Vectors, keys: Vectors) -> Vectors:
    """Return the dot products divided by φ, the square root of the vector dimension."""
    return np.asarray(queries @ keys.T / keys.shape[1] ** 0.5)


def softmax(scores: Vectors, axis: int) -> Vectors:
    """Return the softmax of `scores` along `axis`."""
    weights = np.exp(scores - scores.max(axis, keepdims=True))
    return np.asarray(weights / weights.sum(axis, keepdims=True))


def normalize_vectors(vectors: Vectors) -> Vectors:
    """Scale `vectors` to unit L2 norm. A zero vector stays zero."""
    norms = np.sqrt(np.vecdot(vectors, vectors))[..., None]  # `norm` would copy the vectors
    return np.asarray(vectors / norms.clip(1e-12))


def _compute_mention_vectors(mentions: NDArray[Any], word_vectors: Vectors) -> Vectors:
    """Sum the vectors of each mention's words."""
    lengths = mentions["stop"] - mentions["first"]
    mention_rows = np.repeat(np.arange(len(mentions)), lengths)
    word_rows = np.arange(len(mention_rows)) + (mentions["stop"] - lengths.cumsum())[mention_rows]
    return _sum_rows(word_vectors, mention_rows, word_rows, len(mentions))


def _sum_rows(vectors: Vectors, targets: NDArray[Any], rows: NDArray[Any], size: int) -> Vectors:
    from scipy.sparse import csr_array

    selection = csr_array((np.ones(len(rows), np.float32), (targets, rows)), (size, len(vectors)))
    return np.asarray(selection @ vectors)
