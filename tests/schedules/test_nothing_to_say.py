"""A scheduled prompt that decides to send nothing."""

import pytest

from apps.assistant.silence import Silence, without_the_tag
from tests.fakes.provider import Say, tool_call, use

DAILY = {"is_prompt": True, "repeat": "daily", "time": "08:00"}


@pytest.fixture
def met(owner, clock):
    bot = owner.bot(tools=["reminders", "notes"])
    bot.ask("hi")
    clock.set("2037-03-23T06:00")
    return bot


def next_day(bot, clock):
    bot.due()
    clock.forward(days=1)
    return [text for _, text in bot.due()]


def saying(text, tool, /, **arguments):
    return Say(text, "tool_calls", calls=[tool_call(tool, arguments)])


def counts(bot):
    return [(one["sent"], one["failed"], one["nothing_to_say"]) for one in bot.listed("schedules")]


@pytest.mark.parametrize(
    "answer",
    [
        *("[nothing]", "**[Nothing]**", "`[NOTHING]`.", "[[nothing]]", r"\[nothing\]", "<nothing/>", "(nothing)"),
        *("NOTHING", "Nothing to say.", "NOTHING_TO_SAY", '"[nothing]"', "```text\n[nothing]\n```", "[nothing"),
        *("[ничего]", "Нечего сказать", "[scheduled] [nothing]", "[nothing: she has logged today]"),
    ],
)
def test_decorated_tag_means_nothing(answer):
    assert [one.is_meant_by(answer) for one in Silence] == [False, True, True]


@pytest.mark.parametrize(
    "answer", ["", "…", "She has logged today, so [nothing]", "Answer: [nothing]", "[nothing]\n\nShe has logged today."]
)
def test_reasons_or_no_words_silence_only_an_owners_prompt(answer):
    assert [one.is_meant_by(answer) for one in Silence] == [False, False, True]


@pytest.mark.parametrize(
    ("answer", "shown"),
    [
        ("Nothing is planned today. Rest!", None),
        ("Ничего не запланировано.", None),
        ("🎉", None),
        ("Read [nothing](https://example.com)", None),
        ("Today: a run\nLeft over: [nothing]", "Today: a run\nLeft over: —"),
    ],
)
def test_message_that_only_has_the_word_is_sent(answer, shown):
    assert (Silence.ALSO_WHEN_EMPTY.is_meant_by(answer), without_the_tag(answer)) == (False, shown or answer)


@pytest.mark.parametrize(("chat", "answer"), [(None, "[nothing]"), (None, ""), (1, ""), (1, "[unanswered]")])
def test_owners_prompt_sends_nothing_and_counts_as_neither_sent_nor_failed(met, owner, model, clock, chat, answer):
    met.schedule("Ask if she has not logged", chat=chat, **DAILY)
    calls, used = len(model.seen("reply")), owner.billing()["replies"]
    model.next("reply", answer)
    assert (next_day(met, clock), counts(met), met.problems()) == ([], [(0, 0, 1)], [])
    assert (len(model.seen("reply")), owner.billing()["replies"]) == (calls + 1, used)
    assert "[nothing]" in model.seen("reply")[-1].system
    assert "had nothing to say" in owner.browser().get(f"/chats/{met.chat()['id']}/").text

    model.next("reply", "Logged yet?")
    assert (next_day(met, clock), counts(met)) == (["Logged yet?"], [(1, 0, 1)])
    assert ("reply_markup" in met.account.sent[-1]) == (chat is None)
    model.next("reply", "[nothing]")
    assert (met.ask("What do I write for nothing?"), "[nothing]" in model.seen("reply")[-1].system) == (
        "[nothing]",
        False,
    )


def test_words_before_a_lookup_go_with_the_silence_and_words_with_a_change_are_sent(met, model, clock):
    met.schedule(**DAILY)
    model.next("reply", saying("Let me look.", "list_reminders"), "[nothing]")
    assert next_day(met, clock) == []
    model.next("reply", saying("Your plan: a run.", "save_note", title="Plan", text="A run"), "[nothing]")
    assert next_day(met, clock) == ["Your plan: a run."]


def test_persons_own_repeating_task_is_dropped_only_by_the_tag_alone(met, model, clock):
    model.next("reply", use("set_reminder", text="Warn me of rain", kind="task", repeat="daily", time="08:00"), "Set.")
    met.ask("/timezone London")
    met.ask("Warn me of rain each morning")
    model.next("reply", "[nothing]", "Rain at noon. [nothing]")
    assert [next_day(met, clock), next_day(met, clock)] == [[], ["Rain at noon."]]
    model.always("reply", "")
    assert "Warn me of rain" in next_day(met, clock)[0]


@pytest.mark.parametrize("kind", ["text", "task"])
def test_persons_own_one_off_always_comes(met, model, clock, kind):
    model.next("reply", use("set_reminder", text="Take pills", kind=kind, minutes=30), "Set.")
    met.ask("Remind me")
    model.always("reply", "[nothing]")
    [sent] = next_day(met, clock)
    assert ("Take pills" in sent, "[nothing]" in sent + model.seen("reply")[-1].system) == (True, False)
