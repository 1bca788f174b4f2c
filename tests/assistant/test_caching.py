"""A reply's prompt begins as the one before did, so that the provider's cache is read."""

import itertools
from datetime import timedelta

import pytest

from apps.assistant import context
from apps.chats.models import Chat
from tests.fakes.prompt_cache import PromptCache
from tests.fakes.provider import Fail, use, words_in
from tests.support import CARD, reads_pairs, rows

LONG_PROMPT = "Keep the diary with care. " * 200


@pytest.fixture
def cached(owner, model, clock):
    model.cache = PromptCache(lambda: clock().timestamp())
    model.always("memory", reads_pairs)
    return owner.bot(system_prompt=LONG_PROMPT, memory_prompt=CARD, tools=["notes"])


def read_and_written(call):
    details = call.usage["prompt_tokens_details"]
    return details["cached_tokens"], details["cache_write_tokens"]


def jumps(calls):
    """How often a prompt's dialog did not go on from the one before."""
    return sum(one.dialog[:-1] != later.dialog[: len(one.dialog) - 1] for one, later in itertools.pairwise(calls))


def test_each_turn_reads_all_that_the_one_before_wrote(cached, model, clock):
    cached.rule("Prices", "Grooming costs 40.")
    model.next("reply", None, use("save_note", title="Meat", text="Buy meat"))
    for text in ("Name=Rex", "Note it", "Food=meat", "What does grooming cost?", "Name=Max", "Thanks"):
        cached.ask(text, date=int(clock().timestamp()))
        clock.forward(minutes=20)
    usage = [read_and_written(call) for call in model.seen("reply")]
    assert all(later[0] == sum(one) > 1024 for one, later in itertools.pairwise(usage))
    assert "Name: Max" in model.seen("reply")[-1].system


def test_chats_of_one_bot_share_its_instructions(cached, model):
    cached.ask("hi", chat=1)
    cached.ask("hello", chat=2)
    first, second = map(read_and_written, model.seen("reply"))
    assert second == (first[1], 0)


def test_what_never_repeats_is_not_written(cached, model):
    cached.ask("Name=" + "Тузик " * 480)
    assert read_and_written(model.seen("memory")[0]) == (0, 0)
    assert read_and_written(model.seen("reply")[0])[1] < 2000


def test_long_memory_prompt_is_cached_for_all_chats(cached, model):
    cached.change(memory_prompt=f"{'Записывай бережно. ' * 100}\n{CARD}")
    cached.ask("Name=Rex", chat=1)
    cached.ask("Food=meat", chat=2)
    first, second = map(read_and_written, model.seen("memory"))
    assert second == (first[1], 0) > (1024, 0)


def test_chat_that_is_slower_than_the_cache_pays_for_no_writes_of_its_dialog(cached, model, clock):
    for hours in (8, 8, 8, 8, 0, 0):
        cached.ask("word " * 100, date=int(clock().timestamp()))
        clock.forward(hours=hours)
    first, *_, slow, quick = (sum(read_and_written(call)) for call in model.seen("reply"))
    assert first == slow < quick


def test_scheduled_prompt_with_its_fewer_tools_does_not_write_the_dialog(cached, model, clock):
    cached.ask("word " * 100)
    cached.schedule("Ask how he is", is_prompt=True, repeat="daily", time=f"{clock() + timedelta(minutes=5):%H:%M}")
    clock.forward(minutes=6)
    assert cached.due()
    first, scheduled = model.seen("reply")
    assert scheduled.tools.keys() < first.tools.keys()
    assert sum(read_and_written(scheduled)) < sum(read_and_written(first))


def test_rules_that_always_apply_come_first_and_matching_ones_late(bot, model):
    bot.rule("Tone", "Be brief.", always=True)
    bot.rule("Prices", "Grooming costs 40.")
    bot.ask("What does grooming cost?")
    first, late, _ = map(words_in, model.seen("reply")[0].messages)
    assert ("Be brief" in first, "costs 40" in first, "Be brief" in late, "costs 40" in late) == (
        True,
        False,
        False,
        True,
    )


@pytest.mark.parametrize(("limit", "value"), [("MOST_MESSAGES", 48), ("MOST_HISTORY_TOKENS", 96)])
def test_history_that_is_too_long_is_cut_in_steps(bot, model, monkeypatch, limit, value):
    monkeypatch.setattr(context, limit, value)
    monkeypatch.setattr("apps.assistant.composing.MOST_HISTORY_TOKENS", context.MOST_HISTORY_TOKENS)
    model.always("summary", Fail(400))
    model.always("reply", "answer")
    for number in range(56):
        bot.ask(f"text {number:02}")
    calls = model.seen("reply")[-30:]
    assert 1 <= jumps(calls) <= 8
    assert all(34 <= len(call.dialog) <= 50 and call.dialog[0]["role"] == "user" for call in calls)


def test_history_of_unanswered_messages_alone_is_cut_and_not_dropped(bot, model, monkeypatch):
    monkeypatch.setattr(context, "MOST_MESSAGES", 24)
    for number in range(30):
        bot.write(f"text {number:02}")
    rows(Chat).update(answered_seq=30)
    bot.ask("now")
    assert all(f"text {number}" in model.seen("reply")[-1].text for number in range(13, 30))


def test_forgetting_rewrites_the_dialog_at_once(cached, model):
    cached.ask("My secret is plums")
    cached.ask("/forget plums")
    cached.ask("hi")
    assert "plums" not in model.seen("reply")[-1].text
