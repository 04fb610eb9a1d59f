"""Validation, alignment and scaling of the β-VAE's features and outcomes."""

import warnings
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from lector_widgets.array_types import FloatArray
from lector_widgets.errors import InputError, InputWarning
from lector_widgets.formatting import format_count, format_names
from lector_widgets.students import Outcomes, index_by_student, set_student_index, validate_features
from lector_widgets.students.matching import add_inactive_rows, check_row_order

_RELATIVE_TOLERANCE = 1e-12
_MIN_CLIP_BOUND = 4  # the narrowest clipping bound, in standard deviations


class FeatureScaler(NamedTuple):
    """Standardizes each column, after log(1 + x) unless it has negative training values."""

    minimum: FloatArray
    maximum: FloatArray
    center: FloatArray
    scale: FloatArray  # 0 for a column that is constant or entirely missing

    @classmethod
    def fit(cls, values: FloatArray) -> Self:
        """Fit a scaler to `values`, which is students × features with NaN for missing values."""
        observed = np.where(np.isnan(values).all(axis=0), 0, values)
        minimum, maximum = np.nanmin(observed, axis=0), np.nanmax(observed, axis=0)
        transformed = _apply_log_transform(observed, minimum >= 0)
        center, scale = np.nanmean(transformed, axis=0), np.nanstd(transformed, axis=0)
        scale = np.where(scale > _RELATIVE_TOLERANCE * abs(center), scale, 0)
        return cls(minimum, maximum, center, scale)

    @property
    def is_varying(self) -> NDArray[np.bool_]:
        """Whether each column has nonzero variance in the training data."""
        return self.scale > 0

    def standardize(self, values: FloatArray) -> FloatArray:
        """Return the z-scores of `values`. A constant column has a scale of 1."""
        centered = _apply_log_transform(values, self.minimum >= 0) - self.center
        return centered / np.where(self.is_varying, self.scale, 1)

    def transform(self, values: FloatArray) -> FloatArray:
        """Return clipped z-scores, with 0 for a missing value or a constant column."""
        # A column with little training variance would give extreme z-scores in another cohort.
        lower_bounds = np.minimum(self.standardize(self.minimum), -_MIN_CLIP_BOUND)
        upper_bounds = np.maximum(self.standardize(self.maximum), _MIN_CLIP_BOUND)
        z_scores = self.standardize(values).clip(lower_bounds, upper_bounds)
        return np.where(np.isnan(values) | ~self.is_varying, 0, z_scores)

    def inverse_transform(self, z_scores: FloatArray) -> FloatArray:
        """Return the original units, clipped to the training range so that no count is negative."""
        is_log_scaled = self.minimum >= 0
        lower_bounds = _apply_log_transform(self.minimum, is_log_scaled)
        upper_bounds = _apply_log_transform(self.maximum, is_log_scaled)
        values = np.clip(z_scores * self.scale + self.center, lower_bounds, upper_bounds)
        values[..., is_log_scaled] = np.expm1(values[..., is_log_scaled])
        return np.asarray(values.clip(self.minimum, self.maximum))


class TargetEncoder(NamedTuple):
    """Converts outcomes to regressor targets and back. `classes` is empty for numeric scores."""

    classes: list[bool | int | float | str]
    center: float = 0.0
    scale: float = 1.0

    @classmethod
    def fit(cls, outcomes: "pd.Series[Any]") -> Self:
        """Fit an encoder to `outcomes`, in which NaN is missing."""
        observed = outcomes.dropna()
        if observed.nunique() < 2:
            raise InputError(
                f"The outcomes of {format_count(len(observed), 'student')} are all the same, so "
                "there is nothing to learn from them. In Python, fit without scores."
            )
        if not pd.api.types.is_float_dtype(observed):
            return cls(sorted(set(observed.tolist())))
        if np.isinf(observed).any():
            raise InputError("A score is infinite. Replace it with NaN.")
        return cls([], float(observed.mean()), float(observed.std(ddof=0)))

    @property
    def output_count(self) -> int:
        """The size of the regressor's last layer."""
        return len(self.classes) or 1

    def encode(self, outcomes: "pd.Series[Any]") -> FloatArray:
        """Return a column of z-scores, or a one-hot encoding. Missing outcomes give rows of NaN."""
        if self.classes:
            one_hot = np.column_stack([outcomes == label for label in self.classes])
            return np.where(outcomes.notna().to_numpy()[:, None], one_hot, np.nan)
        return np.asarray((outcomes.to_numpy(float)[:, None] - self.center) / self.scale)

    def decode(self, outputs: FloatArray) -> NDArray[Any]:
        """Return the score or the most probable class for each row of the regressor's `outputs`."""
        if self.classes:
            return np.asarray(np.array(self.classes)[outputs.argmax(axis=1)])
        return outputs[:, 0] * self.scale + self.center


def _apply_log_transform(values: FloatArray, is_log_scaled: NDArray[np.bool_]) -> FloatArray:
    # The sign is preserved, since another cohort may have negative values in such a column.
    return np.where(is_log_scaled, np.sign(values) * np.log1p(abs(values)), values)


