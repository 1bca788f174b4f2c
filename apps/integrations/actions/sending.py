"""Making an action's request, and turning the answer into words for the model."""

import json
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import httpx2

from apps.integrations.actions.places import as_query, filled_address, filled_body
from apps.integrations.models import Action
from apps.integrations.models.tools import CallFailed
from apps.integrations.outbound.client import fetch
from apps.integrations.outbound.errors import OutboundError
from apps.integrations.tools.secrets import keys_in, without_secrets

REDIRECTS = 3
LONGEST_ERROR = 1000

_TEXT = re.compile(r"^text/|json|xml|^$")


def send(action: Action, arguments: dict[str, Any], user: Mapping[str, str], key: str) -> str:
    response = _exchange(action, arguments, user, key)
    text = without_secrets(_text_of(response), [*action.headers.values(), *keys_in(action.url, action.body)])
    # The server's own phrase may quote the request, and Health is no place for a key or a person's words.
    status = f"{response.status_code} {httpx2.codes.get_reason_phrase(response.status_code)}".strip()
    if response.is_success:
        return text or "Done. The server answered with no text."
    if response.status_code in (401, 403):
        raise CallFailed("action_key", status)
    if response.status_code < 400:
        raise CallFailed("action_redirect", status)
    if response.is_client_error:
        raise CallFailed("action_refused", status, said=f"The server answered {status}: {text[:LONGEST_ERROR]}")
    raise CallFailed("action_failed", status, may_be_done=True)  # Such a page may hold a traceback, so it is not shown.


def _exchange(action: Action, arguments: dict[str, Any], user: Mapping[str, str], key: str) -> httpx2.Response:
    values, placed = {**arguments, **user}, action.places
    rest = {name: value for name, value in arguments.items() if name not in placed}
    headers, content = httpx2.Headers({"Accept": "application/json, text/*;q=0.9, */*;q=0.5"}), None
    if action.method != Action.Method.GET and (action.method != Action.Method.DELETE or action.body):
        body, rest = rest | filled_body(action.body or {}, values), {}
        as_form = action.encoding == Action.Encoding.FORM
        content = (as_query(body) if as_form else json.dumps(body, ensure_ascii=False)).encode()
        headers["Content-Type"] = "application/x-www-form-urlencoded" if as_form else "application/json"
    if action.writes:
        headers["Idempotency-Key"] = key
    headers.update(action.headers)
    url, follows = filled_address(action.url, values, rest), action.method == Action.Method.GET
    response = fetch(
        action.workspace_id, action.method, url, headers=headers, content=content, redirects=REDIRECTS * follows
    )
    # Google's Apps Script, among others, does the work and then sends the caller elsewhere for the result.
    if response.status_code in (302, 303) and response.next_request:
        try:
            response = fetch(action.workspace_id, "GET", str(response.next_request.url), redirects=REDIRECTS)
        except OutboundError as error:
            raise OutboundError(error.cause, sent=True) from None
        if not response.is_success or "html" in response.headers.get("Content-Type", ""):  # It may be a sign-in page.
            raise CallFailed("action_redirect", may_be_done=True)
    return response


def _text_of(response: httpx2.Response) -> str:
    kind = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    with suppress(ValueError, RecursionError):  # Spaces and \u escapes would multiply the tokens.
        return json.dumps(json.loads(response.text), ensure_ascii=False, separators=(",", ":"))
    return response.text.strip() if _TEXT.search(kind) else f"[A file of the type {kind}, which you cannot see.]"
