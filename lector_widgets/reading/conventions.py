"""Inference of a log's conventions, and conversion of its events to the standard ones.

The standard has canonical operation names, one-based pages, and the page before each move.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple, Self

import polars as pl

from lector_widgets.errors import SettingError
from lector_widgets.reading.event_pairs import (
    PAGE_STEPS,
    EventPair,
    PairCounts,
    count_matching,
    filter_pairs,
    infer_operations,
    rename_operations,
)
from lector_widgets.reading.frame_spool import FrameSpool
from lector_widgets.reading.page_spans import CONTINUES_PREVIOUS, is_operation, lookup_page_count
from lector_widgets.reading.schemas import JUMPS, STANDARD_OPERATIONS, canonicalize_operation
from lector_widgets.tables.column_selection import map_distinct_values

PageTiming = Literal["before", "after"]
PAGE_TIMINGS: tuple[PageTiming, ...] = ("before", "after")

_MIN_VOTE_RATIO = 4
_MIN_FILE_VOTES = 3  # a file with fewer uses the convention of the whole log
_MIN_TURNS_TO_RAISE = 10  # a smaller log with no evidence is read in the documented format
# Bounds on (events on page 0) / (events on page 1). The first page is read at least as often as
# the second, so a zero-based log is near 1; placeholders for an unknown page are near 0.
_MAX_ONE_BASED_RATIO, _MIN_ZERO_BASED_RATIO = 0.25, 0.6

_MAX_PAGE = 2**31 - 3  # so that adding 1 twice does not overflow an Int32


@dataclass(frozen=True)
class ConventionSettings:
    """The keywords of `read_logs` that override an inference."""

    page_timing: PageTiming | None = None
    first_page: int | None = None
    operations: dict[str, str] = field(default_factory=dict)

    @classmethod
    def parse(
        cls,
        page_timing: PageTiming | None,
        first_page: int | str | None,
        operations: Mapping[str, str] | None,
    ) -> Self:
        """Validate the keywords, and normalize the spelling of `operations`."""
        if page_timing not in (None, *PAGE_TIMINGS):
            message = f'page_timing must be "before" or "after", not {page_timing!r}.'
            raise SettingError(message, "page_timing", PAGE_TIMINGS)
        if first_page is not None and str(first_page) not in ("0", "1"):
            message = f"first_page must be 0 or 1, not {first_page!r}."
            raise SettingError(message, "first_page", ["0", "1"])
        names = {} if operations is None else operations
        if not isinstance(names, Mapping) or not all(
            isinstance(name, str) and name.strip() for name in names.values()
        ):
            raise SettingError(
                f'operations must map logged names to standard ones, as in {{weiter = "NEXT"}}, '
                f"not {operations!r}.",
                "operations",
                STANDARD_OPERATIONS,
            )
        return cls(
            page_timing,
            None if first_page is None else int(first_page),
            {
                canonicalize_operation(str(old).strip()): canonicalize_operation(new.strip())
                for old, new in names.items()
            },
        )


class PageConvention(NamedTuple):
    """How one file numbers pages. The defaults are BookRoll's."""

    timing: PageTiming = "before"  # whether a move's row has the page that it leaves or reaches
    first_page: int = 1
    first_destination: int = 0  # the first page's number in a jump's `description`


@dataclass(frozen=True)
class Conventions:
    """The standard name of each renamed operation, and each file's page convention."""

    operations: dict[str, str]
    files: tuple[PageConvention, ...]


def infer_conventions(
    pairs: PairCounts, file_count: int, settings: ConventionSettings
) -> Conventions:
    """Infer the conventions that `settings` omits. Raise `SettingError` if one is ambiguous."""
    operations = infer_operations(pairs, settings.operations, settings.page_timing)
    logged_operations = {pair.operation for pair in pairs}
    operations |= {old: new for old, new in settings.operations.items() if old in logged_operations}
    pairs = rename_operations(pairs, operations)
    conventions = []
    for file_pairs in split_by_file(pairs, file_count):
        if not file_pairs:  # a platform's export, which has the standard conventions
            conventions.append(PageConvention())
            continue
        file_timing = settings.page_timing or _vote_on_timing(file_pairs, _MIN_FILE_VOTES)
        timing = file_timing or _infer_timing(pairs)
        first_page = settings.first_page
        if first_page is None:
            counts = _count_first_pages(file_pairs, timing)
            if max(counts) < _MIN_FILE_VOTES:
                counts = _count_first_pages(pairs, timing)
            first_page = infer_first_page(*counts)
        first_destination = _infer_first_destination(file_pairs, timing, first_page)
        conventions.append(PageConvention(timing, first_page, first_destination))
    return Conventions(dict(sorted(operations.items())), tuple(conventions))


def split_by_file(pairs: PairCounts, file_count: int) -> list[PairCounts]:
    """Return the counts of each file."""
    files: list[PairCounts] = [Counter() for _ in range(file_count)]
    for pair, count in pairs.items():
        files[pair.file][pair] = count
    return files


