"""Choosing a table's rows by conditions."""

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from apps.core.errors import Refusal
from apps.tables.columns import Column
from apps.tables.values import moment_in, number_in

_COMPARE: dict[str, Callable[[Any, Any], bool]] = {
    "=": operator.eq,
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
}
_OPPOSITE = {"!=": "=", "lacks": "contains", "empty": "filled"}
_CODE = re.compile(r"0\d+")  # "007" names something, and is not 7.


class Condition(BaseModel):
    model_config = ConfigDict(extra="forbid", str_strip_whitespace=True, coerce_numbers_to_str=True)

    column: str = Field(max_length=200)
    test: Literal["contains", "lacks", "=", "!=", ">", ">=", "<", "<=", "empty", "filled"]
    value: str | None = Field(None, max_length=500, description="Dates as YYYY-MM-DD. For any of several: a|b.")


@dataclass
class Verdict:
    """The cells that meet a condition, and those that it could not be applied to."""

    passed: set[str]
    undecided: set[str] = field(default_factory=set)


def judge(condition: Condition, column: Column) -> Verdict:
    test = _OPPOSITE.get(condition.test, condition.test)
    values = [value for part in (condition.value or "").split("|") if (value := part.strip())]
    if test == "filled":
        verdict = Verdict(set(column.distinct))
    elif not values:
        raise Refusal(f"The test “{condition.test}” needs a value. For blank cells, use “empty”.")
    elif test in ("contains", "="):
        find = column.containing if test == "contains" else lambda value: _equal(column, value)
        verdict = Verdict({cell for value in values for cell in find(value)})
    else:
        verdict = _compare(column, test, condition.value or "")
    return Verdict({"", *column.distinct} - verdict.passed) if condition.test in _OPPOSITE else verdict


def _equal(column: Column, value: str) -> set[str]:
    is_moment = column.holds_moments and moment_in(value)
    if is_moment or (column.holds_numbers and number_in(value) and not _CODE.fullmatch(value)):
        return _compare(column, "=", value).passed
    return column.equal_to(value)


def _compare(column: Column, test: str, value: str) -> Verdict:
    wanted: Any
    known: dict[str, Any]
    if wanted := moment_in(value):
        known = {cell: part for cell, one in column.moments.items() if (part := _like(one, wanted, value))}
        wanted = _like(wanted, wanted, value)
    elif number := Column("", [value]).numbers.get(value):
        wanted = number.value
        alike = (
            item for item in column.numbers.items() if "" in (number.unit, item[1].unit) or item[1].unit == number.unit
        )
        known = {cell: one.value for cell, one in alike}
    else:
        raise Refusal(f"“{test}” needs one number, date (YYYY-MM-DD) or time (HH:MM), and “{value}” is none.")
    if column.distinct and not known:
        raise Refusal(f"Nothing in “{column.name}” can be compared with {value}. It holds: {column.examples()}.")
    passed = {cell for cell, one in known.items() if _COMPARE[test](one, wanted)}
    return Verdict(passed, {"", *column.distinct} - known.keys())


def _like(moment: datetime, wanted: datetime, written: str) -> object:
    """The part of a moment that the condition names, so that "<= 2026-03-31" takes in all of that day."""
    if wanted.year == 1:
        return moment.time()
    if moment.year == 1:
        return None
    return moment if ":" in written else moment.date()
