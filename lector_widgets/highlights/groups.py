"""Clustering of students by their highlights."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count
from lector_widgets.highlights.highlights import Highlights, validate_highlights
from lector_widgets.highlights.sections import aggregate_by_sentence
from lector_widgets.result_html import render_result_html
from lector_widgets.stats import SIGNIFICANCE_LEVEL, append_permutations, compute_max_t_p_values
from lector_widgets.validation import validate_integer

_COMPONENT_COUNT = 8
_BIN_WORDS = 3  # binning suppresses the noise in the boundaries of highlights
_MAX_GROUPS = 6
_STUDENTS_PER_GROUP = 4  # the minimum, on average
_BLOCK_WORDS = 25  # alternate blocks form the two halves of a text
_PERMUTATION_COUNT = 999


@dataclass(frozen=True, eq=False, repr=False)
class Groups:
    """Clusters of students with similar highlights, as returned by `highlight_groups`.

    Attributes:
        members: Each student's group, numbered from 1 for the largest.
        table: A row per group, with the number of `students`, the `share` of words highlighted, and
            the most distinctive sentence as `typical`.
        shares: By section name, a table of groups × words with the share who highlighted each word.
        p_value: The permutation p-value of whether groups formed on half of the text differ on the
            other half, or NaN with too few students.
    """

    members: "pd.Series[int]"
    table: pd.DataFrame
    shares: dict[str, pd.DataFrame]
    p_value: float

    @property
    def verdict(self) -> str:
        """The number of groups and the result of the test, as text."""
        groups = format_count(len(self.table), "group")
        counts = f"{groups} of {format_count(len(self.members), 'student')}"
        if np.isnan(self.p_value):
            return (
                f"{counts}. Too few highlighted several places to test the groups against chance."
            )
        if self.p_value > SIGNIFICANCE_LEVEL:
            return f"{counts}, which could be chance (p = {self.p_value:.2f})."
        return (
            f"{counts}. Those grouped by one half of the text also highlight alike in the other "
            f"(p = {self.p_value:.3f})."
        )

    def __repr__(self) -> str:
        return f"<Groups: {self.verdict}>"

    def _repr_html_(self) -> str:
        note = "Share: of the words, highlighted. Typical: what most sets the group apart."
        return render_result_html(self.verdict, [note], self.table, has_text_column=True)


def highlight_groups(
    highlights: Highlights,
    section: str | None = None,
    *,
    n_groups: int | None = None,
    random_state: int = 0,
) -> Groups:
    """Cluster students by their highlights, with k-means on principal components.

    Args:
        highlights: The result of `read_highlights`.
        section: The section's name, or None for all sections.
        n_groups: The number of groups, at least 2. By default, the number from 2 to 6 with the best
            silhouette.
        random_state: The seed of the clustering and the permutation test.

    Returns:
        The `Groups`.

    Raises:
        InputError: If fewer than `n_groups` students highlighted, or fewer than 8 by default.

    Example:
        >>> lw.highlight_groups(highlights).members
    """
    validate_highlights(highlights)
    names = [*highlights.sections] if section is None else [section]
    matrices = {name: matrix for name in names if len(matrix := highlights.matrix(name))}
    points = _embed_students(matrices.values())
    min_count = (
        2 * _STUDENTS_PER_GROUP if n_groups is None else validate_integer("n_groups", n_groups, 2)
    )
    if len(points) < min_count:
        raise InputError(
            f"{format_count(len(points), 'student')} highlighted here, and groups need {min_count}."
        )
    members = _assign_groups(points, n_groups, random_state)
    shares = {name: matrix.groupby(members).mean() for name, matrix in matrices.items()}
    amounts = pd.concat(matrix.mean(axis="columns") for matrix in matrices.values())
    table = pd.DataFrame(
        {
            "students": members.value_counts(),
            "share": amounts.groupby(members).mean(),
            "typical": _find_typical_sentences(highlights, shares),
        }
    )
    p_value = _compute_split_half_p_value(highlights, list(matrices), len(table), random_state)
    return Groups(members, table.fillna(""), shares, p_value)


def _assign_groups(
    points: pd.DataFrame, n_groups: int | None, random_state: int
) -> "pd.Series[int]":
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.metrics import silhouette_score

    def compute_silhouette(labels: np.ndarray) -> float:
        if not labels.any():
            return -1
        return float(silhouette_score(points, labels, sample_size=2000, random_state=random_state))

    max_groups = min(_MAX_GROUPS, len(points) // _STUDENTS_PER_GROUP)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # duplicate points
        labelings = [
            KMeans(count, n_init=5, random_state=random_state).fit_predict(points.round(5))
            for count in ([n_groups] if n_groups else range(2, max_groups + 1))
        ]
    best = labelings[0] if n_groups else max(labelings, key=compute_silhouette)
    labels = pd.Series(best, points.index)
    size_ranks = {label: rank for rank, label in enumerate(labels.value_counts().index, 1)}
    return labels.map(size_ranks).rename("group")


def _find_typical_sentences(
    highlights: Highlights, shares: dict[str, pd.DataFrame]
) -> "pd.Series[str]":
    """Return the sentence in which each group's share most exceeds that of every other group."""
    best: dict[int, tuple[float, str]] = {}
    for name, table in shares.items():
        for group in table.index:
            margins = (table.loc[group] - table.drop(group).max()).fillna(0).to_numpy()
            sentences = aggregate_by_sentence(highlights.section(name), margins)
            sentence = sentences.nlargest(1, "mean").iloc[0]
            if sentence["mean"] > best.get(group, (0, ""))[0]:
                best[group] = sentence["mean"], sentence["text"]
    return pd.Series({group: text for group, (_, text) in best.items()}, dtype=str)


