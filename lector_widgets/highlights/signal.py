"""Prediction of quiz scores from highlights, and the comparison of representations.

Both use permutation tests. The comparison reproduces the paper's Figure 4.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lector_widgets.array_types import FloatArray
from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count, format_names, format_p_value
from lector_widgets.highlights.highlights import Highlights
from lector_widgets.highlights.representations import Representation
from lector_widgets.highlights.score_model.cross_validation import CrossValidator, summarize_tests
from lector_widgets.highlights.score_model.dataset import (
    MEASURES,
    MIN_STUDENTS,
    Measure,
    Settings,
    build_dataset,
)
from lector_widgets.progress import create_progress_bar
from lector_widgets.result_html import render_result_html
from lector_widgets.stats import SIGNIFICANCE_LEVEL, compute_clustered_mean, compute_max_t_p_values
from lector_widgets.tables import Source
from lector_widgets.topics import Topics

_DISPLAY_COLUMNS = ["students", "r2", "low", "high", "r", "squared_r", "chance", "p_value"]


@dataclass(frozen=True, eq=False, repr=False)
class Signal:
    """The out-of-fold accuracy of scores predicted from highlights, from `highlight_signal`.

    `r2`, `r` and `squared_r` are means over sections, weighted by students.

    Attributes:
        r2: The R² of the predictions.
        r: The correlation of the predictions with the scores.
        squared_r: The squared correlation.
        p_value: The permutation p-value of all sections together.
        table: A row per section, with `students`, `r2`, its 95% interval `low` to `high`, `r`,
            `squared_r`, the null distribution's `chance`, `chance_low` and `chance_high`, `p_value`
            (corrected for all sections) and `p_alone` (uncorrected).
        predictions: `student`, `section`, `score` and the out-of-fold `predicted` score.
        representation: The name of the representation.
        measure: `"r2"` or `"squared_r"`.
        notes: Messages about excluded data.
    """

    r2: float
    r: float
    squared_r: float
    p_value: float
    table: pd.DataFrame
    predictions: pd.DataFrame
    representation: str
    measure: Measure
    notes: list[str]
    _weights: dict[str, FloatArray]

    def weights(self, section: str | None = None) -> "pd.Series[float]":
        """Get what highlighting each word adds to the predicted score, fitted on all students.

        Args:
            section: The name of a modelled section, optional if there is only one.

        Returns:
            A Series indexed by word index.
        """
        weights = pd.Series(self._weights[self._validate_section(section)], name="weight")
        return weights.rename_axis("word")

    def beats_chance(self, section: str | None = None) -> bool:
        """Check whether the permutation test is significant.

        Args:
            section: The name of a modelled section, or None for all sections together.

        Returns:
            True if the p-value is at most 0.05.
        """
        if section is None:
            return bool(self.p_value <= SIGNIFICANCE_LEVEL)
        return bool(self.table["p_value"][self._validate_section(section)] <= SIGNIFICANCE_LEVEL)

    @property
    def verdict(self) -> str:
        """The overall accuracy and the result of the permutation test, as text."""
        statistics = f"out-of-fold R² {self.r2:.2f}, r {self.r:.2f}, p = {self.p_value:.3g}"
        if self.measure == "squared_r":
            statistics = f"squared correlation {self.squared_r:.2f}, {statistics}"
        if not self.beats_chance():
            return f"Highlights do not predict scores better than chance ({statistics})."
        if self.r2 < 0.005:
            return f"Highlights go with scores, but predict no better than the mean ({statistics})."
        return f"Highlights predict scores better than chance ({statistics})."

    def _validate_section(self, section: str | None) -> str:
        if section is None and len(self._weights) == 1:
            [section] = self._weights
        if section not in self._weights:
            cause = "Name a section" if section is None else f"{section!r} was not modelled"
            raise InputError(f"{cause}. The modelled sections are {format_names(self._weights)}.")
        return section

    def __repr__(self) -> str:
        return f"<Signal in {format_count(len(self.table), 'section')}: {self.verdict}>"

    def _repr_html_(self) -> str:
        p_values = self.table["p_value"].map(format_p_value)
        table = self.table[_DISPLAY_COLUMNS].assign(p_value=p_values)
        if self.measure == "r2":
            table = table.drop(columns="squared_r")
        return render_result_html(self.verdict, self.notes, table)


def highlight_signal(
    highlights: Highlights,
    scores: Source,
    representation: str | None = None,
    *,
    paper: bool = False,
    penalty: float | None = None,
    measure: Measure | None = None,
    folds: int = 10,
    shuffles: int = 999,
    highlighters_only: bool = True,
    min_students: int = MIN_STUDENTS,
    topics: Topics | None = None,
    random_state: int = 0,
) -> Signal:
    """Predict each section's scores from its highlights, and run a permutation test.

    The model is validated on simulated data only.

    Args:
        highlights: The result of `read_highlights`.
        scores: A file or DataFrame with `student`, `section`, and either `score` or `question` and
            `correct`. Rows of one student and section are averaged.
        representation: A name from `represent_highlights`, or `"auto"`, which averages several
            models in each fold. The default is `"pca(10%)"` with `paper`, else `"sentence"` with
            `penalty`, else `"auto"`.
        paper: Whether to default to the paper's `penalty=0.01` and `measure="squared_r"`.
        penalty: A fixed ridge penalty. By default it is estimated in each fold.
        measure: `"r2"` (default) or `"squared_r"`, the squared correlation.
        folds: The number of cross-validation folds.
        shuffles: The number of permutations of the scores.
        highlighters_only: Whether to exclude scored students with no highlights in the section.
        min_students: The minimum number of students for a section to be modelled.
        topics: The result of `extract_topics`, for `"topics"`. By default they are extracted from
            the text.
        random_state: The seed of the folds and permutations.

    Returns:
        A `Signal`.

    Raises:
        InputError: If no ids match, or no section can be modelled.

    Example:
        >>> signal = lw.highlight_signal(highlights, "quizzes.csv")
        >>> signal.r2, signal.p_value
    """
    settings = Settings.from_arguments(paper, penalty, measure, folds, shuffles, random_state)
    if representation is None:
        representation = "pca(10%)" if paper else "auto" if penalty is None else "sentence"
    parsed = Representation.parse(representation)
    dataset = build_dataset(highlights, scores, min_students, highlighters_only)
    return _fit_signal(CrossValidator(dataset, settings, topics), parsed)


def _fit_signal(validator: CrossValidator, representation: Representation) -> Signal:
    """Cross-validate `representation`, and combine the sections' results and tests."""
    measure, names = validator.settings.measure, list(validator.dataset.masks)
    test_evidence = validator.settings.penalty is None and measure == "r2"
    with create_progress_bar(validator.step_count, "Fitting and shuffling", "fold") as bar:
        results = list(validator.evaluate(representation, test_evidence, bar.update))

    def stack_field(name: str) -> FloatArray:
        return np.array([getattr(result, name) for result in results])

    observed = pd.DataFrame({name: stack_field(name)[:, 0] for name in ("r2", "r", "squared_r")})
    r2, r, squared_r = (validator.section_weights @ observed.to_numpy()).tolist()
    statistics, overall = stack_field(measure), validator.section_weights @ stack_field(measure)
    if test_evidence and representation.kind == "topics":
        overall = results[0].evidence
    elif test_evidence:
        # Each section may or may not have a signal, so one strong or many weak effects both count.
        statistics = stack_field("evidence")
        overall = np.logaddexp(0, statistics).sum(axis=0)
    is_reversed = measure == "squared_r" and r <= 0
    p_value = 1.0 if is_reversed else float(compute_max_t_p_values(overall)[0])
    tests = summarize_tests(stack_field(measure), statistics, observed["r"], measure)

    predicted = np.concatenate([result.predictions for result in results])
    rows = validator.dataset.rows.assign(predicted=predicted)
    bounds = [_compute_r2_interval(rows.iloc[indices]) for indices in validator.section_rows]
    intervals = pd.DataFrame(bounds, columns=["low", "high"])
    table = pd.concat([observed[["r2"]], intervals, observed[["r", "squared_r"]], tests], axis=1)
    table.insert(0, "students", [len(indices) for indices in validator.section_rows])
    table.index = pd.Index(names, name="section")
    weights = {name: result.weights for name, result in zip(names, results, strict=True)}
    notes, name = validator.dataset.notes, representation.name
    if len(names) > 1:
        notes = [f"Each p-value allows for the {len(names):,} sections tested.", *notes]
    return Signal(r2, r, squared_r, p_value, table, rows, name, measure, notes, weights)


