"""Compares two methods against reviewers' blind picks (the paper's Table 7)."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import pandas as pd

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count
from lector_widgets.result_html import render_titled_html
from lector_widgets.review.journal import get_slide_id
from lector_widgets.review.records import Ballot, compute_digest
from lector_widgets.review.slide_matching import SlideKey
from lector_widgets.stats import (
    SIGNIFICANCE_LEVEL,
    compute_clustered_mean,
    compute_krippendorff_alpha,
    compute_paired_p_value,
)

MEASURES = ["precision", "recall", "f1"]
RANDOM, DIFFERENCE = "at random", "difference"

Relevance = Mapping[str, float]
"""The probability that each term is relevant to a slide."""
_Case = tuple[int, Ballot, Relevance]  # starts with the slide's index


class Comparison:
    """Precision, recall and F1 of two methods in a blind review, from `Review.comparison`.

    Attributes:
        methods: The two method names.
        table: `level` (slide or reviewer), `method`, `measure`, `mean`, `sd`, the 95% interval
            `low` to `high` and, for the difference between the methods, `p_value`.
        agreement: Krippendorff's alpha between reviewers, or NaN if it is undefined.
        slides: The number of rated slides.
        ratings: The number of finished ratings with at least one pick.
        reviewers: The number of reviewers who gave those ratings.
    """

    def __init__(self, ballots: Sequence[tuple[Ballot, SlideKey | None]]) -> None:
        self.methods = list(ballots[0][0].proposals)
        # Independently created files may have different proposals for one slide.
        ballot_groups: dict[tuple[Hashable, str], list[Ballot]] = {}
        for ballot, slide_key in ballots:
            if ballot.finished:
                proposal_hash = compute_digest(sorted(ballot.proposals.items()))
                slide_id = get_slide_id(ballot, slide_key)
                ballot_groups.setdefault((slide_id, proposal_hash), []).append(ballot)
        slide_ids = dict.fromkeys(slide_id for slide_id, _ in ballot_groups)
        indexes = {slide_id: i for i, slide_id in enumerate(slide_ids)}
        indexed = [(indexes[slide_id], group) for (slide_id, _), group in ballot_groups.items()]
        ratings = [(slide, ballot) for slide, group in indexed for ballot in group if ballot.picked]
        if not ratings:
            raise InputError("No slide is finished with a pick yet. Pick terms, then press Enter.")
        consensus = [(slide, group[0], _compute_consensus(group)) for slide, group in indexed]
        levels: dict[str, list[_Case]] = {
            "slide": [case for case in consensus if case[2]],
            "reviewer": [(i, ballot, dict.fromkeys(ballot.picked, 1.0)) for i, ballot in ratings],
        }
        rows = [(level, *row) for level in levels for row in self._summarize_cases(levels[level])]
        columns = ["level", "method", "measure", "mean", "sd", "low", "high", "p_value"]
        self.table = pd.DataFrame(rows, columns=columns)
        self.agreement = _compute_agreement(list(ballot_groups.values()))
        self.slides, self.ratings = len({slide for slide, _ in ratings}), len(ratings)
        self.reviewers = len({ballot.reviewer for _, ballot in ratings})
        self._excluded_count = len(ballots) - len(ratings)

    @property
    def conclusion(self) -> str:
        """The difference in F1, its significance and the reviewers' agreement, as text."""
        differences = self.table.query("method == @DIFFERENCE and measure == 'f1'")
        sentences = []
        for level, difference, p_value in differences[["level", "mean", "p_value"]].to_numpy():
            leader, points = self.methods[int(difference < 0)], 100 * abs(difference)
            lead = f"{leader} leads by {points:.1f} points of F1"
            claim = "neither leads" if np.isclose(difference, 0) else lead
            verb = "is unlikely to be" if p_value < SIGNIFICANCE_LEVEL else "could be"
            p_text = _format_p_value(p_value)
            sentences.append(f"At {level} level {claim}, which {verb} chance ({p_text}).")
        sentences.append(
            "Agreement needs two reviewers on one slide, picking some of its terms."
            if np.isnan(self.agreement)
            else f"Agreement between reviewers: {self.agreement:.2f} (0 is chance, 1 is full)."
        )
        if self._excluded_count:
            ratings = format_count(self._excluded_count, "rating")
            sentences.append(f"Left out: {ratings}, unfinished or empty.")
        return " ".join(sentences)

    def __repr__(self) -> str:
        return f"<Comparison: {self._format_headline()}. {self.conclusion}>"

    def _repr_html_(self) -> str:
        estimates = self.table[["mean", "low", "high", "p_value"]].to_numpy()
        rows = pd.MultiIndex.from_frame(self.table[["level", "method"]].drop_duplicates())
        cells = np.reshape([_format_estimate(*row) for row in estimates], (len(rows), -1))
        wide_table = pd.DataFrame(cells, rows, ["Precision", "Recall", "F1"])
        notes = ["Percentages, with 95% intervals.", self.conclusion]
        return render_titled_html(self._format_headline(), wide_table.to_html(), notes)

    def _format_headline(self) -> str:
        return (
            f"{' against '.join(self.methods)}, from {format_count(self.ratings, 'rating')} of "
            f"{format_count(self.slides, 'slide')} by {format_count(self.reviewers, 'reviewer')}"
        )

    def _summarize_cases(self, cases: Sequence[_Case]) -> list[tuple[object, ...]]:
        slides = [slide for slide, _, _ in cases]
        metrics = np.array([_compute_metrics(case, self.methods) for case in cases])
        rows: list[tuple[object, ...]] = []
        for i, method in enumerate([*self.methods, RANDOM, DIFFERENCE]):
            for measure, values in zip(MEASURES, metrics[:, i].T, strict=True):
                mean, *bounds = compute_clustered_mean(values, slides)
                is_paired = method == DIFFERENCE
                low, high = np.clip(bounds, -1 if is_paired else 0, 1)
                p_value = compute_paired_p_value(values, slides) if is_paired else np.nan
                rows.append((method, measure, mean, pd.Series(values).std(), low, high, p_value))
        return rows


