"""The charts of the statistics course, from synthetic data. Chart `name` is `draw_name`."""

import numpy as np
from numpy.random import default_rng
from scipy import stats

from .svg import Plot, render_panels, render_svg, render_tag

Z_SCORES = np.linspace(-4, 4, 161)
HOURS, EXAM_SCORES = [1, 2, 3, 4, 5], [51, 63, 65, 67, 79]


def _create_panel(title: str, x_range: tuple[float, float], y_range: tuple[float, float]) -> Plot:
    return Plot(x_range, y_range, width=360, height=320).add_x_axis(title)


def _create_score_plot(max_hours: int = 6, low: int = 40, high: int = 90) -> Plot:
    plot = Plot((0, max_hours), (low, high)).add_y_axis(
        "Exam mark", range(low, high + 1, (high - low) // 5)
    )
    return plot.add_x_axis("Hours of study", range(0, max_hours + 1, max_hours // 6))


def _simulate_scores() -> tuple[list[float], list[float]]:
    rng = default_rng(3)
    hours = rng.uniform(0.5, 5.5, 40)
    return list(hours), list(47 + 6 * hours + rng.normal(0, 4, 40))


def draw_commute_histogram() -> str:
    plot = Plot((0, 90), (0, 60)).add_y_axis("Students", range(0, 61, 20))
    plot.add_bars(range(5, 90, 10), [14, 52, 56, 38, 20, 10, 6, 2, 2], 10)
    return plot.add_x_axis("Commute time (minutes)", range(0, 91, 10)).render()


def draw_skewness() -> str:
    x = np.linspace(0, 1, 80)
    shapes = {"Skewed left": (7, 2), "Symmetric": (5, 5), "Skewed right": (2, 7)}
    curves = {title: stats.beta.pdf(x, *shape) for title, shape in shapes.items()}
    return render_panels(
        [
            _create_panel(title, (0, 1), (0, 3.2)).add_area(x, y).add_line(x, y)
            for title, y in curves.items()
        ]
    )


def draw_box_plot() -> str:
    plot = Plot((0, 90), (0, 4), 1100, 260).add_x_axis("Commute time (minutes)", range(0, 91, 10))
    box = [15, 37.5, 37.5, 15, 15], [1, 1, 3, 3, 1]
    plot.add_line(*box, "area main").add_line(*box).add_line([25, 25], [1, 3])
    plot.add_line([10, 15], [2, 2]).add_line([37.5, 40], [2, 2]).add_dots([80], [2], "accent", 9)
    for x, name in {15: "Q1", 25: "Median", 37.5: "Q3", 80: "Outlier"}.items():
        plot.add_label(x, 3.6, name)
    return plot.render()


def draw_binomial() -> str:
    plot = Plot((-0.6, 10.6), (0, 0.25)).add_y_axis("Probability", [0, 0.1, 0.2])
    plot.add_bars(range(11), stats.binom.pmf(range(11), 10, 0.5), 1)
    return plot.add_x_axis("Heads in ten tosses", range(11)).render()


def draw_normal() -> str:
    plot = Plot((-4, 4), (0, 0.4)).add_x_axis("z-score", range(-3, 4))
    for interval in (Z_SCORES[40:121], Z_SCORES[60:101]):
        plot.add_area(interval, stats.norm.pdf(interval))
    return (
        plot.add_line(Z_SCORES, stats.norm.pdf(Z_SCORES)).add_label(0, 0.15, "68%", "key").render()
    )


def draw_running_share() -> str:
    tosses = np.arange(1, 501)
    plot = Plot((0, 500), (0, 1), 1100, 370).add_y_axis("Share of heads", [0, 0.5, 1])
    plot.add_line([0, 500], [0.5, 0.5], "line accent dashed")
    plot.add_line(tosses, default_rng(4).integers(2, size=500).cumsum() / tosses)
    return plot.add_x_axis("Tosses", range(0, 501, 100)).render()


def draw_population() -> str:
    sample = default_rng(1).choice(160, 20, replace=False)
    styles = ["solid accent" if member in sample else "area main" for member in range(160)]
    dots = (
        render_tag("circle", style, cx=22 + member % 16 * 33, cy=16 + member // 16 * 33, r=12)
        for member, style in enumerate(styles)
    )
    return render_svg(540, 330, dots)


def draw_targets() -> str:
    """Draw estimates as shots at a target, with and without bias, at low and high variance."""
    rng, shapes = default_rng(5), []
    for index, (bias, standard_deviation) in enumerate([(0, 11), (0, 40), (55, 11), (45, 30)]):
        x = 140 + 280 * index
        shapes += [render_tag("circle", "area main", cx=x, cy=140, r=r) for r in (128, 88, 48, 14)]
        for dx, dy in rng.normal(bias, standard_deviation, (14, 2)):
            shapes.append(render_tag("circle", "solid accent", cx=x + dx, cy=140 - dy, r=6))
    return render_svg(1120, 280, shapes)


def draw_sample_means() -> str:
    means = default_rng(0).gamma(3.5, 8, (1000, 100)).mean(axis=1)
    counts, edges = np.histogram(means, np.arange(22, 34.1, 0.75))
    plot = Plot((22, 34), (0, 220)).add_y_axis("Samples", [0, 100, 200])
    plot.add_bars(edges[1:] - 0.375, counts, 0.75)
    return plot.add_x_axis("Sample mean (minutes)", range(22, 35, 2)).render()


def draw_central_limit() -> str:
    x = np.linspace(0.001, 3, 150)
    curves = {n: stats.gamma.pdf(x, n, scale=1 / n) for n in (1, 5, 30)}
    panels = [
        _create_panel(f"n = {n}", (0, 3), (0, 2.2)).add_area(x, y).add_line(x, y)
        for n, y in curves.items()
    ]
    return render_panels(panels)


def draw_intervals() -> str:
    plot = Plot((20, 36), (0, 21)).add_x_axis("Mean commute (minutes)", range(20, 37, 4))
    for row, mean in enumerate(default_rng(1).normal(28, 1.5, 25)[5:], 1):
        color = "main" if abs(mean - 28) < 2.94 else "accent"
        plot.add_line([mean - 2.94, mean + 2.94], [row, row], f"line {color}")
        plot.add_dots([mean], [row], color, 4)
    return plot.add_line([28, 28], [0, 21], "axis").render()


def draw_p_value() -> str:
    plot = Plot((33, 67), (0, 0.08)).add_y_axis("Probability", [0, 0.04, 0.08])
    for heads in range(34, 67):
        color = "accent" if abs(heads - 50) >= 11 else "main"
        plot.add_bars([heads], [stats.binom.pmf(heads, 100, 0.5)], 1, color)
    plot.add_label(64, 0.018, "61 or more", "accent").add_label(36, 0.018, "39 or fewer", "accent")
    return plot.add_x_axis("Heads in 100 tosses of a fair coin", range(35, 66, 5)).render()


def draw_t_distribution() -> str:
    plot = Plot((-4, 4), (0, 0.4)).add_x_axis("Test statistic", range(-4, 5, 2))
    plot.add_area(Z_SCORES, stats.norm.pdf(Z_SCORES)).add_line(
        Z_SCORES, stats.norm.pdf(Z_SCORES)
    ).add_label(1.6, 0.33, "normal", "main")
    return (
        plot.add_line(Z_SCORES, stats.t.pdf(Z_SCORES, 2), "line accent")
        .add_label(3.3, 0.05, "t", "accent")
        .render()
    )


def draw_power() -> str:
    sizes = np.arange(5, 151)
    power_values = stats.nct.sf(
        stats.t.isf(0.025, 2 * sizes - 2), 2 * sizes - 2, np.sqrt(sizes / 8)
    )
    plot = (
        Plot((0, 150), (0, 1))
        .add_y_axis("Power", np.linspace(0, 1, 6))
        .add_line(sizes, power_values)
    )
    plot.add_line([64, 64], [0, 0.8], "line accent dashed").add_dots([64], [0.8], "accent", 8)
    return plot.add_x_axis("Students in each group", range(0, 151, 50)).render()


def draw_scatter() -> str:
    return _create_score_plot().add_dots(*_simulate_scores()).render()


def draw_regression_line() -> str:
    hours, scores = _simulate_scores()
    fitted = np.polyval(np.polyfit(hours, scores, 1), [0, 6])
    return (
        _create_score_plot()
        .add_dots(hours, scores)
        .add_line([0, 6], fitted, "line accent")
        .render()
    )


def draw_correlations() -> str:
    x, noise = np.linspace(-2, 2, 45), default_rng(2).normal(size=45)
    y_samples = [x + 0.45 * noise, -0.6 * x + 0.9 * noise, x**2 - 2 + 0.25 * noise]
    titles = [f"r = {np.corrcoef(x, y)[0, 1]:z.2f}".replace("-", "−") for y in y_samples]
    panels = [_create_panel(title, (-2.3, 2.3), (-3.5, 3.2)) for title in titles]
    return render_panels(
        [panel.add_dots(x, y, radius=5) for panel, y in zip(panels, y_samples, strict=True)]
    )


def draw_least_squares() -> str:
    plot = _create_score_plot().add_line([0, 6], [47, 83])
    for hours, score in zip(HOURS, EXAM_SCORES, strict=True):
        plot.add_line([hours, hours], [score, 47 + 6 * hours], "line accent")
    return plot.add_dots(HOURS, EXAM_SCORES, "accent", 7).render()


def draw_residual_plots() -> str:
    x, noise = np.linspace(-2, 2, 60), default_rng(6).uniform(-1, 1, 60)
    y_samples = {
        "Band": 1.3 * noise,
        "Curve": x**2 - 1.4 + noise / 2,
        "Fan": (x + 2.2) * noise * 0.7,
    }
    panels = [
        _create_panel(title, (-2.2, 2.2), (-3.3, 3))
        .add_line([-2.2, 2.2], [0, 0], "line accent dashed")
        .add_dots(x, y, radius=5)
        for title, y in y_samples.items()
    ]
    return render_panels(panels)


def draw_extrapolation() -> str:
    plot = _create_score_plot(12, 20, 120).add_line([1, 5], [53, 77]).add_dots(HOURS, EXAM_SCORES)
    return (
        plot.add_line([5, 12], [77, 119], "line accent dashed")
        .add_dots([12], [119], "accent", 8)
        .render()
    )
