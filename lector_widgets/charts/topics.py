"""Charts of topic extraction results."""

import altair as alt

from lector_widgets.charts.figure import AMBER, BLUE, GRAY, GREEN, Figure, create_title
from lector_widgets.topics.evaluation import Evaluation

_MEASURE_LABELS = {
    "f1": "F1",
    "precision": "Precision",
    "recall": "Recall",
    "chance": "F1 by chance",
}


def draw_topic_evaluation(evaluation: Evaluation) -> Figure:
    """Draw precision, recall, F1 and the random baseline against n, and mark the best F1."""
    curve = evaluation.curve
    table = curve.rename(columns=_MEASURE_LABELS).reset_index().melt("n", var_name="measure")
    color_scale = alt.Scale(domain=[*_MEASURE_LABELS.values()], range=[BLUE, AMBER, GREEN, GRAY])
    base = alt.Chart(table.round(1)).encode(
        x=alt.X("n:Q", title="Keyphrases taken (n)", scale=alt.Scale(nice=False, zero=False)),
        y=alt.Y("value:Q", title="Percent", scale=alt.Scale(domain=[0, 100])),
        color=alt.Color("measure:N", scale=color_scale, title=None),
        tooltip=["n:Q", "measure:N", "value:Q"],
    )
    lines = base.mark_line().encode(
        strokeWidth=alt.condition(alt.datum.measure == "F1", alt.value(3), alt.value(1.5))
    )
    n = evaluation.best_n
    best_point = base.transform_filter(alt.datum.measure == "F1", alt.datum.n == n).mark_circle(
        size=90
    )
    title = f"Against the syllabus, F1 is best at n = {n}: {curve['f1'].max():.1f}"
    return Figure(
        (lines + best_point).properties(title=create_title(title), width=480, height=260), title
    )