def count_agreeing_turns(pairs: PairCounts, timing: PageTiming) -> tuple[int, int]:
    """Count the page turns that agree with the adjacent row, and those that have such a row."""

    def get_step(pair: EventPair) -> int | None:
        return PAGE_STEPS.get(pair.operation if timing == "before" else pair.next_operation or "")

    turns = filter_pairs(pairs, lambda pair: pair.is_continuous and get_step(pair) is not None)
    return count_matching(turns, lambda pair: pair.page_delta == get_step(pair)), turns.total()


def _infer_timing(pairs: PairCounts) -> PageTiming:
    if timing := _vote_on_timing(pairs, 1):
        return timing
    before, after = _count_timing_votes(pairs)
    turn_count = count_matching(pairs, lambda p: p.operation in PAGE_STEPS and p.page is not None)
    if turn_count < _MIN_TURNS_TO_RAISE and after <= before:
        return "before"
    # NEXT never reaches the first page, so a NEXT row with that page has the page before it.
    next_pages = {pair.page for pair in pairs if pair.operation == "NEXT"}
    first_page = 0 if any(pair.page == 0 for pair in pairs) else 1
    if not after and first_page in next_pages:
        return "before"
    raise SettingError(
        "The log does not show whether a NEXT or PREV row has the page that the student left or "
        f"the page reached ({before:,} rows suggest the former and {after:,} the latter). Set "
        'page_timing to "before" if turning from page 1 to page 2 is logged as 1, or to "after" '
        "if it is logged as 2.",
        "page_timing",
        PAGE_TIMINGS,
    )


def _vote_on_timing(pairs: PairCounts, min_votes: int) -> PageTiming | None:
    before, after = _count_timing_votes(pairs)
    if before >= max(min_votes, _MIN_VOTE_RATIO * after):
        return "before"
    return "after" if after >= max(min_votes, _MIN_VOTE_RATIO * before) else None


def _count_timing_votes(pairs: PairCounts) -> tuple[int, int]:
    """Count the pairs that only "before" explains, and those that only "after" explains."""
    votes: Counter[tuple[bool, PageTiming]] = Counter()
    for pair, count in pairs.items():
        if not pair.is_continuous or pair.operation in JUMPS or pair.next_operation in JUMPS:
            continue
        step = PAGE_STEPS.get(pair.operation, 0)
        next_step = PAGE_STEPS.get(pair.next_operation or "", 0)
        has_zero = pair.page == 0 or (pair.page, pair.page_delta) == (1, -1)
        if step != next_step and pair.page_delta == step:
            votes[has_zero, "before"] += count
        # An unchanged page after NEXT is no vote: NEXT on the last page stays there.
        elif step != next_step and pair.page_delta == next_step != 0:
            votes[has_zero, "after"] += count
    # Page 0 may be a placeholder, so its votes count only if there are no others.
    use_zero = not (votes[False, "before"] or votes[False, "after"])
    return votes[use_zero, "before"], votes[use_zero, "after"]


def _count_first_pages(pairs: PairCounts, timing: PageTiming) -> tuple[int, int]:
    """Count the events that start on page 0, and those that start on page 1."""
    pages: defaultdict[str, Counter[int]] = defaultdict(Counter)
    for pair, count in pairs.items():
        if pair.page is not None:
            pages[pair.operation][pair.page] += count
    if turns := pages.get("NEXT"):
        offset = int(timing == "after")
        return turns[offset], turns[offset + 1]
    # An operation that has no page but 0 uses it as a placeholder.
    totals = sum((counts for counts in pages.values() if max(counts) > 0), Counter[int]())
    return totals[0], totals[1]


def infer_first_page(zero_count: int, one_count: int) -> int:
    """Return the number of the first page, given the counts of events on pages 0 and 1."""
    if zero_count <= _MAX_ONE_BASED_RATIO * one_count:
        return 1
    if zero_count >= _MIN_ZERO_BASED_RATIO * one_count:
        return 0
    raise SettingError(
        "The log does not show whether page 0 is the first page or an unknown page: "
        f"{zero_count:,} events start on page 0 and {one_count:,} on page 1. Set first_page to "
        "0 or 1.",
        "first_page",
        ["0", "1"],
    )


def _infer_first_destination(pairs: PairCounts, timing: PageTiming, first_page: int) -> int:
    """Compare the destinations of jumps with the pages on which the next events start."""
    jumps = filter_pairs(pairs, lambda pair: pair.operation in JUMPS and pair.is_continuous)
    zero_based = count_matching(jumps, lambda pair: pair.destination_delta == first_page - 1)
    one_based = count_matching(jumps, lambda pair: pair.destination_delta == first_page - 2)
    min_votes = max(_MIN_FILE_VOTES, _MIN_VOTE_RATIO * zero_based)
    return int(timing == "before" and one_based >= min_votes)


