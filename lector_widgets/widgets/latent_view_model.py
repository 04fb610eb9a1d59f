"""The data of `LatentSpace`: projections of the students, color scales and group statistics."""

from collections.abc import Sequence
from typing import Any, NamedTuple, TypedDict

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats
from sklearn.decomposition import PCA

from lector_widgets.array_types import FloatArray
from lector_widgets.errors import InputError
from lector_widgets.latent.axes import compute_correlations, create_axis_labels, create_axis_names
from lector_widgets.latent.beta_vae import BetaVAE
from lector_widgets.latent.preprocessing import align_outcomes, to_feature_table
from lector_widgets.stats import SIGNIFICANCE_LEVEL
from lector_widgets.students import compute_percentiles, index_by_student
from lector_widgets.students.matching import map_student_ids, require_shared_ids
from lector_widgets.students.outcomes import sort_labels

MISSING_LEVEL = 255
_MIN_UMAP_STUDENTS = 5
_MAX_LINEAR_SKEW = 1
_MIN_TICK_SPACING = 0.2
_MAX_SHORT_LABEL_LENGTH = 5  # five longer tick labels would overlap


class Projection(NamedTuple):
    """Students × axes, the axes' names, and the standard deviations if there are any."""

    points: FloatArray
    axis_names: list[str]
    deviations: FloatArray | None = None

    def select_axes(self, axes: list[int]) -> "Projection":
        names = [self.axis_names[axis] for axis in axes]
        deviations = None if self.deviations is None else self.deviations[:, axes]
        return Projection(self.points[:, axes], names, deviations)


class Cube(NamedTuple):
    """Students × 3, scaled so that each axis's `low` is at -1 and its `high` at 1."""

    points: FloatArray
    deviations: FloatArray
    low: FloatArray
    high: FloatArray


class ColorScale(NamedTuple):
    """A level for each student, from 0 to 254 or `MISSING_LEVEL`, and legend ticks from 0 to 1."""

    levels: NDArray[np.uint8]
    ticks: list[tuple[float, str]]
    is_ranked: bool


class FeatureGradient(TypedDict):
    """A column's gradient as a unit vector, and its correlation with the position along that."""

    name: str
    direction: list[float]
    strength: float


class LatentViewModel:
    """Outcomes, features and extra columns, aligned by student.

    Attributes:
        outcome_column: The column that a range of scores or grades filters, or None.
        letters: The grade labels that occur, lowest first.
        values: `table`, with each grade replaced by its index in `letters`.
    """

    def __init__(self, vae: BetaVAE, features: Any, scores: Any = None, extra: Any = None) -> None:
        if not isinstance(vae, BetaVAE) or not hasattr(vae, "feature_names_in_"):
            raise InputError("Expected a fitted model first. Call BetaVAE().fit(features).")
        feature_table = index_by_student(to_feature_table(features), "features")
        self.students = feature_table.index
        self._inputs, self._feature_names = vae.prepare(features), list(vae.feature_names_in_)
        names = _join_axis_names(create_axis_labels(len(vae.axis_names_)), vae.axis_names_)
        self.latent = Projection(vae.transform(features), names, vae.deviations(features))
        self._projections: dict[str, Projection] = {}
        outcomes = _create_outcome_table(features, scores, self.students)
        tables = {
            "result": outcomes,
            "feature": feature_table,
            "extra": _align_extra(extra, self.students),
        }
        self.column_kinds: dict[str, str] = {}
        for kind, table in tables.items():
            for name in table.columns:
                while name in self.column_kinds:
                    name = f"{name} ({kind})"
                self.column_kinds[name] = kind
        self.table = pd.concat(tables.values(), axis=1).set_axis(list(self.column_kinds), axis=1)
        self.outcome_column = next(iter(outcomes.columns), None)
        self.values = self.table.copy()
        self.letters: list[str] = []
        if "grade" in outcomes:
            self.letters = sort_labels(self.table["grade"], outcomes.get("score"))
            indexes = {label: index for index, label in enumerate(self.letters)}
            self.values["grade"] = self.table["grade"].map(indexes).astype(float)
        self.ranks = compute_percentiles(self.values)

    def add_column(self, name: str, values: "pd.Series[float]") -> None:
        """Add an extra column, unless `name` already exists."""
        if name not in self.column_kinds:
            column = _align_extra(values.rename(name), self.students)[name]
            self.column_kinds[name] = "extra"
            self.table[name] = self.values[name] = column
            self.ranks[name] = compute_percentiles(column)

    def get_grade_labels(self, column: str | None) -> list[str]:
        """Return the labels that a column's values index, or an empty list if it is numeric."""
        return self.letters if column == "grade" else []

    def select_default_axes(self) -> list[int]:
        """Return up to three latent dimensions with the largest variance."""
        return sorted(np.argsort(-self.latent.points.var(axis=0), kind="stable")[:3].tolist())

    def get_projection(self, name: str, axes: Sequence[int] = ()) -> Projection:
        """Return `axes` of the "latent" space, or the cached "pca" or "umap" of the features."""
        if name == "latent":
            return self.latent.select_axes(list(axes))
        if name not in self._projections:
            prefix, embed = {"pca": ("PC", _compute_pca), "umap": ("UMAP", _compute_umap)}[name]
            points = embed(self._inputs)
            labels = [f"{prefix}{axis + 1}" for axis in range(points.shape[1])]
            names = create_axis_names(
                compute_correlations(points, self._inputs), self._feature_names
            )
            self._projections[name] = Projection(points, _join_axis_names(labels, names))
        return self._projections[name]


