"""Simulated classes whose scores depend on their highlights in a known way."""

import numpy as np
import pandas as pd

from lector_widgets.highlights.highlights import Highlights
from lector_widgets.highlights.sections import Section


def create_highlights_from_masks(masks, texts=None):
    """Convert {section: students × words DataFrame} to highlights. Each word has four letters."""
    sections, tables = {}, []
    for name, matrix in masks.items():
        starts = 6 * np.arange(matrix.shape[1])
        text = (texts or {}).get(name) or "word. " * len(starts)
        sections[name] = Section(name, text, given_words=np.c_[starts, starts + 4])
        edges = np.diff(matrix.to_numpy(int), prepend=0, append=0)
        (rows, first), (_, stop) = np.nonzero(edges == 1), np.nonzero(edges == -1)
        spans = {"student": matrix.index[rows], "start": 6 * first, "end": 6 * stop - 2}
        tables.append(pd.DataFrame(spans).assign(section=name))
    return Highlights(sections, pd.concat(tables, ignore_index=True))


def create_score_table(scores):
    """Convert {section: Series by student} to a table of scores."""
    return pd.concat(scores, names=["section", "student"]).rename("score").reset_index()


def create_student_ids(count):
    return pd.Index([f"s{number:04}" for number in range(count)])


def simulate_signal(
    seed,
    kind="key sentences",
    r2=0.2,
    student_count=120,
    sentence_count=40,
    sentence_length=8,
    is_punctuated=True,
    key_count=3,
):
    """Return highlights with noisy boundaries, and scores whose true R² is `r2`.

    `kind` is "key sentences", "reader type", "dense" or "amount".
    """
    rng = np.random.default_rng(seed)
    logits = np.tile(rng.normal(-1, 0.5, sentence_count), (student_count, 1))
    trait = rng.normal(size=student_count)
    if kind == "reader type":
        logits += np.outer(np.sign(trait), rng.normal(0, 1, sentence_count))
    elif kind == "amount":
        logits += 0.7 * trait[:, None]
    is_highlighted = rng.logistic(size=logits.shape) < logits
    word_index, trims = (
        np.arange(sentence_length),
        rng.binomial(2, 0.2, (2, student_count, sentence_count, 1)),
    )
    is_untrimmed = (word_index >= trims[0]) & (word_index < sentence_length - trims[1])
    mask = (is_highlighted[..., None] & is_untrimmed).reshape(student_count, -1)
    signal = {
        "key sentences": is_highlighted[:, :key_count].sum(axis=1),
        "reader type": np.sign(trait),
        "dense": is_highlighted @ rng.normal(size=sentence_count),
        "amount": mask.sum(axis=1),
    }[kind]
    signal = (signal - signal.mean()) / signal.std()
    score = 0.7 + 0.1 * (r2**0.5 * signal + (1 - r2) ** 0.5 * rng.normal(size=student_count))
    text = (
        "word  " * (sentence_length - 1) + ("word. " if is_punctuated else "word  ")
    ) * sentence_count
    highlights = create_highlights_from_masks(
        {"a": pd.DataFrame(mask, create_student_ids(student_count))}, {"a": text}
    )
    return highlights, create_score_table(
        {"a": pd.Series(score, create_student_ids(student_count))}
    )


def simulate_correlated_noise(seed, section_count=6, student_count=60, attendance=0.75):
    """Return sections across which highlighting and ability both persist, independently."""
    rng = np.random.default_rng(seed)
    propensity, ability = rng.normal(size=student_count), -rng.exponential(size=student_count)
    masks, scores = {}, {}
    for name in map(str, range(section_count)):
        is_present = rng.random(student_count) < attendance
        is_highlighted = rng.logistic(size=(student_count, 20)) < 1.5 * propensity[:, None]
        masks[name] = pd.DataFrame(is_highlighted, create_student_ids(student_count))[is_present]
        scores[name] = pd.Series(
            ability + 0.3 * rng.normal(size=student_count), create_student_ids(student_count)
        )[is_present]
    return create_highlights_from_masks(masks), create_score_table(scores)
