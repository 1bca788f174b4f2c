"""Where a bot's people stand: who is shut out, and who is waiting for a member."""

from django.db.models import Exists, OuterRef, Q, QuerySet

from apps.bots.access import admits, standing_of
from apps.bots.models import Bot, Standing
from apps.chats.models import ChannelName, Chat, Message, Person
from apps.core.database import fetch

_INVITE_ALL = """
INSERT INTO bots_standing (id, workspace_id, bot_id, channel, external_id, invited, blocked, created_at)
SELECT gen_random_uuid(), workspace_id, bot_id, channel, external_id, true, false, now()
FROM chats_person WHERE bot_id = %(bot)s AND channel = 'telegram'
ON CONFLICT (bot_id, channel, external_id) DO UPDATE SET invited = true RETURNING 1
"""


def telegram_people(bot: Bot) -> QuerySet[Person]:
    return Person.objects.filter(bot=bot, channel=ChannelName.TELEGRAM)


def invite_everyone_who_wrote(*, bot: Bot) -> None:
    """So that closing a bot does not shut its present users out. Blocks stay."""
    fetch(_INVITE_ALL, {"bot": bot.id})


def is_shut_out(chat: Chat) -> bool:
    """Whether the bot would ignore the user of this private Telegram chat."""
    private = chat.channel == ChannelName.TELEGRAM and not chat.is_group
    return private and not admits(chat.bot, standing_of(chat.bot, chat.channel, chat.external_id))


def user_is_blocked() -> Q:
    """A condition on chats. A private Telegram chat has its user's id."""
    same = {"bot": OuterRef("bot"), "external_id": OuterRef("external_id")}
    blocks = Standing.objects.filter(**same, channel=ChannelName.TELEGRAM, blocked=True)
    return Q(Exists(blocks), channel=ChannelName.TELEGRAM)


def awaits_a_member() -> Q:
    """A condition on chats: taken over, with a message that nobody has answered."""
    unanswered = Message.objects.filter(chat=OuterRef("id"), seq__gt=OuterRef("answered_seq"), addressed=True)
    return Q(Exists(unanswered.filter(scheduled=None)), paused=True) & ~Q(channel=ChannelName.PLAYGROUND)
