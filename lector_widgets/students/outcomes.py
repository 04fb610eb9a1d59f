"""Grades on any scale, and which students a rule flags as at risk."""

import copy
import re
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count, format_names
from lector_widgets.reading import read_grades
from lector_widgets.reading.grade_values import FAIL, LETTER_GRADES, PASS, normalize_cell
from lector_widgets.reading.roster import IDENTITY_ATTRS
from lector_widgets.students import rules
from lector_widgets.students.joins import Identities, join_students
from lector_widgets.students.matching import index_by_student, require_shared_ids
from lector_widgets.students.rules import PASS_MARK, AtRiskCondition, Comparison, Rule, RuleError

Grades: TypeAlias = "str | Path | pd.DataFrame | pd.Series[Any] | Mapping[str, Any]"

LETTER_THRESHOLDS = (PASS_MARK, 70, 80, 90)
_HIGHEST_PERCENTAGE_RANGE = (70, 110)  # exclusive and inclusive; extra credit can exceed 100
_MAX_FRACTION_OVER_100 = 0.1
_MAX_SHORT_SCALE_SCORE = 20
_LABELS_ASCENDING = [
    *("FAIL", "F", "N", "REFER", "E", "D", "PASS", "P", "3RD", "THIRD", "2:2", "2:1", "1ST"),
    *("FIRST", "C", "CREDIT", "B", "MERIT", "A", "DISTINCTION", "HIGH DISTINCTION"),
]


