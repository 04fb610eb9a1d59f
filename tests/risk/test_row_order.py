import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV, ShuffleSplit, cross_val_score, train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import lector_widgets as lw

IDS = pd.Index([f"s{index:03}" for index in range(120)], name="student")
FEATURES = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 3)), IDS, list("abc"))
LABELS = FEATURES["a"] > 0.3
SHUFFLED_FEATURES = FEATURES.sample(frac=1, random_state=0)
SHUFFLED_LABELS = LABELS.sample(frac=1, random_state=1)
FIX = r"y = y\.loc\[X\.index\]"

pytestmark = pytest.mark.filterwarnings("ignore:The map leaves")


@pytest.fixture(params=[lw.RiskModel, lambda: lw.BetaVAE(1, max_steps=5)], ids=["risk", "vae"])
def model(request):
    return request.param()


@pytest.mark.parametrize(
    ("features", "labels"), [(FEATURES, SHUFFLED_LABELS), (SHUFFLED_FEATURES, LABELS)]
)
def test_positional_pairing_raises_when_label_order_differs(model, features, labels):
    pipeline = make_pipeline(StandardScaler(), model)
    with pytest.raises(lw.InputError, match=FIX):
        pipeline.fit(features, labels)
    pipeline.fit(features, labels.loc[features.index])
    with pytest.raises(lw.InputError, match=FIX):
        pipeline.score(features, labels)
    for estimator in (model, pipeline):
        with pytest.raises(ValueError, match=FIX):
            cross_val_score(estimator, features, labels, cv=2)


def test_fit_raises_when_array_correlates_only_with_sorted_labels(model):
    with pytest.raises(lw.InputError, match=FIX):
        model.fit(StandardScaler().fit_transform(FEATURES), SHUFFLED_LABELS)


def test_pipeline_matches_by_student_when_index_is_preserved():
    pipeline = make_pipeline(StandardScaler().set_output(transform="pandas"), lw.RiskModel())
    pipeline.fit(FEATURES, SHUFFLED_LABELS)
    assert roc_auc_score(LABELS, pipeline.decision_function(FEATURES)) > 0.95


@pytest.mark.filterwarnings("error")
def test_aligned_data_is_accepted_in_any_order():
    features, labels = SHUFFLED_FEATURES, LABELS[SHUFFLED_FEATURES.index]
    pipeline = make_pipeline(StandardScaler(), lw.RiskModel())
    folds = ShuffleSplit(2, test_size=0.3, random_state=0)
    for table in (features, features.to_numpy(), features.reset_index(drop=True)):
        assert cross_val_score(pipeline, table, labels, cv=folds, scoring="roc_auc").min() > 0.9
    search = GridSearchCV(pipeline, {"riskmodel__method": ["ranks", "paper"]}, cv=2)
    train, test, train_labels, test_labels = train_test_split(features, labels, random_state=0)
    assert search.fit(train, train_labels).score(test, test_labels) > 0.85
