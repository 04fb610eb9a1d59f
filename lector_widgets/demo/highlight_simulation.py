"""Simulated highlights, and quizzes whose scores depend on them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from lector_widgets.array_types import BoolArray, FloatArray, IndexArray
from lector_widgets.demo.course_parameters import Passages
from lector_widgets.demo.reading_simulation import standardize

_QUESTION_COUNT = 12
_SELECTIVITY_WEIGHT = 0.4  # relative to noise of weight 1
_PERSISTENT_SHARE = 0.5  # of the noise variance, which is constant across a student's decks
_MEAN_ABILITY, _ABILITY_STD = 0.6, 1.2  # in log-odds
_ABSENCE_RATE, _SKIP_RATE = 0.04, 0.03  # per quiz; per question

_STYLE_SHARES = {"definitions": 0.45, "examples": 0.35, "nearly everything": 0.2}
# By role: the log-odds that each style highlights a line, and the coefficient of `focus`.
_ROLE_LOG_ODDS = pd.DataFrame.from_dict(
    {
        "definition": (0.8, -1.4, 1.4, 1.3),
        "example": (-3.2, 0.2, 0.9, -0.8),
        "other": (-2.2, -2.2, 0.9, -0.6),
        "title": (-2.5, -3.5, -1.0, 0),
        "label": (-6.0, -4.5, -3.0, 0),
        "neglected": (-4.5, -4.5, -2.5, 0),
        "aside": (1.5, 1.5, 2.5, 0),
    },
    orient="index",
    columns=[*_STYLE_SHARES, "focus"],
)
_FULL_LINE_RATES = np.array([0.4, 0.5, 0.8])  # by style; otherwise a phrase
_ACTIVE_DECK_LOG_ODDS = 2.3  # that a student highlights anything in a deck


@dataclass(frozen=True, eq=False)
class HighlightTruth:
    """The ground truth of the simulated highlights and quizzes.

    Attributes:
        styles: Each student's highlighting style.
        passages: The columns `section`, `page`, `start`, `end`, `role` and `text`.
        abilities: The columns `student`, `section`, `selectivity` and `ability`.
        questions: The columns `section`, `question` and `difficulty`.
    """

    styles: pd.Series
    passages: pd.DataFrame
    abilities: pd.DataFrame
    questions: pd.DataFrame


@dataclass(frozen=True, eq=False)
class HighlightSimulation:
    """Simulated highlights and quiz answers, with their ground truth."""

    highlights: pd.DataFrame
    quizzes: pd.DataFrame
    truth: HighlightTruth


def simulate_highlights(
    passages: Passages, traits: pd.DataFrame, effect: float, rng: np.random.Generator
) -> HighlightSimulation:
    """Draw each student's highlights from their style and focus, and then their quiz answers."""
    lines, students = passages.lines, pd.Index(traits["student"], name="student")
    names = pd.Index([section.name for section in passages.sections], name="section")
    style = rng.choice(len(_STYLE_SHARES), len(traits), p=list(_STYLE_SHARES.values()))
    is_highlighted = _draw_highlighted_lines(passages, traits, style, rng)
    student, line = np.nonzero(is_highlighted)
    is_full_line = rng.random(len(line)) < _FULL_LINE_RATES[style[student]]
    spans = _draw_spans(passages, line, is_full_line, rng)
    deck = lines["deck"].to_numpy(int)
    texts = [section.text for section in passages.sections]
    deck_spans = zip(deck[line].tolist(), *spans.tolist(), strict=True)
    quotes = pd.array([texts[d][start:end] for d, start, end in deck_spans], dtype="str")
    highlights = pd.DataFrame({"student": students[student], "section": names[deck[line]]})
    highlights = highlights.assign(start=spans[0], end=spans[1], quote=quotes)

    by_deck = ((is_highlighted[:, deck == d], lines["role"][deck == d]) for d in range(len(names)))
    selectivity = np.stack([_compute_selectivity(mask, roles) for mask, roles in by_deck], 1)
    ability = _draw_abilities(selectivity, effect, rng)
    quizzes, questions = _draw_answers(pd.DataFrame(ability, students, names), rng)
    abilities = pd.DataFrame(
        {"selectivity": selectivity.ravel(), "ability": ability.ravel()},
        pd.MultiIndex.from_product([students, names]),
    )
    start, end = _draw_spans(passages, np.arange(len(lines)), np.ones(len(lines), bool), rng)
    locations = {"section": names[deck], "page": lines["page"], "start": start, "end": end}
    truth = HighlightTruth(
        styles=pd.Series(np.array(list(_STYLE_SHARES))[style], students, name="style"),
        passages=pd.DataFrame(locations).join(lines[["role", "text"]]),
        abilities=abilities.reset_index(),
        questions=questions,
    )
    return HighlightSimulation(highlights, quizzes, truth)


