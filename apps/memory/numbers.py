"""Reading a field's values as numbers, for whatever sorts, filters, charts or sums them."""

import math
import re
import statistics
from collections import Counter
from collections.abc import Iterable
from functools import cached_property

from apps.core.text import language_of
from apps.core.words import stems
from apps.memory.amounts import Amount, amount_in
from apps.memory.units import HOURS, KILOGRAMS, KILOMETRES, METRES, MINUTES, Unit, unit_asked_for

FAR_OFF = 50  # A bare number this many times off the median is in another unit: 500 among "1.5 l" and "2 l".
_NO_UNIT = stems("times time x pcs out points today total so far раз раза шт штук балла баллов сегодня всего")
_BODY_WEIGHT = stems("weight вес")
_ASKS_FOR_A_NUMBER = re.compile(r"\b(?:how (?:many|much)|number|count|times|сколько|числ|количеств|кол-во)", re.I)


class NumberReader:
    """Reads one field's values. The label, hint and `values` decide the unit, and whether 58,350 is 58.35 or 58350."""

    def __init__(self, label: str, hint: str, values: Iterable[str] = ()) -> None:
        self._label, self._about = label, f"{hint} {label}"
        self._amounts = [amount for value in values if (amount := amount_in(value))]

    def read(self, value: str) -> float | None:
        """The value as a number in the field's unit. None if it is not a number, or not comparable with the rest."""
        if (amount := amount_in(value)) is None or (factor := self._factor(amount)) is None:
            return None
        number = amount.number * factor
        if amount.separator and self._means_thousands(amount, number):
            number *= 1000
        return None if self._has_lost_its_unit(amount, number) else round(number, 6)

    @cached_property
    def unit(self) -> Unit | None:
        asked = unit_asked_for(self._about)
        written = Counter(filter(None, (one.unit or self._measure(one) for one in self._amounts)))
        if not written:
            return asked
        [(commonest, _)] = written.most_common(1)
        if not isinstance(commonest, Unit):
            return None
        commonest = MINUTES if commonest == METRES and asked in (MINUTES, HOURS) else commonest
        return asked if asked and asked.quantity == commonest.quantity else commonest

    @cached_property
    def unit_name(self) -> str:
        """The unit as the values spell it, or else as the prompt does."""
        spelled = Counter(amount.word for amount in self._amounts if amount.unit and amount.unit == self.unit)
        asked = self.unit and re.search(rf"(?<!\w)(?:{self.unit.words})(?!\w)", self._about.lower())
        return spelled.most_common(1)[0][0] if spelled else asked[0] if asked else ""

    def _thing(self, amount: Amount) -> str:
        """What is counted, if it is neither a unit nor the field's own subject: the eggs of "2 eggs"."""
        return "" if amount.unit else "".join(stems(amount.word) - _NO_UNIT - stems(self._about))

    def _measure(self, amount: Amount) -> str:
        """A word in a unit's place that converts to none, such as the glasses of "3 glasses" in a field of water."""
        return "" if amount.unit else "".join(stems(amount.word) - _NO_UNIT - stems(self._label))

    @cached_property
    def _has_units(self) -> bool:
        return any(amount.unit for amount in self._amounts)

    @cached_property
    def _has_measures(self) -> bool:
        return any(map(self._measure, self._amounts))

    @cached_property
    def _usual_thing(self) -> str:
        things = Counter(self._thing(amount) for amount in self._amounts)
        return things.most_common(1)[0][0] if things else ""

    def _factor(self, amount: Amount) -> float | None:
        own, unit = amount.unit, self.unit
        if amount.is_clock:
            return 1 if unit == HOURS else None
        if own is None:
            if unit and self._measure(amount) and self._has_units:
                return None
            if (thing := self._thing(amount)) and self._amounts and thing != self._usual_thing:
                return None if unit or not _ASKS_FOR_A_NUMBER.search(self._about) else 1
            return 0.001 if amount.is_short and unit == KILOMETRES else 1
        if unit is None:
            return None if self._has_measures else 1
        own = MINUTES if own == METRES and unit.quantity == MINUTES.quantity else own
        return own.size / unit.size if own.quantity == unit.quantity else None

    @cached_property
    def _usual(self) -> float | None:
        """The median size of the values that have no ambiguous separator."""
        clear = (abs(one.number) * (self._factor(one) or 0) for one in self._amounts if not one.separator)
        return statistics.median(sizes) if (sizes := list(filter(None, clear))) else None

    def _means_thousands(self, amount: Amount, as_decimals: float) -> bool:
        unit = amount.unit or self.unit
        if unit and unit.fine:
            return True
        if self._usual:
            return abs(as_decimals) * math.sqrt(1000) < self._usual
        is_a_weight = unit in (KILOGRAMS, None) and stems(self._about) & _BODY_WEIGHT
        if is_a_weight or (unit == KILOGRAMS and abs(amount.number) >= 10):
            return False
        if amount.number.is_integer() and not unit:  # Nobody writes ten as 10,000.
            return True
        # Russian separates thousands with a space, so in Russian both a comma and a point are decimal signs.
        return amount.separator == "," and not self._is_russian(amount)

    def _is_russian(self, amount: Amount) -> bool:
        return language_of(amount.word if amount.word.isalpha() else self._about) == "ru"

    def _has_lost_its_unit(self, amount: Amount, number: float) -> bool:
        converts = self.unit and self.unit.quantity in ("mass", "volume", "length", "time")
        usual = self._usual if converts and number and not amount.unit else None
        return usual is not None and not usual / FAR_OFF < abs(number) < usual * FAR_OFF
