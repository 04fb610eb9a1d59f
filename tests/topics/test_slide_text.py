"""Topics of slides with a recurring agenda, superscripts or subscripts."""

import pandas as pd

import lector_widgets as lw


def extract_topics(rows, method):
    table = pd.DataFrame(rows, columns=["title", "body"])
    slides = lw.read_slides(table.assign(material="a", page=table.index + 1))
    return lw.extract_topics(slides, method)


def test_recurring_agenda_counts_once():
    rows = []
    for number, subject in enumerate(["osmosis", "mitosis", "glycolysis", "meiosis", "lysis"]):
        rows += [(f"Part {number}", "membranes\nenzymes"), ("", f"{subject} and cells")]
    topics = extract_topics(rows, "binary")
    scores = topics.keyphrases(20).set_index("topic")["score"]
    assert scores[["membranes", "osmosis", "cells"]].tolist() == [1, 1, 5]


def test_subscript_spelling_is_the_same_topic():
    topics = extract_topics([("Air", "It holds CO₂"), ("Sea", "It holds CO₂, or CO2")], "structure")
    assert [name for name in topics.names if "CO" in name] == ["CO₂"]


def test_power_of_ten_is_not_part_of_a_topic():
    topics = extract_topics([("Sepsis", "It takes 10⁶ cells")], "structure")
    assert sorted(topics.names) == ["Sepsis", "cells"]
