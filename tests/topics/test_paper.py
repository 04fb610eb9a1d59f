import numpy as np
import pytest

import lector_widgets as lw
from lector_widgets.slides import Slides
from lector_widgets.topics.embeddings import compute_slide_vector
from lector_widgets.topics.extraction import drop_decks
from lector_widgets.topics.methods import lector_paper
from lector_widgets.topics.text.mentions import compute_topic_key
from tests.slide_fixtures import create_deck_slides
from tests.topics import reference_equations


@pytest.mark.parametrize(("d", "alpha", "k"), [(0.7, 0.25, 1e-3), (0.2, 0, 0.1), (1, 0.1, 1e-4)])
def test_matrix_and_rankings_match_reference(
    recursion_slides, tiny_encoder, d, alpha, k, monkeypatch
):
    monkeypatch.setattr(lector_paper, "_BLOCK_SIZE", 4)
    topics = lw.extract_topics(
        recursion_slides, "lector-paper", encoder=tiny_encoder, d=d, alpha=alpha, k=k
    )
    keys, expected = reference_equations.compute_matrix(recursion_slides, tiny_encoder, d, alpha, k)

    matrix = topics.matrix(1000).rename(columns=compute_topic_key)
    assert sorted(matrix) == sorted(keys)
    np.testing.assert_allclose(matrix[keys], expected, atol=1e-4)

    course = topics.keyphrases(1000, by="course")  # equation 19
    sums = [expected[:, keys.index(compute_topic_key(topic))].sum() for topic in course["topic"]]
    np.testing.assert_allclose(course["score"], sums, atol=1e-4)
    second_deck = topics.keyphrases(1000).query("material == 'week2'")
    sums = [
        expected[5:, keys.index(compute_topic_key(topic))].sum() for topic in second_deck["topic"]
    ]
    np.testing.assert_allclose(second_deck["score"], sums, atol=1e-4)


def test_slide_vector_weights_words_by_similarity_to_title():
    # φ is 2, so the products are ln 3 and 0, and the weights 3/4 and 1/4.
    title = np.array([[2 * np.log(3), 0, 0, 0]], np.float32)
    body = np.eye(4, dtype=np.float32)[:2]
    assert compute_slide_vector(title, title, body) == pytest.approx([0.75, 0.25, 0, 0])


def test_absent_topic_has_a_score_but_is_not_ranked(recursion_slides, tiny_encoder):
    topics = lw.extract_topics(recursion_slides, "lector-paper", encoder=tiny_encoder)
    assert topics.matrix(["node"]).loc[("week1", 2), "node"] > 0
    assert "node" not in set(topics.explain("week1", 2, n=100)["topic"])


def test_overlay_steps_count_once(tiny_encoder):
    final_step, other = (
        ("Stacks", "A stack has a top.\nA queue has a head."),
        ("Trees", "A tree is a graph."),
    )
    single, with_overlay = (
        lw.extract_topics(create_deck_slides(*slides), "lector-paper", encoder=tiny_encoder, d=1)
        for slides in ([final_step, other], [final_step, final_step, final_step, other])
    )
    assert len(with_overlay.matrix()) == 4
    scores = [
        topics.keyphrases(20).set_index("topic")["score"] for topics in (single, with_overlay)
    ]
    assert scores[1].to_dict() == pytest.approx(scores[0].to_dict())


def test_extract_topics_raises_when_option_is_invalid(recursion_slides, tiny_encoder):
    with pytest.raises(lw.InputError, match="from 0 to 1"):
        lw.extract_topics(recursion_slides, "lector-paper", encoder=tiny_encoder, d=2)
    with pytest.raises(TypeError, match="no option 'alhpa'"):
        lw.extract_topics(recursion_slides, "lector-paper", encoder=tiny_encoder, alhpa=0)


def test_drop_decks_keeps_the_method_options(recursion_slides, tiny_encoder):
    options = {"encoder": tiny_encoder, "d": 0.2, "alpha": 1.0, "k": 0.5}
    remaining = Slides({"week1": recursion_slides.decks["week1"]})
    dropped = drop_decks(lw.extract_topics(recursion_slides, "lector-paper", **options), ["week2"])
    assert dropped.matrix().equals(lw.extract_topics(remaining, "lector-paper", **options).matrix())
    default = lw.extract_topics(remaining, "lector-paper", encoder=tiny_encoder)
    assert not dropped.matrix().equals(default.matrix())
