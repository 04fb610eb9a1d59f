"""Engagement events derived from reading logs: page visits and openings, with their topics."""

from collections.abc import Collection
from dataclasses import replace
from typing import Unpack

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lector_widgets.array_types import BoolArray, FloatArray
from lector_widgets.errors import InputError, SettingError
from lector_widgets.formatting import format_count, format_names
from lector_widgets.learners.event_table import DEFAULT_COVERAGE, pivot_topics
from lector_widgets.learners.events import WHOLE_MATERIAL_PAGE, Events
from lector_widgets.learners.from_openings import (
    DEFINITION_NOTE,
    USAGE_DESCRIPTION,
    build_weekly_events,
)
from lector_widgets.reading import Logs
from lector_widgets.reading.log_store import Selectors
from lector_widgets.topics.topics import Topics, validate_topics
from lector_widgets.validation import validate_integer, validate_type

_COVERAGE_RANGE = (0.01, 1.0)  # a cosine, in PEEK


def engagement(
    logs: Logs,
    topics: Topics,
    *,
    n_topics: int = 5,
    min_seconds: float | None = None,
    max_seconds: float | None = None,
    **selectors: Unpack[Selectors],
) -> Events:
    """Derive an engagement event from each page visit, and from the openings of whole materials.

    A deck whose pages are not logged gives an event per student and calendar week, with `page` 0.
    It is engaged if the student opened the deck, and `notes` say which weeks count.

    Args:
        logs: The result of `read_logs`, with materials named as their decks.
        topics: The result of `extract_topics`.
        n_topics: The number of a slide's or a deck's top-ranked topics per event.
        min_seconds: The minimum dwell time of an engaged visit. By default, the page's estimated
            reading time.
        max_seconds: The maximum dwell time of an engaged visit, or None for no limit.
        **selectors: `students`, `materials`, `lectures` and `period`, as in `Logs.select`.

    Returns:
        The `Events`, in time order. Visits of unknown duration are excluded, and counted in
        `notes`.

    Raises:
        SettingError: If no logged material matches a deck.
        InputError: If no visit has a known duration, and the class used no whole material.

    Example:
        >>> lw.engagement(course.logs, course.topics, period="out")
    """
    validate_type(logs, Logs, "logs", "read_logs")
    decks, n_topics = validate_topics(topics).slides.decks, validate_integer("n_topics", n_topics)
    # Whether the class used a material does not depend on the selected students or materials.
    class_logs = logs.select(lectures=selectors.get("lectures"), period=selectors.get("period"))
    whole_materials, logs = _find_whole_materials(logs, decks), logs.select(**selectors)
    materials = logs.materials.query("events > 0")["material"]
    if len(materials) and not materials.isin(list(decks)).any():
        raise SettingError(
            f"The logs' materials are {format_names(materials)}, but the decks are "
            f"{format_names(decks)}. Set materials to the deck of each. "
            "In Python, logs.rename does the same.",
            "materials",
        )
    tables, notes = [], []
    if logs.has_pages or not whole_materials:
        all_visits = logs.visits(topics if min_seconds is None else min_seconds, max_seconds)
        tables.append(_build_visit_events(all_visits[all_visits["seconds"].notna()]))
        if unknown_count := len(all_visits) - len(tables[0]):
            notes.append(
                f"{format_count(unknown_count, 'visit')} left out, as a time-out or the log's end "
                "hides the length."
            )
    if whole_materials:
        weekly = build_weekly_events(class_logs, whole_materials)
        is_selected = weekly["student"].isin(logs.students)
        tables.append(weekly[is_selected & weekly["material"].isin(logs.materials["material"])])
        notes.insert(0, DEFINITION_NOTE)
    if not any(map(len, tables)):
        raise InputError(
            f"No deck has a week in which {USAGE_DESCRIPTION}, which engagement needs where pages "
            "are not logged. Select more logs."
            if whole_materials
            else "No page visit in these logs has a known duration. Select more logs."
        )
    table = pd.concat([table for table in tables if len(table)])
    table = table.sort_values("time", kind="stable", ignore_index=True)
    table = table.astype({"student": "category", "material": "category"})
    notes += _describe_unused_openings(logs, table)
    events, has_slide = attach_topics(table, topics, n_topics, whole_materials)
    note_counts = {
        "to pages that have no slide, and so no topics": int((~has_slide).sum()),
        "to slides that have no topics": int((has_slide & (events.topics[:, 0] < 0)).sum()),
    }
    notes += [
        f"{format_count(count, 'visit')} {text}." for text, count in note_counts.items() if count
    ]
    names = {str(student): name for student, name in logs.student_names.items()}
    return replace(events, notes=tuple(notes), student_names=names)


