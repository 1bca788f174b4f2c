"""People writing to the bots of a real `up`, and what their replies cost."""

import itertools
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from http.client import HTTPConnection
from json import dumps
from pathlib import Path
from threading import local
from urllib.parse import urlsplit

import psutil

from tests.fakes.provider import Provider, Say
from tests.fakes.telegram import Telegram
from tests.ops.running import Running
from tests.waiting import eventually

LIMITS = [f"{plan}_{what}" for plan in ("FREE", "PLUS") for what in ("BOTS", "REPLIES_PER_MONTH", "TOKENS_PER_MONTH")]
ROOMY = dict.fromkeys([*LIMITS, "CHAT_MESSAGES_PER_MINUTE", "API_REQUESTS_PER_MINUTE"], "1000000000")
_numbers = itertools.count(1)


@dataclass
class Result:
    waits: list  # From each post to its reply, in seconds.
    cpu: float  # Of every process, in seconds.

    @property
    def cpu_ms(self):
        return 1000 * self.cpu / len(self.waits)

    def wait_ms(self, percent):
        return 1000 * statistics.quantiles(self.waits, n=100)[percent - 1]

    def __add__(self, other):
        return Result(self.waits + other.waits, self.cpu + other.cpu)


@contextmanager
def service(*, seconds=0, **env):
    """Its model takes `seconds`, and changes one field of memory after every reply."""
    provider = Provider()
    provider.always("reply", lambda call: Say(f"Noted: {call.last}. Tell me how the evening goes.", seconds=seconds))
    change = {"sources": [1], "label": "Name"}
    provider.always("memory", lambda _: {"set": [change | {"value": f"Rex {next(_numbers)}"}], "remove": []})
    with tempfile.TemporaryDirectory() as folder:
        up = Running(Path(folder), provider, Telegram())
        up.provider = provider
        up.start(**ROOMY, OPENAI_API_KEY="sk-for-the-fake", **env)
        try:
            yield up
        finally:
            up.stop()


def owner(up, name, plan):
    return up.run("create_owner", f"{name}@example.com", "--plan", plan).stdout.split()[-1]


def settle(up, seconds=600):
    """Until nothing is left to index, embed or do."""
    busy = """
        SELECT EXISTS (SELECT FROM core_job WHERE run_at < now() + interval '30 seconds')
            OR EXISTS (SELECT FROM chats_chat WHERE indexed_seq < last_seq AND (free_from IS NULL OR free_to > 0))
    """
    with up.database() as database:
        eventually(lambda: time.sleep(0.5) or not database.execute(busy).fetchone()[0], seconds)
    up.provider.calls.clear()


def write(up, chats, *, count, rate, text="Тузик съел кашу и гулял полчаса"):
    """Posts on a fixed clock, to each pair of an account and a chat in turn. Returns when each post was due."""
    own, start = local(), time.monotonic() + 0.1

    def post(index):
        (account, chat), due, mark = chats[index % len(chats)], start + index / rate, f"#{next(_numbers)}#"
        own.connection = getattr(own, "connection", None) or HTTPConnection("127.0.0.1", up.port)
        time.sleep(max(due - time.monotonic(), 0))
        headers = {"X-Telegram-Bot-Api-Secret-Token": account.webhook["secret_token"]}
        update = dumps(account.update(f"{text} {mark}", chat=chat))
        own.connection.request("POST", urlsplit(account.webhook["url"]).path, update, headers)
        response = own.connection.getresponse()
        assert (response.status, response.read()) == (200, b"")
        return account, mark, due

    with ThreadPoolExecutor(16) as pool:
        return list(pool.map(post, range(count)))


def waits_for(posted):
    """Every post must have had exactly one reply."""
    replies = {}
    for account in {account.id: account for account, _, _ in posted}.values():
        for sent in account.called("sendMessage"):
            for number in sent["text"].split("#")[1::2]:
                assert replies.setdefault(f"#{number}#", sent) is sent
    return [replies[mark]["at"] - due for _, mark, due in posted]


def measure(up, chats, **pace):
    """The CPU includes all the background work that the messages cause."""
    before = _cpu_seconds(up)
    posted = write(up, chats, **pace)
    settle(up)
    return Result(waits_for(posted), _cpu_seconds(up) - before)


def _cpu_seconds(up):
    total = 0
    for process in up.family():
        with suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total
