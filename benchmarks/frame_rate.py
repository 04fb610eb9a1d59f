"""Rotate 250,000 simulated points in JupyterLab with no GPU: `python -m benchmarks.frame_rate`."""

import statistics
import tempfile
from pathlib import Path

from lector_widgets.widgets import STATIC_DIRECTORY
from tests.browser.lab import Lab, launch_chromium, serve_jupyter

FRAME_COUNT = 240
SETUP = """
import numpy as np, pandas as pd, lector_widgets as lw
generator = np.random.default_rng(0)
factors = generator.normal(size=(250_000, 3))
counts = pd.DataFrame(generator.poisson(np.exp(2 + factors @ generator.normal(0, 0.4, (3, 8)))))
scores = pd.Series(70 + 8 * factors[:, 0])
vae = lw.BetaVAE(random_state=0).fit(counts[:2000])
"""
CASES = {
    "10,000 clouds of 25": "lw.LatentSpace(vae, counts[:10_000], scores[:10_000], marks='clouds')",
    "250,000 students": "lw.LatentSpace(vae, counts, scores)",
}
# Playwright holds the pointer down, and the script moves it to request a new view every frame.
ROTATE_SCRIPT = """async (plot, frames) => {
    const { left, top } = plot.getBoundingClientRect(), times = [];
    let last = await new Promise(requestAnimationFrame);
    for (let i = 0; i < frames; i++) {
        const init = { clientX: left + 3 * i, clientY: top + 200 + 30 * Math.sin(i / 20) };
        plot.dispatchEvent(new PointerEvent("pointermove", init));
        const now = await new Promise(requestAnimationFrame);
        times.push(now - last);
        last = now;
    }
    return times;
}"""


def main(directory: Path) -> None:
    print("| Points | Canvas | Frames a second | Median frame | 95th percentile |")
    print("|---|---|---|---|---|")
    with serve_jupyter(directory) as server, launch_chromium() as browser:
        for name, code in CASES.items():
            lab = Lab(browser, server, directory / "root")
            lab.open(SETUP + code)
            plot, canvas = lab.find(".lector-plot"), lab.find(".lector-scene[aria-label]")
            canvas.wait_for()
            plot.hover(position={"x": 1, "y": 200})
            lab.page.wait_for_timeout(1000)
            before = canvas.evaluate("(canvas) => canvas.toDataURL()")
            lab.page.mouse.down()
            times = plot.evaluate(ROTATE_SCRIPT, FRAME_COUNT)
            assert canvas.evaluate("(canvas) => canvas.toDataURL()") != before, (
                "the plot did not rotate"
            )
            size = canvas.evaluate("(canvas) => `${canvas.width} × ${canvas.height}`")
            median, p95 = statistics.median(times), statistics.quantiles(times, n=20)[-1]
            rate = 1000 / statistics.mean(times)
            print(f"| {name} | {size} | {rate:.0f} | {median:.0f} ms | {p95:.0f} ms |", flush=True)
            lab.close()
    kilobytes = sum(file.stat().st_size for file in STATIC_DIRECTORY.glob("latent-space.*")) / 1000
    print(f"\nThe bundle, with its style sheet, is {kilobytes:.0f} KB.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temp_directory:
        main(Path(temp_directory))
