"""The join of a gradebook or roster to a log that identifies students in another way.

Moodle's gradebook shares only names with its log. Canvas's has the log's id in a second column.
"""

import difflib
import re
import warnings
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field

import pandas as pd

from lector_widgets.errors import InputWarning
from lector_widgets.formatting import format_count, format_names
from lector_widgets.reading import Logs
from lector_widgets.reading.student_ids import normalize_student_id
from lector_widgets.students.matching import map_student_ids

_MIN_COVERAGE = 0.8  # of the students whom the best key joins
_MIN_SIMILARITY = 0.85  # of two spellings of a name


@dataclass(frozen=True)
class Identities:
    """What a table says about its students besides their ids."""

    names: Mapping[str, str] = field(default_factory=dict)
    aliases: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by heading, then id

    @classmethod
    def from_table(cls, table: pd.DataFrame) -> "Identities":
        """Return those of a result of `read_grades` or `read_roster`."""
        names = table.attrs.get("names", {})
        if "name" in table:
            names = {str(student): name for student, name in table["name"].dropna().items()}
        return cls(names, table.attrs.get("aliases", {}))


@dataclass(frozen=True)
class StudentJoin:
    """The ids of a table's students in a log."""

    mapping: dict[str, str]  # only the ids that change
    unjoined: list[str] = field(default_factory=list)  # who may be any of several accounts
    notes: list[str] = field(default_factory=list)  # counts, without ids or names

    def rename(self, students: Collection[str]) -> list[str]:
        """Return the log's ids of `students`, without those who could not be joined."""
        unjoined = set(self.unjoined)
        return [
            self.mapping.get(student, student) for student in students if student not in unjoined
        ]

    def rename_keys(self, values: Mapping[str, str]) -> dict[str, str]:
        """Return `values` by the log's ids, without the students who could not be joined."""
        keys = [key for key in values if key not in self.unjoined]
        return {self.mapping.get(key, key): values[key] for key in keys}


def get_account_names(logs: Logs) -> Mapping[str, str]:
    """Return the name of every account in the log, selected or not, to detect all namesakes."""
    return logs._store.student_names


def join_students(
    students: Collection[str],
    identities: Identities,
    accounts: Collection[str],
    account_names: Mapping[str, str],
    source: str,
) -> StudentJoin:
    """Join `students`, of the table called `source`, to `accounts` by id, another id, or name.

    One key is used for the whole table: the first of those that joins nearly as many
    students as the best. Ids are not used if the names of most of their pairs differ, since two
    numberings can overlap by chance.
    """
    students, accounts = list(students), set(accounts)
    names = {key: identities.names[key] for key in students if key in identities.names}
    # A log without ids has the names in their place.
    logged_names = {account: account_names.get(account, account) for account in accounts}
    candidates = _find_name_candidates(names, logged_names)
    keys = {"id": dict(zip(students, students, strict=True)), **identities.aliases}
    pairings = {key: _pair_ids(students, ids, accounts) for key, ids in keys.items()}
    if account_names and candidates:
        pairings = {
            key: pairs for key, pairs in pairings.items() if _has_same_names(pairs, candidates)
        }
    pairings["name"] = _pair_names(candidates)
    min_count = _MIN_COVERAGE * max(map(len, pairings.values()))
    key, pairs = next(item for item in pairings.items() if len(item[1]) >= min_count)

    missing = [student for student in students if student not in pairs]
    free_accounts = accounts.difference(pairs.values())
    free_names = [logged_names[account] for account in free_accounts]
    unjoined = [
        student
        for student in missing
        if not free_accounts.isdisjoint(candidates.get(student, ()))
        or (key == "name" and _has_similar_name(names.get(student), free_names))
    ]
    mapping = {student: account for student, account in pairs.items() if student != account}
    notes = []
    if key != "id":
        # An id of the table that is also an account's belongs to someone else.
        mapping |= {student: f"{student} ({source})" for student in accounts.intersection(missing)}
        notes.append(f"The {source} joins the log by {key}: {format_count(len(pairs), 'student')}.")
    if unjoined:
        cause = (
            f"Left out: {format_count(len(unjoined), 'student')} in the {source} whose name is "
            "shared, missing or spelt differently in the log"
        )
        notes.append(f"{cause}.")
        labels = (f"{names.get(student, '')} ({student})".strip() for student in unjoined)
        fix = "To include them, add a column 'student' with their ids in the log."
        warnings.warn(f"{cause}: {format_names(labels, 20)}. {fix}", InputWarning, stacklevel=3)
    return StudentJoin(mapping, unjoined, notes)


