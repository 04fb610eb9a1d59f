"""Charts of risk assessments, feature comparisons, topic preferences and separability."""

import altair as alt
import numpy as np
import pandas as pd

from lector_widgets.charts.figure import (
    AMBER,
    BASELINE_STYLE,
    BLUE,
    GRAY,
    GREEN,
    RED,
    VERDICT_LABELS,
    VERDICT_SCALE,
    Z_SCORE_SCALE,
    Figure,
    create_title,
    label_significance,
)
from lector_widgets.formatting import format_count
from lector_widgets.risk import Assessment, FeatureComparison
from lector_widgets.risk.preferences import WEEKS_NOTE
from lector_widgets.stats import SIGNIFICANCE_LEVEL
from lector_widgets.students.joins import get_account_names

_MAX_STUDENTS, _MAX_CONTRIBUTIONS, _MAX_RATIOS, _MAX_TOPICS = 20, 10, 15, 20
_MAX_AXIS_LABELS = 40
_OUTCOME_LABELS = {True: "At risk", False: "Not at risk"}
_PERIOD_LABELS = {
    "in": "In class",
    "out": "Out of class",
    "whole week": "The reading of each week",
}
_TEST_LABELS = [VERDICT_LABELS[True], "Would, if it were the only case", VERDICT_LABELS[False]]


def draw_assessment(assessment: Assessment, student: str | None = None) -> Figure:
    """Draw the highest risks, or the SHAP values of `student` (the paper's Figure 16).

    If the model does not beat chance, only its AUC is drawn.
    """
    if student is not None:
        return _draw_contributions(assessment, student)
    return _draw_risks(assessment) if assessment.beats_chance else _draw_auc(assessment)


def get_student_table(assessment: Assessment) -> pd.DataFrame:
    """Return the features by student, with the log's names in `attrs["names"]`."""
    table = assessment._cohort.features.droplevel("kind", axis="columns")
    table.attrs = {"names": [*get_account_names(assessment._cohort.class_list.logs).values()]}
    return table


def _get_unit(notes: list[str]) -> str:
    """Return what the `lecture` column of a result with `notes` counts."""
    return "week" if WEEKS_NOTE in notes else "lecture"


def _draw_risks(assessment: Assessment) -> Figure:
    table = assessment.table.head(_MAX_STUDENTS).reset_index()
    table["grade"] = table.pop("at_risk").astype(object).map(_OUTCOME_LABELS).fillna("Unknown")
    color_scale = alt.Scale(domain=[*_OUTCOME_LABELS.values(), "Unknown"], range=[RED, BLUE, GRAY])
    bars = alt.Chart(table).mark_bar()
    chart = bars.encode(
        x=alt.X(
            "risk:Q",
            title="Risk",
            scale=alt.Scale(domain=[0, 1]),
            axis=alt.Axis(format="%", tickCount=5),
        ),
        y=alt.Y("student:N", sort="-x", title=None),
        color=alt.Color("grade:N", scale=color_scale, title="By their grade"),
        tooltip=["student:N", alt.Tooltip("risk:Q", format=".0%"), "grade:N"],
    )
    title = f"The {len(table)} highest risks of {len(assessment.table):,} students"
    header = create_title(title, str(assessment.evidence))
    return Figure(chart.properties(title=header, width=420, height=alt.Step(15)), title)


def _draw_contributions(assessment: Assessment, student: str) -> Figure:
    table = assessment.explain(student).head(_MAX_CONTRIBUTIONS)
    table["label"] = table["feature"] + ": " + table["standing"]
    table["effect"] = (table["contribution"] > 0).map({True: "Raises risk", False: "Lowers risk"})
    color_scale = alt.Scale(domain=["Raises risk", "Lowers risk"], range=[RED, BLUE])
    bars = alt.Chart(table).mark_bar()
    chart = bars.encode(
        x=alt.X("contribution:Q", title="Contribution to the log-odds of risk (SHAP)"),
        y=alt.Y("label:N", sort=None, title=None, axis=alt.Axis(labelLimit=340)),
        color=alt.Color("effect:N", scale=color_scale, title=None),
        tooltip=["kind:N", "feature:N", "standing:N", alt.Tooltip("contribution:Q", format="+.2f")],
    )
    title = f"Why {student} has a risk of {assessment.table['risk'][str(student)]:.0%}"
    header = create_title(title, "Each topic or activity, with its standing in the class")
    return Figure(chart.properties(title=header, width=340), title)


