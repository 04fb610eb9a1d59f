"""Feedback for a text's author: missed key topics and often highlighted asides.

Both are tested against null models that relocate each student's highlights at random.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count, format_names
from lector_widgets.highlights.highlights import Highlights, validate_highlights
from lector_widgets.highlights.representations import find_topic_mentions
from lector_widgets.highlights.sections import Runs, Section, aggregate_by_sentence, find_runs
from lector_widgets.result_html import render_result_html
from lector_widgets.stats import SIGNIFICANCE_LEVEL, compute_max_t_p_values
from lector_widgets.topics import Topics
from lector_widgets.validation import validate_integer

_MAX_MISALIGNMENT = 0.25  # of a run's length, for it to count as whole sentences
_MIN_HIGHLIGHTERS = 5  # of a section
_NULL_DRAW_COUNT = 399
_MIN_PEAK_RATIO = 1.5  # of an aside's share to its section's mean share
_FAMILY_COUNT = 2  # topics and asides, which share the significance level


@dataclass(frozen=True, eq=False, repr=False)
class Feedback:
    """Missed key topics and often highlighted asides, as returned by `author_feedback`.

    `share` is relative to the students who highlighted anything in the section. `chance` is its
    mean when highlights are relocated at random within the section. `p_value` tests one against the
    other, corrected for all topics and passages.

    Attributes:
        topics: A row per key topic, with `section`, `topic`, `rank`, `mentions`, the `share` who
            highlighted any mention, `chance` and `p_value`.
        missed: The rows of `topics` whose share is at most `few` and significantly below chance.
        asides: The sentences with no key topic whose share is at least `many` and significantly
            above chance, with `section`, `page`, `text`, `start`, `end`, `share`, `chance` and
            `p_value`.
        notes: Messages about excluded sections and topics.
    """

    topics: pd.DataFrame
    missed: pd.DataFrame
    asides: pd.DataFrame
    notes: list[str]

    def __repr__(self) -> str:
        return f"<Feedback: {'; '.join(self._format_headlines())}>"

    def _repr_html_(self) -> str:
        missed, asides = self._format_headlines()
        note = (
            "Share: of those who highlighted the section. Chance: the share if the same "
            "highlights lay anywhere in it. The p-values are corrected for all topics and passages."
        )
        with pd.option_context("display.max_colwidth", 90):
            return render_result_html(missed, [note], self.missed) + render_result_html(
                asides, self.notes, self.asides.drop(columns=["start", "end"])
            )

    def _format_headlines(self) -> tuple[str, str]:
        key_topics = format_count(len(self.topics), "key topic")
        return (
            f"Few highlight {len(self.missed)} of {key_topics}, fewer than by chance"
            if len(self.missed)
            else f"Of {key_topics}, none is missed more than chance explains",
            f"Many highlight {format_count(len(self.asides), 'passage')} with no key topic, "
            "more than by chance"
            if len(self.asides)
            else "No passage without a key topic is highlighted more than chance explains",
        )


class _Hypotheses(NamedTuple):
    """A row per hypothesis, and its statistics: the observed value, then one per null draw."""

    table: pd.DataFrame
    statistics: NDArray[np.float64]


def author_feedback(
    highlights: Highlights,
    topics: Topics | None = None,
    *,
    n: int = 10,
    few: float = 0.2,
    many: float = 0.4,
    random_state: int = 0,
) -> Feedback:
    """Find rarely highlighted key topics, and often highlighted passages with no key topic.

    Findings are tested against randomly relocated highlights, at a family-wise level of 5%.

    Args:
        highlights: The result of `read_highlights`.
        topics: The result of `extract_topics`. By default they are extracted from the highlighted
            texts, with no model.
        n: The number of top-ranked topics per section that count as key topics.
        few: The maximum share of students, from 0 to 1, who highlight a missed topic.
        many: The minimum share of students, above 0 and up to 1, who highlight a word of an aside.
        random_state: The seed of the relocations.

    Returns:
        The `Feedback`.

    Raises:
        InputError: If no section was highlighted by at least 5 students.

    Example:
        >>> lw.author_feedback(course.highlights, course.topics).missed
    """
    validate_integer("n", n)
    rng = np.random.default_rng(validate_integer("random_state", random_state, 0, 2**32))
    if not (0 <= few <= 1 and 0 < many <= 1):
        raise InputError(f"few={few!r} and many={many!r} must be shares between 0 and 1.")
    mentions = find_topic_mentions(validate_highlights(highlights), topics)
    # A passage with a key topic of any section is not an aside.
    mentions = mentions[mentions["topic"].isin(mentions["topic"][mentions["rank"] <= n])]
    section_tests, skipped_sections = [], []
    for name, section in highlights.sections.items():
        mask = highlights.matrix(name).to_numpy()
        if len(mask) < _MIN_HIGHLIGHTERS:
            skipped_sections.append(name)
        else:
            section_mentions = mentions[mentions["section"] == name]
            section_tests.append(_test_section(section, mask, section_mentions, n, many, rng))
    if not section_tests:
        raise InputError(
            f"Feedback needs a section that {_MIN_HIGHLIGHTERS} or more students highlighted."
        )
    key_topics, sentences = map(_concat_with_p_values, zip(*section_tests, strict=True))
    key_topics = key_topics.astype({"rank": int}).sort_values(["share", "rank"], ignore_index=True)
    rare_topics = key_topics[key_topics["share"] <= few]
    missed = rare_topics[rare_topics["p_value"] <= SIGNIFICANCE_LEVEL]
    asides = sentences[sentences["p_value"] <= SIGNIFICANCE_LEVEL]
    notes = []
    if insignificant_count := len(rare_topics) - len(missed):
        notes.append(
            f"Not listed: {format_count(insignificant_count, 'key topic')} with a share of "
            f"{few:.0%} or less, which could be chance."
        )
    if skipped_sections:
        names = format_names(skipped_sections)
        notes.append(f"Left out, with fewer than {_MIN_HIGHLIGHTERS} highlighters: {names}.")
    asides = asides.sort_values("share", ascending=False, ignore_index=True)
    return Feedback(key_topics, missed, asides, notes)


def _test_section(
    section: Section,
    mask: NDArray[np.bool_],
    mentions: pd.DataFrame,
    n: int,
    many: float,
    rng: np.random.Generator,
) -> tuple[_Hypotheses, _Hypotheses]:
    """Return the tests of a section's key topics, and of its sentences that have none."""
    word_count = mask.shape[1]
    by_topic = mentions[mentions["rank"] <= n].groupby(["topic", "rank"])
    mention_counts = np.zeros((word_count + 1, by_topic.ngroups), np.int32)
    for column, (_, topic_rows) in enumerate(by_topic):
        mention_counts[:, column] = _count_mentioned_words(topic_rows, word_count)
    sentences = aggregate_by_sentence(section, mask.mean(axis=0))
    first, stop = sentences["first"].to_numpy(), sentences["stop"].to_numpy()
    topic_shares, peak_shares = _compute_shares(mask, mention_counts, first, rng)

    key_topics = by_topic.size().reset_index(name="mentions")
    key_topics.insert(0, "section", section.name)
    deviations = topic_shares.std(axis=1, keepdims=True).clip(1e-9)
    topic_statistics = (topic_shares.mean(axis=1, keepdims=True) - topic_shares) / deviations

    key_counts = _count_mentioned_words(mentions, word_count)
    is_candidate = (key_counts[first] == key_counts[stop]) & (stop - first > 1)
    peak_shares, mean_share = peak_shares[is_candidate], mask.mean()
    # One scale for the section: at its ends the null is too low for whole-sentence highlights.
    standard_error = max(np.sqrt(mean_share * (1 - mean_share) / len(mask)), 1e-9)
    is_prominent = peak_shares >= max(many, _MIN_PEAK_RATIO * mean_share)
    aside_statistics = np.where(is_prominent, (peak_shares - mean_share) / standard_error, 0)
    candidates = sentences[is_candidate].drop(columns=["mean", "peak", "first", "stop"])
    return (
        _Hypotheses(_assign_shares(key_topics, topic_shares), topic_statistics),
        _Hypotheses(_assign_shares(candidates, peak_shares), aside_statistics),
    )


