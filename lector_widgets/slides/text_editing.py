"""Editing of paragraphs that preserves each character's box and style, and shared text patterns."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np

from lector_widgets.slides.model import Paragraph, Role

T = TypeVar("T")

_NAN_BOX = np.full((1, 4), np.nan, np.float32)
_NO_STYLE = np.zeros(1, np.uint8)

# Kana, ideographs, radicals, and their punctuation and full-width forms. Korean has spaces.
UNSPACED = "\u2e80-\u2fdf\u3001-\u30ff\u31f0-\u9fff\uf900-\ufaff\uff01-\uff9f\U00020000-\U0003ffff"
_UNSPACED_CHARACTER = re.compile(f"[{UNSPACED}]")
LETTER = re.compile(r"[^\W\d_]")

# Dots, geometric shapes, stars, ticks and arrowheads; symbol fonts use the private area.
_BULLET_GLYPHS = (
    "•‣⁃∙·・･⦁⦿⚫⚪⬛⬜⬤⬥⬦⬧⬩⭐★☆☐☑☞♦♢♣♠⋄⋆▶\u25a0-\u25ff\u2713-\u2775\u2794-\u27be\ue000-\uf8ff"
)
# These are signs or operators unless a space follows.
_DASHES = r"\-‐–—―−*∗§»Øü"
BULLET = rf"[{_BULLET_GLYPHS}]|[{_DASHES}](?=\s|$)|[-‐–](?=[{UNSPACED}])"
NUMBERING = (
    r"[①-⑳]|\[\d+\]|"
    rf"[(（]?(?:\d{{1,2}}|[a-zA-Z]|[ivx]{{2,4}}|[IVX]{{2,4}})(?:[.)](?=[\s{UNSPACED}]|$)|[．）](?!\d))"
)

# The text around a line break that distinguishes a soft wrap from the end of a paragraph.
SENTENCE_END = re.compile(r"[.!?:;。．！？：][\"'”’)）」』]*$")
UNFINISHED_END = re.compile(
    r"(?:[,、，(（「『&]|\w-|[のをにがはとやで]"
    r"|\b(?:a|an|the|of|to|in|on|at|by|for|from|with|and|or|as|is|are|that))$"
)
CONTINUATION_START = re.compile(r"[ぁ-ゖァィゥェォッャュョンー、。，．）」』]")

MONOSPACED_FONT = re.compile(
    r"mono(?!type)|courier|consol|menlo|monaco|code(?!c)(?<!unicode)|typewriter|nimbusmon|ricty"
    r"|^(cm|sf|ec|tx|t1x)(s?l|i)?tt|^hack|等幅",
    re.IGNORECASE,
)


def create_plain_paragraph(text: str, role: Role = None) -> Paragraph:
    """Return `text` as a paragraph with NaN boxes, no styles and a font size of 0."""
    return Paragraph(text, _NAN_BOX.repeat(len(text), 0), _NO_STYLE.repeat(len(text)), 0, role)


def replace_matches(
    paragraph: Paragraph, pattern: re.Pattern[str], replacement: str | Callable[[str], str]
) -> Paragraph:
    """Replace each match of `pattern` with `replacement`, a string or a function of the match."""
    spans = (
        (*match.span(), replacement if isinstance(replacement, str) else replacement(match[0]))
        for match in pattern.finditer(paragraph.text)
    )
    return replace_spans(paragraph, spans)


def replace_spans(paragraph: Paragraph, replacements: Iterable[tuple[int, int, str]]) -> Paragraph:
    """Apply each (start, stop, new text), in order. New characters inherit boxes and styles."""
    text = paragraph.text
    pieces: list[str] = []
    indices: list[int] = []
    offset = 0
    for start, stop, new_text in replacements:
        if new_text != text[start:stop]:
            pieces += text[offset:start], new_text
            indices += range(offset, start)
            indices += (start + i * (stop - start) // len(new_text) for i in range(len(new_text)))
            offset = stop
    if not pieces:
        return paragraph
    indices += range(offset, len(text))
    boxes, styles = paragraph.boxes[indices], paragraph.styles[indices]
    return replace(paragraph, text="".join(pieces) + text[offset:], boxes=boxes, styles=styles)


def group_adjacent(items: Iterable[T], continues: Callable[[list[T], T], bool]) -> list[list[T]]:
    """Split `items` into runs. An item joins the last run if `continues(run, item)` is true."""
    runs: list[list[T]] = []
    for item in items:
        if runs and continues(runs[-1], item):
            runs[-1].append(item)
        else:
            runs.append([item])
    return runs


def join_paragraphs(parts: Sequence[Paragraph], separate: Callable[[str, str], str]) -> Paragraph:
    """Concatenate `parts`. `separate` maps two adjacent texts to a separator character or ""."""
    if len(parts) == 1:
        return parts[0]
    texts: list[str] = []
    boxes, styles = [_NAN_BOX[:0]], [_NO_STYLE[:0]]
    for paragraph in parts:
        if texts and (separator := separate(texts[-1], paragraph.text)):
            texts.append(separator)
            boxes.append(_NAN_BOX)
            styles.append(_NO_STYLE)
        texts.append(paragraph.text)
        boxes.append(paragraph.boxes)
        styles.append(paragraph.styles)
    size = max((paragraph.size for paragraph in parts), default=0)
    return Paragraph("".join(texts), np.concatenate(boxes), np.concatenate(styles), size)


def is_unspaced(character: str) -> bool:
    """Return whether a character belongs to a script written without spaces, such as Japanese."""
    return _UNSPACED_CHARACTER.match(character) is not None


def get_line_separator(before: str, after: str) -> str:
    """Return the separator for joining the wrapped lines `before` and `after`: a space or ""."""
    return "" if is_unspaced(before[-1]) or is_unspaced(after[0]) else " "
