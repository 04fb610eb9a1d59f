"""The definition of a benchmark case."""

from collections.abc import Callable
from typing import Literal, NamedTuple

from benchmarks.sweep.inputs import Inputs

Task = Callable[[], object]
ScalingAxis = Literal["students", "slides"] | None


class Case(NamedTuple):
    """A feature to time, named by the public names that it covers.

    `prepare` loads the feature's inputs, and returns the task to time. With `cached`, a warm run
    starts with the disk cache of an earlier run.
    """

    name: str
    scales_with: ScalingAxis
    prepare: Callable[[Inputs], Task]
    cached: bool = False
