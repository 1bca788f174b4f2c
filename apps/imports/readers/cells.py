"""Parses table cells, undoing the changes that spreadsheets make to them."""

import json
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import Any
from zoneinfo import ZoneInfo

from dateutil import parser

from apps.imports.readers.mapping import Unmapped
from apps.imports.readers.records import as_name

_NULLS = ("", "null", "\\n", "[null]", "<null>", "none", "nan")
_FAILED_IDS = {
    "undefined",
    "[object object]",
    "n/a",
    "#n/a",
    "#ref!",
    "#value!",
    "#н/д",
    "#ссылка!",
    "#знач!",
    "-",
    "—",
}
_SLASHED = re.compile(r"\s*(\d\d?)[/-](\d\d?)[/-]\d{2,4}\b")
_RUSSIAN, _ENGLISH = (
    "янв фев мар апр май мая июн июл авг сен окт ноя дек",
    "jan feb mar apr may may jun jul aug sep oct nov dec",
)
_MONTHS = dict(zip(_RUSSIAN.split(), _ENGLISH.split(), strict=True))
_DAY_ZERO = datetime(1899, 12, 30, tzinfo=UTC)  # Spreadsheets count dates in days from this one.


def is_null(value: Any) -> bool:
    return value is None or (isinstance(value, str) and len(value) < 12 and value.strip().lower() in _NULLS)


def is_no_id(value: Any) -> bool:
    """Also what a failed formula or expression leaves, since the rows of different people would share it."""
    return is_null(value) or (isinstance(value, str) and value.strip().lower() in _FAILED_IDS)


def looks_like_a_time(cell: str) -> bool:
    return bool(re.fullmatch(r"\s*(\d{1,4}[./-]\d\d?[./-]\d{2,4}([ T,].{0,30})?|\d{9,13}(\.\d+)?)\s*", cell))


def looks_like_a_value(cell: str) -> bool:
    """Whether a cell is a number, a time or JSON, and so neither words nor the name of a column."""
    return looks_like_a_time(cell) or bool(re.fullmatch(r"\s*(-?\d[\d\s.,:]*|\{.*\})\s*", cell, re.DOTALL))


def id_in(value: Any) -> str:
    written = re.sub(r"""^(?:'(-?\d+)|="(.*)")$""", r"\1\2", as_name(value))
    if found := re.fullmatch(r"(-?\d)(?:[.,](\d+))?E\+(\d+)", written, re.IGNORECASE):
        if len(digits := found[2] or "") != int(found[3]):
            raise Unmapped("table_rounded_id", f"({written})")
        return found[1] + digits
    if re.fullmatch(r"-?\d{1,3}([ ,]\d{3})+", written):
        return re.sub("[ ,]", "", written)
    return re.sub(r"^(-?\d+)[.,]0+$", r"\1", written)


def json_in(value: Any) -> Any:
    """Decode a JSON column, which some tools encode twice. Raises ValueError."""
    for _ in range(2):
        if isinstance(value, str):
            value = json.loads(value, strict=False, parse_constant=lambda _: None)
    return value


class Dates:
    """Parses the dates of one column. A time without a zone is taken to be in the bot's zone."""

    def __init__(self, zone: ZoneInfo, column: Callable[[], Iterable[Any]], order: str = "") -> None:
        self._zone, self._column, self._order = zone, column, order

    def read(self, value: Any) -> float | None:
        """A cell as a Unix timestamp, or None if it is empty. Raises ValueError."""
        if is_null(value):
            return None
        try:
            moment = self._moment(str(value).strip())
        except (OverflowError, OSError):
            raise ValueError from None
        if not 1970 <= moment.year < 3000:
            raise ValueError
        return (moment if moment.tzinfo else moment.replace(tzinfo=self._zone)).timestamp()

    def _moment(self, written: str) -> datetime:
        if re.fullmatch(r"\d{5}([.,]\d+)?", written):
            seconds = round(float(written.replace(",", ".")) * 24 * 3600)
            return (_DAY_ZERO + timedelta(seconds=seconds)).replace(tzinfo=None)
        if re.fullmatch(r"\d{9,13}(\.\d+)?", written):
            return datetime.fromtimestamp(float(written) / (1000 if float(written) > 1e11 else 1), UTC)
        with suppress(ValueError):
            return datetime.fromisoformat(written)
        written = re.sub(r"[а-я]+\.?", lambda word: _MONTHS.get(word[0][:3], ""), written.lower()).upper()
        if not re.search(r"\d{4}|\d[./-]\d+[./-]\d", written):  # dateutil would fill in a missing date with today's.
            raise ValueError
        slashed = _SLASHED.match(written)
        dotted = bool(re.match(r"\d\d?\.", written)) and self._order != "month_first"
        day_first = slashed[1] != slashed[2] and self._day_first if slashed else dotted
        # dateutil reads "GMT+3" the POSIX way, as three hours behind.
        return parser.parse(re.sub(r"(?:GMT|UTC)(?=[+-])|\(.*\)", "", written), dayfirst=day_first)

    @cached_property
    def _day_first(self) -> bool:
        """Whether 03/04 is the third of April, judging by an unambiguous date elsewhere in the column."""
        if self._order:
            return self._order == "day_first"
        twelve_hours = False
        for value in map(str, self._column()):
            if (found := _SLASHED.match(value)) and max(int(found[1]), int(found[2])) > 12:
                return int(found[1]) > 12
            twelve_hours |= bool(re.search(r"[AP]M\s*$", value))
        if not twelve_hours:
            raise Unmapped("table_dates")
        return False
