"""Alignment of a transcript's pages with the slides that were shown, by words and order."""

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfTransformer

from lector_widgets.array_types import FloatArray
from lector_widgets.slides.discovery import TRANSCRIPT_LABEL
from lector_widgets.topics.corpus import Corpus

SlideKey = tuple[str, int]

# The thresholds and costs are cosines of TF-IDF vectors.
_MIN_SIMILARITY = 0.075
_SKIP_COST = 0.005  # for each slide that is passed over
_JUMP_COST = 0.15  # for a move backward, and at most for one forward
_MIN_DECK_SCORE = 0.1  # per page; other chapters of one course reached 0.073
_MAX_ZIPF = 5.5  # more frequent words are shared by any speech and any prose


def align_transcripts(corpus: Corpus) -> dict[SlideKey, SlideKey]:
    """Return the slide for each transcript page that has one, both as (material, page).

    A transcript is aligned with the deck that shares its stem, or else with the best matching one.
    """
    slides = corpus.slides
    groups = corpus.pages.groupby("material", sort=False)
    rows = {str(material): pages.index.tolist() for material, pages in groups}
    decks = [name for name in rows if not slides[rows[name][0]].is_prose]
    vectors, matches = _compute_tfidf_vectors(corpus), {}
    for transcript in (name for name in rows if slides[rows[name][0]].start is not None):
        pages, stem = rows[transcript], transcript.removesuffix(TRANSCRIPT_LABEL)
        all_gains = ((vectors[pages] @ vectors.T).toarray() - _MIN_SIMILARITY).clip(0)
        best_score, best_matches = 0.0 if stem in decks else _MIN_DECK_SCORE * len(pages), {}
        for deck in [stem] if stem in decks else decks:
            gains = all_gains[:, rows[deck]]
            if gains.max(axis=1).sum() <= best_score:  # an upper bound of the path's score
                continue
            score, path = find_best_path(gains)
            if score > best_score:
                best_score = score
                best_matches = {
                    (transcript, slides[row].page): (deck, slides[rows[deck][column]].page)
                    for row, column, page_gains in zip(pages, path, gains, strict=True)
                    if page_gains[column] > 0
                }
        matches.update(best_matches)
    return matches


def _compute_tfidf_vectors(corpus: Corpus) -> csr_matrix:
    words = corpus.words[corpus.words["commonness"] < _MAX_ZIPF]
    shape = len(corpus.pages), len(corpus.lemmas)
    counts = csr_matrix((np.ones(len(words)), (words["slide"], words["lemma"])), shape)
    return TfidfTransformer(sublinear_tf=True).fit_transform(counts)


def find_best_path(gains: FloatArray) -> tuple[float, list[int]]:
    """Return the Viterbi score of `gains`, pages × slides, and the slide index of each page."""
    columns = np.arange(gains.shape[1])
    scores = [gains[0]]
    for page_gains in gains[1:]:
        previous = scores[-1]
        # A running maximum finds the best earlier slide for every column in linear time.
        forward = np.maximum.accumulate(previous + _SKIP_COST * columns) - _SKIP_COST * columns
        best = np.maximum(previous, np.r_[-np.inf, forward[:-1]])
        scores.append(page_gains + best.clip(previous.max() - _JUMP_COST))
    path = [int(scores[-1].argmax())]
    for previous in reversed(scores[:-1]):
        skip_costs = (_SKIP_COST * (path[-1] - columns - 1)).clip(0, _JUMP_COST)
        path.append(int((previous - np.where(columns > path[-1], _JUMP_COST, skip_costs)).argmax()))
    return float(scores[-1].max()), path[::-1]
