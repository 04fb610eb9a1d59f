"""Saving and loading TrueLearn."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import lector_widgets as lw
from benchmarks.truelearn import simulate_events

FORMAT_1_PATH = Path(__file__).parent / "fixtures" / "truelearn-format-1.safetensors"


@pytest.mark.parametrize("name", ["ink", "pink", "interest-tracing"])
def test_loaded_model_behaves_like_saved_model(tmp_path, name):
    model = lw.TrueLearn(name, decay=0.1).fit(simulate_events(60, 3))
    new_events = simulate_events(30, 5)
    model.update("学生", {"再帰": 0.3}, True, material="講義", page=2)
    model.save(tmp_path / "model")
    loaded = lw.TrueLearn.load(tmp_path / "model")
    assert loaded.get_params() == model.get_params()
    assert loaded.partial_fit(new_events).students_ == model.partial_fit(new_events).students_
    np.testing.assert_array_equal(loaded.replay(new_events), model.replay(new_events))
    for student in model.students_:
        pd.testing.assert_frame_equal(loaded.state(student), model.state(student))
        assert loaded.predict(student, {"再帰": 0.2}) == model.predict(student, {"再帰": 0.2})
        assert (
            loaded.catalogue_.get_read_status(student) == model.catalogue_.get_read_status(student)
        ).all()


def test_unfitted_model_round_trips(tmp_path):
    lw.TrueLearn("novel").save(tmp_path / "model")
    loaded = lw.TrueLearn.load(tmp_path / "model")
    assert loaded.update("s", {"a": 0.2}, True) == lw.TrueLearn("novel").predict("s", {"a": 0.2})


def test_load_reads_format_1():
    model = lw.TrueLearn.load(FORMAT_1_PATH)
    assert (model.model, model.students_) == ("pink", ["a", "b"])
    assert model.state("a")["events"].to_dict() == {"loops": 2, "再帰": 1}
    assert model.catalogue_.pages["page"].tolist() == [1, 2]
    assert model.predict("a", {"loops": 0.3}, population=0.6) == pytest.approx(0.49326765)


@pytest.mark.parametrize(
    ("metadata", "arrays", "message"),
    [
        ({"version": "2"}, {}, "newer Lector"),
        ({"format": "pt"}, {}, "not a saved TrueLearn"),
        ({"model": "{}"}, {}, "damaged"),
        ({}, {"belief_topics": np.array([0, 1, 99])}, "damaged"),
        ({}, {"belief_students": np.array([0])}, "damaged"),
        ({}, {"records": np.full((2, 11), np.nan)}, "damaged"),
        ({}, {"training.topics": np.full((3, 2), 99)}, "damaged"),
    ],
)
def test_load_raises_for_corrupt_or_other_files(tmp_path, metadata, arrays, message):
    with safe_open(FORMAT_1_PATH, "np") as file:
        save_file(load_file(FORMAT_1_PATH) | arrays, tmp_path / "model", file.metadata() | metadata)
    with pytest.raises(lw.InputError, match=message):
        lw.TrueLearn.load(tmp_path / "model")


def test_missing_truncated_or_unwritable_file_raises(tmp_path):
    with pytest.raises(lw.InputError, match="no such file"):
        lw.TrueLearn.load(tmp_path / "model")
    (tmp_path / "model").write_bytes(FORMAT_1_PATH.read_bytes()[:-9])
    with pytest.raises(lw.InputError, match="damaged"):
        lw.TrueLearn.load(tmp_path / "model")
    with pytest.raises(lw.InputError, match="cannot be written"):
        lw.TrueLearn().save(tmp_path / "missing" / "model")
