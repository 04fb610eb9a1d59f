import random
from itertools import product

import pytest

from lector_widgets.course.title_matching import match_titles, suggest_by_title


def apply_to_titles(function, titles, decks):
    return function({title: title for title in titles}, list(product(titles, decks)))


@pytest.mark.parametrize(
    ("title", "deck"),
    [
        ("File: Lecture 5", "lecture5"),
        ("File: Lecture 5", "Lecture 05 - Arrays"),
        ("File: Lecture 5: Arrays", "lecture_05"),
        ("Fichier : Séance 5", "seance-5"),
        ("Datei: Vorlesung 5.pdf", "Vorlesung_05"),
        ("ファイル：第５回", "第05回_配列"),
        ("Файл: Лекция 5", "лекция5"),
        ("File: Arrays Recap", "arrays_recap"),
        ("/asset-v1:U+CS+1+type@asset+block@Lecture%205.pdf?page=2", "lecture5"),
    ],
)
def test_title_matches_its_deck(title, deck):
    assert apply_to_titles(match_titles, [title], [deck, "lecture50", "lab5"]) == {title: deck}


@pytest.mark.parametrize(
    ("titles", "decks"),
    [
        (["File: Lecture 5"], ["lecture5a"]),
        (["File: Lecture 5"], ["Lecture 5.2"]),
        (["File: Lecture 5"], ["Lecture 5 solutions"]),
        (["File: Lecture 5"], ["Lecture 5 - Arrays", "Lecture 5 - Loops"]),
        (["File: Lecture 5", "URL: Lecture 5"], ["lecture5"]),
        (["File: Lecture 5: Arrays"], ["Lecture 5 - Loops"]),
        (["File: Arrays Recap Lecture"], ["arrays recap"]),
    ],
)
def test_ambiguous_title_is_suggested_and_not_matched(titles, decks):
    assert apply_to_titles(match_titles, titles, decks) == {}
    suggestions = apply_to_titles(suggest_by_title, titles, decks)
    assert {title: sorted(likely) for title, likely in suggestions.items()} == dict.fromkeys(
        titles, decks
    )


@pytest.mark.parametrize(
    ("title", "deck"),
    [("File: Lecture 1", "lecture12"), ("File: 1.2", "12"), ("File: Sample Exam", "lecture1")],
)
def test_unrelated_title_is_neither_matched_nor_suggested(title, deck):
    assert apply_to_titles(match_titles, [title], [deck]) == {}
    assert apply_to_titles(suggest_by_title, [title], [deck]) == {title: []}


def test_deck_is_suggested_only_for_its_closest_title():
    titles = ["File: Lab 5 Worksheet", "File: Lecture 5"]
    suggestions = apply_to_titles(suggest_by_title, titles, ["lec5"])
    assert suggestions == {"File: Lab 5 Worksheet": [], "File: Lecture 5": ["lec5"]}


@pytest.mark.parametrize("seed", range(20))
def test_numbered_titles_match_the_deck_with_their_number_in_any_order(seed):
    generator = random.Random(seed)
    formats = ["lecture{}", "Lecture {:02}", "LECTURE_{:03} - Arrays"]
    decks = {n: generator.choice(formats).format(n) for n in generator.sample(range(1, 25), 12)}
    numbers = generator.sample(range(1, 25), 12)
    titles = [f"File: {kind} {n}" for n in numbers for kind in ("Lecture", "Lab")]
    expected = {f"File: Lecture {n}": decks[n] for n in numbers if n in decks}
    assert apply_to_titles(match_titles, titles, decks.values()) == expected
