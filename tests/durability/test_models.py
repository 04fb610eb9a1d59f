"""A saved model loads as the previous or the new version, or raises `InputError`."""

import tempfile
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import lector_widgets as lw
from lector_widgets import file_io
from tests.durability.child_processes import (
    INPUT_ERROR,
    KILLED,
    SUCCEEDED,
    run_with_file_size_limit,
    start_child,
    wait_for_exit,
)

FIXTURES = {
    "BetaVAE": "latent/format-1.safetensors",
    "TrueLearn": "learners/fixtures/truelearn-format-1.safetensors",
    "EngagementModel": "learners/engagement-format-1.safetensors",
}


@pytest.fixture(params=FIXTURES)
def stored_model(request):
    return getattr(lw, request.param), Path(__file__).parents[1] / FIXTURES[request.param]


@pytest.fixture
def model(stored_model):
    model_class, path = stored_model
    return model_class.load(path)


@pytest.fixture
def path(model, tmp_path):
    model.save(tmp_path / "model")
    return tmp_path / "model"


def read_contents(path):
    """Return a file's header and arrays, and those of a file inside it."""
    with safe_open(path, "np") as file:
        header, arrays = file.metadata()["model"], load_file(path)
    if list(arrays) == ["beliefs"]:
        arrays["beliefs"].tofile(inner := path.with_name("inner"))
        return header, read_contents(inner)
    return header, {name: (array.dtype, array.tolist()) for name, array in arrays.items()}


def test_format_1_fixture_round_trips_unchanged(stored_model, path):
    path.with_name("old").write_bytes(stored_model[1].read_bytes())
    assert read_contents(path) == read_contents(path.with_name("old"))


def test_load_raises_when_format_is_newer(model, path):
    with safe_open(path, "np") as file:
        metadata = file.metadata() | {"version": "2", "sha256": "of another kind"}
    save_file({"new": np.zeros(1)}, path, metadata)
    with pytest.raises(lw.InputError, match=r"model: a newer Lector .* format 2.* Upgrade"):
        model.load(path)


@pytest.mark.parametrize("kill", [True, False])
def test_interrupted_save_keeps_previous_file(model, path, kill):
    old = path.read_bytes()
    for size in (0, len(old) // 2, len(old) - 1):
        assert run_with_file_size_limit(lambda: model.save(path), size, kill=kill) == (
            KILLED if kill else INPUT_ERROR
        )
        assert path.read_bytes() == old
    assert kill or list(path.parent.iterdir()) == [path]


def test_save_calls_fsync_before_replacing_file(model, path, monkeypatch):
    contents_at_fsync = []
    path.write_bytes(b"old")
    monkeypatch.setattr(file_io.os, "fsync", lambda _: contents_at_fsync.append(path.read_bytes()))
    model.save(path)
    assert set(contents_at_fsync) == {b"old"}


def test_load_raises_or_returns_same_model_when_bit_is_flipped(model, path):
    original, expected, error_count = path.read_bytes(), read_contents(path), 0
    for offset in np.linspace(0, len(original) - 1, 150, dtype=int):
        path.write_bytes(original[:offset] + bytes([original[offset] ^ 1]) + original[offset + 1 :])
        try:
            loaded = model.load(path)
        except lw.InputError:
            error_count += 1
        else:
            loaded.save(path)
            assert read_contents(path) == expected
    assert error_count > 140


def test_concurrent_saves_and_loads_succeed(model, path):
    def save_and_load():
        for _ in range(10):
            model.save(path)
            model.load(path)

    expected = read_contents(path)
    assert [wait_for_exit(pid) for pid in [start_child(save_and_load) for _ in range(3)]] == [
        SUCCEEDED
    ] * 3
    assert read_contents(path) == expected


def test_save_and_load_need_no_temporary_directory(model, path, monkeypatch):
    expected = read_contents(path)
    monkeypatch.setattr(tempfile, "tempdir", str(path.parent / "absent"))
    model.load(path).save(path)
    assert read_contents(path) == expected


def test_save_keeps_file_mode(model, path):
    path.chmod(0o600)
    model.save(path)
    assert path.stat().st_mode & 0o777 == 0o600
