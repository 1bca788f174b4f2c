"""Counting a broadcast's messages that got no word back, so that a silent person is not nudged for ever."""

from collections.abc import Collection

from django.db.models import Exists, F, OuterRef

from apps.chats.models import Message
from apps.core.database import fetch
from apps.schedules.models import Nudges, Schedule, Timer
from apps.schedules.readers import with_the_same_readers

# Plain SQL, because the ORM's upsert cannot add to the stored value.
_COUNT = """
INSERT INTO schedules_nudges AS known (workspace_id, schedule_id, chat_id, count, heard_at)
SELECT chat.workspace_id, new.schedule, chat.id, 1, (
    SELECT max(last_message_at) FROM chats_chat AS same
    WHERE (same.bot_id, same.channel, same.external_id) = (chat.bot_id, chat.channel, chat.external_id))
FROM unnest(%(schedules)s::uuid[], %(chats)s::uuid[]) AS new (schedule, chat)
JOIN chats_chat AS chat ON chat.id = new.chat
ON CONFLICT (schedule_id, chat_id) DO UPDATE
SET count = CASE WHEN excluded.heard_at > known.heard_at THEN 1 ELSE known.count + 1 END, heard_at = excluded.heard_at
RETURNING 1
"""


def count_nudges(sent: Collection[Timer]) -> None:
    if capped := [timer for timer in sent if timer.schedule.cap]:
        fetch(_COUNT, {"schedules": [one.schedule_id for one in capped], "chats": [one.chat_id for one in capped]})


def take_back_nudge(message: Message) -> None:
    """For an occurrence that the person never saw."""
    if message.broadcast:
        counted = Nudges.objects.filter(schedule__in=[message.scheduled], chat=message.chat_id, count__gt=0)
        counted.update(count=F("count") - 1)


def has_had_enough(schedule: Schedule) -> Exists:
    """A condition on chats: it has had as many of the schedule's messages as its cap, and has not written since."""
    theirs = with_the_same_readers().filter(last_message_at__gt=OuterRef("heard_at"))
    spent = Nudges.objects.filter(schedule=schedule.id, chat=OuterRef("id"), count__gte=schedule.cap)
    of_the_chat = {name: F(f"chat__{name}") for name in ("bot_id", "channel", "external_id")}
    return Exists(spent.alias(**of_the_chat).filter(~Exists(theirs)))
