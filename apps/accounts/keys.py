import hashlib
import secrets

from django_scopes import scopes_disabled

from apps.accounts.models import ApiKey, Member


def create_key(*, member: Member, name: str) -> str:
    key = f"rmb_{secrets.token_urlsafe(32)}"
    ApiKey.objects.create(workspace=member.workspace, member=member, name=name, digest=_digest(key), ending=key[-4:])
    return key


def member_with_key(key: str) -> Member | None:
    with scopes_disabled():
        keys = ApiKey.objects.select_related("member__workspace", "member__user")
        found = keys.filter(digest=_digest(key), member__user__is_active=True).first()
    return found.member if found else None


def _digest(key: str) -> str:
    # Keys are 256 random bits, so a slow password hash would add nothing.
    return hashlib.sha256(key.encode()).hexdigest()
