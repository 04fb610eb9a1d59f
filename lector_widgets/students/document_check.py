"""Detection of documents that identify students, as opposed to coincidental numeric matches."""

import re
from collections import defaultdict
from collections.abc import Sequence

from lector_widgets.students.identifiers import (
    IdentifierIndex,
    compute_key,
    is_common_number,
    normalize_text,
)

RECORDS_HEADING = re.compile(
    r"(?<![a-z])(grades|grade ?(sheet|book|list)|marks|scores|roster|(class|student) ?list"
    r"|attendance|participants|notenliste|calificaciones)(?![a-z])|成績|成绩|名簿|名单|出席|성적",
    re.IGNORECASE,
)
"""Words in the heading of a grade sheet or a class list."""

_LIST_CONTEXT = re.compile(
    rf"{RECORDS_HEADING.pattern}|(?<![a-z_])(students?|ids?|grade|mark|score|results|exam|names?)"
    r"(?![a-z])|学籍|学生|学号|点数|得点|氏名|학번",
    re.IGNORECASE,
)
_LABELLED_ID = re.compile(
    r"(?:student[ _-]?(?:id|no|number)|matrikelnummer|学籍番号|学生番号|学号|학번)"
    r"[ .:#=]*([a-z\d-]+)",
    re.IGNORECASE,
)
_SUBMISSION = re.compile(
    r"essay|submission|assignment|homework|report|提出|レポート", re.IGNORECASE
)
# A token with a digit, but not a decimal, a time, a percentage or a part of a date.
_NUMBER = re.compile(r"(?<![\w.:/-])[a-z]{0,10}[_-]?\d{1,18}(?![a-z\d%]|[.:/-]\d)")
_CELL_SEPARATOR = re.compile(r"[\n\t\d,;:|/•·、()]+")
_RESULT_WORD = re.compile(r"\b(?:[a-z]|pass(?:ed)?|fail(?:ed)?|absent|present|and)\b|不?合格")

_MIN_LIST_LENGTH = 5
_MIN_COMMON_LIST_LENGTH = 8  # for ids that are common numbers in lecture slides
_LONG_LIST_LENGTH = 15
_MIN_OBSERVED_TO_EXPECTED_RATIO = 3


class DocumentChecker:
    """Finds one distinctive identifier in a document, or a list of ambiguous ones."""

    def __init__(self, identifiers: IdentifierIndex) -> None:
        self._identifiers = identifiers
        series: defaultdict[tuple[str, bool], set[str]] = defaultdict(set)
        for key in identifiers.ids:
            match = re.fullmatch(r"(\D*)(\d{1,18})", key)
            if match and not identifiers.is_distinctive(key):
                series[match[1], len(match[2]) > 3].add(key)
        self._series = [_NumberSeries(ids) for ids in series.values() if len(ids) >= 3]

    def find_violation(self, name: str, pages: Sequence[str]) -> str | None:
        """Return a clause that states how a document identifies students, or None."""
        name, pages = normalize_text(name), [*map(normalize_text, pages)]
        if identifier := self._find_identifier(name) or self._find_author(name):
            return f"its name has {identifier!r}"
        if identifier := next(filter(None, map(self._find_identifier, pages)), None):
            return f"its text has {identifier!r}"
        pages = [text.casefold() for text in pages]
        page_numbers = [_find_numbers(text) for text in pages] if self._series else []
        if any(series.has_id_list(name, pages, page_numbers) for series in self._series):
            return "it lists students' ids"
        if any(self._has_name_list(text, f"{name}\n{text}") for text in pages):
            return "it lists students' names"
        return None

    def _find_identifier(self, text: str) -> str | None:
        if matches := self._identifiers.find_distinctive(text):
            return text[matches[0].start : matches[0].end]
        for label in _LABELLED_ID.finditer(text):
            key = compute_key(label[1])
            if key in self._identifiers.ids and len(key) > 1 and not key.isalpha():
                return label[0]
        return None

    def _find_author(self, name: str) -> str | None:
        """Return the ambiguous id in the name of a submitted file, as in "4711_essay"."""
        if _SUBMISSION.search(name):
            for start, end, key in self._identifiers.find_all(name):
                if key in self._identifiers.ids and len(key) > 2 and not is_common_number(key):
                    return name[start:end]
        return None

    def _has_name_list(self, text: str, context: str) -> bool:
        """Return whether enough cells of `text` contain only names or logins to form a list."""
        names: set[str] = set()
        for cell in _CELL_SEPARATOR.split(text):
            words = list(filter(None, map(compute_key, _RESULT_WORD.sub(" ", cell).split())))
            if all(word in self._identifiers for word in words):
                names.update(words)
        class_size = self._identifiers.name_count or len(self._identifiers.ids)
        if RECORDS_HEADING.search(context):
            return len(names) >= max(3, min(_MIN_LIST_LENGTH, class_size))
        return len(names) >= max(_MIN_LIST_LENGTH, min(_LONG_LIST_LENGTH, class_size / 2))


