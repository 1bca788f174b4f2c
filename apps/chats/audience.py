"""Who may write to a bot, who is ignored, and which chats are waiting for a member's answer."""

import re

from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts.models import Member
from apps.bots.access import decide, ended_accesses_of, user_access_of
from apps.bots.models import CHANNEL_OF_LISTED_IDS, Bot, UserAccess
from apps.chats.channel_types import channel_names, registered
from apps.chats.intake import NO_REPLY
from apps.chats.models import Chat, Message, Person
from apps.core.database import fetch
from apps.core.errors import Refusal

_INVITE_ALL = """
INSERT INTO bots_standing AS known
    (id, workspace_id, bot_id, channel, external_id, invited, blocked, let_in_by_id, created_at)
SELECT gen_random_uuid(), workspace_id, bot_id, channel, external_id, true, false, %(by)s, now()
FROM chats_person WHERE bot_id = %(bot)s AND channel = ANY(%(channels)s)
ON CONFLICT (bot_id, channel, external_id) DO UPDATE SET invited = true, let_in_by_id = %(by)s, needs_review = false
WHERE NOT known.invited AND coalesce(known.expires_at > %(now)s, true) RETURNING 1
"""


def admits(bot: Bot, user_access: UserAccess) -> bool:
    """Whether the user may write to the bot."""
    if user_access.blocked or user_access.has_ended:
        return False
    if not registered[user_access.channel].checks_access or bot.access == Bot.Access.EVERYONE or user_access.is_admin:
        return True
    return bot.access == Bot.Access.LISTED and (user_access.invited or user_access.is_listed_by(bot))


def why_shut_out(bot: Bot, user_access: UserAccess) -> str:
    """What keeps the user from writing to the bot, or "" if nothing does."""
    if admits(bot, user_access):
        return ""
    if user_access.blocked:
        return _("This person cannot write to the bot, because they are blocked.")
    if bot.access == Bot.Access.ADMINS:
        return _("This person cannot write to the bot, because it answers only its admins.")
    if user_access.has_ended:
        return _("This person cannot write to the bot, because their access has ended.")
    return _("This person cannot write to the bot, because it answers only people whom you invite or list.")


def is_admitted(bot: Bot, user_id: str) -> Q:
    """`admits` as a condition on chats. `user_id` names the column or alias that holds the user's external id."""
    decided = UserAccess.objects.filter(bot=bot, channel=OuterRef("channel"), external_id=OuterRef(user_id))
    not_shut_out = Q(~Exists(decided.filter(Q(blocked=True) | Q(expires_at__lte=timezone.now()))))
    if bot.access == Bot.Access.EVERYONE:
        return not_shut_out
    rights = Q(member__role__in=[Member.Role.OWNER, Member.Role.EDITOR])
    needs_none = Q(channel__in=channel_names(checks_access=False))
    if bot.access == Bot.Access.LISTED:
        rights |= Q(invited=True)
        needs_none |= Q((f"{user_id}__in", [str(one) for one in bot.allowed_user_ids]), channel=CHANNEL_OF_LISTED_IDS)
    return not_shut_out & (needs_none | Q(Exists(decided.filter(rights))))


def set_blocked(*, bot: Bot, channel: str, external_id: str, blocked: bool) -> UserAccess:
    # Imported people may have a name in place of a numeric id.
    is_numbered = channel in channel_names(has_telegram_ids=True, is_imported=False)
    if is_numbered and not re.fullmatch(r"-?[1-9][0-9]{0,17}", external_id):
        raise Refusal(_("A Telegram user id is a number, not a @name."), field="external_id")
    return decide(bot, channel, external_id, blocked=blocked)


def people_to_invite(bot: Bot) -> QuerySet[Person]:
    """Everyone who has written through a channel that checks access, unless their access has ended."""
    ended = ended_accesses_of(bot).filter(channel=OuterRef("channel"), external_id=OuterRef("external_id"))
    return Person.objects.filter(~Exists(ended), bot=bot, channel__in=channel_names(checks_access=True))


def invite_everyone_who_wrote(*, bot: Bot, by: Member) -> None:
    """Invites all current users, so that restricting the bot's access keeps them in. Blocks and end dates stay."""
    channels = channel_names(checks_access=True)
    fetch(_INVITE_ALL, {"bot": bot.id, "by": by.id, "channels": channels, "now": timezone.now()})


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
    asking = unanswered.filter(scheduled=None).exclude(remark=NO_REPLY)
    return Q(Exists(asking), paused=True) & Q(channel__in=channel_names(is_test=False))
