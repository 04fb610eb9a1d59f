"""Every case, by name."""

import re

from benchmarks.sweep.api import API
from benchmarks.sweep.commands import COMMANDS
from benchmarks.sweep.widgets import WIDGETS

SURFACES = {"API": API, "Widget": WIDGETS, "Command": COMMANDS}
CASES = {case.name: case for cases in SURFACES.values() for case in cases}


def get_covered_names(name: str) -> list[str]:
    """Return the public names, or the command, in a case's name."""
    return re.sub(r"^lector | \(.*\)$", "", name).split(", ")
