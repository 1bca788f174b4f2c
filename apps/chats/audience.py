"""Who may write to a bot, who is ignored, and which chats are waiting for a member's answer."""

import re

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext as _

from apps.bots.access import decide, user_access_of
from apps.bots.models import Bot, UserAccess
from apps.chats.channel_types import channel_names, registered
from apps.chats.models import Chat, Message, Person
from apps.core.database import fetch
from apps.core.errors import Refusal

_INVITE_ALL = """
INSERT INTO bots_standing (id, workspace_id, bot_id, channel, external_id, invited, blocked, created_at)
SELECT gen_random_uuid(), workspace_id, bot_id, channel, external_id, true, false, now()
FROM chats_person WHERE bot_id = %(bot)s AND channel = ANY(%(channels)s)
ON CONFLICT (bot_id, channel, external_id) DO UPDATE SET invited = true RETURNING 1
"""


def admits(bot: Bot, user_access: UserAccess) -> bool:
    """Whether the user may write to the bot."""
    channel = registered[user_access.channel]
    if user_access.blocked:
        return False
    if not channel.checks_access or bot.access == Bot.Access.EVERYONE or user_access.is_admin:
        return True
    if bot.access != Bot.Access.LISTED:
        return False
    return user_access.invited or (channel.has_telegram_ids and int(user_access.external_id) in bot.allowed_user_ids)


def set_blocked(*, bot: Bot, channel: str, external_id: str, blocked: bool) -> UserAccess:
    # Imported people may have a name in place of a numeric id.
    is_numbered = channel in channel_names(has_telegram_ids=True, is_imported=False)
    if is_numbered and not re.fullmatch(r"-?[1-9][0-9]{0,17}", external_id):
        raise Refusal(_("A Telegram user id is a number, not a @name."), field="external_id")
    return decide(bot, channel, external_id, blocked=blocked)


def people_to_invite(bot: Bot) -> QuerySet[Person]:
    """Everyone who has written through a channel that checks access."""
    return Person.objects.filter(bot=bot, channel__in=channel_names(checks_access=True))


def invite_everyone_who_wrote(*, bot: Bot) -> None:
    """Invites all current users, so that restricting the bot's access keeps them in. Blocked users stay blocked."""
    fetch(_INVITE_ALL, {"bot": bot.id, "channels": channel_names(checks_access=True)})


def is_shut_out(chat: Chat) -> bool:
    """Whether the bot would ignore the user of this private chat."""
    return chat.has_its_users_id and not admits(chat.bot, user_access_of(chat.bot, chat.channel, chat.external_id))


def user_is_blocked() -> Q:
    """A condition on chats: the chat has the id of a user who is blocked."""
    same = {name: OuterRef(name) for name in ("bot", "channel", "external_id")}
    blocks = UserAccess.objects.filter(**same, blocked=True)
    return Q(Exists(blocks), channel__in=channel_names(private_chat_has_user_id=True))


def awaits_a_member() -> Q:
    """A condition on chats: taken over, with a message that nobody has answered."""
    unanswered = Message.objects.filter(chat=OuterRef("id"), seq__gt=OuterRef("answered_seq"), addressed=True)
    return Q(Exists(unanswered.filter(scheduled=None)), paused=True) & Q(channel__in=channel_names(is_test=False))
