"""The data model: pages and paragraphs as readers return them, and the assembled slides."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import IntFlag
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray

Boxes = NDArray[np.float32]
"""A row per character: left, top, right, bottom as fractions of the page. NaN where unknown."""

Styles = NDArray[np.uint8]
"""The `Style` flags of each character."""

Role = Literal["title", "footer"] | None

WIDESCREEN_ASPECT_RATIO = 16 / 9
"""The aspect ratio of slides whose format has no page size."""


class Style(IntFlag):
    """Formatting flags of a character."""

    EMPHASIS = 1  # bold, italic, underlined or colored, relative to the surrounding text
    CODE = 2  # monospaced
    # Only in a reader's paragraphs: normalization writes these into the text and clears them.
    SUPERSCRIPT = 4
    SUBSCRIPT = 8


@dataclass(frozen=True, eq=False)
class Paragraph:
    """A list item, heading, table cell or line of code, with soft line breaks joined."""

    text: str
    boxes: Boxes
    styles: Styles
    size: float  # of the font, as a fraction of the page height
    role: Role = None  # set only if the file declares it

    @cached_property
    def bounds(self) -> tuple[float, float, float, float]:
        """The left, top, right and bottom of the whole paragraph. NaN where unknown."""
        left, top = np.fmin.reduce(self.boxes[:, :2], initial=np.nan).tolist()
        right, bottom = np.fmax.reduce(self.boxes[:, 2:], initial=np.nan).tolist()
        return left, top, right, bottom


@dataclass(frozen=True, eq=False)
class Page:
    """The visible paragraphs of one physical page, in reading order."""

    paragraphs: list[Paragraph]
    aspect: float  # width / height
    garbled: bool = False  # its fonts have no Unicode mapping, so it has no text
    hidden: bool = False  # not shown or exported, so it has no text and takes no page number
    start: float | None = None  # in seconds of the recording, for a page of a transcript
    end: float | None = None
    is_prose: bool = False  # a section of a document; implied by `start`
    problems: tuple[str, ...] = ()  # messages for `Slides.problems`, without the file's name


@dataclass(frozen=True, eq=False)
class Slide:
    """One page's normalized text. `boxes` and `styles` have a row for each character of `text`."""

    page: int
    title: str  # one line, or empty
    body: str  # a line for each paragraph
    boxes: Boxes
    styles: Styles
    aspect: float
    start: float | None = None  # in seconds of the recording, for a page of a transcript
    end: float | None = None
    is_prose: bool = False  # running text: a section of a document, or a page of a transcript

    @property
    def text(self) -> str:
        """The title, a line break and the body."""
        return f"{self.title}\n{self.body}"


@dataclass(frozen=True, eq=False)
class Deck:
    """The slides of one material, in page order."""

    material: str
    slides: list[Slide]
    path: Path | None = None  # None for a deck read from a table
    images: Mapping[int, Path] = field(default_factory=dict)  # by page, for an image deck
    digest: bytes = b""  # of the file, when it was read
    cached: bool = True  # whether results derived from the file may be cached on disk
    image_digests: Mapping[int, bytes] = field(default_factory=dict)  # of `images`, when read
    hidden_slides: tuple[int, ...] = ()  # skipped; numbered as in the file, from 1

    @property
    def has_text(self) -> bool:
        """Whether any slide has a title or a body."""
        return any(slide.title or slide.body for slide in self.slides)

    @property
    def is_prose(self) -> bool:
        """Whether the deck is a document or a transcript, which Lector divided into pages."""
        return bool(self.slides) and self.slides[0].is_prose

    @property
    def is_timed(self) -> bool:
        """Whether the deck is a transcript, whose slides have `start` and `end`."""
        return bool(self.slides) and self.slides[0].start is not None


@dataclass(frozen=True, eq=False)
class Picture:
    """A rendered slide, as returned by `Slides.picture`.

    Attributes:
        data: The encoded image.
        mime: The image's MIME type.
        aspect: The ratio of width to height.
        boxes: Left, top, right and bottom for each character of the slide's text, as fractions of
            the page. NaN where unknown.
        final: False while LibreOffice is still converting the deck.
    """

    data: bytes
    mime: str
    aspect: float
    boxes: Boxes
    final: bool = True
