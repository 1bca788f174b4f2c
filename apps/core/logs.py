import logging

from django.conf import settings

from apps.core.text import TELEGRAM_TOKEN


def hide_secrets(text: str) -> str:
    text = TELEGRAM_TOKEN.sub("[token]", text)
    # Local model servers take any key, and hiding a key such as "x" would garble the text.
    return text.replace(settings.OPENAI_API_KEY, "[key]") if len(settings.OPENAI_API_KEY) >= 8 else text


class SecretHidingFormatter(logging.Formatter):
    """Libraries put Bot API addresses, which hold the token, into their messages and tracebacks."""

    def __init__(self) -> None:
        super().__init__("%(asctime)s %(levelname)s %(name)s: %(message)s")

    def format(self, record: logging.LogRecord) -> str:
        return hide_secrets(super().format(record))


class UnexpectedOnly(logging.Filter):
    """A 503 is an answer that a view chose to give, such as /healthz during start-up, not a fault in it."""

    def filter(self, record: logging.LogRecord) -> bool:
        return getattr(record, "status_code", None) != 503
