"""Who may make an account, and who has to prove their address before signing in."""

from typing import Any

from allauth.account import forms, stages
from allauth.core import context
from django.conf import settings
from django.core.exceptions import ValidationError
from django.http import HttpRequest
from django.urls import Resolver404, resolve
from django.utils.translation import gettext as _

from apps.accounts.invitations import invitation_with
from apps.accounts.models import Invitation, User


def is_open_to(request: HttpRequest) -> bool:
    return _is_open_to_all() or _invitation_in(request) is not None


def for_templates(request: HttpRequest) -> dict[str, Any]:
    return {"signup_is_open": lambda: is_open_to(request)}


class SignupForm(forms.SignupForm):  # type: ignore[misc]
    def clean_email(self) -> str:
        email: str = super().clean_email()
        invitation = None if _is_open_to_all() else _invitation_in(context.request)
        if invitation and invitation.email != email.lower():
            raise ValidationError(_("Use the address that was invited: %(email)s.") % {"email": invitation.email})
        return email


class EmailVerificationStage(stages.EmailVerificationStage):  # type: ignore[misc]
    def handle(self) -> Any:
        """Skips verification for accounts made before mail was set up, whose address may not be a real one."""
        if self.login.user and not self.login.user.must_verify:
            return None, True
        return super().handle()


def _is_open_to_all() -> bool:
    return bool(settings.SIGNUP_OPEN) or not User.objects.exists()


def _invitation_in(request: HttpRequest) -> Invitation | None:
    """Finds the invitation in the `next` parameter, which the invitation's page sets when it links to sign-up."""
    try:
        page = resolve(request.POST.get("next") or request.GET.get("next", ""))
    except Resolver404:
        return None
    return invitation_with(page.kwargs["secret"]) if page.view_name == "join" else None
