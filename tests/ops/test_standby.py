"""A restored copy leaves the outside world to the original, until its operator says that it is the live one."""

import socketserver
import threading
from datetime import timedelta

import pytest
from django.core.management import CommandError
from django.test import Client as Browser
from django.utils import timezone

from apps.chats.channels import Undeliverable
from apps.chats.models import Message
from apps.core.models import Job
from apps.telegram.client import Client
from tests.billing.paying import subscribe
from tests.fakes.bucket import Bucket
from tests.fakes.telegram import Refuse
from tests.ops.copies import go_live, restored
from tests.support import catch_up, routine, rows, tick, work

COPY = "https://copy.example.com"


@pytest.fixture
def behind(bot):
    """A bot with a reply that is not sent yet in chat 1, and a message that is not answered yet in chat 2."""
    bot.account.script["sendMessage"].append(Refuse(502))
    bot.ask("first")
    bot.write("second", chat=2)
    assert bot.account.sent == []
    return bot


def soon(**span):
    return (timezone.now() + timedelta(**span)).isoformat()


def sent(bot):
    return sorted((params["chat_id"], params["text"]) for params in bot.account.sent)


def everything_runs():
    for name in ("telegram.registration.register_stale", "cards.runs.start_nightly"):
        routine(name)
    tick()
    catch_up()


def test_copy_sends_nothing_and_pays_for_nothing_until_it_goes_live(behind, owner, model, settings, clock):
    behind.schedule("Ping", at=soon(minutes=1))
    behind.schedule("To all", chat=None, at=soon(minutes=1))
    behind.post_file("documents", "a.txt", b"Walks")
    restored()
    settings.PUBLIC_URL, behind.account.calls, model.calls = COPY, [], []
    clock.forward(minutes=5)
    behind.change(language="ru")
    everything_runs()
    assert ({name for name, _ in behind.account.calls}, model.calls) == (set(), [])
    assert behind.get("health/")["telegram"]["state"] == "standby"
    assert "restored copy on standby" in owner.browser().get(f"/bots/{behind.id}/health/").text

    assert "now sent or answered: 2." in go_live()
    everything_runs()
    assert sent(behind) == [(1, "Ping"), (1, "To all"), (1, "re: first"), (2, "To all"), (2, "re: second")]
    assert behind.account.webhook["url"].startswith(COPY)
    assert behind.listed("documents")[0]["status"] == "done"
    assert "standby" not in owner.browser().get(f"/bots/{behind.id}/health/").text
    assert "live already" in go_live()


def test_what_telegram_delivers_is_answered_without_the_backups_backlog(behind):
    behind.write("/help", chat=3)
    restored()
    for chat in (1, 2, 3):
        behind.ask("new", chat=chat)
    answers = [(1, "re: new"), (2, "re: second\n\nnew"), (3, "re: new")]  # The model still sees the whole dialog.
    assert sent(behind) == answers
    go_live()
    assert sent(behind) == [(1, "re: first"), *answers]


def test_long_after_the_backup_what_the_original_has_sent_is_not_sent_again(behind, owner, clock):
    behind.schedule("Long ago", at=soon(hours=1))
    behind.schedule("To all", chat=None, at=soon(hours=1))
    behind.schedule("Daily", repeat="interval", minutes=24 * 60, at=soon(hours=2))
    behind.schedule("Just now", at=soon(hours=9.5))
    restored()
    clock.forward(hours=10)
    assert "Left to the original: 2 such messages, and 4 scheduled." in go_live()
    tick()
    assert sent(behind) == [(1, "Just now")]

    for message in rows(Message).filter(delivery="failed"):
        owner.call("POST", f"messages/{message.id}/resend/")
    clock.forward(hours=17)
    tick()
    assert sent(behind) == [(1, "Daily"), (1, "Just now"), (1, "Long ago"), (1, "re: first")]


def test_all_is_sent_if_the_original_stopped_before_the_backup(behind, clock):
    behind.schedule("Long ago", at=soon(hours=1))
    stopped_at = soon()
    restored()
    clock.forward(hours=10)
    for wrong, words in (("yesterday", "is not a time"), (soon(hours=3), "in the future")):
        with pytest.raises(CommandError, match=words):
            go_live("--stopped-at", wrong)
    assert "Left to the original" not in go_live("--stopped-at", stopped_at)
    tick()
    assert sent(behind) == [(1, "Long ago"), (1, "re: first"), (2, "re: second")]


