"""Agreement of TrueLearn with the `truelearn` library, version 1.1.0."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import lector_widgets as lw
from benchmarks.truelearn import simulate_events

FIXTURES = Path(__file__).parent / "fixtures"
MODELS = {"Novelty": "novel", "Interest": "interest", "Knowledge": "knowledge", "INK": "ink"}
SKILL_PARAMETERS = {"init_skill": "mean", "def_var": "variance", "beta": "beta", "tau": "tau"}
SHARED_PARAMETERS = {
    "positive_only": "positive_only",
    "decay_func_type": "decay_shape",
    "decay_func_factor": "decay",
    "draw_proba_factor": "draw_factor",
}
SIMULATED_CASES = {
    **{name: (library_name, {}) for library_name, name in MODELS.items()},
    "drifting": ("Novelty", {"tau": 0.2, "init_skill": 0.3, "draw_proba_factor": 0.9}),
    "static": ("Novelty", {"draw_proba_type": "static", "draw_proba_static": 0.7}),
    "short": ("Interest", {"beta": 0.4, "decay_func_factor": 0.03}),
    "long": ("Interest", {"beta": 0.4, "decay_func_factor": 0.03, "decay_func_type": "long"}),
    "both": ("Knowledge", {"beta": 0.6, "positive_only": False}),
    "greedy": ("INK", {"greedy": True, "tau": 0.2}),
}


def convert_skill_params(skill, params):
    settings = {
        f"{skill}_{SKILL_PARAMETERS[name]}": params[name]
        for name in params
        if name in SKILL_PARAMETERS
    }
    settings |= {
        SHARED_PARAMETERS[name]: params[name] for name in params if name in SHARED_PARAMETERS
    }
    if params.get("draw_proba_type") == "static":
        settings[f"{skill}_draw"] = params["draw_proba_static"] * settings.pop("draw_factor", 0.1)
    return settings


def create_equivalent_model(model, topics, params):
    if model == "INK":
        settings = {"greedy": params.get("greedy", False), "weight_tau": params.get("tau", 0)}
        settings |= convert_skill_params("knowledge", params.get("novelty_classifier", {}))
        settings |= convert_skill_params("interest", params.get("interest_classifier", {}))
    else:
        settings = convert_skill_params("interest" if model == "Interest" else "knowledge", params)
    return lw.TrueLearn(MODELS[model], topics=topics, **settings)


@pytest.mark.parametrize("sample", ["peek-sample", "synthetic"])
def test_replay_matches_library_on_reference_data(real_data, sample):
    directory = real_data / "engagement"
    columns = json.loads((directory / "expected-settings.json").read_text())["columns"]
    events = lw.read_engagement(directory / f"{sample}.csv")
    expected = pd.read_csv(directory / f"{sample}-expected.csv")
    students = events.table["student"].astype(int)
    rows = zip(students, students.groupby(students).cumcount(), strict=True)
    expected = expected.set_index(["learner", "step"]).loc[list(rows)]
    assert len(columns) == 11
    for name, setting in columns.items():
        actual = create_equivalent_model(**setting).replay(events)
        np.testing.assert_allclose(actual, expected[name], rtol=0, atol=1e-6, err_msg=name)


@pytest.mark.parametrize("name", SIMULATED_CASES)
def test_replay_matches_library_on_simulated_events(name):
    """The fixture's values are from `benchmarks.truelearn.predict_with_truelearn`."""
    model, params = SIMULATED_CASES[name]
    actual = create_equivalent_model(model, 5, params).replay(simulate_events(120, 3, seed=8))
    expected = pd.read_csv(FIXTURES / "truelearn-1.1.0.csv")[name]
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-6)
