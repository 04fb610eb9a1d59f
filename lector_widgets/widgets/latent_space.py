"""The widget that plots students in up to three dimensions, to rotate, color and select."""

from collections.abc import Iterable, Mapping, Sequence
from numbers import Real
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
import pandas as pd
import traitlets

from lector_widgets.formatting import format_count, format_names
from lector_widgets.latent import BetaVAE
from lector_widgets.widgets.base import ViewWidget
from lector_widgets.widgets.html_export import ExportedView, Request, Response
from lector_widgets.widgets.latent_view_model import (
    FeatureGradient,
    LatentViewModel,
    compare_group,
    compute_color_scale,
    compute_feature_gradients,
    find_extreme_features,
    format_value,
    generate_jitter,
    normalize_to_cube,
)
from lector_widgets.widgets.preview import Preview, PreviewPlot
from lector_widgets.widgets.trait_validation import validate_selection, validate_trait_choice

if TYPE_CHECKING:
    from lector_widgets.widgets.html_export.privacy import PrivacyFilter

_MAX_PRELOADED_VALUES, _MAX_PRELOADED_COLUMNS = 500_000, 200
_MAX_DIFFERENCES = 40
_MAX_PREVIEW_POINTS = 3000


class GroupDifference(TypedDict):
    name: str
    rank: float
    chance: float
    group: str
    everyone: str


class Axis(TypedDict):
    name: str
    low: float
    high: float


class LayoutResponse(TypedDict):
    axes: list[Axis]
    arrows: list[FeatureGradient]
    points: bytes
    deviations: bytes | None


class ColumnResponse(TypedDict):
    name: str
    letters: list[str]
    levels: bytes
    ticks: list[tuple[float, str]]
    ranked: bool
    values: bytes


class CardsResponse(TypedDict):
    names: list[str]
    features: bytes
    values: bytes
    ranks: bytes


class _SelectionTrait(traitlets.TraitType[list[str], Iterable[object]]):
    """Student ids in row order, which are synced as a mask with one byte for each student."""

    default_value: Any = ()

    def __init__(self) -> None:
        super().__init__()
        self.tag(sync=True, to_json=self._encode_mask, from_json=self._decode_mask)

    def validate(self, widget: Any, value: Any) -> list[str]:
        students = widget._view_model.students
        return list(students[students.isin(validate_selection(value, students.tolist()))])

    @staticmethod
    def _encode_mask(selection: list[str], widget: "LatentSpace") -> bytes:
        return widget._view_model.students.isin(selection).tobytes()

    @staticmethod
    def _decode_mask(mask: bytes, widget: "LatentSpace") -> list[str]:
        return list(widget._view_model.students[np.frombuffer(mask, bool)])


