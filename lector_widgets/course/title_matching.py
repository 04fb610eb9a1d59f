"""Matching a learning platform's titles, such as `File: Lecture 5`, to decks' names."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from difflib import SequenceMatcher
from urllib.parse import unquote

from lector_widgets.slides.formats import DECK_SUFFIXES

Tokens = tuple[str, ...]
Pair = tuple[str, str]  # a material and a deck

_CJK = "ぁ-ヿ㐀-鿿가-힣"
_TOKEN = re.compile(rf"\d+|[{_CJK}]|[^\W\d_{_CJK}]+")
_DIACRITIC = re.compile("[\u0300-\u036f]")
_TYPE_PREFIX = re.compile(r"^[^:\d]{1,40}:")  # "File:", "Fichier :" or "ファイル:"
_FILE_SUFFIXES = (*DECK_SUFFIXES, ".mp4", ".m4v", ".mov", ".webm", ".mp3")
# "Lecture 5 solutions" is a different document from "Lecture 5".
_SUPPLEMENT = re.compile("solution|answer|exercise|handout|worksheet|notes|解答|演習|課題")
_MIN_SIMILARITY = 0.45


def match_titles(names: Mapping[str, str], candidates: Collection[Pair]) -> dict[str, str]:
    """Return the deck of each material whose title fits only that deck, and no other title does.

    Equal titles are matched first, and then those that differ by a subtitle. The title of
    `File: Lecture 5` equals `lecture05`, and `Lecture 05 - Arrays` adds a subtitle to it.

    Args:
        names: The title of each material, or "" if it has none.
        candidates: The pairs that may be matched.
    """
    titles = {material: _list_titles(material, name) for material, name in names.items()}
    deck_tokens = {deck: _tokenize(deck) for deck in {deck for _, deck in candidates}}
    matches: dict[str, str] = {}
    criteria: list[Callable[[Tokens, Tokens], bool]] = [_is_equal, _differs_by_subtitle]
    for criterion in criteria:
        pairs = [
            (material, deck)
            for material, deck in candidates
            if any(criterion(title, deck_tokens[deck]) for title in titles[material])
        ]
        materials, decks = (Counter(pair[index] for pair in pairs) for index in (0, 1))
        matches |= {
            material: deck for material, deck in pairs if materials[material] == decks[deck] == 1
        }
        # An ambiguous pair is left to the user, and not resolved by a weaker criterion.
        candidates = [
            (material, deck)
            for material, deck in candidates
            if material not in materials and deck not in decks
        ]
    return matches


def suggest_by_title(
    names: Mapping[str, str], candidates: Collection[Pair]
) -> dict[str, list[str]]:
    """Return each material's likely decks, the best first: those to which no title is closer."""
    titles = {material: _list_titles(material, name) for material, name in names.items()}
    deck_tokens = {deck: _tokenize(deck) for deck in {deck for _, deck in candidates}}
    similarities: dict[Pair, float] = {}
    thresholds = dict.fromkeys(deck_tokens, _MIN_SIMILARITY)
    for material, deck in candidates:
        scores = (_compute_similarity(title, deck_tokens[deck]) for title in titles[material])
        similarities[material, deck] = max(scores, default=0)
        thresholds[deck] = max(thresholds[deck], similarities[material, deck])
    suggestions: dict[str, list[str]] = {material: [] for material in names}
    for material, deck in sorted(similarities, key=lambda pair: -similarities[pair]):
        if similarities[material, deck] >= thresholds[deck]:
            suggestions[material].append(deck)
    return suggestions


def _list_titles(material: str, name: str) -> set[Tokens]:
    """Return the title with and without its type prefix, and the file name in a URL as the id."""
    title = unicodedata.normalize("NFKC", name or material)
    file_name = re.split(r"[/@]", unquote(material).partition("?")[0])[-1]
    texts = [title, _TYPE_PREFIX.sub("", title)]
    texts += [file_name] if file_name.lower().endswith(_FILE_SUFFIXES) else []
    return set(filter(None, map(_tokenize, texts)))


def _tokenize(text: str) -> Tokens:
    """Return the words and numbers, without case, accents, leading zeros or a file's suffix."""
    folded = _DIACRITIC.sub("", unicodedata.normalize("NFKD", text.casefold().strip()))
    stem = folded.rpartition(".")[0] if folded.endswith(_FILE_SUFFIXES) else folded
    tokens = _TOKEN.findall(unicodedata.normalize("NFC", stem))
    return tuple(token.lstrip("0") or "0" for token in tokens)


def _list_numbers(tokens: Tokens) -> Tokens:
    return tuple(filter(str.isdecimal, tokens))


def _is_equal(title: Tokens, deck: Tokens) -> bool:
    return "".join(title) == "".join(deck) and _list_numbers(title) == _list_numbers(deck)


def _is_numbered_prefix(title: Tokens, deck: Tokens) -> bool:
    shorter, longer = sorted((title, deck), key=len)
    is_numbered = 0 < len(_list_numbers(shorter)) < len(shorter)
    return is_numbered and longer[: len(shorter)] == shorter


def _differs_by_subtitle(title: Tokens, deck: Tokens) -> bool:
    """Return whether one is the other followed by words, unlike `Lecture 5b` or `Lecture 5.2`."""
    if not _is_numbered_prefix(title, deck):
        return False
    subtitle = max(title, deck, key=len)[min(len(title), len(deck)) :]
    text = "".join(subtitle)
    is_part_letter = bool(subtitle) and subtitle[0].isascii() and len(subtitle[0]) == 1
    return text.isalpha() and not is_part_letter and not _SUPPLEMENT.search(text)


def _compute_similarity(title: Tokens, deck: Tokens) -> float:
    """Return a value from 0 to 1, which is 0 with no shared token or with different numbers."""
    if _is_equal(title, deck):
        return 1
    if _is_numbered_prefix(title, deck):
        return 0.99
    numbers = [set(_list_numbers(tokens)) for tokens in (title, deck)]
    if set(title).isdisjoint(deck) or (all(numbers) and numbers[0].isdisjoint(numbers[1])):
        return 0
    ratio = SequenceMatcher(None, " ".join(title), " ".join(deck)).ratio()
    return 0.75 * ratio + 0.23 * all(numbers)  # below the two cases above
