import random

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LinearRegression
from sklearn.manifold import trustworthiness
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import lector_widgets as lw
from lector_widgets.latent import training
from lector_widgets.widgets.latent_view_model import LatentViewModel
from tests.latent.student_simulation import convert_to_letters, simulate_students

FEATURES, SCORES = simulate_students()
TEST_FEATURES, TEST_SCORES = simulate_students(seed=1)
pytestmark = pytest.mark.filterwarnings("error")


def create_small_vae(**arguments):
    return lw.BetaVAE(**{"max_steps": 10} | arguments)


def test_model_preserves_neighbors_scores_and_features_of_test_cohort(fitted_vae):
    points = fitted_vae.transform(TEST_FEATURES)
    assert trustworthiness(fitted_vae.prepare(TEST_FEATURES), points, n_neighbors=10) > 0.96
    assert (
        fitted_vae.score(TEST_FEATURES, TEST_SCORES) > 0.75
    )  # the true model has an R² of 100 / 116
    assert np.median(abs(fitted_vae.inverse_transform(points) / TEST_FEATURES - 1)) < 0.15
    assert fitted_vae.score(TEST_FEATURES) > 0.85


def test_samples_follow_the_means_and_deviations(fitted_vae):
    subset = TEST_FEATURES[:4]
    assert fitted_vae.sample(subset).shape == (4, 25, 3)
    samples = fitted_vae.sample(subset, n=20_000)
    assert samples.mean(axis=1) == pytest.approx(fitted_vae.transform(subset), abs=0.02)
    assert samples.std(axis=1) == pytest.approx(fitted_vae.deviations(subset), rel=0.03)
    assert fitted_vae.inverse_transform(samples[:, :2]).shape == (4, 2, 7)
    assert (fitted_vae.inverse_transform([1e3, -1e3, 0]) >= 0).all()


@pytest.mark.parametrize("method", ["lector", "paper"])
def test_model_classifies_letters_when_half_are_unlabeled(method):
    vae = lw.BetaVAE(method=method, beta=0.01, max_steps=200).fit(
        FEATURES, convert_to_letters(SCORES)[::2]
    )
    assert vae.classes_.tolist() == ["A", "B", "F"]
    assert vae.predict_proba(TEST_FEATURES).sum(axis=1) == pytest.approx(1)
    assert vae.score(TEST_FEATURES, convert_to_letters(TEST_SCORES)) > 0.65


def test_predictions_are_equal_for_all_score_formats():
    scores = SCORES.round().mask(SCORES > 85)
    score_inputs = [
        scores[::-1],
        scores.dropna().to_dict(),
        scores.to_frame("score"),
        scores.tolist(),
    ]
    expected = create_small_vae().fit(FEATURES, scores).predict(TEST_FEATURES)
    for score_input in score_inputs:
        assert create_small_vae().fit(FEATURES, score_input).predict(
            TEST_FEATURES
        ) == pytest.approx(expected)
    with pytest.warns(lw.InputWarning, match="1 student with no features"):
        create_small_vae().fit(FEATURES, pd.concat([SCORES, TEST_SCORES[:1]]))


def test_columns_are_matched_by_name(fitted_vae):
    shuffled = TEST_FEATURES.iloc[:, ::-1].assign(comment="late")
    assert np.array_equal(fitted_vae.transform(shuffled), fitted_vae.transform(TEST_FEATURES))
    assert fitted_vae.transform(TEST_FEATURES[:1]) == pytest.approx(
        fitted_vae.transform(TEST_FEATURES)[:1]
    )
    with pytest.warns(lw.InputWarning, match="lack 'PREV'"):
        imputed = fitted_vae.transform(TEST_FEATURES.drop(columns="PREV"))
    assert np.array_equal(imputed, fitted_vae.transform(TEST_FEATURES.assign(PREV=np.nan)))


def test_all_dimensions_are_active_when_small_class_has_degenerate_columns():
    features = FEATURES[:30].assign(
        constant=0.1, blank=np.nan, change=SCORES - 70, flag=SCORES > 70
    )
    features["NEXT"] = features["NEXT"].astype("Int64").mask(features["NEXT"] > 90)
    vae = lw.BetaVAE(max_steps=300).fit(features, SCORES[:30])
    assert vae.study_dimensions(features).table["active"].all()
    reconstructed = pd.DataFrame(
        vae.inverse_transform(vae.transform(features)), columns=features.columns
    )
    assert (reconstructed["constant"] == 0.1).all()
    assert reconstructed["change"].min() < 0


@pytest.mark.parametrize(("columns", "dimensions"), [(3, 1), (300, 3), (12, 8)])
def test_posterior_does_not_collapse_when_features_are_noise(columns, dimensions):
    noise = np.random.default_rng(0).normal(size=(120, columns))
    assert (lw.BetaVAE(dimensions, max_steps=200).fit_transform(noise).std(axis=0) > 0.3).all()


def test_paper_method_warns_of_collapse_and_stops_early():
    with pytest.warns(lw.InputWarning, match="dimensions unused"):
        vae = lw.BetaVAE(method="paper", max_steps=1500).fit(FEATURES[:60])
    assert len(vae.loss_curve_) < 1500 / 25


