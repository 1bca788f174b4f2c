"""Parses the number and unit of a single value, such as "72,5 кг" or "about 10,000 steps"."""

import functools
import re
from dataclasses import dataclass, replace

from apps.core.text import fold_case
from apps.memory.units import HOURS, METRES, MINUTES, WORD, Unit, unit_called

_LEAD = r"(?:(?:[~≈]|about|around|approx\w*\.?|около|примерно|приблизительно) ?)*(?P<currency>[$€£₽])? ?"
_DIGITS = r"[1-9]\d{0,2}(?: \d{3}){1,4}(?!\d)(?:[.,]\d{1,6})?|\d{1,12}(?:[.,]\d{1,6})*"
_AMOUNT = re.compile(
    rf"{_LEAD}(?P<minus>[-−])?(?P<digits>(?>{_DIGITS}))(?::(?P<minutes>[0-5]\d)|/(?P<scale>5|100?))?"
    r"(?!\d|[.,:/ ]\d| ?[-–—] ?\d)"  # Not the start of a date, a phone number or a range.
    rf"(?P<thousands>[kк]\b| ?тыс\w*\.?| thousand)? ?(?P<word>{WORD})?",
)
_DOUBTFUL = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_AND_A_HALF = re.compile(r"(?<![\d.,])(\d+)((?: [^\W\d]+)?) (?:and a half|с половиной)")
_OUT_OF = re.compile(r"\b(?:of|из|at|в) \d[\d ]*")
_IN_BRACKETS = re.compile(r"\([^()]*\)")
_NEXT_ITEM = re.compile(r"[;+]|, | (?:and|и|plus|плюс|then|потом) ")
_IN_WORDS = (
    *("zero|ноль|ни разу", "one|once|один|одна|однажды", "two|twice|два|две|дважды", "three|три|трижды"),
    *("four|четыре", "five|пять", "six|шесть", "seven|семь", "eight|восемь", "nine|девять", "ten|десять"),
)


@dataclass(frozen=True)
class Amount:
    number: float
    word: str = ""  # The word after the number, which may be a unit.
    separator: str = ""  # Set if ambiguous: `number` reads 58,350 as 58.35, but it may mean 58350.
    is_clock: bool = False  # 7:30, which is a length of time only in a field of hours.
    is_short: bool = False  # 5k, which in a field of kilometres is 5.

    @property
    def unit(self) -> Unit | None:
        return unit_called(self.word) if self.word else None


@functools.lru_cache(maxsize=4096)
def amount_in(value: str) -> Amount | None:
    """None unless the value starts with its only amount: "2 eggs, 1 toast" and "3 km + 5 km" are lists."""
    text = " ".join(_IN_BRACKETS.sub(" ", fold_case(value)).split())
    text = _AND_A_HALF.sub(r"\1.5\2", re.sub(r"(?<=\d)['’](?=\d{3}\b)", " ", text))
    amount, rest = _leading(text)
    if amount is None:
        return _in_words(text)
    part, after = _leading(rest)
    if part and (whole := _compound(amount, part)):
        amount, rest = whole, after
    own, *items = _NEXT_ITEM.split(f" {rest}")
    if (second := _first_in(_OUT_OF.sub("", own))) and not (second.unit or second.is_clock):  # As in "3 x 20".
        return None
    others = (_first_in(item) for item in items)
    return amount if all(_is_about_something_else(other, amount) for other in others if other) else None


def _leading(text: str) -> tuple[Amount | None, str]:
    if not (found := _AMOUNT.match(text)) or (number := _number(found["digits"])) is None:
        return None, text
    if found["scale"] and number > int(found["scale"]):
        return None, text
    number = (number + int(found["minutes"] or 0) / 60) * (1000 if found["thousands"] else 1)
    doubtful = None if found["thousands"] else _DOUBTFUL.fullmatch(found["digits"])
    amount = Amount(
        -number if found["minus"] else number,
        found["currency"] or found["word"] or "",
        doubtful[1] if doubtful else "",
        is_clock=bool(found["minutes"]),
        is_short=found["thousands"] in ("k", "к"),
    )
    return amount, text[found.start("word") if found["word"] and not amount.unit else found.end() :].lstrip(". ")


def _number(digits: str) -> float | None:
    if re.fullmatch(r"[\d ]+(?:[.,]\d+)?", digits):
        return float(digits.replace(" ", "").replace(",", "."))
    grouped = re.fullmatch(r"([1-9]\d{0,2}([.,])\d{3}(?:\2\d{3}){0,3})(?:(?!\2)[.,](\d+))?", digits)
    return float(f"{grouped[1].replace(grouped[2], '')}.{grouped[3] or 0}") if grouped else None


def _compound(whole: Amount, part: Amount) -> Amount | None:
    """Adds up the two parts of an amount such as "1 h 30 min" or «3 кг 200 г»."""
    large, small = whole.unit, part.unit
    if large == HOURS and (small == METRES or not part.word):
        small = MINUTES
    if large and small and large.quantity == small.quantity and large.size > small.size:
        return replace(whole, number=whole.number + part.number * small.size / large.size)
    return None


def _first_in(text: str) -> Amount | None:
    digit = re.search(r"[$€£₽]?\d", text)
    return _leading(text[digit.start() :])[0] if digit else None


def _is_about_something_else(other: Amount, amount: Amount) -> bool:
    """Whether `other` is a clock time or measures another quantity, like the distance in "8000 steps, 6 km"."""
    return other.is_clock or bool(other.unit and amount.unit and other.unit.quantity != amount.unit.quantity)


def _in_words(text: str) -> Amount | None:
    forms = (rf"(?:{words})(?: (?:times?|раза?))?\.?" for words in _IN_WORDS)
    return next((Amount(number) for number, form in enumerate(forms) if re.fullmatch(form, text)), None)
