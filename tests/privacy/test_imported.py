"""Erasure reaches imported histories, and no later import or sync undoes it."""

import json
import time

import pytest

from tests.imports.files import TALK, csv_of, load, own_rows, page_of, stored
from tests.imports.test_sync import ANNA, network, night, synced  # noqa: F401
from tests.privacy.test_retention import pass_time
from tests.support import export_of, tables_holding, work

SAID = ["Zanzibar", "Boris answers"]
NEWER = [*SAID, "Zanzibar again", "Boris again"]
CLUB = {"name": "Club", "type": "private_supergroup", "id": 1234567890}
LIVE_CLUB = -1001234567890
FORMS = {"result.json": export_of, "messages.html": page_of}


def load_as(bot, name, texts):
    return load(bot, FORMS[name](texts), name, cards=False)


def erase_speaker(bot, name):
    (chat,) = bot.chats()
    people = bot.owner.call("GET", f"chats/{chat['id']}/people/")["results"]
    bot.owner.call("DELETE", f"people/{next(one['id'] for one in people if one['name'] == name)}/")


def test_a_persons_export_and_erasure_reach_their_imported_messages(bot, owner):
    load(bot, export_of(SAID, **CLUB), cards=False)
    bot.ask("hello", chat=2)
    path = f"people/{bot.person(2, chat=2)['id']}/"
    exported = json.dumps(owner.call("GET", f"{path}export/"))
    assert ("Zanzibar" in exported, "Boris" in exported) == (True, False)
    owner.call("DELETE", path)
    assert (stored(bot), tables_holding("Anna")) == ({"Club": ["Boris answers"]}, [])
    assert bot.ask("I am back", chat=2) == "re: I am back"


def test_a_full_name_finds_a_person_in_an_export_without_ids(bot, owner):
    load(bot, page_of(SAID, title="Club").replace(b"Anna", b"Anna Li"), "messages.html", cards=False)
    bot.ask("hello", chat=2, **{"from": {"id": 2, "first_name": "Anna", "last_name": "Li"}})
    owner.call("DELETE", f"people/{bot.person(2, chat=2)['id']}/")
    other = page_of(SAID, title="Choir", start=1_600_000_000).replace(b"Anna", b"Anna Li")
    load(bot, other, "messages.html", cards=False)
    assert stored(bot) == {"Club": ["Boris answers"], "Choir": ["Boris answers"]}


def test_a_name_that_two_accounts_have_finds_nobody_in_an_export_without_ids(bot, owner):
    load(bot, page_of(SAID, title="Club").replace(b"Anna", b"Anna Li"), "messages.html", cards=False)
    for user in (2, 3):
        bot.ask("hello", chat=user, **{"from": {"id": user, "first_name": "Anna", "last_name": "Li"}})
    owner.call("DELETE", f"people/{bot.person(2, chat=2)['id']}/")
    load(bot, page_of(NEWER, title="Club").replace(b"Anna", b"Anna Li"), "messages.html", cards=False)
    assert stored(bot)["Club"] == NEWER


def test_forgetting_a_fact_reaches_the_senders_messages_in_the_groups_imported_history(bot):
    export = export_of(["Zanzibar is home", "I saw Zanzibar", "I like chess"], **CLUB)
    load(bot, export, cards=False)
    assert bot.ask("/forget Zanzibar", chat=LIVE_CLUB, user=2).startswith("Done")
    assert load(bot, export, cards=False)["erased"] == 1
    assert [message["text"] for message in bot.messages(CLUB["id"])] == ["I saw Zanzibar", "I like chess"]


@pytest.mark.parametrize("deleted", [False, True])
@pytest.mark.parametrize("second", FORMS)
@pytest.mark.parametrize("first", FORMS)
def test_a_newer_export_leaves_an_erased_person_out(bot, owner, first, second, deleted):
    made = load_as(bot, first, SAID)
    erase_speaker(bot, "Anna")
    if deleted:
        owner.call("DELETE", f"imports/{made['id']}/")
        work(retries=1)
    again = load_as(bot, second, NEWER)
    assert (again["erased"], list(stored(bot).values())) == (2, [["Boris answers", "Boris again"]])
    assert (tables_holding("Zanzibar"), tables_holding("Anna")) == ([], [])
    assert "erased or forgotten: 2." in owner.browser().get(f"/imports/{again['id']}/").text