def attach_topics(
    table: pd.DataFrame, topics: Topics, n_topics: int, whole_materials: frozenset[str]
) -> tuple[Events, BoolArray]:
    """Return the rows of `table` as events on `topics`, and whether each has a slide or a deck."""
    pages, topic_indices, coverage, names = compute_page_topics(topics, n_topics, whole_materials)
    rows = _locate_pages(table, pages)
    # A page with no slide has the index -1, which selects the appended padding row.
    topic_indices = np.pad(topic_indices, ((0, 1), (0, 0)), constant_values=-1)[rows]
    coverage = np.pad(coverage, ((0, 1), (0, 0)))[rows]
    return Events(table, topic_indices, coverage, names, topics, (), whole_materials), rows >= 0


def compute_page_topics(
    topics: Topics, n_topics: int = 5, whole_materials: Collection[str] = ()
) -> tuple[pd.DataFrame, NDArray[np.int32], FloatArray, list[str]]:
    """Return each slide's material and page, topic indices and coverage, and the topic names.

    A deck in `whole_materials` has one row, with its own top topics. The names and indices equal
    those of `engagement` with the same arguments, for any logs.
    """
    validate_topics(topics)
    keyphrases = _add_coverage(topics.keyphrases(validate_integer("n_topics", n_topics), "slide"))
    pages = topics.pages.to_frame(index=False)
    if (is_whole := pages["material"].isin(whole_materials)).any():
        pages["page"] = pages["page"].mask(is_whole, WHOLE_MATERIAL_PAGE)
        pages = pages.drop_duplicates(ignore_index=True)
        deck_keyphrases = _add_coverage(topics.keyphrases(n_topics, "material"))
        keyphrases = pd.concat([keyphrases, deck_keyphrases.assign(page=WHOLE_MATERIAL_PAGE)])
        keyphrases = keyphrases[_locate_pages(keyphrases, pages) >= 0]
    codes, names = pd.factorize(keyphrases["topic"])
    topic_indices, coverage = pivot_topics(
        _locate_pages(keyphrases, pages),
        codes.astype(np.int32),
        keyphrases["coverage"].to_numpy(),
        len(pages),
    )
    return pages, topic_indices, coverage, list(names)


def _locate_pages(table: pd.DataFrame, pages: pd.DataFrame) -> NDArray[np.intp]:
    """Return the index in `pages` of each row's material and page, or -1."""
    keys = pd.MultiIndex.from_frame(table[["material", "page"]])
    return pd.MultiIndex.from_frame(pages).get_indexer(keys)


def _add_coverage(keyphrases: pd.DataFrame) -> pd.DataFrame:
    # TrueLearn's defaults were chosen on PEEK's coverage. The square root brings each method's
    # scores closer to PEEK's low variance, and the scaling gives them its mean.
    score = np.sqrt(keyphrases["score"].to_numpy(float).clip(0))
    scaled = DEFAULT_COVERAGE * score / score.mean() if score.any() else score + DEFAULT_COVERAGE
    return keyphrases.assign(coverage=scaled.clip(*_COVERAGE_RANGE))


def _find_whole_materials(logs: Logs, decks: Collection[str]) -> frozenset[str]:
    """Return the `decks` with no logged pages, or none if each opened deck has logged pages."""
    materials = logs.materials.set_index("material")
    unpaged = frozenset(decks).difference(materials.index[materials["has_pages"]])
    is_opened = not unpaged.isdisjoint(materials.index[materials["opens"] > 0])
    return unpaged if is_opened or (len(logs) and not logs.has_pages) else frozenset()


def _build_visit_events(visits: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(
        {
            "student": visits["student"],
            "material": visits["material"],
            "page": visits["page"],
            "time": visits["time"].dt.as_unit("us").astype(np.int64) / 1e6,
            "engaged": visits["read"],
            "new_visit": visits["sitting"].diff() != 0,
        }
    )


def _describe_unused_openings(logs: Logs, table: pd.DataFrame) -> list[str]:
    """Return a note on the opened materials that have no pages and no row in `table`."""
    materials = logs.materials.query("opens > 0 and not has_pages")
    unused = materials[~materials["material"].isin(table["material"].cat.categories)]
    if unused.empty:
        return []
    return [
        f"{format_count(int(unused['opens'].sum()), 'opening')} left out, of materials that have "
        f"no deck or that few students opened: {format_names(unused['material'])}."
    ]
