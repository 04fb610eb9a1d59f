"""The sweep's input files, and the lazily loaded objects that the cases take as arguments."""

import shutil
from functools import cached_property
from pathlib import Path
from tempfile import mkdtemp
from typing import TYPE_CHECKING, Any

import lector_widgets as lw

if TYPE_CHECKING:
    import pandas as pd

STUDENT_COUNT, LARGE_SCALE = 100, 10
SEED = 4711  # differs from the seeds on which the defaults were tuned


def write_inputs(source_directory: Path, directory: Path, scale: int) -> None:
    """Write a simulated class that reads the decks, and copies of the decks, both `scale`-fold."""
    import pandas as pd

    inputs = Inputs(directory, scale)
    inputs.course_directory.mkdir(parents=True)
    for deck in source_directory.iterdir():
        _copy_text_pages(deck, inputs.course_directory / deck.name)
    inputs.simulate_course().save(inputs.course_directory)
    events = inputs.events.tidy()
    events.to_csv(inputs.event_file, index=False)
    for half, file in enumerate(inputs.split_files):
        events[pd.factorize(events["student"])[0] % 2 == half].to_csv(file, index=False)
    inputs.deck_directory.mkdir()
    for index in range(scale):
        for deck in inputs.course_directory.glob("*.pdf"):
            shutil.copyfile(deck, inputs.deck_directory / f"{index}-{deck.name}")
    # A unique word in each copy, since identical slides would be encoded once.
    table = inputs.course.slides.table
    copies = (
        table.assign(material=f"{index}-" + table["material"], body=table["body"] + f" copy{index}")
        for index in range(scale)
    )
    pd.concat(copies).to_csv(inputs.slide_table, index=False)


def _copy_text_pages(deck: Path, destination: Path) -> None:
    """Copy `deck` without its pages that have no text, whose OCR would dominate a cold run."""
    import pypdfium2

    slides = lw.read_slides(deck, ocr=False).decks[deck.stem].slides
    text_pages = [slide.page for slide in slides if slide.text.strip()]
    with pypdfium2.PdfDocument(deck) as document:
        for page in range(len(document), 0, -1):
            if page not in text_pages:
                document.del_page(page - 1)
        document.save(destination)


class Inputs:
    """The inputs at one `scale`. Each is imported and read on first access."""

    def __init__(self, directory: Path, scale: int) -> None:
        self.directory, self.scale = directory, scale
        self.course_directory, self.deck_directory = directory / "class", directory / "decks"
        self.slide_table, self.event_file = directory / "slides.csv", directory / "engagement.csv"
        self.split_files = directory / "train.csv", directory / "test.csv"

    def get_table_path(self, kind: str) -> Path:
        return self.course_directory / f"simulated-{kind}.csv"

    def create_path(self, name: str) -> Path:
        """Return a path named `name` in a new temporary directory."""
        return Path(mkdtemp(dir=self.directory)) / name

    def simulate_course(self) -> Any:
        slides = lw.read_slides(sorted(self.course_directory.glob("*.pdf")))
        return lw.simulate_course(slides, STUDENT_COUNT * self.scale, effect=2, random_state=SEED)

    @cached_property
    def course(self) -> "lw.Course":
        return lw.read_course(self.course_directory)

    @cached_property
    def topics(self) -> "lw.Topics":
        """The course's topics, by a method with no encoder, whose loading would dominate a run."""
        self.course.topics = lw.extract_topics(self.course.slides, "structure")
        return self.course.topics

    @cached_property
    def risk_arguments(self) -> tuple["lw.Logs", "lw.Topics", "pd.DataFrame"]:
        return self.course.logs, self.topics, self.course.grades

    @cached_property
    def highlight_arguments(self) -> tuple["lw.Highlights", "pd.DataFrame"]:
        return self.course.highlights, self.course.quizzes

    @cached_property
    def features(self) -> "pd.DataFrame":
        return self.course.logs.activity()

    @cached_property
    def vae(self) -> "lw.BetaVAE":
        return lw.BetaVAE().fit(self.features, self.course.grades)

    @cached_property
    def events(self) -> "lw.Events":
        return lw.engagement(self.course.logs, self.topics)

    @cached_property
    def slides(self) -> "lw.Slides":
        """The slides, which grow with `scale`, unlike those of `course`."""
        return lw.read_slides(self.slide_table)

    @cached_property
    def slide_topics(self) -> "lw.Topics":
        return lw.extract_topics(self.slides, "structure")

    @cached_property
    def deck(self) -> str:
        return next(iter(self.slides.decks))

    @cached_property
    def section(self) -> str:
        return next(iter(self.course.highlights.sections))

    @cached_property
    def slide_key(self) -> tuple[str, int]:
        return next(iter(self.course.slides.decks)), 6
