"""The pages that can be recommended, with their topics and each student's reading status."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

from lector_widgets.learners.events import WHOLE_MATERIAL_PAGE, Events, get_labels
from lector_widgets.learners.from_logs import compute_page_topics

OPENED, ENGAGED = 1, 2


@dataclass(frozen=True, eq=False, repr=False)
class Catalogue:
    """Pages with their topics, and the students who visited them, from `TrueLearn.catalogue_`.

    Attributes:
        pages: A row per page, with `material` and `page`, which is 0 for a whole material.
        topics: Each page's topic indices into `names`, padded with -1.
        coverage: The coverage of each topic, in the shape of `topics`.
        names: The topic names.
        students: The student ids.
        reads: A sparse array of students × pages, with the values of `get_read_status`.
    """

    pages: pd.DataFrame
    topics: NDArray[np.int32]
    coverage: NDArray[np.float64]
    names: list[str]
    students: "pd.Index[str]"
    reads: Any

    @classmethod
    def from_events(cls, events: Events) -> Self:
        """Build the catalogue of every page in the events and in their slides.

        Args:
            events: The engagement events.

        Returns:
            A new `Catalogue`.
        """
        table = events.table
        page_codes, page_numbers = pd.factorize(table["page"])
        material_codes = table["material"].cat.codes.to_numpy(np.int64)
        page, page_keys = pd.factorize(material_codes * len(page_numbers) + page_codes)
        last_rows = np.zeros(len(page_keys), np.intp)
        last_rows[page] = np.arange(len(table))  # all events of a page have the same topics
        student, students = pd.factorize(table["student"])
        pages = table[["material", "page"]].iloc[last_rows].astype({"material": str})
        visited = cls(
            pages.reset_index(drop=True),
            events.topics[last_rows],
            events.coverage[last_rows],
            events.names,
            pd.Index(students.astype(str)),
            _build_read_matrix(student, page, get_labels(events), (len(students), len(page_keys))),
        )
        if events.content is None:
            return visited
        pages, topics, coverage, names = compute_page_topics(
            events.content, events.topics.shape[1], events.whole_materials
        )
        no_reads = sparse.csr_array((0, len(pages)), dtype=np.int8)
        slides = cls(pages, topics, coverage, names, pd.Index([], dtype=str), no_reads)
        return slides._merge(visited)

    def merge_events(self, events: Events) -> Self:
        """Add the pages and visits of further events.

        Args:
            events: The engagement events.

        Returns:
            A new `Catalogue`.
        """
        return self._merge(self.from_events(events))

    def _merge(self, other: Self) -> Self:
        pages = pd.concat([self.pages, other.pages], ignore_index=True)
        page = pages.groupby(["material", "page"], sort=False).ngroup().to_numpy()
        first_rows = np.unique(page, return_index=True)[1]
        name_codes, names = pd.factorize(pd.Index([*self.names, *other.names], dtype=str))
        other_topics = np.append(name_codes[len(self.names) :], -1)[other.topics]
        student, students = pd.factorize(self.students.append(other.students))
        left, right = self.reads.tocoo(), other.reads.tocoo()
        reads = _build_read_matrix(
            np.append(left.row, student[len(self.students) + right.row]),
            np.append(left.col, page[len(self.pages) + right.col]),
            np.append(left.data, right.data) == ENGAGED,
            (len(students), len(first_rows)),
        )
        return type(self)(
            pages.iloc[first_rows].reset_index(drop=True),
            _stack_padded(self.topics, other_topics, -1)[first_rows].astype(np.int32),
            _stack_padded(self.coverage, other.coverage, 0)[first_rows],
            list(names),
            pd.Index(students),
            reads,
        )

    @cached_property
    def readers(self) -> NDArray[np.intp]:
        """The number of students who engaged with each page."""
        engaged = self.reads.indices[self.reads.data == ENGAGED]
        return np.bincount(engaged, minlength=len(self.pages))

    @cached_property
    def is_whole(self) -> NDArray[np.bool_]:
        """Whether each row of `pages` is a whole material, whose pages are not logged."""
        is_only_row = ~self.pages["material"].duplicated(keep=False)
        return (is_only_row & (self.pages["page"] == WHOLE_MATERIAL_PAGE)).to_numpy()

    def get_read_status(self, student: str) -> NDArray[np.int8]:
        """Get a student's reading status for each page.

        Args:
            student: The student's id, which may be new.

        Returns:
            An array with 0 for an unvisited page, `ENGAGED` if any visit was engaged, and otherwise
            `OPENED`.
        """
        status = np.zeros(len(self.pages), np.int8)
        if student in self.students:
            row = self.reads[[self.students.get_loc(student)]]
            status[row.indices] = row.data
        return status

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        """Serialize the catalogue without pickling.

        Returns:
            NumPy arrays by name, for `from_arrays`.
        """
        return {
            "material": np.array(self.pages["material"].tolist(), str),
            "page": self.pages["page"].to_numpy(np.int64),
            "topics": self.topics,
            "coverage": self.coverage,
            "names": np.array(self.names, str),
            "students": np.array(self.students.tolist(), str),
            "read_levels": self.reads.data,
            "read_pages": self.reads.indices,
            "read_starts": self.reads.indptr,
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """Deserialize a catalogue.

        Args:
            arrays: The result of `Catalogue.to_arrays`.

        Returns:
            The `Catalogue`.
        """
        pages = pd.DataFrame({"material": arrays["material"], "page": arrays["page"]})
        students = pd.Index(arrays["students"], dtype=str)
        csr_parts = arrays["read_levels"], arrays["read_pages"], arrays["read_starts"]
        reads = sparse.csr_array(csr_parts, shape=(len(students), len(pages)))
        names = arrays["names"].tolist()
        return cls(pages, arrays["topics"], arrays["coverage"], names, students, reads)


def _build_read_matrix(
    student: NDArray[Any], page: NDArray[Any], engaged: NDArray[np.bool_], shape: tuple[int, int]
) -> Any:
    """Return the sparse students × pages array of `OPENED` and `ENGAGED`."""
    # Duplicates are summed: the real part counts visits, and the imaginary part engaged visits.
    visits = sparse.csr_array(((1 + 1j * engaged).astype(np.complex64), (student, page)), shape)
    status = np.where(visits.data.imag > 0, ENGAGED, OPENED).astype(np.int8)
    return sparse.csr_array((status, visits.indices, visits.indptr), shape)


def _stack_padded(top: NDArray[Any], bottom: NDArray[Any], fill_value: int) -> NDArray[Any]:
    """Stack two arrays vertically, padding the narrower one with `fill_value`."""
    width = max(top.shape[1], bottom.shape[1])
    stacked = np.full((len(top) + len(bottom), width), fill_value, np.result_type(top, bottom))
    stacked[: len(top), : top.shape[1]], stacked[len(top) :, : bottom.shape[1]] = top, bottom
    return stacked
