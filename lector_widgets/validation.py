"""Validation of arguments, page numbers and ids."""

from collections.abc import Collection, Iterable
from itertools import groupby
from math import inf
from numbers import Integral
from typing import TypeVar

from lector_widgets.errors import InputError, SettingError
from lector_widgets.formatting import format_names

T = TypeVar("T")


def validate_keywords(function_name: str, keywords: Iterable[str], allowed: Iterable[str]) -> None:
    """Raise `TypeError` for an unknown keyword, which `**options` would otherwise accept."""
    if unknown := set(keywords).difference(allowed):
        raise TypeError(f"{function_name} has no option {min(unknown)!r}.")


def validate_type(value: object, expected_type: type[T], description: str, factory_name: str) -> T:
    """Return `value` if it is an `expected_type`, which the function `factory_name` creates."""
    if not isinstance(value, expected_type):
        raise InputError(
            f"Expected {description}, not {type(value).__name__}. Call {factory_name}."
        )
    return value


def validate_integer(name: str, value: object, minimum: int = 1, maximum: float = inf) -> int:
    """Return `value` if it is an integer within the bounds, inclusive. A bool is rejected."""
    if (
        isinstance(value, bool)
        or not isinstance(value, Integral)
        or not minimum <= int(value) <= maximum
    ):
        bounds = f"{minimum} to {maximum:,}" if maximum < inf else minimum
        raise InputError(f"{name} must be a whole number from {bounds}, not {value!r}.")
    return int(value)


def validate_choice(name: str, value: object, choices: Iterable[str]) -> None:
    """Raise `InputError` unless `value` is one of `choices`."""
    if value not in list(choices):
        raise InputError(f"{name} must be one of {format_names(choices, 30)}, not {value!r}.")


def validate_page(
    material: str, page: object, pages: Collection[int], error_type: type[Exception] = InputError
) -> None:
    """Raise `error_type` unless `page` is one of `pages`, the page numbers of `material`."""
    if not isinstance(page, bool) and page in pages:
        return
    # Consecutive pages have the same difference from their position.
    groups = groupby(enumerate(sorted(pages)), key=lambda item: item[1] - item[0])
    runs = ([number for _, number in group] for _, group in groups)
    ranges = ", ".join(f"{run[0]} to {run[-1]}" if run[1:] else f"{run[0]}" for run in runs)
    page_label = repr(page) if isinstance(page, str) else page
    raise error_type(f"{material!r} has no page {page_label}. Its pages are {ranges}.")


def make_id_mismatch_error(
    source: str,
    ids: Iterable[str],
    reference_source: str,
    reference_ids: Iterable[str],
    *,
    id_type: str = "student",
    cause: str | None = None,
) -> InputError:
    """Return the error for two tables whose ids do not match, with examples from both.

    Args:
        source: The name of the table that has `ids`, such as "scores". For "grades" and "roster",
            the error is a `SettingError` for the setting of that name.
        ids: The ids in `source`.
        reference_source: The name of the other table, such as "reading data".
        reference_ids: The ids in `reference_source`.
        id_type: What the ids identify, such as "student" or "section".
        cause: The first clause of the message. By default, that no id matches.
    """
    message = (
        f"{cause or f'No {id_type} id matches'}: the ids in the {source} are "
        f"{format_names(ids, 3)}, and those in the {reference_source} are "
        f"{format_names(reference_ids, 3)}. Use the same {id_type} ids in both. Of several id "
        f"columns, the one named {id_type!r} is read."
    )
    return SettingError(message, source) if source in ("grades", "roster") else InputError(message)
