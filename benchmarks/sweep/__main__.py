"""Time every public feature, cold and warm, small and large: `python -m benchmarks.sweep`.

Two processes run at a time, so times are CPU seconds, with one thread for linear algebra.
"""

import argparse
import multiprocessing
import os
import subprocess
import sys
import tempfile
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.sweep.cases import CASES, SURFACES, get_covered_names
from benchmarks.sweep.commands import UNTIMED
from benchmarks.sweep.inputs import LARGE_SCALE, STUDENT_COUNT, Inputs, write_inputs
from benchmarks.sweep.measurement import measure_cold, measure_warm

PEERS = ("speed", "openla", "logistic_pca", "truelearn", "latent")


def run_sweep(directory: Path, names: list[str]) -> bool:
    """Print the table, and return whether any case failed."""
    from benchmarks.courses import DATA

    os.environ.update(LECTOR_CACHE=str(directory / "cache"), OMP_NUM_THREADS="1")
    with warnings.catch_warnings(action="ignore"):
        for scale in (1, LARGE_SCALE):
            write_inputs(DATA / "slides" / "en-economics" / "pdf", directory / str(scale), scale)
        slide_count = len(Inputs(directory / "1", 1).slides)
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(2, context, max_tasks_per_child=1) as pool:
        # The long warm runs go first, so that both cores are busy to the end.
        api = [case.name for case in SURFACES["API"] if case.name in names]
        parts = api, [name for name in names if name not in api]
        warm_futures = [pool.submit(measure_warm, directory, part) for part in parts]
        cold_futures = {name: pool.submit(measure_cold, directory, name) for name in names}
        warm_times = warm_futures[0].result() | warm_futures[1].result()
    print(
        f"CPU seconds. Small is {STUDENT_COUNT} simulated students and {slide_count} real slides. "
        "Cold is a new process with an empty cache, from the small files to the result.\n"
    )
    print(f"| Feature | Through | Grows in | Cold | Warm | Warm, {LARGE_SCALE}× input | Growth |")
    print("|---" * 7 + "|")
    for surface, cases in SURFACES.items():
        for case in (case for case in cases if case.name in names):
            cells = _format_cells(cold_futures[case.name].result(), warm_times[case.name])
            print("|", " | ".join([case.name, surface, case.scales_with or "", *cells]), "|")
    untimed = "; ".join(f"`lector {name}` {reason}" for name, reason in UNTIMED.items())
    print(f"\nNot timed: {untimed}.", flush=True)
    return not all([*warm_times.values(), *(future.result() for future in cold_futures.values())])


def _format_cells(cold_times: list[float], warm_times: list[float]) -> list[str]:
    cells = [f"{cold_times[0]:.1f}" if cold_times else "failed"]
    cells += [f"{seconds:.3f}" for seconds in warm_times] or ["failed"]
    return (
        [*cells, f"{warm_times[1] / warm_times[0]:.1f}×"]
        if len(warm_times) == 2
        else [*cells, "", ""]
    )


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sweep", description=__doc__)
    public_names = sorted(
        {public_name for name in CASES for public_name in get_covered_names(name)}
    )
    parser.add_argument(
        "--only", nargs="+", choices=public_names, metavar="NAME", help="public names, or commands"
    )
    parser.add_argument("--peers", action="store_true", help="then run the benchmarks of peers")
    options, environment = parser.parse_args(), dict(os.environ)
    names = [
        name for name in CASES if set(get_covered_names(name)) & set(options.only or public_names)
    ]
    with tempfile.TemporaryDirectory() as directory:
        has_failed = run_sweep(Path(directory), names)
    for peer in PEERS if options.peers else ():
        print(f"\n## `python -m benchmarks.{peer}`\n", flush=True)
        command = [sys.executable, "-m", f"benchmarks.{peer}"]
        has_failed |= subprocess.run(command, env=environment, check=False).returncode != 0
    return has_failed


if __name__ == "__main__":
    sys.exit(main())
