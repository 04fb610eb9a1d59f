"""Blind review: terms are picked from two methods' pooled proposals, with their source hidden."""

import os
from collections.abc import Sequence

from lector_widgets.errors import InputError
from lector_widgets.review.apply_decisions import revert_review
from lector_widgets.review.comparison import DIFFERENCE, RANDOM
from lector_widgets.review.journal import find_latest_ballots
from lector_widgets.review.records import (
    Ballot,
    Step,
    compute_digest,
    compute_term_key,
    create_snapshots,
    pool_proposals,
)
from lector_widgets.review.session import (
    ReviewSession,
    SessionState,
    TermState,
    group_keyphrases_by_slide,
)
from lector_widgets.review.slide_matching import SlideKey
from lector_widgets.topics import Topics


class BlindDesk(ReviewSession):
    """A blind review session, which saves a `Ballot` for each action."""

    def __init__(
        self,
        topics: Topics,
        path: str | os.PathLike[str],
        reviewer: str,
        n: int,
        against: Topics,
        names: Sequence[str] | None = None,
    ) -> None:
        super().__init__(topics, path, reviewer, n)
        snapshot_ids = {snapshot.id for snapshot in self._snapshots.values()}
        if {snapshot.id for snapshot in create_snapshots(against.slides)} != snapshot_ids:
            raise InputError("topics and against have different slides. Use the same for both.")
        names = (topics.method, against.method) if names is None else tuple(names)
        if not len(names) == len({*map(str, names)} - {RANDOM, DIFFERENCE}) == 2:
            raise InputError(
                f"The methods need two different names, not {names}. "
                "Pass them, as in names=('adapted', 'plain')."
            )
        self._method_names = names
        against = revert_review(against, [self.journal.path])
        rankings = [group_keyphrases_by_slide(result, n) for result in (self.topics, against)]
        self._proposals = {key: self._merge_proposals(rankings, key) for key in self.slides}
        # Ratings are comparable only on the same terms, so a slide keeps its first saved proposals.
        ballots = [*reversed(self._list_ballots(None)), *self._list_ballots(self.reviewer)]
        self._proposals |= {key: ballot.proposals for ballot, key in ballots if key}

    def terms(self, key: SlideKey) -> list[str]:
        """Return a slide's pooled terms, in a deterministic shuffle for this reviewer."""
        pool = pool_proposals(self._proposals[key])
        return sorted(pool, key=lambda term: compute_digest(self.reviewer, pool, term))

    def get_progress(self) -> SessionState:
        """Return the progress. A slide is reviewed once its ballot is finished."""
        state = SessionState({}, set(), [])
        for ballot, key in self._list_ballots(self.reviewer):
            if key is None:
                state.unplaced.extend((ballot, f"pick {term}") for term in ballot.picked)
                continue
            state.term_states[key] = dict.fromkeys(ballot.picked, TermState("pick"))
            if ballot.finished:
                state.reviewed.add(key)
        return state

    def decide(
        self, key: SlideKey, action: str, term: str, to: str | None = None, everywhere: bool = False
    ) -> None:
        """Select (`pick`) or deselect (`pass`) `term`, and save the ballot."""
        if action not in ("pick", "pass") or term not in self.terms(key):
            raise InputError(f"Cannot {action} {term!r}. Pick or pass one of the slide's terms.")
        self._save_ballot(key, {term: action == "pick"}, finish=False)

    def finish(self, key: SlideKey) -> None:
        """Mark a slide's ballot as finished, with or without picks."""
        self._save_ballot(key, {}, finish=True)

    def _is_relevant_step(self, step: Step) -> bool:
        return isinstance(step, Ballot) and step.proposals.keys() == set(self._method_names)

    def _list_ballots(self, reviewer: str | None) -> list[tuple[Ballot, SlideKey | None]]:
        return find_latest_ballots(self._list_steps(reviewer))

    def _save_ballot(self, key: SlideKey, changes: dict[str, bool], finish: bool) -> None:
        with self._append_step(key) as (records, fields):
            ballots = self._list_ballots(self.reviewer)
            saved = {slide: (ballot.picked, ballot.finished) for ballot, slide in ballots}
            old_picks, was_finished = saved.get(key, ([], False))
            picked = [term for term in self.terms(key) if changes.get(term, term in old_picks)]
            if len(picked) > max(self.n, len(old_picks)):
                raise InputError(f"At most {self.n} terms can be picked. Drop one first.")
            finished = finish or was_finished
            if (picked, finished) != (old_picks, was_finished):
                fields |= {"proposals": self._proposals[key], "limit": self.n}
                records.append(Ballot(picked=picked, finished=finished, **fields))

    def _merge_proposals(
        self, rankings: list[dict[SlideKey, list[str]]], key: SlideKey
    ) -> dict[str, list[str]]:
        """Return each method's terms, with one spelling per term, chosen regardless of method."""
        first, second = (ranking[key] for ranking in rankings)
        spellings = {compute_term_key(term): term for term in sorted(first + second)}
        return {
            name: list(dict.fromkeys(spellings[compute_term_key(term)] for term in terms))
            for name, terms in zip(self._method_names, (first, second), strict=True)
        }
