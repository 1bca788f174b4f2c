"""Totals, means and extremes of a daily field's values. Code computes them because models add unreliably."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from apps.memory.estimates import is_estimate


@dataclass(frozen=True)
class Point:
    day: date
    value: str
    number: float | None


@dataclass(frozen=True)
class Figures:
    """Statistics over the days whose value is a number."""

    numbers: dict[date, float]  # Oldest first.
    estimated: bool

    @property
    def total(self) -> float:
        return math.fsum(self.numbers.values())

    @property
    def mean(self) -> float:
        return self.total / len(self.numbers)

    @property
    def least(self) -> date:
        return min(self.numbers, key=self.numbers.__getitem__)

    @property
    def most(self) -> date:
        return max(self.numbers, key=self.numbers.__getitem__)

    @property
    def first(self) -> date:
        return min(self.numbers)

    @property
    def last(self) -> date:
        return max(self.numbers)

    @property
    def change(self) -> float:
        return self.numbers[self.last] - self.numbers[self.first]


def figures_of(points: Sequence[Point]) -> Figures | None:
    numbers = {point.day: point.number for point in points if point.number is not None}
    estimated = any(is_estimate(point.value) for point in points if point.day in numbers)
    return Figures(numbers, estimated) if numbers else None


def by_month(points: Sequence[Point]) -> dict[str, Figures]:
    months = itertools.groupby(points, lambda point: f"{point.day:%Y-%m}")
    return {month: figures for month, some in months if (figures := figures_of(list(some)))}


def is_numeric(values: Sequence[str], numbers: Sequence[float | None]) -> bool:
    """Whether most filled values are numbers. A list of meals is not numeric just because it has "2 eggs"."""
    return 2 * sum(number is not None for number in numbers) > sum(map(bool, values))
