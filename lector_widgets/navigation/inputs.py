"""A recommender's input: validated jumps, indexed by a global page index."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias, TypeVar

import numpy as np
import pandas as pd
import polars as pl
from numpy.typing import NDArray

from lector_widgets.array_types import IndexArray
from lector_widgets.errors import InputError, InputWarning
from lector_widgets.formatting import format_count, format_names
from lector_widgets.reading.cell_parsing import parse_integer
from lector_widgets.students import index_by_student
from lector_widgets.tables import Column, Source, read_table
from lector_widgets.tables.column_selection import map_distinct_values
from lector_widgets.tables.schema import MATERIAL_COLUMN, STUDENT_COLUMN
from lector_widgets.topics.topics import Topics
from lector_widgets.validation import make_id_mismatch_error, validate_integer

_Index = TypeVar("_Index", int, IndexArray)

TypeLabels: TypeAlias = "pd.Series[Any] | Mapping[str, Any]"

MAX_PAGE_COUNT = 5000  # a deck's scores are a pages × pages matrix
_COLUMNS = (
    STUDENT_COLUMN,
    MATERIAL_COLUMN,
    Column("start", ("start_page", "from"), repeats=True),
    Column("end", ("end_page", "to"), repeats=True),
)


class PagePairs(NamedTuple):
    """Observed or candidate jumps, between pages identified by their `PageIndex` indices."""

    start: IndexArray
    end: IndexArray
    student: IndexArray | None = None


class JumpCounts(NamedTuple):
    """Each student's distinct jumps, with the number of times that they made each."""

    start: IndexArray
    end: IndexArray
    student: IndexArray
    counts: IndexArray

    def select(self, rows: NDArray[np.bool_] | IndexArray) -> "JumpCounts":
        return JumpCounts(*(column[rows] for column in self))


class PageIndex:
    """A global index of the pages of all decks, so that all decks are fitted at once.

    `decks` maps a material to its pages' indices. `page_number`, `deck_start` (the index of the
    deck's first page) and `deck_length` have an entry per page.
    """

    def __init__(self, materials: dict[str, list[int]]) -> None:
        lengths = np.array([len(pages) for pages in materials.values()])
        deck_starts = lengths.cumsum() - lengths
        self.decks = {
            material: np.arange(start, start + length)
            for material, start, length in zip(materials, deck_starts, lengths, strict=True)
        }
        self.page_number: IndexArray = np.concatenate(list(materials.values()))
        self.deck_start: IndexArray = deck_starts.repeat(lengths)
        self.deck_length: IndexArray = lengths.repeat(lengths)

    def __len__(self) -> int:
        return len(self.page_number)

    def get_offsets(self, pairs: PagePairs | JumpCounts) -> IndexArray:
        """Return each jump's signed length in pages, positive for a forward jump."""
        return self.page_number[pairs.end] - self.page_number[pairs.start]

    def encode_pair(self, start: _Index, end: _Index) -> _Index:
        """Return a unique integer key for each pair of pages."""
        return start * len(self) + end

    def list_pairs(self, starts: IndexArray) -> PagePairs:
        """Return the pairs from each page in `starts` to every page of its deck, in order."""
        lengths = self.deck_length[starts]
        shifts = self.deck_start[starts] - (lengths.cumsum() - lengths)
        return PagePairs(starts.repeat(lengths), np.arange(lengths.sum()) + shifts.repeat(lengths))


@dataclass(frozen=True)
class TrainingData:
    """The validated arguments of `PageRecommender.fit`."""

    jumps: JumpCounts
    all_jumps: JumpCounts  # includes jumps shorter than `min_distance`, which show what was read
    page_index: PageIndex
    topics: Topics | None
    type_masks: dict[str, NDArray[Any]]  # a boolean mask of the students for each type
    min_distance: int
    random_state: int

    def group_by_type(self) -> dict[str | None, JumpCounts]:
        """Return all jumps under the key None, and each type's jumps under its name."""
        jumps = self.jumps
        return {None: jumps} | {
            name: jumps.select(mask[jumps.student]) for name, mask in self.type_masks.items()
        }


def read_jumps(jumps: Source | None) -> pd.DataFrame:
    """Return a table with the string columns `student` and `material`, and `start` and `end`."""
    if not isinstance(jumps, str | Path | pd.DataFrame | None):
        raise InputError(
            f"Expected a table of jumps, not {type(jumps).__name__}. Call fit(logs.jumps(), "
            "topics), or fit(topics=topics) for content alone."
        )
    if jumps is None or (isinstance(jumps, pd.DataFrame) and len(jumps) == 0):
        return pd.DataFrame(columns=[column.name for column in _COLUMNS], dtype=int)
    table = read_table(jumps, _COLUMNS)
    cells = table.cells.with_columns(
        map_distinct_values(table.cells[name], _parse_page_number) for name in ("start", "end")
    )
    for column in cells:
        if column.has_nulls():
            row = column.is_null().arg_true()[0]
            cell = table.cells[column.name][row]
            problem = "blank" if cell is None else f"{cell!r}, not a page number from 1"
            raise InputError(
                f"{table.origin.at(table.numbers[row])}: {column.name} is {problem}. "
                "Correct it or remove the row."
            )
    return pd.DataFrame({column.name: column.to_numpy() for column in cells})


