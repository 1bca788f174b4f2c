from collections.abc import Sequence

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends import smtp

from apps.core import standby
from apps.core.database import release_connection


class SmtpBackend(smtp.EmailBackend):
    """The one way to the mail server."""

    def send_messages(self, email_messages: Sequence[EmailMessage]) -> int:
        standby.require_live()
        release_connection()
        return super().send_messages(email_messages)


def mail_is_set_up() -> bool:
    """Without EMAIL_URL, mail is only printed."""
    return "console" not in settings.EMAIL_BACKEND


def public_address(path: str, site: str = "") -> str:
    """An absolute URL under PUBLIC_URL, or else under `site`, the root that the request used. Empty with neither."""
    root = str(settings.PUBLIC_URL or site).rstrip("/")
    return root and root + path
