import re
import threading
from html.parser import HTMLParser

import pytest
from django.template.loader import render_to_string
from django.test import Client
from django.urls import reverse

from apps.accounts.models import ApiKey
from apps.bots.models import Bot
from tests.fakes.provider import Fail, Say
from tests.support import in_thread, rows, sets, work
from tests.waiting import eventually

HTMX = {"HX-Request": "true"}


class BotForm(HTMLParser):
    """What a browser would submit from the page's forms, were they one."""

    def __init__(self, response):
        super().__init__()
        self.values, self._name = {}, None
        self.feed(response.text)

    def handle_starttag(self, tag, attributes):
        attrs = dict(attributes)
        if tag in ("textarea", "select"):
            self._name = attrs["name"]
        elif tag == "option" and "selected" in attrs:
            self.values[self._name] = [attrs["value"]]
        elif (
            tag == "input"
            and (attrs.get("type") not in ("checkbox", "radio") or "checked" in attrs)
            and "name" in attrs
        ):
            self.values.setdefault(attrs["name"], []).append(attrs.get("value", "on" if "checked" in attrs else ""))

    def handle_data(self, data):
        if self.lasttag == "textarea" and self._name:
            self.values[self._name], self._name = [data.removeprefix("\n").replace("\n", "\r\n")], None


def submit(browser, page, **changes):
    page = browser.get(page) if isinstance(page, str) else page
    return browser.post(page.request["PATH_INFO"], BotForm(page).values | changes, follow=True)


def test_newcomer_signs_up_makes_a_bot_and_sees_its_memory_fill(service, model, telegram):
    browser, account = Client(), telegram.new_account()
    assert 'href="/accounts/signup/"' in browser.get("/").text
    home = browser.post("/accounts/signup/", {"email": "a@example.com", "password1": "tall green horse"}, follow=True)
    assert "Pet diary" in home.text

    playground = submit(browser, "/bots/new/?starter=pet-diary.en", telegram_token=account.token)
    path = playground.request["PATH_INFO"]
    assert f"Open @{account.username}" in playground.text
    model.next("memory", sets("Meals", "1", days_ago=0))
    waiting = browser.post(path, {"text": "He ate"}, headers=HTMX)
    poll = re.search(r'hx-get="(.*?)"', waiting.text)[1]
    assert browser.get(poll, headers=HTMX).status_code == 204
    work()
    done = browser.get(poll, headers=HTMX).text
    assert "re: He ate" in done
    assert re.search(
        r'"changed">\s*<dt>Meals · \d+ \w+</dt>.*?>1</span>\s*<a class="source" href="#m1"', done, re.DOTALL
    )
    assert "hx-get" not in done
    assert account.sent == []


@pytest.mark.parametrize("page", ["settings", "prompts", "access"])
def test_saving_an_untouched_form_changes_nothing(bot, owner, page):
    before = bot.change(daily_fields=["Food"], access="listed", allowed_user_ids=[5, 6], temperature=0)
    assert "Saved" in submit(owner.browser(), f"/bots/{bot.id}/{page}/").text
    assert owner.call("GET", f"bots/{bot.id}/") == before


def test_daily_switch_follows_a_renamed_field(bot, owner):
    bot.change(daily_fields=["Food"])
    submit(owner.browser(), f"/bots/{bot.id}/prompts/", memory_prompt="Name: <pet's name>\nDiet: <what it eats>")
    assert owner.call("GET", f"bots/{bot.id}/")["daily_fields"] == ["Diet"]


def retype(browser, path, values, prompt, **clicks):
    """What the form holds once the list of fields has been drawn for this prompt."""
    listed = browser.post(path, values | clicks | {"memory_prompt": prompt}, headers=HTMX)
    return BotForm(listed).values | {"memory_prompt": prompt}


def kinds_of(bot):
    return {field["label"]: field["kind"] for field in bot["memory_fields"]}


def test_pasted_prompt_gets_its_kinds_though_the_list_had_no_time_to_follow(owner):
    prompt = "Dog's name:\nTimes he ate:\nWhat he ate:\nWeight:"
    submit(owner.browser(), "/bots/new/?starter=shop-support.en", memory_prompt=prompt)
    (made,) = owner.call("GET", "bots/")["results"]
    assert list(kinds_of(made).values()) == ["lasting", "summed", "summed", "measured"]