def resolve_deck_pages(
    jumps: pd.DataFrame, logged_counts: object, topics: Topics | None, page_counts: object
) -> dict[str, list[int]]:
    """Return each deck's page numbers.

    The sources, by priority, are `page_counts`, the slides, `logged_counts` and the highest page in
    `jumps`.
    """
    max_pages = jumps.groupby("material")[["start", "end"]].max().max(axis=1).to_dict()
    decks: dict[str, range | list[int]] = {**_to_page_ranges(max_pages)}
    decks |= _to_page_ranges(logged_counts)
    if topics is not None:
        groups = topics.pages.to_frame(index=False).groupby("material", sort=False)["page"]
        decks |= {str(material): pages.tolist() for material, pages in groups}
    decks |= _to_page_ranges(page_counts)
    if not decks:
        raise InputError(
            "There is nothing to learn from: no deck, and no jump between pages. Add decks or logs "
            "to the course. In Python, give jumps, such as logs.jumps(), or topics, or both."
        )
    for material, pages in decks.items():
        if len(pages) > MAX_PAGE_COUNT:
            raise InputError(
                f"{material!r} has {len(pages):,} pages, and the limit is {MAX_PAGE_COUNT:,}. "
                "Split the deck or, if a page number in the log is wrong, correct that row. "
                f"In Python, pages={{{material!r}: 100}} states the length."
            )
    return {material: list(pages) for material, pages in decks.items()}


def encode_jumps(
    jumps: pd.DataFrame, materials: dict[str, list[int]], page_index: PageIndex
) -> tuple[JumpCounts, pd.Index]:
    """Return the jumps within their decks as `JumpCounts`, and the student id of each index."""
    names = np.repeat(list(materials), [len(pages) for pages in materials.values()])
    all_pages = pd.MultiIndex.from_arrays([names, page_index.page_number])
    start, end = (
        all_pages.get_indexer(pd.MultiIndex.from_arrays([jumps["material"], jumps[column]]))
        for column in ("start", "end")
    )
    is_valid = (start >= 0) & (end >= 0)
    if invalid_count := int((~is_valid).sum()):
        warnings.warn(
            f"Left out {format_count(invalid_count, 'jump')} from or to a page that its deck "
            f"lacks, in {format_names(jumps['material'][~is_valid].unique())}. Check that each "
            "deck is the version that students read, and that materials maps each logged material "
            "to the right deck. In Python, check pages= too.",
            InputWarning,
            stacklevel=3,
        )
    student, students = pd.factorize(jumps["student"], sort=True)
    rows = pd.DataFrame({"start": start, "end": end, "student": student})[is_valid]
    distinct = rows.groupby(["start", "end", "student"]).size().reset_index()
    return JumpCounts(*distinct.to_numpy(np.int64).T), pd.Index(students)


def compute_type_masks(types: "TypeLabels | None", students: pd.Index) -> dict[str, NDArray[Any]]:
    """Return a boolean mask of `students` for each type."""
    if types is None:
        return {}
    if not isinstance(types, pd.Series | Mapping):
        raise InputError(
            f"types must give a type for each student, not be a {type(types).__name__}. "
            "Pass student_types(logs).members, or a dict."
        )
    labels = index_by_student(pd.Series(types), "types").dropna().astype(str)
    aligned = labels.reindex(students)
    if len(students) and aligned.isna().all():
        cause = "No student has both jumps and a type"
        raise make_id_mismatch_error("types", labels.index, "jumps", students, cause=cause)
    return {label: (aligned == label).to_numpy() for label in sorted(set(labels))}


def _parse_page_number(text: pl.Expr) -> pl.Expr:
    return pl.when(parse_integer(text) >= 1).then(parse_integer(text))


def _to_page_ranges(lengths: object) -> dict[str, range]:
    if lengths is None:
        return {}
    if not isinstance(lengths, Mapping | pd.Series):
        raise InputError(
            f"pages must give each material's length, as in {{'week1': 40}}, not {lengths!r}."
        )
    return {
        str(material): range(1, validate_integer(f"The length of {material!r}", length) + 1)
        for material, length in lengths.items()
    }