def to_feature_table(features: Any, names: Sequence[str] | None = None) -> pd.DataFrame:
    """Return `features` as a float table with string labels, limited to `names` if given."""
    has_labels = isinstance(features, pd.DataFrame | pd.Series)
    table = set_student_index(pd.DataFrame(features) if has_labels else _convert_array(features))
    # A bootstrap sample repeats students, which matters only when outcomes are matched by id.
    students = table.index.to_flat_index().astype(str).rename("student")
    table = table.set_axis([_format_column_name(column) for column in table.columns], axis=1)
    if table.columns.has_duplicates:
        duplicates = format_names(table.columns[table.columns.duplicated()].unique())
        raise InputError(f"The features have {duplicates} more than once. Keep one of each.")
    if names is not None:
        match_columns = _select_columns_by_name if has_labels else _name_columns_by_position
        table = match_columns(table, names)
    return validate_features(table.reset_index(drop=True).infer_objects()).set_axis(students)


def join_outcomes(features: Any, scores: Any) -> tuple[pd.DataFrame, "pd.Series[Any]", list[str]]:
    """Return the training features, each row's outcome, and notes on students without features.

    A graded student who is known to have read nothing gets a row of zeros. Other graded students
    without features are excluded.
    """
    check_row_order(features, scores)
    table = to_feature_table(features)
    if not _is_matched_by_id(features, scores):
        return table, align_outcomes(features, scores), []
    outcomes = _match_outcomes(table, scores)
    table.attrs = features.attrs if isinstance(features, pd.DataFrame) else {}
    table, notes = add_inactive_rows(table, outcomes.index)
    if absent_count := len(outcomes.index.difference(table.index)):
        notes.append(
            f"Left out the scores of {format_count(absent_count, 'student')} with no features, "
            "who may have read nothing. In Python, logs.with_students(ids) gives such students a "
            "row."
        )
    return table, outcomes.reindex(table.index), notes


def align_outcomes(features: Any, scores: Any) -> "pd.Series[Any]":
    """Return each row's score, grade or flag, or NaN. Ids are matched if both sides have them."""
    table = to_feature_table(features)
    students = table.index
    if _is_matched_by_id(features, scores):
        return _match_outcomes(table, scores).reindex(students)
    values = np.asarray(scores, object)
    if values.shape not in {(len(students),), (len(students), 1)}:
        raise InputError(
            f"There are {format_count(len(students), 'student')}, but the scores have the shape "
            f"{values.shape}. Give one per student (NaN for none), or index both by student."
        )
    column = pd.Series(values.ravel()).dropna().infer_objects()
    rows = [str(row) for row in range(len(students))]
    return Outcomes(column).targets.reindex(rows).set_axis(students)


def validate_points(points: Any, dimensions: int) -> FloatArray:
    """Return `points` as a finite array whose last axis has the length `dimensions`."""
    try:
        values = np.asarray(points, float)
    except (TypeError, ValueError):
        values = np.empty(0)
    if values.shape[-1:] != (dimensions,) or not np.isfinite(values).all():
        raise InputError(
            f"Each row of points must have {format_count(dimensions, 'finite number')}, as in the "
            "result of transform()."
        )
    return values


def _match_outcomes(table: pd.DataFrame, scores: Any) -> "pd.Series[Any]":
    return Outcomes(scores).match_ids(index_by_student(table, "features").index).targets


def _is_matched_by_id(features: Any, scores: Any) -> bool:
    if isinstance(scores, pd.DataFrame):
        return isinstance(features, pd.DataFrame | pd.Series)
    if isinstance(scores, pd.Series):
        return isinstance(features, pd.DataFrame | pd.Series) and not (
            features.index.equals(scores.index)
        )
    return isinstance(scores, str | Path | Mapping)


def _format_column_name(column: object) -> str:
    return ": ".join(map(str, column)) if isinstance(column, tuple) else str(column)


def _convert_array(features: Any) -> pd.DataFrame:
    values = features.toarray() if sparse.issparse(features) else np.asarray(features, object)
    if values.ndim != 2:
        raise InputError(
            "Expected a table with a row for each student and a column for each feature, such as "
            "logs.activity() or topic_preferences(logs, topics)."
        )
    return pd.DataFrame(values).add_prefix("x")


def _name_columns_by_position(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    if table.shape[1] != len(names):
        raise InputError(
            f"The model was fitted on {format_count(len(names), 'feature')}, but this array has "
            f"{table.shape[1]}. Give a DataFrame, so that columns are matched by name."
        )
    return table.set_axis(list(names), axis=1)


def _select_columns_by_name(table: pd.DataFrame, names: Sequence[str]) -> pd.DataFrame:
    if missing := [name for name in names if name not in table.columns]:
        cause = f"The features lack {format_names(missing)}, which the model was fitted on."
        if 2 * len(missing) > len(names):
            raise InputError(f"{cause} Give the same kind of table, or fit on the shared columns.")
        fix = "They are treated as missing; add a column of 0 for an operation that nobody used."
        warnings.warn(f"{cause} {fix}", InputWarning, stacklevel=5)
    return table.reindex(columns=list(names))
