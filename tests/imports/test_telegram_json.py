import json
import re

import pytest

from apps.core.models import Job
from apps.imports import job, uploads
from apps.imports.storing.histories import History
from tests.imports.files import load, stored
from tests.support import catch_up, export_of, routine, stored_files, work

PLAIN = export_of(["Привет", "hello"])


def texts(bot, chat=2):
    return [message["text"] for message in bot.messages(chat)]


def test_an_export_becomes_a_chat_of_its_own_that_nobody_answers(bot, owner, model):
    bot.ask("live", chat=2)
    content = export_of(
        [
            ["see ", {"type": "link", "text": "example.com"}],
            {"type": "service", "action": "pin_message"},
            {"photo": "(File not included.)", "text": ""},
            {"rich_message": {"blocks": [{"text": "rich"}]}},
            {"text": "nul\u0000", "from": None, "from_id": "channel5"},
        ]
    )
    state = load(bot, content)
    assert (state["status"], state["chats"], state["messages"], state["percent"]) == ("done", 1, 4, 100)
    live, chat = bot.chats()
    assert [(one["channel"], one["external_id"]) for one in (live, chat)] == [("telegram", "2"), ("import", "2")]
    messages = owner.call("GET", f"chats/{chat['id']}/messages/")["results"]
    assert [(m["external_id"], m["text"], m["attachment"], m["user_id"]) for m in messages] == [
        ("1", "see example.com", "", "2"),
        ("3", "", "photo", "2"),
        ("4", "rich", "", "1"),
        ("5", "nul", "", "-1005"),
    ]
    catch_up()
    routine("chats.activity.count_everywhere")
    assert (len(model.seen("reply")), stored_files()) == (1, [])
    assert sum(day["messages"] for day in bot.get("activity/")["results"]) == 1
    assert owner.api("PATCH", f"chats/{chat['id']}/", {"paused": True}).json()["code"] == "imported"


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbf" + PLAIN,
        PLAIN.decode().encode("utf-16"),
        json.dumps(dict(reversed(json.loads(PLAIN).items())), indent=1, ensure_ascii=False)
        .replace("\n", "\r\n")
        .encode(),
        json.dumps(json.loads(PLAIN), ensure_ascii=False).encode("cp1251"),
        re.sub(rb'("id": \d+)', rb"\1.0", PLAIN),
        re.sub(rb'"\w+":', lambda key: key[0].upper(), PLAIN),
        json.dumps({"personal_information": {"user_id": 1}, "chats": {"list": [json.loads(PLAIN)]}}).encode(),
    ],
    ids=["mark", "utf-16", "keys reversed", "windows", "decimals", "capitals", "whole account"],
)
def test_it_is_the_same_chat_however_it_was_saved(bot, content):
    assert load(bot, content)["messages"] == 2
    assert (load(bot, PLAIN)["messages"], texts(bot)) == (0, ["Привет", "hello"])


def test_a_newer_export_adds_only_what_is_new_and_another_account_stays_apart(bot):
    load(bot, PLAIN)
    assert (load(bot, export_of(["Привет", "hello", "more"]))["messages"], len(texts(bot))) == (1, 3)
    load(bot, PLAIN.replace(b"user1", b"user9"))
    assert len(bot.chats()) == 2


def test_an_old_exports_times_are_read_in_the_bots_zone(bot):
    bot.change(time_zone="Europe/Moscow")
    load(bot, export_of([{"text": "old", "date_unixtime": None, "date": "2020-01-01T03:00:00"}]))
    assert bot.messages(2)[0]["sent_at"] == "2020-01-01T00:00:00Z"


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"", "export_not_json"),
        (PLAIN[:-9], "export_not_json"),
        (b"\xff\xd8\xff", "export_not_json"),
        (b"<!DOCTYPE html>", "export_html"),
        (b"[1, 2]", "export_unknown"),
        (b'{"messages": [{"role": "user"}]}', "export_bad_message"),
        (export_of(["fine", {"date_unixtime": "soon"}]), "export_bad_message"),
        (export_of(["fine", {"text": 5}]), "export_bad_message"),
    ],
)
def test_a_bad_file_is_explained_and_refuses_store(bot, content, code):
    state = load(bot, content)
    catch_up()
    assert (state["status"], state["code"], bot.chats(), stored_files()) == ("failed", code, [], [])


@pytest.mark.crashes
def test_after_a_crash_it_goes_on_without_repeats(bot, monkeypatch):
    add, calls = History.add, []

    def dies_once(*arguments):
        calls.append(1)
        return 1 / 0 if len(calls) == 2 else add(*arguments)

    monkeypatch.setattr(job, "MESSAGES_AT_ONCE", 2)
    monkeypatch.setattr(History, "add", dies_once)
    assert load(bot, export_of([*"abcde"]))["status"] == "running"
    work(retries=1)
    assert (bot.get("imports/")["results"][0]["messages"], texts(bot), Job.objects.count()) == (5, [*"abcde"], 0)


def test_it_needs_plus_and_keeps_to_its_limit(bot, owner, monkeypatch):
    monkeypatch.setattr(uploads, "LARGEST", 9)
    assert bot.post_file("imports", "result.json", PLAIN).status_code == 413
    owner.set_plan("free")
    assert bot.post_file("imports", "result.json", PLAIN).json()["code"] == "plus_required"


def test_exports_of_any_year_fill_one_chat(bot):
    new = json.loads(export_of(["one", "two", "three"]))
    shifted = [one | {"from_id": 2**32 + int(one["from_id"][4:])} for one in new["messages"]]
    oldest = {"name": "Anna then", "type": "personal_chat", "messages": shifted[:1]}
    for export in ({"chats": {"list": [oldest]}}, new | {"id": 2**32 + 2, "messages": shifted[:2]}, new):
        assert load(bot, json.dumps(export).encode())["messages"] == 1
    assert (stored(bot), [one["user_id"] for one in bot.messages(2)]) == (
        {"Anna then": ["one", "two", "three"]},
        ["2", "1", "2"],
    )


def test_a_contact_a_poll_and_a_place_keep_their_words(bot):
    contact = {"contact_information": {"first_name": "Oleg", "last_name": "", "phone_number": "+7 900"}}
    place = {"location_information": {}, "place_name": "Cafe", "address": "1 High St"}
    load(bot, export_of([contact, {"poll": {"question": "When?"}}, place]))
    assert texts(bot) == ["Oleg, +7 900", "When?", "Cafe, 1 High St"]
