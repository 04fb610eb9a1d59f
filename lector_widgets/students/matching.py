"""Alignment of tables by student id, and validation of rows that are paired by position."""

import inspect
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count
from lector_widgets.reading.cell_parsing import SUMMARY_LABEL_PATTERN
from lector_widgets.reading.student_ids import match_student_ids, normalize_student_id
from lector_widgets.tables.header import is_header, locate_columns
from lector_widgets.tables.schema import STUDENT_COLUMN
from lector_widgets.validation import make_id_mismatch_error

TableOrSeries = TypeVar("TableOrSeries", pd.DataFrame, "pd.Series[Any]")

_NUMERIC_ID = re.compile(r"0*([1-9]\d*|0)(?:\.0)?")
_ROW_ORDER_FIX = "Put the labels in the order of the features, as in y = y.loc[X.index]."
_SORTED_ORDER_LEVEL, _INPUT_ORDER_LEVEL = 1e-4, 0.05  # significance levels


def index_by_student(rows: TableOrSeries, name: str) -> TableOrSeries:
    """Return `rows` with a unique index of string ids. `name` names the table in errors."""
    if rows.index.nlevels > 1:
        raise InputError(f"The {name} have several rows per student. Select one with .loc[].")
    indexed = rows.set_axis(rows.index.astype(str).rename("student"))
    if indexed.index.has_duplicates:
        duplicate_id = indexed.index[indexed.index.duplicated()][0]
        raise InputError(
            f"The {name} have {duplicate_id!r} more than once. Keep one row per student."
        )
    return indexed


def set_student_index(features: pd.DataFrame) -> pd.DataFrame:
    """Move a column of student ids to the index, and raise if a final row holds totals."""
    if "student" in features.columns and features.index.name != "student":
        features = features.set_index("student")
    elif features.index.names == [None] and features.index.dtype.kind == "i":
        # A float column named "user" is a topic, not an id column.
        names = [str(name) * (dtype.kind != "f") for name, dtype in features.dtypes.items()]
        if is_header(names, [STUDENT_COLUMN]):
            position = locate_columns(names, [STUDENT_COLUMN], "The features")["student"]
            features = features.set_index(features.columns[position])
    for label in features.index[-3:]:
        if re.match(SUMMARY_LABEL_PATTERN, str(label)):
            raise InputError(f"The features' row {label!r} looks like a summary. Drop it.")
    return features


def validate_features(features: object) -> pd.DataFrame:
    """Return `features` as a float table indexed by student, or raise `InputError`."""
    if isinstance(features, pd.Series):
        features = features.to_frame()
    if not isinstance(features, pd.DataFrame) or features.empty:
        raise InputError(
            "Expected a DataFrame with a row for each student and a column for each feature, "
            "such as topic_preferences(logs, topics) or logs.activity()."
        )
    features = set_student_index(features)
    if len(non_numeric := features.select_dtypes(exclude=["number", "bool"]).columns):
        raise InputError(
            f"The feature {non_numeric[0]!r} is not a number. Drop it, or make it the index if it "
            "holds the student ids."
        )
    table = index_by_student(features, "features").astype(float)
    if len(infinite_columns := table.columns[np.isinf(table.to_numpy()).any(axis=0)]):
        raise InputError(
            f"The feature {infinite_columns[0]!r} has an infinite value. Replace it with NaN."
        )
    return table


def compute_percentiles(features: TableOrSeries) -> TableOrSeries:
    """Return each value's percentile rank in its column, from 0 to 1. Ties get their mean rank."""
    return (features.rank() - 0.5) / features.count()


def compute_percentiles_among(features: pd.DataFrame, students: pd.Index) -> pd.DataFrame:
    """Return percentile ranks among `students`. Other rows are ranked against those students."""
    members, non_members = features.loc[students], features.drop(students).astype(float)
    for column in non_members.columns if len(non_members) else ():
        reference, values = np.sort(members[column].dropna()), non_members[column].to_numpy()
        ranks = sum(np.searchsorted(reference, values, side) for side in ("left", "right")) / 2
        non_members[column] = np.where(np.isnan(values), np.nan, ranks / max(len(reference), 1))
    return pd.concat([compute_percentiles(members), non_members]).loc[features.index]