def normalize_to_cube(projection: Projection) -> Cube:
    """Scale a projection to [-1, 1]. One student in a thousand may lie beyond each face."""
    points = projection.points
    deviations = np.zeros_like(points) if projection.deviations is None else projection.deviations
    # Including the deviations keeps a dimension that the model does not use flat.
    low = np.quantile(points - deviations, 0.001, axis=0, method="lower")
    high = np.quantile(points + deviations, 0.999, axis=0, method="higher")
    center, radius = (low + high) / 2, np.where(high - low > 1e-9, 0.52 * (high - low), 1)
    padding = ((0, 0), (0, 3 - points.shape[1]))
    scaled = np.pad((points - center) / radius, padding)
    if points.shape[1] == 1:
        scaled[:, 1] = generate_jitter(len(points))
    return Cube(scaled, np.pad(deviations / radius, padding), center - radius, center + radius)


def generate_jitter(row_count: int) -> FloatArray:
    """Return vertical offsets that separate the points of one axis, by row index."""
    return np.random.default_rng(0).uniform(-0.6, 0.6, row_count)


def format_value(value: float, grade_labels: Sequence[str] = ()) -> str:
    """Return a grade label, or about three significant digits with k or M for large values."""
    if np.isnan(value):
        return "–"
    if grade_labels:
        return grade_labels[round(value)]
    rounded = float(f"{value:.3g}")
    if abs(value) >= 10_000:
        return f"{rounded / 1e6:g}M" if abs(rounded) >= 1e6 else f"{rounded / 1e3:g}k"
    return f"{value:,.0f}" if abs(value) >= 100 else f"{rounded:g}"


