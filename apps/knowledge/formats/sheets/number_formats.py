"""A cell's value as its number format shows it, except for what depends on the viewer's country.

Thousands are not grouped, and a date that could be read either way round is written year first. The two libraries
for Excel's formats are not used: `ssf` was last released in 2020, and `xlfmt` has had a single release.
"""

import functools
import operator
import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Context, Decimal
from fractions import Fraction

from babel.dates import format_date

_TOKEN = re.compile(r'"[^"]*"|\[[^]]*]|[\\_*].|general|am/pm|e[-+]|y+|m+|d+|h+|s+|.', re.IGNORECASE | re.DOTALL)
_CONDITION = re.compile(r"\[(<=|>=|<>|<|>|=)(-?\d+(?:\.\d+)?)]")
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
_PLACES = frozenset("0#?")
_ROOMY = Context(prec=400, rounding=ROUND_HALF_UP)
_HALF_A_SECOND = timedelta(milliseconds=500)

Tokens = tuple[str, ...]


def shown(value: object, code: str) -> str:
    if code == "General" and type(value) in (str, int):  # Most cells.
        return str(value)
    sections = _sections(code or "General")
    if not any(sections):  # The format ";;;" is a way to hide a cell.
        return ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, int | float):
        return _number(Decimal(f"{value:.15g}" if isinstance(value, float) else value), sections).strip()
    if isinstance(value, timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        clock = f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}"
        return f"{clock}:{seconds:02}" if "s" in code.lower() else clock
    if isinstance(value, time):
        return _clock(datetime.combine(date.min, value) + _HALF_A_SECOND, sections[0])
    if isinstance(value, date):
        moment = value if isinstance(value, datetime) else datetime.combine(value, time())
        return _moment(min(moment, datetime.max - _HALF_A_SECOND) + _HALF_A_SECOND, sections[0])  # noqa: DTZ901
    if "@" in sections[-1]:
        return "".join(str(value) if token == "@" else _literal(token) for token in sections[-1])
    return str(value)


@functools.cache
def _sections(code: str) -> list[Tokens]:
    # openpyxl's copy of the built-in accounting format lacks its semicolons.
    code = code.replace('_)_("$"', '_);_("$"').replace('\\)_("$"', '\\);_("$"').replace("??_)_(@", "??_);_(@")
    sections: list[Tokens] = [()]
    for token in _TOKEN.findall(code):
        sections[-1:] = [sections[-1], ()] if token == ";" else [(*sections[-1], token)]
    return sections


def _literal(token: str) -> str:
    if token.startswith("[$"):
        return token[2:-1].partition("-")[0]
    return {'"': token[1:-1], "\\": token[1:], "[": "", "_": "", "*": ""}.get(token[0], token)


def _number(value: Decimal, sections: list[Tokens]) -> str:
    tokens, shows_sign = _section_for(value, sections)
    sign, value = "-" * (shows_sign and value < 0), abs(value)
    places = [at for at, token in enumerate(tokens) if token in _PLACES]
    if not places:
        plain = f"{value.normalize(_ROOMY):f}"
        texts = (plain if token.lower() in ("general", "@") else _literal(token) for token in tokens)
        return sign * bool(tokens) + "".join(texts)
    before, pattern, after = tokens[: places[0]], tokens[places[0] : places[-1] + 1], tokens[places[-1] + 1 :]
    if before[-1:] == (".",):
        before, pattern = before[:-1], (".", *pattern)
    while after[:1] == (",",):  # Each comma after the digits shows the number in thousands.
        value, after = value.scaleb(-3), after[1:]
    digits = _digits(value.scaleb(2 * tokens.count("%")), pattern)
    text = "".join([*map(_literal, before), digits, *map(_literal, after)]).strip()
    return sign * bool(digits.strip("0.")) + text


