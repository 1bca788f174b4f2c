"""When a field changes, its values move to other slots, in all of a bot's chats at once.

An entry's revisions move with it, so that replaying them still gives the memory. Each step is one statement,
because a bot may have many thousands of chats.
"""

from typing import Any

from django.db.models import DateField, DateTimeField, Exists, F, Func, OuterRef, QuerySet, Subquery, TextField, Value
from django.db.models.functions import Cast, Coalesce

from apps.bots.models import Bot
from apps.chats.models import Chat
from apps.memory.models import Entry, Field, Revision, last_sent
from apps.memory.prompt import fold


def follow_daily_switch(bot: Bot, field: Field) -> None:
    """A field made daily has its value dated to when it was said. One made lasting keeps its latest day's value."""
    entries = Entry.objects.filter(field=field).annotate(new_day=_day_for(bot, field))
    twins = _same_chat_and_subject(Entry.objects.filter(field=field), "chat")
    if field.daily:
        moving = entries.filter(day=None).exclude(Exists(twins.filter(day=OuterRef("new_day"))))
        revisions, originals = Revision.objects.filter(field=field, day=None), moving
    else:
        moving = entries.exclude(Exists(twins.filter(day__gt=OuterRef("day")))).exclude(Exists(twins.filter(day=None)))
        revisions, originals = Revision.objects.filter(field=field), moving.filter(day=OuterRef("day"))
    _raise_epochs(bot)
    _move_revisions(revisions, originals)
    moving.update(day=_day_for(bot, field), former_day=F("day"))


def adopt_notes(bot: Bot, field: Field) -> bool:
    """Free notes under a new field's label become its values, unless it has one in that chat already."""
    note = {"field": None, "note": fold(field.label)}
    notes = Entry.objects.filter(chat__bot=bot, **note).annotate(new_day=_day_for(bot, field))
    moving = notes.exclude(Exists(_same_chat_and_subject(Entry.objects.filter(field=field), "chat")))
    if found := moving.exists():
        _raise_epochs(bot)
        place = {"field": field, "note": "", "label": ""}
        _move_revisions(Revision.objects.filter(version__chat__bot=bot, **note), moving, **place)
        moving.update(day=_day_for(bot, field), **place)
    return found


def _day_for(bot: Bot, field: Field) -> Coalesce | Cast:
    if field.daily:
        return Coalesce("former_day", _local_day(bot, Coalesce(last_sent(), "updated_at")))
    return Cast(Value(None), DateField())


def _local_day(bot: Bot, moment: Coalesce) -> Cast:
    own_zone = Chat.objects.filter(id=OuterRef("chat")).exclude(time_zone="").values("time_zone")
    zone = Coalesce(Subquery(own_zone), Value(bot.time_zone), output_field=TextField())
    return Cast(Func(zone, moment, function="timezone", output_field=DateTimeField()), DateField())


def _same_chat_and_subject(entries: QuerySet[Any], chat: str) -> QuerySet[Any]:
    """Filters by the outer row's chat and subject. NULL never equals NULL, so the workspace id replaces it."""
    entries = entries.alias(about=Coalesce("subject_id", "workspace_id"))
    return entries.filter(chat=OuterRef(chat), about=Coalesce(OuterRef("subject_id"), OuterRef("workspace_id")))


def _move_revisions(revisions: QuerySet[Revision], entries: QuerySet[Any], **place: Any) -> None:
    # An UPDATE cannot join, so each revision finds its entry through a copy of itself.
    entry = _same_chat_and_subject(entries, "version__chat")
    found = revisions.filter(Exists(entry)).annotate(new_day=Subquery(entry.values("new_day")[:1]))
    new_day = Subquery(found.filter(id=OuterRef("id")).values("new_day"))
    Revision.objects.filter(id__in=found.values("id")).update(day=new_day, **place)


def _raise_epochs(bot: Bot) -> None:
    Chat.objects.filter(bot=bot).update(epoch=F("epoch") + 1)
