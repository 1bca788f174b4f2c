import secrets
from uuid import UUID

from django.db.models import QuerySet
from django_scopes import scopes_disabled

from apps.accounts.models import ApiKey, Member
from apps.core.encryption import digest_of


def create_key(*, member: Member, name: str, bot_id: UUID | None = None, talking_only: bool = False) -> str:
    key = f"rmb_{secrets.token_urlsafe(32)}"
    ApiKey.objects.create(
        workspace=member.workspace,
        member=member,
        name=name,
        digest=digest_of(key),
        ending=key[-4:],
        bot_id=bot_id,
        talking_only=talking_only,
    )
    return key


def keys_for(member: Member) -> QuerySet[ApiKey]:
    """The keys that a member may see and revoke: their own, and for an owner everyone's."""
    keys = _live_keys().select_related("member__user", "bot").order_by("created_at")
    return keys if member.is_owner else keys.filter(member=member)


def find_key(key: str) -> ApiKey | None:
    with scopes_disabled():
        keys = _live_keys().select_related("member__workspace", "member__user")
        return keys.filter(digest=digest_of(key), member__user__is_active=True).first()


def _live_keys() -> QuerySet[ApiKey]:
    """A deleted bot's row stays until its chats are erased, but its keys stop at once."""
    return ApiKey.objects.exclude(bot__deleted=True)
