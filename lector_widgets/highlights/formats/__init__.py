"""Readers for the file formats of highlights, and the records that they all return."""

from collections import Counter
from collections.abc import Hashable
from dataclasses import dataclass, field

import pandas as pd

_DTYPES = {
    **dict.fromkeys(("student", "section", "quote", "prefix", "suffix", "colour"), "string"),
    **dict.fromkeys(("start", "end", "page"), "Int64"),
    "section_title": "string",  # matched to a text if `section`, an id, matches none
    "reason": "string",  # why it cannot be anchored, if the source already shows that
    "place": "string",  # its location in the source, for messages
    "utf16": "boolean",  # whether its offsets count UTF-16 units
    "page_is_label": "boolean",  # whether its page is the printed label, not the physical number
}
MAX_OFFSET = 10**15  # above any real offset, and near the limit of exact integers in a float


@dataclass(eq=False)
class ResultPage:
    """One page of annotations, with what it states about the whole result."""

    source_name: str
    total: int  # the number of annotations on all pages; 0 if it is not stated
    url: str | None
    next_url: str | None
    annotation_ids: set[Hashable] = field(default_factory=set)


@dataclass(eq=False)
class HighlightRecords:
    """The highlights of one source before anchoring. `rows` has every column of `_DTYPES`."""

    rows: pd.DataFrame
    students: set[str] = field(default_factory=set)  # known readers, with or without highlights
    skipped: Counter[str] = field(default_factory=Counter)  # other records, counted by kind
    pages: list[ResultPage] = field(default_factory=list)  # of annotations in JSON

    def __post_init__(self) -> None:
        rows = self.rows.reindex(columns=list(_DTYPES)).reset_index(drop=True).astype(_DTYPES)
        self.rows = rows.fillna({"utf16": False, "page_is_label": False})
        self.students = self.students.union(rows["student"].dropna().unique())
