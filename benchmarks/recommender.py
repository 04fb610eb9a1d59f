"""The page recommender on unseen students, and its speed.

`python -m benchmarks.recommender`; add `--paper` for the paper's hybrid.
"""

import sys
import warnings
from pathlib import Path

import pandas as pd

import lector_widgets as lw
from benchmarks.timing import measure_seconds
from lector_widgets.navigation.evaluation import RecommenderEvaluation

LOG_PATH = Path(__file__).parents[2] / "shared" / "data" / "logs" / "icce2018" / "clickstream.csv"
ROW_COUNT, PAGE_COUNT = 150_000, 100


def print_evaluation(title: str, evaluation: RecommenderEvaluation) -> None:
    """Print the hit rates, every other measure at 3, and the verdict."""
    hits = evaluation.rows().query("n == 3").set_index("model")
    table = evaluation.summary()[[1, 3, 5]].add_prefix("hit@").rename_axis(columns=None)
    table.insert(2, "low", hits["low"])
    table.insert(3, "high", hits["high"])
    for measure in ("precision", "recall", "F1", "NDCG", "coverage"):
        table[f"{measure}@3"] = evaluation.summary(measure)[3]
    table["p"] = evaluation.tests["p_value"]
    print(f"\n{title}. {evaluation.notes[0]}\n{table.round(3).to_string()}\n{evaluation.verdict}")


def evaluate_real_log() -> None:
    """Print the table of the real log, which has no slide text."""
    logs = lw.read_logs(LOG_PATH)
    jumps, types = logs.jumps(min_seconds=10), lw.student_types(logs)
    evaluation = lw.evaluate_recommender(jumps, types=types, repeats=10)
    print_evaluation("ICCE 2018", evaluation)
    hits = evaluation.summary()[3]
    print(f"hit@3 is {hits['lector'] / hits['counts']:.2f} times that of the paper's counts.")
    turns = lw.evaluate_recommender(jumps[jumps["kind"] == "turns"], repeats=10).summary()[3]
    print(f"hit@3 on jumps made by turning pages, the paper's kind\n{turns.round(3).to_string()}")
    for by in ("part", "type"):
        rows = evaluation.rows(by=by).query("n == 3")
        table = rows.pivot_table("value", ["group", "jumps"], "model", sort=False)
        print(f"hit@3 by {by}\n{table.round(3).to_string()}")
    per_type = lw.evaluate_recommender(
        jumps, models="lector", types=types, per_type=True, repeats=10
    )
    print(f"hit@3 when fitted for each type: {per_type.summary()[3]['lector']:.3f}")


def evaluate_demo_course(language: str) -> None:
    """Print the effect of slide text on the hit rate, on a demo course with simulated students."""
    course = lw.demo_course(language)
    models = ["lector", "logs only", "content only", "counts"] + ["paper"] * ("--paper" in sys.argv)
    evaluation = lw.evaluate_recommender(course.logs.jumps(10), course.topics, models=models)
    print_evaluation(f"Simulated demo ({language})", evaluation)


def print_speed() -> None:
    """Time a simulated class on one long material."""
    demo = lw.demo_course("en").slides.table[["title", "body"]]
    book = pd.concat([demo, demo]).head(PAGE_COUNT)
    book = book.assign(material="book", page=range(1, PAGE_COUNT + 1))
    topics = lw.extract_topics(lw.read_slides(book))
    per_student = len(lw.simulate_course(topics.slides, 50).events) / 50
    student_count = int(1.3 * ROW_COUNT / per_student)
    events = lw.simulate_course(topics.slides, student_count).events.head(ROW_COUNT)
    logs, recommender = lw.read_logs(events), lw.PageRecommender()
    print(f"\n{len(events):,} log rows and {PAGE_COUNT} encoded pages")
    tasks = {
        "logs.jumps and fit": lambda: recommender.fit(logs.jumps(10), topics),
        "of which logs.jumps": lambda: logs.jumps(10),
        "of which page similarity": lambda: lw.page_similarity(topics, "book"),
        "one suggestion": lambda: recommender.recommend("book", 60),
    }
    for name, task in tasks.items():
        first, best = measure_seconds(task), measure_seconds(task, 5)
        print(f"{name}: {1000 * first:.2f} ms at first, then {1000 * best:.2f}")


if __name__ == "__main__":
    warnings.simplefilter("ignore", lw.InputWarning)
    if LOG_PATH.is_file():
        evaluate_real_log()
    else:
        print("The real log is not part of a clone, so its table is skipped.")
    evaluate_demo_course("en")
    evaluate_demo_course("ja")
    print_speed()
