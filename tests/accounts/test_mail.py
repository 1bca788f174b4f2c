"""Every owner gets an email once, whatever happens to the others'."""

import socketserver
import threading
from collections import defaultdict
from datetime import timedelta
from email import message_from_bytes

import pytest
from django.db.models.functions import Now

from apps.core.jobs.enqueue import enqueue
from apps.core.jobs.leases import claim
from apps.core.models import Job, Mail
from apps.llm.apps import KEY_REMOVED
from apps.llm.former_owners import tell_owners
from tests.support import routine, work

OWNER, PARTNER = "owner@example.com", "partner@example.com"
LOST = None


class MailServer(socketserver.StreamRequestHandler):
    """Answers RCPT and the end of DATA from a script for each address, and otherwise accepts."""

    def handle(self):
        self.wfile.write(b"220 ready\r\n")
        for line in self.rfile:
            verb, code = line[:4].decode().lower(), 250
            if verb == "rcpt":
                to = line.decode().partition("<")[2].partition(">")[0]
            if verb == "data":
                self.wfile.write(b"354 go on\r\n")
                letter = message_from_bytes(b"".join(iter(self.rfile.readline, b".\r\n")))
            if verb in ("rcpt", "data") and self.server.script[to, verb]:
                code = self.server.script[to, verb].pop(0)
            if verb == "data" and code in (250, LOST):
                self.server.mail.append(letter)
            if code is LOST:
                return
            self.wfile.write(b"%d so be it\r\n" % code)


@pytest.fixture
def partner(owner):
    return owner.colleague("owner", PARTNER)


@pytest.fixture
def server(settings, partner):
    with socketserver.TCPServer(("127.0.0.1", 0), MailServer) as server:
        server.mail, server.script = [], defaultdict(list)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        settings.EMAIL_BACKEND = "apps.core.mail.SmtpBackend"
        settings.EMAIL_HOST, settings.EMAIL_PORT = server.server_address
        settings.PLUS_REPLIES_PER_MONTH = 1
        yield server
        server.shutdown()


def reached(server):
    return [letter["To"] for letter in server.mail]


@pytest.mark.parametrize(("step", "code"), [("rcpt", 450), ("data", 451), ("rcpt", LOST)])
def test_email_that_fails_for_one_owner_is_retried_for_that_owner_alone(bot, server, step, code):
    server.script[OWNER, step] = [code, code]
    bot.ask("hi")
    assert reached(server) == [PARTNER]
    work(retries=4)
    assert (reached(server), set(Mail.objects.values_list("text", flat=True))) == ([PARTNER, OWNER], {""})


def test_address_that_is_refused_for_good_is_not_tried_again(bot, server):
    server.script[OWNER, "rcpt"] = [550]
    bot.ask("hi")
    work(retries=2)
    assert reached(server) == [PARTNER]


def test_email_whose_acceptance_was_lost_is_repeated_under_the_same_id(bot, server):
    server.script[OWNER, "data"] = [LOST]
    bot.ask("hi")
    work(retries=2)
    assert (reached(server), len({letter["Message-ID"] for letter in server.mail})) == ([OWNER, PARTNER, OWNER], 2)


def test_waiting_email_does_not_reach_somebody_who_is_no_longer_an_owner(bot, owner, partner, server):
    server.script[PARTNER, "rcpt"] = [450]
    bot.ask("hi")
    owner.call("PATCH", f"members/{partner.member.id}/", {"role": "viewer"})
    work(retries=2)
    assert reached(server) == [OWNER]


def test_email_is_given_up_after_a_day_and_its_row_goes_later(bot, server):
    server.script[OWNER, "rcpt"] = [450] * 9
    bot.ask("hi")
    Job.objects.update(retrying_since=Now() - timedelta(hours=25))
    work(retries=1)
    assert (Job.objects.filter(kind="mail").count(), Mail.objects.exclude(text="").count()) == (0, 0)
    Mail.objects.update(created_at=Now() - timedelta(days=3))
    routine("accounts.emails.prune_mail")
    assert Mail.objects.count() == 0


def test_job_that_dies_after_writing_does_not_write_again_but_a_later_one_does(owner, server):
    workspace_id = owner.member.workspace_id
    enqueue(KEY_REMOVED, workspace_id, workspace_id)
    with owner.scope():
        tell_owners(claim(Job.objects.get(kind=KEY_REMOVED).id))
    work()
    Job.objects.update(token=None, lease_until=None)
    work()
    assert reached(server) == [OWNER, PARTNER]
    enqueue(KEY_REMOVED, workspace_id, workspace_id)
    work()
    assert reached(server) == [OWNER, PARTNER] * 2
