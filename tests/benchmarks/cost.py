"""What 1,000 replies cost on the default model, background calls included, beside a bot that only resends its history.

    ./dev test tests/benchmarks/cost.py -s

One chat of 100 turns has a system prompt of 1,000 tokens and replies of 150, and its memory changes on every other
turn. The provider's cache is modelled on its documentation, and a token is four bytes. Reasoning is not counted.
"""

import itertools
import random

import pytest

from tests.benchmarks.long_chats import generated
from tests.fakes.prompt_cache import PromptCache
from tests.support import CARD, catch_up, sets

TURNS, REPLY_LENGTH, SUMMARY_LINES = 100, 600, 20
INPUT, OUTPUT = 0.10, 0.50  # Dollars a million tokens, for gpt-6-luna.
READ, WRITE = 0.1, 1.25  # Times the price of input.
SYSTEM_PROMPT = " ".join(f"Point {n}: help the client to choose, and keep each answer short." for n in range(62))
PAUSES = {"a message a minute": [1], "five messages, twice a day": [1, 1, 1, 1, 716], "a message every 8 hours": [480]}


def billed(usage):
    """Input tokens at the full price that would cost the same."""
    cache = usage["prompt_tokens_details"]
    return usage["prompt_tokens"] - cache["cached_tokens"] * (1 - READ) + cache["cache_write_tokens"] * (WRITE - 1)


@pytest.mark.parametrize("pace", PAUSES)
@pytest.mark.parametrize("plan", ["free", "plus"])
def test_cost(owner, model, clock, plan, pace):
    owner.set_plan(plan)
    owner.override(tokens=10**9, replies=10**6)
    bot = owner.bot(system_prompt=SYSTEM_PROMPT, memory_prompt=CARD, language="en")
    texts = (text for _, _, text in generated(random.Random(1), "en").messages)
    model.cache, plain_cache = (PromptCache(lambda: clock().timestamp()) for _ in range(2))
    known = [
        f"2027-01-{n + 1:02} The client paid {100 + n} euros to have a thing repaired." for n in range(SUMMARY_LINES)
    ]
    model.always("summary", {"known": known, "discussing": []})
    dialog, plain = [{"role": "system", "content": SYSTEM_PROMPT}], 0
    for turn, pause in zip(range(TURNS), itertools.cycle(PAUSES[pace])):
        said, reply = next(texts), next(texts)[:REPLY_LENGTH]
        model.next("reply", reply)
        if turn % 2:
            model.next("memory", sets("Food", f"porridge number {turn}", quote=said[:40]))
        else:
            model.next("memory", None)
        assert bot.ask(said, date=int(clock().timestamp()))
        catch_up()
        dialog.append({"role": "user", "content": said})
        plain += billed(plain_cache.usage({"messages": dialog}))
        dialog.append({"role": "assistant", "content": reply})
        clock.forward(minutes=pause)

    replies = [call.usage for call in model.seen("reply")]
    everything = [call.usage for call in model.calls if call.usage]
    reused = sum(one["prompt_tokens_details"]["cached_tokens"] for one in replies)
    for_replies, in_all = sum(map(billed, replies)), sum(map(billed, everything))
    dollars = (in_all * INPUT + sum(one["completion_tokens"] for one in everything) * OUTPUT) / 1e6
    assert len(replies) == TURNS
    print(
        f"\n| {plan.title()} | {pace} | {reused / sum(one['prompt_tokens'] for one in replies):.0%} "
        f"| {for_replies / TURNS:,.0f} | {(in_all - for_replies) / TURNS:,.0f} | {in_all / plain:.2f} "
        f"| ${dollars / TURNS * 1000:.2f} |"
    )