def _draw_auc(assessment: Assessment) -> Figure:
    evidence = assessment.evidence
    rows = [("Model", *evidence.auc), ("Shuffled grades", *[evidence.chance] * 3)]
    base = alt.Chart(pd.DataFrame(rows, columns=["name", "auc", "low", "high"]))
    base = base.encode(y=alt.Y("name:N", title=None))
    axis = alt.X("auc:Q", title="AUC, with its 95% interval", scale=alt.Scale(domain=[0, 1]))
    interval = base.mark_rule(color=BLUE, strokeWidth=2).encode(x="low:Q", x2="high:Q")
    chart = base.mark_circle(size=90, opacity=1).encode(x=axis) + interval
    title = "The model does not beat chance, so names nobody"
    header = create_title(title, str(evidence))
    return Figure(chart.properties(title=header, width=420, height=70), title)


def draw_feature_comparison(comparison: FeatureComparison) -> Figure:
    """Draw each feature set's AUC and interval by lecture, and the AUC with permuted grades."""
    unit = _get_unit(comparison.notes)
    labels = _PERIOD_LABELS | {"so far": f"All reading up to each {unit}"}
    table = comparison.table.replace({"period": labels}).round(3)
    table["test"] = label_significance(comparison.table["p_value"])
    names, lectures = list(table["features"].unique()), list(table["lecture"].unique())
    color_scale = alt.Scale(domain=names, range=[AMBER, BLUE, GREEN])
    base = alt.Chart(table)
    encoded = base.encode(
        x=alt.X("lecture:O", sort=lectures, title=unit.title(), axis=alt.Axis(labelAngle=0)),
        xOffset=alt.XOffset("features:N", sort=names),
        color=alt.Color("features:N", scale=color_scale, title=None),
    )
    points = encoded.mark_point(size=55, filled=True, opacity=1).encode(
        y=alt.Y("auc:Q", title="AUC on unseen students", scale=alt.Scale(domain=[0, 1])),
        shape=alt.Shape(
            "test:N",
            scale=alt.Scale(
                domain=[*VERDICT_LABELS.values()], range=["circle", "M-1,-.25h2v.5h-2z"]
            ),
            legend=alt.Legend(title=None, symbolFillColor=GRAY),
        ),
        tooltip=["features:N", "auc:Q", "low:Q", "high:Q", "chance:Q", "p_value:Q"],
    )
    intervals = encoded.mark_rule(opacity=0.8).encode(y="low:Q", y2="high:Q")
    baseline = base.mark_rule(**BASELINE_STYLE).encode(y="mean(chance):Q")
    layers = alt.layer(baseline, intervals, points, data=table)
    width = min(max(80 * len(lectures), 200), 720)
    chart = layers.properties(width=width, height=200).facet(
        row=alt.Row("period:N", title=None, header=alt.Header(labelOrient="top"))
    )
    caption = "Lines are 95% intervals. The dashed line is the AUC with shuffled grades."
    header = create_title("Which features predict risk?", comparison.verdict, caption)
    return Figure(chart.properties(title=header), comparison.verdict)


def draw_preferences(preferences: pd.DataFrame) -> Figure:
    """Draw z-scores of the top topics by student or, with a `lecture` level, by lecture mean."""
    top_topics = preferences.iloc[:, :_MAX_TOPICS]
    by_lecture = "lecture" in preferences.index.names
    notes = preferences.attrs.get("notes", [])
    unit = _get_unit(notes) if by_lecture else "student"
    rows = top_topics.groupby(level="lecture", sort=False).mean() if by_lecture else top_topics
    empty_count = int(rows.isna().all(axis=1).sum())
    z_scores = ((rows - rows.mean()) / rows.std()).dropna(how="all")
    if not by_lecture and len(z_scores):  # order students by the first principal component
        component = np.linalg.svd(z_scores.fillna(0), full_matrices=False).U[:, 0]
        z_scores = z_scores.iloc[np.argsort(component)]
    stacked = z_scores.rename_axis(index=unit, columns="topic").stack()
    table = pd.DataFrame({"leaning": stacked}).round(2).reset_index()
    cells = alt.Chart(table.assign(order=pd.factorize(table[unit])[0])).mark_rect()
    has_labels = len(z_scores) <= _MAX_AXIS_LABELS
    axis = alt.Axis(labels=has_labels, ticks=has_labels, labelAngle=0 if by_lecture else -90)
    chart = cells.encode(
        x=alt.X(
            f"{unit}:N",
            sort=alt.EncodingSortField("order", "min"),
            title=f"{unit.title()}s",
            axis=axis,
        ),
        y=alt.Y("topic:N", sort=None, title=None),
        color=alt.Color("leaning:Q", scale=Z_SCORE_SCALE, title="Deviations from the mean"),
        tooltip=[f"{unit}:N", "topic:N", "leaning:Q"],
    )
    title = f"Topic preferences by {unit}"
    row_count = format_count(len(rows) - empty_count, unit)
    caption = f"Each topic is scaled to its own mean and spread over {row_count}."
    caption += f" Not drawn: {empty_count:,} with no reading." if empty_count else ""
    header = create_title(title, caption, *(note for note in notes if note != WEEKS_NOTE))
    width = min(50 * max(len(z_scores), 2), 440)
    return Figure(chart.properties(title=header, width=width, height=alt.Step(15)), title)