class Outcomes:
    """Each graded student's score, grade label or at-risk flag.

    Attributes:
        scores, labels, flags: Series by student, each empty if the grades have no such values.
        ungraded: The students who are listed with no result.
        notes: How the students were joined to a log, as counts.
    """

    def __init__(self, grades: Grades) -> None:
        table = _read_results(grades)
        self.scores, self.labels, self.flags = (
            table[kind].dropna().astype(dtype) if kind in table else pd.Series(dtype=dtype)
            for kind, dtype in (("score", float), ("grade", object), ("flag", bool))
        )
        if self.graded.empty:
            raise InputError("The grades are all blank. Give scores, letters or True and False.")
        all_ids = [*table.index, *table.attrs.get("ungraded", ())]
        self.ungraded = pd.Index(all_ids).unique().difference(self.graded)
        self.notes: list[str] = list(table.attrs.get("notes", ()))
        self._identities = Identities.from_table(table)
        self._maximum: float | None = table.attrs.get("maximum")
        if self._maximum and self.scores.max() > 1.1 * self._maximum:  # rescaled since it was read
            self._maximum = None

    @property
    def graded(self) -> pd.Index:
        """The students who have a result."""
        ids: pd.Index = pd.Index([*self.scores.index, *self.labels.index, *self.flags.index])
        return ids.unique()

    def match_ids(self, reference: Collection[str], names: Mapping[str, str] | None = None) -> Self:
        """Return a copy with the ids of `reference`, whose `names` may be the key of the join.

        Raises:
            SettingError: If no graded student matches.
        """
        students = [*self.graded, *self.ungraded]
        join = join_students(students, self._identities, reference, names or {}, "gradebook")
        matched = copy.copy(self)
        matched.scores, matched.labels, matched.flags = (
            values.drop(join.unjoined, errors="ignore").rename(index=join.mapping)
            for values in (self.scores, self.labels, self.flags)
        )
        matched.ungraded = pd.Index(join.rename(self.ungraded))
        matched.notes = self.notes + join.notes
        matched._identities = Identities(join.rename_keys(self._identities.names))
        require_shared_ids(matched.graded, reference, "grades")
        return matched

    @property
    def targets(self) -> "pd.Series[Any]":
        """The scores if any, or else the labels or flags. Scores of only 0 and 1 become classes."""
        if self.scores.empty:
            return (self.flags if self.labels.empty else self.labels).astype(object)
        is_binary = self.labels.empty and self.scores.isin([0, 1]).all()
        return self.scores.astype(int).astype(object) if is_binary else self.scores

    @property
    def ordered_labels(self) -> list[str]:
        """The distinct labels, from the lowest grade to the highest."""
        return sort_labels(self.labels, self.scores)

    @property
    def letters(self) -> "pd.Series[str]":
        """The labels, or else percentages binned at `LETTER_THRESHOLDS`. Other scores give none."""
        if not self.labels.empty or self.scores.empty or self._explain_implausible_default():
            return self.labels
        bin_edges = [-np.inf, *LETTER_THRESHOLDS, np.inf]
        return pd.cut(self.scores, bin_edges, right=False, labels=list("FDCBA")).astype(str)

    def resolve_rule(
        self, at_risk: AtRiskCondition = None, *, require_both_classes: bool = True
    ) -> Rule:
        """Apply `at_risk`, or the default for letters, Pass/Fail and percentages.

        Raises:
            SettingError: The scale has no plausible default, `at_risk` does not fit the grades or,
                with `require_both_classes`, it flags no student or every student.
        """
        if not self.flags.empty:
            if at_risk is not None:
                raise InputError(
                    f"at_risk={at_risk!r} does not apply to True and False, where True is at risk."
                )
            return Rule("a value of True", self.flags)
        try:
            rule = self._apply_default() if at_risk is None else self.apply_condition(at_risk)
            rule = self._classify_remaining(rule, is_default=at_risk is None)
            if require_both_classes and rule.at_risk.nunique() < 2:
                extent = "every student" if rule.at_risk.any() else "no student"
                raise self._make_error(
                    f"{rule.statement[:-1]}, which flags {extent}, so there is only one class. "
                    f"{self._describe_values()}"
                )
        except RuleError as error:
            raise rules.make_setting_error(error) from None
        return rule

    def apply_condition(self, condition: AtRiskCondition) -> Rule:
        """Flag the students who meet `condition`, a comparison of scores or a set of labels.

        Raises:
            RuleError: If `condition` does not fit the grades.
        """
        is_label = isinstance(condition, str) and normalize_cell(condition) in map(
            normalize_cell, self.labels.unique()
        )
        if not is_label and (comparison := rules.parse_comparison(condition)):
            return self._compare_scores(comparison)
        names = [condition] if isinstance(condition, str) else [*map(str, condition)]  # type: ignore[arg-type]
        if isinstance(condition, str) and not is_label:
            names = re.split(r"\s*[,;、]\s*|\s+or\s+", condition.strip().lstrip("= "))
        if not names:
            raise self._make_error("at_risk is an empty list.")
        comparisons = [rules.parse_comparison(name) for name in names]
        if self.labels.empty and all(parsed and not parsed.symbol for parsed in comparisons):
            values = [parsed.threshold for parsed in comparisons if parsed]
            description = " or ".join(f"{value:g}" for value in values)
            return Rule(f"a score of {description}", self.scores.isin(values))
        return self._select_labels(names)

    def _select_labels(self, names: Sequence[str]) -> Rule:
        letters, cause = self.letters, f"Nobody has the grade {format_names(names)}."
        if letters.empty:
            raise self._make_error(
                f"{cause} {self._describe_values()} Only percentages are converted to letters."
            )
        ordered = sort_labels(letters, self.scores)
        if not (matches := rules.match_labels(names, ordered)):
            raise self._make_error(f"{cause} The grades are {format_names(ordered, 12)}.")
        description = rules.describe_labels(matches)
        if self.labels.empty:
            description += ", with scores cut into letters at 90, 80, 70 and 60"
        return Rule(description, letters.isin(matches))

    def _compare_scores(self, comparison: Comparison) -> Rule:
        if self.scores.empty:
            raise self._make_error(
                f"at_risk compares with {comparison.threshold:g}, but the grades have no scores. "
                f"{self._describe_values()}"
            )
        rule = comparison.apply(self.scores)
        is_short_scale = self.scores.max() <= _MAX_SHORT_SCALE_SCORE
        if comparison.symbol is None and is_short_scale and 0.5 < rule.at_risk.mean() < 1:
            number = f"{comparison.threshold:g}"
            raise RuleError(
                f"at_risk is {number}, which means {rule.description} and flags "
                f"{_describe_flagged_count(rule)}. {self._describe_values()} Lower may be better.",
                [f"{symbol} {number}" for symbol in (">=", ">", "<")],
            )
        return rule

    def _apply_default(self) -> Rule:
        if self.labels.empty:
            if cause := self._explain_implausible_default():
                raise self._make_error(cause)
            return Comparison("<", PASS_MARK).apply(self.scores)
        present = set(self.labels)
        if not present <= {*LETTER_GRADES, PASS, FAIL}:
            raise self._make_error(f"{self._describe_values()} This scale has no default rule.")
        is_pass_fail = present <= {PASS, FAIL}
        failing = [label for label in rules.FAILING_LABELS if label in present]
        description = rules.describe_labels(failing or ([FAIL] if is_pass_fail else ["D", "F"]))
        rule = Rule(description, self.labels.isin(failing))
        if not is_pass_fail and rule.at_risk.mean() > 0.5:
            raise self._make_error(
                f"The default, {description}, flags {_describe_flagged_count(rule)}."
            )
        return rule

    def _explain_implausible_default(self) -> str | None:
        """Return why the scores are not percentages with a pass mark of 60, or None if they are."""
        scores, (lower, upper) = self.scores, _HIGHEST_PERCENTAGE_RANGE
        is_percentage = (
            self._maximum in (None, 100)
            and scores.min() >= 0
            and (self._maximum == 100 or lower < scores.max())
            and scores.max() <= upper
            and (scores > 100).sum() <= max(1, _MAX_FRACTION_OVER_100 * len(scores))
        )
        if not is_percentage:
            return f"{self._describe_values()} The default rule, under 60, is for percentages."
        if (rule := Comparison("<", PASS_MARK).apply(scores)).at_risk.mean() > 0.5:
            flagged_count = _describe_flagged_count(rule)
            return f"{self._describe_values()} The default rule, under 60, flags {flagged_count}."
        return None

    def _classify_remaining(self, rule: Rule, *, is_default: bool) -> Rule:
        """Extend `rule` to the students who have only the kind of result that it does not use."""
        flags, remaining = rule.at_risk, self.graded.difference(rule.at_risk.index)
        if remaining.empty:
            return rule
        if remaining[0] in self.labels.index:
            by_label = flags.groupby(self.labels.reindex(flags.index)).mean()
            unanimous = by_label[by_label.isin([0, 1])]
            inferred, source = self.labels[remaining].map(unanimous).astype(float), "grade"
        else:
            inferred, source = _infer_flags(self.scores, flags).reindex(remaining), "score"
            if is_default and not self._explain_implausible_default():
                inferred = inferred.combine_first(
                    (self.scores[remaining] < PASS_MARK).astype(float)
                )
        if (inferred := inferred.dropna()).empty:
            return rule
        student_count = format_count(len(inferred), "student")
        suffix = f" (judged by {source} for {student_count} with only a {source})"
        return Rule(rule.description + suffix, pd.concat([flags, inferred.astype(bool)]))

    def _describe_values(self) -> str:
        if not self.labels.empty:
            return f"The grades are {format_names(self.ordered_labels, 12)}."
        if self.scores.empty:
            return "The grades are True and False."
        maximum = f", out of {self._maximum:g}" if self._maximum else ""
        return f"The scores range from {self.scores.min():g} to {self.scores.max():g}{maximum}."

    def _make_error(self, cause: str) -> RuleError:
        choices = rules.suggest_label_rules(self.ordered_labels)
        if not self.scores.empty:
            choices += rules.suggest_score_rules(self.scores, self._maximum)
        return RuleError(cause, choices)


