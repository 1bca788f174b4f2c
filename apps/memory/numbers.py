"""The number in a value such as "72,5 кг" or "about 10,000 steps". Python and Postgres read these patterns alike."""

import re

_GROUPED = r"[1-9][0-9]{0,2}(?:[ ,\u00a0][0-9]{3}){1,4}(?![0-9])"
_PLAIN = r"[0-9]{1,12}(?:[.,][0-9]{1,6})?"
_LEAD = r"(?:[~≈$€£₽]|[Aa]bout|[Aa]round|[Оо]коло|[Пп]римерно)?"
# Not the start of a date, a time, a phone number or a range.
LEADING_NUMBER = rf"^{_LEAD} ?(-?(?:{_GROUPED}(?:[.][0-9]{{1,6}})?|{_PLAIN}))(?![0-9]|[-–.,:/ ][0-9])"
GROUPING = r"[ \u00a0]|(?<!^0)(?<!^-0),(?=[0-9]{3}(?![0-9]))"


def number_in(value: str) -> float | None:
    found = re.match(LEADING_NUMBER, value)
    return float(re.sub(GROUPING, "", found[1]).replace(",", ".")) if found else None
