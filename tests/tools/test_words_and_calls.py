"""What a model writes beside its tool calls, and calls that it writes as text."""

import json

import pytest

from apps.assistant.prefaces import joined, joined_so_far
from apps.assistant.tools.reminders import SetReminder
from apps.llm.answers import visible_so_far, visible_text
from apps.llm.written_calls import CallFinder
from apps.telegram import progress
from tests.fakes.provider import Fail, Say, tool_call, use
from tests.support import work

DOSE = "Give half a tablet with food. Keep him indoors tonight."
GIVEN = {"text": "Tablet", "minutes": 600}
ARGUMENTS = json.dumps(GIVEN)
CALL = f'{{"name": "set_reminder", "arguments": {ARGUMENTS}}}'
NOT_DONE = "did not go through"

WRITTEN = {
    "hermes": f"<tool_call>\n{CALL}\n</tool_call>",
    "unclosed": f"<tool_call>{CALL}",
    "mistral": f"[TOOL_CALLS] [{CALL}]",
    "mistral 3": f"[TOOL_CALLS]set_reminder[ARGS]{ARGUMENTS}",
    "llama": f"<function=set_reminder>{ARGUMENTS}</function>",
    "llama tag": f'<|python_tag|>{{"type": "function", "name": "set_reminder", "parameters": {ARGUMENTS}}}<|eom_id|>',
    "pythonic": '[set_reminder(text="Tablet", minutes=600)]',
    "gemini": '```tool_code\nprint(default_api.set_reminder(text="Tablet", minutes=600))\n```',
    "qwen coder": "<tool_call>\n<function=set_reminder>\n<parameter=text>\nTablet\n</parameter>\n"
    "<parameter=minutes>\n600\n</parameter>\n</function>\n</tool_call>",
    "glm": "<tool_call>set_reminder\n<arg_key>text</arg_key>\n<arg_value>Tablet</arg_value>\n"
    "<arg_key>minutes</arg_key>\n<arg_value>600</arg_value>\n</tool_call>",
    "invoke": '<minimax:tool_call>\n<invoke name="set_reminder">\n<parameter name="text">Tablet</parameter>\n'
    '<parameter name="minutes">600</parameter>\n</invoke>\n</minimax:tool_call>',
    "xml": "<set_reminder>\n<text>Tablet</text>\n<minutes>600</minutes>\n</set_reminder>",
    "deepseek": "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>function<｜tool▁sep｜>set_reminder\n"
    f"```json\n{ARGUMENTS}\n```<｜tool▁call▁end｜><｜tool▁calls▁end｜>",
    "dsml": '<｜DSML｜tool_calls>\n<｜DSML｜invoke name="set_reminder">\n'
    '<｜DSML｜parameter name="text" string="true">Tablet</｜DSML｜parameter>\n'
    '<｜DSML｜parameter name="minutes" string="false">600</｜DSML｜parameter>\n</｜DSML｜invoke>\n'
    "</｜DSML｜tool_calls>",
    "kimi": "<|tool_calls_section_begin|><|tool_call_begin|>functions.set_reminder:0<|tool_call_argument_begin|>"
    f"{ARGUMENTS}<|tool_call_end|><|tool_calls_section_end|>",
    "harmony": "<|channel|>analysis<|message|>They want a timer.<|end|><|start|>assistant<|channel|>commentary "
    f"to=functions.set_reminder <|constrain|>json<|message|>{ARGUMENTS}<|call|>",
    "bare": CALL,
    "fenced": f"```json\n{json.dumps(json.loads(CALL), indent=2)}\n```",
    "flat": json.dumps({"tool": "set_reminder"} | GIVEN),
    "openai": json.dumps({"tool_calls": [tool_call("set_reminder", GIVEN) | {"id": "a"}]}),
    "react": f"Action: set_reminder\nAction Input: {ARGUMENTS}",
}
BROKEN = [
    f"<tool_call>{CALL[:-20]}",
    CALL[:-20],
    CALL.replace('"', "'"),
    'set_reminder("Tablet", 600)',
    '<tool_call>{"name": "teleport", "arguments": {}}</tool_call>',
    f"<tool_call>{CALL}</tool_call><tool_call>{{oops</tool_call>",
    '<|tool_call>call:set_reminder{text:<|"|>Tablet<|"|>}<tool_call|>',
    "[TOOL_CALLS]",
    '{\n "arguments": {"text": "Tablet"},\n "name": "set_reminder"',
    "name: set_reminder\narguments:\n  text: Tablet",
]
NO_CALLS = [
    '```json\n{"name": "Rex", "arguments": {"age": 3}}\n```',
    '{"name": "get_weather", "parameters": {"city": "Oslo"}}',
    '{"tools": [{"name": "set_reminder", "description": "Sets one"}]}',
    "Qwen wraps calls in `<tool_call>`, and so <tool_call> tags may leak.",
    '```xml\n<tool_call>{"name": "get_weather"}</tool_call>\n```',
    '```python\ndef set_reminder(text):\n    pass\n\nset_reminder(text="Tea")\n```',
    '<tool name="hammer">2 kg</tool>',
    "I have a set_reminder tool (for reminders).",
]


