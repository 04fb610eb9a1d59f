"""Ranking of a student's unread pages, with a reason for each."""

import math
from collections.abc import Callable, Collection, Mapping
from numbers import Real
from types import MappingProxyType
from typing import Any, Protocol, TypeAlias

import numpy as np
import pandas as pd
from scipy.stats import rankdata

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count, format_names
from lector_widgets.learners.catalogue import ENGAGED, OPENED, Catalogue
from lector_widgets.learners.settings import MAX_MAGNITUDE, parse_settings
from lector_widgets.result_html import TextTable
from lector_widgets.validation import validate_integer

Edits: TypeAlias = Mapping[str, Mapping[str, float]]
SKILL_KINDS = ("interest", "knowledge")
DEFAULT_BALANCE: Mapping[str, float] = MappingProxyType(
    {"interest": 0.4, "novelty": 0.4, "popularity": 0.2}
)

_MIN_REASON_PERCENTILE = 0.6  # the percentile rank from which a criterion is given as a reason
_MAX_LEVEL_GAP = 0.35  # the largest depth gap per topic that counts as the student's level
# By whether a row is a whole material, and by the student's status. Its events are only openings.
_STATUS_REASONS = {
    False: {
        0: "You have not read it yet.",
        OPENED: "You only skimmed it.",
        ENGAGED: "You have read it.",
    },
    True: {
        0: "You have no event on it yet.",
        OPENED: "You have not opened it.",
        ENGAGED: "You have opened it.",
    },
}


class LearnerModel(Protocol):
    """The members of `TrueLearn` that the ranking uses."""

    @property
    def catalogue_(self) -> Catalogue: ...
    @property
    def parts(self) -> Callable[..., pd.DataFrame]: ...
    def state(self, student: str) -> pd.DataFrame: ...
    def get_params(self) -> dict[str, Any]: ...


def validate_balance(balance: object) -> dict[str, float]:
    """Return a weight for every criterion, with the largest at most 1. A missing one is 0."""
    weights = dict.fromkeys(DEFAULT_BALANCE, 0.0)
    weights |= _validate_number_mapping("balance", balance, DEFAULT_BALANCE)
    if min(weights.values()) < 0 or not any(weights.values()):
        raise InputError(
            f"balance weights must be non-negative, and at least one positive; got {balance!r}."
        )
    max_weight = max(1.0, *weights.values())
    return {name: weight / max_weight for name, weight in weights.items()}


def validate_edits(edits: object, names: Collection[str]) -> dict[str, dict[str, float]]:
    """Return the edited means by topic, or raise `InputError` for an invalid edit."""
    if not isinstance(edits, Mapping):
        raise InputError(f"edits must look like {{'topic': {{'interest': 2.0}}}}, not {edits!r}.")
    for topic in edits:
        if topic not in names:
            raise InputError(
                f"There is no topic {topic!r} to edit. Choose from: {format_names(names)}."
            )
    return {
        topic: _validate_number_mapping(f"edits[{topic!r}]", edit, SKILL_KINDS)
        for topic, edit in edits.items()
        if edit
    }


def _validate_number_mapping(name: str, mapping: object, keys: Collection[str]) -> dict[str, float]:
    """Return `mapping` with float values, if its keys are in `keys` and its values are bounded."""
    if not isinstance(mapping, Mapping) or not all(
        key in keys and isinstance(value, Real) and math.fabs(value) <= MAX_MAGNITUDE
        for key, value in mapping.items()
    ):
        raise InputError(
            f"{name} must be a dict of numbers with keys in {format_names(keys)}, not {mapping!r}."
        )
    return {key: float(value) for key, value in mapping.items()}


def recommend_pages(
    model: LearnerModel,
    student: str | None,
    n: int = 5,
    *,
    balance: Mapping[str, float] = DEFAULT_BALANCE,
    edits: Edits | None = None,
    revisit: bool = False,
) -> pd.DataFrame:
    """Return the best pages that a student has not yet engaged with, each with its reason.

    An unknown student, or None, is a new learner. `balance` weights interest, novelty and
    popularity, and `edits` overrides the model's estimates without changing the model. With
    `revisit`, pages already read follow if fewer than `n` are unread.
    """
    table = rank_pages(model, student, n, balance, edits, revisit=revisit)
    pages = table[["material", "page", "score"]]
    return TextTable(pages.assign(reason=table["reasons"].map(" ".join)))


