"""The widget that shows each student's reading by material, week, page and minute."""

from contextlib import closing
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
import pandas as pd
import traitlets

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count
from lector_widgets.reading import Logs, read_grades
from lector_widgets.reading.view_arrays import (
    compute_page_times,
    compute_pages_by_minute,
    count_events_by_week,
    count_material_openings,
    detect_busy_periods,
)
from lector_widgets.slides import Slides
from lector_widgets.students import Outcomes
from lector_widgets.students.joins import get_account_names
from lector_widgets.tables import Source
from lector_widgets.validation import make_id_mismatch_error, validate_type
from lector_widgets.widgets.base import TypedTrait, ViewWidget, get_public_traits
from lector_widgets.widgets.html_export import ExportedView
from lector_widgets.widgets.preview import Preview, PreviewPlot
from lector_widgets.widgets.slide_widget import (
    ImageResponse,
    PageLabel,
    create_page_labels,
    get_slide_titles,
    render_thumbnail,
)
from lector_widgets.widgets.trait_validation import validate_selection, validate_trait_choice

if TYPE_CHECKING:
    from lector_widgets.widgets.html_export.privacy import PrivacyFilter

_THUMBNAIL_WIDTH = 640
_GRADE_BAR_LENGTHS = {letter: 1 - rank / 6 for rank, letter in enumerate("ABCDEF")}
_GRADE_BAR_LENGTHS |= {"Pass": _GRADE_BAR_LENGTHS["A"], "Fail": _GRADE_BAR_LENGTHS["F"]}


class Grades(TypedDict):
    labels: list[str | None]
    bar_lengths: list[float | None]


class PagesResponse(TypedDict):
    page_count: int
    pages: list[PageLabel]
    cells: bytes
    seconds: bytes


class CountsResponse(TypedDict):
    cells: bytes
    counts: bytes


class MaterialsResponse(CountsResponse):
    materials: list[str]
    omitted_count: int


class WeeksResponse(CountsResponse):
    weeks: list[int]
    starts: list[str]


class MinutesResponse(TypedDict):
    pages: list[PageLabel]
    clock: list[str]
    page_indexes: bytes


