import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone
from sklearn.exceptions import NotFittedError

import lector_widgets as lw
from lector_widgets.errors import InputError, InputWarning
from tests.slide_fixtures import create_deck_slides

MODELS = ["lector", "paper", "counts", "offsets", "previous"]


def create_jumps(rows, material="deck"):
    return pd.DataFrame(rows, columns=["student", "start", "end"]).assign(material=material)


def fit_recommender(rows, model="lector", length=12, types=None, **options):
    recommender = lw.PageRecommender(model, **options)
    return recommender.fit(create_jumps(rows), pages={"deck": length}, types=types)


JUMP_ROWS = [("a", 5, 2), ("b", 5, 2), ("c", 5, 2), ("c", 5, 9), ("a", 8, 5), ("b", 3, 4)]


@pytest.fixture(scope="module")
def lesson_topics():
    slides = create_deck_slides(
        ("Welcome", "The timetable and the rooms."),
        ("Recursion", "Recursion is a function that calls itself."),
        ("Hash tables", "A hash table maps keys to buckets."),
        ("Graphs", "A graph has vertices and edges."),
        ("Sorting", "Sorting puts items in order."),
        ("Exercise", "Solve it with recursion.\nRecursion needs care."),
    )
    return lw.extract_topics(slides, method="structure")


def test_counts_model_scores_are_jump_relevance():
    best = fit_recommender(JUMP_ROWS, "counts").recommend("deck", 5)
    assert best["page"].tolist()[:2] == [2, 9]
    assert best["score"].tolist() == pytest.approx([np.tanh(3), np.tanh(1 / 3), 0])
    assert best["reason"].tolist() == [
        "3 students went there from here",
        "1 student went there from here",
        "nothing points to that page",
    ]


def test_baselines_match_manual_calculation():
    assert fit_recommender(JUMP_ROWS, "offsets").recommend("deck", 10, 1).to_numpy().tolist() == [
        [7, pytest.approx(4 / 6), "3 pages back, like 67% of jumps"]
    ]
    previous = fit_recommender(JUMP_ROWS, "previous", min_distance=2)
    assert previous.recommend("deck", 4)["page"].tolist() == [2, 1]
    assert previous.recommend("deck", 1).empty


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 7), st.integers(1, 7)), max_size=15),
    st.sampled_from(MODELS),
    st.integers(1, 7),
    st.integers(1, 7),
    st.booleans(),
)
def test_recommend_returns_allowed_scores_in_order(rows, model, page, min_distance, earlier):
    recommender = fit_recommender(rows, model, 7, min_distance=min_distance, earlier=earlier)
    best, row = recommender.recommend("deck", page, 10), recommender.scores("deck").loc[page]
    allowed = {end for end in range(1, 8) if abs(end - page) >= min_distance}
    if earlier or model == "previous":
        allowed = {end for end in allowed if end < page}
    assert set(best["page"]) == set(row.dropna().index) == allowed
    assert best["score"].tolist() == pytest.approx(sorted(row.dropna(), reverse=True))
    assert all(best["reason"])
    if model == "lector" and allowed and not earlier:
        assert row.sum() == pytest.approx(1)


def test_several_students_outweigh_one_repeating_student():
    rows = [("a", 6, 2)] * 9 + [(student, 6, 10) for student in "bcdef"]
    best = fit_recommender(rows).recommend("deck", 6, 1)
    assert best["page"][0] == 10
    assert best["reason"][0].startswith("5 students went there from here")
    assert fit_recommender(rows, "counts").recommend("deck", 6)["page"][0] == 2


def test_popular_page_is_suggested_when_start_has_no_jumps():
    rows = [(f"s{start}{copy}", start, 4) for start in range(8, 25) for copy in range(2)]
    best = fit_recommender(rows, length=30).recommend("deck", 29, 1)
    assert best["page"][0] == 4
    assert "34 students" in best["reason"][0]
    assert "from here" not in best["reason"][0]


def test_deck_without_jumps_uses_offsets_of_other_decks():
    rows = [(f"s{start % 7}", start, start - 7) for start in range(8, 60)]
    recommender = lw.PageRecommender().fit(create_jumps(rows), pages={"new": 30})
    best = recommender.recommend("new", 20, 1)
    assert best[["page", "reason"]].to_numpy().tolist() == [[13, "7 pages back"]]


def test_content_only_model_suggests_definition(lesson_topics):
    best = lw.PageRecommender().fit(topics=lesson_topics).recommend("deck", 6, 1)
    assert best["page"][0] == 2
    assert best["reason"][0].lower().startswith("defines recursion")


