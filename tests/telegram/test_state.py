"""A bot's state says whether it answers, changes without anybody looking, and is told once."""

import time
from datetime import timedelta
from uuid import uuid4

import pytest
from django.core.cache import cache
from django.db import connection
from django.template.loader import render_to_string
from django.test.utils import CaptureQueriesContext
from django.utils import timezone

from apps.billing.entitlements import entitlements_of
from apps.bots.models import Bot
from apps.core import network, standby
from apps.core.models import Job, Standby
from apps.telegram import polling, watching
from apps.telegram.models import PollerLease
from apps.telegram.state import CAUSES, State, states_of
from tests.fakes.provider import Fail
from tests.fakes.telegram import HANG_UP, Refuse
from tests.support import routine, work
from tests.waiting import eventually


def state(bot):
    """As pages see it, without asking Telegram."""
    with bot.owner.scope():
        (found,) = states_of(Bot.objects.filter(id=bot.id), entitlements_of(bot.owner.member.workspace)).values()
    return found.code


def subjects(mailoutbox):
    return [mail.subject.split("] ")[-1] for mail in mailoutbox]


@pytest.fixture
def wait(clock):
    """Lets minutes pass, with the routines running once in each."""

    def minutes(count, each=1):
        for _ in range(count):
            clock.forward(minutes=each, seconds=1)
            routine("telegram.watching.check_some")
            routine("telegram.news.look_for_news")
            Job.objects.filter(kind="telegram.news").update(run_at="2000-01-01T00:00Z")
            work()

    return minutes


def test_revoked_token_is_noticed_told_once_and_mended_by_a_new_one(bot, owner, stranger, telegram, wait, mailoutbox):
    bot.make_admin(7)
    other = stranger.bot()
    del telegram.accounts[bot.account.token]
    wait(3)
    assert (state(bot), state(other), bot.get("")["telegram"]["live"]) == ("bad_token", "answering", False)
    assert (subjects(mailoutbox), mailoutbox[0].to) == (["Diary is not answering"], ["owner@example.com"])
    assert "@BotFather" in mailoutbox[0].body
    page = owner.browser().get(f"/bots/{bot.id}/settings/").text
    assert "Paste a new token" in page
    assert "Connected as" not in page

    renewed = telegram.new_account(bot.account.id)
    assert bot.change(telegram_token=renewed.token)["telegram"]["live"]
    wait(3)
    assert subjects(mailoutbox)[1:] == ["Diary is answering again"]
    assert renewed.texts(7) == ["✅ Diary is answering again"]


def test_any_call_that_gets_401_counts_at_once_and_dismissing_hides_nothing(bot, owner, telegram, mailoutbox):
    del telegram.accounts[bot.account.token]
    bot.ask("hi")
    owner.call("DELETE", f"bots/{bot.id}/problems/")
    assert (state(bot), subjects(mailoutbox)) == ("bad_token", ["Diary is not answering"])


def test_wrong_token_that_a_stranger_pastes_does_not_stop_the_bot(bot, stranger):
    body = {"name": "Mine", "system_prompt": "Hi", "telegram_token": f"{bot.account.id}:mistyped"}
    assert stranger.api("POST", "bots/", body).status_code == 400
    assert state(bot) == "answering"


@pytest.mark.parametrize(("url", "code"), [("https://other.example/secret-path", "elsewhere"), ("", "unset")])
def test_webhook_that_was_taken_away_is_told_to_owners_and_admins(bot, owner, wait, mailoutbox, url, code):
    bot.make_admin(7)
    bot.account.webhook = {"url": url}
    wait(2)
    assert (state(bot), len(mailoutbox)) == (code, 1)
    assert "secret-path" not in mailoutbox[0].body
    assert sum("is not answering" in text for text in bot.account.texts(7)) == 1
    health = bot.get("health/")
    assert (health["state"]["code"], health["state"]["stopped"], health["telegram"]["state"]) == (code, True, code)

    owner.browser().post(f"/bots/{bot.id}/reconnect/", {"state": code})
    wait(1)
    assert (state(bot), subjects(mailoutbox)[1:]) == ("answering", ["Diary is answering again"])