def draw_separability(table: pd.DataFrame) -> Figure:
    """Draw the highest Fisher ratios, and the critical value of their maximum."""
    top_rows, critical_ratio = table.head(_MAX_RATIOS), table.attrs["chance"]
    # Zero within-group variance gives an infinite ratio, which is clipped to the end of the axis.
    finite = [value for value in [*top_rows["ratio"], critical_ratio] if np.isfinite(value)]
    axis_limit = 1.1 * max(finite, default=1)
    top_rows = top_rows.assign(
        length=top_rows["ratio"].clip(upper=axis_limit),
        test=label_significance(top_rows["p_value"]),
    )
    base = alt.Chart(top_rows.round(4)).mark_bar()
    bars = base.encode(
        x=alt.X("length:Q", title="Fisher's ratio"),
        y=alt.Y("feature:N", sort=None, title=None),
        color=alt.Color("test:N", scale=VERDICT_SCALE, title=None),
        tooltip=["feature:N", "ratio:Q", "p_value:Q"],
    )
    threshold = alt.Chart(pd.DataFrame({"length": [min(critical_ratio, axis_limit)]}))
    line = threshold.mark_rule(**BASELINE_STYLE).encode(x="length:Q")
    significant_count = (table["p_value"] <= SIGNIFICANCE_LEVEL).sum()
    sizes = table.attrs["sizes"]
    verdict = (
        f"Chance is beaten by {significant_count or 'none'} of {len(table):,} features "
        f"({table.attrs['groups']}, {sizes[0]:,} and {sizes[1]:,} students)."
    )
    caption = "With shuffled grades, the best feature passes the dashed line 5% of the time."
    header = create_title(
        "Which features separate the grades?", verdict, caption, *table.attrs["notes"]
    )
    return Figure((bars + line).properties(title=header, width=380), verdict)


def draw_separability_table(table: pd.DataFrame) -> Figure:
    """Draw each case's best topic, its ratio and that of reading time (the paper's Table 8)."""
    is_significant = table["p_table"] <= SIGNIFICANCE_LEVEL
    total_ratios = table["opening_ratio" if "opening_ratio" in table else "time_ratio"]
    ratios = table["ratio"].map("{:.2f}".format) + " / " + total_ratios.map("{:.2f}".format)
    lectures = table["lecture"].astype(str)
    is_weekly = _get_unit(table.attrs.get("notes", [])) == "week"
    conditions = [is_significant, table["p_value"] <= SIGNIFICANCE_LEVEL]
    cells = table.assign(
        case="Week " + lectures if is_weekly else "Lecture " + lectures + ", " + table["period"],
        test=np.select(conditions, _TEST_LABELS[:2], _TEST_LABELS[2]),
        ratios=ratios.where(table["ratio"].notna(), "too few readers"),
        topic=table["topic"].fillna(""),
    )
    base = alt.Chart(cells).encode(
        x=alt.X("groups:N", sort=None, title=None, axis=alt.Axis(orient="top", labelAngle=0)),
        y=alt.Y("case:N", sort=None, title=None),
        tooltip=["topic:N", "students:Q", "p_value:Q", "p_table:Q"],
    )
    color_scale = alt.Scale(domain=_TEST_LABELS, range=[f"{BLUE}88", f"{AMBER}55", f"{GRAY}18"])
    tiles = base.mark_rect(stroke=GRAY, strokeOpacity=0.3).encode(
        color=alt.Color("test:N", scale=color_scale, title=None)
    )
    topic_labels = base.mark_text(dy=-6, limit=90).encode(text="topic:N")
    ratio_labels = base.mark_text(dy=8, fontSize=10, opacity=0.75).encode(text="ratios:N")
    case_count = table["p_value"].count()
    title = f"The best topic beats chance in {is_significant.sum()} of {case_count} cases"
    measure = "days with an opening" if "opening_ratio" in table else "reading time"
    header = create_title(title, f"Fisher's ratio of the best topic / of {measure}")
    chart = (tiles + topic_labels + ratio_labels).properties(
        width=alt.Step(96), height=alt.Step(36)
    )
    return Figure(chart.properties(title=header), title)
