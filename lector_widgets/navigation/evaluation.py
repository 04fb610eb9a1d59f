"""Evaluation of page recommenders on held-out students."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lector_widgets.array_types import FloatArray
from lector_widgets.errors import InputError
from lector_widgets.formatting import format_names
from lector_widgets.navigation.cross_validation import (
    LIST_SIZES,
    MODELS,
    Group,
    HoldoutEvaluator,
    JumpSplitter,
    iter_groups,
)
from lector_widgets.progress import create_progress_bar
from lector_widgets.result_html import render_result_html
from lector_widgets.stats import (
    SIGNIFICANCE_LEVEL,
    adjust_holm,
    compute_clustered_mean,
    compute_paired_p_value,
)
from lector_widgets.tables import Source
from lector_widgets.topics.topics import Topics, validate_topics
from lector_widgets.validation import validate_integer

BASELINES = {"offsets": "the commonest offsets", "previous": "previous pages", "chance": "chance"}
_VERDICT_LIST_SIZE = 3

_COLUMNS = ["by", "group", "model", "measure", "n", "value", "low", "high", "students", "jumps"]
_DISCOUNTS = 1 / np.log2(LIST_SIZES + 1)


@dataclass(frozen=True, eq=False, repr=False)
class RecommenderEvaluation:
    """Ranking accuracy on held-out students, as returned by `evaluate_recommender`.

    Attributes:
        table: `by`, `group`, `model`, `measure`, the number of suggestions `n`, `value`, its 95%
            interval `low` to `high`, and the group's `students` and `jumps`.
        tests: The first model's hit rate at 3 minus each other's, as `difference`, `low`, `high`
            and a Holm-corrected `p_value`.
        notes: Messages about the scored and excluded jumps.
    """

    table: pd.DataFrame
    tests: pd.DataFrame
    notes: list[str]

    def summary(self, measure: str = "hit rate", by: str = "overall") -> pd.DataFrame:
        """Tabulate one measure for 1 to 5 suggestions.

        Args:
            measure: `"hit rate"`, `"precision"`, `"recall"`, `"F1"`, `"NDCG"` or `"coverage"`.
            by: `"overall"`, `"part"` of the material, or student `"type"` if types were given.

        Returns:
            A table indexed by model, or by (group, model), with a column per `n`.
        """
        index = ["model"] if by == "overall" else ["group", "model"]
        return self.rows(measure, by).pivot_table("value", index, "n", sort=False)

    def rows(self, measure: str = "hit rate", by: str = "overall") -> pd.DataFrame:
        """Select the rows of `table` for one measure and grouping.

        Args:
            measure: `"hit rate"`, `"precision"`, `"recall"`, `"F1"`, `"NDCG"` or `"coverage"`.
            by: `"overall"`, `"part"` of the material, or student `"type"` if types were given.

        Returns:
            A table with the columns of `table`, including the intervals.
        """
        rows = self.table
        for column, value in {"measure": measure, "by": by}.items():
            if value not in (choices := list(rows[column].unique())):
                hint = " Give types to evaluate_recommender." if value == "type" else ""
                raise InputError(
                    f"{column} must be one of {format_names(choices)}, not {value!r}.{hint}"
                )
            rows = rows[rows[column] == value]
        return rows

    @property
    def verdict(self) -> str:
        """The comparison of the first model's hit rate at 3 with the baselines', as text."""
        hits = self.summary()[_VERDICT_LIST_SIZE]
        outcomes = ("beats", "does worse than", "cannot be told from")
        baselines: dict[str, list[str]] = {outcome: [] for outcome in outcomes}
        for name, test in self.tests[self.tests.index.isin(BASELINES)].iterrows():
            direction = "beats" if test["difference"] > 0 else "does worse than"
            outcome = direction if test["p_value"] <= SIGNIFICANCE_LEVEL else "cannot be told from"
            baselines[outcome].append(f"{BASELINES[str(name)]} ({hits[str(name)]:.0%})")
        claims = [f"It {verb} {_join_names(names)}." for verb, names in baselines.items() if names]
        summary = f"finds the page in {_VERDICT_LIST_SIZE} suggestions for {hits.iloc[0]:.0%}"
        headline = f"The model {hits.index[0]!r} {summary} of unseen students' jumps."
        return " ".join([headline, *claims])

    def __repr__(self) -> str:
        return f"<RecommenderEvaluation: {self.verdict}>"

    def _repr_html_(self) -> str:
        table = self.summary().add_prefix("hit@").rename_axis(columns=None)
        return render_result_html(self.verdict, self.notes, table)


def _join_names(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def evaluate_recommender(
    jumps: Source,
    topics: Topics | None = None,
    *,
    models: str | Sequence[str] | None = None,
    types: Any = None,
    per_type: bool = False,
    min_distance: int = 2,
    repeats: int = 3,
    test: Source | None = None,
    pages: Mapping[str, int] | None = None,
    random_state: int = 0,
) -> RecommenderEvaluation:
    """Fit recommenders on half of the students, and evaluate them on the other half.

    Args:
        jumps: `Logs.jumps`, or a file or DataFrame with `student`, `material`, `start` and `end`.
        topics: The result of `extract_topics`, for the models that use slide content.
        models: Any of `"lector"`, `"logs only"`, `"content only"`, `"paper"` and `"counts"`. By
            default, all that apply except `"paper"`. The verdict concerns the first. `"offsets"`,
            `"previous"` and `"chance"` are always added.
        types: The result of `student_types`, or types by student id, to add results by type.
        per_type: Whether each student gets the suggestions fitted for their type. It needs `types`.
        min_distance: The minimum length, in pages, of the jumps that are suggested and scored.
        repeats: The number of random splits. Each half is the test set in turn.
        test: Another class's jumps, to use as the test set instead of splitting.
        pages: Page counts by material. By default they come from the slides, the logs or the jumps,
            in that order.
        random_state: The seed of the splits, the fits and the tests.

    Returns:
        A `RecommenderEvaluation`.

    Example:
        >>> evaluation = lw.evaluate_recommender(logs.jumps(), types=lw.student_types(logs))
        >>> evaluation.summary("NDCG", by="part")
    """
    names = _resolve_models(models, None if topics is None else validate_topics(topics))
    if per_type and types is None:
        raise InputError("per_type needs types. Give types=lw.student_types(logs).")
    validate_integer("min_distance", min_distance)
    splitter = JumpSplitter(jumps, test, topics, pages, types, min_distance)
    folds = splitter.create_folds(
        validate_integer("repeats", repeats), validate_integer("random_state", random_state, 0)
    )
    fit_types = splitter.types if per_type else None
    evaluator = HoldoutEvaluator(topics, splitter.pages, fit_types, min_distance, random_state)

    test_jumps = splitter.test
    ranks = {name: np.zeros((len(test_jumps), len(LIST_SIZES))) for name in names}
    coverage: dict[str, list[dict[Group, FloatArray]]] = {name: [] for name in names}
    with create_progress_bar(len(folds) * len(names), "Evaluating", "fit") as bar:
        for is_train, rows in folds:
            train, held_out = splitter.train[is_train], test_jumps.iloc[rows]
            for name in names:
                fold_ranks, fold_coverage = evaluator.evaluate_model(name, train, held_out)
                ranks[name][rows] += fold_ranks / (repeats if test is None else 1)
                coverage[name].append(fold_coverage)
                bar.update()
    records: list[tuple[Any, ...]] = []
    for name in names:
        records += _iter_table_rows(name, test_jumps, ranks[name], coverage[name])
    table = pd.DataFrame(records, columns=_COLUMNS)
    table = table.iloc[table.groupby(["by", "group"], sort=False).ngroup().argsort(kind="stable")]
    tests = _compare_hit_rates(ranks, test_jumps["student"], random_state)
    return RecommenderEvaluation(table.reset_index(drop=True), tests, splitter.notes)


def _resolve_models(models: str | Sequence[str] | None, topics: Topics | None) -> list[str]:
    if models is None:
        models = ["lector", *(["logs only", "content only"] if topics else []), "counts"]
    names = [models] if isinstance(models, str) else list(models)
    for name in names:
        if name not in MODELS:
            raise InputError(f"There is no model {name!r}. Choose from {format_names(MODELS)}.")
        if name == "content only" and not topics:
            raise InputError("The model 'content only' needs topics. Call extract_topics.")
    return list(dict.fromkeys([*names, *BASELINES]))


def _iter_table_rows(
    model: str, jumps: pd.DataFrame, ranks: FloatArray, coverage: list[dict[Group, FloatArray]]
) -> Iterator[tuple[Any, ...]]:
    """Yield one model's rows of `RecommenderEvaluation.table`."""
    students, measures = pd.factorize(jumps["student"])[0], compute_measures(jumps, ranks)
    for group, mask in iter_groups(jumps):
        size = len(np.unique(students[mask])), mask.sum()
        for measure, (values, rows) in measures.items():
            for n, column in zip(LIST_SIZES, values[mask[rows]].T, strict=True):
                estimate = compute_clustered_mean(column, students[rows][mask[rows]])
                yield *group, model, measure, n, *np.clip(estimate, 0, 1), *size
        means = np.mean([split[group] for split in coverage if group in split], axis=0)
        for n, mean in zip(LIST_SIZES, means, strict=True):
            yield *group, model, "coverage", n, mean, np.nan, np.nan, *size


