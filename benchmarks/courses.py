"""The labeled courses in ../shared/data, and the metric that scores keyphrases against them."""

import json
import runpy
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

import lector_widgets as lw

SHARED = Path(__file__).parents[2] / "shared"
DATA = SHARED / "data"
if not DATA.is_dir():
    sys.exit(f"The benchmarks read real courses from {DATA}, which is not part of a clone.")

_SCORING = runpy.run_path(str(SHARED / "tools" / "score_keyphrases.py"))
compute_match_key: Callable[[str], str] = _SCORING["match_key"]
compute_f1_at_k: Callable[[int, Mapping[Any, list[str]], Mapping[Any, list[str]]], float] = (
    _SCORING["f1_at"]
)

PITTSBURGH = ["pitt-cs0007", "pitt-cs0441", "pitt-cs1550"]
FILE_COURSES = {"ja-git": "pptx", "ja-utokyo-dataeng": "pdf", "en-py4e": "pdf"}


class LabeledCourse(NamedTuple):
    """A course with the gold terms of each material, or of each (material, page)."""

    name: str
    slides: lw.Slides
    gold: dict[Any, list[str]]


def load_deck_courses() -> Iterator[LabeledCourse]:
    """Yield the six courses with gold terms per deck."""
    sources = {name: DATA / "keyphrases" / name / "slides.csv" for name in PITTSBURGH}
    sources |= {
        name: DATA / "slides" / name / file_format for name, file_format in FILE_COURSES.items()
    }
    for name, source in sources.items():
        gold = json.loads((source.parent / "gold.json").read_text(encoding="utf-8"))
        yield LabeledCourse(name, read_slides_silently(source), gold)


def load_slide_courses() -> Iterator[LabeledCourse]:
    """Yield the two courses with gold terms per slide. A slide's first line is its title."""
    rows = pd.read_json(DATA / "keyphrases" / "pitt-per-slide.jsonl", lines=True)
    rows[["title", "body"]] = rows["text"].str.strip().str.partition("\n")[[0, 2]]
    for course, course_rows in rows.groupby(rows["material"].str[:6]):
        terms = course_rows.set_index(["material", "page"])["keyphrases"]
        gold = {slide_key: phrases for slide_key, phrases in terms.items() if phrases}
        yield LabeledCourse(
            f"pitt-{course!s}",
            read_slides_silently(course_rows[["material", "page", "title", "body"]]),
            gold,
        )


def load_inspec() -> LabeledCourse:
    """Return Inspec's test abstracts, each as a deck of one slide."""
    rows = pd.read_json(DATA / "keyphrases" / "inspec-test.jsonl", lines=True, dtype={"id": str})
    table = rows.rename(columns={"id": "material", "text": "body"}).assign(page=1)
    gold = dict(zip(rows["id"], rows["keyphrases"], strict=True))
    return LabeledCourse(
        "inspec", read_slides_silently(table[["material", "page", "title", "body"]]), gold
    )


def read_slides_silently(source: Path | list[Path] | pd.DataFrame) -> lw.Slides:
    """Read slides without the warning about pages that have no text."""
    with warnings.catch_warnings(action="ignore", category=lw.InputWarning):
        return lw.read_slides(source)
