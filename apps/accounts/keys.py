import secrets

from django.db.models import QuerySet
from django_scopes import scopes_disabled

from apps.accounts.models import ApiKey, Member
from apps.core.encryption import digest_of


def create_key(*, member: Member, name: str) -> str:
    key = f"rmb_{secrets.token_urlsafe(32)}"
    ApiKey.objects.create(workspace=member.workspace, member=member, name=name, digest=digest_of(key), ending=key[-4:])
    return key


def keys_for(member: Member) -> QuerySet[ApiKey]:
    """The keys that a member may see and revoke: their own, and for an owner everyone's."""
    keys = ApiKey.objects.select_related("member__user").order_by("created_at")
    return keys if member.is_owner else keys.filter(member=member)


def member_with_key(key: str) -> Member | None:
    with scopes_disabled():
        keys = ApiKey.objects.select_related("member__workspace", "member__user")
        found = keys.filter(digest=digest_of(key), member__user__is_active=True).first()
    return found.member if found else None
