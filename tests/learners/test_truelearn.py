"""TrueLearn's predictions, in batch replay and in single updates."""

import math
import subprocess
import sys
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import norm, truncnorm
from sklearn.base import clone

import lector_widgets as lw
from benchmarks.truelearn import simulate_events
from lector_widgets.learners import state as state_module
from lector_widgets.learners.events import Event, collect_events
from lector_widgets.learners.kernel import (
    compute_draw_correction,
    compute_draw_margin,
    compute_win_correction,
)
from lector_widgets.learners.population import Population, from_others
from lector_widgets.learners.settings import MODELS

EVENTS = simulate_events(90, 4)
parametrize_models = pytest.mark.parametrize("name", MODELS)


def create_student_events(*steps):
    """Return one student's events, from (topics, engaged) or (topics, engaged, time)."""
    return collect_events(
        [Event("s", "m", 1, float(*time), engaged, topics) for topics, engaged, *time in steps]
    )


def predict_online(model, events):
    for row, event in enumerate(events.table.itertuples()):
        names = [events.names[topic] for topic in events.topics[row]]
        topics = dict(zip(names, events.coverage[row], strict=True))
        page_options = {"material": event.material, "page": event.page}
        prediction = model.predict(event.student, topics, **page_options)
        assert (
            model.update(event.student, topics, event.engaged, event.time, **page_options)
            == prediction
        )
        yield prediction


def assert_same_states(left, right):
    assert sorted(left.students_) == sorted(right.students_)
    for student in left.students_:
        pd.testing.assert_frame_equal(left.state(student), right.state(student), check_exact=True)


@parametrize_models
def test_prediction_ignores_own_and_later_labels(name):
    before = lw.TrueLearn(name).replay(EVENTS)
    for cutoff in 0, 30, 61:
        flipped = EVENTS.table["engaged"] ^ (np.arange(len(EVENTS)) >= cutoff)
        after = lw.TrueLearn(name).replay(
            replace(EVENTS, table=EVENTS.table.assign(engaged=flipped))
        )
        np.testing.assert_array_equal(after[: cutoff + 1], before[: cutoff + 1])
        assert name.startswith("interest") or (after != before).any()


def test_fitted_population_excludes_own_labels():
    is_student = EVENTS.table["student"].eq("1").to_numpy()
    flipped = replace(
        EVENTS, table=EVENTS.table.assign(engaged=EVENTS.table["engaged"] ^ is_student)
    )
    left, right = (lw.TrueLearn("pink").fit(events).replay(EVENTS) for events in (EVENTS, flipped))
    np.testing.assert_array_equal(left[is_student], right[is_student])
    assert (left[~is_student] != right[~is_student]).any()


@pytest.mark.parametrize("name", [name for name in MODELS if not name.startswith("pink")])
def test_updates_match_replay(name):
    model = lw.TrueLearn(name, topics=4, knowledge_topics=2, decay=0.01, interest_beta=0.3)
    assert list(predict_online(model, EVENTS)) == model.replay(EVENTS).tolist()
    assert_same_states(model, clone(model).fit(EVENTS))
    assert model.catalogue_.reads.nnz == clone(model).fit(EVENTS).catalogue_.reads.nnz


@pytest.mark.parametrize("name", ["pink", "pink-switch"])
def test_pink_updates_match_replay(name):
    is_held_out = EVENTS.table["student"].eq("1").to_numpy()
    model, events = lw.TrueLearn(name).fit(EVENTS.take(~is_held_out)), EVENTS.take(is_held_out)
    assert list(predict_online(model, events)) == model.replay(events).tolist()


def test_results_are_invariant_to_chunking_and_row_order(monkeypatch):
    batch_model = lw.TrueLearn().fit(EVENTS)
    rows = np.random.default_rng(0).permutation(len(EVENTS))
    expected = batch_model.replay(EVENTS)
    monkeypatch.setattr(state_module, "CHUNK_SIZE", 7)
    np.testing.assert_array_equal(batch_model.replay(EVENTS.take(rows)), expected[rows])
    incremental_model = lw.TrueLearn()
    for half in np.array_split(np.arange(len(EVENTS)), 2):
        incremental_model.partial_fit(EVENTS.take(half))
    assert_same_states(incremental_model, batch_model)


