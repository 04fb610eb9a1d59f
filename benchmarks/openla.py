"""Time log loading, counts and time per page against OpenLA: `python -m benchmarks.openla`."""

import os
import subprocess
import tempfile
import venv
from pathlib import Path

import platformdirs
import polars as pl

import lector_widgets as lw
from benchmarks.courses import DATA
from benchmarks.timing import measure_in_subprocess, measure_seconds

ROW_COUNT = 200_000
LOG_PATH = DATA / "logs" / "icce2018" / "clickstream.csv"
# OpenLA needs pandas 1, so it cannot share Lector's environment.
ENVIRONMENT = platformdirs.user_cache_path("lector-benchmarks") / "openla"
REQUIREMENTS = ["OpenLA==0.3.0", "pandas==1.5.3"]
STATEMENT = "logs = lw.read_logs({!r}); logs.activity(); logs.reading_time()"


def write_log(directory: Path, row_count: int) -> None:
    """Repeat the real log, with all its columns, under new student ids."""
    log = pl.read_csv(LOG_PATH, infer_schema=False)
    copies = (
        log.with_columns(pl.col("userid") + f"-{n}") for n in range(row_count // len(log) + 1)
    )
    pl.concat(copies).head(row_count).write_csv(directory / "Course_A_EventStream.csv")


def time_openla(directory: Path) -> tuple[str, list[float]]:
    """Return OpenLA's version and the seconds of each step, excluding imports."""
    python = ENVIRONMENT / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        venv.create(ENVIRONMENT, with_pip=True)
    subprocess.run([python, "-m", "pip", "install", "--quiet", *REQUIREMENTS], check=True)
    worker = Path(__file__).with_name("openla_worker.py")
    # -I keeps this directory off sys.path: openla.py would shadow OpenLA on macOS and Windows.
    output = subprocess.check_output([python, "-I", "-W", "ignore", worker, directory], text=True)
    version, *steps = output.splitlines()[-1].split()
    return version, [float(step) for step in steps]


def run_lector(directory: Path) -> None:
    logs = lw.read_logs(directory)
    logs.activity()
    logs.reading_time()


def main() -> None:
    with tempfile.TemporaryDirectory() as temp_directory:
        directory = Path(temp_directory)
        write_log(directory, ROW_COUNT)
        version, (load, counts, default, without_counts) = time_openla(directory)
        setup = "import lector_widgets as lw, lector_widgets.reading"
        first, _ = measure_in_subprocess(setup, STATEMENT.format(temp_directory))
        best = measure_seconds(lambda: run_lector(directory), repeats=5)
    print(f"{ROW_COUNT:,} rows: load, count operations, time each page. Imports are not timed.")
    print(f"Lector: {first:.3f} s for the first call in a process, {best:.3f} s at best of five")
    for setting, pages in ("its defaults", default), ("count_operation=False", without_counts):
        peer_seconds = load + counts + pages
        print(
            f"OpenLA {version} with {setting}: {peer_seconds:.1f} s, which is "
            f"{peer_seconds / first:.0f}× the first call and {peer_seconds / best:.0f}× the best"
        )


if __name__ == "__main__":
    main()
