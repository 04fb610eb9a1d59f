"""The default ranker: jump counts, shrunk toward a conditional logit of the jump features."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize

from lector_widgets.array_types import FloatArray, IndexArray
from lector_widgets.navigation import rankers
from lector_widgets.navigation.features import (
    DECK_FEATURE_COUNT,
    FEATURE_PRIORS,
    ContentFeatures,
    JumpFeatures,
    SparseSums,
    VoteCounter,
)
from lector_widgets.navigation.inputs import JumpCounts, PageIndex, PagePairs, TrainingData
from lector_widgets.navigation.rankers import MIN_REASON_SHARE, ReasonFormatter, format_students

_CAUSES = list(dict.fromkeys(prior.cause for prior in FEATURE_PRIORS))
_CAUSE_MASKS = np.array([[prior.cause == cause for prior in FEATURE_PRIORS] for cause in _CAUSES])
_PRIOR_MEAN = np.array([prior.mean for prior in FEATURE_PRIORS], float)
_PRIOR_SD = np.array([prior.sd for prior in FEATURE_PRIORS], float)
_TYPE_PRIOR_SD = 0.2 * _PRIOR_SD  # the prior SD of a type's weights around the overall weights

_STRENGTHS = 2.0 ** np.arange(0, 11, 0.5)
_DEFAULT_STRENGTH = 16.0

# The sample sizes are enough for about 30 weights; the counters use every jump.
_MAX_SHORT_JUMPS, _MAX_LONG_JUMPS = 500, 2000
_SAMPLING_RADIUS = 10  # pages; the sampling probability decreases beyond this distance
_MIN_REASON_LIFT = 0.25  # in log-odds, relative to the deck's average page


@dataclass(frozen=True)
class ChoiceSet:
    """The candidates of several choices, with each choice's candidates contiguous."""

    features: FloatArray  # features × candidates
    bias: FloatArray  # a fixed offset of each candidate's utility
    sizes: IndexArray  # the number of candidates of each choice
    chosen: NDArray[np.bool_]  # True for exactly one candidate of each choice


