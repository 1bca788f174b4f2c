"""Numbers and dates as people write them in cells. The readers in the sandbox use this too, so it needs no Django."""

import re
from contextlib import suppress
from datetime import datetime
from decimal import Decimal
from typing import NamedTuple

from dateutil import parser

from apps.core.text import fold_case

LONGEST_VALUE = 80

_STRUCK = re.compile(r"\[struck out: [^]]*];?")
_ASIDE = re.compile(r" \[note: .*| \((?:https?|mailto|tel):\S*\)| ?\[picture[^]]*]")
_SIGNS = r"[$€£₽₸₴¥₹₺₾]|usd|eur|gbp|rub"
_DIGITS = r"\d{1,3}(?:[ '’]\d{3})+(?:[.,]\d+)?|\d+(?:[.,]\d+)*|[.,]\d+"
_NUMBER = re.compile(
    r"(?P<about>(?:от|до|около|from|up to|about|approx\.?|[~≈<>≤≥]) ?)?"
    rf"(?P<sign>[-+] ?)?(?P<currency>{_SIGNS})? ?(?P<inner_sign>-)?(?P<digits>{_DIGITS})(?P<power>e[-+]\d\d?)?"
    rf"(?: ?(?:-|до|to) ?(?:{_SIGNS})?(?P<upper>{_DIGITS}))?"
    r"(?: ?(?P<times>тыс|млн|млрд|k|thousand|million)\b\.?)?(?P<plus>\+)?"
    r" ?(?P<unit>[^\d(]{0,20}?(?:(?<=[мm])[23²³])?(?:(?:/|\bза |\bper ).*)?)(?: ?\(.*\))?\**"
)
_LOSS = re.compile(rf"({_SIGNS})? ?\((.*)\)")  # As accountants write it.
_GROUPED = re.compile(r"[1-9]\d{0,2}([.,])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")
_DOUBTFUL = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_PLAIN = re.compile(r"-?(?:\d{1,30}|\d{1,30}\.\d\d?)")
_DASHES = str.maketrans("−–—\u00a0\u202f\u2009", "---   ")
_TIMES = {"тыс": 3, "k": 3, "thousand": 3, "млн": 6, "million": 6, "млрд": 9}
_CURRENCIES = {
    "₽": re.compile(r"^(?:р|руб|рубл[а-я]+|rub|rur|roubles?|rubles?)\b\.?"),
    "$": re.compile(r"^(?:usd|dollars?|долл|доллар[а-я]*)\b\.?"),
    "€": re.compile(r"^(?:eur|euros?|евро)\b"),
    "£": re.compile(r"^gbp\b"),
}

_CLOCK = r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:\.\d+)?)?(?: ?(?P<half>[ap])m)?"
_AND_TIME = rf"(?: ?г\.?)?(?:(?:,? |t){_CLOCK}(?:z|[-+]\d\d:?\d\d)?)?"
_YEAR_FIRST = re.compile(rf"(?P<year>\d{{4}})[-./](?P<month>\d\d?)[-./](?P<day>\d\d?){_AND_TIME}")
_YEAR_LAST = re.compile(rf"(?P<day>\d\d?)(?P<mark>[-./])(?P<month>\d\d?)(?P=mark)(?P<year>\d{{4}}|\d\d){_AND_TIME}")
_IN_WORDS = re.compile(r"((?:\d\d?[ -][^\W\d]{3,9}\.?|[a-z]{3,9}\.? \d\d?),?[ -]\d{4})(?: ?г\.?| года)?")
_TIME = re.compile(_CLOCK)
_RUSSIAN_MONTHS = ("янв", "фев", "мар", "апр", "ма", "июн", "июл", "авг", "сен", "окт", "ноя", "дек")
_ENGLISH_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


class Number(NamedTuple):
    value: Decimal
    unit: str = ""
    is_rough: bool = False  # "from 500", or a range, which counts as its lower end.
    mark: str = ""  # The decimal mark that the cell proves.
    doubt: str = ""  # The mark in "1,200" or "1.200", which may be either. `value` takes it for a decimal one.


def bare(cell: str) -> str:
    """The cell without what is struck out, its note, its link and its pictures."""
    return _ASIDE.sub("", _STRUCK.sub("", cell)).strip()


def number_in(cell: str) -> Number | None:
    if _PLAIN.fullmatch(cell):
        return Number(Decimal(cell), mark="." * ("." in cell))
    if len(text := fold_case(bare(cell)).translate(_DASHES)) > LONGEST_VALUE:
        return None
    in_brackets = _LOSS.fullmatch(text)
    if not (found := _NUMBER.fullmatch("".join(in_brackets.groups("")) if in_brackets else text)):
        return None
    if not (number := _digits(found["digits"])):
        return None
    if re.fullmatch(r"/[ \d./,]+", found["unit"]) or found["unit"].startswith(";"):  # Several numbers, or a fraction.
        return None
    if found["upper"] and not ((upper := _digits(found["upper"])) and (upper.doubt or upper.value > number.value)):
        return None
    value = Decimal(f"{number.value:f}e{int((found['power'] or 'e0')[1:]) + _TIMES.get(found['times'], 0)}")
    is_negative = in_brackets or "-" in f"{found['sign']}{found['inner_sign']}"
    return number._replace(
        value=value.copy_negate() if is_negative else value,
        unit=_unit(f"{found['currency'] or ''}{found['unit']}"),
        is_rough=bool(found["about"] or found["upper"] or found["plus"]),
    )


def _digits(written: str) -> Number | None:
    digits = re.sub("[ '’]", "", written)
    if doubtful := _DOUBTFUL.fullmatch(written):
        return Number(Decimal(digits.replace(",", ".")), doubt=doubtful[1])
    if grouped := _GROUPED.fullmatch(digits):
        return Number(Decimal(digits.replace(grouped[1], "").replace(",", ".")), mark=".,".replace(grouped[1], ""))
    if len(marks := re.sub(r"\d", "", digits)) > 1:
        return None
    return Number(Decimal(digits.replace(",", ".")), mark=marks)


def _unit(text: str) -> str:
    for sign, names in _CURRENCIES.items():
        text = names.sub(sign, text)
    return text.strip(" .,-=")


def moment_in(cell: str, *, month_first: bool = False) -> datetime | None:
    """A date, with its time if it has one. A time alone is on the first day of year 1. Dotted dates are day first."""
    text = fold_case(bare(cell))
    with suppress(ValueError):
        if found := _YEAR_FIRST.fullmatch(text) or _YEAR_LAST.fullmatch(text) or _TIME.fullmatch(text):
            parts = found.groupdict()
            year, month, day = (int(parts.get(name, 1)) for name in ("year", "month", "day"))
            if month_first and parts.get("mark", ".") != ".":
                month, day = day, month
            if len(parts.get("year", "")) == 2:
                year += 2000 if year < 50 else 1900
            hour, minute, second = (int(parts[name] or 0) for name in ("hour", "minute", "second"))
            hour = hour % 12 + 12 * (parts["half"] == "p") if parts["half"] else hour
            return datetime(year, month, day, hour, minute, second)  # noqa: DTZ001  A cell has no time zone.
        if found := _IN_WORDS.fullmatch(text):
            return parser.parse(re.sub("[а-я]+", _english_month, found[1]))
    return None


def _english_month(word: re.Match[str]) -> str:
    names = zip(_RUSSIAN_MONTHS, _ENGLISH_MONTHS, strict=True)
    return next((english for russian, english in names if word[0].startswith(russian)), word[0])
