"""An interrupted extraction encodes only the remaining slides, and gives the same result."""

import pytest

import lector_widgets as lw
from lector_widgets.topics import extraction
from lector_widgets.topics.encoding.encoder import Encoder
from tests.slide_fixtures import create_slides

FRUIT = ["apple", "banana", "lemon", "melon", "orange", "peach"]


@pytest.mark.parametrize("page_count", [2, 36])  # many decks, or one long one
def test_extraction_resumes_after_interruption(tiny_encoder, empty_cache, monkeypatch, page_count):
    slides = create_slides(
        (
            f"week{i // page_count}",
            i % page_count + 1,
            "",
            f"The {FRUIT[i % 6]} is no {FRUIT[i // 6]} tree.",
        )
        for i in range(36)
    )
    monkeypatch.setattr(extraction, "CHUNK_CHARACTERS", 150)
    calls, interrupt_at, encode = [], [], Encoder.encode

    def record_or_interrupt(self, texts, on_progress):
        if len(calls) in interrupt_at:
            raise KeyboardInterrupt
        calls.append([text for text, _ in texts])
        return encode(self, texts, on_progress)

    monkeypatch.setattr(Encoder, "encode", record_or_interrupt)
    expected = lw.extract_topics(slides, encoder=tiny_encoder, cache=False)
    expected_calls = calls.copy()
    assert len(expected_calls) > 4
    assert not empty_cache.exists()

    calls.clear()
    interrupt_at.append(3)
    with pytest.raises(KeyboardInterrupt):
        lw.extract_topics(slides, encoder=tiny_encoder)
    interrupt_at.clear()
    resumed = lw.extract_topics(slides, encoder=tiny_encoder)
    assert calls == expected_calls
    assert resumed.matrix().equals(expected.matrix())
    assert resumed.keyphrases(by="slide").equals(expected.keyphrases(by="slide"))
    assert len(list(empty_cache.rglob("topics-*"))) == len(slides.decks)
