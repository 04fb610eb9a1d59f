"""The base classes of widgets: bundle loading, request dispatch, export and preview."""

import json
import os
from abc import ABCMeta, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, NotRequired, TypeAlias, TypedDict, TypeVar

import anywidget
import traitlets

from lector_widgets.errors import InputError, ModelError, remove_python_advice
from lector_widgets.validation import validate_keywords
from lector_widgets.widgets import STATIC_DIRECTORY
from lector_widgets.widgets.html_export import ExportedView, Request
from lector_widgets.widgets.preview import Preview, encode_preview

if TYPE_CHECKING:
    import pandas as pd

    from lector_widgets.slides import Slides
    from lector_widgets.widgets.html_export.exporter import CoursePrivacyHook
    from lector_widgets.widgets.html_export.privacy import PrivacyFilter

T = TypeVar("T")
TypedTrait: TypeAlias = traitlets.TraitType[T, T]
"""A trait whose value is checked by mypy and not at run time, such as a TypedDict."""

_DEPENDENT_TRAITS = {"material": "page", "section": "span", "student": "moment"}


class EmptyResponse(TypedDict):
    """The response to a request that only has side effects."""


class Reply(TypedDict):
    """The message for one request: an `error`, or a response split into JSON and binary fields."""

    request: str
    error: NotRequired[str]
    fields: NotRequired[dict[str, object]]
    binary: NotRequired[list[str]]
    buffers: NotRequired[list[bytes]]  # only if preloaded


class Widget(anywidget.AnyWidget):
    """A widget that dispatches the browser's request `[name, *arguments]` to `_handle_<name>`."""

    _bundle: ClassVar[str]
    _hides_python_advice = False  # true in a dashboard, whose users write no code
    _preloaded = traitlets.List[Reply]().tag(sync=True)

    def __init__(self, **traits: Any) -> None:
        validate_keywords(type(self).__name__, traits, self.class_trait_names())
        self._esm = (STATIC_DIRECTORY / f"{self._bundle}.js").read_text(encoding="utf-8")
        self._css = (STATIC_DIRECTORY / f"{self._bundle}.css").read_text(encoding="utf-8")
        super().__init__(**traits)
        self.on_msg(self._receive_message)

    def __repr__(self) -> str:
        return f"<Lector's {type(self).__name__}: run this cell in JupyterLab to use it>"

    def _receive_message(self, _widget: object, message: dict[str, str], _buffers: object) -> None:
        if "request" in message:
            self.send(*self._create_reply(message["request"]))

    def _dispatch_request(self, request: Request) -> Any:
        return getattr(self, f"_handle_{request[0]}")(*request[1:])

    def _create_reply(self, request: str) -> tuple[Reply, list[bytes]]:
        """Return the message and the binary buffers for a JSON-encoded `request`."""
        try:
            response = self._dispatch_request(json.loads(request))
        except (InputError, ModelError) as error:
            message = remove_python_advice(str(error)) if self._hides_python_advice else str(error)
            return {"request": request, "error": message}, []
        except Exception as error:  # without a reply, the browser would wait indefinitely
            self.log.exception("Could not handle the request %s", request)
            return {"request": request, "error": f"{type(error).__name__}: {error}"}, []
        binary = {key: value for key, value in response.items() if isinstance(value, bytes)}
        fields = {key: value for key, value in response.items() if key not in binary}
        return {"request": request, "fields": fields, "binary": list(binary)}, list(binary.values())

    def _preload_responses(self, *requests: Request) -> None:
        """Send the responses to `requests` with the widget's initial state."""
        # The browser looks a response up by its request, in the format of JSON.stringify.
        keys = map(json.JSONEncoder(ensure_ascii=False, separators=(",", ":")).encode, requests)
        replies = [reply | {"buffers": buffers} for reply, buffers in map(self._create_reply, keys)]
        self._preloaded = [reply for reply in replies if "error" not in reply]

    def _get_response(self, *request: object) -> Any:
        """Return the preloaded response to `request`, or else compute it."""
        for reply in self._preloaded:
            if json.loads(reply["request"]) == list(request):
                return reply["fields"] | dict(zip(reply["binary"], reply["buffers"], strict=True))
        return self._dispatch_request(list(request))


class _AbstractWidgetMeta(traitlets.MetaHasTraits, ABCMeta):
    """The metaclass of widgets that have abstract methods."""


