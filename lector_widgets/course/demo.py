"""The bundled demo courses, and their simulated students."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from lector_widgets.course.course import Course
from lector_widgets.course.discovery import KINDS, Contents
from lector_widgets.demo import KEY_TOPICS, get_course_directory
from lector_widgets.demo.simulation import Simulation, simulate_course
from lector_widgets.errors import InputError

_EFFECT_SIZE = 2  # clearly detectable in a class of 120


class DemoCourse(Course):
    """A bundled `Course` whose students are simulated on first access, from `demo_course`."""

    def __init__(self, language: str, students: int, random_state: int | None) -> None:
        super().__init__(get_course_directory(language), {})
        self._student_count, self._random_state = students, random_state

    @cached_property
    def simulation(self) -> Simulation:
        """The `Simulation` with the class's tables and their ground `truth`."""
        return simulate_course(
            self.slides,
            self._student_count,
            effect=_EFFECT_SIZE,
            key_topics=KEY_TOPICS[self.folder.name],
            random_state=self._random_state,
        )

    def save(self, folder: str | Path) -> Path:
        """Write the decks and the simulated tables to a directory that `read_course` can open.

        Args:
            folder: The output directory, which is created if necessary.

        Returns:
            The directory's path.

        Raises:
            InputError: If the directory contains other files.
        """
        directory = Path(folder).expanduser()
        decks = sorted(self.folder.glob("*.pdf"))
        other_names = {file.name for file in directory.glob("[!.]*")} - {
            deck.name for deck in decks
        }
        if not all(name.startswith("simulated-") for name in other_names):
            raise InputError(
                f"{directory} holds other files, and simulated students must not mix with real "
                "ones. Choose a new or empty directory."
            )
        self.simulation.save(directory)
        for deck in decks:
            (directory / deck.name).write_bytes(deck.read_bytes())
        return directory

    @property
    def is_simulated(self) -> bool:
        """Whether the students are simulated, as they are unless other data was assigned."""
        return self._assigned.isdisjoint({"logs", "grades", "highlights"})

    def has_tables(self, kind: str) -> bool:
        """Check whether the demo includes a kind of table.

        Args:
            kind: A kind of table, as in `Course.has_tables`.

        Returns:
            True for every known kind.
        """
        return kind in KINDS

    def _discover_contents(self, settings: Mapping[str, Any]) -> Contents:
        return Contents(has_decks=True)

    def _write_settings(self, changes: Mapping[str, Any]) -> str:
        return "The demo has no settings file."

    def _get_sources(self, kind: str) -> list[Path | pd.DataFrame]:
        return [getattr(self.simulation, kind)]

    def describe_origin(self, kind: str) -> str:
        """Describe the source of a kind of table.

        Args:
            kind: A kind of table, as in `Course.has_tables`.

        Returns:
            Always `"simulated"`.
        """
        return "simulated"


def demo_course(
    language: str = "en", *, students: int = 120, random_state: int | None = 0
) -> DemoCourse:
    """Load a bundled course with simulated students.

    Args:
        language: `"en"` for statistics in English, or `"ja"` for algorithms in Japanese.
        students: The number of students to simulate.
        random_state: The seed of the simulation, or None for a random seed.

    Returns:
        A `DemoCourse`, which is a `Course` with `simulation` and `save`.
    """
    return DemoCourse(language, students, random_state)
