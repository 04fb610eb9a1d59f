"""The widget that shows from which pages students jump, and to which."""

from contextlib import closing, suppress
from typing import TYPE_CHECKING, Any, TypedDict

import numpy as np
import pandas as pd
import traitlets

from lector_widgets.errors import InputError
from lector_widgets.formatting import format_count
from lector_widgets.navigation.inputs import (
    MAX_PAGE_COUNT,
    TypeLabels,
    compute_type_masks,
    read_jumps,
)
from lector_widgets.navigation.student_types import StudentTypes, student_types
from lector_widgets.reading import Logs
from lector_widgets.reading.logs import require_pages
from lector_widgets.slides import Slides
from lector_widgets.validation import validate_type
from lector_widgets.widgets.base import ViewWidget, get_public_traits, set_valid_traits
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

_MAX_PREVIEW_ARCS = 60


class JumpsResponse(TypedDict):
    pages: list[PageLabel]
    jumps: bytes


class JumpMap(ViewWidget):
    """A widget that draws students' jumps as arcs between pages.

    Args:
        logs_or_jumps: Logs, or a DataFrame with `student`, `material`, `start` and `end`, such as
            `Logs.jumps`.
        slides: Slides for the images and titles of the materials that are named as their decks.
        types: The result of `student_types`, or a Series or dict of types by student id. Given
            logs, the default is their `student_types`.
        **traits: Initial values of the traits listed below, which can be set and observed.

    Attributes:
        material: The id of the displayed material.
        page: The selected page number, or None.
        direction: `"back"` (default), `"forward"` or `"both"`.
        min_distance: The minimum jump length in pages, 2 by default.
        student_type: The type of student to count, or None for all.
        selected: The ids of the students to count. An empty list means all.

    Example:
        >>> jump_map = lw.JumpMap(logs, slides, student_type="C")
        >>> jump_map.selection  # the displayed jumps
    """

    _bundle = "jump-map"

    material = traitlets.CUnicode(help="Displayed material.").tag(sync=True)
    page = traitlets.CInt(None, allow_none=True, help="Selected page.").tag(sync=True)
    direction = traitlets.Enum(["back", "forward", "both"], "back").tag(sync=True)
    min_distance = traitlets.CInt(2, min=1, help="Minimum length in pages.").tag(sync=True)
    student_type = traitlets.CUnicode(None, allow_none=True, help="None is all.").tag(sync=True)
    selected = traitlets.List(traitlets.CUnicode(), help="Student ids; [] is all.").tag(sync=True)
    _students = traitlets.List[str]().tag(sync=True)
    _types = traitlets.List[str | None](help="The type of each of `_students`.").tag(sync=True)
    _materials = traitlets.List[tuple[str, str]]().tag(sync=True)

    def __init__(
        self,
        logs_or_jumps: Logs | pd.DataFrame,
        slides: Slides | None = None,
        types: "StudentTypes | TypeLabels | None" = None,
        **traits: Any,
    ) -> None:
        if slides is not None:
            validate_type(slides, Slides, "slides", "read_slides")
        self._slides = slides or Slides({})
        self._logs: Logs | None = None
        material_names: dict[Any, str] = {}
        unpaged_materials: set[str] = set()
        if isinstance(logs_or_jumps, Logs):
            self._logs = logs = logs_or_jumps
            require_pages(logs, "The jump map")
            self.jumps = source = logs.jumps()
            student_index = pd.Index(logs.students)
            materials = logs.materials.set_index("material")
            material_names = materials["name"].dropna().to_dict()
            unpaged_materials = set(materials.query("events > 0 and not has_pages").index)
            if types is None:
                with suppress(InputError):  # a class too small to cluster has no filter by type
                    types = student_types(logs)
        else:
            source = validate_type(
                logs_or_jumps, pd.DataFrame, "logs or a table of jumps", "read_logs"
            )
            self.jumps = read_jumps(source)
            student_index = pd.Index(sorted(self.jumps["student"].unique()))
        self._student_index, self._page_counts = student_index, source.attrs.get("pages", {})
        type_labels = types.members if isinstance(types, StudentTypes) else types
        self._type_by_student = {
            student: student_type
            for student_type, mask in compute_type_masks(type_labels, student_index).items()
            for student in student_index[mask]
        }
        materials_with_jumps: list[str] = self.jumps["material"].value_counts().index.tolist()
        labels = {deck: deck for deck in self._slides.decks}
        for material in [*materials_with_jumps, *material_names]:
            labels.setdefault(material, material_names.get(material) or material)
        labels = {key: label for key, label in labels.items() if key not in unpaged_materials}
        if not labels:
            raise InputError("There are no jumps to show. The logs have no event on any material.")
        page = traits.pop("page", None)  # set last, since it is validated against `material`
        super().__init__(
            _students=student_index.tolist(),
            _types=[*map(self._type_by_student.get, student_index)],
            _materials=[*labels.items()],
            **{"material": min(labels, key=lambda name: name not in materials_with_jumps)} | traits,
        )
        self.page = page
        self._preload_responses(["jumps", self.material])

    @property
    def selection(self) -> pd.DataFrame:
        """A table of the jumps that match the traits and, if `page` is set, start there."""
        rows = self.jumps[self.jumps["material"] == self.material]
        offsets = rows["end"] - rows["start"]
        distances = {"back": -offsets, "forward": offsets, "both": offsets.abs()}[self.direction]
        mask = distances >= self.min_distance
        if self.page is not None:
            mask &= rows["start"] == self.page
        if self.student_type is not None:
            mask &= rows["student"].map(self._type_by_student) == self.student_type
        if self.selected:
            mask &= rows["student"].isin(self.selected)
        return rows[mask].reset_index(drop=True)

    def get_student_ids(self) -> list[str]:
        """List the students that an export must pseudonymize.

        Returns:
            The ids in the logs or jumps, and any others in `selected`.
        """
        return list(dict.fromkeys([*self._students, *self.selected]))

    def export_state(self, privacy: "PrivacyFilter") -> ExportedView:
        """Export the view for `save_html`.

        Args:
            privacy: The report's pseudonyms and withheld decks.

        Returns:
            The traits and responses of a copy with pseudonymized jumps.
        """
        privacy.add_log_identifiers(self._logs)
        slides, logs = privacy.filter_slides(self._slides), self._logs
        source = (
            self._pseudonymize_jumps(privacy)
            if logs is None
            else privacy.pseudonymize_logs(logs, slides)
        )
        labels = list(self._type_by_student.values())
        rows = privacy.pseudonymize_students(self._type_by_student)
        types = {pseudonym: labels[row] for pseudonym, row in rows.items()}
        with closing(JumpMap(source, slides, types or None)) as copy:
            set_valid_traits(copy, privacy.pseudonymize_traits(get_public_traits(self)))
            materials = privacy.relabel_materials(copy._materials)
            requests = [["jumps", material] for material, _ in materials]
            return copy._create_export(requests, slides, _materials=materials)

    def render_preview(self) -> Preview:
        """Render the static image that a saved notebook shows.

        Returns:
            An arc diagram of the most frequent jumps in `selection`.
        """
        pages, jumps = self._get_pages(self.material), self.selection
        counts = jumps.value_counts(["start", "end"]).head(_MAX_PREVIEW_ARCS)
        endpoints = (counts.index.to_frame().to_numpy(float) - pages[0]) / max(1, len(pages) - 1)
        jump_count = format_count(len(jumps), "jump")
        title = f"The commonest of {jump_count}. Blue goes back, and amber forward."
        plot = PreviewPlot(title, (str(pages[0]), "Page", str(pages[-1])))
        return plot.render_arcs(endpoints, counts.to_numpy() / counts.to_numpy().max(initial=1))

    def _pseudonymize_jumps(self, privacy: "PrivacyFilter") -> pd.DataFrame:
        names = dict.fromkeys(self.jumps["material"].unique(), "")
        new_ids = privacy.rename_materials(names, self._slides, lambda _: self.jumps)
        jumps = privacy.pseudonymize_table(self.jumps)
        jumps["material"] = jumps["material"].astype(str).replace(new_ids)
        page_counts = {new_ids.get(name, name): count for name, count in self._page_counts.items()}
        jumps.attrs = {"pages": page_counts}
        return jumps

    @traitlets.validate("material")
    def _validate_material(self, proposal: Any) -> str | None:
        return validate_trait_choice("material", proposal.value, dict(self._materials))

    @traitlets.validate("student_type")
    def _validate_student_type(self, proposal: Any) -> str | None:
        choices = sorted(set(self._type_by_student.values()))
        return validate_trait_choice("student type", proposal.value, choices, "Pass types=.")

    @traitlets.validate("selected")
    def _validate_selected(self, proposal: Any) -> list[str]:
        # A table of jumps omits the students who made none, so any id is valid.
        valid_ids = proposal.value if self._logs is None else self._student_index
        return validate_selection(proposal.value, valid_ids)

    @traitlets.validate("page")
    def _validate_page(self, proposal: Any) -> Any:
        # The range can be very long in a corrupt log, so only its bounds are used.
        if proposal.value is not None and proposal.value not in self._get_pages(self.material):
            pages = self._get_pages(self.material)
            bounds = f"{pages[0]} to {pages[-1]}" if len(pages) > 1 else f"{pages[0]}"
            raise traitlets.TraitError(
                f"{self.material!r} has no page {proposal.value}. Its pages are {bounds}."
            )
        return proposal.value

    @traitlets.observe("material")
    def _clear_invalid_page(self, _change: object) -> None:
        if self.page is not None and self.page not in self._get_pages(self.material):
            self.page = None

    def _get_pages(self, material: str) -> range:
        visited = self.jumps.loc[self.jumps["material"] == material, ["start", "end"]].to_numpy()
        page_count = int(self._page_counts.get(material, 1))
        last_page = max(
            int(visited.max(initial=1)), page_count, *get_slide_titles(self._slides, material)
        )
        return range(int(visited.min(initial=1)), last_page + 1)

    def _handle_jumps(self, material: str) -> JumpsResponse:
        pages = self._get_pages(material)
        if len(pages) > MAX_PAGE_COUNT:
            raise InputError(
                f"{material!r} runs to page {pages[-1]:,}, and the map draws up to "
                f"{MAX_PAGE_COUNT:,}. Check the log's page column."
            )
        rows = self.jumps[self.jumps["material"] == material]
        students = self._student_index.get_indexer(pd.Index(rows["student"]))
        jumps = np.column_stack([students, rows["start"] - pages[0], rows["end"] - pages[0]])
        return {
            "pages": create_page_labels(self._slides, [(material, page) for page in pages]),
            # Sorting by student hides the time order, and lets the browser count distinct students.
            "jumps": jumps[np.lexsort(jumps.T[::-1])].astype(np.uint32).tobytes(),
        }

    def _handle_thumbnail(self, material: str, page: int) -> ImageResponse:
        return render_thumbnail(self._slides, material, page)
