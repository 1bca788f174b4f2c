"""Checking the token and the secret headers that an owner gives for a server."""

import re
from collections.abc import Mapping

from django.utils.translation import gettext as _

from apps.core.errors import Refusal
from apps.integrations.tools import secrets

_TOKEN = re.compile(r"[ -~]{0,8000}")
_SET_BY_THE_SDK = re.compile(r"accept|content-type|last-event-id|mcp-.*", re.IGNORECASE)


def checked_token(given: str) -> str:
    """Services often show a token with the word "Bearer" before it."""
    if not _TOKEN.fullmatch(token := re.sub(r"(?i)^bearer\s+", "", given.strip())):
        raise Refusal(_("A token is one line of Latin letters, digits and signs. Copy it again."), field="token")
    return token


def checked_headers(given: Mapping[str, str], token: str) -> dict[str, str]:
    for name in (headers := secrets.checked_headers(given)):
        if _SET_BY_THE_SDK.fullmatch(name):
            raise Refusal(_("Remembot sets the header %s itself.") % name, field="headers")
        if token and name.lower() == "authorization":
            raise Refusal(_("Give either a token or an Authorization header, not both."), field="headers")
    return headers
