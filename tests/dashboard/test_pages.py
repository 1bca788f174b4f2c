import re
from html.parser import HTMLParser

import pytest
from django.test import Client

from apps.accounts.models import ApiKey
from apps.bots.models import Bot
from apps.dashboard.urls import urlpatterns
from tests.fakes.provider import Fail
from tests.support import rows, sets, work

HTMX = {"HX-Request": "true"}


class BotForm(HTMLParser):
    """What a browser would submit from the page's bot form."""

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
        elif tag == "input" and (attrs.get("type") not in ("checkbox", "radio") or "checked" in attrs):
            self.values.setdefault(attrs["name"], []).append(attrs.get("value", ""))

    def handle_data(self, data):
        if self.lasttag == "textarea" and self._name:
            self.values[self._name], self._name = [data.removeprefix("\n").replace("\n", "\r\n")], None


def submit(browser, page, **changes):
    page = browser.get(page) if isinstance(page, str) else page
    return browser.post(page.request["PATH_INFO"], BotForm(page).values | changes, follow=True)


def test_newcomer_signs_up_makes_a_bot_and_sees_its_memory_fill(service, model, telegram):
    browser, account = Client(), telegram.new_account()
    assert browser.get("/").url == "/accounts/signup/"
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
    assert re.search(r'Meals · \d+ \w+</dt>.*?>1</span>\s*<a class="source" href="#m1"', done, re.DOTALL)
    assert "hx-get" not in done
    assert account.sent == []


def test_saving_an_untouched_form_changes_nothing(bot, owner):
    before = bot.change(daily_fields=["Food"], access="listed", allowed_user_ids=[5, 6], temperature=0)
    assert "Saved." in submit(owner.browser(), f"/bots/{bot.id}/settings/").text
    assert owner.call("GET", f"bots/{bot.id}/") == before


def test_daily_switch_follows_a_renamed_field(bot, owner):
    bot.change(daily_fields=["Food"])
    submit(owner.browser(), f"/bots/{bot.id}/settings/", memory_prompt="Name: <pet's name>\nDiet: <what it eats>")
    assert owner.call("GET", f"bots/{bot.id}/")["daily_fields"] == ["Diet"]


def test_fields_are_previewed_as_typed(owner):
    preview = owner.browser().post("/bots/new/fields/", {"memory_prompt": "Goal: <b>\nLevel: <A1>"}, headers=HTMX)
    assert BotForm(preview).values["field_label"] == ["Goal", "Level"]


def test_line_ends_count_once_against_the_limit(bot, owner):
    assert "Saved." in submit(owner.browser(), f"/bots/{bot.id}/settings/", memory_prompt="a\r\n" * 2000).text


def test_mistake_is_shown_and_nothing_typed_is_lost_not_even_the_token(owner, telegram):
    browser, account = owner.browser(), telegram.new_account()
    typed = {"name": "Mine", "system_prompt": "Be kind", "telegram_token": account.token}
    refused = submit(browser, "/bots/new/", **typed, allowed_user_ids="12, @anna")
    assert "“@anna” is not a Telegram user id" in refused.text
    assert account.token.split(":")[1] not in refused.text
    submit(browser, refused, allowed_user_ids="12")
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


def test_whatever_users_and_models_write_stays_text(bot, owner, model):
    markup = '"><img src=x onerror=alert(1)>'
    model.next("memory", sets("Name", markup))
    bot.change(name=markup)
    bot.ask(markup, chat=1, **{"from": {"id": 1, "first_name": markup}})
    for path in ("/", f"/bots/{bot.id}/chats/", f"/chats/{bot.chat()['id']}/", f"/bots/{bot.id}/settings/"):
        page = owner.browser().get(path).text
        assert "&lt;img src=x" in page
        assert "<img src=x" not in page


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
    assert "quota is used up" not in browser.post(f"/bots/{bot.id}/problems/dismiss/", follow=True).text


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


def test_no_page_opens_to_a_stranger_or_a_visitor(bot, owner, stranger):
    bot.ask("hi")
    ids = {"bot_id": bot.id, "chat_id": bot.chat()["id"], "key_id": rows(ApiKey).get(member=owner.member).id}
    for pattern in urlpatterns:
        path = "/" + re.sub(r"<uuid:(\w+)>", lambda found: str(ids[found[1]]), str(pattern.pattern))
        assert Client().post(path).url.startswith("/accounts/login/"), path
        if pattern.pattern.converters:
            assert stranger.browser().post(path).status_code == 404, path
