"""The figures of the algorithms course. Chart `name` in a deck is the function `draw_name`."""

from collections.abc import Iterator

import numpy as np

from .svg import Plot, render_svg, render_tag


def draw_growth() -> str:
    plot = Plot((0, 30), (0, 60)).add_y_axis("操作の回数", range(0, 61, 20))
    n = np.linspace(1, 30, 600)
    for steps, color in [
        (n**2, "accent"),
        (n * np.log2(n), "accent"),
        (n, "main"),
        (np.log2(n), "main"),
    ]:
        plot.add_line(n[steps <= 60], steps[steps <= 60], f"line {color}")
    plot.add_label(4.5, 54, "O(n²)", "accent").add_label(19, 54, "O(n log n)", "accent")
    plot.add_label(26, 32, "O(n)", "main").add_label(26, 10, "O(log n)", "main")
    return plot.add_x_axis("入力の大きさ n", range(0, 31, 10)).render()


def draw_sierpinski() -> str:
    def iter_triangles(
        x: float, y: float, side: float, depth: int, color: str = ""
    ) -> Iterator[str]:
        if depth == 0:
            points = f"{x},{y} {x + side},{y} {x + side / 2},{y - side * 0.866}"
            yield render_tag("polygon", f"solid {color}", points=points)
            return
        for dx, dy, default_color in [(0, 0, "main"), (0.5, 0, "main"), (0.25, 0.433, "accent")]:
            yield from iter_triangles(
                x + dx * side, y - dy * side, side / 2, depth - 1, color or default_color
            )

    return render_svg(620, 540, iter_triangles(0, 538, 620, 5))


def draw_hanoi() -> str:
    shapes = [render_tag("rect", "area main", x=0, y=250, width=540, height=14, rx=7)]
    shapes += [
        render_tag("rect", "area main", x=x - 5, y=50, width=10, height=200) for x in (90, 270, 450)
    ]
    for x, level, size in [(90, 0, 170), (270, 0, 134), (270, 1, 98), (270, 2, 62)]:
        style = "solid accent" if x == 90 else "solid main"
        y = 214 - 36 * level
        shapes.append(render_tag("rect", style, x=x - size / 2, y=y, width=size, height=34, rx=17))
    names = {90: "出発", 270: "作業用", 450: "目的"}
    return render_svg(
        540, 310, shapes + [render_tag("text", "", name, x=x, y=290) for x, name in names.items()]
    )


def draw_probes() -> str:
    load = np.linspace(0, 0.945, 100)
    plot = Plot((0, 1), (0, 10)).add_y_axis("調べるバケットの平均個数", range(0, 11, 2))
    return (
        plot.add_line(load, (1 + 1 / (1 - load)) / 2)
        .add_x_axis("負荷率", [0, 0.25, 0.5, 0.75, 1])
        .render()
    )
