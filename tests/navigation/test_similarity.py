import math
import sys
from types import SimpleNamespace

import numpy as np
import pytest

import lector_widgets as lw
from lector_widgets.navigation import clusters
from lector_widgets.navigation.clusters import compute_class_idf, page_clusters
from tests.slide_fixtures import create_deck_slides, create_slides

COOKING = ["flour", "butter", "sugar", "oven", "dough", "bread", "cake"]
SPACE = ["planet", "orbit", "galaxy", "telescope", "comet", "asteroid", "nebula"]


def create_pages(words):
    return [
        ("", f"The {words[i]} and the {words[i - 1]} and the {words[i - 2]}.") for i in range(7)
    ]


@pytest.fixture(autouse=True)
def clear_cluster_cache():
    clusters._run_umap_hdbscan.cache_clear()


def create_umap_stub(get_points):
    model = SimpleNamespace(fit_transform=lambda vectors: get_points(len(vectors)))
    return SimpleNamespace(UMAP=lambda **_: model)


def test_page_similarity_matches_manual_calculation():
    deck = create_deck_slides(
        ("", "The cat and the dog."), ("", "The cat."), ("", ""), ("", "The fish.")
    )
    similarity = lw.page_similarity(lw.extract_topics(deck, "binary"), "deck")
    cat, dog = math.log(1 + 4 / 2), math.log(1 + 4 / 1)
    expected = np.eye(4)
    expected[0, 1] = expected[1, 0] = cat / math.hypot(cat, dog)
    np.testing.assert_allclose(similarity, expected)
    assert list(similarity.index) == list(similarity.columns) == [1, 2, 3, 4]


@pytest.mark.parametrize("method", ["lector", "lector-paper", "structure", "tfidf", "textrank"])
def test_page_similarity_supports_every_topic_method(recursion_slides, tiny_encoder, method):
    topics = lw.extract_topics(recursion_slides, method, encoder=tiny_encoder)
    similarity = lw.page_similarity(topics, "week1").to_numpy()
    np.testing.assert_allclose(similarity, similarity.T)
    assert similarity.min() >= 0
    assert similarity[3].tolist() == [0, 0, 0, 1, 0]  # the blank page
    material_scores = topics.material_matrix("week2")
    all_scores = topics.matrix(list(material_scores.columns)).loc["week2"]
    np.testing.assert_allclose(
        material_scores, all_scores.where(material_scores != 0, 0), atol=1e-6
    )


@pytest.mark.parametrize("method", ["lector", "paper"])
@pytest.mark.parametrize("length", [1, 2, 10])
def test_page_similarity_handles_short_decks(tiny_encoder, monkeypatch, method, length):
    monkeypatch.setitem(sys.modules, "umap", create_umap_stub(lambda n: np.zeros((n, 5))))
    deck = create_deck_slides(*(create_pages(COOKING) + create_pages(SPACE))[:length])
    similarity = lw.page_similarity(lw.extract_topics(deck, encoder=tiny_encoder), "deck", method)
    assert np.diag(similarity).tolist() == [1] * length
    if length == 10:
        assert similarity.loc[1, 2] > similarity.loc[1, 10] == 0


@pytest.mark.parametrize("method", ["lector", "paper"])
def test_blank_material_has_identity_similarity(tiny_encoder, method):
    with pytest.warns(lw.InputWarning, match="no text"):
        slides = create_slides([("a", 1, "Lists", ""), ("b", 1, "", ""), ("b", 2, "", "")])
    topics = lw.extract_topics(slides, encoder=tiny_encoder)
    np.testing.assert_array_equal(lw.page_similarity(topics, "b", method), np.eye(2))
    assert "No clusters formed in 2 pages" in page_clusters(topics, "b")._repr_html_()


def test_class_idf_matches_manual_calculation():
    # The mean is 4 terms per cluster, and the term frequencies are 3, 5 and 0.
    idf = compute_class_idf(np.array([[3.0, 1, 0], [0, 4, 0]]))
    np.testing.assert_allclose(idf, [math.log(1 + 4 / 3), math.log(1 + 4 / 5), 0])


def test_page_clusters_returns_members_keywords_and_mixes(tiny_encoder, monkeypatch):
    points = np.repeat([[0.0], [9], [np.nan]], [7, 7, 1], axis=0)
    monkeypatch.setitem(sys.modules, "umap", create_umap_stub(lambda _: points))
    mixed_page = ("", "The cake and the cake and the cake and the comet.")
    deck = create_deck_slides(*create_pages(COOKING), *create_pages(SPACE), mixed_page, ("", ""))
    result = page_clusters(lw.extract_topics(deck, encoder=tiny_encoder), "deck")
    assert result.members.fillna(0).tolist() == [1] * 7 + [2] * 7 + [0, 0]
    assert set(result.keywords(7).query("cluster == 2")["keyword"]) == set(SPACE)
    assert result.weights.loc[1, "cake"] == pytest.approx(3 * math.log(1 + 21 / 3))
    np.testing.assert_allclose(result.mixes.loc[[1, 15, 16]], [[1, 0], [0.75, 0.25], [0, 0]])
    assert repr(result) == "<PageClusters: 2 clusters in 16 pages; 2 pages in none>"
    assert result.table["pages"][1] == [1, 2, 3, 4, 5, 6, 7]


def test_real_umap_and_encoder_separate_two_subjects():
    topics = lw.extract_topics(create_deck_slides(*create_pages(COOKING), *create_pages(SPACE)))
    assert page_clusters(topics, "deck").members.tolist() == [1] * 7 + [2] * 7
    expected = np.kron(np.eye(2), np.ones((7, 7)))
    np.testing.assert_allclose(lw.page_similarity(topics, "deck", "paper"), expected)


def test_page_similarity_raises_for_invalid_arguments(recursion_slides):
    topics_without_encoder = lw.extract_topics(recursion_slides, "structure")
    with pytest.raises(lw.InputError, match="'week1', 'week2'"):
        lw.page_similarity(topics_without_encoder, "week9")
    with pytest.raises(lw.InputError, match="'lector' or 'paper'"):
        lw.page_similarity(topics_without_encoder, "week1", "bert")
    with pytest.raises(lw.InputError, match="uses no encoder"):
        lw.page_similarity(topics_without_encoder, "week1", "paper")
    with pytest.raises(lw.InputError, match="extract_topics"):
        lw.page_similarity(recursion_slides, "week1")
