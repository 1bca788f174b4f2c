"""Logging that records ids, but never a user's text or a secret."""

import json
import logging
import re
import secrets
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any
from uuid import UUID

from django.conf import settings
from django.http import HttpRequest, HttpResponseBase

from apps.core.counters import ERRORS
from apps.core.redaction import described, traceback_of, without_addresses, without_quotes
from apps.core.text import TELEGRAM_TOKEN

logger = logging.getLogger(__name__)

_SECRETS = (
    *("OPENAI_API_KEY", "EMBEDDING_API_KEY", "TRANSCRIPTION_API_KEY", "WEB_SEARCH_API_KEY", "STRIPE_SECRET_KEY"),
    *("STRIPE_WEBHOOK_SECRET", "TELEGRAM_API_HASH", "METRICS_TOKEN"),
)
_REQUEST_ID = re.compile(r"[0-9a-fA-F-]{16,36}")
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS")

_job: ContextVar[Mapping[str, object] | None] = ContextVar("job", default=None)
_request: ContextVar[HttpRequest | None] = ContextVar("request", default=None)


def hide_secrets(text: str, own_key: str = "") -> str:
    text = TELEGRAM_TOKEN.sub("[token]", text)
    for key in (own_key, *settings.ENCRYPTION_KEYS, *(getattr(settings, name) for name in _SECRETS)):
        if len(key) >= 8:  # Local model servers take any key, and hiding a key such as "x" would garble the text.
            text = text.replace(key, "[key]")
    return text


@contextmanager
def logging_job(kind: str, workspace_id: UUID | None = None, subject: UUID | None = None) -> Iterator[None]:
    """Adds the job or routine to every log line in the block, and logs how long the block took."""
    token, started = _job.set({"job": kind, "workspace": workspace_id, "subject": subject}), time.monotonic()
    try:
        yield
    finally:
        logger.log(logging.INFO if subject else logging.DEBUG, "Ran for %.3f s.", time.monotonic() - started)
        _job.reset(token)


def logging_requests(respond: Callable[[HttpRequest], HttpResponseBase]) -> Callable[[HttpRequest], HttpResponseBase]:
    """Middleware that adds a request id to every log line, and returns the id in the X-Request-ID header."""

    def middleware(request: HttpRequest) -> HttpResponseBase:
        token, started = _request.set(request), time.monotonic()
        try:
            response = respond(request)
            response["X-Request-ID"] = _id_of(request)
            logger.info("Answered %d in %.3f s.", response.status_code, time.monotonic() - started)
            return response
        finally:
            _request.reset(token)

    return middleware


def log_warnings_and_thread_errors() -> None:
    """Sends warnings and threads' uncaught exceptions to the log. Python would print them without redaction."""

    def log_death(death: threading.ExceptHookArgs) -> None:
        if not isinstance(death.exc_value, SystemExit):
            logger.error("A thread crashed.", exc_info=death.exc_value)

    logging.captureWarnings(True)
    threading.excepthook = log_death


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(_fields_of(record), ensure_ascii=False)


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        fields = _fields_of(record)
        start = "{} {} {}: {}".format(*(fields.pop(name) for name in ("time", "level", "logger", "message")))
        traceback = fields.pop("traceback", None)
        line = " ".join([start, *(f"{name}={value}" for name, value in fields.items())])
        return f"{line}\n{traceback}" if traceback else line


class ErrorCounter(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        ids, error = _ids_of(record), _error_of(record)
        source = ids.get("job") or ("web" if "request" in ids else record.name)
        ERRORS.add(source, type(error).__name__ if error else "")


class UnexpectedOnly(logging.Filter):
    """Drops 503 responses from the log. Views return them on purpose, as /healthz does during start-up."""

    def filter(self, record: logging.LogRecord) -> bool:
        return getattr(record, "status_code", None) != 503


def _fields_of(record: logging.LogRecord) -> dict[str, str]:
    fields = {
        "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
        "level": record.levelname,
        "logger": record.name,
        "message": _redacted(_message_of(record)),
        **_ids_of(record),
    }
    if error := _error_of(record):
        fields |= {"error": type(error).__name__, "traceback": _redacted(traceback_of(error))}
    return fields


def _redacted(text: str) -> str:
    return hide_secrets(without_addresses(text))


def _error_of(record: logging.LogRecord) -> BaseException | None:
    return record.exc_info[1] if record.exc_info else None


def _message_of(record: logging.LogRecord) -> str:
    """Formats the message. Our calls pass no user text; a library's arguments are hidden, except numbers and ids."""
    # Django's message includes the path, which may be a secret link.
    if status := getattr(record, "status_code", None):
        return f"Answered {status}."
    ours = record.name.startswith("apps.")

    def shown(value: object) -> object:
        if isinstance(value, BaseException):
            return described(value)
        return value if ours or isinstance(value, int | float | UUID | None) else "…"

    if not isinstance(record.msg, str):
        return str(shown(record.msg))
    given: Any = record.args or ()
    values = {name: shown(one) for name, one in given.items()} if isinstance(given, dict) else tuple(map(shown, given))
    sentence = record.msg if ours or values else without_quotes(record.msg)
    try:
        return sentence % values if values else sentence
    # If this were raised, `logging` would print the arguments without redaction.
    except (TypeError, ValueError, KeyError):
        return sentence


def _ids_of(record: logging.LogRecord) -> dict[str, str]:
    ids = dict(_job.get() or {})
    if isinstance(request := getattr(record, "request", None) or _request.get(), HttpRequest):
        ids |= {"request": _id_of(request), "method": request.method if request.method in _METHODS else None}
        # The web admin sets `member`, and the API sets `auth`.
        member = getattr(request, "member", None) or getattr(request, "auth", None)
        ids["workspace"] = getattr(member, "workspace_id", None)
        if match := request.resolver_match:
            named = {name.removesuffix("_id"): one for name, one in match.kwargs.items() if isinstance(one, UUID)}
            ids |= {"route": f"/{match.route}", **named}
    return {name: str(value) for name, value in ids.items() if value}


def _id_of(request: HttpRequest) -> str:
    """The request's id. A proxy's X-Request-ID is kept if it looks like an id, so that both logs can be matched."""
    if not _REQUEST_ID.fullmatch(request.META.get("HTTP_X_REQUEST_ID", "")):
        request.META["HTTP_X_REQUEST_ID"] = secrets.token_hex(8)
    return str(request.META["HTTP_X_REQUEST_ID"])