def _compute_split_half_p_value(
    highlights: Highlights, names: list[str], n_groups: int, random_state: int
) -> float:
    """Cluster students on half of the text, and test whether the groups differ on the rest."""
    halves: list[list[pd.DataFrame]] = [[], []]
    for name in names:
        section = highlights.section(name)
        rows = highlights.table[highlights.table["section"] == name]
        # A highlight is never split, or its two parts would make the halves dependent.
        first_words, _ = section.word_range(rows["start"].to_numpy(), rows["end"].to_numpy())
        block = first_words // _BLOCK_WORDS
        for side, half in enumerate(halves):
            half.append(Highlights({name: section}, rows[block % 2 == side]).matrix())
    first, second = map(_embed_students, halves)
    first, second = first.align(second, join="inner", axis="index")
    if len(first) < _STUDENTS_PER_GROUP * max(n_groups, 2):
        return np.nan
    labels = _assign_groups(first, n_groups, random_state).to_numpy()
    permuted = append_permutations(labels, _PERMUTATION_COUNT, random_state)
    centered = second - second.mean()
    between_group_squares = sum(
        (((permuted == group).T @ centered.to_numpy()) ** 2).sum(axis=1) / (labels == group).sum()
        for group in np.unique(labels)
    )
    return float(compute_max_t_p_values(between_group_squares)[0])


def order_by_similarity(matrix: pd.DataFrame) -> list[str]:
    """Return the students of a students × words matrix, in the leaf order of Ward clustering."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    if len(matrix) < 3:
        return list(matrix.index)
    points = _embed_students([matrix])
    return list(points.index[leaves_list(linkage(points.to_numpy(), "ward"))])


def _embed_students(matrices: Iterable[pd.DataFrame]) -> pd.DataFrame:
    """Return students × principal components, from a students × words matrix per section.

    A student with no highlights in a section is imputed by that section's mean.
    """
    parts = [_compute_pca_scores(_normalize_patterns(matrix)) for matrix in matrices if len(matrix)]
    if not parts:
        return pd.DataFrame()
    return _compute_pca_scores(pd.concat(parts, axis="columns", sort=True).fillna(0))


def _normalize_patterns(matrix: pd.DataFrame) -> pd.DataFrame:
    """Bin the words, scale rows to unit length so that amount does not dominate, and center."""
    edges = np.arange(0, matrix.shape[1], _BIN_WORDS)
    bins = np.add.reduceat(matrix.to_numpy(), edges, axis=1, dtype=np.float32)
    bins /= np.linalg.norm(bins, axis=1, keepdims=True).clip(1)
    return pd.DataFrame(bins - bins.mean(axis=0), matrix.index)


def _compute_pca_scores(table: pd.DataFrame) -> pd.DataFrame:
    from sklearn.utils.extmath import randomized_svd

    rank = min(_COMPONENT_COUNT, *table.shape)
    left, singular_values, _ = randomized_svd(table.to_numpy(), rank, n_iter=3, random_state=0)
    return pd.DataFrame((left * singular_values).astype(float), table.index)
