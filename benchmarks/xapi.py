"""Time simulated xAPI statements to `activity()`: `python -m benchmarks.xapi [--statements N]`."""

import argparse
import json
import tempfile
import uuid
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.timing import measure_in_subprocess

SITE = "https://moodle.example.edu"
VIDEO = "https://w3id.org/xapi/video"
STUDENT_COUNT, MODULE_COUNT, SESSION_LENGTH, TERM_DAYS = 2_000, 120, 20, 100
MODULE_KINDS = ("video", "video", "resource", "book", "quiz")


def create_activity(iri: str, name: str, kind: str) -> dict[str, Any]:
    """Return an activity as Moodle's xAPI plugin writes it."""
    definition = {"type": f"http://id.tincanapi.com/activitytype/{kind}", "name": {"en": name}}
    return {"id": iri, "objectType": "Activity", "definition": definition}


def simulate_statement(student: int, module: int, step: int, time: datetime) -> dict[str, Any]:
    """Return the statement for one step of a session: a video event, or a view in Moodle."""
    kind = MODULE_KINDS[module % len(MODULE_KINDS)]
    iri, verb = f"{SITE}/mod/{kind}/view.php?id={module}", "viewed"
    target = create_activity(iri, f"Week {module // 8 + 1}: {kind} {module}", kind)
    parents = [create_activity(f"{SITE}/course/view.php?id=2", "Statistics 101", "course")]
    result = {}
    if kind == "book":
        parents.insert(0, target)
        target = create_activity(f"{iri}&chapterid={module * 50 + step}", f"§{step}", "chapter")
    elif kind == "video":
        verb, position = ("played", "seeked", "paused")[step % 3], step * 20 + time.second / 7
        positions = {"time-from": position, "time-to": position + 9} if step % 3 == 1 else {}
        values = (positions or {"time": position}) | {"played-segments": f"0[.]{position:.3f}"}
        result = {
            "result": {"extensions": {f"{VIDEO}/extensions/{k}": v for k, v in values.items()}}
        }
    namespace = f"{VIDEO}/verbs" if kind == "video" else "http://id.tincanapi.com/verb"
    return {
        "id": str(uuid.uuid5(uuid.NAMESPACE_URL, f"{student} {time}")),
        "actor": {
            "name": f"Student {student}",
            "account": {"homePage": SITE, "name": f"u{student}"},
        },
        "verb": {"id": f"{namespace}/{verb}", "display": {"en": verb}},
        "object": target,
        **result,
        "context": {
            "platform": "Moodle",
            "language": "en",
            "registration": str(uuid.UUID(int=student)),
            "contextActivities": {
                "parent": parents,
                "category": [create_activity(SITE, "LMS", "lms")],
            },
        },
        "timestamp": time.isoformat(timespec="milliseconds"),
        "stored": (time + timedelta(seconds=2)).isoformat(timespec="milliseconds"),
        "authority": {"objectType": "Agent", "name": "Moodle", "mbox": "mailto:lrs@example.edu"},
        "version": "1.0.0",
    }


def simulate_lines(statement_count: int) -> Iterator[str]:
    """Yield the JSON Lines of sessions that are spread evenly over a term."""
    rng, term_start = np.random.default_rng(0), datetime(2024, 4, 8, tzinfo=UTC)
    for first in range(0, statement_count, SESSION_LENGTH):
        student, module = rng.integers([STUDENT_COUNT, MODULE_COUNT]).tolist()
        time = term_start + timedelta(days=TERM_DAYS * first / statement_count)
        for step in range(min(SESSION_LENGTH, statement_count - first)):
            time += timedelta(seconds=rng.lognormal(3, 1))
            yield json.dumps(simulate_statement(student, module, step, time)) + "\n"


def compute_pandas_activity(path: str) -> pd.DataFrame:
    """Return counts by verb, sessions, active days and materials, as an analyst's script would.

    It reads in chunks and keeps only five fields, which is faster than `json_normalize`.
    """
    chunks = [
        pd.DataFrame(
            {
                "id": chunk["id"],
                "student": chunk["actor"].map(lambda actor: actor["account"]["name"]),
                "verb": chunk["verb"].map(lambda verb: verb["id"]),
                "material": chunk["object"].map(lambda target: target["id"].split("&")[0]),
                "time": pd.to_datetime(chunk["timestamp"], format="ISO8601"),
            }
        )
        for chunk in pd.read_json(path, lines=True, chunksize=50_000, convert_dates=False)
    ]
    events = pd.concat(chunks, ignore_index=True).drop_duplicates("id")
    events = events.sort_values(["student", "time"])
    gaps = events.groupby("student")["time"].diff()
    events = events.assign(
        is_start=~(gaps <= pd.Timedelta("20min")), day=events["time"].dt.floor("D")
    )
    summary = events.groupby("student").agg(
        sessions=("is_start", "sum"), days=("day", "nunique"), materials=("material", "nunique")
    )
    return summary.join(events.groupby(["student", "verb"]).size().unstack(fill_value=0))


def main() -> None:
    """Print the time and peak memory of Lector and of pandas, each in a new process."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--statements", type=int, default=1_000_000)
    statement_count = parser.parse_args().statements
    with tempfile.TemporaryDirectory() as directory:
        path = Path(directory) / "statements.jsonl"
        with path.open("w", encoding="utf-8") as file:
            file.writelines(simulate_lines(statement_count))
        print(f"{statement_count:,} simulated statements, {path.stat().st_size / 1e9:.2f} GB")
        lector_seconds, lector_memory = measure_in_subprocess(
            "from lector_widgets import read_logs", f"read_logs({str(path)!r}).activity()"
        )
        pandas_seconds, pandas_memory = measure_in_subprocess(
            "from benchmarks.xapi import compute_pandas_activity",
            f"compute_pandas_activity({str(path)!r})",
        )
    print(f"Lector: {lector_seconds:.1f} s, {lector_memory:.2f} GB")
    print(f"pandas: {pandas_seconds:.1f} s, {pandas_memory:.2f} GB")
    print(f"Lector is {pandas_seconds / lector_seconds:.1f} times as fast")


if __name__ == "__main__":
    main()
