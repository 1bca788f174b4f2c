"""A chat's memory as a reply sees it: every value with its day."""

from dataclasses import replace
from datetime import date

from django.utils import translation
from django.utils.translation import gettext as _

from apps.core.days import day_in_words
from apps.core.text import shorten
from apps.memory import sheet as sheets
from apps.memory.sheet import CAP, EMPTY, Fact, Sheet
from apps.memory.store import RECENT_DAYS_CAP, Reading

LONGEST_LAST_KNOWN = 300


def dated_text(reading: Reading, language: str) -> str:
    with translation.override(language):
        lines = sheets.lines_on(reading.day, _with_days(reading, language), reading.layout)
        if len(sheets.as_text(reading.lines, reading.layout)) > CAP:  # Empty fields are dropped to save room.
            lines = sheets.filled(lines)
        days = [
            f"{_when(day, reading.day, language)}\n{sheets.as_text(some, reading.layout)}"
            for day, some in reading.recent_days.items()
        ]
        earlier = _("Earlier days:") + "\n" + "\n\n".join(days) if days else ""
    return f"{sheets.as_text(lines, reading.layout)}\n\n{earlier}".strip()


def _with_days(reading: Reading, language: str) -> Sheet:
    sheet, room = dict(reading.sheet), RECENT_DAYS_CAP
    for line in sheets.filled(reading.lines):
        if day := line.slot.day or sheet[line.slot].said:
            sheet[line.slot] = replace(sheet[line.slot], value=f"{line.value} ({_when(day, reading.day, language)})")
    for line in reading.last_known:
        value = shorten(line.value, LONGEST_LAST_KNOWN)
        if line.slot.day and (room := room - len(line.label + value)) >= 0:
            parts = {"value": value, "day": _when(line.slot.day, reading.day, language)}
            remark = _("nothing today yet; last known: %(value)s, %(day)s") % parts
            sheet[replace(line.slot, day=reading.day)] = Fact(f"{EMPTY} ({remark})")
    return sheet


def _when(day: date, today: date, language: str) -> str:
    """Memory is written out anew for each reply, so unlike the dialog it can say "yesterday"."""
    forms = {0: _("today, %(day)s"), 1: _("yesterday, %(day)s")}
    return forms.get((today - day).days, "%(day)s") % {"day": day_in_words(day, language)}
