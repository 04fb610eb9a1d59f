"""A class of 20 in which s00 to s04 read least and fail, on a scale that has no default rule."""

import hashlib

import pandas as pd

from tests.course.course_fixtures import write_tables

STUDENTS = [f"s{index:02}" for index in range(20)]
FAILING = STUDENTS[:5]
DECKS = {
    "week1": ["Cell membrane", "Osmosis", "Active transport", "Ion channel"],
    "week2": ["Chromosome", "Mitosis", "Meiosis", "Crossover", "Gamete", "Zygote"],
}
SCORES_OUT_OF_20 = pd.DataFrame({"student": STUDENTS, "score": [6] * 5 + [15] * 15})


def hash_material(deck):
    return hashlib.md5(deck.encode()).hexdigest()[:8]


def create_events(student, material, page_count, start="2025-04-08 10:30:07"):
    """Return one session that shows each page for 61 seconds."""
    operations = ["OPEN", *["NEXT"] * (page_count - 1), "CLOSE"]
    return pd.DataFrame(
        {
            "student": student,
            "material": material,
            "operation": operations,
            "page": [1, *range(1, page_count + 1)],
            "time": pd.date_range(start, periods=page_count + 1, freq="61s"),
        }
    )


def create_log(get_material_id=str):
    sessions = [
        create_events(
            student,
            get_material_id(deck),
            2 if student in FAILING else len(titles),
            f"2025-04-{8 + 7 * week:02} 10:30:07",
        )
        for week, (deck, titles) in enumerate(DECKS.items())
        for student in STUDENTS
    ]
    return pd.concat(sessions, ignore_index=True)


def write_deck(path, titles):
    slides = (f"# {title}\n\nThe {title.lower()} is on this slide.\n" for title in titles)
    path.write_text("---\nmarp: true\n---\n" + "\n---\n\n".join(slides), encoding="utf-8")


def write_course(directory, settings=None, get_material_id=str, **tables):
    write_tables(
        directory, **{"log": create_log(get_material_id), "grades": SCORES_OUT_OF_20} | tables
    )
    for deck, titles in DECKS.items():
        write_deck(directory / f"{deck}.md", titles)
    if settings is not None:
        (directory / "lector.toml").write_text(settings, encoding="utf-8")
    return directory
