"""Charts of the β-VAE's diagnostics and prediction study."""

import altair as alt
import pandas as pd

from lector_widgets.charts.figure import (
    BASELINE_STYLE,
    BLUE,
    GRAY,
    VERDICT_LABELS,
    VERDICT_SCALE,
    Z_SCORE_SCALE,
    Figure,
    create_title,
)
from lector_widgets.latent.diagnostics import (
    MIN_EFFECT_SIZE,
    AxisStudy,
    DimensionStudy,
    ReconstructionStudy,
)
from lector_widgets.latent.prediction_evaluation import (
    CHANCE_METHOD,
    METRIC_LABELS,
    PredictionStudy,
)

_STATE_LABELS = {True: "In use", False: "Collapsed"}


def draw_dimension_study(study: DimensionStudy) -> Figure:
    """Draw each dimension's KL divergence with its interval."""
    table = study.table.round(3).reset_index()
    table["state"] = table["active"].map(_STATE_LABELS)
    base = alt.Chart(table).encode(y=alt.Y("axis:N", sort=list(table["axis"]), title=None))
    color_scale = alt.Scale(domain=[*_STATE_LABELS.values()], range=[BLUE, GRAY])
    bars = base.mark_bar().encode(
        x=alt.X("kl:Q", title="KL divergence from the prior (nats)").axis(tickCount=6),
        color=alt.Color("state:N", scale=color_scale, title=None),
        tooltip=["axis:N", "name:N", "kl:Q", "spread:Q", "deviation:Q"],
    )
    intervals = base.mark_rule(color="currentColor").encode(x="low:Q", x2="high:Q")
    caption = "Lines are 95% intervals. A dimension that ignores the student has 0."
    header = create_title("Which dimensions are in use?", study.verdict, caption)
    chart = (bars + intervals).properties(title=header, width=400, height=alt.Step(26))
    return Figure(chart, study.verdict)


def draw_axis_study(study: AxisStudy) -> Figure:
    """Draw each axis's most correlated features, and their decoded values along the axis."""
    table = study.table.round(3).reset_index()
    traversals = study.traversal.merge(table[["axis", "feature"]]).round(3)
    rows = [
        _draw_axis_panels(str(axis), features, traversals[traversals["axis"] == axis])
        for axis, features in table.groupby("axis", sort=False)
    ]
    title = "What each axis means"
    caption = "Left: correlations, 95% intervals and chance in grey. Right: decoded behaviour."
    return Figure(alt.vconcat(*rows, title=create_title(title, caption)), title)


def _draw_axis_panels(
    axis: str, features: pd.DataFrame, traversal: pd.DataFrame
) -> alt.HConcatChart:
    order, row_height = list(features["feature"]), alt.Step(22)
    base = alt.Chart(features.assign(least=-features["chance"]))
    encoded = base.encode(y=alt.Y("feature:N", sort=order, title=None))
    null_band = base.mark_rect(color=GRAY, opacity=0.25).encode(
        x="min(least):Q", x2="max(chance):Q"
    )
    points = encoded.mark_circle(size=60, opacity=1).encode(
        x=alt.X("r:Q", title=f"Correlation with {axis}")
        .scale(domain=[-1, 1])
        .axis(values=[-1, 0, 1]),
        tooltip=["feature:N", "r:Q", "p_value:Q"],
    )
    intervals = encoded.mark_rule(color=BLUE).encode(x="low:Q", x2="high:Q")
    cells = alt.Chart(traversal).encode(
        x=alt.X("percentile:O", title=f"Percentile along {axis}", axis=alt.Axis(labelAngle=0)),
        y=alt.Y("feature:N", sort=order, axis=None),
    )
    heatmap = cells.mark_rect().encode(
        color=alt.Color("standard:Q", scale=Z_SCORE_SCALE, title="Deviations from the mean"),
        tooltip=["feature:N", "value:Q", "position:Q"],
    )
    # The cells are light in both themes, so the text is always black.
    values = cells.mark_text(color="black", fontSize=10).encode(text="label:N")
    labels = values.transform_calculate(
        label="format(datum.value, abs(datum.value) < 1000 ? '.2~r' : '.2~s')"
    )
    return alt.hconcat(
        alt.layer(null_band, intervals, points).properties(
            width=150, height=row_height, title=axis
        ),
        (heatmap + labels).properties(width=230, height=row_height),
        spacing=12,
    )


def draw_prediction_study(study: PredictionStudy) -> Figure:
    """Draw each method's R² or AUC, its interval and the baseline (the paper's Figures 6 and 7)."""
    metric = str(study.table.columns[0])
    table = study.table.drop(CHANCE_METHOD).round(3).reset_index()
    table["test"] = table.pop("beats_chance").map(VERDICT_LABELS)
    table["chance"] = study.table[metric][CHANCE_METHOD]
    base = alt.Chart(table)
    encoded = base.encode(
        y=alt.Y("method:N", sort=list(table["method"]), title=None),
        color=alt.Color("test:N", scale=VERDICT_SCALE, title=None),
    )
    title = f"{METRIC_LABELS[metric]} on unseen students"
    points = encoded.mark_circle(size=80, opacity=1).encode(
        x=alt.X(f"{metric}:Q", title=title, scale=alt.Scale(zero=False, padding=12)),
        tooltip=list(table.columns),
    )
    intervals = encoded.mark_rule(strokeWidth=2).encode(x="low:Q", x2="high:Q")
    baseline = base.mark_rule(**BASELINE_STYLE).encode(x="mean(chance):Q")
    header = create_title(
        "Which method predicts best?",
        study.verdict,
        "Lines are 95% intervals. The dashed one is chance.",
    )
    chart = alt.layer(baseline, intervals, points)
    return Figure(chart.properties(title=header, width=340, height=alt.Step(26)), study.verdict)


def draw_reconstruction_study(study: ReconstructionStudy, features: int = 15) -> Figure:
    """Draw the `features` largest residuals, with an interval per cohort (the paper's Figure 8)."""
    table = study.table.round(3).reset_index()
    magnitudes = table["difference"].abs().groupby(table["feature"]).max()
    order, cohorts = list(magnitudes.nlargest(features).index), list(table["cohort"].unique())
    table = table[table["feature"].isin(order)]
    base = alt.Chart(table.assign(least=-MIN_EFFECT_SIZE, most=MIN_EFFECT_SIZE))
    encoded = base.encode(
        y=alt.Y("feature:N", sort=order, title=None),
        yOffset=alt.YOffset("cohort:N", sort=cohorts),
        color=alt.Color("cohort:N", sort=cohorts, legend=alt.Legend(title=None, columns=4)),
    )
    points = encoded.mark_circle(size=50, opacity=1).encode(
        x=alt.X("difference:Q", title="Actual minus reconstructed (standard deviations)"),
        tooltip=["cohort:N", "feature:N", "actual:Q", "rebuilt:Q", "difference:Q", "p_value:Q"],
    )
    intervals = encoded.mark_rule().encode(x="low:Q", x2="high:Q")
    tolerance_band = base.mark_rect(color=GRAY, opacity=0.2).encode(
        x="min(least):Q", x2="max(most):Q"
    )
    caption = "Lines are 95% intervals. Differences in the grey band are slight."
    chart = alt.layer(tolerance_band, intervals, points).properties(
        title=create_title("Where does each cohort differ from the map?", study.verdict, caption),
        width=340,
        height=len(order) * (12 + 6 * len(cohorts)),
    )
    return Figure(chart, study.verdict)
