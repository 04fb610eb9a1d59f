"""Clustering of students into three types, by reading time and jump count."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count
from lector_widgets.reading import Logs
from lector_widgets.reading.logs import require_pages
from lector_widgets.result_html import render_result_html

if TYPE_CHECKING:
    from lector_widgets.slides import Slides
    from lector_widgets.topics import Topics

TYPES = ("A", "B", "C")
_MEASURES = ["minutes", "jumps"]


@dataclass(frozen=True, eq=False, repr=False)
class StudentTypes:
    """Student types A, B and C, from least to most reading, as returned by `student_types`.

    Attributes:
        students: A row per student, with reading `minutes`, the number of `jumps` and `type`.
    """

    students: pd.DataFrame
    _centers: NDArray[np.float64]
    _scale: NDArray[np.float64]
    _min_seconds: "float | Slides | Topics"

    @property
    def members(self) -> "pd.Series[str]":
        """Each student's type."""
        return self.students["type"]

    @property
    def table(self) -> pd.DataFrame:
        """A row per type, with the number of `students` and their mean `minutes` and `jumps`."""
        return self.students.groupby("type").agg(
            students=("minutes", "size"), minutes=("minutes", "mean"), jumps=("jumps", "mean")
        )

    def assign(self, logs: Logs) -> "pd.Series[str]":
        """Assign each student of other logs to the nearest type.

        Args:
            logs: Logs that cover a similar duration, since both measures are totals.

        Returns:
            A Series of `"A"`, `"B"` or `"C"`, indexed by student.
        """
        students = _compute_measures(logs, self._min_seconds)
        return _assign_nearest_type(students, self._centers, self._scale)

    @property
    def headline(self) -> str:
        """The types and their sizes in one line."""
        sizes = ", ".join(f"{size:,} {name}" for name, size in self.table["students"].items())
        return f"{format_count(len(self.students), 'student')} by reading time and jumps: {sizes}"

    def __repr__(self) -> str:
        return f"<StudentTypes: {self.headline}>"

    def _repr_html_(self) -> str:
        note = "Minutes and jumps are means. Any class is cut in three, with or without real gaps."
        return render_result_html(self.headline, [note], self.table)


def student_types(
    logs: Logs, min_seconds: "float | Slides | Topics" = 10, random_state: int | None = 0
) -> StudentTypes:
    """Cluster students into three types by k-means on reading time and jump count.

    Both measures are square-rooted and scaled to unit variance.

    Args:
        logs: The result of `read_logs`.
        min_seconds: The minimum dwell time that completes a jump, as in `Logs.jumps`.
        random_state: The seed of k-means, or None for a random seed.

    Returns:
        The `StudentTypes`.

    Raises:
        InputError: If the logs have no pages, or fewer than three students differ.

    Example:
        >>> types = lw.student_types(logs)
        >>> logs.jumps(students=types.members.index[types.members == "C"])
    """
    from sklearn.cluster import KMeans

    students = _compute_measures(logs, min_seconds)
    if (distinct_count := len(students.drop_duplicates())) < len(TYPES):
        raise InputError(
            "Three types need three students who differ in reading time or jumps, and these logs "
            f"have {distinct_count}. Add logs of more students, or of a longer period."
        )
    points = _transform_measures(students)
    scale = np.where(np.ptp(points, axis=0) > 0, points.std(axis=0), 1)
    model = KMeans(len(TYPES), n_init=10, tol=0, random_state=random_state).fit(points / scale)
    centers = model.cluster_centers_[np.lexsort(model.cluster_centers_.T[::-1])]
    students["type"] = _assign_nearest_type(students, centers, scale)
    return StudentTypes(students, centers, scale, min_seconds)


def _compute_measures(logs: Logs, min_seconds: "float | Slides | Topics") -> pd.DataFrame:
    if not isinstance(logs, Logs):
        raise InputError(f"Student types need logs from read_logs, not a {type(logs).__name__}.")
    require_pages(logs, "Clustering by reading time and jumps")
    minutes = logs.activity()["READ_TIME"] / 60
    jumps = logs.jumps(min_seconds)["student"].value_counts().reindex(minutes.index, fill_value=0)
    return pd.DataFrame({"minutes": minutes, "jumps": jumps})


def _transform_measures(students: pd.DataFrame) -> NDArray[np.float64]:
    # Both measures are skewed: without the square root, a few outliers form their own cluster.
    return np.asarray(np.sqrt(students[_MEASURES].to_numpy(np.float64)))


def _assign_nearest_type(
    students: pd.DataFrame, centers: NDArray[np.float64], scale: NDArray[np.float64]
) -> "pd.Series[str]":
    distances = np.linalg.norm((_transform_measures(students) / scale)[:, None] - centers, axis=2)
    return pd.Series(np.array(TYPES)[distances.argmin(axis=1)], students.index, "str", "type")
