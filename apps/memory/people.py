"""The people table: one row per chat and one column per memory field."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta
from typing import Any
from uuid import UUID

from django.db import models
from django.db.models import F, FloatField, Func, Q, QuerySet, TextField, Value
from django.db.models.functions import Cast, Lower
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from apps.bots.models import Bot
from apps.chats.audience import awaits_a_member, user_is_blocked
from apps.chats.channel_types import channel_names
from apps.chats.models import Chat, Person
from apps.core.errors import Refusal
from apps.memory.fields import layout_of
from apps.memory.models import Skip
from apps.memory.numbers import NumberReader
from apps.memory.overview import NOTES, values_like
from apps.memory.sheet import Layout

MOST_SILENT_DAYS = 36_500


class State(models.TextChoices):
    PAUSED = "paused", _("Taken over")
    WAITING = "waiting", _("Waiting for a person")
    LEFT = "left", _("Blocked the bot")
    SKIPPED = "skipped", _("Failed memory updates")


class Test(models.TextChoices):
    CONTAINS = "contains", _("contains")
    AT_LEAST = "at_least", _("is at least")
    AT_MOST = "at_most", _("is at most")
    FILLED = "filled", _("is filled")
    EMPTY = "empty", _("is empty")


@dataclass(frozen=True)
class Heading:
    key: str  # A field's id, or NOTES.
    label: str
    daily: bool = False
    hint: str = ""


@dataclass(frozen=True)
class Cell:
    value: str = ""
    day: date | None = None


@dataclass(frozen=True)
class Row:
    chat: Chat
    cells: list[Cell]


@dataclass(frozen=True)
class Filters:
    """Which chats the table shows, or a broadcast goes to."""

    q: str = ""
    channel: str = ""
    state: str = ""
    silent_days: int | None = None
    field: str = ""
    test: str = ""
    value: str = ""


@dataclass(frozen=True)
class Query(Filters):
    sort: str = ""  # "name", "last_message" or a heading's key; descending after a "-".


def headings_of(bot: Bot) -> list[Heading]:
    return headings_in(layout_of(bot))


def headings_in(layout: Layout) -> list[Heading]:
    headings = [Heading(str(column.id), column.label, column.daily, column.hint) for column in layout.columns]
    return [*headings, Heading(NOTES, str(_("Notes")))] if layout.allows_notes else headings


def heading_called(key: str, headings: Sequence[Heading]) -> Heading | None:
    """None for a field that has been removed."""
    return next((heading for heading in headings if heading.key == key), None)


def has_links(bot: Bot) -> bool:
    """Whether anybody came by a link, so that the table has a column for it."""
    return Chat.objects.filter(bot=bot).exclude(came_from="").exists()


def find_chats(bot: Bot, headings: Sequence[Heading], query: Query) -> "QuerySet[Chat, UUID]":
    """Only ids are sorted, and `rows_of` fetches the few that are shown."""
    chats = filtered(Chat.objects.filter(bot=bot), bot, headings, query)
    if query.sort.removeprefix("-") not in ("", "name", "last_message", *(heading.key for heading in headings)):
        raise Refusal(str(_("The table has no such column.")), field="sort")
    return chats.order_by(*_order(query.sort or "-last_message")).values_list("id", flat=True)


def filtered(chats: QuerySet[Chat], bot: Bot, headings: Sequence[Heading], filters: Filters) -> QuerySet[Chat]:
    """Playgrounds are left out unless asked for."""
    chats = chats.filter(Q(channel=filters.channel) if filters.channel else ~Q(channel__in=channel_names(is_test=True)))
    if filters.silent_days is not None:
        chats = chats.filter(last_message_at__lte=timezone.now() - timedelta(days=filters.silent_days))
    if filters.state:
        chats = chats.filter(_in_state(filters.state))
    if filters.q:
        chats = _searched(chats, bot, filters.q)
    if not filters.field:
        return chats
    if (heading := heading_called(filters.field, headings)) is None:
        raise Refusal(str(_("The table has no such column.")), field="field")
    return _tested(chats, heading, filters)


def rows_of(ids: Sequence[UUID], headings: Sequence[Heading]) -> list[Row]:
    chats = Chat.objects.annotate(
        cells=F("overview__cells"), waiting=awaits_a_member(), user_blocked=user_is_blocked()
    ).in_bulk(ids)
    found = (chats[chat_id] for chat_id in ids if chat_id in chats)
    return [Row(chat, [_cell((chat.cells or {}).get(heading.key, {})) for heading in headings]) for chat in found]


def check_test(headings: Sequence[Heading], field: str, test: str, value: str) -> None:
    """For a test that is stored. The table lets an incomplete one match everybody."""
    if (heading := heading_called(field, headings)) is None:
        raise Refusal(str(_("The table has no such column.")), field="field")
    if test in (Test.AT_LEAST, Test.AT_MOST):
        bound_of(heading, value)
    elif test == Test.CONTAINS and not value:
        raise Refusal(str(_("Write the words to look for.")), field="value")


def bound_of(heading: Heading, value: str) -> float:
    if (number := _number_in(heading, value)) is None:
        raise Refusal(str(_("Write a number to compare with.")), field="value")
    return number


def passes(heading: Heading, test: str, value: str, text: str, chat: UUID) -> bool:
    """Whether one chat's `text` under the heading passes the test, as it would in the table."""
    if test in (Test.AT_LEAST, Test.AT_MOST):
        number, bound = _number_in(heading, text, chat), bound_of(heading, value)
        return number is not None and (number >= bound if test == Test.AT_LEAST else number <= bound)
    return bool(text) == (test == Test.FILLED) if test in (Test.FILLED, Test.EMPTY) else _fold(value) in _fold(text)


