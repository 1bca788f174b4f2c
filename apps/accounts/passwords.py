from django.utils.translation import gettext as _

from apps.accounts.models import User
from apps.core.errors import Refusal
from apps.core.throttling import too_often

TRIES = 5
PER_SECONDS = 300


def confirm_password(user: User, password: str) -> None:
    """Checks the password under a rate limit, so that a stolen key or session cannot be used to guess it."""
    if too_often(f"password-tries:{user.id}", most=TRIES, seconds=PER_SECONDS):
        raise Refusal(_("Too many tries. Wait five minutes."), field="password", code="throttled")
    if not user.check_password(password):
        raise Refusal(_("This is not your password."), field="password")
