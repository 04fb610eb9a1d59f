"""Formatting of counts, statistics and names in results and messages."""

import math
from collections.abc import Iterable


def format_count(number: int, noun: str) -> str:
    """Return a number with its noun, as in "1 slide" and "1,200 slides"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def format_p_value(p_value: float) -> str:
    """Return a p-value for a table, as in "0.042" and "<0.001"."""
    if math.isnan(p_value):
        return "–"
    return "<0.001" if p_value < 0.001 else f"{p_value:.3f}"


def format_signed_interval(value: float, low: float, high: float) -> str:
    """Return a difference and its interval, all with the decimals that the largest needs."""
    largest = max(abs(value), abs(low), abs(high))
    decimals = max(0, 2 - math.floor(math.log10(largest))) if 0 < largest < math.inf else 0
    return f"{value:+.{decimals}f}, 95% interval {low:+.{decimals}f} to {high:+.{decimals}f}"


def format_names(names: Iterable[str], limit: int = 8) -> str:
    """Return the first `limit` names in quotation marks, and the count of the rest."""
    all_names = list(names)
    suffix = f" and {len(all_names) - limit:,} more" if len(all_names) > limit else ""
    return (", ".join(repr(name[:60]) for name in all_names[:limit]) or "none") + suffix
