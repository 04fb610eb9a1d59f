"""Time the heatmap of 1,000 simulated students on 20,000 words, in JupyterLab with no GPU.

Run `python -m benchmarks.highlight_heatmap`.
"""

import statistics
import tempfile
from pathlib import Path

from tests.browser.lab import Lab, launch_chromium, serve_jupyter

ROUND_COUNT = 4
FRAME_COUNT = 240
SETUP = """
import numpy as np, pandas as pd, lector_widgets as lw
from lector_widgets.highlights.sections import Section
generator = np.random.default_rng(0)
words = generator.choice(vocabulary, 20_000).tolist()
tokens = [w + ("\\n\\n" if i % 100 == 99 else space) for i, w in enumerate(words)]
lengths = np.array([*map(len, tokens)])
starts = lengths.cumsum() - lengths
edges = np.column_stack([starts, starts + [*map(len, words)]])
first = 10 * generator.choice(2000, 200_000, p=generator.dirichlet(np.ones(2000)))
last = np.minimum(first + generator.integers(2, 25, len(first)), 19_999)
students = [f"s{i:04}" for i in range(1000)]
table = pd.DataFrame({"student": np.repeat(students, 200), "section": "book"})
table = table.assign(start=edges[first, 0], end=edges[last, 1])
highlights = lw.Highlights({"book": Section("book", "".join(tokens), given_words=edges)}, table)
scores = pd.DataFrame({"student": students, "section": "book", "score": generator.random(1000)})
heatmap = lw.HighlightHeatmap(highlights, scores)
heatmap
"""
LANGUAGES = {
    "English": "vocabulary, space = 'the of a sample mean varies around population'.split(), ' '",
    "Japanese": "vocabulary, space = '再帰 関数 は 自分 を 呼び出す 配列 の 要素'.split(), ''",
}
# Times from the change event until the resulting frame is painted.
SELECT_OPTION_SCRIPT = """async (menu, label) => {
    const start = performance.now();
    menu.value = label;
    menu.dispatchEvent(new Event("change"));
    await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
    return performance.now() - start;
}"""
SCROLL_SCRIPT = """async (reader, frames) => {
    const times = [];
    let last = await new Promise(requestAnimationFrame);
    for (let i = 0; i < frames; i++) {
        reader.scrollTop += 40;
        const now = await new Promise(requestAnimationFrame);
        times.push(now - last);
        last = now;
    }
    return times;
}"""
MODES = ["High against low scorers", "Weight on the score", "One or two students"]
MENUS = {"Shading": [*MODES, "Share of readers"], "Order": ["Sort by amount", "Sort by score"]}


def measure_interactions(lab: Lab, language: str) -> None:
    view = lab.find(".lector-highlights")
    reader = view.locator(".lector-hl-text-view")
    reader.locator("[data-word]").first.wait_for()
    view.scroll_into_view_if_needed()
    view.get_by_label("Shading").select_option(label="Weight on the score")
    view.get_by_text("Higher score").wait_for(timeout=600_000)  # the model is fitted once
    for name, labels in MENUS.items():
        times: dict[str, list[float]] = {label: [] for label in labels}
        for label in labels * ROUND_COUNT:
            selection = "students[:2]" if label == MODES[-1] else "[]"
            lab.python(f"heatmap.selected = {selection}")
            lab.page.wait_for_timeout(150)
            times[label].append(view.get_by_label(name).evaluate(SELECT_OPTION_SCRIPT, label))
        for label, label_times in times.items():
            print_row(language, label, label_times)
    frame_times = reader.evaluate(SCROLL_SCRIPT, FRAME_COUNT)
    assert reader.evaluate("(reader) => reader.scrollTop") > 20 * FRAME_COUNT, (
        "the text did not scroll"
    )
    frame_rate = 1000 / statistics.mean(frame_times)
    print_row(language, f"A frame of scrolling ({frame_rate:.0f} a second)", frame_times)


def print_row(language: str, action: str, times: list[float]) -> None:
    median, slowest = statistics.median(times), max(times)
    print(f"| {language} | {action} | {median:.0f} ms | {slowest:.0f} ms |", flush=True)


def main(directory: Path) -> None:
    print("| Text | Action | Median | Slowest |\n|---|---|---|---|")
    with serve_jupyter(directory) as server, launch_chromium() as browser:
        for language, vocabulary in LANGUAGES.items():
            lab = Lab(browser, server, directory / "root")
            lab.open(vocabulary + SETUP)
            measure_interactions(lab, language)
            lab.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temp_directory:
        main(Path(temp_directory))
