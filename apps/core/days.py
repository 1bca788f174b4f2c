"""Formatting dates for a model: absolute, and with the weekday, which models cannot work out."""

import functools
from datetime import date, datetime

from django.utils import translation
from django.utils.dates import WEEKDAYS


def day_in_words(day: date, language: str = "en") -> str:
    return f"{_weekday(day.weekday(), language)} {day:%Y-%m-%d}"


def time_in_words(local: datetime, language: str = "en") -> str:
    return f"{day_in_words(local, language)} {local:%H:%M}"


@functools.cache
def _weekday(number: int, language: str) -> str:
    with translation.override(language):
        name = str(WEEKDAYS[number])
    return name if language == "en" else name.lower()
