"""Matches the slides of a reviewed deck snapshot to those of the current decks."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from lector_widgets.review.records import DeckSnapshot, Record, Step

MIN_SLIDE_SIMILARITY = 0.6  # to treat a slide as an edit of another
NEIGHBOR_BONUS = 0.1  # added to the similarity for each matched neighbor
MIN_MARGIN = 0.03  # over the runner-up; a match with less is ambiguous
MIN_DECK_SIMILARITY = 0.5  # to treat a deck with another name as the same deck
SAME_NAME_BONUS = 0.1  # added to the similarity of a deck with the same name

ScoreArray = NDArray[np.float64]
Matches = dict[int, int]


class SlideKey(NamedTuple):
    """The identifier of a slide within a course."""

    material: str
    page: int


def match_slides(old: Sequence[str], new: Sequence[str]) -> Matches:
    """Map each index in `old` to its index in `new`, one to one, omitting ambiguous matches."""
    similarity = _compute_dice_similarity(old, new, 3)
    is_identical = np.array(old, object)[:, None] == np.array(new, object)
    matches: Matches = {}
    # A match can disambiguate its neighbors, so restart from the strictest rule after each.
    while added := next(filter(None, _propose_matches(similarity, is_identical, matches)), None):
        matches |= added
    return matches


def _compute_dice_similarity(old: Sequence[str], new: Sequence[str], n: int) -> ScoreArray:
    """Return the Dice coefficient of the character n-grams of each pair of texts."""
    rows, columns = ([_extract_ngrams(text, n) for text in texts] for texts in (old, new))
    coefficients = [2 * len(a & b) / (len(a) + len(b) or 1) for a in rows for b in columns]
    return np.reshape(coefficients, (len(old), len(new)))


def _find_mutual_best(scores: ScoreArray) -> Matches:
    """Return the positive cells that exceed the rest of their row and column by `MIN_MARGIN`."""
    close_in_row = (scores > scores.max(axis=1, keepdims=True) - MIN_MARGIN) & (scores > 0)
    close_in_column = (scores > scores.max(axis=0) - MIN_MARGIN) & (scores > 0)
    is_unique = (close_in_row.sum(axis=1, keepdims=True) == 1) & (close_in_column.sum(axis=0) == 1)
    return {int(i): int(j) for i, j in np.argwhere(close_in_row & close_in_column & is_unique)}


def _propose_matches(
    similarity: ScoreArray, is_identical: NDArray[np.bool_], matches: Matches
) -> Iterator[Matches]:
    is_unmatched = np.ones(similarity.shape, bool)
    is_unmatched[list(matches)] = is_unmatched[:, list(matches.values())] = False
    neighbors = _count_matched_neighbors(matches, *similarity.shape)
    copies = is_unmatched & is_identical & (similarity > 0)  # empty slides match only by neighbors
    yield _find_mutual_best(copies.astype(float))
    yield _find_mutual_best(is_unmatched * is_identical * neighbors)
    # Matched slides still compete here; otherwise one overlay step would match another.
    near_copies = _find_mutual_best(similarity * (similarity >= MIN_SLIDE_SIMILARITY))
    yield {i: j for i, j in near_copies.items() if is_unmatched[i, j]}
    boosted = similarity + NEIGHBOR_BONUS * neighbors
    is_eligible = is_unmatched & (neighbors > 0) & (boosted >= MIN_SLIDE_SIMILARITY)
    yield _find_mutual_best(boosted * is_eligible)


def _count_matched_neighbors(matches: Matches, old_count: int, new_count: int) -> ScoreArray:
    """Count the sides on which each pair has matched neighbors. A deck boundary counts as 0.5."""
    matched = np.zeros((old_count + 2, new_count + 2))
    matched[0, 0] = matched[-1, -1] = 0.5
    matched[1:, 1:][list(matches), list(matches.values())] = 1
    return matched[:-2, :-2] + matched[2:, 2:]


def _extract_ngrams(text: str, n: int) -> set[str]:
    normalized = " ".join(text.casefold().split())
    return {normalized[i : i + n] for i in range(max(1, len(normalized) - n + 1))} - {""}


class SlideLocator:
    """Maps each step to its slide in the `current` decks."""

    def __init__(self, current: Sequence[DeckSnapshot]) -> None:
        self._current = current
        self._page_maps = {deck.id: _match_pages(deck, deck) for deck in current}

    def locate_step(self, step: Step, records: Mapping[str, Record]) -> SlideKey | None:
        """Return the step's current slide, or None if it was removed or is ambiguous."""
        old = records.get(step.deck)
        if step.deck not in self._page_maps and isinstance(old, DeckSnapshot):
            new = _match_deck(old, self._current)
            self._page_maps[old.id] = _match_pages(old, new) if new else {}
        return self._page_maps.get(step.deck, {}).get(step.page)


def find_latest_snapshots(
    steps: Iterable[Step], records: Mapping[str, Record]
) -> list[DeckSnapshot]:
    """Return the last reviewed snapshot of each deck. `steps` must be ordered newest first."""
    latest: list[DeckSnapshot] = []
    for snapshot in map(records.get, dict.fromkeys(step.deck for step in steps)):
        if isinstance(snapshot, DeckSnapshot) and not _match_deck(snapshot, latest):
            latest.append(snapshot)
    return latest


def _match_deck(old: DeckSnapshot, decks: Sequence[DeckSnapshot]) -> DeckSnapshot | None:
    decks = [deck for deck in decks if deck.id not in old.beside and old.id not in deck.beside]
    if not decks:
        return None
    old_text, *deck_texts = (" ".join(deck.texts.values()) for deck in (old, *decks))
    similarity = _compute_dice_similarity([old_text], deck_texts, 8)
    has_same_name = np.array([deck.material == old.material for deck in decks])
    thresholded = similarity * (similarity >= MIN_DECK_SIMILARITY)
    matches = _find_mutual_best(np.where(has_same_name, similarity + SAME_NAME_BONUS, thresholded))
    return decks[matches[0]] if matches else None


def _match_pages(old: DeckSnapshot, new: DeckSnapshot) -> dict[int, SlideKey]:
    old_pages, new_keys = list(old.texts), [SlideKey(new.material, page) for page in new.texts]
    texts = list(old.texts.values()), list(new.texts.values())
    if texts[0] == texts[1]:
        return dict(zip(old_pages, new_keys, strict=True))
    return {old_pages[i]: new_keys[j] for i, j in match_slides(*texts).items()}
