"""Serves Django's WSGI application over ASGI, so that waiting for a client takes no thread.

A WSGI server gives a request a thread before its body has come, and cannot take it back. Django's own ASGI handler
stores a body of any size before it knows the sender, and reads a streamed response whole. The bridges of asgiref and
a2wsgi do the former too, or keep a thread for as long as a silent client likes.
"""

import asyncio
import io
import logging
import sys
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from tempfile import SpooledTemporaryFile
from typing import Any
from urllib.parse import unquote_to_bytes
from wsgiref.types import WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.http import HttpResponse, UnreadablePostError

from apps.core.shares import ShareUsedUp
from apps.core.web.bodies import IN_MEMORY, LengthRequired, Receive, receive_body
from apps.core.web.clients import Queues, claimed_identity
from apps.core.web.refusals import BODY_CUT_OFF, CANNOT_STORE, TOO_MANY_AT_ONCE, json_refusal
from apps.core.web.responses import Answer, Reader, Send, respond
from apps.core.web.shares import webhook_owners

logger = logging.getLogger(__name__)

RESERVED_PATHS = ("/webhooks/", "/healthz", "/metrics")
RESERVED_THREADS = 32
RESERVED_AT_ONCE = 4  # For a path, and for all the webhooks of a workspace.
AT_ONCE_FOR_A_CLIENT = 56  # Fewer than a workspace may have, so that one program's burst waits and is not refused.


class Gateway:
    def __init__(self, application: WSGIApplication) -> None:
        self._application = application
        self._threads = ThreadPoolExecutor(settings.WEB_THREADS, "web")
        self._reserved_threads = ThreadPoolExecutor(RESERVED_THREADS, "reserved")
        self._clients = Queues(AT_ONCE_FOR_A_CLIENT)
        self._paths, self._workspaces = Queues(RESERVED_AT_ONCE), Queues(RESERVED_AT_ONCE)

    async def __call__(self, scope: Mapping[str, Any], receive: Receive, send: Send) -> None:
        environ = _environ_of(scope)
        with SpooledTemporaryFile(IN_MEMORY) as body:
            if refused := await _refusal_of_body(environ, receive, body):
                answer: Answer | None = Answer.of(refused)
            else:
                answer = await self._in_thread(environ, Reader(receive, send))
        if answer:
            await answer.send_whole(send)

    async def _in_thread(self, environ: WSGIEnvironment, reader: Reader) -> Answer | None:
        run = partial(respond, self._application, environ, reader)
        loop, path = asyncio.get_running_loop(), environ["PATH_INFO"]
        if path.startswith(RESERVED_PATHS):
            async with self._paths.of(path), self._workspaces.of(webhook_owners.get(path, path)):
                return await loop.run_in_executor(self._reserved_threads, run)
        async with self._clients.of(claimed_identity(environ)):
            return await loop.run_in_executor(self._threads, run)


async def _refusal_of_body(environ: WSGIEnvironment, receive: Receive, body: Any) -> HttpResponse | None:
    try:
        await receive_body(environ, receive, body)
    except LengthRequired:
        return json_refusal(411, "length_required", "An upload of more than 1 MB needs a Content-Length header.")
    except ShareUsedUp:
        return json_refusal(429, "throttled", TOO_MANY_AT_ONCE, environ["PATH_INFO"])
    except UnreadablePostError:
        return json_refusal(408, "request_timeout", BODY_CUT_OFF, environ["PATH_INFO"])
    except OSError as error:
        logger.warning("A request's body could not be written to the temporary folder: %s", error)
        return json_refusal(503, "storage_down", CANNOT_STORE, environ["PATH_INFO"])
    return None


def _environ_of(scope: Mapping[str, Any]) -> WSGIEnvironment:
    environ: WSGIEnvironment = {
        "REQUEST_METHOD": scope["method"],
        "SCRIPT_NAME": "",
        "PATH_INFO": unquote_to_bytes(scope["raw_path"]).decode("latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_NAME": scope["server"][0],
        "SERVER_PORT": str(scope["server"][1]),
        "SERVER_PROTOCOL": f"HTTP/{scope['http_version']}",
        "REMOTE_ADDR": scope["client"][0],
        "wsgi.url_scheme": scope["scheme"],
        "wsgi.input": io.BytesIO(),
        "wsgi.errors": sys.stderr,
    }
    for raw_name, raw_value in scope["headers"]:
        if b"_" in raw_name:  # X_Forwarded_For would pass a proxy unchanged, and then read as X-Forwarded-For.
            continue
        name, value = raw_name.decode("latin-1").upper().replace("-", "_"), raw_value.decode("latin-1")
        if name in ("CONTENT_LENGTH", "CONTENT_TYPE"):
            environ[name] = value
        elif (name := f"HTTP_{name}") in environ:
            environ[name] += ("; " if name == "HTTP_COOKIE" else ",") + value
        else:
            environ[name] = value
    if "HTTP_TRANSFER_ENCODING" in environ or not environ.get("CONTENT_LENGTH", "").isdecimal():
        environ.pop("CONTENT_LENGTH", None)
    environ.pop("HTTP_RANGE", None)  # Only static files would honour it, and the server sends those whole.
    return environ
