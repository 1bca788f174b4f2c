"""The days that a question asks about: "on 3 March", «вчера», "in May 2024"."""

import calendar
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from apps.core.text import fold_case

YEARS_BACK = 15  # For a date without its year.
MOST_DAYS = 6 * YEARS_BACK

MONTHS = (
    *("jan(?:uary)?|январ[ьяе]|янв", "feb(?:ruary)?|феврал[ьяе]|фев", "mar(?:ch)?|март[ае]?|мар"),
    *("apr(?:il)?|апрел[ьяе]|апр", "may|ма[йяе]", "june?|июн[ьяе]", "july?|июл[ьяе]", "aug(?:ust)?|август[ае]?|авг"),
    *("sep(?:t|tember)?|сентябр[ьяе]|сент?", "oct(?:ober)?|октябр[ьяе]|окт", "nov(?:ember)?|ноябр[ьяе]|нояб?"),
    "dec(?:ember)?|декабр[ьяе]|дек",
)
WEEKDAYS = (
    *("monday|понедельник", "tuesday|вторник", "wednesday|среду", "thursday|четверг", "friday|пятницу"),
    *("saturday|субботу", "sunday|воскресенье"),
)
_COUNTS = (
    *("one|a|один|одну", "two|два|две|пару", "three|три", "four|четыре", "five|пять", "six|шесть", "seven|семь"),
    *("eight|восемь", "nine|девять", "ten|десять"),
)
_ORDINALS = (  # Transcribed speech spells days out in words.
    *("first|первого", "second|второго", "third|третьего", "fourth|четвертого", "fifth|пятого", "sixth|шестого"),
    *("seventh|седьмого", "eighth|восьмого", "ninth|девятого", "tenth|десятого", "eleventh|одиннадцатого"),
    *("twelfth|двенадцатого", "thirteenth|тринадцатого", "fourteenth|четырнадцатого", "fifteenth|пятнадцатого"),
    *("sixteenth|шестнадцатого", "seventeenth|семнадцатого", "eighteenth|восемнадцатого"),
    *("nineteenth|девятнадцатого", "twentieth|двадцатого"),
)
_ORDINALS_ON = (
    *(f"(?:twenty[- ]|двадцать )(?:{unit})" for unit in _ORDINALS[:9]),
    *("thirtieth|тридцатого", "thirty[- ]first|тридцать первого"),
)
DAYS = (*_ORDINALS, *_ORDINALS_ON)
_DAYS_BACK = ("today|tonight|this morning|сегодня(?:шн\\w+)?", "yesterday|last night|вчера(?:шн\\w+)?")
NEAR = (*_DAYS_BACK, "day before yesterday|позавчера(?:шн\\w+)?")

_MONTH = f"(?P<month>{'|'.join(MONTHS)})"
_DAY = rf"(?P<day>\d\d?(?:st|nd|rd|th|-?го|-?е)?|{'|'.join(DAYS)})"
_YEAR = r"(?P<year>(?:19|20)\d\d)(?: ?(?:года|году|г))?"
_UNIT = (
    r"(?P<unit>days?|день|дня|дней|weeks?|недел(?:[юиьея]|ей)|months?|месяц(?:а|е|ев|ем)?|years?|год(?:[ау]|ом)?|лет)"
)
LAST_RU = r"прошл(?:ый|ая|ое|ые|ого|ой|ую|ом|ым|ых)"  # Not «прошла», the verb.
_PREVIOUS = rf"last|previous|{LAST_RU}|предыдущ\w+"


@dataclass(frozen=True)
class Days:
    first: date
    last: date

    def span(self, zone: ZoneInfo) -> tuple[datetime, datetime]:
        return datetime.combine(self.first, time.min, zone), datetime.combine(self.last, time.max, zone)


Found = re.Match[str]


def dates_in(text: str, today: date) -> tuple[list[Days], str]:
    """The days that the text names, and the text without them."""
    mentions, rest = mentions_in(text, today)
    return [days for readings in mentions for days in readings][:MOST_DAYS], rest


def mentions_in(text: str, today: date) -> tuple[list[list[Days]], str]:
    """For each date in the text, the days that it may mean: "in May" is the May of any year."""
    mentions: list[list[Days]] = []
    rest = " ".join(fold_case(text).split())
    for pattern, read in _FORMS:
        for found in reversed(list(pattern.finditer(rest))):
            with suppress(ValueError, OverflowError):
                if readings := list(read(found, today)):
                    mentions.append(readings)
                    rest = f"{rest[: found.start()]} {rest[found.end() :]}"
    return mentions, rest


