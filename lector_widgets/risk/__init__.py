"""Topic preferences, prediction of at-risk students, and study plans."""

from lector_widgets.risk.assessment import Assessment, assess_risk
from lector_widgets.risk.feature_comparison import FeatureComparison, compare_features
from lector_widgets.risk.fisher_ratio import separability, separability_table
from lector_widgets.risk.model import RiskModel
from lector_widgets.risk.preferences import topic_preferences

__all__ = [
    "Assessment",
    "FeatureComparison",
    "RiskModel",
    "assess_risk",
    "compare_features",
    "separability",
    "separability_table",
    "topic_preferences",
]
