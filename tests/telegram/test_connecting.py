import asyncio

import pytest

from apps.core import network
from apps.core.jobs.runner import run_routine
from apps.telegram.models import PollerLease
from apps.telegram.polling import poll_forever
from tests.fakes.telegram import HANG_UP, Refuse
from tests.support import at_once, work


def create(owner, token):
    return owner.api("POST", "bots/", {"name": "A", "system_prompt": "B", "telegram_token": token})


def test_token_connects_at_once_and_is_never_shown(bot, owner):
    shown = owner.api("GET", f"bots/{bot.id}/")
    assert shown.json()["telegram"] == {"username": bot.account.username, "live": True}
    assert bot.account.webhook["url"].startswith("https://bots.example.com/webhooks/telegram/")
    assert bot.account.token.split(":")[1] not in shown.text + bot.account.webhook["url"]
    assert bot.account.called("setMyCommands")


def test_token_is_found_in_botfathers_whole_message(owner, telegram):
    pasted = f"[12:30] Use this token to access the HTTP API:\n{telegram.new_account().token}\nKeep it secure"
    assert create(owner, pasted).status_code == 201


@pytest.mark.parametrize("token", ["not a token", "123456:unknown-to-telegram"])
def test_bad_token_is_refused_and_no_bot_is_made(owner, token):
    response = create(owner, token)
    assert (response.status_code, response.json()["code"]) == (400, "bad_token")
    assert token not in response.text
    assert owner.call("GET", "bots/")["results"] == []


def test_taken_token_is_refused_and_its_webhook_untouched(bot, stranger):
    webhook = bot.account.webhook
    assert create(stranger, bot.account.token).json()["code"] == "token_taken"
    assert bot.account.webhook is webhook


def test_simultaneous_claims_of_one_token_have_one_winner(owner, stranger, telegram):
    token = telegram.new_account().token
    assert sorted(r.status_code for r in at_once(lambda who: create(who, token), [owner, stranger])) == [201, 400]


def test_new_token_of_the_same_telegram_bot_displaces_a_revoked_one(bot, owner, stranger, telegram):
    renewed = telegram.new_account(bot.account.id)
    assert create(stranger, renewed.token).status_code == 400
    del telegram.accounts[bot.account.token]
    assert create(stranger, renewed.token).status_code == 201
    assert (owner.call("GET", f"bots/{bot.id}/")["telegram"], bot.problems()) == (None, ["telegram_token"])


def test_telegram_down_during_the_check_is_not_called_a_bad_token(owner, telegram):
    account = telegram.new_account()
    account.script["getMe"].append(Refuse(502))
    assert create(owner, account.token).json()["code"] == "telegram_unreachable"


def test_webhook_that_telegram_postpones_is_set_later(owner, telegram):
    account = telegram.new_account()
    account.script["setWebhook"].append(Refuse(429, parameters={"retry_after": 1}))
    assert create(owner, account.token).json()["telegram"]["live"] is False
    work(retries=1)
    assert account.webhook


def test_refused_address_is_shown_to_the_owner(owner, telegram):
    account = telegram.new_account()
    account.script["setWebhook"].append(Refuse(400, "Bad Request: bad webhook"))
    assert create(owner, account.token).json()["problems"][0]["code"] == "telegram_webhook"


def test_disconnecting_removes_our_webhook_and_keeps_the_chats(bot):
    bot.ask("hi")
    assert bot.change(telegram_token=None)["telegram"] is None
    assert (bot.account.webhook, len(bot.chats())) == ({}, 1)


def test_deleting_a_bot_spares_a_webhook_that_another_service_has_set(bot, owner):
    bot.account.webhook = {"url": "https://elsewhere.example.com/"}
    owner.call("DELETE", f"bots/{bot.id}/")
    assert bot.account.webhook


async def poll_until_confirmed(bot):
    poller = asyncio.create_task(poll_forever())
    async with asyncio.timeout(30):
        while bot.account.unpolled:
            await asyncio.sleep(0.05)
    poller.cancel()