def map_student_ids(ids: Collection[str], reference: Collection[str]) -> dict[str, str]:
    """Map the `ids` that are written differently in `reference` to that form, one to one.

    Case, character width and surrounding space are ignored. So are the leading zeros that
    spreadsheets drop from a numeric id, and the ".0" that a float column adds.
    """
    unmatched, available = set(ids).difference(reference), set(reference).difference(ids)
    if not unmatched or not available:
        return {}
    mapping = match_student_ids(unmatched, available)
    by_number = defaultdict(list)
    for student in available:
        if match := _NUMERIC_ID.fullmatch(student):
            by_number[match[1]].append(student)
    for student in unmatched.difference(mapping):
        if (match := _NUMERIC_ID.fullmatch(student)) and len(by_number[match[1]]) == 1:
            mapping[student] = by_number[match[1]][0]
    use_counts = Counter(mapping.values())
    return {old: new for old, new in mapping.items() if use_counts[new] == 1}


def require_shared_ids(ids: Collection[str], reference: Collection[str], name: str) -> None:
    """Raise unless some of `ids`, from the table called `name`, are in `reference`."""
    if set(ids).isdisjoint(reference):
        raise make_id_mismatch_error(name, ids, "reading data", reference)


def add_inactive_rows(features: pd.DataFrame, students: pd.Index) -> tuple[pd.DataFrame, list[str]]:
    """Add a row for each of `students` who is known to have read nothing, with a note.

    That is known only for an unmodified `logs.activity()`, whose columns still sum to the totals in
    its `attrs`. Any other table can be a subset, such as a training fold, or on another scale.
    """
    totals, absent = features.attrs.get("log_totals", {}), students.difference(features.index)
    expected = [totals.get(column, np.nan) for column in features.columns]
    # More absent than present students suggests the grades of several classes.
    if not 0 < len(absent) <= len(features) or not np.allclose(
        features.sum(), expected, rtol=1e-12
    ):
        return features, []
    # A zero for days idle or days to open would mean the promptest student.
    values = features.attrs.get("inactive_row", {})
    row = [float(values.get(column, 0)) for column in features.columns]
    rows = pd.DataFrame([row] * len(absent), absent.rename(features.index.name), features.columns)
    return pd.concat([features, rows]), [describe_inactive(len(absent))]


def describe_inactive(student_count: int) -> str:
    """Return the note on students who are in the class and have no events."""
    return (
        f"Included as having read nothing: {format_count(student_count, 'student')} with no events."
    )


def select_graded_students(students: pd.Index, graded: pd.Index) -> tuple[pd.Index, list[str]]:
    """Return the `students` who are in `graded`, sorted by id, and notes on those excluded."""
    require_shared_ids(graded, students, "grades")
    graded_students = students.intersection(graded).sort_values()
    notes = []
    if ungraded_count := len(students) - len(graded_students):
        notes.append(
            f"Left out of the test: {format_count(ungraded_count, 'student')} with no grade."
        )
    if absent_count := len(graded) - len(graded_students):
        notes.append(
            f"Left out: {format_count(absent_count, 'graded student')} not in the features, who "
            "may have read nothing. In Python, logs.with_students(ids) gives such students a row."
        )
    return graded_students, notes


def check_row_order(features: Any, labels: Any) -> None:
    """Raise if `labels` are indexed by student and would be paired with other students' rows.

    A scikit-learn pipeline passes an array without ids to its later steps, and cross-validation
    splits and scores by position, so the ids are not always in an estimator's own arguments.
    """
    if not isinstance(labels, pd.Series | pd.DataFrame):
        return
    has_index = isinstance(features, pd.Series | pd.DataFrame)
    is_verified = False
    for X, y, matches_by_id in _find_caller_arguments():
        if not (has_index and matches_by_id):
            _compare_indexes(X.index, y.index)
        is_verified = True
    if not has_index and not is_verified:
        _check_sorted_alternative(features, labels)


