"""Measure the top-1 and top-3 accuracy of search: `python -m benchmarks.search`.

The questions on the demo courses, and their answers, are model-labelled.
"""

from pathlib import Path

import pandas as pd

import lector_widgets as lw

if __name__ == "__main__":
    questions = pd.read_csv(Path(__file__).with_name("questions.csv"), dtype=str)
    print(f"| Method | First, of {len(questions)} | In the first three |\n|---|---|---|")
    for method in ("lector", "structure"):
        top1_hits = top3_hits = 0
        for language, course_questions in questions.groupby("course"):
            topics = lw.extract_topics(lw.demo_course(str(language)).slides, method)
            for deck, pages, question in course_questions[["deck", "pages", "question"]].to_numpy():
                results = topics.search(question, n=3)
                is_correct = results["material"].str.startswith(deck)
                is_correct &= results["page"].astype(str).isin(pages.split())
                top1_hits, top3_hits = top1_hits + any(is_correct[:1]), top3_hits + any(is_correct)
        print(f"| {method} | {top1_hits} | {top3_hits} |")
