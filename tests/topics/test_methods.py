import inspect
import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lector_widgets as lw
from lector_widgets.topics.methods import METHODS
from lector_widgets.topics.methods.baselines import _compute_relevance, compute_pagerank
from tests.slide_fixtures import create_deck_slides, create_slides


def get_slide_scores(topics, page=1):
    return topics.explain("deck", page, 50).set_index("topic")["score"].to_dict()


@pytest.mark.parametrize("method", METHODS)
def test_every_method_returns_consistent_tables(recursion_slides, tiny_encoder, method):
    topics = lw.extract_topics(recursion_slides, method, encoder=tiny_encoder)
    columns = ["rank", "topic", "score"]
    assert list(topics.keyphrases(3, by="course")) == columns
    assert list(topics.keyphrases(3)) == ["material", *columns]
    by_slide = topics.keyphrases(3, by="slide")
    assert list(by_slide) == ["material", "page", *columns]

    matrix = topics.matrix(topics.names)
    assert list(matrix.index) == list(
        recursion_slides.table[["material", "page"]].itertuples(index=False)
    )
    assert (matrix >= 0).all(axis=None)
    assert not matrix.loc["week1", 4].any()
    for material, page, _, topic, score in by_slide.itertuples(index=False):
        assert matrix.loc[(material, page), topic] == pytest.approx(score)
        assert topic in set(topics.mentions(material, page)["topic"])
    explained = topics.explain("week1", 2)
    np.testing.assert_allclose(explained[list(topics.parts)].sum(axis=1), explained["score"])


WORD_LISTS = st.lists(
    st.sampled_from(["heap", "the", "再帰", "binary tree", "42", "(BT)", ":", "\n"]), max_size=5
)


@pytest.mark.parametrize("method", METHODS)
@settings(max_examples=12)
@given(slides=st.lists(st.tuples(WORD_LISTS.map(" ".join), WORD_LISTS.map(" ".join)), max_size=3))
def test_scores_are_finite_for_any_small_deck(tiny_encoder, method, slides):
    topics = lw.extract_topics(
        create_deck_slides(("Stack", ""), *slides), method, encoder=tiny_encoder, cache=False
    )
    assert np.isfinite(topics.matrix()).all(axis=None)
    assert np.isfinite(topics.keyphrases()["score"]).all()


def test_tfidf_and_binary_match_manual_calculation():
    slides = create_deck_slides(("", "heap, heap, tree"), ("", "tree, graph"), ("", "graph"))
    expected = {"heap": 2 * math.log(4 / 1), "tree": math.log(4 / 2)}
    assert get_slide_scores(lw.extract_topics(slides, "tfidf")) == pytest.approx(expected)
    counts = lw.extract_topics(slides, "binary").keyphrases().set_index("topic")["score"]
    assert counts.to_dict() == {"heap": 1, "tree": 2, "graph": 2}


def test_pagerank_matches_networkx():
    import networkx

    graph = networkx.connected_watts_strogatz_graph(20, 4, 0.5, seed=1)
    expected = networkx.pagerank(graph, tol=1e-10)
    ranks = compute_pagerank(np.array(graph.edges), 20)
    np.testing.assert_allclose(ranks / 20, [expected[node] for node in range(20)], atol=1e-6)


def test_textrank_matches_manual_calculation():
    # In a path of three, an end has e = 0.15 + 0.85 m / 2 and the middle m = 0.15 + 0.85 · 2e.
    end = 0.21375 / 0.2775
    topics = lw.extract_topics(create_deck_slides(("", "page table, page fault, disk")), "textrank")
    pair = end + 0.15 + 1.7 * end
    assert get_slide_scores(topics) == pytest.approx(
        {"page table": pair, "page fault": pair, "disk": 0.15}, 1e-5
    )


def test_relevance_is_higher_for_the_dominant_phrase():
    words = np.array([[1, 0], [1, 0], [1, 0], [0, 1]], np.float32)
    assert _compute_relevance(words[:1], words[:3]) == pytest.approx(1)
    assert _compute_relevance(words[:1], words) > _compute_relevance(words[3:], words)


