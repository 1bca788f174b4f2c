"""Which of a bot's chats a schedule may write to just now."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from datetime import timedelta
from uuid import UUID

from django.db.models import Case, Exists, OuterRef, Q, QuerySet, Subquery, When
from django.utils import timezone

from apps.bots.access import user_access_of
from apps.bots.models import Bot
from apps.chats.audience import admits, is_admitted, is_shut_out
from apps.chats.channel_types import channel_names
from apps.chats.channels import channel_for, is_open_elsewhere
from apps.chats.models import Chat, Message, Person
from apps.schedules.audience import in_the_audience
from apps.schedules.models import Cancellation, Schedule
from apps.schedules.nudges import has_had_enough
from apps.schedules.readers import gets_the_broadcasts, has_opted_out, with_the_same_readers

NAMED = 10


@dataclass(frozen=True)
class Preview:
    count: int
    chats: list[Chat]  # The few that wrote last.

    @property
    def more(self) -> int:
        return self.count - len(self.chats)


def recipients_of(broadcast: Schedule) -> QuerySet[Chat]:
    """The chats that would get the broadcast now, if their channel is open. It need not be stored."""
    bot = broadcast.bot
    chats = Chat.objects.filter(bot=bot, channel__in=channel_names(gets_broadcasts=True), dormant=False, blocked=False)
    if broadcast.is_prompt:
        chats = chats.filter(paused=False)
    if broadcast.private_only:
        chats = chats.filter(is_group=False)
    if broadcast.audience:
        chats = in_the_audience(chats, bot, broadcast.audience)
    # Only admitted users' messages are stored, so the last speaker shows whether a group still has such a user.
    chats = chats.alias(speaker=Subquery(_said_in(OuterRef("id")).values("person__external_id")[:1]))
    group = Q(is_group=True) & (Q() if bot.access == Bot.Access.EVERYONE else is_admitted(bot, "speaker"))
    has_access = (Q(is_group=False) & is_admitted(bot, "external_id")) | group
    # Outside a CASE, Postgres turns these into joins, expects one row, and takes a minute over 10,000 chats.
    return chats.filter(Case(When(has_access & _is_wanted(broadcast), then=True), default=False))


def _is_wanted(broadcast: Schedule) -> Q:
    """A condition on chats, for what depends on all the chats that have its readers."""
    cancelled = Cancellation.objects.filter(
        schedule=broadcast.id, chat__channel=OuterRef("channel"), chat__external_id=OuterRef("external_id")
    )
    wanted = Q(~has_opted_out(), ~Exists(cancelled))
    if days := (broadcast.audience or {}).get("silent_days"):  # A forum that talks in another topic is not silent.
        wanted &= ~Q(Exists(with_the_same_readers().filter(last_message_at__gt=timezone.now() - timedelta(days=days))))
    if broadcast.cap:
        wanted &= Q(~has_had_enough(broadcast))
    return wanted & gets_the_broadcasts()


def preview_of(schedule: Schedule) -> Preview:
    if chat := schedule.chat:
        gets_it = (
            Recipients([chat]).include(chat, schedule) and not Cancellation.objects.filter(schedule=schedule).exists()
        )
        return Preview(int(gets_it), [chat] * gets_it)
    return preview_among(recipients_of(schedule))


def preview_among(chats: QuerySet[Chat]) -> Preview:
    """Leaves out the chats whose channel is closed."""
    found = list(chats.order_by("-last_message_at", "id").values_list("id", "channel"))
    one_of_each = Chat.objects.filter(id__in={channel: chat_id for chat_id, channel in found}.values())
    closed = _closed_channels(one_of_each.select_related("bot"))
    ids = [chat_id for chat_id, channel in found if channel not in closed]
    return Preview(len(ids), list(Chat.objects.filter(id__in=ids[:NAMED]).order_by("-last_message_at", "id")))


class Recipients:
    """Decides for a batch of one bot's chats, with one query for each broadcast."""

    def __init__(self, chats: Collection[Chat]) -> None:
        self._ids, self._closed = [chat.id for chat in chats], _closed_channels(chats)
        self._of_broadcasts: dict[UUID, set[UUID]] = {}

    def include(self, chat: Chat, schedule: Schedule) -> bool:
        if chat.paused and schedule.is_prompt:
            return False
        is_cut_off = chat.blocked or chat.channel in self._closed
        if is_cut_off and not (schedule.source and is_open_elsewhere(chat, schedule.source.thread)):
            return False
        if schedule.chat_id is None:
            if schedule.id not in self._of_broadcasts:
                found = recipients_of(schedule).filter(id__in=self._ids).values_list("id", flat=True)
                self._of_broadcasts[schedule.id] = set(found)
            return chat.id in self._of_broadcasts[schedule.id]
        if chat.has_its_users_id or not schedule.source:
            return not is_shut_out(chat)
        if (author := schedule.source.person) is None:
            return not chat.is_group
        return admits(chat.bot, user_access_of(chat.bot, chat.channel, author.external_id))


def last_speaker(chat: Chat) -> Person | None:
    return Person.objects.filter(id__in=_said_in(chat).values("person")[:1]).first()


def _said_in(chat: Chat | OuterRef) -> QuerySet[Message]:
    return Message.objects.filter(chat=chat, role=Message.Role.USER, scheduled=None).order_by("-seq")


def _closed_channels(chats: Iterable[Chat]) -> set[str]:
    channels = {name: channel_for(chat) for name, chat in {chat.channel: chat for chat in chats}.items()}
    return {name for name, channel in channels.items() if channel and not channel.is_open()}
