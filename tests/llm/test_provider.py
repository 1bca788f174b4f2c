from datetime import timedelta

import pytest
from django.db.models.functions import Now

from apps.billing.models import Usage
from apps.core.models import Job
from apps.llm.answers import visible_so_far, visible_text
from tests.fakes.provider import Fail, Say
from tests.support import rows, sets, work

SORRY = "Sorry, I cannot answer right now. Please try again later."
OVERFLOW = Fail(400, {"code": "context_length_exceeded"})


def refusing(*names, answer=None):
    def step(call):
        found = [name for name in names if name in call.body]
        return Fail(400, {"message": f"Unsupported parameter: '{found[0]}'"}) if found else answer

    return step


@pytest.mark.parametrize(
    "names",
    [
        ["temperature"],
        ["max_completion_tokens"],
        ["max_completion_tokens", "max_tokens"],
        ["stream_options"],
        ["stream"],
    ],
)
def test_refused_parameter_is_dropped_and_stays_dropped(owner, model, names):
    bot = owner.bot(temperature=0.3)
    model.always("reply", refusing(*names))
    assert bot.ask("one") == "re: one"
    assert bot.ask("two") == "re: two"
    assert len(model.seen("reply")) == len(names) + 2


@pytest.mark.parametrize("refused", [["json_schema"], ["json_schema", "json_object"]])
def test_refused_response_format_falls_back_to_a_schema_in_the_prompt(bot, model, refused):
    fenced = 'Here:\n```json\n{"set": [{"sources": ["1"], "label": "name", "value": "Rex"}]}\n```'
    no = Fail(400, {"message": "This type is unavailable now"})
    model.always("memory", lambda call: no if call.body.get("response_format", {}).get("type") in refused else fenced)
    bot.ask("He is Rex")
    assert "Name: Rex" in bot.memory()["text"]
    assert '"additionalProperties"' in model.seen("memory")[-1].system


@pytest.mark.parametrize(
    ("raw", "shown"),
    [
        ("<think>plan</think>Hi", "Hi"),
        ("<THINKING>a\nb</THINKING>\n\nHi", "Hi"),
        ("plan that opened in the prompt</think>Hi", "Hi"),
        ("Hi<think>never closed", "Hi"),
        ("Use the `<think>` tag", "Use the `<think>` tag"),
        ("<think>try `x`</think>1 < 2", "1 < 2"),
    ],
)
def test_reasoning_is_removed(raw, shown):
    assert visible_text(raw) == shown


def test_half_a_tag_is_not_shown_in_a_draft():
    assert visible_so_far("Hi <thi") == "Hi"


def test_line_separator_inside_a_streamed_answer_survives(bot, model):
    model.next("reply", "a\u2028b")
    assert bot.ask("hi") == "a\u2028b"


def test_empty_answer_is_retried_a_few_times(bot, model):
    model.next("reply", " ", "<think>only this</think>")
    assert bot.ask("hi") == "re: hi"
    model.always("reply", " ")
    assert bot.ask("again") == SORRY
    assert (len(model.seen("reply")), bot.problems()) == (6, ["model_empty"])


def test_cap_eaten_by_reasoning_is_raised(bot, model):
    model.next("reply", Say("", finish="length"))
    assert bot.ask("hi") == "re: hi"
    first, second = (call.body["max_completion_tokens"] for call in model.seen("reply"))
    assert second > first


def test_cut_answer_is_delivered_as_cut(bot, model):
    model.next("reply", Say("Feed him", finish="length"))
    assert bot.ask("hi") == "Feed him…"


def test_cut_json_changes_nothing_even_if_it_parses(bot, model):
    model.always("memory", Say(sets("Name", "Re"), finish="length"))
    bot.ask("He is Rex")
    assert bot.memory()["entries"] == []


@pytest.mark.parametrize("step", [Say("", refusal="No."), Say("Par", finish="content_filter")])
def test_refusal_becomes_a_notice(bot, model, step):
    model.next("reply", step)
    assert (bot.ask("hi"), bot.problems()) == ("Sorry, I cannot help with that.", ["model_refusal"])


def test_message_that_a_filter_blocks_does_not_poison_later_turns(bot, model):
    model.always("reply", lambda call: Fail(400, {"code": "content_filter"}) if "nasty" in call.text else None)
    assert "cannot help" in bot.ask("nasty")
    assert bot.ask("nice") == "re: nice"


@pytest.mark.parametrize(
    ("failure", "cause"),
    [
        (Fail(429, {"type": "insufficient_quota"}), "model_quota"),
        (Fail(429, {"code": "project_spend_limit_exceeded"}), "model_quota"),
        (Fail(402), "model_quota"),
        (Fail(401, {"message": "Incorrect API key provided: sk-for-the-fake"}), "model_key"),
        (Fail(404, {"code": "model_not_found"}), "model_missing"),
        (Fail(400, {"message": "Model Not Exist"}), "model_missing"),
        (Fail(400, {"message": "Something else"}), "model_rejected"),
    ],
)
def test_lasting_failure_gets_a_notice_at_once_and_the_owner_the_cause(bot, model, failure, cause):
    model.always("reply", failure)
    assert (bot.ask("hi"), bot.problems(), len(model.seen("reply"))) == (SORRY, [cause], 1)
    assert rows(Usage).get(purpose="reply").failure == cause


