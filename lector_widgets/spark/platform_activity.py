"""The pass over a platform's log that lets each partition compare its students with the class."""

from functools import partial
from typing import Any

import polars as pl

from lector_widgets.reading.log_store import Selection, Selectors
from lector_widgets.reading.measures import compute_activity
from lector_widgets.reading.platform_activity import ClassSummary, count_openers
from lector_widgets.spark.log_statistics import PartitionReader
from lector_widgets.spark.partitions import Partition, PartitionedFrame

_OPENERS_SCHEMA = {"material": pl.String, "time": pl.Int64, "student_count": pl.Int64}


def collect_class_summary(
    partitions: PartitionedFrame, reader: PartitionReader, selectors: Selectors
) -> ClassSummary:
    """Return the summary of all students, for the materials and time in `selectors`."""
    results = partitions.collect(partial(_summarize_partition, reader, selectors))
    times = [time for result in results for time in result["times"] if time is not None]
    rows = [row for result in results for row in result["openers"]]
    openers = pl.DataFrame(rows, _OPENERS_SCHEMA, orient="row").group_by("material")
    return ClassSummary(
        min(times),
        max(times),
        openers.agg(pl.min("time"), pl.sum("student_count")),
        sorted({name for result in results for name in result["count_columns"]}),
    )


def _summarize_partition(
    reader: PartitionReader, selectors: Selectors, partition: Partition
) -> dict[str, Any]:
    store = reader.read_store(partition)
    selection, rows = Selection().intersect(store, selectors), pl.concat(store.events)
    events, spans = selection.filter_events(rows), selection.clip_spans(rows)
    counts = compute_activity(store, events, spans, len(store.get_ids("student")))
    times = rows["time"].dt.epoch()
    return {
        "times": [times.min(), times.max()],
        "openers": count_openers(selection.filter_events(store.openings)).rows(),
        "count_columns": counts.columns[counts.any()].tolist(),
    }
