import pytest
from hypothesis import given
from hypothesis import strategies as st

import lector_widgets as lw
from lector_widgets.review.slide_matching import SlideKey, match_slides
from tests.review.review_fixtures import create_count_topics, create_session, to_tuples
from tests.slide_fixtures import create_slides

TEXTS = {
    "S": "A stack returns the item that was pushed last, as a pile of plates does.",
    "s": "A stack returns the element that was pushed last, like a pile of plates.",
    "Q": "Queues serve whoever came first, so printers use one for their jobs.",
    "T": "木構造では、それぞれの節が子を持ち、根から葉へたどって探索する。",
    "t": "木構造では、それぞれの節点が子を持ち、根から葉へたどって探索できる。",
    "H": "Hashing maps keys to buckets in constant time on average.",
    "A": "Agenda: what comes next",
    "1": "Sorting steps\nSplit the array into two halves of equal size",
    "_": "\n",
}
TEXTS["2"] = TEXTS["1"] + "\nSort each half"
TEXTS["3"] = TEXTS["2"] + "\nMerge both runs"
TEXTS |= {new: TEXTS[old].replace("array", "list") for old, new in zip("123", "xyz", strict=True)}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("SQT", "TSQ", "120"),
        ("SQT", "HtQs", "321"),
        ("SQT", "SHT", "0-2"),  # replaced
        ("ASAQAT", "ATASAQ", "234501"),  # copies follow their sections
        ("SAQAT", "SQAT", "0-123"),
        ("SAAQ", "SAQ", "0--2"),  # either copy could be the remaining one
        ("S_Q_T", "SQ_T", "0-123"),
        ("S_QTH", "SQT_H", "0-124"),  # an empty slide with no matched neighbors
        ("123", "13", "0-1"),
        ("123", "xyz", "012"),
        ("123", "xz", "0-1"),
        ("12", "23", "-0"),
        ("3", "123", "2"),
    ],
)
def test_match_slides_returns_only_unambiguous_matches(old, new, expected):
    pairs = match_slides([TEXTS[c] for c in old], [TEXTS[c] for c in new])
    assert "".join(str(pairs.get(i, "-")) for i in range(len(old))) == expected


DECKS = st.lists(st.sampled_from(list(TEXTS.values())), min_size=1, max_size=9)


@given(DECKS, DECKS)
def test_matches_are_one_to_one_and_include_unique_texts(old, new):
    pairs = match_slides(old, new)
    assert len(set(pairs.values())) == len(pairs)
    for text in old:
        if text.strip() and old.count(text) == new.count(text) == 1:
            assert pairs[old.index(text)] == new.index(text)


def create_rows(**decks):
    return [
        (name, page, "", TEXTS[code])
        for name, codes in decks.items()
        for page, code in enumerate(codes, 1)
    ]


@pytest.mark.parametrize(
    ("before", "after", "expected"),
    [
        ({"w1": "SQT"}, {"w1": "HTQs"}, ("w1", 4, True)),
        ({"w1": "SQT"}, {"stacks": "QsT"}, ("stacks", 2, True)),
        ({"w1": "SQT"}, {"w1": "H12", "w2": "SQT"}, ("w2", 1, True)),
        ({"w1": "SQT"}, {"w1": "sQT", "w1 copy": "sQT"}, ("w1", 1, True)),
        ({"w1": "SQT"}, {"w1": "QT"}, ("w1", 1, False)),
        ({"w1": "SQT"}, {"w2": "SQT", "w3": "SQT"}, ("w1", 1, False)),
        ({"w1": "SQT", "duplicate": "SQT"}, {"duplicate": "SQT"}, ("w1", 1, False)),
        ({"w1": "SQT"}, {"w9": "SH123"}, ("w1", 1, False)),
    ],
)
def test_decisions_map_to_the_matching_deck(path, before, after, expected):
    create_session(path, create_count_topics(create_rows(**before))).decide(
        SlideKey("w1", 1), "reject", "stack"
    )
    table = lw.read_review(path, create_slides(create_rows(**after))).table
    assert to_tuples(table, "material", "page", "placed") == [expected]


def test_session_resumes_when_course_is_revised(path):
    first = create_session(path, create_count_topics(create_rows(w1="SQH")))
    first.decide(SlideKey("w1", 1), "reject", "stack")
    first.finish(SlideKey("w1", 1))
    first.decide(SlideKey("w1", 2), "add", "FIFO")
    revised = create_count_topics(create_rows(stacks="Hs"))
    second = create_session(path, revised)
    marks, _, unplaced = second.get_progress()
    assert marks[SlideKey("stacks", 2)]["stack"].action == "reject"
    assert [description for _, description in unplaced] == ["add FIFO"]
    with pytest.warns(lw.InputWarning, match="left out 1 decision"):
        reviewed = lw.read_review(path).apply(revised)
    assert "stack" not in reviewed
    assert "item" not in reviewed  # accepted, but since edited away

    second.decide(SlideKey("stacks", 2), "accept", "stack")
    rows = lw.read_review(path).table.query("term == 'stack'")
    assert to_tuples(rows, "material", "page", "action") == [("stacks", 2, "accept")]