def _compute_r2_interval(rows: pd.DataFrame) -> tuple[float, float]:
    """Return a 95% interval for R², by the delta method on log(1 − R²)."""
    observed, predicted = rows["score"].to_numpy(), rows["predicted"].to_numpy()
    errors = (observed - predicted) ** 2 + np.finfo(float).tiny
    deviations = (observed - observed.mean()) ** 2
    influence = errors / errors.mean() - deviations / deviations.mean()
    _, low, high = compute_clustered_mean(influence, np.arange(len(rows)))
    unexplained = errors.mean() / deviations.mean()
    return 1 - unexplained * np.exp(high), 1 - unexplained * np.exp(low)


_PARTITIONS = ("phrase", "sentence", "segments(20)")
_DEFAULT_REPRESENTATIONS = (
    "amount",
    "word",
    *(form + part for part in _PARTITIONS for form in ("", "binary ")),
    "pca(S/20)",
    "pca(10%)",
)


@dataclass(frozen=True, eq=False, repr=False)
class RepresentationComparison:
    """The accuracy of each representation, as returned by `compare_representations`.

    Attributes:
        table: A row per representation, with `r2`, `r` and `squared_r` as means over sections, the
            null distribution's `chance`, `chance_low` and `chance_high`, `p_value` (corrected for
            selecting the best) and `p_alone` (uncorrected).
        measure: `"r2"` or `"squared_r"`.
        notes: Messages about excluded data.
    """

    table: pd.DataFrame
    measure: Measure
    notes: list[str]

    @property
    def best(self) -> str:
        """The most accurate significant representation or, if none is, the most accurate."""
        significant = self.table[self.table["p_value"] <= SIGNIFICANCE_LEVEL]
        return str((self.table if significant.empty else significant)[self.measure].idxmax())

    @property
    def p_value(self) -> float:
        """The smallest p-value, corrected for selecting it."""
        return float(self.table["p_value"].min())

    @property
    def verdict(self) -> str:
        """The best representation and the result of its test, as text."""
        best = self.table.loc[self.best]
        statistics = f"{MEASURES[self.measure]} {best[self.measure]:.2f}, p = {best['p_value']:.3g}"
        if self.p_value > SIGNIFICANCE_LEVEL:
            return f"No representation beats chance (the best is {self.best}: {statistics})."
        if self.table["r2"][self.best] <= 0:
            return f"{self.best} beats chance, but predicts no better than the mean ({statistics})."
        return f"The best representation is {self.best}, and it beats chance ({statistics})."

    def __repr__(self) -> str:
        return f"<RepresentationComparison of {len(self.table)}: {self.verdict}>"

    def _repr_html_(self) -> str:
        table = self.table[[*dict.fromkeys([self.measure, "r2"]), "r", "chance", "chance_high"]]
        p_values = self.table["p_value"].map(format_p_value)
        return render_result_html(self.verdict, self.notes, table.assign(p_value=p_values))