class LatentSpace(ViewWidget):
    """A widget that plots students in a model's latent space, or by PCA or UMAP.

    Args:
        vae: A fitted `BetaVAE`.
        features: A numeric table of students × features, to embed with `vae`.
        scores: Scores or grade labels by student id, for colouring and filtering.
        extra: A further numeric table by student id, such as topic preferences, for colouring and
            comparison. It does not affect positions.
        **traits: Initial values of the traits listed below, which can be set and observed.

    Attributes:
        selection: The selected student ids, in the order of `features`.
        colour: `"score"`, `"grade"`, the name of a column to colour by, or None.
        score_range: The inclusive range of results to show, such as `(0, 60)` or `("C", "A")`, or
            None for all students.
        marks: `"points"` (default) for posterior means, or `"clouds"` for 25 samples each.
        arrows: Whether to draw the directions in which columns increase. True by default.
        projection: `"latent"` (default), `"pca"` or `"umap"`.
        axes: One to three latent dimensions, from 0. By default, those in which students differ
            most.

    Example:
        >>> space = lw.LatentSpace(vae, logs.activity(), scores, marks="clouds")
        >>> space.selected  # the selected students
    """

    _bundle = "latent-space"

    selection = _SelectionTrait()
    colour = traitlets.Unicode(None, allow_none=True, help="A column's name.").tag(sync=True)
    score_range = traitlets.Any(None, help="Inclusive range of results.").tag(sync=True)
    marks = traitlets.Enum(["points", "clouds"], "points").tag(sync=True)
    arrows = traitlets.Bool(True, help="Whether to draw gradients.").tag(sync=True)
    projection = traitlets.Enum(["latent", "pca", "umap"], "latent").tag(sync=True)
    axes = traitlets.List(traitlets.CInt(), help="Displayed dimensions, from 0.").tag(sync=True)
    _students = traitlets.List[str]().tag(sync=True)
    _dimensions = traitlets.List[str]().tag(sync=True)
    _columns = traitlets.List[tuple[str, str]]().tag(sync=True)
    _outcome_column = traitlets.Unicode(None, allow_none=True).tag(sync=True)
    _differences = traitlets.List[GroupDifference]().tag(sync=True)

    def __init__(
        self, vae: BetaVAE, features: Any, scores: Any = None, extra: Any = None, **traits: Any
    ) -> None:
        model = self._view_model = LatentViewModel(vae, features, scores, extra)
        names = list(model.column_kinds)
        super().__init__(
            _students=list(model.students),
            _dimensions=model.latent.axis_names,
            _columns=list(model.column_kinds.items()),
            _outcome_column=model.outcome_column,
            **{"colour": names[0], "axes": model.select_default_axes(), "selection": []} | traits,
        )
        limit = max(2, min(_MAX_PRELOADED_COLUMNS, _MAX_PRELOADED_VALUES // len(model.students)))
        preloaded_names = {*names[:limit], self.colour}
        column_requests = [["column", name] for name in names if name in preloaded_names]
        self._preload_responses(self._layout_request, ["extreme_features"], *column_requests)

    @property
    def selected(self) -> pd.DataFrame:
        """The selected students' results, features and extra columns."""
        return self._view_model.table.loc[self.selection]

    @property
    def differences(self) -> pd.DataFrame:
        """The selection compared with the class, with a row per column, most different first.

        `group` and `everyone` are means, and `rank` is the group's mean percentile from 0 to 1.
        That of 95% of random groups is within `chance` of 0.5.
        """
        return compare_group(self._view_model.values, self._view_model.ranks, self.selection)

    def add_column(self, name: str, values: "pd.Series[float]") -> None:
        """Add a column by which to colour and compare students.

        Args:
            name: The column's name.
            values: Numbers indexed by student id.
        """
        self._view_model.add_column(name, values)
        self._columns = list(self._view_model.column_kinds.items())

    def get_student_ids(self) -> list[str]:
        """List the students that an export must pseudonymize.

        Returns:
            The ids in `features`.
        """
        return list(self._students)

    def export_state(self, privacy: "PrivacyFilter") -> ExportedView:
        """Export the view for `save_html`. The model is not refitted, so the points do not move.

        Args:
            privacy: The report's pseudonyms.

        Returns:
            The traits and responses, with their rows sorted by pseudonym.
        """
        rows = privacy.pseudonymize_students(self._students)
        privacy.redactor.register_labels(self._view_model.values)
        columns = _sort_redacted_columns(self._columns, privacy)
        column_indexes = {name: index for index, (name, _) in enumerate(columns)}
        differences = sorted(  # ties are in column order, which could also reveal the ids' order
            self._differences,
            key=lambda row: (-round(abs(row["rank"] - 0.5), 9), column_indexes[row["name"]]),
        )
        requests: list[Request] = [
            ["layout", "latent", *self.axes],
            ["layout", "pca"],
            *([["layout", "umap"]] if self.projection == "umap" else []),  # slow, so only if in use
            ["extreme_features"],
            *(["column", name] for name, _ in columns),
        ]
        export = self._create_export(
            requests, _students=list(rows), _columns=columns, _differences=differences
        )

        def respond(request: Request) -> Response:
            if request[0] == "extreme_features":  # ties are resolved in the exported column order
                return _permute_rows(self._find_extreme_features(columns), list(rows.values()))
            response = _permute_rows(self._dispatch_request(request), list(rows.values()))
            return _export_layout(response, column_indexes) if request[0] == "layout" else response

        traits = _permute_rows(export.traits, list(rows.values()))
        return export._replace(traits=traits, respond=respond)

    def render_preview(self) -> Preview:
        """Render the static image that a saved notebook shows.

        Returns:
            A scatter plot of the first two displayed axes.
        """
        response: LayoutResponse = self._get_response(*self._layout_request)
        points = np.frombuffer(response["points"], "<f4").reshape(-1, 3)
        x, y, _ = (points[:: -(-len(points) // _MAX_PREVIEW_POINTS)].T + 1) / 2
        title = f"The map of {format_count(len(points), 'student')}, from the front"
        return PreviewPlot(title, ("Low", "The first axis on show", "High")).render_points(x, y)

    @property
    def _layout_request(self) -> Request:
        return ["layout", self.projection, *(self.axes if self.projection == "latent" else [])]

    @traitlets.observe("selection")
    def _update_differences(self, _change: object) -> None:
        differences: list[GroupDifference] = []
        for name, row in self.differences.head(_MAX_DIFFERENCES).iterrows():
            labels = self._view_model.get_grade_labels(str(name))
            group, everyone = (format_value(row[key], labels) for key in ("group", "everyone"))
            rank, chance = row["rank"], row["chance"]
            differences.append(
                GroupDifference(
                    name=str(name), rank=rank, chance=chance, group=group, everyone=everyone
                )
            )
        self._differences = differences

    @traitlets.validate("colour")
    def _validate_color(self, proposal: Any) -> Any:
        return validate_trait_choice("column", proposal.value, self._view_model.column_kinds)

    @traitlets.validate("axes")
    def _validate_axes(self, proposal: Any) -> Any:
        axes, dimensions = proposal.value, range(len(self._view_model.latent.axis_names))
        if not 1 <= len(axes) == len(set(axes) & set(dimensions)) <= 3:
            raise traitlets.TraitError(
                f"axes must be one to three different axes from 0 to {dimensions[-1]}; got {axes}."
            )
        return axes

    @traitlets.validate("score_range")
    def _validate_score_range(self, proposal: Any) -> Any:
        if proposal.value is None:
            return None
        if self._view_model.outcome_column is None:
            raise traitlets.TraitError("There are no scores to filter by. Pass scores=.")
        labels = self._view_model.get_grade_labels(self._view_model.outcome_column)
        bounds = proposal.value if isinstance(proposal.value, list | tuple) else ()
        if len(bounds) == 2 and all(bound in labels for bound in bounds):
            return tuple(sorted(bounds, key=labels.index))
        is_finite = all(isinstance(bound, Real) and np.isfinite(float(bound)) for bound in bounds)
        if len(bounds) == 2 and is_finite and not labels:
            return tuple(sorted(map(float, bounds)))
        expected = (
            f"two of {format_names(labels)}" if labels else "two finite numbers, such as (0, 60)"
        )
        raise traitlets.TraitError(
            f"score_range must be None or {expected}; got {proposal.value!r}."
        )

    def _handle_layout(self, name: str, *axes: int) -> LayoutResponse:
        projection = self._view_model.get_projection(name, axes)
        cube = normalize_to_cube(projection)
        bounds = zip(projection.axis_names, cube.low, cube.high, strict=True)
        axis_mask = np.arange(3) < len(projection.axis_names)
        return {
            "axes": [{"name": axis, "low": low, "high": high} for axis, low, high in bounds],
            "arrows": compute_feature_gradients(cube.points * axis_mask, self._view_model.ranks),
            "points": _encode_floats(cube.points),
            "deviations": None
            if projection.deviations is None
            else _encode_floats(cube.deviations),
        }

    def _handle_column(self, name: str) -> ColumnResponse:
        model = self._view_model
        return _serialize_column(name, model.values[name], model.get_grade_labels(name))

    def _handle_extreme_features(self) -> CardsResponse:
        return self._find_extreme_features(self._columns)

    def _find_extreme_features(self, columns: list[tuple[str, str]]) -> CardsResponse:
        model = self._view_model
        names = [name for name, kind in columns if kind != "result"]
        indexes, values, ranks = find_extreme_features(model.values[names], model.ranks[names])
        return {
            "names": names,
            "features": indexes.astype("<u4").tobytes(),
            "values": _encode_floats(values),
            "ranks": _encode_floats(ranks),
        }


def add_exported_columns(export: ExportedView, table: pd.DataFrame) -> ExportedView:
    """Add the new columns of `table`, whose rows are in pseudonym order, to a map's export."""
    table = table.drop(columns=list(dict(export.traits["_columns"])), errors="ignore")

    def respond(request: Request) -> Response:
        if request[0] == "column" and request[1] in table:
            return _serialize_column(request[1], table[str(request[1])])
        return export.respond(request)

    requests = [*export.requests, *(["column", name] for name in table)]
    return export._replace(requests=requests, respond=respond)


def _serialize_column(
    name: str, values: "pd.Series[float]", grade_labels: Sequence[str] = ()
) -> ColumnResponse:
    scale = compute_color_scale(values, grade_labels)
    return {
        "name": name,
        "letters": list(grade_labels),
        "levels": scale.levels.tobytes(),
        "ticks": scale.ticks,
        "ranked": scale.is_ranked,
        "values": _encode_floats(values),
    }


def _encode_floats(values: Any) -> bytes:
    return np.asarray(values, "<f4").tobytes()


def _permute_rows(record: Mapping[str, Any], rows: list[int]) -> dict[str, Any]:
    """Reorder the binary fields of traits or a response, all of which have a row per student."""
    return dict(record) | {
        key: np.frombuffer(value, np.uint8).reshape(len(rows), -1)[rows].tobytes()
        for key, value in record.items()
        if isinstance(value, bytes)
    }


def _sort_redacted_columns(
    columns: list[tuple[str, str]], privacy: "PrivacyFilter"
) -> list[tuple[str, str]]:
    """Sort columns such as DEVICE_<id> by their redacted names, or their order reveals the ids'."""
    redacted = {name: privacy.redactor.redact_text(name) for name, _ in columns}
    indexes = [index for index, (name, _) in enumerate(columns) if redacted[name] != name]
    sorted_indexes = sorted(indexes, key=lambda index: redacted[columns[index][0]])
    sources = dict(zip(indexes, sorted_indexes, strict=True))
    return [columns[sources.get(index, index)] for index in range(len(columns))]


def _export_layout(layout: dict[str, Any], column_indexes: Mapping[str, int]) -> dict[str, Any]:
    """Remove the original order of the rows and columns from a layout with permuted rows."""
    points = np.frombuffer(layout["points"], "<f4").reshape(-1, 3).copy()
    if len(layout["axes"]) == 1:
        points[:, 1] = generate_jitter(len(points))
    arrows = sorted(layout["arrows"], key=lambda arrow: column_indexes[arrow["name"]])
    return layout | {"points": points.tobytes(), "arrows": arrows}
