"""Check the baselines on Inspec's 500 test abstracts: `python -m benchmarks.inspec`."""

import lector_widgets as lw
from benchmarks.courses import compute_f1_at_k, load_inspec
from benchmarks.quality import get_rankings

PUBLISHED = {"tfidf": "11.9 / 13.6 / 13.9", "attentionrank": "24.0 / 33.3 / 36.4"}  # Table 6

if __name__ == "__main__":
    course = load_inspec()
    print("| Method | F1@5 / 10 / 15 | The paper's Table 6 |\n|---|---|---|")
    for method in ("tfidf", "binary", "textrank", "attentionrank"):
        phrases = get_rankings(lw.extract_topics(course.slides, method), 20)
        scores = " / ".join(f"{compute_f1_at_k(k, phrases, course.gold):.1f}" for k in (5, 10, 15))
        print(f"| {method} | {scores} | {PUBLISHED.get(method, '')} |", flush=True)
