"""Simulated quiz answers, where ability or difficulty may confound highlighting."""

import numpy as np
import pandas as pd
from scipy.special import expit

from lector_widgets.highlights.highlights import Highlights
from lector_widgets.highlights.sections import Section


def create_session_highlights(pairs, sections):
    """Return one highlight for each row of `pairs`, which has `student` and `section`."""
    table = pairs[["student", "section"]].assign(start=0, end=4)
    return Highlights({name: Section(name, "Some text.") for name in sections}, table)


def simulate_quiz(
    seed, effect=0.0, diligence=0.0, ease=0.0, student_count=80, section_count=8, base_log_odds=-0.5
):
    """Return highlights and answers. Students skip 20% of sections, and get 3 of 6 questions.

    `effect` is the gain in log-odds from highlighting. `diligence` and `ease` are the coefficients
    of ability and of the section's easiness in the log-odds of highlighting.
    """
    rng = np.random.default_rng(seed)
    ability, easiness = rng.normal(size=student_count), rng.normal(0, 0.8, section_count)
    student, section = np.nonzero(rng.random((student_count, section_count)) < 0.8)
    is_highlighted = rng.random(len(student)) < expit(
        base_log_odds + diligence * ability[student] + ease * easiness[section]
    )
    questions = rng.random((len(student), 6)).argsort(axis=1)[:, :3]
    log_odds = (0.7 + ability[student] + easiness[section] + effect * is_highlighted)[:, None]
    log_odds = log_odds + rng.normal(0, 0.7, (section_count, 6))[section[:, None], questions]
    pairs = pd.DataFrame(
        {"student": [f"s{n}" for n in student], "section": [f"c{n}" for n in section]}
    )
    answers = pairs.loc[pairs.index.repeat(3)].reset_index(drop=True)
    answers["question"] = questions.ravel()
    answers["correct"] = (rng.random(questions.shape) < expit(log_odds)).ravel().astype(int)
    return create_session_highlights(pairs[is_highlighted], pairs["section"].unique()), answers
