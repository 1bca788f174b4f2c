"""Diaries as a file: a row for each chat, person and day, and a column for each daily field."""

import functools
import itertools
import operator
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from uuid import UUID

from django.db.models import Count, Exists, OuterRef, Q, QuerySet
from django.http import StreamingHttpResponse
from django.utils.text import slugify
from django.utils.translation import gettext as _
from django_scopes import scope

from apps.bots.models import Bot
from apps.chats.channel_types import channel_names
from apps.chats.models import Chat, Person
from apps.core.database import release_connection
from apps.core.paging import packed_ids, pages_of_ids
from apps.core.spreadsheets import csv_lines, csv_response
from apps.core.words import stems
from apps.memory.fields import fields_of
from apps.memory.figures import is_numeric
from apps.memory.models import Entry, Field
from apps.memory.numbers import NumberReader
from apps.memory.units import unit_called

CHATS_AT_ONCE = 100
VALUES_AT_ONCE = 5000
VALUES_SAMPLED = 200

_ORDER = ("chat__created_at", "chat_id", "subject_id")

_Days = dict[date, str]
_Whose = tuple[UUID, UUID | None]  # A chat, and in a group a person.


@dataclass(frozen=True)
class _Column:
    """A numeric field gets a second column of plain numbers in one unit, which a spreadsheet can add up."""

    field: Field
    is_numeric: bool
    unit: str

    @property
    def titles(self) -> list[str]:
        label = self.field.label
        of_numbers = (
            f"{label}, {self.unit}" if stems(self.unit) - stems(label) else _("%(label)s: number") % {"label": label}
        )
        return [label, of_numbers] if self.is_numeric else [label]

    def cells(self, values: _Days, decimal_sign: str) -> dict[date, list[str]]:
        reader = NumberReader(self.field.label, f"{self.unit} {self.field.hint}", values.values())
        same_unit = not self.unit or reader.unit == unit_called(self.unit)
        numbers = {day: reader.read(value) if same_unit else None for day, value in values.items()}
        written = {day: "" if one is None else f"{one:f}".rstrip("0").rstrip(".") for day, one in numbers.items()}
        return {day: [values[day], written[day].replace(".", decimal_sign)][: 1 + self.is_numeric] for day in values}


def diary_csv(chat: Chat, *, delimiter: str) -> StreamingHttpResponse:
    return _file(chat.bot, Chat.objects.filter(id=chat.id), chat.name, delimiter)


def diaries_csv(bot: Bot, *, delimiter: str) -> StreamingHttpResponse:
    """Playgrounds are left out, as they are from the people table."""
    return _file(
        bot, Chat.objects.filter(bot=bot).exclude(channel__in=channel_names(is_test=True)), bot.name, delimiter
    )


def _file(bot: Bot, chats: QuerySet[Chat], name: str, delimiter: str) -> StreamingHttpResponse:
    """A field that is no longer daily, or has left the prompt, keeps its column while it has days."""
    dated = Entry.objects.filter(day__isnull=False)
    former = Field.objects.filter(Exists(dated.filter(field=OuterRef("id"), chat__in=chats)), bot=bot).order_by("label")
    columns = [
        _column(field, dated.filter(chat__in=chats))
        for field in dict.fromkeys([*fields_of(bot).filter(daily=True), *former])
    ]
    ids = packed_ids(chats.filter(Exists(dated.filter(chat=OuterRef("id")))).order_by("created_at", "id"))
    titles = [_("Chat"), _("Id"), _("Person"), _("Day"), *(title for column in columns for title in column.titles)]
    chunks = itertools.chain([csv_lines([titles], delimiter)], _chunks(bot, columns, ids, delimiter))
    return csv_response(chunks, slugify(f"{name} {_('Diary')}", allow_unicode=True))


def _column(field: Field, entries: QuerySet[Entry]) -> _Column:
    sample = list(entries.filter(field=field).values_list("value", flat=True)[:VALUES_SAMPLED])
    reader = NumberReader(field.label, field.hint, sample)
    return _Column(field, is_numeric(sample, [reader.read(value) for value in sample]), reader.unit_name)


def _chunks(bot: Bot, columns: Sequence[_Column], ids: bytes, delimiter: str) -> Iterator[str]:
    for chats in pages_of_ids(ids, CHATS_AT_ONCE):
        with scope(workspace=bot.workspace_id):  # The view's own scope has ended by now.
            pages = _pages_of_diaries(chats)
        for diaries in pages:
            with scope(workspace=bot.workspace_id):
                lines = csv_lines(_rows(diaries, columns, "," if delimiter == ";" else "."), delimiter)
            release_connection()
            yield lines


def _pages_of_diaries(chats: Sequence[UUID]) -> list[list[_Whose]]:
    """One person's diary stays whole, since its values help to read each other's numbers."""
    dated = Entry.objects.filter(chat__in=chats, day__isnull=False).order_by(*_ORDER)
    pages, taken = [list[_Whose]()], 0
    for chat, subject, count in dated.values_list("chat", "subject").annotate(count=Count("*")):
        if pages[-1] and (taken + count > VALUES_AT_ONCE or len(pages[-1]) == CHATS_AT_ONCE):
            pages, taken = [*pages, []], 0
        pages[-1].append((chat, subject))
        taken += count
    return pages


def _rows(whose: Sequence[_Whose], columns: Sequence[_Column], decimal_sign: str) -> Iterator[list[str]]:
    diaries: dict[_Whose, dict[UUID | None, _Days]] = {}
    theirs = functools.reduce(operator.or_, (Q(chat=chat, subject=subject) for chat, subject in whose), Q(pk__in=[]))
    entries = Entry.objects.filter(theirs, day__isnull=False).order_by(*_ORDER)
    for chat_id, about, field, day, value in entries.values_list("chat", "subject", "field", "day", "value"):
        diaries.setdefault((chat_id, about), {}).setdefault(field, {})[day or date.min] = value
    chats = Chat.objects.in_bulk({chat for chat, _subject in diaries})
    people = Person.objects.in_bulk({subject for _chat, subject in diaries if subject})
    for (chat_id, subject), fields in diaries.items():
        if (chat := chats.get(chat_id)) is None:
            continue
        heading = [chat.name, chat.external_id, people[subject].label if subject in people else ""]
        filled = [(column, column.cells(fields.get(column.field.id, {}), decimal_sign)) for column in columns]
        for day in sorted({day for _column, cells in filled for day in cells}):
            cells = (cells.get(day, [""] * (1 + column.is_numeric)) for column, cells in filled)
            yield [*heading, str(day), *itertools.chain(*cells)]
