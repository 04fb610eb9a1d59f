"""A simulated Moodle log report to `activity()`, beside a pandas script with the same result.

Run as `python -m benchmarks.moodle [ROWS]`. Imports are not timed.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl

from benchmarks.timing import get_cpu_seconds
from lector_widgets import read_logs

STUDENT_COUNT, FILE_COUNT, TERM_DAYS = 2_000, 60, 105
REPEATS = 3
# Probability, component, event name, Lector's column, and the description after the user.
EVENT_KINDS = (
    (0.37, "System", "Course viewed", "Course viewed", "viewed the course with id '7'"),
    (
        0.37,
        "File",
        "Course module viewed",
        "Open events",
        "viewed the 'resource' activity with course module id '{module}'",
    ),
    (
        0.14,
        "Assignment",
        "The status of the submission has been viewed.",
        "Assignment submission status viewed",
        "has viewed the submission status page for the assignment with course module id '{module}'",
    ),
    (
        0.04,
        "Quiz",
        "Course module viewed",
        "Quiz viewed",
        "viewed the 'quiz' activity with course module id '{module}'",
    ),
    (
        0.05,
        "Quiz",
        "Quiz attempt viewed",
        "Quiz attempt viewed",
        "has viewed the attempt with id '{attempt}' belonging to the user with id '{user}' "
        "for the quiz with course module id '{module}'",
    ),
    (
        0.03,
        "Forum",
        "Discussion viewed",
        "Forum discussion viewed",
        "has viewed the discussion with id '{module}' in the forum with course module id '900'",
    ),
)


def write_report(path: Path, row_count: int) -> None:
    """Write a report with seconds, newest first, in about the proportions of a real course."""
    generator = np.random.default_rng(0)
    kinds = generator.choice(len(EVENT_KINDS), row_count, p=[kind[0] for kind in EVENT_KINDS])
    users = 1_000 + generator.integers(STUDENT_COUNT, size=row_count)
    numbers = generator.integers(FILE_COUNT, size=row_count)
    seconds = np.sort(generator.integers(TERM_DAYS * 86_400, size=row_count))[::-1]
    times = pl.Series(np.datetime64("2024-01-22", "ms") + seconds * 1_000)
    rows = []
    for kind, user, number in zip(kinds.tolist(), users.tolist(), numbers.tolist(), strict=True):
        _, component, event, _, template = EVENT_KINDS[kind]
        item = number if component == "File" else number % 8 * (component != "Forum")
        module = (100 if component == "File" else 100 * len(component)) + item
        text = template.format(module=module, user=user, attempt=8 * user + item)
        context = "Course: Biology" if component == "System" else f"{component}: Week {item}"
        description = f"The user with id '{user}' {text}."
        rows.append((f"Student {user}", "-", context, component, event, description))
    headings = ["User full name", "Affected user", "Event context", "Component", "Event name"]
    table = pl.DataFrame(rows, [*headings, "Description"], orient="row")
    table.insert_column(0, times.dt.to_string("%d/%m/%y, %H:%M:%S").alias("Time"))
    table.with_columns(
        pl.lit("web").alias("Origin"), pl.lit("192.0.2.1").alias("IP address")
    ).write_csv(path)


def compute_with_lector(path: Path) -> pd.DataFrame:
    return read_logs(path).activity()


def compute_with_pandas(path: Path) -> pd.DataFrame:
    """Compute the same features, given the headings and the date format, and with no validation."""
    columns = ["Time", "Event context", "Component", "Event name", "Description"]
    log = pd.read_csv(path, usecols=columns)
    log["time"] = pd.to_datetime(log["Time"], format="%d/%m/%y, %H:%M:%S")
    log["student"] = log["Description"].str.extract(r"^The user with id '(\d+)'", expand=False)
    log = log.dropna(subset="student").sort_values(["student", "time"])
    end, day = log["time"].max(), pd.Timedelta(days=1)

    table = log.groupby(["student", "Component", "Event name"]).size().unstack([1, 2], fill_value=0)
    operations: dict[object, str] = {(kind[1], kind[2]): kind[3] for kind in EVENT_KINDS}
    table.columns = [operations[column] for column in table.columns]
    log["date"] = log["time"].dt.normalize()
    log["week"] = log["time"].dt.isocalendar().week
    log["is_timeout"] = log.groupby("student")["time"].diff() > pd.Timedelta(minutes=20)
    students = log.groupby("student")
    table["Sessions"] = students["is_timeout"].sum() + 1
    table["Active days"] = students["date"].nunique()
    table["Active weeks"] = students["week"].nunique()
    table["Days idle"] = (end - students["time"].max()) / day

    files = log[log["Component"] == "File"]
    first_times = files.groupby(["student", "Event context"])["time"].min().unstack()
    first_times = first_times.reindex(table.index)
    table["Materials opened"] = first_times.count(axis=1)
    lateness = (first_times.fillna(end) - first_times.min()).apply(lambda times: times / day)
    table["Mean days to open"] = lateness.mean(axis=1)
    return table.join(lateness.add_prefix("Days to open: "))


def measure(
    compute: Callable[[Path], pd.DataFrame], path: Path
) -> tuple[float, float, pd.DataFrame]:
    """Return the least wall-clock and CPU seconds of `REPEATS` runs, and the result."""
    wall_times, cpu_times = [], []
    for _ in range(REPEATS):
        wall_start, cpu_start = time.perf_counter(), get_cpu_seconds()
        table = compute(path)
        wall_times.append(time.perf_counter() - wall_start)
        cpu_times.append(get_cpu_seconds() - cpu_start)
    return min(wall_times), min(cpu_times), table


def main(row_count: int = 1_000_000) -> None:
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory, "log.csv")
        write_report(path, row_count)
        print(f"{row_count:,} simulated rows, {path.stat().st_size / 1e6:.0f} MB")
        wall, cpu, table = measure(compute_with_lector, path)
        pandas_wall, pandas_cpu, expected = measure(compute_with_pandas, path)
    np.testing.assert_allclose(table.loc[expected.index, expected.columns], expected, atol=1e-6)
    print(f"{expected.shape[1]} features of {len(expected):,} students agree")
    print(f"Lector: {wall:.2f} s ({cpu:.2f} s of CPU)")
    print(f"pandas: {pandas_wall:.2f} s ({pandas_cpu:.2f} s of CPU)")
    print(f"Lector is {pandas_wall / wall:.1f} times as fast")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