class ViewWidget(Widget, metaclass=_AbstractWidgetMeta):
    """A widget that can be exported as HTML, and has a static preview in a saved notebook.

    The export has no default implementation, because one could leak a student id.
    """

    _apply_course_privacy: "CoursePrivacyHook | None" = None  # set on a dashboard and its tabs
    _student_names = TypedTrait[dict[str, str]]({}, help="Display names by id.").tag(sync=True)

    @abstractmethod
    def get_student_ids(self) -> list[str]:
        """Return the ids of all students that the widget's traits and responses can refer to."""

    @abstractmethod
    def export_state(self, privacy: "PrivacyFilter") -> ExportedView:
        """Return the traits and responses for a report, with students sorted by pseudonym."""

    @abstractmethod
    def render_preview(self) -> Preview:
        """Return a static image of the current view that identifies no student."""

    def save_html(
        self, path: str | os.PathLike[str], *, name_students: bool = False, title: str | None = None
    ) -> Path:
        """Export the view as one interactive HTML file that needs no kernel or network.

        Args:
            path: The output file, ending in `.html` or `.htm`.
            name_students: Whether to show students' names or ids instead of random numbers. True
                also disables the check for identifiers in slides and labels.
            title: The report's heading. By default, the name of the view.

        Returns:
            The path of the file.

        Raises:
            InputError: If `path` has another suffix, or is an existing file that is not a report.
        """
        from lector_widgets.widgets.html_export.exporter import export_report

        return export_report(self, path, name_students, title, self._apply_course_privacy)

    def _add_student_names(self, names: "pd.Series | Mapping[str, str]") -> None:
        """Display `names`, by id. Only those of `get_student_ids` are sent to the browser."""
        ids = set(self.get_student_ids()) if len(names) else set()
        self._student_names = self._student_names | {
            str(student): name
            for student, name in names.items()
            if student in ids and isinstance(name, str) and name not in ("", student)
        }

    def _repr_mimebundle_(self, **options: Any) -> Any:
        """Add the preview, which is the only part of the widget that a saved notebook stores."""
        if (bundle := super()._repr_mimebundle_(**options)) is None:  # the widget is closed
            return None
        try:
            preview = self.render_preview()
        except InputError:  # such as a deleted deck, which the widget itself reports
            preview = None
        data, metadata = bundle
        preview_data = encode_preview(preview, f"Lector's {type(self).__name__}")
        # The JupyterLab extension's preview plugin looks for this metadata.
        return data | preview_data, metadata | {"lector": {"still": 1}}

    def _create_export(
        self, requests: Sequence[Request], slides: "Slides | None" = None, **trait_overrides: Any
    ) -> ExportedView:
        """Return an export of this widget's synced traits, in which it responds to `requests`."""
        traits = self.get_state(_list_synced_traits(self)) | {"_preloaded": []} | trait_overrides
        code = {"_esm": self._esm, "_css": self._css}
        class_name = type(self).__name__
        return ExportedView(class_name, code, traits, requests, self._dispatch_request, slides)


def get_public_traits(widget: Widget) -> dict[str, Any]:
    """Return the values of the synced traits that the user can set."""
    names = [name for name in _list_synced_traits(widget) if not name.startswith("_")]
    return {name: getattr(widget, name) for name in names}


def set_valid_traits(widget: Widget, traits: Mapping[str, Any]) -> None:
    """Set `traits`, except for values that refer to a deck or topic which `widget` lacks."""
    remaining = dict(traits)
    for parent, child in _DEPENDENT_TRAITS.items():
        if parent in remaining and not _try_set_trait(widget, parent, remaining.pop(parent)):
            remaining.pop(child, None)
    for name, value in remaining.items():
        _try_set_trait(widget, name, value)


def _try_set_trait(widget: Widget, name: str, value: object) -> bool:
    try:
        setattr(widget, name, value)
    except (traitlets.TraitError, InputError):
        return False
    return True


def _list_synced_traits(widget: Widget) -> list[str]:
    """Return the names of the synced traits that subclasses of `ViewWidget` declare."""
    inherited = ViewWidget.class_trait_names()  # so that no export copies `_student_names`
    return [name for name in type(widget).class_trait_names(sync=True) if name not in inherited]
