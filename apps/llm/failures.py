"""Reads a provider's error answer. Providers agree on status codes far more than on wording."""

import re
from typing import Any

from apps.core.logs import hide_secrets
from apps.core.text import clean_text, one_line
from apps.llm.dialects import NO_TOOLS, ROLE_ORDER
from apps.llm.errors import AnswerLost, Blocked, Misconfigured, ModelError, NoVision, Outage, Overflow, Rejected

_QUOTA = re.compile(
    r"insufficient[_ ](quota|balance|credits)|credit_balance_exhausted|(spend|usage)_limit_exceeded|billing_not_active"
)
_OVERFLOW = re.compile(
    r"context[_ ](length|size|window)|prompt is too long|too many tokens|input is too long|too large to process"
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


def failure_for(status: int, body: Any, retry_after: str = "", key: str = "") -> ModelError:
    error = body.get("error", body) if isinstance(body, dict) else body
    if not isinstance(error, dict):
        error = {"message": error}
    code, kind, param, message = (str(error.get(name) or "") for name in ("code", "type", "param", "message"))
    code, kind, message = (hide_secrets(text, key) for text in (code, kind, message))
    complaint = f"{code} {kind} {param} {message}".lower()
    # The provider's message can name the operator's account or key, so it is kept only for an unclassified rejection.
    brief = one_line(clean_text(f"HTTP {status} {code or kind}"))[:100]

    if status == 402 or _QUOTA.search(complaint):
        return Misconfigured("model_quota", brief)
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
    if status >= 500 and not ("role" in complaint and ROLE_ORDER.search(complaint)):
        return Outage(brief, _seconds(retry_after))
    if _FILTER.search(complaint):
        return Blocked(brief)
    if status in (404, 405, 410) or (_RETIRED.search(complaint) and param in ("", "model")):
        return Misconfigured("model_missing", brief)
    if status in (401, 403):
        return Misconfigured("model_key", brief)
    return Rejected(f"{brief}: {one_line(clean_text(message))[:200]}", complaint)


def _seconds(header: str) -> float:
    return min(float(header), 120) if re.fullmatch(r"[0-9]+(\.[0-9]+)?", header) else 0