def test_without_a_public_url_it_polls_and_confirms_what_it_stored(bot, settings):
    settings.PUBLIC_URL = ""
    run_routine("apps.telegram.registration.register_stale")
    work()
    assert not bot.account.webhook
    bot.account.unpolled.extend([bot.account.update("one"), bot.account.update("two")])
    network.run(poll_until_confirmed(bot))
    work()
    assert bot.account.texts() == ["re: one\n\ntwo"]


def move_to(settings, public_url):
    """What a start with this PUBLIC_URL does."""
    settings.PUBLIC_URL = public_url
    run_routine("apps.telegram.registration.register_stale")
    work()


def test_webhooks_follow_the_public_url_as_it_is_changed_unset_and_set(bot, settings):
    for public_url in ("https://new.example.com", "", "https://third.example.com:8443"):
        move_to(settings, public_url)
        assert bot.account.webhook.get("url", "").partition("/webhooks/")[0] == public_url
        assert bot.get("health/")["telegram"]["state"] == ("webhook" if public_url else "no_poller")
    assert bot.ask("hi") == "re: hi"
    move_to(settings, settings.PUBLIC_URL)
    assert (len(bot.account.called("setWebhook")), len(bot.account.called("deleteWebhook"))) == (3, 1)


def test_polling_is_switched_on_and_off_beside_a_public_url_and_no_update_is_lost_or_repeated(bot, settings):
    webhook = bot.account.webhook["url"]
    for text in ("one", "two"):
        settings.TELEGRAM_POLLING = True
        move_to(settings, settings.PUBLIC_URL)
        bot.account.unpolled.append(update := bot.account.update(text))
        network.run(poll_until_confirmed(bot))
        assert (bot.account.webhook, bot.get("")["telegram"]["live"]) == ({}, True)
        settings.TELEGRAM_POLLING = False
        move_to(settings, settings.PUBLIC_URL)
        assert bot.account.webhook["url"] == webhook
        bot.deliver(update)  # As Telegram does if the poller stopped before it confirmed the update.
        work()
        PollerLease.objects.all().delete()
    assert (bot.account.texts(), bot.problems()) == (["re: one", "re: two"], [])
    assert not any(params.get("drop_pending_updates") for _, params in bot.account.calls)


def test_going_back_to_a_public_url_undoes_a_move_whose_answer_was_lost(bot, settings):
    first, webhook = settings.PUBLIC_URL, bot.account.webhook["url"]
    bot.account.script["setWebhook"].append(HANG_UP)
    move_to(settings, "https://typo.example.com")
    bot.account.webhook = bot.account.called("setWebhook")[-1]  # Telegram did take it.
    move_to(settings, first)
    assert bot.account.webhook["url"] == webhook


@pytest.mark.parametrize("public_url", ["https://new.example.com", ""])
def test_new_address_leaves_a_bot_with_the_service_that_it_has_moved_to(bot, owner, settings, public_url):
    bot.account.webhook = theirs = {"url": "https://flows.example.org/hook"}
    move_to(settings, public_url)
    assert (bot.account.webhook, bot.problems()) == (theirs, ["telegram_elsewhere"])

    browser = owner.browser()
    browser.post(f"/bots/{bot.id}/reconnect/", {"state": "unset"})  # From a tab that was opened before the move.
    assert bot.account.webhook == theirs
    assert 'name="state" value="elsewhere"' in browser.get(f"/bots/{bot.id}/health/telegram/").text
    browser.post(f"/bots/{bot.id}/reconnect/", {"state": "elsewhere"})
    assert (bot.get("health/")["telegram"]["state"], bot.problems()) == ("webhook" if public_url else "no_poller", [])


def test_consent_to_replace_a_webhook_outlasts_a_busy_telegram_and_counts_once(bot, settings):
    bot.account.webhook = theirs = {"url": "https://flows.example.org/hook"}
    bot.account.script["setWebhook"].append(Refuse(502))
    bot.change(telegram_token=bot.account.token, replace_webhook=True)
    work(retries=1)
    assert bot.ask("hi") == "re: hi"
    bot.account.webhook = theirs
    move_to(settings, "https://new.example.com")
    assert bot.account.webhook == theirs
