"""Extracting all visible text from a deck's slides, to check it for identifiers."""

import base64
import html
import io
import re
from contextlib import suppress
from itertools import groupby
from typing import NamedTuple

import numpy as np
from PIL import Image

from lector_widgets.errors import InputError
from lector_widgets.progress import create_progress_bar
from lector_widgets.slides import Deck, Slide, formats
from lector_widgets.slides.images import files
from lector_widgets.slides.ocr import engine
from lector_widgets.slides.ocr.pages import recognize_page
from lector_widgets.slides.rendering import render_slide
from lector_widgets.slides.source import open_source
from lector_widgets.students.document_check import RECORDS_HEADING

_MAX_CAPTION_LENGTH = 80
_MAX_FLAT_CONTRAST = 16  # gray levels
_SVG_MARKUP = re.compile(r"<style[^>]*>[^<]*|<[^>]*>")
_EMBEDDED_IMAGE = re.compile(r"data:image/[\w+.-]+;base64,([\w+/=]+)")


class DeckText(NamedTuple):
    """A text for each version of each page, and the pages whose images could not be read."""

    pages: list[str]
    unchecked_pages: set[int]


def read_deck_text(deck: Deck) -> DeckText:
    """Return the slides' text, the raw file text with footers, and OCR of image-only pages."""
    file_texts: dict[int, str] = {}
    with suppress(InputError):  # a deleted or modified file has no images to export either
        file_texts = _read_file_texts(deck)
    pages = [*(slide.text for slide in deck.slides), *file_texts.values()]
    pages += _join_prose_pages(deck) if deck.is_prose else []
    slides = [slide for slide in deck.slides if _is_image_only(deck, slide, file_texts)]
    unchecked_pages = set()
    with create_progress_bar(len(slides), f"Checking the images of {deck.material}", "page") as bar:
        for slide in slides:
            if (text := _recognize_text(deck, slide)) is None:
                unchecked_pages.add(slide.page)
            else:
                pages.append(f"{slide.title}\n{text}")
            bar.update()
    return DeckText(list(dict.fromkeys(pages)), unchecked_pages)


def extract_svg_text(svg: str) -> str:
    """Return the text that an SVG drawing shows, with a line for each text element."""
    return html.unescape(_SVG_MARKUP.sub("", svg.replace("</text>", "\n")))


def _join_prose_pages(deck: Deck) -> list[str]:
    """Return the parts of a document that may form one list of students across its pages.

    These are its headings with its tables' rows, and all text under a heading such as "Grades".
    """
    outline, texts = [], []
    for title, slides in groupby(deck.slides, lambda slide: slide.title):
        body = "\n".join(slide.body for slide in slides)
        outline += [title, *(line for line in body.split("\n") if "|" in line)]
        if RECORDS_HEADING.search(title):
            texts.append(f"{title}\n{body}")
    if RECORDS_HEADING.search(f"{deck.material}\n{deck.slides[0].text}"):
        texts.append("\n".join(slide.text for slide in deck.slides))
    return ["\n".join(outline), *texts]


def _read_file_texts(deck: Deck) -> dict[int, str]:
    suffix = _get_suffix(deck)
    if deck.path is None or suffix not in (".pdf", ".pptx"):
        return {}
    with open_source(deck, deck.path, deck.digest) as source:
        if suffix == ".pdf":
            return {
                number: "\n".join(paragraph.text for paragraph in page.paragraphs)
                for number, page in enumerate(formats.read_pages(source.path), start=1)
            }
        from lector_widgets.slides.powerpoint.rendering import render_svg

        return {  # the drawing includes the text of the layout and master
            slide.page: extract_svg_text(render_svg(source.path, source, slide.page, 320).decode())
            for slide in deck.slides
        }


def _is_image_only(deck: Deck, slide: Slide, file_texts: dict[int, str]) -> bool:
    """Return whether a page has no embedded text, or only a caption such as "Final grades".

    A slide's text from OCR does not count, since it omits fine print and uncertain readings.
    """
    text, file_text = slide.text.strip(), file_texts.get(slide.page, slide.text)
    if slide.page in deck.images:
        is_recognized = bool(np.isfinite(slide.boxes).any())  # a transcript has no positions
    else:
        is_recognized = _get_suffix(deck) == ".pdf" and len(file_text) < 0.8 * len(text)
    has_heading = bool(RECORDS_HEADING.search(f"{deck.material}\n{text}"))
    return not text or is_recognized or (has_heading and len(text) <= _MAX_CAPTION_LENGTH)


def _recognize_text(deck: Deck, slide: Slide) -> str | None:
    """Return all the text in a page's images, or None if OCR is absent or cannot open them."""
    try:
        images = _load_images(deck, slide)
    except (InputError, OSError, ValueError, Image.DecompressionBombError):
        return None
    images = [
        image for image in images if np.ptp(np.asarray(image.convert("L"))) > _MAX_FLAT_CONTRAST
    ]
    if images and engine.get_installed_version() is None:
        return None
    lines = (line for image in images for line in recognize_page(image, cached=deck.cached))
    return "\n".join(line.text for line in lines)


def _load_images(deck: Deck, slide: Slide) -> list[Image.Image]:
    # PDF pages and image files are loaded as `read_slides` does, to reuse its cached OCR.
    if slide.page in deck.images:
        return [files.load_image(deck.images[slide.page], engine.IMAGE_SIDE_PIXELS)]
    if deck.path and _get_suffix(deck) == ".pdf":
        from lector_widgets.slides import pdf

        return [pdf.rasterize_page(deck.path, slide.page, engine.IMAGE_SIDE_PIXELS)]
    rendered = render_slide(
        deck, slide.page, round(engine.IMAGE_SIDE_PIXELS * min(slide.aspect, 1))
    )
    encoded_images = [rendered.data]
    if rendered.mime == "image/svg+xml":
        encoded_images = [*map(base64.b64decode, _EMBEDDED_IMAGE.findall(rendered.data.decode()))]
    return [_flatten_image(Image.open(io.BytesIO(data))) for data in encoded_images]


def _flatten_image(image: Image.Image) -> Image.Image:
    background = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(background, image.convert("RGBA")).convert("RGB")


def _get_suffix(deck: Deck) -> str:
    return deck.path.suffix.lower() if deck.path and not deck.images else ""
