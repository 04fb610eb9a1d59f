"""The at-risk rule: parsing of `at_risk`, and its default for each grade scale."""

import operator
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from lector_widgets.errors import InputError, SettingError
from lector_widgets.formatting import format_names
from lector_widgets.reading.grade_values import (
    FAIL,
    LETTER_GRADES,
    PASS,
    normalize_cell,
    parse_letter,
    parse_pass_fail,
    parse_scores,
)

AtRiskCondition: TypeAlias = float | str | Sequence[str] | None
"""A value of `at_risk`: a comparison, a number that means "< number", or grade labels."""

PASS_MARK = 60
FAILING_LABELS = ["D", "E", "F", FAIL]  # the letters are those of the paper's section 5.1

_OPERATORS = {
    "<": (operator.lt, "a score under {:.10g}"),
    "<=": (operator.le, "a score of {:.10g} or less"),
    ">": (operator.gt, "a score over {:.10g}"),
    ">=": (operator.ge, "a score of {:.10g} or more"),
    "==": (operator.eq, "a score of {:.10g}"),
    "!=": (operator.ne, "a score other than {:.10g}"),
}
_OPERATOR_SYNONYMS = {"≤": "<=", "≦": "<=", "≥": ">=", "≧": ">=", "=": "==", "≠": "!="}
_COMPARISON = re.compile(r"(?:SCORE\s*)?(<=|>=|==|!=|[<>=≤≦≥≧≠])?\s*(.*)")
_MAX_BINARY_OR_ORDINAL_SCORE = 10
_COMMON_MAXIMA = (1, 5, 10, 20, 30, 50, 70, 100, 150, 200, 500, 1000)


class RuleError(InputError):
    """A condition that does not fit the grades. The caller adds the fix for its own parameter.

    Attributes:
        choices: Conditions that do fit the grades.
    """

    def __init__(self, cause: str, choices: Sequence[str]) -> None:
        super().__init__(cause)
        self.choices = choices


@dataclass(frozen=True, eq=False)
class Rule:
    """An at-risk rule, applied to one gradebook.

    Attributes:
        description: The rule as a noun phrase, such as "a score under 40".
        at_risk: A boolean for each student whom the rule can classify.
    """

    description: str
    at_risk: "pd.Series[bool]"

    @property
    def statement(self) -> str:
        """The rule as a sentence."""
        return f"At risk means {self.description}."


class Comparison(NamedTuple):
    """A condition on scores. `symbol` is None for a bare number, which means "<"."""

    symbol: str | None
    threshold: float

    def apply(self, scores: "pd.Series[float]") -> Rule:
        """Return the rule that flags the `scores` which meet the condition."""
        compare, template = _OPERATORS[self.symbol or "<"]
        return Rule(template.format(self.threshold), compare(scores, self.threshold))


def parse_comparison(at_risk: object) -> Comparison | None:
    """Return the comparison that `at_risk` denotes, or None if it consists of labels."""
    if isinstance(at_risk, str):
        match = _COMPARISON.fullmatch(normalize_cell(at_risk))
        assert match is not None
        symbol, number = match.groups()
        values = parse_scores([number]).values
        return (
            Comparison(_OPERATOR_SYNONYMS.get(symbol, symbol), values[number]) if values else None
        )
    if isinstance(at_risk, int | float | np.number) and not isinstance(at_risk, bool):
        return Comparison(None, float(at_risk))
    if isinstance(at_risk, Sequence | set | frozenset):
        return None
    raise InputError(
        f'at_risk must be a comparison such as "< 40", a score or a list of letters or labels, not '
        f"a {type(at_risk).__name__}. To say who is at risk, give True and False as the grades."
    )


def match_labels(requested: Sequence[str], labels: Sequence[str]) -> list[str]:
    """Return the gradebook's `labels` that `requested` names, allowing for case and synonyms.

    A standard grade that no student has is ignored. Any other unknown label raises.
    """
    by_key = {normalize_cell(label): label for label in labels}
    is_standard_scale = set(labels) <= {*LETTER_GRADES, PASS, FAIL}
    matches: list[str] = []
    for name in requested:
        key, letter, outcome = normalize_cell(name), parse_letter(name), parse_pass_fail(name)
        if key in by_key:
            matches.append(by_key[key])
        elif is_standard_scale and letter and key.endswith(("+", "-")):
            raise RuleError(
                f"Letter grades are read without + and -, so {name!r} cannot be told from "
                f"{letter!r}.",
                suggest_label_rules(labels),
            )
        elif not letter and not outcome:
            cause = f"Nobody has the grade {name!r}. The grades are {format_names(labels, 12)}."
            raise RuleError(cause, suggest_label_rules(labels))
        # Fail, F, U and 不合格 are synonyms, and a letter also matches its + and - variants.
        if outcome == FAIL and (is_standard_scale or key not in by_key):
            matches += [label for label in labels if parse_pass_fail(label) == FAIL]
        if is_standard_scale:
            matches += [label for label in labels if label in (letter, outcome)]
        elif key in LETTER_GRADES:
            matches += [label for label in labels if normalize_cell(label).rstrip("+-") == key]
    return list(dict.fromkeys(matches))


def describe_labels(labels: Sequence[str]) -> str:
    """Return a noun phrase such as "a grade of D or F"."""
    *leading, last = labels
    return f"a grade of {', '.join(leading)}{' or ' if leading else ''}{last}"


def suggest_score_rules(scores: "pd.Series[float]", maximum: float | None) -> list[str]:
    """Return comparisons that fit the scale of `scores` and flag some but not all of them."""
    values = np.unique(scores)
    low, high = values[0], values[-1]
    if len(values) == 2 and high <= _MAX_BINARY_OR_ORDINAL_SCORE:
        return [f"== {value:g}" for value in values]
    scale = maximum or next((bound for bound in _COMMON_MAXIMA if bound >= high), high)
    thresholds = [fraction * scale for fraction in (0.5, 0.4, 0.6)]
    if high <= _MAX_BINARY_OR_ORDINAL_SCORE and len(values) > 2:
        thresholds.append(values[1])
    rules = [f"< {value:g}" for value in thresholds if low < value <= high]
    if not rules and low < high:
        rules = [f"< {max(np.quantile(scores, 0.25, method='higher'), values[1]):g}"]
    if high <= _MAX_BINARY_OR_ORDINAL_SCORE and low < high:  # a lower score can be the better one
        rules[1:1] = [f"> {value:g}" for value in values[-2:-4:-1]]
    return list(dict.fromkeys(rules))


def suggest_label_rules(ordered_labels: Sequence[str]) -> list[str]:
    """Return each of `ordered_labels`, and the common combination of failing letters."""
    failing = [label for label in FAILING_LABELS if label in ordered_labels]
    is_letter_scale = len(failing) > 1 and set(ordered_labels) <= {*LETTER_GRADES, PASS, FAIL}
    return [*ordered_labels, *([", ".join(failing)] if is_letter_scale else [])]


def make_setting_error(error: RuleError) -> SettingError:
    """Return the error that asks for `at_risk`, with the first `error.choices` as examples."""
    examples = " or ".join(f'"{choice}"' for choice in error.choices[:3] or ["< 40"])
    fix = f"Set at_risk to the results that count as at risk, such as {examples}."
    return SettingError(f"{error} {fix}", "at_risk", error.choices)