def compare_representations(
    highlights: Highlights,
    scores: Source,
    representations: str | Sequence[str] = _DEFAULT_REPRESENTATIONS,
    *,
    paper: bool = False,
    penalty: float | None = None,
    measure: Measure | None = None,
    folds: int = 10,
    shuffles: int = 499,
    highlighters_only: bool = True,
    min_students: int = MIN_STUDENTS,
    topics: Topics | None = None,
    random_state: int = 0,
) -> RepresentationComparison:
    """Cross-validate several representations on the same students, folds and permutations.

    Args:
        highlights: The result of `read_highlights`.
        scores: A file or DataFrame with `student`, `section`, and either `score` or `question` and
            `correct`. Rows of one student and section are averaged.
        representations: One name or several, as in `highlight_signal`. The default list gains
            `"topics"` if `topics` is given.
        paper: Whether to default to the paper's `penalty=0.01` and `measure="squared_r"`.
        penalty: A fixed ridge penalty. By default it is estimated in each fold.
        measure: `"r2"` (default) or `"squared_r"`, the squared correlation.
        folds: The number of cross-validation folds.
        shuffles: The number of permutations of the scores.
        highlighters_only: Whether to exclude scored students with no highlights in the section.
        min_students: The minimum number of students for a section to be modelled.
        topics: The result of `extract_topics`, for `"topics"`. By default they are extracted from
            the text.
        random_state: The seed of the folds and permutations.

    Returns:
        A `RepresentationComparison`.

    Raises:
        InputError: If no ids match, or no section can be modelled.

    Example:
        >>> lw.chart(lw.compare_representations(highlights, scores, paper=True))
    """
    settings = Settings.from_arguments(paper, penalty, measure, folds, shuffles, random_state)
    names = [representations] if isinstance(representations, str) else list(representations)
    if topics is not None and representations is _DEFAULT_REPRESENTATIONS:
        names.append("topics")
    if not (parsed := {name: Representation.parse(name) for name in names}):
        raise InputError("Name at least one representation, such as ['amount', 'sentence'].")
    dataset = build_dataset(highlights, scores, min_students, highlighters_only)
    validator = CrossValidator(dataset, settings, topics)
    means = []
    with create_progress_bar(len(parsed) * validator.step_count, "Comparing", "fold") as bar:
        for representation in parsed.values():
            results = validator.evaluate(representation, False, bar.update)
            sections = [(result.r2, result.r, result.squared_r) for result in results]
            means.append(np.tensordot(validator.section_weights, sections, 1))
    columns = dict(zip(("r2", "r", "squared_r"), np.swapaxes(means, 0, 1), strict=True))
    observed = pd.DataFrame({name: values[:, 0] for name, values in columns.items()})
    measures = columns[settings.measure]
    tests = summarize_tests(measures, measures, observed["r"], settings.measure)
    table = observed.join(tests).set_axis(pd.Index(parsed, name="representation"))
    scope = f"Means over {format_count(len(dataset.masks), 'section')}, weighted by students."
    notes = [f"{scope} Each p-value allows for picking the best.", *dataset.notes]
    return RepresentationComparison(table, settings.measure, notes)