def test_what_health_finds_counts_everywhere(bot, owner):
    bot.account.webhook = {"url": "https://other.example/hook"}
    first, second = (owner.browser().get(f"/bots/{bot.id}/health/telegram/") for _ in range(2))
    assert ("HX-Refresh" in first, "HX-Refresh" in second, "other.example" in second.text) == (True, False, True)
    assert not bot.get("")["telegram"]["live"]


def test_refused_address_is_not_taken_for_a_missing_webhook(bot, owner, wait):
    bot.account.webhook = {}
    bot.account.script["setWebhook"].append(Refuse(400, "Bad Request: bad webhook"))
    owner.browser().post(f"/bots/{bot.id}/reconnect/")
    wait(1)
    assert state(bot) == "refused"


@pytest.mark.parametrize("failure", [Refuse(502, "Bad Gateway"), Refuse(404, "Not Found"), HANG_UP])
def test_outage_of_telegram_blames_no_bot_and_mends_none(bot, owner, wait, mailoutbox, failure):
    moved = owner.bot(name="Moved")
    moved.account.webhook = {"url": "https://other.example/hook"}
    wait(1)
    for one in (bot, moved):
        one.account.script["getWebhookInfo"].extend([failure] * 3)
    wait(2)
    assert (state(bot), state(moved)) == ("answering", "elsewhere")
    wait(1, each=10)
    assert state(bot) == "unreachable"
    wait(1)
    assert (state(bot), subjects(mailoutbox)) == ("answering", ["Moved is not answering"])


def test_failing_delivery_is_told_only_if_it_lasts(bot, wait, mailoutbox):
    failing = {"pending_update_count": 3, "last_error_message": "Connection refused", "last_error_date": time.time()}
    bot.account.troubles = failing
    wait(1)
    assert state(bot) == "failing"
    bot.account.troubles = {}
    wait(3)
    assert mailoutbox == []
    bot.account.troubles = failing
    wait(4)
    assert subjects(mailoutbox) == ["Diary is not answering"]


def test_old_error_does_not_count_once_messages_have_come_since(bot, wait):
    bot.ask("hi")
    bot.account.troubles = {"pending_update_count": 1, "last_error_message": "502", "last_error_date": time.time() - 60}
    wait(1)
    assert (state(bot), bot.get("health/")["telegram"]["state"]) == ("answering", "webhook")


def test_dead_poller_is_one_email_for_all_bots(owner, settings, wait, mailoutbox):
    settings.TELEGRAM_POLLING = True
    bot, _other = owner.bot(), owner.bot(name="Coach")
    wait(4)
    assert (bot.get("health/")["telegram"]["state"], bot.get("")["telegram"]["live"]) == ("no_poller", False)
    PollerLease.objects.create(id=1, token=uuid4(), until=timezone.now() + timedelta(days=1))
    wait(4)
    assert subjects(mailoutbox) == [f"Several of your bots are {how}" for how in ("not answering", "answering again")]


def test_another_program_that_polls_is_noticed_between_successes(owner, settings, monkeypatch, clock):
    settings.TELEGRAM_POLLING = True
    monkeypatch.setattr(polling, "backoff", lambda _: 0)
    bot = owner.bot()
    bot.account.unpolled.append(bot.account.update("hi"))
    bot.account.script["getUpdates"].extend([Refuse(409, "Conflict"), None, *[Refuse(409, "Conflict")] * 2])
    poller = network.start(polling.poll_forever())
    try:
        eventually(lambda: state(bot) == "conflict", 30)
        clock.forward(minutes=3)
        assert state(bot) == "answering"
    finally:
        poller.cancel()


