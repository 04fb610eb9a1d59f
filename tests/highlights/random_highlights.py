"""Simulated highlights that are independent of the text, and signals to inject into them."""

import numpy as np
import pandas as pd

from lector_widgets.highlights.highlights import Highlights
from lector_widgets.highlights.sections import split_sentences

UNITS = ("words", "sentences", "characters")


def simulate_noise(sections, unit, student_count, seed):
    """Return spans of `unit` at uniform positions. Students differ in amount and span length."""
    rng = np.random.default_rng(seed)
    span_rates = rng.lognormal(1.5, 0.7, student_count)
    mean_lengths = rng.uniform(2, 12, student_count)
    tables = []
    for name, section in sections.items():
        students = np.repeat(np.arange(student_count), rng.poisson(span_rates))
        lengths = 1 + rng.poisson(mean_lengths[students])
        if unit == "characters":
            start = rng.integers(0, len(section.text) - 6 * lengths + 1)
            end = start + 6 * lengths
        else:
            if unit == "words":
                first = rng.integers(0, len(section.words) - lengths + 1)
                stop = first + lengths
            else:
                edges = np.append(split_sentences(section), len(section.words))
                indices = rng.integers(0, len(edges) - 1, len(students))
                first, stop = edges[indices], edges[indices + 1]
            start, end = section.words[first, 0], section.words[stop - 1, 1]
        columns = {"student": students.astype(str), "section": name, "start": start, "end": end}
        tables.append(pd.DataFrame(columns))
    return Highlights(sections, pd.concat(tables, ignore_index=True))


def inject_missed_topic(highlights, mentions, probability, seed):
    """Delete, for each student with `probability`, the highlights that touch `mentions`."""
    table, section = highlights.table, highlights.section(mentions["section"].iloc[0])
    starts, ends = section.words[mentions["first"], 0], section.words[mentions["stop"] - 1, 1]
    overlaps = (table[["start"]].to_numpy() < ends) & (table[["end"]].to_numpy() > starts)
    is_deleted = overlaps.any(axis=1) & (table["section"] == section.name)
    is_deleted &= table["student"].isin(_sample_students(highlights, probability, seed))
    return Highlights(highlights.sections, table[~is_deleted])


def inject_off_topic_span(highlights, section_name, start, end, probability, seed):
    """Add, for each student with `probability`, a highlight of the characters `start:end`."""
    students = _sample_students(highlights, probability, seed)
    added = pd.DataFrame({"student": students, "section": section_name, "start": start, "end": end})
    return Highlights(highlights.sections, pd.concat([highlights.table, added], ignore_index=True))


def _sample_students(highlights, probability, seed):
    students = np.array(highlights.students)
    return students[np.random.default_rng([seed, 1]).random(len(students)) < probability]
