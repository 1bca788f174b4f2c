"""Sums, averages and extremes of a column, in exact decimals."""

import decimal
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from decimal import Decimal
from typing import Literal

from apps.core.errors import Refusal
from apps.tables.columns import TOLD, Column, plain
from apps.tables.values import Number

Function = Literal["count", "distinct", "sum", "average", "min", "max"]

_EXACT = decimal.Context(prec=400)
_PLACES_OF_AN_AVERAGE = Decimal("0.000001")


@dataclass(frozen=True)
class Figure:
    text: str
    rank: Decimal | datetime | None = None  # What groups are sorted by.
    rows: Sequence[int] = ()  # Those that hold a minimum or maximum.


class Calculation:
    """A function of a column, or of the products of two columns, such as price and quantity."""

    def __init__(self, function: Function, column: Column | None, times: Column | None) -> None:
        self.function, self.column, self.times = function, column, times
        self.of_moments = bool(function in ("min", "max") and column and not times and column.holds_moments)
        self.of_numbers = function not in ("count", "distinct") and not self.of_moments
        for one in filter(None, (column, times)) if self.of_numbers else ():
            if not one.numbers:
                raise Refusal(f"“{one.name}” has no numbers. It holds: {one.examples() or 'nothing'}.")

    @property
    def label(self) -> str:
        names = [f"“{one.name}”" for one in (self.column, self.times) if one]
        return f"{self.function} of {' × '.join(names)}" if names and self.function != "count" else "count"

    def over(self, rows: Sequence[int]) -> Figure:
        if self.function == "count" or not self.column:
            return Figure(str(len(rows)), Decimal(len(rows)))
        cells = self.column.cells
        if self.function == "distinct":
            count = len({plain(cells[row]) for row in rows} - {""})
            return Figure(str(count), Decimal(count))
        if not self.of_moments:
            return self._of_numbers(rows)
        moments = {row: self.column.moments[cells[row]] for row in rows if cells[row] in self.column.moments}
        best = (min if self.function == "min" else max)(moments.values(), default=None)
        holding = [row for row, moment in moments.items() if moment == best]
        return Figure(cells[holding[0]] if holding else "none", best, holding)

    def _of_numbers(self, rows: Sequence[int]) -> Figure:
        """Dollars are not added to roubles, nor grams to kilograms: each unit gets a figure of its own."""
        by_unit = defaultdict[str, dict[int, Decimal]](dict)
        for row in rows:
            if number := self._number(row):
                by_unit[number.unit][row] = number.value
        if len(by_unit) == 2 and "" in by_unit:
            bare = by_unit.pop("")
            next(iter(by_unit.values())).update(bare)
        texts, values, holding = [], [], list[int]()
        for unit, numbers in sorted(by_unit.items(), key=lambda item: -len(item[1])):
            values.append(value := self._apply(list(numbers.values())))
            texts.append(f"{value:f} {unit}".strip() + f" (over {len(numbers)} rows)" * (len(numbers) < len(rows)))
            holding += [row for row, one in numbers.items() if one == value and self.function in ("min", "max")]
        text = "; ".join(texts[:TOLD]) + f"; and {len(texts) - TOLD} more units" * (len(texts) > TOLD)
        return Figure(text or "none", values[0] if values else None, sorted(holding))

    def _number(self, row: int) -> Number | None:
        assert self.column
        number = self.column.numbers.get(self.column.cells[row])
        if not (number and self.times):
            return number
        if not (factor := self.times.numbers.get(self.times.cells[row])):
            return None
        product = _EXACT.multiply(number.value, factor.value)
        if factor.unit == "%" or number.unit == "%":
            return Number(_EXACT.divide(product, 100), factor.unit if number.unit == "%" else number.unit)
        return Number(product, " × ".join(filter(None, (number.unit, factor.unit))))

    def _apply(self, values: list[Decimal]) -> Decimal:
        if self.function in ("min", "max"):
            return min(values) if self.function == "min" else max(values)
        with decimal.localcontext(_EXACT):
            total = sum(values, Decimal())
            return (
                total if self.function == "sum" else (total / len(values)).quantize(_PLACES_OF_AN_AVERAGE).normalize()
            )
