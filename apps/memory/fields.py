"""Keeps a bot's fields in step with its memory prompt, so that a field keeps its id through a rename."""

import difflib
from collections.abc import Callable, Collection, Sequence
from uuid import UUID

from django.db.models import Exists, F, OuterRef, QuerySet
from django.db.models.functions import Coalesce, TruncDate

from apps.bots.models import Bot
from apps.chats.models import Chat
from apps.core.errors import Refusal
from apps.memory.models import Entry, Field
from apps.memory.prompt import FieldLine, fold, parse_prompt


def fields_of(bot: Bot) -> QuerySet[Field]:
    return Field.objects.filter(bot=bot, position__isnull=False).order_by("position")


def labels_of(bot: Bot) -> dict[UUID | None, str]:
    """Of every field that the bot ever had, since their entries are still stored."""
    return dict(Field.objects.filter(bot=bot).values_list("id", "label"))


def match_fields(stored: Sequence[Field], lines: Sequence[FieldLine]) -> list[Field | None]:
    """For each line of a new prompt, the stored field that it continues."""

    def same_label(old: Field, new: FieldLine, _: int) -> bool:
        return fold(old.label) == fold(new.label)

    def same_place_and_hint(old: Field, new: FieldLine, position: int) -> bool:
        return old.position == position and fold(old.hint) == fold(new.hint)

    def similar_label(old: Field, new: FieldLine, _: int) -> bool:
        before, after = fold(old.label), fold(new.label)
        contained = set(before.split()) <= set(after.split()) or set(after.split()) <= set(before.split())
        return old.position is not None and (contained or difflib.SequenceMatcher(None, before, after).ratio() >= 0.8)

    def own_hint(old: Field, new: FieldLine, _: int) -> bool:
        shared = sum(fold(field.hint) == fold(new.hint) for field in stored) > 1
        return old.position is not None and bool(new.hint) and fold(old.hint) == fold(new.hint) and not shared

    tests: list[Callable[[Field, FieldLine, int], bool]] = [same_label, same_place_and_hint, similar_label, own_hint]
    matches: list[Field | None] = [None] * len(lines)
    free = list(stored)
    for test in tests:
        for position, line in enumerate(lines):
            if not matches[position] and (found := next((old for old in free if test(old, line, position)), None)):
                matches[position] = found
                free.remove(found)
    return matches


def sync_fields(bot: Bot, daily: Collection[str] | None = None) -> None:
    """Call in the transaction that saved the prompt. `daily` names every daily field; None changes no switch."""
    lines = parse_prompt(bot.memory_prompt).fields
    for label in daily or ():
        if fold(label) not in {fold(line.label) for line in lines}:
            raise Refusal(f"The memory prompt has no field called {label!r}.", field="daily_fields")
    stored = list(Field.objects.filter(bot=bot))
    Field.objects.filter(bot=bot).update(position=None)
    for position, (line, match) in enumerate(zip(lines, match_fields(stored, lines), strict=True)):
        field = match or Field(workspace_id=bot.workspace_id, bot=bot)
        was_daily = field.daily
        field.label, field.hint, field.position = line.label, line.hint, position
        if daily is not None:
            field.daily = fold(line.label) in map(fold, daily)
        field.save()
        if match and field.daily != was_daily:
            _carry_values_over(bot, field)


def _carry_values_over(bot: Bot, field: Field) -> None:
    """A lasting value becomes that of the day it was written; the latest day's value becomes the lasting one."""
    Chat.objects.filter(bot=bot).update(epoch=F("epoch") + 1)
    entries = Entry.objects.filter(field=field).alias(about=Coalesce("subject_id", "chat_id"))
    twins = entries.filter(chat=OuterRef("chat"), about=Coalesce(OuterRef("subject_id"), OuterRef("chat_id")))
    if field.daily:
        written = TruncDate("updated_at", tzinfo=bot.zone)
        lasting = entries.filter(day=None).annotate(written=written)
        lasting.exclude(Exists(twins.filter(day=OuterRef("written")))).update(day=written)
    else:
        latest = entries.exclude(Exists(twins.filter(day__gt=OuterRef("day"))))
        latest.exclude(Exists(twins.filter(day=None))).update(day=None)