def compute_color_scale(values: "pd.Series[float]", grade_labels: Sequence[str] = ()) -> ColorScale:
    """Map values to color levels: by rank if skewed, or outliers would take most of the ramp."""
    is_continuous = not grade_labels and values.nunique() > 2
    is_ranked = is_continuous and bool(abs(np.asarray(values.skew())) > _MAX_LINEAR_SKEW)
    scores = compute_percentiles(values) if is_ranked else values
    span = scores.max() - scores.min()
    positions = (scores - scores.min()) / span if span else scores * 0 + 0.5
    levels = np.asarray((positions * (MISSING_LEVEL - 1)).round().fillna(MISSING_LEVEL), np.uint8)
    stops, first_indexes = np.unique(positions.dropna(), return_index=True)
    stop_values = values.dropna().to_numpy()[first_indexes]
    if grade_labels or len(stops) < 3:
        ticks = [*zip(stops, stop_values, strict=True)]
    elif is_ranked:
        ticks = [(stops[0], stop_values[0])]
        label_length = max(map(len, map(format_value, stop_values[[0, len(stops) // 2, -1]])))
        quantiles = [0.5] if label_length > _MAX_SHORT_LABEL_LENGTH else [0.25, 0.5, 0.75]
        for index in abs(stops - np.c_[quantiles]).argmin(axis=1):
            if ticks[-1][0] + _MIN_TICK_SPACING <= stops[index] <= 1 - _MIN_TICK_SPACING:
                ticks.append((stops[index], stop_values[index]))
        ticks.append((stops[-1], stop_values[-1]))
    else:
        ticks = [(position, values.min() + position * span) for position in (0, 0.5, 1)]
    labels = [(float(position), format_value(value, grade_labels)) for position, value in ticks]
    return ColorScale(levels, labels, is_ranked)


def compare_group(values: pd.DataFrame, ranks: pd.DataFrame, group: list[str]) -> pd.DataFrame:
    """Return a row for each column in which `group` has values, the most different first.

    `group` and `everyone` are means, since the median of a rare operation is 0 in any group. `rank`
    is the group's mean percentile. That of 95% of random groups lies within `chance` of 0.5.
    """
    size, class_size = ranks.loc[group].count(), ranks.count()
    # The variance of a sample mean, with the finite population correction.
    variance = ranks.var(ddof=0) / size * (class_size - size) / (class_size - 1).clip(lower=1)
    rows = pd.DataFrame(
        {
            "group": values.loc[group].mean(),
            "everyone": values.mean(),
            "rank": ranks.loc[group].mean(),
            "chance": (stats.norm.isf(SIGNIFICANCE_LEVEL / 2) * variance**0.5).clip(upper=0.5),
        }
    )[size > 0]
    ordered = rows.sort_values("rank", key=lambda rank: -abs(rank - 0.5).round(9), kind="stable")
    return ordered.rename_axis("name")


def find_extreme_features(
    values: pd.DataFrame, ranks: pd.DataFrame, count: int = 3
) -> tuple[NDArray[np.intp], FloatArray, FloatArray]:
    """Return the column indexes, values and ranks in which each student is most extreme."""
    median_distances = abs(ranks - 0.5).fillna(-1).to_numpy().round(9)
    columns = np.argsort(-median_distances, axis=1, kind="stable")[:, :count]
    rows = np.arange(len(ranks))[:, None]
    return columns, values.to_numpy()[rows, columns], ranks.to_numpy()[rows, columns]


def compute_feature_gradients(points: FloatArray, ranks: pd.DataFrame) -> list[FeatureGradient]:
    """Regress each column of `ranks` on `points`, and return the significant gradients."""
    gradients: list[FeatureGradient] = []
    for name, column in ranks.items():
        valid_mask = column.notna().to_numpy()
        if valid_mask.sum() < points.shape[1] + 2 or column.nunique() < 2:
            continue
        x, y = points[valid_mask], column.to_numpy()[valid_mask]
        x, y = x - x.mean(axis=0), y - y.mean()
        gradient, _, rank, _ = np.linalg.lstsq(x, y, rcond=1e-6)
        r_squared = min(1.0, float(np.sum((x @ gradient) ** 2) / np.sum(y**2)))
        # The F-test of the regression, in terms of R².
        if (
            rank
            and stats.beta.sf(r_squared, rank / 2, (len(y) - rank - 1) / 2) < SIGNIFICANCE_LEVEL
        ):
            direction = (gradient / np.linalg.norm(gradient)).tolist()
            gradients.append(
                {"name": str(name), "direction": direction, "strength": r_squared**0.5}
            )
    return gradients


def _compute_pca(inputs: FloatArray) -> FloatArray:
    """Return up to three leading principal components."""
    if not np.ptp(inputs, axis=0).any():
        raise InputError("PCA needs students who differ in their features. Add more students.")
    return np.asarray(PCA(min(3, *inputs.shape), random_state=0).fit_transform(inputs))


def _compute_umap(inputs: FloatArray) -> FloatArray:
    if len(inputs) < _MIN_UMAP_STUDENTS:
        raise InputError(f"UMAP needs at least {_MIN_UMAP_STUDENTS} students. Choose PCA instead.")
    from umap import UMAP  # the import takes many seconds

    model = UMAP(n_components=3, n_neighbors=min(15, len(inputs) - 1), random_state=0, n_jobs=1)
    # UMAP returns NaN for a student who is disconnected from all others.
    return np.asarray(np.nan_to_num(model.fit_transform(inputs).astype(float)))


def _join_axis_names(labels: list[str], names: list[str]) -> list[str]:
    return [f"{label}: {name}" for label, name in zip(labels, names, strict=True)]


def _create_outcome_table(features: Any, scores: Any, students: pd.Index) -> pd.DataFrame:
    """Return a table by student with a `score` column, a `grade` column, both or neither."""
    sources = [] if scores is None else [scores]
    columns = set(scores.dropna(axis=1, how="all")) if isinstance(scores, pd.DataFrame) else set()
    if {"score", "grade"} <= columns:
        sources.append(scores.drop(columns="score"))
    table = pd.DataFrame(index=students)
    for source in sources:
        outcomes = align_outcomes(features, source)
        if pd.api.types.infer_dtype(outcomes) == "string":
            table["grade"] = outcomes
        else:
            table["score"] = outcomes.astype(float)
    if "score" in table and np.isinf(table["score"]).any():
        raise InputError("A score is infinite. Replace it with NaN.")
    return table


def _align_extra(extra: Any, students: pd.Index) -> pd.DataFrame:
    if extra is None:
        return pd.DataFrame(index=students)
    if not isinstance(extra, pd.DataFrame | pd.Series):
        raise InputError(
            f"Expected extra to be a table by student id, not a {type(extra).__name__}. Pass a "
            "DataFrame such as topic_preferences(logs, topics)."
        )
    table = index_by_student(to_feature_table(extra), "extra columns")
    table = table.rename(index=map_student_ids(table.index, students))
    require_shared_ids(table.index, students, "extra columns")
    return table.reindex(students)