def test_causes_outside_telegram(bot, owner, settings):
    second, tokenless = owner.bot(access="admins"), owner.bot(telegram_token=None)
    assert [*map(state, (bot, second, tokenless))] == ["answering", "no_admin", "disconnected"]
    assert tokenless.get("health/")["state"]["stopped"] is False
    settings.PLUS_REPLIES_PER_MONTH = 0
    assert state(bot) == state(tokenless) == "limit_replies"
    settings.OPENAI_API_KEY = settings.OPENAI_BASE_URL = ""
    assert state(bot) == "model_unset"
    cache.delete("worker:replies")
    assert state(bot) == "no_worker"
    settings.PLUS_BOTS = 1
    assert (state(bot), state(second)) == ("no_worker", "paused")
    owner.override(suspended=True)
    assert state(bot) == "suspended"


def test_operators_refused_key_stops_every_bot_until_it_next_works(bot, stranger, model):
    other = stranger.bot()
    model.next("reply", Fail(401, {"message": "Incorrect API key"}))
    bot.ask("hi")
    assert state(bot) == state(other) == "model_key"
    other.ask("hi")
    assert state(bot) == "answering"


@pytest.mark.parametrize(("status", "cause"), [(401, "model_key"), (402, "model_quota")])
def test_operators_mended_key_is_noticed_although_nobody_writes(owner, model, clock, status, cause):
    bot = owner.bot()
    model.next("reply", Fail(status), Fail(status))
    model.always("memory", Fail(status))
    model.next("check", Fail(status))
    bot.ask("hi")
    clock.forward(minutes=2)
    for expected in (cause, "answering", "answering"):
        routine("llm.rechecking.recheck_operators_key")
        assert state(bot) == expected
        assert ("reply" in [problem["area"] for problem in bot.get("health/")["problems"]]) == (expected == cause)
    assert len([call for call in model.calls if call.kind == "check"]) == 2
    bot.ask("hi again")
    assert state(bot) == cause


def test_token_revoked_while_a_limit_stops_the_bot_is_told_too(bot, telegram, settings, wait, mailoutbox):
    settings.PLUS_REPLIES_PER_MONTH = 0
    wait(1)
    del telegram.accounts[bot.account.token]
    wait(3)
    assert subjects(mailoutbox) == ["Diary is not answering"]


def test_drafts_and_bots_taken_off_telegram_bring_no_news(bot, owner, stranger, telegram, wait, mailoutbox):
    stranger.bot(telegram_token=None)
    stranger.override(suspended=True)
    del telegram.accounts[bot.account.token]
    wait(1)
    bot.change(telegram_token=None)
    wait(2)
    assert subjects(mailoutbox) == ["Diary is not answering"]


def test_copy_on_standby_asks_and_tells_nothing(bot, wait, mailoutbox, monkeypatch):
    Standby.objects.create(backup_made_at=timezone.now(), restored_at=timezone.now())
    monkeypatch.setattr(standby, "known_to_be_live", False)
    bot.account.calls.clear()
    wait(2)
    assert (state(bot), bot.account.calls, mailoutbox) == ("standby", [], [])


def test_many_bots_are_checked_in_turn_and_cost_no_more_queries(owner, clock, monkeypatch):
    def queries():
        with owner.scope(), CaptureQueriesContext(connection) as made:
            states_of(Bot.objects.all(), entitlements_of(owner.member.workspace))
        return len(made)

    bots = [owner.bot(access="admins")]
    for_one = queries()
    bots += [owner.bot(access="admins"), owner.bot()]
    assert queries() == for_one

    monkeypatch.setattr(watching, "AT_A_TIME", 2)
    clock.forward(minutes=2)
    for bot in bots:
        bot.account.calls.clear()
    for expected in ([1, 1, 0], [1, 1, 1], [1, 1, 1]):
        routine("telegram.watching.check_some")
        assert [len(bot.account.calls) for bot in bots] == expected


def test_badge_opens_the_bot_only_while_it_answers():
    def badge(code, **more):
        shown = State(Bot(), code, "pet_bot")
        return render_to_string("dashboard/parts/state_badge.html", {"state": shown, **more})

    assert [code for code in CAUSES if "https://t.me/pet_bot" in badge(code)] == ["answering"]
    assert [code for code in CAUSES if "<a" in badge(code, plain=True)] == []