def test_seeded_fit_is_reproducible_and_preserves_global_state():
    def get_global_state():
        random_states = (
            np.random.get_state()[1].tolist(),
            np.random.get_state()[2],
            random.getstate(),
        )
        return torch.get_rng_state().tolist(), random_states, torch.get_num_threads()

    before, (features, scores) = get_global_state(), simulate_students(1000)
    first, repeated, reseeded, unseeded = (
        create_small_vae(random_state=seed).fit(features, scores).sample(TEST_FEATURES)
        for seed in (1, 1, 2, None)
    )
    assert np.array_equal(first, repeated)
    assert not np.allclose(first, reseeded)
    assert not np.allclose(first, unseeded)
    assert get_global_state() == before


def test_model_is_unchanged_when_fit_is_interrupted(monkeypatch):
    def raise_interrupt(*_):
        raise KeyboardInterrupt

    vae = create_small_vae().fit(FEATURES)
    before = vae.transform(TEST_FEATURES)
    monkeypatch.setattr(training, "compute_loss", raise_interrupt)
    with pytest.raises(KeyboardInterrupt):
        vae.fit(FEATURES[["NEXT", "PREV"]])
    assert np.array_equal(vae.transform(TEST_FEATURES), before)


def test_model_works_in_pipeline_and_grid_search():
    pipeline = make_pipeline(SimpleImputer(), create_small_vae(), LinearRegression())
    search = GridSearchCV(pipeline, {"betavae__n_components": np.array([1, 3])}, cv=2)
    assert search.fit(FEATURES, SCORES).best_params_ == {"betavae__n_components": 3}
    vae = create_small_vae().set_output(transform="pandas")
    table = vae.fit_transform(FEATURES, SCORES)
    assert (list(table), list(table.index)) == (["z1", "z2", "z3"], list(FEATURES.index))
    assert vae.sample(TEST_FEATURES).shape == (240, 25, 3)
    assert not hasattr(vae, "predict_proba")
    with pytest.raises(NotFittedError):
        clone(vae).transform(FEATURES)


@pytest.mark.parametrize(
    ("invalid_call", "message"),
    [
        (lambda _: create_small_vae().fit(FEATURES.assign(name="Aoi")), "'name' is not a number"),
        (lambda _: create_small_vae().fit(FEATURES.assign(rate=np.inf)), "'rate' has an infinite"),
        (lambda _: create_small_vae().fit(FEATURES[["NEXT", "NEXT"]]), "'NEXT' more than once"),
        (lambda _: create_small_vae().fit(FEATURES[:4]), "needs 5 students, not 4"),
        (lambda _: create_small_vae().fit(FEATURES * 0), "constant or blank"),
        (lambda _: create_small_vae().fit([1, 2, 3]), "a row for each student"),
        (lambda _: create_small_vae().fit(FEATURES, TEST_SCORES), "No student id matches"),
        (lambda _: create_small_vae().fit(FEATURES, [60, 70]), "240 students, but the scores"),
        (lambda _: create_small_vae().fit(FEATURES, [60] * 240), "all the same"),
        (lambda _: create_small_vae().fit(FEATURES).predict(FEATURES), "without scores"),
        (lambda _: create_small_vae(n_components=0).fit(FEATURES), "n_components=0"),
        (lambda _: create_small_vae(beta=-1).fit(FEATURES), "beta=-1"),
        (lambda _: create_small_vae(method="pca").fit(FEATURES), "'lector' or 'paper'"),
        (lambda vae: vae.transform(FEATURES[["NEXT"]]), "lack 'PREV'"),
        (lambda vae: vae.transform(np.ones((2, 3))), "fitted on 7 features"),
        (lambda vae: vae.inverse_transform([[0, 0]]), "3 finite numbers"),
        (lambda vae: vae.sample(FEATURES, n=0), "n must be"),
        (lambda vae: vae.score(FEATURES, convert_to_letters(SCORES)), "fitted on scores"),
    ],
)
def test_model_raises_when_input_is_invalid(fitted_vae, invalid_call, message):
    with pytest.raises(lw.InputError, match=message):
        invalid_call(fitted_vae)


@pytest.mark.filterwarnings("ignore:The map leaves")
@pytest.mark.parametrize(
    ("labels", "expected"),
    [(["F", "P"], ["Fail", "Pass"]), (["Refer", "Merit"], ["Refer", "Merit"])],
)
def test_grade_labels_become_classes_and_color_levels(labels, expected):
    grades = (SCORES > 65).map(dict(zip([False, True], labels, strict=True)))
    vae = create_small_vae().fit(FEATURES, grades.rename(index=str.upper))
    assert vae.classes_.tolist() == sorted(expected)
    assert LatentViewModel(vae, FEATURES, grades).letters == expected


def test_zero_and_one_are_classes():
    assert create_small_vae().fit(FEATURES, (SCORES > 65).astype(int)).classes_.tolist() == [0, 1]
