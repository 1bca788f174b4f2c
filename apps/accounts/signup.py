"""Who may make an account, and who has to prove their address before signing in."""

from datetime import timedelta
from typing import Any

from allauth.account import forms, stages
from allauth.core import context
from django.conf import settings
from django.core import signing
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.urls import Resolver404, resolve, reverse
from django.utils.translation import gettext as _

from apps.accounts.invitations import invitation_with
from apps.accounts.models import Invitation, User
from apps.core.forwarding import is_from_this_machine
from apps.core.mail import public_address

FIRST_LINK_LASTS = timedelta(days=1)
_FIRST_ACCOUNT = "first account"


def is_open_to(request: HttpRequest) -> bool:
    return needs_no_invitation(request) or _invitation_in(request) is not None


def needs_no_invitation(request: HttpRequest) -> bool:
    is_local = not settings.IS_PUBLIC and is_from_this_machine(request)
    if awaits_first_account():  # It gets Plus and any model on the operator's key, so SIGNUP_OPEN is not enough.
        return is_local or _has_first_link(request)
    return is_local if settings.SIGNUP_OPEN is None else settings.SIGNUP_OPEN


def awaits_first_account() -> bool:
    return not User.objects.exists()


def use_up_invitation(request: HttpRequest) -> None:
    """Otherwise its holder could change or delete the account, and make any number of others with the address."""
    if invitation := _invitation_in(request):
        invitation.made_account = True
        invitation.save(update_fields=["made_account"])


def first_account_link(site: str) -> str:
    """It works only while there is no account, and so only once."""
    return public_address(reverse("account_signup", query={"first": signing.dumps("", salt=_FIRST_ACCOUNT)}), site)


def for_templates(request: HttpRequest) -> dict[str, Any]:
    """Before the first account, the links to sign-up stay, since its page tells the operator what to do."""
    return {
        "signup_is_open": lambda: is_open_to(request) or awaits_first_account(),
        "awaits_first_account": awaits_first_account,
    }


class SignupForm(forms.SignupForm):  # type: ignore[misc]
    def clean_email(self) -> str:
        email: str = super().clean_email()
        invitation = None if needs_no_invitation(context.request) else _invitation_in(context.request)
        if invitation and invitation.email != email.lower():
            raise ValidationError(_("Use the address that was invited: %(email)s.") % {"email": invitation.email})
        return email


class EmailVerificationStage(stages.EmailVerificationStage):  # type: ignore[misc]
    def handle(self) -> Any:
        """Skips verification for accounts made before mail was set up, whose address may not be a real one."""
        if self.login.user and not self.login.user.must_verify:
            return None, True
        return super().handle()


def _has_first_link(request: HttpRequest) -> bool:
    try:
        signing.loads(request.GET.get("first", ""), salt=_FIRST_ACCOUNT, max_age=FIRST_LINK_LASTS)
    except signing.BadSignature:
        return False
    return True


def _invitation_in(request: HttpRequest) -> Invitation | None:
    """Finds the invitation in the `next` parameter, which the invitation's page sets when it links to sign-up."""
    try:
        page = resolve(request.POST.get("next") or request.GET.get("next", ""))
    except Resolver404:
        return None
    invitation = invitation_with(page.kwargs["secret"]) if page.view_name == "join" else None
    return invitation if invitation and not invitation.made_account else None
