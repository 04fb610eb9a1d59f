"""The append-only review file, and the replay of its steps to find the decisions in effect."""

import codecs
import itertools
import os
import re
from collections.abc import Hashable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock, Timeout
from pydantic import ValidationError

from lector_widgets.errors import InputError
from lector_widgets.review.records import (
    FORMAT_VERSION,
    RECORD_ADAPTER,
    Ballot,
    Decision,
    DecisionStep,
    Record,
    RecordHeader,
    Step,
    compute_term_key,
)
from lector_widgets.review.slide_matching import SlideKey

LocatedStep = tuple[Step, SlideKey | None]

LOCK_TIMEOUT_SECONDS = 10

_RECORD_PREFIX = b'{"lector_review":'
_RECORD_BOUNDARY = re.compile(b"(?=%s)" % re.escape(_RECORD_PREFIX))  # strings escape their quotes
_RECORD_START = re.compile(rb'^\{ *"lector_review" *: *\d', re.MULTILINE)
_HEAD_BYTES = 2**16


def is_review_file(path: str | os.PathLike[str]) -> bool:
    """Return whether a review record, of any format version, starts in the first 64 KiB of `path`.

    The result is False if `path` is not a readable file.
    """
    path = Path(path).expanduser()
    try:
        if not path.is_file():
            return False
        with path.open("rb") as file:
            head = file.read(_HEAD_BYTES)
    except OSError:
        return False
    return _RECORD_START.search(head.removeprefix(codecs.BOM_UTF8)) is not None


class Journal:
    """A review file: its valid `records` by id, and the numbers of its `damaged` lines."""

    def __init__(self, path: str | os.PathLike[str]) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"Expected a file name such as 'review.jsonl', not {path!r:.60}.")
        self.path = Path(path).expanduser().resolve()
        self.records: dict[str, Record] = {}
        self.damaged: list[int] = []
        self._data = b""
        self.refresh()

    @property
    def line_count(self) -> int:
        """The number of lines in the file, including an unterminated last line."""
        return self._data.count(b"\n") + (self._data[-1:] not in (b"", b"\n"))

    def refresh(self) -> None:
        """Read the records appended since the last call. A missing file is an empty review."""
        with self._translate_errors("read"):
            data = self.path.read_bytes() if self.path.exists() else b""
        is_appended = self._data.endswith(b"\n") and data.startswith(self._data)
        parsed_data = self._data if is_appended else b""
        records, damaged = (dict(self.records), list(self.damaged)) if is_appended else ({}, [])
        new_lines = data[len(parsed_data) :].split(b"\n")
        for line_number, line in enumerate(new_lines, parsed_data.count(b"\n") + 1):
            line_records = self._parse_line(line)
            records.update((record.id, record) for record in line_records if record)
            if None in line_records:
                damaged.append(line_number)
        # An interrupted first write can leave only a prefix of a record.
        if damaged and not records and not _RECORD_PREFIX.startswith(data[: len(_RECORD_PREFIX)]):
            raise InputError(
                f"{self.path}: is not a review file, so it was not modified. "
                "Name a file that a keyphrase review wrote, or one that does not exist yet."
            )
        self._data, self.records, self.damaged = data, records, damaged

    @contextmanager
    def append_records(self) -> Iterator[list[Record]]:
        """Lock and refresh the file, yield a list for new records, then append and fsync them."""
        lock_path = f"{self.path}.lock"
        with self._translate_errors("written"), FileLock(lock_path, timeout=LOCK_TIMEOUT_SECONDS):
            self.refresh()
            records: list[Record] = []
            yield records
            if not records:
                return
            lines = b"".join(record.model_dump_json().encode() + b"\n" for record in records)
            is_unterminated = self._data and not self._data.endswith(b"\n")
            with self.path.open("ab") as file:
                file.write(b"\n" + lines if is_unterminated else lines)
                file.flush()
                os.fsync(file.fileno())
            self.refresh()

    def _parse_line(self, line: bytes) -> list[Record | None]:
        if record := self._parse_record(line):
            return [record]
        # Concatenating files can put a complete record directly after a truncated one.
        fragments = (part.removesuffix(codecs.BOM_UTF8) for part in _RECORD_BOUNDARY.split(line))
        return [self._parse_record(fragment) for fragment in fragments if fragment.strip()]

    def _parse_record(self, text: bytes) -> Record | None:
        try:
            version = RecordHeader.model_validate_json(text).lector_review
            if version <= FORMAT_VERSION:
                return RECORD_ADAPTER.validate_json(text)
        except ValidationError:
            return None
        raise InputError(
            f"{self.path}: is in review format {version}, and this Lector reads format "
            f"{FORMAT_VERSION}, so it was not modified. Upgrade Lector to open it."
        )

    @contextmanager
    def _translate_errors(self, verb: str) -> Iterator[None]:
        try:
            yield
        except Timeout as error:
            raise InputError(
                f"{self.path}: another program has held its lock for {LOCK_TIMEOUT_SECONDS} "
                "seconds. Try again, or stop the kernel that holds it."
            ) from error
        except OSError as error:
            raise InputError(
                f"{self.path}: cannot be {verb} ({error.strerror}). "
                "Check that it is a file, that you have permission, and that the disk has space."
            ) from error


