"""Lector shows what students read, not only how much."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from lector_widgets.charts import chart as chart
    from lector_widgets.course import Course as Course
    from lector_widgets.course import demo_course as demo_course
    from lector_widgets.course import read_course as read_course
    from lector_widgets.demo.simulation import simulate_course as simulate_course
    from lector_widgets.errors import InputError as InputError
    from lector_widgets.errors import InputWarning as InputWarning
    from lector_widgets.errors import ModelError as ModelError
    from lector_widgets.errors import SettingError as SettingError
    from lector_widgets.highlights.benefit import highlight_benefit as highlight_benefit
    from lector_widgets.highlights.feedback import author_feedback as author_feedback
    from lector_widgets.highlights.groups import highlight_groups as highlight_groups
    from lector_widgets.highlights.highlights import Highlights as Highlights
    from lector_widgets.highlights.logistic_pca import LogisticPCA as LogisticPCA
    from lector_widgets.highlights.rasch import Rasch as Rasch
    from lector_widgets.highlights.read import read_highlights as read_highlights
    from lector_widgets.highlights.representations import (
        represent_highlights as represent_highlights,
    )
    from lector_widgets.highlights.signal import (
        compare_representations as compare_representations,
    )
    from lector_widgets.highlights.signal import highlight_signal as highlight_signal
    from lector_widgets.latent import BetaVAE as BetaVAE
    from lector_widgets.learners.baselines import Baseline as Baseline
    from lector_widgets.learners.engagement_model import EngagementModel as EngagementModel
    from lector_widgets.learners.evaluation import evaluate_learners as evaluate_learners
    from lector_widgets.learners.events import Events as Events
    from lector_widgets.learners.from_logs import engagement as engagement
    from lector_widgets.learners.read import read_engagement as read_engagement
    from lector_widgets.learners.truelearn import TrueLearn as TrueLearn
    from lector_widgets.learners.tuning import tune_learner as tune_learner
    from lector_widgets.navigation.clusters import page_clusters as page_clusters
    from lector_widgets.navigation.evaluation import evaluate_recommender as evaluate_recommender
    from lector_widgets.navigation.recommender import PageRecommender as PageRecommender
    from lector_widgets.navigation.similarity import page_similarity as page_similarity
    from lector_widgets.navigation.student_types import student_types as student_types
    from lector_widgets.reading import Logs as Logs
    from lector_widgets.reading import read_grades as read_grades
    from lector_widgets.reading import read_logs as read_logs
    from lector_widgets.review import Review as Review
    from lector_widgets.review import read_review as read_review
    from lector_widgets.risk import RiskModel as RiskModel
    from lector_widgets.risk import assess_risk as assess_risk
    from lector_widgets.risk import compare_features as compare_features
    from lector_widgets.risk import separability as separability
    from lector_widgets.risk import separability_table as separability_table
    from lector_widgets.risk import topic_preferences as topic_preferences
    from lector_widgets.slides import Slides as Slides
    from lector_widgets.slides import read_slides as read_slides
    from lector_widgets.topics import Topics as Topics
    from lector_widgets.topics import adapt_encoder as adapt_encoder
    from lector_widgets.topics import evaluate_topics as evaluate_topics
    from lector_widgets.topics import extract_topics as extract_topics
    from lector_widgets.widgets.dashboard import Dashboard as Dashboard
    from lector_widgets.widgets.highlight_heatmap import HighlightHeatmap as HighlightHeatmap
    from lector_widgets.widgets.jump_map import JumpMap as JumpMap
    from lector_widgets.widgets.keyphrase_review import KeyphraseReview as KeyphraseReview
    from lector_widgets.widgets.latent_space import LatentSpace as LatentSpace
    from lector_widgets.widgets.learner_view import LearnerView as LearnerView
    from lector_widgets.widgets.reading_view import ReadingView as ReadingView
    from lector_widgets.widgets.risk_view import RiskView as RiskView
    from lector_widgets.widgets.slide_explorer import SlideExplorer as SlideExplorer

__version__ = "0.2.0"

# Each name is imported on first use, so that `import lector_widgets` loads no dependency.
_EXPORT_MODULES = {
    "Course": "course",
    "demo_course": "course",
    "read_course": "course",
    "simulate_course": "demo.simulation",
    "InputError": "errors",
    "InputWarning": "errors",
    "ModelError": "errors",
    "SettingError": "errors",
    "Slides": "slides",
    "read_slides": "slides",
    "Topics": "topics",
    "adapt_encoder": "topics",
    "evaluate_topics": "topics",
    "extract_topics": "topics",
    "Logs": "reading",
    "read_grades": "reading",
    "read_logs": "reading",
    "RiskModel": "risk",
    "assess_risk": "risk",
    "compare_features": "risk",
    "separability": "risk",
    "separability_table": "risk",
    "topic_preferences": "risk",
    "BetaVAE": "latent",
    "chart": "charts",
    "Review": "review",
    "read_review": "review",
    "KeyphraseReview": "widgets.keyphrase_review",
    "LatentSpace": "widgets.latent_space",
    "ReadingView": "widgets.reading_view",
    "RiskView": "widgets.risk_view",
    "SlideExplorer": "widgets.slide_explorer",
    "Highlights": "highlights.highlights",
    "read_highlights": "highlights.read",
    "highlight_signal": "highlights.signal",
    "highlight_benefit": "highlights.benefit",
    "compare_representations": "highlights.signal",
    "highlight_groups": "highlights.groups",
    "author_feedback": "highlights.feedback",
    "LogisticPCA": "highlights.logistic_pca",
    "Rasch": "highlights.rasch",
    "HighlightHeatmap": "widgets.highlight_heatmap",
    "represent_highlights": "highlights.representations",
    "PageRecommender": "navigation.recommender",
    "evaluate_recommender": "navigation.evaluation",
    "page_similarity": "navigation.similarity",
    "student_types": "navigation.student_types",
    "JumpMap": "widgets.jump_map",
    "page_clusters": "navigation.clusters",
    "Events": "learners.events",
    "read_engagement": "learners.read",
    "engagement": "learners.from_logs",
    "TrueLearn": "learners.truelearn",
    "EngagementModel": "learners.engagement_model",
    "Baseline": "learners.baselines",
    "evaluate_learners": "learners.evaluation",
    "tune_learner": "learners.tuning",
    "LearnerView": "widgets.learner_view",
    "Dashboard": "widgets.dashboard",
}
__all__ = list(_EXPORT_MODULES)


def __getattr__(name: str) -> object:
    if name not in _EXPORT_MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_EXPORT_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
