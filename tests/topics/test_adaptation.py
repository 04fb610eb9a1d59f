"""Domain adaptation of an encoder."""

import numpy as np
import pytest

import lector_widgets as lw
from lector_widgets.topics import adaptation


def test_adaptation_lowers_loss_and_saves_an_encoder(
    recursion_slides, tiny_encoder, tmp_path, monkeypatch
):
    losses, train = [], adaptation._train_masked_lm
    monkeypatch.setattr(adaptation, "_train_masked_lm", lambda *args: losses.extend(train(*args)))
    directory = lw.adapt_encoder(
        recursion_slides, tmp_path / "a", encoder=tiny_encoder, epochs=120, learning_rate=3e-3
    )
    assert np.mean(losses[-15:]) < 0.9 * np.mean(losses[:15])
    before, after = (
        lw.extract_topics(recursion_slides, encoder=encoder).attention("week1", 2)
        for encoder in (tiny_encoder, directory)
    )
    assert not np.allclose(before["attention"], after["attention"])
    with pytest.raises(lw.InputError, match="in use"):
        lw.adapt_encoder(recursion_slides, directory, encoder=tiny_encoder)


def test_adaptation_is_reproducible_and_atomic(
    recursion_slides, tiny_encoder, tmp_path, monkeypatch
):
    first, second = (
        lw.adapt_encoder(recursion_slides, tmp_path / name, encoder=tiny_encoder) for name in "ab"
    )
    assert (first / "model.safetensors").read_bytes() == (second / "model.safetensors").read_bytes()

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(adaptation, "_train_masked_lm", interrupt)
    with pytest.raises(KeyboardInterrupt):
        lw.adapt_encoder(recursion_slides, tmp_path / "c", encoder=tiny_encoder)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["a", "b"]
