"""Reviewing an import, and deleting one."""

import json

from django.core.files.uploadedfile import SimpleUploadedFile

from apps.core import uploads as handlers
from apps.core.models import Job
from apps.imports import job, removal
from apps.imports.storing.histories import History
from tests.imports.files import load, stored
from tests.support import catch_up, export_of, routine, stored_files, tables_holding, work

CHATS = [
    json.loads(export_of(["with Anna"])),
    json.loads(export_of(["Zanzibar"], id=3, name="Secret club", type="private_group")),
    json.loads(export_of(["headline"], id=4, name="News", type="public_channel")),
]
ACCOUNT = json.dumps({"personal_information": {"user_id": 1}, "chats": {"list": CHATS}}).encode()


def test_a_reviewed_import_stores_only_the_chosen_chats_and_records_consent(bot, owner, model):
    state = load(bot, ACCOUNT, review=True)
    listed = owner.call("GET", f"imports/{state['id']}/chats/")["results"]
    assert [(one["title"], one["kind"], one["messages"]) for one in listed] == [
        ("Anna", "private", 1),
        ("Secret club", "group", 1),
        ("News", "channel", 1),
    ]
    assert (state["awaits_review"], state["confirmed_by"], bot.chats()) == (True, None, [])
    start, editor = f"imports/{state['id']}/start/", owner.colleague("editor")
    assert [owner.api("POST", start, {"leave_out": wrong}).status_code for wrong in ([9], [0, 1, 2])] == [400, 400]
    assert editor.call("POST", start, {"leave_out": [1], "cards": False})["confirmed_by"] == str(editor.member.id)
    work()
    assert (stored(bot), tables_holding("Secret club"), model.seen("cards")) == (
        {"Anna": ["with Anna"], "News": ["headline"]},
        [],
        [],
    )
    assert owner.api("POST", start, {}).json()["code"] == "not_in_review"
    owner.call("POST", f"imports/{state['id']}/cards/")
    work()
    assert len(model.seen("cards")) == 2


def test_the_admin_asks_for_consent_and_takes_a_large_file(bot, owner, monkeypatch):
    monkeypatch.setattr(handlers, "USUAL_LIMIT", 10)
    browser = owner.browser()
    address = browser.post(
        f"/bots/{bot.id}/imports/", {"file": SimpleUploadedFile("result.json", b" " * 200_000 + ACCOUNT)}
    ).url
    work()
    assert "explicit, continuing consent" in browser.get(address).text
    ticks = {"shown": [0, 1], "take": [0]}
    assert (browser.post(address, ticks).status_code, work(), bot.chats()) == (200, None, [])
    browser.post(address, ticks | {"consent": "on"})
    work()
    assert (list(stored(bot)), "Consent confirmed by owner@example.com" in browser.get(address).text) == (
        ["Anna"],
        True,
    )


def test_a_file_that_nobody_confirms_is_dropped(bot, clock):
    load(bot, ACCOUNT, review=True)
    clock.forward(days=8)
    routine("imports.uploads.drop_unconfirmed")
    catch_up()
    assert (bot.listed("imports"), stored_files(), tables_holding("Secret club")) == ([], [], [])


def test_deleting_an_import_leaves_what_another_holds(bot, owner, monkeypatch):
    monkeypatch.setattr(removal, "MESSAGES_AT_ONCE", 2)
    texts = [*"abcde"]
    old, same, new = (load(bot, export_of(some))["id"] for some in (texts[:3], texts[:3], texts))
    for doomed, left in ((old, {"Anna": texts}), (new, {"Anna": texts[:3]}), (same, {})):
        owner.call("DELETE", f"imports/{doomed}/")
        assert (stored(bot), owner.api("GET", f"imports/{doomed}/").status_code) == (left, 404)
    assert (tables_holding("Boris"), load(bot, export_of(texts))["messages"]) == ([], 5)


def test_a_large_deletion_is_finished_by_a_job(bot, owner, monkeypatch):
    monkeypatch.setattr(removal, "SECONDS_IN_A_REQUEST", 0)
    owner.call("DELETE", f"imports/{load(bot, ACCOUNT)['id']}/")
    assert (bot.listed("imports"), len(bot.chats())) == ([], 3)
    work()
    assert (bot.chats(), tables_holding("Zanzibar"), tables_holding("result.json")) == ([], [], [])


def test_what_is_deleted_while_it_is_stored_stays_deleted(bot, owner, monkeypatch):
    committing, batches = History.committing, []

    def interrupted(history, lease):
        batches.append(history.chat.id)
        if len(batches) in (2, 4):
            path = f"chats/{history.chat.id}/" if len(batches) == 2 else f"imports/{history.part.upload_id}/"
            owner.call("DELETE", path)
        return committing(history, lease)

    monkeypatch.setattr(job, "MESSAGES_AT_ONCE", 1)
    monkeypatch.setattr(History, "committing", interrupted)
    chats = [json.loads(export_of([*"abc"], id=number, name=str(number), start=number * 10**6)) for number in (5, 6, 7)]
    bot.post_file("imports", "result.json", json.dumps({"chats": {"list": chats}}).encode())
    work(retries=1)
    assert (len(batches), bot.chats(), bot.listed("imports")) == (4, [], [])


def test_each_batch_renews_the_lease_that_the_heartbeat_cannot_reach(bot, monkeypatch):
    add, ends = History.add, []
    monkeypatch.setattr(job, "MESSAGES_AT_ONCE", 1)
    monkeypatch.setattr(History, "add", lambda *given: ends.append(Job.objects.get().lease_until) or add(*given))
    load(bot, export_of([*"abc"]))
    assert ends[0] < ends[1] < ends[2]