@pytest.mark.parametrize("method", ["lector", "structure"])
def test_variants_acronyms_and_nested_phrases_are_merged(tiny_encoder, method):
    slides = create_deck_slides(
        ("Virtual Machines", "A virtual machine (VM) runs on a host."),
        ("Memory", "Each VM has a page table.\nThe page table is large."),
        ("Estimates", "A maximum absolute penalty (MAP) is not a map."),
    )
    topics = lw.extract_topics(slides, method, encoder=tiny_encoder)
    assert topics.occurrences("VM")["page"].tolist() == [1, 2]
    assert topics.name("VM") == topics.name("virtual machines")
    assert topics.name("map") != topics.name("maximum absolute penalty")
    assert {"page table", "page", "table"} & get_slide_scores(topics, 2).keys() == {"page table"}


def test_nested_phrase_is_ranked_when_it_also_occurs_separately():
    slides = create_deck_slides(
        ("Trees", "A tree is a graph.\nThe tree has a root.\nA binary tree has two sides.")
    )
    assert {"tree", "binary tree"} <= get_slide_scores(
        lw.extract_topics(slides, "structure")
    ).keys()


def test_titles_and_definitions_outscore_code_and_credits():
    body = "A deque is a list.\nWe saw a quokka.\nx = lemur(1)\nSource: wombat"
    slides = create_deck_slides(("Animals", ""), ("Heap", body))
    scores_by_topic = get_slide_scores(lw.extract_topics(slides, "structure"), 2)
    assert min(scores_by_topic["Heap"], scores_by_topic["deque"]) > scores_by_topic["quokka"]
    assert scores_by_topic["quokka"] > max(scores_by_topic["lemur"], scores_by_topic["wombat"])


def test_untitled_slide_inherits_the_previous_title(tiny_encoder):
    def compute_untitled_vector(title):
        slides = create_deck_slides(
            ("Course", "cover"), (title, "notes"), ("", "heap tree list graph")
        )
        return lw.extract_topics(slides, encoder=tiny_encoder)._corpus.concat_arrays(
            "slide_vectors"
        )[2]

    assert not np.allclose(
        compute_untitled_vector("Heaps"), compute_untitled_vector("Graphs"), atol=1e-3
    )


def test_default_method_finds_the_demo_key_terms(english_topics, japanese_topics):
    assert english_topics.explain("03-sampling", 8)["topic"][0] == "standard error"
    assert japanese_topics.explain("03-recursion", 4)["topic"][0] == "基底条件"
    for topics, language in ((english_topics, "en"), (japanese_topics, "ja")):
        syllabus = lw.demo_course(language).folder / "syllabus.csv"
        metrics = lw.evaluate_topics(topics, syllabus).curve.loc[10]
        assert metrics["f1"] > 50 > 5 * metrics["chance"]


def test_structure_keeps_held_out_f1_on_real_courses(real_data):
    from benchmarks.courses import compute_f1_at_k, load_deck_courses
    from benchmarks.fit import Trainer
    from benchmarks.quality import get_rankings

    trainer = Trainer("structure")
    min_f1_scores = [26, 32, 28, 40, 18, 20]
    for course, min_f1 in zip(load_deck_courses(), min_f1_scores, strict=True):
        topics = lw.extract_topics(course.slides, "structure", weights=trainer.fit(course.name))
        assert compute_f1_at_k(10, get_rankings(topics, 15), course.gold) > min_f1, course.name


def test_default_method_keeps_held_out_f1_on_pittsburgh_courses(real_data):
    from benchmarks.courses import PITTSBURGH, load_deck_courses
    from benchmarks.quality import compute_pooled_f1, create_ranker

    default_method = inspect.signature(lw.extract_topics).parameters["method"].default
    courses = [course for course in load_deck_courses() if course.name in PITTSBURGH]
    # The benchmark gives 34.2, and 32.3 for `structure`, which uses no encoder.
    assert compute_pooled_f1(10, courses, create_ranker(default_method)) > 33.5


def test_extract_topics_raises_when_input_is_invalid(recursion_slides):
    with pytest.raises(lw.InputError, match="Set method to one of: lector"):
        lw.extract_topics(recursion_slides, "keybert")
    with pytest.raises(lw.InputError, match="Call read_slides"):
        lw.extract_topics(recursion_slides.table)
    with pytest.raises(lw.InputError, match="no nouns"):
        lw.extract_topics(create_deck_slides(("1 + 1", "= 2")), "structure")


def test_extraction_succeeds_when_some_decks_have_no_topics(tiny_encoder):
    slides = create_slides([("a", 1, "", ""), ("b", 1, "Heaps", "A heap."), ("c", 1, "", "= 2")])
    for method in METHODS:
        keyphrases = lw.extract_topics(slides, method, encoder=tiny_encoder).keyphrases()
        assert set(keyphrases["material"]) == {"b"}
