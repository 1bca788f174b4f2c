"""Searching one chat of 10,000 messages, in a database of 100,000 and then of 1,000,000.

Run it with `./dev test tests/benchmarks/search.py -s`. It prints a table, and asserts nothing about time.
"""

import itertools
import random
import statistics

from django import db

from apps.chats.models import Chat
from apps.search.models import IndexedMessage
from apps.search.terms import keys_of, terms_of
from tests.benchmarks.admin_pages import seconds
from tests.fakes.provider import vector_of
from tests.support import catch_up, export_of, rows, work

MESSAGES, WORDS, SIZE = 10_000, 20_000, 384
RUNS = 30

# Copies of the first chat, each with its own keys as a real one would have. They take turns, message by message,
# so that a chat's rows are scattered over the whole table, as live chats' are.
_COPY = """
CREATE TEMPORARY TABLE copy ON COMMIT DROP AS
SELECT gen_random_uuid() AS id, n, (random() * 2e9)::int AS salt
FROM generate_series(1, {copies}) AS n;
INSERT INTO chats_chat (id, workspace_id, bot_id, channel, account, external_id, topic, title, is_group, last_seq,
                        answered_seq, indexed_seq, created_at, last_message_at)
SELECT copy.id, workspace_id, bot_id, channel, '', '{copies}-' || n, '', '', false, last_seq, last_seq, last_seq, now(),
       now() FROM chats_chat, copy WHERE chats_chat.id = '{chat}';
INSERT INTO chats_message (id, workspace_id, chat_id, seq, role, kind, text, external_id, sent_at, withheld, person_id,
                           addressed, attachment, forwarded, quote, quote_of, quote_author, delivery)
SELECT md5(copy.id || ' ' || seq)::uuid, workspace_id, copy.id, seq, role, kind, text, external_id, sent_at, false,
       person_id, false, '', false, '', '', '', ''
FROM chats_message, copy WHERE chat_id = '{chat}' ORDER BY seq, n;
"""
_COPY_INDEX = """
INSERT INTO search_indexedmessage (workspace_id, bot_id, chat_id, message_id, seq, sent_at, untagged, topic, sentiment,
                                   keys, length, vector, vector_model, vector_size)
SELECT workspace_id, bot_id, copy.id, md5(copy.id || ' ' || original.seq)::uuid, original.seq, sent_at, false, '', '',
       CASE WHEN n = 1 THEN own.keys ELSE ARRAY(SELECT key # salt FROM unnest(original.keys) AS key) END,
       length, vector, vector_model, vector_size
FROM search_indexedmessage AS original JOIN own USING (seq), copy WHERE chat_id = '{chat}' ORDER BY original.seq, n
"""


def sentences(chance, count, length):
    """Of made-up words, as unevenly common as real ones."""
    weights = list(itertools.accumulate(1 / (rank + 20) for rank in range(WORDS)))
    return [
        " ".join(f"w{n}" for n in chance.choices(range(WORDS), cum_weights=weights, k=length)) for _ in range(count)
    ]


def spread_out(original, texts, copies):
    """Adds `copies` chats, and returns the one to search."""
    with db.transaction.atomic(), db.connection.cursor() as cursor:
        for statement in _COPY.format(copies=copies, chat=original).split(";\n")[:-1]:
            cursor.execute(statement)
        chat = rows(Chat).get(external_id=f"{copies}-1")
        cursor.execute("CREATE TEMPORARY TABLE own (seq bigint, keys int[]) ON COMMIT DROP")
        keys = [(seq, keys_of(terms_of(text), chat.id)) for seq, text in enumerate(texts, 1)]
        cursor.executemany("INSERT INTO own VALUES (%s, %s)", keys)
        cursor.execute(_COPY_INDEX.format(chat=original))
    with db.connection.cursor() as cursor:
        cursor.execute("VACUUM ANALYZE")
    return chat


def measure(bot, chat, questions, settings):
    def median(query, model="text-embedding-3-small"):
        settings.EMBEDDING_MODEL = model
        paths = [f"chats/{chat.id}/search/?limit=10&{query.format(question)}" for question in questions]
        assert all(len(bot.owner.call("GET", path)["results"]) == 10 for path in paths[:3])
        return 1000 * statistics.median(seconds(bot.owner.call, "GET", path) for path in paths)

    return {
        "By words": median("q={}", "none"),
        "By words and a named day": median("q={} on 16 November 2023", "none"),
        "By words and meaning": median("q={}"),
        "The same, one speaker only": median("q={}&user_id=1"),
    }


def test_search_at_two_sizes(bot, model, settings):
    chance = random.Random(1)
    model.always("embedding", lambda call: [vector_of(text, SIZE) for text in call.body["input"]])
    texts, questions = sentences(chance, MESSAGES, 12), sentences(chance, RUNS, 6)
    bot.post_file("imports", "result.json", export_of(texts), cards=False)
    print(f"\nImporting {MESSAGES} messages: {seconds(work, 'import'):.1f} s")
    catch_up()
    original = bot.chat(2)["id"]
    figures = [measure(bot, spread_out(original, texts, copies), questions, settings) for copies in (9, 90)]
    assert rows(IndexedMessage).count() == 100 * MESSAGES
    print("| Search | 100,000 messages | 1,000,000 messages | Ratio |\n|---|--:|--:|--:|")
    for name, small in figures[0].items():
        print(f"| {name} | {small:.0f} ms | {figures[1][name]:.0f} ms | {figures[1][name] / small:.1f} |")
    with db.connection.cursor() as cursor:
        cursor.execute("TRUNCATE chats_message CASCADE")  # The usual DELETE would take minutes.
