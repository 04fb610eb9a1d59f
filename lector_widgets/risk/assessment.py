"""The risk assessment of a class: estimates, their explanations, and study plans."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy.special import expit

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count, format_names
from lector_widgets.reading import Logs
from lector_widgets.reading.roster import Roster
from lector_widgets.result_html import render_result_html
from lector_widgets.risk.cross_validation import MIN_STUDENTS, REPEAT_COUNT, Explanation, Trainer
from lector_widgets.risk.estimators import MethodName
from lector_widgets.risk.features import TOPIC_KIND, Cohort, align_cohorts
from lector_widgets.risk.material_plans import MaterialPlanner
from lector_widgets.risk.preferences import DEFAULT_TOPIC_COUNT
from lector_widgets.risk.study_plans import StudyPlanner
from lector_widgets.students import AtRiskCondition, Grades, Rule, Until, cut_at_course_end
from lector_widgets.students.class_list import build_class_list, join_grades
from lector_widgets.students.matching import compute_percentiles_among
from lector_widgets.topics import Topics
from lector_widgets.topics.topics import validate_topics

_QUINTILE_LABELS = ["very low", "low", "typical", "high", "very high"]
_MATERIAL_PLAN_TYPES = {
    **dict.fromkeys(["page", "days", "typical_days"], "Int64"),
    **dict.fromkeys(["seconds", "typical_seconds"], "float64"),
}


class Assessment:
    """The risk estimates of a class, as returned by `assess_risk`.

    Unless the model beats chance, every table of students is empty.

    Attributes:
        evidence: `auc` (mean, low, high), `chance` and `p_value` on the graded students.
        table: A row per student, highest risk first, with the probability `risk` and the actual
            outcome `at_risk`, which is missing without a grade.
        unlisted: The same columns for the accounts in the log that are not in the class.
        inactive: The students in `table` who have no events before the cut-off.
        rule: The at-risk rule, with its `description`.
        course_end: The cut-off, with its `time` and `description`.
        contributions: SHAP values in log-odds, as students × (kind, feature).
        notes: Messages about excluded data, and caveats. They contain no student ids.
    """

    def __init__(
        self, trainer: Trainer, rule: Rule, graded_cohort: Cohort, cohort: Cohort, notes: list[str]
    ) -> None:
        self._trainer, self._graded_cohort, self._cohort = trainer, graded_cohort, cohort
        self.rule, self.course_end = rule, cohort.course_end
        self.topics, self.notes = cohort.topics, notes + cohort.notes
        training_features, features = graded_cohort.features, cohort.features
        if cohort is not graded_cohort:
            training_features, features = align_cohorts(graded_cohort, cohort)
        self.evidence = trainer.evaluate_features(training_features)
        base_values, contributions = pd.Series(dtype=float), features.iloc[:0]
        if self.beats_chance:
            base_values, contributions = self._explain_cohort(training_features, features)
            if (
                TOPIC_KIND in training_features
                and not trainer.evaluate_features(training_features[[TOPIC_KIND]]).beats_chance
            ):
                self.notes.append("Topics alone do not beat chance, so study plans are only hints.")
        log_odds = base_values + contributions.sum(axis=1)
        risk = expit(log_odds).sort_values(ascending=False, kind="stable")
        labels = trainer.at_risk if cohort is graded_cohort else trainer.at_risk.iloc[:0]
        table = pd.DataFrame({"risk": risk}).rename_axis("student")
        table["at_risk"] = labels.astype("boolean").reindex(risk.index)
        is_member = table.index.isin(cohort.students)
        self.table, self.unlisted = table[is_member], table[~is_member]
        self.inactive = list(self.table.index.intersection(cohort.class_list.inactive))
        self.contributions = contributions.loc[self.table.index]
        self._all_contributions = contributions

    @property
    def beats_chance(self) -> bool:
        """Whether the cross-validated AUC is significantly higher than with permuted grades."""
        return self.evidence.beats_chance

    @property
    def share_at_risk(self) -> float:
        """The fraction of the graded students who are at risk."""
        return float(self._trainer.at_risk.mean())

    @property
    def verdict(self) -> str:
        """Whether the model beats chance, with the evidence, the at-risk rule and the cut-off."""
        at_risk = self._trainer.at_risk
        finding = "beats chance" if self.beats_chance else "does not beat chance, so names nobody"
        cutoff = self._graded_cohort.course_end.description
        if self._cohort is not self._graded_cohort:
            cutoff = f"Graded class: {cutoff} This class: {self.course_end.description}"
        return (
            f"The model {finding}: {self.evidence}. It learnt from "
            f"{format_count(len(at_risk), 'graded student')}, {at_risk.sum():,} of them at risk. "
            f"{self.rule.statement} {cutoff}"
        )

    def explain(self, student: str) -> pd.DataFrame:
        """List the contributions of the features to a student's risk.

        Args:
            student: The student's id.

        Returns:
            A table with `kind`, `feature`, `contribution` in log-odds, `value`, `percentile` in the
            class from 0 to 1, and `standing` as text, largest absolute contribution first. A
            student who read nothing has no value or percentile for a topic.

        Raises:
            InputError: If the model does not beat chance, or `student` is unknown.
        """
        student = self._validate_student(student)
        columns = {
            "contribution": self._all_contributions.loc[student],
            "value": self._cohort.features.loc[student],
            "percentile": self._percentiles.loc[student],
        }
        table = pd.concat(columns, axis=1, join="inner")
        is_unopened = table["value"] == table.index.map(self._cohort.unopened_values.get)
        table["standing"] = table["percentile"].map(_describe_percentile)
        table["standing"] = table["standing"].mask(is_unopened, "not opened")
        table = table.reset_index()
        if student in self._cohort.class_list.inactive:
            table["standing"] = _describe_percentile(np.nan)
        return table.sort_values("contribution", key=np.abs, ascending=False, ignore_index=True)

    def plan(self, student: str) -> pd.DataFrame:
        """Select the slides, and the materials with no logged pages, that a student should read.

        Args:
            student: The student's id.

        Returns:
            A table with `topic`, `material`, `page`, `title`, the student's `seconds` on the slide,
            the `typical_seconds` of the lower-risk half of the class, and the reason `why`.
            A material with no logged pages has no seconds, but the `days` on which the student
            opened it and `typical_days`. Its rows are its key slides or, if it has no deck, one row
            with no `topic` or `page`.

        Raises:
            InputError: If `has_plans` is False, or `student` is unknown.
        """
        student = self._validate_student(student)
        if not self.has_plans:
            raise InputError("A study plan needs the slides. In Python, give assess_risk topics.")
        plans, priorities = [], pd.Series(dtype=float)
        if self._planner is not None:
            contributions = self._all_contributions[TOPIC_KIND].loc[student]
            priorities = self._planner.compute_priorities(student, contributions)
            plans.append(self._planner.create_plan(student, priorities))
        if self._material_planner is None:
            return plans[0]
        material_plan = self._material_planner.create_plan(student, priorities)
        plan = pd.concat([*filter(len, plans), material_plan], ignore_index=True)
        return plan.astype(_MATERIAL_PLAN_TYPES)

    @property
    def has_plans(self) -> bool:
        """Whether `plan` is available: the model beats chance, and has topics or openings."""
        return self._planner is not None or self._material_planner is not None

    def apply(
        self,
        logs: Logs,
        topics: Topics | None = None,
        *,
        roster: "Roster | None" = None,
        until: Until = None,
    ) -> "Assessment":
        """Estimate the risks of another class, whose grades are unknown.

        The model is fitted and tested again on the features that both classes have, each as a
        percentile within its own class.

        Args:
            logs: The other class's logs.
            topics: The topics of revised decks, matched by name. By default, this assessment's.
            roster: The other class, as a path, a table or a list of ids, to include students with
                no events.
            until: The end of the course, as a date (inclusive), a time or a lecture. By default,
                the logs' `cutoff`, or else it is inferred.

        Returns:
            A new `Assessment`.

        Raises:
            InputError: If the other class has fewer than 15 students.

        Example:
            >>> lw.assess_risk(last_year.until(3), topics, grades).apply(this_year, new_topics)
        """
        graded_cohort, notes = self._graded_cohort, []
        topics = graded_cohort.topics if topics is None else validate_topics(topics)
        topic_names = list(graded_cohort.preferences.columns)
        shared_names = [name for name in topic_names if topics is not None and name in topics]
        if missing_count := len(topic_names) - len(shared_names):
            missing_topics = format_count(missing_count, "topic")
            notes.append(f"Left out: {missing_topics} that the revised decks lack.")
        course_end = cut_at_course_end(logs, until)
        class_list = build_class_list(course_end.logs, roster=roster)
        cohort = Cohort(class_list, course_end, topics if shared_names else None, shared_names)
        if topics is not None and (
            untaught_count := len(set(map(topics.name, shared_names))) - cohort.preferences.shape[1]
        ):
            notes.append(f"Left out: {format_count(untaught_count, 'topic')} not taught so far.")
        notes += class_list.notes
        if len(cohort.students) < MIN_STUDENTS:
            raise InputError(
                f"Too few students: {len(cohort.students)}. Features are percentiles within the "
                f"class, so give the whole class's logs, with at least {MIN_STUDENTS} students."
            )
        if not 2 / 3 <= cohort.material_count / max(graded_cohort.material_count, 1) <= 3 / 2:
            notes.append(
                f"This class has read {format_count(cohort.material_count, 'material')} and the "
                f"graded one {graded_cohort.material_count}, so the AUC may not hold. Cut both at "
                "one week with until."
            )
        return Assessment(self._trainer, self.rule, graded_cohort, cohort, notes)

    def __repr__(self) -> str:
        return f"<Assessment: {' '.join([self.verdict, *self._list_notes_with_ids()])}>"

    def _repr_html_(self) -> str:
        return render_result_html(self.verdict, self._list_notes_with_ids(), self.table.head(10))

    def _list_notes_with_ids(self) -> list[str]:
        if self.unlisted.empty:
            return self.notes
        return [*self.notes, f"Unlisted accounts: {format_names(self.unlisted.index)}."]

    def _explain_cohort(
        self, training_features: pd.DataFrame, features: pd.DataFrame
    ) -> Explanation:
        if self._cohort is not self._graded_cohort:
            return self._trainer.explain_ungraded(training_features, features)
        graded = self._trainer.explain_out_of_fold(training_features)
        if (ungraded_features := features.drop(graded.base_values.index)).empty:
            return graded
        ungraded = self._trainer.explain_ungraded(training_features, ungraded_features)
        return Explanation(
            pd.concat([graded.base_values, ungraded.base_values]),
            pd.concat([graded.contributions, ungraded.contributions]),
        )

    def _validate_student(self, student: str) -> str:
        if not self.beats_chance:
            raise InputError(f"{self.verdict} More students or more weeks of reading may help.")
        if str(student) not in self._all_contributions.index:
            raise InputError(f"There is no student {student!r}. In Python, see assessment.table.")
        return str(student)

    @cached_property
    def _percentiles(self) -> pd.DataFrame:
        return compute_percentiles_among(self._cohort.features, self._cohort.students)

    @cached_property
    def _planner(self) -> StudyPlanner | None:
        if self.topics is None or self.table.empty or TOPIC_KIND not in self.contributions:
            return None
        preferences = self._cohort.preferences[self.contributions[TOPIC_KIND].columns]
        seconds = self._cohort.seconds
        return StudyPlanner(self.topics, seconds, preferences, self._peers, self.table.index)

    @cached_property
    def _material_planner(self) -> MaterialPlanner | None:
        if self.table.empty or self._cohort.opening_days.empty:
            return None
        names = self._cohort.class_list.logs.materials.set_index("material")["name"]
        return MaterialPlanner(self._cohort.opening_days, names, self._peers, self.topics)

    @property
    def _peers(self) -> pd.Index:
        """The lower-risk half of the class."""
        return self.table.index[len(self.table) // 2 :]


def assess_risk(
    logs: Logs,
    topics: Topics | None,
    grades: Grades,
    *,
    n: int = DEFAULT_TOPIC_COUNT,
    at_risk: AtRiskCondition = None,
    roster: "Roster | None" = None,
    until: Until = None,
    method: MethodName = "ranks",
    repeats: int = REPEAT_COUNT,
    random_state: int = 0,
) -> Assessment:
    """Estimate each student's risk from their activity and topic preferences.

    A graded student's risk is an out-of-fold prediction. The model is tested against 999
    permutations of the grades, and the result lists no students unless p ≤ 0.05. Students with no
    events are included as having read nothing. Where pages are not logged, topics and study plans
    are by material, from openings.

    Args:
        logs: The result of `read_logs`, with materials named as their decks.
        topics: The result of `extract_topics`, or None to use activity only.
        grades: Scores, grade labels or booleans (True is at risk), as a Series or dict by student
            id, or a table or file for `read_grades`.
        n: The number of top-ranked topics, from the decks taught by the cut-off.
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
        An `Assessment`.

    Raises:
        InputError: If the ids do not match, or there are too few graded students.
        SettingError: If `at_risk` or `until` is needed and cannot be inferred.

    Example:
        >>> assessment = lw.assess_risk(logs, topics, grades)
        >>> assessment.plan(assessment.table.index[0])
    """
    graded_class = join_grades(logs, grades, roster, until)
    rule = graded_class.outcomes.resolve_rule(at_risk)
    students, notes = graded_class.select_graded(rule.at_risk.index)
    cohort = Cohort(graded_class.class_list, graded_class.course_end, topics, n)
    trainer = Trainer(rule.at_risk.loc[students], method, repeats, random_state)
    return Assessment(trainer, rule, cohort, cohort, notes)


def _describe_percentile(percentile: float) -> str:
    """Return the label of the quintile of `percentile`, which is NaN without any reading."""
    if pd.isna(percentile):
        return "read nothing"
    return _QUINTILE_LABELS[min(int(5 * percentile), 4)]
