import io

import numpy as np
import pandas as pd
import pytest
import traitlets
from hypothesis import given
from hypothesis import strategies as st

import lector_widgets as lw
from lector_widgets.learners.catalogue import ENGAGED, OPENED, Catalogue
from lector_widgets.learners.recommendation import recommend_pages

TOPICS = {1: ["loops"], 2: ["loops"], 3: ["再帰"], 4: ["sorting", "graphs"], 5: []}
VISITS = [
    ("ann", 1, True),
    ("ann", 1, False),
    ("ann", 3, False),
    *[(name, 4, True) for name in ("bo", "cy", "di", "ed", "flo")],
    ("bo", 2, True),
    ("cy", 3, True),
    ("di", 3, True),
    ("di", 5, False),
]


def create_events(visits):
    names = list(dict.fromkeys(name for _, page, _ in visits for name in TOPICS[page]))
    width = max(1, *(len(TOPICS[page]) for _, page, _ in visits))
    indices = [[*map(names.index, TOPICS[page]), -1, -1][:width] for _, page, _ in visits]
    topics = np.array(indices, np.int32)
    table = pd.DataFrame(visits, columns=["student", "page", "engaged"])
    table = table.assign(material="deck", time=np.arange(len(table), dtype=float), new_visit=False)
    table = table.astype({"student": "category", "material": "category"})
    return lw.Events(table, topics, 0.5 * (topics >= 0), names)


def summarize_catalogue(catalogue):
    return {
        page: (
            [catalogue.names[topic] for topic in catalogue.topics[row] if topic >= 0],
            {student: catalogue.get_read_status(student)[row] for student in catalogue.students},
            catalogue.readers[row],
        )
        for row, page in enumerate(catalogue.pages["page"])
    }


@pytest.fixture(scope="module")
def model():
    return lw.TrueLearn("ink").fit(create_events(VISITS))


def test_catalogue_marks_page_engaged_after_any_engaged_visit():
    pages = summarize_catalogue(Catalogue.from_events(create_events(VISITS)))
    assert [pages[page][1]["ann"] for page in TOPICS] == [ENGAGED, 0, OPENED, 0, 0]
    assert [pages[page][2] for page in TOPICS] == [1, 1, 2, 5, 0]
    assert {page: summary[0] for page, summary in pages.items()} == TOPICS


VISIT_LISTS = st.lists(
    st.tuples(st.sampled_from("abc"), st.integers(1, 5), st.booleans()), min_size=1, max_size=8
)


@given(VISIT_LISTS, VISIT_LISTS)
def test_restored_and_extended_catalogue_equals_batch_catalogue(first, second):
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **Catalogue.from_events(create_events(first)).to_arrays())
    file.seek(0)
    extended = Catalogue.from_arrays(np.load(file)).merge_events(create_events(second))
    assert summarize_catalogue(extended) == summarize_catalogue(
        Catalogue.from_events(create_events(first + second))
    )


def test_catalogue_includes_unopened_slides(english_topics):
    events = lw.engagement(lw.demo_course("en").logs, english_topics).take(np.arange(3))
    assert len(Catalogue.from_events(events).pages) == len(english_topics.pages)


def test_popularity_ranks_by_readers_and_keeps_skimmed_pages(model):
    table = recommend_pages(model, "ann", balance={"popularity": 3})
    assert table["page"].tolist() == [4, 3, 2, 5]
    assert table["score"].tolist() == [7 / 8, 5 / 8, 3 / 8, 1 / 8]
    assert table["reason"].tolist() == [
        "Read by 5 of 6 students.",
        "Read by 2 of 6 students. You only skimmed it.",
        "Read by 1 of 6 students.",
        "You have not read it yet.",
    ]