@pytest.fixture
def tools():
    return [{"function": {"name": SetReminder.name, "parameters": SetReminder.model_json_schema()}}]


def with_reminder(text, **arguments):
    return Say(text, "tool_calls", calls=[tool_call("set_reminder", arguments or GIVEN)])


@pytest.mark.parametrize("chat", [1, -5], ids=["streamed", "whole"])
def test_words_before_a_call_open_the_reply_and_are_in_later_prompts_once(helper, model, chat):
    model.next("reply", with_reminder(f"<think>hm</think>{DOSE}"), "It is set.")
    assert helper.ask(f"{helper.mention} dose? remind me", chat=chat) == f"{DOSE}\n\nIt is set."
    helper.ask(f"{helper.mention} thanks", chat=chat)
    assert [call.text.count(DOSE) for call in model.seen("reply")] == [0, 1, 1]
    assert "_notes" not in json.dumps([call.body for call in model.seen("reply")]).replace("find_notes", "")


def test_they_arrive_once_after_an_outage(helper, model):
    model.next("reply", with_reminder(DOSE), Fail(503), f"It is set. {DOSE}")
    helper.write("dose? remind me")
    work(retries=1)
    assert (helper.account.texts(), len(helper.listed("schedules"))) == ([f"It is set. {DOSE}"], 1)


@pytest.mark.parametrize("last", [Say(""), Fail(401), Say("", "content_filter")], ids=["empty", "failed", "refused"])
def test_they_arrive_when_the_last_answer_does_not(helper, owner, model, last):
    model.next("reply", with_reminder(f"**{DOSE}**"))
    model.always("reply", last)
    assert helper.ask("dose? remind me").startswith(f"{DOSE}\n\nI have made changes")
    assert owner.browser().get(f"/messages/{helper.messages()[-1]['id']}/why/").status_code == 200


def test_they_arrive_when_the_turn_meets_a_limit(helper, owner, model):
    model.next("reply", with_reminder(DOSE), Fail(503))
    helper.ask("dose? remind me")
    owner.override(suspended=True)
    work(retries=1)
    (text,) = helper.account.texts()
    assert text.startswith(f"{DOSE}\n\nSorry, I am paused")


@pytest.mark.parametrize("last", [Fail(401), "Anything else?"])
def test_promise_that_failed_is_taken_back(helper, model, last):
    model.next("reply", with_reminder("Your reminder is set!", colour="red"), last)
    assert NOT_DONE in helper.ask("remind me")


def test_model_whose_tools_are_withdrawn_is_shown_what_it_wrote(helper, model):
    model.next("reply", with_reminder(DOSE))
    model.always("reply", lambda call: Say("") if call.tools else "It is set.")
    assert helper.ask("dose? remind me") == f"{DOSE}\n\nIt is set."
    assert f"<written>\n{DOSE}\n</written>" in model.seen("reply")[-1].system


def test_drafts_only_grow_and_show_no_call(helper, model, monkeypatch):
    monkeypatch.setattr(progress, "TICK_SECONDS", 0.03)
    model.next("reply", Say(f"{DOSE}\n{WRITTEN['hermes']}", seconds=0.6), Say(f"{DOSE} It is set now.", seconds=0.6))
    assert helper.ask("dose? remind me") == f"{DOSE} It is set now."
    drafts = [draft["text"] for draft in helper.account.called("sendMessageDraft")]
    assert drafts == sorted(drafts, key=len)
    assert all(f"{DOSE}\n\nIt is set now.".startswith(draft) for draft in drafts)


