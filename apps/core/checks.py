from typing import Any

from django.conf import settings
from django.core.checks import CheckMessage, Error


def check_settings(**_: Any) -> list[CheckMessage]:
    return [Error(mistake, id="remembot.E001") for mistake in settings.SETTING_MISTAKES]
