"""Requests past a limit, against the real web server. A body that is never finished shows that none is waited for."""

import json
from urllib.parse import urlsplit

import pytest

from tests.fakes.stripe import signature
from tests.web.server import headers_of, serving

MEGABYTE = 1024 * 1024
CHUNKED = {"Transfer-Encoding": "chunked"}
MULTIPART = {"Content-Type": "multipart/form-data; boundary=b"}


@pytest.fixture
def post(bot, stripe, tmp_path):
    with serving(tmp_path, **stripe.settings) as server:
        usual = {"X-Telegram-Bot-Api-Secret-Token": bot.account.webhook["secret_token"], **headers_of(bot.owner)}
        yield lambda path, body, headers=None, method="POST": server.ask(method, path, body, usual | (headers or {}))


def chunks(*pieces):
    return b"".join(b"%x\r\n%s\r\n" % (len(piece), piece) for piece in pieces)


def test_every_door_refuses_what_is_past_its_limit(post, bot):
    api, telegram = f"/api/v1/bots/{bot.id}/", urlsplit(bot.account.webhook["url"]).path
    unfinished = chunks(b" " * MEGABYTE, b" " * 1000)

    for path in (f"{api}messages/", telegram, "/webhooks/stripe/"):
        for body, headers in ((unfinished, CHUNKED), (b"{", {"Content-Length": str(10**10)})):
            status, text = post(path, body, headers)
            assert (status, "1 MB" in text) == (413, True), (path, headers)
    for route, size, named in (("documents", 22 * MEGABYTE, "20 MB"), ("imports", 2050 * MEGABYTE, "2 GB")):
        status, text = post(f"{api}{route}/", b"--b", MULTIPART | {"Content-Length": str(size)})
        assert (status, named in text) == (413, True)
        assert post(f"{api}{route}/", unfinished, MULTIPART | CHUNKED)[0] == 411

    for levels in (101, 450, 400_000):
        deep = b'{"id": "evt_1", "update_id": 1, "metadata": {"a": %s%s}}' % (b"[" * levels, b"]" * levels)
        status, text = post(f"{api}messages/", deep)
        assert (status, "100 levels" in text) == (400, True)
        assert post(telegram, deep)[0] in (200, 400)
        assert post("/webhooks/stripe/", deep, {"Stripe-Signature": signature(deep)})[0] == 400
    assert bot.chats() == []

    assert post(api, chunks(b'{"name":', b'"In pieces"}', b""), CHUNKED, "PATCH")[0] == 200
    assert post(telegram, chunks(json.dumps(bot.account.update("in pieces")).encode(), b""), CHUNKED)[0] == 200
    assert (bot.get("")["name"], bot.messages()[0]["text"]) == ("In pieces", "in pieces")

    for method, path, field, most in (
        ("PATCH", api, "system_prompt", 32_000),
        ("PATCH", api, "memory_prompt", 4000),
        ("POST", f"{api}messages/", "text", 32_000),
        ("PUT", f"/api/v1/chats/{bot.chat()['id']}/memory/", "text", 4000),
    ):
        session = {"session_id": "s"} if method == "POST" else {}
        status, text = post(path, json.dumps(session | {field: "x" * (most + 1)}), method=method)
        assert (status, str(most) in text.replace(",", "")) == (400, True), text
