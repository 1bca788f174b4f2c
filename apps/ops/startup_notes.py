"""What the operator must know at a start: who can sign up, and whether this is a restored copy."""

from collections.abc import Iterator

from django.conf import settings

from apps.accounts.signup import awaits_first_account, first_account_link
from apps.core import standby
from apps.ops.backups.standby import NOTICE

SIGNUP_IS_CLOSED = "Other machines can reach this service, so sign-up is closed: only the invited can make an account."
HOW_TO_OPEN = "Set SIGNUP_OPEN=yes to let anyone sign up, or SIGNUP_OPEN=no to keep it so."


def notes(site: str) -> Iterator[str]:
    if signup_is_closed_unasked():
        yield f"{SIGNUP_IS_CLOSED}\n{HOW_TO_OPEN}"
    if settings.IS_PUBLIC and awaits_first_account():
        yield first_account_note(site)
    if standby.is_on():
        yield NOTICE


def signup_is_closed_unasked() -> bool:
    return settings.IS_PUBLIC and settings.SIGNUP_OPEN is None


def first_account_note(site: str) -> str:
    return f"Make the first account at this link, which works once, for a day:\n\n    {first_account_link(site)}"