@pytest.mark.parametrize(("clicks", "kind"), [({}, "summed"), ({"kind_0": "measured"}, "measured")])
def test_guess_follows_the_typing_until_the_owner_chooses(bot, owner, clicks, kind):
    browser, path = owner.browser(), f"/bots/{bot.id}/prompts/"
    preview = reverse("preview-fields", args=[bot.id])
    values = retype(browser, preview, {}, "S:")
    values = retype(browser, preview, values, "S:", **clicks)
    for prompt in ("St:", "Ste:", "Ste", "", "Ste:", "City:\nSte:", "City:\nStep:"):
        values = retype(browser, preview, values, prompt)
    form = {"system_prompt": "Hi", "version": 1, "memory_prompt": "City:\nSteps:"}
    browser.post(path, values | form)
    assert kinds_of(bot.get("")) == {"City": "lasting", "Steps": kind}


SPLIT = "Pet name: <pet's name>\nName: <the owner's name>"


@pytest.mark.parametrize(
    ("prompt", "clicks", "text"),
    [
        (SPLIT, {}, "Pet name: Rex\nName: —"),
        (SPLIT, {"continues_0": "empty"}, "Pet name: —\nName: Rex"),
        (SPLIT, {"continues_0": "empty", "continues_1": "empty"}, "Pet name: —\nName: —"),
        ("Called: <pet's name>", {"continues_0": "empty"}, "Called: —"),
        ("Name: <the owner's name>", {"continues_0": "empty"}, "Name: —"),
    ],
)
def test_every_proposed_rename_can_be_refused(keeper, owner, prompt, clicks, text):
    keeper.ask("Name=Rex")
    browser, preview = owner.browser(), reverse("preview-fields", args=[keeper.id])
    values = retype(browser, preview, {}, prompt)
    assert clicks.keys() <= values.keys()
    values = retype(browser, preview, values, prompt, **clicks)
    browser.post(f"/bots/{keeper.id}/prompts/", values | {"system_prompt": "Hi", "version": 1})
    assert keeper.memory()["text"] == text


def test_editor_asks_about_a_replaced_field_and_explains_an_ignored_line(bot, owner):
    bot.change(memory_prompt="Name:\nCity:")
    typed = {"memory_prompt": "Name:\nPhone:\nImportant: be brief"}
    listed = owner.browser().post(reverse("preview-fields", args=[bot.id]), typed, headers=HTMX).text
    assert "Is this a new field, or the former “City”?" in listed
    assert re.search(r"Important: be brief.*An instruction to the bot", listed)


def test_fields_are_previewed_as_typed(owner):
    preview = owner.browser().post("/bots/new/fields/", {"memory_prompt": "Goal: <b>\nLevel: <A1>"}, headers=HTMX)
    assert BotForm(preview).values["field_label"] == ["Goal", "Level"]


def test_line_ends_count_once_against_the_limit(bot, owner):
    assert "Saved" in submit(owner.browser(), f"/bots/{bot.id}/prompts/", memory_prompt="a\r\n" * 2000).text


def test_mistake_is_shown_and_nothing_typed_is_lost_not_even_the_token(owner, telegram):
    browser, account = owner.browser(), telegram.new_account()
    typed = {"name": "Mine", "system_prompt": "Be kind", "telegram_token": account.token}
    refused = submit(browser, "/bots/new/?starter=blank", **typed, temperature="3")
    assert "between 0 and 2" in refused.text
    assert account.token.split(":")[1] not in refused.text
    submit(browser, refused, temperature="1")
    assert (rows(Bot).get().system_prompt, bool(account.webhook)) == ("Be kind", True)


@pytest.mark.parametrize(("choice", "host"), [("replace", "bots.example.com"), ("keep", "flows.example.org")])
def test_another_services_webhook_is_replaced_only_on_request(owner, telegram, choice, host):
    browser, account = owner.browser(), telegram.new_account()
    account.webhook = {"url": f"https://flows.example.org/{account.token}"}
    asked = submit(browser, "/bots/new/?starter=pet-diary.ru", telegram_token=account.token)
    assert "flows.example.org" in asked.text
    assert account.token.split(":")[1] not in asked.text
    assert not rows(Bot).exists()
    submit(browser, asked, webhook=choice)
    assert (rows(Bot).count(), account.webhook["url"].split("/")[2]) == (1, host)


