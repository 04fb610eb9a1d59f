"""A course with scores that are easy to calculate: a topic scores 1 for each mention."""

from lector_widgets.review.session import OpenSession
from lector_widgets.review.slide_matching import SlideKey
from lector_widgets.topics import Topics
from lector_widgets.topics.extraction import build_corpus
from lector_widgets.topics.methods.base import Method, Scores
from lector_widgets.topics.score_matrix import ScoreMatrix
from lector_widgets.topics.text.candidates import find_maximal_phrases
from tests.slide_fixtures import create_slides

FRUIT_ROWS = [
    ("a", 1, "", "apple, apple, apple, banana, banana, coconut"),
    ("a", 2, "", "banana, banana, banana, banana, lemon. We peel them slowly."),
    ("a", 3, "", ""),
    ("b", 1, "", "coconut, coconut, melon"),
]
A1, A2, A3, B1 = (SlideKey(*row[:2]) for row in FRUIT_ROWS)


def create_count_topics(rows=FRUIT_ROWS, name="most", power=1):
    """Create topics that score their mention count to the `power`; -1 ranks the rarest first."""

    def score_counts(corpus):
        counts = corpus.mentions.groupby(["slide", "topic"]).size().astype(float) ** power
        return Scores.from_slide_scores(corpus, counts.to_frame("importance"))

    slides, method = create_slides(rows), Method(name, find_maximal_phrases, score_counts)
    corpus, _ = build_corpus(slides, method, cache=False)
    return Topics(slides, ScoreMatrix(method, corpus, score_counts(corpus), None))


def create_session(path, topics=None, reviewer="r1", n=5):
    return OpenSession(create_count_topics() if topics is None else topics, path, reviewer, n)


def to_tuples(table, *columns):
    return list(table[list(columns)].itertuples(index=False, name=None))