def test_reason_combines_definition_and_jump_count(lesson_topics):
    jumps = create_jumps([(student, 6, 2) for student in "abc"])
    reason = lw.PageRecommender().fit(jumps, lesson_topics).recommend("deck", 6)["reason"][0]
    assert reason.lower() == "defines recursion; 3 students went there from here"


def test_definitions_prefer_title_to_earlier_mention():
    slides = create_deck_slides(
        ("Plan", "We study recursion and graphs."), ("Recursion", "It repeats.")
    )
    topics = lw.extract_topics(slides, method="structure")
    definitions = topics.definitions().set_index("topic")[["page", "titled"]]
    assert definitions.loc[topics.name("recursion")].tolist() == [2, True]
    assert definitions.loc[topics.name("graph")].tolist() == [1, False]


def test_paper_model_equals_similarity_without_jumps(english_topics):
    material = english_topics.pages[0][0]
    scores = lw.PageRecommender("paper").fit(topics=english_topics).scores(material).to_numpy()
    similarity = lw.page_similarity(english_topics, material, method="paper").to_numpy()
    off_diagonal = ~np.eye(len(scores), dtype=bool)
    assert scores[off_diagonal] == pytest.approx(similarity[off_diagonal])


@pytest.mark.parametrize("model", ["lector", "counts", "offsets"])
def test_suggestions_differ_by_student_type(model):
    rows = [(number, 6, 2 if number < 10 else 11) for number in range(20)]
    recommender = fit_recommender(rows, model, types=pd.Series(["A"] * 10 + ["B"] * 10))
    assert [recommender.recommend("deck", 6, student_type=label)["page"][0] for label in "AB"] == [
        2,
        11,
    ]


def test_earlier_argument_overrides_constructor():
    recommender = fit_recommender(JUMP_ROWS, earlier=True)
    assert recommender.recommend("deck", 2)["page"].tolist() == [1]
    assert len(recommender.recommend("deck", 2, earlier=False)) == 3


def test_clone_fitted_on_reordered_file_has_same_scores(tmp_path):
    recommender = lw.PageRecommender(min_distance=2).fit(create_jumps(JUMP_ROWS, 7))
    create_jumps(JUMP_ROWS[::-1], 7).to_csv(tmp_path / "jumps.csv", sep=";", index=False)
    cloned = clone(recommender).fit(tmp_path / "jumps.csv")
    assert cloned.materials_ == {"7": list(range(1, 10))}
    pd.testing.assert_frame_equal(cloned.scores("7"), recommender.scores(7))
    assert "5 jumps by 3 students in 1 material" in cloned._repr_mimebundle_()["text/html"]


def test_fit_warns_and_excludes_jumps_outside_deck():
    with pytest.warns(InputWarning, match="Left out 2 jumps .* in 'deck'"):
        recommender = fit_recommender(JUMP_ROWS, length=6)
    assert recommender.recommend("deck", 5, 20)["page"].max() == 6


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.recommend("dock", 1), "The materials are 'deck'"),
        (lambda model: model.recommend("deck", 13), "Its pages are 1 to 12"),
        (lambda model: model.recommend("deck", 1, 0), "n must be"),
        (lambda model: model.scores("deck", "Z"), "The types are 'A'"),
        (lambda model: model.fit(), "nothing to learn from"),
        (lambda model: model.fit([1, 2]), "Expected a table of jumps"),
        (lambda model: model.fit(create_jumps(JUMP_ROWS), "topics"), "Expected topics"),
        (lambda model: model.fit(create_jumps(JUMP_ROWS).drop(columns="end")), "end"),
        (lambda model: model.fit(create_jumps([("a", 0, 2)])), "start is '0', not a page number"),
        (lambda model: model.fit(create_jumps([(None, 1, 2)])), "student is blank"),
        (lambda model: model.fit(create_jumps([("a", 1, 99999)])), "the limit is 5,000"),
        (lambda model: model.fit(create_jumps(JUMP_ROWS), pages=12), "pages must give"),
        (lambda model: model.fit(create_jumps(JUMP_ROWS), types={"x": "A"}), "No student has both"),
        (lambda model: model.set_params(model="best").fit(), "There are 'lector', 'paper'"),
    ],
)
def test_invalid_input_raises_input_error(call, message):
    with pytest.raises(InputError, match=message):
        call(fit_recommender(JUMP_ROWS, types={"a": "A"}))


def test_recommend_raises_when_not_fitted():
    with pytest.raises(NotFittedError):
        lw.PageRecommender().recommend("deck", 1)
