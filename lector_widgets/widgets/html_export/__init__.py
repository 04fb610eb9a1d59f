"""Export of a widget as one HTML file, with precomputed kernel responses.

This module defines the interface between widgets and the exporter, which imports no widget.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from lector_widgets.slides import Slides

Request = list[Any]
"""The name of a request, followed by its arguments."""

Response = Mapping[str, object]
"""JSON values, and bytes, which are sent as binary buffers."""


class ExportedView(NamedTuple):
    """The data that one view needs to run without a kernel. Students appear only by pseudonym."""

    class_name: str
    code: dict[str, str]  # the traits that hold the JavaScript and CSS
    traits: dict[str, Any]
    requests: Sequence[Request]
    respond: Callable[[Request], Response]
    slides: "Slides | None"  # whose images the view can request
    tabs: Mapping[str, "ExportedView"] = {}


def list_slide_requests(name: str, slides: "Slides") -> list[Request]:
    """Return the request `[name, material, page]` for every slide."""
    decks = slides.decks.items()
    return [[name, material, slide.page] for material, deck in decks for slide in deck.slides]
