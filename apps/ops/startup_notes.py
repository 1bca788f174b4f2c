"""What the operator must know at a start: who can sign up, a low limit, and whether this is a restored copy."""

from collections.abc import Iterator

from django.conf import settings

from apps.accounts.signup import awaits_first_account, first_account_link
from apps.core import open_files, standby
from apps.ops.backups.standby import NOTICE

SIGNUP_IS_CLOSED = "Other machines can reach this service, so sign-up is closed: only the invited can make an account."
HOW_TO_OPEN = "Set SIGNUP_OPEN=yes to let anyone sign up, or SIGNUP_OPEN=no to keep it so."
HOW_TO_ALLOW_FILES = "Raise the hard limit: LimitNOFILE=65536 in systemd, `ulimits` in Compose, or limits.conf."


def notes(site: str) -> Iterator[str]:
    if signup_is_closed_unasked():
        yield f"{SIGNUP_IS_CLOSED}\n{HOW_TO_OPEN}"
    if settings.IS_PUBLIC and awaits_first_account():
        yield first_account_note(site)
    if open_files.limit() < open_files.NEEDED:
        yield f"{too_few_files(open_files.limit())}\n{HOW_TO_ALLOW_FILES}"
    if standby.is_on():
        yield NOTICE


def too_few_files(limit: int) -> str:
    return f"A process may open only {limit:,} files and connections. Under load it needs {open_files.NEEDED:,}."


def signup_is_closed_unasked() -> bool:
    return settings.IS_PUBLIC and settings.SIGNUP_OPEN is None


def first_account_note(site: str) -> str:
    return f"Make the first account at this link, which works once, for a day:\n\n    {first_account_link(site)}"
