"""Deep links. Opening t.me/BOT?start=CODE makes Telegram send the bot "/start CODE"."""

import re
import secrets
from datetime import timedelta

from django.db.models import F, Q, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts.models import Member
from apps.bots.access import decide, user_access_of
from apps.bots.models import Bot, Link
from apps.core.database import requires_transaction
from apps.core.errors import Refusal

CODE = re.compile(r"(?:admin|join)-[0-9a-f]{32}")
ADMIN_LINK_LIFE = timedelta(hours=1)
MOST_INVITE_LINKS = 50


def address_of(link: Link, username: str) -> str:
    return f"https://t.me/{username}?start={link.code}"


def invite_links(bot: Bot) -> QuerySet[Link]:
    return Link.objects.filter(bot=bot, member=None).order_by("created_at")


def admin_link_of(bot: Bot, member: Member) -> Link | None:
    return Link.objects.filter(bot=bot, member=member, expires_at__gt=timezone.now()).first()


def create_invite_link(*, bot: Bot, name: str) -> Link:
    if invite_links(bot).count() >= MOST_INVITE_LINKS:
        raise Refusal(_("A bot can have %(most)d invite links. Revoke one first.") % {"most": MOST_INVITE_LINKS})
    return _create(bot, "join", name=name)


def create_admin_link(*, bot: Bot, member: Member) -> Link:
    """Creates a single-use admin link, replacing the member's earlier one."""
    Link.objects.filter(bot=bot, member=member).delete()
    return _create(bot, "admin", member=member, expires_at=timezone.now() + ADMIN_LINK_LIFE)


@requires_transaction
def redeem(bot: Bot, code: str, channel: str, user_id: str) -> bool:
    """Returns whether the link worked."""
    alive = Link.objects.filter(Q(expires_at=None) | Q(expires_at__gt=timezone.now()), bot=bot, code=code)
    link, user_access = alive.select_for_update().first(), user_access_of(bot, channel, user_id)
    if link is None or user_access.blocked:
        return False
    if link.member:
        link.delete()
        return link.member.can_edit and bool(decide(bot, channel, user_id, member=link.member))
    if bot.access == Bot.Access.ADMINS:
        return False
    if not user_access.invited:
        decide(bot, channel, user_id, invited=True)
        alive.update(uses=F("uses") + 1)
    return True


def _create(bot: Bot, prefix: str, **values: object) -> Link:
    return Link.objects.create(
        workspace_id=bot.workspace_id, bot=bot, code=f"{prefix}-{secrets.token_hex(16)}", **values
    )