def test_source_link_opens_an_old_message(bot, owner, model):
    model.next("memory", sets("Name", "Rex"))
    bot.ask("the very first")
    for number in range(120):
        bot.write(f"m{number}")
    browser = owner.browser()
    latest = browser.get(f"/chats/{bot.chat()['id']}/").text
    assert 'id="m1"' not in latest
    assert 'id="m1"' in browser.get(re.search(r'class="source" href="(.*?)#m1"', latest)[1]).text


def test_owner_reads_the_cause_of_a_failure_and_dismisses_it(bot, owner, model):
    model.next("reply", Fail(402))
    bot.ask("hi")
    browser = owner.browser()
    assert "quota is used up" in browser.get(f"/bots/{bot.id}/").text
    shown = {"problem": bot.get("")["problems"][0]["id"]}
    browser.post(f"/bots/{bot.id}/problems/dismiss/", shown)
    assert bot.problems() == []
    assert 'data-state="model_quota"' in browser.get(f"/bots/{bot.id}/").text  # That does not mend the bot.


def test_bot_is_deleted_only_after_confirmation(bot, owner):
    browser = owner.browser()
    assert "cannot be undone" in browser.get(f"/bots/{bot.id}/delete/").text
    assert rows(Bot).exists()
    browser.post(f"/bots/{bot.id}/delete/")
    assert (rows(Bot).exists(), bot.account.webhook) == (False, {})


def test_key_is_shown_once_and_can_be_revoked(owner):
    browser = owner.browser()
    owner.key = re.search(r"rmb_[\w-]+", browser.post("/keys/", {"name": "shop"}).text)[0]
    assert owner.key not in browser.get("/keys/").text
    assert owner.api("GET", "bots/").status_code == 200
    browser.post(f"/keys/{rows(ApiKey).get(name='shop').id}/revoke/")
    assert owner.api("GET", "bots/").status_code == 401


def test_wrong_user_id_is_named_beside_its_field(bot, owner):
    refused = submit(owner.browser(), f"/bots/{bot.id}/access/", allowed_user_ids="12, @anna")
    assert "“@anna” is not a Telegram user id" in refused.text
    assert BotForm(refused).values["allowed_user_ids"] == ["12, @anna"]


def test_second_editor_of_a_prompt_sees_the_first_ones_change_and_keeps_their_text(bot, owner):
    browser = owner.browser()
    opened = browser.get(f"/bots/{bot.id}/prompts/")
    bot.change(system_prompt="Be theirs.")
    warned = submit(browser, opened, system_prompt="Be mine.")
    assert "<del> theirs</del><ins> mine</ins>" in warned.text
    assert bot.get("")["system_prompt"] == "Be theirs."
    submit(browser, warned)
    assert bot.get("")["system_prompt"] == "Be mine."


@pytest.mark.parametrize("meanwhile", ["Name: Theirs", ""])
def test_second_editor_of_an_entry_is_warned_and_keeps_their_text(keeper, owner, meanwhile):
    keeper.ask("Name=Rex")
    browser = owner.browser()
    opened = browser.get(f"/chats/{keeper.chat()['id']}/memory/?label=Name")
    keeper.put_memory(meanwhile)
    warned = submit(browser, opened, value="Mine")
    assert "Save again to replace that" in warned.text
    assert "Mine" not in keeper.memory()["text"]
    submit(browser, warned)
    assert keeper.entry("Name")["value"] == "Mine"


def test_owner_says_which_field_a_retyped_one_continues(keeper, owner):
    keeper.ask("Food=fish")
    browser, typed = owner.browser(), {"memory_prompt": "Name: <pet's name>\nDiet: <meals>"}
    preview = browser.post(f"/bots/{keeper.id}/fields/", typed, headers=HTMX)
    food = re.search(r'value="([\w-]+)"[^>]*>keeps the values of Food', preview.text)[1]
    submit(browser, f"/bots/{keeper.id}/prompts/", **typed, **BotForm(preview).values | {"continues_1": food})
    assert keeper.memory()["text"] == "Name: —\nDiet: fish"