def test_interrupted_fit_leaves_model_unchanged(monkeypatch):
    model, update_state = lw.TrueLearn().fit(EVENTS), state_module.update_state

    def update_and_interrupt(*arguments):
        update_state(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(state_module, "update_state", update_and_interrupt)
        for method in model.fit, model.partial_fit:
            with pytest.raises(KeyboardInterrupt):
                method(simulate_events(20, 6, seed=1))
    assert_same_states(model, lw.TrueLearn().fit(EVENTS))


def test_interest_tracing_matches_manual_calculation():
    model = lw.TrueLearn("interest-tracing", guess=0.2, slip=0.1)
    assert model.update("s", {"a": 1, "b": 1}, False) == pytest.approx(0.25 * 0.9 + 0.75 * 0.2)
    expected = 0.5 * 0.55 / (0.5 * 0.55 + 0.5 * 0.2)
    assert model.state("s")["interest"].tolist() == pytest.approx([expected, expected])


def test_simple_ensembles_match_manual_calculation():
    events = create_student_events(({"a": 0.3}, True), ({"a": 0.2}, True))
    predictions = {name: lw.TrueLearn(name).replay(events) for name in MODELS}
    interest, novelty = predictions["interest"], predictions["novel"]
    np.testing.assert_allclose(predictions["ink-and"], interest * novelty)
    np.testing.assert_allclose(predictions["ink-or"], interest + novelty - interest * novelty)
    first, second = np.column_stack([novelty, interest, [1, 1]])
    for name, error in ("ink-logistic", 1 - predictions["ink-logistic"][0]), ("ink-perceptron", 1):
        score = (np.array([0.5, 0.5, 0]) + 0.5 * error * first) @ second - 0.5
        assert predictions[name][1] == pytest.approx(1 / (1 + math.exp(-score)))


def test_pink_matches_manual_calculation():
    inputs, weights = np.array([0.8, 0.5, 0.5, 1]), np.array([0.9, 0.05, 0.05, 0])
    model = lw.TrueLearn("pink")
    first = model.update("s", {}, True, population=0.8)
    assert first == pytest.approx(norm.cdf(0.27 / math.sqrt(0.5 * inputs @ inputs)))
    sd = math.sqrt(1.5 * inputs @ inputs + 1)
    v = norm.pdf(0.27 / sd) / norm.cdf(0.27 / sd)
    weights += inputs * 0.5 * v / sd
    variances = 0.5 * (1 - inputs**2 * 0.5 * v * (v + 0.27 / sd) / sd**2)
    second = norm.cdf((weights @ inputs - 0.5) / math.sqrt(variances @ inputs**2))
    assert model.predict("s", {}, population=0.8) == pytest.approx(second)


def test_pink_switch_uses_population_then_ink():
    model, ink = lw.TrueLearn("pink-switch", switch_after=3), lw.TrueLearn().replay(EVENTS)
    is_early = EVENTS.table.groupby("student").cumcount() < 3
    np.testing.assert_array_equal(
        model.replay(EVENTS), np.where(is_early, from_others(EVENTS), ink)
    )
    fitted = np.where(is_early, Population().fit(EVENTS).predict(EVENTS), ink)
    np.testing.assert_array_equal(model.fit(EVENTS).replay(EVENTS), fitted)


def test_weights_from_changes_later_predictions():
    left, right = (
        lw.TrueLearn(weights_from=source).replay(EVENTS) for source in ("updated", "predicted")
    )
    has_history = EVENTS.table["student"].duplicated().to_numpy()
    np.testing.assert_array_equal(left != right, has_history)


@pytest.mark.parametrize("difference", [-60, -25.5, -24.5, -3, 0, 2, 24.5, 25.5, 60])
def test_corrections_match_truncated_normal(difference):
    for actual, bounds in (
        (compute_win_correction(float(difference)), (-difference, np.inf)),
        (compute_draw_correction(float(difference), 0.2), (-0.2 - difference, 0.2 - difference)),
    ):
        mean, variance = truncnorm.stats(*bounds)
        assert actual == pytest.approx((mean, 1 - variance), abs=1e-7)


@pytest.mark.parametrize("probability", [1e-10, 0.05, 0.52, 0.999999])
def test_draw_margin_matches_normal_quantile(probability):
    assert compute_draw_margin(probability) == pytest.approx(
        norm.ppf((1 + probability) / 2), abs=1e-9
    )


@settings(deadline=None, derandomize=True, max_examples=150)
@given(
    st.sampled_from(MODELS),
    st.lists(
        st.tuples(
            st.dictionaries(st.sampled_from("abc"), st.sampled_from([0, 1e-9, 0.3, 50, 1e12])),
            st.booleans(),
            st.sampled_from([0, 5, 1e18]),
        ),
        min_size=1,
        max_size=20,
    ),
    st.fixed_dictionaries(
        dict.fromkeys(
            ["interest_beta", "knowledge_beta", "knowledge_tau", "weight_tau", "decay"],
            st.sampled_from([0, 1e-6, 0.4, 1e12]),
        )
        | dict.fromkeys(["interest_variance", "knowledge_variance"], st.sampled_from([1e-12, 1e12]))
        | {"draw_factor": st.sampled_from([0, 0.1, 1])}
    ),
)
def test_results_are_finite_for_extreme_inputs(name, steps, options):
    model, events = lw.TrueLearn(name, **options), create_student_events(*steps)
    predictions = model.replay(events)
    assert ((predictions >= 0) & (predictions <= 1)).all()
    assert np.isfinite(model.history(events).drop(columns="topic").to_numpy(float)).all()


def test_missing_topics_predict_half_and_duplicates_count_once():
    assert lw.TrueLearn("novel").replay(
        create_student_events(({}, True), ({}, False))
    ).tolist() == [0.5, 0.5]
    slots = [0, 0, 1]
    duplicated = replace(EVENTS, topics=EVENTS.topics[:, slots], coverage=EVENTS.coverage[:, slots])
    np.testing.assert_array_equal(
        lw.TrueLearn().replay(duplicated), lw.TrueLearn(topics=2).replay(EVENTS)
    )
    assert lw.TrueLearn().replay(EVENTS.take(np.arange(0))).shape == (0,)


def test_update_accepts_datetime_or_no_time():
    left, right = lw.TrueLearn(decay=1.0), lw.TrueLearn(decay=1.0)
    for time in datetime(1970, 1, 1, tzinfo=UTC), datetime(1970, 1, 3, tzinfo=UTC), None:
        left.update("s", {"a": 0.2}, True, time)
    assert_same_states(
        left,
        right.fit(
            create_student_events(*[({"a": 0.2}, True, seconds) for seconds in (0, 172800, 172800)])
        ),
    )


def test_last_history_rows_equal_state():
    events = EVENTS.take(EVENTS.table["student"].eq("2").to_numpy())
    model = lw.TrueLearn().fit(EVENTS)
    history = model.history(events)
    assert history["event"].tolist() == np.repeat(np.arange(len(events)), 5).tolist()
    last = history.drop(columns="event").groupby("topic", sort=False).last()
    pd.testing.assert_frame_equal(last, model.state("2"))
    assert model.state("nobody").empty
    with pytest.raises(lw.InputError, match="4 students"):
        model.history(EVENTS)


def test_parts_applies_edits_without_mutating_model():
    model = lw.TrueLearn("novel")
    model.update("s", {"a": 0.4, "b": 0.1}, True)
    state, names = model.state("s"), ["new", "a"]
    pages = np.array([[1, 0], [0, -1], [-1, -1]], np.int32), np.full((3, 2), 0.3), names
    unedited = model.parts("s", *pages)
    assert unedited["novelty"][0] == model.predict("s", {"a": 0.3, "new": 0.3})
    assert unedited["depth_gap"].tolist() == pytest.approx([0.6 - state["knowledge"]["a"], 0.3, 0])
    edited = model.parts("s", *pages, {"new": {"interest": 1, "knowledge": 0.5}, "other": {}})
    assert edited.loc[1, ["interest", "depth_gap"]].tolist() == pytest.approx([0.5, -0.2])
    model.predict("stranger", {"a": 0.1})
    assert model.students_ == ["s"]
    pd.testing.assert_frame_equal(model.state("s"), state)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.update("s", ["a"], True), "topics must be a dict"),
        (
            lambda model: model.update("s", {"a": math.nan}, True),
            "coverage of 'a' must be a finite",
        ),
        (lambda model: model.update("s", {"a": -1}, True), "must be from 0"),
        (lambda model: model.update("s", {"a": 1}, "no"), "True or False"),
        (lambda model: model.update("s", {"a": 1}, True, "noon"), "time must be"),
        (lambda model: model.update("s", {"a": 1}, True, pd.NaT), "time must be"),
        (lambda model: model.update("s", {"a": 1}, True, page=3), "together"),
        (lambda model: model.update("s", {"a": 1}, True, population=2), "from 0 to 1"),
        (lambda model: model.parts("s", [[1]], [[0.1]], ["a"]), "indices into names"),
        (lambda model: model.parts("s", [[0]], [[0.1, 0.1]], ["a"]), "same shape"),
        (lambda model: model.parts("s", [[0]], [[0.1]], ["a"], {"a": {"skill": 1}}), "may set"),
        (lambda model: model.set_params(model="inc").replay(EVENTS), "'ink'"),
        (lambda model: model.set_params(topics=0).fit(EVENTS), "topics=0"),
        (lambda model: model.set_params(decay=math.nan).fit(EVENTS), "decay=nan"),
        (lambda model: model.fit(EVENTS).set_params(decay=1).state("1"), "Fit it again"),
        (lambda model: model.recommend("s"), "has no pages"),
    ],
)
def test_invalid_input_raises_input_error(call, message):
    model = lw.TrueLearn()
    with pytest.raises(lw.InputError, match=message):
        call(model)


def test_truelearn_is_scikit_learn_estimator():
    copy = clone(lw.TrueLearn("novel", knowledge_beta=0.4).fit(EVENTS))
    assert repr(copy) == "TrueLearn(knowledge_beta=0.4, model='novel')"
    assert copy.students_ == []
    assert "TrueLearn" in copy._repr_html_() + lw.TrueLearn().fit(EVENTS)._repr_html_()
    with pytest.raises(TypeError, match="decai"):
        lw.TrueLearn(decai=1)


def test_package_import_does_not_import_numba():
    code = "import sys, lector_widgets; assert 'numba' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
