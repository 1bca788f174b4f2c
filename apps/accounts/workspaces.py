from allauth.account.models import EmailAddress
from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import IntegrityError, transaction
from django_scopes import scopes_disabled

from apps.accounts.models import Member, User, Workspace
from apps.core.errors import Refusal


@transaction.atomic
def open_workspace(*, user: User) -> Member:
    first = not Workspace.objects.exists()
    try:
        with transaction.atomic():
            workspace = Workspace.objects.create(name=user.email, founding=first)
    except IntegrityError:  # Another first account got there a moment earlier.
        workspace = Workspace.objects.create(name=user.email)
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


def member_for(user: User) -> Member:
    with scopes_disabled():
        member = Member.objects.select_related("workspace", "user").filter(user=user).order_by("created_at").first()
    return member or open_workspace(user=user)


def workspace_of(email: str) -> Workspace:
    user = User.objects.filter(email__iexact=email.strip()).first()
    if user is None:
        raise Refusal(f"There is no account for {email}.")
    return member_for(user).workspace