def test_edits_change_recommendations_but_not_model(model):
    def get_top_page(balance, edits=None):
        return recommend_pages(model, "ann", 1, balance={balance: 1}, edits=edits).iloc[0]

    assert get_top_page("interest")["page"] == 2
    assert get_top_page("interest", {"graphs": {"interest": 9}})["reason"].endswith("in “graphs”.")
    assert get_top_page("interest")["page"] == 2
    extreme_edits = {"loops": {"knowledge": 9}, "再帰": {"knowledge": -9}}
    assert get_top_page("novelty", extreme_edits)["page"] == 4
    table = recommend_pages(model, "ann", balance={"novelty": 1}, edits=extreme_edits)
    reasons = table.set_index("page")["reason"]
    assert reasons[2] == "A refresher in “loops”."
    assert reasons[3].startswith("A step up in “再帰”.")


def test_new_student_gets_all_pages_without_interest_reason(model):
    table = recommend_pages(model, "newcomer", 9, balance={"interest": 9, "popularity": 1})
    assert table["page"].tolist()[:2] == [4, 3]
    assert len(table) == len(TOPICS)
    assert not table["reason"].str.contains("interest").any()


def test_revisit_appends_read_pages_after_unread(model):
    options = {"balance": {"popularity": 1}, "revisit": True}
    table = recommend_pages(model, "di", 4, **options)
    assert table["page"].tolist() == [1, 2, 5, 4]
    assert table["reason"][3] == "Read by 5 of 6 students. You have read it."
    assert recommend_pages(model, "di", 3, **options)["page"].tolist() == [1, 2, 5]


def test_recommendations_are_empty_when_all_pages_are_read():
    table = recommend_pages(lw.TrueLearn("ink").fit(create_events([("ann", 1, True)])), "ann")
    assert table.empty
    assert list(table) == ["material", "page", "score", "reason"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"n": 0}, "whole number"),
        ({"balance": {"fun": 1}}, "balance must"),
        ({"balance": {"interest": 0}}, "at least one positive"),
        ({"balance": {"interest": 1, "novelty": -1}}, "non-negative"),
        ({"edits": {"cats": {"interest": 1}}}, "no topic 'cats'"),
        ({"edits": {"loops": {"interest": float("nan")}}}, "must be a dict of numbers"),
        ({"edits": {"loops": 2}}, "must be a dict of numbers"),
    ],
)
def test_recommend_pages_raises_for_invalid_arguments(model, arguments, message):
    with pytest.raises(lw.InputError, match=message):
        recommend_pages(model, "ann", **arguments)


def test_view_keeps_edits_per_student_until_reset(model):
    edits = {"graphs": {"interest": 9.0}}
    view = lw.LearnerView(create_events(VISITS), model, student="ann", edits=edits, moment=1)
    assert view.suggestions.equals(recommend_pages(model, "ann", edits=edits, revisit=True))
    view.student = "bo"
    assert (view.edits, view.moment) == ({}, None)
    view.student, view.balance = "ann", {"novelty": 2}
    assert (view.edits, view.balance) == (edits, {"interest": 0, "novelty": 1, "popularity": 0})
    view.reset()
    assert view.suggestions.equals(recommend_pages(model, "ann", revisit=True))
    for name, value in [("student", "zed"), ("edits", {"cats": {}}), ("balance", {})]:
        with pytest.raises(traitlets.TraitError):
            setattr(view, name, value)


def test_view_hides_small_groups_and_sends_ids_once(model):
    view = lw.LearnerView(create_events(VISITS), model)
    course_response, student_response, _ = view._preloaded
    names = course_response["fields"]["names"]
    quartiles = np.frombuffer(course_response["buffers"][0], np.float32).reshape(-1, 2, 3)
    assert np.isnan(quartiles[names.index("loops")]).all()
    expected = model.state("ed").loc["graphs", ["interest", "knowledge"]].tolist()
    assert quartiles[names.index("graphs"), :, 1] == pytest.approx(expected)
    history = np.frombuffer(student_response["buffers"][0], np.float32).reshape(-1, 6)
    assert history[:, :2].tolist() == [[0, 0], [1, 0], [2, 1]]
    assert history[1, 2:] == pytest.approx(model.state("ann").loc["loops"].tolist()[:4])
    assert "'ann'" not in str(view._preloaded)


def test_view_raises_when_model_lacks_student(model):
    with pytest.raises(lw.InputError, match="has not seen 'zed'"):
        lw.LearnerView(create_events([("zed", 1, True)]), model)
