"""Inviting somebody into a workspace."""

import logging
import secrets
from dataclasses import dataclass
from datetime import timedelta

from django.conf import settings
from django.core.mail import send_mail
from django.db import transaction
from django.db.models import QuerySet
from django.template.loader import render_to_string
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext as _
from django_scopes import scope, scopes_disabled

from apps.accounts.models import Invitation, Member, User
from apps.core.database import release_connection
from apps.core.encryption import digest_of
from apps.core.errors import Refusal
from apps.core.mail import mail_is_set_up, public_address
from apps.core.standby import OnStandby

logger = logging.getLogger(__name__)

VALID_FOR = timedelta(days=7)
MAX_OPEN_INVITATIONS = 50


@dataclass(frozen=True)
class Invited:
    invitation: Invitation
    link: str  # Available only at creation, because the invitation stores just a digest of the secret.
    mailed: bool


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires_at__gt=timezone.now()).order_by("created_at")


def invite(*, by: Member, email: str, role: Member.Role, site: str) -> Invited:
    """`site` is the address at which the caller reached the service. Inviting again replaces the earlier link."""
    email, secret = email.strip().lower(), secrets.token_urlsafe(32)
    if Member.objects.filter(user__email__iexact=email).exists():
        raise Refusal(_("%(email)s is already a member.") % {"email": email}, field="email")
    if not (settings.SIGNUP_OPEN or _may_let_people_in(by)):
        raise Refusal(_("Sign-up is closed on this service, so an invited account cannot invite to its own workspace."))
    if open_invitations().exclude(email=email).count() >= MAX_OPEN_INVITATIONS:
        raise Refusal(_("At most %(most)d invitations can be open. Revoke one first.") % {"most": MAX_OPEN_INVITATIONS})
    values = {"role": role, "digest": digest_of(secret), "invited_by": by, "expires_at": timezone.now() + VALID_FOR}
    values["made_account"] = False
    invitation, _made = Invitation.objects.update_or_create(workspace=by.workspace, email=email, defaults=values)
    link = public_address(reverse("join", args=[secret]), site)
    return Invited(invitation, link, mailed=_mail(invitation, link))


def invitation_with(secret: str) -> Invitation | None:
    with scopes_disabled():
        return open_invitations().select_related("workspace").filter(digest=digest_of(secret)).first()


def accept(*, invitation: Invitation, user: User, lends_allowance: bool = True) -> Member:
    if user.email.lower() != invitation.email:
        raise Refusal(_("This invitation is for %(email)s. Sign in with that address.") % {"email": invitation.email})
    with scope(workspace=invitation.workspace_id), transaction.atomic():
        if not Invitation.objects.filter(id=invitation.id, digest=invitation.digest).delete()[0]:
            raise Refusal(_("This invitation has been used or revoked."))
        place = {"workspace": invitation.workspace, "user": user}
        values = {"role": invitation.role, "lends_allowance": lends_allowance}
        return Member.objects.get_or_create(**place, defaults=values)[0]


def _may_let_people_in(member: Member) -> bool:
    """If guests could invite to their own workspaces, one invitation would open a closed service to any number."""
    return User.objects.filter(id__in=[member.user_id, member.workspace.made_by], is_guest=False).exists()


def _mail(invitation: Invitation, link: str) -> bool:
    """Returns whether the email was really sent. Without EMAIL_URL it is only printed."""
    body = render_to_string("mail/invitation.txt", {"invitation": invitation, "link": link})
    release_connection()
    try:
        send_mail(_("You are invited to a Remembot workspace"), body, None, [invitation.email])
    except (OSError, ValueError, OnStandby) as error:
        logger.warning("An invitation was not mailed: %s", type(error).__name__)
        return False
    return mail_is_set_up()
