"""Pseudonyms for students in reports and charts, and redaction of identifiers inside labels."""

import re
import secrets
from collections.abc import Iterable
from typing import TYPE_CHECKING

import pandas as pd

from lector_widgets.errors import InputError
from lector_widgets.students.identifiers import (
    IdentifierIndex,
    Match,
    compute_key,
    normalize_text,
)

if TYPE_CHECKING:
    from lector_widgets.reading import Logs


_TAG_LETTERS, _TAG_LENGTH = "bcdfghjkmnpqrstvwxz", 4
_QUOTED = re.compile(r"(?<!\w)'([^']{1,80})'(?!\w)")


class Pseudonyms:
    """Random numbers that are never stored or, with `name_students`, the students' own ids.

    Callers list students in order of pseudonym, so that a row's index reveals nothing either.
    """

    def __init__(self, students: Iterable[str], *, name_students: bool) -> None:
        ids = sorted(set(students))
        names = ids if name_students else _generate_names(len(ids))
        self.names = dict(zip(ids, names, strict=True))

    def __getitem__(self, student: str) -> str:
        return self.names[student]

    def sort_students(self, students: Iterable[str]) -> list[str]:
        """Return real ids in the order of their pseudonyms."""
        return sorted(students, key=self.__getitem__)

    def rename_table(self, table: pd.DataFrame) -> pd.DataFrame:
        """Rename the `student` column and sort by it. Rows of other students are dropped."""
        renamed = table.assign(student=table["student"].astype(str).map(self.names))
        matched_rows = renamed.dropna(subset="student").astype({"student": str})
        return matched_rows.sort_values("student", kind="stable", ignore_index=True)

    def rename_logs(self, logs: "Logs") -> "Logs":
        """Return `logs` with their students renamed."""
        return logs.rename_students({student: self[student] for student in logs.students})


def validate_name_students(name_students: object) -> None:
    """Raise unless `name_students` is a bool, since the string "no" is truthy."""
    if not isinstance(name_students, bool):
        raise InputError(f"name_students must be True or False, not {name_students!r}.")


def _generate_names(size: int) -> list[str]:
    # Zero-padded, so that they sort as text the way they do as numbers.
    names = [f"Student {number:0{len(str(size))}}" for number in range(1, size + 1)]
    secrets.SystemRandom().shuffle(names)
    return names


class Redactor:
    """Replaces each identifier with a random tag, so that different labels stay different.

    A tag is unrelated to the student's pseudonym, which a wrong match would otherwise reveal.
    """

    def __init__(self, identifiers: IdentifierIndex) -> None:
        self.identifiers = identifiers
        self._tags: dict[str, str] = {}
        self._used_tags: set[str] = set()
        self._labels: dict[str, str] = {}

    def redact_text(self, text: str) -> str:
        """Replace the distinctive identifiers in `text`, and the labels of `register_labels`."""
        if text in self._labels:
            return self._labels[text]
        if self._labels:  # an axis is named "more <label>, less <label>"
            phrases = re.split(r"((?:^|, |: |\()(?:more |less )?|\)$)", text)
            text = "".join(self._labels.get(phrase, phrase) for phrase in phrases)
        normalized = normalize_text(text)
        matches = self.identifiers.find_distinctive(normalized)
        return self._replace_matches(normalized, matches) if matches else text

    def redact_message(self, message: str) -> str:
        """Redact a note or verdict, in which a quoted value may hold an ambiguous id."""

        def replace_quote(quote: re.Match[str]) -> str:
            value = normalize_text(quote[1])
            if compute_key(value) in self.identifiers:
                return self.get_tag(value)
            matches = [match for match in self.identifiers.find_all(value) if len(match.key) > 1]
            return f"'{self._replace_matches(value, matches)}'" if matches else quote[0]

        return self.redact_text(_QUOTED.sub(replace_quote, message))

    def redact_owned_label(self, label: str, owner: str) -> str:
        """Redact a log value that mostly the student `owner` used, as in "12-iPad"."""
        normalized, owner_key = normalize_text(label), compute_key(owner)
        matches = [
            match
            for match in self.identifiers.find_all(normalized)
            if match.key == owner_key
            or self.identifiers.is_distinctive(match.key)
            or (len(match.key) > 1 and not re.search(r"\d", match.key))
        ]
        return self._replace_matches(normalized, matches) if matches else label

    def register_labels(self, features: pd.DataFrame) -> None:
        """Make `redact_text` replace ambiguous identifiers in the names of one-student columns."""
        is_used = features.fillna(0).ne(0)
        if len(features) < 2:
            return
        for label, users in is_used.loc[:, is_used.sum() == 1].items():
            redacted = self.redact_owned_label(str(label), str(users.idxmax()))
            if redacted != label:
                self._labels[str(label)] = redacted

    def get_tag(self, identifier: str) -> str:
        """Return the tag that stands for one spelling of an identifier."""
        while identifier not in self._tags:
            length = _TAG_LENGTH + len(self._tags) // 50_000
            tag = f"[hidden {''.join(secrets.choice(_TAG_LETTERS) for _ in range(length))}]"
            if tag not in self._used_tags:
                self._used_tags.add(tag)
                self._tags[identifier] = tag
        return self._tags[identifier]

    def _replace_matches(self, text: str, matches: Iterable[Match]) -> str:
        spans: list[list[int]] = []
        for start, end, _ in sorted(matches):
            if spans and start < spans[-1][1]:
                spans[-1][1] = max(spans[-1][1], end)
            else:
                spans.append([start, end])
        pieces, offset = [], 0
        for start, end in spans:
            pieces += [text[offset:start], self.get_tag(text[start:end])]
            offset = end
        return "".join([*pieces, text[offset:]])
