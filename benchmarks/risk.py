"""The risk model's AUC on real tables, and the time of the paper's 60-case comparison.

`python -m benchmarks.risk`; add `--noise` for the rate of false discoveries.
"""

import sys
import time
import warnings
from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import (
    RepeatedStratifiedKFold,
    StratifiedKFold,
    cross_val_predict,
    cross_val_score,
)

import lector_widgets as lw
from benchmarks.courses import DATA
from lector_widgets.risk.cross_validation import (
    REPEAT_COUNT,
    CrossValidation,
    estimate_mean_score,
    run_permutation_test,
)
from lector_widgets.risk.estimators import MethodName
from lector_widgets.risk.feature_comparison import compare_feature_sets
from lector_widgets.stats import SIGNIFICANCE_LEVEL

METHODS: tuple[MethodName, ...] = ("ranks", "paper")
LECTURE_COUNT, STUDENT_COUNT, TRIAL_COUNT = 30, 55, 300


def load_real_tables() -> Iterator[tuple[str, pd.DataFrame, "pd.Series[bool]"]]:
    """Yield each table's name, features and outcomes."""
    lbls = pd.read_csv(DATA / "logs/lbls467-counts.csv", index_col="userid")
    yield "LBLS467", lbls.drop(columns=["score", "class"]), lbls["score"] < 60
    activity = lw.read_logs(DATA / "logs/icce2018/clickstream.csv").activity()
    scores = lw.read_grades(DATA / "logs/icce2018/score.csv")["score"]
    yield "ICCE 2018", activity, scores[activity.index] < 60
    kdd = pd.read_csv(DATA / "activity/kdd2015-counts.csv", index_col=0)
    dropout = pd.read_csv(DATA / "activity/kdd2015-dropout.csv", index_col=0)["label"]
    yield "KDD Cup 2015", kdd, dropout[kdd.index] == 1
    sed = pd.read_csv(DATA / "activity/sed-summary.csv", index_col=0).query("average_marks > 0")
    yield "SED", sed.drop(columns=["userid", "average_marks"]), sed["average_marks"] < 60


def print_accuracy() -> None:
    """Print AUC and log loss on held-out students, and the log loss of the base rate."""
    rows = []
    for name, features, at_risk in load_real_tables():
        values, labels = features.to_numpy(float), at_risk.to_numpy(bool)
        repeats = REPEAT_COUNT if len(labels) < 1000 else 2
        folds = StratifiedKFold(3, shuffle=True, random_state=0)
        for method in METHODS:
            auc = estimate_mean_score(
                CrossValidation(labels, method, repeats, 0, 0).score_folds(values).auc
            )
            model = lw.RiskModel(method)
            risks = cross_val_predict(model, values, labels, cv=folds, method="predict_proba")
            losses = log_loss(labels, risks), log_loss(labels, np.full(len(labels), labels.mean()))
            rows.append((name, len(labels), method, *auc, *losses))
    columns = ["data", "students", "method", "AUC", "low", "high", "log loss", "of the share"]
    print(pd.DataFrame(rows, columns=columns).round(3).to_string(index=False))


def print_unscaled_auc() -> None:
    """Print the AUC of scikit-learn's defaults on raw counts, which beat z-scores on LBLS467."""
    name, features, at_risk = next(load_real_tables())
    folds = RepeatedStratifiedKFold(n_splits=3, n_repeats=REPEAT_COUNT, random_state=0)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        aucs = cross_val_score(LogisticRegression(), features, at_risk, cv=folds, scoring="roc_auc")
    print(f"{name}, logistic regression on raw counts: AUC {aucs.mean():.3f}")


def time_feature_comparison() -> None:
    """Time 30 simulated lectures, in and out of class, from the logs to the finished tables."""
    demo = lw.demo_course("en").slides.table
    terms = [
        demo.assign(material=f"{term}-" + demo["material"]) for term in range(LECTURE_COUNT // 5)
    ]
    topics = lw.extract_topics(lw.read_slides(pd.concat(terms)), "structure")
    simulation = lw.simulate_course(topics.slides, STUDENT_COUNT)
    logs = lw.read_logs(simulation.events, lectures=simulation.lectures)
    for method in METHODS:
        start, cpu_start = time.perf_counter(), time.process_time()
        result = lw.compare_features(logs, topics, simulation.grades, by="lecture", method=method)
        times = time.perf_counter() - start, time.process_time() - cpu_start
        means = result.table.groupby("features")["auc"].mean().round(3).to_dict()
        print(f"{method}: {times[0]:.1f} s ({times[1]:.1f} s of CPU). Mean AUC {means}")
        print(f"  {result.verdict}")


def print_false_discovery_rates() -> None:
    """Print each test's rejection rate on simulated classes of pure noise."""
    rows = []
    for seed in range(TRIAL_COUNT):
        generator = np.random.default_rng(seed)
        shared_factor = generator.normal(size=(STUDENT_COUNT, 1))
        features = pd.DataFrame(np.exp(shared_factor + generator.normal(size=(STUDENT_COUNT, 20))))
        labels = np.arange(STUDENT_COUNT) < STUDENT_COUNT // 4
        validation = CrossValidation(labels, "ranks", REPEAT_COUNT, 199, seed)
        feature_sets = {"left": features.iloc[:, :10], "right": features.iloc[:, 10:]}
        comparison = compare_feature_sets({("1", "in"): feature_sets}, validation, [])
        p_values = {
            "separability": lw.separability(features, pd.Series(labels))["p_value"].min(),
            "comparison with chance": comparison.table["p_value"].min(),
            "difference in AUC": comparison.tests["p_table"][0],
            "difference in F-score": comparison.tests["p_table"][1],
        }
        beats_chance = run_permutation_test(validation, features.to_numpy()).beats_chance
        rows.append(
            {name: p <= SIGNIFICANCE_LEVEL for name, p in p_values.items()}
            | {"beats chance": beats_chance}
        )
    print(pd.DataFrame(rows).mean().round(3).to_string())


if __name__ == "__main__":
    warnings.simplefilter("ignore", lw.InputWarning)
    if "--noise" in sys.argv:
        print_false_discovery_rates()
    else:
        if DATA.is_dir():
            print_accuracy()
            print_unscaled_auc()
        else:
            print("The real tables are not part of a clone, so their AUC is skipped.")
        time_feature_comparison()
