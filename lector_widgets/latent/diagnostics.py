"""Diagnostics of a fitted β-VAE: active dimensions, axis correlations and residuals."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy import stats

from lector_widgets.array_types import FloatArray
from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count
from lector_widgets.latent.axes import compute_correlations, create_axis_labels, create_axis_names
from lector_widgets.latent.network import run_inference
from lector_widgets.latent.training import (
    MIN_ACTIVE_VARIANCE,
    FittedModel,
    compute_kl_divergence,
    hash_rows,
    validate_student_count,
)
from lector_widgets.result_html import render_result_html
from lector_widgets.stats import (
    SIGNIFICANCE_LEVEL,
    adjust_holm,
    append_permutations,
    compute_clustered_mean,
    compute_max_t_critical_value,
    compute_max_t_p_values,
)

# In standard deviations. Every model has a small bias, which is significant in a large cohort.
MIN_EFFECT_SIZE = 0.2
_PERMUTATION_COUNT = 199
_TRAVERSAL_PERCENTILES = [5, 15, 30, 50, 70, 85, 95]


@dataclass(frozen=True, eq=False, repr=False)
class Study:
    """The result of a diagnostic: a `verdict`, its `table` and `notes`. `lw.chart` draws it."""

    verdict: str
    table: pd.DataFrame
    notes: list[str]

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {self.verdict}>"

    def _repr_html_(self) -> str:
        return render_result_html(self.verdict, self.notes, self.table)


def _describe_training_overlap(model: FittedModel, table: pd.DataFrame) -> list[str]:
    """Return a note if some rows of `table` were in the training data of `model`."""
    if not (overlap_count := len(model.training_hashes & hash_rows(table))):
        return []
    return [
        f"The model was fitted on {format_count(overlap_count, 'student')} of these "
        f"{len(table):,}, which flatters it. For a fair view, give students that it has not seen."
    ]


class DimensionStudy(Study):
    """The information in each latent dimension, from `BetaVAE.study_dimensions`.

    Attributes:
        verdict: The finding, as text.
        table: A row per axis, with `kl` in nats, its 95% interval `low` to `high`, `spread` (the
            standard deviation of the posterior means), `deviation` (the mean posterior standard
            deviation), `active` and `name`.
        notes: Messages about the data, and caveats.
    """


def study_dimensions(model: FittedModel, table: pd.DataFrame) -> DimensionStudy:
    """Return each dimension's KL divergence from the prior, which is 0 if it has collapsed."""
    validate_student_count(table)
    inputs = model.scaler.transform(table.to_numpy())
    means = run_inference(model.network.encode_means, inputs)
    deviations = run_inference(model.network.encode_deviations, inputs)
    log_variances = torch.tensor(2 * np.log(deviations))
    divergences = compute_kl_divergence(torch.tensor(means), log_variances).numpy()
    summary = pd.DataFrame(
        [compute_clustered_mean(column, np.arange(len(table))) for column in divergences.T],
        pd.Index(create_axis_labels(means.shape[1]), name="axis"),
    ).rename(columns={"mean": "kl"})
    summary = summary.assign(
        low=summary["low"].clip(lower=0),
        spread=means.std(axis=0),
        deviation=deviations.mean(axis=0),
        active=means.var(axis=0) >= MIN_ACTIVE_VARIANCE,
        name=model.axis_names,
    )
    active_count = summary["active"].sum()
    verdict = f"The map uses {active_count} of its {format_count(len(summary), 'dimension')}"
    caption = "A dimension that ignores the student has a KL of 0, and means with no spread."
    return DimensionStudy(verdict, summary, [caption, *_describe_training_overlap(model, table)])


@dataclass(frozen=True, eq=False, repr=False)
class AxisStudy(Study):
    """The features most correlated with each latent axis, from `BetaVAE.study_axes`.

    Attributes:
        verdict: The finding, as text.
        table: A row per axis and feature, strongest first, with the correlation `r`, its 95%
            interval `low` to `high`, the critical value `chance` and `p_value`.
        notes: Messages about the data, and caveats.
        traversal: `axis`, `percentile`, `position`, `feature`, and the decoded feature as `value`
            in the original units and as `standard` in scaled units.
    """

    traversal: pd.DataFrame


def study_axes(model: FittedModel, table: pd.DataFrame, strongest: int) -> AxisStudy:
    """Return the `strongest` most correlated features of each axis, and a traversal of it."""
    validate_student_count(table)
    inputs = model.scaler.transform(table.to_numpy())
    means = run_inference(model.network.encode_means, inputs)
    labels = create_axis_labels(means.shape[1])
    tests = {
        label: _test_correlations(axis, inputs, model).head(strongest)
        for label, axis in zip(labels, means.T, strict=True)
    }
    names = create_axis_names(compute_correlations(means, inputs), model.features)
    verdict = "; ".join(f"{label}: {name}" for label, name in zip(labels, names, strict=True))
    caption = (
        "r is the correlation with the scaled feature. With students shuffled, an axis's strongest "
        f"feature exceeds the chance column {SIGNIFICANCE_LEVEL:.0%} of the time."
    )
    summary = pd.concat(tests, names=["axis", "feature"])
    notes = [caption, *_describe_training_overlap(model, table)]
    return AxisStudy(verdict, summary, notes, _traverse_axes(model, means))