def _compute_metrics(case: _Case, methods: Sequence[str]) -> np.ndarray:
    """Return precision, recall and F1 for each method, a random draw and their difference."""
    _, ballot, relevance = case
    relevant = sum(relevance.values())

    def score_hits(hits: float, proposed: int) -> np.ndarray:
        return np.array([hits / (proposed or 1), hits / relevant, 2 * hits / (proposed + relevant)])

    proposals = [ballot.proposals[method] for method in methods]
    hit_counts = [sum(relevance.get(term, 0) for term in terms) for terms in proposals]
    first, second = map(score_hits, hit_counts, map(len, proposals))
    random_metrics = [score_hits(n * relevant / len(ballot.pool), n) for n in map(len, proposals)]
    return np.array([first, second, np.mean(random_metrics, axis=0), first - second])


def _compute_consensus(ballots: Sequence[Ballot]) -> Relevance:
    """Return the `limit` most picked terms. Terms that tie for the last ranks share them."""
    votes = Counter(term for ballot in ballots for term in ballot.picked)
    limit, tie_counts = ballots[0].limit, Counter(votes.values())
    ranks = {count: sum(other > count for other in votes.values()) for count in tie_counts}
    return {term: min(1, max(0, limit - ranks[n]) / tie_counts[n]) for term, n in votes.items()}


def _compute_agreement(ballot_groups: Sequence[Sequence[Ballot]]) -> float:
    """Return Krippendorff's alpha, with each (slide, term) as an item that is picked or passed."""
    items = ((term, group) for group in ballot_groups for term in group[0].pool)
    picks = [[term in ballot.picked for ballot in group] for term, group in items]
    return compute_krippendorff_alpha([(sum(item), len(item) - sum(item)) for item in picks])


def _format_estimate(mean: float, low: float, high: float, p_value: float) -> str:
    interval = "" if np.isnan(low) else f" ({100 * low:.1f} to {100 * high:.1f})"
    p_text = "" if np.isnan(p_value) else f", {_format_p_value(p_value)}"
    return f"{100 * mean:.1f}{interval}{p_text}"


def _format_p_value(p_value: float) -> str:
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"
