"""Reads a provider's error answer. Providers agree on status codes far more than on wording."""

import json
import re
from contextlib import suppress
from typing import Any

from apps.core.logs import hide_secrets
from apps.core.text import clean_text, one_line
from apps.llm.dialects import LATE_SYSTEM, NO_TOOLS, ROLE_ORDER
from apps.llm.errors import AnswerLost, Blocked, Misconfigured, ModelError, NoVision, Outage, Overflow, Rejected

# What is wrong with the account, by cause. Gemini, Anthropic, xAI, Groq and Alibaba report these with a 400.
_ACCOUNT = {
    "model_region": re.compile(
        r"unsupported_country|country, region,? or territory not supported|user location is not supported"
        r"|(this model|gemini api free tier) is not available in your (region|country)"
        r"|access to anthropic models is not allowed from unsupported countries"
    ),
    "model_quota": re.compile(
        r"insufficient[_ ](quota|balance|credits)|credit_balance_(exhausted|too_low)|(spend|usage)_limit_exceeded"
        r"|billing_(not_active|hard_limit_reached|disabled)|arrearage|(your )?credit balance is too low"
        r"|(you have )?reached your specified (workspace )?api usage limits|(your )?prepayment credits are depleted"
    ),
    "model_key": re.compile(
        r"api[_ ]key[_ ](not valid|invalid|expired|not found)|please pass a valid api key"
        r"|(invalid|incorrect)[_ ]api[_ ]key|organization_restricted"
        r"|(this )?organization has been (disabled|restricted)"
    ),
}
# A 403 from the firewall in front of a provider, which goes by the caller's address and never sees the key.
_FIREWALL = re.compile(r"request not allowed|check your network settings|access denied by security policy|<html")
_OVERFLOW = re.compile(
    r"context[_ ](length|size|window)|prompt is too long|too many tokens|input is too long|too large to process"
    r"|input token count|maximum prompt length"
)
_IMAGES = re.compile(
    r"image_url|image input|input image|invalid_image|(support|not a)[^.]{0,40} (image|vision|multi-?modal)"
)
_RETIRED = re.compile(
    r"model_not_found|model_decommissioned|not a valid model|(unknown|invalid|no such) model"
    r"|\bmodel\b[^,;:]{0,80}\b(not exist|not found|deprecated|decommissioned|retired|shut down)"
)
_FILTER = re.compile(r"content[_ ](filter|policy|management)|content exists risk|invalid_prompt|moderation")
_TOKEN_CAP = re.compile(r"max_(completion_)?tokens|in the completion")


def unwrapped(body: Any) -> Any:
    """Gemini puts an error into a list."""
    return body[0] if isinstance(body, list) and body else body


def raise_if_an_error(answer: dict[str, Any], key: str) -> None:
    """Gateways report an upstream failure inside a 200."""
    if error := answer.get("error"):
        code = error.get("code") if isinstance(error, dict) else None
        raise failure_for(code if isinstance(code, int) else 500, error, key=key)


def failure_for(status: int, body: Any, retry_after: str = "", key: str = "", *, sent: str | None = None) -> ModelError:
    """`sent` is the request's body, if it is known."""
    error = _error_in(body)
    if status in (400, 403, 422):  # Other statuses say enough, and may be about the gateway's own upstream account.
        error = _passed_on(error) or error
    code, kind, param, message = (str(error.get(name) or "") for name in ("code", "type", "param", "message"))
    if code == str(status):  # Gemini repeats the status here, and has its own word for the error elsewhere.
        code = str(error.get("status") or "")
    code, kind, message = (hide_secrets(text, key) for text in (code, kind, message))
    complaint = f"{code} {kind} {param} {message}".lower()
    # The provider's message can name the operator's account or key, so it is kept only for an unclassified rejection.
    brief = one_line(clean_text(f"HTTP {status} {code or kind}"))[:100]

    def says(words: re.Pattern[str]) -> bool:
        quotable = "" if status in (401, 429) else sent  # These statuses are given before the prompt is read.
        return bool(words.search(f"{code} {kind}".lower())) or _in_own_words(words, message, quotable)

    if status == 402:
        return Misconfigured("model_quota", brief)
    for cause, words in _ACCOUNT.items():
        # A gateway's 5xx may be about one of its own upstream accounts, and the next try may use another.
        if (status < 500 or cause == "model_quota") and says(words):
            return Misconfigured(cause, brief)
    if status in (408, 409, 425, 429):
        return Outage(brief, _seconds(retry_after))
    if status == 413 or _OVERFLOW.search(complaint):
        return Overflow(brief, counts_the_cap=bool(_TOKEN_CAP.search(complaint)))
    if _IMAGES.search(complaint):  # llama.cpp reports missing image support with a 500, and OpenRouter with a 404.
        return NoVision(brief)
    if status <= 500 and NO_TOOLS.search(complaint):  # Missing tool support may also come as a 500 or a 404.
        return Rejected(brief, complaint)
    if status == 501:
        return Misconfigured("model_missing", brief)
    if status in (504, 524):  # A gateway gave up waiting.
        return AnswerLost(brief, _seconds(retry_after))
    # llama.cpp rejects a wrong order of roles with a 500, which is no outage.
    if status >= 500 and not (LATE_SYSTEM.search(complaint) or ("role" in complaint and ROLE_ORDER.search(complaint))):
        return Outage(brief, _seconds(retry_after))
    if _FILTER.search(complaint):
        return Blocked(brief)
    if status in (404, 405, 410) or (says(_RETIRED) and param in ("", "model")):
        return Misconfigured("model_missing", brief)
    if status == 451 or (status == 403 and _FIREWALL.search(complaint)):
        return Misconfigured("model_region", brief)
    if status in (401, 403):
        return Misconfigured("model_key", brief)
    return Rejected(f"{brief}: {one_line(clean_text(message))[:200]}", complaint)


def _error_in(body: Any) -> dict[str, Any]:
    body = unwrapped(body)
    error = body.get("error", body) if isinstance(body, dict) else body
    return error if isinstance(error, dict) else {"message": error}


def _passed_on(error: dict[str, Any]) -> dict[str, Any] | None:
    """OpenRouter says only "Provider returned error", and adds that provider's whole answer as text."""
    if not (isinstance(metadata := error.get("metadata"), dict) and isinstance(raw := metadata.get("raw"), str)):
        return None
    with suppress(ValueError, RecursionError):
        if (inner := _error_in(json.loads(raw))).get("message"):
            return inner
    return {"message": raw} if raw else None


def _in_own_words(words: re.Pattern[str], message: str, sent: str | None) -> bool:
    """Whether the provider itself says this, and is not quoting a user.

    Work waits until an account's error is fixed, so a quote that passed for one would stop a chat's memory.
    """
    if not (found := words.search(message.lower())):
        return False
    return found.start() == 0 or (sent is not None and _letters(found[0]) not in _letters(sent))


def _letters(text: str) -> str:
    """The text without what a provider may change in quoting it: case, spacing, marks and JSON's escapes."""
    return re.sub(r"\\[nrt]|[\W_]", "", text.lower())


def _seconds(header: str) -> float:
    return min(float(header), 120) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", header) else 0
