"""Counts of consecutive event pairs, and the inference of unknown operations from them.

The counts of disjoint sets of students are additive, so each partition is counted separately.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple, NoReturn

import polars as pl

from lector_widgets.errors import SettingError
from lector_widgets.reading.page_spans import drop_platform_rows
from lector_widgets.reading.schemas import (
    JUMPS,
    OPERATION_CHOICES,
    find_synonym,
    is_known_operation,
    is_page_view,
)

PAGE_STEPS = {"NEXT": 1, "PREV": -1}

_MIN_PAIRS = 3  # to classify an operation
_MIN_PAIRS_TO_RAISE = 10
_MIN_AGREEMENT = 0.8  # NEXT and PREV reach 0.97 in a real BookRoll log
_MAX_CONTRADICTION = 0.05
_MIN_FRACTION_TO_RAISE = 0.05  # of all events; a rarer operation has little effect on reading time
_PAGE_DELTAS = {"NEXT": (1,), "PREV": (-1,), "PAGE_JUMP": (-2, -1, 1, 2)}
_ANY_MOVE = _PAGE_DELTAS["PAGE_JUMP"]


class EventPair(NamedTuple):
    """An event and the same student's next one. Numbers are clipped to keep the counts small."""

    file: int
    operation: str
    next_operation: str | None  # None for a student's last event
    is_first: bool  # whether this is the student's first event
    page: int | None  # as logged, up to 3
    page_delta: int | None  # next page minus page, from -2 to 2; None across materials or files
    destination_delta: int | None  # next page minus `destination`, from -3 to 1

    @property
    def is_continuous(self) -> bool:
        """Whether both events have a page, in a material that stays open between them."""
        is_reopened = self.operation == "CLOSE" or self.next_operation == "OPEN"
        return self.page_delta is not None and not is_reopened


PairCounts = Counter[EventPair]


def count_event_pairs(events: pl.DataFrame) -> PairCounts:
    """Count the pairs in `events`, which are sorted by student and time."""
    student, material, file, page = map(pl.col, ("student", "material", "file", "page"))
    has_next = student == student.shift(-1)
    is_comparable = has_next & (material == material.shift(-1)) & (file == file.shift(-1))
    next_page = pl.when(is_comparable).then(page.shift(-1))
    rows = drop_platform_rows(events).lazy()
    pairs = rows.select(
        "file",
        "operation",
        next_operation=pl.when(has_next).then(pl.col("operation").shift(-1)),
        is_first=student.ne_missing(student.shift()),
        page=page.clip(None, 3).cast(pl.Int8),
        page_delta=(next_page - page).clip(-2, 2).cast(pl.Int8),
        destination_delta=(next_page - pl.col("destination")).clip(-3, 1).cast(pl.Int8),
    )
    counts = pairs.group_by(EventPair._fields).len().collect()
    return Counter({EventPair(*row[:-1]): row[-1] for row in counts.iter_rows()})


def count_matching(pairs: PairCounts, predicate: Callable[[EventPair], bool]) -> int:
    """Return the number of events whose pair satisfies `predicate`."""
    return sum(count for pair, count in pairs.items() if predicate(pair))


def filter_pairs(pairs: PairCounts, predicate: Callable[[EventPair], bool]) -> PairCounts:
    """Return the counts of the pairs that satisfy `predicate`."""
    return Counter({pair: count for pair, count in pairs.items() if predicate(pair)})


def rename_operations(pairs: PairCounts, names: Mapping[str, str]) -> PairCounts:
    """Return the counts that the log would have with its operations renamed by `names`."""
    if not names:
        return pairs
    renamed: PairCounts = Counter()
    for pair, count in pairs.items():
        operation = names.get(pair.operation, pair.operation)
        next_operation = names.get(pair.next_operation or "", pair.next_operation)
        renamed[pair._replace(operation=operation, next_operation=next_operation)] += count
    return renamed


class _PageDeltas:
    """For each operation, the page changes between its events and the adjacent ones."""

    def __init__(self, pairs: PairCounts) -> None:
        self.repeated: defaultdict[str, Counter[int]] = defaultdict(Counter)  # to itself
        self.outgoing: defaultdict[str, Counter[int]] = defaultdict(Counter)  # to another
        self.incoming: defaultdict[str, Counter[int]] = defaultdict(Counter)  # from another
        for pair, count in pairs.items():
            if pair.page_delta is None or pair.next_operation is None or not pair.is_continuous:
                continue
            if pair.operation == pair.next_operation:
                self.repeated[pair.operation][pair.page_delta] += count
            else:
                self.outgoing[pair.operation][pair.page_delta] += count
                self.incoming[pair.next_operation][pair.page_delta] += count


def infer_operations(
    pairs: PairCounts, stated: Mapping[str, str], page_timing: str | None
) -> dict[str, str]:
    """Map the unknown operations that `stated` omits to standard names, where the log shows one."""
    names = {pair.operation for pair in pairs}
    unknown = {name for name in names if not is_known_operation(name) and not is_page_view(name)}
    unknown -= {*stated, *stated.values()}
    if not unknown:
        return {}
    pairs = rename_operations(pairs, stated)
    synonyms = _match_synonyms(pairs, unknown)
    pairs = rename_operations(pairs, synonyms)
    boundaries = _infer_boundaries(pairs, unknown - set(synonyms))
    pairs = rename_operations(pairs, boundaries)
    moves = _infer_moves(pairs, sorted(unknown - {*synonyms, *boundaries}), page_timing)
    # In a log with BookRoll's own NEXT, an unknown operation that ends sessions need not be CLOSE.
    has_other_vocabulary = "NEXT" in {*stated.values(), *synonyms.values(), *moves.values()}
    return synonyms | moves | (boundaries if has_other_vocabulary else {})


