"""Charts of the highlight analyses: signal, representations, benefit and groups."""

from typing import Any

import altair as alt
import numpy as np
import pandas as pd

from lector_widgets.charts.figure import (
    AMBER,
    BASELINE_STYLE,
    BLUE,
    GRAY,
    PURPLE,
    VERDICT_LABELS,
    VERDICT_SCALE,
    Figure,
    capitalize_first,
    create_title,
    label_significance,
)
from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count, format_names
from lector_widgets.highlights.benefit import COMPARISONS, Benefit
from lector_widgets.highlights.groups import Groups
from lector_widgets.highlights.score_model.dataset import MEASURES
from lector_widgets.highlights.signal import RepresentationComparison, Signal

_NULL_BAND_CAPTION = "Grey bands hold 90% of the results with shuffled scores."
_SESSION_LABELS = {"highlighted": "Highlighted", "not_highlighted": "Not highlighted"}
_UNTESTED_LABEL = "Too few to test"
_MAX_SUBJECTS, _MAX_BINS = 8, 150


def _draw_null_bands(results: pd.DataFrame, measure: str, show_intervals: bool = False) -> Any:
    """Draw a point per row of `results` on its null band, with an optional confidence interval."""
    table = results.round(4).assign(test=label_significance(results["p_value"]))
    name, title = str(results.index.name), MEASURES[measure]
    base = alt.Chart(table.reset_index()).encode(y=alt.Y(f"{name}:N", sort=None, title=None))
    band = base.mark_bar(color=GRAY, opacity=0.3, height=14).encode(
        x=alt.X("chance_low:Q", title=capitalize_first(title)), x2="chance_high:Q"
    )
    zero_line = alt.Chart(pd.DataFrame({"zero": [0]})).mark_rule(color=GRAY).encode(x="zero:Q")
    verdicts = list(VERDICT_LABELS.values())
    colored = base.encode(color=alt.Color("test:N", title=None, scale=VERDICT_SCALE))
    shapes = alt.Scale(domain=verdicts, range=["circle", "diamond"])
    points = colored.mark_point(size=70, filled=True, opacity=1).encode(
        x=f"{measure}:Q",
        shape=alt.Shape("test:N", title=None, scale=shapes),
        tooltip=[f"{name}:N", "r2:Q", "r:Q", "squared_r:Q", "chance:Q", "p_value:Q"],
    )
    lines = [colored.mark_rule().encode(x="low:Q", x2="high:Q")] if show_intervals else []
    return alt.layer(band, zero_line, *lines, points).properties(width=380, height=alt.Step(24))


def draw_signal(signal: Signal, kind: str = "sections") -> Figure:
    """Draw each section's accuracy or, with `kind="predictions"`, each student's prediction."""
    if kind == "sections":
        show_intervals = signal.measure == "r2"
        chart = _draw_null_bands(signal.table, signal.measure, show_intervals)
        caption = _NULL_BAND_CAPTION + (" Lines are 95% intervals." if show_intervals else "")
    elif kind == "predictions":
        rows = signal.predictions
        # Without centering, the differences between sections would appear as accuracy.
        section_means = rows.groupby("section")["score"].transform("mean")
        centered = rows.assign(x=rows["predicted"] - section_means, y=rows["score"] - section_means)
        base = alt.Chart(centered.round(4))
        points = base.mark_circle(opacity=0.6).encode(
            x=alt.X("x:Q", title="Predicted while unseen, less the section's mean"),
            y=alt.Y("y:Q", title="Score, less the section's mean"),
            tooltip=["student:N", "section:N", "score:Q", "predicted:Q"],
        )
        diagonal = base.mark_line(color=GRAY, strokeDash=[4, 3]).encode(x="x:Q", y="x:Q")
        chart = alt.layer(points, diagonal).properties(width=440, height=300)
        caption = (
            "A dot is one student in one section. Exact predictions would lie on the dashed line."
        )
    else:
        raise InputError(f"There is no chart {kind!r}. Choose 'sections' or 'predictions'.")
    title = create_title("Do highlights predict scores?", signal.verdict, caption)
    return Figure(chart.properties(title=title), signal.verdict)


def draw_representation_comparison(comparison: RepresentationComparison) -> Figure:
    """Draw each representation's accuracy on its null band (the paper's Figure 4)."""
    captions = [
        _NULL_BAND_CAPTION,
        "Beating chance takes more than leaving the band, as the best of several is picked.",
    ]
    chart = _draw_null_bands(comparison.table, comparison.measure)
    header = create_title(
        "Which representation predicts scores best?", comparison.verdict, *captions
    )
    return Figure(chart.properties(title=header), comparison.verdict)


