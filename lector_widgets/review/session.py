"""Review sessions: one reviewer's view of a course's terms, and the saving of their decisions."""

import getpass
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from lector_widgets.errors import InputError
from lector_widgets.review.apply_decisions import revert_review
from lector_widgets.review.journal import (
    DecisionIndex,
    Journal,
    LocatedStep,
    list_active_steps,
    replay_decisions,
)
from lector_widgets.review.records import (
    Decision,
    DecisionStep,
    Record,
    Step,
    Undo,
    compute_term_key,
    create_snapshots,
    find_term_spans,
    normalize_term,
)
from lector_widgets.review.slide_matching import SlideKey, SlideLocator
from lector_widgets.topics import Topics

_MIN_TIME_STEP = timedelta(microseconds=1)


class TermState(NamedTuple):
    """The reviewer's saved action on a term."""

    action: str
    to: str | None = None
    everywhere: bool = False


class SessionState(NamedTuple):
    """A reviewer's progress: term states by slide, completed slides and unmatched decisions."""

    term_states: dict[SlideKey, dict[str, TermState]]
    reviewed: set[SlideKey]
    unplaced: list[tuple[Step, str]]  # each with a description of the decision


class ReviewSession(ABC):
    """Lists each slide's terms for one reviewer, and saves the reviewer's decisions."""

    def __init__(self, topics: Topics, path: str | os.PathLike[str], reviewer: str, n: int) -> None:
        if not (isinstance(reviewer, str) and reviewer.strip() and reviewer.isprintable()):
            raise InputError(f"reviewer must be a name or an id, as text, not {reviewer!r}.")
        self.journal = Journal(path)
        self.topics = revert_review(topics, [self.journal.path])
        self.reviewer, self.n = reviewer.strip(), n
        if not self.journal.path.parent.is_dir():
            raise InputError(f"{self.journal.path.parent}: no such directory. Create it.")
        self.slides = {
            SlideKey(material, slide.page): slide
            for material, deck in topics.slides.decks.items()
            for slide in deck.slides
        }
        snapshots = create_snapshots(topics.slides)
        self._snapshots = {snapshot.material: snapshot for snapshot in snapshots}
        self._locator = SlideLocator(snapshots)

    @abstractmethod
    def terms(self, key: SlideKey) -> list[str]:
        """Return a slide's terms, in display order."""

    @abstractmethod
    def get_progress(self) -> SessionState:
        """Return this reviewer's progress, as recorded in the file."""

    @abstractmethod
    def decide(
        self, key: SlideKey, action: str, term: str, to: str | None = None, everywhere: bool = False
    ) -> None:
        """Save one decision."""

    @abstractmethod
    def finish(self, key: SlideKey) -> None:
        """Mark a slide as reviewed."""

    @abstractmethod
    def _is_relevant_step(self, step: Step) -> bool:
        """Return whether `step` belongs to this type of review."""

    def find_spans(self, key: SlideKey, term: str) -> list[tuple[int, int]]:
        """Return the (start, end) offsets of `term` in a slide's text."""
        return find_term_spans(term, self.slides[key].text)

    def undo(self) -> LocatedStep | None:
        """Revert the reviewer's last step and return it, or None if there is none."""
        with self.journal.append_records() as records:
            last_steps = self._list_steps(self.reviewer)[-1:]
            records += [Undo(step=step.id, **self._create_event_fields()) for step, _ in last_steps]
        return last_steps[0] if last_steps else None

    def _list_steps(self, reviewer: str | None) -> list[LocatedStep]:
        """Return the active steps of `reviewer`, or of all reviewers if it is None."""
        records = self.journal.records
        steps = filter(self._is_relevant_step, list_active_steps(records, reviewer))
        return [(step, self._locator.locate_step(step, records)) for step in steps]

    @contextmanager
    def _append_step(self, key: SlideKey) -> Iterator[tuple[list[Record], dict[str, Any]]]:
        """Yield a list for the records to append, and the fields of a `Step` on the slide."""
        snapshot = self._snapshots[key.material]
        with self.journal.append_records() as records:
            fields = {"deck": snapshot.id, "title": self.slides[key].title, **key._asdict()}
            yield records, fields | self._create_event_fields()
            if records and snapshot.id not in self.journal.records:
                records.insert(0, snapshot)

    def _create_event_fields(self) -> dict[str, Any]:
        # Steps are replayed in time order, so timestamps must increase even if the clock does not.
        last_steps = list_active_steps(self.journal.records, self.reviewer)[-1:]
        lower_bounds = [step.time + _MIN_TIME_STEP for step in last_steps]
        return {"reviewer": self.reviewer, "time": max([datetime.now(UTC), *lower_bounds])}


