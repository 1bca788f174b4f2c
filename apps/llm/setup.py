"""Provider settings that can be read without importing the `openai` library."""

from urllib.parse import urlsplit

from django.conf import settings

OPENAI_URL = "https://api.openai.com/v1"  # Used when no base URL is set.


def is_configured() -> bool:
    return bool(settings.OPENAI_API_KEY or settings.OPENAI_BASE_URL)


def is_same_server(address: str, other: str) -> bool:
    """Whether what is meant for `address` may go to `other`: the same host and port, and no step down from HTTPS."""
    old, new = urlsplit(address or OPENAI_URL), urlsplit(other or OPENAI_URL)
    old_host, new_host = (url.netloc.rpartition("@")[2].lower() for url in (old, new))
    return old_host == new_host and new.scheme in (old.scheme, "https")


def job_deadline() -> float:
    """How long a job that calls a model may run: four calls that reach their timeout, plus time to deliver."""
    return float(4 * settings.MODEL_TIMEOUT + 120)


def can_search_the_web() -> bool:
    return bool(settings.WEB_SEARCH_MODEL)
