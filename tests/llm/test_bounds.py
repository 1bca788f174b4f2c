"""A provider's answer is read only so far, and a key goes only to its own address."""

import gzip
import json

import pytest
from django.core.management import call_command

from apps.llm import transport
from apps.llm.errors import Misconfigured, Outage, TooLarge
from apps.llm.models import Provider
from apps.llm.routes import Route
from tests.llm.test_transport import WHOLE, Scripted
from tests.support import work

MEGABYTE = 1024 * 1024
JSON, EVENTS = "application/json", "text/event-stream"
CALLS = {
    "chat": lambda route: transport.send(route, {}, transport.Exchange(route.key, deltas=[]), seconds=30),
    "embedding": lambda route: transport.request_embeddings(route, ["hi"], seconds=30),
    "transcription": lambda route: transport.request_transcription(route, "a.ogg", b"sound", seconds=30),
    "web": lambda route: transport.send_for_response(route, {}, seconds=30),
}


class AnyBody(Scripted):
    def parse(self, body):
        return body


@pytest.fixture(scope="module")
def servers():
    return AnyBody(), AnyBody()


@pytest.fixture
def server(servers):
    servers[0].reset()
    return servers[0]


@pytest.fixture
def elsewhere(servers):
    servers[1].reset()
    return servers[1]


@pytest.fixture(params=[False, True], ids=["operator", "own key"])
def route(request, server):
    return Route(server.url, "sk-1", "talker", request.param)


def endless(piece, *, kind=JSON, status=200, start=b"", headers=""):
    def respond(request):
        request.hang_up()
        head = f"HTTP/1.1 {status} X\r\nContent-Type: {kind}\r\n{headers}Connection: close\r\n\r\n"
        request.wfile.write(head.encode() + start)
        while True:
            request.wfile.write(piece)

    return respond


def event(**delta):
    return f"data: {json.dumps({'choices': [{'delta': delta}]})}\n\n".encode()


@pytest.mark.parametrize("call", CALLS)
@pytest.mark.parametrize("packed", [False, True])
def test_endless_answer_is_too_large(route, server, call, packed):
    spaces = b" " * MEGABYTE
    server.respond = endless(gzip.compress(spaces), headers="Content-Encoding: gzip\r\n") if packed else endless(spaces)
    with pytest.raises(TooLarge):
        CALLS[call](route)


@pytest.mark.parametrize(
    "respond",
    [
        endless(b"a" * 10_000, kind=EVENTS, start=b"data: "),
        endless(event(content="a" * 1000), kind=EVENTS),
        endless(event(reasoning="a" * 100_000), kind=EVENTS),
        endless(gzip.compress((b":" + b" " * 9999 + b"\n\n") * 100), kind=EVENTS, headers="Content-Encoding: gzip\r\n"),
    ],
    ids=["one line", "text", "reasoning", "packed comments"],
)
def test_endless_stream_is_too_large(route, server, respond):
    server.respond = respond
    with pytest.raises(TooLarge):
        CALLS["chat"](route)


def test_huge_tool_call_is_too_large(route, server):
    call = {"id": "1", "function": {"name": "note", "arguments": "a" * 500_000}}
    server.stream(event(tool_calls=[call]) * 3 + b"data: [DONE]\n\n")
    with pytest.raises(TooLarge):
        CALLS["chat"](route)


@pytest.mark.parametrize("call", CALLS)
def test_endless_error_is_known_by_its_status(route, server, call):
    server.respond = endless(b"a" * 10_000, status=429, headers="Retry-After: 7\r\n")
    with pytest.raises(Outage) as raised:
        CALLS[call](route)
    assert (raised.value.detail, raised.value.retry_after) == ("HTTP 429", 7)


def test_redirect_on_the_same_server_is_followed_without_reading_its_body(route, server):
    moved = endless(b"a" * 10_000, status=307, headers="Location: /new\r\n")
    server.respond = lambda request: request.answer(200, WHOLE) if request.path == "/new" else moved(request)
    CALLS["chat"](route)
    assert [headers["authorization"] for _, headers in server.requests] == ["Bearer sk-1"] * 2


@pytest.mark.parametrize("call", CALLS)
def test_redirect_to_another_server_is_refused(route, server, elsewhere, call):
    server.respond = lambda request: request.answer(307, {}, {"Location": elsewhere.url})
    with pytest.raises(Misconfigured, match="model_redirect"):
        CALLS[call](route)
    assert elsewhere.requests == []


def test_headers_for_the_chat_provider_go_to_no_other_of_the_operators(server, elsewhere, settings, monkeypatch):
    settings.OPENAI_BASE_URL = server.url
    for name in ("OPENAI_API_KEY", "OPENAI_ADMIN_KEY", "OPENAI_ORG_ID", "OPENAI_PROJECT_ID"):
        monkeypatch.setenv(name, "secret")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Gateway: secret")
    for one in (server, elsewhere):
        one.respond = lambda request: request.answer(200, {"text": "hi"})
        for call in ("web", "transcription"):
            CALLS[call](Route(f"{one.url}/fresh", "", "talker"))
    assert ["secret" in str(one.requests) for one in (server, elsewhere)] == [True, False]


def test_answer_that_is_too_large_gets_a_notice_and_is_charged_and_not_asked_for_again(bot, owner, model):
    model.next("reply", "a" * 300_000)
    assert bot.ask("hi").startswith("Sorry, I cannot answer right now")
    assert (bot.problems(), len(model.seen("reply"))) == (["model_too_large"], 1)
    assert owner.billing()["tokens"]["used"] > 50_000


@pytest.mark.usefixtures("providers")
def test_own_key_does_not_follow_its_provider_to_another_server_until_it_is_saved_again(bot, owner, model, elsewhere):
    key = {"provider": "full", "key": "sk-the-owners-1234"}
    owner.call("POST", "provider-keys/", key)
    for target in (["llm", "0003"], []):  # A key from before addresses were stored.
        call_command("migrate", *target, verbosity=0)
    Provider.objects.filter(slug="full").update(base_url=f"{model.url}/v2")
    assert bot.ask("hi") == "re: hi"

    model.calls.clear()
    Provider.objects.filter(slug="full").update(base_url=elsewhere.url)
    assert bot.ask("hi").startswith("Sorry")
    refused = owner.api("PATCH", "models/", {"cards": {"provider": "full", "model": "other"}})
    assert ("new address" in refused.text, set(bot.problems())) == (True, {"own_model_moved"})
    assert (elsewhere.requests, model.calls) == ([], [])

    owner.call("POST", "provider-keys/", key)
    bot.write("hi")
    work("turn")
    assert bot.account.sent[-1]["text"] == "Hi"