def test_without_a_key_nothing_is_called(bot, model, settings):
    settings.OPENAI_API_KEY = settings.OPENAI_BASE_URL = ""
    assert (bot.ask("hi"), set(bot.problems()), model.calls) == (SORRY, {"model_unset"}, [])


def test_retired_model_is_replaced_by_the_default(owner, model):
    owner.override(more_models=["old"])
    bot = owner.bot(model="old")
    model.always("reply", lambda call: Fail(404) if call.body["model"] == "old" else None)
    assert (bot.ask("hi"), bot.problems()) == ("re: hi", ["model_replaced"])


@pytest.mark.parametrize("failure", [Fail(503), Fail(429), Say("half an ans", finish=None), Say("slow", seconds=2)])
def test_outage_is_waited_out(bot, model, settings, failure):
    settings.MODEL_TIMEOUT = 0.5
    model.next("reply", failure, failure)
    assert bot.ask("hi") == ""
    work(retries=1)
    assert bot.account.texts() == []
    settings.MODEL_TIMEOUT = 30  # The good answer must not depend on the machine's speed.
    work(retries=1)
    assert bot.account.texts() == ["re: hi"]


def test_providers_retry_after_is_obeyed(bot, model):
    model.next("reply", Fail(429, headers={"Retry-After": 40}))
    bot.ask("hi")
    assert Job.objects.get(kind="turn", run_at__gt=Now() + timedelta(seconds=30))


def test_outage_of_over_ten_minutes_ends_in_a_notice(bot, model):
    model.always("reply", Fail(500))
    bot.ask("hi")
    work(retries=9)
    assert (bot.account.texts(), bot.problems()) == ([], ["model_outage"])
    Job.objects.update(retrying_since=Now() - timedelta(minutes=11))
    work(retries=1)
    assert bot.account.texts() == [SORRY]


def test_overflow_drops_the_oldest_whole_turns(bot, model):
    for number in range(8):
        bot.ask(f"question{number} " + "word " * 50)
    model.always("reply", lambda call: OVERFLOW if len(call.messages) > 8 else "fits")
    assert bot.ask("last") == "fits"
    call = model.seen("reply")[-1]
    assert "question7" in call.text
    assert "question0" not in call.text
    assert [message["role"] for message in call.messages[:3]] == ["system", "user", "assistant"]


def test_window_too_small_for_the_cap_is_used_without_one(bot, model):
    full = Fail(400, {"message": "maximum context length is 4096 tokens (20 in the messages, 4096 in the completion)"})
    model.always("reply", lambda call: full if "max_completion_tokens" in call.body else None)
    assert bot.ask("hi") == "re: hi"


def test_message_too_long_on_its_own_is_explained_and_blocks_nothing(bot, model):
    model.always("reply", lambda call: OVERFLOW if "huge" in call.text else None)
    assert "too long" in bot.ask("huge")
    assert bot.ask("small") == "re: small"


def test_usage_is_estimated_when_the_provider_reports_none(bot, model):
    model.next("reply", Say("word " * 100, usage=False))
    bot.ask("hi")
    assert 100 <= rows(Usage).get(purpose="reply").output_tokens <= 150


def test_blocked_group_chatter_is_withheld_and_the_question_answered(bot, model):
    model.always("reply", lambda call: Fail(400, {"code": "content_filter"}) if "nasty" in call.text else "fine")
    bot.write("nasty", chat=-1, user=5)
    assert [bot.ask(bot.mention, chat=-1, user=6) for _ in range(2)] == ["fine", "fine"]
    assert [message["text"] for message in bot.messages(-1) if message["withheld"]] == ["nasty"]
    assert len(model.seen("reply")) == 3


@pytest.mark.parametrize("status", [400, 500])
def test_model_that_wants_the_user_first_gets_the_summary_in_the_system_message(bot, model, status):
    refusal = Fail(status, {"message": "Conversation roles must alternate user/assistant/user/assistant/..."})
    model.always("reply", lambda call: refusal if call.said[0]["role"] != "user" else None)
    assert [bot.ask(f"m{number}") for number in range(26)][-1] == "re: m25"
    assert "a summary" in model.seen("reply")[-1].system


def test_name_and_password_in_the_providers_address_are_sent(bot, model, settings):
    settings.OPENAI_BASE_URL = model.url.replace("//", "//ann:secret@")
    assert bot.ask("hi") == "re: hi"
    assert model.seen("reply")[0].headers["authorization"] == "Basic YW5uOnNlY3JldA=="
