"""What schedules hold about people: a chat's reminders and its time zone."""

from collections.abc import Iterator, Mapping
from typing import Any

from django.db.models import QuerySet

from apps.bots.models import Bot
from apps.chats.locking import LockedChat
from apps.chats.models import Chat, Message
from apps.core.paging import each
from apps.core.text import one_line
from apps.privacy.export import fields_of
from apps.privacy.reach import Reach
from apps.privacy.registry import PersonalData
from apps.privacy.requests import Candidate, Forgetting
from apps.privacy.targets import LONGEST_CANDIDATE, RECENT_ROWS
from apps.schedules.models import Nudges, Schedule, Timer
from apps.schedules.timers import set_zone
from apps.schedules.validation import PARTS


class ScheduleData(PersonalData):
    holds = ("schedules.Schedule",)
    holds_none = {"schedules.Timer": "The name of a time zone, which follows the chat's."}

    def candidates(self, chat: Chat, reach: Reach) -> Iterator[Candidate]:
        for reminder in _reminders(chat, reach).order_by("-created_at")[:RECENT_ROWS]:
            yield Candidate(reminder.id, one_line(_words_of(reminder))[:LONGEST_CANDIDATE])

    def forget(self, chat: LockedChat, forgetting: Forgetting) -> None:
        for reminder in each(_reminders(chat, forgetting.reach).select_related("source"), "id"):
            if reminder.id in forgetting.target.picked or forgetting.named_in(_words_of(reminder)):
                forgetting.removed["reminders"] += 1
                forgetting.sources.update([reminder.source.seq] if reminder.source else [])
                sent = Message.objects.filter(chat=chat, scheduled=reminder.id)
                forgetting.replies.update(sent.values_list("seq", flat=True))
                reminder.delete()

    def erase_chat(self, chat: LockedChat, reach: Reach) -> None:
        Schedule.objects.filter(chat=chat).delete()
        Nudges.objects.filter(chat=chat).delete()
        set_zone(chat=chat, name="")

    def export(self, chat: Chat, reach: Reach) -> Mapping[str, Any]:
        return {
            "reminders": (
                {"text": one.text if one.source_id else one.shown_to_users}
                | fields_of(one, "is_prompt", "repeat", *PARTS, "created_at")
                for one in each(_reminders(chat, reach), "created_at", "id")
            )
        }

    def keeps_alive(self, bot: Bot) -> list[QuerySet[Timer]]:
        return [Timer.objects.filter(broadcast=False, due_at__isnull=False)]


def _reminders(chat: Chat, reach: Reach) -> QuerySet[Schedule]:
    return Schedule.objects.filter(reach.owns(), chat=chat)


def _words_of(reminder: Schedule) -> str:
    return f"{reminder.title} {reminder.text}".strip() if reminder.source_id else reminder.shown_to_users
