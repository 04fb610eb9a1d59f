"""Reviews of keyphrases: stores reviewers' decisions, applies them and compares methods."""

from lector_widgets.review.comparison import Comparison
from lector_widgets.review.journal import is_review_file
from lector_widgets.review.review import Review, read_review

__all__ = ["Comparison", "Review", "is_review_file", "read_review"]