class _NumberSeries:
    """Ambiguous ids of one form, such as 1 to 60 or s01 to s60. A student has one in each form."""

    def __init__(self, ids: set[str]) -> None:
        self._ids = ids
        # If most numbers up to 100 are ids, a lecture's data match the larger ids just as well.
        self._is_sequential = sum(map(is_common_number, ids)) > 50

    def has_id_list(
        self, name: str, pages: Sequence[str], page_numbers: Sequence[set[str]]
    ) -> bool:
        """Return whether `pages` list these ids. `page_numbers` has the numbers on each page."""
        matched_ids: set[str] = set()
        has_heading = False
        for text, numbers in zip(pages, page_numbers, strict=True):
            if self._has_id_list_on_page(name, text, numbers):
                return True
            # A large class's list spans many pages, of which only the first has a heading.
            if len(ids := self._ids & numbers) >= _LONG_LIST_LENGTH:
                matched_ids |= ids
                has_heading = has_heading or bool(RECORDS_HEADING.search(f"{name}\n{text}"))
        return has_heading and len(matched_ids) >= 0.8 * len(self._ids)

    def _has_id_list_on_page(self, name: str, text: str, numbers: set[str]) -> bool:
        ids, class_size = numbers & self._ids, len(self._ids)
        min_length = max(3, min(_MIN_LIST_LENGTH, class_size))
        if len(ids) < min_length:
            return False
        has_context = bool(_LIST_CONTEXT.search(f"{name}\n{text}"))
        has_heading = bool(RECORDS_HEADING.search(f"{name}\n{text}"))
        rare_count = sum(not is_common_number(key) for key in ids)
        if rare_count >= min_length and (
            rare_count >= class_size / 2 or (has_context and not self._is_sequential)
        ):
            return True
        expected_count = sum(map(self._estimate_density, numbers))
        if len(ids) >= max(_MIN_LIST_LENGTH, _MIN_OBSERVED_TO_EXPECTED_RATIO * expected_count):
            return True
        # What remains are consecutive small numbers or years, which a lecture's data also match.
        row_labels = {
            compute_key(label[0])
            for line in text.splitlines()
            if (label := _NUMBER.match(line)) and not line.startswith((".", ")"), label.end())
        }
        row_count = len(row_labels & ids)
        if has_heading and row_count >= min(_LONG_LIST_LENGTH, max(class_size / 2, min_length)):
            return True
        if len(ids) < (min_length if has_heading else _MIN_COMMON_LIST_LENGTH):
            return False
        if row_count >= max(_LONG_LIST_LENGTH, 0.9 * class_size) and row_labels <= ids:
            return True
        return has_context and (len(ids) >= 0.8 * class_size or row_count >= _LONG_LIST_LENGTH)

    def _estimate_density(self, key: str) -> float:
        """Return the probability that an arbitrary number near `key` is an id."""
        prefix, digits = re.split(r"(?=\d)", key, maxsplit=1)
        number, width = int(digits), len(digits) if digits.startswith("0") else 1

        def compute_density(radius: int) -> float:
            neighbors = [*range(max(number - radius, 1), number), *range(number, number + radius)]
            count = sum(f"{prefix}{n + (n >= number):0{width}}" in self._ids for n in neighbors)
            return count / len(neighbors)

        return max(compute_density(2), compute_density(20))


def _find_numbers(text: str) -> set[str]:
    return {compute_key(number) for number in _NUMBER.findall(text)}
