"""Cross-validated prediction from the latent space (the paper's second and third studies)."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.metrics import precision_recall_fscore_support
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures, StandardScaler
from threadpoolctl import threadpool_limits

from lector_widgets.array_types import FloatArray
from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count
from lector_widgets.latent.diagnostics import Study
from lector_widgets.latent.network import Settings, run_inference
from lector_widgets.latent.preprocessing import TargetEncoder
from lector_widgets.latent.target_smoothing import fit_predict_linear
from lector_widgets.latent.training import FittedModel, fit_model
from lector_widgets.progress import create_progress_bar
from lector_widgets.stats import (
    SIGNIFICANCE_LEVEL,
    compute_auc,
    compute_corrected_mean,
    compute_corrected_p_value,
    create_repeated_folds,
)
from lector_widgets.students import index_by_student

_SUPERVISED_METHOD, CHANCE_METHOD = "Supervised map", "Chance"
_POSTERIOR_SAMPLE_COUNT = 25  # as in the paper's section 3.1.1
_MIN_STUDENTS_PER_TERM = 20
_MIN_LABELED_STUDENTS = 15
METRIC_LABELS = {"r2": "R²", "auc": "AUC"}


@dataclass(frozen=True, eq=False, repr=False)
class PredictionStudy(Study):
    """Cross-validated accuracy by method, from `BetaVAE.study_prediction`.

    Attributes:
        verdict: The finding, as text.
        table: A row per method, with `r2` or `auc`, its 95% interval `low` to `high`, `p_value` and
            `beats_chance`. Scores add `rmse`; grades add macro-averaged `precision`, `recall` and
            `f1`.
        notes: Messages about the data, and caveats.
        predictions: `student`, `fold`, `actual` and each method's out-of-fold prediction.
    """

    predictions: pd.DataFrame


def study_prediction(
    table: pd.DataFrame, outcomes: "pd.Series[Any]", settings: Settings, folds: int, repeats: int
) -> PredictionStudy:
    """Cross-validate by student, refitting the scaler and the β-VAEs in each fold."""
    index_by_student(table, "features")  # a duplicated student would leak into the test set
    graded = np.flatnonzero(outcomes.notna())
    if len(graded) < (min_count := max(_MIN_LABELED_STUDENTS, 2 * folds)):
        raise InputError(
            f"Too few students have an outcome: {len(graded)}, and this needs {min_count}. Add "
            "another class."
        )
    encoder, outcome_counts = TargetEncoder.fit(outcomes), outcomes.value_counts()
    if len(outcome_counts) == 2 and outcome_counts.iloc[1] == 1:
        raise InputError(
            f"All but one student have {outcome_counts.index[0]!r}, so that student cannot be "
            "in both a training set and a test set. Give finer grades, or add another class."
        )
    targets = encoder.encode(outcomes)
    strata = targets[graded].argmax(axis=1)
    splits = create_repeated_folds(strata, folds, repeats, settings.random_state)
    scores, fold_tables = [], []
    with (
        create_progress_bar(len(splits), "Testing predictions", "fold") as progress_bar,
        threadpool_limits(1),
    ):
        for fold_index, split in enumerate(splits):
            test = graded[split.test]
            train = np.setdiff1d(np.arange(len(table)), test)
            estimates = _predict_fold(
                table.iloc[train], outcomes.iloc[train], targets[train], table.iloc[test], settings
            )
            scores.append(_score_fold(estimates, targets[test]))
            decoded = {name: encoder.decode(values) for name, values in estimates.items()}
            fold_tables.append(
                pd.DataFrame({"fold": fold_index, "actual": outcomes.iloc[test], **decoded})
            )
            progress_bar.update()
    predictions = pd.concat(fold_tables).reset_index().infer_objects()
    metric = "auc" if encoder.classes else "r2"
    summary = _summarize_scores(pd.DataFrame(scores), predictions, metric, folds)
    note = f"{format_count(len(graded), 'student')}, each predicted while unseen, in {folds} folds."
    return PredictionStudy(_format_verdict(summary, metric), summary, [note], predictions)


def _predict_fold(
    train: pd.DataFrame,
    outcomes: "pd.Series[Any]",
    all_targets: FloatArray,
    test: pd.DataFrame,
    settings: Settings,
) -> dict[str, FloatArray]:
    """Fit each method on `train` only, and return its encoded predictions for `test`.

    The β-VAEs and PCA are fitted on all rows of `train`, including those without an outcome.
    """
    supervised = fit_model(train, outcomes, settings)
    unsupervised = fit_model(train, None, settings)
    all_inputs = supervised.scaler.transform(train.to_numpy())
    test_inputs = supervised.scaler.transform(test.to_numpy())
    is_labeled = outcomes.notna().to_numpy()
    inputs, targets = all_inputs[is_labeled], all_targets[is_labeled]
    pca = PCA(min(settings.n_components, *all_inputs.shape), random_state=settings.random_state)
    components = pca.fit_transform(all_inputs)[is_labeled]
    return {
        _SUPERVISED_METHOD: _predict_from_posterior(supervised, inputs, targets, test_inputs),
        "Unsupervised map": _predict_from_posterior(unsupervised, inputs, targets, test_inputs),
        "PCA": _predict_from_samples(components[None], targets, pca.transform(test_inputs)),
        "All features": fit_predict_linear(inputs[None], targets, test_inputs),
        "Gradient boosting": _predict_by_boosting(
            inputs, targets, test_inputs, settings.random_state
        ),
        CHANCE_METHOD: np.tile(targets.mean(axis=0), (len(test), 1)),
    }


def _predict_from_posterior(
    model: FittedModel, inputs: FloatArray, targets: FloatArray, test_inputs: FloatArray
) -> FloatArray:
    means = run_inference(model.network.encode_means, inputs)
    deviations = run_inference(model.network.encode_deviations, inputs)
    generator = np.random.default_rng(model.settings.random_state)
    samples = generator.normal(means, deviations, (_POSTERIOR_SAMPLE_COUNT, *means.shape))
    test_means = run_inference(model.network.encode_means, test_inputs)
    return _predict_from_samples(samples, targets, test_means)


def _predict_from_samples(
    samples: FloatArray, targets: FloatArray, test_inputs: FloatArray
) -> FloatArray:
    """Fit a linear model to samples × students × dimensions, quadratic in a large class."""
    sample_count, student_count, dimensions = samples.shape
    is_quadratic = student_count >= _MIN_STUDENTS_PER_TERM * dimensions * (dimensions + 3) / 2
    expansion = make_pipeline(
        PolynomialFeatures(1 + is_quadratic, include_bias=False), StandardScaler()
    )
    terms = expansion.fit_transform(samples.reshape(-1, dimensions))
    return fit_predict_linear(
        terms.reshape(sample_count, student_count, -1), targets, expansion.transform(test_inputs)
    )


def _predict_by_boosting(
    inputs: FloatArray, targets: FloatArray, test_inputs: FloatArray, random_state: int
) -> FloatArray:
    # With the default min_samples_leaf of 20, a small class would allow no split.
    min_leaf_size = min(20, max(len(inputs) // 6, 2))
    model = HistGradientBoostingRegressor(
        learning_rate=0.05, min_samples_leaf=min_leaf_size, random_state=random_state
    )
    return np.column_stack([model.fit(inputs, column).predict(test_inputs) for column in targets.T])


def _score_fold(estimates: dict[str, FloatArray], targets: FloatArray) -> dict[str, float]:
    """Return each method's macro AUC over the classes present, or its MSE reduction from chance.

    The targets are standardized, so the reduction is an R². Dividing by each fold's own variance
    instead would be unstable in a small class.
    """
    if targets.shape[1] > 1:
        is_present = targets.any(axis=0)
        return {
            name: float(compute_auc(targets == 1, values.round(10))[is_present].mean())
            for name, values in estimates.items()
        }
    errors = {name: float(np.mean((values - targets) ** 2)) for name, values in estimates.items()}
    return {name: errors[CHANCE_METHOD] - error for name, error in errors.items()}


def _summarize_scores(
    scores: pd.DataFrame, predictions: pd.DataFrame, metric: str, folds: int
) -> pd.DataFrame:
    if metric == "r2":
        baseline_mse = np.mean((predictions[CHANCE_METHOD] - predictions["actual"]) ** 2)
        scores = scores * np.var(predictions["actual"]) / baseline_mse
    rows = {}
    for name, method_scores in scores.items():
        estimate = compute_corrected_mean(method_scores, folds)
        mean, low, high = np.clip(estimate, 0 if metric == "auc" else None, 1)
        p_value = compute_corrected_p_value(method_scores - scores[CHANCE_METHOD], folds)
        rows[name] = {
            metric: mean,
            "low": low,
            "high": high,
            "p_value": p_value,
            "beats_chance": p_value <= SIGNIFICANCE_LEVEL and mean > scores[CHANCE_METHOD].mean(),
            **_compute_pooled_metrics(predictions["actual"], predictions[name], metric),
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("method")


def _compute_pooled_metrics(
    actual: "pd.Series[Any]", predictions: "pd.Series[Any]", metric: str
) -> dict[str, float]:
    if metric == "r2":
        return {"rmse": float(np.sqrt(np.mean((predictions - actual) ** 2)))}
    values = precision_recall_fscore_support(actual, predictions, average="macro", zero_division=0)
    return dict(zip(["precision", "recall", "f1"], values[:3], strict=True))


def _format_verdict(summary: pd.DataFrame, metric: str) -> str:
    row = summary.loc[_SUPERVISED_METHOD]
    finding = "beats chance" if row.to_dict()["beats_chance"] else "could be chance"
    return (
        f"The supervised map {finding}: {METRIC_LABELS[metric]} {row[metric]:.2f} "
        f"({row['low']:.2f} to {row['high']:.2f}), where chance is "
        f"{summary[metric][CHANCE_METHOD]:.2f}"
    )
