"""Has a real model make cards of two short chats, and prints them with the run's figures.

.venv/bin/python -m tests.benchmarks.real_cards BASE_URL MODEL
"""

import json
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

from tests.fakes.telegram import Telegram
from tests.ops.running import Running
from tests.waiting import eventually

# Anna and Boris take turns.
CHATS = {
    "Work": [
        "Ivan Petrov is joining the Orion project. He lives in Kazan.",
        "ok",
        "Boris, please send Ivan the estimate by Friday.",
        "Will do. We have decided to launch Orion in June.",
    ],
    "Friends": ["Did you hear? Petrov has moved to Moscow.", "Yes, and he plays chess on Saturdays now."],
}


def export():
    chats = [
        {
            "id": month,
            "name": name,
            "type": "private_supergroup",
            "messages": [message(month, *one) for one in enumerate(texts, 1)],
        }
        for month, (name, texts) in enumerate(CHATS.items(), 1)
    ]
    return json.dumps({"chats": {"list": chats}})


def message(month, number, text):
    sender = {"from": ("Boris", "Anna")[number % 2], "from_id": f"user{number % 2 + 1}"}
    return {"id": number, "type": "message", "date": f"2024-{month:02}-05T12:{number:02}:00", "text": text, **sender}


def main(base_url, model):
    with tempfile.TemporaryDirectory() as folder:
        up = Running(Path(folder), SimpleNamespace(url=base_url), Telegram())
        up.start(REPLY_MODEL=model, MODEL_TIMEOUT="900", EMBEDDING_MODEL="none", REMEMBOT_IGNORE_DOTENV="1")
        try:
            key = up.new_key()
            up.post_import(key, bot_id := up.new_bot(key).bot_id, export().encode())
            bot = f"bots/{bot_id}/"
            eventually(
                lambda: any(run["finished_at"] for run in up.call(key, "GET", f"{bot}card-runs/")["results"]), 3600
            )
            print(up.call(key, "GET", f"{bot}card-runs/")["results"][0])
            for card in up.call(key, "GET", f"{bot}cards/")["results"]:
                print(card["title"], card["kind"], card["aliases"])
                for one in up.call(key, "GET", f"cards/{card['id']}/")["statements"]:
                    sources = [f"{source['chat']} {source['external_id']}" for source in one["sources"]]
                    print("   ", one["kind"], one["text"], "(superseded)" * bool(one["until"]), sources)
        finally:
            up.stop()


if __name__ == "__main__":
    main(*sys.argv[1:])
