"""The gateway on its own, with a scripted client."""

import asyncio
import json

import pytest
from django.db import connection
from django.http import HttpResponse, StreamingHttpResponse

from apps.core.database import fetch
from apps.core.shares import SharedPlaces
from apps.core.web import bodies, responses
from apps.core.web.gateway import Gateway


def call(view, *, method="GET", headers=(), on_send=None):
    """Returns what is sent to a client that never sends any of a body."""
    scope = {"method": method, "raw_path": b"/", "query_string": b"", "http_version": "1.1", "scheme": "http"}
    scope |= {"server": ("localhost", 80), "client": ("127.0.0.1", 1), "headers": headers}
    sent = []

    def application(environ, start_response):
        start_response("200 OK", [])
        return view(environ)

    async def send(message):
        sent.append(message)
        if on_send:
            await on_send(message)

    asyncio.run(Gateway(application)(scope, asyncio.Event().wait, send))
    return sent


def test_streamed_response_holds_no_connection_while_its_client_reads(service):
    wrappers, held = [], []

    def pages():
        for _ in range(3):
            fetch("SELECT 1", {})
            wrappers.append(connection.cursor().db)
            yield bytes(responses.PIECE)

    async def look(message):
        if message.get("body"):
            held.append(wrappers[-1].connection)

    call(lambda _: StreamingHttpResponse(pages()), on_send=look)
    assert held == [None] * 3


def test_client_that_stops_reading_is_given_up(service, monkeypatch):
    monkeypatch.setattr(responses, "LONGEST_STALL", 1)
    response = StreamingHttpResponse(iter(lambda: bytes(responses.PIECE), None))

    async def stall(message):
        if "body" in message:
            await asyncio.Event().wait()

    assert (len(call(lambda _: response, on_send=stall)), response.closed) == (2, True)


@pytest.mark.parametrize(("places", "status", "code"), [(1, 408, "request_timeout"), (0, 429, "throttled")])
def test_body_that_does_not_come_never_reaches_django(monkeypatch, places, status, code):
    monkeypatch.setattr(bodies, "SLOW_AFTER_SECONDS", 0)
    monkeypatch.setattr(bodies, "LONGEST_SILENCE", 0.5)
    monkeypatch.setattr(bodies, "_slow_bodies", SharedPlaces(places))
    head, body = call(pytest.fail, method="POST", headers=[(b"content-length", b"9")])
    assert (head["status"], json.loads(body["body"])["code"]) == (status, code)


def test_header_with_underscores_cannot_pass_for_a_proxys(service):
    headers = [(b"x-forwarded-for", b"one"), (b"x-forwarded-for", b"two"), (b"x_forwarded_for", b"forged")]
    assert call(lambda environ: HttpResponse(environ["HTTP_X_FORWARDED_FOR"]), headers=headers)[1]["body"] == b"one,two"
