"""Separability of two groups of grades, by the Fisher ratio (the paper's sections 7.1 and 7.2)."""

import warnings
from collections.abc import Sequence
from itertools import pairwise
from typing import TypeAlias

import numpy as np
import pandas as pd

from lector_widgets.array_types import BoolArray, FloatArray
from lector_widgets.errors import InputError, InputWarning
from lector_widgets.formatting import format_count
from lector_widgets.progress import create_progress_bar
from lector_widgets.reading import Logs
from lector_widgets.reading.roster import Roster
from lector_widgets.risk.estimators import validate_class_sizes
from lector_widgets.risk.preferences import (
    DEFAULT_TOPIC_COUNT,
    WEEKS_NOTE,
    find_taught_decks,
    split_by_lecture,
)
from lector_widgets.risk.slide_reading import compute_slide_reading, require_slide_reading
from lector_widgets.stats import (
    adjust_holm,
    append_permutations,
    compute_max_t_critical_value,
    compute_max_t_p_values,
)
from lector_widgets.students import (
    AtRiskCondition,
    Grades,
    Outcomes,
    Rule,
    Until,
    select_graded_students,
    validate_features,
)
from lector_widgets.students.class_list import join_grades
from lector_widgets.students.course_end import describe_cutoff
from lector_widgets.students.matching import add_inactive_rows, describe_inactive
from lector_widgets.students.outcomes import sort_labels
from lector_widgets.students.rules import RuleError
from lector_widgets.topics import Topics

GroupPair: TypeAlias = tuple[str | Sequence[str], str | Sequence[str]]

_PERMUTATION_COUNT = 4999
_PERMUTATION_BATCH_SIZE = 250  # bounds the memory use in a large class
_MIN_GROUP_SIZE = 3
_AT_RISK_LABEL = "at risk–others"


def separability(
    preferences: pd.DataFrame,
    grades: Grades,
    groups: GroupPair | None = None,
    *,
    at_risk: AtRiskCondition = None,
    random_state: int = 0,
) -> pd.DataFrame:
    """Rank features by the Fisher ratio between at-risk students and the others.

    Args:
        preferences: A table of students × features, such as `topic_preferences` or `Logs.activity`.
        grades: Scores, grade labels or booleans (True is at risk), as a Series or dict by student
            id, or a table or file for `read_grades`.
        groups: Two groups to compare instead, such as `("A", ["D", "F"])` or `(">= 16", "< 10")`.
        at_risk: A comparison such as `"< 40"` or `"> 4"`, a number (meaning "< number"), or labels
            such as `["D", "F"]`. The default is D to F, Fail, or a percentage under 60.
        random_state: The seed of the 4,999 permutations of the grades.

    Returns:
        A table with `feature`, `ratio` and `p_value` (corrected for all features), highest ratio
        first. `attrs["chance"]` is the ratio that the best feature exceeds in 5% of permutations,
        and `attrs["conditions"]` describes the rule and any cut-off.

    Raises:
        InputError: If a group has fewer than 3 students.
        SettingError: If `at_risk` is needed and cannot be inferred.

    Example:
        >>> lw.separability(preferences, grades, groups=("A", "B")).head()
    """
    features = validate_features(preferences)
    outcomes = Outcomes(grades).match_ids(features.index)
    rule = outcomes.resolve_rule(at_risk) if groups is None else _resolve_groups(outcomes, groups)
    conditions = rule.statement if groups is None else f"The groups are {rule.description}."
    if cutoff := preferences.attrs.get("cutoff"):
        conditions += f" {describe_cutoff(pd.Timestamp(cutoff))}."
    graded = rule.at_risk.index if groups is None else outcomes.graded
    features, inactive_notes = add_inactive_rows(features, graded)
    students, notes = select_graded_students(features.index, graded)
    features = features.loc[students.intersection(rule.at_risk.index)]
    reader_features = features.dropna(how="all")
    if inactive_count := len(features) - len(reader_features):
        notes.append(f"Left out: {format_count(inactive_count, 'student')} who read nothing.")
    labels = rule.at_risk.loc[reader_features.index].to_numpy(bool)
    group_sizes = _count_group_sizes(labels)
    if groups is None:
        validate_class_sizes(labels, 2 * _MIN_GROUP_SIZE, _MIN_GROUP_SIZE)
    elif min(group_sizes) < _MIN_GROUP_SIZE:
        raise InputError(
            f"Too few students: the groups {groups!r} have {group_sizes[0]} and {group_sizes[1]}, "
            f"and each needs {_MIN_GROUP_SIZE}. Join grades, as in groups=(['A', 'B'], ['C', 'D'])."
        )
    if notes:
        warnings.warn(" ".join(notes), InputWarning, stacklevel=2)
    table, critical_ratio = _rank_features(reader_features, labels, random_state)
    table.attrs = {
        "result": "Separability",
        "groups": _AT_RISK_LABEL if groups is None else _format_groups(groups),
        "sizes": group_sizes,
        "chance": critical_ratio,
        "conditions": conditions,
        "notes": [conditions, *inactive_notes, *notes],
    }
    return table


