"""What a reply costs in a large database, beside a flood or hung servers, with much to search, and with drafts.

.venv/bin/python -m tests.benchmarks.replies load|scale|flood|hung|knowledge|drafts

Where two things are compared, their rounds take turns, so that a change in the machine's speed falls on both.
"""

import argparse
import asyncio
import functools
import operator
import random
import threading
from concurrent.futures import ThreadPoolExecutor

from tests.benchmarks.traffic import Result, measure, owner, service, settle, waits_for, write
from tests.fakes.mcp_server import McpFake
from tests.fakes.provider import Fail, Say, use, vector_of
from tests.fakes.website import Website
from tests.waiting import eventually

ROUNDS = 3
WORDS = "каша прогулка поводок миска парк ветеринар прививка игрушка шерсть лапа корм вода сон мяч двор утро"

# Chats in which a summary covers all but the last ten turns, and memory has read everything.
_HISTORY = """
INSERT INTO chats_chat (id, workspace_id, bot_id, channel, external_id, topic, title, is_group, last_seq, answered_seq,
                        counted_seq, indexed_seq, created_at, last_message_at)
SELECT gen_random_uuid(), workspace_id, id, 'telegram', n, '', '', false, {messages}, {messages} - 1, {messages},
       {messages}, now(), now()
FROM bots_bot, generate_series(1, {chats}) AS n;
INSERT INTO chats_message (id, workspace_id, chat_id, seq, role, kind, text, external_id, sent_at, withheld, addressed,
                           attachment, forwarded, quote, quote_of, quote_author, answers_seq, delivery)
SELECT gen_random_uuid(), workspace_id, id, seq, CASE WHEN asks THEN 'user' ELSE 'assistant' END, 'dialog',
       concat_ws(' ', words[1 + seq % 16], words[1 + seq % 13], 'и потом', words[1 + seq % 7], md5(id || ' ' || seq)),
       seq, now() - make_interval(hours => {messages} + 1 - seq), false, asks, '', false, '', '', '',
       CASE WHEN NOT asks THEN seq - 1 END, CASE WHEN asks THEN '' ELSE 'sent' END
FROM chats_chat, generate_series(1, {messages}) AS seq, string_to_array('{words}', ' ') AS words,
     LATERAL (SELECT seq % 2 = 1 AS asks) AS side ORDER BY seq;
INSERT INTO memory_memory (workspace_id, chat_id, cursor, version, edited_seq, failures)
SELECT workspace_id, id, answered_seq, 0, 0, 0 FROM chats_chat;
INSERT INTO memory_summary (id, workspace_id, chat_id, through_seq, known, discussing, created_at)
SELECT gen_random_uuid(), workspace_id, id, {messages} - 21, ARRAY['Собаку зовут Тузик'], '{{}}', now() FROM chats_chat
"""
# Found by made-up words and by no vector: a million real ones would take an hour.
_INDEX = """
INSERT INTO search_indexedmessage (workspace_id, bot_id, chat_id, message_id, seq, sent_at, untagged, topic, sentiment,
                                   keys, length, vector_model, vector_size)
SELECT chat.workspace_id, bot_id, chat_id, message.id, seq, sent_at, false, '', '',
       ARRAY[hashtext(chat_id || ' ' || seq % 16), hashtext(chat_id || ' ' || seq % 13)], 2, 'text-embedding-3-small', 0
FROM chats_message AS message JOIN chats_chat AS chat ON chat.id = chat_id
"""


def fill(up, *, chats, messages, then):
    with up.database() as database:
        for statement in [*_HISTORY.format(chats=chats, messages=messages, words=WORDS).split(";\n"), then]:
            database.execute(statement)
        database.execute("VACUUM ANALYZE")
        database.execute("CHECKPOINT")
    settle(up)


def in_turns(*rounds):
    """Each takes the round's number. The first round only warms up."""
    results = [[one(number) for one in rounds] for number in range(ROUNDS + 1)]
    return [functools.reduce(operator.add, column) for column in zip(*results[1:], strict=True)]


def show(name, result, less=0):
    times = ", ".join(f"p{percent} {result.wait_ms(percent) - 1000 * less:.0f} ms" for percent in (50, 95))
    print(f"{name}: {result.cpu_ms:.1f} ms of CPU a reply; added time {times}; {len(result.waits)} replies", flush=True)