def _compare_hit_rates(
    ranks: dict[str, FloatArray], students: "pd.Series[str]", random_state: int
) -> pd.DataFrame:
    """Compare the first model's hit rate with each other model's, by paired tests."""
    first, *references = (matrix[:, :_VERDICT_LIST_SIZE].sum(axis=1) for matrix in ranks.values())
    differences = [first - reference for reference in references]
    clusters = pd.factorize(students)[0]
    tests = pd.DataFrame(
        [compute_clustered_mean(values, clusters) for values in differences],
        pd.Index(list(ranks)[1:], name="against"),
    ).rename(columns={"mean": "difference"})
    p_values = [compute_paired_p_value(values, clusters, random_state) for values in differences]
    return tests.assign(p_value=adjust_holm(p_values))


def compute_measures(
    jumps: pd.DataFrame, ranks: FloatArray
) -> dict[str, tuple[FloatArray, NDArray[np.intp]]]:
    """Return each measure as cases × `LIST_SIZES`, with each case's row index in `jumps`.

    `ranks` is jumps × `LIST_SIZES`: the probability of the jump's end at each rank. For the hit
    rate, a case is a jump. For the other measures it is a student and start page, whose relevant
    pages are all of that student's ends from that start.
    """
    query = jumps.groupby(["student", "material", "start"], sort=False).ngroup().to_numpy()
    is_distinct = ~jumps.duplicated(["student", "material", "start", "end"]).to_numpy()
    rows = np.unique(query, return_index=True)[1]
    relevant_count = np.bincount(query[is_distinct])[:, None]
    at_rank = pd.DataFrame(ranks[is_distinct]).groupby(query[is_distinct]).sum().to_numpy()
    hits = at_rank.cumsum(axis=1)
    ideal_dcg = _DISCOUNTS.cumsum()[np.minimum(relevant_count, LIST_SIZES) - 1]
    return {
        "hit rate": (ranks.cumsum(axis=1), np.arange(len(jumps))),
        "precision": (hits / LIST_SIZES, rows),
        "recall": (hits / relevant_count, rows),
        "F1": (2 * hits / (LIST_SIZES + relevant_count), rows),
        "NDCG": ((at_rank * _DISCOUNTS).cumsum(axis=1) / ideal_dcg, rows),
    }
