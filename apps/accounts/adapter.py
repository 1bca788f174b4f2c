import copy
import logging
from typing import Any

from allauth.account.adapter import DefaultAccountAdapter
from allauth.account.models import EmailAddress
from allauth.account.signals import password_reset
from allauth.core import ratelimit
from allauth.core.exceptions import ImmediateHttpResponse
from django.conf import settings
from django.contrib import messages
from django.db import IntegrityError, transaction
from django.dispatch import receiver
from django.http import HttpRequest
from django.shortcuts import redirect, render
from django.utils.translation import gettext as _

from apps.accounts.models import User
from apps.accounts.signup import is_open_to, needs_no_invitation, use_up_invitation
from apps.accounts.workspaces import open_workspace
from apps.core.database import release_connection
from apps.core.forwarding import client_address
from apps.core.standby import OnStandby

logger = logging.getLogger(__name__)

_COUNTED_HOST = "localhost"


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return is_open_to(request)

    @transaction.atomic
    def save_user(self, request: HttpRequest, user: User, form: Any, commit: bool = True) -> User:
        user.must_verify = settings.ACCOUNT_EMAIL_VERIFICATION == "mandatory"
        user.is_guest = not needs_no_invitation(request)
        if user.is_guest:
            use_up_invitation(request)
        try:
            super().save_user(request, user, form)
        except IntegrityError:  # The same form was sent twice at once.
            messages.info(request, _("An account with this address has just been made. Sign in."))
            raise ImmediateHttpResponse(redirect("account_login")) from None
        open_workspace(user=user)
        return user

    def get_login_stages(self) -> list[str]:
        theirs, ours = "allauth.account.stages.EmailVerificationStage", "apps.accounts.signup.EmailVerificationStage"
        return [ours if stage == theirs else stage for stage in super().get_login_stages()]

    def confirm_email(self, request: HttpRequest, email_address: EmailAddress) -> bool:
        """Refuses an address that any other account has. allauth checks only for accounts that have verified it."""
        if User.objects.filter(email__iexact=email_address.email).exclude(id=email_address.user_id).exists():
            messages.error(request, _("Another account has this address."))
            return False
        return bool(super().confirm_email(request, email_address))

    def can_delete_email(self, email_address: EmailAddress) -> bool:
        return email_address.email != email_address.user.email and bool(super().can_delete_email(email_address))

    def send_mail(self, template_prefix: str, email: str, context: dict[str, Any]) -> None:
        release_connection()
        try:
            super().send_mail(template_prefix, email, context)
        except (OSError, ValueError, OnStandby) as error:
            logger.warning("An email about an account was not sent. Check EMAIL_URL: %s", type(error).__name__)
            # Otherwise allauth's rate limit would silently skip the email on the next try.
            ratelimit.clear(self.request, action="confirm_email", key=email.lower())
            cause = {"cause": error.detail} if isinstance(error, OnStandby) else {}
            raise ImmediateHttpResponse(render(self.request, "account/mail_failed.html", cause, status=503)) from None

    def get_client_ip(self, request: HttpRequest) -> str:
        return client_address(request)

    def pre_authenticate(self, request: HttpRequest, **credentials: Any) -> None:
        """Counts failed logins under one fixed host. allauth counts per Host header, which an attacker can vary."""
        counted = copy.copy(request)
        counted.META = request.META | {"HTTP_HOST": _COUNTED_HOST}
        super().pre_authenticate(counted, **credentials)


@receiver(password_reset)
def forget_failed_logins(request: HttpRequest, user: User, **_kwargs: Any) -> None:
    """Clears the count that `pre_authenticate` keeps under a fixed host. allauth clears only the request's host."""
    ratelimit.clear(request, action="login_failed", key=f"{_COUNTED_HOST}:{user.email.lower()}")
