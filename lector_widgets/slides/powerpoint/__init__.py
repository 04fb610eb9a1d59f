"""Reader and SVG renderer for PowerPoint files."""

from pathlib import Path

from lector_widgets.slides.model import Page
from lector_widgets.slides.powerpoint.pages import read_page
from lector_widgets.slides.powerpoint.presentation import Presentation


def read_pages(path: Path) -> list[Page]:
    """Return the text of each slide in file order. A hidden slide is an empty `hidden` page."""
    presentation = Presentation(path)
    visible = set(presentation.visible_slides)
    hidden_page = Page([], presentation.aspect, hidden=True)
    return [
        read_page(presentation.read_slide(number)) if number in visible else hidden_page
        for number in range(1, len(presentation) + 1)
    ]
