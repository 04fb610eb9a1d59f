"""Each student's reading per slide: reading time or, where pages are not logged, openings."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lector_widgets.array_types import FloatArray
from lector_widgets.errors import SettingError
from lector_widgets.formatting import format_count, format_names
from lector_widgets.reading import Logs
from lector_widgets.topics import Topics
from lector_widgets.topics.topics import validate_topics
from lector_widgets.validation import validate_type

_MIN_MAIN_DECK_FRACTION = 0.25  # of the reading of a lecture's most read deck


@dataclass(frozen=True, eq=False)
class SlideReading:
    """The reading of the course's slides, and the reading that matches no slide.

    Attributes:
        seconds: The measured reading time, as students × (material, page).
        weights: `seconds` or, if `by_material`, each deck's opening days divided among its slides.
        by_material: Whether `weights` come from openings, since a deck's pages are not logged.
        unmatched: The `material`, `pages` and `seconds` of the reading time on no slide.
        unmatched_openings: The number of openings of each material with no pages and no deck.
    """

    seconds: pd.DataFrame
    weights: pd.DataFrame
    by_material: bool
    unmatched: pd.DataFrame
    unmatched_openings: "pd.Series[int]"

    def compute_preferences(self, matrix: pd.DataFrame) -> pd.DataFrame:
        """Return the row-normalized `weights` times the slide-topic `matrix` (Figure 11)."""
        totals = self.weights.sum(axis=1)
        return (self.weights @ matrix).div(totals.where(totals > 0), axis=0)

    def select_main_topics(self, topics: Topics, n: int, decks: list[str]) -> list[str]:
        """Return the `n` top-ranked topics of the most read of `decks`."""
        deck_weights = self.weights.sum().groupby(level="material").sum().reindex(decks)
        is_main = deck_weights >= _MIN_MAIN_DECK_FRACTION * deck_weights.max()
        ranking = topics.keyphrases(n, by="material")
        ranking = ranking[ranking["material"].isin(deck_weights.index[is_main])]
        return list(ranking.sort_values("rank", kind="stable")["topic"].unique()[:n])

    def describe_measure(self) -> list[str]:
        """Return a note on what the preferences measure, unless that is reading time."""
        if not self.by_material:
            return []
        if self.seconds.to_numpy().any():
            return [
                "Topics are by material, since the log has pages for only some decks: a deck "
                "counts once for each day on which a student opened it. Reading time, where it is "
                "logged, divides that among the deck's slides."
            ]
        return [
            "Topics are by material, since the decks' pages are not logged: a deck counts once for "
            "each day on which a student opened it. No reading time is used."
        ]

    def describe_unmatched(self) -> list[str]:
        """Return notes on the reading time and the openings that match no slide, if any."""
        notes = []
        if unmatched_seconds := self.unmatched["seconds"].sum():
            fraction = unmatched_seconds / (unmatched_seconds + self.seconds.to_numpy().sum())
            page_count = format_count(int(self.unmatched["pages"].sum()), "page")
            notes.append(
                f"Left out of the topics: {fraction:.1%} of the reading time "
                f"({unmatched_seconds:,.0f} s), on {page_count} with no slide, in "
                f"{format_names(self.unmatched['material'])}."
            )
        if len(openings := self.unmatched_openings):
            notes.append(
                f"Left out of the topics: {format_count(int(openings.sum()), 'opening')} of "
                f"{format_count(len(openings), 'material')} with no deck, "
                f"{format_names(openings.index)}."
            )
        return notes


def compute_slide_reading(
    logs: Logs, topics: Topics, students: pd.Index, *, by_material: bool
) -> SlideReading:
    """Return the reading of each slide of `topics` by each of `students`.

    All selections of one log take its value of `by_material`, so that they have the same unit.
    """
    times, pages = list_reading_times(logs), validate_topics(topics).pages
    seconds, has_slide = _sum_by_slide(times, times["seconds"].to_numpy(float), students, pages)
    groups = times[~has_slide].groupby("material", as_index=False, observed=True)
    unmatched = groups.agg(pages=("page", "nunique"), seconds=("seconds", "sum"))
    unmatched = unmatched.sort_values("seconds", ascending=False, ignore_index=True)
    opening_counts = count_unpaged_openings(logs).drop(list(topics.slides.decks), errors="ignore")
    weights = _distribute_opening_days(logs, seconds) if by_material else seconds
    return SlideReading(seconds, weights, by_material, unmatched, opening_counts)


def require_slide_reading(logs: Logs, topics: Topics) -> SlideReading:
    """Return the reading of all students. Raise if `logs` has reading but none on a slide."""
    students, decks = get_student_index(logs), validate_topics(topics).slides.decks
    has_unpaged_deck = bool(count_unpaged_openings(logs).index.isin(list(decks)).any())
    by_material = has_unpaged_deck or (len(logs) > 0 and not logs.has_pages)
    reading = compute_slide_reading(logs, topics, students, by_material=by_material)
    materials = [*reading.unmatched["material"], *reading.unmatched_openings.index]
    if materials and not reading.weights.to_numpy().any():
        raise SettingError(
            f"None of the reading matches a slide: the logs name {format_names(materials)}, and "
            f"the decks are {format_names(decks)}. Set materials to say which deck each id is. In "
            "Python, logs.rename({id: deck}) does the same.",
            "materials",
        )
    return reading


def get_student_index(logs: Logs) -> pd.Index:
    """Validate the type of `logs`, and return its student ids."""
    validate_type(logs, Logs, "logs", "read_logs")
    return pd.Index(logs.students, dtype=str, name="student")


def list_reading_times(logs: Logs) -> pd.DataFrame:
    """Return `Logs.reading_time`, or its columns with no rows if `logs` has no pages."""
    if logs.has_pages:
        return logs.reading_time()
    return pd.DataFrame(columns=["student", "material", "page", "seconds"], dtype=float)


def count_unpaged_openings(logs: Logs) -> "pd.Series[int]":
    """Return the number of openings of each opened material whose pages are not logged."""
    materials = logs.materials.set_index("material")
    counts = materials.loc[~materials["has_pages"] & (materials["opens"] > 0), "opens"]
    return counts.sort_values(ascending=False, kind="stable")


def count_opening_days(logs: Logs, students: pd.Index, materials: pd.Index) -> pd.DataFrame:
    """Return `students` × `materials`: the number of days with an opening, on the log's clock.

    Days are counted, since one use of a file often logs several openings within minutes.
    """
    openings = logs.openings()
    openings["time"] = openings["time"].dt.tz_localize(None).dt.normalize()
    counts = openings.drop_duplicates().groupby(["student", "material"], observed=True).size()
    table = counts.unstack(fill_value=0)
    return table.reindex(index=students, columns=materials, fill_value=0).astype(int)


def _sum_by_slide(
    table: pd.DataFrame, values: FloatArray, students: pd.Index, pages: pd.MultiIndex
) -> tuple[pd.DataFrame, np.ndarray]:
    """Return the sums of `values` as `students` × `pages`, and which rows of `table` are slides."""
    rows = students.get_indexer(pd.Index(table["student"]))
    columns = pages.get_indexer(pd.MultiIndex.from_frame(table[["material", "page"]]))
    sums, is_matched = np.zeros((len(students), len(pages))), (rows >= 0) & (columns >= 0)
    np.add.at(sums, (rows[is_matched], columns[is_matched]), values[is_matched])
    return pd.DataFrame(sums, students, pages), columns >= 0


def _distribute_opening_days(logs: Logs, seconds: pd.DataFrame) -> pd.DataFrame:
    """Divide each deck's opening days among its slides.

    The proportions are those of the reading time, or else equal among the displayed slides, or else
    equal among all slides.
    """
    students, pages = seconds.index, seconds.columns
    assert isinstance(pages, pd.MultiIndex)
    deck_indexes, decks = pd.factorize(pages.get_level_values("material"))
    days = count_opening_days(logs, students, pd.Index(decks)).to_numpy()
    proportions = seconds.to_numpy(copy=True)
    displayed = np.zeros_like(proportions)
    if logs.has_pages:
        shown = logs.pages_read()
        displayed = _sum_by_slide(shown, np.ones(len(shown)), students, pages)[0].to_numpy()
    for index in range(len(decks)):
        in_deck = deck_indexes == index
        values, is_displayed = proportions[:, in_deck], displayed[:, in_deck]
        # A page can be read in a selection of periods that does not contain the opening.
        day_counts = np.maximum(days[:, index], (values + is_displayed).any(axis=1))
        for fallback in (is_displayed, 1.0):
            values = np.where(values.any(axis=1, keepdims=True), values, fallback)
        proportions[:, in_deck] = values * (day_counts / values.sum(axis=1))[:, None]
    return pd.DataFrame(proportions, students, pages)