def _count_mentioned_words(mentions: pd.DataFrame, word_count: int) -> NDArray[np.intp]:
    """Return, for each word index up to `word_count`, how many earlier words are in a mention."""
    depths = _count_coverage(mentions["first"].to_numpy(), mentions["stop"].to_numpy(), word_count)
    return np.append(0, (depths > 0).cumsum())


def _count_coverage(
    first: NDArray[np.intp], stop: NDArray[np.intp], word_count: int
) -> NDArray[np.intp]:
    """Return how many of the spans `first:stop` cover each word."""
    starts, ends = (np.bincount(i.astype(np.intp), minlength=word_count + 1) for i in (first, stop))
    return np.asarray((starts - ends).cumsum()[:-1])


def _compute_shares(
    mask: NDArray[np.bool_],
    mention_counts: NDArray[np.int32],
    sentence_starts: NDArray[np.intp],
    rng: np.random.Generator,
) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Return each topic's share and each sentence's peak share, in the columns of `_Hypotheses`."""
    (student_count, word_count), observed = mask.shape, find_runs(mask)
    student_starts = observed.student.searchsorted(np.arange(student_count))

    def count_topic_highlighters(runs: Runs) -> NDArray[np.intp]:
        overlaps = mention_counts.take(runs.stop, 0) > mention_counts.take(runs.first, 0)
        return np.asarray(np.logical_or.reduceat(overlaps, student_starts).sum(axis=0))

    word_null, peak_counts = [], []
    for runs in chain([observed], relocate_runs(observed, word_count, _NULL_DRAW_COUNT, rng)):
        word_null.append(count_topic_highlighters(runs))
        coverage = _count_coverage(runs.first, runs.stop, word_count)
        peak_counts.append(np.maximum.reduceat(coverage, sentence_starts))
    # A whole sentence touches fewer topics than as many words that straddle two, so the word null
    # alone finds false missed topics. Each topic is tested against the lower of the two nulls.
    boundaries = np.append(sentence_starts, word_count)
    arrangements = relocate_sentence_runs(observed, boundaries, _NULL_DRAW_COUNT, rng)
    sentence_null = [word_null[0], *map(count_topic_highlighters, arrangements)]
    is_word_null_lower = np.sum(word_null, axis=0) <= np.sum(sentence_null, axis=0)
    topic_counts = np.where(is_word_null_lower, word_null, sentence_null)
    return topic_counts.T / student_count, np.array(peak_counts).T / student_count


def _assign_shares(table: pd.DataFrame, shares: NDArray[np.float64]) -> pd.DataFrame:
    return table.assign(share=shares[:, 0], chance=shares[:, 1:].mean(axis=1))


def _concat_with_p_values(section_tests: tuple[_Hypotheses, ...]) -> pd.DataFrame:
    """Concatenate the sections' rows, and add max-T p-values over all of them."""
    table = pd.concat([tests.table for tests in section_tests], ignore_index=True)
    statistics = np.concatenate([tests.statistics for tests in section_tests])
    p_values = compute_max_t_p_values(statistics) if len(table) else np.empty(0)
    return table.assign(p_value=(p_values * _FAMILY_COUNT).clip(max=1))


