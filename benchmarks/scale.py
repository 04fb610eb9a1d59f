"""Time a whole university's simulated log: `python -m benchmarks.scale [--rows N] [--parquet]`."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

ROWS_PER_STUDENT = 1_100  # as in the Kyoto set: 11M rows from 10,000 students
MATERIAL_COUNT, PAGE_COUNT, MEAN_SESSION_ROWS, DAY_COUNT = 2_000, 40, 40, 110
OPERATIONS = {
    "NEXT": 0.62,
    "PREV": 0.26,
    "PAGE_JUMP": 0.04,
    "ADD MARKER": 0.05,
    "DELETE MARKER": 0.01,
    "ADD MEMO": 0.02,
}


def simulate_day(day: int, row_count: int, student_count: int) -> pl.DataFrame:
    """Return a day's reading sessions in time order, with the 13 columns of BookRoll's export."""
    rng = np.random.default_rng(day)
    session_ids = np.cumsum(rng.random(row_count) < 1 / MEAN_SESSION_ROWS)
    student = rng.integers(student_count, size=session_ids[-1] + 1)
    draws = pl.DataFrame(
        {
            "session": session_ids,
            "student": student[session_ids],
            # Each student reads thirty of the materials.
            "material": (student * 7 + rng.integers(30, size=len(student)))[session_ids]
            % MATERIAL_COUNT,
            "start": rng.integers(20 * 3600, size=len(student))[session_ids],
            "dwell": rng.lognormal(1, 2, row_count).clip(max=3000).astype(int),
            "kind": pl.Series(list(OPERATIONS))[
                rng.choice(6, row_count, p=list(OPERATIONS.values()))
            ],
            "noise": rng.integers(100_000, size=row_count),
        }
    )
    session, kind, noise = pl.col("session"), pl.col("kind"), pl.col("noise")
    operation = (
        pl.when(session.is_first_distinct())
        .then(pl.lit("OPEN"))
        .when(session.is_last_distinct())
        .then(pl.lit("CLOSE"))
        .otherwise(kind)
    )
    step = kind.replace_strict({"NEXT": 1, "PREV": -1, "PAGE_JUMP": 7}, default=0)
    next_page = step.cum_sum().over(session) % PAGE_COUNT
    second = day * 86_400 + pl.col("start") + pl.col("dwell").cum_sum().over(session)
    is_marker = kind.str.ends_with("MARKER")
    events = draws.with_columns(kind=operation).select(
        userid=pl.format("u{}", pl.col("student") + 1_000_000),
        action=pl.lit("https://w3id.org/xapi/adb/verbs/read"),
        operationname=kind,
        markercolor=pl.when(is_marker).then(pl.lit("rgb(255,255,0)")),
        processcode=pl.lit("023"),
        devicecode=pl.when(session % 5 == 0).then(pl.lit("mobile")).otherwise(pl.lit("pc")),
        markerposition=pl.when(is_marker).then(
            pl.format("{},{},90,20,1024,768", noise % 900, noise // 150)
        ),
        markertext=pl.when(is_marker).then(pl.format("a marked phrase {}", noise)),
        description=pl.when(kind == "PAGE_JUMP").then(next_page),
        pageno=(next_page - step) % PAGE_COUNT + 1,
        contentsid=pl.col("material").cast(pl.String).str.pad_start(32, "f"),
        memotext=pl.when(kind == "ADD MEMO").then(pl.format("a note to myself {}", noise)),
        eventtime=pl.datetime(2024, 4, 8) + pl.duration(seconds=second),
    )
    return events.sort("eventtime", maintain_order=True)


def write_log(path: Path, row_count: int) -> None:
    """Write the log a day at a time."""
    student_count = max(1, row_count // ROWS_PER_STUDENT)
    sizes = np.diff(np.linspace(0, row_count, DAY_COUNT + 1).astype(int))
    days = (simulate_day(day, size, student_count) for day, size in enumerate(sizes) if size)
    if path.suffix == ".csv":
        with path.open("wb") as file:
            for day in days:
                header = not file.tell()
                day.write_csv(
                    file, include_header=header, null_value="NULL", datetime_format="%F %T%.6f"
                )
        return
    with tempfile.TemporaryDirectory(dir=path.parent) as directory:
        for number, day in enumerate(days):
            day.write_parquet(Path(directory, f"{number:03}.parquet"), compression="lz4")
        pl.scan_parquet(directory).sink_parquet(path)


def measure_steps(path: Path) -> None:
    """Print the running totals after each step, keeping every result as a notebook would."""
    import resource

    start = time.perf_counter()
    for step, row_count in _run_steps(path):
        usage = resource.getrusage(resource.RUSAGE_SELF)
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9
        print(
            f"{step:<13}{row_count:>12,} rows {time.perf_counter() - start:7.1f} s wall "
            f"{usage.ru_utime + usage.ru_stime:7.1f} s CPU {peak:6.2f} GB peak",
            flush=True,
        )


def _run_steps(path: Path) -> Iterator[tuple[str, int]]:
    import lector_widgets as lw

    logs = lw.read_logs(path)
    yield "read_logs", logs.quality.kept
    results = []
    for step in logs.activity, logs.reading_time, logs.jumps:
        results.append(step())
        yield step.__name__, len(results[-1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=lambda text: int(float(text)), default=11_000_000)
    parser.add_argument("--parquet", action="store_true", help="in place of CSV")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "log.parquet" if options.parquet else "log.csv")
        _run_in_subprocess(f"write_log(Path({str(path)!r}), {options.rows})")
        print(
            f"{options.rows:,} simulated rows, {path.stat().st_size / 1e9:.2f} GB as {path.name}. "
            "Totals so far:",
            flush=True,
        )
        _run_in_subprocess(f"measure_steps(Path({str(path)!r}))")


def _run_in_subprocess(call: str) -> None:
    """Run in a new process, so that writing the file does not count toward the peak."""
    subprocess.run([sys.executable, "-c", f"from benchmarks.scale import *; {call}"], check=True)


if __name__ == "__main__":
    main()
