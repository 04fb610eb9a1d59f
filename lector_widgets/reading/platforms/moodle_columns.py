"""Detection of the columns of Moodle's log report, in any interface language and column order.

Moodle translates the headings and most cells, but never `Description`.
"""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from lector_widgets.errors import InputError
from lector_widgets.reading.gradebook_columns import find_columns
from lector_widgets.tables import Column, Source
from lector_widgets.tables.decoding import read_text_blocks
from lector_widgets.tables.schema import SEPARATORS
from lector_widgets.tables.sources import open_grids

# In the order of an unedited export. Only a site-wide export has the first.
_HEADINGS = {
    "course": ("Course", "コース"),
    "time": ("Time", "時間"),
    "user": ("User full name", "ユーザフルネーム"),
    "affected": ("Affected user", "影響を受けるユーザ"),
    "context": ("Event context", "イベントコンテクスト"),
    "component": ("Component", "コンポーネント"),
    "event": ("Event name", "イベント名"),
    "description": ("Description", "説明"),
    "origin": ("Origin", "オリジン"),
    "address": ("IP address", "IPアドレス"),
}
_REQUIRED_ROLES = ("time", "context", "description")
_CELL_PATTERNS = {
    "address": re.compile(r"\d{1,3}(\.\d{1,3}){3}|[0-9a-f]*(:[0-9a-f]*){3,7}|.*::.*"),
    "origin": re.compile(r"web|ws|cli|cron|restore"),
    "time": re.compile(r"(?=.{8,60}$).*\d.*\d ?[:.h時时시] ?\d\d\D{0,8}|\d{5}[.,]\d+"),
    "context": re.compile(r"[^:：\d]+\d?\s?[:：] ?\D.*", re.DOTALL),
}
_DESCRIPTION = re.compile(r"The\suser\swith\s(?:the\s)?id\s'(-?\d+)?")
_MAX_SAMPLE_ROWS = 500
_MAX_SAMPLE_CHARACTERS = 100_000  # within the csv module's field size limit

Rows = list[list[str]]


def detect_report_columns(source: Source, encoding: str | None) -> list[Column] | None:
    """Return the columns to read, named by role, or None if `source` is not a log report."""
    for rows in _iter_samples(source, encoding):
        for header, body in _iter_header_candidates(rows):
            indices = _assign_roles(header, body)
            if all(role in indices for role in _REQUIRED_ROLES):
                return [
                    Column(role, heading=header[index], repeats=role not in ("time", "description"))
                    for role, index in indices.items()
                    if role != "address"
                ]
    return None


def _iter_samples(source: Source, encoding: str | None) -> Iterator[Rows]:
    """Yield the first rows of `source`; those of a text file once for each separator."""
    try:
        hints = [Column(role, _HEADINGS[role]) for role in _REQUIRED_ROLES]
        grid = next(open_grids(source, hints, head_only=True, encoding=encoding))
        if grid.cells.width or not isinstance(source, str | Path):
            body = grid.cells.head(_MAX_SAMPLE_ROWS).rows()
            yield [grid.header, *([str(cell or "").strip() for cell in row] for row in body)]
            return
        text = "".join(read_text_blocks(Path(source).expanduser(), True, encoding))
    except InputError:
        return
    lines = text[:_MAX_SAMPLE_CHARACTERS].split("\n")[:_MAX_SAMPLE_ROWS]
    for separator in SEPARATORS:
        yield [[cell.strip() for cell in row] for row in csv.reader(lines, delimiter=separator)]


def _iter_header_candidates(rows: Rows) -> Iterator[tuple[list[str], Rows]]:
    """Yield each row above the first event that can be the header, with the rows below it."""
    for index, row in enumerate(rows):
        if any(_DESCRIPTION.match(cell) for cell in row):
            return
        has_digits = any(re.search(r"\d\d", cell) for cell in row if not cell.startswith("Unnamed"))
        if sum(map(bool, row)) >= len(_REQUIRED_ROLES) and not has_digits:
            body = [cells for cells in rows[index + 1 :] if any(cells) and cells != row]
            yield row, [(cells + [""] * len(row))[: len(row)] for cells in body]


def _assign_roles(header: Sequence[str], body: Rows) -> dict[str, int]:
    """Return the index of each role: by its heading if that is known, and else by its cells."""
    indices = {
        role: matches[0]
        for role, names in _HEADINGS.items()
        if (matches := find_columns(header, names))
    }
    if {*_REQUIRED_ROLES, "user", "event"} <= indices.keys():
        return indices
    columns = [[row[index] for row in body] for index in range(len(header))]

    def assign(role: str, score: Callable[[list[str]], float]) -> None:
        scores = {
            index: score(cells)
            for index, cells in enumerate(columns)
            if header[index] and index not in indices.values()
        }
        if role not in indices and any(scores.values()):
            indices[role] = max(scores, key=scores.__getitem__)

    def count_descriptions(cells: list[str]) -> int:
        return sum(bool(_DESCRIPTION.match(cell)) for cell in cells)

    assign("description", count_descriptions)
    if "description" not in indices or not count_descriptions(columns[indices["description"]]):
        return {}
    for role, pattern in _CELL_PATTERNS.items():
        assign(role, lambda cells: _count_majority_matches(pattern, cells))  # noqa: B023
    if not all(role in indices for role in _REQUIRED_ROLES):
        return {}
    shift = indices["time"] - 1
    standard = {role: index + shift for index, role in enumerate(_HEADINGS)}
    if indices.items() <= standard.items():
        return {role: i for role, i in standard.items() if 0 <= i < len(header) and header[i]}

    descriptions, contexts = columns[indices["description"]], columns[indices["context"]]
    user_ids = [match and match[1] for match in map(_DESCRIPTION.match, descriptions)]
    templates = [re.sub(r"'[^']*'", "", description) for description in descriptions]
    prefixes = [re.split(r"\s?[:：]", context)[0] for context in contexts]
    assign("component", lambda cells: sum(map(str.__eq__, cells, prefixes)))
    assign("event", lambda cells: _measure_agreement(cells, templates))
    if len(set(filter(None, user_ids))) > 1:
        assign("user", lambda cells: _measure_agreement(cells, user_ids))
    assign("affected", lambda cells: cells.count("-"))
    assign("user", lambda cells: len(set(cells) - {"", "-"}))
    if sum(map(bool, header)) == len(_HEADINGS):
        assign("course", lambda cells: len(set(cells) - {"", "-"}))
    return indices


def _count_majority_matches(pattern: re.Pattern[str], cells: list[str]) -> int:
    """Count the cells that match `pattern`, or return 0 if they are a minority."""
    match_count = sum(bool(pattern.fullmatch(cell)) for cell in cells)
    return match_count if 2 * match_count >= sum(map(bool, cells)) else 0


def _measure_agreement(cells: Sequence[str], keys: Sequence[object]) -> float:
    """Return how nearly `cells` and `keys` determine each other, from 0 to 1."""
    pairs = {(cell, key) for cell, key in zip(cells, keys, strict=True) if key and cell != "-"}
    cell_count, key_count = (len({pair[side] for pair in pairs}) for side in (0, 1))
    coverage = 1 - cells.count("-") / len(cells)
    return coverage * cell_count * key_count / max(len(pairs), 1) ** 2
