"""Time the dashboard's linked updates for 1,000 students: `python -m benchmarks.dashboard`.

Each is timed in JupyterLab, from the user's action to the frame that shows it in the other view.
"""

import statistics
import tempfile
from pathlib import Path

from tests.browser.lab import Lab, launch_chromium, serve_jupyter

STUDENT_COUNT = 1000
TIME_UPDATES_SCRIPT = """async (root, [action, selector]) => {
    const plot = root.querySelector(".lector-latent .lector-plot");
    plot.setPointerCapture = () => {};  // only a real pointer can be captured
    const dispatchPointer = (type, x, y) => {
        const { left, top, width, height } = plot.getBoundingClientRect();
        const init = { clientX: left + x * width, clientY: top + y * height, shiftKey: true };
        plot.dispatchEvent(new PointerEvent(type, init));
    };
    const times = [];
    for (let i = 0; i < 12; i++) {
        const edge = i % 2 ? 0.55 : 0.95;
        if (action === "lasso") {
            dispatchPointer("pointerdown", 0.02, 0.02);
            for (const [x, y] of [[edge, 0.02], [edge, 0.98], [0.02, 0.98]]) {
                dispatchPointer("pointermove", x, y);
            }
        }
        await new Promise((resolve) => setTimeout(resolve, 400));
        const target = root.querySelector(selector);
        const getContent = () => target.value ?? target.textContent;
        const [before, start] = [getContent(), performance.now()];
        if (action === "lasso") dispatchPointer("pointerup", 0.02, 0.98);
        else root.querySelectorAll(action)[i % 6].click();
        do {
            await new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve)));
            if (performance.now() - start > 20000) throw new Error(`${selector} did not change`);
        } while (getContent() === before);
        times.push(performance.now() - start);
    }
    return times;
}"""
CASES = [
    ("Lasso → slides", "Slides", "lasso", ".lector-metrics"),
    ("Topic → map", "Slides", ".lector-topic", "[title='Colour by']"),
    ("Lasso → reading", "Reading", "lasso", "[data-tab=reading] .lector-readout"),
    ("Lasso → highlights", "Highlights", "lasso", "[data-tab=highlights]"),
    ("Lasso → jumps", "Jumps", "lasso", "[data-tab=jumps]"),
]


def main(directory: Path) -> None:
    print("| Update | Median | Slowest |\n|---|---|---|")
    with serve_jupyter(directory) as server, launch_chromium() as browser:
        lab = Lab(browser, server, directory / "root", width=1700, height=1200)
        lab.open(
            "import lector_widgets as lw\n"
            f"lw.demo_course(students={STUDENT_COUNT}).explore(material='02-probability', page=6)"
        )
        root = lab.find(".lector-dashboard")
        root.locator(".lector-student-count").get_by_text("students").wait_for()
        for label, tab, action, target_selector in CASES:
            root.get_by_role("tab", name=tab).click()
            root.locator(f"[data-tab={tab.lower()}] .lector").wait_for()
            lab.page.wait_for_timeout(1500)
            times = root.evaluate(TIME_UPDATES_SCRIPT, [action, target_selector])
            print(f"| {label} | {statistics.median(times):.0f} ms | {max(times):.0f} ms |")
        lab.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temp_directory:
        main(Path(temp_directory))
