"""Engagement events for materials whose pages are not logged: one per student, material and week.

An event exists because the class used a material and the student was active, so neither its
existence nor its time reveals its label. Its time is the end of its week, when the label is known.
"""

from collections.abc import Collection

import numpy as np
import pandas as pd

from lector_widgets.learners.events import WHOLE_MATERIAL_PAGE
from lector_widgets.reading import Logs
from lector_widgets.reading.logs import count_daily_events, get_time_zone

_MIN_OPENER_COUNT, _MIN_OPENER_FRACTION = 3, 0.2  # of the students who are active in the week
_WEEK = pd.Timedelta(days=7)

USAGE_DESCRIPTION = (
    f"at least {_MIN_OPENER_COUNT} students, and {_MIN_OPENER_FRACTION:.0%} of those active, "
    "open it"
)
DEFINITION_NOTE = (
    f"Where pages are not logged, an event is a whole material (page {WHOLE_MATERIAL_PAGE}) in a "
    "calendar week in which the student was active: engaged if they opened it, and otherwise not. "
    f"A material counts in each week in which {USAGE_DESCRIPTION}, and afterwards until the "
    "student has opened it. Events are dated at the end of their week, and use no later activity."
)


def build_weekly_events(logs: Logs, materials: Collection[str]) -> pd.DataFrame:
    """Return the columns of `Events.table` for the openings of `materials`, in time order."""
    openings = logs.openings()
    selected_weeks = _get_week_start(openings["time"]).unique()
    opened = _list_distinct_weeks(openings[openings["material"].isin(materials)], "time")
    active = _list_distinct_weeks(count_daily_events(logs).drop(columns="material"), "day")
    active = active[active["week"].isin(selected_weeks)]
    used = _find_used_materials(opened, active)
    first_uses = used.groupby("material")["week"].min().reset_index(name="first_use")
    # An opening before a material's first week of use counts in that week.
    opened = opened.merge(first_uses, on="material")
    opened["week"] = opened["week"].clip(lower=opened.pop("first_use"))
    opened = opened.drop_duplicates()
    # A later opening makes no event outside a week of use, since it would always be engaged.
    first_openings = opened.groupby(["student", "material"])["week"].min().reset_index()
    pending = _list_pending(active, first_uses, first_openings)
    table = pd.concat([active.merge(used, on="week"), pending, first_openings]).drop_duplicates()
    table = table.merge(opened, how="left", indicator="source")
    table = table.sort_values(["week", "material", "student"])
    week_ends = (table["week"] + _WEEK).dt.tz_localize(
        get_time_zone(logs), ambiguous=np.ones(len(table), bool), nonexistent="shift_forward"
    )
    return pd.DataFrame(
        {
            "student": table["student"],
            "material": table["material"],
            "page": WHOLE_MATERIAL_PAGE,
            "time": week_ends.dt.as_unit("us").astype(np.int64) / 1e6,
            "engaged": table["source"] == "both",
            "new_visit": ~table.duplicated(["student", "week"]),
        }
    ).reset_index(drop=True)


def _get_week_start(times: "pd.Series[pd.Timestamp]") -> "pd.Series[pd.Timestamp]":
    """Return midnight on the Monday of each time's week, on the log's clock."""
    days = times.dt.tz_localize(None).dt.normalize()
    return (days - pd.to_timedelta(days.dt.day_of_week, "D")).dt.as_unit("us")


def _list_distinct_weeks(table: pd.DataFrame, time_column: str) -> pd.DataFrame:
    """Return the distinct rows of the id columns of `table` and the `week` of `time_column`."""
    ids = table.filter(["student", "material"]).astype(str)
    return ids.assign(week=_get_week_start(table[time_column])).drop_duplicates(ignore_index=True)


def _find_used_materials(opened: pd.DataFrame, active: pd.DataFrame) -> pd.DataFrame:
    """Return the `material` and `week` wherever enough of the active students opened it."""
    counts = opened.groupby(["material", "week"]).size().reset_index(name="openers")
    active_counts = active.groupby("week").size().reindex(counts["week"]).to_numpy()
    thresholds = np.maximum(_MIN_OPENER_COUNT, (_MIN_OPENER_FRACTION * active_counts).round(9))
    used: pd.DataFrame = counts[counts["openers"] >= thresholds]
    return used.drop(columns="openers")


def _list_pending(
    active: pd.DataFrame, first_uses: pd.DataFrame, first_openings: pd.DataFrame
) -> pd.DataFrame:
    """Return each student's active weeks from a material's first use until they first open it."""
    pairs = active[["student"]].drop_duplicates().merge(first_uses, how="cross")
    pairs = pairs.merge(first_openings.rename(columns={"week": "first_opening"}), how="left")
    rows = pairs[pairs["first_opening"] != pairs["first_use"]].merge(active, on="student")
    is_pending = (rows["week"] >= rows["first_use"]) & ~(rows["week"] >= rows["first_opening"])
    return rows.loc[is_pending, ["student", "material", "week"]]
