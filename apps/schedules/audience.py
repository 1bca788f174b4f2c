"""Which of a bot's chats a schedule may write to just now."""

from collections.abc import Collection

from apps.bots.access import user_access_of
from apps.bots.models import Bot, UserAccess
from apps.chats.audience import admits
from apps.chats.channels import channel_for
from apps.chats.models import Chat, Message, Person
from apps.schedules.models import Schedule


class Audience:
    """Loads channel states and users' access once for a batch of chats."""

    def __init__(self, bot: Bot, chats: Collection[Chat]) -> None:
        self._bot = bot
        channels = {name: channel_for(chat) for name, chat in {chat.channel: chat for chat in chats}.items()}
        self._closed = {name for name, channel in channels.items() if channel and not channel.is_open()}
        private = [chat for chat in chats if chat.has_its_users_id]
        stored = UserAccess.objects.filter(
            bot=bot,
            channel__in={chat.channel for chat in private},
            external_id__in=[chat.external_id for chat in private],
        )
        self._user_accesses = {(one.channel, one.external_id): one for one in stored.select_related("member")}

    def may_get(self, chat: Chat, schedule: Schedule) -> bool:
        if chat.blocked or chat.channel in self._closed or (chat.paused and schedule.is_prompt):
            return False
        if chat.has_its_users_id:
            stored = self._user_accesses.get((chat.channel, chat.external_id))
            return admits(self._bot, stored or UserAccess(channel=chat.channel, external_id=chat.external_id))
        if schedule.source:
            return self._has_access(chat, schedule.source.person)
        to_a_closed_group = chat.is_group and schedule.chat_id is None and self._bot.access != Bot.Access.EVERYONE
        # Only admitted users' messages are stored, so the last speaker shows whether the group still has such a user.
        return not to_a_closed_group or self._has_access(chat, last_speaker(chat))

    def _has_access(self, chat: Chat, person: Person | None) -> bool:
        if person is None:
            return not chat.is_group
        return admits(self._bot, user_access_of(self._bot, chat.channel, person.external_id))


def last_speaker(chat: Chat) -> Person | None:
    said = Message.objects.filter(chat=chat, role=Message.Role.USER, scheduled=None).order_by("-seq")
    return Person.objects.filter(id__in=said.values("person")[:1]).first()
