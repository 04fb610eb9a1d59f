"""Altair charts of results."""

from pkgutil import resolve_name
from typing import Any

import pandas as pd

from lector_widgets.charts.figure import Figure, drop_unused_columns, pseudonymize_chart
from lector_widgets.errors import InputError
from lector_widgets.students.pseudonyms import validate_name_students

# The function that draws each type of result, as "module:name". A module is imported on first use.
_DRAW_FUNCTIONS = {
    "Assessment": "risk:draw_assessment",
    "AxisStudy": "latent:draw_axis_study",
    "DimensionStudy": "latent:draw_dimension_study",
    "PredictionStudy": "latent:draw_prediction_study",
    "ReconstructionStudy": "latent:draw_reconstruction_study",
    "Evaluation": "topics:draw_topic_evaluation",
    "Logs": "reading:draw_logs",
    "FeatureComparison": "risk:draw_feature_comparison",
    "Preferences": "risk:draw_preferences",
    "Separability": "risk:draw_separability",
    "SeparabilityTable": "risk:draw_separability_table",
    "Signal": "highlights:draw_signal",
    "RepresentationComparison": "highlights:draw_representation_comparison",
    "Benefit": "highlights:draw_benefit",
    "Groups": "highlights:draw_groups",
    "RecommenderEvaluation": "navigation:draw_recommender_evaluation",
    "StudentTypes": "navigation:draw_student_types",
    "LearnerEvaluation": "learners:draw_learner_evaluation",
}
# For a chart with labels from a log, the function that returns the students to redact from them.
_STUDENT_TABLE_FUNCTIONS = {
    "Assessment": "risk:get_student_table",
    "Logs": "reading:get_student_table",
}


def chart(result: object, *, name_students: bool = False, **options: Any) -> Figure:
    """Create the Altair chart of a result, embedding only the columns that it draws.

    Args:
        result: `Logs`; a `BetaVAE` study; or the result of `evaluate_topics`, `topic_preferences`,
            `separability`, `separability_table`, `compare_features`, `assess_risk`,
            `highlight_signal`, `highlight_benefit`, `highlight_groups`, `compare_representations`,
            `student_types`, `evaluate_recommender` or `evaluate_learners`.
        name_students: Whether to show student ids instead of random numbers.
        **options: Options by type of result. `Logs` take `kind` (`"time"`, `"activity"`,
            `"transitions"`, `"completion"` or `"openings"`, the default without pages)
            and the keywords of `Logs.select`. `Assessment` takes `student`. `Signal` takes `kind`
            (`"sections"` or `"predictions"`). `Groups` takes `section`. `ReconstructionStudy` takes
            `features`, a count. `RecommenderEvaluation` takes `measure` and `by`.
            `LearnerEvaluation` takes `view` (`"scores"`, `"curves"` or `"agreement"`), `measure`,
            `events` and `models`.

    Returns:
        A `Figure`, which displays in a notebook.

    Raises:
        InputError: If `result` has no chart.

    Example:
        >>> lw.chart(lw.evaluate_topics(topics, "syllabus.csv"))
    """
    # A DataFrame result states its type in `attrs`.
    kind = getattr(result, "attrs", {}).get("result", type(result).__name__)
    if kind not in _DRAW_FUNCTIONS:
        raise InputError(f"There is no chart of a {kind}, only of: {', '.join(_DRAW_FUNCTIONS)}.")
    validate_name_students(name_students)
    figure: Figure = resolve_name(f"{__name__}.{_DRAW_FUNCTIONS[kind]}")(result, **options)
    drop_unused_columns(figure.altair)
    if not name_students:
        students = pd.DataFrame()
        if kind in _STUDENT_TABLE_FUNCTIONS:
            students = resolve_name(f"{__name__}.{_STUDENT_TABLE_FUNCTIONS[kind]}")(result)
        pseudonymize_chart(figure.altair, students)
    return figure
