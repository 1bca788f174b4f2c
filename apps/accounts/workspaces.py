from allauth.account.models import EmailAddress
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import IntegrityError, transaction
from django.utils import timezone
from django_scopes import scopes_disabled

from apps.accounts.models import Member, User, Workspace
from apps.core.errors import Refusal


@transaction.atomic
def open_workspace(*, user: User) -> Member:
    first = not Workspace.objects.exists()
    try:
        with transaction.atomic():
            workspace = Workspace.objects.create(name=user.email, made_by=user.id, founding=first)
    except IntegrityError:  # A concurrent sign-up has just created the founding workspace.
        workspace = Workspace.objects.create(name=user.email, made_by=user.id)
    return Member.objects.create(workspace=workspace, user=user, role=Member.Role.OWNER)


def create_owner(*, email: str) -> Member:
    """An account without a password: its owner sets one through "Forgot your password?"."""
    email = email.strip().lower()
    try:
        validate_email(email)
    except ValidationError:
        raise Refusal(f"{email!r} is not an email address.") from None
    user = User(email=email)
    user.set_unusable_password()
    try:
        with transaction.atomic():
            user.save()
            EmailAddress.objects.create(user=user, email=email, primary=True, verified=True)
            return open_workspace(user=user)
    except IntegrityError:
        raise Refusal(f"An account for {email} already exists.") from None


def memberships_of(user: User) -> list[Member]:
    """The user's memberships, the latest opened first. A user who has none gets a new workspace."""
    with scopes_disabled():
        members = list(Member.objects.select_related("workspace", "user").filter(user=user).order_by("-opened_at"))
    return members or [open_workspace(user=user)]


def switch_to(member: Member) -> None:
    Member.objects.filter(id=member.id).update(opened_at=timezone.now())


def note_language(user: User, language: str) -> None:
    if user.language != language:
        User.objects.filter(id=user.id).update(language=language)


def rename_workspace(*, workspace: Workspace, name: str) -> None:
    workspace.name = name
    workspace.save(update_fields=["name"])


def user_with(email: str) -> User:
    if (user := User.objects.filter(email__iexact=email.strip()).first()) is None:
        raise Refusal(f"There is no account for {email}.")
    return user


def workspace_of(email: str) -> Workspace:
    """The first workspace that the account owns, not one to which it was merely invited."""
    owned = [member for member in memberships_of(user_with(email)) if member.is_owner]
    if not owned:
        raise Refusal(f"{email} owns no workspace. Name an owner of the one that you mean.")
    return min(owned, key=lambda member: member.created_at).workspace
