from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import lector_widgets as lw
from lector_widgets.learners.engagement_model import INITIAL_WEIGHTS
from lector_widgets.stats import compute_auc
from tests.learners.engagement_simulation import simulate_engagement

FORMAT_1_PATH = Path(__file__).with_name("engagement-format-1.safetensors")


@pytest.fixture(scope="module")
def model():
    return lw.EngagementModel().fit(simulate_engagement(300))


def test_initial_weights_match_manual_calculation():
    model = lw.EngagementModel()
    assert model.update("a", {}, True, 0) == 0.5
    history = 0.5 * (0.5 + 0.1 + 1 / 3)
    assert model.predict("a", {}, 9) == pytest.approx(expit(history + 0.75 + 0.25))
    assert model.predict("a", {}, 9000) == pytest.approx(expit(history + 0.25))
    assert model.predict("b", {}) == 0.5


def test_unfitted_model_beats_last_label():
    events = simulate_engagement(100)
    labels = events.table["engaged"].to_numpy()
    last_label = lw.Baseline("last-label").replay(events)
    assert compute_auc(labels, lw.EngagementModel().replay(events)) > compute_auc(
        labels, last_label
    )


def test_predictions_are_calibrated_for_new_students(model):
    events = simulate_engagement(400, seed=1)
    predictions = pd.DataFrame({"p": model.replay(events), "y": events.table["engaged"]})
    bins = predictions.groupby(pd.qcut(predictions["p"], 5)).mean()
    assert (bins["p"] - bins["y"]).abs().max() < 0.04


def test_fit_has_zero_penalized_gradient(model):
    events = simulate_engagement(300)
    features = model.explain(events) / model.weights_
    gradient = features.fillna(0).T @ (events.table["engaged"] - model.replay(events))
    assert gradient.to_numpy() == pytest.approx(
        3 * (model.weights_ - pd.Series(INITIAL_WEIGHTS)), abs=1e-2
    )


def test_fit_accepts_single_class():
    events = simulate_engagement(5)
    events.table["engaged"] = False
    assert lw.EngagementModel().fit(events).replay(events).max() < 0.3


def test_updates_match_replay_across_save_and_load(tmp_path):
    model = lw.EngagementModel().fit(simulate_engagement())
    events, predictions = simulate_engagement(3, 25, seed=2), []
    events.table["page"] = np.random.default_rng(0).integers(1, 5, len(events))
    events.topics[::4] = -1
    for row in events.table.itertuples():
        pairs = zip(events.topics[row.Index], events.coverage[row.Index], strict=True)
        topics = {events.names[topic]: coverage for topic, coverage in pairs if topic >= 0}
        page_options = {"material": row.material, "page": row.page, "new_visit": row.new_visit}
        predictions.append(model.predict(row.student, topics, row.time, **page_options))
        assert (
            model.update(row.student, topics, row.engaged, row.time, **page_options)
            == predictions[-1]
        )
        if row.Index in (0, 40):
            model.save(tmp_path / "model.safetensors")
            model = lw.EngagementModel.load(tmp_path / "model.safetensors")
    assert predictions == pytest.approx(model.replay(events), abs=1e-12)


def test_update_infers_visits_like_read_engagement():
    rows = [(0, "a", 1, 1), (60, "a", 2, 0), (70, "b", 1, 1), (9000, "b", 1, 1)]
    table = pd.DataFrame(rows, columns=["time", "material", "page", "engaged"]).assign(student=7)
    model = lw.EngagementModel().fit(simulate_engagement())
    predictions = [
        model.update(7, {}, engaged, time, material=material, page=page)
        for time, material, page, engaged in rows
    ]
    assert predictions == pytest.approx(model.replay(table))


def test_contributions_sum_to_log_odds(model):
    events = simulate_engagement(3, seed=3)
    log_odds = model.explain(events).sum(axis=1).to_numpy()
    assert expit(log_odds) == pytest.approx(model.replay(events))
    reasons = model.reasons("new", {"木": 0.3})
    assert expit(reasons.sum()) == pytest.approx(model.predict("new", {"木": 0.3}))
    assert reasons.abs().is_monotonic_decreasing


def test_load_reads_format_1():
    reference = lw.EngagementModel()
    reference.update("花子", {"木": 0.3}, False, 60, material="week1", page=2)
    saved = lw.EngagementModel.load(FORMAT_1_PATH)
    predictions = [
        model.predict("花子", {"木": 0.3}, material="week1", page=3) for model in (saved, reference)
    ]
    assert predictions[0] == pytest.approx(predictions[1])
    assert saved.penalty == 2


def test_load_raises_for_corrupt_or_other_files(tmp_path):
    lw.EngagementModel().save(path := tmp_path / "model")
    assert lw.EngagementModel.load(path).predict("a", {}) == 0.5
    path.write_bytes(FORMAT_1_PATH.read_bytes().replace(b"lector-truelearn", b"lector-something"))
    with pytest.raises(lw.InputError, match=r"model: .* damaged"):
        lw.EngagementModel.load(path)
    lw.TrueLearn().save(path)
    with pytest.raises(lw.InputError, match="not a saved EngagementModel"):
        lw.EngagementModel.load(path)


@pytest.mark.parametrize(
    ("engaged", "time", "message"),
    [(None, 9, "True or False"), (1, 1, "order"), (1, np.nan, "time")],
)
def test_invalid_event_leaves_model_unchanged(engaged, time, message):
    model = lw.EngagementModel()
    model.update("a", {"x": 0.2}, False, 5)
    before = model.predict("a", {"x": 0.2})
    with pytest.raises(lw.InputError, match=message):
        model.update("a", {"x": 0.2}, engaged, time)
    assert model.predict("a", {"x": 0.2}) == before


def test_auc_reaches_target_on_peek(real_data):
    result = lw.evaluate_learners(real_data / "engagement/peek-labels-only.csv", models="lector")
    auc = result.summary("all")["AUC"]
    assert auc["lector"] >= 0.85
    assert auc["last-label"] == pytest.approx(0.77, abs=0.01)