def get_default_reviewer() -> str:
    """Return the JupyterHub user name, or else the login name.

    A hub's containers usually run every user under one account, such as `jovyan`.
    """
    return os.environ.get("JUPYTERHUB_USER") or getpass.getuser()


def group_keyphrases_by_slide(topics: Topics, n: int) -> dict[SlideKey, list[str]]:
    """Return the top `n` terms of every slide."""
    terms_by_slide: dict[SlideKey, list[str]] = {SlideKey(*key): [] for key in topics.pages}
    for material, page, term in topics.keyphrases(n, "slide")[["material", "page", "topic"]].values:
        terms_by_slide[SlideKey(material, page)].append(term)
    return terms_by_slide


class OpenSession(ReviewSession):
    """A review of one method's keyphrases, which saves a `DecisionStep` for each action."""

    def __init__(self, topics: Topics, path: str | os.PathLike[str], reviewer: str, n: int) -> None:
        super().__init__(topics, path, reviewer, n)
        self._keyphrases = group_keyphrases_by_slide(self.topics, n)

    def terms(self, key: SlideKey) -> list[str]:
        """Return a slide's keyphrases, by descending score."""
        return self._keyphrases[key]

    def find_spans(self, key: SlideKey, term: str) -> list[tuple[int, int]]:
        """Return the offsets of `term` in a slide's text, including its variants and acronyms."""
        mentions = self.topics.mentions(*key)
        matches = mentions[mentions["topic"] == term]
        spans = list(zip(matches["start"], matches["end"], strict=True))
        return spans or super().find_spans(key, term)

    def get_progress(self) -> SessionState:
        """Return the progress. A slide is reviewed once visited, with a decision on every term."""
        steps = self._list_steps(self.reviewer)
        decisions = replay_decisions(steps)
        index, visited = DecisionIndex(decisions), {key for _, key in steps if key}
        term_states = {key: self._get_term_states(index, key) for key in self.slides}
        reviewed = {key for key in visited if term_states[key].keys() >= set(self.terms(key))}
        unplaced: list[tuple[Step, str]] = [
            (active.step, f"{active.decision.action} {active.decision.term}")
            for active in decisions
            if active.is_unplaced
        ]
        return SessionState(term_states, reviewed, unplaced)

    def decide(
        self, key: SlideKey, action: str, term: str, to: str | None = None, everywhere: bool = False
    ) -> None:
        """Save an accept, reject, rename, merge or add decision on `term`."""
        term = normalize_term(term) if action == "add" else term
        to = None if to is None else normalize_term(to)
        values = {"action": action, "term": term, "to": to, "everywhere": everywhere}
        decision = Decision.model_validate(values)
        with self._append_step(key) as (records, fields):
            decisions = self._normalize_decision(key, decision)
            records.append(DecisionStep(decisions=decisions, **fields))

    def finish(self, key: SlideKey) -> None:
        """Accept the terms that have no decision yet."""
        with self._append_step(key) as (records, fields):
            state = self.get_progress()
            undecided = [term for term in self.terms(key) if term not in state.term_states[key]]
            if key not in state.reviewed:
                decisions = [Decision(action="accept", term=term) for term in undecided]
                records.append(DecisionStep(decisions=decisions, **fields))

    def _is_relevant_step(self, step: Step) -> bool:
        return isinstance(step, DecisionStep)

    def _normalize_decision(self, key: SlideKey, decision: Decision) -> list[Decision]:
        """Map `add` of a listed term to `accept`, and an edit of an added term to `withdraw`."""
        term = decision.term
        if compute_term_key(term) in map(compute_term_key, self.terms(key)):
            return [Decision(action="accept", term=term) if decision.action == "add" else decision]
        index = DecisionIndex(replay_decisions(self._list_steps(self.reviewer)))
        added = (other.term for other in index.get_for_slide(key) if other.action == "add")
        if compute_term_key(term) not in map(compute_term_key, added):
            return [decision]
        course_wide = [decision] if decision.everywhere else []
        if decision.action in ("accept", "add"):
            return [*course_wide, Decision(action="add", term=term)]
        decisions = [*course_wide, Decision(action="withdraw", term=term)]
        if decision.to:
            decisions += self._normalize_decision(key, Decision(action="add", term=decision.to))
        return decisions

    def _get_term_states(self, index: DecisionIndex, key: SlideKey) -> dict[str, TermState]:
        decided = [decision.term for decision in index.get_for_slide(key)]
        terms = {compute_term_key(term): term for term in [*decided, *self.terms(key)]}
        return {
            term: TermState(decision.action, decision.to, decision.everywhere)
            for term in dict.fromkeys([*self.terms(key), *terms.values()])
            for decision, _, _ in index.get_for_term(key, term)
        }