def relocate_runs(
    runs: Runs, word_count: int, draw_count: int, rng: np.random.Generator
) -> Iterator[Runs]:
    """Yield `draw_count` random arrangements of `runs` in a text of `word_count` words.

    Each student's runs keep their lengths and do not overlap, so the highlighted amount is
    preserved. Runs do not wrap around, which would inflate the null rate of the first words, often
    a heading.
    """
    lengths = runs.stop - runs.first
    amounts = np.bincount(runs.student, lengths).astype(np.intp)
    unmarked_counts = (word_count - amounts)[runs.student]
    earlier_amounts = (amounts.cumsum() - amounts)[runs.student]
    for _ in range(draw_count):
        fractions = rng.random(len(lengths))
        order = np.argsort(runs.student + fractions)
        unmarked_before = (fractions[order] * (unmarked_counts + 1)).astype(np.intp)
        stop = unmarked_before + lengths[order].cumsum() - earlier_amounts
        yield Runs(runs.student, stop - lengths[order], stop)


def relocate_sentence_runs(
    runs: Runs, boundaries: NDArray[np.intp], draw_count: int, rng: np.random.Generator
) -> Iterator[Runs]:
    """Yield arrangements in which runs of nearly whole sentences move to as many other sentences.

    `boundaries` holds the first word of each sentence, and then the word count. Other runs move as
    in `relocate_runs`. The runs may overlap.
    """
    midpoints = (boundaries[1:] + boundaries[:-1]) / 2
    first, stop = midpoints.searchsorted(runs.first), midpoints.searchsorted(runs.stop)
    misalignment = abs(boundaries[first] - runs.first) + abs(boundaries[stop] - runs.stop)
    is_aligned = misalignment <= _MAX_MISALIGNMENT * (runs.stop - runs.first)
    sentence_counts = (stop - first)[is_aligned]
    other_runs = Runs(*(values[~is_aligned] for values in runs))
    for moved in relocate_runs(other_runs, boundaries[-1], draw_count, rng):
        arrangement = Runs(runs.student, np.empty_like(runs.first), np.empty_like(runs.stop))
        arrangement.first[~is_aligned], arrangement.stop[~is_aligned] = moved.first, moved.stop
        new_first = rng.integers(len(boundaries) - sentence_counts)
        arrangement.first[is_aligned] = boundaries[new_first]
        arrangement.stop[is_aligned] = boundaries[new_first + sentence_counts]
        yield arrangement
