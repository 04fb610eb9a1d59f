"""Time keyphrase extraction against KeyBERT, and startup latency: `python -m benchmarks.speed`."""

import os
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

import lector_widgets as lw
from benchmarks import peers
from benchmarks.courses import DATA, read_slides_silently
from benchmarks.timing import measure_in_subprocess, measure_seconds

DECK_PATHS = [
    DATA / "slides" / name for name in ("en-py4e/pdf", "ja-git/pptx", "ja-simulation/pdf")
]
TABLE_PATH = DATA / "keyphrases" / "pitt-cs1550" / "slides.csv"
IMPORT = "import lector_widgets as lw"


def extract_slide_keyphrases(slides: lw.Slides, method: str = "lector") -> pd.DataFrame:
    return lw.extract_topics(slides, method, cache=False).keyphrases(10, by="slide")


def compare_with_keybert() -> None:
    courses = {
        "English table": read_slides_silently(TABLE_PATH),
        "English PDF and Japanese PPTX": read_slides_silently(DECK_PATHS),
        "One deck": read_slides_silently(
            DATA / "slides" / "en-economics" / "pdf" / "Giffen_Behavior.pdf"
        ),
    }
    keybert, warm_up = peers.load_keybert(), lw.demo_course("ja").slides
    keybert([*peers.get_slide_texts(warm_up).values()])
    extract_slide_keyphrases(warm_up)
    print("| Course | Slides | KeyBERT | lector | Ratio | structure |\n" + "|---" * 6 + "|")
    for name, slides in courses.items():
        peer_time = measure_seconds(partial(keybert, [*peers.get_slide_texts(slides).values()]))
        lector_time, structure_time = (
            measure_seconds(partial(extract_slide_keyphrases, slides, m))
            for m in ("lector", "structure")
        )
        cells = [
            len(slides),
            f"{peer_time:.1f} s",
            f"{lector_time:.1f} s",
            f"{peer_time / lector_time:.1f}×",
        ]
        print(
            f"| {name} |", *(f"{cell} |" for cell in cells), f"{structure_time:.2f} s |", flush=True
        )


def measure_latencies(directory: Path) -> None:
    files = [str(path) for path in DECK_PATHS]
    template = f"lw.extract_topics(lw.read_slides({files}){{}}).keyphrases(5, by='slide')"
    command = f"main(['keyphrases', *{files}, '-o', {str(directory / 'out.csv')!r}])"
    preload = f"{IMPORT}; lw.extract_topics, lw.read_slides"
    cases = {
        "`import lector_widgets`": ("", IMPORT),
        "`lector keyphrases`, with nothing cached": (
            "from lector_widgets.cli import main",
            command,
        ),
        "The same again": ("from lector_widgets.cli import main", command),
        "Reopening in a new process, with its imports": (IMPORT, template.format("")),
        "Reopening, once pandas is imported": (preload, template.format("")),
        "`structure`, with its dictionaries not yet loaded": (
            preload,
            template.format(", 'structure'"),
        ),
    }
    print("\n| Wait | Time | Peak memory |\n|---|---|---|")
    for name, (setup, statement) in cases.items():
        time, peak = measure_in_subprocess(setup, statement, LECTOR_CACHE=str(directory / "cold"))
        print(f"| {name} | {time:.2f} s | {peak:.2f} GB |", flush=True)


def measure_scaling() -> None:
    table = read_slides_silently(TABLE_PATH).table
    print("\n| Slides | lector | Explorer opens |\n|---|---|---|")
    for copy_count in (1, 3, 10):
        # A unique word in each copy, since identical slides would be encoded once.
        parts = (
            table.assign(material=table["material"] + f"-{i}", body=table["body"] + f" copy{i}")
            for i in range(copy_count)
        )
        slides = read_slides_silently(pd.concat(parts))
        time = measure_seconds(partial(lw.extract_topics, slides))
        open_time = measure_seconds(partial(lw.SlideExplorer, lw.extract_topics(slides)))
        print(f"| {len(slides):,} | {time:.1f} s | {open_time * 1000:.0f} ms |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temp_directory:
        os.environ["LECTOR_CACHE"] = temp_directory
        measure_latencies(
            Path(temp_directory)
        )  # first: a child's peak memory starts from its parent's
        compare_with_keybert()
        measure_scaling()
