"""Evaluation of learner models on held-out students."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import stats

from lector_widgets.array_types import FloatArray
from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count, format_names
from lector_widgets.learners import metrics
from lector_widgets.learners.baselines import TRIVIAL_BASELINES
from lector_widgets.learners.cross_validation import (
    DEFAULT_MODELS,
    TOPIC_MODELS,
    create_student_folds,
    cross_val_predict,
    get_threshold,
    predict_held_out,
    resolve_models,
)
from lector_widgets.learners.events import Events, compute_event_order, get_labels, has_topics
from lector_widgets.learners.read import as_events
from lector_widgets.progress import create_progress_bar
from lector_widgets.result_html import render_result_html
from lector_widgets.stats import SIGNIFICANCE_LEVEL, adjust_holm, compute_clustered_mean
from lector_widgets.validation import validate_choice, validate_integer

SUBSETS = {
    "later": "from each student's second event",
    "all": "all events",
    "first": "each student's first event",
    "visit": "the first event of each visit",
}
_TESTED_MEASURES = ["accuracy", "precision", "recall", "F1", "log loss"]


@dataclass(frozen=True, eq=False, repr=False)
class LearnerEvaluation:
    """Engagement predictions for held-out students, as returned by `evaluate_learners`.

    Attributes:
        events: The scored `Events.table`, with each student's `event` number from 1.
        predictions: A column of predictions per model, aligned with `events`.
        thresholds: Each model's decision threshold.
        notes: Messages about the design and the excluded models.
    """

    events: pd.DataFrame
    predictions: pd.DataFrame
    thresholds: dict[str, float]
    notes: list[str]

    @cached_property
    def table(self) -> pd.DataFrame:
        """The result of `summary` from each student's second event."""
        return self.summary()

    def summary(self, events: str = "later") -> pd.DataFrame:
        """Compute each model's measures on a subset of the events.

        Args:
            events: `"later"` (from each student's second event), `"all"`, `"first"` (each student's
                first) or `"visit"` (the first of each visit).

        Returns:
            A table indexed by model, with `accuracy`, `precision`, `recall`, `F1`, `AUC` and
            `log loss`.
        """
        return self._score_models(self._get_subset_mask(events))

    def curves(self, most: int = 30) -> pd.DataFrame:
        """Compute each model's measures at each event number, pooled over students.

        Args:
            most: The highest event number.

        Returns:
            A table with `model`, the columns of `summary`, `event` and the number of `students`.
        """
        event_numbers = self.events["event"].to_numpy()
        parts = []
        for event in range(1, min(validate_integer("most", most), event_numbers.max()) + 1):
            mask = event_numbers == event
            parts.append(self._score_models(mask).assign(event=event, students=mask.sum()))
        return pd.concat(parts).reset_index()

    def agreement(self) -> pd.DataFrame:
        """Compute the share of events on which each pair of models predicts the same label.

        Returns:
            A table of models × models, from 0 to 1.
        """
        votes = self.predictions.ge(pd.Series(self.thresholds)) * 2.0 - 1
        return (votes.T @ votes / len(votes) + 1) / 2

    def compare(self, model: str, against: str, events: str = "later") -> pd.DataFrame:
        """Compare two models by paired t-tests over students.

        Args:
            model: The name of an evaluated model.
            against: The name of the model whose measures are subtracted.
            events: `"later"` (from each student's second event), `"all"`, `"first"` (each student's
                first) or `"visit"` (the first of each visit).

        Returns:
            A table indexed by measure, with `difference`, its 95% interval `low` to `high`, and
            `p_value`.
        """
        for name in (model, against):
            validate_choice("A model", name, self.thresholds)
        mask = self._get_subset_mask(events)
        measures, reference = (self._score_students(name, mask) for name in (model, against))
        return _run_paired_tests(measures, reference, self._get_student_indices(mask))

    @cached_property
    def tests(self) -> pd.DataFrame:
        """`compare` for each model and trivial baseline, Holm-corrected over the models."""
        mask = self._get_subset_mask("later")
        measures = {name: self._score_students(name, mask) for name in self.thresholds}
        student = self._get_student_indices(mask)
        models = [name for name in measures if name not in TRIVIAL_BASELINES]
        pairs = {
            (model, baseline): _run_paired_tests(measures[model], measures[baseline], student)
            for model in models or TRIVIAL_BASELINES
            for baseline in TRIVIAL_BASELINES
        }
        table = pd.concat(pairs, names=["model", "against"])
        corrected = table.groupby(["against", "measure"])["p_value"].transform(adjust_holm)
        return table.assign(p_value=corrected)

    @property
    def verdict(self) -> str:
        """The first model's comparison with the best trivial baseline per measure, as text."""
        name = str(self.table.index[0])
        scores, claims = self.table.loc[name], []
        if name in TRIVIAL_BASELINES:
            return f"Only baselines were scored. {name!r} has {scores['accuracy']:.1%} accuracy."
        for measure, spec in {"accuracy": ".1%", "F1": ".1%", "log loss": ".2f"}.items():
            sign = -1 if measure == "log loss" else 1
            baseline = str((sign * self.table[measure][list(TRIVIAL_BASELINES)]).idxmax())
            test = self.tests.to_dict("index")[name, baseline, measure]
            direction = "beats" if sign * test["difference"] > 0 else "is worse than"
            outcome = direction if test["p_value"] <= SIGNIFICANCE_LEVEL else "cannot be told from"
            baseline_score = self.table[measure][baseline]
            subject = f"Its {measure} ({scores[measure]:{spec}})"
            claims.append(f"{subject} {outcome} {baseline} ({baseline_score:{spec}}).")
        auc = self.table["AUC"]
        summary = f"The model {name!r} was scored on unseen students."
        if pd.notna(auc[name]):
            baseline = str(auc[list(TRIVIAL_BASELINES)].idxmax())
            summary = (
                f"The model {name!r} has AUC {auc[name]:.2f} on unseen students, and "
                f"{baseline} has {auc[baseline]:.2f}."
            )
        return " ".join([summary, *claims])

    def _get_subset_mask(self, events: str) -> NDArray[np.bool_]:
        validate_choice("events", events, SUBSETS)
        is_first = self.events["event"].to_numpy() == 1
        if events == "visit":
            return np.asarray(is_first | self.events["new_visit"].to_numpy(bool))
        masks = {"later": ~is_first, "all": np.ones_like(is_first), "first": is_first}
        return np.asarray(masks[events])

    def _get_student_indices(self, mask: NDArray[np.bool_]) -> NDArray[np.intp]:
        return pd.factorize(self.events["student"].cat.codes.to_numpy()[mask])[0]

    def _score_models(self, mask: NDArray[np.bool_]) -> pd.DataFrame:
        student, engaged = self._get_student_indices(mask), self.events["engaged"].to_numpy()[mask]
        if student.max() + 1 == len(student):
            student = np.zeros_like(student)  # one event has no precision, so pool as Table 3 does
        measures = {}
        for name, threshold in self.thresholds.items():
            probability = self.predictions[name].to_numpy()[mask]
            measures[name] = metrics.compute_measures(student, engaged, probability, threshold)
        return pd.DataFrame.from_dict(measures, orient="index").rename_axis("model")

    def _score_students(self, name: str, mask: NDArray[np.bool_]) -> dict[str, FloatArray]:
        student, engaged = self._get_student_indices(mask), self.events["engaged"].to_numpy()[mask]
        probability = self.predictions[name].to_numpy()[mask]
        losses = metrics.compute_log_losses(engaged, probability)
        loss = np.bincount(student, losses) / np.bincount(student)
        predicted = probability >= self.thresholds[name]
        return metrics.compute_student_measures(student, engaged, predicted) | {"log loss": loss}

    def __repr__(self) -> str:
        return f"<LearnerEvaluation: {self.verdict}>"

    def _repr_html_(self) -> str:
        scope = f"The table counts {SUBSETS['later']}."
        return render_result_html(self.verdict, [*self.notes, scope], self.table, max_rows=40)


