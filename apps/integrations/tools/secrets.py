"""The secrets that an owner gives for their server."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from django.utils.translation import gettext as _

from apps.core.errors import Refusal

MOST_HEADERS = 10
SHORTEST_SECRET = 8  # A shorter value, such as an API's version, would also be found in ordinary text.

_NAME = re.compile(r"[A-Za-z0-9_-]{1,100}")
_VALUE = re.compile(r"[ -~]{1,4000}")
_NAMES_A_KEY = re.compile(r"(key|token|secret|password|auth)$", re.IGNORECASE)
_LONG_WORD = re.compile(r"[\w-]{16,}", re.ASCII)
_MIXED = re.compile(r"\d[a-zA-Z]|[a-zA-Z]\d")  # Unlike a key, "summer-festival-2027" has no such place.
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


def keys_in(url: str, body: Any = None) -> list[str]:
    """What looks like a key, or is named like one, in an address or a body. Many services want theirs there."""
    parts = urlsplit(url)
    texts = [("", parts.path), *parse_qsl(parts.query), *_texts_in(body)]
    named = [text for name, text in texts if _NAMES_A_KEY.search(name)]
    return [*named, *(word for _name, text in texts for word in _LONG_WORD.findall(text) if _MIXED.search(word))]


def _texts_in(value: Any, name: str = "") -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, dict | list):
        for key, inner in value.items() if isinstance(value, dict) else ((name, one) for one in value):
            yield from _texts_in(inner, key)


def without_secrets(text: str, secrets: Iterable[str]) -> str:
    """Some servers repeat a request's headers in their answer. A key may follow a word such as "Bearer"."""
    parts = {part for secret in secrets for part in (secret, secret.rpartition(" ")[2]) if len(part) >= SHORTEST_SECRET}
    for part in sorted(parts - {"application/json"}, key=len, reverse=True):
        text = text.replace(part, "[secret]").replace(json.dumps(part)[1:-1], "[secret]")
    return text
