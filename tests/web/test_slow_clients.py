"""Clients on a slow line, against the real web server."""

import json
import select
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from django.conf import settings
from django.contrib.staticfiles import finders

from apps.core.uploads import MEGABYTE
from tests.support import work
from tests.waiting import eventually
from tests.web.server import answer_on, headers_of, serving

FORM = {"Content-Type": "multipart/form-data; boundary=b"}
TOKEN = "a" * 32
FILE = b'--b\r\nContent-Disposition: form-data; name="file"; filename="a.txt"\r\n\r\n'
START = f'--b\r\nContent-Disposition: form-data; name="csrfmiddlewaretoken"\r\n\r\n{TOKEN}\r\n'.encode() + FILE
END = b"\r\n--b--\r\n"


@pytest.fixture
def server(bot, tmp_path):
    with serving(tmp_path) as server:
        yield server


def form_of(size, start=START):
    return FORM | {"Content-Length": len(start) + size + len(END)}


def cookies_of(owner):
    return {"Cookie": f"csrftoken={TOKEN}; sessionid={owner.browser().cookies[settings.SESSION_COOKIE_NAME].value}"}


def answered(clients):
    return select.select(clients, [], [], 0)[0]


def check_others_are_served(server, stranger):
    other = stranger.bot()
    assert server.deliver(other, other.account.update("hi")) == 200
    assert server.ask("GET", "/api/v1/bots/", headers=headers_of(stranger))[0] == 200
    assert server.ask("GET", f"/bots/{other.id}/documents/", headers=cookies_of(stranger))[0] == 200
    assert "Postgres" not in server.ask("GET", "/healthz")[1]
    upload = FILE + b"word " * MEGABYTE + END
    assert server.ask("POST", f"/api/v1/bots/{other.id}/documents/", upload, headers_of(stranger) | FORM)[0] == 201


def test_slow_bodies_stop_nobody_and_are_taken_when_they_end(server, bot, owner, stranger):
    key, cookies, documents = headers_of(owner), cookies_of(owner), f"/bots/{bot.id}/documents/"
    update = json.dumps(bot.account.update("slowly")).encode()
    webhook = urlsplit(bot.account.webhook["url"]).path
    secret = {"X-Telegram-Bot-Api-Secret-Token": bot.account.webhook["secret_token"]}
    for _ in range(40):
        update_on_its_way = server.begin("POST", webhook, secret | {"Content-Length": len(update)}, update[:9])
        server.begin("POST", "/webhooks/stripe/", {"Transfer-Encoding": "chunked"}, b"1\r\n{\r\n")
        server.begin("POST", f"/api/v1/bots/{bot.id}/messages/", key | {"Content-Length": 500}, b"{")
        server.begin("POST", "/accounts/login/", cookies | form_of(5000), START)
    size = 2 * MEGABYTE
    by_api = [server.begin("POST", f"/api/v1{documents}", key | form_of(size, FILE), FILE) for _ in range(12)]
    by_page = [server.begin("POST", documents, cookies | form_of(size), START) for _ in range(12)]

    eventually(lambda: len(answered(by_api + by_page)) == 24 - 16)
    check_others_are_served(server, stranger)
    assert server.ask("GET", "/api/v1/bots/", headers=key)[0] == 200

    refused = answered(by_api + by_page)
    assert {answer_on(client).status for client in refused} == {429}
    update_on_its_way.sendall(update[9:])
    assert (answer_on(update_on_its_way).status, bot.messages()[0]["text"]) == (200, "slowly")
    for clients, letter, status in ((by_api, b"a", 201), (by_page, b"b", 302)):
        client = next(one for one in clients if one not in refused)
        client.sendall(letter * size + END)
        assert answer_on(client).status == status
    assert [document["size"] for document in bot.get("documents/")["results"]] == [size, size]


def test_large_body_is_refused_unread_unless_its_sender_may_upload_it(server, bot, owner, stranger):
    page, large, cookies = f"/bots/{bot.id}/imports/", form_of(100 * MEGABYTE), cookies_of(owner)

    def outcome(path, headers):
        answer = answer_on(server.begin("POST", path, headers, START))
        return answer.status, answer.getheader("Location", "").partition("?")[0]

    assert outcome(f"/api/v1{page}", large) == (401, "")
    assert outcome(f"/api/v1{page}", headers_of(stranger) | large) == (404, "")
    assert outcome(page, {"Cookie": f"csrftoken={TOKEN}"} | large) == (302, "/accounts/login/")
    assert outcome(page, cookies_of(stranger) | large) == (404, "")
    assert outcome(page, cookies_of(owner.colleague("viewer")) | large) == (403, "")
    assert outcome(page, cookies | form_of(3000 * MEGABYTE)) == (302, page)
    assert outcome("/accounts/login/", cookies | large) == outcome("/nowhere/", cookies | large) == (413, "")
    owner.set_plan("free")
    assert outcome(page, cookies | large) == (302, page)


def test_slow_readers_stop_nobody_and_give_their_places_back(server, bot, owner, stranger):
    text, key = b"word " * 3 * MEGABYTE, headers_of(owner)
    made = server.ask("POST", f"/api/v1/bots/{bot.id}/documents/", FILE + text + END, key | FORM)[1]
    path = f"/api/v1/documents/{json.loads(made)['id']}/file/"

    clients = [server.begin("GET", path, key) for _ in range(20)]
    answers = [answer_on(client) for client in clients]
    assert sorted(answer.status for answer in answers) == [200] * 16 + [429] * 4
    check_others_are_served(server, stranger)

    for one in (*answers, *clients):
        one.close()
    eventually(lambda: all(one.status == 200 for one in [answer_on(server.begin("GET", path, key)) for _ in range(2)]))
    assert answer_on(server.begin("GET", path, key)).read() == text


def test_large_static_file_is_sent_whole_to_many_slow_readers_at_one_address(server):
    name = "drf_spectacular_sidecar/swagger-ui-dist/swagger-ui-bundle.js"
    content = Path(finders.find(name)).read_bytes()
    headers = [{}] * 40 + [{"Range": "bytes=0-9"}]
    answers = [answer_on(client) for client in [server.begin("GET", f"/static/{name}", one) for one in headers]]
    assert {(answer.status, answer.read() == content) for answer in answers} == {(200, True)}
    assert server.ask("HEAD", f"/static/{name}") == (200, "")


def test_request_under_way_is_answered_while_the_server_stops(server, bot, owner):
    body = json.dumps({"session_id": "s", "text": "hi"}).encode()
    caller = server.begin(
        "POST", f"/api/v1/bots/{bot.id}/messages/", headers_of(owner) | {"Content-Length": len(body)}, body
    )
    eventually(bot.chats)
    server.process.terminate()
    eventually(lambda: not server.listens())
    work()
    assert json.load(answer_on(caller))["reply"] == "re: hi"