def scale():
    with service() as small, service() as large:
        everywhere = {}
        for up, bots in ((small, 10), (large, 1000)):
            key = owner(up, "owner", "plus")
            everywhere[up] = [(bot, chat) for bot in [up.new_bot(key) for _ in range(bots)] for chat in range(1, 11)]
            fill(up, chats=10, messages=100, then=_INDEX)

        def one_round(up, chats, number):
            return measure(up, random.Random(number).sample(chats, 100), count=100, rate=10)

        cases = {
            "10 bots and 10,000 messages": (small, everywhere[small]),
            "1,000 bots and 1,000,000 messages, ten of them busy": (large, everywhere[large][:100]),
            "the same, spread over all": (large, everywhere[large][100:]),
        }
        for plan in ("plus", "free"):
            for up in everywhere:
                up.run("set_plan", "owner@example.com", plan)
            results = in_turns(*(functools.partial(one_round, *case) for case in cases.values()))
            for name, result in zip(cases, results, strict=True):
                show(f"{plan}, {name}, {result.cpu_ms / results[0].cpu_ms:.2f} times", result)


def load():
    with service(seconds=2) as up:
        key = owner(up, "owner", "free")
        chats = [(bot, chat) for bot in [up.new_bot(key) for _ in range(10)] for chat in range(1, 11)]
        for plan in ("free", "plus"):
            up.run("set_plan", "owner@example.com", plan)
            [result] = in_turns(lambda _: measure(up, chats, count=100, rate=10))
            show(f"{plan}, ten messages a second", result, less=2)
        megabytes = sum(process.memory_full_info().pss for process in up.family()) / 2**20
        print(f"Every process, with Postgres and Redis: {megabytes:.0f} MB")


def flood(rate=100):
    with service(seconds=2) as up, ThreadPoolExecutor(1) as beside:
        quiet, key = up.new_bot(owner(up, "quiet", "free")), owner(up, "loud", "free")
        loud = [(bot, chat) for bot in [up.new_bot(key) for _ in range(50)] for chat in range(1, 41)]
        random.Random(1).shuffle(loud)
        flooded = []

        def one_round(flooding, number):
            others = beside.submit(write, up, loud, count=15 * rate * flooding, rate=rate)
            posted = write(up, [(quiet, chat) for chat in range(1, 46)], count=45, rate=3)
            others = others.result()
            settle(up)
            flooded.extend(waits_for(others) * bool(number))
            return Result(waits_for(posted), 0)

        alone, during = in_turns(*(functools.partial(one_round, flooding) for flooding in (False, True)))
        for name, result in (("Alone", alone), ("Beside the flood", during), ("The flood", Result(flooded, 0))):
            print(f"{name}: reply time p50 {result.wait_ms(50):.0f} ms, p95 {result.wait_ms(95):.0f} ms")


class OwnersServers(McpFake):
    """The servers of two actions, an MCP tool and a webhook. They answer only while `answering` is set."""

    def __init__(self):
        super().__init__()
        self.answering, self.shop, self.receiver = threading.Event(), Website(), Website()
        self.shop.otherwise = self.receiver.otherwise = lambda page: (self.answering.wait(), page.answer(200, {}))

    async def _call(self, context, params):
        result = await super()._call(context, params)
        while not self.answering.is_set():
            await asyncio.sleep(0.2)
        return result

    def connect(self, up, key, bot):
        for name, method in (("look", "GET"), ("change", "POST")):
            action = {"name": name, "description": name, "method": method, "url": self.shop.url}
            up.call(key, "POST", f"bots/{bot.bot_id}/actions/", action)
        server = up.call(key, "POST", f"bots/{bot.bot_id}/mcp-servers/", {"url": self.url})
        for tool in up.call(key, "GET", f"mcp-servers/{server['id']}/tools/")["results"]:
            approval = {"enabled": True, "definition_hash": tool["definition_hash"], "callers": "everyone"}
            up.call(key, "PATCH", f"mcp-tools/{tool['id']}/", approval | {"confirm": False})
        up.call(key, "POST", "webhooks/", {"url": self.receiver.url, "events": ["message.received", "message.sent"]})


