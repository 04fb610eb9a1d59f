"""Topic extraction: the slides × topics score matrix M, and the rankings derived from it."""

from lector_widgets.topics.adaptation import adapt_encoder
from lector_widgets.topics.evaluation import evaluate_topics
from lector_widgets.topics.extraction import extract_topics
from lector_widgets.topics.topics import Topics

__all__ = ["Topics", "adapt_encoder", "evaluate_topics", "extract_topics"]
