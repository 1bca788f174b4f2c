"""A chat's daily fields, day by day."""

import functools
import operator
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date, timedelta
from uuid import UUID

from django.db.models import Q

from apps.chats.models import Chat, Person
from apps.memory.fields import fields_of
from apps.memory.figures import is_numeric
from apps.memory.models import Entry, Field
from apps.memory.numbers import NumberReader
from apps.memory.sheet import Fact, Slot
from apps.memory.store import Reading, today_in
from apps.search.dates import Days

CONTEXT = timedelta(days=60)  # Earlier values help to read an ambiguous number such as 58,350.


@dataclass(frozen=True)
class Series:
    """One field of one person, with a value for each of the diary's days."""

    field: Field
    subject: Person | None
    values: list[str]
    numbers: list[float | None]

    @property
    def title(self) -> str:
        return f"{self.subject.label} · {self.field.label}" if self.subject else self.field.label

    @property
    def is_numeric(self) -> bool:
        return is_numeric(self.values, self.numbers)


@dataclass(frozen=True)
class Diary:
    days: list[date]  # Oldest first.
    series: list[Series]
    earlier: date | None  # The latest day before these that has an entry.


def last_day_of(chat: Chat) -> date:
    """The latest day with an entry, or else today."""
    dated = Entry.objects.filter(chat=chat, field__daily=True, field__position__isnull=False, day__isnull=False)
    return dated.order_by("-day").values_list("day", flat=True).first() or today_in(chat)


def diary_of(chat: Chat, *, until: date, days: int) -> Diary:
    span = [until - timedelta(days=back) for back in reversed(range(days))]
    fields = list(fields_of(chat.bot).filter(daily=True))
    dated = Entry.objects.filter(chat=chat, field__in=fields)
    values: dict[Person | None, dict[UUID | None, dict[date | None, str]]] = {}
    nearby = dated.filter(day__range=(span[0] - CONTEXT, until)).select_related("subject").order_by("created_at")
    for entry in nearby:
        values.setdefault(entry.subject, {}).setdefault(entry.field_id, {})[entry.day] = entry.value
    present = {subject: known for subject, known in values.items() if any({*span} & {*days} for days in known.values())}
    series = [
        _series(field, subject, known.get(field.id, {}), span)
        for subject, known in (present or {None: {}}).items()
        for field in fields
    ]
    return Diary(span, series, dated.filter(day__lt=span[0]).order_by("-day").values_list("day", flat=True).first())


def _series(field: Field, subject: Person | None, known: dict[date | None, str], span: list[date]) -> Series:
    reader, values = NumberReader(field.label, field.hint, known.values()), [known.get(day, "") for day in span]
    return Series(field, subject, values, [reader.read(value) for value in values])


def read_periods(chat: Chat, reading: Reading, periods: Sequence[Days]) -> Reading:
    """Returns `reading` with its values replaced by the daily values of `periods` and of the CONTEXT before them."""
    within = functools.reduce(operator.or_, (Q(day__range=(one.first - CONTEXT, one.last)) for one in periods))
    daily = [column.id for column in reading.layout.columns if column.daily]
    rows = Entry.objects.filter(within, chat=chat, field__in=daily).values_list("field", "subject", "day", "value")
    sheet = {Slot(field, "", subject, day): Fact(value) for field, subject, day, value in rows}
    return replace(reading, sheet=sheet, entries={}).with_names()
