"""Deep links. Opening t.me/BOT?start=CODE makes Telegram send the bot "/start CODE"."""

import re
import secrets
from datetime import date, timedelta

from django.db import transaction
from django.db.models import F, QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.accounts.models import Member, Workspace
from apps.accounts.roles import require
from apps.bots.access import decide, user_access_of
from apps.bots.end_dates import end_from
from apps.bots.models import Bot, Link, Problem
from apps.bots.problems import report
from apps.core.database import requires_transaction
from apps.core.errors import Forbidden, Refusal

CODE = re.compile(r"(?:admin|join)-[0-9a-f]{32}")
ADMIN_LINK_LIFE = timedelta(hours=1)
MOST_INVITE_LINKS = 50
MOST_USES = 1_000_000


def address_of(link: Link, username: str) -> str:
    return f"https://t.me/{username}?start={link.code}"


def invite_links(bot: Bot) -> QuerySet[Link]:
    return Link.objects.filter(bot=bot, member=None).order_by("created_at")


def admin_link_of(bot: Bot, member: Member) -> Link | None:
    return Link.objects.filter(bot=bot, member=member, expires_at__gt=timezone.now()).first()


@transaction.atomic
def create_invite_link(
    *, bot: Bot, by: Member, name: str, max_uses: int | None = None, expires_at: date | None = None
) -> Link:
    # Removing or demoting a member takes the same lock, so they cannot make a link just after theirs were replaced.
    Workspace.objects.select_for_update(no_key=True).get(id=bot.workspace_id)
    if (maker := Member.objects.filter(id=by.id).first()) is None:
        raise Forbidden(_("You have left the workspace."))
    require(maker, Member.Role.EDITOR)
    if invite_links(bot).count() >= MOST_INVITE_LINKS:
        raise Refusal(_("A bot can have %(most)d invite links. Revoke one first.") % {"most": MOST_INVITE_LINKS})
    return _create(bot, "join", name=name, made_by=by, max_uses=max_uses, expires_at=end_from(expires_at, bot.zone))


def create_admin_link(*, bot: Bot, member: Member) -> Link:
    """Creates a single-use admin link, replacing the member's earlier one."""
    Link.objects.filter(bot=bot, member=member).delete()
    return _create(bot, "admin", member=member, expires_at=timezone.now() + ADMIN_LINK_LIFE)


@requires_transaction
def replace_invite_links(bot: Bot) -> None:
    """Gives each working invite link a new address, and tells the owners. Its name, limits and count stay."""
    working = [link for link in invite_links(bot).select_for_update() if not (link.has_ended or link.is_used_up)]
    for link in working:
        link.code, link.replaced_at = _new_code("join"), timezone.now()
    if Link.objects.bulk_update(working, ["code", "replaced_at"]):
        report(bot, Problem.Area.TELEGRAM, "links_replaced")


@requires_transaction
def redeem(bot: Bot, code: str, channel: str, user_id: str) -> bool:
    """Returns False if the link is dead for this user. Only somebody whom it lets in counts as a use."""
    found = Link.objects.filter(bot=bot, code=code)
    link, user_access = found.select_for_update().first(), user_access_of(bot, channel, user_id)
    if link is None or link.has_ended or user_access.blocked:
        return False
    if link.member:
        link.delete()
        values = {"member": link.member, "expires_at": None, "needs_review": False}
        return link.member.can_edit and bool(decide(bot, channel, user_id, **values))
    ended_at = user_access.expires_at if user_access.has_ended else None
    is_in = not ended_at and (user_access.invited or user_access.is_admin or user_access.is_listed_by(bot))
    if is_in or bot.access == Bot.Access.ADMINS:
        return True
    if link.is_used_up or (ended_at and link.created_at <= ended_at):
        return False
    lifted = {"expires_at": None} if ended_at else {}
    decide(bot, channel, user_id, invited=True, let_in_by=link.made_by, needs_review=False, **lifted)
    found.update(uses=F("uses") + 1)
    return True


def _create(bot: Bot, prefix: str, **values: object) -> Link:
    made = {"code": _new_code(prefix), "created_at": timezone.now()}
    return Link.objects.create(workspace_id=bot.workspace_id, bot=bot, **made, **values)


def _new_code(prefix: str) -> str:
    return f"{prefix}-{secrets.token_hex(16)}"
