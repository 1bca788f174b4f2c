"""The share of a question's evidence that reaches the reply's prompt in a long chat with a bot, and what it costs.

    ./dev test tests/benchmarks/recall.py -s
    LOCOMO=locomo10.json ./dev test tests/benchmarks/recall.py -s -k locomo

Each chat is imported as a table, and each question is asked in a fresh dialog, so only recall can bring its evidence.
Evidence counts if its words are in the prompt: a message that was cut in the wrong place does not. Memory and cards
are empty, and vectors are hashed words. EVERY=3 asks every third question of LoCoMo.
"""

import json
import os
import random
import re
import statistics
from collections import defaultdict
from pathlib import Path

import pytest
from django.db.models import F
from django.db.models.functions import JSONObject

from apps.chats.models import Chat, Message
from apps.core.text import estimate_tokens
from tests.benchmarks.long_chats import generated, recast
from tests.fakes.provider import vector_of
from tests.support import catch_up, rows, work

SIZE = 384
BLOCK = re.compile(r"EARLIER MESSAGES\n.*</recalled>", re.DOTALL)


def answers(owner, model, chat):
    """For each question: its kind, whether each piece of evidence came, and the tokens of the recalled block."""
    model.always("embedding", lambda call: [vector_of(text, SIZE) for text in call.body["input"]])
    bot = owner.bot(language="en")
    table = [
        {"session_id": "1", "created_at": time.isoformat(), "role": role, "content": text}
        for time, role, text in chat.messages
    ]
    state = bot.upload("chat.json", json.dumps(table).encode(), "imports", cards=False, sessions_as="telegram")
    assert (state["status"], bot.chat()["channel"]) == ("done", "telegram")
    catch_up()
    stored = rows(Chat).filter(bot=bot.id)
    history = stored.get()
    for kind, question, evidence in chat.questions:
        rows(Message).filter(chat=history, seq__gt=history.last_seq).delete()
        stored.update(dialog_starts=JSONObject(**{"": F("last_seq")}))
        bot.write(question)
        work("turn")
        prompt = model.seen("reply")[-1].text
        assert prompt.endswith(question.strip())
        block = BLOCK.search(prompt)
        yield kind, [words in prompt for words in evidence], estimate_tokens(block[0]) if block else 0


def report(title, results):
    kinds = defaultdict(list)
    for result in results:
        kinds[result[0]].append(result)
    print(f"\n| {title} | Questions | Evidence in the prompt | Tokens |\n|---|--:|--:|--:|")
    for kind, some in [*sorted(kinds.items()), ("all", results)]:
        share = statistics.mean(came for _, evidence, _ in some for came in evidence)
        print(f"| {kind} | {len(some)} | {share:.3f} | {statistics.mean(tokens for *_, tokens in some):.0f} |")


@pytest.mark.parametrize("language", ["en", "ru"])
def test_generated_chats(owner, model, language):
    report(f"Generated, {language}", list(answers(owner, model, generated(random.Random(1), language))))


@pytest.mark.skipif("LOCOMO" not in os.environ, reason="LOCOMO names no file.")
def test_locomo_with_one_speaker_as_the_bot(owner, model):
    samples, results = json.loads(Path(os.environ["LOCOMO"]).read_text()), []
    for sample in samples:
        chat = recast(random.Random(1), sample, [other for other in samples if other is not sample])
        chat.questions = chat.questions[:: int(os.environ.get("EVERY", 1))]
        results += answers(owner, model, chat)
    report("LoCoMo", results)
