"""Fit the weights of `lector` and `structure`: `python -m benchmarks.fit` rewrites weights.json."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import expit, log_expit

from benchmarks.courses import (
    LabeledCourse,
    compute_match_key,
    load_deck_courses,
    load_slide_courses,
)
from lector_widgets.topics.corpus import Corpus
from lector_widgets.topics.extraction import build_corpus
from lector_widgets.topics.methods import METHODS
from lector_widgets.topics.methods.supervised import (
    WEIGHTS_PATH,
    TopicFeatures,
    Weights,
    compute_inherited_logits,
    compute_part_logits,
)

L2_PENALTY = 0.15
PRIOR_MEAN = 0.1
MIN_STANDARD_DEVIATION = 0.15  # keeps standardization from inflating a rare feature


class Sample(NamedTuple):
    """A course's features, and the gold terms of each of its labeled decks or slides."""

    corpus: Corpus
    features: TopicFeatures
    terms: dict[int, set[str]]

    def label_rows(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return the rows of labeled groups, indexed by group (`list`) and the `gold` flag."""
        table = table[table.index.isin(list(self.terms), level=0)]
        keys = [compute_match_key(label) for label in self.corpus.labels]
        rows = [(group, keys[topic] in self.terms[group]) for group, topic in table.index]
        return table.set_axis(pd.MultiIndex.from_tuples(rows, names=["list", "gold"]))


class Trainer:
    """Fits one method on the labeled courses, optionally holding one out."""

    def __init__(self, method: str, **options: Any) -> None:
        self._method, self._options = METHODS[method], options
        self._decks = {
            course.name: self._build_sample(course, "deck") for course in load_deck_courses()
        }
        self._slides = {
            course.name: self._build_sample(course, "slide") for course in load_slide_courses()
        }

    def fit(self, held_out: str = "") -> Weights:
        """Return weights fitted without the labels of the course named `held_out`."""
        decks = [sample for name, sample in self._decks.items() if name != held_out]
        deck, deck_bias = _fit_logistic_regression(
            sample.label_rows(sample.features.deck_features.droplevel(0, axis=1))
            for sample in decks
        )
        tables = []
        for sample in (sample for name, sample in self._slides.items() if name != held_out):
            slide_features = sample.features.slide_features.droplevel(0, axis=1)
            deck_logits = compute_part_logits(sample.features.deck_features, deck)
            log_odds = compute_inherited_logits(
                sample.corpus, deck_logits, slide_features.index
            ).sum(axis=1)
            tables.append(sample.label_rows(slide_features.assign(inherit=log_odds)))
        slide, slide_bias = _fit_logistic_regression(tables)
        inherit = slide.pop("inherit")
        return Weights(
            deck=deck, deck_bias=deck_bias, slide=slide, slide_bias=slide_bias, inherit=inherit
        )

    def _build_sample(self, course: LabeledCourse, level: str) -> Sample:
        corpus, _ = build_corpus(course.slides, self._method, **self._options)
        pages = corpus.pages
        group_keys = (
            pages["material"].unique()
            if level == "deck"
            else pages.set_index(["material", "page"]).index
        )
        terms = {
            group: set(map(compute_match_key, course.gold[key]))
            for group, key in enumerate(group_keys)
            if key in course.gold
        }
        return Sample(corpus, TopicFeatures(corpus), terms)


def _fit_logistic_regression(courses: Iterable[pd.DataFrame]) -> tuple[dict[str, float], float]:
    """Fit a logistic regression with non-negative weights.

    Each list has its own intercept, since the number of gold terms varies widely. The total weight
    of a list or course grows as the square root of its size.
    """
    table = pd.concat(dict(enumerate(courses)), names=["course"])
    rows = table.index.to_frame(index=False)
    list_ids = rows.groupby(["course", "list"]).ngroup().to_numpy()
    gold = rows["gold"].to_numpy(float)
    list_counts = rows.groupby("course")["list"].transform("nunique")
    sizes = np.bincount(list_ids, gold).clip(1)[list_ids] * list_counts
    sample_weights = sizes.to_numpy() ** -0.5
    sample_weights /= sample_weights @ gold
    mean, std = table.mean().to_numpy(), table.std().to_numpy().clip(MIN_STANDARD_DEVIATION)
    features, feature_count = (table.to_numpy() - mean) / std, table.shape[1]

    def compute_loss(parameters: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        weights, intercepts = parameters[:feature_count], parameters[feature_count:]
        log_odds = features @ weights + intercepts[list_ids]
        errors = sample_weights * (expit(log_odds) - gold)
        log_likelihood = sample_weights @ log_expit((2 * gold - 1) * log_odds)
        loss = L2_PENALTY / 2 * ((weights - PRIOR_MEAN) ** 2).sum() - log_likelihood
        gradient = errors @ features + L2_PENALTY * (weights - PRIOR_MEAN)
        return loss, np.r_[gradient, np.bincount(list_ids, errors)]

    initial = np.r_[np.zeros(feature_count), np.full(list_ids.max() + 1, -4.0)]
    bounds = [(0, None)] * feature_count + [(None, None)] * (list_ids.max() + 1)
    parameters = minimize(compute_loss, initial, jac=True, bounds=bounds, method="L-BFGS-B").x
    weights = (parameters[:feature_count] / std).round(3)
    bias = np.median(parameters[feature_count:]) - weights @ mean
    return dict(zip(table.columns, weights.tolist(), strict=True)), round(float(bias), 3)


if __name__ == "__main__":
    fitted = {method: Trainer(method).fit() for method in ("lector", "structure")}
    WEIGHTS_PATH.write_text(json.dumps(fitted, indent=2) + "\n", encoding="utf-8")
