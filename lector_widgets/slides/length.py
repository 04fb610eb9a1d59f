"""Estimation of each slide's reading time."""

import re
from typing import TYPE_CHECKING

from lector_widgets.slides.model import Slide
from lector_widgets.slides.slides import Slides

if TYPE_CHECKING:
    import pandas as pd

WORDS_PER_MINUTE = 144.42  # Japanese students reading English, from the page recommendation paper
CHARACTERS_PER_MINUTE = 500  # a rule of thumb for Japanese

_KANA_AND_KANJI = "々〆ぁ-ゖァ-ヺー㐀-䶿一-鿿\uf900-\ufaff\U00020000-\U0003134f"
_CHARACTER = re.compile(f"[{_KANA_AND_KANJI}]")
_LETTERS = rf"[^\W{_KANA_AND_KANJI}]+"
_WORD = re.compile(rf"{_LETTERS}(?:['\u2019.-]{_LETTERS})*")


def reading_seconds(slides: Slides) -> "pd.DataFrame":
    """Estimate the reading time of each slide.

    Kana and kanji are counted as characters, and all other text as words. A page of a transcript
    takes its duration.

    Args:
        slides: The result of `read_slides`.

    Returns:
        A DataFrame with the columns `material`, `page` and `seconds`.

    Example:
        >>> reading_seconds(lw.demo_course().slides).groupby("material")["seconds"].sum()
    """
    import pandas as pd

    rows = [
        (material, slide.page, _estimate_seconds(slide))
        for material, deck in slides.decks.items()
        for slide in deck.slides
    ]
    return pd.DataFrame(rows, columns=["material", "page", "seconds"])


def _estimate_seconds(slide: Slide) -> float:
    if slide.start is not None and slide.end is not None:
        return slide.end - slide.start
    text = slide.text
    word_count, character_count = len(_WORD.findall(text)), len(_CHARACTER.findall(text))
    return 60 * (word_count / WORDS_PER_MINUTE + character_count / CHARACTERS_PER_MINUTE)