class LogitRanker:
    """Scores a page by the probability that a jump from the start ends on it."""

    def __init__(self, data: TrainingData) -> None:
        self._data, self._page_index = data, data.page_index
        jumps, page_index = data.jumps, data.page_index
        self._content = ContentFeatures(data.topics, page_index)
        self._features = JumpFeatures(data.all_jumps, page_index, self._content)
        self._counts = {
            name: DirichletCounts(type_jumps, page_index)
            for name, type_jumps in data.group_by_type().items()
        }
        self._has_jumps = np.isin(page_index.deck_start, page_index.deck_start[jumps.start])
        self._weights = dict.fromkeys(self._counts, _PRIOR_MEAN)
        self._cold_start_weights = _PRIOR_MEAN
        if len(jumps.start):
            self._fit(jumps)

    def score(
        self, material: str, starts: IndexArray, student_type: str | None
    ) -> tuple[FloatArray, ReasonFormatter]:
        page_index = self._page_index
        pairs = page_index.list_pairs(starts)
        features = self._features.compute_features(pairs)
        has_jumps = self._has_jumps[starts[0]]
        weights = self._weights[student_type] if has_jumps else self._cold_start_weights
        allowed = abs(page_index.get_offsets(pairs)) >= self._data.min_distance
        utility = np.where(allowed, weights @ features, -np.inf)
        prior = _compute_softmax(utility, page_index.deck_length[starts])
        posterior, prior_weight = prior, np.ones(len(prior))
        for name in dict.fromkeys([None, student_type]):
            posterior, shrinkage = self._counts[name].shrink_to_prior(pairs, posterior)
            prior_weight *= shrinkage
        average = features @ allowed / max(allowed.sum(), 1)

        def format_reason(index: int) -> str:
            start, end = int(pairs.start[index]), int(pairs.end[index])
            # A cause is reported only if its feature is present and raises the score.
            lifts = _CAUSE_MASKS @ (weights * (features[:, index] - average))
            lifts[1:] *= _CAUSE_MASKS[1:] @ ((features[:, index] > 0) & (weights > 0))
            cause_lifts = dict(zip(_CAUSES, lifts, strict=True))
            count_share = 0
            if self._counts[None].count_students(start, end):
                count_odds = np.exp(max(cause_lifts["jump_count"], 0))
                count_share = 1 - prior_weight[index] * prior[index] / count_odds / posterior[index]
            causes = select_causes(cause_lifts, count_share)
            phrases = (self._format_cause(cause, start, end, student_type) for cause in causes)
            return "; ".join(phrases)

        return posterior, format_reason

    def _fit(self, jumps: JumpCounts) -> None:
        data, rng = self._data, np.random.default_rng(self._data.random_state)
        sample, votes = _sample_jumps(jumps, self._page_index, rng)
        choices = _build_choices(sample, self._features, data, rng)

        def compute_prior(weights: FloatArray) -> FloatArray:
            probability = _compute_softmax(weights @ choices.features + choices.bias, choices.sizes)
            return np.asarray((probability / np.exp(choices.bias))[choices.chosen])

        weights = self._weights[None] = fit_logit(choices, votes, _PRIOR_MEAN, _PRIOR_SD)
        overall = self._counts[None]
        overall.fit_strength(sample, votes, compute_prior(weights))
        for name, mask in data.type_masks.items():
            type_votes = votes * mask[sample.student]
            self._weights[name] = fit_logit(choices, type_votes, weights, _TYPE_PRIOR_SD)
            posterior, _ = overall.shrink_to_prior(sample, compute_prior(self._weights[name]))
            self._counts[name].fit_strength(sample, type_votes, posterior)
        if not self._has_jumps.all():
            # Decks with no jumps lack the deck features, so the others are refitted without them.
            shared = slice(-DECK_FEATURE_COUNT)
            reduced = replace(choices, features=choices.features[shared])
            fitted = fit_logit(reduced, votes, weights[shared], _PRIOR_SD[shared])
            self._cold_start_weights = np.pad(fitted, (0, DECK_FEATURE_COUNT))

    def _format_cause(self, cause: str, start: int, end: int, student_type: str | None) -> str:
        page_index, features = self._page_index, self._features
        key, reverse_key = page_index.encode_pair(start, end), page_index.encode_pair(end, start)
        match cause:
            case "defines":
                return self._content.get_definition_phrase(start, end)
            case "jump_count":
                type_count = self._counts[student_type].count_students(start, end)
                count = type_count or self._counts[None].count_students(start, end)
                return rankers.format_jump_count(count, student_type if type_count else None)
            case "similar":
                return rankers.SIMILAR_REASON
            case "stops":
                count = features.stops.student_counts[end]
                return f"{format_students(count)} stopped to read that page"
            case "popular":
                count = features.arrivals.student_counts.get_scalar(end)
                return f"{format_students(count)} jumped to that page"
            case "reverse":
                count = features.pairs.student_counts.get_scalar(reverse_key)
                return f"{format_students(count)} came here from there"
            case "nearby":
                count = features.nearby.student_counts.get_scalar(key)
                return f"{format_students(count)} went there from pages near this one"
            case "first" | "last":
                return f"the {cause} page"
            case _:
                pages = page_index.page_number
                return rankers.format_offset(int(pages[end] - pages[start]))