def normalize_numbering(events: pl.DataFrame, conventions: Conventions) -> pl.DataFrame:
    """Rename operations and count pages from 1. Only jumps keep a `destination`."""
    if names := conventions.operations:
        operations = events["operation"]
        assert isinstance(operations.dtype, pl.Enum)
        enum = pl.Enum(sorted({names.get(name, name) for name in operations.dtype.categories}))
        renamed = map_distinct_values(operations, lambda text: text.replace(names).cast(enum))
        events = events.with_columns(renamed)
    page_offset = _lookup_by_file(conventions, lambda file: 1 - file.first_page)
    if "is_platform" in events:
        page_offset = pl.when("is_platform").then(0).otherwise(page_offset)
    page = pl.col("page").clip(None, _MAX_PAGE) + page_offset
    first_destination = _lookup_by_file(conventions, lambda file: file.first_destination)
    destination = pl.col("destination") - first_destination
    has_destination = is_operation(*JUMPS) & ~_is_logged_after(conventions) & (destination > 0)
    return events.with_columns(
        page=pl.when(page > 0).then(page), destination=pl.when(has_destination).then(destination)
    )


def normalize_events(
    events: FrameSpool, conventions: Conventions, page_limits: dict[str, int]
) -> tuple[FrameSpool, pl.DataFrame]:
    """Consume `events`: renumber pages, replace outliers, and convert to "before" timing.

    Args:
        events: Partitions sorted by student and time, with each row's `file` and `number`.
        page_limits: The highest plausible page of each material that has an outlier.

    Returns:
        The events, and the `file`, `number` and `page` of each row that had an outlier page.
    """
    normalized = FrameSpool(expected_rows=events.row_count)
    is_after = _is_logged_after(conventions)
    outliers = [pl.DataFrame(schema={"file": pl.UInt16, "number": pl.UInt32, "page": pl.Int32})]
    highest = pl.max_horizontal("page", "destination")
    for raw_partition in events.drain():
        partition = normalize_numbering(raw_partition, conventions)
        if page_limits:
            limit = lookup_page_count(page_limits, partition)
            outlier_rows = partition.filter(highest > limit)
            outliers.append(outlier_rows.select("file", "number", page=highest))
            partition = _replace_outlier_pages(partition, limit, is_after)
        if any(file.timing == "after" for file in conventions.files):
            partition = _move_pages_before_action(partition, is_after)
        normalized.append(partition.drop("file", "number"))
    return normalized, pl.concat(outliers).sort("file", "number")


def _replace_outlier_pages(events: pl.DataFrame, limit: pl.Expr, is_after: pl.Expr) -> pl.DataFrame:
    """Derive each page above `limit` from the adjacent rows, or make it null."""
    page, destination, step = pl.col("page"), pl.col("destination"), _get_step()
    is_outlier = (page > limit).fill_null(False)
    valid_page = pl.when(~is_outlier).then(page)
    valid_destination = pl.when((destination <= limit).fill_null(True)).then(destination)
    # The page change from the previous row to this one, which is null across a jump.
    change = pl.when(CONTINUES_PREVIOUS).then(pl.when(is_after).then(step).otherwise(step.shift()))
    candidates = (
        pl.when(CONTINUES_PREVIOUS).then(valid_destination.shift()),
        valid_page.shift() + change,
        (valid_page - change).shift(-1),
    )
    derived = pl.coalesce(pl.when(value.is_between(1, limit)).then(value) for value in candidates)
    return events.with_columns(
        page=pl.when(is_outlier).then(derived).otherwise(page), destination=valid_destination
    )


def _move_pages_before_action(events: pl.DataFrame, is_after: pl.Expr) -> pl.DataFrame:
    """Make the logged page of a move its `destination`, and `page` the page that it left."""
    page = pl.col("page")
    previous_page = pl.when(CONTINUES_PREVIOUS).then(page.shift())
    is_move = is_after & is_operation(*PAGE_STEPS, *JUMPS)
    source_page = pl.when(previous_page == page).then(page).otherwise((page - _get_step()).clip(1))
    return events.with_columns(
        page=pl.when(is_move).then(pl.coalesce(source_page, previous_page)).otherwise(page),
        destination=pl.when(is_move).then(page).otherwise("destination"),
    )


def _get_step() -> pl.Expr:
    """Return each operation's page change, which is null for a jump."""
    step = is_operation("NEXT").cast(pl.Int32) - is_operation("PREV").cast(pl.Int32)
    return pl.when(~is_operation(*JUMPS)).then(step)


def _is_logged_after(conventions: Conventions) -> pl.Expr:
    return _lookup_by_file(conventions, lambda file: int(file.timing == "after")) == 1


def _lookup_by_file(conventions: Conventions, getter: Callable[[PageConvention], int]) -> pl.Expr:
    values = [getter(file) for file in conventions.files]
    if len(set(values)) == 1:
        return pl.lit(values[0], pl.Int32)
    return pl.lit(pl.Series(values, dtype=pl.Int32)).gather(pl.col("file"))
