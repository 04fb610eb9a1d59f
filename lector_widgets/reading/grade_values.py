"""Parsing of a gradebook's cells. An ambiguous cell is resolved from its whole column."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from statistics import median
from typing import NamedTuple

LETTER_GRADES = ["A", "B", "C", "D", "E", "F"]
PASS, FAIL = "Pass", "Fail"

_LETTER_SYNONYMS = {letter: letter for letter in LETTER_GRADES} | {
    **dict.fromkeys(("S", "AA", "A*", "秀", "優"), "A"),
    "良": "B",
    "可": "C",
    **dict.fromkeys(("不可", "不合格"), "F"),
}
_PASS_FAIL_SYNONYMS = {
    **dict.fromkeys(("PASS", "PASSED", "P", "S", "SATISFACTORY", "CR", "CREDIT"), PASS),
    **dict.fromkeys(("COMPLETE", "合格", "合"), PASS),
    **dict.fromkeys(("FAIL", "FAILED", "F", "U", "UNSATISFACTORY", "NC", "NO CREDIT"), FAIL),
    **dict.fromkeys(("NP", "NO PASS", "NOT PASSED", "INCOMPLETE", "不合格", "否"), FAIL),
}
_NO_RESULT_CODES = {
    *("ABS", "EX", "EXC", "EXCUSED", "EXEMPT", "I", "INC", "INCOMPLETE", "IP", "IN PROGRESS"),
    *("WD", "WITHDRAWN", "WITHDREW", "AU", "AUDIT", "DNS", "DNA", "NR", "N.A", "--", "–", "?"),
    *("MISSING", "PENDING", "DEFERRED", "TBD", "NEEDS GRADING", "NOT GRADED", "NO GRADE"),
    *("免除", "認定", "保留", "履修中止", "評価なし"),
}
# The code on the left is a grade in a column that also has the label on the right.
_CODES_USED_AS_GRADES = {"I": "II", "INCOMPLETE": "COMPLETE"}

_SCORE = re.compile(
    r"(?P<number>[-+]?[.,]?\d[\d.,' ]*?(?:E[-+]?\d\d?)?)\s*"
    r"(?:%|点|PTS?\.?|POINTS?|(?:/|OUT OF)\s*(?P<maximum>\d+(?:[.,]\d\d?)?))?"
)
_AMBIGUOUS = re.compile(r"[-+]?[1-9]\d{0,2}([.,])\d{3}")
_UNGROUPED = re.compile(r"[-+]?\d*(?:(?P<mark>[.,])\d*)?(?:E[-+]?\d\d?)?")
_GROUPED = re.compile(
    r"[-+]?\d{1,3}(?P<separator>[.,' ])\d{3}(?:(?P=separator)\d{3})*"
    r"(?:(?!(?P=separator))(?P<mark>[.,])\d*)?"
)
_MIN_MEDIAN_FOR_THOUSANDS = 100


class ParsedScores(NamedTuple):
    """The number in each valid cell, and the denominators of cells such as `85/100`."""

    values: dict[str, float]
    maxima: set[float]


def normalize_cell(cell: str) -> str:
    """Return `cell` in upper case, with ASCII digits, minus signs and single spaces."""
    return " ".join(unicodedata.normalize("NFKC", cell).upper().replace("−", "-").split())


def find_no_result_codes(cells: Collection[str]) -> list[str]:
    """Return the cells of a column, such as `Abs` and `EX`, that mean that there is no result."""
    keys = {cell: normalize_cell(cell).removesuffix(".") for cell in cells}
    present_keys = set(keys.values())
    codes = _NO_RESULT_CODES - {
        code for code, label in _CODES_USED_AS_GRADES.items() if label in present_keys
    }
    if is_score_column([cell for cell in cells if keys[cell] not in codes]):
        codes |= {"AB", "NS", "X"}
    return [cell for cell in cells if keys[cell] in codes]


def is_score_column(cells: Collection[str]) -> bool:
    """Return whether a column's distinct `cells` are scores, as opposed to labels such as `2:1`."""
    numbers = [cell for cell in cells if _SCORE.fullmatch(normalize_cell(cell))]
    return 2 * len(numbers) > len(cells) or any(re.search(r"\d\d", cell) for cell in numbers)


def parse_scores(cells: Iterable[str]) -> ParsedScores:
    """Parse a column's distinct cells. One that is invalid or stays ambiguous is omitted."""
    values: dict[str, float] = {}
    ambiguous, decimal_marks, maxima = {}, set(), set()
    for cell in cells:
        if not (match := _SCORE.fullmatch(normalize_cell(cell))):
            continue
        if match["maximum"]:
            maxima.add(float(match["maximum"].replace(",", ".")))
        text = match["number"]
        if separator := _AMBIGUOUS.fullmatch(text):
            ambiguous[cell] = text, separator[1]
        elif number := _UNGROUPED.fullmatch(text) or _GROUPED.fullmatch(text):
            digits = text.replace(number.groupdict().get("separator", " "), "")
            values[cell] = float(digits.replace(",", "."))
            decimal_marks.add(number["mark"])
    replacements = _infer_separator_replacements(list(values.values()), decimal_marks - {None})
    for cell, (text, mark) in ambiguous.items():
        if mark in replacements:
            values[cell] = float(text.replace(mark, replacements[mark]))
    return ParsedScores(values, maxima)


def parse_labels(cells: Collection[str]) -> dict[str, str]:
    """Map a column's distinct cells to A to F, to Pass and Fail, or to one spelling of each label.

    S and F are letters unless the rest of the column is on a pass/fail scale.
    """
    keys = {cell: normalize_cell(cell) for cell in cells}
    letters = {cell: parse_letter(cell) for cell in cells}
    if all(letters.values()):
        return {cell: str(letter) for cell, letter in letters.items()}
    if all(key in _PASS_FAIL_SYNONYMS for key in keys.values()):
        return {cell: _PASS_FAIL_SYNONYMS[key] for cell, key in keys.items()}
    # Without an A or a B, D and C can abbreviate Distinction and Credit.
    if {"A", "B"} & set(letters.values()) and all(
        letters[cell] or key in _PASS_FAIL_SYNONYMS for cell, key in keys.items()
    ):
        overrides = {"S": PASS} if "U" in keys.values() else {}
        return {
            cell: overrides.get(key) or letters[cell] or _PASS_FAIL_SYNONYMS[key]
            for cell, key in keys.items()
        }
    spellings: dict[str, str] = {}
    return {cell: spellings.setdefault(key, cell) for cell, key in keys.items()}


def parse_letter(label: str) -> str | None:
    """Return the letter from A to F that `label` denotes, without its + or -."""
    return _LETTER_SYNONYMS.get(re.sub(r"\s*[-+]$", "", normalize_cell(label)))


def parse_pass_fail(label: str) -> str | None:
    """Return Pass or Fail if `label` is a synonym of one."""
    return _PASS_FAIL_SYNONYMS.get(normalize_cell(label))


def _infer_separator_replacements(values: list[float], decimal_marks: set[str]) -> dict[str, str]:
    """Map the separator of `1,234` and of `1.234` to "." or "", where the other cells decide it."""
    is_large = bool(values) and median(values) > _MIN_MEDIAN_FOR_THOUSANDS
    if decimal_marks == {","}:
        return {",": ".", ".": "" if is_large else "."}
    if not is_large:
        return {".": "."}
    return {",": "", ".": "."} if decimal_marks else {",": ""}
