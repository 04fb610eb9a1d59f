"""The scikit-learn classifier of at-risk students."""

import warnings
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.multiclass import type_of_target
from sklearn.utils.validation import check_is_fitted, validate_data

from lector_widgets.array_types import FloatArray
from lector_widgets.errors import InputError, InputWarning
from lector_widgets.risk.estimators import MethodName, get_estimator_class, validate_class_sizes
from lector_widgets.students import index_by_student, select_graded_students, validate_features
from lector_widgets.students.matching import add_inactive_rows, check_row_order, map_student_ids

_MIN_STUDENTS, _MIN_PER_CLASS = 10, 2


class RiskModel(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """A scikit-learn classifier of at-risk students, with exact SHAP contributions.

    Rows of pandas input are matched by student, and columns by name. Where scikit-learn pairs rows
    by position, labels in another order raise `InputError`. The model does not test itself against
    chance; `assess_risk` does.

    Args:
        method: `"ranks"` is ridge regression on piecewise linear functions of each feature's rank,
            with an automatic penalty and calibrated probabilities. `"paper"` is L2 logistic
            regression on standardised features.

    Attributes:
        classes_: The two class labels. The second means at risk.
        expected_value_: The baseline log-odds, to which `contributions` are added.

    Example:
        >>> model = lw.RiskModel().fit(last_year.activity(), grades["score"] < 60)
        >>> model.predict_proba(this_year.activity())[:, 1]
    """

    def __init__(self, method: MethodName = "ranks") -> None:
        self.method = method

    def fit(self, X: Any, y: Any) -> Self:
        """Fit the classifier.

        Args:
            X: Numeric features, as students × features. NaN is allowed.
            y: Binary labels, of which the greater (True) means at risk.

        Returns:
            This model.

        Raises:
            InputError: If `y` is not binary, or there are fewer than 10 students or 2 per class.
        """
        estimator_class = get_estimator_class(self.method)
        check_row_order(X, y)
        if isinstance(X, pd.DataFrame) and isinstance(y, pd.Series | pd.DataFrame):
            X, y = _align_by_student(X, y)
        features, labels = self._validate_input(X, y)
        if (target_type := type_of_target(labels, raise_unknown=True)) != "binary":
            raise InputError(
                f"Only binary classification is supported, and these labels are {target_type}. "
                "Give a boolean per student, as in `scores < 60`."
            )
        classes, class_indices = np.unique(labels, return_inverse=True)
        validate_class_sizes(class_indices == 1, _MIN_STUDENTS, _MIN_PER_CLASS)
        estimator = estimator_class(features)
        self.classes_, self._basis = classes, estimator.basis
        self._weights, self.expected_value_ = estimator.fit_log_odds(class_indices == 1)
        return self

    def decision_function(self, X: Any) -> FloatArray:
        """Predict the log-odds of being at risk.

        Args:
            X: Numeric features, as students × features. NaN is allowed.

        Returns:
            An array with one value per student.
        """
        return np.asarray(self._compute_weighted_terms(X).sum(axis=1) + self.expected_value_)

    def predict_proba(self, X: Any) -> FloatArray:
        """Predict the class probabilities.

        Args:
            X: Numeric features, as students × features. NaN is allowed.

        Returns:
            An array of students × 2. The second column is the probability of being at risk.
        """
        risk = expit(self.decision_function(X))
        return np.column_stack([1 - risk, risk])

    def predict(self, X: Any) -> NDArray[Any]:
        """Predict the more probable class. If few are at risk, rank by `predict_proba` instead.

        Args:
            X: Numeric features, as students × features. NaN is allowed.

        Returns:
            An array with one of `classes_` per student.
        """
        class_indices = (self.decision_function(X) > 0).astype(int)
        return np.asarray(self.classes_[class_indices])

    def contributions(self, X: Any) -> pd.DataFrame:
        """Compute exact SHAP values, with the training students as the background.

        Args:
            X: Numeric features, as students × features. NaN is allowed.

        Returns:
            A table of students × features in log-odds. A row's sum plus `expected_value_` equals
            `decision_function`.
        """
        terms = self._compute_weighted_terms(X)
        sums = terms @ (self._basis.feature_indices[:, None] == np.arange(self.n_features_in_))
        students = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(sums, students, getattr(self, "feature_names_in_", None))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Compute the accuracy of `predict`.

        Args:
            X: Numeric features, as students × features. NaN is allowed.
            y: The true labels.
            sample_weight: A weight per student. If given, rows are paired by position.

        Returns:
            The accuracy, from 0 to 1.
        """
        check_row_order(X, y)
        if sample_weight is None and isinstance(X, pd.DataFrame) and isinstance(y, pd.Series):
            X, y = _align_by_student(X, y)
        return float(super().score(X, y, sample_weight))

    def _compute_weighted_terms(self, X: Any) -> FloatArray:
        check_is_fitted(self, "classes_")
        if isinstance(X, pd.DataFrame) and hasattr(self, "feature_names_in_"):
            if missing := [name for name in self.feature_names_in_ if name not in X.columns]:
                raise InputError(
                    f"The features lack {missing[:5]}, which the model was fitted on. Add those "
                    "columns (0 for an operation that nobody used), or fit without them."
                )
            X = X[self.feature_names_in_]
        return self._basis.transform(self._validate_input(X, reset=False)) * self._weights

    def _validate_input(self, *data: Any, reset: bool = True) -> Any:
        try:
            return validate_data(
                self, *data, reset=reset, dtype=np.float64, ensure_all_finite="allow-nan"
            )
        except ValueError as error:
            raise InputError(f"RiskModel expects one row of numbers per student. {error}") from None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.classifier_tags.multi_class = False
        return tags


def _align_by_student(features: pd.DataFrame, labels: Any) -> tuple[pd.DataFrame, Any]:
    # Equal indexes may repeat a student, as a bootstrap sample does.
    if features.index.equals(labels.index) and labels.notna().all(axis=None):
        return features, labels
    features, labels = validate_features(features), index_by_student(labels.dropna(), "labels")
    labels = labels.rename(index=map_student_ids(labels.index, features.index))
    features, inactive_notes = add_inactive_rows(features, labels.index)
    students, notes = select_graded_students(features.index, labels.index)
    if notes := inactive_notes + notes:
        warnings.warn(" ".join(notes), InputWarning, stacklevel=3)
    return features.loc[students], labels.loc[students].infer_objects()
