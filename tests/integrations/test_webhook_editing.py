"""Who may set a webhook up, in the API and on the pages."""

import re

import pytest

from tests.integrations.hooks import Hook
from tests.support import tables_holding, work


@pytest.mark.parametrize(
    ("wrong", "field"),
    [
        ({"url": "crm"}, "url"),
        ({"url": "https://nowhere.test/"}, "url"),
        ({"events": []}, "events"),
        ({"events": ["webhook.test"]}, "events"),
        ({"bot_id": "a stranger's"}, "bot_id"),
    ],
)
def test_bad_input_names_its_field(owner, stranger, website, wrong, field):
    wrong = {"bot_id": stranger.bot().id} if "bot_id" in wrong else wrong
    answer = owner.api("POST", "webhooks/", {"url": website.url, "events": ["alert.fired"]} | wrong)
    assert (answer.status_code, list(answer.json()["fields"])) == (400, [field])


def test_adding_needs_plus_an_allowed_address_and_room(owner, website, settings):
    def refusal():
        return owner.api("POST", "webhooks/", {"url": website.url, "events": ["alert.fired"]}).json().get("code")

    assert [refusal() for _ in range(11)] == [None] * 10 + ["too_many"]
    settings.OUTBOUND_ALLOWED_NETWORKS = []
    assert refusal() == "address_private"
    owner.set_plan("free")
    assert refusal() == "plus_required"


def test_the_secret_is_shown_once_and_the_address_only_to_owners(bot, owner, website):
    hook, editor = Hook(owner, website, path="/token-123"), owner.colleague("editor")
    assert hook.call("PATCH", "", hook.call("GET")) == hook.call("GET")
    assert "secret" not in hook.call("GET")
    assert tables_holding(hook.secret) == tables_holding("token-123") == []
    pages = [editor.browser().get(f"/bots/{bot.id}/webhooks/{end}") for end in ("", f"{hook.id}/")]
    for answer in (*pages, editor.api("GET", "webhooks/"), editor.api("GET", f"webhooks/{hook.id}/")):
        assert "127.0.0.1" in answer.text
        assert "token-123" not in answer.text


@pytest.mark.parametrize("change", [("DELETE", None), ("PATCH", {"role": "editor"})])
def test_a_former_owners_webhook_is_switched_off(bot, owner, website, mailoutbox, change):
    other = owner.colleague("owner", "second@example.com")
    theirs, ours = Hook(other, website, "message.received"), Hook(owner, website, "message.received", path="/ours")
    theirs.owner = owner
    theirs.switch(False)
    theirs.switch(True)
    owner.call(change[0], f"members/{other.member.id}/", change[1])
    bot.ask("hi")
    assert (theirs.texts(), ours.texts(), bot.problems()) == ([], ["hi"], ["webhook_owner_left"])
    assert "no longer an owner" in mailoutbox[-1].body
    theirs.switch(True)
    assert (theirs.texts(), bot.problems()) == (["hi"], [])


def test_an_owner_does_everything_on_the_pages(bot, owner, website):
    browser, section = owner.browser(), f"/bots/{bot.id}/webhooks/"
    assert "Choose at least one event" in browser.post(section, {"url": website.url}).text
    made = browser.post(section, {"url": website.url, "events": ["message.received"]})
    [secret], [hook] = re.findall(r"whsec_[^\"]+", made.text), owner.call("GET", "webhooks/")["results"]
    page = f"{section}{hook['id']}/"
    assert "whsec_" not in browser.get(section).text + browser.get(page).text
    assert re.findall(r"whsec_[^\"]+", browser.post(page, {"new_secret": "yes"}).text) not in ([], [secret])
    assert "accepted the test" in browser.post(f"{page}test/", follow=True).text

    website.otherwise = (404, {})
    bot.ask("hi")
    assert "HTTP 404" in browser.get(f"{page}?undelivered").text
    website.otherwise = (200, {})
    browser.post(f"{page}replay/")
    work()
    assert "Not delivered" not in browser.get(page).text
    assert browser.post(f"{page}replay/", {"delivery": "nonsense"}).status_code == 404

    elsewhere = f"/bots/{owner.bot().id}/webhooks/{hook['id']}/"
    assert browser.get(elsewhere).status_code == 404
    browser.post(page, {"url": website.url, "events": ["alert.fired"], "every_bot": "on"})
    assert "Switched off" in browser.post(f"{elsewhere}switch/", {"on": "no"}, follow=True).text
    assert "No webhooks yet" in browser.post(f"{page}delete/", follow=True).text
