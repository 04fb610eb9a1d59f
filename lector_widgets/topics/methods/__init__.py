"""The scoring methods, by name."""

from lector_widgets.topics.methods.baselines import ATTENTIONRANK, BINARY, TEXTRANK, TFIDF
from lector_widgets.topics.methods.lector_paper import LECTOR_PAPER
from lector_widgets.topics.methods.supervised import LECTOR, STRUCTURE

METHODS = {
    method.name: method
    for method in (LECTOR, LECTOR_PAPER, STRUCTURE, TFIDF, BINARY, TEXTRANK, ATTENTIONRANK)
}
