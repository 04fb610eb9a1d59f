"""Compare BetaVAE with PCA, UMAP, gradient boosting and logistic regression on held-out students.

`python -m benchmarks.latent [SEED ...]`. The defaults were tuned on the splits with seeds 0 and 1,
which are therefore excluded.
"""

import sys
import time
import warnings
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.manifold import trustworthiness
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.preprocessing import StandardScaler
from umap import UMAP

import lector_widgets as lw
from benchmarks.courses import DATA

TRAINING_SIZE, TEST_SIZE, DEFAULT_SEEDS = 6600, 3401, (2, 3, 4)
VAE, BOOSTING, LINEAR = "BetaVAE", "gradient boosting", "linear or logistic regression"


class Subset(NamedTuple):
    """Students' raw features, their outcomes, and the scaled features that the baselines use."""

    raw: pd.DataFrame
    outcomes: "pd.Series[Any]"
    scaled: Any


def load_tables() -> Iterator[tuple[str, pd.DataFrame, "pd.Series[Any]"]]:
    """Yield each table's name, features and outcomes."""
    sed = pd.read_csv(DATA / "activity/sed-summary.csv", index_col=0).query("average_marks > 0")
    yield "SED", sed.drop(columns=["userid", "average_marks"]), sed["average_marks"]
    kdd = pd.read_csv(DATA / "activity/kdd2015-counts.csv", index_col=0)
    dropout = pd.read_csv(DATA / "activity/kdd2015-dropout.csv", index_col=0)["label"]
    yield "KDD", kdd, dropout[kdd.index] == 1


def split_students(
    features: pd.DataFrame, outcomes: "pd.Series[Any]", seed: int
) -> tuple[Subset, Subset]:
    """Return the paper's split of 6,600 and 3,401 students, scaled independently of Lector."""
    order = np.random.default_rng(seed).permutation(len(features))
    log_features = np.log1p(features.to_numpy())
    scaled = StandardScaler().fit(log_features[order[:TRAINING_SIZE]]).transform(log_features)
    training, test = (
        Subset(features.iloc[rows], outcomes.iloc[rows], scaled[rows])
        for rows in (order[:TRAINING_SIZE], order[TRAINING_SIZE : TRAINING_SIZE + TEST_SIZE])
    )
    return training, test


def evaluate_models(
    training: Subset, test: Subset, seed: int, umap: bool
) -> Iterator[dict[str, Any]]:
    """Yield each method's seconds to fit, trustworthiness, and R² or AUC."""
    is_binary = training.outcomes.dtype == bool
    linear = LogisticRegression(max_iter=1000) if is_binary else LinearRegression()
    boosting = HistGradientBoostingClassifier if is_binary else HistGradientBoostingRegressor
    models = {
        VAE: lw.BetaVAE(random_state=seed),
        "PCA": PCA(3),
        # A seed would confine UMAP to one thread.
        **({"UMAP": UMAP(n_components=3)} if umap else {}),
        BOOSTING: boosting(random_state=seed),
        LINEAR: linear,
    }
    for name, model in models.items():
        training_inputs, test_inputs = (
            subset.raw if name == VAE else subset.scaled for subset in (training, test)
        )
        start = time.perf_counter()
        model.fit(training_inputs, None if name == "UMAP" else training.outcomes)
        row = {"method": name, "seconds": time.perf_counter() - start}
        if hasattr(model, "transform"):
            points = model.transform(test_inputs)
            row["trustworthiness"] = trustworthiness(test.scaled, points, n_neighbors=10)
            if name != VAE:
                model = linear.fit(model.transform(training_inputs), training.outcomes)
                test_inputs = points
        if is_binary:
            row["R² or AUC"] = roc_auc_score(test.outcomes, model.predict_proba(test_inputs)[:, 1])
        else:
            row["R² or AUC"] = r2_score(test.outcomes, model.predict(test_inputs))
        yield row


def main(seeds: list[int]) -> None:
    """Print every metric, then each target for each split."""
    warnings.simplefilter("ignore")
    # Above 4,096 rows UMAP uses another code path, which it compiles on first use.
    noise = np.random.default_rng(0).normal(size=(4200, 18))
    UMAP(n_components=3, n_epochs=11).fit(noise)
    lw.BetaVAE(max_steps=1).fit(noise)
    rows = []
    for name, features, outcomes in load_tables():
        for seed in seeds:
            for row in evaluate_models(
                *split_students(features, outcomes, seed), seed, umap=name == "SED"
            ):
                rows.append({"data": name, "split": seed, **row})
                print(name, seed, row, file=sys.stderr)
    table = pd.DataFrame(rows).set_index(["data", "method", "split"]).sort_index()
    print(table.round(4).to_string(na_rep=""), end="\n\n")
    score, seconds = table["R² or AUC"], table["seconds"]
    targets = {
        "SED trustworthiness (0.93 or more)": table["trustworthiness"]["SED"][VAE],
        "SED share of boosting's R² (0.8 or more)": score["SED"][VAE] / score["SED"][BOOSTING],
        "KDD AUC less logistic (-0.005 or more)": score["KDD"][VAE] - score["KDD"][LINEAR],
        "SED speed over UMAP (2 or more)": seconds["SED"]["UMAP"] / seconds["SED"][VAE],
    }
    print(pd.DataFrame(targets).T.round(4).to_string())


if __name__ == "__main__":
    main([int(seed) for seed in sys.argv[1:]] or list(DEFAULT_SEEDS))