def sort_labels(labels: "pd.Series[Any]", scores: "pd.Series[float] | None" = None) -> list[str]:
    """Return the distinct `labels`, from the lowest grade to the highest.

    Labels outside the common scales are ordered by their mean score, or else alphabetically.
    """
    ranks = {label: rank for rank, label in enumerate(_LABELS_ASCENDING)}
    distinct = sorted(labels.dropna().unique())
    is_standard_scale = all(normalize_cell(label) in ranks for label in distinct)
    if not is_standard_scale and scores is not None:
        means = scores.groupby(labels.reindex(scores.index)).mean()
        if len(means) == len(distinct):
            return list(means.sort_values(kind="stable").index)
    return sorted(distinct, key=lambda label: ranks.get(normalize_cell(label), len(ranks)))


def _infer_flags(scores: "pd.Series[float]", flags: "pd.Series[bool]") -> "pd.Series[float]":
    """Return 1 or 0 for each score on one side of the gap between the two classes, else NaN."""
    inferred = pd.Series(np.nan, scores.index)
    for signed_scores in (scores, -scores):
        classified_scores = signed_scores.reindex(flags.index)
        highest_at_risk = classified_scores[flags].max()
        lowest_safe = classified_scores[~flags].min()
        if highest_at_risk < lowest_safe:
            inferred[signed_scores <= highest_at_risk] = 1
            inferred[signed_scores >= lowest_safe] = 0
    return inferred


def _describe_flagged_count(rule: Rule) -> str:
    return f"{rule.at_risk.sum():,} of {format_count(len(rule.at_risk), 'student')}"


def _read_results(grades: Grades) -> pd.DataFrame:
    """Return `score`, `grade` or `flag` by student, with the `attrs` that `read_grades` sets."""
    if isinstance(grades, str | Path):
        return read_grades(grades)
    if isinstance(grades, Mapping):
        grades = pd.Series(grades)
    if not isinstance(grades, pd.DataFrame | pd.Series):
        raise InputError(
            f"Expected grades by student id, not a {type(grades).__name__}. Give a Series indexed "
            "by student, or a table for read_grades."
        )
    table = pd.DataFrame(grades)
    if table.shape[1] == 2 and "student" in table.columns:
        table = table.set_index("student")
    if table.shape[1] == 1:
        results = _read_column(table.iloc[:, 0])
    else:
        # An unnamed integer index is row numbers, and the ids are then in a column.
        has_id_index = table.index.name or not pd.api.types.is_integer_dtype(table.index)
        if has_id_index and "student" not in table.columns:
            table = index_by_student(table, "grades").reset_index()
        results = read_grades(table)
    results.attrs |= {key: grades.attrs[key] for key in IDENTITY_ATTRS if key in grades.attrs}
    results.attrs |= {
        "ungraded": [*results.attrs.get("ungraded", ()), *grades.attrs.get("ungraded", ())],
        "maximum": results.attrs.get("maximum") or grades.attrs.get("maximum"),
    }
    return results


def _read_column(column: "pd.Series[Any]") -> pd.DataFrame:
    values = index_by_student(column.dropna(), "grades").infer_objects()
    if pd.api.types.is_bool_dtype(values) or values.empty:
        results = values.to_frame("flag")
    elif pd.api.types.is_numeric_dtype(values):
        results = values.to_frame("score")
    else:
        results = read_grades(values.astype(str).rename("grade").reset_index())
    blank_ids = [str(student) for student in column.index[column.isna()].dropna()]
    results.attrs["ungraded"] = [*results.attrs.get("ungraded", ()), *blank_ids]
    return results
