from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import lector_widgets as lw
from lector_widgets.risk import estimators
from tests.risk.class_fixtures import generate_noise


def generate_predictable_data(student_count, seed=0):
    generator = np.random.default_rng(seed)
    factors = generator.normal(size=(student_count, 4))
    at_risk = generator.random(student_count) < expit(1.5 * factors[:, 0] - factors[:, 1] - 1.5)
    features = pd.DataFrame(np.exp(factors), [f"s{i}" for i in range(student_count)], list("abcd"))
    return features, pd.Series(at_risk, features.index)


@parametrize_with_checks([lw.RiskModel(), lw.RiskModel("paper")])
def test_risk_model_passes_scikit_learn_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("feature_count", [5, 60])
def test_paper_method_equals_logistic_regression(feature_count):
    features, at_risk = generate_noise(0, 40, feature_count)
    reference = make_pipeline(StandardScaler(), LogisticRegression(tol=1e-9, max_iter=1000))
    expected = reference.fit(features, at_risk).predict_proba(features)
    actual = lw.RiskModel("paper").fit(features, at_risk).predict_proba(features)
    assert actual == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("feature_count", [3, 20])
def test_leave_one_out_predictions_equal_refitted_ridge(feature_count, monkeypatch):
    monkeypatch.setattr(estimators, "_RIDGE_PENALTIES", np.array([[2.0]]))
    features, at_risk = generate_noise(0, 12, feature_count)
    terms, labels = (features - features.mean()).to_numpy(), at_risk.astype(float)
    actual = estimators.RegressionSolver(terms).predict_leave_one_out(labels[:, None], 1)
    for student, is_training in enumerate(~np.eye(12, dtype=bool)):
        ridge = Ridge(2).fit(terms[is_training], labels[is_training])
        assert actual[student] == pytest.approx(
            ridge.predict(terms[~is_training]) - labels[is_training].mean()
        )


@pytest.mark.parametrize("method", ["ranks", "paper"])
def test_contributions_equal_brute_force_shapley_values(method):
    features, at_risk = generate_predictable_data(60)
    values = features.mask(np.random.default_rng(1).random(features.shape) < 0.1).to_numpy()
    model, student = lw.RiskModel(method).fit(values, at_risk), np.array([3, np.nan, 0.5, 1])

    def compute_coalition_value(coalition):
        return model.decision_function(
            np.where(np.isin(range(4), coalition), student, values)
        ).mean()

    shapley = np.zeros(4)
    for order in permutations(range(4)):
        for position, feature in enumerate(order):
            shapley[feature] += (
                compute_coalition_value(order[: position + 1])
                - compute_coalition_value(order[:position])
            ) / 24
    assert model.contributions([student]).to_numpy()[0] == pytest.approx(shapley)
    assert model.expected_value_ == pytest.approx(compute_coalition_value(()))


def test_probabilities_are_calibrated_on_new_students():
    tables = []
    for seed in range(20):
        features, at_risk = generate_predictable_data(500, 100 + seed)
        risk = (
            lw.RiskModel().fit(*generate_predictable_data(300, seed)).predict_proba(features)[:, 1]
        )
        tables.append(pd.DataFrame({"risk": risk, "truth": at_risk.to_numpy()}))
    pooled = pd.concat(tables, ignore_index=True)
    quintiles = pooled.groupby(pd.qcut(pooled["risk"], 5)).mean()
    assert (quintiles["risk"] - quintiles["truth"]).abs().max() < 0.04


def test_probabilities_stay_near_base_rate_when_features_are_noise():
    losses = []
    for seed in range(20):
        test_features, y_true = generate_noise(100 + seed, 300, 40)
        losses.append(
            log_loss(
                y_true,
                lw.RiskModel().fit(*generate_noise(seed, 30, 40)).predict_proba(test_features),
            )
        )
    assert np.mean(losses) < 0.637 + 0.03  # the entropy of a base rate of 1/3


def test_rows_are_matched_by_student_and_columns_by_name():
    features, at_risk = generate_predictable_data(60)
    expected = lw.RiskModel().fit(features, at_risk).predict_proba(features)
    with pytest.warns(lw.InputWarning, match="1 graded student not in"):
        model = lw.RiskModel().fit(features, pd.concat([at_risk[::-1], pd.Series({"x": True})]))
    assert model.predict_proba(features[list("dcba")].assign(e=1)) == pytest.approx(expected)
    with pytest.raises(lw.InputError, match=r"lack \['a'\]"):
        model.predict(features.drop(columns="a"))


def test_risk_model_learns_from_missing_values():
    features, at_risk = generate_noise(0, 60)
    features[at_risk] = np.nan
    risk = lw.RiskModel().fit(features, at_risk).predict_proba(features)[:, 1]
    assert roc_auc_score(at_risk, risk) == 1


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([True] * 12, "only one class"),
        ([True] + [False] * 11, "Too few students: 12, with 1 at risk"),
        ([True, False] * 3, "Too few students: 6"),
        (range(50, 62), "scores < 60"),
    ],
)
def test_fit_raises_when_labels_are_invalid(labels, message):
    with pytest.raises(lw.InputError, match=message):
        lw.RiskModel().fit(generate_noise(0, len(labels))[0], list(labels))


def test_auc_exceeds_threshold_on_real_counts(real_data):
    table = pd.read_csv(real_data / "logs" / "lbls467-counts.csv", index_col="userid")
    counts, at_risk = table.drop(columns=["score", "class"]), table["score"] < 60
    folds = RepeatedStratifiedKFold(n_splits=3, n_repeats=20, random_state=0)
    assert (
        cross_val_score(lw.RiskModel(), counts, at_risk, cv=folds, scoring="roc_auc").mean() > 0.71
    )
