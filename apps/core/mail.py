import logging
from collections.abc import Sequence
from email.utils import parseaddr
from smtplib import SMTPDataError, SMTPRecipientsRefused

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends import smtp
from django.utils.encoding import punycode

from apps.core import standby
from apps.core.database import release_connection
from apps.core.text import one_line

logger = logging.getLogger(__name__)


class MailFailed(Exception):
    def __init__(self, *, is_final: bool) -> None:
        self.is_final = is_final


class SmtpBackend(smtp.EmailBackend):
    """The one way to the mail server."""

    def send_messages(self, email_messages: Sequence[EmailMessage]) -> int:
        standby.require_live()
        release_connection()
        return super().send_messages(email_messages)


def send_to(address: str, subject: str, body: str, *, key: str) -> None:
    """`key` is the same for every try, so that a mailbox can drop the repeat of an email whose acceptance was lost."""
    domain = punycode(parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]) or "localhost"
    subject, headers = settings.ACCOUNT_EMAIL_SUBJECT_PREFIX + one_line(subject), {"Message-ID": f"<{key}@{domain}>"}
    try:
        EmailMessage(subject, body, to=[address], headers=headers).send()
    except (OSError, ValueError) as error:
        logger.warning("An email was not sent: %s", type(error).__name__)
        raise MailFailed(is_final=_is_final(error)) from None


def mail_is_set_up() -> bool:
    """Without EMAIL_URL, mail is only printed."""
    return "console" not in settings.EMAIL_BACKEND


def public_address(path: str, site: str = "") -> str:
    """An absolute URL under PUBLIC_URL, or else under `site`, the root that the request used. Empty with neither."""
    root = str(settings.PUBLIC_URL or site).rstrip("/")
    return root and root + path


def _is_final(error: Exception) -> bool:
    """SMTP's codes from 500 up refuse for good, and lower ones only for now."""
    if isinstance(error, SMTPRecipientsRefused):
        return all(code >= 500 for code, _ in error.recipients.values())
    return isinstance(error, ValueError) or (isinstance(error, SMTPDataError) and error.smtp_code >= 500)
