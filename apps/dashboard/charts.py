"""Charts as SVG coordinates. The drawing is WIDTH by HEIGHT and is stretched to its box; labels stay HTML."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

WIDTH, HEIGHT = 3000, 100


@dataclass(frozen=True)
class Mark:
    day: date
    value: float
    x: int
    y: int

    @property
    def height(self) -> int:
        return HEIGHT - self.y


@dataclass(frozen=True)
class Chart:
    title: str
    days: Sequence[date]
    marks: list[Mark]
    low: float
    high: float
    bar_width: int = 0  # 0 for a line.
    dollars: bool = False


def bar_chart(title: str, days: Sequence[date], values: Sequence[float | None], *, dollars: bool = False) -> Chart:
    high, step = max(filter(None, values), default=0), WIDTH / len(days)
    marks = [
        Mark(day, value, round(step * (index + 0.15)), min(_y(value, 0, high), HEIGHT - 2))
        for index, (day, value) in enumerate(zip(days, values, strict=True))
        if value
    ]
    return Chart(title, days, marks, 0, high, bar_width=round(step * 0.7), dollars=dollars)


def line_chart(title: str, days: Sequence[date], values: Sequence[float | None]) -> Chart:
    """A line chart scaled to its values' range rather than from zero, so that a small change in weight shows."""
    known = [(day, value) for day, value in zip(days, values, strict=True) if value is not None]
    low, high = min(value for _, value in known), max(value for _, value in known)
    if low == high:
        low, high = min(low, 0), max(high, 0)
    first, span = known[0][0], (known[-1][0] - known[0][0]).days
    marks = [
        Mark(day, value, WIDTH * (day - first).days // span if span else WIDTH // 2, _y(value, low, high))
        for day, value in known
    ]
    return Chart(title, [day for day, _ in known], marks, low, high)


def _y(value: float, low: float, high: float) -> int:
    return round(HEIGHT * (high - value) / (high - low)) if high > low else HEIGHT
