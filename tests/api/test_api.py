from concurrent.futures import ThreadPoolExecutor

import pytest
from django.test import Client

from apps.api import talking
from tests.support import at_once, in_thread, work
from tests.waiting import eventually


def post(owner, bot, body, **headers):
    """Post a message while a worker runs."""
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(in_thread, lambda: owner.api("POST", f"bots/{bot.id}/messages/", body, **headers))
        eventually(lambda: work() or waiting.done())
    return waiting.result()


def test_bot_is_created_read_changed_and_deleted(owner):
    made = owner.api("POST", "bots/", {"name": "Кинолог", "system_prompt": "Ты кинолог."})
    path = f"bots/{made.json()['id']}/"
    assert (made.status_code, made.json()["language"], made.json()["telegram"]) == (201, "ru", None)
    changed = owner.call("PATCH", path, {"temperature": 0.5, "time_zone": "Europe/Moscow"})
    assert changed == made.json() | {"temperature": 0.5, "time_zone": "Europe/Moscow"} == owner.call("GET", path)
    assert owner.api("DELETE", path).status_code == 204
    assert owner.api("GET", path).status_code == 404


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("name", "", "blank"),
        ("system_prompt", "я" * 32_001, "32000"),
        ("system_prompt", "My token is 123456789:" + "a" * 35, "token field"),
        ("memory_prompt", "x" * 4001, "4000"),
        ("temperature", 2.1, "between 0 and 2"),
        ("temperature", "NaN", ""),
        ("time_zone", "../etc/passwd", "not a known time zone"),
        ("language", "de", "not a valid choice"),
        ("allowed_user_ids", ["@name"], "integer"),
        ("allowed_user_ids", [2**70], "less than"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_bad_field_is_named(owner, field, value, cause):
    response = owner.api("POST", "bots/", {"name": "A", "system_prompt": "B", field: value})
    assert (response.status_code, response.json()["code"]) == (400, "invalid")
    assert cause in response.json()["fields"][field][0]


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("POST", "bots/", b"{", 400),
        ("POST", "bots/", b"[1]", 400),
        ("POST", "bots/", b"null", 400),
        ("POST", "bots/", b'{"temperature": 1e999}', 400),
        ("POST", "bots/", b"[" * 100_000, 400),
        ("POST", "bots/", b" " * (2**20 + 1), 413),
        ("PUT", "bots/", None, 405),
        ("GET", "bots/nonsense/", None, 404),
        ("POST", "bots", None, 404),
        ("GET", "bots/?cursor=cD14", None, 400),
        ("GET", "bots/?cursor=cD0yMDI2LTAxLTAxVDAwOjAwJTJCMjM6MDA%3D", None, 400),
    ],
    ids=range(11),
)
def test_every_error_has_one_shape(owner, method, path, body, status):
    response = owner.api(method, path, body)
    assert (response.status_code, set(response.json())) == (status, {"code", "detail", "fields"})


@pytest.mark.parametrize("header", ["", "Bearer", "Bearer wrong", "Basic abc"])
def test_request_without_a_good_key_is_refused(service, header):
    assert Client().get("/api/v1/bots/", headers={"Authorization": header}).status_code == 401


def test_stranger_reaches_nothing(bot, stranger):
    bot.ask("hi")
    chat = bot.chat()["id"]
    routes = {
        f"bots/{bot.id}/": ["GET", "PATCH", "DELETE"],
        f"bots/{bot.id}/chats/": ["GET"],
        f"bots/{bot.id}/messages/": ["POST"],
        f"chats/{chat}/messages/": ["GET"],
        f"chats/{chat}/memory/": ["GET", "PUT"],
    }
    assert {stranger.api(method, path).status_code for path in routes for method in routes[path]} == {404}
    assert stranger.call("GET", "bots/")["results"] == []


def test_sessions_have_their_own_history_and_commands(bot, owner, model):
    body = {"session_id": "a", "text": "green tea", "user_id": "u1", "metadata": {"page": "/shop\x00"}}
    answer = post(owner, bot, body).json()
    post(owner, bot, {"session_id": 7, "text": "hi"})
    assert (answer["reply"], answer["chat_id"]) == ("re: green tea", bot.chat("a")["id"])
    first = bot.messages("a")[0]
    assert (first["id"], first["user_id"], first["metadata"]) == (answer["message_id"], "u1", {"page": "/shop"})
    assert "green tea" not in model.seen("reply")[-1].text
    assert "erased" in post(owner, bot, {"session_id": "a", "text": "/forget all"}).json()["reply"]
    assert bot.account.sent == []


def test_idempotency_key_stores_once_and_repeats_the_answer(bot, owner):
    body, key = {"session_id": "s", "text": "hi"}, {"Idempotency-Key": "k1"}
    answers = at_once(lambda _: post(owner, bot, body, **key).json(), range(3))
    assert answers == [answers[0]] * 3
    assert len(bot.messages("s")) == 2
    assert post(owner, bot, body | {"text": "other"}, **key).status_code == 409


def test_slow_reply_gives_202_and_is_not_lost(bot, owner, monkeypatch):
    monkeypatch.setattr(talking, "WAIT_SECONDS", 0.1)
    response = owner.api("POST", f"bots/{bot.id}/messages/", {"session_id": "s", "text": "hi"})
    assert (response.status_code, response.json()["reply"]) == (202, None)
    work()
    assert bot.messages("s")[1]["text"] == "re: hi"


def test_lists_are_paged(bot, owner):
    for number in range(5):
        bot.write(f"m{number}")
    page, texts = {"next": f"chats/{bot.chat()['id']}/messages/?limit=2"}, []
    while page["next"]:
        page = owner.call("GET", page["next"])
        texts.append([message["text"] for message in page["results"]])
    assert texts == [["m0", "m1"], ["m2", "m3"], ["m4"]]
