"""The validated inputs of the score model: highlights matched with scores, and settings."""

from dataclasses import dataclass
from numbers import Real
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from lector_widgets.array_types import BoolArray
from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count, format_names
from lector_widgets.highlights.highlights import Highlights, validate_highlights
from lector_widgets.highlights.scores import compute_section_scores, validate_score_ids
from lector_widgets.tables import Source
from lector_widgets.validation import validate_integer

Measure = Literal["r2", "squared_r"]
MEASURES = {"r2": "out-of-fold R²", "squared_r": "squared correlation"}
_PAPER_PENALTY = 0.01
MIN_STUDENTS = 10
_MAX_STUDENTS = 5000  # per section, as the fitting time is cubic in it


class Dataset(NamedTuple):
    """The usable rows (student, section, score), grouped by section, and each section's mask."""

    highlights: Highlights
    rows: pd.DataFrame
    masks: dict[str, BoolArray]
    notes: list[str]


def build_dataset(
    highlights: Highlights, scores: Source, min_students: int, highlighters_only: bool
) -> Dataset:
    """Return the sections that can be modeled, with notes on all excluded data."""
    validate_integer("min_students", min_students, 4, _MAX_STUDENTS)
    students = validate_highlights(highlights).students
    table = compute_section_scores(scores, students, highlights.sections)
    validate_score_ids(table, "section", highlights.sections)
    validate_score_ids(table, "student", students)
    by_section = {name: rows.set_index("student") for name, rows in table.groupby("section")}
    tables, masks, small_sections, constant_sections = [], {}, {}, []
    unscored_count = unhighlighted_count = 0
    for name in (name for name in highlights.sections if name in by_section):
        matrix, scored = highlights.matrix(name), by_section[name]
        has_highlights = scored.index.isin(matrix.index)
        rows = scored[has_highlights] if highlighters_only else scored
        unscored_count += len(matrix) - int(has_highlights.sum())
        unhighlighted_count += len(scored) - len(rows)
        if len(rows) > _MAX_STUDENTS:
            raise InputError(
                f"The section {name!r} has {format_count(len(rows), 'student')}, and the limit is "
                f"{_MAX_STUDENTS:,}. Give the scores of a random sample."
            )
        if len(rows) < min_students or not has_highlights.any():
            small_sections[name] = int(has_highlights.sum())
        elif rows["score"].max() - rows["score"].min() <= 1e-12 * rows["score"].abs().max():
            constant_sections.append(name)
        else:
            tables.append(rows.reset_index())
            masks[name] = matrix.reindex(rows.index, fill_value=False).to_numpy(bool)

    largest = max([0, *small_sections.values()])
    excluded = {
        f"with under {min_students} scored highlighters (most: {largest})": list(small_sections),
        "where everyone has the same score": constant_sections,
        "with no scores": [name for name in highlights.sections if name not in by_section],
        "with scores but no text": [str(n) for n in by_section if n not in highlights.sections],
    }
    notes = [
        f"Left out: {format_count(len(names), 'section')} {reason}: {format_names(names)}."
        for reason, names in excluded.items()
        if names
    ]
    if not tables:
        size_fix = "It takes more students. In Python, lower min_students"
        fix = size_fix if small_sections else "Scores must vary"
        raise InputError(f"No section can be modelled. {' '.join(notes)} {fix}.")
    if unscored_count:
        readings = format_count(unscored_count, "highlighted reading")
        notes.append(f"Left out: {readings} with no score.")
    if unhighlighted_count:
        count = format_count(unhighlighted_count, "score")
        notes.append(f"Left out: {count} with no highlight in that section.")
    return Dataset(highlights, pd.concat(tables, ignore_index=True), masks, notes)


@dataclass(frozen=True)
class Settings:
    """Validated options. If `penalty` is None, it is estimated from each training fold."""

    penalty: float | None
    measure: Measure
    folds: int
    shuffles: int
    random_state: int

    @classmethod
    def from_arguments(
        cls,
        paper: bool,
        penalty: float | None,
        measure: Measure | None,
        folds: int,
        shuffles: int,
        random_state: int,
    ) -> "Settings":
        if measure not in (None, *MEASURES):
            raise InputError(f"There is no measure {measure!r}. Choose 'r2' or 'squared_r'.")
        if penalty is not None and not (isinstance(penalty, Real) and 0 < penalty < np.inf):
            raise InputError(f"penalty must be positive, or None to estimate it, not {penalty!r}.")
        validate_integer("folds", folds, 2, 1000)
        validate_integer("shuffles", shuffles, 19, 20_000)
        validate_integer("random_state", random_state, 0, 2**32)
        if paper:
            penalty, measure = penalty or _PAPER_PENALTY, measure or "squared_r"
        return cls(penalty, measure or "r2", folds, shuffles, random_state)
