"""The widget that combines every view of a course, with one shared selection."""

import warnings
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import TYPE_CHECKING, Any, TypedDict

import traitlets

from lector_widgets.course import Course
from lector_widgets.errors import InputError, InputWarning, remove_python_advice
from lector_widgets.progress import create_progress_bar
from lector_widgets.slides.discovery import list_files
from lector_widgets.validation import validate_page, validate_type
from lector_widgets.widgets.base import (
    EmptyResponse,
    ViewWidget,
    get_public_traits,
    set_valid_traits,
)
from lector_widgets.widgets.dashboard_tabs import (
    NO_PAGES_MESSAGE,
    TABS,
    TOPIC_PREFIX,
    CourseSetup,
    TabBuilder,
    filter_exported_notes,
    needs_pages,
    warn_on_tab_error,
)
from lector_widgets.widgets.html_export import ExportedView, Request, Response
from lector_widgets.widgets.preview import (
    PREVIEW_WIDTH,
    Preview,
    decode_slide_image,
    render_message,
)
from lector_widgets.widgets.slide_widget import get_slide_titles
from lector_widgets.widgets.trait_validation import (
    resolve_topic,
    validate_selection,
    validate_trait_choice,
)

if TYPE_CHECKING:
    from lector_widgets.widgets.html_export.privacy import PrivacyFilter

_PLACEHOLDER_WIDTH = 1280
_MAX_EXPORTED_TOPICS = 500  # by which a report's Students tab can be colored
_FAILED_TAB_MESSAGE = "This view could not be made when the report was saved."
_MISSING_DATA_MESSAGE = "The course had no data for this view."


class TabStatus(TypedDict):
    name: str
    label: str
    missing: str | None


class PreviewResponse(TypedDict):
    image: bytes
    mime: str


class OpenResponse(TypedDict):
    reference: str
    notes: list[str]


class MissingInputResponse(TypedDict):
    missing: str