def _match_synonyms(pairs: PairCounts, unknown: Collection[str]) -> dict[str, str]:
    """Recognize operations by name, except page turns that the page numbers contradict."""
    deltas = _PageDeltas(pairs)

    def is_contradicted(name: str, synonym: str) -> bool:
        sides = [deltas.repeated[name] + side[name] for side in (deltas.outgoing, deltas.incoming)]
        return (
            synonym in PAGE_STEPS
            and sides[0].total() >= _MIN_PAIRS
            and all(_compute_fraction(side, _PAGE_DELTAS[synonym]) < 0.5 for side in sides)
        )

    synonyms = {name: synonym for name in unknown if (synonym := find_synonym(name))}
    return {old: new for old, new in synonyms.items() if not is_contradicted(old, new)}


def _infer_boundaries(pairs: PairCounts, unknown: Collection[str]) -> dict[str, str]:
    """Find OPEN, with which students' logs start, and CLOSE, which only OPEN follows."""
    repeated = _PageDeltas(pairs).repeated
    candidates = [name for name in unknown if _classify_move(repeated[name]) not in PAGE_STEPS]
    totals: Counter[str] = Counter()
    starts: Counter[str] = Counter()
    for pair, count in pairs.items():
        totals[pair.operation] += count
        starts[pair.operation] += count * pair.is_first
    min_starts = max(_MIN_PAIRS, _MIN_AGREEMENT * starts.total())
    names = {name: "OPEN" for name in candidates if starts[name] >= min_starts}
    ends: Counter[str] = Counter()
    for pair, count in pairs.items():
        ends[pair.operation] += count * (pair.next_operation in (None, "OPEN", *names))
    closing = [
        name
        for name in candidates
        if name not in names and ends[name] >= max(_MIN_PAIRS, _MIN_AGREEMENT * totals[name])
    ]
    if closing:
        names[max(sorted(closing), key=ends.__getitem__)] = "CLOSE"
    return {name: standard for name, standard in names.items() if not totals[standard]}


def _infer_moves(pairs: PairCounts, unknown: list[str], page_timing: str | None) -> dict[str, str]:
    """Classify each unknown operation by the page change that follows or precedes it."""
    deltas, names = _PageDeltas(pairs), {pair.operation for pair in pairs}
    runs = {name: move for name in unknown if (move := _classify_move(deltas.repeated[name]))}
    page_timing = page_timing or _infer_timing(deltas, runs | {name: name for name in PAGE_STEPS})
    if page_timing is None:
        for name in runs:
            # With no other operation after it, a page turn looks the same as a page view.
            if deltas.repeated[name].total() >= _MIN_PAIRS_TO_RAISE and not deltas.outgoing[name]:
                _raise_ambiguous_operation(name)
        return {}
    moves, min_to_raise = {}, max(_MIN_PAIRS_TO_RAISE, _MIN_FRACTION_TO_RAISE * pairs.total())
    for name in unknown:
        adjacent = (deltas.outgoing if page_timing == "before" else deltas.incoming)[name]
        observed = adjacent + deltas.repeated[name]
        if observed.total() < _MIN_PAIRS or (adjacent and not _is_mostly_moving(adjacent)):
            continue
        if move := _classify_move(observed):
            moves[name] = move
        elif (
            page_timing == "before"
            and _is_mostly_moving(observed)
            and observed.total() >= min_to_raise
        ):
            _raise_ambiguous_operation(name)
    # An operation that logs a placeholder page would be misclassified as a jump.
    return {
        name: move
        for name, move in moves.items()
        if move in PAGE_STEPS or (names.isdisjoint(JUMPS) and _has_varying_page(pairs, name))
    }


def _infer_timing(deltas: _PageDeltas, moves: Mapping[str, str]) -> str | None:
    """Return whether `moves` log the page "before" or "after" them, or None if neither fits."""

    def compute_agreement(side: Mapping[str, Counter[int]]) -> float:
        matches = sum(side[name][d] for name, move in moves.items() for d in _PAGE_DELTAS[move])
        return matches / max(1, sum(side[name].total() for name in moves))

    before, after = compute_agreement(deltas.outgoing), compute_agreement(deltas.incoming)
    if max(before, after) < 0.5 or before == after:
        return None
    return "before" if before > after else "after"


def _classify_move(deltas: Counter[int]) -> str | None:
    """Return the operation that produces these page changes, or None if there is no such move."""
    move_fraction = _compute_fraction(deltas, _ANY_MOVE)
    if move_fraction < _MIN_AGREEMENT:
        return None
    for name in PAGE_STEPS:
        if move_fraction - _compute_fraction(deltas, _PAGE_DELTAS[name]) <= _MAX_CONTRADICTION:
            return name
    return "PAGE_JUMP"


def _has_varying_page(pairs: PairCounts, name: str) -> bool:
    return count_matching(pairs, lambda pair: pair.operation == name and (pair.page or 0) > 1) > 0


def _is_mostly_moving(deltas: Counter[int]) -> bool:
    return _compute_fraction(deltas, _ANY_MOVE) >= 0.5


def _compute_fraction(deltas: Counter[int], values: Collection[int]) -> float:
    return sum(deltas[value] for value in values) / max(1, deltas.total())


def _raise_ambiguous_operation(name: str) -> NoReturn:
    raise SettingError(
        f"The log does not show whether the operation {name!r} leaves the page in its row or "
        f'displays it. Set operations to {{"{name}" = "NEXT"}} (or "PREV", or "PAGE_JUMP") if it '
        f'leaves that page, or to {{"{name}" = "VIEW"}} if it displays it.',
        "operations",
        OPERATION_CHOICES,
        [name],
    )
