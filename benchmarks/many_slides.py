"""Time and memory for 2,000 and 20,000 slides: `python -m benchmarks.many_slides [METHOD]`.

The real courses are repeated, and each copy mutates half of their longer words differently. The
decks therefore differ, and the vocabulary grows as fast as if the copies taught other subjects.
"""

import itertools
import re
import sys
import tempfile
import zlib
from functools import partial

import pandas as pd

import lector_widgets as lw
from benchmarks.courses import load_deck_courses, read_slides_silently
from benchmarks.timing import measure_in_subprocess

_LONG_WORD = re.compile("[A-Za-z]{5,}|[ァ-ー]{3,}|[一-龠]{2,}")
_INSERTED_CHARACTERS = ("bcdfghklmnprstvwz", "アイウエオカキクケコサシスセソタチ")


def create_slide_table(size: int) -> pd.DataFrame:
    """Return a table of `size` slides."""
    source = pd.DataFrame(
        [
            (f"{course.name} {material}", slide.page, slide.title, slide.body)
            for course in load_deck_courses()
            for material, deck in course.slides.decks.items()
            for slide in deck.slides
        ],
        columns=["material", "page", "title", "body"],
    )
    decks = source.groupby("material", sort=False).ngroup()
    source = source.iloc[(decks % 7).argsort(kind="stable")]  # so that any prefix has every course
    copies = (_create_copy(source, copy_index) for copy_index in itertools.count())
    return pd.concat(itertools.islice(copies, size // len(source) + 1)).head(size)


def run_workload(path: str, method: str) -> None:
    """Run a typical notebook's calls on the slide table at `path`."""
    topics = lw.extract_topics(read_slides_silently(pd.read_parquet(path)), method)
    topics.keyphrases(by="slide")
    topics.matrix()
    explorer = lw.SlideExplorer(topics)
    explorer._handle_overview()
    explorer._handle_topic_names()
    explorer._handle_search("How does a process wait for a lock?")
    explorer._handle_suggestions(explorer.material, explorer.page)
    print(repr(topics), file=sys.stderr)


def _create_copy(source: pd.DataFrame, copy_index: int) -> pd.DataFrame:
    mutate = partial(_LONG_WORD.sub, partial(_mutate_word, copy_index))
    return source.assign(
        material=f"{copy_index} " + source["material"],
        title=source["title"].map(mutate),
        body=source["body"].map(mutate),
    )


def _mutate_word(copy_index: int, match: re.Match[str]) -> str:
    word = match[0]
    if not copy_index or zlib.adler32(f"{copy_index}{word[:5].lower()}".encode()) % 2:
        return word
    return word[:2] + _INSERTED_CHARACTERS[not word.isascii()][copy_index] + word[2:]


if __name__ == "__main__":
    method = sys.argv[1] if sys.argv[1:] else "lector"
    print("| Slides | First run | Peak | From the cache | Peak |\n|---|---|---|---|---|")
    for size in (2_000, 20_000):
        with tempfile.TemporaryDirectory() as directory:
            create_slide_table(size).to_parquet(table := f"{directory}/slides.parquet")
            setup = "from benchmarks.many_slides import run_workload"
            statement = f"run_workload({table!r}, {method!r})"
            runs = [
                measure_in_subprocess(setup, statement, LECTOR_CACHE=directory) for _ in range(2)
            ]
        print(f"| {size:,} |", *(f"{time:.0f} s | {peak:.2f} GB |" for time, peak in runs))
