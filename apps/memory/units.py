"""The units that people write after a number, in Russian and English."""

import re
from dataclasses import dataclass

from apps.core.text import fold_case


@dataclass(frozen=True)
class Unit:
    """Units of one quantity convert into each other."""

    quantity: str
    size: float
    words: str
    fine: bool = False  # Nobody writes thousandths of this unit, so 1,500 of it means 1500.


KILOGRAMS = Unit("mass", 1000, r"kgs?|kilo(?:gram)?s?|кг|кило(?:грамм?\w*)?")
METRES = Unit("length", 1, r"m|met(?:er|re)s?|м|метр\w*", fine=True)
KILOMETRES = Unit("length", 1000, r"km|kilomet(?:er|re)s?|км|километр\w*")
MINUTES = Unit("time", 1, r"mins?|minutes?|мин|минут\w*", fine=True)
HOURS = Unit("time", 60, r"h|hrs?|hours?|ч|час(?:а|ов|ы|ах)?")
_UNITS = (
    *(KILOGRAMS, METRES, KILOMETRES, MINUTES, HOURS),
    Unit("mass", 0.001, r"mg|milligrams?|мг|миллиграмм?\w*", fine=True),
    Unit("mass", 1, r"g|gr|grams?|г|гр|грамм?\w*", fine=True),
    Unit("mass", 453.592, r"lbs?|pounds?|фунт\w*"),
    Unit("mass", 28.3495, r"oz|ounces?|унци\w+"),
    Unit("volume", 1, r"ml|millilit(?:er|re)s?|мл|миллилитр\w*", fine=True),
    Unit("volume", 1000, r"l|lit(?:er|re)s?|л|литр\w*"),
    Unit("length", 0.01, r"cm|centimet(?:er|re)s?|см|сантиметр\w*", fine=True),
    Unit("length", 1609.344, r"mi|miles?|мил[ьяи]"),
    Unit("time", 1 / 60, r"secs?|seconds|сек|секунд\w*", fine=True),
    Unit("energy", 1, r"k?cal|(?:kilo)?calories?|к?кал|(?:кило)?калори\w+", fine=True),
    Unit("steps", 1, r"steps?|шаг(?:а|и|ов|ах)?", fine=True),
    Unit("dollars", 1, r"\$|usd|dollars?|доллар\w*", fine=True),
    Unit("euros", 1, r"€|eur|euros?|евро", fine=True),
    Unit("sterling", 1, r"£|gbp", fine=True),
    Unit("roubles", 1, r"₽|rub|ro?ubles?|р|руб|рубл\w+", fine=True),
    Unit("temperature", 1, r"°|degrees?|градус\w*"),
    Unit("share", 1, r"%|percent|процент\w*"),
)
WORD = r"[^\W\d_]+|[$€£₽°%]"


def unit_called(word: str) -> Unit | None:
    return next((unit for unit in _UNITS if re.fullmatch(unit.words, fold_case(word))), None)


def unit_asked_for(text: str) -> Unit | None:
    """The unit that a label or hint names. One after a number, as in "glasses, 250 ml each", is ignored."""
    words = re.findall(WORD, re.sub(rf"\d+ ?(?:{WORD})|\b(?:\w\.){{2}}|['’]\w+", " ", text))
    return next(filter(None, map(unit_called, words)), None)
