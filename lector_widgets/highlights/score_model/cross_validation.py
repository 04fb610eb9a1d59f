"""Cross-validation of a representation on the observed scores and on their permutations."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from lector_widgets.array_types import FloatArray, IndexArray
from lector_widgets.errors import InputError
from lector_widgets.highlights.representations import (
    Features,
    Representation,
    compute_topic_shares,
    find_topic_mentions,
)
from lector_widgets.highlights.score_model.dataset import Dataset, Measure, Settings
from lector_widgets.highlights.score_model.regression import (
    CandidateModel,
    ModelFactory,
    compute_sum_of_squares,
    create_model_factory,
    fit_ensemble,
)
from lector_widgets.stats import (
    SIGNIFICANCE_LEVEL,
    append_permutations,
    compute_max_t_p_values,
    create_repeated_folds,
)
from lector_widgets.topics import Topics

_QUANTILE_PERMUTATIONS = 199  # enough for the null quantiles, if the p-value uses the evidence
_MAX_TOPICS = 500
_ProgressCallback = Callable[[int], object]


class ScorePermutations:
    """Columns of scores: the observed ones, permutations within each section, and sign flips.

    A student's scores are correlated across sections, and so are the sections' statistics.
    Independent permutations lose that correlation, and students are exchangeable only if all read
    the same sections. A sign flip preserves it: it reflects all of a student's scores about their
    section means, or none. So permutations give each section's exact null distribution, and the
    ranks of the flips couple the sections.
    """

    def __init__(self, rows: pd.DataFrame, count: int, random_state: int) -> None:
        self._count, self._seed = count, random_state
        self._students, student_ids = pd.factorize(rows["student"], sort=True)
        self._scores = rows["score"].to_numpy(float)
        self._means = rows.groupby("section")["score"].transform("mean").to_numpy(float)
        codes, names = pd.factorize(rows["section"])
        self.section_codes = codes
        self.section_rows = [np.flatnonzero(codes == code) for code in range(len(names))]
        self._has_repeated_students = len(student_ids) < len(rows)
        shape = (len(student_ids), count if self._has_repeated_students else 0)
        self._signs = np.random.default_rng(random_state).integers(2, size=shape, dtype=np.int8)

    def create_section_columns(self, rows: IndexArray) -> FloatArray:
        """Return one section's columns. Pass their statistics to `couple_statistics`."""
        return np.hstack([self._permute_scores(rows), self._flip_scores(rows)])

    def create_pooled_columns(self) -> FloatArray:
        """Return columns for one model of all sections, which keep a student's scores together."""
        if self._has_repeated_students:
            return np.column_stack([self._scores, self._flip_scores(np.arange(len(self._scores)))])
        return np.vstack([self._permute_scores(rows) for rows in self.section_rows])

    def couple_statistics(self, statistics: FloatArray) -> FloatArray:
        """Return the observed value, then the permutations' values in the flips' rank order."""
        observed, permuted, flipped = np.split(statistics, [1, self._count + 1])
        if not len(flipped):
            return statistics
        return np.concatenate([observed, np.sort(permuted)[flipped.argsort().argsort()]])

    def _permute_scores(self, rows: IndexArray) -> FloatArray:
        seed = self._seed + 1 + int(self.section_codes[rows[0]])
        return append_permutations(self._scores[rows], self._count, seed)

    def _flip_scores(self, rows: IndexArray) -> FloatArray:
        means, signs = self._means[rows, None], 2 * self._signs[self._students[rows]] - 1
        return np.asarray(means + signs * (self._scores[rows, None] - means))


class SectionResult(NamedTuple):
    """One section's results. The statistics hold the observed value, then the permutations'."""

    predictions: FloatArray
    weights: FloatArray
    r2: FloatArray
    r: FloatArray
    squared_r: FloatArray
    evidence: FloatArray


