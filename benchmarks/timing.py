"""Wall-clock and CPU timing, in this process or a subprocess."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from typing import Any

_PRINT_RESULT = (
    "import resource; print(json.dumps([result, resource.getrusage(0).ru_maxrss * 1024 / 1e9]))"
)


def measure_seconds(task: Callable[[], object], repeats: int = 1) -> float:
    """Return the minimum wall-clock seconds of `repeats` calls of `task`."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        task()
        times.append(time.perf_counter() - start)
    return min(times)


def get_cpu_seconds() -> float:
    """Return the CPU time of this process and its terminated children."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def measure_in_subprocess(setup: str, statement: str, **environment: str) -> tuple[float, float]:
    """Return the seconds of `statement` after `setup`, and the peak memory in GB on Linux."""
    timed_code = f"start = time.perf_counter()\n{statement}\nresult = time.perf_counter() - start"
    code = f"import json, time\n{setup}\n{timed_code}\n{_PRINT_RESULT}"
    output = subprocess.run(
        [sys.executable, "-W", "ignore", "-c", code],
        env=os.environ | environment,
        check=True,
        stdout=subprocess.PIPE,
    ).stdout
    result: Any = json.loads(output.splitlines()[-1])
    return result[0], result[1]
