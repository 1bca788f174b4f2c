"""Single separate commands, started on the tests' own database."""

import os
import signal
import subprocess
import threading
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

import httpx2
import pytest
from django.db import connection

from apps.core import network
from apps.core.jobs.heartbeat import unserved_queues
from apps.core.models import Job
from apps.telegram import polling
from apps.telegram.models import PollerLease
from tests.fakes.provider import Say
from tests.ops.running import REMEMBOT, free_port
from tests.support import routine, sets, work
from tests.waiting import eventually

pytestmark = pytest.mark.system

CELERY = str(Path(REMEMBOT).with_name("celery"))


@pytest.fixture
def start(service, model, telegram, tmp_path):
    database = urlsplit(os.environ["DATABASE_URL"])._replace(path=connection.settings_dict["NAME"]).geturl()
    env = os.environ | {"DATABASE_URL": database, "OPENAI_BASE_URL": model.url, "TELEGRAM_API_URL": telegram.url}
    started = []

    def start(*arguments, program=REMEMBOT, **changes):
        started.append(subprocess.Popen([program, *arguments], env=env | changes, cwd=tmp_path, process_group=0))
        return started[-1]

    yield start
    for process in started:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)  # The web server has a child.
        process.wait()


@pytest.fixture
def polled(bot, settings):
    settings.PUBLIC_URL = ""
    routine("telegram.registration.register_stale")
    work()
    return bot.account


def fetched(account, text):
    account.unpolled.append(account.update(text))
    eventually(lambda: not account.unpolled, 90)


def test_poller_waits_idle_while_bots_use_webhooks(service):
    env = os.environ | {"PUBLIC_URL": "https://bots.example.com"}
    with subprocess.Popen([REMEMBOT, "poller"], env=env, stdout=subprocess.PIPE, text=True) as poller:
        said, ended = poller.stdout.readline(), poller.poll()
        poller.terminate()
    assert ("idle" in said, ended, poller.returncode) == (True, None, 0)


def test_sigterm_lets_a_worker_finish_its_running_turns(bot, model, start):
    told_to_stop = threading.Event()
    model.always("reply", lambda call: told_to_stop.wait(90) and Say(f"re: {call.last}", seconds=2))
    for chat in (1, 2):
        bot.write(f"m{chat}", chat=chat)
    worker = start("worker", "replies")
    eventually(lambda: len(model.seen("reply")) == 2, 90)
    worker.terminate()
    told_to_stop.set()
    assert worker.wait(60) == 0
    assert [bot.account.texts(chat) for chat in (1, 2)] == [["re: m1"], ["re: m2"]]
    assert [bot.messages(chat)[-1]["delivery"] for chat in (1, 2)] == ["sent", "sent"]


def test_standard_celery_worker_serves_the_queues_and_inspect_shows_its_jobs(bot, model, start):
    seen = threading.Event()
    model.always("reply", lambda call: seen.wait(90) and "Hello")
    model.always("memory", sets("Name", "Rex"))
    start("-A", "config", "worker", "--concurrency=2", program=CELERY)
    bot.write("His name is Rex")
    eventually(lambda: model.seen("reply"), 90)
    active = subprocess.run([CELERY, "-A", "config", "inspect", "-t", "5", "active"], capture_output=True, text=True)
    assert f"'name': 'remembot.turn', 'args': [{Job.objects.get(kind='turn').id}]" in active.stdout
    seen.set()
    eventually(lambda: bot.account.texts() == ["Hello"] and "Rex" in bot.memory()["text"], 90)
    assert unserved_queues() == []


def test_web_server_starts_and_takes_messages_while_redis_is_down(bot, start):
    port, webhook = free_port(), bot.account.webhook
    web = start("web", "--port", str(port), REDIS_URL="redis://127.0.0.1:9/0")
    update, headers = bot.account.update("hi"), {"X-Telegram-Bot-Api-Secret-Token": webhook["secret_token"]}

    def status():
        assert web.poll() is None
        with suppress(httpx2.TransportError), httpx2.Client(trust_env=False, timeout=60) as http:
            address = f"http://127.0.0.1:{port}{urlsplit(webhook['url']).path}"
            return http.post(address, json=update, headers=headers).status_code

    assert eventually(status, 90) == 200
    work()
    assert bot.account.texts() == ["re: hi"]


def test_second_poller_stands_by_and_takes_over_from_one_that_died(polled, monkeypatch):
    monkeypatch.setattr(polling, "LEASE_SECONDS", 4)
    first = network.start(polling.poll_forever())
    fetched(polled, "one")
    second = network.start(polling.poll_forever())
    try:
        until = PollerLease.objects.get().until
        for _ in range(2):  # The second has had time to try.
            until = eventually(lambda: PollerLease.objects.filter(until__gt=until).first()).until  # noqa: B023
        fetched(polled, "two")
        first.cancel()
        fetched(polled, "three")
    finally:
        first.cancel()
        second.cancel()
    work()
    assert (polled.texts(), polled.conflicts) == (["re: one\n\ntwo\n\nthree"], 0)


def test_poller_that_is_stopped_gives_its_lease_back(polled, start):
    poller = start("poller")
    fetched(polled, "one")
    poller.terminate()
    assert (poller.wait(60), PollerLease.objects.exists()) == (0, False)
