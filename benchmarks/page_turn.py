"""Time page turns in JupyterLab, from key to painted frame: `python -m benchmarks.page_turn`."""

import statistics
import tempfile
from pathlib import Path

from benchmarks.courses import DATA
from tests.browser.lab import Lab, launch_chromium, serve_jupyter

TIME_PAGE_TURNS_SCRIPT = """async (root, delayMs) => {
    const termList = root.querySelector(".lector-sheet"), times = [];
    for (let i = 0; i < 40; i++) {
        await new Promise((resolve) => setTimeout(resolve, delayMs));
        const start = performance.now();
        await new Promise((resolve) => {
            new MutationObserver((_, observer) => {
                observer.disconnect();
                requestAnimationFrame(() => setTimeout(resolve));
            }).observe(termList, { childList: true });
            root.dispatchEvent(new KeyboardEvent("keydown", { key: "ArrowRight" }));
        });
        times.push(performance.now() - start);
    }
    return times;
}"""


def main(directory: Path) -> None:
    print("| Course | Median | 90th percentile |\n|---|---|---|")
    with serve_jupyter(directory) as server, launch_chromium() as browser:
        for course in ("en-py4e/pdf", "ja-git/pptx"):
            lab = Lab(browser, server, directory / "root")
            lab.open(
                "import lector_widgets as lw\n"
                f"slides = lw.read_slides({str(DATA / 'slides' / course)!r})\n"
                "[slides.picture(material, 1) for material in list(slides.decks)[:3]]\n"
                "lw.SlideExplorer(lw.extract_topics(slides))"
            )
            lab.find(".lector-suggested .lector-card").first.wait_for()
            times = lab.find(".lector").evaluate(TIME_PAGE_TURNS_SCRIPT, 300)
            median, p90 = statistics.median(times), statistics.quantiles(times, n=10)[-1]
            print(f"| {course} | {median:.0f} ms | {p90:.0f} ms |", flush=True)
            lab.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temp_directory:
        main(Path(temp_directory))
