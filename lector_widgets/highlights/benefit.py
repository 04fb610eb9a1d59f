"""The association between highlighting a section and the score on it, with fixed effects."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse, stats
from scipy.sparse.linalg import lsmr

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count, format_p_value, format_signed_interval
from lector_widgets.highlights.highlights import Highlights, validate_highlights
from lector_widgets.highlights.rasch import Rasch
from lector_widgets.highlights.scores import read_matched_scores, validate_score_ids
from lector_widgets.result_html import render_result_html
from lector_widgets.stats import SIGNIFICANCE_LEVEL
from lector_widgets.tables import Source

_MIN_STUDENTS = 5
_ESTIMATE_COLUMNS = ["highlighted", "not_highlighted", "difference", "low", "high", "p_value"]
_TOLERANCE = 1e-6
_ALL_SUBJECTS = "All subjects"
# From the least adjusted comparison to the most adjusted, with each one's wording in the verdict.
COMPARISONS = {
    "Overall": "with nothing held equal",
    "Adjusted for difficulty": "at equal difficulty",
    "Within students": "for the same student",
    "Within students, adjusted": "for the same student at equal difficulty",
}
_SESSION_KEYS = ["student", "section"]


@dataclass(frozen=True, eq=False, repr=False)
class Benefit:
    """Scores with and without highlights, as returned by `highlight_benefit`.

    Attributes:
        table: A row per `subject` and `comparison`, with the means `highlighted` and
            `not_highlighted`, their `difference`, its 95% interval `low` to `high`, `p_value` and
            `students`.
        sessions: A row per `student` and `section`, with `highlighted` and `score`.
        rasch: The fitted `Rasch` model, or None if none was fitted.
        notes: Messages about excluded data and the adjustment for difficulty.
    """

    table: pd.DataFrame
    sessions: pd.DataFrame
    rasch: Rasch | None
    notes: list[str]

    @property
    def verdict(self) -> str:
        """The result of the most adjusted comparison that could be tested, as text."""
        tested = self.table[self.table["subject"] == _ALL_SUBJECTS].dropna()
        if tested.empty:
            return (
                f"Too few to tell: a test needs {_MIN_STUDENTS} students with highlights and "
                f"{_MIN_STUDENTS} without."
            )
        row, unadjusted = tested.iloc[-1], tested.iloc[0]
        condition = COMPARISONS[row["comparison"]]
        p_value = "p < 0.001" if row["p_value"] < 0.001 else f"p = {row['p_value']:.3f}"
        estimate = format_signed_interval(row["difference"], row["low"], row["high"])
        if row["p_value"] <= SIGNIFICANCE_LEVEL:
            direction = "higher" if row["difference"] > 0 else "lower"
            return (
                f"Highlighting goes with {direction} scores {condition} ({estimate}, {p_value}). "
                "That does not show that it causes them."
            )
        if unadjusted["p_value"] <= SIGNIFICANCE_LEVEL:
            direction = "higher" if unadjusted["difference"] > 0 else "lower"
            return (
                f"Highlighted sections score {direction} overall, but {condition} the difference "
                f"could be chance ({estimate}, {p_value})."
            )
        return f"The difference in scores {condition} could be chance ({estimate}, {p_value})."

    def _format_table(self) -> pd.DataFrame:
        has_subjects = self.table["subject"].nunique() > 1
        table = self.table.set_index(["subject", "comparison"])
        table["p_value"] = table["p_value"].map(format_p_value)
        return table if has_subjects else table.droplevel("subject")

    def __repr__(self) -> str:
        table = self._format_table().to_string(float_format="{:.3f}".format, max_rows=16)
        return "\n".join([self.verdict, table, *self.notes])

    def _repr_html_(self) -> str:
        return render_result_html(self.verdict, self.notes, self._format_table())


def highlight_benefit(highlights: Highlights, scores: Source) -> Benefit:
    """Compare scores on the sections that students highlighted with scores on the others.

    The comparison is observational, and is validated on simulated data only.

    Args:
        highlights: The result of `read_highlights`.
        scores: A file or DataFrame with `student`, `section`, and either `score` or `question` and
            `correct`, which enable a Rasch adjustment for difficulty. An optional `subject` column
            adds results per subject.

    Returns:
        A `Benefit`.

    Raises:
        InputError: If no student or section matches, or a section has several subjects.

    Example:
        >>> lw.highlight_benefit(highlights, "quiz.csv").verdict
    """
    spans = validate_highlights(highlights).table
    spans = spans[spans["end"] > spans["start"]]
    all_scores = read_matched_scores(scores, highlights.students, highlights.sections)
    answers = all_scores[all_scores["section"].isin(list(highlights.sections))]
    pairs = pd.MultiIndex.from_frame(spans[_SESSION_KEYS]).unique()
    if highlights.sections:
        validate_score_ids(all_scores, "section", highlights.sections)
    if highlights.students:
        validate_score_ids(answers, "student", highlights.students)
    rasch, answers = _add_residuals(answers)
    keys = [*_SESSION_KEYS, *(["subject"] if "subject" in answers else [])]
    means = answers.groupby(keys)[["score", "question_residual", "full_residual"]].mean()
    sessions = means.reset_index()
    if sessions.duplicated(_SESSION_KEYS).any():
        section = sessions.loc[sessions.duplicated(_SESSION_KEYS), "section"].iloc[0]
        raise InputError(f"Section {section!r} has several subjects in the scores. Give it one.")
    sessions["highlighted"] = pd.MultiIndex.from_frame(sessions[_SESSION_KEYS]).isin(pairs)
    subsets = {_ALL_SUBJECTS: sessions}
    if "subject" in sessions and sessions["subject"].nunique() > 1:
        subsets |= {str(name): subset for name, subset in sessions.groupby("subject")}
    rows = [row for name, subset in subsets.items() for row in _compute_comparisons(name, subset)]
    table, highlighted_count = pd.DataFrame(rows), int(sessions["highlighted"].sum())
    notes = [
        f"{highlighted_count:,} of {format_count(len(sessions), 'session')} have highlights. "
        "A session is one student on one section.",
        "Difficulty is each question's, from a Rasch model."
        if rasch
        else "Difficulty is each section's mean. A Rasch model needs right and wrong answers.",
    ]
    if table["p_value"].isna().any():
        notes.append("NaN marks a comparison for which too few students differ in highlighting.")
    if len(subsets) > 1:
        notes.append("The subjects' p-values are not corrected for their number.")
    if count := len(all_scores) - len(answers):
        notes.append(
            f"Left out {format_count(count, 'score')} on sections that the highlights lack."
        )
    if count := len(pairs) - highlighted_count:
        notes.append(f"Left out {format_count(count, 'highlighted session')} with no score.")
    return Benefit(table, sessions[[*keys, "highlighted", "score"]], rasch, notes)


def _add_residuals(answers: pd.DataFrame) -> tuple[Rasch | None, pd.DataFrame]:
    """Add each score's residual given its question, and given its question and student.

    The expected scores come from a Rasch model. If none can be fitted, the residuals are the
    scores.
    """
    score = answers["score"]
    if "question" in answers and score.isin([0, 1]).all():
        # Sections often number their questions from 1.
        questions = answers.groupby(["section", "question"])["score"]
        question, outcome_counts = questions.ngroup(), questions.nunique()
        if outcome_counts.max() > 1:
            rasch = Rasch().fit_answers(answers["student"], question, score)
            difficulty = rasch.difficulties_.to_numpy()[question]
            rasch.difficulties_.index = rasch.table_.index = outcome_counts.index
            ability = answers["student"].map(rasch.abilities_)
            return rasch, answers.assign(
                question_residual=score - rasch.probability(np.zeros(len(score)), difficulty),
                full_residual=score - rasch.probability(ability, difficulty),
            )
    return None, answers.assign(question_residual=score, full_residual=score)


def _compute_comparisons(subject: str, sessions: pd.DataFrame) -> list[dict[str, object]]:
    # The paper's Table 3: two means for each student who has both kinds of session.
    means = sessions.groupby(["student", "highlighted"])["score"].mean().reset_index()
    contrasts = [
        _estimate_contrast(sessions, "score", []),
        _estimate_contrast(sessions, "question_residual", ["section"]),
        _estimate_contrast(means[means.duplicated("student", keep=False)], "score", ["student"]),
        _estimate_contrast(sessions, "full_residual", _SESSION_KEYS),
    ]
    named_contrasts = zip(COMPARISONS, contrasts, strict=True)
    return [{"subject": subject, "comparison": name, **row} for name, row in named_contrasts]


def _estimate_contrast(
    sessions: pd.DataFrame, outcome: str, fixed_effects: Sequence[str]
) -> dict[str, float]:
    """Regress `outcome` on `highlighted`, with an intercept per level of each of `fixed_effects`.

    The standard error is clustered by student. Following Bell and McCaffrey, high leverage of few
    students increases it and reduces the degrees of freedom.
    """
    student = pd.factorize(sessions["student"])[0]
    missing = dict.fromkeys(_ESTIMATE_COLUMNS, np.nan) | {"students": len(set(student))}
    if sessions["highlighted"].nunique() < 2:
        return missing
    treatment = sessions["highlighted"].to_numpy(float)
    groups = [pd.factorize(sessions[name])[0] for name in fixed_effects] or [np.zeros_like(student)]
    x, y = _compute_residuals(groups, treatment, sessions[outcome].to_numpy(float))
    if (sum_of_squares := x @ x) < _TOLERANCE:
        return missing
    difference = x @ y / sum_of_squares
    if abs(difference) < _TOLERANCE * sessions["score"].abs().max():
        difference = 0.0
    baseline = sessions["score"].mean() - difference * treatment.mean()
    means = {"highlighted": baseline + difference, "not_highlighted": baseline}
    estimates = missing | means | {"difference": difference}
    leverage = np.bincount(student, x**2) / sum_of_squares
    degrees_of_freedom = 1 / (leverage @ leverage) - 1
    contributes = np.abs(x) > _TOLERANCE
    group_sizes = (len(set(student[contributes & (treatment == level)])) for level in (0, 1))
    # Clustering accounts for the student effects; each section effect costs a degree of freedom.
    section_effects = sessions["section"].nunique() - 1 if "section" in fixed_effects else 0
    if min(group_sizes) < _MIN_STUDENTS or degrees_of_freedom < 1:
        return estimates
    influence = np.bincount(student, x * (y - difference * x)) / sum_of_squares
    standard_error = np.sqrt(
        (influence**2 / (1 - leverage)).sum() * len(x) / (len(x) - section_effects)
    )
    margin = stats.t.ppf(1 - SIGNIFICANCE_LEVEL / 2, degrees_of_freedom) * standard_error
    p_value = (
        2 * stats.t.sf(abs(difference) / standard_error, degrees_of_freedom)
        if standard_error
        else float(not difference)
    )
    return estimates | {"low": difference - margin, "high": difference + margin, "p_value": p_value}


def _compute_residuals(groups: list[NDArray[Any]], *columns: NDArray[Any]) -> list[NDArray[Any]]:
    """Return each column's residuals from a least-squares fit on the indicators of `groups`."""
    rows = np.arange(len(groups[0]))
    blocks = [
        sparse.csr_array((np.bincount(codes)[codes] ** -0.5, (rows, codes))) for codes in groups
    ]
    indicators = sparse.hstack(blocks, "csr")
    return [
        column - indicators @ lsmr(indicators, column, atol=1e-12, btol=1e-12, maxiter=2000)[0]
        for column in columns
    ]
