"""Four students on two short texts, small enough to verify by hand."""

import pandas as pd

import lector_widgets as lw
from lector_widgets.highlights.sections import Section

TEXT = "🙂🙂 Cats chase mice.\n\nDogs <b>bark</b> loudly."
QUOTES = [
    ("ann", "Cats chase"),
    ("ann", "chase"),
    ("bob", "chase mice"),
    ("cy", "Dogs"),
    ("学生", "chase"),
    ("学生", "loudly"),
]
SCORES = pd.DataFrame(
    {"student": ["ann", "bob", "cy", "学生"], "section": "pets", "score": [0.9, 0.7, 0.2, 0.4]}
)


def create_highlights():
    rows = [
        (student, "pets", TEXT.index(quote), TEXT.index(quote) + len(quote))
        for student, quote in QUOTES
    ]
    sections = {"unread": Section("unread", "猫が走る。"), "pets": Section("pets", TEXT)}
    return lw.Highlights(
        sections, pd.DataFrame(rows, columns=["student", "section", "start", "end"])
    )
