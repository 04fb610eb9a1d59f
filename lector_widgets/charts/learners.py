"""Charts of a learner evaluation: scores, learning curves and agreement between models."""

from typing import Any

import altair as alt

from lector_widgets.charts.figure import (
    AMBER,
    BASELINE_STYLE,
    BLUE,
    GRAY,
    GREEN,
    PURPLE,
    RED,
    Figure,
    capitalize_first,
    create_title,
)
from lector_widgets.errors import InputError
from lector_widgets.learners.baselines import TRIVIAL_BASELINES
from lector_widgets.learners.evaluation import SUBSETS, LearnerEvaluation
from lector_widgets.learners.metrics import MEASURES
from lector_widgets.validation import validate_choice

_MODEL_COLORS = [BLUE, AMBER, GREEN, PURPLE, RED]
_BASELINE_LINE_STYLES = [("currentColor", [7, 3]), (GRAY, [3, 3]), (GRAY, [1, 3])]
_WINDOW_SIZE = 5
_MIN_STUDENTS = 10  # per point of a curve; fewer give too noisy a mean


def draw_learner_evaluation(
    evaluation: LearnerEvaluation,
    view: str = "scores",
    *,
    measure: str | None = None,
    events: str = "later",
    models: list[str] | None = None,
) -> Figure:
    """Draw the "scores" on some `events`, one measure's "curves", or the models' "agreement"."""
    validate_choice("view", view, ["scores", "curves", "agreement"])
    if measure is not None:
        validate_choice("measure", measure, MEASURES)
    for name in models or []:
        validate_choice("A model", name, evaluation.thresholds)
    model_names = [
        name for name in models or evaluation.thresholds if name not in TRIVIAL_BASELINES
    ]
    if view == "agreement":
        chart = _draw_agreement(evaluation, [*model_names, *TRIVIAL_BASELINES])
        caption = "Percent of events, whether right or wrong."
        title = "How often two models make the same prediction"
    elif view == "curves":
        if models and len(model_names) > len(_MODEL_COLORS):
            raise InputError(
                f"Curves show at most {len(_MODEL_COLORS)} models. Pass fewer names as models."
            )
        measure = measure or "accuracy"
        chart = _draw_curves(evaluation, model_names[: len(_MODEL_COLORS)], measure)
        caption = (
            f"Moving means of {_WINDOW_SIZE} events after the first. The trivial "
            "baselines are dashed."
        )
        title = f"{capitalize_first(measure)} as a student's history grows"
    else:
        measures = [measure] if measure else ["accuracy", "F1", "AUC"]
        chart = _draw_scores(evaluation, [*model_names, *TRIVIAL_BASELINES], measures, events)
        title = f"Scores on {SUBSETS[events]}"
        caption = "The dashed line is the best trivial baseline."
        if events == "later":
            header = create_title("Which model predicts engagement?", evaluation.verdict, caption)
            return Figure(chart.properties(title=header), evaluation.verdict)
    return Figure(chart.properties(title=create_title(title, caption)), title)


def _draw_scores(
    evaluation: LearnerEvaluation, names: list[str], measures: list[str], events: str
) -> Any:
    table = evaluation.summary(events).loc[names, measures].round(3).reset_index()
    table = table.melt("model", var_name="measure").dropna()
    is_baseline = table["model"].isin(TRIVIAL_BASELINES)
    baselines = table[is_baseline].groupby("measure")["value"]
    best_baselines = baselines.max().mask(baselines.max().index == "log loss", baselines.min())
    table["bar"] = table["measure"].map(best_baselines)
    table["kind"] = is_baseline.map({False: "Model", True: "Trivial baseline"})
    base = alt.Chart(table)
    points = base.mark_circle(size=70, opacity=1).encode(
        x=alt.X("value:Q", title=None).scale(zero=False, padding=12).axis(tickCount=4),
        y=alt.Y("model:N", title=None).scale(domain=names).axis(grid=True, ticks=False),
        color=alt.Color("kind:N", title=None).scale(
            domain=["Model", "Trivial baseline"], range=[BLUE, GRAY]
        ),
        tooltip=["model:N", "measure:N", "value:Q"],
    )
    rule = base.mark_rule(**BASELINE_STYLE).encode(x=alt.X("max(bar):Q", title=None))
    layers = alt.layer(rule, points).properties(width=420 // len(measures), height=20 * len(names))
    panels = layers.facet(
        column=alt.Column("measure:N", sort=measures, title=None).header(
            labelOrient="bottom", labelFontSize=11
        )
    )
    return panels.resolve_scale(x="independent")


def _draw_curves(evaluation: LearnerEvaluation, model_names: list[str], measure: str) -> Any:
    names, table = [*model_names, *TRIVIAL_BASELINES], evaluation.curves()
    is_reliable = table["students"] >= min(_MIN_STUDENTS, table["students"].max())
    table = table[is_reliable & table["model"].isin(names)]
    # The first event is predicted without history, so it is not averaged with later events.
    segments = table.groupby(["model", table["event"] > 1])[measure]
    means = segments.transform(lambda segment: segment.rolling(_WINDOW_SIZE, 1, center=True).mean())
    table = table.assign(value=means.round(3))
    lines = [(color, [1, 0]) for color in _MODEL_COLORS[: len(model_names)]] + _BASELINE_LINE_STYLES
    colors, dashes = zip(*lines, strict=True)
    legend = alt.Legend(title=None, columns=4, symbolType="stroke", symbolSize=500)
    return (
        alt.Chart(table[["model", "event", "value", "students"]], width=480, height=260)
        .mark_line()
        .encode(
            x=alt.X("event:Q", title="Student's event number")
            .scale(nice=False, zero=False)
            .axis(tickMinStep=1),
            y=alt.Y("value:Q", title=capitalize_first(measure)).scale(zero=False),
            color=alt.Color("model:N", legend=legend).scale(domain=names, range=colors),
            strokeDash=alt.StrokeDash("model:N", legend=legend).scale(domain=names, range=dashes),
            tooltip=["model:N", "event:Q", "value:Q", "students:Q"],
        )
    )


def _draw_agreement(evaluation: LearnerEvaluation, names: list[str]) -> Any:
    percentages = (evaluation.agreement().loc[names, names] * 100).round().to_numpy()
    cells = [
        {"model": first, "other": second, "percent": float(percentages[row, column])}
        for row, first in enumerate(names)
        for column, second in enumerate(names[:row])
    ]
    base = alt.Chart({"values": cells}, width=alt.Step(30), height=alt.Step(22)).encode(
        x=alt.X("other:N", sort=names, title=None).axis(labelAngle=-40),
        y=alt.Y("model:N", sort=names, title=None),
        tooltip=["model:N", "other:N", "percent:Q"],
    )
    opacity = alt.Opacity("percent:Q", legend=None).scale(range=[0.05, 0.75], zero=False)
    squares = base.mark_rect(color=BLUE).encode(opacity=opacity)
    return squares + base.mark_text(fontSize=10).encode(text="percent:Q")
