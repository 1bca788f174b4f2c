"""Receiving a request's body.

Up to DATA_UPLOAD_MAX_MEMORY_SIZE, it arrives on the event loop before the request gets a thread. A larger one stays
unread unless Django has checked its sender and admitted it as an upload.
"""

import asyncio
import io
import logging
import shutil
import tempfile
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import IO, Any
from uuid import UUID
from wsgiref.types import WSGIEnvironment

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.http import HttpRequest, UnreadablePostError

from apps.core.database import release_connection
from apps.core.files import StorageIsDown
from apps.core.shares import SharedPlaces
from apps.core.uploads import MEGABYTE, USUAL_LIMIT
from apps.core.web import shares
from apps.core.web.clients import network_of

logger = logging.getLogger(__name__)

Receive = Callable[[], Awaitable[Mapping[str, Any]]]

SLOW_AFTER_SECONDS = 2
LONGEST_SILENCE = 60
IN_MEMORY = 64 * 1024

_ADMITTED = "remembot.upload_admitted"
_slow_bodies = SharedPlaces(1024)  # By address. Each holds a socket, and up to 1 MB of the temporary folder.


class LengthRequired(Exception):
    """An upload does not declare its size, so it cannot be checked before it is stored."""


async def receive_body(environ: WSGIEnvironment, receive: Receive, body: IO[bytes]) -> None:
    """Sets the environment's input and its length. Django would take a body of unknown length for an empty one."""
    declared, most = int(environ.get("CONTENT_LENGTH") or 0), settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    if declared > most:
        environ["wsgi.input"] = io.BufferedReader(_Upload(environ, receive), IN_MEMORY)
        return
    environ["wsgi.input"] = body
    if not declared and environ["REQUEST_METHOD"] not in ("POST", "PUT", "PATCH"):
        return
    arriving = asyncio.create_task(_fill(body, receive, declared or most + 1))
    try:
        await asyncio.wait([arriving], timeout=SLOW_AFTER_SECONDS)
        with ExitStack() as place:
            if not arriving.done():
                place.enter_context(_slow_bodies.take(network_of(environ)))
            await arriving
    finally:
        arriving.cancel()
    if body.tell() > most and environ.get("CONTENT_TYPE", "").lower().startswith("multipart/"):
        raise LengthRequired
    environ["CONTENT_LENGTH"] = str(body.tell())
    body.seek(0)


def declared_length(request: HttpRequest) -> int:
    length = str(request.META.get("CONTENT_LENGTH", ""))
    return int(length) if length.isdecimal() else 0


@contextmanager
def admitting_upload(request: HttpRequest, workspace_id: UUID) -> Iterator[None]:
    """Lets the block read a large body. Raises ShareUsedUp, StorageIsDown or UnreadablePostError."""
    length = declared_length(request)
    with ExitStack() as places:
        if length > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
            places.enter_context(shares.uploads.take(workspace_id))
        if length > USUAL_LIMIT + MEGABYTE:
            places.enter_context(shares.large_uploads.take(workspace_id))
        request.META[_ADMITTED] = True
        try:
            if length > 0.9 * shutil.disk_usage(tempfile.gettempdir()).free:
                logger.warning("The temporary folder has no room for an upload of %d bytes.", length)
                raise StorageIsDown
            yield
        except UnreadablePostError:
            raise
        except OSError as error:
            logger.warning("An upload could not be written to the temporary folder: %s", error)
            raise StorageIsDown from None


async def _fill(body: IO[bytes], receive: Receive, enough: int) -> None:
    more = True
    while more and body.tell() < enough:
        piece, more = await _next_piece(receive)
        body.write(piece)


async def _next_piece(receive: Receive) -> tuple[bytes, bool]:
    try:
        async with asyncio.timeout(LONGEST_SILENCE):
            message = await receive()
    except TimeoutError:
        raise UnreadablePostError("The client went silent.") from None
    if message["type"] == "http.disconnect":
        raise UnreadablePostError("The client hung up.")
    return message.get("body", b""), message.get("more_body", False)


class _Upload(io.RawIOBase):
    """A body that a request's thread reads as it arrives. The thread holds no database connection meanwhile."""

    def __init__(self, environ: WSGIEnvironment, receive: Receive) -> None:
        self._is_admitted: Callable[[], bool] = lambda: _ADMITTED in environ
        self._receive, self._loop = receive, asyncio.get_running_loop()
        self._piece, self._more = memoryview(b""), True

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._is_admitted():
            raise RequestDataTooBig("The body is over the limit of 1 MB.")
        while self._more and not self._piece:
            release_connection()
            arriving = asyncio.run_coroutine_threadsafe(_next_piece(self._receive), self._loop)
            piece, self._more = arriving.result(2 * LONGEST_SILENCE)
            self._piece = memoryview(piece)
        size = min(len(buffer), len(self._piece))
        buffer[:size], self._piece = self._piece[:size], self._piece[size:]
        return size
