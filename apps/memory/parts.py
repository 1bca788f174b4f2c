"""Splitting a chat's memory by days, so that years of a diary are never read at once."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import date
from typing import Any, TypeVar

from django.db.models import Count, QuerySet

from apps.chats.models import Chat
from apps.memory.models import Entry, Revision
from apps.memory.sheet import Slot

VALUES_AT_ONCE = 2000

Value = TypeVar("Value")


@dataclass(frozen=True)
class Part:
    """Some days of a memory. The first part also has the lasting values, and any day that no other has."""

    days: frozenset[date]
    others: Collection[date] | None = None  # For the first part: the days of all the rest.

    def among(self, sheet: Mapping[Slot, Value]) -> dict[Slot, Value]:
        if self.others is None:
            return {slot: value for slot, value in sheet.items() if slot.day in self.days}
        return {slot: value for slot, value in sheet.items() if slot.day not in self.others}


def parts_of(chat: Chat) -> list[Part]:
    """Parts that hold every slot which the memory has or ever had, the latest days first."""
    counts = _by_day(Entry.objects.filter(chat=chat)) | _by_day(Revision.objects.filter(version__chat=chat))
    first, *rest = _grouped(counts, VALUES_AT_ONCE)
    return [Part(frozenset(first), {day for days in rest for day in days}), *(Part(frozenset(days)) for days in rest)]


def pages_of_days(entries: QuerySet[Entry], size: int) -> list[list[date]]:
    """The entries' days, the latest first, in at least one page. A page ends with the day that fills it."""
    return _grouped(_by_day(entries), size)


def _by_day(rows: QuerySet[Any]) -> Counter[date]:
    return Counter(dict(rows.filter(day__isnull=False).values_list("day").annotate(count=Count("*"))))


def _grouped(counts: Counter[date], size: int) -> list[list[date]]:
    pages, taken = [list[date]()], 0
    for day in sorted(counts, reverse=True):
        if taken >= size:
            pages, taken = [*pages, []], 0
        pages[-1].append(day)
        taken += counts[day]
    return pages
