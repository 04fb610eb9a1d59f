"""Matching spellings of a student id that differ in case, character width or surrounding space."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

_CANVAS_IDS_PER_SHARD = 10**13


def normalize_student_id(student_id: str) -> str:
    """Return the comparison key that all spellings of `student_id` share."""
    return unicodedata.normalize("NFKC", student_id).strip().casefold()


def match_student_ids(ids: Iterable[str], reference: Iterable[str]) -> dict[str, str]:
    """Map each id that `reference` spells differently to the spelling in `reference`.

    The result omits an id that is in `reference` as written, or matches none or several of its ids.
    """
    reference_ids = set(reference)
    spellings = group_spellings(reference_ids)
    return {
        student_id: matches[0]
        for student_id in ids
        if student_id not in reference_ids
        and len(matches := spellings.get(normalize_student_id(student_id), [])) == 1
    }


def select_student_ids(ids: Iterable[str], reference: Iterable[str]) -> list[str]:
    """Return the `ids` that are in `reference` under any spelling."""
    keys = set(map(normalize_student_id, reference))
    return [student_id for student_id in ids if normalize_student_id(student_id) in keys]


def map_to_first_spelling(ids: Iterable[str]) -> dict[str, str]:
    """Map each of `ids` to the first of its spellings in `ids`."""
    return {student_id: group[0] for group in group_spellings(ids).values() for student_id in group}


def group_spellings(ids: Iterable[str]) -> dict[str, list[str]]:
    """Group `ids` by comparison key, keeping their order."""
    spellings = defaultdict(list)
    for student_id in ids:
        spellings[normalize_student_id(student_id)].append(student_id)
    return dict(spellings)


def to_local_canvas_id(canvas_id: str) -> str:
    """Remove the shard from a global id such as `1230000000000501` or `123~501`."""
    match = re.fullmatch(r"(?:[0-9]+~)?([0-9]{1,19})(?:\.0)?", canvas_id)
    return str(int(match[1]) % _CANVAS_IDS_PER_SHARD) if match else canvas_id
