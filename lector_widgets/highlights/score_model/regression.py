"""Ridge regression, forward selection and Bayesian model averaging of scores on highlights.

Every fit takes a matrix of scores, with a column per permutation. The `fit_*_ridge` functions
expect centered features and scores, and `dof` is their degrees of freedom. Evidence is the log
Bayes factor against no association.
"""

from collections.abc import Callable
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import logsumexp

from lector_widgets.array_types import BoolArray, FloatArray, IndexArray
from lector_widgets.highlights.representations import (
    Features,
    Representation,
    compute_component_scores,
    compute_part_shares,
)
from lector_widgets.highlights.sections import (
    Section,
    split_equal_parts,
    split_fixed_length,
    split_sentences,
)

# The share of the scores' variance that the features explain, and its prior probability.
_R2_GRID = np.array([0.02, 0.07, 0.15, 0.25, 0.4, 0.6, 0.8, 0.95, 0.995])
_R2_PRIOR = np.array([0.2, 0.2, 0.2, 0.2, 0.12, 0.05, 0.02, 0.008, 0.002])
# 1 is ordinary ridge. 3 concentrates the prior on the leading components, such as reader types.
_EIGENVALUE_POWERS = (1, 3)
_RANK_TOLERANCE = 1e-10

_SIZE_PRIOR = np.array([1.0, 2, 3, 2, 2, 1])  # of there being 1, 2, ... key passages
_EFFECT_VARIANCE_RATIO = 0.08  # of a typical key passage's effect to the noise
_POSITIVE_PRIOR = 0.8  # the probability that a key passage's coefficient is positive

_MAX_PARTS = 1000  # in a section with at most this many words, each word is a part
_FALLBACK_SENTENCE_WORDS, _MAX_MEAN_SENTENCE_WORDS = 10, 60  # the fallback is for unpunctuated text


class RidgeFit(NamedTuple):
    """The evidence and the coefficients for each column of scores."""

    evidence: FloatArray
    coefficients: FloatArray


def fit_fixed_ridge(features: FloatArray, scores: FloatArray, penalty: float) -> RidgeFit:
    """Minimize the squared error plus `penalty` times the squared coefficients."""
    eigenvalues, eigenvectors = _decompose_gram_matrix(features)
    dual = eigenvectors @ (eigenvectors.T @ scores / (eigenvalues + penalty)[:, None])
    return RidgeFit(np.zeros(scores.shape[1]), features.T @ dual)


def fit_averaged_ridge(features: FloatArray, scores: FloatArray, dof: int) -> RidgeFit:
    """Average ridge regressions over penalties, each weighted by its marginal likelihood."""
    eigenvalues, eigenvectors = _decompose_gram_matrix(features)
    if not len(eigenvalues):
        return fit_fixed_ridge(features, scores, 1)
    projections = eigenvectors.T @ scores
    spectra = [eigenvalues**power / (eigenvalues**power).sum() for power in _EIGENVALUE_POWERS]
    odds = _R2_GRID / (1 - _R2_GRID)
    signal_to_noise = dof * np.vstack([np.outer(odds, spectrum) for spectrum in spectra])
    shrinkage = signal_to_noise / (1 + signal_to_noise)
    unexplained = 1 - shrinkage @ projections**2 / compute_sum_of_squares(scores)
    complexity = np.log1p(signal_to_noise).sum(axis=1, keepdims=True)
    evidence = -(complexity + dof * np.log(unexplained)) / 2
    total, weights = _compute_posterior(evidence, np.tile(_R2_PRIOR, len(_EIGENVALUE_POWERS)))
    dual = eigenvectors @ (shrinkage.T @ weights * projections / eigenvalues[:, None])
    return RidgeFit(total, features.T @ dual)


