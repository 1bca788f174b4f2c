"""Running the WSGI application in a request's thread, and sending what it answers."""

import asyncio
import itertools
from collections.abc import Awaitable, Callable, Iterable, Iterator, Mapping
from concurrent.futures import Future
from contextlib import ExitStack, closing
from dataclasses import dataclass, field
from typing import Any, cast
from wsgiref.types import WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.http import HttpResponse, HttpResponseBase

from apps.core.database import on_behalf_of, release_connection
from apps.core.shares import ShareUsedUp
from apps.core.web import shares
from apps.core.web.bodies import Receive
from apps.core.web.events import EVENT_STREAM, HAS_LEFT
from apps.core.web.refusals import TOO_MANY_AT_ONCE, refusal

Send = Callable[[Mapping[str, Any]], Awaitable[None]]

PIECE = 256 * 1024
LONGEST_STALL = 300  # The kernel asks for more only once a good part of its buffer, of megabytes, has been read.


@dataclass
class Answer:
    status: int = 500
    headers: list[tuple[str, str]] = field(default_factory=list)
    body: bytes = b""
    file: str = ""  # In place of a body: a path that the server sends by itself.

    @classmethod
    def of(cls, response: HttpResponse) -> "Answer":
        return cls(response.status_code, list(response.items()), response.content)

    def start_response(self, status: str, headers: list[tuple[str, str]], _: Any = None, /) -> Any:
        self.status, self.headers = int(status[:3]), headers

    async def send_head(self, send: Send) -> None:
        headers = [(name.lower().encode("latin-1"), value.strip().encode("latin-1")) for name, value in self.headers]
        await send({"type": "http.response.start", "status": self.status, "headers": headers})

    async def send_whole(self, send: Send) -> None:
        await self.send_head(send)
        if self.file:
            await send({"type": "http.response.pathsend", "path": self.file})
        else:
            await send({"type": "http.response.body", "body": self.body})


class Reader:
    """The client, as a thread that streams a response sees it."""

    def __init__(self, receive: Receive, send: Send) -> None:
        self._receive, self._send, self._loop = receive, send, asyncio.get_running_loop()
        self._left: Future[None] | None = None

    def has_left(self) -> bool:
        """The first call starts listening, which would take the body from a view that has yet to read it."""
        self._left = self._left or asyncio.run_coroutine_threadsafe(self._hanging_up(), self._loop)
        return self._left.done()

    def close(self) -> None:
        if self._left:
            self._left.cancel()

    def stream(self, head: Answer, pieces: Iterator[bytes]) -> None:
        """Ends early if the client hangs up or stops reading. The server then drops the connection."""
        self.has_left()
        asyncio.run_coroutine_threadsafe(head.send_head(self._send), self._loop).result(LONGEST_STALL)
        for piece in pieces:
            release_connection()
            if self.has_left() or not self._write(piece, more=True):
                return
        release_connection()
        self._write(b"", more=False)

    def _write(self, piece: bytes, *, more: bool) -> bool:
        async def write() -> None:
            await self._send({"type": "http.response.body", "body": piece, "more_body": more})

        writing = asyncio.run_coroutine_threadsafe(write(), self._loop)
        try:
            writing.result(LONGEST_STALL)
        except TimeoutError:
            writing.cancel()
            return False
        return True

    async def _hanging_up(self) -> None:
        while (await self._receive())["type"] != "http.disconnect":
            pass


def respond(application: WSGIApplication, environ: WSGIEnvironment, reader: Reader) -> Answer | None:
    """Returns an answer for the event loop to send. Only a long stream keeps the thread, and is sent from here."""
    answer, environ[HAS_LEFT] = Answer(), reader.has_left
    response = cast(HttpResponseBase, application(environ, answer.start_response))
    with closing(reader), closing(response), ExitStack() as held:
        if not response.streaming:
            answer.body = b"".join(cast(Iterable[bytes], response))
            return answer
        if environ["PATH_INFO"].startswith(settings.STATIC_URL) and (file := getattr(response, "file_to_stream", None)):
            answer.file = file.name
            return answer
        if workspace := environ.get(shares.WORKSPACE):
            held.enter_context(on_behalf_of(workspace))
        if ("Content-Type", EVENT_STREAM) in answer.headers:
            reader.stream(answer, iter(cast(Iterable[bytes], response)))
            return None
        pieces = _in_pieces(cast(Iterable[bytes], response))
        answer.body = next(pieces)
        if len(answer.body) < PIECE:
            return answer
        try:
            held.enter_context(shares.downloads.take(workspace))
        except ShareUsedUp:
            return Answer.of(refusal(environ["PATH_INFO"], 429, "throttled", TOO_MANY_AT_ONCE))
        reader.stream(answer, itertools.chain([answer.body], pieces))
        return None


def _in_pieces(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Joins small chunks, since each write wakes the event loop. Only the last piece is shorter than PIECE."""
    piece = bytearray()
    for chunk in chunks:
        piece += chunk
        if len(piece) >= PIECE:
            yield bytes(piece)
            piece.clear()
    yield bytes(piece)