def test_what_an_erased_person_says_after_coming_back_is_imported(bot):
    load(bot, export_of(SAID, **CLUB), cards=False)
    erase_speaker(bot, "Anna")
    bot.ask("I am back", chat=2)
    load(bot, export_of([*SAID, {"text": "news", "date_unixtime": int(time.time()) + 60}], **CLUB), cards=False)
    assert stored(bot)["Club"] == ["Boris answers", "news"]


@pytest.mark.parametrize("second", FORMS)
@pytest.mark.parametrize("first", FORMS)
def test_an_erased_chat_is_not_imported_again_and_another_is(bot, owner, first, second):
    load_as(bot, first, SAID)
    owner.call("DELETE", f"chats/{bot.chats()[0]['id']}/")
    again = load_as(bot, second, SAID)
    assert (again["status"], again["erased"], bot.chats(), tables_holding("Anna")) == ("done", 2, [], [])
    other = export_of(SAID, id=3) if first == second == "result.json" else page_of(SAID, start=1_600_000_000)
    assert load(bot, other, cards=False)["messages"] == 2


@pytest.mark.parametrize("command", ["/forget Zanzibar", "/forget all"])
def test_a_groups_export_leaves_out_what_was_forgotten_in_it(bot, command):
    for number, text in enumerate(SAID, 1):
        bot.write(text, chat=LIVE_CLUB, user=number % 2 + 1, message_id=number, date=1_700_000_000 + 60 * number)
    bot.ask(command, chat=LIVE_CLUB, user=2)
    assert load(bot, export_of(SAID, **CLUB), cards=False)["erased"] == 1
    assert [message["text"] for message in bot.messages(CLUB["id"])] == ["Boris answers"]


def test_forget_all_takes_a_member_out_of_that_groups_imported_history_only(bot):
    load(bot, export_of(SAID, **CLUB), cards=False)
    load(bot, export_of(["elsewhere"], **CLUB | {"id": 77, "name": "Choir"}), cards=False)
    bot.ask("/forget all", chat=LIVE_CLUB, user=2)
    assert (tables_holding("Zanzibar"), tables_holding("elsewhere")) == ([], ["chats_message"])


def test_a_table_leaves_out_an_erased_session(bot):
    load(bot, table := csv_of(own_rows()).encode(), "a.csv", cards=False)
    bot.in_chat("DELETE", chat=111)
    assert (load(bot, table, "a.csv", cards=False)["erased"], stored(bot)) == (2, {"-222": ["hi"]})


def test_a_table_leaves_out_a_forgotten_row(bot, owner):
    talk = [("s", "human", "Zanzibar"), ("s", "ai", "Noted"), ("s", "human", "chess"), *TALK]
    first = load(bot, table := csv_of(own_rows(talk)).encode(), "a.csv", cards=False)
    bot.talk("/forget Zanzibar")
    owner.call("DELETE", f"imports/{first['id']}/")
    work(retries=1)
    again = load(bot, table, "a.csv", cards=False)
    assert (again["messages"], tables_holding("Zanzibar")) == (3, [])


def test_sync_leaves_an_erased_person_out_and_goes_on(synced, network, night):  # noqa: F811
    network.say(ANNA, "Zanzibar", ANNA)
    night()
    synced.owner.call("DELETE", f"people/{synced.person(ANNA.id, ANNA.id)['id']}/")
    assert tables_holding("Anna Li") == []
    network.say(ANNA, "Zanzibar again", ANNA)
    night()
    work()
    assert (tables_holding("Zanzibar"), tables_holding("Anna Li")) == ([], [])
    assert [one["erased"] for one in synced.listed("imports")] == [1]


def test_renamed_chat_without_ids_brings_no_expired_text_back(bot):
    bot.change(keep_messages_days=30)
    load(bot, page_of(SAID), "messages.html", cards=False)
    pass_time(0)
    load(bot, page_of([*SAID, "more"], title="Annie"), "messages.html", cards=False)
    assert stored(bot) == {"Anna": ["", "", "more"]}
