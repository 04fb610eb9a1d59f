from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import lector_widgets as lw
from tests.latent.student_simulation import convert_to_letters, simulate_students

FEATURES, SCORES = simulate_students(40)
FORMAT_1_PATH = Path(__file__).with_name("format-1.safetensors")


@pytest.mark.parametrize("scores", [None, SCORES, convert_to_letters(SCORES), SCORES < 65])
def test_load_restores_saved_model(scores, tmp_path):
    vae = lw.BetaVAE(2, max_steps=5, random_state=None).fit(FEATURES.assign(既読=SCORES), scores)
    vae.save(tmp_path / "model.safetensors")
    loaded, features = lw.BetaVAE.load(tmp_path / "model.safetensors"), FEATURES.assign(既読=1)
    assert np.array_equal(loaded.sample(features), vae.sample(features))
    assert np.array_equal(loaded.inverse_transform([0, 1]), vae.inverse_transform([0, 1]))
    assert loaded.axis_names_ == vae.axis_names_
    assert b"s0-1" not in (tmp_path / "model.safetensors").read_bytes()
    if scores is not None:
        assert repr(loaded.predict(features)) == repr(vae.predict(features))


def test_load_reads_format_1():
    vae, student = lw.BetaVAE.load(FORMAT_1_PATH), [[50, 60, 40, 90, 100, 20, 30]]
    assert list(vae.feature_names_in_) == list(FEATURES)
    assert vae.transform(student)[0] == pytest.approx([-1.28239, -0.39322], abs=1e-4)
    assert vae.predict(student)[0] == pytest.approx(76.838, abs=1e-2)
    assert vae.inverse_transform([0, 0])[0] == pytest.approx(70.019, abs=1e-2)


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"version": "2"}, "newer Lector wrote this, in format 2"),
        ({"format": "pt"}, "not a saved BetaVAE"),
        ({"model": "{}"}, "damaged"),
    ],
)
def test_load_raises_when_metadata_is_invalid(metadata, message, tmp_path):
    with safe_open(FORMAT_1_PATH, "np") as file:
        save_file(
            load_file(FORMAT_1_PATH), tmp_path / "model.safetensors", file.metadata() | metadata
        )
    with pytest.raises(lw.InputError, match=message):
        lw.BetaVAE.load(tmp_path / "model.safetensors")


def test_load_raises_when_file_is_missing_or_not_a_model(tmp_path):
    with pytest.raises(lw.InputError, match="no such file"):
        lw.BetaVAE.load(tmp_path / "model.safetensors")
    for content in (b"", b"student,score\n", FORMAT_1_PATH.read_bytes()[:-9]):
        (tmp_path / "model.safetensors").write_bytes(content)
        with pytest.raises(lw.InputError, match="not a saved BetaVAE"):
            lw.BetaVAE.load(tmp_path / "model.safetensors")


def test_save_preserves_existing_file_when_write_fails(fitted_vae, tmp_path, monkeypatch):
    def raise_disk_full(path, _):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    (tmp_path / "model.safetensors").write_text("old")
    monkeypatch.setattr(Path, "write_bytes", raise_disk_full)
    with pytest.raises(lw.InputError, match="No space left"):
        fitted_vae.save(tmp_path / "model.safetensors")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
