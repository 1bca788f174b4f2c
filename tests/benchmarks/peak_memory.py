"""How much a process grows while it serves one chat of 200,000 messages.

Run it on Linux with `./dev test tests/benchmarks/peak_memory.py -s`. It prints a table, and asserts nothing about
memory. `ONLY=card,diary` keeps to the operations whose names hold one of those words.
"""

import ctypes
import gc
import os
import random
import re
import time
import uuid
from datetime import timedelta
from pathlib import Path

from django import db
from django.db.models import F
from django.utils import timezone

from apps.cards.deck import recount
from apps.cards.models import Card, Claim, Mention, Name, Voice
from apps.cards.names import add_name
from apps.chats.locking import locked
from apps.chats.models import Chat, Message, Person
from apps.core.database import copy_in
from apps.core.jobs.runner import run_job
from apps.core.models import Job
from apps.memory.models import Entry, Field, Memory, Revision, Source, Summary, Version
from apps.search.indexing import index_in_bulk
from apps.search.terms import keys_of, terms_of
from tests.support import reads_pairs, rows, work

MESSAGES, DAYS = 200_000, 3650
DAILY = ["Steps", "Weight", "Sleep", "Water", "Food", "Mood"]
PROMPT = "Keep a diary:\n---\nGoal: <their goal>\n" + "\n".join(f"{label}: <{label} today>" for label in DAILY)
WORDS = [f"word{n}" for n in range(3000)]


def sentence(chance):
    """Some words are common and most are rare, as in speech."""
    return " ".join(WORDS[int(len(WORDS) ** chance.random()) - 1] for _ in range(10))


def fill_dialog(chat):
    """Returns the id, seq, time and text of each of the person's messages."""
    chance, start, step = random.Random(1), timezone.now() - timedelta(days=DAYS), timedelta(days=DAYS - 1) / MESSAGES
    seqs = range(chat.last_seq + 1, chat.last_seq + MESSAGES + 1)
    said = [(uuid.uuid4(), seq, start + step * seq, sentence(chance)) for seq in seqs]
    place, names = {"workspace_id": chat.workspace_id, "chat_id": chat.id}, ("id", "seq", "sent_at", "text")
    theirs = {"role": "user", "addressed": True, "person_id": Person.objects.get().id}
    copy_in(Message, place | theirs, names, said[::2])
    replies = ((*one, one[1] - 1) for one in said[1::2])
    copy_in(Message, place | {"role": "assistant", "delivery": "sent"}, (*names, "answers_seq"), replies)
    index_in_bulk(chat, said)
    Chat.objects.filter(id=chat.id).update(**dict.fromkeys(("last_seq", "answered_seq", "indexed_seq"), seqs[-1]))
    Summary.objects.create(**place, through_seq=seqs[-4], known=["Keeps a diary."], discussing=[])
    return said[::2]


def fill_memory(chat, said):
    """A version a day, which fills every daily field. Each message is a source, and every fifth one of the goal too."""
    ours, fields = {"workspace_id": chat.workspace_id}, {field.label: field.id for field in Field.objects.all()}
    days = {}
    for one in said:
        days.setdefault(one[2].date(), []).append(one)
    versions = Version.objects.bulk_create(
        Version(**ours, chat=chat, number=number, author="model", seq=some[-1][1])
        for number, some in enumerate(days.values(), 1)
    )
    values = [
        (uuid.uuid4(), version.id, fields[label], day, str(version.number % 90), some[place :: len(DAILY)])
        for version, (day, some) in zip(versions, days.items(), strict=True)
        for place, label in enumerate(DAILY)
    ]
    values.append((uuid.uuid4(), versions[-1].id, fields["Goal"], None, "a marathon", said[::5]))
    slot = ("field_id", "day", "value")
    copy_in(Entry, ours | {"chat_id": chat.id}, ("id", *slot), ((one[0], *one[2:5]) for one in values))
    revisions = ((*one[1:5], [source[1] for source in one[5]]) for one in values)
    copy_in(Revision, ours, ("version_id", *slot, "source_seqs"), revisions)
    copy_in(Source, ours, ("entry_id", "message_id"), ((one[0], source[0]) for one in values for source in one[5]))
    Memory.objects.update_or_create(**ours, chat=chat, defaults={"cursor": said[-1][1], "version": len(versions)})


def fill_card(chat, said):
    """A claim from each message: half of them repeat one statement, and the others are a statement each."""
    ours, repeated = {"workspace_id": chat.workspace_id}, uuid.uuid4()
    card = Card.objects.create(**ours, bot=chat.bot, kind="person")
    mention = Mention.objects.create(**ours, card=card, chat=chat)
    add_name(mention, "Ivan Petrov", Name.Role.NAME, said[0][0], voice=Voice.OWNER)
    place = ours | {"bot_id": chat.bot_id, "chat_id": chat.id, "mention_id": mention.id, "kind": "fact", "position": 0}
    names = ("message_id", "seq", "said_at", "text", "keys", "id", "wording", "statement", "slot")
    statements = (repeated if number % 2 else uuid.uuid4() for number in range(len(said)))
    claims = (
        (*one, keys_of(terms_of(one[3]), chat.bot_id), uuid.uuid4(), uuid.uuid4(), statement, statement.hex)
        for one, statement in zip(said, statements, strict=True)
    )
    copy_in(Claim, place, names, claims)
    analyse()
    recount([card.id])
    return card


