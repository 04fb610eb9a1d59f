"""The files that the manual's examples name. The decks are the demo's; the class is simulated."""

import json
import shutil

import pandas as pd

import lector_widgets as lw
from lector_widgets.demo import KEY_TOPICS, get_course_directory
from lector_widgets.review.blind_desk import BlindDesk

CELLS = "A thin membrane surrounds every living cell. The nucleus holds its genes."
# Too short to cluster, which avoids minutes of UMAP compilation.
REVISION = """---
marp: true
---
# Revision
The mean and the median describe the centre of the data.

---
# The exam
Bring a calculator, and a table of the normal distribution.
"""


def write_samples(directory):
    decks = directory / "decks"
    decks.mkdir()
    for week, deck in enumerate(sorted(get_course_directory("en").glob("*.pdf")), 1):
        shutil.copy(deck, decks / f"week{week}.pdf")
    slides = lw.read_slides(decks)
    slides.table.to_csv(directory / "slides.csv", index=False)
    _write_classes(directory, slides)
    (decks / "week6.md").write_text(REVISION)
    shutil.copytree(decks, directory / "my-course", dirs_exist_ok=True)
    _write_highlights(directory)
    _write_reviews(directory, lw.read_slides(decks))
    event = {"student": "s012", "time": 2e9, "engaged": 1, "topic": "median"}
    pd.DataFrame([event]).to_csv(directory / "today.csv", index=False)


def _write_classes(directory, slides):
    def simulate_class(seed):
        keys = KEY_TOPICS["en"]
        return lw.simulate_course(slides, 40, effect=3, key_topics=keys, random_state=seed)

    simulation = simulate_class(0)
    simulate_class(1).events.to_csv(directory / "new-class.csv", index=False)
    # As in a real log, a material has a code for its id, and the deck's name beside it.
    events = simulation.events.assign(contentsname=simulation.events["contentsid"])
    code = {"contentsid": {"week1": "9f61408e"}}
    tables = {
        "EventStream.csv": events.astype({"contentsid": str}).replace(code),
        "LectureTime.csv": simulation.lectures,
        "Materials.csv": simulation.materials.replace(code),
        "scores.csv": simulation.grades,
        "quiz.csv": simulation.quizzes,
        "highlights.csv": simulation.highlights,
    }
    (directory / "my-course").mkdir()
    for name, table in tables.items():
        text = table.to_csv(index=False).replace("sim0", "s0")
        for destination in (directory, directory / "my-course"):
            (destination / name).write_text(text, "utf-8", newline="")
    pd.read_csv(directory / "scores.csv").to_excel(directory / "grades.xlsx", index=False)


def _write_highlights(directory):
    (directory / "chapters").mkdir()
    (directory / "chapters" / "cells.txt").write_text(CELLS)
    url, quote = "https://example.org/cells", "A thin membrane"
    target = {"source": url, "selector": [{"type": "TextQuoteSelector", "exact": quote}]}
    annotation = {"id": "1", "user": "acct:s012@hypothes.is", "uri": url, "target": [target]}
    (directory / "hypothesis.json").write_text(json.dumps({"rows": [annotation]}))
    row = {"user_id": "s012", "source_id": "9f1c", "highlighted_content": quote}
    pd.DataFrame([row]).to_csv(directory / "openstax.csv", index=False)


def _write_reviews(directory, slides):
    topics, tfidf_topics = lw.extract_topics(slides), lw.extract_topics(slides, "tfidf")
    session = BlindDesk(topics, directory / "blind.jsonl", "simulated", n=5, against=tfidf_topics)
    for slide in list(session.slides)[:3]:
        session.decide(slide, "pick", session.terms(slide)[0])
        session.finish(slide)
    shutil.copy(directory / "blind.jsonl", directory / "review.jsonl")
