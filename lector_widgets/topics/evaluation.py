"""Compares keyphrases with a syllabus (the paper's Table 4)."""

import os
import warnings
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from lector_widgets.errors import InputError, InputWarning
from lector_widgets.formatting import format_count
from lector_widgets.result_html import render_titled_html
from lector_widgets.tables import Column, read_table
from lector_widgets.tables.schema import MATERIAL_COLUMN
from lector_widgets.topics.text.mentions import compute_topic_key
from lector_widgets.topics.topics import Topics, validate_topics

Syllabus: TypeAlias = (
    str | os.PathLike[str] | pd.DataFrame | Iterable[str] | Mapping[str, Iterable[str]]
)

MAX_RANK = 100
_COLUMNS = [
    Column("topic", ("term", "keyphrase", "keyword", "keywords", "キーワード", "用語", "トピック")),
    Column("material", MATERIAL_COLUMN.aliases, required=False),
]
_ALL_MATERIALS = ""


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """The agreement of keyphrases with a syllabus, as returned by `evaluate_topics`.

    Attributes:
        curve: `precision`, `recall`, `f1` and `chance` (the F1 of a random ranking) in percent,
            indexed by the number of keyphrases `n` from 1 to 100.
        terms: A row per syllabus term, with `material`, `topic`, `rank` (missing beyond 100) and
            whether it is a `candidate`.
    """

    curve: pd.DataFrame
    terms: pd.DataFrame

    @property
    def best_n(self) -> int:
        """The number of keyphrases that gives the highest F1."""
        return int(self.curve["f1"].argmax()) + 1

    @property
    def table(self) -> pd.DataFrame:
        """The measures at 5, 10 and 15, at the best n, and as means over n up to 100."""
        best_n = self.best_n
        rows = {f"@{n}": self.curve.loc[n] for n in (5, 10, 15)}
        rows |= {f"best (n={best_n})": self.curve.loc[best_n], "mean": self.curve.mean()}
        return pd.DataFrame(rows).T

    def __repr__(self) -> str:
        return self.table.round(1).to_string()

    def _repr_html_(self) -> str:
        headline = f"Against the syllabus, F1 is best at n = {self.best_n}"
        table = self.table.round(1).to_html()
        return render_titled_html(headline, table, ["Scores are percentages."])


def evaluate_topics(topics: Topics, syllabus: Syllabus) -> Evaluation:
    """Compare keyphrases with a syllabus, ignoring case, number, width and hyphenation.

    Args:
        topics: The result of `extract_topics`.
        syllabus: A list of terms for the course, a dict of lists by material, or a file or
            DataFrame with `topic` and optionally `material`.

    Returns:
        An `Evaluation`.

    Raises:
        InputError: If `syllabus` names an unknown material or has an empty list of terms.

    Example:
        >>> lw.evaluate_topics(topics, ["recursion", "base case"]).table
    """
    term_lists = read_syllabus_terms(syllabus)
    materials = validate_topics(topics).slides.decks.keys()
    if unknown_materials := sorted(term_lists.keys() - materials - {_ALL_MATERIALS}):
        raise InputError(
            f"The syllabus names {unknown_materials[0]!r}, which is not among the materials: "
            f"{', '.join(list(materials)[:12])}. Use a file name without its extension."
        )
    if _ALL_MATERIALS in term_lists:
        keyphrases = topics.keyphrases(MAX_RANK, by="course").assign(material=_ALL_MATERIALS)
    else:
        keyphrases = topics.keyphrases(MAX_RANK)
    n = np.arange(1, MAX_RANK + 1)
    curves = []
    term_rows: list[tuple[object, ...]] = []
    for material, terms in term_lists.items():
        expected = {topics.name(t) if t in topics else compute_topic_key(t): t for t in terms}
        material_rows = keyphrases[keyphrases["material"] == material]
        ranks = material_rows.set_index("topic")["rank"].reindex([*expected])
        candidates = set(topics.candidates(material or None))
        is_candidate = [name in candidates for name in expected]
        hits = (ranks.to_numpy() <= n[:, None]).sum(axis=1)
        random_hits = sum(is_candidate) * np.minimum(1, n / max(1, len(candidates)))
        f1_per_hit = 2 / (n + len(expected))  # equation 17
        curves.append([hits / n, hits / len(expected), f1_per_hit * hits, f1_per_hit * random_hits])
        rows = zip(expected.values(), ranks, is_candidate, strict=True)
        term_rows += [(material, *row) for row in rows]
    means = 100 * np.mean(curves, axis=0).T
    curve = pd.DataFrame(means, pd.Index(n, name="n"), ["precision", "recall", "f1", "chance"])
    term_table = pd.DataFrame(term_rows, columns=["material", "topic", "rank", "candidate"])
    return Evaluation(curve, term_table.astype({"rank": "Int64"}))


def read_syllabus_terms(syllabus: Syllabus) -> dict[str, list[str]]:
    if isinstance(syllabus, str | os.PathLike):
        return _read_syllabus_table(Path(syllabus))
    if isinstance(syllabus, pd.DataFrame):
        return _read_syllabus_table(syllabus)
    mapping = syllabus if isinstance(syllabus, Mapping) else {_ALL_MATERIALS: syllabus}
    term_lists = {
        str(material): list(filter(compute_topic_key, [terms] if isinstance(terms, str) else terms))
        for material, terms in mapping.items()
    }
    if not term_lists or not all(term_lists.values()):
        raise InputError("The syllabus has an empty list of terms. Give each at least one term.")
    return term_lists


def _read_syllabus_table(source: Path | pd.DataFrame) -> dict[str, list[str]]:
    table = read_table(source, _COLUMNS)
    term_lists: dict[str, list[str]] = {}
    skipped_count = table.left_out
    for row_number, row in zip(table.numbers, table.cells.iter_rows(named=True), strict=True):
        material = row.get("material", _ALL_MATERIALS)
        if not row["topic"]:
            skipped_count += 1
        elif material is None:
            raise InputError(f"{table.origin.at(row_number)}: the material is blank. Fill it in.")
        else:
            term_lists.setdefault(material, []).append(row["topic"])
    if skipped_count:
        rows = format_count(skipped_count, "row")
        message = f"{table.origin.name}: left out {rows} with no topic."
        warnings.warn(message, InputWarning, stacklevel=4)
    return read_syllabus_terms(term_lists)
