"""The secret headers that an owner gives for their server."""

import json
import re
from collections.abc import Iterable, Mapping

from django.utils.translation import gettext as _

from apps.core.errors import Refusal

MOST_HEADERS = 10
SHORTEST_SECRET = 8  # A shorter value, such as an API's version, would also be found in ordinary text.

_NAME = re.compile(r"[A-Za-z0-9_-]{1,100}")
_VALUE = re.compile(r"[ -~]{1,4000}")
_OURS = {"host", "content-length", "transfer-encoding", "connection", "upgrade", "te", "expect", "accept-encoding"}


def checked_headers(headers: Mapping[str, str]) -> dict[str, str]:
    checked = {name.strip(): value.strip() for name, value in headers.items()}
    if len(checked) > MOST_HEADERS:
        raise Refusal(_("There can be at most ten headers."), field="headers")
    for name, value in checked.items():
        if not _NAME.fullmatch(name):  # It is not quoted, since it may be a key that was pasted with no name.
            raise Refusal(_("A header's name may hold only Latin letters, digits and hyphens."), field="headers")
        if name.lower() in _OURS:
            raise Refusal(_("Remembot sets the header %s itself.") % name, field="headers")
        if not _VALUE.fullmatch(value):
            raise Refusal(_("The header %s needs a value of one line, in Latin letters.") % name, field="headers")
    return checked


def without_secrets(text: str, secrets: Iterable[str]) -> str:
    """Some servers repeat a request's headers in their answer. A key may follow a word such as "Bearer"."""
    parts = {part for secret in secrets for part in (secret, secret.rpartition(" ")[2]) if len(part) >= SHORTEST_SECRET}
    for part in sorted(parts - {"application/json"}, key=len, reverse=True):
        text = text.replace(part, "[secret]").replace(json.dumps(part)[1:-1], "[secret]")
    return text