def share_with_another(chat):
    """Makes the chat a group in which the person wrote every other question. Returns the person."""
    person = rows(Person).get()
    other = rows(Person).create(workspace=person.workspace, bot=person.bot, channel=person.channel, external_id="2")
    questions = rows(Message).filter(chat=chat, role="user").alias(turn=F("seq") / 2 % 2)
    questions.filter(turn=0).update(person=other)
    rows(Message).update(external_id=F("seq"))
    rows(Chat).update(is_group=True)
    analyse()
    return person


def analyse():
    with db.connection.cursor() as cursor:
        cursor.execute("ANALYZE")


def peak_megabytes():
    return int(re.search(r"VmHWM:\s+(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def measure(operation):
    """Its seconds, and how far it raised the peak once freed memory had gone back to the system."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    before, started = peak_megabytes(), time.perf_counter()
    operation()
    return peak_megabytes() - before, time.perf_counter() - started


def report(name, operation):
    if any(word in name.casefold() for word in os.environ.get("ONLY", "").split(",")):
        print("| {} | {:.0f} MB | {:.1f} s |".format(name, *measure(operation)), flush=True)


def operations_of(bot, chat, card):
    owner, browser = bot.owner, bot.owner.browser()

    def read(response):
        assert response.status_code < 300, response.content
        for _ in response:
            pass

    def page(path):
        return lambda: read(browser.get(path))

    def api(path, method="GET", body=None):
        return lambda: read(owner.api(method, path, body))

    def ask(text):
        return lambda: (bot.write(text), work("turn"))

    def why():
        page(f"/messages/{rows(Message).filter(chat=chat).latest('seq').id}/why/")()

    def rehearse():
        made = owner.call("POST", f"bots/{bot.id}/rehearsals/", {"memory_prompt": PROMPT, "chats": [str(chat.id)]})
        work("draft")
        api(f"rehearsals/{made['id']}/")()

    def rebuild():
        owner.call("POST", f"bots/{bot.id}/rebuild/")
        run_job(Job.objects.get(kind="draft").id)
        owner.call("DELETE", f"bots/{bot.id}/rebuild/")

    of_chat = f"chats/{chat.id}/"
    return {
        "A question": ask("word0 word1 word2 word700"),
        "A question that names the card": ask("What do I know about Ivan Petrov and word700?"),
        "A question about the diary of all time": ask("How many steps of all time, in total?"),
        "Why this reply": why,
        "A memory update that names a day": lambda: (bot.write("Steps=5 three days ago"), work("turn", "memory")),
        "Search": api(f"{of_chat}search/?q=word0+word1+word700"),
        "Search with a filter": api(f"{of_chat}search/?q=word0+word1+word700&role=user"),
        "The dialog's page": page(f"/{of_chat}"),
        "An entry's page": page(f"/{of_chat}memory/?label=Goal"),
        "Memory by the API": api(f"{of_chat}memory/"),
        "Editing memory": api(f"{of_chat}memory/entries/", "POST", {"label": "Mood", "value": "good"}),
        "The timeline": page(f"/{of_chat}timeline/"),
        "The diary": page(f"/{of_chat}diary/"),
        "The diary's CSV": api(f"{of_chat}diary/csv/"),
        "A rehearsal": rehearse,
        "A rebuild's first batch": rebuild,
        "A rollback by a month": api(f"{of_chat}memory/rollback/", "POST", {"to": DAYS - 30}),
        "The card's page": page(f"/cards/{card.id}/"),
        "The card by the API": api(f"cards/{card.id}/"),
        "The vault with the card": api(f"bots/{bot.id}/vault/"),
        "The chat's export": api(f"{of_chat}export/"),
        "/forget": ask("/forget word2900"),
    }


def test_peak_memory(owner, model, settings, monkeypatch):
    monkeypatch.setattr("apps.core.jobs.leases.LEASE", timedelta(hours=1))  # No worker's heartbeat renews it here.
    settings.EMBEDDING_MODEL = "none"
    model.always("memory", reads_pairs)
    bot = owner.bot(memory_prompt=PROMPT, daily_fields=DAILY)
    bot.make_admin(1)
    bot.ask("Привет, Иван")  # Loads the dictionaries, which a process does once.
    with owner.scope(), locked(rows(Chat).get()) as chat:
        said = fill_dialog(chat)
        fill_memory(chat, said)
        card = fill_card(chat, said)
    del said
    print("\n| Operation | Growth | Time |\n|---|--:|--:|")
    try:
        for name, operation in operations_of(bot, chat, card).items():
            report(name, operation)
        path = f"people/{share_with_another(chat).id}/"
        report("Erasing a member who wrote half of the questions", lambda: owner.call("DELETE", path))
    finally:
        with db.connection.cursor() as cursor:
            cursor.execute("TRUNCATE chats_chat CASCADE")  # The usual DELETE would take minutes.
