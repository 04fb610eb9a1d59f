"""Comparison of activity and topic features as risk predictors (the paper's Tables 9 and 10)."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count
from lector_widgets.progress import create_progress_bar
from lector_widgets.reading import Logs
from lector_widgets.reading.roster import Roster
from lector_widgets.result_html import render_result_html
from lector_widgets.risk.cross_validation import (
    FOLD_COUNT,
    REPEAT_COUNT,
    CrossValidation,
    Scores,
    estimate_mean_score,
)
from lector_widgets.risk.estimators import MethodName
from lector_widgets.risk.features import ACTIVITY_KIND, TOPIC_KIND, build_features
from lector_widgets.risk.preferences import (
    DEFAULT_TOPIC_COUNT,
    WEEKS_NOTE,
    Case,
    find_taught_decks,
    list_started_lectures,
    select_taught_topics,
    split_by_lecture,
)
from lector_widgets.risk.slide_reading import compute_slide_reading, require_slide_reading
from lector_widgets.stats import (
    SIGNIFICANCE_LEVEL,
    adjust_holm,
    compute_corrected_p_value,
    compute_max_t_p_values,
)
from lector_widgets.students import AtRiskCondition, Grades, Until
from lector_widgets.students.class_list import join_grades
from lector_widgets.topics import Topics

_PERMUTATION_COUNT = 199
_CASE_COLUMNS = ["lecture", "period"]
_TEST_COLUMNS = [*_CASE_COLUMNS, "measure", "first", "second", "difference", "p_value"]
_AUC_COLUMNS = ["auc", "low", "high", "chance", "p_value"]
_F_SCORE_COLUMNS = ["f_score", "f_low", "f_high", "f_chance"]


class _FeatureSetScores(NamedTuple):
    folds: Scores
    permutations: Scores


_ScoresByCase = dict[tuple[str, str | None], dict[str, _FeatureSetScores]]


@dataclass(frozen=True, eq=False, repr=False)
class FeatureComparison:
    """The predictive accuracy of each feature set, as returned by `compare_features`.

    Attributes:
        table: A row per `lecture`, `period` and set of `features`, with `auc`, its 95% interval
            `low` to `high`, its value by `chance`, a `p_value` corrected for all rows, and
            `f_score`, `f_low`, `f_high` and `f_chance`.
        tests: A row per `lecture`, `period`, `measure` and pair of sets `first` and `second`, with
            the `difference`, the Nadeau-Bengio `p_value`, and `p_table`, which is also corrected
            for the number of tests of that measure, and by permutation (the paper's Table 9).
        notes: Messages about excluded data, and about the use of openings or calendar weeks.
        conditions: A description of the at-risk rule and the cut-off.
    """

    table: pd.DataFrame
    tests: pd.DataFrame
    notes: list[str]
    conditions: str

    @property
    def tally(self) -> pd.DataFrame:
        """The number of cases in which the first set is `better`, `worse` or `unclear`."""
        signs = np.sign(self.tests["difference"]) * (self.tests["p_table"] <= SIGNIFICANCE_LEVEL)
        verdicts = self.tests.assign(better=signs > 0, worse=signs < 0, unclear=signs == 0)
        groups = verdicts.groupby(["first", "second", "period", "measure"], sort=False)
        return groups[["better", "worse", "unclear"]].sum().sort_index()

    @property
    def verdict(self) -> str:
        """The number of cases in which each set beats chance, and `conditions`, as text."""
        is_significant = self.table["p_value"] <= SIGNIFICANCE_LEVEL
        significant_counts = is_significant.groupby(self.table["features"], sort=False).sum()
        case_count = format_count(len(self.table) // len(significant_counts), "case")
        finding = f"No set of features beats chance in {case_count}."
        if significant_counts.any():
            counts = ", ".join(f"{name} in {count}" for name, count in significant_counts.items())
            finding = f"Of {case_count}, chance is beaten by {counts}."
        return f"{finding} {self.conditions}".rstrip()

    def __repr__(self) -> str:
        return f"<FeatureComparison: {' '.join([self.verdict, *self.notes])}>"

    def _repr_html_(self) -> str:
        asterisks = np.where(self.table["p_value"] <= SIGNIFICANCE_LEVEL, " *", "")
        cells = self.table.apply(
            lambda row: f"{row.auc:.2f} ({row.low:.2f}–{row.high:.2f})", axis=1
        )
        aucs = self.table.assign(AUC=cells + asterisks).set_index([*_CASE_COLUMNS, "features"])
        caption = "AUC on unseen students (95% interval). Chance is 0.5; * beats shuffled grades."
        table = aucs["AUC"].unstack(sort=False)
        return render_result_html(self.verdict, [caption, *self.notes], table)


def compare_features(
    logs: Logs,
    topics: Topics | None,
    grades: Grades,
    *,
    by: Literal["week", "lecture", "course"] | None = None,
    n: int = DEFAULT_TOPIC_COUNT,
    at_risk: AtRiskCondition = None,
    roster: "Roster | None" = None,
    until: Until = None,
    method: MethodName = "ranks",
    repeats: int = REPEAT_COUNT,
    random_state: int = 0,
) -> FeatureComparison:
    """Compare activity, topic and combined features by repeated 3-fold cross-validation.

    Args:
        logs: The result of `read_logs`, with materials named as their decks.
        topics: The result of `extract_topics`, or None to use activity only.
        grades: Scores, grade labels or booleans (True is at risk), as a Series or dict by student
            id, or a table or file for `read_grades`.
        by: `"week"` uses all reading up to the end of each lecture. `"lecture"` uses each lecture's
            reading in and out of class, on its own topics, as in the paper. `"course"` uses all
            reading as one case. The default is `"week"` with lecture times, and otherwise
            `"course"`. Without lecture times, the lectures are the numbers of `Logs.weeks`.
        n: The number of top-ranked topics, from the decks taught by the end of each case.
        at_risk: A comparison such as `"< 40"` or `"> 4"`, a number (meaning "< number"), or labels
            such as `["D", "F"]`. The default is D to F, Fail, or a percentage under 60.
        roster: The class, as a path, a table or a list of ids. By default, the gradebook's
            students.
        until: The end of the course, as a date (inclusive), a time or a lecture. By default, the
            logs' `cutoff`, or else it is inferred.
        method: `"ranks"` or `"paper"`, as in `RiskModel`.
        repeats: The number of repetitions of 3-fold cross-validation.
        random_state: The seed of the folds and permutations.

    Returns:
        A `FeatureComparison`.

    Raises:
        InputError: If there are fewer than 15 graded students, or fewer than 3 in either class.
        SettingError: If `at_risk` or `until` is needed and cannot be inferred.

    Example:
        >>> lw.compare_features(logs, topics, grades, by="lecture").tally
    """
    graded_class = join_grades(logs, grades, roster, until)
    logs, rule = graded_class.class_list.logs, graded_class.outcomes.resolve_rule(at_risk)
    students, notes = graded_class.select_graded(rule.at_risk.index)
    labels = rule.at_risk.loc[students].to_numpy(bool)
    validation = CrossValidation(labels, method, repeats, _PERMUTATION_COUNT, random_state)
    by_material = False
    if topics is not None:
        reading = require_slide_reading(logs, topics)
        by_material = reading.by_material
        notes += reading.describe_measure() + reading.describe_unmatched()
    if by in ("week", "lecture") and logs.lectures is None:
        notes.append(WEEKS_NOTE)
    feature_sets = {}
    for case in _split_into_cases(logs, by):
        preferences = None
        if topics is not None:
            reading = compute_slide_reading(case.logs, topics, students, by_material=by_material)
            select = reading.select_main_topics if by == "lecture" else select_taught_topics
            selected_topics = select(topics, n, find_taught_decks(case.logs, topics))
            preferences = reading.compute_preferences(topics.matrix(selected_topics))
        features = build_features(case.logs, students, preferences)
        feature_sets[case.lecture, case.period] = _build_feature_sets(features)
    conditions = f"{rule.statement} {graded_class.course_end.description}"
    return compare_feature_sets(feature_sets, validation, notes, conditions)


def compare_feature_sets(
    feature_sets: Mapping[tuple[str, str | None], Mapping[str, pd.DataFrame]],
    validation: CrossValidation,
    notes: list[str],
    conditions: str = "",
) -> FeatureComparison:
    """Score `feature_sets`, by (lecture, period) and name, on the same folds and permutations."""
    scores: _ScoresByCase = {}
    with create_progress_bar(len(feature_sets), "Comparing features", "case") as progress_bar:
        for case, tables in feature_sets.items():
            scores[case] = {
                name: _FeatureSetScores(
                    validation.score_folds(table.to_numpy()),
                    validation.score_permutations(table.to_numpy()),
                )
                for name, table in tables.items()
            }
            progress_bar.update()
    pairwise_tests = [_run_pairwise_tests(scores, measure) for measure in Scores._fields]
    tests = pd.concat(pairwise_tests, ignore_index=True)
    return FeatureComparison(_summarize_scores(scores), tests, notes, conditions)


def _summarize_scores(scores: _ScoresByCase) -> pd.DataFrame:
    entries = [(*case, *item) for case, by_name in scores.items() for item in by_name.items()]
    p_values = compute_max_t_p_values([set_scores.permutations.auc for *_, set_scores in entries])
    rows = [
        [
            *keys,
            *(*estimate_mean_score(folds.auc), permutations.auc[1:].mean(), p_value),
            *(*estimate_mean_score(folds.f_score), permutations.f_score[1:].mean()),
        ]
        for (*keys, (folds, permutations)), p_value in zip(entries, p_values, strict=True)
    ]
    columns = [*_CASE_COLUMNS, "features", *_AUC_COLUMNS, *_F_SCORE_COLUMNS]
    return pd.DataFrame(rows, columns=columns)


def _run_pairwise_tests(scores: _ScoresByCase, measure: str) -> pd.DataFrame:
    rows, statistics = [], []
    for case, by_name in scores.items():
        for second, first in combinations(by_name, 2):
            differences, permutation_differences = (
                getattr(first_scores, measure) - getattr(second_scores, measure)
                for first_scores, second_scores in zip(by_name[first], by_name[second], strict=True)
            )
            statistics.append(abs(permutation_differences))
            p_value = compute_corrected_p_value(differences, FOLD_COUNT)
            rows.append([*case, measure, first, second, differences.mean(), p_value])
    tests = pd.DataFrame(rows, columns=_TEST_COLUMNS)
    tests = tests.astype({"difference": float, "p_value": float})
    # The t-test is anticonservative in a small class. Permutations bound the false positive rate.
    exact_p_values = compute_max_t_p_values(statistics) if statistics else np.empty(0)
    return tests.assign(p_table=np.maximum(adjust_holm(tests["p_value"]), exact_p_values))


def _split_into_cases(logs: Logs, by: str | None) -> list[Case]:
    if by == "course" or (by is None and logs.lectures is None):
        return [Case("all", "whole course", logs)]
    if by not in (None, "week", "lecture"):
        raise InputError(f"by must be 'week', 'lecture' or 'course', not {by!r}.")
    if by == "lecture":
        return split_by_lecture(logs)
    return [Case(lecture, "so far", logs.until(lecture)) for lecture in list_started_lectures(logs)]


def _build_feature_sets(features: pd.DataFrame) -> dict[str, pd.DataFrame]:
    if TOPIC_KIND not in features:
        return {"activity": features}
    return {
        "activity": features[[ACTIVITY_KIND]],
        "topics": features[[TOPIC_KIND]],
        "combined": features,
    }
