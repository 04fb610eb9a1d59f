"""Cold and warm timing of cases, in the sweep's worker processes."""

import contextlib
import io
import os
import sys
import traceback
import warnings
from collections.abc import Iterator
from pathlib import Path
from tempfile import mkdtemp

from benchmarks.sweep.case import Case
from benchmarks.sweep.cases import CASES
from benchmarks.sweep.inputs import LARGE_SCALE, Inputs
from benchmarks.timing import get_cpu_seconds


def measure_cold(directory: Path, name: str) -> list[float]:
    """Return the total CPU time of a new process with an empty cache, on the small input."""
    os.environ["LECTOR_CACHE"] = mkdtemp(dir=directory)
    times = []
    with _isolate_case(name):
        CASES[name].prepare(Inputs(directory / "1", 1))()
        times.append(get_cpu_seconds())
    return times


def measure_warm(directory: Path, names: list[str]) -> dict[str, list[float]]:
    """Return each case's CPU time on the small and the large input, excluding imports and setup."""
    # The warm-up has separate inputs, so that neither size finds a result in memory.
    warm_up, *sizes = (Inputs(directory / str(scale), scale) for scale in (1, 1, LARGE_SCALE))
    times: dict[str, list[float]] = {name: [] for name in names}
    for name in names:
        with _isolate_case(name):
            case = CASES[name]
            case.prepare(warm_up)()
            times[name] = [
                _time_case(case, inputs) for inputs in sizes[: 2 if case.scales_with else 1]
            ]
    return times


def _time_case(case: Case, inputs: Inputs) -> float:
    if case.cached:
        case.prepare(inputs)()
    task = case.prepare(inputs)
    start = get_cpu_seconds()
    task()
    return get_cpu_seconds() - start


@contextlib.contextmanager
def _isolate_case(name: str) -> Iterator[None]:
    """Capture a case's output, and report a failure without aborting the other cases."""
    output = io.StringIO()
    try:
        with (
            warnings.catch_warnings(action="ignore"),
            contextlib.redirect_stdout(output),
            contextlib.redirect_stderr(output),
        ):
            yield
    except Exception:
        print(
            f"{name} failed.", output.getvalue(), traceback.format_exc(), sep="\n", file=sys.stderr
        )
