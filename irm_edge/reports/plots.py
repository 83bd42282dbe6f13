"""The geometry of the reports' plots. `templates/plot.html` draws it."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

WIDTH, HEIGHT = 440, 200
LEFT, RIGHT, TOP, BOTTOM = 46, 428, 22, 162

Point = tuple[float, float]


@dataclass
class Plot:
    """Marks are given in the data's units, and kept in pixels."""

    title: str
    x_label: str
    y_label: str
    x_range: Point
    y_range: Point
    lines: list[tuple[str, str]] = field(default_factory=list)  # class, points
    boxes: list[tuple[str, float, float, float, float]] = field(default_factory=list)
    labels: list[tuple[str, float, float, str]] = field(default_factory=list)  # text, x, y, anchor

    def x(self, value: float) -> float:
        return _scale(value, self.x_range, LEFT, RIGHT)

    def y(self, value: float) -> float:
        return _scale(value, self.y_range, BOTTOM, TOP)

    def line(self, kind: str, points: Iterable[Point]) -> None:
        self.lines.append((kind, " ".join(f"{self.x(x)},{self.y(y)}" for x, y in points)))

    def box(self, kind: str, xs: Point, ys: Point) -> None:
        left, top = self.x(xs[0]), self.y(ys[1])
        size = round(self.x(xs[1]) - left, 1), round(self.y(ys[0]) - top, 1)
        self.boxes.append((kind, left, top, *size))

    def label(self, text: str, x: float, y: float) -> None:
        """Text just above a point, running towards the middle."""
        side = -1 if self.x(x) > (LEFT + RIGHT) / 2 else 1
        self.labels.append(
            (text, self.x(x) + 4 * side, self.y(y) - 4, "end" if side < 0 else "start")
        )


def padded_range(values: Sequence[float]) -> Point:
    low, high = min(values), max(values)
    margin = (high - low) / 12 or 0.1
    return low - margin, high + margin


def ticks(bounds: Point) -> list[float]:
    """A few round numbers within `bounds`."""
    rough = (bounds[1] - bounds[0]) / 5
    unit = 10 ** math.floor(math.log10(rough))
    step = next(unit * n for n in (1, 2, 5, 10) if unit * n >= rough * 0.999)
    first, last = math.ceil(bounds[0] / step), math.floor(bounds[1] / step + 1e-9)
    return [round(n * step, 10) for n in range(first, last + 1)]


def _scale(value: float, bounds: Point, start: float, end: float) -> float:
    share = (value - bounds[0]) / (bounds[1] - bounds[0])
    return round(start + min(1, max(0, share)) * (end - start), 1)