def _compute_posterior(evidence: FloatArray, prior: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the evidence of a mixture of models (the rows), and each one's posterior weight."""
    joint = evidence + np.log(prior / prior.sum())[:, None]
    total = logsumexp(joint, axis=0)
    return total, np.exp(joint - total)


def compute_sum_of_squares(scores: FloatArray) -> FloatArray:
    """Return each column's sum of squares, or 1 where it is 0, so that it is a safe divisor."""
    squares = (scores**2).sum(axis=0)
    return np.where(squares > 0, squares, 1.0)


def _decompose_gram_matrix(features: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the nonzero eigenpairs of features × featuresᵀ, via the smaller Gram matrix."""
    is_wide = features.shape[1] > len(features)
    gram = features @ features.T if is_wide else features.T @ features
    eigenvalues, vectors = np.linalg.eigh(gram)
    is_nonzero = eigenvalues > _RANK_TOLERANCE * max(eigenvalues[-1], 1)
    eigenvalues, vectors = eigenvalues[is_nonzero], vectors[:, is_nonzero]
    return eigenvalues, vectors if is_wide else features @ vectors / np.sqrt(eigenvalues)


def fit_stepwise_ridge(features: FloatArray, scores: FloatArray, dof: int) -> RidgeFit:
    """Average ridge fits on the first 1, 2, ... features of a forward selection, by evidence.

    This suits scores that depend on a few key passages. A step's evidence is the mean Bayes factor
    of all its candidates, which corrects for the selection.
    """
    squares = (features**2).sum(axis=0)
    varying = np.flatnonzero(squares > 1e-9)
    if len(varying) < 2:
        return fit_fixed_ridge(0 * features, scores, 1)
    # A weighted mean, so that rarely highlighted passages do not determine the scale.
    typical_variance = float((squares**2).sum() / squares.sum()) / dof
    penalty = typical_variance / _EFFECT_VARIANCE_RATIO
    scale = np.sqrt(compute_sum_of_squares(scores))
    candidates = np.ascontiguousarray(features[:, varying].T, np.float32)
    columns, step_count = np.arange(scores.shape[1]), min(len(_SIZE_PRIOR), len(varying))

    # Score columns × candidates, with the selected features regressed out of both.
    products = (scores / scale).T.astype(np.float32) @ candidates.T
    squared_norms = np.tile((squares[varying] + penalty).astype(np.float32), (len(columns), 1))
    unexplained = np.ones((len(columns), 1), np.float32)
    basis: list[FloatArray] = []
    selected = np.zeros((len(columns), step_count), np.intp)
    evidence, fitted = np.zeros((step_count, len(columns))), np.zeros((step_count, *selected.shape))
    for step in range(step_count):
        gains = products**2 / (squared_norms * unexplained)
        log_residuals = np.log(np.maximum(1 - gains, 1e-6))
        log_factors = -(dof * log_residuals + np.log(squared_norms / penalty)) / 2
        log_factors += (products > 0) * np.float32(np.log(_POSITIVE_PRIOR / (1 - _POSITIVE_PRIOR)))
        log_factors[columns[:, None], selected[:, :step]] = -np.inf
        selected[:, step] = best = log_factors.argmax(axis=1)
        log_factors -= (maximum := log_factors[columns, best])[:, None]
        mean = np.exp(np.maximum(log_factors, -30)).sum(axis=1) / (len(varying) - step)
        evidence[step] = maximum + np.log(2 * (1 - _POSITIVE_PRIOR) * mean)

        new_feature = candidates[best]
        projection = sum(
            vector * (vector * new_feature).sum(axis=1, keepdims=True) for vector in basis
        )
        length = np.sqrt(squared_norms[columns, best])[:, None]
        basis.append((new_feature - projection) / length)
        overlaps = basis[-1] @ candidates.T
        score_loading = products[columns, best][:, None] / length
        products -= overlaps * score_loading
        squared_norms -= overlaps**2
        unexplained -= score_loading**2
        fitted[step, :, : step + 1] = products[columns[:, None], selected[:, : step + 1]] / penalty

    total, weights = _compute_posterior(evidence.cumsum(axis=0), _SIZE_PRIOR[:step_count])
    coefficients = np.zeros((features.shape[1], len(columns)))
    coefficients[varying[selected], columns[:, None]] = np.einsum("sc,scp->cp", weights, fitted)
    return RidgeFit(total, coefficients * scale)


class CandidateModel(NamedTuple):
    """Features, the regression method to fit on them, and the model's prior weight."""

    features: Features
    method: Literal["ridge", "stepwise"] = "ridge"
    prior: float = 1


ModelFactory = Callable[[IndexArray], list[CandidateModel]]
"""Returns models with features for all rows, derived from the given training rows only."""


class EnsembleFit(NamedTuple):
    """The evidence and predictions for each column of scores, and word weights for the first."""

    evidence: FloatArray
    predictions: FloatArray
    weights: FloatArray


def create_model_factory(
    section: Section, mask: BoolArray, representation: Representation
) -> ModelFactory:
    """Return the factory of the candidate models of `representation` for one section."""
    if representation.kind == "pca":
        return lambda rows: [
            CandidateModel(compute_component_scores(mask, mask[rows], representation))
        ]
    if representation.kind == "auto":
        amount = compute_part_shares(mask, split_equal_parts(section, 1))
        first_words = split_sentences(section)
        if len(section.words) > _MAX_MEAN_SENTENCE_WORDS * len(first_words):
            first_words = split_fixed_length(section, _FALLBACK_SENTENCE_WORDS)
        sentence_shares = compute_part_shares(mask, first_words)
        word_shares = compute_part_shares(mask, split_equal_parts(section, _MAX_PARTS))
        models = [
            CandidateModel(amount, "ridge", 0.05),
            CandidateModel(sentence_shares, "ridge", 0.2),
            CandidateModel(sentence_shares, "stepwise", 0.4),
            CandidateModel(word_shares, "ridge", 0.1),
            CandidateModel(word_shares, "stepwise", 0.25),
        ]
    else:
        first_words = representation.split_section(section)
        models = [CandidateModel(compute_part_shares(mask, first_words, representation.binary))]
    return lambda _: models


def fit_ensemble(
    models: list[CandidateModel],
    scores: FloatArray,
    sections: IndexArray,
    split: tuple[IndexArray, IndexArray],
    penalty: float | None,
) -> EnsembleFit:
    """Fit `models` on the training rows of `split`, and predict its test rows.

    The models are averaged by posterior probability. `sections` holds each row's section code, and
    each section has its own intercept.
    """
    train, test = split
    membership = sections[train] == np.arange(sections.max() + 1)[:, None]
    dof = len(train) - int(membership.any(axis=1).sum())
    membership[~membership.any(axis=1)] = True  # an unseen section gets the overall mean
    averaging = membership / membership.sum(axis=1, keepdims=True)

    intercepts = averaging @ scores[train]
    centered = scores[train] - intercepts[sections[train]]
    evidence, predictions, weights = [], [], []
    for (values, word_loadings), method, _ in models:
        features = values - (averaging @ values[train])[sections]
        if penalty is not None:
            fit = fit_fixed_ridge(features[train], centered, penalty)
        else:
            fit_ridge = fit_averaged_ridge if method == "ridge" else fit_stepwise_ridge
            fit = fit_ridge(features[train], centered, max(dof, 1))
        evidence.append(fit.evidence)
        predictions.append(features[test] @ fit.coefficients)
        weights.append(word_loadings @ fit.coefficients[:, 0])
    priors = np.array([model.prior for model in models], float)
    total, posterior = _compute_posterior(np.array(evidence), priors)
    averaged = intercepts[sections[test]] + np.einsum(
        "vc,vrc->rc", posterior, np.array(predictions)
    )
    return EnsembleFit(total, averaged, posterior[:, 0] @ np.array(weights))
