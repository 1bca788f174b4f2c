"""Marking a bot's users as admin, invited or blocked. `chats.audience` decides from that who may write."""

from typing import Any

from django.db.models import Q, QuerySet
from django.utils.translation import gettext as _

from apps.bots.models import Bot, UserAccess
from apps.core.errors import Forbidden


class UserBlocked(Forbidden):
    code = "user_blocked"

    def __init__(self) -> None:
        super().__init__(_("This user is blocked. The message was not stored."))


def user_access_of(bot: Bot, channel: str, external_id: str) -> UserAccess:
    """The stored row, or an unsaved one for a user about whom nothing was decided."""
    stored = UserAccess.objects.filter(bot=bot, channel=channel, external_id=external_id).first()
    return stored or UserAccess(workspace_id=bot.workspace_id, bot=bot, channel=channel, external_id=external_id)


def user_accesses_of(bot: Bot) -> QuerySet[UserAccess]:
    decided = Q(member__isnull=False) | Q(invited=True) | Q(blocked=True)
    return UserAccess.objects.filter(decided, bot=bot).select_related("member__user").order_by("-created_at")


def has_admin(bot: Bot) -> bool:
    return UserAccess.objects.filter(bot=bot, member__role__in=["owner", "editor"]).exists()


def decide(bot: Bot, channel: str, external_id: str, **values: object) -> UserAccess:
    key: dict[str, Any] = {"workspace_id": bot.workspace_id, "bot": bot, "channel": channel, "external_id": external_id}
    return UserAccess.objects.update_or_create(**key, defaults=values)[0]


def revise(
    *, user_access: UserAccess, admin: bool = True, invited: bool | None = None, blocked: bool | None = None
) -> None:
    """Changes only what is given. Admin rights can be taken away here, but are given only by a link."""
    values: dict[str, object] = {} if admin else {"member": None}
    values |= {name: value for name, value in (("invited", invited), ("blocked", blocked)) if value is not None}
    UserAccess.objects.filter(id=user_access.id).update(**values)
    user_access.refresh_from_db()
