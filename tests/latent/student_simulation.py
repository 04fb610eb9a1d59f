"""Simulated counts with a known structure."""

import numpy as np
import pandas as pd

FACTORS = {
    "reading": ["NEXT", "PREV", "OPEN"],
    "notes": ["MEMO", "MARKER"],
    "search": ["FIND", "JUMP"],
}


def simulate_students(student_count=240, seed=0):
    """Return counts driven by three independent factors, and scores driven by the notes factor."""
    generator = np.random.default_rng(seed)
    factors = dict(zip(FACTORS, generator.normal(size=(3, student_count)), strict=True))
    counts = {
        operation: generator.poisson(np.exp(4 + 0.7 * factors[factor]))
        for factor, operations in FACTORS.items()
        for operation in operations
    }
    students = pd.Index([f"s{seed}-{number}" for number in range(student_count)], name="student")
    scores = 70 + 10 * factors["notes"] + generator.normal(0, 4, student_count)
    return pd.DataFrame(counts, students), pd.Series(scores, students)


def convert_to_letters(scores):
    return pd.cut(scores, [-np.inf, 65, 75, np.inf], labels=list("FBA")).astype(str)