class DirichletCounts:
    """The Dirichlet posterior mean of jumps: (votes + strength × prior) / (total + strength)."""

    def __init__(self, jumps: JumpCounts, page_index: PageIndex) -> None:
        self._page_index = page_index
        start, end, student, counts = jumps
        self._pairs = VoteCounter(page_index.encode_pair(start, end), student, counts)
        votes = np.sqrt(counts)
        self._outgoing = np.bincount(start, votes, len(page_index))
        self._student_outgoing = SparseSums(page_index.encode_pair(student, start), votes)
        self.strength = _DEFAULT_STRENGTH

    def count_students(self, start: int, end: int) -> float:
        """Return the number of students who jumped from `start` to `end`."""
        return self._pairs.student_counts.get_scalar(self._page_index.encode_pair(start, end))

    def shrink_to_prior(
        self, pairs: PagePairs | JumpCounts, prior: FloatArray
    ) -> tuple[FloatArray, FloatArray]:
        """Return each pair's posterior probability, and the prior's weight in it."""
        votes, outgoing = self._get_votes(pairs)
        total = outgoing + self.strength
        return (votes + self.strength * prior) / total, self.strength / total

    def fit_strength(self, jumps: JumpCounts, sample_weight: FloatArray, prior: FloatArray) -> None:
        """Select the strength that best predicts each student's jumps from the other students'."""
        votes, outgoing = self._get_votes(jumps)
        strengths = _STRENGTHS[:, None]
        posterior = (votes + strengths * prior.clip(1e-300)) / (outgoing + strengths)
        penalty = np.log(_STRENGTHS / _DEFAULT_STRENGTH) ** 2 / 4  # dominates with few jumps
        self.strength = float(_STRENGTHS[np.argmax(np.log(posterior) @ sample_weight - penalty)])

    def _get_votes(self, pairs: PagePairs | JumpCounts) -> tuple[FloatArray, FloatArray]:
        outgoing = self._outgoing[pairs.start].astype(float)
        if pairs.student is not None:
            student_keys = self._page_index.encode_pair(pairs.student, pairs.start)
            outgoing -= self._student_outgoing[student_keys]
        key = self._page_index.encode_pair(pairs.start, pairs.end)
        return self._pairs.get_votes(key, pairs.student), outgoing


def _sample_jumps(
    jumps: JumpCounts, page_index: PageIndex, rng: np.random.Generator
) -> tuple[JumpCounts, FloatArray]:
    """Return a stratified sample of `jumps`, and the number of votes that each represents.

    One-page jumps are a separate stratum, because they far outnumber longer jumps.
    """
    is_short = abs(page_index.get_offsets(jumps)) == 1
    rows, weights = [], []
    for stratum, limit in ((is_short, _MAX_SHORT_JUMPS), (~is_short, _MAX_LONG_JUMPS)):
        rows.append(np.sort(rng.permutation(np.flatnonzero(stratum))[:limit]))
        weights.append(np.full(len(rows[-1]), max(stratum.sum() / limit, 1)))
    sample = jumps.select(np.concatenate(rows))
    return sample, np.concatenate(weights) * np.sqrt(sample.counts)


