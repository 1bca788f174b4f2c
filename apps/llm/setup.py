"""Provider settings that can be read without importing the `openai` library."""

from django.conf import settings

OPENAI_URL = "https://api.openai.com/v1"  # Used when no base URL is set.


def is_configured() -> bool:
    return bool(settings.OPENAI_API_KEY or settings.OPENAI_BASE_URL)


def job_deadline() -> float:
    """How long a job that calls a model may run: four calls that reach their timeout, plus time to deliver."""
    return float(4 * settings.MODEL_TIMEOUT + 120)


def can_search_the_web() -> bool:
    return bool(settings.WEB_SEARCH_MODEL)
