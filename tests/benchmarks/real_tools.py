"""Asks a real model for things that take a tool, and prints what it called and what was stored.

.venv/bin/python -m tests.benchmarks.real_tools BASE_URL MODEL
"""

import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

from tests.fakes.telegram import Telegram
from tests.ops.running import Running
from tests.waiting import eventually

# Each gets a bot with only that ability: the tools, the route that lists what it stores, and the message.
WISHES = [
    ("notes", "notes", "Save a note with the title Shopping and the text: buy milk and bread."),
    ("reminders", "schedules", "Remind me in 20 minutes to take the cake out of the oven."),
    ("failure_log", "failure-log", "I planned a run this morning but did not go, because I was too tired."),
]


def main(base_url, model):
    with tempfile.TemporaryDirectory() as folder:
        up = Running(Path(folder), SimpleNamespace(url=base_url), Telegram())
        up.start(REPLY_MODEL=model, MODEL_TIMEOUT="600", EMBEDDING_MODEL="none", REMEMBOT_IGNORE_DOTENV="1")
        try:
            key = up.new_key()
            for wish in WISHES:
                ask(up, key, *wish)
        finally:
            up.stop()


def ask(up, key, ability, route, text):
    account = up.new_bot(key, system_prompt="You are a personal assistant.", tools=[ability], temperature=0)
    started, path = time.monotonic(), f"bots/{account.bot_id}/"
    up.write(account, text)
    eventually(account.texts, 3600)
    print(f"> {text}\n< {account.texts()[0]}  ({time.monotonic() - started:.0f} s)")
    (chat,) = up.call(key, "GET", f"{path}chats/")["results"]
    reply = up.call(key, "GET", f"chats/{chat['id']}/messages/")["results"][-1]
    for call in (
        up.call(key, "GET", f"messages/{reply['id']}/trace/")["tool_calls"] if reply["kind"] == "dialog" else ()
    ):
        print(f"    {call['name']} {call['arguments']} -> {call['result']}")
    print("stored:", up.call(key, "GET", f"{path}{route}/")["results"])
    print("problems:", up.call(key, "GET", path)["problems"], end="\n\n", flush=True)
    with up.database() as database:  # The memory update must not share the model with the next turn.
        eventually(lambda: not database.execute("SELECT 1 FROM core_job").fetchone(), 3600)


if __name__ == "__main__":
    main(*sys.argv[1:])
