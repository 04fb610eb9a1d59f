"""`Figure`, the shared chart styles, and minimization of the data that a chart embeds.

A figure renders in JupyterLab without network access, in the light and the dark theme.
"""

import re
import textwrap
from collections.abc import Iterator
from typing import Any

import altair as alt
import pandas as pd

from lector_widgets.students.identifiers import IdentifierIndex
from lector_widgets.students.pseudonyms import Pseudonyms, Redactor

BLUE, AMBER, GREEN, PURPLE, RED, GRAY = (
    "#2f7fd1",
    "#e69f00",
    "#009e73",
    "#cc79a7",
    "#d55e00",
    "#8c8c8c",
)

VERDICT_LABELS = {True: "Beats chance", False: "Could be chance"}
VERDICT_SCALE = alt.Scale(domain=[*VERDICT_LABELS.values()], range=[BLUE, GRAY])
# Amber is below the mean and blue is above it, as in the widgets.
Z_SCORE_SCALE = alt.Scale(
    domain=[-2, 0, 2], range=[AMBER, "#f2f2f2", BLUE], clamp=True, interpolate="rgb"
)
BASELINE_STYLE: dict[str, Any] = {"color": "currentColor", "strokeDash": [4, 3], "opacity": 0.7}

# JupyterLab ships Vega-Lite 5, whereas Altair's own renderers fetch a later one from a CDN.
MIME_TYPE = "application/vnd.vegalite.v5+json"
_SCHEMA_URL = "https://vega.github.io/schema/vega-lite/v5.json"

_SUBTITLE_WIDTH = 88  # characters
_TEXT_COLOR = "currentColor"
_THEME_CONFIG = {
    "background": "transparent",
    "font": "system-ui, sans-serif",
    "view": {"stroke": None},
    "range": {"category": [BLUE, AMBER, GREEN, PURPLE, RED, GRAY]},
    "mark": {"color": BLUE},
    "text": {"color": _TEXT_COLOR},
    "title": {
        "color": _TEXT_COLOR,
        "subtitleColor": _TEXT_COLOR,
        "anchor": "start",
        "offset": 12,
        "subtitleFontSize": 11,
        "subtitleLineHeight": 15,
        "subtitlePadding": 6,
    },
    "legend": {"orient": "bottom", "symbolOpacity": 1, "labelLimit": 240, "gradientLength": 140},
    "style": {
        "guide-label": {"fill": _TEXT_COLOR},
        "guide-title": {"fill": _TEXT_COLOR, "fontWeight": "normal"},
    },
    "axis": {"gridColor": GRAY, "gridOpacity": 0.2, "domainColor": GRAY, "tickColor": GRAY},
}
# The link to the online editor would upload the chart's data.
_EMBED_OPTIONS = {
    "renderer": "svg",
    "actions": {"editor": False, "source": False, "compiled": False},
}
_CHILD_PROPERTIES = ("layer", "hconcat", "vconcat", "concat", "spec")
_EXPRESSION_FIELD = re.compile(r"datum(?:\.|\[')(\w+)")


def label_significance(p_values: "pd.Series[float]") -> "pd.Series[str]":
    """Return the entry of `VERDICT_LABELS` for each of `p_values`."""
    from lector_widgets.stats import SIGNIFICANCE_LEVEL  # imports SciPy, which log charts avoid

    return (p_values <= SIGNIFICANCE_LEVEL).map(VERDICT_LABELS)


def capitalize_first(text: str) -> str:
    """Return `text` with its first character in upper case, and the rest unchanged."""
    return text[0].upper() + text[1:]


def create_title(title: str, *notes: str) -> alt.Title:
    """Return `title` with `notes` as its subtitle, wrapped to the width of a notebook cell."""
    sentences = [note if note.endswith(".") else f"{note}." for note in notes if note]
    nonbreaking = [text.replace(" = ", "\N{NBSP}=\N{NBSP}") for text in sentences]
    lines = [line for text in nonbreaking for line in textwrap.wrap(text, _SUBTITLE_WIDTH)]
    return alt.Title(title, subtitle=lines)


class Figure:
    """The chart of a result, as returned by `chart`.

    Attributes:
        altair: The underlying Altair chart, to restyle or save.
    """

    def __init__(self, chart: Any, description: str) -> None:
        self.altair = chart.properties(description=description)

    def _repr_mimebundle_(self, **_: object) -> tuple[dict[str, Any], dict[str, Any]]:
        with alt.data_transformers.enable("default", max_rows=None):
            spec = self.altair.to_dict() | {"$schema": _SCHEMA_URL, "config": _THEME_CONFIG}
        metadata = {MIME_TYPE: {"embed_options": _EMBED_OPTIONS}}
        return {MIME_TYPE: spec, "text/plain": repr(self)}, metadata

    def __repr__(self) -> str:
        return f"<Figure: {self.altair.description}>"


def drop_unused_columns(chart: Any) -> None:
    """Keep only the columns that an encoding or a transform of `chart` refers to."""
    tables = [(node, node.data) for node in _find_data_nodes(chart)]
    for node, table in tables:
        node.data = table.head(1)  # enough for Altair to infer the types
    with alt.data_transformers.enable("default", max_rows=None):
        spec = chart.to_dict(validate=False)
    fields = set(_find_fields({key: value for key, value in spec.items() if key != "datasets"}))
    for node, table in tables:
        node.data = table[[column for column in table.columns if column in fields]]


def pseudonymize_chart(chart: Any, students: pd.DataFrame) -> None:
    """Rename the `student` columns of `chart`, and redact ids in its other labels.

    Rows are sorted by pseudonym, so an axis of students must state its own order. `students` is
    indexed by the class's ids, and has any features whose names the chart may show. Its
    `attrs["names"]` lists the students' names.
    """
    nodes = list(_find_data_nodes(chart))
    drawn_students = {str(student) for node in nodes for student in node.data.get("student", [])}
    pseudonyms = Pseudonyms(drawn_students, name_students=False)
    ids = [*drawn_students, *map(str, students.index)]
    redactor = Redactor(IdentifierIndex(ids, students.attrs.get("names", ())))
    redactor.register_labels(students)
    for node in nodes:
        table = node.data.copy()
        labels = table.select_dtypes(exclude=["number", "bool", "datetime", "datetimetz"])
        for column in labels.columns.drop("student", errors="ignore"):
            values = [value for value in table[column].unique() if isinstance(value, str)]
            redacted = {value: redactor.redact_text(value) for value in values}
            if redacted := {old: new for old, new in redacted.items() if old != new}:
                table[column] = table[column].astype(object).replace(redacted)
                if column == "material":  # these rows were in the order of the ids
                    table = table.sort_values(column, kind="stable")
        node.data = pseudonyms.rename_table(table) if "student" in table else table


def _find_data_nodes(chart: Any) -> Iterator[Any]:
    if isinstance(getattr(chart, "data", None), pd.DataFrame):
        yield chart
    for name in _CHILD_PROPERTIES:
        children = chart._get(name, [])
        for child in children if isinstance(children, list) else [children]:
            yield from _find_data_nodes(child)


def _find_fields(spec: object, key: str = "") -> Iterator[str]:
    if isinstance(spec, dict):
        for child_key, value in spec.items():
            yield from _find_fields(value, child_key)
    elif isinstance(spec, list):
        for value in spec:
            yield from _find_fields(value, key)
    elif isinstance(spec, str):
        yield from (
            [spec] if key in ("field", "groupby", "fold") else _EXPRESSION_FIELD.findall(spec)
        )
