"""The base class of widgets that show one student of a class or of a selected group."""

from abc import abstractmethod
from typing import Any

import traitlets

from lector_widgets.slides import Slides
from lector_widgets.widgets.base import ViewWidget
from lector_widgets.widgets.slide_widget import ImageResponse, render_thumbnail, serialize_image
from lector_widgets.widgets.trait_validation import validate_selection, validate_trait_choice


class StudentWidget(ViewWidget):
    """A widget whose `student` is chosen from `selected`, or from the class if that is empty."""

    student = traitlets.CUnicode(None, allow_none=True, help="Displayed student.").tag(sync=True)
    selected = traitlets.List(traitlets.CUnicode(), help="Student ids; [] is all.").tag(sync=True)

    def __init__(self, student_ids: list[str], **traits: Any) -> None:
        self._student_ids = student_ids
        self._is_browser_update = False
        super().__init__(**traits)
        if "student" not in traits:
            self.student = self._get_default_student()
        self.observe(self._keep_student_in_group, "selected")

    def get_student_ids(self) -> list[str]:
        """List the students that an export must pseudonymize.

        Returns:
            The ids of the students in the view's list.
        """
        return list(self._student_ids)

    def set_state(self, sync_data: dict[str, Any]) -> None:
        """Apply trait changes from the browser. ipywidgets calls this method.

        Args:
            sync_data: The serialized values by trait name.
        """
        self._is_browser_update = True
        try:
            super().set_state(sync_data)
        finally:
            self._is_browser_update = False

    @traitlets.validate("student")
    def _validate_student(self, proposal: Any) -> str | None:
        return validate_trait_choice(
            "student", proposal.value, self._student_ids, "The view lists none."
        )

    @traitlets.validate("selected")
    def _validate_selected(self, proposal: Any) -> list[str]:
        # A view that lists no students sends no id to the browser.
        return validate_selection(proposal.value, self._student_ids) if self._student_ids else []

    def _get_default_student(self) -> str | None:
        group = set(self.selected or self._student_ids)
        return next((student for student in self._student_ids if student in group), None)

    def _keep_student_in_group(self, _change: object) -> None:
        # The browser sets `student` itself; a late reply from here would overwrite a newer choice.
        if self._is_browser_update or not self.selected:
            return
        if self.student is not None and self.student not in self.selected:
            self.student = self._get_default_student()

    @abstractmethod
    def _get_slides(self) -> Slides:
        """Return the slides that the view links to, or raise `InputError` if there are none."""

    def _handle_thumbnail(self, material: str, page: int) -> ImageResponse:
        return render_thumbnail(self._get_slides(), material, page)

    def _handle_picture(self, material: str, page: int) -> ImageResponse:
        return serialize_image(self._get_slides().picture(material, page))
