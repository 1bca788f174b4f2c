"""Imports of growing size into a real `remembot up`: their time, and the memory of the worker with its reader.

.venv/bin/python -m tests.benchmarks.imports [--form json|html|csv] [--cards] [COUNT ...]
"""

import argparse
import itertools
import json
import random
import tempfile
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import psutil

from tests.fakes.cards import reads_marks
from tests.fakes.provider import Provider
from tests.fakes.telegram import Telegram
from tests.imports.files import csv_of, n8n_rows, page_of
from tests.ops.running import Running

CHATS, WORDS, PEOPLE = 20, 30_000, 2000
SYLLABLES = ("ба ве ги до ку ла ми но пу ра се ти фо ха чи шу", "ba ve gi do ku la mi no pu ra se ti fo ha chi shu")
FIRST_NAMES = ("Иван", "Олег", "Пётр", "Андрей", "Сергей", "Максим", "Денис", "Роман")
MEGABYTE = 1024 * 1024


def texts(count, marked):
    """Half in Cyrillic, with words as unevenly used as a language's. With `marked`, every tenth tells of a person."""
    chance = random.Random(1)
    words = [["".join(chance.choices(some.split(), k=4)) for _ in range(WORDS)] for some in SYLLABLES]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, WORDS + 1)))
    people = [f"{chance.choice(FIRST_NAMES)} {word.title()}нов" for word in words[0][-PEOPLE:]]
    for number in range(count):
        text = " ".join(chance.choices(words[number % 2], cum_weights=weights, k=chance.randint(2, 18)))
        about = marked and number % 10 == 0 and chance.choices(people, cum_weights=weights[:PEOPLE])[0]
        yield f"{about} > {text}" if about else text


def write_json(path, sizes, said):
    with path.open("w") as file:
        file.write('{"personal_information": {"user_id": 1}, "chats": {"list": [')
        for chat, size in enumerate(sizes):
            about = f'"name": "Chat {chat}", "type": "private_supergroup", "id": {chat + 1}'
            file.write(f'{"," * bool(chat)}{{{about}, "messages": [')
            for number, text in enumerate(itertools.islice(said, size)):
                message = {"id": number + 1, "type": "message", "date": "2020-01-01T00:00:00"}
                message |= {"date_unixtime": str(1_500_000_000 + 60 * number), "from": f"Speaker {number % 30}"}
                message |= {
                    "from_id": f"user{number % 30}",
                    "text": text,
                    "text_entities": [{"type": "plain", "text": text}],
                }
                file.write("," * bool(number) + json.dumps(message, ensure_ascii=False, indent=1))
            file.write("]}")
        file.write("]}}")


def write_html(path, sizes, said):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for chat, size in enumerate(sizes):
            for start in range(0, size, 1000):
                some = itertools.islice(said, min(1000, size - start))
                page = page_of(some, title=f"Chat {chat}", first=start + 1, start=1_500_000_000 + chat)
                archive.writestr(f"chat_{chat}/messages{start // 1000 + 1}.html", page)


def write_csv(path, sizes, said):
    """Sessions of 100 messages."""
    with path.open("w") as file:
        for start in range(0, sum(sizes), 1000):
            talk = [
                (f"s{(start + n) // 100}", ("human", "ai")[n % 2], text)
                for n, text in enumerate(itertools.islice(said, 1000))
            ]
            lines = csv_of([row | {"id": row["id"] + start} for row in n8n_rows(talk)])
            file.write(lines.partition("\n")[2] if start else lines)


def watch(up, is_over):
    """Returns the seconds, and the most megabytes that the worker and its children held together."""
    worker, started, most, asked = up.child("background"), time.monotonic(), 0, 0
    while True:
        with suppress(psutil.NoSuchProcess):
            most = max(most, sum(one.memory_info().rss for one in (worker, *worker.children(recursive=True))))
        if time.monotonic() - asked > 0.5:
            if is_over():
                return time.monotonic() - started, most / MEGABYTE
            asked = time.monotonic()
        time.sleep(0.1)


def measure(folder, count, options):
    """In a service of its own. Half of the messages are in one chat."""
    provider = Provider()
    sent = []  # The size of each call.

    def answer(call):
        provider.calls.clear()
        sent.append(len(call.text.encode()))
        return reads_marks(call)

    provider.always("cards", answer)
    sizes = [count - count // 2 // (CHATS - 1) * (CHATS - 1), *[count // 2 // (CHATS - 1)] * (CHATS - 1)]
    {"json": write_json, "html": write_html, "csv": write_csv}[options.form](
        folder / "file", sizes, texts(count, options.cards)
    )
    up = Running(folder, provider, Telegram())
    up.start(REMEMBOT_IGNORE_DOTENV="1", EMBEDDING_MODEL="none", OPENAI_API_KEY="sk-for-the-fake")
    try:
        key = up.new_key()
        bot_id = up.new_bot(key).bot_id
        for attempt in ("first", "again"):
            with (folder / "file").open("rb") as file:
                path = f"imports/{up.post_import(key, bot_id, file, cards='false')}/"
            seconds, memory = watch(up, lambda path=path: up.call(key, "GET", path)["status"] in ("done", "failed"))
            state, size = up.call(key, "GET", path), (folder / "file").stat().st_size / MEGABYTE
            assert (state["error"], state["messages"]) == ("", count * (attempt == "first")), up.log
            print(f"{count:,} messages, {size:.0f} MB, {attempt}: {seconds:.1f} s, worker {memory:.0f} MB", flush=True)
        if options.cards:
            make_cards(up, key, f"bots/{bot_id}/", path)
            print(f"  {sum(sent) / 4 / count:.0f} tokens read for each message, at four bytes a token")
    finally:
        up.stop()


def make_cards(up, key, bot, upload):
    headers = {"Authorization": f"Bearer {key}"}
    up.http.post(f"/api/v1/{upload}cards/", headers=headers).raise_for_status()
    seconds, memory = watch(up, lambda: up.call(key, "GET", f"{bot}card-runs/")["results"][0]["finished_at"])
    [run] = up.call(key, "GET", f"{bot}card-runs/")["results"]
    figures = {name: run[name] for name in ("status", "calls", "statements")}
    print(f"  cards: {seconds:.0f} s, worker {memory:.0f} MB, {figures}")
    with up.database() as database:
        cards = database.execute(
            "SELECT id, statements FROM cards_card WHERE statements > 0 ORDER BY 2 DESC"
        ).fetchall()
    print(f"  {len(cards):,} cards, the largest of {cards[0][1]:,} statements")
    for path in (
        f"{bot}cards/?q=иван",
        f"cards/{cards[0][0]}/",
        f"cards/{cards[100][0]}/",
        f"{bot}tasks/",
        f"{bot}vault/",
    ):
        started = time.monotonic()
        up.http.get(f"/api/v1/{path}", headers=headers).raise_for_status()
        print(f"  {path}: {time.monotonic() - started:.2f} s", flush=True)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("counts", type=int, nargs="*", default=[100_000, 1_000_000])
    parser.add_argument("--form", choices=["json", "html", "csv"], default="json")
    parser.add_argument("--cards", action="store_true", help="then make cards, with a model that answers at once")
    options = parser.parse_args()
    for count in options.counts:
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), count, options)


if __name__ == "__main__":
    main()
