"""A client may send back an object that it has read."""

import re

from django.test import Client

from tests.routes.world import address
from tests.support import export_of

# Where an object is read, if the route that takes it has no GET or list of its own that gives it.
READ_AT = {
    "bots/<bot>/blocks/": "bots/<bot>/standings/",
    "chats/<chat>/memory/entries/": "chats/<chat>/memory/",
    "entries/<entry>/": "chats/<chat>/memory/",
    "imports/<import>/mapping/": "imports/<import>/mapping/",
    "members/<member>/": "members/",
    "private-notes/<privatenote>/": "chats/<chat>/private-notes/",
    "site-pages/<sitepage>/": "sites/<site>/pages/",
    "standings/<standing>/": "bots/<bot>/standings/",
    "statements/<statement>/": "bots/<bot>/tasks/",
}
# What has to go with the object, since it is never given out.
ADDED = {"provider-keys/": {"key": "sk-of-the-owner"}, "bots/<bot>/actions/": {"name": "copy"}}
# These take something other than what they give.
ACTIONS = ("bots/<bot>/sync/chats/", "billing/bots/")
NEEDS_A_SERVER = "bots/<bot>/mcp-servers/"


def operations():
    paths = Client().get("/api/v1/schema/").json()["paths"]
    return {re.sub(r"{(\w+?)(_id)?}", r"<\1>", path.removeprefix("/api/v1/")): found for path, found in paths.items()}


def objects_at(owner, route, ids):
    """The bodies for a route, as they are read."""
    read = owner.call("GET", address(READ_AT.get(route, route), ids)[1:])
    if route.endswith("/specialists/"):
        return [{"specialists": read["results"]}]
    if route.endswith("/mapping/"):
        return [read["mapping"] | {"text": read["columns"][1], "single_chat": "one"}]
    found = read["entries"] if "entries/" in route else read.get("results", [read])
    if route.endswith(">/"):
        return [one for one in found if one["id"] == address(route, ids).split("/")[-2]]
    if route.endswith("/rules/"):  # A chat's own rule cannot be made here.
        return [one for one in found if not one["chat_id"]]
    return found


def writable(ids, methods):
    for route, found in operations().items():
        for method in methods & found.keys():
            takes_json = "application/json" in found[method].get("requestBody", {}).get("content", ())
            is_a_list = "Page" in str(found.get("get", {}).get("responses"))
            is_action = route in ACTIONS or (method == "post" and not is_a_list and route not in READ_AT)
            if takes_json and not is_action:
                yield method.upper(), route, address(route, ids)[1:]


def test_every_object_is_taken_back_and_stays_as_it_was(owner, ids):
    for method, route, path in writable(ids, {"patch", "put"}):
        [read] = objects_at(owner, route, ids)
        answer = owner.api(method, path, read)
        assert answer.status_code == 200, (route, answer.content)
        assert objects_at(owner, route, ids) == [read], route


def test_copy_of_every_object_is_taken(owner, ids, website):
    for method, route, path in writable(ids, {"post"}):
        objects = objects_at(owner, route, ids)
        assert objects, route
        if route == NEEDS_A_SERVER:
            continue
        for read in objects:
            here = {"url": website.url} if route.endswith(("actions/", "sites/", "webhooks/")) else {}
            answer = owner.api(method, path, read | ADDED.get(route, {}) | here)
            assert answer.status_code < 300, (route, answer.content)


def test_templates_are_bodies_that_the_api_takes(owner):
    for starter in owner.call("GET", "starters/")["results"]:
        made = owner.call("POST", "bots/", starter["bot"])
        for schedule in starter["schedules"]:
            owner.call("POST", f"bots/{made['id']}/schedules/", schedule)
        owner.call("DELETE", f"bots/{made['id']}/", made)


def test_listed_user_who_is_sent_back_keeps_access(bot, owner):
    bot.change(access="listed", allowed_user_ids=[5])
    [read] = bot.listed("standings")
    path = f"standings/{read['id']}/"
    assert owner.call("PATCH", path, read) == read
    ended = owner.call("PATCH", path, read | {"listed": False})
    assert (ended["ended"], bot.get("")["allowed_user_ids"]) == (True, [])
    assert owner.call("PATCH", path, ended | {"blocked": True}) == ended | {"blocked": True}
    assert not owner.call("PATCH", path, ended | {"invited": True})["ended"]


def test_imported_chat_is_taken_back(bot, owner):
    bot.upload("result.json", export_of([{"text": "Hello", "from": "Anna"}], name="Anna", id=5), "imports", cards=False)
    changed = bot.chats()[0] | {"time_zone": "Asia/Omsk"}
    assert owner.call("PATCH", f"chats/{changed['id']}/", changed) == changed
