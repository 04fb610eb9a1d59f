import numpy as np
import pandas as pd
import pytest

import lector_widgets as lw
from lector_widgets.highlights.scores import read_scores

TEXT = {"a": "one two three four five six", "b": "seven eight nine ten eleven"}


def read_rows(*rows):
    return lw.read_highlights(pd.DataFrame(rows, columns=["student", "section", "quote"]), TEXT)


def test_spellings_of_an_id_in_highlights_are_one_student():
    highlights = read_rows(("ab1", "a", "one"), ("AB1", "a", "two"), ("ａｂ１", "a", "one"))
    assert highlights.students == ["AB1"]
    assert highlights.matrix("a").sum(axis=1).to_dict() == {"AB1": 2}
    assert highlights.skipped["repeat"] == 1


def test_spellings_of_an_id_in_scores_are_one_student():
    scores = pd.DataFrame({"student": ["ab1", "AB1", "c"], "section": "a", "score": [1, 2, 3]})
    assert read_scores(scores)["student"].tolist() == ["AB1", "AB1", "c"]


def test_scores_match_highlights_regardless_of_case():
    rng = np.random.default_rng(0)
    pairs = [(f"ab{n}", section) for n in range(24) for section in TEXT]
    highlights = read_rows(
        *((id_, name, rng.choice(TEXT[name].split())) for id_, name in pairs if rng.random() < 0.7)
    )
    scores = pd.DataFrame(pairs, columns=["student", "section"]).assign(score=rng.random(48))
    respelled = scores.assign(student=scores["student"].str.replace("ab1", "AB1"))
    respelled.loc[::3, "section"] = respelled["section"].str.upper()
    for analyze in (
        lambda table: lw.highlight_benefit(highlights, table).table,
        lambda table: lw.highlight_signal(highlights, table, "amount", shuffles=19).table,
    ):
        pd.testing.assert_frame_equal(analyze(respelled), analyze(scores))


def test_without_students_drops_highlights_readers_and_unanchored_rows():
    rows = [("s1", "a", "one"), ("Teacher", "a", "two"), ("Teacher", "a", "zebra")]
    with pytest.warns(lw.InputWarning, match="could not be placed"):
        highlights = read_rows(*rows, ("ta", "a", None), ("s2", "a", None))
    remaining = highlights.without_students(["teacher", "ta", "unknown"])
    assert remaining.students == ["s1", "s2"]
    assert (remaining.table["student"].tolist(), len(remaining.unanchored)) == (["s1"], 0)
    assert remaining.skipped == highlights.skipped
    assert highlights.without_students("s1").students == ["Teacher", "s2", "ta"]