def test_erasure_that_the_backup_had_yet_to_do_is_done_however_late(keeper, clock):
    keeper.ask("Name=Rex")
    keeper.write("/forget all")
    restored()
    clock.forward(days=3)
    go_live()
    assert not rows(Message).filter(text__contains="Rex").exists()


def test_copy_of_a_copy_still_holds_what_the_first_did(behind):
    restored()
    restored()
    go_live()
    assert sent(behind) == [(1, "re: first"), (2, "re: second")]


def test_copy_does_not_poll_and_its_client_refuses_any_new_kind_of_call(bot, settings):
    restored()
    settings.PUBLIC_URL = ""
    everything_runs()
    for method in ("getUpdates", "deleteWebhook", "sendMessage", "leaveChat"):
        with pytest.raises(Undeliverable, match="standby"):
            Client(bot.account.token).call(method)
    assert bot.account.webhook["url"]
    go_live()
    assert bot.get("health/")["telegram"]["state"] == "no_poller"


def test_members_cannot_write_or_reconnect_and_deleting_a_bot_leaves_its_webhook(behind, owner):
    restored()
    chat, unsent = behind.chat()["id"], rows(Message).get(delivery="failed")
    owner.call("PATCH", f"chats/{chat}/", {"paused": True})
    for path in (f"chats/{chat}/messages/", f"messages/{unsent.id}/resend/", f"bots/{behind.id}/reconnect/"):
        refusal = owner.api("POST", path, {"text": "Hello"} if path.startswith("chats") else None)
        assert (refusal.status_code, refusal.json()["code"]) == (409, "standby")
    assert "It cannot do this until" in owner.browser().post(f"/bots/{behind.id}/reconnect/", follow=True).text
    owner.call("DELETE", f"bots/{behind.id}/")
    work()
    assert (behind.account.sent, behind.account.called("deleteWebhook")) == ([], [])


def test_copy_deletes_nothing_from_a_bucket(bot, owner, settings):
    bucket = Bucket()
    settings.S3 = {"bucket_name": "b", "access_key": "k", "secret_key": "s", "endpoint_url": bucket.url}
    settings.STORAGES = settings.STORAGES | {"default": {"BACKEND": "apps.core.s3.Bucket", "OPTIONS": settings.S3}}
    document = bot.upload("a.txt", b"Walks")
    restored()
    owner.call("DELETE", f"documents/{document['id']}/")
    catch_up()
    assert list(bucket.files.values()) == [b"Walks"]
    go_live()
    catch_up()
    assert bucket.files == {}


class MailServer(socketserver.StreamRequestHandler):
    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            if line.lower().startswith(b"data"):
                self.wfile.write(b"354 go on\r\n")
                self.server.mail.append(b"".join(iter(self.rfile.readline, b".\r\n")))
            self.wfile.write(b"221 bye\r\n" if line.lower().startswith(b"quit") else b"250 ok\r\n")


@pytest.fixture
def mail(settings):
    with socketserver.TCPServer(("127.0.0.1", 0), MailServer) as server:
        server.mail = []
        threading.Thread(target=server.serve_forever, daemon=True).start()
        settings.EMAIL_BACKEND = "apps.core.mail.SmtpBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = server.server_address
        yield server.mail
        server.shutdown()


def test_copy_sends_no_mail_and_a_jobs_mail_waits(bot, owner, mail, settings):
    restored()
    invited = owner.call("POST", "invitations/", {"email": "new@example.com", "role": "viewer"})
    assert (bool(invited["link"]), invited["mailed"]) == (True, False)
    assert (
        "restored copy on standby" in Browser().post("/accounts/password/reset/", {"email": "owner@example.com"}).text
    )
    settings.PLUS_REPLIES_PER_MONTH = 1
    bot.ask("hello")
    work(retries=2)
    assert (mail, Job.objects.filter(kind="billing.warn").count()) == ([], 1)
    go_live()
    assert [b"To: owner@example.com" in letter for letter in mail] == [True]


def test_copy_changes_nothing_at_stripe_and_a_cancellation_waits(buyer, stripe):
    heir = buyer.colleague("owner", "heir@example.com")
    subscription = subscribe(buyer, stripe)
    restored()
    stripe.calls.clear()
    assert buyer.api("POST", "billing/portal/").json()["code"] == "standby"
    heir.call("DELETE", f"members/{buyer.member.id}/")
    work(retries=2)
    assert [call for call in stripe.calls if not call.startswith("GET")] == []
    go_live()
    assert subscription["status"] == "canceled"
