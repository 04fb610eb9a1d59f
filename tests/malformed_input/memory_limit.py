"""Read files under memory and CPU time limits, and print each outcome as a JSON line."""

import json
import resource
import sys
import time
import warnings
from pathlib import Path

import lector_widgets as lw
from lector_widgets.slides.rendering import render_slide

MAX_MEMORY_BYTES, CPU_SECONDS_PER_FILE = 2 * 2**30, 20


def read_file(path):
    if path.name.startswith("log-"):
        lw.read_logs(path).activity()
    elif path.name.startswith("deck-"):
        lw.read_slides(path, cache=False)
    elif path.suffix in (".xlsx", ".ods", ".xls"):
        lw.read_grades(path)
    elif path.suffix == ".json":
        lw.read_highlights(path, {"text": "A cell."})
    elif path.suffix == ".html":
        lw.read_highlights(path.with_name("marks.csv"), path)
    else:
        for deck in lw.read_slides(path, cache=False, ocr=False).decks.values():
            render_slide(deck, 1, 100_000 if path.stem == "wide" else 320)


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    for path in map(Path, sys.argv[1:]):
        limit = int(time.process_time()) + CPU_SECONDS_PER_FILE
        resource.setrlimit(resource.RLIMIT_CPU, (limit, resource.RLIM_INFINITY))
        try:
            with warnings.catch_warnings(record=True, action="always") as caught:
                read_file(path)
            outcome = " ".join(["read", *(str(warning.message) for warning in caught)])
        except lw.InputError as error:
            outcome = str(error)
        print(json.dumps([path.name, outcome]), flush=True)