def separability_table(
    logs: Logs,
    topics: Topics,
    grades: Grades,
    groups: Sequence[GroupPair] | None = None,
    *,
    n: int = DEFAULT_TOPIC_COUNT,
    at_risk: AtRiskCondition = None,
    roster: "Roster | None" = None,
    until: Until = None,
    random_state: int = 0,
) -> pd.DataFrame:
    """Find the most separating topic for each lecture, period and pair of groups.

    This is Table 8 of the LECTOR paper.

    Args:
        logs: The result of `read_logs`. Without lecture times, each case is a calendar week.
        topics: The result of `extract_topics`.
        grades: Scores, grade labels or booleans (True is at risk), as a Series or dict by student
            id, or a table or file for `read_grades`.
        groups: A list of pairs, as in `separability`. By default, adjacent grades, and at-risk
            students against the others.
        n: The number of top-ranked topics to search in each case.
        at_risk: A comparison such as `"< 40"` or `"> 4"`, a number (meaning "< number"), or labels
            such as `["D", "F"]`. The default is D to F, Fail, or a percentage under 60.
        roster: The class, as a path, a table or a list of ids. By default, the gradebook's
            students.
        until: The end of the course, as a date (inclusive), a time or a lecture. By default, the
            logs' `cutoff`, or else it is inferred.
        random_state: The seed of the 4,999 permutations of the grades.

    Returns:
        A table with `lecture`, `period`, `groups`, `students`, `time_ratio` (the Fisher ratio of
        reading time), the best `topic`, its `ratio`, the critical ratio `chance`, `p_value`
        (corrected for all topics) and `p_table` (also for all rows). Results are missing where a
        group has fewer than 3 readers. `attrs["conditions"]` describes the rule and the cut-off.
        If preferences come from openings, `opening_ratio` replaces `time_ratio`.

    Raises:
        SettingError: If `at_risk` or `until` is needed and cannot be inferred.
    """
    graded_class = join_grades(logs, grades, roster, until)
    logs, outcomes = graded_class.class_list.logs, graded_class.outcomes
    pairs = groups or list(pairwise(reversed(sort_labels(outcomes.letters, outcomes.scores))))
    labels_by_pair = {
        _format_groups(pair): _resolve_groups(outcomes, pair).at_risk for pair in pairs
    }
    graded, statements = outcomes.graded, [graded_class.course_end.description]
    if outcomes.labels.empty and not outcomes.letters.empty:
        statements.insert(0, "Letters are scores cut at 90, 80, 70 and 60.")
    if not groups:
        rule = outcomes.resolve_rule(at_risk, require_both_classes=not pairs)
        labels_by_pair[_AT_RISK_LABEL] = rule.at_risk
        statements.insert(0, rule.statement)
    students, notes = graded_class.select_graded(graded)
    # A fraction of reading time is undefined for a student who read nothing.
    if inactive_count := len(students.intersection(graded_class.class_list.inactive)):
        notes.remove(describe_inactive(len(graded_class.class_list.inactive)))
        notes.append(f"In no row: {format_count(inactive_count, 'student')} who read nothing.")
    reading = require_slide_reading(logs, topics)
    if notes := notes + reading.describe_unmatched():
        warnings.warn(" ".join(notes), InputWarning, stacklevel=2)
    by_material = reading.by_material
    notes += reading.describe_measure() + ([WEEKS_NOTE] if logs.lectures is None else [])
    decks = find_taught_decks(logs, topics)
    rows, cases = [], split_by_lecture(logs)
    with create_progress_bar(len(cases), "Separating grades", "case") as progress_bar:
        for case in cases:
            reading = compute_slide_reading(case.logs, topics, students, by_material=by_material)
            matrix = topics.matrix(reading.select_main_topics(topics, n, decks))
            preferences = reading.compute_preferences(matrix).dropna()
            totals = reading.weights.sum(axis=1).round(9)
            for name, labels in labels_by_pair.items():
                row = _find_best_topic(preferences, totals, labels, random_state)
                rows.append({"lecture": case.lecture, "period": case.period, "groups": name} | row)
            progress_bar.update()
    table = pd.DataFrame(rows)
    if by_material:
        table = table.rename(columns={"time_ratio": "opening_ratio"})
    p_values = table["p_value"].dropna()
    table["p_table"] = pd.Series(adjust_holm(p_values), p_values.index)
    conditions = " ".join(statements)
    table.attrs = {
        "result": "SeparabilityTable",
        "conditions": conditions,
        "notes": [conditions, *notes],
    }
    return table