def test_playground_streams_a_reply_and_touches_neither_telegram_nor_real_chats(bot, owner, model):
    bot.ask("a real chat")
    browser, calls = owner.browser(), len(bot.account.calls)
    poll = re.search(r'hx-get="(.*?)"', browser.post(f"/bots/{bot.id}/", {"text": "hi"}, headers=HTMX).text)[1]
    finish = threading.Event()
    model.next("reply", Say("<b>first half, second half", hold=finish))
    worker = threading.Thread(target=in_thread, args=[work])
    worker.start()
    try:
        draft = eventually(lambda: browser.get(poll, headers=HTMX).text)
    finally:
        finish.set()
        worker.join()
    assert "&lt;b" in draft
    assert "second half" not in draft
    assert [name for name, _ in bot.account.calls[calls:] if name != "sendChatAction"] == []
    assert (len(bot.messages()), len(bot.get("table/")["results"])) == (2, 1)


def test_language_and_theme_are_kept_and_lead_nowhere_else(service):
    browser = Client()
    chosen = browser.post("/preferences/", {"django_language": "ru", "theme": "dark", "next": "https://example.org/"})
    assert chosen.url == "/"
    assert '<html lang="ru" data-theme="dark">' in browser.get("/").text


def test_saving_an_entry_leaves_a_pin_that_somebody_else_set_meanwhile(keeper, owner):
    keeper.ask("Name=Rex")
    browser, path = owner.browser(), f"/chats/{keeper.chat()['id']}/memory/?label=Name"
    opened = browser.get(path)
    owner.call("PATCH", f"entries/{keeper.entry('Name')['id']}/", {"pinned": True})
    submit(browser, opened, value="Max")
    assert keeper.entry("Name")["pinned"]
    submit(browser, path, pinned=[])
    assert not keeper.entry("Name")["pinned"]


def test_adding_a_fact_over_an_existing_one_warns_first_and_keeps_its_pin(keeper, owner):
    keeper.ask("Name=Rex")
    owner.call("PATCH", f"entries/{keeper.entry('Name')['id']}/", {"pinned": True})
    browser = owner.browser()
    warned = submit(browser, f"/chats/{keeper.chat()['id']}/memory/", label="name", value="Max")
    assert ("<strong>Rex</strong>" in warned.text, keeper.entry("Name")["value"]) == (True, "Rex")
    submit(browser, warned)
    assert (keeper.entry("Name")["value"], keeper.entry("Name")["pinned"]) == ("Max", True)


def test_saving_one_setting_leaves_another_that_was_changed_meanwhile(bot, owner):
    browser = owner.browser()
    opened = browser.get(f"/bots/{bot.id}/settings/")
    bot.change(greeting="Theirs")
    submit(browser, opened, temperature="0.5")
    assert (bot.get("")["greeting"], bot.get("")["temperature"]) == ("Theirs", 0.5)


def test_closing_a_bot_keeps_its_present_users_unless_told_not_to(bot, owner):
    bot.ask("hi")
    browser = owner.browser()
    submit(browser, f"/bots/{bot.id}/access/", access="listed")
    assert bot.ask("again") == "re: again"
    submit(browser, f"/bots/{bot.id}/access/", access="admins")
    assert "has no access" in browser.get(f"/chats/{bot.chat()['id']}/").text


def test_chat_that_waits_for_a_person_is_flagged_until_answered(bot, owner):
    def flagged():
        return "Waiting for a person" in owner.browser().get("/").text, len(bot.get("table/?state=waiting")["results"])

    bot.ask("hi")
    bot.in_chat("PATCH", "", {"paused": True})
    assert flagged() == (False, 0)
    bot.ask("anyone?")
    assert flagged() == (True, 1)
    bot.in_chat("POST", "messages/", {"text": "Yes"})
    assert flagged() == (False, 0)


def test_password_reset_says_so_when_no_mail_leaves(owner, settings):
    settings.EMAIL_BACKEND = "django.core.mail.backends.console.EmailBackend"
    assert (
        "sends no mail" in Client().post("/accounts/password/reset/", {"email": "owner@example.com"}, follow=True).text
    )


@pytest.mark.parametrize("status", [400, 500])
def test_error_page_needs_no_request(status):
    assert "To the home page" in render_to_string(f"{status}.html")
