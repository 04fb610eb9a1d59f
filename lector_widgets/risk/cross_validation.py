"""Cross-validation of the risk model: scores, permutation tests and out-of-fold predictions."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from lector_widgets.array_types import BoolArray, FloatArray
from lector_widgets.progress import create_progress_bar
from lector_widgets.risk.estimators import MethodName, get_estimator_class, validate_class_sizes
from lector_widgets.risk.model import RiskModel
from lector_widgets.stats import (
    SIGNIFICANCE_LEVEL,
    Estimate,
    Fold,
    append_permutations,
    compute_auc,
    compute_corrected_mean,
    compute_f1,
    compute_max_t_p_values,
    create_repeated_folds,
)
from lector_widgets.validation import validate_integer

FOLD_COUNT, REPEAT_COUNT = 3, 20  # as in the paper's section 7.3
MIN_STUDENTS = 15  # leaves the 10 that `RiskModel` needs in each training set
_PERMUTATION_COUNT = 999
_PERMUTATION_REPEAT_COUNT = 3


class Scores(NamedTuple):
    """AUC and F-score, each with a value per fold or per permutation."""

    auc: FloatArray
    f_score: FloatArray


class CrossValidation:
    """The labels of one class, with the folds and permutations that all feature sets share."""

    def __init__(
        self,
        at_risk: BoolArray,
        method: str,
        repeats: int,
        permutation_count: int,
        random_state: int,
    ) -> None:
        validate_class_sizes(at_risk, MIN_STUDENTS, FOLD_COUNT)
        validate_integer("repeats", repeats)
        validate_integer("random_state", random_state, minimum=0)
        self._estimator_class = get_estimator_class(method)
        self._labels = append_permutations(at_risk, permutation_count, random_state)
        self.folds = create_repeated_folds(at_risk, FOLD_COUNT, repeats, random_state)
        # Folds stratified by the true labels would bias the test against the permuted labels.
        self._unstratified_folds = create_repeated_folds(
            np.zeros(len(at_risk)), FOLD_COUNT, _PERMUTATION_REPEAT_COUNT, random_state + 1
        )

    def score_folds(self, features: FloatArray) -> Scores:
        """Return the scores of the true labels in each fold."""
        fold_scores = [self._score_fold(features, self._labels[:, :1], fold) for fold in self.folds]
        return Scores(*np.hstack(fold_scores))

    def score_permutations(self, features: FloatArray) -> Scores:
        """Return the mean scores of the true labels, followed by those of each permutation."""
        folds = self._unstratified_folds
        fold_scores = [self._score_fold(features, self._labels, fold) for fold in folds]
        return Scores(*np.mean(fold_scores, axis=0))

    def _score_fold(self, features: FloatArray, labels: BoolArray, fold: Fold) -> FloatArray:
        estimator = self._estimator_class(features[fold.train])
        terms = estimator.basis.transform(features[fold.test])
        # Rounding makes students with equal features tie.
        y_score = (terms @ estimator.fit_weights(labels[fold.train])).round(10)
        y_true = labels[fold.test]
        return np.array([compute_auc(y_true, y_score), compute_f1(y_true, y_score > 0)])


def estimate_mean_score(scores: FloatArray) -> Estimate:
    """Return the mean of the per-fold `scores`, with its interval clipped to [0, 1]."""
    return Estimate(*np.clip(compute_corrected_mean(scores, FOLD_COUNT), 0, 1).tolist())


@dataclass(frozen=True)
class Evidence:
    """A cross-validated `auc`, its mean `chance` under permuted labels, and the `p_value`."""

    auc: Estimate
    chance: float
    p_value: float

    @property
    def beats_chance(self) -> bool:
        """Whether `p_value` is at most 0.05 and the mean `auc` exceeds `chance`."""
        return self.p_value <= SIGNIFICANCE_LEVEL and self.auc.mean > self.chance

    def __str__(self) -> str:
        mean, low, high = self.auc
        return (
            f"AUC {mean:.2f} on unseen students (95% interval {low:.2f} to {high:.2f}), against "
            f"{self.chance:.2f} with shuffled grades (p = {self.p_value:.3f})"
        )


def run_permutation_test(validation: CrossValidation, features: FloatArray) -> Evidence:
    """Cross-validate on `features`, and test the AUC against permuted labels."""
    permutation_aucs = validation.score_permutations(features).auc
    p_value = compute_max_t_p_values(permutation_aucs).item()
    auc = estimate_mean_score(validation.score_folds(features).auc)
    return Evidence(auc, float(np.mean(permutation_aucs[1:])), p_value)


class Explanation(NamedTuple):
    """Each student's log-odds of risk, as a base value plus a SHAP value per feature."""

    base_values: "pd.Series[float]"
    contributions: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Trainer:
    """The graded students' labels, and the settings with which models are fitted to them."""

    at_risk: "pd.Series[bool]"
    method: MethodName
    repeats: int
    random_state: int

    def evaluate_features(self, features: pd.DataFrame) -> Evidence:
        """Return the cross-validated AUC of `features`, with its permutation test."""
        validation = self._create_validation(_PERMUTATION_COUNT)
        return run_permutation_test(validation, self._select_graded(features))

    def explain_out_of_fold(self, features: pd.DataFrame) -> Explanation:
        """Explain each graded student by the mean of the models that were fitted without them."""
        values, labels = self._select_graded(features), self.at_risk.to_numpy(bool)
        base_values, contributions = np.zeros(len(values)), np.zeros(values.shape)
        folds = self._create_validation(0).folds
        with create_progress_bar(len(folds), "Estimating risks", "fold") as progress_bar:
            for train, test in folds:
                model = RiskModel(self.method).fit(values[train], labels[train])
                base_values[test] += model.expected_value_ / self.repeats
                contributions[test] += model.contributions(values[test]).to_numpy() / self.repeats
                progress_bar.update()
        students = self.at_risk.index
        table = pd.DataFrame(contributions, students, features.columns)
        return Explanation(pd.Series(base_values, students), table)

    def explain_ungraded(self, features: pd.DataFrame, ungraded: pd.DataFrame) -> Explanation:
        """Explain the rows of `ungraded` by one model, fitted on all graded rows of `features`."""
        labels = self.at_risk.to_numpy(bool)
        model = RiskModel(self.method).fit(self._select_graded(features), labels)
        contributions = model.contributions(ungraded.to_numpy()).to_numpy()
        table = pd.DataFrame(contributions, ungraded.index, ungraded.columns)
        return Explanation(pd.Series(model.expected_value_, ungraded.index), table)

    def _select_graded(self, features: pd.DataFrame) -> FloatArray:
        return features.loc[self.at_risk.index].to_numpy(float)

    def _create_validation(self, permutation_count: int) -> CrossValidation:
        labels = self.at_risk.to_numpy(bool)
        return CrossValidation(
            labels, self.method, self.repeats, permutation_count, self.random_state
        )
