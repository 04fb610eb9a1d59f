"""Read lecture decks into slides, each with a title, a body and a box for each character."""

from lector_widgets.slides.model import Deck, Picture, Slide, Style
from lector_widgets.slides.read import read_slides
from lector_widgets.slides.slides import Slides

__all__ = ["Deck", "Picture", "Slide", "Slides", "Style", "read_slides"]
