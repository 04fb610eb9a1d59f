import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import lector_widgets as lw
from lector_widgets.topics.encoding import checkpoint
from lector_widgets.topics.encoding.encoder import Encoder, WindowSplitter, _compute_overlaps
from lector_widgets.topics.text.tokenization import find_word_spans
from tests.slide_fixtures import (
    RECURSION_ROWS,
    create_deck_slides,
    create_slides,
    save_tiny_encoder,
)


@pytest.fixture
def encoded_texts(monkeypatch):
    """The texts that are passed to `Encoder.encode`."""
    texts, encode = [], Encoder.encode

    def record_texts(self, batch, *args):
        texts.extend(text for text, _ in batch)
        return encode(self, batch, *args)

    monkeypatch.setattr(Encoder, "encode", record_texts)
    return texts


def test_token_is_divided_when_it_spans_two_words():
    words, tokens = np.array([[0, 2], [2, 3]]), np.array([[0, 1], [1, 3], [3, 4]])
    assert _compute_overlaps(words, tokens).tolist() == [[1, 0.5, 0], [0, 0.5, 0]]


@given(text=st.text("ab the再帰関数,.\n", max_size=120), length=st.integers(3, 40))
def test_windows_cover_every_token_and_word(tiny_encoder, text, length):
    tokenizer = checkpoint.load_tokenizer(str(tiny_encoder), "")
    words = find_word_spans(text)
    windows = list(WindowSplitter(tokenizer, length).split(text, words))
    token_counts = np.zeros(len(words))
    for window in windows:
        assert len(window.ids) <= length
        token_counts[window.words] += window.overlaps.sum(1)
    assert token_counts.all()
    if len(words):
        tokens = [token for window in windows for token in window.ids[1:-1]]
        assert tokens == tokenizer(text, add_special_tokens=False)["input_ids"]


def test_slide_is_fully_encoded_when_longer_than_the_window():
    body = " ".join(f"The sample {i} has a mean." for i in range(300)) + " Beware of the outlier."
    topics = lw.extract_topics(create_deck_slides(("Samples", body)))
    words = topics.attention("deck", 1)
    assert words["word"].iloc[-1] == "outlier"
    assert (words["attention"] > 0).all()


def test_words_are_aligned_when_tokenizer_has_no_offsets(recursion_slides, tmp_path):
    directory = save_tiny_encoder(tmp_path / "bert", japanese=True)
    tokenizer = checkpoint.load_tokenizer(str(directory), "")
    assert not tokenizer.is_fast
    text = "再帰関数は call stack を使う。"
    (window,) = WindowSplitter(tokenizer, 100).split(text, find_word_spans(text))
    assert window.ids == tokenizer(text)["input_ids"]
    assert window.overlaps.sum(1).tolist() == [2, 2, 1, 4, 5, 1, 2]  # one token per character

    topics = lw.extract_topics(recursion_slides, "lector-paper", encoder=directory)
    assert "再帰関数" in set(topics.explain("week1", 5, n=20)["topic"])
    assert (topics.attention("week1", 5)["attention"] > 0).all()


def test_encoding_is_independent_of_batch_padding(tiny_encoder):
    encoder = Encoder(str(tiny_encoder), "", 1, "cpu")
    short, long = (
        (text, find_word_spans(text)) for text in ("the list", "the case of the empty list")
    )
    (unbatched,), (padded, _) = encoder.encode([short]), encoder.encode([short, long])
    np.testing.assert_allclose(unbatched.vectors, padded.vectors, atol=1e-5)
    np.testing.assert_allclose(unbatched.attention, padded.attention, atol=1e-5)


def test_cache_reencodes_only_the_edited_deck(
    recursion_slides, tiny_encoder, empty_cache, encoded_texts
):
    first = lw.extract_topics(recursion_slides, encoder=tiny_encoder)
    encoded_texts.clear()
    assert lw.extract_topics(recursion_slides, encoder=tiny_encoder).matrix().equals(first.matrix())
    assert encoded_texts == []

    edited = create_slides([*RECURSION_ROWS[:-1], ("week2", 2, "Trees", "A tree has a root.")])
    topics = lw.extract_topics(edited, encoder=tiny_encoder)
    assert encoded_texts == [slide.text for slide in edited.decks["week2"].slides]
    uncached = lw.extract_topics(edited, encoder=tiny_encoder, cache=False)
    np.testing.assert_allclose(
        topics.matrix(uncached.names), uncached.matrix(uncached.names), atol=1e-4
    )


def test_cache_is_invalidated_when_encoder_changes(recursion_slides, tmp_path):
    before, after = (
        lw.extract_topics(
            recursion_slides, encoder=save_tiny_encoder(tmp_path, seed=seed)
        ).attention("week1", 2)
        for seed in (1, 2)
    )
    assert not np.allclose(before["attention"], after["attention"])


def test_cache_entry_is_recomputed_when_corrupt(recursion_slides, tiny_encoder, empty_cache):
    expected = lw.extract_topics(recursion_slides, encoder=tiny_encoder).matrix()
    entries = list(empty_cache.rglob("topics-*"))
    assert len(entries) == 2
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:500])
    assert lw.extract_topics(recursion_slides, encoder=tiny_encoder).matrix().equals(expected)


def test_extraction_writes_nothing_when_cache_is_false(recursion_slides, tiny_encoder, empty_cache):
    lw.extract_topics(recursion_slides, encoder=tiny_encoder, cache=False)
    assert not empty_cache.exists()
