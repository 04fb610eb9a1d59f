"""OpenLA's side of `benchmarks.openla`, run in OpenLA's own environment."""

import sys
import time
from importlib import import_module
from importlib.metadata import version


def main(directory: str) -> None:
    """Print OpenLA's version, then its seconds to load, to count and to time pages both ways."""
    la = import_module("OpenLA")
    timestamps = [time.perf_counter()]
    _, events = la.start_analysis(files_dir=directory, course_id="A")
    timestamps.append(time.perf_counter())
    la.convert_into_operation_count(events, for_each_content=False)
    timestamps.append(time.perf_counter())
    la.convert_into_page_wise(events, timeout_seconds=1200)
    timestamps.append(time.perf_counter())
    # By default OpenLA also counts operations on each page, which Lector is not asked to do.
    la.convert_into_page_wise(events, timeout_seconds=1200, count_operation=False)
    timestamps.append(time.perf_counter())
    print(version("OpenLA"), *(timestamps[step + 1] - timestamps[step] for step in range(4)))


if __name__ == "__main__":
    main(sys.argv[1])