class Dashboard(ViewWidget):
    """A widget with a tab for each view of a course, and one shared selection.

    A tab is computed when it is first opened. Saving settings in the Setup tab rebuilds the others.

    Args:
        course: The result of `read_course` or `demo_course`.
        **traits: Initial values of the traits listed below, which can be set and observed.

    Attributes:
        tab: `"slides"`, `"reading"`, `"students"`, `"highlights"`, `"risk"`, `"jumps"`, `"learner"`
            or `"setup"`.
        selection: The ids of the selected group of students.
        student: The selected student's id, or None.
        topic: The selected topic, or None.
        material: The displayed material. It is None until it is set or a view is drawn.
        page: The displayed page number. It is None until it is set or a view is drawn.

    Example:
        >>> dashboard = course.explore(tab="students")
        >>> course.logs.select(students=dashboard.selection)  # the selected students
    """

    _bundle = "dashboard"
    _hides_python_advice = True
    _setup: CourseSetup | None = None

    tab = traitlets.Enum([*TABS, "setup"], "slides", help="Displayed tab.").tag(sync=True)
    selection = traitlets.Any(help="The selected students' ids.").tag(sync=True)
    student = traitlets.CUnicode(None, allow_none=True, help="Selected student.").tag(sync=True)
    topic = traitlets.Unicode(None, allow_none=True, help="Selected topic.").tag(sync=True)
    material = traitlets.CUnicode(None, allow_none=True, help="Current material.").tag(sync=True)
    page = traitlets.CInt(None, allow_none=True, help="Displayed page number.").tag(sync=True)
    _tabs = traitlets.List[TabStatus]().tag(sync=True)
    _is_simulated = traitlets.Bool().tag(sync=True)
    _revision = traitlets.Int(help="The number of reloads of the course.").tag(sync=True)
    _progress_message = traitlets.Unicode(help="The current progress message.").tag(sync=True)

    def __init__(self, course: Course, **traits: Any) -> None:
        self.course = validate_type(course, Course, "a course", "read_course")
        self._builder = TabBuilder(course, partial(self.set_trait, "_progress_message"))
        self._children: dict[str, ViewWidget] = {}
        self._notes: dict[str, list[str]] = {}
        self._apply_course_privacy = partial(_apply_course_privacy, course, self, None)
        first_tab = "slides" if course.is_available("decks") else "reading"
        defaults = {"tab": "setup" if course.load_error else first_tab, "selection": []}
        page = traits.pop("page", None)  # set last, since it is validated against `material`
        super().__init__(
            _tabs=self._describe_tabs(), _is_simulated=course.is_simulated, **defaults | traits
        )
        self.page = page

    @property
    def tabs(self) -> list[str]:
        """The names of the tabs that the course's files allow."""
        return [tab["name"] for tab in self._tabs if not tab["missing"]]

    @property
    def notes(self) -> dict[str, list[str]]:
        """The input warnings of each tab that has been built, by tab name."""
        return {name: notes for name, notes in self._notes.items() if notes}

    def widget(self, name: str) -> Any:
        """Get a tab's widget, building it on first access.

        Args:
            name: One of `tabs`.

        Returns:
            The widget, such as the `LatentSpace` of `"students"`.

        Raises:
            InputError: If `name` is unknown, or the course lacks the tab's data.
        """
        if name not in TABS:
            raise InputError(f"There is no tab {name!r}. Choose from: {', '.join(self.tabs)}.")
        if message := self._check_inputs(name):
            raise InputError(message)
        if name not in self._children:
            with self._record_notes(name):
                traits = self._get_explorer_traits() if name == "slides" else {}
                child = self._builder.build_widget(name, **traits)
            child._hides_python_advice = True
            child._apply_course_privacy = partial(_apply_course_privacy, self.course, child, name)
            child._add_student_names(self.course.student_names)
            self._student_names = self._student_names | child._student_names
            self._children[name] = child
            self._tabs = self._describe_tabs()  # the logs may now be known to have no pages
        return self._children[name]

    def close(self) -> None:
        """Close the dashboard and its tabs."""
        children = getattr(self, "_children", {})  # absent if the constructor raised
        for child in filter(None, [*children.values(), self._setup]):
            child.close()
        super().close()

    def get_student_ids(self) -> list[str]:
        """List the students that an export must pseudonymize.

        This builds every tab, and warns of those that fail.

        Returns:
            The ids in any tab, in `selection` or in `student`.
        """
        ids = [*self.selection, self.student]
        with create_progress_bar(len(self.tabs), "Computing the views", "view") as progress_bar:
            for name in self.tabs:
                with warn_on_tab_error(name):
                    ids += [] if self._check_inputs(name) else self.widget(name).get_student_ids()
                progress_bar.update()
        return list(filter(None, dict.fromkeys(ids)))

    def export_state(self, privacy: "PrivacyFilter") -> ExportedView:
        """Export the tabs that `get_student_ids` has built, for `save_html`.

        Args:
            privacy: The pseudonyms and withheld decks that all tabs share.

        Returns:
            The dashboard's traits and responses, with those of its tabs.

        Raises:
            InputError: If no tab can be exported.
        """
        tabs: dict[str, ExportedView] = {}
        for name in filter(self._children.__contains__, self.tabs):
            with warn_on_tab_error(name):
                tabs[name] = self._children[name].export_state(privacy)
        if not tabs:
            cause = "The warnings say why." if self.tabs else "It needs decks or reading logs."
            raise InputError(f"No view of this course could be made. {cause}")
        topics: list[str] = []
        if tabs.keys() >= {"students", "slides"}:
            with warn_on_tab_error("students", "is not coloured by further topics"):
                tabs["students"], topics = self._export_topic_columns(tabs["students"], privacy)
        responses = {
            name: OpenResponse(
                reference=f"anywidget:{name}", notes=filter_exported_notes(self._notes[name])
            )
            for name in tabs
        }
        traits = privacy.pseudonymize_traits(get_public_traits(self))
        traits |= {"tab": self.tab if self.tab in tabs else next(iter(tabs)), "_tabs": []}
        for status in self._tabs:
            message = _MISSING_DATA_MESSAGE if status["missing"] else _FAILED_TAB_MESSAGE
            message = NO_PAGES_MESSAGE if status["missing"] == NO_PAGES_MESSAGE else message
            traits["_tabs"].append(
                status | {"missing": None if status["name"] in tabs else message}
            )

        def respond(request: Request) -> Response:
            return responses[request[1]] if request[0] == "open" else {}

        requests = [
            *(["open", name] for name in tabs),
            *(["add_topic_column", topic] for topic in topics),
        ]
        return self._create_export(requests, **traits)._replace(respond=respond, tabs=tabs)

    def render_preview(self) -> Preview:
        """Render the static image that a saved notebook shows, without running any analysis.

        Returns:
            The preview of the displayed tab or, until that is built, a slide or the tabs' names.
        """
        if child := self._children.get(self.tab):
            return child.render_preview()
        if image := self._render_placeholder(PREVIEW_WIDTH):
            return decode_slide_image(*image)
        return render_message(f"Lector's dashboard: {', '.join(self.tabs)}")

    def _export_topic_columns(
        self, space: ExportedView, privacy: "PrivacyFilter"
    ) -> tuple[ExportedView, list[str]]:
        """Add the columns that "add_topic_column" would compute, and return their topics."""
        from lector_widgets.widgets.latent_space import add_exported_columns

        with warnings.catch_warnings(action="ignore", category=InputWarning):  # in the tab's notes
            keyphrases = self.course.topics.keyphrases(_MAX_EXPORTED_TOPICS, by="course")
            table = self.course.preferences(n=keyphrases["topic"].tolist())
        ids = self._children["students"].get_student_ids()
        sorted_table = table.reindex(
            [ids[row] for row in privacy.pseudonymize_students(ids).values()]
        )
        return add_exported_columns(space, sorted_table.add_prefix(TOPIC_PREFIX)), list(
            table.columns
        )

    def _render_placeholder(self, width: int) -> tuple[bytes, str] | None:
        """Return the image and MIME type of the current slide, or of a PDF's first if unloaded."""
        course = self.course
        if course.is_cached("slides"):
            decks = course.slides.decks
            material = self.material if self.material in decks else next(iter(decks))
            pages = list(get_slide_titles(course.slides, material))
            page = self.page if self.page in pages else pages[0]
            image = course.slides.picture(material, page, width, wait=False)
            return image.data, image.mime
        files = [course.contents.deck] if course.contents.deck else list_files(course.folder)
        first_pdf = next((file for file in files if file.suffix.lower() == ".pdf"), None)
        if first_pdf and course.contents.has_decks:
            from lector_widgets.slides import pdf

            return pdf.render_jpeg(first_pdf, 1, width)
        return None

    def _describe_tabs(self) -> list[TabStatus]:
        return [
            {
                "name": name,
                "label": tab.label,
                "missing": self._builder.describe_missing_inputs(name),
            }
            for name, tab in TABS.items()
        ]

    def _check_inputs(self, name: str) -> str | None:
        """Return the message for a tab that lacks an input. One that needs pages reads the logs."""
        if needs_pages(name) and not self._builder.describe_missing_inputs(name):
            with self._record_notes(name):
                self._builder.load_attribute("logs")
            self._tabs = self._describe_tabs()
        return self._builder.describe_missing_inputs(name)

    def _reset_tabs(self) -> None:
        """Discard the tabs after a reload, and deselect the students who no longer exist."""
        valid_ids = {student for student in [*self.selection, self.student] if student}
        old_children, self._children, self._notes = self._children, {}, {}
        with self.hold_sync(), warnings.catch_warnings(action="ignore", category=InputWarning):
            if valid_ids:
                try:
                    valid_ids.intersection_update(self._list_selectable_ids())
                except InputError:
                    valid_ids.clear()
            self.selection = [student for student in self.selection if student in valid_ids]
            self.student = self.student if self.student in valid_ids else None
            # A deck may have been replaced, which invalidates its pages and topics.
            self.page = self.material = self.topic = None
            self._tabs, self._is_simulated = self._describe_tabs(), self.course.is_simulated
            names = self.course.student_names.to_dict() if valid_ids else {}
            self._student_names = {id_: names[id_] for id_ in valid_ids if id_ in names}
            self._revision += 1
        for child in old_children.values():
            child.close()

    @contextmanager
    def _record_notes(self, name: str) -> Iterator[None]:
        """Add each `InputWarning` to the notes of the tab `name`, and re-emit other warnings."""
        try:
            with warnings.catch_warnings(record=True) as records:
                warnings.simplefilter("always", InputWarning)
                yield
        finally:
            self._progress_message = ""
        messages = [str(record.message) for record in records if record.category is InputWarning]
        notes = [*self._notes.get(name, []), *map(remove_python_advice, messages)]
        self._notes[name] = list(dict.fromkeys(notes))
        for record in records:
            if record.category is not InputWarning:
                warnings.warn(record.message, stacklevel=4)

    def _get_explorer_traits(self) -> dict[str, Any]:
        """Return the explorer's initial traits, so that it preloads the selected slide."""
        traits = {"material": self.material, "page": self.page} if self._get_pages() else {}
        return {name: value for name, value in traits.items() if value} | {"topic": self.topic}

    def _get_pages(self) -> list[int]:
        """Return the pages of the current deck, or an empty list if `material` has no deck."""
        decks = self.course.slides.decks if self.course.is_available("decks") else {}
        deck = decks.get(self.material or next(iter(decks), ""))
        return [slide.page for slide in deck.slides] if deck else []

    def _list_selectable_ids(self) -> list[str]:
        """Return the students in the logs and in the tabs that have been built."""
        ids = self.course.logs.students if self.course.is_available("events") else []
        tab_ids = (
            student for child in self._children.values() for student in child.get_student_ids()
        )
        return list(dict.fromkeys([*ids, *tab_ids]))

    @traitlets.validate("selection")
    def _validate_selection(self, proposal: Any) -> list[str]:
        is_empty = isinstance(proposal.value, list) and not proposal.value  # then no log is read
        return [] if is_empty else validate_selection(proposal.value, self._list_selectable_ids())

    @traitlets.validate("student")
    def _validate_student(self, proposal: Any) -> str | None:
        if not proposal.value:
            return None
        return validate_selection([proposal.value], self._list_selectable_ids())[0]

    @traitlets.validate("topic")
    def _validate_topic(self, proposal: Any) -> str | None:
        return resolve_topic(self.course.topics, proposal.value) if proposal.value else None

    @traitlets.validate("material")
    def _validate_material(self, proposal: Any) -> Any:
        if proposal.value is None:
            return None
        materials = list(self.course.slides.decks) if self.course.is_available("decks") else []
        if proposal.value not in materials and self.course.is_available("events"):
            materials = list(dict.fromkeys([*materials, *self.course.logs.materials["material"]]))
        return validate_trait_choice("material", proposal.value, materials)

    @traitlets.validate("page")
    def _validate_page(self, proposal: Any) -> Any:
        if proposal.value is not None and (pages := self._get_pages()):
            material = self.material or next(iter(self.course.slides.decks))
            validate_page(material, proposal.value, pages, traitlets.TraitError)
        return proposal.value

    @traitlets.observe("material")
    def _reset_invalid_page(self, _change: object) -> None:
        if self.page is not None and (pages := self._get_pages()) and self.page not in pages:
            self.page = pages[0]

    def _handle_preview(self) -> PreviewResponse:
        """Return a slide to display while the decks and the encoder load."""
        if not (image := self._render_placeholder(_PLACEHOLDER_WIDTH)):
            with self._record_notes("slides"):
                self._builder.load_attribute("slides")
            image = self._render_placeholder(_PLACEHOLDER_WIDTH)
        assert image is not None
        return {"image": image[0], "mime": image[1]}

    def _handle_refresh(self) -> EmptyResponse:
        if self.course.is_stale:
            self.course.reload()
            self._reset_tabs()
        return {}

    def _handle_open(self, name: str) -> OpenResponse | MissingInputResponse:
        if name == "setup":
            if self._setup is None:
                self._setup = CourseSetup(self.course, self._reset_tabs)
            return {"reference": f"anywidget:{self._setup.model_id}", "notes": []}
        if message := self._check_inputs(name):
            return {"missing": message}
        return {"reference": f"anywidget:{self.widget(name).model_id}", "notes": self._notes[name]}

    def _handle_add_topic_column(self, topic: str) -> EmptyResponse:
        with warnings.catch_warnings(action="ignore", category=InputWarning):  # in the tab's notes
            self._builder.add_topic_column(self.widget("students"), topic)
        return {}