def hung(each=20):
    """In every other round, `each` chats call each tool, and no server answers until the other chats have replies."""
    servers, tools = OwnersServers(), ("look", "change", "find_order")

    def reply(call):
        if call.results:
            return "Done."
        name = call.last.split()[-2]
        return use(name) if name in tools else Say(f"Noted: {call.last}.", seconds=1)

    with service(OUTBOUND_ALLOWED_NETWORKS="127.0.0.1/32") as up:
        up.provider.always("reply", reply)
        same, other = up.new_bot(key := owner(up, "shop", "plus")), up.new_bot(owner(up, "other", "plus"))
        servers.connect(up, key, same)
        results = {}

        def one_round(hanging, number):
            heard, calls = len(servers.calls) + len(servers.shop.heard), hanging * each * len(tools)
            servers.answering.clear() if hanging else servers.answering.set()
            for place, name in enumerate(tools * hanging, 1):
                write(up, [(same, 100 * place + n) for n in range(each)], count=each, rate=50, text=name)
            eventually(lambda: len(servers.calls) + len(servers.shop.heard) == heard + calls)
            posted = write(up, [(bot, n) for n in range(1, 16) for bot in (same, other)], count=30, rate=6)
            eventually(lambda: all(any(mark in one["text"] for one in bot.sent) for bot, mark, _ in posted))
            with up.database() as database:
                ended = database.execute("SELECT count(*) FROM bots_problem WHERE cause = 'server_slow'").fetchone()
            assert ended == (0,), "Calls timed out before the round had ended."
            servers.answering.set()
            settle(up)
            for name, some in (("the same bot", posted[::2]), ("another workspace", posted[1::2])):
                results.setdefault((name, hanging), []).extend(waits_for(some) * bool(number))
            return Result([], 0)

        in_turns(*(functools.partial(one_round, hanging) for hanging in (False, True)))
        for (name, hanging), waits in sorted(results.items()):
            times = ", ".join(f"p{percent} {Result(waits, 0).wait_ms(percent) - 1000:.0f} ms" for percent in (50, 95))
            state = f"{each * len(tools)} calls and the webhook hung" if hanging else "nothing hung"
            print(f"Chats of {name}, {state}: added time {times}; {len(waits)} replies")


def knowledge():
    with service() as up:
        up.provider.always("embedding", lambda call: [vector_of(text, 1536) for text in call.body["input"]])
        bot, chance = up.new_bot(key := owner(up, "owner", "plus")), random.Random(1)

        def prose(length):
            return " ".join(chance.choices([*WORDS.split(), *(f"слово{n}" for n in range(500))], k=length))

        for _ in range(200):
            up.call(key, "POST", f"bots/{bot.bot_id}/rules/", {"title": prose(3), "text": prose(25)})
        document = {"file": ("care.txt", "\n\n".join(prose(100) for _ in range(150)).encode())}
        up.http.post(
            f"/api/v1/bots/{bot.bot_id}/documents/", files=document, headers={"Authorization": f"Bearer {key}"}
        )
        fill(up, chats=10, messages=2000, then="UPDATE chats_chat SET indexed_seq = 0")
        chats = [(bot, chat) for chat in range(1, 11)]
        [result] = in_turns(lambda _: measure(up, chats, count=60, rate=4))
        show("200 rules, a document of 15,000 words, and 2,000 messages in each chat", result)


def drafts():
    with service() as up:
        key = owner(up, "owner", "free")

        def reply(call):
            if call.body["model"] == "whole" and call.body.get("stream"):
                return Fail(400, {"message": "stream is not supported", "param": "stream"})
            return Say(f"{call.last} {'Here is **some** advice. ' * 20}", seconds=5)

        up.provider.always("reply", reply)
        bots = [[up.new_bot(key, model=model) for _ in range(5)] for model in ("streaming", "whole")]

        def one_round(some, number):
            return measure(up, [(bot, 100 * number + n) for n in range(1, 31) for bot in some], count=150, rate=15)

        results = in_turns(*(functools.partial(one_round, some) for some in bots))
        for name, some, result in zip(("With drafts", "Without"), bots, results, strict=True):
            shown = sum(len(bot.called("sendMessageDraft")) for bot in some) / sum(len(bot.sent) for bot in some)
            show(f"{name}, {shown:.1f} a reply", result, less=5)


if __name__ == "__main__":
    runs = {run.__name__: run for run in (load, scale, flood, hung, knowledge, drafts)}
    parser = argparse.ArgumentParser()
    parser.add_argument("run", choices=runs)
    runs[parser.parse_args().run]()