def _run_paired_tests(
    measures: dict[str, FloatArray], reference: dict[str, FloatArray], student: NDArray[np.intp]
) -> pd.DataFrame:
    """Run a paired t-test over students for each measure.

    Each student's difference is scaled by their share of events, so that the mean difference equals
    the difference of the weighted measures.
    """
    event_counts, results = np.bincount(student), {}
    for measure in _TESTED_MEASURES:
        differences = (measures[measure] - reference[measure]) * event_counts / event_counts.mean()
        mean, low, high = compute_clustered_mean(differences, np.arange(len(event_counts)))
        has_variance = np.ptp(differences) > 1e-12
        # Identical differences have no t statistic, so they get the sign test's p-value.
        sign_test_p = min(1.0, 2.0 ** (1 - len(event_counts))) if abs(mean) > 1e-12 else 1.0
        p_value = stats.ttest_1samp(differences, 0).pvalue if has_variance else sign_test_p
        results[measure] = mean, low, high, p_value
    columns = ["difference", "low", "high", "p_value"]
    return pd.DataFrame.from_dict(results, orient="index", columns=columns).rename_axis("measure")


def evaluate_learners(
    events: Any,
    test: Any = None,
    *,
    models: Any = DEFAULT_MODELS,
    folds: int = 5,
    random_state: int = 0,
) -> LearnerEvaluation:
    """Evaluate learner models on held-out students, beside the three trivial baselines.

    Args:
        events: `Events`, or a file or DataFrame for `read_engagement`.
        test: Other students' events, on which to score models fitted to `events`. By default,
            `events` is cross-validated by student.
        models: `"all"`, a list of names or models, or a dict of them by label. A name is `"lector"`
            for `EngagementModel`, a `TrueLearn` model or a `Baseline`. A custom model needs
            `fit(events)` and `replay(events)`. Models are copied, and the verdict concerns the
            first.
        folds: The number of cross-validation folds, if `test` is None.
        random_state: The seed of the folds.

    Returns:
        A `LearnerEvaluation`.

    Raises:
        InputError: If `events` and `test` share a student, or no student has a second event.

    Example:
        >>> lw.evaluate_learners("engagement.csv", models=["lector", "ink"])
    """
    estimators, train = resolve_models(models), as_events(events)
    scored = train if test is None else as_events(test)
    order = compute_event_order(scored)
    if not order.position.any():
        raise InputError("No student has a second event, so there is no history to predict from.")
    if test is None:
        splits = create_student_folds(train, folds, random_state)
        design = f"by {folds}-fold cross-validation over students"
    else:
        validate_disjoint_students(train, scored)
        design = f"after fitting to {format_count(len(train.students), 'other student')}"
    students = format_count(order.student.max() + 1, "student")
    notes = [f"{format_count(len(scored), 'event')} of {students}, scored {design}."]
    excluded = [name for name in estimators if name in TOPIC_MODELS]
    if excluded and not has_topics(scored):
        estimators = {name: model for name, model in estimators.items() if name not in excluded}
        notes.append(f"These events have no topics, so {format_names(excluded, 20)} are left out.")

    predictions = {}
    with create_progress_bar(len(estimators), "Evaluating", "model") as bar:
        for name, model in estimators.items():
            if test is None:
                predictions[name] = cross_val_predict(model, train, splits)
            else:
                predictions[name] = predict_held_out(model, train, scored)
            bar.update()
    table = scored.table.assign(engaged=get_labels(scored), event=order.position + 1)
    thresholds = {name: get_threshold(model) for name, model in estimators.items()}
    if np.ptp(get_labels(scored).astype(int)) == 0:
        notes.append("Every event has the same label, so there is no AUC.")
    return LearnerEvaluation(table, pd.DataFrame(predictions, table.index), thresholds, notes)


def validate_disjoint_students(train: Events, test: Events) -> None:
    """Raise `InputError` if `train` and `test` share a student."""
    if shared := sorted(set(train.students) & set(test.students)):
        raise InputError(
            f"The training and test events share {format_count(len(shared), 'student')} "
            f"({format_names(shared, 3)}), which would inflate the scores. Split them by student."
        )
