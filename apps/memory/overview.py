"""Keeps each chat's row of the people table in step with its entries."""

import itertools
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from typing import Any, NamedTuple
from uuid import UUID

from django.db import transaction
from django.db.models import Q

from apps.bots.models import Bot
from apps.chats.locking import LockedChat
from apps.chats.models import Chat
from apps.core.jobs.leases import Lease
from apps.core.paging import pages
from apps.memory.amounts import amount_in
from apps.memory.models import Entry, Overview
from apps.memory.numbers import NumberReader
from apps.memory.sheet import UNLABELLED

NOTES = "notes"
CHATS_AT_ONCE = 500
VALUES_COMPARED = 30


class _Value(NamedTuple):
    chat: UUID
    field: UUID | None
    day: date | None
    person: str | None
    label: str
    text: str
    field_label: str
    hint: str
    created_at: datetime

    @property
    def shown(self) -> str:
        """In a group, each person's value comes after their name."""
        label = "" if self.label.startswith(UNLABELLED) else self.label
        return ": ".join(filter(None, (self.person, label, self.text)))


def refresh_chat(chat: LockedChat) -> None:
    _refresh(chat.workspace_id, [chat.id])


@transaction.atomic(savepoint=False)
def refresh_bot(bot: Bot) -> None:
    chats = Chat.objects.filter(bot=bot).select_for_update(no_key=True).only("created_at")
    for page in pages(chats, "created_at", "id", size=CHATS_AT_ONCE):
        _refresh(bot.workspace_id, [chat.id for chat in page])


def refresh_job(lease: Lease) -> bool:
    """Migrations queue this for each bot."""
    for bot in Bot.objects.filter(id=lease.subject):
        refresh_bot(bot)
    return False


def values_like(value: str, field: UUID, chat: UUID | None = None) -> list[str]:
    """Other values of the field, to help read an ambiguous `value` like 58,350. The chat's own are preferred."""
    if not ((amount := amount_in(value)) and amount.separator):
        return []
    everywhere = Entry.objects.filter(field=field).values_list("value", flat=True)
    own = list(everywhere.filter(chat=chat).order_by("-day")[:VALUES_COMPARED]) if chat else []
    settled = any((other := amount_in(one)) and not other.separator for one in own)
    return own if settled else list(everywhere[:VALUES_COMPARED])


def _refresh(workspace_id: UUID, chats: Sequence[UUID]) -> None:
    cells: dict[UUID, dict[str, Any]] = {chat: {} for chat in chats}
    for (chat, field), values in itertools.groupby(_latest_values(chats), lambda value: (value.chat, value.field)):
        cells[chat][str(field or NOTES)] = _cell(list(values))
    rows = [Overview(workspace_id=workspace_id, chat_id=c, cells=row, words=_words(row)) for c, row in cells.items()]
    Overview.objects.bulk_create(rows, update_conflicts=True, unique_fields=["chat"], update_fields=["cells", "words"])


def _latest_values(chats: Sequence[UUID]) -> Iterable[_Value]:
    in_use = Q(day=None) & ~Q(field__daily=True) | Q(day__isnull=False, field__daily=True)
    place = ("chat_id", "field_id", "note", "subject_id")
    latest = Entry.objects.filter(in_use, chat__in=chats).order_by(*place, "-day").distinct(*place)
    columns = ("chat", "field", "day", "subject__name", "label", "value", "field__label", "field__hint", "created_at")
    return itertools.starmap(_Value, latest.values_list(*columns))


def _cell(values: list[_Value]) -> dict[str, Any]:
    """A daily field shows its latest day."""
    last = max(values, key=lambda value: value.day or date.min)
    shown = sorted((value for value in values if value.day == last.day), key=lambda value: value.created_at)
    text, number = "; ".join(value.shown for value in shown), None
    if last.field:
        number = NumberReader(last.field_label, last.hint, values_like(text, last.field, last.chat)).read(text)
    cell = {"value": text, "day": last.day and last.day.isoformat(), "number": number}
    return {name: part for name, part in cell.items() if part is not None}


def _words(cells: dict[str, Any]) -> str:
    return "\n".join(cell["value"] for cell in cells.values()).lower().replace("ё", "е")