def _section_for(value: Decimal, sections: list[Tokens]) -> tuple[Tokens, bool]:
    """The section of the format for this number, and whether a minus has to be added to it."""
    conditions = [next(filter(None, map(_CONDITION.fullmatch, tokens)), None) for tokens in sections]
    numeric = [tokens for tokens in sections[:3] if "@" not in tokens] or [("@",)]
    if any(conditions):
        fits = (not one or _COMPARE.get(one[1], operator.ne)(value, Decimal(one[2])) for one in conditions)
        chosen = next((tokens for tokens, fit in zip(sections, fits, strict=True) if fit), ("@",))
    else:
        place = 1 if value < 0 else 0 if value else 2
        chosen = numeric[place if place < len(numeric) else 0]
    # A loss that only its colour marks would otherwise read as a gain.
    return chosen, chosen is sections[0] or not any(_literal(token) in ("-", "(", "−") for token in chosen)


def _digits(value: Decimal, pattern: Tokens) -> str:
    if any(token.lower() in ("e+", "e-") for token in pattern):
        return f"{value.normalize(_ROOMY):f}"
    if "/" in pattern and "?" in pattern:
        whole, part = divmod(Fraction(value).limit_denominator(999), 1)
        return " ".join(str(one) for one in (whole, part) if one) or "0"
    point = pattern.index(".") if "." in pattern else len(pattern)
    decimals = [token for token in pattern[point:] if token in _PLACES]
    whole_digits, _, fraction = f"{value.quantize(Decimal(1).scaleb(-len(decimals)), context=_ROOMY):f}".partition(".")
    fraction = fraction.rstrip("0").ljust(decimals.count("0"), "0")
    mask = [token if token in _PLACES else f"'{_literal(token)}" for token in pattern[:point] if token != ","]
    if all(token in _PLACES or token == "' " for token in mask):  # Spaces only group the thousands.
        if whole_digits == "0" and not fraction and "0" not in pattern:
            return ""
        return whole_digits.zfill(mask.count("0")) + f".{fraction}" * bool(fraction)
    left, filled = list(whole_digits), []
    for token in reversed(mask):  # A mask such as a phone number's is filled from the right.
        filled.append(token[1:] if token not in _PLACES else left.pop() if left else "0" * (token == "0"))
    return "".join([*left, *reversed(filled)]) + f".{fraction}" * bool(fraction)


def _moment(moment: datetime, tokens: Tokens) -> str:
    code = "".join(token.lower() for token in tokens if token[0] not in '"[').replace("\\", "")
    day_part = re.sub(r"h+\W*m*(?:\W*s+)?|m+\W*s+|am/pm", "", code) if code != "general" else "dmy"
    clock = _clock(moment, tokens) if day_part != code and (code != "general" or moment.hour or moment.minute) else ""
    locale = "ru" if any(re.fullmatch(r"\[\$-(?:\w*[4c]19|ru.*)]", token.lower()) for token in tokens) else "en"
    has_day, has_month, has_year = re.search("(?<!d)dd?(?!d)", day_part), "m" in day_part, "y" in day_part
    if has_day and has_month and has_year:
        pattern = "dd.MM.yyyy" if "d.m" in day_part else "yyyy-MM-dd"
    elif has_day and has_month:
        pattern = "dd.MM" if "d.m" in day_part and "mmm" not in day_part else "d MMMM"
    else:
        pattern = " ".join(["d"] * bool(has_day) + ["LLLL"] * has_month + ["yyyy"] * has_year)
    parts = [format_date(moment, one, locale) for one in ("EEEE" * ("ddd" in day_part), pattern) if one]
    return " ".join([*parts, clock]).strip()


def _clock(moment: datetime, tokens: Tokens) -> str:
    letters = {token[0].lower() for token in tokens}
    if "s" in letters and "h" not in letters and not moment.hour:
        return f"{moment:%M:%S}"
    return f"{moment:%H:%M:%S}" if "s" in letters else f"{moment:%H:%M}"
