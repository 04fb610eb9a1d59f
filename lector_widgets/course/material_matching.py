"""Matching the logs' materials to decks."""

from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
import pandas as pd

from lector_widgets.course.title_matching import Pair, match_titles, suggest_by_title
from lector_widgets.errors import SettingError
from lector_widgets.formatting import format_names
from lector_widgets.slides.discovery import find_deck_by_name

_MAX_SUGGESTIONS = 3
_MISMATCH_COST = 1e6


def match_materials(
    logged: pd.DataFrame,
    last_pages: Mapping[str, int],
    mapping: Mapping[str, str],
    copies: Mapping[str, str],
    transcripts: Collection[str],
) -> pd.DataFrame:
    """Return the logged materials with their `deck`, the criterion in `by`, or `likely` decks.

    Args:
        logged: material, name, highest_page, pages, is_video and is_platform, in the order of
            their use. Only a learning platform's materials are matched by title.
        last_pages: Each deck's last page, in the course's order.
        mapping: The deck of a material's id or name.
        copies: The deck that each skipped duplicate is a copy of.
        transcripts: The decks with timed pages. A video matches no other, except by `mapping`.
    """
    rows = []
    names = dict(zip(logged["material"], logged["name"].fillna(""), strict=True))
    for (material, name), is_video in zip(names.items(), logged["is_video"], strict=True):
        decks = transcripts if is_video else last_pages
        candidates = {
            "mapping": mapping.get(material, mapping.get(name)),
            "id": find_deck_by_name(material, decks, copies),
            "name": find_deck_by_name(name, decks, copies),
        }
        rows.append(next(((deck, by) for by, deck in candidates.items() if deck), (None, None)))
    matches = logged.reset_index(drop=True).join(pd.DataFrame(rows, columns=["deck", "by"]))
    title_matches = match_titles(names, _list_title_candidates(matches, last_pages, transcripts))
    if title_matches:
        title_decks = matches["material"].map(title_matches)
        matches["deck"] = matches["deck"].combine_first(title_decks)
        matches["by"] = matches["by"].astype(object).mask(title_decks.notna(), "title")

    by_title = suggest_by_title(names, _list_title_candidates(matches, last_pages, transcripts))
    by_length = _suggest_decks(matches, last_pages, transcripts)
    likely = [
        (by_title[material] or decks)[:_MAX_SUGGESTIONS]
        for material, decks in zip(names, by_length, strict=True)
    ]
    matches["likely"] = pd.Series(likely, dtype=object)
    return matches.drop(columns=["is_video", "is_platform"])


def validate_mapping_keys(mapping: Mapping[str, str], logged: pd.DataFrame) -> None:
    """Raise `SettingError` if `mapping` names a material that is not in the logs."""
    if unknown := mapping.keys() - {*logged["material"], *logged["name"].dropna()}:
        raise SettingError(
            f"materials names {min(unknown)!r}, which is not in the logs. Map a logged id to a "
            f"deck; the ids are: {format_names(logged['material'])}.",
            "materials",
        )


def fits_deck(material: Mapping[Any, Any], last_page: int) -> bool:
    """Return whether a logged material's length is consistent with a deck's `last_page`."""
    if pd.notna(material["pages"]):
        return bool(material["pages"] == last_page)
    return pd.isna(material["highest_page"]) or bool(material["highest_page"] <= last_page)


def describe_length(material: Mapping[Any, Any]) -> str:
    """Describe a material's length according to the logs."""
    if pd.notna(material["pages"]):
        return f"it has {material['pages']:.0f} pages"
    if pd.notna(material["highest_page"]):
        return f"read up to page {material['highest_page']:.0f}"
    return "no page is logged"


def _list_title_candidates(
    matches: pd.DataFrame, last_pages: Mapping[str, int], transcripts: Collection[str]
) -> list[Pair]:
    """Pair each unmatched material of a platform with the unmatched decks of its kind."""
    matched_decks = set(matches["deck"].dropna())
    return [
        (material["material"], deck)
        for material in matches[matches["deck"].isna() & matches["is_platform"]].to_dict("records")
        for deck in last_pages
        if deck not in matched_decks and material["is_video"] == (deck in transcripts)
    ]


def _suggest_decks(
    matches: pd.DataFrame, last_pages: Mapping[str, int], transcripts: Collection[str]
) -> list[list[str]]:
    """Rank the unmatched decks for each unmatched material, by length and by order in the course.

    The first suggestions come from the cheapest one-to-one assignment, so no two are the same deck
    while another would fit. A platform's file has no length, so its title alone decides, if it has
    one: most such files are not decks.
    """
    suggestions: list[list[str]] = [[] for _ in range(len(matches))]
    has_no_length = matches[["highest_page", "pages"]].isna().all(axis="columns")
    is_titled_file = matches["is_platform"] & matches["name"].notna() & has_no_length
    unmatched = np.flatnonzero(matches["deck"].isna() & (matches["is_video"] | ~is_titled_file))
    deck_positions = dict(zip(last_pages, np.linspace(0, 1, len(last_pages)), strict=True))
    matched_decks = set(matches["deck"].dropna())
    decks = [deck for deck in last_pages if deck not in matched_decks]
    if not (len(unmatched) and decks):
        return suggestions
    from scipy.optimize import linear_sum_assignment

    materials, positions = matches.to_dict("records"), np.linspace(0, 1, len(matches))
    costs = np.array(
        [
            [
                _compute_length_cost(materials[index], last_pages[deck])
                + (positions[index] - deck_positions[deck]) ** 2
                + _MISMATCH_COST * (materials[index]["is_video"] != (deck in transcripts))
                for deck in decks
            ]
            for index in unmatched
        ]
    )
    is_possible = costs < _MISMATCH_COST
    costs[linear_sum_assignment(costs)] = -1
    for index, row_costs, row_mask in zip(unmatched, costs, is_possible, strict=True):
        ranking = [column for column in np.argsort(row_costs, kind="stable") if row_mask[column]]
        suggestions[index] = [decks[column] for column in ranking[:_MAX_SUGGESTIONS]]
    return suggestions


def _compute_length_cost(material: Mapping[Any, Any], last_page: int) -> float:
    """Return 0 for an exact length, and otherwise 1 plus the deck's fraction of unread pages."""
    if not fits_deck(material, last_page):
        return _MISMATCH_COST
    if pd.notna(material["pages"]) or pd.isna(material["highest_page"]):
        return 0
    unread_fraction = 1 - float(material["highest_page"]) / max(last_page, 1)
    return (unread_fraction > 0) + unread_fraction