class ReadingView(ViewWidget):
    """A widget with heatmaps of students × materials, weeks and pages, and lectures by minute.

    Args:
        logs: The result of `read_logs`.
        slides: Slides for the images and titles of the materials that are named as their decks.
        grades: A file or DataFrame for `read_grades`, to show and sort by.
        **traits: Initial values of the traits listed below, which can be set and observed.

    Attributes:
        view: `"materials"`, `"weeks"`, `"pages"` or `"lecture"`. The last two need logged pages.
            The default is `"pages"` if at least half of the materials have them, else the first.
        material: The id of the material in the heatmap of pages; empty if the log has no pages.
        period: `"all"` (default) or, with lecture times, `"before"`, `"in"` or `"after"`.
        order: The row order: `"time"` (default; the row's total), `"reach"` (its number of pages,
            materials or weeks), `"grade"` or `"student"`.
        student: The selected student's id, or None.
        lecture: The id of the displayed lecture, or None.
        minute: The displayed minute of the lecture, from 0.
        selected: The ids of the students to show. An empty list means all.

    Raises:
        InputError: If `logs` has no events.

    Example:
        >>> view = lw.ReadingView(logs, slides, grades="scores.csv", order="grade")
        >>> view.student  # the selected student
    """

    _bundle = "reading-view"

    view = traitlets.Enum(["materials", "weeks", "pages", "lecture"], "pages").tag(sync=True)
    material = traitlets.Unicode(help="The material in the heatmap.").tag(sync=True)
    period = traitlets.Enum(["all", "before", "in", "after"], "all").tag(sync=True)
    order = traitlets.Enum(["time", "reach", "grade", "student"], "time").tag(sync=True)
    student = traitlets.CUnicode(None, allow_none=True, help="Selected student.").tag(sync=True)
    lecture = traitlets.CUnicode(None, allow_none=True, help="Displayed lecture.").tag(sync=True)
    minute = traitlets.CInt(0, min=0, help="Minutes into the lecture.").tag(sync=True)
    selected = traitlets.List(traitlets.CUnicode(), help="Student ids; [] is all.").tag(sync=True)
    _students = traitlets.List[str]().tag(sync=True)
    _materials = traitlets.List[tuple[str, str]]().tag(sync=True)
    _paged_materials = traitlets.List[str]().tag(sync=True)
    _lectures = traitlets.List[tuple[str, str]]().tag(sync=True)
    _has_lectures = traitlets.Bool().tag(sync=True)
    _grades = TypedTrait[Grades | None](None, allow_none=True).tag(sync=True)

    def __init__(
        self,
        logs: Logs,
        slides: Slides | None = None,
        *,
        grades: Source | None = None,
        **traits: Any,
    ) -> None:
        validate_type(logs, Logs, "logs", "read_logs")
        if slides is not None:
            validate_type(slides, Slides, "slides", "read_slides")
        if not len(logs):
            raise InputError(
                "These logs hold no events. Check the until and exclude_students settings. "
                "In Python, select more students, materials or time."
            )
        self.logs, self._slides = logs, slides or Slides({})
        self._student_index = pd.Index(logs.students)
        materials = logs.materials.set_index("material")
        materials = materials.query("events > 0 and (has_pages or opens > 0)")
        decks = [material for material in self._slides.decks if material in materials.index]
        unmatched = materials.drop(decks).sort_values("events", ascending=False, kind="stable")
        self._page_counts = materials["pages"][materials["has_pages"]].fillna(0)
        self._opened_count = int((materials["opens"] > 0).sum())
        self._highest_pages = materials["highest_page"].fillna(0)
        names = [*zip(decks, decks, strict=True), *unmatched["name"].fillna("").items()]
        paged = [material for material, _ in names if material in self._page_counts.index]
        self._schedule = _get_schedule(logs, has_pages=bool(paged))
        noun = "Stretch" if logs.lectures is None else "Lecture"
        starts = self._schedule["start"].items()
        default_view = "pages" if 2 * len(paged) >= len(names) else "materials"
        defaults = {
            "view": default_view if names else "weeks",
            "material": next(iter(paged), ""),
            "lecture": next(iter(self._schedule.index), None),
        }
        super().__init__(
            _students=logs.students,
            _materials=[(material, name or material) for material, name in names],
            _paged_materials=paged,
            _lectures=[(name, f"{noun} {name} · {start:%Y-%m-%d %H:%M}") for name, start in starts],
            _has_lectures=logs.lectures is not None,
            _grades=None if grades is None else _serialize_grades(grades, logs),
            **defaults | traits,
        )
        self._add_student_names(logs.student_names)
        if self.view == "lecture" and self.lecture:
            self._preload_responses(["minutes", self.lecture])
        else:
            self._preload_responses(self._get_heatmap_request())

    def get_student_ids(self) -> list[str]:
        """List the students that an export must pseudonymize.

        Returns:
            The ids in `logs`.
        """
        return list(self._students)

    def export_state(self, privacy: "PrivacyFilter") -> ExportedView:
        """Export the view for `save_html`.

        Args:
            privacy: The report's pseudonyms and withheld decks.

        Returns:
            The traits and responses of a copy with pseudonymized logs and grades.
        """
        privacy.add_log_identifiers(self.logs)
        slides = privacy.filter_slides(self._slides)
        logs = privacy.pseudonymize_logs(self.logs, slides)
        traits = privacy.pseudonymize_traits(get_public_traits(self))
        order = traits.pop("order")  # set last, since it may need the grades
        with closing(ReadingView(logs, slides, **traits)) as copy:
            if grades := self._grades:
                rows = privacy.pseudonymize_students(self._students).values()
                copy._grades = {
                    "labels": [grades["labels"][row] for row in rows],
                    "bar_lengths": [grades["bar_lengths"][row] for row in rows],
                }
            materials = privacy.relabel_materials(copy._materials)
            requests = [["materials"], ["weeks"]]
            requests += [["pages", material] for material in copy._paged_materials]
            requests += [["minutes", lecture] for lecture, _ in copy._lectures]
            return copy._create_export(requests, slides, _materials=materials, order=order)

    def render_preview(self) -> Preview:
        """Render the static image that a saved notebook shows.

        Returns:
            The heatmap of `view`, or None if it has no columns.
        """
        name, *arguments = self._get_heatmap_request()
        response = self._get_response(name, *arguments)
        if not (columns := response[name]):
            return None
        if name == "pages":
            title = "Reading time of {}, a row each. Darker is longer."
            axis_labels = str(columns[0]["page"]), "Page", str(columns[-1]["page"])
        elif name == "weeks":
            title = "Events of {}, a row each. Darker is more."
            axis_labels = str(columns[0]), "Week", str(columns[-1])
        else:
            title = "Openings by {}, a row each. Darker is more."
            axis_labels = "Opened first", format_count(len(columns), "material"), "Opened last"
        values = np.zeros((len(self._students), len(columns)))
        cells = np.frombuffer(response["cells"], np.uint32)
        is_total = cells < values.size  # the cells of before, in and after class follow
        buffer = response["seconds" if name == "pages" else "counts"]
        values.flat[cells[is_total]] = np.frombuffer(buffer, np.float32)[is_total]
        plot = PreviewPlot(title.format(format_count(len(values), "student")), axis_labels)
        return plot.render_heatmap(np.sqrt(values))

    @traitlets.validate("material", "student", "lecture")
    def _validate_id(self, proposal: Any) -> Any:
        choices = {
            "material": self._page_counts.index if len(self._page_counts) else [""],
            "student": self._student_index,
            "lecture": self._schedule.index,
        }
        return validate_trait_choice(
            proposal.trait.name, proposal.value, choices[proposal.trait.name]
        )

    @traitlets.validate("selected")
    def _validate_selected(self, proposal: Any) -> list[str]:
        return validate_selection(proposal.value, self.logs.students)

    @traitlets.validate("period", "order")
    def _validate_required_data(self, proposal: Any) -> Any:
        if proposal.value == "grade" and self._grades is None:
            raise traitlets.TraitError("There are no grades to sort by. Set grades to a gradebook.")
        if proposal.value in ("before", "in", "after") and not self._has_lectures:
            raise traitlets.TraitError("Periods need lecture times. Set lectures to their table.")
        return proposal.value

    def _get_heatmap_request(self) -> list[str]:
        """Return the request for the heatmap of `view`, or for the one that stands in for it."""
        if self.view in ("materials", "weeks"):
            return [self.view]
        return ["pages", self.material] if self.material else ["materials"]

    def _handle_materials(self) -> MaterialsResponse:
        materials, cells, counts = count_material_openings(self.logs, self._student_index)
        return {
            "materials": materials.tolist(),
            "omitted_count": self._opened_count - len(materials),
            "cells": cells.tobytes(),
            "counts": counts.tobytes(),
        }

    def _handle_weeks(self) -> WeeksResponse:
        weeks, cells, counts = count_events_by_week(self.logs, self._student_index)
        starts = self.logs.weeks.set_index("week")["start"].dt.strftime("%Y-%m-%d")
        return {
            "weeks": weeks.tolist(),
            "starts": starts.reindex(weeks, fill_value="").tolist(),
            "cells": cells.tobytes(),
            "counts": counts.tobytes(),
        }

    def _handle_pages(self, material: str) -> PagesResponse:
        stated_count = int(self._page_counts[material])
        slide_count = max(get_slide_titles(self._slides, material), default=0)
        length = max(stated_count, slide_count)
        pages, cells, seconds = compute_page_times(self.logs, material, self._student_index, length)
        return {
            "page_count": stated_count or max(slide_count, int(self._highest_pages[material])),
            "pages": create_page_labels(self._slides, [(material, page) for page in pages]),
            "cells": cells.tobytes(),
            "seconds": seconds.tobytes(),
        }

    def _handle_minutes(self, lecture: str) -> MinutesResponse:
        start, end = self._schedule["start"][lecture], self._schedule["end"][lecture]
        minutes = pd.date_range(start, end, freq="min", inclusive="left")
        pages, page_indexes = compute_pages_by_minute(self.logs, minutes, self._student_index)
        labels, times = create_page_labels(self._slides, pages), minutes.strftime("%H:%M").tolist()
        return {"pages": labels, "clock": times, "page_indexes": page_indexes.tobytes()}

    def _handle_thumbnail(self, material: str, page: int) -> ImageResponse:
        return render_thumbnail(self._slides, material, page, _THUMBNAIL_WIDTH)