def rank_pages(
    model: LearnerModel,
    student: str | None,
    n: int,
    balance: Mapping[str, float],
    edits: Edits | None,
    *,
    revisit: bool,
) -> pd.DataFrame:
    """Return the best pages with their topics, reasons, scores and each criterion's term."""
    catalogue, n = model.catalogue_, validate_integer("n", n)
    balance = validate_balance(balance)
    edits = validate_edits(edits or {}, catalogue.names)
    student = "" if student is None else str(student)
    status = catalogue.get_read_status(student)
    is_unread = status != ENGAGED
    candidates = np.flatnonzero(is_unread | (revisit and is_unread.sum() < n))
    topics = catalogue.topics[candidates]
    interests = model.state(student)["interest"].to_dict()
    interests |= {topic: edit["interest"] for topic, edit in edits.items() if "interest" in edit}
    prior_mean = parse_settings(model.get_params()).build_kernel_params().interest.mean
    interests = {topic: mean - prior_mean for topic, mean in interests.items()}
    estimates = model.parts(student, topics, catalogue.coverage[candidates], catalogue.names, edits)
    interest, readers = estimates["interest"].to_numpy(copy=True), catalogue.readers[candidates]

    # If none of a page's topics has a belief, its interest reflects only the number of topics.
    has_belief = np.array([*(name in interests for name in catalogue.names), False])
    is_unseen = ~has_belief[topics].any(axis=1)
    interest[is_unseen] = interest[is_unseen].min(initial=np.inf)
    # The criteria have different scales, so each is converted to a percentile rank.
    novelty = estimates["novelty"].to_numpy()
    criteria = {"interest": interest, "novelty": novelty, "popularity": readers}
    percentiles = {name: (rankdata(criteria[name]) - 0.5) / len(estimates) for name in criteria}
    for name in ("interest", "novelty"):
        percentiles[name][(topics < 0).all(axis=1)] = 0.0
    total = np.sum([balance[name] for name in criteria])
    terms = {name: ranks * balance[name] / total for name, ranks in percentiles.items()}
    score = np.sum([*terms.values()], axis=0)

    best = np.lexsort((-score, ~is_unread[candidates]))[:n]
    names = [[catalogue.names[topic] for topic in topics[row] if topic >= 0] for row in best]
    gaps, class_size = estimates["depth_gap"].to_numpy(), len(catalogue.students)
    reasons = []
    for row, page_topics in zip(best, names, strict=True):
        is_whole = bool(catalogue.is_whole[candidates[row]])
        phrases = _format_reasons(page_topics, gaps[row], interests)
        if reader_count := int(readers[row]):
            verb, students = "Opened" if is_whole else "Read", format_count(class_size, "student")
            phrases["popularity"] = f"{verb} by {reader_count:,} of {students}."
        applicable = [name for name in terms if balance[name] and name in phrases]
        applicable.sort(key=lambda name: -terms[name][row])
        strong = [name for name in applicable if percentiles[name][row] >= _MIN_REASON_PERCENTILE]
        sentences = [phrases[name] for name in strong[:2] or applicable[:1]]
        if (visit := int(status[candidates[row]])) or not sentences:
            sentences.append(_STATUS_REASONS[is_whole][visit])
        reasons.append(sentences)
    pages = catalogue.pages.iloc[candidates[best]].reset_index(drop=True)
    score_columns = {name: column[best] for name, column in (terms | {"score": score}).items()}
    list_columns = {"reasons": pd.Series(reasons), "topics": pd.Series(names)}
    return pages.assign(**score_columns, **list_columns)


def _format_reasons(
    topics: list[str], gap: float, interests: Mapping[Any, float]
) -> dict[str, str]:
    """Return the reasons that follow from a page's topics, by criterion."""
    phrases = {}
    if topics:
        favorite = max(topics, key=lambda topic: interests.get(topic, 0))
        if interests.get(favorite, 0) > 0:
            phrases["interest"] = f"Fits your interest in “{favorite}”."
        level = "A step up" if gap > 0 else "A refresher"
        if abs(gap / len(topics)) <= _MAX_LEVEL_GAP:
            level = "At your level"
        phrases["novelty"] = f"{level} in “{topics[0]}”."
    return phrases
