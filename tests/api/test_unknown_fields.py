"""What a route does not know, it refuses by name."""

from uuid import uuid4

from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from rest_framework import serializers

from apps.api.base import Plain
from apps.api.unknown_fields import Contract, Route
from tests.api.test_sending_back import operations
from tests.routes.world import address


def refused(response):
    assert (response.status_code, response.json()["code"]) == (400, "invalid"), response.content
    return {name: " ".join(problems) for name, problems in response.json()["fields"].items()}


def test_misplaced_filter_schedules_nothing(bot, owner):
    body = {"chat_id": None, "text": "We miss you", "repeat": "daily", "time": "08:00", "silent_days": 7}
    assert [*refused(owner.api("POST", f"bots/{bot.id}/schedules/", body))] == ["silent_days"]
    assert bot.listed("schedules") == []


def test_each_unknown_field_is_named_beside_the_other_faults(owner):
    commands = [{"command": "a", "description": "A"}, {"command": "b", "description": "B", "hidden": True}]
    body = {"name": "A", "systemPrompt": "B", "colour": "red", "commands": commands, "description": "C"}
    assert refused(owner.api("POST", "bots/", body)) == {
        "systemPrompt": "Unknown field. Did you mean `system_prompt`?",
        "system_prompt": "This field is required.",
        "colour": "Unknown field.",
        "commands[1].hidden": "Unknown field.",
        "description": "Unknown field. It goes inside `commands`.",
    }
    assert refused(owner.api("PATCH", "models/", {"replies": {"modle": "x"}}))["replies.modle"].endswith("`model`?")


def test_objects_are_checked_at_any_depth_and_may_hold_what_was_read_there():
    class Filter(Plain):
        days = serializers.IntegerField()

    class Counted(Filter):
        count = serializers.IntegerField()

    class Taken(Plain):
        one = Filter()
        some = serializers.ListField(child=Filter())
        named = serializers.DictField(child=Filter())

    class Read(Plain):
        one = Counted()

    counted = {"days": 1, "count": 2}
    route = Route("PATCH", Contract(Taken, Read, None, None, None), None)
    found = route.in_body({"one": counted, "some": [7, counted], "named": {"a": counted}}, Taken().fields)
    assert [*found] == ["some[1].count", "named[a].count"]


def test_free_form_objects_stay_free(bot):
    assert bot.talk("hi", metadata={"anything": {"at": ["all"]}}) == "re: hi"


def test_flood_of_odd_names_gets_a_short_answer(owner):
    body = {"\ud800\x00": 1, "": 1, "x" * 100_000: 1} | {f"field{n}": 1 for n in range(20_000)}
    response = owner.api("PATCH", "workspace/", body | {"name": "A"})
    assert (len(refused(response)), len(response.content) < 10_000) == (100, True)


def test_upload_takes_only_its_own_parts(bot):
    found = refused(bot.post_file("documents", "a.md", b"A", sendabel=True, chat_id=uuid4()))
    assert found == {"sendabel": "Unknown field. Did you mean `sendable`?", "chat_id": "Unknown field."}
    both = [SimpleUploadedFile(name, b"A") for name in ("a.md", "b.md")]
    assert refused(bot.post_file("documents", "a.md", b"A", file=both)) == {"file": "Give it once."}
    assert bot.listed("documents") == []


def test_route_without_a_body_refuses_one(bot, owner):
    assert "external_id" in refused(owner.api("POST", f"bots/{bot.id}/standings/", {"external_id": "5"}))
    assert "chats" in refused(owner.api("POST", f"bots/{bot.id}/rebuild/", {"chats": [str(uuid4())]}))
    assert "query" in refused(owner.api("GET", f"bots/{bot.id}/table/", {"silent_days": 7}))["silent_days"]
    assert refused(owner.api("DELETE", f"bots/{bot.id}/", ["only-this"]))
    for nothing in (None, {}, b"null"):
        assert owner.api("GET", f"bots/{bot.id}/documents/", nothing).status_code == 200


def test_entry_is_deleted_with_the_seen_version_in_the_body(bot, owner):
    bot.ask("hi")
    for label in ("Dog", "Cat", "Fish"):
        memory = bot.in_chat("POST", "memory/entries/", {"label": label, "value": "Rex"})
    first, second, third = memory["entries"]
    owner.call("PATCH", f"entries/{first['id']}/", {"value": "Tom"})
    for entry, body, status in [
        (first, {"seen_version": memory["version"]}, 409),
        (first, {"seen_version": memory["version"] + 1}, 204),
        (second, second, 204),
        (third, {"value": "Rex"}, 400),
        (third, None, 204),
    ]:
        assert owner.api("DELETE", f"entries/{entry['id']}/", body).status_code == status, body


def test_field_of_an_actions_answer_is_no_option(bot, owner):
    body = {"session_id": "s", "text": "hi", "chat_id": str(uuid4())}
    assert refused(owner.api("POST", f"bots/{bot.id}/messages/", body)).keys() == {"chat_id"}
    restore = f"bots/{bot.id}/prompt-versions/1/restore/"
    assert refused(owner.api("POST", restore, {"name": "A"})) == {"name": "This route does not set this field."}


def test_read_only_field_is_ignored_beside_a_change_and_refused_alone(bot, owner):
    changed = bot.change(name="New", prompt_version=99)
    assert (changed["name"], changed["prompt_version"]) == ("New", 1)
    assert [*refused(owner.api("PATCH", f"bots/{bot.id}/", {"prompt_version": 99}))] == ["prompt_version"]


def test_what_is_meant_for_one_chat_does_not_reach_all(bot, owner):
    bot.ask("hi")
    rule, document, mine = bot.rule("Diet", "No nuts."), bot.upload("a.md", b"A"), {"chat_id": bot.chat()["id"]}
    for method, path, body in (
        ("POST", f"bots/{bot.id}/rules/", {"title": "Pills", "text": "Two a day."}),
        ("PATCH", f"rules/{rule['id']}/", rule),
        ("PATCH", f"documents/{document['id']}/", document | {"sendable": True}),
    ):
        response = owner.api(method, path, body | mine)
        assert (response.status_code, [*response.json()["fields"]]) == (400, ["chat_id"])


def test_misspelt_or_repeated_filter_is_refused(bot, owner):
    table = f"bots/{bot.id}/table/"
    assert refused(owner.api("GET", f"{table}?silent_day=7&q=a&q=b")) == {
        "silent_day": "Unknown query parameter. Did you mean `silent_days`?",
        "q": "Give it once.",
    }
    assert "body" in refused(owner.api("PATCH", f"bots/{bot.id}/?name=A", {}))["name"]
    assert owner.call("GET", "bots/?limit=1&cursor=&format=json")["results"]


def test_every_route_refuses_an_unknown_field_and_an_unknown_parameter(owner, ids):
    for route, found in operations().items():
        path = address(route, ids)[1:]
        for method in found:
            assert [*refused(owner.api(method.upper(), f"{path}?zzz=1"))] == ["zzz"], (method, route)
            if "multipart/form-data" in found[method].get("requestBody", {}).get("content", ()):
                answer = Client().post(f"/api/v1/{path}", {"zzz": 1}, headers={"Authorization": f"Bearer {owner.key}"})
            else:
                answer = owner.api(method.upper(), path, {"zzz": 1})
            assert "zzz" in refused(answer), (method, route)


def test_schema_names_what_may_be_sent_back(service):
    assert "`created_at`" in operations()["bots/"]["post"]["requestBody"]["description"]
