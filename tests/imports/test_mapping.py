"""A table that waits for its owner to say which column is which."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from apps.imports.models import Import, Sample
from tests.imports.files import csv_of, load, own_rows, stored
from tests.support import catch_up, routine, rows, stored_files, tables_holding, work

TABLE = b"""chat,msg_no,speaker,body,client,mood
anna,2,out,Hello Anna,,
anna,1,in,I am in Zanzibar,Anna Li,glad
boris,1,in,My dog is Rex,Boris,
boris,2,note,call back,,
"""
MAPPING = {"chat": "chat", "order": "msg_no", "speaker": "speaker", "text": "body", "name": "client"}
ROLES = {"IN": "person", "out": "bot", "note": "skip"}


def mapped(bot, state, **mapping):
    bot.owner.call("POST", f"imports/{state['id']}/mapping/", mapping)
    work()
    return bot.owner.call("GET", f"imports/{state['id']}/")


def started(bot, state):
    bot.owner.call("POST", f"imports/{state['id']}/start/", {"cards": False})
    work()
    return bot.owner.call("GET", f"imports/{state['id']}/")


def left_out(state):
    return {entry["cause"]: entry["rows"] for entry in state["left_out"]}


def test_an_unknown_header_waits_is_mapped_shows_the_result_and_is_stored(bot, owner):
    state = load(bot, TABLE, "t.csv")
    assert (state["status"], state["code"], state["awaits_mapping"]) == ("failed", "table_columns", True)
    sample = owner.call("GET", f"imports/{state['id']}/mapping/")
    assert sample["rows"][0] == {"number": 2, "cells": ["anna", "2", "out", "Hello Anna", "", ""]}
    assert (sample["speakers"][0], sample["mapping"]["text"]) == ({"value": "in", "rows": 2}, "body")

    state = mapped(bot, state, **sample["mapping"] | MAPPING | {"roles": ROLES, "person": ""})
    assert (state["awaits_review"], state["found"], bot.chats()) == (True, {"chats": 2, "messages": 3}, [])
    state = started(bot, state)
    assert stored(bot) == {"Anna Li": ["I am in Zanzibar", "Hello Anna"], "Boris": ["My dog is Rex"]}
    assert (state["skipped"], left_out(state), state["unused_columns"]) == (1, {"skipped_speaker": [5]}, ["mood"])
    catch_up()
    assert (tables_holding("call back"), rows(Sample).count(), stored_files()) == ([], 0, [])
    assert owner.api("POST", f"imports/{state['id']}/mapping/", MAPPING).json()["code"] == "not_in_mapping"


def test_a_wrong_mapping_is_explained_and_corrected_without_the_file(bot, owner):
    state = load(bot, TABLE, "t.csv")
    refused = {
        "text": {"text": "nope"},
        "speaker": {"speaker": "chat"},
        "chat": {"chat": ""},
        "answer": {"answer": "mood"},
    }
    for field, change in refused.items():
        assert list(owner.api("POST", f"imports/{state['id']}/mapping/", MAPPING | change).json()["fields"]) == [field]
    failed = {
        "table_role": {"roles": {"in": "person"}},
        "table_two_people": {"chat": "msg_no", "order": ""},
        "table_order": {"order": "mood"},
        "table_empty": {"roles": {}, "other_speakers": "skip"},
    }
    for code, change in failed.items():
        state = mapped(bot, state, **MAPPING | {"roles": ROLES} | change)
        assert (state["code"], state["awaits_mapping"]) == (code, True)
    assert mapped(bot, state, **MAPPING | {"text": "mood"}, roles=ROLES)["found"] == {"chats": 1, "messages": 1}
    assert mapped(bot, state, **MAPPING, roles=ROLES)["found"] == {"chats": 2, "messages": 3}
    assert (bot.chats(), started(bot, state)["messages"]) == ([], 3)


def test_rows_that_cannot_be_read_are_left_out_only_once_the_owner_has_seen_them(bot, owner):
    table = (csv_of(own_rows()) + ",user,whose?\n1,user,one,two").encode()
    state = load(bot, table, "t.csv")
    assert (state["code"], left_out(state), bot.chats()) == ("table_no_session", {"no_chat": [5], "bad_row": [6]}, [])
    state = started(bot, mapped(bot, state, **owner.call("GET", f"imports/{state['id']}/mapping/")["mapping"]))
    assert (state["status"], state["messages"], state["skipped"]) == ("done", 3, 2)
    reviewed = load(bot, table, "t.csv", review=True)
    assert "Row numbers: 5" in owner.browser().get(f"/imports/{reviewed['id']}/").text


def test_rows_that_were_stored_erased_or_too_late_are_listed_too(bot):
    talk = [(chat, "human", "hi") for chat in ("stored", "erased", "live", "new")]
    load(bot, csv_of(own_rows(talk[:2])).encode(), "t.csv", cards=False)
    bot.in_chat("DELETE", chat="erased")
    bot.talk("other words", session="live")
    state = load(bot, csv_of(own_rows(talk)).encode(), "t.csv", cards=False)
    assert (state["messages"], left_out(state)) == (1, {"stored_before": [2], "erased": [3], "occupied": [4]})


@pytest.mark.parametrize("rows_as", ["rules", "passages"])
def test_a_table_of_knowledge_is_mapped_too(bot, rows_as):
    state = load(bot, b"topic,body\nRefunds,Five days.\nRefunds,Five days.", "t.csv", rows_as=rows_as)
    state = started(bot, mapped(bot, state, kind="knowledge", text="body", name="topic"))
    assert (state["kind"], state["messages"], list(left_out(state))) == ("knowledge", 1, ["stored_before"])


def test_the_page_asks_for_the_speakers_of_a_newly_chosen_column(bot, owner):
    browser = owner.browser()
    address = browser.post(f"/bots/{bot.id}/imports/", {"file": SimpleUploadedFile("t.csv", b"a,b,c\n1,Q,hi")}).url
    work()
    form = {"kind": "sessions", "chat": "a", "speaker": "b", "text": "c"}
    assert "already chosen" in browser.post(f"{address}columns/", form | {"text": "a"}).text
    browser.post(f"{address}columns/", form)
    work()
    (speaker,) = browser.get(address, follow=True).context["form"].speakers
    browser.post(f"{address}columns/", form | {speaker.name: "person"})
    work()
    assert (speaker.label, "Chats: 1. Messages: 1." in browser.get(address).text) == ("Q", True)


def test_the_api_explains_a_file_in_the_language_that_is_asked_for(bot, owner):
    address, headers = f"/api/v1/imports/{load(bot, b'', 't.csv')['id']}/", {"Authorization": f"Bearer {owner.key}"}
    assert "файл" in Client().get(address, headers=headers | {"Accept-Language": "ru"}).json()["error"].lower()
    assert "file" in Client().get(address, headers=headers).json()["error"]


def test_a_table_that_nobody_maps_loses_its_file_and_sample(bot, clock):
    load(bot, TABLE, "t.csv")
    for days, holders in ((6, ["imports_sample"]), (2, [])):
        clock.forward(days=days)
        routine("imports.uploads.drop_unconfirmed")
        catch_up()
        assert (tables_holding("Zanzibar"), len(stored_files())) == (holders, len(holders))
    assert [(one["code"], one["awaits_mapping"]) for one in bot.listed("imports")] == [("table_unmapped", False)]


def test_the_oldest_unmapped_table_makes_room_for_a_new_upload(bot, monkeypatch):
    monkeypatch.setattr("apps.imports.uploads.MOST_WAITING", 2)
    for _ in range(3):
        load(bot, TABLE, "t.csv")
    assert [one["awaits_mapping"] for one in bot.listed("imports")] == [False, True, True]


def test_an_erased_chat_leaves_the_sample_and_does_not_come_back(bot, owner):
    bot.talk("hi", session="anna")
    state = load(bot, TABLE, "t.csv")
    bot.in_chat("DELETE", chat="anna")
    assert (tables_holding("Zanzibar"), tables_holding("Rex")) == ([], ["imports_sample"])
    mapped(bot, state, **MAPPING, roles=ROLES)
    assert tables_holding("Zanzibar") == []
    owner.call("DELETE", f"imports/{state['id']}/")
    assert tables_holding("Rex") == []


def test_an_erased_name_leaves_the_speakers_and_the_error(bot, owner):
    bot.talk("hi", session="Zanzibar")
    state = load(bot, b"session_id,role,content\n1,Zanzibar,hello", "t.csv")
    bot.in_chat("DELETE", chat="Zanzibar")
    assert ("Zanzibar" in state["error"], tables_holding("Zanzibar")) == (True, [])


def test_a_table_that_an_earlier_release_listed_by_guessing_asks_when_it_is_started(bot):
    state = mapped(bot, load(bot, TABLE, "t.csv"), **MAPPING, roles=ROLES)
    rows(Sample).all().delete()
    assert (started(bot, state)["awaits_mapping"], rows(Import).get().kind, bot.chats()) == (True, "", [])
    assert started(bot, mapped(bot, state, **MAPPING, roles=ROLES))["messages"] == 3
