"""Whom a bot tells, and storing what is to be told in the caller's transaction."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

from django.db.models import Exists, OuterRef

from apps.accounts.models import Member
from apps.accounts.roles import members
from apps.attention.apps import NOTIFY
from apps.attention.models import Notification
from apps.bots.models import Bot, UserAccess
from apps.chats.channels import channel_for
from apps.chats.models import Chat
from apps.core.database import requires_transaction
from apps.core.jobs.enqueue import enqueue
from apps.core.mail import mail_is_set_up


@dataclass(frozen=True)
class Recipient:
    """An admin's private chat with the bot or, without a channel, a member's email."""

    member_id: Any
    channel: str = ""
    external_id: str = ""


def admins_of(bot: Bot) -> list[Recipient]:
    """The admins whom the bot can write to."""
    same = {name: OuterRef(name) for name in ("bot", "channel", "external_id")}
    has_left = Exists(Chat.objects.filter(**same, blocked=True, account=""))
    linked = UserAccess.objects.filter(~has_left, bot=bot, blocked=False, member__isnull=False).select_related("member")
    admins = [Recipient(one.member_id, one.channel, one.external_id) for one in linked if one.is_admin]
    return [one for one in admins if (channel := channel_for(chat_with(bot, one))) and channel.is_open()]


def mailed_owners() -> list[Recipient]:
    owners = members().filter(role=Member.Role.OWNER) if mail_is_set_up() else ()
    return [Recipient(owner.id) for owner in owners]


def recipients_of(bot: Bot) -> list[Recipient]:
    return admins_of(bot) or mailed_owners()


def chat_with(bot: Bot, admin: Recipient) -> Chat:
    """An unsaved chat, which is enough to send to. The stored one may have been erased."""
    return Chat(workspace_id=bot.workspace_id, bot=bot, channel=admin.channel, external_id=admin.external_id)


@requires_transaction
def notify(bot: Bot, kind: str, recipients: Sequence[Recipient], **about: Any) -> list[Notification]:
    ours = {"workspace_id": bot.workspace_id, "bot": bot, "kind": kind}
    if stored := Notification.objects.bulk_create(Notification(**ours, **asdict(one), **about) for one in recipients):
        enqueue(NOTIFY, bot.id, bot.workspace_id)
    return stored