def _number_in(heading: Heading, text: str, chat: UUID | None = None) -> float | None:
    others = [] if heading.key == NOTES else values_like(text, UUID(heading.key), chat)
    return NumberReader(heading.label, heading.hint, others).read(text)


def _in_state(state: str) -> Q:
    return {
        "paused": Q(paused=True),
        "waiting": awaits_a_member(),
        "left": Q(blocked=True),
        "skipped": Q(id__in=Skip.objects.values("chat")),
    }[state]


def _cell(stored: dict[str, Any]) -> Cell:
    return Cell(stored.get("value", ""), date.fromisoformat(stored["day"]) if "day" in stored else None)


def _fold(text: str) -> str:
    return text.lower().replace("ё", "е")


def _folded(column: Any) -> Func:
    return Func(Lower(column), Value("ё"), Value("е"), function="replace", output_field=TextField())


def _part(key: str, name: str) -> Func:
    return Func(
        "overview__cells", Value(key), Value(name), function="jsonb_extract_path_text", output_field=TextField()
    )


def _searched(chats: QuerySet[Chat], bot: Bot, text: str) -> QuerySet[Chat]:
    """Every word must occur in the name, the id, the link or a cell. "@name" looks for a Telegram username too."""
    chats = chats.alias(called=_folded("title"))
    for word in _fold(text).split():
        found = Q(overview__words__contains=word) | Q(called__contains=word) | Q(external_id__icontains=word)
        found |= Q(came_from__icontains=word)
        if word.startswith("@"):
            people = Person.objects.filter(bot=bot, username__istartswith=word[1:]).exclude(username="")
            found |= Q(external_id__in=people.values("external_id"))
        chats = chats.filter(found)
    return chats


def _tested(chats: QuerySet[Chat], heading: Heading, query: Filters) -> QuerySet[Chat]:
    text = _part(query.field, "value")
    if query.test in (Test.AT_LEAST, Test.AT_MOST):
        number = bound_of(heading, query.value)
        chats = chats.alias(number=Cast(_part(query.field, "number"), FloatField()))
        return chats.filter(**{"number__gte" if query.test == Test.AT_LEAST else "number__lte": number})
    if query.test in (Test.FILLED, Test.EMPTY):
        return chats.alias(text=text).filter(text__isnull=query.test == Test.EMPTY)
    return chats.alias(text=_folded(text)).filter(text__contains=_fold(query.value))


def _order(sort: str) -> list[Any]:
    """Numbers sort as numbers, and empty cells come last either way."""
    key, descending = sort.removeprefix("-"), sort.startswith("-")
    if key == "last_message":
        return ["-last_message_at", "id"] if descending else ["last_message_at", "id"]
    if key == "name":
        parts: list[Any] = [_folded("title"), F("external_id")]
    else:
        parts = [Cast(_part(key, "number"), FloatField()), _folded(_part(key, "value"))]
    return [*(part.desc(nulls_last=True) if descending else part.asc(nulls_last=True) for part in parts), "id"]