def _find_caller_arguments() -> list[tuple[Any, Any, bool]]:
    """Return `X` and `y` of each scikit-learn call on the stack in which both still have ids.

    The call stack is the only record of the index that an earlier step dropped. The third value is
    whether that call leaves all pairing of rows to Lector's estimators, which match by id.
    """
    from sklearn.pipeline import Pipeline

    calls = []
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        module = str(frame.f_globals.get("__name__"))
        if not module.startswith("sklearn."):
            continue
        X, y, estimator = (frame.f_locals.get(name) for name in ("X", "y", "self"))
        if _has_ids(X) and _has_ids(y):
            final_step = estimator[-1] if isinstance(estimator, Pipeline) else estimator
            is_pipeline_helper = estimator is None and module == Pipeline.__module__
            is_lector = type(final_step).__module__.startswith("lector_widgets.")
            calls.append((X, y, is_lector or is_pipeline_helper))
    return calls


def _has_ids(table: Any) -> bool:
    """Return whether `table` has an index other than the default row numbers."""
    return isinstance(table, pd.Series | pd.DataFrame) and (
        table.index.name is not None or not table.index.equals(pd.RangeIndex(len(table)))
    )


def _compare_indexes(feature_index: pd.Index, label_index: pd.Index) -> None:
    if feature_index.equals(label_index):
        return
    feature_ids, label_ids = (
        [normalize_student_id(str(student)) for student in index]
        for index in (feature_index, label_index)
    )
    if set(feature_ids).isdisjoint(label_ids):
        return
    for row, (feature_id, label_id) in enumerate(zip(feature_ids, label_ids, strict=False)):
        if feature_id != label_id:
            raise InputError(
                "X and y are in different orders, and scikit-learn pairs their rows by position: "
                f"row {row} is {feature_index[row]!r} in X and {label_index[row]!r} in y. "
                + _ROW_ORDER_FIX
            )


def _check_sorted_alternative(features: Any, labels: Any) -> None:
    """Raise if an array is unrelated to `labels` as ordered, but related to them sorted by id.

    Lector's feature tables are sorted by id. Correctly ordered data fails this test with a
    probability below `_SORTED_ORDER_LEVEL`.
    """
    if not isinstance(features, np.ndarray) or features.ndim != 2 or not _has_ids(labels):
        return
    order = np.argsort(labels.index.map(str), kind="stable")
    if len(features) != len(labels) or labels.size != len(labels) or (np.diff(order) == 1).all():
        return
    feature_ranks = pd.DataFrame(features).rank(pct=True, numeric_only=True).fillna(0.5)
    label_ranks = pd.Series(pd.factorize(labels.squeeze(), sort=True)[0]).rank().to_numpy()
    input_p_value, sorted_p_value = (
        _compute_association_p_value(feature_ranks.to_numpy(), ranks)
        for ranks in (label_ranks, label_ranks[order])
    )
    if sorted_p_value < _SORTED_ORDER_LEVEL and input_p_value > _INPUT_ORDER_LEVEL:
        raise InputError(
            "X is an array, so its rows are paired with y by position, but it is related to y only "
            f"after y is sorted by student id. {_ROW_ORDER_FIX}"
        )


def _compute_association_p_value(feature_ranks: Any, label_ranks: Any) -> float:
    """Return the Bonferroni-corrected p-value of the strongest Spearman correlation."""
    from scipy import stats

    varying = feature_ranks[:, np.ptp(feature_ranks, axis=0) > 0]
    if not varying.size or not np.ptp(label_ranks):
        return 1.0
    correlations = stats.zscore(label_ranks) @ stats.zscore(varying) / len(label_ranks)
    z_score = np.abs(correlations).max() * np.sqrt(len(label_ranks) - 1)
    return float(2 * stats.norm.sf(z_score) * varying.shape[1])
