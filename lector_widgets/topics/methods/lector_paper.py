"""LECTOR as published: equations 10 to 14."""

import numpy as np
import pandas as pd

from lector_widgets.errors import InputError
from lector_widgets.topics.corpus import Corpus
from lector_widgets.topics.embeddings import compute_deck_vectors
from lector_widgets.topics.methods.base import FactoredMatrix, Method, Scores, get_index_levels
from lector_widgets.topics.text.candidates import find_noun_pairs

_BLOCK_SIZE = 1024  # slides and topics per block; a dense M would take gigabytes


def _score_paper(corpus: Corpus, *, d: float = 0.7, alpha: float = 0.25, k: float = 1e-3) -> Scores:
    """Combine importance and similarity, each min-max scaled over all of M (equation 14)."""
    if not (0 <= d <= 1 and alpha >= 0 and k > 0):
        raise InputError(f"d must be from 0 to 1, alpha >= 0 and k > 0; got {d=}, {alpha=}, {k=}.")
    importances = _compute_importance(corpus, k)
    has_absent_cells = len(importances) < len(corpus.pages) * len(corpus.labels)
    minimum = 0 if has_absent_cells else importances.min()
    importances = (importances - minimum) / ((importances.max() - minimum) or 1)

    slides, topics = _min_max_scale(_compute_similarity(corpus, alpha))
    similarities = FactoredMatrix(slides, topics * np.float32(1 - d))
    cells = get_index_levels(importances.index)
    parts = pd.DataFrame(
        {"importance": d * importances, "similarity": similarities.get_cells(*cells).clip(0)}
    )
    return Scores.from_slide_scores(corpus, parts, similarities, d)


def _compute_importance(corpus: Corpus, k: float) -> "pd.Series[float]":
    """Return each topic's attention per slide, discounted by its frequency (equations 10, 11)."""
    mentions = corpus.mentions
    word_count = corpus.pages["counted"].to_numpy()[corpus.words["slide"]].sum()
    frequency = corpus.mention_counts / word_count
    attention = corpus.sum_over_mentions(corpus.words["attention"])
    weighted = pd.Series(attention * (k / (k + frequency))[mentions["topic"]])
    return weighted.groupby([mentions["slide"], mentions["topic"]]).sum()


def _compute_similarity(corpus: Corpus, alpha: float) -> FactoredMatrix:
    """Return the mean cosines, as products with the mean unit vectors (equations 12 and 13)."""
    weights = (corpus.mention_counts[:, None] ** alpha).astype(np.float32)
    return FactoredMatrix(corpus.concat_arrays("slide_vectors"), corpus.topic_vectors * weights)


def _min_max_scale(matrix: FactoredMatrix) -> FactoredMatrix:
    """Scale to [0, 1], with an extra dimension that holds the offset. Empty slides stay at 0."""
    has_words = matrix.slides.any(axis=1)
    rows, columns = (
        np.split(vectors, range(_BLOCK_SIZE, len(vectors), _BLOCK_SIZE))
        for vectors in (matrix.slides[has_words], matrix.topics)
    )
    blocks = (slides @ topics.T for slides in rows for topics in columns)
    extremes = np.array([(block.min(), block.max()) for block in blocks])
    minimum, value_range = extremes.min(), np.ptp(extremes) or 1
    topics = np.c_[matrix.topics, np.full(len(matrix.topics), -minimum)] / value_range
    return FactoredMatrix(np.c_[matrix.slides, has_words], topics)


LECTOR_PAPER = Method("lector-paper", find_noun_pairs, _score_paper, compute_deck_vectors)