def _apply_course_privacy(
    course: Course,
    widget: ViewWidget,
    tab_name: str | None,
    privacy: "PrivacyFilter",
    stack: ExitStack,
) -> ViewWidget:
    """Add the identifiers of `course` to `privacy`, to export its dashboard or the tab `tab_name`.

    Returns `widget` or, if decks are withheld, a copy computed without them, which `stack` closes.
    """
    from lector_widgets.widgets.html_export.course_identifiers import CourseIdentifiers

    identifiers = CourseIdentifiers(course)
    privacy.add_identifiers(identifiers.ids, identifiers.names)
    withheld: set[str] = set()
    with suppress(InputError):  # reported when the tabs are built
        if course.is_available("decks"):
            withheld = privacy.find_withheld_decks(course.slides)
    if not withheld:
        return widget
    copy = stack.enter_context(closing(Dashboard(course.without_decks(withheld))))
    if isinstance(widget, Dashboard):
        for name, child in widget._children.items():
            if name in copy.tabs:
                with suppress(Exception):  # reported by get_student_ids, which builds the tab again
                    set_valid_traits(copy.widget(name), get_public_traits(child))
    result: ViewWidget = copy if tab_name is None else copy.widget(tab_name)
    set_valid_traits(result, get_public_traits(widget))
    return result