def number_of(text: str, names: tuple[str, ...]) -> int:
    """The number that `text` starts with, or else the 1-based index of the pattern in `names` that it matches."""
    if digits := re.match(r"\d+", text):
        return int(digits[0])
    return next(number for number, name in enumerate(names, 1) if re.fullmatch(name, text))


def _years(found: Found, today: date) -> range:
    if year := found["year"]:
        number = int(year) + (2000 if len(year) == 2 else 0)
        return range(number, number + 1)
    return range(today.year, today.year - YEARS_BACK, -1)


def _day(found: Found, today: date) -> Iterator[Days]:
    month, day = number_of(found["month"], MONTHS), number_of(found["day"], DAYS)
    orders = [(month, day), (day, month)] if "/" in found[0] else [(month, day)]  # 3/4 is either, so both are taken.
    for year in _years(found, today):
        for order in orders:
            with suppress(ValueError):
                yield Days(named := date(year, *order), named)


def _month(found: Found, today: date) -> Iterator[Days]:
    return (_whole_month(year, number_of(found["month"], MONTHS)) for year in _years(found, today))


def _whole_month(year: int, month: int) -> Days:
    return Days(date(year, month, 1), date(year, month, calendar.monthrange(year, month)[1]))


def _year(found: Found, today: date) -> Iterator[Days]:
    return (Days(date(year, 1, 1), date(year, 12, 31)) for year in _years(found, today))


def _near(found: Found, today: date) -> Iterator[Days]:
    yield _back(today, number_of(found[0], NEAR) - 1, "day")


def _weekday(found: Found, today: date) -> Iterator[Days]:
    yield _back(today, (today.isoweekday() - number_of(found["weekday"], WEEKDAYS)) % 7 or 7, "day")


def _ago(found: Found, today: date) -> Iterator[Days]:
    yield _back(today, number_of(found["count"] or "1", _COUNTS), found["unit"])


def _last_or_this(found: Found, today: date) -> Iterator[Days]:
    yield _back(today, int(bool(found["last"])), found["unit"])


def _before_last(found: Found, today: date) -> Iterator[Days]:
    yield _back(today, 2, found["unit"])


def _back(today: date, count: int, unit: str) -> Days:
    """The day, or the calendar week, month or year, that lies `count` of them before today's."""
    if unit.startswith(("d", "д")):
        return Days(day := today - timedelta(days=count), day)
    if unit.startswith(("w", "н")):
        return Days(monday := today - timedelta(days=today.weekday(), weeks=count), monday + timedelta(days=6))
    if unit.startswith(("m", "м")):
        year, month = divmod(today.year * 12 + today.month - 1 - count, 12)
        return _whole_month(year, month + 1)
    return Days(date(today.year - count, 1, 1), date(today.year - count, 12, 31))


# The more specific patterns come first, because each match is removed from the text.
_FORMS: list[tuple[re.Pattern[str], Callable[[Found, date], Iterator[Days]]]] = [
    (re.compile(rf"(?<![\w/-])(?<!\d\.)(?:{pattern})(?![\w/]|\.\d)"), read)
    for pattern, read in (
        (rf"{_YEAR}-(?P<month>\d\d)-(?P<day>\d\d)", _day),
        (r"(?P<day>\d\d?)[./](?P<month>\d\d?)[./](?P<year>(?:19|20)?\d\d)", _day),
        (r"(?P<day>\d\d)\.(?P<month>[01]\d)(?P<year>)", _day),
        (rf"{_DAY} (?:of )?{_MONTH}(?:\.?,? {_YEAR})?", _day),
        (rf"{_MONTH}\.? (?:the )?{_DAY}(?:[, ] ?{_YEAR})?", _day),
        (rf"{_MONTH},? (?:of )?{_YEAR}", _month),
        (rf"(?:in|during|for|last|в|за) {_MONTH}(?P<year>)", _month),
        (rf"(?:in|during|for|в|за) {_YEAR}", _year),
        ("|".join(NEAR), _near),
        (rf"(?:on|last|во?(?: прошл\w+)?) (?P<weekday>{'|'.join(WEEKDAYS)})", _weekday),
        (rf"(?:(?P<count>\d{{1,3}}|{'|'.join(_COUNTS)}) )?{_UNIT} (?:ago|назад)", _ago),
        (rf"позапрошл\w+ {_UNIT}", _before_last),
        (rf"{_UNIT} before last", _before_last),
        (rf"(?:(?P<last>{_PREVIOUS})|this|current|эт(?:ой|ом|у|от|ого)|текущ\w+) {_UNIT}", _last_or_this),
    )
]
