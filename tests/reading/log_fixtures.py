"""Small logs, with times that are easy to verify manually."""

from contextlib import contextmanager

import pandas as pd
import pytest

from lector_widgets.reading import frame_spool, row_parsing
from lector_widgets.tables import sources

COLUMNS = ["userid", "contentsid", "operationname", "pageno", "eventtime", "description"]
DAY = "2024-04-08"

# Lecture 1's "after" becomes lecture 2's "before" at 12:00.
LECTURES = pd.DataFrame(
    {
        "lecture": [1, 2],
        "start": [f"{DAY} 10:00", f"{DAY} 13:00"],
        "end": [f"{DAY} 11:00", f"{DAY} 14:00"],
    }
)


def create_log(*rows):
    """Each row is `student material operation page time [description]`."""
    cells = [[*row.split(), None][:6] for row in rows]
    frame = pd.DataFrame(cells, columns=COLUMNS)
    return frame.assign(eventtime=DAY + " " + frame["eventtime"])


CLASS_LOG = create_log(
    "ann A OPEN 1 09:59:00",  # 90 s on page 1, of which 30 in class
    "bob A OPEN 1 11:59:50",  # 30 s on page 1, across the change of lecture
    "ann A NEXT 1 10:00:30",  # 20 s on page 2
    "ann A NEXT 1 10:00:30",
    "ann A ADD_MARKER 2 10:00:50",  # 10 s on page 2
    "ann A PAGE_JUMP 2 10:01:00 4",  # 100 s on page 5
    "ann B OPEN 1 10:02:40",  # 5 s on B's page 1
    "ann A PREV 5 10:02:45",  # times out on page 4
    "ann A CLOSE 4 10:30:00",
    "ann A OPEN 1 10:31:00",
    "bob A CLOSE 1 12:00:20",
)


@contextmanager
def patch_size_limits(block_rows=3, partition_rows=4, max_rows_in_memory=0):
    """Make a small log be read in blocks, partitioned by student and spilled to disk."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sources, "ROWS_PER_GRID", block_rows)
        patch.setattr(row_parsing, "BLOCK_ROWS", block_rows)
        patch.setattr(frame_spool, "PARTITION_ROWS", partition_rows)
        patch.setattr(frame_spool, "MAX_ROWS_IN_MEMORY", max_rows_in_memory)
        yield


def get_rows(frame):
    return list(frame.itertuples(index=False, name=None))
