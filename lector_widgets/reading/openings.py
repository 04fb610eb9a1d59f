"""Openings: the events at which a student starts to use a material, in any kind of log."""

import polars as pl

from lector_widgets.reading.page_spans import SECOND, is_operation


def find_openings(events: pl.DataFrame, timeout: float) -> pl.DataFrame:
    """Return `student`, `material` and `time` of the openings in `events`, sorted like them.

    Every OPEN is an opening. Many logs have no OPEN for a book or a video, so a VIEW or a PLAY is
    one if it starts a session in its material. Another event with a page or a position is one only
    if it is the student's first in the material.
    """
    student, material, time = pl.col("student"), pl.col("material"), pl.col("time").dt.epoch()
    is_continued = (
        (student == student.shift())
        & (material == material.shift())
        & ~is_operation("CLOSE").shift()
        & (time.diff() <= timeout * SECOND)
    ).fill_null(False)
    has_location = pl.col("page").is_not_null()
    if "position" in events:
        has_location |= pl.col("position").is_not_null() | is_operation("PLAY")
    pair = student.to_physical().cast(pl.UInt64) * 2**32 + material.to_physical().cast(pl.UInt64)
    is_opening = is_operation("OPEN")
    if events.select(has_location.any()).item():
        starts_session = is_operation("VIEW", "PLAY") & ~is_continued
        is_opening |= has_location & (starts_session | pair.is_first_distinct())
    openings = events.lazy().filter(is_opening)
    return openings.select("student", "material", "time").collect()
