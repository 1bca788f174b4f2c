"""10,000 schedules that fall due in one minute, over 50 bots, while people keep writing.

.venv/bin/python -m tests.benchmarks.schedules [--schedulers 2] [--prompts] [--broadcast] [--count 10000]
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import time
from bisect import bisect_left
from collections import Counter
from contextlib import ExitStack
from datetime import UTC, datetime, timedelta
from pathlib import Path

import psutil

from tests.fakes.provider import Provider
from tests.fakes.telegram import Telegram
from tests.ops.running import Running
from tests.waiting import eventually

BOTS = 50
QUIET_SECONDS = 30
MESSAGES_A_SECOND = 2
FIRST_CHAT = 1_000_000

_CHATS = """
INSERT INTO chats_chat (id, workspace_id, bot_id, channel, external_id, topic, title, is_group, created_at,
                        last_message_at)
SELECT gen_random_uuid(), workspace_id, id, 'telegram', %s + n, '', '', false, now(), now()
FROM bots_bot, generate_series(1, %s) AS n
"""
# As the API stores them, but all at once and for one moment.
_REMINDERS = """
WITH made AS (
    INSERT INTO schedules_schedule (id, workspace_id, bot_id, chat_id, title, text, is_prompt, private_only, active,
                                    created_at, repeat, at, weekdays, since)
    SELECT gen_random_uuid(), workspace_id, bot_id, id, '', 'Ping', %s, false, true, now(), 'once', %s, '{}', now()
    FROM chats_chat RETURNING *
)
INSERT INTO schedules_timer (workspace_id, bot_id, schedule_id, chat_id, broadcast, is_prompt, due_at, wake_at, zone,
                             sent)
SELECT workspace_id, bot_id, id, chat_id, false, is_prompt, at, at, 'UTC', 0 FROM made
"""


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--count", type=int, default=10_000)
    parser.add_argument("--schedulers", type=int, default=1)
    parser.add_argument("--prompts", action="store_true", help="in place of fixed texts")
    parser.add_argument("--broadcast", action="store_true", help="one bot writes to all the chats")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, ExitStack() as stack:
        up = Running(Path(folder), Provider(), Telegram())
        up.start(REMEMBOT_IGNORE_DOTENV="1", PLUS_REPLIES_PER_MONTH="1000000")
        stack.callback(up.stop)
        for _ in range(options.schedulers - 1):
            start_another_scheduler(up, stack)
        measure(up, options, stack.enter_context(up.database()))


def start_another_scheduler(up, stack):
    """A second beat, and a second worker to run its routines."""
    env = up.child("processes beat").environ()
    for role in (["beat"], ["worker", "background"]):
        process = subprocess.Popen([sys.executable, "-m", "apps.ops.processes", *role], env=env, cwd=up.folder)
        stack.callback(process.wait)
        stack.callback(process.terminate)


def measure(up, options, database):
    key = up.new_key()
    accounts = [up.new_bot(key) for _ in range(1 if options.broadcast else BOTS)]
    database.execute(_CHATS, [FIRST_CHAT, options.count // len(accounts)])
    at, due = datetime.now(UTC) + timedelta(seconds=QUIET_SECONDS), time.monotonic() + QUIET_SECONDS
    if options.broadcast:
        body = {"chat_id": None, "text": "Ping", "is_prompt": options.prompts, "at": at.isoformat()}
        up.call(key, "POST", f"bots/{accounts[0].bot_id}/schedules/", body)
    else:
        database.execute(_REMINDERS, [options.prompts, at])
    database.execute("ANALYZE")

    def sends(account):
        return [one for one in account.called("sendMessage") if one["chat_id"] > FIRST_CHAT]

    written = {}
    while sum(len(sends(account)) for account in accounts) < options.count:
        number = len(written) + 1
        written[f"re: m{number}"] = time.monotonic()
        up.write(accounts[number % len(accounts)], f"m{number}", number)
        time.sleep(1 / MESSAGES_A_SECOND)
    memory = sum(process.memory_full_info().pss for process in up.family() if process.status() != psutil.STATUS_ZOMBIE)
    eventually(lambda: not database.execute("SELECT 1 FROM core_job WHERE kind = 'turn'").fetchone(), 120)
    time.sleep(10)  # For a second copy to show.

    copies = Counter((account.id, one["chat_id"]) for account in accounts for one in sends(account))
    times = [sorted(one["at"] for one in sends(account)) for account in accounts]
    late = sorted(moment - due for some in times for moment in some)
    busiest = max(bisect_left(some, moment + 1) - index for some in times for index, moment in enumerate(some))
    print(f"Chats reached: {len(copies)}; more than once: {sum(count > 1 for count in copies.values())}")
    print(f"Late by: first {late[0]:.1f} s, median {statistics.median(late):.0f} s, last {late[-1]:.0f} s")
    print(f"Most from one bot in a second: {busiest}; memory {memory >> 20} MB")
    replies = [one for account in accounts for one in account.called("sendMessage") if one["text"] in written]
    print(f"Messages written: {len(written)}; replies: {len(replies)}")
    for name, during in (("before", False), ("during", True)):
        waits = [one["at"] - written[one["text"]] for one in replies if (written[one["text"]] > due) == during]
        cuts = statistics.quantiles(waits, n=20)
        print(f"Reply time {name}: p50 {cuts[9]:.2f} s, p95 {cuts[18]:.2f} s, longest {max(waits):.2f} s")
    print(up.log[-2000:])
    assert (set(copies.values()), len(copies), len(replies)) == ({1}, options.count, len(written))


if __name__ == "__main__":
    main()
