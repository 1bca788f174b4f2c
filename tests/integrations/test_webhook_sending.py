"""Retries, switching off, the log and replays."""

import threading
from datetime import datetime, timedelta

import pytest
from django.utils import timezone
from django.utils.http import http_date

from apps.core import standby
from apps.core.models import Job, Standby
from apps.integrations.webhooks import posting
from tests.integrations.hooks import Hook, send_due
from tests.support import in_thread, routine, work
from tests.waiting import eventually


@pytest.fixture
def hook(bot, owner, website):
    return Hook(owner, website, "message.received")


def wait_for_the_next_attempt(hook, clock):
    wait = datetime.fromisoformat(hook.log()[0]["due_at"]) - timezone.now()
    clock.forward(seconds=wait.total_seconds() + 1)
    send_due()
    return wait


def test_a_dead_server_is_switched_off_and_loses_nothing(bot, hook, clock, mailoutbox):
    hook.answers(500, {})
    bot.ask("first")
    waits = [wait_for_the_next_attempt(hook, clock) for _ in range(2)]
    assert bot.problems() == ["webhook_failing"]
    waits += [wait_for_the_next_attempt(hook, clock) for _ in range(7)]
    assert timedelta(hours=75) < sum(waits, timedelta()) < timedelta(hours=84)
    assert (len(hook.heard), len({one.headers["webhook-id"] for one in hook.heard})) == (10, 1)
    assert (hook.call("GET")["enabled"], bot.problems()) == (False, ["webhook_dead"])
    [mail] = mailoutbox
    assert "127.0.0.1 is switched off" in mail.subject
    assert "three days" in mail.body

    bot.ask("second")
    hook.answers(204, b"")
    hook.switch(True)
    assert (hook.texts()[10:], hook.states(), bot.problems()) == (["first", "second"], ["delivered"] * 2, [])


def test_one_refused_event_holds_up_no_other_and_can_be_replayed(bot, hook, clock):
    hook.website.pages["/hook"] = lambda handler: handler.answer(400 if b"poison" in hook.heard[-1].body else 200, {})
    bot.ask("poison")
    for number in range(9):
        clock.forward(seconds=2)
        bot.ask(f"fine {number}")
        send_due()
        assert hook.texts()[-1] == f"fine {number}"
        wait_for_the_next_attempt(hook, clock)
    assert (hook.states(), bot.problems()[0]) == (["failed"] + ["delivered"] * 9, "webhook_gave_up")
    hook.answers(200, {})
    assert hook.call("POST", "replay/") == {"count": 1}
    work()
    assert (hook.states(), bot.problems()) == (["delivered"] * 10, [])


def test_many_refused_events_do_not_starve_a_new_one(bot, hook, clock):
    hook.website.pages["/hook"] = lambda handler: handler.answer(400 if b"poison" in hook.heard[-1].body else 200, {})
    for text in ("poison",) * 5 + ("fine",):
        clock.forward(seconds=61)
        bot.ask(text)
        send_due()
    assert hook.states() == ["waiting"] * 5 + ["delivered"]


def test_gone_switches_it_off_at_once(bot, hook):
    hook.answers(410, {})
    bot.ask("hi")
    assert (hook.call("GET")["cause"], hook.states()) == ("webhook_gone", ["waiting"])
    assert hook.owner.api("POST", f"webhooks/{hook.id}/replay/").json()["code"] == "switched_off"


@pytest.mark.parametrize("as_a_date", [False, True])
def test_retry_after_holds_back_every_event(bot, hook, clock, as_a_date):
    hook.answers(429, {}, {"Retry-After": http_date(timezone.now().timestamp() + 3600) if as_a_date else "3600"})
    bot.ask("first")
    bot.ask("second")
    hook.answers(200, {})
    for minutes, expected in ((50, ["first"]), (11, ["first", "first", "second"])):
        clock.forward(minutes=minutes)
        send_due()
        assert hook.texts() == expected


def test_a_redirect_is_not_followed_and_a_new_address_gets_what_waited(bot, hook, website):
    hook.answers(307, {}, {"Location": f"{website.url}/moved"})
    bot.ask("hi")
    assert ([one.path for one in website.heard], hook.log()[0]["cause"]) == (["/hook"], "webhook_redirected")
    hook.call("PATCH", "", {"url": f"{website.url}/moved"})
    work()
    assert (website.heard[-1].path, hook.states()) == ("/moved", ["delivered"])


def test_a_large_answer_is_still_a_success(bot, hook):
    hook.answers(200, b"x" * 2_000_000)
    bot.ask("hi")
    assert hook.states() == ["delivered"]


def test_a_hung_server_holds_one_job_and_delays_nobody(bot, owner, hook, website):
    website.pages["/hook"] = website.hang
    bot.write("first")
    hung = threading.Thread(target=in_thread, args=(work, "webhooks.send"))
    hung.start()
    eventually(lambda: hook.heard)
    other = Hook(owner, website, "message.received", path="/other")
    assert all(bot.ask(text, chat=2) for text in ("second", "third"))
    assert (other.texts(), hook.texts(), Job.objects.exclude(token=None).count()) == (["second", "third"], ["first"], 1)
    website.released.set()
    hung.join()
    assert hook.states() == ["waiting"] * 3


def test_a_slow_server_is_given_up_on(hook, website, monkeypatch):
    monkeypatch.setattr(posting, "SECONDS", 0.05)
    website.pages["/hook"] = website.hang
    assert hook.call("POST", "test/")["cause"] == "server_slow"
    assert hook.call("GET")["failing_since"] is None


def test_an_unticked_event_that_waited_is_withdrawn(bot, hook):
    hook.switch(False)
    bot.ask("hi")
    hook.call("PATCH", "", {"events": ["alert.fired"]})
    hook.switch(True)
    assert (hook.heard, hook.states()) == ([], ["dropped"])


def test_the_old_secret_signs_too_for_a_day(hook, clock):
    new = hook.call("POST", "secret/")["secret"]
    hook.call("POST", "test/")
    assert hook.verified(hook.heard[0]) == hook.verified(hook.heard[0], new) != {}
    clock.forward(hours=25)
    hook.call("POST", "test/")
    assert [len(one.headers["webhook-signature"].split()) for one in hook.heard] == [2, 1]


def test_a_copy_on_standby_sends_nothing(bot, hook, monkeypatch):
    bot.write("hi")
    Standby.objects.create(backup_made_at=timezone.now(), restored_at=timezone.now())
    monkeypatch.setattr(standby, "known_to_be_live", False)
    work("webhooks.send")
    assert hook.owner.api("POST", f"webhooks/{hook.id}/test/").status_code == 409
    assert (hook.heard, hook.log()[0]["attempts"]) == ([], 0)


def test_the_log_is_kept_for_thirty_days(bot, hook, clock):
    bot.ask("hi")
    for days, left in ((29, 1), (2, 0)):
        clock.forward(days=days)
        routine("integrations.webhooks.log.prune_log")
        assert len(hook.log()) == left
