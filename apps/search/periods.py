"""The periods of past days that a message asks about: "last 14 days", «с 3 по 12 марта», "this month"."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, timedelta
from typing import TypeVar

from dateutil.relativedelta import relativedelta

from apps.core.text import fold_case
from apps.search.dates import DAYS, LAST_RU, MONTHS, NEAR, Days, dates_in, mentions_in, number_of

EVER = date(1970, 1, 1)  # Where "all time" begins.
LONGEST_TEXT = 2000

_WEEKDAYS = (
    *("monday|понедельник[ау]?", "tuesday|вторник[ау]?", "wednesday|сред[уыа]", "thursday|четверг[ау]?"),
    *("friday|пятниц[уыа]", "saturday|суббот[уыа]", "sunday|воскресень[ея]"),
)
_COUNTS = {
    **{"one|an?|the|один|одну": 1, "two|(?:a )?couple(?: of)?|дв[ае]|двух|двое|пар[уы]": 2},
    **{"three|(?:a )?few|три|трех|трое|несколько": 3, "four|четыре|четырех": 4, "five|пят[ьи]": 5},
    **{"six|шест[ьи]": 6, "seven|сем[ьи]": 7, "eight|восемь|восьми": 8, "nine|девят[ьи]": 9, "ten|десят[ьи]": 10},
    **{"eleven|одиннадцат[ьи]": 11, "twelve|двенадцат[ьи]": 12, "fourteen|четырнадцат[ьи]": 14},
    **{"fifteen|пятнадцат[ьи]": 15, "twenty|двадцат[ьи]": 20, "thirty|тридцат[ьи]": 30, "sixty|шестьдесят": 60},
    **{"forty|сорок": 40, "fifty|пятьдесят": 50, "ninety|девяносто": 90},
}
_UNITS = {
    "days?|день|дня|дней|сут(?:ки|ок)": relativedelta(days=1),
    "weeks?|недел[юиья]|недельку": relativedelta(weeks=1),
    "fortnight|полмесяца": relativedelta(weeks=2),
    "month and a half|полтора месяца": relativedelta(days=45),
    "months?|месяц(?:а|ев)?": relativedelta(months=1),
    "quarter|квартал": relativedelta(months=3),
    "half(?: a)?[ -]year|пол ?года|полугодие": relativedelta(months=6),
    "years?|год[а]?|лет": relativedelta(years=1),
}

_MONTH, _WEEKDAY, _UNIT = (f"(?:{'|'.join(names)})" for names in (MONTHS, _WEEKDAYS, _UNITS))
_COUNT = rf"(?:\d{{1,4}}(?:-?[хи])?|{'|'.join(_COUNTS)})"
_DAY = rf"(?:the )?(?:\d\d?(?:st|nd|rd|th|-?го|-?о?е)?|{'|'.join(DAYS)})"
_BARE_DAY = rf"{_DAY}(?: числ[ао])?"
_YEAR = r"(?:,? (?:19|20)\d\d(?: ?(?:года|г))?)?"
_DATE = (
    rf"\d{{4}}-\d\d-\d\d|\d\d?[./]\d\d?[./](?:\d\d){{1,2}}|\d\d?\.[01]\d|{_DAY} (?:of )?{_MONTH}{_YEAR}"
    rf"|{_MONTH} {_DAY}(?!\d){_YEAR}|{_MONTH}{_YEAR}|(?:last |прошл\w+ )?{_WEEKDAY}|{'|'.join(reversed(NEAR))}"
)
# Without a preposition, only a month's full name counts, and not "may" or "march", which are also verbs.
_BARE_MONTH = re.compile(rf"\b(?!may\b|march\b|\w{{3}}\b(?<!ма[йяе])|сент\b|нояб\b){_MONTH}\b")
_LAST_WITHOUT_ITS_UNIT = re.compile(
    rf"\b(week|month|year|недел\w+|месяц\w*|год\w*)\b"
    rf"(.{{1,40}}?\b(?<!before )(?:last|previous|{LAST_RU}))(?: one)?(?=[?.!,]|$)"
)
_DECIMAL = re.compile(r"(?P<preposition>\b(?:on|for|за|на) )?(?<![\d.])\d\d\.\d\d(?![\d?]|\.\d)")

Found = re.Match[str]
T = TypeVar("T")


def periods_in(text: str, today: date) -> list[Days]:
    """The periods that the text names, cut off at today. A date without a year means its latest past occurrence."""
    periods: list[Days] = []
    rest = _LAST_WITHOUT_ITS_UNIT.sub(r"\1\2 \1", " ".join(fold_case(text[:LONGEST_TEXT]).split()))
    for pattern, read in _FORMS:
        for found in pattern.finditer(rest):
            with suppress(ValueError, OverflowError):
                if period := read(found, today):
                    periods.append(period)
                    rest = rest.replace(found[0], " ", 1)
    # 12.10 is more often a weight than a date, unless a preposition or a question mark is next to it.
    mentions, rest = mentions_in(_DECIMAL.sub(lambda found: found[0] if found["preposition"] else " ", rest), today)
    for readings in (*reversed(mentions), *(_readings(month, today) for month in _BARE_MONTH.findall(rest))):
        periods += sorted((one for one in readings if one.first <= today), key=lambda one: one.first)[-1:]
    past = (Days(max(one.first, EVER), min(one.last, today)) for one in periods)
    return [*dict.fromkeys(one for one in past if one.first <= one.last)]


def _range(found: Found, today: date) -> Days | None:
    first, last = found["first"], found["last"]
    if found["link"] in ("and", "и") and found["opening"] not in ("between", "между"):
        return None
    bare_first, bare_last = (re.fullmatch(_BARE_DAY, one) for one in (first, last))
    # Two bare numbers are as often hours or kilograms: "from 3 to 5", «с 82 до 80».
    if bare_first and bare_last and not (found["link"] == "по" or re.search(r"st|nd|rd|th|го|числ", found[0])):
        return None
    if bare_first and not bare_last:
        spans = (Days(_day_up_to(end.last, first), end.last) for end in _readings(last, today))
        return max((span for span in spans if span.first <= today), key=lambda span: span.first)
    ends = [] if bare_last else _readings(last, today)
    latest = min(today, max(end.last for end in ends)) if re.search(r"\d{4}", last) else today
    start = _day_up_to(today, first) if bare_first else _latest_reading(first, latest, today).first
    if bare_last:
        day = _day_number(last)
        return Days(start, start + relativedelta(months=int(day < start.day), day=day))
    return Days(start, min((end.last for end in ends if end.last >= start), default=today))


def _since(found: Found, today: date) -> Days:
    first = found["first"]
    is_bare = re.fullmatch(_BARE_DAY, first)
    return Days(_day_up_to(today, first) if is_bare else _latest_reading(first, today, today).first, today)


def _after(found: Found, today: date) -> Days:
    return Days(_latest_reading(found["first"], today, today).last + timedelta(days=1), today)


def _before(found: Found, today: date) -> Days | None:
    """A date of this year that has not come is a plan, not a period of last year."""
    named = _latest_reading(found["last"], today, today)
    if named.first.year < today.year and not re.search(r"\d{4}", found[0]):
        return None
    return Days(EVER, named.first - timedelta(days=1) if found[0].startswith("before") else named.last)


def _last_quarter(found: Found, today: date) -> Days:
    start = today + relativedelta(month=today.month - (today.month - 1) % 3, day=1)
    return Days(start - relativedelta(months=3), start - timedelta(days=1))


def _since_the_start(found: Found, today: date) -> Days:
    [unit] = dates_in(f"{'last' if found['last'] else 'this'} {found['unit']}", today)[0]
    return Days(unit.first, today)


def _rolling(found: Found, today: date) -> Days | None:
    """A period that ends with today, so "last 7 days" begins six days ago."""
    words = found["count"] or "1"
    count = number_of(words, ()) if words[0].isdigit() else _looked_up(words, _COUNTS)
    length = _looked_up(found["unit"], _UNITS) * count
    is_a_year = length.years >= 1900  # As in «за 2025 год».
    return Days(today - length + timedelta(days=1), today) if count and not is_a_year else None


def _weekend(found: Found, today: date) -> Days:
    saturday = today - timedelta(days=(today.weekday() - 5) % 7)
    saturday -= timedelta(weeks=bool(found["last"]) and today.weekday() >= 5)
    return Days(saturday, saturday + timedelta(days=1))


def _ever(found: Found, today: date) -> Days:
    return Days(EVER, today)


def _looked_up(words: str, table: dict[str, T]) -> T:
    return next(value for pattern, value in table.items() if re.fullmatch(pattern, words))


def _readings(words: str, today: date) -> list[Days]:
    if weekday := re.search(_WEEKDAY, words):
        latest = today - timedelta(days=(today.isoweekday() - number_of(weekday[0], _WEEKDAYS)) % 7)
        weeks = [-1] if weekday.start() and latest == today else [-1, 0, 1]
        return [Days(day := latest + timedelta(weeks=week), day) for week in weeks]
    padded = re.sub(r"^(\d\.\d\d)$", r"0\1", words.removeprefix("the "))
    return dates_in(padded, today)[0] or dates_in(f"in {padded}", today)[0]


def _latest_reading(words: str, latest: date, today: date) -> Days:
    """Of the days that the words may mean, the last that begin by `latest`."""
    return max((days for days in _readings(words, today) if days.first <= latest), key=lambda days: days.first)


def _day_number(words: str) -> int:
    if not 1 <= (day := number_of(re.sub(r"^the | числ.$", "", words), DAYS)) <= 31:
        raise ValueError(words)
    return day


def _day_up_to(end: date, words: str) -> date:
    day = _day_number(words)
    return end + relativedelta(months=-int(day > end.day), day=day)


# The more specific patterns come first, because each match is removed from the text.
_FORMS: list[tuple[re.Pattern[str], Callable[[Found, date], Days | None]]] = [
    (re.compile(rf"(?<![\w./])(?:{pattern})(?![\w/]|[.,:]\d)"), read)
    for pattern, read in (
        (
            rf"(?:(?P<opening>from|between|со?|между) )?(?P<first>{_DATE}|{_BARE_DAY})"
            rf" ?(?P<link>to|until|till|through|and|по|до|и|[-–—]) ?(?P<last>{_DATE}|{_BARE_DAY})",
            _range,
        ),
        (
            r"(?:since (?:the (?:start|beginning) of )?|from the (?:start|beginning) of |с начала |с (?=прошл))"
            r"(?:(?P<last>last |прошл\w+ )|the |this |эт\w+ )?(?P<unit>week|month|year|недели|месяца|года)",
            _since_the_start,
        ),
        (
            rf"(?:since|from|со?|с начала|since the (?:start|beginning) of) (?P<first>{_DATE}"
            r"|the \d\d?(?:st|nd|rd|th)|\d\d?(?:-?го)? числа)",
            _since,
        ),
        (r"(?P<last>)(?P<unit>week|month|year)[ -]to[ -]date", _since_the_start),
        (rf"(?:after|после) (?P<first>{_DATE})", _after),
        (rf"(?:before|until|up to|до) (?P<last>{_DATE})", _before),
        (rf"(?:(?<!the )last|previous|{LAST_RU}) (?:quarter|квартале?)", _last_quarter),
        (r"all[ -]time|since (?:i|we) (?:started|began)|since the (?:start|beginning)|за все (?:это )?время", _ever),
        (r"за весь период|с самого начала", _ever),
        (rf"(?:last|past|previous|прошл\w+|предыдущ\w+) (?P<count>{_COUNT}) ?(?P<unit>{_UNIT})", _rolling),
        (rf"(?P<count>{_COUNT}) (?:last|past|последн\w+|прошедш\w+|{LAST_RU}) (?P<unit>{_UNIT})", _rolling),
        (r"(?:прош(?:ла|ел)(?: мо[яй])?|итоги?|was my) (?P<count>)(?P<unit>week|month|недел[ия]|месяца?)", _rolling),
        (
            rf"(?:the last|past|последн\w+|прошедш\w+|минувш\w+|за(?: эти)?|в течение) (?:(?P<count>{_COUNT}) ?)?"
            rf"(?P<unit>{_UNIT})(?! назад| {_MONTH}\b)",
            _rolling,
        ),
        (rf"(?:over|for|during|within|these) (?P<count>{_COUNT}) (?P<unit>{_UNIT})(?! ago)", _rolling),
        (rf"in (?P<count>{_COUNT}) (?P<unit>{_UNIT})(?=.*\?)", _rolling),  # "In 3 days" is past only in a question.
        (r"(?:(?P<last>last|прошл\w+) |(?:the|this|на|за|в|эти) )(?:weekend|выходны[ех])", _weekend),
    )
]