def _test_correlations(
    coordinates: FloatArray, inputs: FloatArray, model: FittedModel
) -> pd.DataFrame:
    """Return each feature's correlation with `coordinates`, Fisher interval and max-T p-value."""
    permutations = append_permutations(coordinates, _PERMUTATION_COUNT, model.settings.random_state)
    correlations = compute_correlations(permutations, inputs).T
    observed = correlations[:, 0]
    fisher_z = np.arctanh(observed.clip(-1 + 1e-12, 1 - 1e-12))
    margin = stats.norm.ppf(1 - SIGNIFICANCE_LEVEL / 2) / np.sqrt(len(coordinates) - 3)
    columns = {
        "r": observed,
        "low": np.tanh(fisher_z - margin),
        "high": np.tanh(fisher_z + margin),
        "chance": compute_max_t_critical_value(abs(correlations)),
        "p_value": compute_max_t_p_values(abs(correlations)),
    }
    return pd.DataFrame(columns, model.features).sort_values("r", key=abs, ascending=False)


def _traverse_axes(model: FittedModel, means: FloatArray) -> pd.DataFrame:
    """Decode points along each axis through the median of `means`, within their range."""
    traversals = []
    for axis, label in enumerate(create_axis_labels(means.shape[1])):
        points = np.tile(np.median(means, axis=0), (len(_TRAVERSAL_PERCENTILES), 1))
        points[:, axis] = np.percentile(means[:, axis], _TRAVERSAL_PERCENTILES)
        values = model.scaler.inverse_transform(run_inference(model.network.decoder, points))
        columns = {
            "axis": label,
            "percentile": np.repeat(_TRAVERSAL_PERCENTILES, values.shape[1]),
            "position": points[:, axis].repeat(values.shape[1]),
            "feature": model.features * len(points),
            "value": values.ravel(),
            "standard": model.scaler.standardize(values).ravel(),
        }
        traversals.append(pd.DataFrame(columns))
    return pd.concat(traversals, ignore_index=True)


class ReconstructionStudy(Study):
    """Reconstruction residuals by cohort, from `BetaVAE.study_reconstruction`.

    Attributes:
        verdict: The finding, as text.
        table: A row per cohort and feature. `difference` (actual minus reconstructed), `low` and
            `high` are in training standard deviations, with `p_value` and `differs`. `actual` and
            `rebuilt` are means in the original units. `error` is the root mean squared difference,
            and `baseline` is that of predicting the training mean.
        notes: Messages about the data, and caveats.
    """


def study_reconstruction(
    model: FittedModel, cohorts: Mapping[str, pd.DataFrame]
) -> ReconstructionStudy:
    """Return each feature's mean reconstruction residual in each cohort (the paper's Figure 8)."""
    if not cohorts:
        raise InputError("There are no cohorts. Give a table of features, or {name: table}.")
    by_cohort = {name: _summarize_residuals(model, name, table) for name, table in cohorts.items()}
    summary = pd.concat(by_cohort, names=["cohort", "feature"])
    summary["p_value"] = adjust_holm(summary["p_value"])
    is_large = summary["difference"].abs() >= MIN_EFFECT_SIZE
    summary["differs"] = (summary["p_value"] <= SIGNIFICANCE_LEVEL) & is_large
    notes = [
        "A positive difference means more of a feature than the rest of the students' behaviour "
        f"suggests. One that differs is at least {MIN_EFFECT_SIZE} standard deviations, and beyond "
        "chance."
    ]
    for name, table in cohorts.items():
        notes += [f"{name}: {note}" for note in _describe_training_overlap(model, table)]
    return ReconstructionStudy(_format_reconstruction_verdict(summary), summary, notes)


def _summarize_residuals(model: FittedModel, name: str, table: pd.DataFrame) -> pd.DataFrame:
    values, scaler, network = table.to_numpy(), model.scaler, model.network
    means = run_inference(network.encode_means, scaler.transform(values))
    decoded = run_inference(network.decoder, means)
    z_scores, reconstructed = scaler.standardize(values), scaler.inverse_transform(decoded)
    all_residuals = z_scores - decoded * scaler.is_varying
    rows = {}
    for index, feature in enumerate(model.features):
        if (is_observed := ~np.isnan(values[:, index])).sum() < 2:
            continue
        residuals = all_residuals[is_observed, index]
        mean, low, high = compute_clustered_mean(residuals, np.arange(len(residuals)))
        is_varying = np.ptp(residuals) > 1e-9
        rows[feature] = {
            "difference": mean,
            "low": low,
            "high": high,
            "p_value": stats.ttest_1samp(residuals, 0).pvalue if is_varying else float(not mean),
            "actual": values[is_observed, index].mean(),
            "rebuilt": reconstructed[is_observed, index].mean(),
            "error": np.sqrt(np.mean(residuals**2)),
            "baseline": np.sqrt(np.mean(z_scores[is_observed, index] ** 2)),
        }
    if not rows:
        raise InputError(f"{name!r} has no feature with two observed values. Give a whole cohort.")
    return pd.DataFrame.from_dict(rows, orient="index")


def _format_reconstruction_verdict(summary: pd.DataFrame) -> str:
    differing = summary[summary["differs"]].reset_index().sort_values("difference", key=abs)
    if differing.empty:
        return "No feature clearly differs from what the model expects"
    largest = differing.iloc[-1]
    direction = "more" if largest["difference"] > 0 else "less"
    suffix = f", the largest of {len(differing)} differences" if len(differing) > 1 else ""
    return f"{largest['cohort']}: {direction} {largest['feature']} than the model expects{suffix}"