def _get_schedule(logs: Logs, has_pages: bool) -> pd.DataFrame:
    """Return the `start` and `end` of each lecture that can be replayed, indexed by its id."""
    if not has_pages:
        return pd.DataFrame(columns=["start", "end"])
    schedule = detect_busy_periods(logs) if logs.lectures is None else logs.lectures
    return schedule.set_index("lecture")


def _serialize_grades(grades: Source, logs: Logs) -> Grades:
    """Return each student's grade as a label, and as a bar length from 0 to 1."""
    outcomes, students = Outcomes(read_grades(grades)), logs.students
    try:
        outcomes = outcomes.match_ids(students, get_account_names(logs))
    except InputError as error:
        cause = "No graded student is in the logs"
        raise make_id_mismatch_error(
            "grades", outcomes.graded, "reading data", students, cause=cause
        ) from error
    scores, labels = outcomes.scores, outcomes.labels
    if not scores.empty:
        low, high = min(scores.min(), 0), max(scores.max(), 1)
        lengths = (scores - low) / (high - low)
    elif labels.isin(list(_GRADE_BAR_LENGTHS)).all():
        lengths = labels.map(_GRADE_BAR_LENGTHS)
    else:
        ordered = outcomes.ordered_labels
        lengths = labels.map({label: rank / len(ordered) for rank, label in enumerate(ordered, 1)})
    texts = labels.to_dict() | scores.map("{:g}".format).to_dict()
    return {
        "labels": [*map(texts.get, students)],
        "bar_lengths": [*map(lengths.to_dict().get, students)],
    }
