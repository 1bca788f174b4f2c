"""Providers that misbehave on the wire. Each test runs with the operator's key and with an own key."""

import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from apps.llm import transport
from apps.llm.errors import AnswerLost, Misconfigured, Outage
from apps.llm.routes import Route
from tests.fakes.server import Fake

PIECE = b'data: {"choices": [{"delta": {"content": "Hi"}}]}\n\n'
WHOLE = {"choices": [{"message": {"content": "Hi"}, "finish_reason": "stop"}]}


class Scripted(Fake):
    def reset(self):
        self.requests, self.respond = [], lambda request: request.answer(200, WHOLE)

    def handle(self, request, body):
        self.requests.append((request.client_address, {k.lower(): v for k, v in request.headers.items()}))
        self.respond(request)

    def stream(self, events):
        self.respond = lambda request: request.answer(200, events, {"Content-Type": "text/event-stream"})


@pytest.fixture(scope="module")
def scripted():
    return Scripted()


@pytest.fixture
def server(scripted):
    scripted.reset()
    return scripted


@pytest.fixture(params=[False, True], ids=["operator", "own key"])
def ask(request, server):
    def send(text="hi", *, url=server.url, own_key=request.param, seconds=30):
        body, exchange = {"messages": [{"role": "user", "content": text}], "stream": True}, transport.Exchange("sk-1")
        transport.send(Route(url, "sk-1", "talker", own_key), body, exchange, seconds=seconds)
        return exchange.text

    return send


def test_server_that_does_not_stream_is_understood(ask):
    assert ask("half a pair: \ud83d") == "Hi"


def test_stream_is_whole_if_it_ends_in_done_and_its_connection_is_reused(ask, server):
    server.stream(b": waiting\n\ndata:\n\n" + PIECE.replace(b"\n", b"\r\n") + b"data: [DONE]\n\n")
    assert [ask(), ask()] == ["Hi", "Hi"]
    assert len({address for address, _ in server.requests}) == 1


@pytest.mark.parametrize("events", [PIECE, PIECE + b"data: {broken\n\n"])
def test_stream_that_stops_short_is_a_lost_answer(ask, server, events):
    server.stream(events)
    with pytest.raises(AnswerLost):
        ask()


@pytest.mark.parametrize("streamed", [False, True])
def test_error_inside_a_200_is_read(ask, server, streamed):
    failure = {"error": {"code": 402, "message": "No credit"}}
    server.respond = lambda request: request.answer(200, failure)
    if streamed:
        server.stream(PIECE + f"data: {json.dumps(failure)}\n\n".encode())
    with pytest.raises(Misconfigured, match="model_quota"):
        ask()


@pytest.mark.parametrize("kind", ["text/event-stream", "application/json"])
def test_deadline_ends_an_answer_that_trickles(ask, server, kind):
    def trickle(request):
        request.wfile.write(f"HTTP/1.1 200 OK\r\nContent-Type: {kind}\r\nConnection: close\r\n\r\n".encode())
        request.hang_up()
        for _ in range(200):
            request.wfile.write(b": still working\n\n")
            time.sleep(0.05)

    server.respond = trickle
    with pytest.raises(AnswerLost, match="in time"):
        ask(seconds=0.3)


@pytest.mark.parametrize("sent", [b"", b"not HTTP\r\n\r\n", b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{"])
def test_request_that_arrived_may_have_cost_something(ask, server, sent):
    server.respond = lambda request: (request.wfile.write(sent), request.hang_up())
    with pytest.raises(AnswerLost, match="broke off"):
        ask()


def test_refused_connection_has_cost_nothing(ask):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(Outage) as raised:
            ask(url=f"http://127.0.0.1:{closed.getsockname()[1]}")
    assert not isinstance(raised.value, AnswerLost)


def test_calls_do_not_wait_for_a_free_connection(ask, server):
    all_arrived = threading.Barrier(120, timeout=20)
    server.respond = lambda request: (all_arrived.wait(), request.answer(200, WHOLE))
    with ThreadPoolExecutor(120) as threads:
        assert set(threads.map(ask, ["hi"] * 120)) == {"Hi"}


@pytest.mark.parametrize("ask", [True], indirect=True)
def test_own_key_goes_out_with_nothing_of_the_operators_or_of_another_owners(ask, server, monkeypatch):
    monkeypatch.setenv("OPENAI_PROJECT_ID", "secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "authorization: secret\nuser-agent: secret\nX-Gateway: secret")
    server.respond = lambda request: request.answer(200, WHOLE, {"Set-Cookie": "session=secret; Path=/"})
    for _ in range(2):
        ask(url=f"{server.url}/own")
    assert [headers["authorization"] for _, headers in server.requests] == ["Bearer sk-1"] * 2
    assert "secret" not in str(server.requests)
