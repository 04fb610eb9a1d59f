"""Print F1@10 before and after domain adaptation: `python -m benchmarks.adaptation`."""

import tempfile
from pathlib import Path

import lector_widgets as lw
from benchmarks.courses import compute_f1_at_k, load_deck_courses
from benchmarks.fit import Trainer
from benchmarks.quality import get_rankings


def main() -> None:
    trainer = Trainer("lector")
    print("| Course | lector | adapted | lector-paper | adapted |\n" + "|---" * 5 + "|")
    for course in load_deck_courses():
        options = {"lector": {"weights": trainer.fit(held_out=course.name)}, "lector-paper": {}}
        with tempfile.TemporaryDirectory() as directory:
            adapted = {"encoder": lw.adapt_encoder(course.slides, Path(directory, "encoder"))}
            results = (
                lw.extract_topics(course.slides, method, **method_options, **encoder)  # type: ignore[arg-type]
                for method, method_options in options.items()
                for encoder in ({}, adapted)
            )
            cells = [
                f"{compute_f1_at_k(10, get_rankings(topics, 15), course.gold):.1f}"
                for topics in results
            ]
        print(f"| {course.name} |", " | ".join(cells), "|", flush=True)


if __name__ == "__main__":
    main()
