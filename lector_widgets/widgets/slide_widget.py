"""The base class of widgets that page through slides, and the serialization of slides."""

from typing import Any, TypedDict

import traitlets

from lector_widgets.slides import Deck, Picture, Slides
from lector_widgets.slides.transcript import format_position
from lector_widgets.validation import validate_page
from lector_widgets.widgets.base import ViewWidget
from lector_widgets.widgets.preview import Preview, decode_slide_image
from lector_widgets.widgets.trait_validation import validate_trait_choice

Box = list[float]
"""Left, top, right and bottom, as fractions of the slide's size."""


class DeckOutline(TypedDict):
    material: str
    pages: list[int]
    titles: list[str]
    times: list[str]  # of a transcript: each page's start, then the last page's end


class PageLabel(TypedDict):
    material: str
    page: int
    title: str | None


class TermBoxes(TypedDict):
    name: str
    boxes: list[Box]


class ImageResponse(TypedDict):
    image: bytes
    mime: str
    aspect: float
    final: bool


class SlideWidget(ViewWidget):
    """A widget with a current `material` and `page`."""

    material = traitlets.Unicode(help="Displayed deck.").tag(sync=True)
    page = traitlets.CInt(help="Displayed page number, from 1.").tag(sync=True)
    _decks = traitlets.List[DeckOutline]().tag(sync=True)

    def __init__(self, slides: Slides, **traits: Any) -> None:
        self._slides = slides
        decks: list[DeckOutline] = []
        for name, deck in slides.decks.items():
            titles = [slide.title for slide in deck.slides]
            pages, times = self._get_pages(name), _format_times(deck)
            decks.append({"material": name, "pages": pages, "titles": titles, "times": times})
        material = traits.pop("material", next(iter(slides.decks)))
        page = traits.pop("page", self._get_pages(material)[0])
        super().__init__(_decks=decks, material=material, page=page, **traits)
        self._preload_responses(["slide", self.material, self.page])

    def render_preview(self) -> Preview:
        """Render the static image that a saved notebook shows.

        Returns:
            The displayed slide.
        """
        response: ImageResponse = self._get_response("slide", self.material, self.page)
        return decode_slide_image(response["image"], response["mime"])

    @traitlets.validate("material")
    def _validate_material(self, proposal: Any) -> Any:
        return validate_trait_choice("material", proposal.value, self._slides.decks)

    @traitlets.validate("page")
    def _validate_page(self, proposal: Any) -> Any:
        pages = self._get_pages(self.material)
        validate_page(self.material, proposal.value, pages, traitlets.TraitError)
        return proposal.value

    @traitlets.observe("material")
    def _reset_invalid_page(self, _change: object) -> None:
        if self.page not in (pages := self._get_pages(self.material)):
            self.page = pages[0]

    def _get_pages(self, material: str) -> list[int]:
        validate_trait_choice("material", material, self._slides.decks)
        return [slide.page for slide in self._slides.decks[material].slides]

    def _handle_thumbnail(self, material: str, page: int) -> ImageResponse:
        return render_thumbnail(self._slides, material, page)


def _format_times(deck: Deck) -> list[str]:
    times = [*(slide.start for slide in deck.slides), deck.slides[-1].end]
    return [format_position(seconds) for seconds in times if seconds is not None]


def get_slide_titles(slides: Slides, material: str) -> dict[int, str]:
    """Return a deck's titles by page, or an empty dict if `material` has no deck."""
    deck = slides.decks.get(material)
    return {slide.page: slide.title for slide in deck.slides} if deck else {}


def create_page_labels(slides: Slides, pages: list[tuple[str, int]]) -> list[PageLabel]:
    """Add its title, or None, to each `(material, page)`."""
    titles = {material: get_slide_titles(slides, material) for material in dict(pages)}
    return [
        {"material": name, "page": page, "title": titles[name].get(page)} for name, page in pages
    ]


def render_thumbnail(slides: Slides, material: str, page: int, width: int = 300) -> ImageResponse:
    """Return a small image of a slide, without waiting for LibreOffice."""
    return serialize_image(slides.picture(material, page, width, wait=False))


def serialize_image(image: Picture) -> ImageResponse:
    return {"image": image.data, "mime": image.mime, "aspect": image.aspect, "final": image.final}
