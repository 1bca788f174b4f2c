"""What the operator of a public service is told about sign-up."""

from apps.accounts.signup import first_account_link

CLOSED = "Other machines can reach this service, so sign-up is closed: only invited people can make an account."
HOW_TO_OPEN = "Set SIGNUP_OPEN=yes to let anyone sign up, or SIGNUP_OPEN=no to keep it so."


def first_account_note(site: str) -> str:
    return f"Make the first account at this link, which works once, for a day:\n\n    {first_account_link(site)}"
