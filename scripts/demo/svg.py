"""SVG shapes and a small x-y plot. Colours come from the classes in slides.css."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Self

Numbers = Iterable[float]


def render_tag(name: str, style: str, text: str = "", **attributes: float | str) -> str:
    pairs = " ".join(f'{key}="{value}"' for key, value in attributes.items())
    return f'<{name} class="{style}" {pairs}>{text}</{name}>'


def render_svg(width: float, height: float, shapes: Iterable[str], zoom: float = 1) -> str:
    return render_tag(
        "svg", "", "".join(shapes), viewBox=f"0 0 {width} {height}", width=width * zoom
    )


@dataclass
class Plot:
    """An x-y plot in data coordinates. Each `add_*` method returns the plot, for chaining."""

    x_range: tuple[float, float]
    y_range: tuple[float, float]
    width: int = 540
    height: int = 390
    left_margin: int = 20
    shapes: list[str] = field(default_factory=list)

    def to_pixels(self, x: float, y: float) -> tuple[float, float]:
        (x0, x1), (y0, y1) = self.x_range, self.y_range
        pixel_x = self.left_margin + (x - x0) / (x1 - x0) * (self.width - self.left_margin - 20)
        return pixel_x, 36 + (y1 - y) / (y1 - y0) * (self.height - 100)

    def add_line(self, xs: Numbers, ys: Numbers, style: str = "line main") -> Self:
        points = " ".join(
            "{},{}".format(*self.to_pixels(x, y)) for x, y in zip(xs, ys, strict=True)
        )
        self.shapes.append(render_tag("polyline", style, points=points))
        return self

    def add_area(self, xs: Numbers, ys: Numbers, style: str = "area main") -> Self:
        x_values = list(xs)
        return self.add_line([x_values[0], *x_values, x_values[-1]], [0, *ys, 0], style)

    def add_bars(self, xs: Numbers, ys: Numbers, width: float, style: str = "main") -> Self:
        for x, y in zip(xs, ys, strict=True):
            self.add_area([x - width * 0.45, x + width * 0.45], [y, y], f"solid {style}")
        return self

    def add_dots(self, xs: Numbers, ys: Numbers, style: str = "main", radius: int = 6) -> Self:
        for pixel_x, pixel_y in map(self.to_pixels, xs, ys):
            self.shapes.append(
                render_tag("circle", f"solid {style}", cx=pixel_x, cy=pixel_y, r=radius)
            )
        return self

    def add_label(self, x: float, y: float, text: str, style: str = "", y_offset: int = 0) -> Self:
        pixel_x, pixel_y = self.to_pixels(x, y)
        self.shapes.append(render_tag("text", style, text, x=pixel_x, y=pixel_y + y_offset))
        return self

    def add_x_axis(self, title: str, ticks: Numbers = ()) -> Self:
        baseline = self.y_range[0]
        for tick in ticks:
            self.add_label(tick, baseline, f"{tick:g}".replace("-", "−"), "tick", y_offset=18)
        self.add_label(sum(self.x_range) / 2, baseline, title, y_offset=46 if ticks else 26)
        return self.add_line(self.x_range, [baseline, baseline], "axis")

    def add_y_axis(self, title: str, ticks: Numbers) -> Self:
        """Add the y axis and grid. This widens the left margin, so call it before adding marks."""
        self.left_margin = 52
        self.shapes.append(render_tag("text", "start", title, x=4, y=12))
        for tick in ticks:
            self.add_line(self.x_range, [tick, tick], "grid")
            self.shapes.append(
                render_tag("text", "tick end", f"{tick:g}", x=42, y=self.to_pixels(0, tick)[1])
            )
        return self

    def render(self) -> str:
        return render_svg(self.width, self.height, self.shapes)


def render_panels(plots: Sequence[Plot]) -> str:
    return "".join(plot.render() for plot in plots)
