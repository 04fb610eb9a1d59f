"""Training and test splits of jumps, and the ranks that a fitted model gives to test jumps."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.stats import rankdata

from lector_widgets.array_types import FloatArray
from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count
from lector_widgets.navigation.inputs import compute_type_masks, read_jumps, resolve_deck_pages
from lector_widgets.navigation.recommender import PageRecommender
from lector_widgets.stats import create_repeated_folds
from lector_widgets.tables import Source
from lector_widgets.topics.topics import Topics

_PARTS = ("beginning", "middle", "end")
_PART_BOUNDARIES = (0.4, 0.6)  # the paper's pages 40 and 60 of 100

MODELS = ("lector", "logs only", "content only", "paper", "counts", "offsets", "previous", "chance")
_RANKER_NAMES = {"logs only": "lector", "content only": "lector", "chance": "offsets"}
Group = tuple[str, str]  # such as ("part", "middle")

LIST_SIZES = np.arange(1, 6)  # the numbers of suggestions


class JumpSplitter:
    """The `train` and `test` jumps of an evaluation. `test` also has the group columns."""

    def __init__(
        self,
        jumps: Source,
        test: Source | None,
        topics: Topics | None,
        pages: Mapping[str, int] | None,
        types: Any,
        min_distance: int,
    ) -> None:
        self._has_test_set = test is not None
        self.notes: list[str] = []
        tables = [read_jumps(source) for source in ([jumps] if test is None else [jumps, test])]
        logged_counts = getattr(jumps, "attrs", {}).get("pages", {})
        for material, length in getattr(test, "attrs", {}).get("pages", {}).items():
            logged_counts = logged_counts | {material: max(length, logged_counts.get(material, 0))}
        decks = resolve_deck_pages(pd.concat(tables), logged_counts, topics, pages)
        self.pages = {material: max(deck) for material, deck in sorted(decks.items())}
        tables = [self._drop_out_of_range(table) for table in tables]
        self.train, test_jumps = tables[0], tables[-1]
        students = pd.Index(pd.concat(tables)["student"].unique())
        self.types = pd.Series(None, students, "str")
        for name, mask in compute_type_masks(getattr(types, "members", types), students).items():
            self.types[mask] = name

        long_jumps = test_jumps[(test_jumps["end"] - test_jumps["start"]).abs() >= min_distance]
        student_count = long_jumps["student"].nunique()
        distance_text = f"of {format_count(min_distance, 'page')} or more"
        if student_count < 2:
            raise InputError(
                f"An evaluation needs two students with jumps {distance_text}, and there are "
                f"{student_count}. Give more logs, or lower min_distance."
            )
        position = long_jumps["start"] / long_jumps["material"].map(self.pages)
        part_codes = np.searchsorted(_PART_BOUNDARIES, position)
        self.test = long_jumps.reset_index(drop=True).assign(
            overall="all",
            part=pd.Categorical.from_codes(part_codes, pd.Index(_PARTS)),
            type=lambda rows: rows["student"].map(self.types),
        )
        size = f"{format_count(len(long_jumps), 'jump')} {distance_text}"
        scope = f"Scored on {size} by {format_count(student_count, 'student')}."
        short_count = len(test_jumps) - len(long_jumps)
        self.notes.insert(0, f"{scope} Shorter jumps left out: {short_count:,}.")
        if types is not None and (untyped_count := self.test["type"].isna().sum()):
            self.notes.append(
                f"In no type, as their students have none: {format_count(untyped_count, 'jump')}."
            )
        if test is not None:
            self._exclude_from_train(test_jumps["student"])

    def create_folds(
        self, repeats: int, random_state: int
    ) -> list[tuple[NDArray[np.bool_], NDArray[np.intp]]]:
        """Return each split as a mask of `train`, and the held-out row indices of `test`."""
        if self._has_test_set:
            return [(np.ones(len(self.train), bool), np.arange(len(self.test)))]
        students = pd.Index(self.train["student"].unique()).sort_values()
        strata, folds = students.isin(self.test["student"]), []
        for fold in create_repeated_folds(strata, 2, repeats, random_state):
            is_train = self.train["student"].isin(students[fold.train]).to_numpy()
            folds.append((is_train, np.flatnonzero(self.test["student"].isin(students[fold.test]))))
        return folds

    def _drop_out_of_range(self, jumps: pd.DataFrame) -> pd.DataFrame:
        is_valid = jumps[["start", "end"]].max(axis=1) <= jumps["material"].map(self.pages)
        if invalid_count := int((~is_valid).sum()):
            self.notes.append(
                f"Left out, as they pass a deck's end: {format_count(invalid_count, 'jump')}."
            )
        return jumps[is_valid]

    def _exclude_from_train(self, students: "pd.Series[str]") -> None:
        is_shared = self.train["student"].isin(students)
        if len(is_shared) and is_shared.all():
            raise InputError(
                "Every student of jumps is in test too, so none is left to fit on. Give another "
                "class as test, with ids of its own, or leave test out."
            )
        if shared_count := self.train["student"][is_shared].nunique():
            self.notes.append(
                f"Not fitted on, as they are in test too: {format_count(shared_count, 'student')}."
            )
        self.train = self.train[~is_shared]


@dataclass(frozen=True)
class HoldoutEvaluator:
    """Fits and scores models with the settings that all splits of an evaluation share."""

    topics: Topics | None
    pages: Mapping[str, int]
    types: "pd.Series[str] | None"  # if given, each type gets its own fit
    min_distance: int
    random_state: int

    def evaluate_model(
        self, model: str, train: pd.DataFrame, test: pd.DataFrame
    ) -> tuple[FloatArray, dict[Group, FloatArray]]:
        """Return rank probabilities, as `test` rows × `LIST_SIZES`, and each group's coverage."""
        test_ranks = np.zeros((len(test), len(LIST_SIZES)))
        missed: dict[Group, dict[str, FloatArray]] = {}
        page_count = sum(self.pages[material] for material in test["material"].unique())
        for material, rows, scores in self._iter_scores(model, train, test):
            jumps = test.iloc[rows]
            # Only start pages that occur are ranked, which saves memory in a long deck.
            starts, start = np.unique(jumps["start"], return_inverse=True)
            ranks = compute_rank_probabilities(scores.loc[starts].to_numpy(float))
            test_ranks[rows] = ranks[start, scores.columns.get_indexer(pd.Index(jumps["end"]))]
            for group, mask in iter_groups(jumps):
                miss = compute_miss_probability(ranks[np.unique(start[mask])])
                decks = missed.setdefault(group, {})
                decks[material] = decks.get(material, 1) * miss
        coverage = {
            group: (1 - np.concatenate([*decks.values()])).sum(axis=0) / page_count
            for group, decks in missed.items()
        }
        return test_ranks, coverage

    def _iter_scores(
        self, model: str, train: pd.DataFrame, test: pd.DataFrame
    ) -> Iterator[tuple[str, Any, pd.DataFrame]]:
        """Yield a material, row indices of `test` in it, and their start × end scores."""
        types = None
        if self.types is not None and model != "content only":
            train_types = self.types[self.types.index.isin(train["student"])].dropna()
            types = train_types if len(train_types) else None
        name = _RANKER_NAMES.get(model, model)
        recommender = PageRecommender(
            name, min_distance=self.min_distance, random_state=self.random_state
        ).fit(
            None if model == "content only" else train,
            self.topics if model in ("lector", "content only", "paper") else None,
            pages=self.pages,
            types=types,
        )
        test_types = test["type"].where(test["type"].isin([] if types is None else types), "")
        blocks: Any = test.groupby([test["material"], test_types]).indices
        for (material, student_type), rows in blocks.items():
            scores = recommender.scores(material, student_type=student_type or None)
            if model == "chance":
                pages = scores.index.to_numpy()
                allowed = np.abs(pages[:, None] - pages) >= self.min_distance
                scores = pd.DataFrame(np.where(allowed, 0, np.nan), pages, pages)
            yield material, rows, scores


def iter_groups(jumps: pd.DataFrame) -> Iterator[tuple[Group, Any]]:
    """Yield each non-empty group, with a mask of its rows in `jumps`."""
    for by in ("overall", "part", "type"):
        codes, names = pd.factorize(jumps[by], sort=True)
        for code, name in enumerate(names):
            yield (by, name), codes == code


def compute_rank_probabilities(scores: FloatArray) -> FloatArray:
    """Return the probability of each end at each rank, as starts × ends × `LIST_SIZES`.

    Ties are averaged over all tie-breaking orders. An end whose score is NaN has no rank.
    """
    order = np.where(np.isnan(scores), np.inf, -scores)
    first, last = (rankdata(order, method, axis=1)[..., None] for method in ("min", "max"))
    in_range = (first <= LIST_SIZES) & (last >= LIST_SIZES) & ~np.isnan(scores)[..., None]
    return np.asarray(in_range / (last - first + 1))


def compute_miss_probability(ranks: FloatArray) -> FloatArray:
    """Return the probability that no start suggests each end, as ends × `LIST_SIZES`."""
    return np.asarray((1 - ranks.cumsum(axis=2)).clip(0).prod(axis=0))