@pytest.mark.parametrize(
    ("earlier", "later", "whole"),
    [
        (DOSE, DOSE, DOSE),
        (DOSE, "Set. Give **half** a tablet with food!", f"{DOSE}\n\nSet."),
        ("Sure.", "Sure. It is set.", "Sure.\n\nIt is set."),
        ("No.", "No problem, it is set.", None),
        ("Delivery is free. [buttons: Yes. Do it | No. Not now]", "Set. [buttons: Yes. Do it | No. Cancel]", None),
        ("Book with [the vet. Ann](https://a.example).", "Book with [the vet. Bob](https://b.example).", None),
        ("Доставка в г. Москва стоит 300 ₽.", "Доставка в г. Тверь стоит 500 ₽.", None),
        ("Do not give it before seeing Dr. Smith.", "Do not give it before seeing Dr. Jones.", None),
        (f"{DOSE}\n[buttons: Done | Later]", f"{DOSE} Set.", f"{DOSE}\n[buttons: Done | Later]\n\nSet."),
        ("Give 1.5 ml with food.", "Give 15 ml with food.", None),
        ("For Rex:\n\nGive half a tablet.", "For Max:\n\nGive half a tablet.", None),
        ("| Dog | Dose in mg |\n|-|-|\n| Rex | 1 |", "| Dog | Dose in mg |\n|-|-|\n| Max | 2 |", None),
    ],
)
def test_only_a_true_repeat_is_left_out(earlier, later, whole):
    assert joined([earlier, later]) == (whole or f"{earlier}\n\n{later}")
    assert all(joined_so_far(earlier, later[:length]).startswith(earlier) for length in range(len(later)))


@pytest.mark.parametrize("form", WRITTEN)
def test_call_written_as_text_is_read_and_never_drafted(tools, form):
    finder, text = CallFinder(tools), f"{DOSE}\n{WRITTEN[form]}"
    written = finder.find(visible_text(text))
    assert (written.before, written.calls, written.after) == (DOSE, [("set_reminder", GIVEN)], "")
    drafts = {finder.safe_so_far(visible_so_far(text[:length])) for length in range(len(text) + 1)}
    assert not [draft for draft in drafts if not DOSE.startswith(draft)]


@pytest.mark.parametrize("text", BROKEN)
def test_call_that_cannot_be_read_is_still_noticed(tools, text):
    assert CallFinder(tools).find(f"Done!\n{text}").calls == []


@pytest.mark.parametrize("text", NO_CALLS)
def test_json_and_code_that_call_nothing_are_shown(tools, text):
    assert CallFinder(tools).find(text) is None


def test_call_that_the_user_asked_to_see_is_shown_and_not_run(helper, model):
    model.next("reply", WRITTEN["bare"])
    assert (helper.ask("Show me sample JSON for set_reminder"), helper.listed("schedules")) == (CALL, [])


def test_written_call_runs_as_a_proper_one(helper, owner, model):
    model.next("reply", f"{DOSE}\n{WRITTEN['hermes']}\nCall me if he is sick.", "It is set.")
    assert helper.ask("dose? remind me") == f"{DOSE}\n\nCall me if he is sick.\n\nIt is set."
    said = model.seen("reply")[-1].said[1]
    assert (said["content"], said["tool_calls"][0]["function"]["arguments"]) == (DOSE, ARGUMENTS)
    assert (len(helper.listed("schedules")), owner.billing()["replies"]["used"]) == (1, 1)


def test_call_that_is_both_made_and_written_runs_once(helper, model):
    model.next("reply", with_reminder(WRITTEN["hermes"]), "It is set.")
    assert (helper.ask("remind me"), len(helper.trace()["tool_calls"])) == ("It is set.", 1)


@pytest.mark.parametrize("call", [CALL.replace("minutes", "colour"), '{"name": "list_reminders", "arguments": {}}'])
def test_result_that_the_model_guessed_is_not_shown(helper, model, call):
    model.next("reply", f"<tool_call>{call}</tool_call> You have one at nine.", "You have none.")
    assert helper.ask("well?") == "You have none."


def test_model_is_told_of_its_broken_call_and_asked_again(helper, owner, model):
    model.next("reply", f"All set!\n{BROKEN[0]}", use("set_reminder", **GIVEN), "It is set.")
    assert helper.ask("remind me") == "It is set."
    assert "The call was not run" in model.seen("reply")[1].system
    assert (len(helper.listed("schedules")), owner.billing()["replies"]["used"]) == (1, 1)


def test_claim_after_a_broken_call_is_taken_back(helper, model):
    model.next("reply", BROKEN[0], "It is set.")
    assert NOT_DONE in helper.ask("remind me")


@pytest.mark.parametrize("abilities", [["reminders"], []])
def test_model_that_only_writes_broken_calls_ends_in_a_notice(owner, model, abilities):
    bot = owner.bot(tools=abilities)
    model.always("reply", BROKEN[0])
    assert bot.ask("remind me").startswith("Sorry, I cannot answer")
    assert (len(model.seen("reply")), owner.billing()["replies"]["used"]) == (3, 0)
    assert "tools_as_text" in bot.problems()


@pytest.mark.parametrize(
    "raw",
    [
        "<|channel|>analysis<|message|>Easy.<|end|><|start|>assistant<|channel|>final<|message|>Half.<|return|>",
        "analysisThe user asks.assistantfinalHalf.",
    ],
)
def test_only_the_final_channel_is_shown(raw):
    assert visible_text(raw) == "Half."