def align_to_logs(table: pd.DataFrame, logs: Logs, source: str = "gradebook") -> pd.DataFrame:
    """Return a result of `read_grades` or `read_roster` with the student ids of `logs`.

    `attrs["unjoined"]` lists the students who were left out, and `attrs["notes"]` has the counts.
    """
    identities, ungraded = Identities.from_table(table), table.attrs.get("ungraded", [])
    students = [*table.index, *ungraded]
    join = join_students(students, identities, logs.students, get_account_names(logs), source)
    aligned = table.drop(index=join.unjoined, errors="ignore").rename(index=join.mapping)
    aligned.attrs = table.attrs | {
        "ungraded": sorted(join.rename(ungraded)),
        "names": join.rename_keys(identities.names),
        "aliases": {},
        "unjoined": join.unjoined,
        "notes": join.notes,
    }
    return aligned


def _pair_ids(students: list[str], ids: Mapping[str, str], accounts: set[str]) -> dict[str, str]:
    """Return the account of each student whose value in `ids` is unique and is an account."""
    values = {student: ids[student] for student in students if student in ids}
    respelt, counts = map_student_ids(list(values.values()), accounts), Counter(values.values())
    return {
        student: account
        for student, value in values.items()
        if counts[value] == 1 and (account := respelt.get(value, value)) in accounts
    }


def _pair_names(candidates: Mapping[str, set[str]]) -> dict[str, str]:
    """Return the account of each student who has only one, which no other student may have."""
    # An id that the user has filled in tells a student from a namesake.
    confirmed = {student: student for student, matches in candidates.items() if student in matches}
    remaining = {
        student: matches.difference(confirmed)
        for student, matches in candidates.items()
        if student not in confirmed
    }
    claim_counts = Counter(account for matches in remaining.values() for account in matches)
    return confirmed | {
        student: min(matches)
        for student, matches in remaining.items()
        if len(matches) == 1 and claim_counts[min(matches)] == 1
    }


def _has_same_names(pairs: Mapping[str, str], candidates: Mapping[str, set[str]]) -> bool:
    match_count = sum(account in candidates.get(student, ()) for student, account in pairs.items())
    return 2 * match_count >= len(pairs)


def _find_name_candidates(
    names: Mapping[str, str], account_names: Mapping[str, str]
) -> dict[str, set[str]]:
    """Return the accounts that have each student's name, for the students who have any."""
    accounts = defaultdict(set)
    for account, name in account_names.items() if names else ():
        for key in _list_name_keys(name):
            accounts[key].add(account)
    candidates = {
        student: {account for key in _list_name_keys(name) for account in accounts[key]}
        for student, name in names.items()
    }
    return {student: matches for student, matches in candidates.items() if matches}


def _list_name_keys(name: str) -> set[str]:
    """Return `name` without case, spaces and punctuation, with the family name first and last."""
    words = _split_words(name)
    return {"".join(words[start:] + words[:start]) for start in range(len(words))}


def _has_similar_name(name: str | None, other_names: list[str]) -> bool:
    """Return whether `name` differs from one of `other_names` by a word or a few letters."""
    if name is None:
        return bool(other_names)
    words, other_words = set(_split_words(name)), [set(_split_words(o)) for o in other_names]
    if any(len(words & other) >= max(2, min(len(words), len(other))) for other in other_words):
        return True
    texts = [" ".join(sorted(other)) for other in other_words]
    return bool(difflib.get_close_matches(" ".join(sorted(words)), texts, 1, _MIN_SIMILARITY))


def _split_words(name: str) -> list[str]:
    # Combining marks, which Indic scripts and Thai need, are not word characters to `re`.
    return re.findall(r"[^\s,.、・()'’-]+", normalize_student_id(name))
