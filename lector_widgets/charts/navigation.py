"""Charts of recommender evaluations and student types."""

import altair as alt

from lector_widgets.charts.figure import (
    AMBER,
    BLUE,
    GRAY,
    GREEN,
    PURPLE,
    RED,
    Figure,
    capitalize_first,
    create_title,
)
from lector_widgets.navigation.evaluation import BASELINES, RecommenderEvaluation
from lector_widgets.navigation.student_types import TYPES, StudentTypes

# Each model's color and dash pattern. The baselines are gray, to emphasize the models.
_LINE_STYLES = {
    "lector": (BLUE, [1, 0]),
    "logs only": (GREEN, [1, 0]),
    "content only": (PURPLE, [1, 0]),
    "paper": (RED, [1, 0]),
    "counts": (AMBER, [1, 0]),
    "offsets": ("currentColor", [7, 3]),
    "previous": (GRAY, [3, 3]),
    "chance": (GRAY, [1, 3]),
}


def draw_recommender_evaluation(
    evaluation: RecommenderEvaluation, measure: str = "hit rate", by: str = "overall"
) -> Figure:
    """Draw `measure` at 1 to 5 suggestions, `by` "overall", material "part" or student "type"."""
    table = evaluation.rows(measure, by).round(3)
    models = list(table["model"].unique())
    table["model"] = table["model"].replace(BASELINES).str.removeprefix("the ")
    table["panel"] = table["group"] + table["jumps"].map(" ({:,} jumps)".format)
    names = list(table["model"].unique())
    colors, dashes = zip(*(_LINE_STYLES[model] for model in models), strict=True)
    legend = alt.Legend(title=None, columns=4, symbolType="stroke", symbolSize=500)
    color_scale = alt.Scale(domain=names, range=colors)

    base = alt.Chart(table).encode(
        x=alt.X("n:O", title="Pages suggested").scale(padding=0.2).axis(labelAngle=0)
    )
    y = alt.Y("value:Q", title=capitalize_first(measure)).axis(tickCount=5)
    band = base.mark_area(opacity=0.15, color=colors[0]).encode(y="low:Q", y2="high:Q")
    lines = base.mark_line().encode(
        y=y,
        # A wider line keeps the first model visible where another has the same score.
        strokeWidth=alt.condition(alt.datum.model == names[0], alt.value(5), alt.value(1.5)),
        color=alt.Color("model:N", scale=color_scale, legend=legend),
        strokeDash=alt.StrokeDash("model:N", legend=legend).scale(domain=names, range=dashes),
    )
    points = base.mark_circle(size=36, opacity=1).encode(
        y=y,
        fill=alt.Fill("model:N", scale=color_scale, legend=None),
        tooltip=["model:N", "n:O", "value:Q", "low:Q", "high:Q", "students:Q", "jumps:Q"],
    )
    layers = alt.layer(band.transform_filter(alt.datum.model == names[0]), lines, points)
    panels = alt.Column("panel:N", sort=list(table["panel"].unique()), title=None)
    chart = (
        layers.properties(width=460, height=260)
        if by == "overall"
        else layers.properties(width=160, height=220).facet(column=panels)
    )
    captions = [] if measure == "coverage" else [f"The band is the 95% interval of {names[0]!r}."]
    header = create_title("How good are the suggested pages?", evaluation.verdict, *captions)
    return Figure(chart.properties(title=header), evaluation.verdict)


def draw_student_types(types: StudentTypes) -> Figure:
    """Draw each student's reading time, jump count and type (the paper's Figure 8)."""
    color_scale = alt.Scale(domain=list(TYPES), range=[AMBER, BLUE, GREEN])
    base = alt.Chart(types.students.round(1).reset_index())
    points = base.mark_point(filled=True, size=50, opacity=0.8).encode(
        x=alt.X("minutes:Q", title="Reading time (minutes)", axis=alt.Axis(tickCount=6)),
        y=alt.Y("jumps:Q", title="Complete jumps", axis=alt.Axis(tickCount=6, tickMinStep=1)),
        color=alt.Color("type:N", scale=color_scale, title="Type"),
        shape=alt.Shape("type:N", scale=alt.Scale(domain=list(TYPES)), title="Type"),
        tooltip=["student:N", "type:N", "minutes:Q", "jumps:Q"],
    )
    header = create_title("Types of reader", types.headline, "Type A reads least and type C most.")
    return Figure(points.properties(title=header, width=420, height=300), types.headline)