def _build_choices(
    jumps: JumpCounts, features: JumpFeatures, data: TrainingData, rng: np.random.Generator
) -> ChoiceSet:
    """Return each jump as a choice among sampled candidates, with leave-one-out features."""
    blocks = np.array_split(np.arange(len(jumps.start)), len(jumps.start) // 200 + 1)
    parts = [_sample_candidates(jumps, block, data, rng) for block in blocks]
    choice, end = (np.concatenate(columns) for columns in zip(*parts, strict=True))
    pairs = PagePairs(jumps.start[choice], end, jumps.student[choice])
    # Subtracting the log sampling probability corrects the weights for the sampling.
    bias = -np.log(_compute_sampling_rate(pairs, data.page_index))
    chosen = end == jumps.end[choice]
    return ChoiceSet(features.compute_features(pairs), bias, np.bincount(choice), chosen)


def _sample_candidates(
    jumps: JumpCounts, block: IndexArray, data: TrainingData, rng: np.random.Generator
) -> tuple[IndexArray, IndexArray]:
    """Return the jump index and the end page of each candidate, including the chosen one."""
    page_index = data.page_index
    pairs = page_index.list_pairs(jumps.start[block])
    choice = block.repeat(page_index.deck_length[jumps.start[block]])
    is_drawn = rng.random(len(choice)) < _compute_sampling_rate(pairs, page_index)
    is_allowed = abs(page_index.get_offsets(pairs)) >= data.min_distance
    mask = is_drawn & is_allowed | (pairs.end == jumps.end[choice])
    return choice[mask], pairs.end[mask]


def _compute_sampling_rate(pairs: PagePairs, page_index: PageIndex) -> FloatArray:
    position = pairs.end - page_index.deck_start[pairs.end]
    is_boundary = (position == 0) | (position == page_index.deck_length[pairs.end] - 1)
    distance = np.maximum(abs(pairs.end - pairs.start), _SAMPLING_RADIUS)
    return np.where(is_boundary, 1, _SAMPLING_RADIUS / distance)


def _compute_softmax(utility: FloatArray, sizes: IndexArray) -> FloatArray:
    """Return the softmax within each group of `sizes` candidates, or zeros for a group of -inf."""
    starts = sizes.cumsum() - sizes
    exponentials = np.exp(utility - np.maximum.reduceat(utility, starts).clip(-1e300).repeat(sizes))
    return np.asarray(exponentials / np.add.reduceat(exponentials, starts).clip(1).repeat(sizes))


def fit_logit(
    choices: ChoiceSet, sample_weight: FloatArray, prior_mean: FloatArray, prior_sd: FloatArray
) -> FloatArray:
    """Return the conditional logit's MAP weights under a normal prior."""
    features, sizes = choices.features, choices.sizes
    starts, candidate_weight = sizes.cumsum() - sizes, sample_weight.repeat(sizes)
    # Single precision suffices for the Hessian, which takes most of the time.
    features_float32 = features.astype(np.float32)

    def predict_proba(weights: FloatArray) -> FloatArray:
        return _compute_softmax(weights @ features + choices.bias, sizes)

    def compute_loss(weights: FloatArray) -> tuple[float, FloatArray]:
        probability, z_scores = predict_proba(weights), (weights - prior_mean) / prior_sd
        log_loss = -sample_weight @ np.log(probability[choices.chosen].clip(1e-300))
        residuals = candidate_weight * (probability - choices.chosen)
        gradient = features @ residuals + z_scores / prior_sd
        return log_loss + z_scores @ z_scores / 2, gradient

    def compute_hessian(weights: FloatArray) -> FloatArray:
        probability = predict_proba(weights).astype(np.float32)
        means = np.add.reduceat(features_float32 * probability, starts, axis=1)
        scaled = features_float32 * np.sqrt(probability * candidate_weight, dtype=np.float32)
        covariance = scaled @ scaled.T - (means * sample_weight) @ means.T
        return np.asarray(covariance + np.diag(prior_sd**-2.0))

    options = {"gtol": 1e-4 * (1 + sample_weight.sum()), "initial_trust_radius": 4.0}
    result = minimize(
        compute_loss,
        prior_mean,
        jac=True,
        hess=compute_hessian,
        method="trust-exact",
        options=options,
    )
    return np.asarray(result.x)


def select_causes(lifts: Mapping[str, float], count_share: float) -> list[str]:
    """Select the causes to report, from their `lifts` and the score's `count_share`.

    A definition with a sufficient lift comes first, then the jump count. Other causes divide the
    rest of the score in proportion to their lifts, and the largest are added up to a total of two.
    """
    large_lifts = {cause: lift for cause, lift in lifts.items() if lift >= _MIN_REASON_LIFT}
    priority = {"defines": "defines" in large_lifts, "jump_count": count_share > 0}
    causes = [cause for cause, applies in priority.items() if applies]
    for cause in sorted(large_lifts, key=large_lifts.__getitem__, reverse=True):
        share = (1 - count_share) * large_lifts[cause] / sum(large_lifts.values())
        if cause not in causes and len(causes) < 2 and (share >= MIN_REASON_SHARE or not causes):
            causes.append(cause)
    return causes or ["distance"]
