"""Charts of reading logs: time per page, openings, activity, page transitions and completion."""

from collections.abc import Callable
from typing import Any, Unpack

import altair as alt
import pandas as pd

from lector_widgets.charts.figure import AMBER, BLUE, GRAY, Figure
from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count, format_names
from lector_widgets.reading.log_store import Selectors
from lector_widgets.reading.logs import Logs, list_all_students, require_pages
from lector_widgets.students.joins import get_account_names

_WIDTH = 480
_MAX_PANELS = 60
_PAGE_KINDS = ("time", "transitions", "completion")
_BOX_PLOT_COLUMNS = ("min", "low", "median", "high", "max")


def draw_logs(logs: Logs, kind: str | None = None, **selectors: Unpack[Selectors]) -> Figure:
    """Draw "time" per page, "openings", "activity" over time, "transitions" or "completion".

    The default `kind` is "time", or "openings" for a log without pages.
    """
    if kind is None:
        kind = "time" if logs.has_pages else "openings"
    if kind not in _CHART_KINDS:
        raise InputError(f"kind must be one of {format_names(_CHART_KINDS)}, not {kind!r}.")
    logs = logs.select(**selectors)
    if not len(logs):
        raise InputError("There are no events in this selection to draw. Relax the selectors.")
    if kind in _PAGE_KINDS:
        require_pages(logs, f"The {kind!r} chart")
        if not logs.materials.query("events > 0")["has_pages"].any():
            raise InputError(f"The {kind!r} chart needs pages, and no selected material has any.")
    title, draw_chart = _CHART_KINDS[kind]
    return Figure(draw_chart(logs).properties(title=title), title)


def get_student_table(logs: Logs) -> pd.DataFrame:
    """Return a table with no columns, indexed by all students in `logs`, ignoring any selection."""
    table = pd.DataFrame(index=list_all_students(logs))
    table.attrs = {"names": [*get_account_names(logs).values()]}
    return table


def _draw_page_times(logs: Logs) -> Any:
    pages = logs.pages_read().groupby(["material", "page"], as_index=False)
    table = pages.agg(seconds=("seconds", "sum"), readers=("student", "size"))
    table["seconds"] = (table["seconds"] / len(logs.students)).round(1)
    bars = (
        alt.Chart(table)
        .transform_calculate(left="datum.page - 0.4", right="datum.page + 0.4", zero="0")
        .mark_rect(color=BLUE)
        .encode(
            x=alt.X(
                "left:Q",
                title="Page",
                axis=_create_integer_axis(),
                scale=alt.Scale(nice=False, zero=False),
            ),
            x2="right:Q",
            y=alt.Y("seconds:Q", title="Seconds"),
            y2="zero:Q",
            tooltip=["page:Q", "seconds:Q", "readers:Q"],
        )
    )
    return _facet_by_material(bars.properties(width=_WIDTH, height=90), table, columns=1)


def _draw_openings(logs: Logs) -> Any:
    groups = logs.openings().groupby("material")
    table = groups.agg(students=("student", "nunique"), openings=("time", "size"))
    if table.empty:
        raise InputError("No material was opened in this selection. Relax the selectors.")
    material_count = len(table)
    table = table.nlargest(_MAX_PANELS, "students")
    names = logs.materials.set_index("material")["name"][table.index]
    names = names.fillna(table.index.to_series())
    table["name"] = names.mask(names.duplicated(keep=False), names + " (" + table.index + ")")
    table["fraction"] = table["students"] / len(logs.students)
    # Sorted by a field, since a list of titles in the encoding would not be redacted.
    table["rank"] = groups["time"].median()[table.index].rank(method="first")
    order = alt.EncodingSortField("rank", op="min")
    x_title = f"Share of {format_count(len(logs.students), 'student')}"
    if material_count > len(table):
        x_title += f", for the {len(table)} most opened of {material_count:,} materials"
    return (
        alt.Chart(table.reset_index(drop=True))
        .mark_bar(color=BLUE)
        .encode(
            x=alt.X(
                "fraction:Q",
                title=x_title,
                axis=alt.Axis(format=".0%"),
                scale=alt.Scale(domain=[0, 1]),
            ),
            y=alt.Y("name:N", title=None, sort=order, axis=alt.Axis(labelLimit=200)),
            tooltip=["name:N", "students:Q", "openings:Q"],
        )
        .properties(width=_WIDTH - 100, height=alt.Step(16))
    )


