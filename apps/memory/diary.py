"""A chat's daily fields, day by day."""

from dataclasses import dataclass
from datetime import date, timedelta

from apps.chats.models import Chat, Person
from apps.memory.fields import fields_of
from apps.memory.models import Entry, Field
from apps.memory.numbers import number_in
from apps.memory.store import today_in


@dataclass(frozen=True)
class Series:
    """One field of one person, with a value for each of the diary's days."""

    field: Field
    subject: Person | None
    values: list[str]

    @property
    def title(self) -> str:
        return f"{self.subject.label} · {self.field.label}" if self.subject else self.field.label

    @property
    def numbers(self) -> list[float | None]:
        return [number_in(value) for value in self.values]

    @property
    def is_numeric(self) -> bool:
        return 2 * sum(number is not None for number in self.numbers) > sum(map(bool, self.values))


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
    values: dict[Person | None, dict[tuple[object, date | None], str]] = {}
    for entry in dated.filter(day__range=(span[0], until)).select_related("subject").order_by("created_at"):
        values.setdefault(entry.subject, {})[entry.field_id, entry.day] = entry.value
    series = [
        Series(field, subject, [known.get((field.id, day), "") for day in span])
        for subject, known in (values or {None: {}}).items()
        for field in fields
    ]
    return Diary(span, series, dated.filter(day__lt=span[0]).order_by("-day").values_list("day", flat=True).first())