def _draw_highlighted_lines(
    passages: Passages, traits: pd.DataFrame, style: IndexArray, rng: np.random.Generator
) -> BoolArray:
    """Return a mask of students × lines. A student with no reading time highlights nothing."""
    lines, deck_count = passages.lines, len(passages.sections)
    coefficients = _ROLE_LOG_ODDS.loc[lines["role"]].to_numpy().T
    marking = traits[["marking"]].to_numpy()
    line_effects = rng.normal(0, 0.5, len(lines))
    preferences = coefficients[style] + traits[["focus"]].to_numpy() * coefficients[-1]
    log_odds = preferences + 0.35 * marking + line_effects
    is_active = rng.logistic(size=(len(traits), deck_count)) < _ACTIVE_DECK_LOG_ODDS + 0.8 * marking
    is_active &= traits[["seconds"]].to_numpy() > 0
    is_highlighted: BoolArray = rng.logistic(size=log_odds.shape) < log_odds
    is_highlighted &= is_active[:, lines["deck"].to_numpy(int)]
    return is_highlighted


def _draw_spans(
    passages: Passages, line: IndexArray, is_full_line: BoolArray, rng: np.random.Generator
) -> IndexArray:
    """Return start and end offsets. Unless `is_full_line`, up to 40% is trimmed at each end."""
    first, size = passages.lines[["first", "size"]].to_numpy(int)[line].T
    left_trim, right_trim = (rng.uniform(0, 0.4, (2, len(line))) * size * ~is_full_line).astype(int)
    words = passages.words
    return np.stack([words[first + left_trim, 0], words[first + size - 1 - right_trim, 1]])


def _compute_selectivity(is_highlighted: BoolArray, roles: pd.Series) -> FloatArray:
    """Return each student's highlighted share of definitions minus that of other sentences."""
    is_definition = (roles == "definition").to_numpy()
    is_other = roles.isin(["example", "other"]).to_numpy()
    weights = is_definition / max(1, is_definition.sum()) - is_other / max(1, is_other.sum())
    return np.asarray(is_highlighted @ weights)


def _draw_abilities(selectivity: FloatArray, effect: float, rng: np.random.Generator) -> FloatArray:
    """Return abilities as students × decks. Their variance does not depend on `effect`."""
    student_noise = rng.standard_normal((len(selectivity), 1))
    deck_noise = rng.standard_normal(selectivity.shape)
    noise = np.sqrt(_PERSISTENT_SHARE) * student_noise + np.sqrt(1 - _PERSISTENT_SHARE) * deck_noise
    weight = effect * _SELECTIVITY_WEIGHT
    signal = np.apply_along_axis(standardize, 0, selectivity)
    z_scores: FloatArray = (weight * signal + noise) / np.hypot(1, weight)
    return _MEAN_ABILITY + _ABILITY_STD * z_scores


def _draw_answers(
    ability: pd.DataFrame, rng: np.random.Generator
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Draw answers from the Rasch model, and return them with the questions' difficulties."""
    labels = pd.Index([f"q{i + 1:02}" for i in range(_QUESTION_COUNT)], name="question")
    difficulty = rng.normal(0, 0.8, (ability.shape[1], _QUESTION_COUNT))
    log_odds = ability.to_numpy()[:, :, None] - difficulty
    correct = rng.logistic(size=log_odds.shape) < log_odds
    is_present = rng.random((*ability.shape, 1)) >= _ABSENCE_RATE
    is_answered = is_present & (rng.random(log_odds.shape) >= _SKIP_RATE)
    student, deck, question = np.nonzero(is_answered)
    answers = {
        "student": ability.index[student],
        "section": ability.columns[deck],
        "question": labels[question],
        "correct": correct[is_answered].astype(int),
    }
    questions = pd.MultiIndex.from_product([ability.columns, labels]).to_frame(index=False)
    return pd.DataFrame(answers), questions.assign(difficulty=difficulty.ravel())