def draw_benefit(result: Benefit) -> Figure:
    """Draw the mean scores with and without highlights, and their difference, for each subject."""
    table = result.table.round(4).assign(test=label_significance(result.table["p_value"]))
    table["test"] = table["test"].mask(table["p_value"].isna(), _UNTESTED_LABEL)
    subjects = table["subject"].unique()
    drawn_subjects = subjects[: _MAX_SUBJECTS + 1]
    rows = [
        _draw_subject_panels(
            table[table["subject"] == name], table, name if len(drawn_subjects) > 1 else ""
        )
        for name in drawn_subjects
    ]
    title = "Does highlighting go with higher scores?"
    captions = [result.verdict]
    if len(drawn_subjects) < len(subjects):
        captions.append(f"The first {_MAX_SUBJECTS} subjects are drawn. The table has them all.")
    chart = alt.vconcat(*rows, title=create_title(title, *captions))
    return Figure(chart, result.verdict)


def _draw_subject_panels(rows: pd.DataFrame, all_rows: pd.DataFrame, subject: str) -> Any:
    """Draw the `rows` of one `subject`, on the scales that `all_rows` of all subjects need."""
    order = alt.Scale(domain=[*COMPARISONS])
    base = alt.Chart(rows).properties(width=180, height=alt.Step(26))
    left = base.encode(y=alt.Y("comparison:N", scale=order, title=None))
    score_scale = alt.Scale(
        domain=_compute_domain(all_rows[[*_SESSION_LABELS]]), zero=False, nice=True, padding=10
    )
    score_axis = alt.X("highlighted:Q", scale=score_scale, title="Mean score").axis(tickCount=4)
    connectors = left.mark_rule(color=GRAY).encode(x=score_axis, x2="not_highlighted:Q")
    sessions = rows.rename(columns=_SESSION_LABELS).melt(
        "comparison", [*_SESSION_LABELS.values()], "session", "score"
    )
    legend = alt.Legend(title=None)
    dots = left.properties(data=sessions).mark_circle(size=90, opacity=1)
    dots = dots.encode(
        x="score:Q",
        color=alt.Color("session:N", scale=alt.Scale(range=[AMBER, GRAY]), legend=legend),
        tooltip=["comparison:N", "session:N", "score:Q"],
    )
    difference_domain = _compute_domain(all_rows[["low", "difference", "high"]].assign(zero=0.0))
    axis = alt.X("low:Q", scale=alt.Scale(domain=difference_domain, nice=True, padding=10))
    axis = axis.title("Difference, with 95% interval").axis(tickCount=4)
    has_untested = all_rows.loc[all_rows["difference"].notna(), "test"].eq(_UNTESTED_LABEL).any()
    test_labels = [*VERDICT_LABELS.values(), *([_UNTESTED_LABEL] if has_untested else [])]
    test_scale = alt.Scale(domain=test_labels, range=[BLUE, GRAY, PURPLE])
    right = base.encode(
        y=alt.Y("comparison:N", scale=order, axis=None),
        stroke=alt.Stroke("test:N", scale=test_scale, legend=legend),
        tooltip=["comparison:N", "difference:Q", "low:Q", "high:Q", "p_value:Q", "students:Q"],
    )
    bars = right.mark_rule(strokeWidth=2).encode(x=axis, x2="high:Q")
    ticks = right.mark_point(size=40, strokeWidth=3, opacity=1).encode(x="difference:Q")
    zero_line = alt.Chart(pd.DataFrame({"low": [0]})).mark_rule(**BASELINE_STYLE)
    title = alt.Title(subject, fontSize=12, offset=4)
    return alt.hconcat(connectors + dots, bars + ticks + zero_line.encode(x=axis), title=title)


def _compute_domain(values: pd.DataFrame) -> list[float]:
    observed = values.melt()["value"].dropna()
    return [float(observed.min()), float(observed.max())] if len(observed) else [0, 1]


def draw_groups(groups: Groups, section: str | None = None) -> Figure:
    """Draw the fraction of each group that highlighted each word of `section` or of the first."""
    name = next(iter(groups.shares)) if section is None else section
    if name not in groups.shares:
        raise InputError(f"The groups cover {format_names(groups.shares)}, not {name!r}.")
    fractions = groups.shares[name]
    bin_width = -(-fractions.shape[1] // _MAX_BINS)
    binned = fractions.T.groupby(np.arange(fractions.shape[1]) // bin_width * bin_width).mean()
    labels = {
        group: f"Group {group}, {format_count(student_count, 'student')}"
        for group, student_count in groups.table["students"].items()
    }
    cells = pd.melt(binned.rename(columns=labels), value_name="share", ignore_index=False)
    chart = (
        alt.Chart(cells.reset_index(names="word").round(3))
        .mark_area(interpolate="step-after", color=BLUE)
        .encode(
            x=alt.X("word:Q", title=f"Word of {name}", scale=alt.Scale(nice=False)),
            y=alt.Y("share:Q", title="Highlighted by", scale=alt.Scale(domain=[0, 1])).axis(
                format="%", tickCount=2
            ),
            row=alt.Row("group:N", title=None).header(labelOrient="top", labelAnchor="start"),
        )
        .properties(
            width=480, height=70, title=create_title("Where each group highlights", groups.verdict)
        )
    )
    return Figure(chart, groups.verdict)
