"""Restoring ligatures that a PDF's fonts do not map to Unicode, from English word frequencies."""

import functools
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

from lector_widgets.slides.model import Page, Paragraph, Style
from lector_widgets.slides.text_editing import replace_spans

UNMAPPED_BASE = 0xF0000
"""A PDF glyph with no Unicode value is the private-use character at this base plus its code."""

_F_LIGATURES = ("ff", "fi", "fl", "ffi", "ffl")
_LIGATURES = (*_F_LIGATURES, "ti", "tt", "ft", "tf", "tti")  # Calibri and Lato have all of these
_PUNCTUATION = '!"#$%&'  # the first codes of a font subset, which readers take for ASCII
_GENERIC_MARKERS = "\0\ufffd"  # replace any glyph, so they do not identify a ligature
# Control codes, private use without the block of symbol fonts, and Calibri's glyph numbers.
_UNMAPPED = _GENERIC_MARKERS + "\x01-\x08\x0b\x0c\x0e-\x1f\ue000-\uf01f\uf100-\uf8ff"
_UNMAPPED += "\U000f0000-\U000fffffƟƩƫ"
_MARKER = re.compile(f"[{_PUNCTUATION}{_UNMAPPED}]")
_MARKER_IN_WORD = re.compile(f"[{_UNMAPPED}][a-z]|[A-Za-z](?:[{_UNMAPPED}]|[{_PUNCTUATION}][a-z])")
# Only words of prose: one that touches a digit, a slash or an operator is code or an address.
_WORD = re.compile(
    rf"(?<![^\s(\[“‘'—–\u3001-\u9fff-])[A-Za-z{_PUNCTUATION}{_UNMAPPED}]{{2,40}}"
    r"(?=[)\]”’'.,;:?]*(?:[\s\u3001-\u9fff]|$)|[—–-]\w|['’]s\b)"
)
_OTHER_CHARACTERS = "'éèïöüäçñ"  # alternatives to a ligature for an unmapped glyph
_TWO_LETTER_WORD = re.compile("a[mnst]|b[ey]|[dgnst]o|[hmw]e|i[fnst]|my|o[fnr]|u[ps]")
_MAX_MARKERS = 2
_MIN_FREQUENCY = 2e-8
_MIN_FREQUENCY_RATIO = 10  # of the best candidate to the second best
_MIN_PUNCTUATION_LETTERS = 3


def restore_ligatures(pages: Sequence[Page]) -> list[Page]:
    """Return one deck's `pages`, with the ligatures restored in each unambiguous word."""
    paragraphs = [paragraph for page in pages for paragraph in page.paragraphs]
    if not any(_MARKER_IN_WORD.search(paragraph.text) for paragraph in paragraphs):
        return list(pages)
    # A font uses one code per ligature, so unambiguous words resolve the ambiguous ones.
    observed: defaultdict[str, set[str]] = defaultdict(set)
    for word in {match[0] for paragraph in paragraphs for match in _find_words(paragraph)}:
        for index, ligature in _choose_ligatures(word, ()):
            observed[word[index]].add(ligature)
    resolved = tuple(
        (marker, ligatures.pop())
        for marker, ligatures in sorted(observed.items())
        if len(ligatures) == 1 and marker not in _GENERIC_MARKERS
    )

    def restore_paragraph(paragraph: Paragraph) -> Paragraph:
        replacements = [
            (match.start() + index, match.start() + index + 1, ligature)
            for match in _find_words(paragraph)
            for index, ligature in _choose_ligatures(match[0], ())
            or _choose_ligatures(match[0], tuple(pair for pair in resolved if pair[0] in match[0]))
        ]
        return replace_spans(paragraph, replacements)

    return [replace(p, paragraphs=list(map(restore_paragraph, p.paragraphs))) for p in pages]


def _find_words(paragraph: Paragraph) -> Iterator[re.Match[str]]:
    """Yield the words outside code that hold a marker."""
    if _MARKER.search(paragraph.text):
        for match in _WORD.finditer(paragraph.text):
            styles = paragraph.styles[match.start() : match.end()]
            if _MARKER.search(match[0]) and not (styles & Style.CODE).any():
                yield match


@functools.lru_cache(maxsize=4096)
def _choose_ligatures(
    word: str, resolved: tuple[tuple[str, str], ...]
) -> tuple[tuple[int, str], ...]:
    """Return the index in `word` and the letters of each ligature, or () if they are ambiguous.

    `resolved` pairs markers with the ligature that they represent elsewhere in the deck.
    """
    # Punctuation at either end of a word is real, unless the deck uses it for a ligature.
    by_marker = dict(resolved)
    punctuation = "".join(mark for mark in _PUNCTUATION if mark not in by_marker)
    offset, core = len(word) - len(word.lstrip(punctuation)), word.strip(punctuation)
    markers, fragments = list(_MARKER.finditer(core)), _MARKER.split(core)
    letters = "".join(fragments)
    has_punctuation = any(marker[0] in _PUNCTUATION for marker in markers)
    if (
        not 0 < len(markers) <= _MAX_MARKERS
        or len(letters) < (_MIN_PUNCTUATION_LETTERS if has_punctuation and not resolved else 1)
        or not re.fullmatch("[A-Za-z][a-z]*", letters)
        or (letters[0].isupper() and not fragments[0])
    ):
        return ()
    # Punctuation in a short word is often intended: "sh!t" must not become "shift".
    default = _F_LIGATURES if has_punctuation and len(letters) < 5 else _LIGATURES
    options = [[by_marker[m[0]]] if m[0] in by_marker else default for m in markers]
    (frequency, ligatures), *candidates = sorted(
        ((_get_frequency(fragments, choice), choice) for choice in product(*options)), reverse=True
    )
    alternatives = [other_frequency for other_frequency, _ in candidates[:1]]
    # The marker may be a bullet, a quotation mark or a Greek letter beside a whole word.
    is_fragment = core[:1] == letters == "o" or (
        len(letters) == 2 and not _TWO_LETTER_WORD.fullmatch(letters.lower())
    )
    if has_punctuation or not (is_fragment or resolved):
        alternatives.append(_get_frequency([letters], []))
    if len(markers) == 1 and all(fragments) and not resolved:
        # Writers often omit accents, so the frequency of "naïve" is low relative to "native".
        frequencies = (_get_frequency(fragments, [other]) for other in _OTHER_CHARACTERS)
        alternatives.append(_MIN_FREQUENCY_RATIO * max(frequencies))
    if frequency < max(_MIN_FREQUENCY, _MIN_FREQUENCY_RATIO * max(alternatives, default=0)):
        return ()
    return tuple(zip((offset + marker.start() for marker in markers), ligatures, strict=True))


def _get_frequency(fragments: Sequence[str], infixes: Sequence[str]) -> float:
    """Return the frequency in English of `fragments` joined by `infixes`."""
    from wordfreq import get_frequency_dict

    word = "".join(map(str.__add__, fragments, [*infixes, ""]))
    return float(get_frequency_dict("en").get(word.lower(), 0))
