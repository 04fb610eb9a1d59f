"""Validation of the traits that select students, materials and topics."""

from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

import pandas as pd
from traitlets import TraitError

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_names

if TYPE_CHECKING:
    from lector_widgets.topics import Topics


def validate_trait_choice(
    noun: str, value: str | None, choices: Collection[str], empty_hint: str = ""
) -> str | None:
    """Return `value` if it is None or in `choices`. `empty_hint` is the fix if there are none."""
    if value is not None and value not in choices:
        raise _create_choice_error(noun, [value], choices, empty_hint)
    return value


def validate_selection(selection: object, student_ids: Collection[str]) -> list[str]:
    """Return the distinct ids in `selection`, all of which must be in `student_ids`."""
    if isinstance(selection, str | pd.DataFrame) or not isinstance(selection, Iterable):
        raise TraitError(
            "A selection must be a list of student ids or a table's index; "
            f"got a {type(selection).__name__}."
        )
    ids = list(dict.fromkeys(map(str, selection)))
    if ids and (unknown_ids := sorted(set(ids).difference(student_ids))):
        raise _create_choice_error("student", unknown_ids, student_ids, "There are no logs.")
    return ids


def resolve_topic(topics: "Topics", phrase: str) -> str:
    """Return the name of the topic of which `phrase` is a variant, or raise `TraitError`."""
    try:
        return topics.name(phrase)
    except InputError as error:
        raise TraitError(str(error)) from None


def _create_choice_error(
    noun: str, values: list[str], choices: Collection[str], empty_hint: str
) -> TraitError:
    hint = f"Choose from: {format_names(choices)}." if len(choices) else empty_hint
    return TraitError(f"There is no {noun} {format_names(values, 3)}. {hint}")
