import re

import pytest
from django.test import Client

from apps.accounts.models import ApiKey
from tests.knowledge.test_sending import PNG
from tests.routes.test_walk import API, METHODS, OPENAI, SECRET, call, stored, table, unzipped
from tests.routes.world import address, furnish
from tests.support import rows, work
from tests.telegram.test_buttons import over_http

ROUTES = table(API) | table(OPENAI)
LISTS = {"api/v1/bots/", "api/v1/attention/", "openai/v1/models"}
FILE = "api/v1/documents/<document>/file/"
TALKING = {"api/v1/bots/<bot>/messages/", "api/v1/messages/<message>/reply/", FILE, *table(OPENAI)}


def key_for(owner, **limits):
    return owner.call("POST", "keys/", {"name": "limited", **limits})["key"]


def using(key):
    return {"Authorization": f"Bearer {key}"}


def test_key_of_one_bot_reaches_nothing_of_another_or_of_the_workspace(keeper, owner, model, providers):
    key = key_for(owner, bot_id=owner.bot(name="Own").id)
    ids = furnish(keeper, SECRET, model)
    before, keys = stored(), rows(ApiKey).count()
    for route in ROUTES:
        for method in METHODS:
            answer = call(key, method, address(route, ids))
            assert SECRET.lower().encode() not in unzipped(answer.getvalue()).lower(), (method, route)
            if method == "GET" and route in LISTS:
                assert answer.status_code == 200, route
            elif not (method == "POST" and route in table(OPENAI)):
                assert answer.status_code in (403, 404, 405), (method, route)
    assert (stored(), rows(ApiKey).count()) == (before, keys)


def test_key_of_one_bot_reads_all_of_it_but_what_leads_further(keeper, owner, model, providers):
    ids, key = furnish(keeper, SECRET, model), key_for(owner, bot_id=keeper.id)
    for route, statuses in ROUTES.items():
        if "GET" in statuses and re.search("<(bot|chat|message|person|rule|document|import|card|note|item)>", route):
            status = 403 if re.search("/(sync|specialists)/", route) else max(statuses["GET"] % 403, 200)
            assert call(key, "GET", address(route, ids)).status_code == status, route
    assert [one["id"] for one in owner.api("GET", "bots/", **using(key)).json()["results"]] == [keeper.id]
    assert owner.api("PATCH", f"bots/{keeper.id}/", {"name": "New"}, **using(key)).status_code == 200
    for path, body in ((f"bots/{keeper.id}/admin-link/", None), ("keys/", {"name": "x"}), ("bots/", {"name": "x"})):
        assert owner.api("POST", path, body, **using(key)).json()["code"] == "key_limited"


def test_talking_key_is_refused_everywhere_else(keeper, owner, model, providers):
    ids, key = furnish(keeper, SECRET, model), key_for(owner, talking_only=True)
    for route in ROUTES.keys() - TALKING:
        for method in METHODS:
            assert call(key, method, address(route, ids)).json()["code"] == "key_limited", (method, route)
    assert call(key, "GET", f"/api/v1/messages/{ids['asked']}/reply/").status_code == 404  # It came from Telegram.


def test_talking_key_sends_a_message_and_fetches_its_reply(bot, owner, monkeypatch):
    monkeypatch.setattr("apps.api.talking.WAIT_SECONDS", 0)
    key, body = using(key_for(owner, bot_id=bot.id, talking_only=True)), {"session_id": "s", "text": "hi"}
    path = f"messages/{owner.api('POST', f'bots/{bot.id}/messages/', body, **key).json()['message_id']}/reply/"
    assert owner.api("GET", path, **key).status_code == 202
    work()
    assert owner.api("GET", path, **key).json()["reply"].endswith("hi")
    assert owner.api("POST", f"bots/{owner.bot().id}/messages/", body, **key).status_code == 404


def test_talking_key_downloads_only_files_that_api_sessions_were_sent(bot, owner, model):
    model.always("reply", "Here it is.\n[file: Sofa.png]")
    path = f"documents/{bot.upload('Sofa.png', PNG, sendable=True)['id']}/"
    key, others = (using(key_for(owner, bot_id=one.id, talking_only=True)) for one in (bot, owner.bot()))
    bot.ask("Show me")
    assert owner.api("GET", f"{path}file/", **key).status_code == 404
    over_http(bot, "Show me")
    assert owner.api("GET", f"{path}file/", **key).getvalue() == PNG
    assert owner.api("GET", f"{path}file/", **others).status_code == 404
    owner.call("PATCH", path, {"sendable": False})
    assert owner.api("GET", f"{path}file/", **key).status_code == 404


@pytest.mark.parametrize("erased_at_once", [True, False])
def test_key_dies_with_its_bot(bot, owner, monkeypatch, erased_at_once):
    key = key_for(owner, bot_id=bot.id)
    if not erased_at_once:
        monkeypatch.setattr("apps.bots.deletion._erase_some", lambda _: True)
    owner.call("DELETE", f"bots/{bot.id}/")
    assert owner.api("GET", "bots/", **using(key)).status_code == 401
    assert [one["name"] for one in owner.call("GET", "keys/")["results"]] == ["tests"]


def test_key_is_limited_only_to_a_bot_of_its_workspace(owner, stranger):
    theirs = stranger.bot().id
    assert list(owner.api("POST", "keys/", {"name": "x", "bot_id": theirs}).json()["fields"]) == ["bot_id"]
    owner.browser().post("/keys/", {"name": "x", "bot": theirs})
    assert not rows(ApiKey).filter(name="x").exists()


def test_web_admin_makes_a_limited_key_and_shows_its_limits(bot, owner):
    page = owner.browser().post("/keys/", {"name": "shop", "bot": bot.id, "talking_only": "on"}).text
    assert re.search("shop .*For talking only.*Diary", page)
    listed = owner.call("GET", "keys/")["results"][-1]
    assert (listed["bot_id"], listed["talking_only"]) == (bot.id, True)
    key = re.search(r"rmb_[\w-]+", page)[0]
    assert Client().get("/openai/v1/models", headers=using(key)).json()["data"][0]["name"] == "Diary"
