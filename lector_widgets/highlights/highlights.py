"""The result of `read_highlights`."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count, format_names
from lector_widgets.highlights.sections import Section
from lector_widgets.reading.student_ids import select_student_ids
from lector_widgets.result_html import render_result_html
from lector_widgets.slides import Slides
from lector_widgets.validation import validate_type

UNANCHORED_COLUMNS = ["student", "section", "reason", "quote", "start", "end", "page", "place"]


class Highlights:
    """Highlights anchored in their texts, as returned by `read_highlights`.

    Each argument is also an attribute.

    Args:
        sections: Sections by name, each with its `text` and the offsets of its `words`.
        table: A row per highlight, with `student`, `section`, the code point offsets `start` and
            `end`, `colour` and `similarity` (of the quote to the text).
        slides: The decks among the sections, if any.
        students: Ids of known readers, including those with no highlights.
        unanchored: The highlights that could not be anchored, with `student`, `section`, `reason`,
            `quote`, `start`, `end`, `page` and `place` (the location in the source).
        skipped: Counts of skipped records by kind, such as replies and repeats.
        notes: A message for each partial export.
    """

    def __init__(
        self,
        sections: Mapping[str, Section],
        table: pd.DataFrame,
        slides: Slides | None = None,
        *,
        students: Iterable[str] = (),
        unanchored: pd.DataFrame | None = None,
        skipped: Mapping[str, int] | None = None,
        notes: Iterable[str] = (),
    ) -> None:
        self.sections, self.table, self.slides = dict(sections), table, slides
        if unanchored is None:
            unanchored = pd.DataFrame(columns=UNANCHORED_COLUMNS)
        self.unanchored, self.skipped, self.notes = unanchored, dict(skipped or {}), list(notes)
        self._readers = set(students)

    @property
    def students(self) -> list[str]:
        """The sorted ids of all known readers, including those with no highlights."""
        return sorted(self._readers.union(self.table["student"].unique()))

    def select(
        self,
        students: str | Iterable[str] | None = None,
        sections: str | Iterable[str] | None = None,
    ) -> "Highlights":
        """Filter the highlights.

        Args:
            students: One student id or several. None keeps all.
            sections: One section name or several. None keeps all.

        Returns:
            The filtered `Highlights`.

        Raises:
            InputError: If a student or section is unknown.
        """
        student_ids = _validate_selection(students, self.students, "student")
        section_names = _validate_selection(sections, list(self.sections), "section")

        def filter_rows(rows: pd.DataFrame) -> pd.DataFrame:
            rows = rows if students is None else rows[rows["student"].isin(student_ids)]
            rows = rows if sections is None else rows[rows["section"].isin(section_names)]
            return rows.reset_index(drop=True)

        return Highlights(
            {name: self.sections[name] for name in section_names},
            filter_rows(self.table),
            self.slides,
            students=student_ids,
            unanchored=filter_rows(self.unanchored),
            skipped=self.skipped,
            notes=self.notes,
        )

    def without_students(self, ids: str | Iterable[str]) -> "Highlights":
        """Remove some students and their highlights.

        Args:
            ids: One id or several, matched regardless of case, character width and surrounding
                whitespace. Unknown ids are ignored.

        Returns:
            The `Highlights` of the other students.
        """
        students = {*self.students, *self.unanchored["student"].dropna()}
        ids = [ids] if isinstance(ids, str) else map(str, ids)
        excluded = set(select_student_ids(students, ids))

        def drop_excluded(rows: pd.DataFrame) -> pd.DataFrame:
            return rows[~rows["student"].isin(excluded)].reset_index(drop=True)

        return Highlights(
            self.sections,
            drop_excluded(self.table),
            self.slides,
            students=self._readers - excluded,
            unanchored=drop_excluded(self.unanchored),
            skipped=self.skipped,
            notes=self.notes,
        )

    def section(self, name: str | None = None) -> Section:
        """Get a section by name.

        Args:
            name: The section's name, optional if there is only one.

        Returns:
            The `Section`, with its `name`, its `text` and the offsets of its `words`.

        Raises:
            InputError: If `name` does not identify a section.
        """
        if name is None and len(self.sections) == 1:
            [name] = self.sections
        if name not in self.sections:
            cause = "Name a section" if name is None else f"There is no section {name!r}"
            raise InputError(f"{cause}. The sections are {format_names(self.sections)}.")
        return self.sections[name]

    def spans(self, section: str | None = None) -> pd.DataFrame:
        """Convert a section's highlights to word indices.

        Args:
            section: The section's name, optional if there is only one.

        Returns:
            A table with `student`, `first` (inclusive) and `stop` (exclusive).
        """
        text = self.section(section)
        rows = self.table[self.table["section"] == text.name]
        first, stop = text.word_range(rows["start"].to_numpy(), rows["end"].to_numpy())
        spans = pd.DataFrame({"student": rows["student"], "first": first, "stop": stop})
        return spans[first < stop].reset_index(drop=True)

    def matrix(self, section: str | None = None) -> pd.DataFrame:
        """Build a section's matrix of highlighted words.

        Args:
            section: The section's name, optional if there is only one.

        Returns:
            A boolean table of students × word indices, for the students who highlighted in the
            section.
        """
        spans, word_count = self.spans(section), len(self.section(section).words)
        rows, students = pd.factorize(spans["student"], sort=True)
        edges = np.zeros((len(students), word_count + 1), np.int32)
        np.add.at(edges, (rows, spans["first"].to_numpy()), 1)
        np.add.at(edges, (rows, spans["stop"].to_numpy()), -1)
        mask = edges.cumsum(axis=1, out=edges)[:, :-1] > 0
        return pd.DataFrame(mask, pd.Index(students, name="student")).rename_axis(columns="word")

    def losses(self) -> str:
        """Summarize the highlights that could not be anchored.

        Returns:
            A sentence with their count and the most frequent reasons.
        """
        reasons = self.unanchored["reason"].value_counts().head(8)
        details = "; ".join(f"{reason} ({count:,})" for reason, count in reasons.items())
        count = len(self.unanchored)
        total = format_count(count + len(self.table), "highlight")
        return f"{count:,} of {total} could not be placed" + (f": {details}." if count else ".")

    def __repr__(self) -> str:
        count = len(self.unanchored)
        unanchored = f", {count:,} unanchored (see .unanchored)" if count else ""
        partial = ", from a partial export (see .notes)" if self.notes else ""
        return f"<Highlights: {self._format_headline()}{unanchored}{partial}>"

    def _repr_html_(self) -> str:
        groups = self.table.groupby("section")["student"]
        table = pd.DataFrame({"students": groups.nunique(), "highlights": groups.size()})
        table = table.reindex(list(self.sections), fill_value=0).rename_axis(None)
        notes = list(self.notes)
        if len(self.unanchored):
            notes.append(f"{self.losses()} In Python, see .unanchored.")
        if fuzzy_count := int((self.table.filter(["similarity"]) < 1).to_numpy().sum()):
            notes.append(f"Placed in text that differs from the quote: {fuzzy_count:,}.")
        if inactive_count := len(self.students) - self.table["student"].nunique():
            notes.append(f"Students with no highlight: {inactive_count:,}.")
        if self.skipped:
            kinds = "; ".join(f"{kind} ({count:,})" for kind, count in self.skipped.items())
            notes.append(f"Left out: {kinds}.")
        return render_result_html(self._format_headline(), notes, table)

    def _format_headline(self) -> str:
        highlights = format_count(len(self.table), "highlight")
        students = format_count(len(self.students), "student")
        return f"{highlights} by {students} in {format_count(len(self.sections), 'section')}"


def _validate_selection(
    selection: str | Iterable[str] | None, choices: list[str], noun: str
) -> list[str]:
    """Return `selection` as a list of names, or all `choices` if it is None."""
    if selection is None:
        return choices
    is_scalar = isinstance(selection, str) or not isinstance(selection, Iterable)
    names = [str(selection)] if is_scalar else [str(name) for name in selection]
    if unknown := sorted(set(names).difference(choices)):
        raise InputError(
            f"There is no {noun} {format_names(unknown)}. The {noun}s are {format_names(choices)}."
        )
    return names


def validate_highlights(highlights: object) -> Highlights:
    """Return `highlights`, or raise `InputError` if it is not a `Highlights`."""
    return validate_type(highlights, Highlights, "highlights", "read_highlights")