class CrossValidator:
    """A dataset with its folds and score permutations, which all representations share."""

    def __init__(self, dataset: Dataset, settings: Settings, topics: Topics | None) -> None:
        self.dataset, self.settings, self._topics = dataset, settings, topics
        self._permutations = ScorePermutations(
            dataset.rows, settings.shuffles, settings.random_state
        )
        self._section_codes = self._permutations.section_codes
        self.section_rows = self._permutations.section_rows
        self.step_count = len(self.section_rows) * settings.folds
        self.section_weights = np.bincount(self._section_codes) / len(self._section_codes)

    def evaluate(
        self, representation: Representation, test_evidence: bool, on_progress: _ProgressCallback
    ) -> Iterator[SectionResult]:
        """Yield each section's result. The arguments of `on_progress` sum to `step_count`.

        With `test_evidence`, only enough permutations for the null quantiles are cross-validated.
        """
        if representation.kind == "auto" and self.settings.penalty is not None:
            raise InputError("'auto' estimates its penalty. Omit penalty, or use, e.g., 'word'.")
        if representation.kind == "topics":
            yield from self._evaluate_pooled(representation, on_progress)
            return
        couple = self._permutations.couple_statistics
        for (name, mask), rows in zip(self.dataset.masks.items(), self.section_rows, strict=True):
            section = self.dataset.highlights.section(name)
            factory = create_model_factory(section, mask, representation)
            scores = self._permutations.create_section_columns(rows)
            column_count = min(_QUANTILE_PERMUTATIONS, self.settings.shuffles) + 1
            fold_scores = scores[:, :column_count] if test_evidence else scores
            predictions = self._predict_out_of_fold(factory, fold_scores, rows, on_progress)
            weights, evidence = self._fit_all_rows(factory, scores, rows)
            statistics = map(couple, (*_compute_measures(fold_scores, predictions), evidence))
            yield SectionResult(predictions[:, 0].copy(), weights, *statistics)

    def _evaluate_pooled(
        self, representation: Representation, on_progress: _ProgressCallback
    ) -> Iterator[SectionResult]:
        models = [CandidateModel(self._compute_topic_features(representation.binary))]
        rows = np.arange(len(self._section_codes))
        scores, section_count = self._permutations.create_pooled_columns(), len(self.section_rows)
        predictions = self._predict_out_of_fold(
            lambda _: models, scores, rows, lambda n: on_progress(n * section_count)
        )
        weights, evidence = self._fit_all_rows(lambda _: models, scores, rows)
        ends = np.cumsum([mask.shape[1] for mask in self.dataset.masks.values()])
        by_section = np.split(weights, ends[:-1])
        for indices, word_weights in zip(self.section_rows, by_section, strict=True):
            measures = _compute_measures(scores[indices], predictions[indices])
            yield SectionResult(predictions[indices, 0], word_weights, *measures, evidence)

    def _compute_topic_features(self, binary: bool) -> Features:
        from scipy.sparse import vstack

        mentions = find_topic_mentions(self.dataset.highlights, self._topics)
        mentions = mentions[mentions["section"].isin(self.dataset.masks)]
        if mentions.empty:
            raise InputError("The sections mention no topic. Choose another representation.")
        names = mentions["topic"].value_counts().index[:_MAX_TOPICS]
        mentions = mentions[mentions["topic"].isin(names)]
        features = [
            compute_topic_shares(mask, mentions[mentions["section"] == name], names, binary)
            for name, mask in self.dataset.masks.items()
        ]
        values, word_loadings = zip(*features, strict=True)
        return Features(np.vstack(values), vstack(word_loadings))

    def _predict_out_of_fold(
        self,
        factory: ModelFactory,
        scores: FloatArray,
        rows: IndexArray,
        on_progress: _ProgressCallback,
    ) -> FloatArray:
        students, student_ids = pd.factorize(self.dataset.rows["student"].iloc[rows], sort=True)
        fold_count, seed = min(self.settings.folds, len(student_ids)), self.settings.random_state
        sections, penalty = pd.factorize(self._section_codes[rows])[0], self.settings.penalty
        predictions = np.empty(scores.shape)
        for fold in create_repeated_folds(np.zeros(len(student_ids)), fold_count, 1, seed):
            is_test = np.isin(students, fold.test)
            train, test = np.flatnonzero(~is_test), np.flatnonzero(is_test)
            fit = fit_ensemble(factory(train), scores, sections, (train, test), penalty)
            predictions[test] = fit.predictions
            on_progress(1)
        return predictions

    def _fit_all_rows(
        self, factory: ModelFactory, scores: FloatArray, rows: IndexArray
    ) -> tuple[FloatArray, FloatArray]:
        train, sections = np.arange(len(rows)), pd.factorize(self._section_codes[rows])[0]
        split = (train, train[:0])
        fit = fit_ensemble(factory(train), scores, sections, split, self.settings.penalty)
        return fit.weights, fit.evidence


def _compute_measures(
    scores: FloatArray, predictions: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Return each column's R², correlation and squared correlation, over all folds together."""
    y, x = scores - scores.mean(axis=0), predictions - predictions.mean(axis=0)
    total_squares = compute_sum_of_squares(y)
    r2 = 1 - ((scores - predictions) ** 2).sum(axis=0) / total_squares
    r = (y * x).sum(axis=0) / np.sqrt(total_squares * compute_sum_of_squares(x))
    return r2, r, r**2


def summarize_tests(
    values: FloatArray, statistics: FloatArray, r: "pd.Series[float]", measure: Measure
) -> pd.DataFrame:
    """Return each row's null quantiles, and its p-value without and with the max-T correction.

    Args:
        values: The values of `measure`. A row holds the observed one, then the permutations'.
        statistics: The test statistics, with the observed one first in each row.
        r: Each row's observed correlation.
        measure: With `"squared_r"`, rows where `r` is not positive get p = 1, since that measure is
            also large for negatively correlated predictions.
    """
    levels = [SIGNIFICANCE_LEVEL, 0.5, 1 - SIGNIFICANCE_LEVEL]
    low, median, high = np.quantile(values[:, 1:], levels, axis=1)
    # Standardize, or the row with the largest variance would dominate the null maximum.
    deviations = statistics.std(axis=1, keepdims=True)
    scaled = (statistics - statistics.mean(axis=1, keepdims=True)) / np.maximum(deviations, 1e-6)
    uncorrected = np.concatenate([compute_max_t_p_values(row) for row in scaled])
    is_testable = (r.to_numpy() > 0) | (measure == "r2")
    return pd.DataFrame({"chance": median, "chance_low": low, "chance_high": high}).assign(
        p_alone=np.where(is_testable, uncorrected, 1.0),
        p_value=np.where(is_testable, compute_max_t_p_values(scaled), 1.0),
    )
