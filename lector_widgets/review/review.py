"""The result of `read_review`."""

import os
import warnings
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from lector_widgets.errors import InputError, InputWarning
from lector_widgets.formatting import format_count
from lector_widgets.result_html import render_titled_html
from lector_widgets.review.apply_decisions import apply_edits, resolve_edits, revert_review
from lector_widgets.review.comparison import Comparison
from lector_widgets.review.journal import (
    DecisionIndex,
    Journal,
    LocatedStep,
    find_latest_ballots,
    list_active_steps,
    replay_decisions,
)
from lector_widgets.review.records import Record, Step, create_snapshots
from lector_widgets.review.slide_matching import SlideKey, SlideLocator, find_latest_snapshots
from lector_widgets.slides import Slides
from lector_widgets.tables import write_csv
from lector_widgets.topics import Topics
from lector_widgets.topics.topics import validate_topics

_COLUMNS = ["material", "page", "title", "placed", "reviewer", "time"]
_COLUMNS += ["term", "action", "to", "everywhere", "proposed_by"]
_PREVIEW_COLUMNS = ["material", "page", "reviewer", "term", "action", "to"]


class Review:
    """A snapshot of the decisions in one or more review files, as returned by `read_review`.

    Args:
        journals: The parsed review files.
        slides: The current slides, to which decisions are mapped. By default, each deck as it was
            last reviewed.

    Attributes:
        paths: The review files' paths.
        path: The first of `paths`.
        damaged: The numbers of the unreadable lines, counted through the files in order.
    """

    def __init__(self, journals: Sequence[Journal], slides: Slides | None = None) -> None:
        self.paths = [journal.path for journal in journals]
        self.path = self.paths[0]
        self.damaged: list[int] = []
        self._records: dict[str, Record] = {}
        self._slides = slides
        line_offset = 0
        for journal in journals:
            self._records |= journal.records
            self.damaged += [line_offset + line_number for line_number in journal.damaged]
            line_offset += journal.line_count
        self._source_name = ", ".join(map(str, self.paths))

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row per decision that has been neither undone nor replaced by its reviewer.

        The columns are `material`, `page`, `title`, `placed`, `reviewer`, `time`, `term`, `action`,
        `to`, `everywhere` and, for a blind review, `proposed_by`.
        """
        table = pd.DataFrame(self._generate_rows(), columns=_COLUMNS)
        table = table.astype({"page": int, "placed": bool, "everywhere": bool})
        return table.sort_values(["material", "page", "reviewer", "time"], ignore_index=True)

    @property
    def unplaced(self) -> pd.DataFrame:
        """The rows of `table` whose slide was removed or cannot be identified uniquely."""
        return self.table[~self.table["placed"]].reset_index(drop=True)

    def to_csv(self, path: str | Path) -> None:
        """Write `table` as CSV, in UTF-8 with a byte-order mark.

        Args:
            path: The output file.

        Raises:
            InputError: If `path` has content other than an earlier export of a review.
        """
        if Path(path).expanduser().resolve() in self.paths:
            raise InputError(f"{path}: is the review itself. Choose another name, ending in .csv.")
        write_csv(self.table, path)

    def apply(self, topics: Topics, reviewers: str | Sequence[str] | None = None) -> Topics:
        """Apply the decisions to topics, by majority vote.

        A term is removed from a slide if more than half of those who judged it there rejected it.
        Otherwise it takes the name that most of the others chose. Blind picks have no effect.

        Args:
            topics: The topics to edit. If this review is already applied to them, their unreviewed
                version is used.
            reviewers: One reviewer or several whose votes count. By default, all.

        Returns:
            New `Topics`. The argument is unchanged.

        Raises:
            InputError: If one of `reviewers` has no decisions.
        """
        topics = revert_review(validate_topics(topics), self.paths)
        decisions = replay_decisions(self._locate_steps(topics.slides))
        if reviewers is not None:
            selected = {reviewers} if isinstance(reviewers, str) else set(reviewers)
            available = {active.step.reviewer for active in decisions}
            if unknown := selected - available:
                raise InputError(
                    f"{self._source_name}: has no decisions by {min(unknown)!r}. "
                    f"Choose from: {', '.join(sorted(available))}."
                )
            decisions = [active for active in decisions if active.step.reviewer in selected]
        if count := sum(active.is_unplaced for active in decisions):
            message = (
                f"{self._source_name}: left out {format_count(count, 'decision')} on slides that "
                "were not found. In Python, read_review(path, topics.slides).unplaced lists them."
            )
            warnings.warn(message, InputWarning, stacklevel=2)
        return apply_edits(topics, resolve_edits(DecisionIndex(decisions), topics), self.paths)

    def comparison(self, methods: Sequence[str] | None = None) -> Comparison:
        """Compare the two methods of a blind review.

        Args:
            methods: The two method names, required if the review has several pairs.

        Returns:
            A `Comparison`.

        Raises:
            InputError: If no slide is finished with a blind pick, or `methods` does not identify
                one pair.
        """
        ballots = find_latest_ballots(self._steps)
        pairs = sorted({tuple(sorted(ballot.proposals)) for ballot, _ in ballots})
        if not pairs:
            raise InputError(
                f"{self._source_name}: has no blind picks. Review with against=other_topics."
            )
        matching_pairs = [pair for pair in pairs if methods is None or set(pair) == set(methods)]
        if len(matching_pairs) != 1:
            choices = " or ".join(map(repr, pairs))
            raise InputError(
                f"{self._source_name}: specify which pair to compare, with methods={choices}."
            )
        names = set(matching_pairs[0])
        return Comparison([entry for entry in ballots if set(entry[0].proposals) == names])

    def __repr__(self) -> str:
        return f"<Review: {self._format_headline()}>"

    def _repr_html_(self) -> str:
        table = self.table[_PREVIEW_COLUMNS].fillna("").to_html(index=False, max_rows=10)
        return render_titled_html(self._format_headline(), table)

    def _format_headline(self) -> str:
        table = self.table
        text = (
            f"{format_count(len(table), 'decision')} on "
            f"{format_count(len(table.drop_duplicates(['material', 'page', 'placed'])), 'slide')} "
            f"by {format_count(table['reviewer'].nunique(), 'reviewer')}"
        )
        if len(self.unplaced):
            text += f", {len(self.unplaced):,} not placed (see .unplaced)"
        if self.damaged:
            text += f", {format_count(len(self.damaged), 'damaged line')} (see .damaged)"
        return text

    @cached_property
    def _steps(self) -> list[LocatedStep]:
        return self._locate_steps(self._slides)

    def _locate_steps(self, slides: Slides | None) -> list[LocatedStep]:
        steps = list_active_steps(self._records)
        if slides:
            locator = SlideLocator(create_snapshots(slides))
        else:
            locator = SlideLocator(find_latest_snapshots(steps[::-1], self._records))
        return [(step, locator.locate_step(step, self._records)) for step in steps]

    def _generate_rows(self) -> Iterator[tuple[object, ...]]:
        for decision, step, slide_key in replay_decisions(self._steps):
            values: tuple[object, ...] = (
                decision.term,
                decision.action,
                decision.to,
                decision.everywhere,
            )
            yield (*_get_step_columns(step, slide_key), *values, None)
        for ballot, slide_key in find_latest_ballots(self._steps):
            for term in ballot.pool if ballot.finished else ballot.picked:
                action = "pick" if term in ballot.picked else "pass"
                methods = (name for name, terms in ballot.proposals.items() if term in terms)
                values = term, action, None, False
                yield (*_get_step_columns(ballot, slide_key), *values, ", ".join(methods))


def read_review(
    path: str | os.PathLike[str] | Sequence[str | os.PathLike[str]], slides: Slides | None = None
) -> Review:
    """Read the decisions that `KeyphraseReview` saved.

    Args:
        path: The review file, or a list of files to read as one, such as one per reviewer.
        slides: The current slides, to which decisions are mapped. By default, each deck as it was
            last reviewed.

    Returns:
        A `Review`.

    Raises:
        InputError: If a file does not exist, is not a review or has a newer format.

    Example:
        >>> review = lw.read_review("review.jsonl")
        >>> review.table
        >>> reviewed = review.apply(topics)
    """
    paths: Sequence[Any] = path if isinstance(path, list | tuple) and path else [path]
    journals = [Journal(file_path) for file_path in paths]
    for journal in journals:
        if not journal.path.exists():
            raise InputError(
                f"{journal.path}: does not exist. A review's first decision creates it."
            )
    if not isinstance(slides, Slides | None):
        raise InputError(f"Expected slides, not {type(slides).__name__}. Pass topics.slides.")
    return Review(journals, slides)


def _get_step_columns(step: Step, slide_key: SlideKey | None) -> tuple[object, ...]:
    material, page = slide_key or (step.material, step.page)
    return material, page, step.title, slide_key is not None, step.reviewer, step.time