def _compute_fisher_ratios(features: FloatArray, labels: BoolArray) -> FloatArray:
    """Return (μ₁ − μ₂)² / (σ₁² + σ₂²) for each feature and column of `labels` (equation 18).

    Missing values are skipped, and the ratio is 0 if a group has fewer than two values.
    """
    is_observed = ~np.isnan(features)
    feature_means = np.nansum(features, axis=0) / is_observed.sum(axis=0).clip(1)
    centered = np.nan_to_num(features - feature_means)
    max_deviations = abs(centered).max(axis=0)
    is_varying = max_deviations > 1e-12 * np.nan_to_num(abs(features)).max(axis=0)
    scaled = centered / np.where(is_varying, max_deviations, np.inf)
    means, variances, is_defined = [], [], np.True_
    for group in (labels.astype(float), (~labels).astype(float)):
        counts = is_observed.T @ group
        means.append(scaled.T @ group / counts.clip(1))
        variances.append((scaled.T**2 @ group - counts * means[-1] ** 2) / (counts - 1).clip(1))
        is_defined = is_defined & (counts > 1)
    between, within = (means[0] - means[1]) ** 2, variances[0] + variances[1]
    ratios = np.where(between > 1e-12, np.inf, 0.0)  # the limit at zero within-group variance
    return np.where(is_defined, np.divide(between, within, out=ratios, where=within > 1e-12), 0)


def _rank_features(
    features: pd.DataFrame, labels: BoolArray, random_state: int
) -> tuple[pd.DataFrame, float]:
    """Return the ratio and max-T p-value of each feature, highest first, and the critical ratio."""
    values = features.to_numpy()
    permutations = append_permutations(labels, _PERMUTATION_COUNT, random_state)
    batches = np.array_split(permutations, _PERMUTATION_COUNT // _PERMUTATION_BATCH_SIZE, axis=1)
    ratios = np.hstack([_compute_fisher_ratios(values, batch) for batch in batches])
    p_values = compute_max_t_p_values(ratios)
    table = pd.DataFrame({"feature": features.columns, "ratio": ratios[:, 0], "p_value": p_values})
    table = table.sort_values("ratio", ascending=False, kind="stable", ignore_index=True)
    return table, compute_max_t_critical_value(ratios)


def _find_best_topic(
    preferences: pd.DataFrame,
    totals: "pd.Series[float]",
    in_first_group: "pd.Series[bool]",
    random_state: int,
) -> dict[str, object]:
    """Return the statistics of one row of `separability_table`."""
    preferences = preferences.loc[preferences.index.intersection(in_first_group.index)]
    labels = in_first_group.loc[preferences.index].to_numpy(bool)
    values: tuple[object, ...] = (np.nan, None, np.nan, np.nan, np.nan)
    if min(_count_group_sizes(labels)) >= _MIN_GROUP_SIZE and not preferences.empty:
        table, critical_ratio = _rank_features(preferences, labels, random_state)
        topic, ratio, p_value = table.iloc[0]
        amounts = np.asarray(totals.loc[preferences.index], float)
        time_ratio = _compute_fisher_ratios(amounts[:, None], labels[:, None]).item()
        values = (time_ratio, topic, ratio, critical_ratio, p_value)
    columns = ["time_ratio", "topic", "ratio", "chance", "p_value"]
    return {"students": len(labels), **dict(zip(columns, values, strict=True))}


def _resolve_groups(outcomes: Outcomes, groups: GroupPair) -> Rule:
    """Return a rule over the students of both `groups`, which flags those of the first."""
    if isinstance(groups, str) or len(groups) != 2:
        raise InputError(f"Give two groups of grades, as in ('A', ['D', 'F']), not {groups!r}.")
    try:
        rules = [outcomes.apply_condition(group) for group in groups]
    except RuleError as error:
        raise InputError(
            f"{error} Give groups as two grades or comparisons, as in ('>= 16', '< 10')."
        ) from None
    first, second = (rule.at_risk.reindex(outcomes.graded, fill_value=False) for rule in rules)
    if (first & second).any():
        raise InputError(f"The groups {groups!r} share a grade. Put each grade in one group.")
    return Rule(f"{rules[0].description} against {rules[1].description}", first[first | second])


def _format_groups(groups: GroupPair) -> str:
    return "–".join(group if isinstance(group, str) else "/".join(group) for group in groups)


def _count_group_sizes(labels: BoolArray) -> tuple[int, int]:
    return int(labels.sum()), int((~labels).sum())