class ActiveDecision(NamedTuple):
    """A decision that is in effect, with its step and the current key of the step's slide."""

    decision: Decision
    step: DecisionStep
    slide_key: SlideKey | None

    @property
    def is_unplaced(self) -> bool:
        """Whether the decision applies to one slide, and that slide has no current match."""
        return not (self.slide_key or self.decision.everywhere)


def list_active_steps(records: Mapping[str, Record], reviewer: str | None = None) -> list[Step]:
    """Return the steps that were not undone, oldest first, whatever their order in the file."""
    events = [r for r in records.values() if r.kind != "deck" and reviewer in (None, r.reviewer)]
    undone_ids = {event.step for event in events if event.kind == "undo"}
    steps = (event for event in events if event.kind != "undo" and event.id not in undone_ids)
    return sorted(steps, key=lambda step: (step.time, step.id))


def get_slide_id(step: Step, slide_key: SlideKey | None) -> Hashable:
    """Return an id that the steps on one slide share, even if `slide_key` is None."""
    return slide_key or (step.deck, step.page, None)


def replay_decisions(steps: Iterable[LocatedStep]) -> list[ActiveDecision]:
    """Return each reviewer's current decisions, per slide and course-wide, oldest first."""
    # By reviewer and term, then by slide; the slide of a course-wide decision is None.
    by_term: dict[tuple[str, str], dict[Hashable, tuple[int, ActiveDecision]]] = {}
    sequence = itertools.count()
    for step, slide_key in steps:
        if not isinstance(step, DecisionStep):
            continue
        for decision in step.decisions:
            current = by_term.setdefault((step.reviewer, compute_term_key(decision.term)), {})
            slide_id = get_slide_id(step, slide_key)
            current.pop(slide_id, None)
            if decision.everywhere:
                for scope, (_, earlier) in list(current.items()):
                    if scope is None or _is_superseding(decision, earlier.decision):
                        del current[scope]
            if decision.action != "withdraw":
                scope = None if decision.everywhere else slide_id
                current[scope] = next(sequence), ActiveDecision(decision, step, slide_key)
    entries = sorted(entry for current in by_term.values() for entry in current.values())
    return [active for _, active in entries]


def _is_superseding(course_wide: Decision, earlier: Decision) -> bool:
    """Return whether a course-wide decision cancels an earlier decision on one slide."""
    if course_wide.action == "reject":
        return True
    if course_wide.action == "accept":
        return earlier.action not in ("accept", "add")
    # A rename or merge replaces the name, and does not change which slides have the term.
    return earlier.to is not None


def find_latest_ballots(steps: Iterable[LocatedStep]) -> list[tuple[Ballot, SlideKey | None]]:
    """Return each reviewer's last ballot on each slide, for each pair of methods."""
    latest = {
        (step.reviewer, get_slide_id(step, slide_key), frozenset(step.proposals)): (step, slide_key)
        for step, slide_key in steps
        if isinstance(step, Ballot)
    }
    return list(latest.values())


class DecisionIndex:
    """An index of active decisions by slide and term key."""

    def __init__(self, decisions: Iterable[ActiveDecision]) -> None:
        self.by_slide: dict[SlideKey, dict[str, list[ActiveDecision]]] = {}
        self.course_wide: dict[str, list[ActiveDecision]] = {}
        for active in decisions:
            if active.decision.everywhere:
                scope = self.course_wide
            elif active.slide_key:
                scope = self.by_slide.setdefault(active.slide_key, {})
            else:
                continue
            scope.setdefault(compute_term_key(active.decision.term), []).append(active)

    def get_for_term(self, slide_key: SlideKey, term: str) -> list[ActiveDecision]:
        """Return one decision per reviewer: the one for this slide, or else the course-wide one.

        A later course-wide rename or merge also applies where the term was accepted or added.
        """
        key = compute_term_key(term)
        by_reviewer = {active.step.reviewer: active for active in self.course_wide.get(key, ())}
        for local in self.by_slide.get(slide_key, {}).get(key, ()):
            course_wide = by_reviewer.get(local.step.reviewer)
            is_renamed_later = (
                course_wide is not None
                and course_wide.decision.to is not None
                and course_wide.step.time > local.step.time
                and local.decision.action != "reject"
            )
            if not is_renamed_later:
                by_reviewer[local.step.reviewer] = local
        return list(by_reviewer.values())

    def get_for_slide(self, slide_key: SlideKey) -> list[Decision]:
        """Return the decisions that apply to this slide only."""
        groups = self.by_slide.get(slide_key, {}).values()
        return [active.decision for group in groups for active in group]
