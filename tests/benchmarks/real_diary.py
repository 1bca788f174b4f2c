"""Runs the pet diary against a real model, in both languages, and prints what it made of it.

.venv/bin/python -m tests.benchmarks.real_diary BASE_URL MODEL
"""

import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

from apps.bots.starters import starters
from tests.fakes.telegram import Telegram
from tests.ops.running import Running
from tests.waiting import eventually

MESSAGES = {
    "en": [
        "My dog's name is Rex.",
        "He had porridge for breakfast.",
        "We went for two walks today.",
        "He just ate some fish.",
        "He is limping a little tonight.",
    ],
    "ru": [
        "Мою собаку зовут Тузик.",
        "На завтрак он съел кашу.",
        "Сегодня мы гуляли два раза.",
        "Только что он поел рыбы.",
        "Вечером он немного хромает.",
    ],
}


def main(base_url, model):
    with tempfile.TemporaryDirectory() as folder:
        up = Running(Path(folder), SimpleNamespace(url=base_url), Telegram())
        up.env |= {"REPLY_MODEL": model, "MODEL_TIMEOUT": "600", "REMEMBOT_IGNORE_DOTENV": "1"}
        up.start()
        try:
            up.http.headers["Authorization"] = f"Bearer {up.new_key()}"
            with up.database() as database:
                for language, texts in MESSAGES.items():
                    keep_diary(up.http, database, starters()[f"pet-diary.{language}"], texts)
                usage = """SELECT purpose, failure, count(*), avg(input_tokens)::int, avg(output_tokens)::int,
                           avg(milliseconds)::int / 1000 FROM billing_usage GROUP BY 1, 2"""
                print("purpose, failure, calls, tokens in, tokens out, seconds", *database.execute(usage), sep="\n")
        finally:
            up.stop()


def keep_diary(http, database, starter, texts):
    bot = http.post("/api/v1/bots/", json=starter.values | {"daily_fields": starter.daily_fields}).json()["id"]
    for text in texts:
        started = time.monotonic()
        chat = http.post(f"/api/v1/bots/{bot}/messages/", json={"session_id": "diary", "text": text}).json()["chat_id"]
        eventually(lambda: time.sleep(1) or not database.execute("SELECT 1 FROM core_job").fetchone(), 3600)
        messages = http.get(f"/api/v1/chats/{chat}/messages/").json()["results"]
        numbers = {m["id"]: n for n, m in enumerate((m for m in messages if m["role"] == "user"), 1)}
        print(f"> {text}\n< {messages[-1]['text']}  ({time.monotonic() - started:.0f} s)")
        for entry in http.get(f"/api/v1/chats/{chat}/memory/").json()["entries"]:
            print(
                f"    {entry['label']}: {entry['value']}  {entry['day'] or ''} {[numbers[s] for s in entry['sources']]}"
            )
    print("problems:", http.get(f"/api/v1/bots/{bot}/").json()["problems"], end="\n\n", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