def _draw_activity(logs: Logs) -> Any:
    events = logs.events
    time = events["time"].dt.tz_localize(None)
    is_short = time.max() - time.min() < pd.Timedelta(days=3)
    step, unit, time_format = (
        ("h", "hour", "%b %d %H:%M") if is_short else ("D", "day", "%b %d, %Y")
    )
    in_class = events["period"].eq("in") if "period" in events else pd.Series(False, events.index)
    table = pd.DataFrame({"start": time.dt.floor(step), "in_class": in_class})
    table = table.value_counts(sort=False).reset_index(name="events")
    table = table.sort_values(["start", "in_class"], ascending=[True, False])
    table["top"] = table.groupby("start")["events"].cumsum()
    table["bottom"] = table["top"] - table["events"]
    table["end"] = table["start"] + pd.Timedelta(f"1{step}")
    table["period"] = table["in_class"].map({True: "In class", False: "Out of class"})
    color_scale = alt.Scale(domain=["In class", "Out of class"], range=[BLUE, AMBER])
    return (
        alt.Chart(table)
        .mark_rect()
        .encode(
            x=alt.X("start:T", title=unit.title(), axis=alt.Axis(format=time_format, tickCount=5)),
            x2="end:T",
            y=alt.Y("top:Q", title=f"Events per {unit}"),
            y2="bottom:Q",
            color=alt.Color("period:N", scale=color_scale, title=None)
            if "period" in events
            else alt.value(BLUE),
            tooltip=[alt.Tooltip("start:T", title=unit, format=time_format), "events:Q"],
        )
        .properties(width=_WIDTH, height=220)
    )


def _draw_transitions(logs: Logs) -> Any:
    groups = logs.transitions().groupby(["material", "start", "end"], as_index=False)
    table = groups[["count"]].sum()
    table["direction"] = (table["end"] > table["start"]).map({True: "Forward", False: "Back"})
    color_scale = alt.Scale(domain=["Forward", "Back"], range=[BLUE, AMBER])
    page_scale = alt.Scale(nice=False, domainMin=0)
    dots = (
        alt.Chart(table)
        .mark_circle(opacity=0.8)
        .encode(
            x=alt.X("start:Q", title="From page", axis=_create_integer_axis(), scale=page_scale),
            y=alt.Y("end:Q", title="To page", axis=_create_integer_axis(), scale=page_scale),
            color=alt.Color("direction:N", scale=color_scale, title=None),
            size=alt.Size(
                "count:Q",
                title="Moves",
                scale=alt.Scale(type="sqrt", range=[8, 60], zero=False),
                legend=alt.Legend(symbolFillColor=GRAY, tickCount=3, format="d"),
            ),
            tooltip=["start:Q", "end:Q", "count:Q"],
        )
    )
    panels = _facet_by_material(dots.properties(width=210, height=210), table, columns=2)
    return panels.resolve_scale(x="independent", y="independent")


def _draw_completion(logs: Logs) -> Any:
    rates = logs.completion().groupby("material")["completion"]
    table = rates.describe().rename(columns={"25%": "low", "50%": "median", "75%": "high"})
    percent_axis = alt.Axis(format=".0%")
    base = alt.Chart(table.reset_index()).encode(
        y=alt.Y("material:N", title=None, axis=alt.Axis(labelLimit=160)),
        tooltip=[
            "material:N",
            *(alt.Tooltip(f"{name}:Q", format=".0%") for name in _BOX_PLOT_COLUMNS),
        ],
    )
    title = f"Median, middle half and range of {format_count(len(logs.students), 'student')}"
    whiskers = base.mark_rule(color=GRAY).encode(
        x=alt.X("min:Q", title=title, axis=percent_axis, scale=alt.Scale(domain=[0, 1])), x2="max:Q"
    )
    box = base.mark_bar(size=12, color=BLUE).encode(x="low:Q", x2="high:Q")
    median = base.mark_tick(size=18, thickness=3, color=AMBER, opacity=1).encode(x="median:Q")
    return (whiskers + box + median).properties(width=_WIDTH - 100, height=alt.Step(28))


def _create_integer_axis() -> alt.Axis:
    return alt.Axis(format="d", tickMinStep=1, grid=False)


def _facet_by_material(chart: Any, table: pd.DataFrame, columns: int) -> Any:
    if (material_count := table["material"].nunique()) > _MAX_PANELS:
        raise InputError(
            f"{material_count} materials are too many to draw. Select at most {_MAX_PANELS} with "
            "materials=."
        )
    header = alt.Header(labelAnchor="start", labelLimit=_WIDTH // columns, labelPadding=4)
    panels = chart.facet(alt.Facet("material:N", title=None, header=header), columns=columns)
    return panels.resolve_scale(x="independent")


_CHART_KINDS: dict[str, tuple[str, Callable[[Logs], Any]]] = {
    "time": ("Time on each page, mean of the class", _draw_page_times),
    "openings": ("Students who opened each material", _draw_openings),
    "activity": ("When the class read", _draw_activity),
    "transitions": ("Moves between pages", _draw_transitions),
    "completion": ("Share of pages seen", _draw_completion),
}
